#include "scenario/scenario.h"

#include <string.h>

#include "core/units.h"
#include "scenario/faults.h"
#include "scenario/overrides.h"
#include "scenario/preset.h"
#include "scenario/tables.h"
#include "scenario/topology.h"
#include "scenario/workload.h"

static int check_nic(const struct nic_settings *nic, const char *place, struct problem *problem)
{
    if (!powerof2(nic->mtu))
        return FAIL(problem, "%s.mtu: a path MTU is 256, 512, 1024, 2048 or 4096", place);
    if (nic->cc == CC_PLUGIN && !nic->plugin.cc)
        return FAIL(problem, "%s.plugin.path: missing; give the shared object that `cc` is to use",
                    place);
    return 0;
}

static int check_settings(const struct scenario *scenario, struct problem *problem)
{
    if (check_nic(&scenario->nic, "nic", problem))
        return -1;
    int64_t frame_needed = frame_for_path_mtu(scenario->nic.mtu);
    if (scenario->names_path_mtu && frame_needed > scenario->switching.max_frame)
        return FAIL(
            problem,
            "switch.max_frame: %ld B cannot carry path MTU %ld; raise it to %ld or lower nic.mtu",
            scenario->switching.max_frame, scenario->nic.mtu, frame_needed);
    if (scenario->microbursts.fall > scenario->microbursts.threshold)
        return FAIL(problem, "microbursts.fall: %s is above the threshold, %s; lower it",
                    BYTES_TEXT(scenario->microbursts.fall),
                    BYTES_TEXT(scenario->microbursts.threshold));
    if (scenario->measure_from && scenario->measure_from >= scenario->stop)
        return FAIL(problem, "measure_from: %s leaves nothing to measure; make it less than stop",
                    TIME_TEXT(scenario->measure_from));
    return 0;
}

static int check_host_is_unique(const struct scenario *scenario, const struct host_spec *host,
                                struct problem *problem)
{
    bool exclusive = attachment_is_external(host->attach.kind);
    if (!exclusive && host->mac == (HOST_MAC_PREFIX | (uint64_t)(host - scenario->hosts)))
        return 0; /* a host that was given this address has been refused, or will be */
    for (const struct host_spec *other = scenario->hosts;
         other < scenario->hosts + scenario->host_count; other++) {
        if (other != host && other->mac == host->mac)
            return FAIL(problem, "hosts.%s.mac: %s has the same address; give each its own",
                        host->name, other->name);
        if (other != host && exclusive && attachment_is_live(other->attach.kind) &&
            strcmp(other->attach.target, host->attach.target) == 0)
            return FAIL(problem, "hosts.%s.attach: %s is attached to %s too; give each its own",
                        host->name, other->name, host->attach.target);
    }
    return 0;
}

static int read_hosts(struct scenario *scenario, struct reader reader)
{
    json_t *items = scenario->host_items;
    if (items && !json_is_object(items))
        return setting_expected(&reader, "hosts",
                                "an object such as {\"h0\": {\"attach\": \"af_packet:eth1\"}}",
                                items);
    reader.inherits = true;
    for (void *at = json_object_iter(items); at; at = json_object_iter_next(items, at)) {
        struct place place = place_of_key("hosts", json_object_iter_key(at));
        uint32_t index;
        if (topology_find_host(scenario, json_object_iter_key(at), &index, reader.problem))
            return FAIL_AT(reader.problem, "%s", place.text);
        struct host_spec *host = &scenario->hosts[index];
        if (settings_read(&reader, host_table, json_object_iter_value(at), place.text, host) ||
            check_host_is_unique(scenario, host, reader.problem) ||
            check_nic(&host->nic, place_of_key(place.text, "nic").text, reader.problem))
            return -1;
        const json_t *nic = json_object_get(json_object_iter_value(at), "nic");
        if (host->attach.kind != ATTACH_NONE && nic &&
            !(json_object_size(nic) == 1 && json_object_get(nic, "dcqcn")))
            return FAIL(reader.problem,
                        "%s.nic: an attached host brings its own NIC, and its edge reads only "
                        "`dcqcn`; leave out this or `attach`",
                        place.text);
        scenario->cables[host->cable].rate = host->rate;
        scenario->cables[host->cable].delay = host->delay;
    }
    return namespaces_check(scenario, reader.problem);
}

static int read_expanded(struct scenario *scenario, json_t *document, const struct loaders *load,
                         struct problem *problem)
{
    struct reader reader = {.load = load->file,
                            .load_plugin = load->plugin,
                            .arena = &scenario->arena,
                            .problem = problem};
    scenario->names_path_mtu = json_object_get(json_object_get(document, "nic"), "mtu") != NULL;
    scenario->controller.enabled =
        json_object_get(json_object_get(document, "controller"), "rules");
    if (settings_read(&reader, scenario_table, document, "", scenario) ||
        check_settings(scenario, problem) || topology_build(scenario, &reader) ||
        overrides_read(scenario, reader) || read_hosts(scenario, reader) ||
        workload_read(scenario, &reader) || faults_read(scenario, &reader) ||
        routes_read(scenario, &reader) || controller_read(scenario, &reader))
        return -1;
    return 0;
}

int scenario_read(struct scenario *scenario, json_t *document, const struct loaders *load,
                  struct problem *problem)
{
    *scenario = (struct scenario){0};
    json_t *expanded = presets_expand(document, load->file, problem);
    int status = expanded ? read_expanded(scenario, expanded, load, problem) : -1;
    json_decref(expanded);
    return status;
}

bool scenario_may_run_programs(const struct scenario *scenario)
{
    for (uint32_t i = 0; i < scenario->item_count; i++)
        if (scenario->items[i].kind == WORKLOAD_COMMAND)
            return true;
    return !scenario->foreground_count;
}

void scenario_release(struct scenario *scenario)
{
    free(scenario->flows);
    free(scenario->raw_flows);
    scenario->flows = scenario->raw_flows = NULL;
    arena_release(&scenario->arena);
}
