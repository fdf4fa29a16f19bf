#include "scenario/scenario.h"

#include <string.h>

#include "core/units.h"
#include "scenario/tables.h"
#include "scenario/topology.h"

static int check_settings(const struct scenario *scenario, struct problem *problem)
{
    const struct ecn_settings *ecn = &scenario->switching.ecn;
    if (ecn->enabled && ecn->kmin > ecn->kmax)
        return FAIL(problem, "switch.ecn.kmin: %s is above kmax, %s; lower it or raise kmax",
                    BYTES_TEXT(ecn->kmin), BYTES_TEXT(ecn->kmax));
    if (!powerof2(scenario->nic.mtu))
        return FAIL(problem, "nic.mtu: a path MTU is 256, 512, 1024, 2048 or 4096");
    int64_t frame_needed = scenario->nic.mtu + PATH_MTU_OVERHEAD + ETHERNET_HEADER_BYTES;
    if (scenario->names_path_mtu && frame_needed > scenario->switching.max_frame)
        return FAIL(
            problem,
            "switch.max_frame: %ld B cannot carry path MTU %ld; raise it to %ld or lower nic.mtu",
            scenario->switching.max_frame, scenario->nic.mtu, frame_needed);
    if (scenario->measure_from && scenario->measure_from >= scenario->stop)
        return FAIL(problem, "measure_from: %s leaves nothing to measure; make it less than stop",
                    TIME_TEXT(scenario->measure_from));
    return 0;
}

static int check_host_is_unique(const struct scenario *scenario, const struct host_spec *host,
                                struct problem *problem)
{
    bool exclusive = attachment_is_external(host->attach.kind);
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
            check_host_is_unique(scenario, host, reader.problem))
            return -1;
        scenario->cables[host->cable].rate = host->rate;
        scenario->cables[host->cable].delay = host->delay;
    }
    return 0;
}

static int check_span(picos start, picos end, const char *place, struct problem *problem)
{
    if (start < end)
        return 0;
    return FAIL(problem, "%s.end: %s is not after the start, %s; both are times from zero", place,
                TIME_TEXT(end), TIME_TEXT(start));
}

static int read_fault(const struct scenario *scenario, struct reader *reader, json_t *value,
                      const char *place, struct fault_spec *fault)
{
    const struct fault_settings *settings = &fault->settings;
    if (settings_read(reader, fault_table, value, place, fault) ||
        check_span(settings->start, settings->end, place, reader->problem))
        return -1;
    int count = scenario_find_directions(scenario, fault->link, fault->directions, reader->problem);
    if (count < 0)
        return FAIL_AT(reader->problem, "%s.link", place);
    fault->direction_count = (uint32_t)count;
    /* At least one frame gets through between two bursts. */
    if (settings->burst > 1 && settings->loss < 1 &&
        settings->loss > settings->burst / (settings->burst + 1))
        return FAIL(reader->problem, "%s.burst: bursts of %g cannot lose %g; make them longer",
                    place, settings->burst, settings->loss);
    return 0;
}

static int read_faults(struct scenario *scenario, struct reader *reader)
{
    json_t *items = scenario->fault_items;
    if (items && !json_is_array(items))
        return setting_expected(reader, "faults", "a list in square brackets", items);
    scenario->fault_count = (uint32_t)json_array_size(items);
    scenario->faults = ARENA_ARRAY(reader->arena, struct fault_spec, scenario->fault_count);
    if (!scenario->faults)
        return FAIL_NO_MEMORY(reader->problem);
    for (size_t i = 0; i < scenario->fault_count; i++)
        if (read_fault(scenario, reader, json_array_get(items, i), place_of_item("faults", i).text,
                       &scenario->faults[i]))
            return -1;
    return 0;
}

static int settle_sizes(const struct scenario *scenario, struct raw_settings *raw,
                        const char *place, struct problem *problem)
{
    if (raw->size == AUTOMATIC)
        raw->size = raw_overhead(raw) + scenario->nic.mtu;
    if (!raw->min_size)
        raw->min_size = raw->size;
    if (raw->size > scenario->switching.max_frame)
        return FAIL(problem, "%s.size: %ld B is over switch.max_frame; raise that or lower this",
                    place, raw->size);
    if (raw->min_size > raw->size)
        return FAIL(problem, "%s.min_size: it is above size, %ld B; lower it", place, raw->size);
    if (raw->min_size < raw_overhead(raw))
        return FAIL(problem, "%s.%s: the headers alone take %u B; raise it", place,
                    raw->min_size == raw->size ? "size" : "min_size", raw_overhead(raw));
    if (raw->bytes != UNLIMITED && raw->size < raw_overhead(raw) + 4)
        return FAIL(problem, "%s.size: frames this short carry no payload; count them in `frames`",
                    place);
    return 0;
}

static int add_sender(struct scenario *scenario, struct flow_spec flow, const json_t *name,
                      struct problem *problem)
{
    if (!json_is_string(name))
        return FAIL(problem, "expected a host such as \"h1\", or a list of hosts");
    if (topology_find_host(scenario, json_string_value(name), &flow.from, problem))
        return -1;
    if (flow.from == flow.to)
        return FAIL(problem, "h%u is the receiver too; name another host", flow.from);
    if (scenario->hosts[flow.from].attach.kind != ATTACH_NONE)
        return FAIL(problem, "h%u is attached and sends its own frames; name a modelled host",
                    flow.from);
    scenario->flows[scenario->flow_count++] = flow;
    return 0;
}

static int add_senders(struct scenario *scenario, struct flow_spec flow, const json_t *from,
                       struct problem *problem)
{
    if (from && !json_is_array(from))
        return add_sender(scenario, flow, from, problem);
    uint32_t before = scenario->flow_count;
    for (size_t i = 0; i < json_array_size(from); i++)
        if (add_sender(scenario, flow, json_array_get(from, i), problem))
            return -1;
    for (flow.from = 0; !from && flow.from < scenario->host_count; flow.from++)
        if (flow.from != flow.to && scenario->hosts[flow.from].attach.kind == ATTACH_NONE)
            scenario->flows[scenario->flow_count++] = flow;
    if (scenario->flow_count == before)
        return FAIL(problem, "there is no sender; name a host that has no `attach`");
    return 0;
}

static int read_workload_item(struct scenario *scenario, struct reader *reader, uint32_t index)
{
    struct problem *problem = reader->problem;
    struct place place = place_of_item("workload", index);
    struct workload_item *item = ARENA_ARRAY(reader->arena, struct workload_item, 1);
    if (!item)
        return FAIL_NO_MEMORY(problem);
    item->raw.dscp = scenario->nic.dscp;
    if (settings_read(reader, workload_table, json_array_get(scenario->workload_items, index),
                      place.text, item) ||
        check_span(item->raw.start, item->raw.end, place.text, problem) ||
        settle_sizes(scenario, &item->raw, place.text, problem))
        return -1;
    struct flow_spec flow = {.settings = &item->raw, .name = item->name, .item = index};
    if (topology_find_host(scenario, item->to, &flow.to, problem))
        return FAIL_AT(problem, "%s.to", place.text);
    if (add_senders(scenario, flow, item->from, problem))
        return FAIL_AT(problem, "%s.from", place.text);
    return 0;
}

static int read_workload(struct scenario *scenario, struct reader *reader)
{
    json_t *items = scenario->workload_items;
    if (items && !json_is_array(items))
        return setting_expected(reader, "workload", "a list in square brackets", items);
    size_t most_flows = 0;
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *from = json_object_get(json_array_get(items, i), "from");
        most_flows += from ? MAX(json_array_size(from), 1) : scenario->host_count;
    }
    scenario->flows = ARENA_ARRAY(reader->arena, struct flow_spec, most_flows);
    if (!scenario->flows)
        return FAIL_NO_MEMORY(reader->problem);
    for (uint32_t i = 0; i < json_array_size(items); i++)
        if (read_workload_item(scenario, reader, i))
            return -1;
    return 0;
}

int scenario_read(struct scenario *scenario, json_t *document, struct problem *problem)
{
    *scenario = (struct scenario){0};
    struct reader reader = {.arena = &scenario->arena, .problem = problem};
    scenario->names_path_mtu = json_object_get(json_object_get(document, "nic"), "mtu") != NULL;
    if (settings_read(&reader, scenario_table, document, "", scenario) ||
        check_settings(scenario, problem) || topology_build(scenario, &reader) ||
        read_hosts(scenario, reader) || read_faults(scenario, &reader) ||
        read_workload(scenario, &reader))
        return -1;
    return 0;
}

void scenario_release(struct scenario *scenario)
{
    arena_release(&scenario->arena);
}
