#include "telemetry/path_results.h"

#include <string.h>

#include "core/text.h"
#include "core/warning.h"
#include "fabric/waiting.h"
#include "telemetry/cells.h"
#include "telemetry/fields.h"

static json_t *build_path(const struct scenario *scenario, const struct path_log *path)
{
    json_t *entry = json_object();
    json_t *hops = json_array();
    set_count(entry, "packets", (uint64_t)path->packets);
    set_time(entry, "first_ns", path->first);
    set_time(entry, "last_ns", path->last);
    for (const struct hop_log *log = path->hops; log < path->hops + path->hop_count; log++) {
        json_t *hop =
            json_pack("{ss}", "port", scenario_direction_name(scenario, log->latest.port).text);
        set_rounded(hop, "queue_mean_bytes", (double)log->queue_sum / (double)path->packets);
        set_count(hop, "queue_max_bytes", (uint64_t)log->queue_max);
        set_rounded(hop, "tx_bps",
                    rate_of_bytes((double)log->sent_bytes, log->span_ns * NANOSECOND));
        json_array_append_new(hops, hop);
    }
    json_object_set_new(entry, "hops", hops);
    return entry;
}

static json_t *build_flow(const struct fabric *fabric, uint32_t host, const struct flow_log *log)
{
    const struct scenario *scenario = fabric->scenario;
    struct party party = party_of(
        fabric, &(struct traffic_key){log->source_mac, host, log->queue_pair, TRAFFIC_ROCE, true});
    json_t *entry = json_pack("{ss?ss}", "from",
                              party.from == EVERY_HOST ? NULL : scenario->hosts[party.from].name,
                              "to", scenario->hosts[host].name);
    json_t *paths = json_array();
    if (party.spec && !party.spec->item->job_spec)
        set_count(entry, "flow", flow_spec_place(party.spec, scenario->flows));
    set_count(entry, "queue_pair", log->queue_pair);
    set_count(entry, "packets", (uint64_t)log->packets);
    for (const struct path_log *path = log->paths; path; path = path->next)
        json_array_append_new(paths, build_path(scenario, path));
    json_object_set_new(entry, "paths", paths);
    return entry;
}

json_t *path_results(const struct fabric *fabric, json_t *warnings)
{
    json_t *flows = json_array();
    for (uint32_t i = 0; i < fabric->scenario->host_count; i++) {
        const struct modelled_host *host = host_receiver(&fabric->hosts[i]);
        if (!host)
            continue;
        for (const struct flow_log *log = host->nic.collector.first; log; log = log->next)
            json_array_append_new(flows, build_flow(fabric, i, log));
        if (host->nic.collector.ignored_packets)
            warn_about(
                warnings, "collector_full", fabric->scenario->hosts[i].name,
                "it keeps the paths of %d flows, and left out %ld packets of later ones; set "
                "nic.telemetry_every for fewer hosts",
                MOST_COLLECTED_FLOWS, host->nic.collector.ignored_packets);
    }
    return flows;
}

static void add_path(json_t *table, const json_t *flow, const json_t *path)
{
    const json_t *hops = json_object_get(path, "hops");
    const json_t *deepest = json_array_get(hops, 0);
    struct phrase way = {""};
    APPEND(way.text, "%s", text_at(flow, "from") ? text_at(flow, "from") : "?");
    for (size_t i = 0; i < json_array_size(hops); i++) {
        const json_t *hop = json_array_get(hops, i);
        APPEND(way.text, " %.*s", (int)(strstr(text_at(hop, "port"), "->") - text_at(hop, "port")),
               text_at(hop, "port"));
        if (number_at(hop, "queue_max_bytes") > number_at(deepest, "queue_max_bytes"))
            deepest = hop;
    }
    APPEND(way.text, " %s", text_at(flow, "to"));
    json_t *row = table_add_row(table, way.text);
    add_value(row, json_object_get(path, "packets"), UNIT_COUNT);
    add_value(row, json_object_get(deepest, "port"), UNIT_COUNT);
    add_value(row, json_object_get(deepest, "queue_mean_bytes"), UNIT_BYTES);
    add_value(row, json_object_get(deepest, "queue_max_bytes"), UNIT_BYTES);
}

void path_summary_print(FILE *out, const json_t *result)
{
    const json_t *flows = json_object_get(result, "telemetry");
    json_t *table =
        table_with_head(PATH("path, by telemetry", "packets", "deepest queue", "mean", "max"));
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(flows); i++) {
        const json_t *paths = json_object_get(json_array_get(flows, i), "paths");
        for (size_t k = 0; k < json_array_size(paths); k++)
            if (count++ < ROWS_SHOWN)
                add_path(table, json_array_get(flows, i), json_array_get(paths, k));
    }
    print_list(out, table, count);
}
