/*
 * The emulated RoCEv2 NIC: one port, its queue pairs (qp.h) and its registered memory (memory.h).
 * All calls come from the worker that owns its shard, with a `now` that is not in the past.
 */
#pragma once

#include "core/classify.h"
#include "core/port.h"
#include "nic/arbiter.h"
#include "nic/collector.h"
#include "nic/counters.h"
#include "nic/multicast.h"
#include "nic/receive_buffer.h"
#include "nic/registry.h"
#include "nic/settings.h"

/* The host's other traffic, which shares the port. */
struct nic_stack {
    unsigned waiting; /* the priorities in which it has frames; see nic_review_stacks */
    /* As a port_owner's. */
    struct frame *(*next)(struct nic_stack *stack, unsigned ready, picos now);
    void (*receive)(struct nic_stack *stack, struct frame *frame, picos now);
};

struct nic {
    struct port port;
    const struct nic_settings *settings;
    const struct classes *classes;
    struct nic_stack *stack;  /* for raw frames, and all that nothing else takes */
    struct nic_stack *system; /* the host's kernel, or NULL */
    unsigned stacks_waiting;  /* priorities */
    bool system_goes_next;
    bool is_down;      /* it loses every frame, both ways */
    bool is_trimmable; /* some switch trims, so its selective packets say that they may be */
    struct registry qps, regions;
    struct qp *management_qp; /* number 1 */
    unsigned depth;           /* of calls under way; the port is kicked when the last returns */
    uint32_t batched_frames;  /* read ahead from host memory, or not yet written to it */
    int64_t bytes_to_host;    /* payload accepted, whether or not its memory is real */
    picos frame_time;         /* of a full packet */
    struct arbiter arbiter;
    struct receive_buffer buffer;
    struct delay_line naks_made, naks_heard, cnps_made, cnps_heard;
    struct multicast multicast;
    int64_t receive_rate;    /* of the link towards it */
    struct grantor *grantor; /* of receiver credits; or NULL */
    struct collector collector;
    struct member *members; /* these two for reductions in the network */
    void (*receive_from_tree)(struct nic *nic, struct frame *frame, picos now);
    struct event loss_ends; /* of a frame sent while it is down */
    uint64_t advances;      /* answers that brought some work nearer to its end */
    uint64_t counters[NIC_COUNTERS];
};

/* The caller then sets up and connects the port, sets `receive_rate`, and calls nic_start. */
void nic_init(struct nic *nic, const struct nic_settings *settings, const struct classes *classes,
              struct home home, struct nic_stack *stack);

/* `strict` are the priorities that it serves first. False when memory is short. */
bool nic_start(struct nic *nic, unsigned strict, struct pause_policy pauses);

/* After its queue pairs are destroyed. Frames that it still holds go with the shard's pool. */
void nic_release(struct nic *nic);

/* Takes a frame out of the receive buffer. */
void nic_handle(struct nic *nic, struct frame *frame, picos now);

/* Between these two nothing is sent, so that work posted together competes fairly. */
static inline void nic_enter(struct nic *nic)
{
    nic->depth++;
}

static inline void nic_leave(struct nic *nic, picos now)
{
    if (--nic->depth == 0 && nic->port.waiting)
        port_kick(&nic->port, now);
}

/* After a change to a stack's `waiting`. The stack kicks the port itself. */
static inline void nic_review_stacks(struct nic *nic)
{
    nic->stacks_waiting = nic->stack->waiting | (nic->system ? nic->system->waiting : 0);
    nic->port.waiting = nic->stacks_waiting | nic->arbiter.waiting;
}

static inline void nic_stack_waits(struct nic *nic, unsigned priorities)
{
    nic->stack->waiting = priorities;
    nic_review_stacks(nic);
}

static inline struct frame_pool *nic_pool(const struct nic *nic)
{
    return port_pool(&nic->port);
}
