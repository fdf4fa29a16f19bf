#include "review/waves.h"

#include <math.h>

#include "core/list.h"
#include "job/spec.h"

bool sendings_share_paths(const struct scenario *scenario, const struct sending *a,
                          const struct sending *b)
{
    if (scenario->route_count)
        return a->from == b->from && a->to == b->to;
    return scenario_switch_of(scenario, a->from) == scenario_switch_of(scenario, b->from) &&
           scenario_switch_of(scenario, a->to) == scenario_switch_of(scenario, b->to);
}

struct phrase wave_describe(const struct scenario *scenario, struct wave wave)
{
    struct phrase traffic = {"if half of the hosts send to the other half, that"};
    if (wave.sendings->item)
        snprintf(traffic.text, sizeof(traffic.text), "what sets out with workload.%td",
                 wave.sendings->item - scenario->items);
    return traffic;
}

static void find_window(struct sending *sending)
{
    const struct flow_settings *flow = &sending->item->flow;
    const struct qp *requester = sending->stripe->requester;
    double window =
        (double)MIN(requester->settings.window, requester->congestion.pace.limits.window);
    double message = (double)stripe_part_of(sending->stripe, flow->message);
    double messages = sending->item->job_spec ? INFINITY : message * (double)flow->depth;
    if (flow->op == WORK_READ) /* each is asked for whole, whatever the window */
        messages =
            fmin(fmin(messages, message * requester->settings.reads_out), fmax(window, message));
    else if (requester->settings.has_credits)
        window = MIN(window, (double)requester->nic->settings->credits.allowance);
    sending->waits_for_messages = flow->op == WORK_READ || messages < window;
    sending->window = sending->waits_for_messages ? messages : window;
}

static struct sending sending_of(const struct fabric *fabric, const struct flow_spec *spec)
{
    const struct scenario *scenario = fabric->scenario;
    const struct host_spec *from = &scenario->hosts[spec->from];
    return (struct sending){
        .item = spec->item,
        .from = spec->from,
        .to = spec->to,
        .gate = spec->item->after.count ? 1 + (uint32_t)(spec->item - scenario->items) : 0,
        .start = spec->start,
        .round_trip = 2 * (from->delay + scenario->hosts[spec->to].delay),
        .rate = (double)fabric->senders[(size_t)2 * from->cable]->link.rate,
        .window = INFINITY};
}

static struct sending sending_of_stripe(const struct fabric *fabric, const struct stripe *stripe,
                                        int64_t bytes)
{
    struct sending sending = sending_of(fabric, stripe->flow->spec);
    sending.stripe = stripe;
    sending.headers = &stripe->source.headers;
    sending.round_trip = stripe->flow->round_trip;
    sending.bytes = (double)bytes;
    sending.rate = MIN(sending.rate, (double)stripe->source.congestion.pace.limits.rate);
    find_window(&sending);
    return sending;
}

static struct sending sending_of_raw_flow(const struct fabric *fabric, uint32_t index)
{
    const struct raw_flow *flow = &fabric->raw_flows[index];
    const struct raw_settings *raw = flow->settings;
    struct sending sending = sending_of(fabric, &fabric->scenario->raw_flows[index]);
    double longest = (double)sending.item->longest_frame;
    double length = raw->min_size > 0 ? (longest + (double)raw->min_size) / 2 : longest;
    double frames = MIN((double)raw->frames, (double)raw->bytes / MAX(length - flow->overhead, 1));
    sending.headers = &flow->headers;
    sending.rate = MIN(sending.rate, (double)flow->rate);
    sending.bytes = MIN(frames * wire_bytes((uint32_t)length),
                        (double)(raw->end - sending.start) * sending.rate / 8 / SECOND);
    return sending;
}

static void add(struct list *all, const struct scenario *scenario, struct sending sending)
{
    double until_stop = (double)(scenario->stop - sending.start) * sending.rate / 8 / SECOND;
    sending.bytes = MIN(sending.bytes, until_stop);
    struct sending *room = sending.bytes > 0 ? list_extend(all, sizeof(sending)) : NULL;
    if (room)
        *room = sending;
}

static void add_flow(struct list *all, const struct fabric *fabric, const struct flow *flow)
{
    for (uint32_t k = 0; k < flow->stripe_count; k++)
        add(all, fabric->scenario,
            sending_of_stripe(fabric, &flow->stripes[k], stripe_wire_bytes(&flow->stripes[k])));
}

static int by_start(const void *left, const void *right)
{
    const struct sending *a = left;
    const struct sending *b = right;
    ORDER_BY(a->gate, b->gate);
    ORDER_BY(a->start, b->start);
    ORDER_BY(a->from, b->from);
    ORDER_BY(a->to, b->to);
    ORDER_BY(a->item, b->item);
    return 0;
}

bool waves_of_flows(const struct fabric *fabric, wave_judge *judge, void *context)
{
    const struct scenario *scenario = fabric->scenario;
    struct list list = {0};
    for (uint32_t i = 0; i < scenario->raw_flow_count; i++)
        add(&list, scenario, sending_of_raw_flow(fabric, i));
    for (uint32_t i = 0; i < scenario->flow_count; i++) {
        const struct flow *flow = &fabric->flows[i];
        if (!flow->spec->item->job_spec && flow->spec->item->kind != WORKLOAD_POISSON)
            add_flow(&list, fabric, flow);
    }
    list_sort(&list, sizeof(struct sending), by_start);
    struct sending *all = list.items;
    for (size_t first = 0, end = 0; first < list.count && !list.is_short; first = end) {
        while (end < list.count && all[end].gate == all[first].gate &&
               all[end].start - all[first].start <= all[first].round_trip)
            end++;
        if (judge(context, (struct wave){all + first, end - first}))
            break;
    }
    free(list.items);
    return !list.is_short;
}

static int by_ends(const void *left, const void *right)
{
    const struct sending *a = left;
    const struct sending *b = right;
    ORDER_BY(a->from, b->from);
    ORDER_BY(a->to, b->to);
    return 0;
}

bool waves_of_arrivals(const struct fabric *fabric, wave_judge *judge, void *context)
{
    const struct scenario *scenario = fabric->scenario;
    struct list list = {0};
    for (uint32_t i = 0; i < scenario->flow_count && !list.is_short; i++) {
        const struct workload_item *item = scenario->flows[i].item;
        if (item->kind == WORKLOAD_POISSON)
            add_flow(&list, fabric, &fabric->flows[i]);
        if (!list.count || (i + 1 < scenario->flow_count && scenario->flows[i + 1].item == item))
            continue;
        list_sort(&list, sizeof(struct sending), by_ends);
        if (judge(context, (struct wave){list.items, list.count}))
            break;
        list.count = 0;
    }
    free(list.items);
    return !list.is_short;
}

static void add_streams(struct list *all, const struct fabric *fabric,
                        const struct workload_item *item, const struct plan *plan)
{
    for (const struct part *part = plan->parts; part < plan->parts + plan->part_count; part++) {
        const struct flow *flow =
            part->steps ? &fabric->flows[item->first_flow + part->connection] : NULL;
        for (uint32_t k = 0; flow && k < flow->stripe_count; k++)
            add(all, fabric->scenario,
                sending_of_stripe(fabric, &flow->stripes[k],
                                  stripe_part_of(&flow->stripes[k], stream_bytes(part))));
    }
}

/* The groups of ranks that play one role do so at about the same time. */
static void add_role(struct list *all, const struct fabric *fabric,
                     const struct workload_item *item, uint32_t role, bool *is_seen)
{
    const struct job_spec *spec = item->job_spec;
    for (uint32_t rank = 0; rank < spec->rank_count; rank++) {
        uint32_t plan = job_post(spec, rank, role)->plan;
        if (plan == NO_PLAN || is_seen[plan])
            continue;
        is_seen[plan] = true;
        add_streams(all, fabric, item, &spec->plans[plan]);
    }
}

bool waves_of_jobs(const struct fabric *fabric, wave_judge *judge, void *context)
{
    const struct scenario *scenario = fabric->scenario;
    struct list list = {0};
    bool is_over = false;
    for (uint32_t i = 0; i < scenario->item_count && !is_over; i++) {
        const struct job_spec *spec = scenario->items[i].job_spec;
        if (!spec || !spec->plan_count)
            continue;
        bool *is_seen = calloc(spec->plan_count, sizeof(*is_seen));
        is_over = list.is_short = !is_seen;
        for (uint32_t role = 0; is_seen && role < spec->role_count && !is_over; role++) {
            list.count = 0;
            add_role(&list, fabric, &scenario->items[i], role, is_seen);
            is_over = list.is_short ||
                      (list.count && judge(context, (struct wave){list.items, list.count}));
        }
        free(is_seen);
    }
    free(list.items);
    return !list.is_short;
}
