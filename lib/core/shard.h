/*
 * One worker's share of a fabric. While shards run side by side, their nodes touch no other's: a
 * frame for one of those waits in an outbox until all have paused, which a link's delay leaves time
 * for. At any other time it is handed over at once.
 *
 * For the same reason a shard's own nodes need not keep in step. Those with an event queue of their
 * own take turns, each handling a window or two of its events while its state is in the cache.
 */
#pragma once

#include "core/delay_line.h"

enum {
    MOST_SHARDS = 64
};

/* A frame that has a trailer is followed by a parcel with that. */
struct parcel {
    union {
        struct frame frame;
        struct trailer trailer;
    };
    struct delay_line *line;
};

struct outbox {
    struct parcel *parcels;
    size_t count, room;
};

struct shard {
    struct event_queue events; /* of all that has no queue of its own; `now` is the shard's */
    struct event_queue turns;  /* of all its queues, if it has a `window` */
    picos window, latest;
    unsigned handled; /* in this run */
    uint32_t next_turn;
    struct frame_pool pool;
    uint64_t lost_parcels; /* for want of memory */
    bool has_company;
    uint64_t addressees; /* a bit for each outbox that its last run in company filled */
    _Alignas(64) uint32_t index;
    _Alignas(64) struct outbox outboxes[MOST_SHARDS]; /* by the receiver's index */
    struct wheel wheel;
};

/* Where a node lives. */
struct home {
    struct shard *shard;
    struct event_queue *events;
};

/*
 * The shard is zeroed, and `next_origin` is the fabric's. No node can affect another within
 * `window`; with zero, all keep in step and none may have a queue of its own.
 */
void shard_init(struct shard *shard, uint32_t index, uint64_t seed, uint32_t *next_origin,
                picos window);

/* Gives a node a queue of its own, which is zeroed. */
void shard_add_queue(struct shard *shard, struct event_queue *queue);

/* As event_queue_reserve, for the common queue and for the turns of all. */
static inline bool shard_reserve_events(struct shard *shard)
{
    return event_queue_reserve(&shard->events) && event_queue_reserve(&shard->turns);
}

static inline picos shard_next_event(const struct shard *shard)
{
    return event_queue_next(shard->window ? &shard->turns : &shard->events);
}

/* How many events are pending, or else some number above `most`. */
uint64_t shard_count_pending(const struct shard *shard, uint64_t most);

unsigned shard_run_windows(struct shard *shard, picos until, unsigned budget);

/*
 * As event_queue_run, while no other shard runs. It stops only where all nodes are level, and so
 * may pass `budget`.
 */
static inline unsigned shard_run(struct shard *shard, picos until, unsigned budget)
{
    return shard->window ? shard_run_windows(shard, until, budget)
                         : event_queue_run(&shard->events, until, budget);
}

/* The same while others may. All that was posted before must have been collected. */
unsigned shard_run_in_company(struct shard *shard, picos until);

/* Sends a frame to a line in another shard. */
void shard_post(struct shard *shard, struct shard *receiver, struct delay_line *line,
                struct frame *frame);

/* Takes what `sender` has posted to `shard`. Shards may do this side by side while none runs. */
void shard_collect(struct shard *shard, const struct shard *sender);

void shard_release(struct shard *shard);
