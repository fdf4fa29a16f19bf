#include "telemetry/result.h"

#include <string.h>

#include "core/link_credits.h"
#include "core/warning.h"
#include "fabric/features.h"
#include "telemetry/aggregation_results.h"
#include "telemetry/burst_results.h"
#include "telemetry/congestion_trees.h"
#include "telemetry/controller_results.h"
#include "telemetry/edge_results.h"
#include "telemetry/fault_warnings.h"
#include "telemetry/fields.h"
#include "telemetry/flow_results.h"
#include "telemetry/item_results.h"
#include "telemetry/job_fields.h"
#include "telemetry/job_results.h"
#include "telemetry/path_results.h"
#include "telemetry/pause_results.h"
#include "telemetry/route_results.h"
#include "telemetry/totals.h"
#include "telemetry/uplinks.h"
#include "telemetry/watermarks.h"

static const char *status_name(enum run_status status)
{
    static const char *const names[] = {[RUN_GOING] = "stopped",
                                        [RUN_COMPLETE] = "complete",
                                        [RUN_STOPPED] = "stopped",
                                        [RUN_STALLED] = "stalled",
                                        [RUN_FAILED] = "failed"};
    return names[status];
}

struct drops result_drops_of(const struct fabric *fabric, uint32_t direction)
{
    struct drops drops = fabric->senders[direction]->link.drops;
    struct node_id receiver = scenario_sender(fabric->scenario, direction ^ 1);
    drops_add(&drops, &fabric->senders[direction ^ 1]->refused);
    if (receiver.is_host && fabric->hosts[receiver.index].sink)
        drops_add(&drops, &fabric->hosts[receiver.index].sink->nic.port.refused);
    return drops;
}

struct drops result_drops(const struct fabric *fabric)
{
    struct drops sum = {0};
    for (uint32_t direction = 0; direction < scenario_directions(fabric->scenario); direction++) {
        struct drops drops = result_drops_of(fabric, direction);
        drops_add(&sum, &drops);
    }
    for (uint32_t i = 0; i < fabric->shard_count; i++)
        sum.frames[DROP_NO_MEMORY] += fabric->shards[i].lost_parcels;
    return sum;
}

json_t *result_drop_reasons(const struct drops *drops, enum drop_reason first, enum drop_reason end)
{
    json_t *reasons = json_object();
    for (enum drop_reason reason = first; reason < end; reason++)
        if (drops->frames[reason])
            set_count(reasons, drop_descriptions[reason].name, drops->frames[reason]);
    return reasons;
}

static void add_nic_totals(uint64_t values[TOTALS], const uint64_t counters[NIC_COUNTERS])
{
    values[TOTAL_DELIVERED_BYTES] += counters[NIC_DELIVERED_BYTES];
    values[TOTAL_RETRANSMITTED_BYTES] += counters[NIC_RETRANSMITTED_BYTES];
    values[TOTAL_CNPS] += counters[NIC_NP_CNP_SENT];
    values[TOTAL_NAKS] += counters[NIC_NAKS_SENT];
    values[TOTAL_TIMEOUTS] += counters[NIC_LOCAL_ACK_TIMEOUT_ERR];
}

void result_totals(const struct fabric *fabric, const struct drops *drops, uint64_t values[TOTALS])
{
    const struct scenario *scenario = fabric->scenario;
    const struct transport_counters *observed = &fabric->commons.observer->counters;
    values[TOTAL_DELIVERED_BYTES] = observed->delivered_bytes;
    values[TOTAL_RETRANSMITTED_BYTES] = observed->retransmitted_bytes;
    values[TOTAL_DROPS] = drops->modelled_frames;
    values[TOTAL_CNPS] = observed->cnps;
    values[TOTAL_NAKS] = observed->naks;
    values[TOTAL_TIMEOUTS] = observed->timeouts;
    for (uint32_t direction = 0; direction < scenario_directions(scenario); direction++) {
        values[TOTAL_HOPS] += fabric->senders[direction]->link.frames;
        values[TOTAL_PAUSE_FRAMES] += fabric->senders[direction]->xoff_frames;
        const struct switch_port *port = fabric_switch_port(fabric, direction);
        values[TOTAL_ECN_MARKS] += switch_marks_of(port);
        values[TOTAL_TRIMMED] += port ? port->trimmed : 0;
    }
    values[TOTAL_RETRANSMITTED_BYTES] += aggregation_switch_resends(fabric);
    for (uint32_t i = 0; i < scenario->raw_flow_count; i++)
        values[TOTAL_DELIVERED_BYTES] += (uint64_t)fabric->raw_flows[i].delivered_bytes;
    for (uint32_t i = 0; i < scenario->flow_count; i++)
        if (fabric->flows[i].transfer)
            values[TOTAL_DELIVERED_BYTES] += (uint64_t)flow_delivered(&fabric->flows[i]);
    for (uint32_t i = 0; i < scenario->host_count; i++)
        if (host_receiver(&fabric->hosts[i]))
            add_nic_totals(values, host_receiver(&fabric->hosts[i])->nic.counters);
    for (uint32_t i = 0; i < scenario->switch_count; i++)
        values[TOTAL_PEAK_BUFFER] =
            MAX(values[TOTAL_PEAK_BUFFER], (uint64_t)fabric->switches[i].buffer.peak);
}

static json_t *build_totals(const struct fabric *fabric, const struct drops *drops)
{
    uint64_t values[TOTALS] = {0};
    result_totals(fabric, drops, values);
    json_t *totals = json_object();
    for (int total = 0; total < TOTALS; total++)
        set_count(totals, total_descriptions[total].name, values[total]);
    set_time(totals, total_descriptions[TOTAL_FIRST_DROP].name,
             drops->modelled_frames ? drops->first : NEVER);
    if (!fabric_has_trimming(fabric))
        json_object_set_new(totals, total_descriptions[TOTAL_TRIMMED].name, json_null());
    return totals;
}

static json_t *build_queues(const struct switch_port *port, bool with_thresholds, picos now)
{
    json_t *queues = json_array();
    for (unsigned priority = 0; priority < PRIORITIES; priority++) {
        const struct egress_queue *queue = &port->queues[priority];
        if (!queue->sent_frames && !queue->highest && !port->port.paused_time[priority])
            continue;
        json_t *entry = json_object();
        set_count(entry, "priority", priority);
        set_count(entry, "tx_frames", queue->sent_frames);
        set_count(entry, "tx_bytes", queue->sent_bytes);
        set_count(entry, "queue_max_bytes", (uint64_t)queue->highest);
        set_count(entry, "ecn_marks", queue->marks);
        set_time(entry, "paused_ns", port_paused_time(&port->port, priority, now));
        if (with_thresholds)
            watermarks_add_to_queue(entry, port, priority);
        json_array_append_new(queues, entry);
    }
    return queues;
}

static json_t *build_port(const struct fabric *fabric, uint32_t direction)
{
    const struct port *port = fabric->senders[direction];
    const struct switch_port *of_switch = fabric_switch_port(fabric, direction);
    struct drops drops = result_drops_of(fabric, direction);
    picos now = fabric->course.time;

    json_t *entry =
        json_pack("{ss}", "name", scenario_direction_name(fabric->scenario, direction).text);
    set_count(entry, "rate_bps", (uint64_t)port->rate);
    set_count(entry, "tx_frames", port->link.frames);
    set_count(entry, "tx_bytes", port->link.bytes);
    set_count(entry, "queue_max_bytes", (uint64_t)gauge_highest(&port->queued));
    set_count(entry, "queue_p95_bytes", (uint64_t)gauge_percentile(&port->queued, 0.95, now));
    set_count(entry, "queue_p50_bytes", (uint64_t)gauge_percentile(&port->queued, 0.5, now));
    set_count(entry, "ecn_marks", switch_marks_of(of_switch));
    set_count(entry, "pause_frames", port->xoff_frames);
    set_count(entry, "resume_frames", port->xon_frames);
    set_time(entry, "last_pause_ns", port->xoff_frames ? port->last_xoff : NEVER);
    set_time(entry, "paused_ns", port_longest_paused_time(port, now));
    json_object_set_new(entry, "drops", result_drop_reasons(&drops, 0, DROP_FIRST_OUTSIDE));
    if (port->link.faults) {
        set_count(entry, "corrupted", port->link.corrupted);
        set_count(entry, "duplicated", port->link.duplicated);
        set_count(entry, "reordered", port->link.reordered);
        set_count(entry, "marked", port->link.marked);
        set_count(entry, "delayed", port->link.delayed);
    }
    if (port->credits)
        set_count(entry, "credit_frames", port->credits->frames_sent);
    if (of_switch && of_switch->trims)
        set_count(entry, "trimmed", of_switch->trimmed);
    if (of_switch) {
        set_count(entry, "headroom_bytes", (uint64_t)of_switch->headroom);
        json_object_set_new(entry, "queues", build_queues(of_switch, !fabric->was_retuned, now));
        json_object_set_new(entry, "groups", watermarks_of_groups(of_switch, !fabric->was_retuned));
        set_count(entry, "microbursts", of_switch->bursts.count);
        set_time(entry, "microburst_ns", bursts_time(&of_switch->bursts, now));
    }
    return entry;
}

/* Switches' ports first. */
static json_t *build_ports(const struct fabric *fabric, enum row_form form)
{
    json_t *ports = json_array();
    for (int of_hosts = 0; of_hosts <= 1; of_hosts++)
        for (uint32_t direction = 0; direction < scenario_directions(fabric->scenario); direction++)
            if (scenario_sender(fabric->scenario, direction).is_host == of_hosts)
                rows_append(ports, build_port(fabric, direction), form);
    return ports;
}

static json_t *build_switches(const struct fabric *fabric)
{
    json_t *switches = json_array();
    for (uint32_t i = 0; i < fabric->scenario->switch_count; i++) {
        const struct buffer *buffer = &fabric->switches[i].buffer;
        json_t *entry = json_pack("{ss}", "name", fabric->scenario->switches[i].name);
        set_count(entry, "pool_bytes", (uint64_t)buffer->shared.size);
        set_count(entry, "headroom_bytes", (uint64_t)buffer->headroom.size);
        set_count(entry, "peak_buffer_bytes", (uint64_t)buffer->peak);
        set_count(entry, "held_bytes", (uint64_t)buffer->used);
        json_array_append_new(switches, entry);
    }
    return switches;
}

/* Those that had a queue pair or a receive buffer to use. */
static json_t *build_nics(const struct fabric *fabric)
{
    json_t *nics = json_array();
    for (uint32_t i = 0; i < fabric->scenario->host_count; i++) {
        const struct modelled_host *host = fabric->hosts[i].modelled;
        if (!host || (!host->nic.qps.room && !host->nic.buffer.peak))
            continue;
        json_t *entry = json_pack("{ss}", "name", fabric->scenario->hosts[i].name);
        for (int counter = 0; counter < NIC_COUNTERS; counter++)
            set_count(entry, nic_counter_descriptions[counter].name, host->nic.counters[counter]);
        set_count(entry, "peak_buffer_bytes", (uint64_t)host->nic.buffer.peak);
        json_array_append_new(nics, entry);
    }
    return nics;
}

/* One warning for each reason that has a remedy, placed where it lost the most. */
static void warn_of_losses(const struct fabric *fabric, const struct drops *all, json_t *warnings)
{
    for (int reason = 0; reason < DROP_REASONS; reason++) {
        const struct drop_description *about = &drop_descriptions[reason];
        if (!about->remedy || !all->frames[reason])
            continue;
        uint32_t worst = 0;
        uint64_t most = 0;
        for (uint32_t direction = 0; direction < scenario_directions(fabric->scenario);
             direction++) {
            uint64_t frames = result_drops_of(fabric, direction).frames[reason];
            if (frames > most) {
                most = frames;
                worst = direction;
            }
        }
        warn_about(warnings, about->name, scenario_direction_name(fabric->scenario, worst).text,
                   "%lu lost here (%lu in all)%s because %s; %s", most, all->frames[reason],
                   reason >= DROP_FIRST_OUTSIDE ? ", outside the model," : "", about->meaning,
                   about->remedy);
    }
}

static void warn_of_run(const struct fabric *fabric, json_t *warnings)
{
    warn_of_faults(fabric, warnings);
    if (fabric->commons.macs.unlearnt)
        warn_about(warnings, "mac_table_full", "hosts",
                   "too many source addresses to learn, so frames for the newest were flooded; "
                   "give the receivers a `mac`");
    if (!fabric->course.measuring)
        warn_about(warnings, "ended_before_measuring", "measure_from",
                   "the run ended first, so statistics cover all of it; lower it");
}

json_t *result_build_as(struct fabric *fabric, json_t *warnings, enum row_form form)
{
    struct drops drops = result_drops(fabric);
    warn_of_losses(fabric, &drops, warnings);
    warn_of_run(fabric, warnings);
    /* However the run came to its end, pauses that never end are what went wrong. */
    bool stalled = pause_results_warn(fabric, warnings) || fabric->course.status == RUN_STALLED;
    bool failed = flow_results_warn(fabric, warnings);
    failed |= job_fields_warn(fabric, warnings);
    json_t *trees = aggregation_results(fabric);
    failed |= aggregation_warn(trees, warnings);

    json_t *result = json_pack("{si}", "version", RESULT_VERSION);
    result_set_status(result, stalled ? RUN_STALLED : failed ? RUN_FAILED : fabric->course.status);
    set_time(result, "time_ns", fabric->course.time);
    json_object_set_new(result, "totals", build_totals(fabric, &drops));
    json_object_set_new(result, "drops", result_drop_reasons(&drops, 0, DROP_FIRST_OUTSIDE));
    json_object_set_new(result, "flows", flow_results(fabric, form));
    json_object_set_new(result, "workload", item_results(fabric, form));
    json_object_set_new(result, "collectives", collective_results(fabric));
    json_object_set_new(result, "jobs", training_results(fabric, form));
    json_object_set_new(result, "inference", inference_results(fabric, warnings));
    json_object_set_new(result, "aggregation", trees);
    json_object_set_new(result, "commands", json_array());
    json_object_set_new(result, "ports", build_ports(fabric, form));
    json_object_set_new(result, "switches", build_switches(fabric));
    uplinks_add_results(result, fabric);
    json_object_set_new(result, "routing", route_results(fabric, warnings));
    json_object_set_new(result, "nics", build_nics(fabric));
    json_object_set_new(result, "telemetry", path_results(fabric, warnings));
    json_object_set_new(result, "controller", controller_results(fabric, warnings));
    json_object_set_new(result, "edges", edge_results(fabric, warnings));
    pause_results_add(result, fabric);
    congestion_trees_add(result, fabric);
    burst_results_add(result, fabric);
    if (fabric->was_retuned)
        json_object_set_new(result, "settings_changed", json_true());
    json_object_set(result, "warnings", warnings);
    return result;
}

void result_set_status(json_t *result, enum run_status status)
{
    json_object_set_new(result, "status", json_string(status_name(status)));
}

bool result_succeeded(const json_t *result)
{
    const char *status = json_string_value(json_object_get(result, "status"));
    return strcmp(status, status_name(RUN_COMPLETE)) == 0 ||
           strcmp(status, status_name(RUN_STOPPED)) == 0;
}
