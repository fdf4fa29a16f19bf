/*
 * A store-and-forward, shared-buffer switch: classify, route, admit, queue, schedule, mark.
 * It does not know what is at the other end of a link.
 */
#pragma once

#include "core/port.h"
#include "switch/buffer.h"
#include "switch/bursts.h"
#include "switch/red.h"
#include "switch/route.h"
#include "switch/scheduler.h"

struct switch_port {
    struct port port;
    struct switch_node *node;
    const struct switch_settings *settings; /* its switch's, unless it has its own */
    uint16_t index;
    uint16_t longest_frame; /* that it takes in */
    uint8_t lossless;       /* the priorities that it admits so, and in which it obeys pauses */
    uint8_t marked, dropped_if_ect, dropped_if_not_ect; /* the priorities in which RED does so */
    bool floods;                                        /* on the one tree that floods follow */
    uint8_t stormed;  /* the priorities that its watchdog has found so, as of its last review */
    uint8_t credited; /* the lossless priorities, if it holds its sender by credits */
    uint8_t has_deadlines; /* the priorities whose first frame has one, if it `orders` */
    bool trims, orders;
    unsigned pausing; /* the priorities in which we hold the sender */
    int64_t headroom; /* of each lossless group */
    /* NULL unless it has virtual output queues. */
    struct credit_scheduler *credits;
    struct red red;
    struct burst_watch bursts;
    struct priority_group groups[PRIORITIES];
    struct egress_queue queues[PRIORITIES];
    struct schedule schedule;
    struct round_robin round;
    int64_t xon_offset;
    struct event refresh;
    picos stopped_at[PRIORITIES]; /* when each of `pausing` began */
    uint64_t trimmed;
    struct hook_state *hook_states; /* stamp.c makes them */
};

struct switch_node {
    const struct switch_settings *settings;
    struct shard *shard;
    uint32_t index, port_count;
    struct switch_port *ports;
    struct routes routes;
    struct balance *balance;
    struct steering_bucket *steering; /* NULL unless a controller may steer */
    unsigned lossless;                /* on any port */
    struct buffer buffer;
    struct random random;
    uint64_t hash_seed;
    struct delay_line pipeline, pauses_decided;
    struct burst_log *burst_log; /* its shard's */
    struct census *census;       /* blame.c makes it */
    /* NULL unless it is on a reduction's tree. Takes a frame that is FRAME_OF_TREE. */
    void (*intercept)(struct switch_port *ingress, struct frame *frame, picos now);
    struct junction *junctions;
    const struct outlook *outlook; /* see two_port.h */
};

/* Of all its queues. `port` may be NULL. */
static inline uint64_t switch_marks_of(const struct switch_port *port)
{
    uint64_t marks = 0;
    for (unsigned priority = 0; port && priority < PRIORITIES; priority++)
        marks += port->queues[priority].marks;
    return marks;
}

/* Draws RED's verdict on a frame that leaves `queued` bytes behind it. */
static inline bool switch_would_mark(struct switch_port *egress, const struct frame *frame,
                                     int64_t queued)
{
    unsigned ecn = frame->headers.tos & ECN_MASK;
    return (egress->marked & 1U << frame->priority) && ecn != ECN_NOT_ECT && ecn != ECN_CE &&
           red_chooses(&egress->red, queued, &egress->node->random);
}

/*
 * `ports` is zeroed but for `settings` and `longest_frame`. The caller then connects them, sets
 * their `headroom` and `floods`, fills in `buffer`, `routes` and `burst_log`, and calls
 * bursts_start.
 */
void switch_init(struct switch_node *node, const struct switch_settings *settings, struct home home,
                 uint32_t index, struct switch_port *ports, uint32_t port_count);

/* After a change to them. The caller then divides the buffer anew, before any frame moves. */
void switch_take_settings(struct switch_node *node);

/* Sends a frame for EVERY_HOST out of these ports, as if it had come in by `ingress`. */
void switch_replicate(struct switch_port *ingress, struct frame *frame, struct next_hops ports,
                      picos now);

/* Shows `visit` each frame that waits for one priority of a port. */
void switch_visit_queue(const struct switch_port *egress, unsigned priority,
                        void (*visit)(void *context, const struct frame *frame), void *context);
