/*
 * A port's part in congestion trees. A pause carries its cause from hop to hop, beside its bytes,
 * so each port can note by itself which tree paused it, for how long, and whose frames had to wait.
 * Nothing here steers the model. A port has no trace until it takes part in a pause.
 */
#pragma once

#include "core/traffic_key.h"

struct port;

enum pause_origin {
    PAUSED_BY_RECEIVER, /* the port that sent the pause, for reasons of its own */
    PAUSED_BY_QUEUE,    /* the root's, which was offered more than it could send */
    PAUSED_BY_STORM,
};

/* One priority of the port, in one tree. It is the root queue if `cause.depth` is zero. */
struct tree_part {
    struct pause_cause cause;
    uint8_t priority;
    picos first, last, paused; /* the latter two count a running pause to its end */
};

struct traffic_note {
    struct traffic_key key;
    uint32_t part;
    uint32_t frames; /* saturates; zero in a free place */
};

enum {
    NO_PART = UINT8_MAX
};

struct priority_trace {
    struct pause_cause blamed; /* for the pauses that the port sends */
    struct pause_cause heard;
    uint8_t paused_part, root_part;
    bool has_resumed;   /* it has sent a frame since its last pause */
    int64_t held_bytes; /* then: those that waited for that pause and have yet to leave */
    picos root_until;
};

struct pause_trace {
    struct priority_trace priorities[PRIORITIES];
    struct tree_part *parts;
    struct traffic_note *notes;  /* a hash table */
    struct traffic_note *recent; /* or NULL */
    uint32_t part_count, part_room, note_count, note_room;
    bool lacks_notes; /* or parts: there was no room for all */
};

/* Data that waits here is what feeds the tree: in the root queue, or before a root that pauses. */
static inline bool pause_cause_is_at_root(const struct pause_cause *cause)
{
    return cause->depth == (cause->origin != PAUSED_BY_QUEUE);
}

/* What the port's next pause in `priority` is to carry. */
struct pause_cause pause_trace_cause(const struct port *port, unsigned priority, picos now);

/* Before the port's `paused_until` becomes `until`. `cause` may be NULL if that is `now`. */
void pause_trace_hear(struct port *port, unsigned priority, const struct pause_cause *cause,
                      picos until, picos now);

/*
 * `pauser` pauses `priority` because of a queue of `egress`. That queue passes the blame on if a
 * pause has held it up, and is otherwise a root.
 */
void pause_trace_blame(struct port *pauser, unsigned priority, struct port *egress,
                       unsigned egress_priority, picos now);

/* For each frame that has left its queue while `port->traced` has its priority. */
void pause_trace_note(struct port *port, const struct frame *frame, picos now);
