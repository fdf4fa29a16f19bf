#include "telemetry/item_results.h"

#include "core/warning.h"
#include "fabric/agenda.h"
#include "fabric/ideals.h"
#include "telemetry/fields.h"
#include "telemetry/flow_results.h"
#include "telemetry/job_fields.h"
#include "telemetry/percentiles.h"

struct size_range {
    int64_t least, most;
};

static double nanoseconds_taken(const struct flow *flow)
{
    picos time = flow_completion_time(flow);
    return time == NEVER ? NAN : (double)to_nanoseconds(time);
}

static bool is_measured(const struct fabric *fabric, const struct flow *flow,
                        struct size_range sizes)
{
    return flow->has_started && flow->start >= measured_from(fabric) &&
           flow->spec->bytes >= sizes.least && flow->spec->bytes <= sizes.most;
}

/* Returns how many flows it covers. */
static uint32_t add_percentiles(json_t *entry, const struct fabric *fabric,
                                const struct workload_item *item, struct size_range sizes,
                                double *values)
{
    static const struct {
        const char *name;
        double (*of)(const struct flow *);
        void (*set)(json_t *, const char *, double);
    } figures[] = {{"fct_ns", nanoseconds_taken, set_rounded},
                   {"slowdown", flow_slowdown, set_ratio}};
    const struct flow *flows = fabric->flows + item->first_flow;
    uint32_t count = 0;
    for (size_t figure = 0; figure < COUNT_OF(figures); figure++) {
        uint32_t complete = count = 0;
        for (const struct flow *flow = flows; flow < flows + item->flow_count; flow++) {
            if (!is_measured(fabric, flow, sizes))
                continue;
            count++;
            values[complete] = figures[figure].of(flow);
            complete += !isnan(values[complete]);
        }
        set_count(entry, "measured", count);
        set_count(entry, "unfinished", count - complete);
        json_object_set_new(entry, figures[figure].name,
                            percentiles(values, complete, count, figures[figure].set));
    }
    return count;
}

/* Up to 1 KB, and then up to 3 KB, 10 KB, 30 KB and so on. */
static json_t *by_size(const struct fabric *fabric, const struct workload_item *item,
                       double *values)
{
    int64_t largest = 0;
    for (uint32_t i = 0; i < item->flow_count; i++)
        largest = MAX(largest, fabric->flows[item->first_flow + i].spec->bytes);
    json_t *list = json_array();
    for (struct size_range sizes = {1, 1000}; sizes.least <= largest;) {
        json_t *entry = json_object();
        set_count(entry, "min_bytes", (uint64_t)sizes.least);
        set_count(entry, "max_bytes", (uint64_t)sizes.most);
        if (add_percentiles(entry, fabric, item, sizes, values))
            json_array_append(list, entry);
        json_decref(entry);
        sizes.least = sizes.most + 1;
        sizes.most = sizes.most % 3 ? sizes.most * 3 : sizes.most / 3 * 10;
    }
    return list;
}

static void add_outcome(json_t *entry, const struct fabric *fabric,
                        const struct workload_item *item)
{
    const struct flow *flows = fabric->flows + item->first_flow;
    uint32_t complete = 0;
    uint32_t measured = 0;
    uint32_t off_network = 0;
    uint32_t late = 0;
    picos start = agenda_start_of(fabric, (uint32_t)(item - fabric->scenario->items));
    picos last = start;
    double delivered = 0;
    double sum = 0;
    double squares = 0;
    for (const struct flow *flow = flows; flow < flows + item->flow_count; flow++) {
        double goodput = flow_goodput(fabric, flow);
        complete += flow_completion_time(flow) != NEVER;
        off_network += flow->spec->is_scale_up;
        late += flow_has_missed_deadline(fabric, flow);
        last = MAX(last, flow_counts_until(fabric, flow));
        delivered += (double)(flow_delivered(flow) - flow->delivered_before_measuring);
        if (!isnan(goodput)) {
            measured++;
            sum += goodput;
            squares += goodput * goodput;
        }
    }
    picos span = last - MAX(start, measured_from(fabric));
    set_count(entry, "complete", complete);
    if (item->flow.deadline)
        set_count(entry, "missed_deadlines", late);
    if (off_network)
        set_count(entry, "scale_up_flows", off_network);
    set_time(entry, "time_ns", complete == item->flow_count ? last - start : NEVER);
    set_rounded(entry, "goodput_bps", rate_of_bytes(delivered, span));
    /* Jain's index, which means nothing among flows of all sizes that come and go. */
    bool comparable = item->kind != WORKLOAD_POISSON && measured > 1 && squares > 0;
    set_ratio(entry, "fairness", comparable ? sum * sum / (measured * squares) : NAN);
}

/* `values` has room for each of its flows. */
static json_t *item_entry(const struct fabric *fabric, const struct workload_item *item,
                          double *values, enum row_form form)
{
    json_t *entry = json_pack("{ss}", "kind", workload_kind_names[item->kind]);
    if (item->name)
        json_object_set_new(entry, "name", json_text(item->name));
    set_count(entry, "flows", item->job_spec ? 0 : item->flow_count);
    picos start = agenda_start_of(fabric, (uint32_t)(item - fabric->scenario->items));
    if (item->after.count)
        set_time(entry, "start_ns", start);
    if (start == NEVER)
        flow_results_explain_hold(entry, fabric, item);
    if (item->kind == WORKLOAD_COMMAND)
        json_object_set_new(entry, "host",
                            json_string(fabric->scenario->hosts[item->command.host].name));
    if (item->job_spec)
        set_time(entry, "time_ns", job_completion_time(jobs_find(fabric, item)));
    if (item->kind == WORKLOAD_RAW || item->kind == WORKLOAD_COMMAND || item->job_spec)
        return entry;
    if (item->flow.period)
        set_time(entry, "period_ns", item->flow.period);
    add_outcome(entry, fabric, item);
    set_time(entry, "ideal_ns", ideal_of_item(fabric, item));
    if (form != ROWS_FOR_SUMMARY || item->kind == WORKLOAD_POISSON)
        add_percentiles(entry, fabric, item, (struct size_range){0, UNLIMITED}, values);
    if (item->kind == WORKLOAD_POISSON) {
        set_ratio(entry, "offered_load", item->poisson.offered_load);
        json_object_set_new(entry, "by_size", by_size(fabric, item, values));
    }
    return entry;
}

json_t *item_results(const struct fabric *fabric, enum row_form form)
{
    const struct scenario *scenario = fabric->scenario;
    double *values = calloc((size_t)scenario->flow_count + 1, sizeof(double));
    json_t *items = json_array();
    for (uint32_t i = 0; values && i < scenario->item_count; i++)
        rows_append(items, item_entry(fabric, &scenario->items[i], values, form), form);
    free(values);
    return items;
}
