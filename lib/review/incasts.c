/*
 * Traffic is taken as a fluid, and each doubt is settled in the design's favour: a queue has its
 * switch's buffer to itself, and the first feedback stops a sender dead. So what is warned of
 * happens, and a design that only just escapes may still suffer.
 */
#include "review/incasts.h"

#include <math.h>

#include "core/list.h"
#include "core/text.h"
#include "core/units.h"
#include "core/warning.h"
#include "fabric/paths.h"
#include "fabric/routing.h"
#include "review/switch_design.h"
#include "review/uses.h"
#include "review/waves.h"

/* One sending's way over one cut. Rates here are in bytes a picosecond. */
struct crossing {
    const struct sending *sending;
    uint32_t direction;
    double capacity, rate;
    bool is_one_port;
    uint8_t priority; /* these two as the port by which it came in has them */
    bool is_lossless;
};

struct survey {
    const struct fabric *fabric;
    json_t *warnings;
    uint32_t *sendings_from; /* by host; zero between waves */
    double *offered;         /* by direction; zero between incasts */
    struct list crossings;
    size_t connections; /* to the receiver at hand */
    bool warned_of_drops, warned_of_pauses, warned_of_timeouts;
};

/* The crossings of one queue. */
struct inflow {
    const struct switch_port *port;
    const struct crossing *first, *end;
    unsigned priority;
    bool is_lossless;
    double rate, in_flight;
    picos onset;
    double lull;     /* the longest for which the queue drains before a window opens again */
    double feedback; /* the slowest that comes; or zero */
};

static double per_picosecond(double bits_per_second)
{
    return bits_per_second / 8 / SECOND;
}

static double first_rate(const struct survey *survey, const struct sending *sending)
{
    double line = (double)survey->fabric->scenario->hosts[sending->from].rate;
    return per_picosecond(MIN(sending->rate, line / survey->sendings_from[sending->from]));
}

/* How long after a queue begins to grow this sender's share can fall; infinite if it never does. */
static double feedback_time(const struct inflow *in, const struct sending *sending)
{
    double growth = in->rate - in->first->capacity;
    if (!sending->stripe)
        return INFINITY;
    const struct nic_settings *from = sending->stripe->source.nic->settings;
    const struct nic_settings *to = sending->stripe->sink.nic->settings;
    double trip = (double)sending->round_trip;
    if (from->cc == CC_NONE || from->cc == CC_PACING)
        return INFINITY;
    if (from->cc != CC_DCQCN && from->cc != CC_DCTCP)
        return trip;
    if (!(in->port->marked >> in->priority & 1) || !(sending->headers->tos & ECN_MASK) ||
        from->cc != to->cc)
        return INFINITY;
    double marked = trip + (double)in->port->settings->ecn.kmin / growth;
    if (from->cc == CC_DCTCP)
        return marked;
    return marked + (double)(to->delays.cnp_generation + from->delays.cnp_reaction);
}

static bool is_read(const struct sending *sending)
{
    return sending->stripe && sending->stripe->requester == &sending->stripe->sink;
}

/* When its first bytes reach the receiver. A READ must first be asked for. */
static picos onset_of(const struct sending *sending)
{
    return time_after(sending->start, sending->round_trip / (is_read(sending) ? 1 : 2));
}

static struct inflow sum_up(const struct fabric *fabric, const struct crossing *first,
                            const struct crossing *end)
{
    struct inflow in = {fabric_switch_port(fabric, first->direction), first, end, .onset = NEVER};
    in.priority = first->priority;
    in.is_lossless = first->is_lossless;
    for (const struct crossing *each = first; each < end; each++) {
        in.rate += each->rate;
        in.in_flight += MIN(each->sending->bytes, each->sending->window);
        in.onset = MIN(in.onset, onset_of(each->sending));
        in.lull = MAX(in.lull, (double)each->sending->round_trip);
        if (each->sending->waits_for_messages)
            in.lull = MAX(in.lull, MIN(each->sending->bytes, each->sending->window) / each->rate);
    }
    for (const struct crossing *each = first; each < end && in.rate > first->capacity; each++)
        if (isfinite(feedback_time(&in, each->sending)))
            in.feedback = MAX(in.feedback, feedback_time(&in, each->sending));
    return in;
}

struct span {
    double start, end;
};

/* While its bytes come unchecked, counted from the first of all. */
static struct span span_of(const struct inflow *in, const struct crossing *crossing)
{
    const struct sending *sending = crossing->sending;
    double start = (double)(onset_of(sending) - in->onset);
    double end = MIN(start + sending->bytes / crossing->rate, feedback_time(in, sending));
    return (struct span){start, MAX(start, end)};
}

static double backlog_at(const struct inflow *in, double time)
{
    double arrived = 0;
    for (const struct crossing *each = in->first; each < in->end; each++) {
        struct span span = span_of(in, each);
        arrived += each->rate * MAX(MIN(time, span.end) - span.start, 0);
    }
    return arrived - in->first->capacity * time;
}

/* What piles up until feedback comes, or the senders run out of bytes or of window. */
static double backlog_of(const struct inflow *in)
{
    double soonest = INFINITY;
    double mean = 0;
    double latest = 0;
    for (const struct crossing *each = in->first; each < in->end; each++) {
        double end = span_of(in, each).end;
        soonest = MIN(soonest, end);
        mean += end * each->rate / in->rate;
        latest = MAX(latest, end);
    }
    double peak = fmax(backlog_at(in, mean), fmax(backlog_at(in, soonest), backlog_at(in, latest)));
    return MIN(peak, in->in_flight - in->first->capacity * in->lull);
}

/* In bytes on the wire, of the incast's own frames. */
static double room_for(const struct inflow *in, uint32_t ingresses)
{
    const struct sending *sending = in->first->sending;
    int64_t framing = ETHERNET_FCS_BYTES + ETHERNET_GAP_BYTES;
    int64_t length = sending->stripe ? flow_packet_bytes(sending->stripe->flow) - framing
                                     : sending->item->longest_frame;
    return design_queue_room(in->port, in->is_lossless, ingresses) * wire_bytes((uint32_t)length) /
           (double)buffer_charge(&in->port->node->buffer, (uint32_t)length);
}

static struct phrase describe(const struct fabric *fabric, const struct inflow *in,
                              uint32_t ingresses)
{
    struct phrase story = {""};
    double room = design_queue_room(in->port, in->is_lossless, ingresses);
    double growth = in->rate - in->first->capacity;
    APPEND(story.text, "%td connections to %s bring it %s, which fills its %s of buffer in %s, ",
           in->end - in->first, fabric->scenario->hosts[in->first->sending->to].name,
           RATE_TEXT(in->rate * 8 * SECOND), BYTES_TEXT(room),
           TIME_TEXT(room_for(in, ingresses) / growth));
    if (in->feedback == 0)
        APPEND(story.text, "and nothing tells them to slow down");
    else
        APPEND(story.text, "and feedback takes up to %s", TIME_TEXT(in->feedback));
    return story;
}

/* A sender with a value of its own, if any has one: `nic` does not reach it. */
static struct key window_key(const struct scenario *scenario, const struct inflow *in)
{
    const struct crossing *each = in->first;
    while (each + 1 < in->end &&
           scenario->hosts[each->sending->from].nic.window == scenario->nic.window)
        each++;
    return HOST_KEY(scenario, &scenario->hosts[each->sending->from], nic.window);
}

/* Windows that fit the queue together, with room for headers, whichever ports they come by. */
static struct phrase remedy_for(const struct survey *survey, const struct inflow *in)
{
    const struct stripe *stripe = in->first->sending->stripe;
    struct phrase remedy = {"have fewer send at once"};
    int64_t mtu = stripe ? stripe->source.settings.mtu : 1;
    struct key key = window_key(survey->fabric->scenario, in);
    double each = room_for(in, 1) / (double)survey->connections;
    int64_t packets = (int64_t)(0.9 * each / (double)frame_for_path_mtu(mtu));
    if (stripe && packets && is_read(in->first->sending))
        snprintf(remedy.text, sizeof(remedy.text), "give the READs `depth` 1 and `message` %ld",
                 packets * mtu * stripe->flow->stripe_count);
    else if (stripe && packets)
        snprintf(remedy.text, sizeof(remedy.text), "set %s to %ld%s", key.place.text, packets * mtu,
                 strcmp(key.text, "nic.window") != 0 ? ", and the other senders' too" : "");
    return remedy;
}

/* Any trunk may bring some, and of the hosts' ports those that have a sender. */
static uint32_t most_ingresses(const struct fabric *fabric, const struct inflow *in)
{
    const struct switch_node *node = in->port->node;
    const struct routing_node *links = &fabric->routing->nodes[node->index];
    uint32_t local = 0;
    bool has_others = false;
    for (const struct crossing *each = in->first; each < in->end; each++) {
        bool is_local = scenario_switch_of(fabric->scenario, each->sending->from) == node->index;
        local += is_local;
        has_others |= !is_local;
    }
    return MIN(local + (has_others ? (uint32_t)(links->trunks_end - links->trunks) : 0),
               node->port_count - 1);
}

/* What must pass the queue before it has an answer, if it sends unchecked for `time`. */
static double bytes_before_answer(const struct crossing *crossing, double time)
{
    const struct sending *sending = crossing->sending;
    const struct qp *source = &sending->stripe->source;
    double packet = (double)flow_packet_bytes(sending->stripe->flow);
    double message = (double)stripe_part_of(sending->stripe, sending->item->flow.message);
    double packets = fmin(floor(MIN(message, sending->window) / (double)source->settings.mtu),
                          fmin(source->ack_every, floor(time * crossing->rate / packet)));
    return MIN(sending->bytes, packet * (is_read(sending) ? 1 : MAX(packets, 1)));
}

/*
 * Progress restarts a timer, so a deep queue alone does not run it out. But each connection's first
 * request for an ACK must pass within its timeout, and all of them share the port.
 */
static void judge_timeouts(struct survey *survey, const struct inflow *in)
{
    const struct scenario *scenario = survey->fabric->scenario;
    const struct sending *patient = NULL;
    picos timeout = 0;
    picos stagger = 0;
    double trip = INFINITY;
    double needed = 0;
    for (const struct crossing *each = in->first; each < in->end; each++) {
        const struct sending *sending = each->sending;
        picos own = sending->stripe ? sending->stripe->requester->settings.timeout : NEVER;
        if (own == NEVER || own <= sending->round_trip) /* that has a warning of its own */
            continue;
        if (own > timeout) {
            timeout = own;
            patient = sending;
        }
        double packet = (double)flow_packet_bytes(sending->stripe->flow);
        double turn = packet / first_rate(survey, sending);
        /* A sender asks early once half of its timeout is gone. */
        needed += bytes_before_answer(each, MIN((double)own / 2, feedback_time(in, sending)));
        trip = MIN(trip, (double)sending->round_trip - packet / in->first->capacity);
        stagger = MAX(stagger, onset_of(sending) - in->onset + (picos)turn);
    }
    double room = room_for(in, most_ingresses(survey->fabric, in));
    double wait = trip - (double)stagger + MIN(needed, room_for(in, 1)) / in->first->capacity;
    if (!patient || wait <= (double)timeout)
        return;
    survey->warned_of_timeouts = true;
    warn_about(survey->warnings, "timeout_below_queueing",
               HOST_KEY(scenario, &scenario->hosts[is_read(patient) ? patient->to : patient->from],
                        nic.timeout)
                   .text,
               "%td connections queue at %s, where one must wait at least %s for its first answer, "
               "and it gives up after %s, so packets that were never lost are sent again; raise it "
               "well above the %s that a full queue lasts",
               in->end - in->first, scenario_direction_name(scenario, in->first->direction).text,
               TIME_TEXT(wait), TIME_TEXT(timeout),
               TIME_TEXT(in->lull + room / in->first->capacity));
}

static void judge_queue(struct survey *survey, const struct crossing *first,
                        const struct crossing *end)
{
    struct inflow in = sum_up(survey->fabric, first, end);
    if (!survey->warned_of_timeouts && in.rate > first->capacity && !in.port->trims)
        judge_timeouts(survey, &in);
    bool *has_warned = in.is_lossless ? &survey->warned_of_pauses : &survey->warned_of_drops;
    /* Without congestion control, pauses are the design. A queue that trims is meant to fill. */
    if (*has_warned || in.rate <= first->capacity ||
        (in.is_lossless ? in.feedback == 0 || in.port->credited : in.port->trims))
        return;
    uint32_t ingresses = most_ingresses(survey->fabric, &in);
    if (backlog_of(&in) <= room_for(&in, ingresses))
        return;
    struct direction_name name =
        scenario_direction_name(survey->fabric->scenario, first->direction);
    *has_warned = true;
    if (in.is_lossless)
        warn_about(survey->warnings, "incast_pauses", name.text,
                   "%s, so PFC has to hold them, and whatever shares their links; %s, or enlarge "
                   "the buffer",
                   describe(survey->fabric, &in, ingresses).text, remedy_for(survey, &in).text);
    else
        warn_about(survey->warnings, "incast_overflows", name.text,
                   "%s, so it drops; make priority %u lossless with PFC, %s, or enlarge the buffer",
                   describe(survey->fabric, &in, ingresses).text, in.priority,
                   remedy_for(survey, &in).text);
}

static void list_crossings(struct survey *survey, const struct sending *sending)
{
    const struct fabric *fabric = survey->fabric;
    bool sprays = sending->stripe && sending->stripe->source.nic->settings->paths > 1;
    struct path_walk walk;
    struct cut cut;
    path_walk_begin(
        &walk, fabric,
        (struct path_query){sending->from, sending->to, sprays ? NULL : sending->headers});
    path_walk_next(&walk, &cut); /* the sender's own link */
    for (uint32_t before = cut.direction; path_walk_next(&walk, &cut); before = cut.direction) {
        const struct switch_port *ingress = fabric_switch_port(fabric, before ^ 1);
        double rate = first_rate(survey, sending);
        survey->offered[cut.direction] += rate;
        LIST_APPEND(&survey->crossings, struct crossing, sending, cut.direction,
                    per_picosecond((double)cut.rate), rate,
                    cut.rate == fabric->senders[cut.direction]->rate,
                    (uint8_t)priority_at(ingress, sending->headers),
                    is_lossless_at(ingress, sending->headers));
    }
}

/* A sending reaches a cut at its share of the tightest one before it. */
static void slow_by_earlier_cuts(struct survey *survey)
{
    struct crossing *all = survey->crossings.items;
    double share = 1;
    for (size_t i = 0; i < survey->crossings.count; i++) {
        if (i && all[i].sending != all[i - 1].sending)
            share = 1;
        all[i].rate *= share;
        share = MIN(share, all[i].capacity / survey->offered[all[i].direction]);
    }
    for (size_t i = 0; i < survey->crossings.count; i++)
        survey->offered[all[i].direction] = 0;
}

static int by_queue(const void *left, const void *right)
{
    const struct crossing *a = left;
    const struct crossing *b = right;
    ORDER_BY(a->direction, b->direction);
    ORDER_BY(a->is_one_port, b->is_one_port);
    ORDER_BY(a->priority, b->priority);
    ORDER_BY(a->is_lossless, b->is_lossless);
    return 0;
}

static void judge_receiver(struct survey *survey, const struct sending *first,
                           const struct sending *end)
{
    const struct fabric *fabric = survey->fabric;
    const struct port *last = fabric->senders[2 * fabric->scenario->hosts[first->to].cable + 1];
    double rate = 0;
    for (const struct sending *each = first; each < end; each++)
        rate += first_rate(survey, each);
    if (first->from == end[-1].from || rate < 1.001 * per_picosecond((double)last->rate))
        return;
    survey->crossings.count = 0;
    survey->connections = (size_t)(end - first);
    for (const struct sending *each = first; each < end; each++)
        list_crossings(survey, each);
    slow_by_earlier_cuts(survey);
    list_sort(&survey->crossings, sizeof(struct crossing), by_queue);
    const struct crossing *all = survey->crossings.items;
    for (size_t start = 0, next = 0; start < survey->crossings.count; start = next) {
        while (next < survey->crossings.count && !by_queue(&all[start], &all[next]))
            next++;
        if (all[start].is_one_port && next - start > 1)
            judge_queue(survey, all + start, all + next);
    }
}

static int by_receiver(const void *left, const void *right)
{
    const struct sending *a = left;
    const struct sending *b = right;
    ORDER_BY(a->to, b->to);
    ORDER_BY(a->from, b->from);
    return 0;
}

static bool judge_wave(void *context, struct wave wave)
{
    struct survey *survey = context;
    const struct sending *end = wave.sendings + wave.count;
    qsort(wave.sendings, wave.count, sizeof(*wave.sendings), by_receiver);
    for (const struct sending *each = wave.sendings; each < end; each++)
        survey->sendings_from[each->from]++;
    for (const struct sending *first = wave.sendings, *next = first; first < end; first = next) {
        while (next < end && next->to == first->to)
            next++;
        judge_receiver(survey, first, next);
    }
    for (const struct sending *each = wave.sendings; each < end; each++)
        survey->sendings_from[each->from] = 0;
    return survey->crossings.is_short;
}

bool incasts_warn(const struct fabric *fabric, json_t *warnings)
{
    const struct scenario *scenario = fabric->scenario;
    struct survey survey = {fabric, warnings, calloc(scenario->host_count, sizeof(uint32_t)),
                            calloc(2 * (size_t)scenario->cable_count, sizeof(double))};
    bool has_memory =
        survey.sendings_from && survey.offered && waves_of_flows(fabric, judge_wave, &survey);
    free(survey.sendings_from);
    free(survey.offered);
    free(survey.crossings.items);
    return has_memory && !survey.crossings.is_short;
}
