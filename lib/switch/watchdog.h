/*
 * SONiC's PFC watchdog, for one port. Its verdicts fall on the switch's polls, but are worked out
 * from the pauses as they come: the only event is a detection that is about to happen.
 */
#pragma once

#include "switch/switch.h"

struct watchdog_times {
    picos detection, restoration, poll;
};

/* While a queue was stormed. The first two are of frames for it, the others of its ingress group.
 */
enum watchdog_counter {
    WATCHDOG_TX_OK,
    WATCHDOG_TX_DROP,
    WATCHDOG_RX_OK,
    WATCHDOG_RX_DROP,
    WATCHDOG_COUNTERS,
};

struct storm_record {
    picos detected, restored; /* the latter lies ahead, and can move, while it is stormed */
    uint64_t counters[WATCHDOG_COUNTERS];
};

enum {
    STORMS_KEPT = 16
};

struct storm_log {
    uint64_t detections;
    uint64_t counters[WATCHDOG_COUNTERS];
    struct storm_record storms[STORMS_KEPT]; /* the first ones, and then the latest */
};

struct watched_queue {
    picos due;             /* for detection, or NEVER */
    uint64_t sent_before;  /* the queue's frames, as last counted */
    struct storm_log *log; /* NULL until its first storm */
};

struct watchdog {
    struct pause_guard guard;
    struct event detection;
    struct switch_port *port;
    struct watchdog_times times;
    picos first_poll;
    struct watched_queue queues[PRIORITIES];
};

/* With `auto` resolved. */
struct watchdog_times watchdog_times_of(const struct switch_port *port);

/* On a connected port. False when memory is short. */
bool watchdog_start(struct watchdog *watchdog, struct switch_port *port);

/* NULL if the port has none. */
static inline struct watchdog *watchdog_of(const struct switch_port *port)
{
    return port->port.guard ? CONTAINER_OF(port->port.guard, struct watchdog, guard) : NULL;
}

/* It would end a pause of `priority` that lasted. */
bool watchdog_would_act(const struct switch_port *port, unsigned priority);

/* The longest from the start of a pause until the queue is back, if pauses cease on detection. */
picos watchdog_longest_outage(const struct watchdog *watchdog);

/* Stops watching the priorities that are no longer lossless. */
void watchdog_release_lossy(struct switch_port *port, picos now);

/* Brings `port->stormed` and the counters up to `now`. */
void watchdog_review(struct switch_port *port, picos now);

/* For a frame that arrives on, or is bound for, a `stormed` port. Both count a drop if they say so.
 */
bool watchdog_drops_arrival(struct switch_port *ingress, const struct frame *frame, picos now);
bool watchdog_drops_departure(struct switch_port *egress, const struct frame *frame, picos now);

static inline struct storm_record *storm_log_latest(struct storm_log *log)
{
    return &log->storms[MIN(log->detections, STORMS_KEPT) - 1];
}
