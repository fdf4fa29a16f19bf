#include "fabric/course.h"

#include "fabric/agenda.h"
#include "fabric/awaited.h"
#include "fabric/controller/controller.h"
#include "fabric/injection.h"
#include "fabric/outages.h"
#include "fabric/pauses.h"
#include "switch/pfc.h"

enum {
    /* A series can fill an idle stretch with them, and the caller must still see signals. */
    MILESTONES_AT_A_TIME = 1024
};

/* Longer than a healthy fabric can hold frames without starting one on some link. */
static picos stall_period(const struct fabric *fabric)
{
    picos longest = 0;
    for (uint32_t direction = 0; direction < scenario_directions(fabric->scenario); direction++) {
        const struct switch_settings *settings =
            scenario_port_settings(fabric->scenario, direction);
        const struct link *link = &fabric->senders[direction]->link;
        picos pause = time_of_bytes((int64_t)PAUSE_MAX_QUANTA * PAUSE_QUANTUM_BYTES, link->rate);
        picos refresh = pfc_refresh_time(&settings->pfc, link->rate);
        const struct port *port = fabric->senders[direction];
        int64_t slowest = MIN(port->rate, link_slowest_rate(link));
        picos gap = port->is_shaped ? time_of_bytes(wire_bytes(FRAME_MAX_BYTES), slowest) : 0;
        picos quiet = gap + pause + (refresh == NEVER ? 0 : refresh) + 2 * link->delay +
                      fabric_fault_delay(fabric, direction);
        longest = MAX(longest, quiet + switch_transit_time(settings) + settings->pfc.assert_delay +
                                   settings->pfc.response_delay);
    }
    return 2 * longest;
}

/* A deadlock is to be seen before a watchdog breaks it, but a check visits every port. */
static picos check_period(const struct fabric *fabric)
{
    picos usual = fabric->course.stall_period;
    return MIN(usual, MAX(fabric->pauses->shortest_detection / 4, usual / 64));
}

/* Behind a full buffer on the slowest link, and behind a pause. */
static picos longest_trip(const struct scenario *scenario, picos stall_period)
{
    int64_t slowest = UNLIMITED;
    for (uint32_t i = 0; i < scenario->cable_count; i++)
        slowest = MIN(slowest, scenario->cables[i].rate);
    for (uint32_t i = 0; i < scenario->host_count; i++)
        slowest = MIN(slowest, scenario->hosts[i].bottleneck);
    for (uint32_t i = 0; i < scenario->fault_count; i++)
        if (scenario->faults[i].settings.rate)
            slowest = MIN(slowest, scenario->faults[i].settings.rate);
    int64_t largest = 0;
    for (uint32_t i = 0; i < scenario->switch_count; i++)
        largest = MAX(largest, scenario->switches[i].settings.buffer.size);
    return time_after(time_of_bytes(largest, slowest), stall_period);
}

void course_review_patience(struct fabric *fabric)
{
    fabric->course.stall_period = stall_period(fabric);
    fabric->course.longest_trip = longest_trip(fabric->scenario, fabric->course.stall_period);
}

void course_start(struct fabric *fabric)
{
    fabric->course = (struct course){.measuring = fabric->scenario->measure_from == 0};
    course_review_patience(fabric);
    fabric->course.next_stall_check = check_period(fabric);
}

picos course_next_event(const struct fabric *fabric)
{
    picos next = NEVER;
    for (uint32_t i = 0; i < fabric->shard_count; i++)
        next = MIN(next, shard_next_event(&fabric->shards[i]));
    return next;
}

bool course_is_idle(const struct fabric *fabric)
{
    return course_next_event(fabric) == NEVER || pauses_are_all_that_is_left(fabric);
}

picos course_milestone(const struct fabric *fabric)
{
    const struct course *course = &fabric->course;
    picos milestone = MIN(MIN(fabric->scenario->stop, TIME_END), course->next_stall_check);
    milestone = MIN(milestone, fabric->pauses->storm_milestone);
    milestone = MIN(milestone, outages_next_review(fabric));
    if (fabric->controller)
        milestone = MIN(milestone, fabric->controller->next);
    if (course->sampler)
        milestone = MIN(milestone, course->sampler->next);
    return course->measuring ? milestone : MIN(milestone, fabric->scenario->measure_from);
}

static void start_measuring(struct fabric *fabric, picos now)
{
    fabric->course.measuring = true;
    for (uint32_t i = 0; i < fabric->scenario->flow_count; i++)
        fabric->flows[i].delivered_before_measuring = flow_delivered(&fabric->flows[i]);
    for (uint32_t i = 0; i < fabric->scenario->host_count; i++) {
        struct modelled_host *host = host_receiver(&fabric->hosts[i]);
        if (host)
            host->nic.buffer.peak = host->nic.buffer.used;
    }
    for (uint32_t direction = 0; direction < scenario_directions(fabric->scenario); direction++) {
        gauge_restart(&fabric->senders[direction]->queued, now);
        struct switch_port *port = fabric_switch_port(fabric, direction);
        if (!port)
            continue;
        port->node->buffer.peak = port->node->buffer.used;
        for (unsigned priority = 0; priority < PRIORITIES; priority++) {
            port->queues[priority].highest = port->queues[priority].bytes;
            buffer_restart_marks(&port->node->buffer, &port->groups[priority],
                                 port->lossless & 1U << priority);
        }
    }
    for (uint32_t i = 0; i < fabric->shard_count; i++)
        burst_log_clear(&fabric->burst_logs[i]);
}

static void check_for_stall(struct fabric *fabric, picos now)
{
    struct course *course = &fabric->course;
    blockage_survey(fabric, now);
    enum run_status verdict = blockage_verdict(fabric, now);
    if (verdict == RUN_STALLED &&
        controller_may_help(fabric, fabric->pauses->blockage.flows_moved, now))
        verdict = RUN_GOING;
    if (verdict == RUN_GOING && awaited_flows_are_hopeless(fabric, now))
        verdict = RUN_STALLED;
    if (verdict != RUN_GOING && !injection_may_be_cleared(fabric))
        course->status = verdict;
    /* An idle stretch is skipped in one step. */
    picos next = course_next_event(fabric);
    course->next_stall_check = MIN(next == NEVER ? now : next, TIME_END) + check_period(fabric);
}

void course_reach(struct fabric *fabric, picos time)
{
    struct course *course = &fabric->course;
    course->time = time;
    pauses_reach(fabric->pauses, time);
    if (time >= outages_next_review(fabric))
        outages_review(fabric, time);
    if (fabric->controller && time >= fabric->controller->next)
        controller_act(fabric, time);
    if (course->sampler && time >= course->sampler->next)
        course->sampler->sample(course->sampler, fabric, time);
    if (!course->measuring && time >= fabric->scenario->measure_from)
        start_measuring(fabric, time);
    if (time >= course->next_stall_check)
        check_for_stall(fabric, time);
    if (course->status == RUN_GOING && time >= MIN(fabric->scenario->stop, TIME_END))
        course->status = RUN_STOPPED;
}

void course_end(struct fabric *fabric, enum run_status status)
{
    fabric->course.status = status;
    for (uint32_t i = 0; i < fabric->shard_count; i++)
        fabric->course.time = MAX(fabric->course.time, fabric->shards[i].events.now);
}

static bool has_foreground_and_background(const struct scenario *scenario)
{
    return agenda_has_foreground(scenario) && scenario->foreground_count < scenario->item_count;
}

/* Nothing tells of a raw frame's loss, so one that is long overdue is taken to be lost. */
static bool raw_frames_have_landed(struct fabric *fabric)
{
    const struct scenario *scenario = fabric->scenario;
    struct course *course = &fabric->course;
    for (; course->raw_flows_landed < scenario->raw_flow_count; course->raw_flows_landed++) {
        const struct raw_flow *flow = &fabric->raw_flows[course->raw_flows_landed];
        picos quiet = fabric->shards[0].events.now -
                      MAX(MAX(fabric->agenda.done_at, flow->last_arrival), fabric->pauses->calm_at);
        if (!scenario->raw_flows[course->raw_flows_landed].item->background &&
            flow->delivered_frames < flow->sent_frames && quiet < course->longest_trip)
            return false;
    }
    return true;
}

static bool only_background_is_left(struct fabric *fabric)
{
    return has_foreground_and_background(fabric->scenario) && agenda_is_done(fabric) &&
           raw_frames_have_landed(fabric);
}

void course_run_shard(struct fabric *fabric, struct shard *shard, picos until, unsigned budget)
{
    if (!has_foreground_and_background(fabric->scenario)) {
        shard_run(shard, until, budget);
        return;
    }
    while (budget && !only_background_is_left(fabric) && shard_run(shard, until, 1))
        budget--;
}

static void end_for_want_of_work(struct fabric *fabric)
{
    bool is_done = awaited_flows_have_ended(fabric) && awaited_raw_flows_are_sent(fabric);
    course_end(fabric, is_done ? RUN_COMPLETE : RUN_STALLED);
}

picos course_plan(struct fabric *fabric)
{
    picos next = course_next_event(fabric);
    if (next == NEVER || only_background_is_left(fabric))
        end_for_want_of_work(fabric);
    for (int passed = 0; passed < MILESTONES_AT_A_TIME && fabric->course.status == RUN_GOING &&
                         course_milestone(fabric) < next;
         passed++) {
        /* Only here does every number of workers stand at the same event. */
        if (pauses_are_all_that_is_left(fabric))
            end_for_want_of_work(fabric);
        else
            course_reach(fabric, course_milestone(fabric));
    }
    picos milestone = course_milestone(fabric);
    return fabric->lookahead > milestone - next ? milestone : next + fabric->lookahead - 1;
}
