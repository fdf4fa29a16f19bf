#include "switch/watchdog.h"

/* What `pfcwd start_default` sets: this much for each 32 ports, and at most a second to poll. */
#define SONIC_TIME (200 * MILLISECOND)
#define SONIC_LONGEST_POLL SECOND

enum {
    SONIC_PORTS = 32
};

struct watchdog_times watchdog_times_of(const struct switch_port *port)
{
    const struct watchdog_settings *settings = &port->settings->pfc.watchdog;
    picos usual = SONIC_TIME * howmany(port->node->port_count, SONIC_PORTS);
    struct watchdog_times times = {settings->detection, settings->restoration, settings->poll};
    if (times.detection == AUTOMATIC)
        times.detection = usual;
    if (times.restoration == AUTOMATIC)
        times.restoration = times.detection;
    if (times.poll == AUTOMATIC)
        times.poll = MIN(MIN(usual, SONIC_LONGEST_POLL), MIN(times.detection, times.restoration));
    return times;
}

static enum watchdog_action action_of(const struct switch_port *port)
{
    return (enum watchdog_action)port->settings->pfc.watchdog.action;
}

/* The first poll that closes whole intervals, all after `start`, which add up to `span`. */
static picos poll_after(const struct watchdog *watchdog, picos start, picos span)
{
    picos poll = watchdog->times.poll;
    picos first = watchdog->first_poll + roundup(MAX(start - watchdog->first_poll, 0), poll);
    return first + roundup(span, poll);
}

static void count(struct watched_queue *queue, enum watchdog_counter counter, uint64_t frames)
{
    queue->log->counters[counter] += frames;
    storm_log_latest(queue->log)->counters[counter] += frames;
}

void watchdog_review(struct switch_port *port, picos now)
{
    for (unsigned stormed = port->stormed; stormed;) {
        unsigned priority = take_lowest_bit(&stormed);
        struct watched_queue *queue = &watchdog_of(port)->queues[priority];
        count(queue, WATCHDOG_TX_OK, port->queues[priority].sent_frames - queue->sent_before);
        queue->sent_before = port->queues[priority].sent_frames;
        if (now < storm_log_latest(queue->log)->restored)
            continue;
        port->stormed &= ~(1U << priority);
        port->port.obeyed |= 1U << priority;
    }
}

static void arm(struct watchdog *watchdog)
{
    picos due = NEVER;
    for (unsigned priority = 0; priority < PRIORITIES; priority++)
        due = MIN(due, watchdog->queues[priority].due);
    if (due == NEVER)
        event_cancel(&watchdog->detection);
    else
        event_arm(&watchdog->detection, due);
}

void watchdog_release_lossy(struct switch_port *port, picos now)
{
    struct watchdog *watchdog = watchdog_of(port);
    for (unsigned lossy = ALL_PRIORITIES & ~port->lossless; lossy;) {
        unsigned priority = take_lowest_bit(&lossy);
        struct watched_queue *queue = &watchdog->queues[priority];
        queue->due = NEVER;
        if (port->stormed & 1U << priority)
            storm_log_latest(queue->log)->restored =
                MIN(storm_log_latest(queue->log)->restored, now);
    }
    watchdog_review(port, now);
    arm(watchdog);
}

/* An alert ends with the pause itself; the other actions wait for the pause frames to cease. */
static picos restoration_for(const struct watchdog *watchdog, picos last_frame, picos paused_until)
{
    return action_of(watchdog->port) == WATCHDOG_ALERTS
               ? poll_after(watchdog, paused_until, 0)
               : poll_after(watchdog, last_frame, watchdog->times.restoration);
}

static void declare_storm(struct watchdog *watchdog, unsigned priority, picos now)
{
    struct switch_port *port = watchdog->port;
    struct watched_queue *queue = &watchdog->queues[priority];
    queue->due = NEVER;
    if (!queue->log)
        queue->log = ARENA_ARRAY(&port->node->shard->pool.arena, struct storm_log, 1);
    if (!queue->log)
        return;
    queue->log->detections++;
    *storm_log_latest(queue->log) = (struct storm_record){
        now, restoration_for(watchdog, now, port->port.paused_until[priority])};
    queue->sent_before = port->queues[priority].sent_frames;
    port->stormed |= 1U << priority;
    if (action_of(port) == WATCHDOG_ALERTS)
        return;
    port_ignore_pauses(&port->port, priority, now);
    /* The switch now discards each frame that it is asked for. */
    while (action_of(port) == WATCHDOG_DROPS && (port->port.waiting & 1U << priority))
        port->port.owner->next(&port->port, 1U << priority, now);
    port_kick(&port->port, now);
}

static void detect(struct event *event, picos now)
{
    struct watchdog *watchdog = CONTAINER_OF(event, struct watchdog, detection);
    for (unsigned priority = 0; priority < PRIORITIES; priority++)
        if (watchdog->queues[priority].due == now)
            declare_storm(watchdog, priority, now);
    arm(watchdog);
}

static void hear_priority(struct watchdog *watchdog, unsigned priority, picos until, picos now)
{
    const struct switch_port *port = watchdog->port;
    struct watched_queue *queue = &watchdog->queues[priority];
    picos since = now < port->port.paused_until[priority] ? port->port.paused_since[priority] : now;
    if (port->stormed & 1U << priority) {
        struct storm_record *storm = storm_log_latest(queue->log);
        if (action_of(port) != WATCHDOG_ALERTS || since < storm->detected)
            storm->restored = restoration_for(watchdog, now, until);
        return;
    }
    picos due = poll_after(watchdog, since, watchdog->times.detection);
    queue->due = due < until ? MAX(due, now) : NEVER;
}

static void hear(struct pause_guard *guard, const struct pause *pause, picos now)
{
    struct watchdog *watchdog = CONTAINER_OF(guard, struct watchdog, guard);
    struct switch_port *port = watchdog->port;
    watchdog_review(port, now);
    for (unsigned priorities = pause->priorities & port->lossless; priorities;) {
        unsigned priority = take_lowest_bit(&priorities);
        hear_priority(watchdog, priority,
                      now + port_pause_length(&port->port, pause->quanta[priority]), now);
    }
    arm(watchdog);
}

bool watchdog_start(struct watchdog *watchdog, struct switch_port *port)
{
    struct event_queue *events = port_events(&port->port);
    *watchdog = (struct watchdog){.guard = {hear}, .port = port, .times = watchdog_times_of(port)};
    /* Switches do not poll in step, so in a deadlock one of them acts first. */
    struct random phase = random_stream(events->seed, RANDOM_FOR_WATCHDOG, port->node->index);
    watchdog->first_poll = (picos)random_below(&phase, (uint64_t)watchdog->times.poll);
    for (unsigned priority = 0; priority < PRIORITIES; priority++)
        watchdog->queues[priority].due = NEVER;
    port->port.guard = &watchdog->guard;
    event_init(&watchdog->detection, events, detect);
    return event_queue_reserve(events);
}

bool watchdog_would_act(const struct switch_port *port, unsigned priority)
{
    return watchdog_of(port) && action_of(port) != WATCHDOG_ALERTS &&
           (port->lossless & 1U << priority);
}

picos watchdog_longest_outage(const struct watchdog *watchdog)
{
    const struct watchdog_times *times = &watchdog->times;
    return roundup(times->detection, times->poll) + roundup(times->restoration, times->poll) +
           2 * times->poll;
}

static bool is_stormed(struct switch_port *port, const struct frame *frame, picos now)
{
    watchdog_review(port, now);
    return port->stormed & 1U << frame->priority;
}

bool watchdog_drops_arrival(struct switch_port *ingress, const struct frame *frame, picos now)
{
    if (!is_stormed(ingress, frame, now))
        return false;
    bool drops = action_of(ingress) == WATCHDOG_DROPS;
    count(&watchdog_of(ingress)->queues[frame->priority], drops ? WATCHDOG_RX_DROP : WATCHDOG_RX_OK,
          1);
    if (drops)
        drops_note(&ingress->port.refused, DROP_WATCHDOG, frame, now);
    return drops;
}

OUT_OF_LINE bool watchdog_drops_departure(struct switch_port *egress, const struct frame *frame,
                                          picos now)
{
    if (!is_stormed(egress, frame, now) || action_of(egress) != WATCHDOG_DROPS)
        return false;
    count(&watchdog_of(egress)->queues[frame->priority], WATCHDOG_TX_DROP, 1);
    drops_note(&egress->port.link.drops, DROP_WATCHDOG, frame, now);
    return true;
}
