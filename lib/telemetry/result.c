#include "telemetry/result.h"

#include <string.h>

#include "core/warning.h"
#include "fabric/routes.h"
#include "scenario/setting.h"
#include "telemetry/totals.h"

static const char *const status_names[] = {[RUN_GOING] = "stopped",
                                           [RUN_COMPLETE] = "complete",
                                           [RUN_STOPPED] = "stopped",
                                           [RUN_STALLED] = "stalled",
                                           [RUN_FAILED] = "failed"};

static void set_count(json_t *object, const char *key, uint64_t count)
{
    json_object_set_new(object, key, json_integer((json_int_t)count));
}

static void set_time(json_t *object, const char *key, picos time)
{
    json_object_set_new(object, key,
                        time == NEVER ? json_null() : json_integer(to_nanoseconds(time)));
}

/* Lost while waiting for the link, on it, or on arrival at its far end. */
static struct drops drops_of_direction(const struct fabric *fabric, uint32_t direction)
{
    struct drops drops = fabric->senders[direction]->link.drops;
    drops_add(&drops, &fabric->senders[direction ^ 1]->refused);
    return drops;
}

struct drops result_drops(const struct fabric *fabric)
{
    struct drops sum = {0};
    for (uint32_t direction = 0; direction < 2 * fabric->scenario->cable_count; direction++) {
        struct drops drops = drops_of_direction(fabric, direction);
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

static uint64_t marks_of(const struct switch_port *port)
{
    uint64_t marks = 0;
    for (unsigned priority = 0; port && priority < PRIORITIES; priority++)
        marks += port->queues[priority].marks;
    return marks;
}

static json_t *build_totals(const struct fabric *fabric, const struct drops *drops)
{
    const struct scenario *scenario = fabric->scenario;
    const struct transport_counters *observed = &fabric->commons.observer->counters;
    uint64_t values[TOTALS] = {[TOTAL_DELIVERED_BYTES] = observed->delivered_bytes,
                               [TOTAL_RETRANSMITTED_BYTES] = observed->retransmitted_bytes,
                               [TOTAL_DROPS] = drops->modelled_frames,
                               [TOTAL_CNPS] = observed->cnps,
                               [TOTAL_NAKS] = observed->naks,
                               [TOTAL_TIMEOUTS] = observed->timeouts};
    for (uint32_t direction = 0; direction < 2 * scenario->cable_count; direction++) {
        values[TOTAL_HOPS] += fabric->senders[direction]->link.frames;
        values[TOTAL_PAUSE_FRAMES] += fabric->senders[direction]->xoff_frames;
        values[TOTAL_ECN_MARKS] += marks_of(fabric_switch_port(fabric, direction));
    }
    for (uint32_t i = 0; i < scenario->flow_count; i++)
        values[TOTAL_DELIVERED_BYTES] += (uint64_t)fabric->flows[i].delivered_bytes;
    for (uint32_t i = 0; i < scenario->switch_count; i++)
        values[TOTAL_PEAK_BUFFER] =
            MAX(values[TOTAL_PEAK_BUFFER], (uint64_t)fabric->switches[i].buffer.peak);

    json_t *totals = json_object();
    for (int total = 0; total < TOTALS; total++)
        set_count(totals, total_descriptions[total].name, values[total]);
    set_time(totals, total_descriptions[TOTAL_FIRST_DROP].name,
             drops->modelled_frames ? drops->first : NEVER);
    return totals;
}

static json_t *build_flow(const struct fabric *fabric, uint32_t index)
{
    const struct scenario *scenario = fabric->scenario;
    const struct raw_flow *flow = &fabric->flows[index];
    const struct raw_settings *settings = flow->settings;
    bool whole = flow->finished && flow->sent_frames && flow->delivered_frames == flow->sent_frames;
    enum run_status status = whole ? RUN_COMPLETE : fabric->course.status;
    if (status == RUN_COMPLETE && !flow->finished)
        status = RUN_STOPPED;
    int64_t bottleneck = routes_bottleneck(fabric, flow);

    json_t *entry = json_pack("{ssssss}", "kind", "raw", "from", scenario->hosts[flow->from].name,
                              "to", scenario->hosts[flow->to].name);
    if (scenario->flows[index].name)
        json_object_set_new(entry, "name", json_text(scenario->flows[index].name));
    set_count(entry, "bytes", (uint64_t)flow->sent_bytes);
    set_count(entry, "delivered_bytes", (uint64_t)flow->delivered_bytes);
    set_count(entry, "frames", (uint64_t)flow->sent_frames);
    set_count(entry, "delivered_frames", (uint64_t)flow->delivered_frames);
    set_time(entry, "start_ns", settings->start);
    set_time(entry, "fct_ns", whole ? flow->last_arrival - settings->start : NEVER);
    set_time(entry, "ideal_ns", time_of_bytes(flow->sent_wire_bytes, MIN(bottleneck, flow->rate)));
    json_object_set_new(entry, "status", json_string(status_names[status]));
    return entry;
}

static json_t *build_queues(const struct switch_port *port, picos now)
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
        json_array_append_new(queues, entry);
    }
    return queues;
}

static json_t *build_port(const struct fabric *fabric, uint32_t direction)
{
    const struct port *port = fabric->senders[direction];
    const struct switch_port *of_switch = fabric_switch_port(fabric, direction);
    struct drops drops = drops_of_direction(fabric, direction);
    picos now = fabric->course.time;
    picos paused = 0;
    for (unsigned priority = 0; priority < PRIORITIES; priority++)
        paused = MAX(paused, port_paused_time(port, priority, now));

    json_t *entry =
        json_pack("{ss}", "name", scenario_direction_name(fabric->scenario, direction).text);
    set_count(entry, "rate_bps", (uint64_t)port->link.rate);
    set_count(entry, "tx_frames", port->link.frames);
    set_count(entry, "tx_bytes", port->link.bytes);
    set_count(entry, "queue_max_bytes", (uint64_t)port->queued.highest);
    set_count(entry, "queue_p95_bytes", (uint64_t)gauge_percentile(&port->queued, 0.95, now));
    set_count(entry, "queue_p50_bytes", (uint64_t)gauge_percentile(&port->queued, 0.5, now));
    set_count(entry, "ecn_marks", marks_of(of_switch));
    set_count(entry, "pause_frames", port->xoff_frames);
    set_count(entry, "resume_frames", port->xon_frames);
    set_time(entry, "paused_ns", paused);
    json_object_set_new(entry, "drops", result_drop_reasons(&drops, 0, DROP_FIRST_OUTSIDE));
    if (port->link.faults) {
        set_count(entry, "corrupted", port->link.corrupted);
        set_count(entry, "duplicated", port->link.duplicated);
        set_count(entry, "reordered", port->link.reordered);
    }
    if (of_switch) {
        set_count(entry, "headroom_bytes", (uint64_t)of_switch->headroom);
        json_object_set_new(entry, "queues", build_queues(of_switch, now));
    }
    return entry;
}

/* Switches' ports first. */
static json_t *build_ports(const struct fabric *fabric)
{
    json_t *ports = json_array();
    for (int of_hosts = 0; of_hosts <= 1; of_hosts++)
        for (uint32_t direction = 0; direction < 2 * fabric->scenario->cable_count; direction++)
            if (scenario_sender(fabric->scenario, direction).is_host == of_hosts)
                json_array_append_new(ports, build_port(fabric, direction));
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

/* One warning for each reason that has a remedy, placed where it lost the most. */
static void warn_of_losses(const struct fabric *fabric, const struct drops *all, json_t *warnings)
{
    for (int reason = 0; reason < DROP_REASONS; reason++) {
        const struct drop_description *about = &drop_descriptions[reason];
        if (!about->remedy || !all->frames[reason])
            continue;
        uint32_t worst = 0;
        uint64_t most = 0;
        for (uint32_t direction = 0; direction < 2 * fabric->scenario->cable_count; direction++) {
            uint64_t frames = drops_of_direction(fabric, direction).frames[reason];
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
    const struct scenario *scenario = fabric->scenario;
    for (size_t i = 0; i < scenario->fault_count; i++)
        if (!fabric->faults[2 * i].fired && !fabric->faults[2 * i + 1].fired)
            warn_about(warnings, "fault_never_fired", place_of_item("faults", i).text,
                       "it did nothing to the %ld frames it saw on %s; check its direction, times "
                       "and numbers",
                       fabric->faults[2 * i].seen + fabric->faults[2 * i + 1].seen,
                       scenario->faults[i].link);
    if (fabric->commons.macs.unlearnt)
        warn_about(warnings, "mac_table_full", "hosts",
                   "too many source addresses to learn, so frames for the newest were flooded; "
                   "give the receivers a `mac`");
    if (!fabric->course.measuring)
        warn_about(warnings, "ended_before_measuring", "measure_from",
                   "the run ended first, so queue statistics cover all of it; lower it");
    for (uint32_t i = 0; fabric->course.status == RUN_STALLED && i < scenario->switch_count; i++)
        if (fabric->switches[i].buffer.used)
            warn_about(warnings, "stalled", scenario->switches[i].name,
                       "it holds %s behind pauses that never end: a PFC deadlock; break the cycle "
                       "in the topology, or turn PFC off",
                       BYTES_TEXT(fabric->switches[i].buffer.used));
}

json_t *result_build(const struct fabric *fabric, json_t *warnings)
{
    struct drops drops = result_drops(fabric);
    warn_of_losses(fabric, &drops, warnings);
    warn_of_run(fabric, warnings);
    json_t *flows = json_array();
    for (uint32_t i = 0; i < fabric->scenario->flow_count; i++)
        json_array_append_new(flows, build_flow(fabric, i));

    json_t *result = json_pack("{si}", "version", RESULT_VERSION);
    result_set_status(result, fabric->course.status);
    set_time(result, "time_ns", fabric->course.time);
    json_object_set_new(result, "totals", build_totals(fabric, &drops));
    json_object_set_new(result, "drops", result_drop_reasons(&drops, 0, DROP_FIRST_OUTSIDE));
    json_object_set_new(result, "flows", flows);
    json_object_set_new(result, "collectives", json_array());
    json_object_set_new(result, "commands", json_array());
    json_object_set_new(result, "ports", build_ports(fabric));
    json_object_set_new(result, "switches", build_switches(fabric));
    json_object_set(result, "warnings", warnings);
    return result;
}

void result_set_status(json_t *result, enum run_status status)
{
    json_object_set_new(result, "status", json_string(status_names[status]));
}

bool result_succeeded(const json_t *result)
{
    const char *status = json_string_value(json_object_get(result, "status"));
    return strcmp(status, status_names[RUN_COMPLETE]) == 0 ||
           strcmp(status, status_names[RUN_STOPPED]) == 0;
}
