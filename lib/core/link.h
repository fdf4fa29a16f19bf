/* One direction of a cable: serialisation, faults and propagation. */
#pragma once

#include "core/fault.h"
#include "core/shard.h"

/* Sees each frame as it starts onto a link, before any fault. */
struct link_watcher {
    void (*see)(struct link_watcher *watcher, const struct frame *frame, picos now);
    SLIST_ENTRY(link_watcher) peers;
};

struct link {
    struct pacer pacer;
    picos delay, busy_until;
    uint64_t frames, bytes; /* bytes on the wire */
    struct fault *faults;
    SLIST_HEAD(, link_watcher) watchers;
    bool crosses_shards;
    struct shard *shard;
    struct delay_line in_flight; /* this and `held` are the receiver's */

    /* No plain frame touches the rest. */
    struct shard *far_shard;
    int64_t rate;
    picos last_arrival, last_data_arrival; /* the first as if it had never slowed */
    uint64_t corrupted, duplicated, reordered, marked, delayed;
    struct queue_pair_log *queue_pairs; /* if a fault is aimed */
    struct drops drops;                 /* waiting for the link, or on it */
    struct delay_line held;             /* frames that a fault lets others overtake */
};

struct link_ends {
    struct shard *sender;
    struct home receiver;
    frame_handler *deliver;
    void *context;
};

void link_init(struct link *link, int64_t rate, picos delay, struct link_ends ends);

/* Takes a fault with its settings and random stream. False when memory is short. */
bool link_add_fault(struct link *link, struct fault *fault, struct arena *arena);

/* These two are the parts of link_send. The first returns how long the frame takes. */
static inline picos link_serialise(struct link *link, struct frame *frame, picos start)
{
    uint32_t bytes = wire_bytes(frame->length);
    picos duration = pacer_take(&link->pacer, bytes);
    link->busy_until = start + duration;
    link->frames++;
    link->bytes += bytes;
    frame->time = link->busy_until + link->delay;
    return duration;
}

void link_send_specially(struct link *link, struct frame *frame, picos now);

static inline bool link_is_plain(const struct link *link)
{
    return !link->faults && SLIST_EMPTY(&link->watchers) && !link->crosses_shards;
}

/* Starts a frame at `now`, which is no earlier than `busy_until`. It arrives with its last bit. */
static inline void link_send(struct link *link, struct frame *frame, picos now)
{
    if (RARELY(!link_is_plain(link))) {
        link_send_specially(link, frame, now);
        return;
    }
    link_serialise(link, frame, now);
    delay_line_push(&link->in_flight, frame);
}

/* The most by which faults can delay a pause. It overtakes the frames that they hold back. */
picos link_pause_delay(const struct link *link, uint32_t max_frame);

/* The lowest rate to which a fault slows it; or UNLIMITED. */
int64_t link_slowest_rate(const struct link *link);

/* The least time from a sender's act to the receiver's hearing of it. */
picos link_lookahead(const struct link *link);
