#include "fabric/awaited.h"

#include "fabric/agenda.h"
#include "fabric/features.h"
#include "fabric/jobs.h"
#include "fabric/outages.h"
#include "fabric/pauses.h"
#include "workload/flow_reading.h"

enum {
    HOPELESS_NAKS_A_FLOW = 1000
};

bool awaited_includes(const struct fabric *fabric, const struct flow_spec *spec)
{
    return spec->item->is_awaited && agenda_state_of_flow(fabric, spec) != ITEM_SKIPPED;
}

static bool is_outstanding(const struct fabric *fabric, const struct flow *flow)
{
    return flow->ended == NEVER && awaited_includes(fabric, flow->spec);
}

static bool raw_flows_are_sent(const struct fabric *fabric, bool held_ones_too)
{
    for (uint32_t i = 0; i < fabric->scenario->raw_flow_count; i++) {
        const struct raw_flow *flow = &fabric->raw_flows[i];
        if (!flow->finished && (held_ones_too || flow->start != NEVER) &&
            awaited_includes(fabric, &fabric->scenario->raw_flows[i]))
            return false;
    }
    return true;
}

bool awaited_flows_have_ended(struct fabric *fabric)
{
    uint32_t *ended = &fabric->course.flows_ended;
    while (*ended < fabric->scenario->flow_count && !is_outstanding(fabric, &fabric->flows[*ended]))
        ++*ended;
    return *ended == fabric->scenario->flow_count && jobs_have_ended(fabric);
}

/* The last time at which a flow moved on, or will be given a new chance to. */
static picos last_hope(struct fabric *fabric, picos now)
{
    const struct scenario *scenario = fabric->scenario;
    struct course *course = &fabric->course;
    uint64_t progress = 0;
    course->naks = 0;
    for (uint32_t i = 0; i < scenario->host_count; i++) {
        const struct modelled_host *host = host_receiver(&fabric->hosts[i]);
        if (!host || scenario->hosts[i].is_background)
            continue;
        progress += host->nic.advances + host->nic.counters[NIC_DELIVERED_BYTES];
        course->naks += host->nic.counters[NIC_PACKET_SEQ_ERR];
    }
    /* The background senders' flows are the last, and always move. */
    for (int64_t i = 1; i <= scenario->background.fan_in; i++)
        progress -= (uint64_t)flow_delivered(&fabric->flows[scenario->flow_count - i]);
    if (progress != course->flow_progress) {
        course->flows_last_moved = now;
        course->naks_when_moved = course->naks;
    }
    course->flow_progress = progress;
    picos last = course->flows_last_moved;
    if (fabric->flows_held < scenario->flow_count)
        last = MAX(last, fabric->flows_by_start[fabric->flows_held]->start);
    return time_after(MAX(last, outages_last_hope(fabric)), pauses_watchdog_outage(fabric));
}

static bool outlasts_any_round_trip(const struct fabric *fabric, picos time)
{
    return time / 2 / fabric->scenario->switch_count > fabric->course.longest_trip;
}

/* Trimmed headers can fill a link and keep all payload off it. Each draws a NAK, so none times out.
 */
static bool only_headers_arrive(const struct fabric *fabric, picos now)
{
    const struct course *course = &fabric->course;
    return (course->naks - course->naks_when_moved) / HOPELESS_NAKS_A_FLOW >
               fabric->scenario->flow_count &&
           outlasts_any_round_trip(fabric, now - course->flows_last_moved) &&
           fabric_has_trimming(fabric);
}

/* Without a background or endless pauses, the run would simply be out of events. */
static bool waits_for_nothing(const struct fabric *fabric, const struct flow *flow, picos now)
{
    const struct scenario *scenario = fabric->scenario;
    picos quiet = now - fabric->course.flows_last_moved;
    bool never_rests =
        scenario->foreground_count < scenario->item_count || fabric->pauses->blockage.is_for_good;
    return never_rests && flow->has_started && flow_is_under_way(flow) && !flow->transfer &&
           flow->stripes->requester->settings.timeout == NEVER &&
           outlasts_any_round_trip(fabric, MIN(quiet, now - flow->start));
}

/* The last time at which a raw flow that is still to be sent did send, or will want to. */
static picos last_raw_hope(struct fabric *fabric, picos now)
{
    struct course *course = &fabric->course;
    uint64_t progress = 0;
    picos last = 0;
    for (uint32_t i = 0; i < fabric->scenario->raw_flow_count; i++) {
        const struct raw_flow *flow = &fabric->raw_flows[i];
        if (flow->start == NEVER || !awaited_includes(fabric, &fabric->scenario->raw_flows[i]))
            continue;
        progress += (uint64_t)flow->sent_frames;
        last = flow->finished ? last : MAX(last, MAX(flow->start, flow->due));
    }
    if (progress != course->raw_progress)
        course->raw_last_moved = now;
    course->raw_progress = progress;
    return MAX(last, course->raw_last_moved);
}

/* Those that a pause holds for good will never be sent, nor those that have long been held. */
static bool raw_flows_may_go_on(struct fabric *fabric, picos now)
{
    const struct blockage *blockage = &fabric->pauses->blockage;
    return !raw_flows_are_sent(fabric, false) && last_raw_hope(fabric, now) > now / 2 &&
           !(blockage->is_for_good && blockage->flows_moved <= now / 2);
}

bool awaited_flows_are_hopeless(struct fabric *fabric, picos now)
{
    const struct scenario *scenario = fabric->scenario;
    struct course *course = &fabric->course;
    if (scenario->stop != NEVER || awaited_flows_have_ended(fabric) ||
        last_hope(fabric, now) > now / 2 || now < course->next_search ||
        raw_flows_may_go_on(fabric, now) || jobs_wait_for_clock(fabric))
        return false;
    course->next_search = now + now / 16; /* there may be a million of them */
    if (only_headers_arrive(fabric, now))
        return true;
    for (uint32_t i = course->flows_ended; i < scenario->flow_count; i++)
        if (is_outstanding(fabric, &fabric->flows[i]) &&
            (flow_is_hopeless(&fabric->flows[i], now) ||
             waits_for_nothing(fabric, &fabric->flows[i], now)))
            return true;
    return false;
}

bool awaited_raw_flows_are_sent(const struct fabric *fabric)
{
    return raw_flows_are_sent(fabric, true);
}
