#include "telemetry/flow_results.h"

#include "core/text.h"
#include "core/warning.h"
#include "fabric/agenda.h"
#include "telemetry/fields.h"
#include "telemetry/result.h"
#include "workload/flow_reading.h"

double flow_goodput(const struct fabric *fabric, const struct flow *flow)
{
    picos span = flow_counts_until(fabric, flow) - MAX(flow->start, measured_from(fabric));
    return rate_of_bytes((double)(flow_delivered(flow) - flow->delivered_before_measuring), span);
}

double flow_slowdown(const struct flow *flow)
{
    picos time = flow_completion_time(flow);
    return time == NEVER ? NAN : (double)time / (double)flow->unloaded_time;
}

bool flow_has_missed_deadline(const struct fabric *fabric, const struct flow *flow)
{
    return flow->has_started &&
           (flow->error != WORK_OK ||
            MIN(flow->ended, fabric->course.time) - flow->start > flow->spec->item->flow.deadline);
}

static json_t *begin_entry(const struct scenario *scenario, const struct flow_spec *spec)
{
    json_t *entry =
        json_pack("{ssssss}", "kind", workload_kind_names[spec->item->kind], "from",
                  scenario->hosts[spec->from].name, "to", scenario->hosts[spec->to].name);
    if (spec->item->name)
        json_object_set_new(entry, "name", json_text(spec->item->name));
    return entry;
}

static void add_path(json_t *entry, const struct scenario *scenario, struct switch_list path)
{
    if (!path.count)
        return;
    json_t *names = json_array();
    for (uint32_t i = 0; i < path.count; i++)
        json_array_append_new(names, json_string(scenario->switches[path.switches[i]].name));
    if (!json_object_get(entry, "paths"))
        json_object_set_new(entry, "paths", json_array());
    json_array_append_new(json_object_get(entry, "paths"), names);
}

static const char *name_of_obstacle(const struct fabric *fabric, uint32_t item)
{
    return fabric->scenario->items[agenda_obstacle_of(fabric, item)].name;
}

void flow_results_explain_hold(json_t *entry, const struct fabric *fabric,
                               const struct workload_item *item)
{
    uint32_t index = (uint32_t)(item - fabric->scenario->items);
    const char *obstacle = name_of_obstacle(fabric, index);
    if (agenda_state_of(fabric, index) == ITEM_SKIPPED) {
        json_object_set_new(entry, "status", json_string("skipped"));
        json_object_set_new(entry, "reason", json_sprintf("\"%s\" failed", obstacle));
    } else {
        result_set_status(entry, RUN_STOPPED);
        json_object_set_new(entry, "waiting_for", json_sprintf("the end of \"%s\"", obstacle));
    }
}

static bool is_whole(const struct raw_flow *flow)
{
    return flow->finished && flow->sent_frames && flow->delivered_frames == flow->sent_frames;
}

static enum run_status raw_status(const struct fabric *fabric, uint32_t index)
{
    const struct raw_flow *flow = &fabric->raw_flows[index];
    if (is_whole(flow))
        return RUN_COMPLETE;
    if ((fabric->course.status == RUN_COMPLETE && !flow->finished) ||
        !fabric->scenario->raw_flows[index].item->is_awaited)
        return RUN_STOPPED;
    return fabric->course.status;
}

static json_t *raw_entry(const struct fabric *fabric, uint32_t index)
{
    const struct flow_spec *spec = &fabric->scenario->raw_flows[index];
    const struct raw_flow *flow = &fabric->raw_flows[index];
    json_t *entry = begin_entry(fabric->scenario, spec);
    set_count(entry, "bytes", (uint64_t)flow->sent_bytes);
    set_count(entry, "delivered_bytes", (uint64_t)flow->delivered_bytes);
    set_count(entry, "frames", (uint64_t)flow->sent_frames);
    set_count(entry, "delivered_frames", (uint64_t)flow->delivered_frames);
    set_time(entry, "start_ns", flow->start);
    set_time(entry, "fct_ns", is_whole(flow) ? flow->last_arrival - flow->start : NEVER);
    set_time(entry, "ideal_ns",
             time_of_bytes(flow->sent_wire_bytes, MIN(flow->path_rate, flow->rate)));
    add_path(entry, fabric->scenario, flow->path);
    result_set_status(entry, raw_status(fabric, index));
    if (flow->start == NEVER)
        flow_results_explain_hold(entry, fabric, spec->item);
    return entry;
}

static enum run_status status_of(const struct fabric *fabric, const struct flow *flow)
{
    if (flow->ended != NEVER)
        return flow->error == WORK_OK ? RUN_COMPLETE : RUN_FAILED;
    bool holds_up_run = flow->start != NEVER && flow->spec->item->is_awaited;
    return fabric->course.status == RUN_STALLED && holds_up_run ? RUN_STALLED : RUN_STOPPED;
}

static json_t *flow_entry(const struct fabric *fabric, struct flow *flow)
{
    const struct flow_spec *spec = flow->spec;
    struct flow_reading reading = flow_read(flow, fabric->course.time);
    json_t *entry = begin_entry(fabric->scenario, spec);
    if (flow->transfer)
        json_object_set_new(entry, "via", json_string("scale-up"));
    if (flow->stripe_count > 1)
        set_count(entry, "queue_pairs", flow->stripe_count);
    set_count(entry, "bytes", (uint64_t)flow_bytes(flow));
    set_count(entry, "delivered_bytes", (uint64_t)flow_delivered(flow));
    set_count(entry, "retransmitted_bytes", (uint64_t)reading.retransmitted_bytes);
    set_count(entry, "timeouts", (uint64_t)reading.timeouts);
    set_time(entry, "start_ns", flow->start);
    set_time(entry, "fct_ns", flow_completion_time(flow));
    set_time(entry, "ideal_ns",
             time_of_bytes(flow_wire_bytes(flow), MIN(flow->path_rate, spec->item->flow.rate)));
    if (spec->item->flow.deadline)
        json_object_set_new(entry, "met_deadline",
                            flow_has_missed_deadline(fabric, flow) ? json_false()
                            : flow->ended == NEVER                 ? json_null()
                                                                   : json_true());
    set_ratio(entry, "slowdown", flow_slowdown(flow));
    set_rounded(entry, "goodput_bps", flow_goodput(fabric, flow));
    for (uint32_t i = 0; i < flow->stripe_count; i++)
        add_path(entry, fabric->scenario, flow->stripes[i].path);
    result_set_status(entry, status_of(fabric, flow));
    if (flow->error != WORK_OK)
        json_object_set_new(entry, "error", json_string(work_status_name(flow->error)));
    else if (flow->start == NEVER)
        flow_results_explain_hold(entry, fabric, spec->item);
    else if (flow->ended == NEVER)
        json_object_set_new(entry, "waiting_for",
                            json_string(flow_waits_for(flow, fabric->course.time).text));
    return entry;
}

/* The summary shows the first few of each status, and asks whether any flow has a path. */
struct sample {
    uint32_t counts[RUN_FAILED + 1][ITEM_SKIPPED + 1];
    bool has_path;
};

static bool is_sampled(struct sample *sample, const struct fabric *fabric, uint32_t item,
                       uint32_t index)
{
    bool is_raw = fabric->scenario->items[item].kind == WORKLOAD_RAW;
    bool has_path = is_raw && fabric->raw_flows[index].path.count;
    for (uint32_t i = 0; !is_raw && i < fabric->flows[index].stripe_count; i++)
        has_path |= fabric->flows[index].stripes[i].path.count != 0;
    bool is_first_path = has_path && !sample->has_path;
    sample->has_path |= has_path;
    enum run_status status =
        is_raw ? raw_status(fabric, index) : status_of(fabric, &fabric->flows[index]);
    return sample->counts[status][agenda_state_of(fabric, item)]++ < ROWS_SHOWN || is_first_path;
}

json_t *flow_results(struct fabric *fabric, enum row_form form)
{
    const struct scenario *scenario = fabric->scenario;
    struct sample sample = {0};
    json_t *flows = json_array();
    for (uint32_t i = 0; i < scenario->item_count; i++) {
        const struct workload_item *item = &scenario->items[i];
        for (uint32_t k = item->first_flow;
             !item->job_spec && k < item->first_flow + item->flow_count; k++) {
            if (form == ROWS_FOR_SUMMARY && !is_sampled(&sample, fabric, i, k))
                json_array_append_new(flows, json_null());
            else if (item->kind == WORKLOAD_RAW)
                rows_append(flows, raw_entry(fabric, k), form);
            else
                rows_append(flows, flow_entry(fabric, &fabric->flows[k]), form);
        }
    }
    return flows;
}

struct finding {
    struct flow *first;
    struct place place;
    char subject[2 * NAME_BYTES + 64];
};

static struct finding find(struct fabric *fabric, enum run_status status)
{
    const struct scenario *scenario = fabric->scenario;
    struct finding finding = {0};
    uint32_t count = 0;
    for (uint32_t i = 0; i < scenario->flow_count; i++)
        if (!scenario->flows[i].item->job_spec && status_of(fabric, &fabric->flows[i]) == status &&
            !count++)
            finding.first = &fabric->flows[i];
    if (!finding.first)
        return finding;
    const struct flow_spec *spec = finding.first->spec;
    char among[48] = "";
    if (count > 1)
        snprintf(among, sizeof(among), ", the first of %u,", count);
    finding.place = place_of_item("workload", (size_t)(spec->item - scenario->items));
    snprintf(finding.subject, sizeof(finding.subject), "the flow from %s to %s%s",
             scenario->hosts[spec->from].name, scenario->hosts[spec->to].name, among);
    return finding;
}

static bool warn_of_skipped(const struct fabric *fabric, json_t *warnings)
{
    uint32_t first = 0;
    uint32_t count = 0;
    for (uint32_t i = 0; i < fabric->scenario->item_count; i++)
        if (agenda_state_of(fabric, i) == ITEM_SKIPPED && !count++)
            first = i;
    if (count)
        warn_about(
            warnings, "item_skipped", place_of_item("workload", first).text,
            "it was not run, because it comes after \"%s\", which failed (%u skipped in all)",
            name_of_obstacle(fabric, first), count);
    return count != 0;
}

/* More retries are no remedy for a link that stays down, or is down at each of them. */
static struct phrase advice_on_retries(const struct fabric *fabric)
{
    struct phrase advice = {": it made no progress through all its retries; raise nic.retries "
                            "or nic.timeout, or lessen the loss"};
    uint32_t worst = 0;
    uint64_t most = 0;
    for (uint32_t direction = 0; direction < scenario_directions(fabric->scenario); direction++) {
        uint64_t lost = result_drops_of(fabric, direction).frames[DROP_LINK_DOWN];
        worst = lost > most ? direction : worst;
        most = MAX(most, lost);
    }
    if (most)
        APPEND(advice.text, ". %s was down for %lu frames, and retries that keep meeting that fail",
               scenario_direction_name(fabric->scenario, worst).text, most);
    return advice;
}

bool flow_results_warn(struct fabric *fabric, json_t *warnings)
{
    struct finding failed = find(fabric, RUN_FAILED);
    struct finding stalled = find(fabric, RUN_STALLED);
    if (failed.first)
        warn_about(
            warnings, "flow_failed", failed.place.text, "%s failed at %s with %s%s", failed.subject,
            TIME_TEXT(failed.first->ended), work_status_name(failed.first->error),
            failed.first->error == WORK_RETRIES_EXCEEDED ? advice_on_retries(fabric).text : "");
    if (stalled.first)
        warn_about(warnings, "flow_stalled", stalled.place.text, "%s waits for %s%s",
                   stalled.subject, flow_waits_for(stalled.first, fabric->course.time).text,
                   flow_is_hopeless(stalled.first, fabric->course.time)
                       ? "; set `stop` to let it go on trying until then"
                       : "");
    return warn_of_skipped(fabric, warnings) || failed.first != NULL;
}
