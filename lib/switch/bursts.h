/*
 * A port's microbursts: each begins when its queues together rise above the threshold, and ends
 * when they have fallen back. Nothing here steers the model.
 */
#pragma once

#include "switch/burst_log.h"

struct switch_port;

struct burst_watch {
    /* The levels above which an arrival, and at or below which a departure, is of interest. */
    int64_t rise, fall;
    picos start, peak_time; /* these five are of the open burst, or else of the last */
    int64_t peak;
    uint64_t marks_before, drops_before;
    struct flow_slot *slots; /* a hash table */
    uint32_t room, flow_count;
    bool is_partial;
    uint64_t count; /* the open one too */
    picos time;     /* in those that have ended */
};

void bursts_start(struct switch_port *egress);

/* The port's gauge counts the frame, which has yet to join its queue. */
void bursts_note_arrival(struct switch_port *egress, const struct frame *frame, picos now);

void bursts_note_fall(struct switch_port *egress, picos now);

static inline bool burst_is_open(const struct burst_watch *watch)
{
    return watch->fall >= 0;
}

/* The time that it has spent in bursts. */
static inline picos bursts_time(const struct burst_watch *watch, picos now)
{
    return watch->time + (burst_is_open(watch) ? MAX(now - watch->start, 0) : 0);
}

/* The open burst so far, on the heap; NULL when memory is short. */
struct burst *bursts_describe(const struct switch_port *egress, picos now);
