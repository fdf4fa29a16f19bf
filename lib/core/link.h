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
    /* The sender's. */
    struct pacer pacer;
    picos delay, busy_until;
    struct shard *shard, *far_shard;
    struct fault *faults;
    SLIST_HEAD(, link_watcher) watchers;
    bool crosses_shards;
    uint64_t frames, bytes; /* bytes on the wire */
    int64_t rate;
    picos last_arrival, last_data_arrival; /* the first as if it had never slowed */
    uint64_t corrupted, duplicated, reordered, marked, delayed;
    struct queue_pair_log *queue_pairs; /* if a fault is aimed */
    struct drops drops;                 /* waiting for the link, or on it */

    /* The receiver's. */
    struct delay_line in_flight;
    struct delay_line held; /* frames that a fault lets others overtake */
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

/* Starts a frame at `now`, which is no earlier than `busy_until`. It arrives with its last bit. */
void link_send(struct link *link, struct frame *frame, picos now);

/* The most by which faults can delay a pause. It overtakes the frames that they hold back. */
picos link_pause_delay(const struct link *link, uint32_t max_frame);

/* The lowest rate to which a fault slows it; or UNLIMITED. */
int64_t link_slowest_rate(const struct link *link);

/* The least time from a sender's act to the receiver's hearing of it. */
picos link_lookahead(const struct link *link);
