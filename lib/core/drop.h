/* Every way to lose a frame, declared once. */
#pragma once

#include <sys/queue.h>

#include "core/frame.h"

enum drop_reason {
    DROP_TAIL,
    DROP_BUFFER_FULL,
    DROP_HEADROOM,
    DROP_WRED,
    DROP_WATCHDOG,
    DROP_INJECTED,
    DROP_LINK_DOWN,
    DROP_NO_ROUTE,
    DROP_LOOP_GUARD,
    DROP_TRUNCATED,
    DROP_OVERSIZE,
    DROP_NIC_BUFFER,
    DROP_BAD_ICRC,

    /* From here on the machine lost the frame, not the modelled fabric. */
    DROP_FIRST_OUTSIDE,
    DROP_KERNEL_RING = DROP_FIRST_OUTSIDE,
    DROP_NIC_RING,
    DROP_EDGE_OVERFLOW,
    DROP_SUPER_FRAME,
    DROP_PORT_FULL,
    DROP_PORT_DOWN,
    DROP_NO_MEMORY,
    DROP_REASONS,
};

struct drop_description {
    const char *name;
    const char *meaning;
    const char *remedy; /* where the loss is not what a user set out to study */
};

extern const struct drop_description drop_descriptions[DROP_REASONS];

struct drop_watcher {
    void (*see)(struct drop_watcher *watcher, const struct frame *frame, enum drop_reason reason,
                picos now);
    SLIST_ENTRY(drop_watcher) peers;
};

struct drops {
    uint64_t frames[DROP_REASONS];
    uint64_t modelled_frames;
    uint64_t modelled_bytes; /* on the wire */
    picos first;             /* of the modelled ones, if any */
    SLIST_HEAD(, drop_watcher) watchers;
};

/* Counts a frame that never became a descriptor. */
void drops_count(struct drops *drops, enum drop_reason reason, uint32_t length, picos now);

/* Counts the frame, which stays the caller's. */
void drops_note(struct drops *drops, enum drop_reason reason, const struct frame *frame, picos now);

/* Counts the frame and frees it. */
void drop_frame(struct drops *drops, enum drop_reason reason, struct frame_pool *pool,
                struct frame *frame, picos now);

void drops_add(struct drops *sum, const struct drops *more);
uint64_t drops_outside(const struct drops *drops);
