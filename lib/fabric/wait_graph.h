/*
 * Which paused queues wait for which. A queue waits for the ingress group that pauses it, and that
 * group for the queues where its frames are. A set of queues that wait only for each other, or for
 * a storm, cannot move whatever the rest of the fabric does.
 */
#pragma once

#include "core/list.h"
#include "core/storm.h"
#include "fabric/fabric.h"

/* One priority of a switch's or a host's port. */
struct paused_queue {
    uint32_t direction;
    uint8_t priority;
    bool waits_on_paused;      /* its pauser is a switch, and holds frames only in paused queues */
    bool is_stuck;             /* as wait_graph_solve last found */
    const struct storm *storm; /* that pauses it, or NULL */
    struct paused_queue *next; /* where most of its pauser's frames are */
    int64_t bytes_in_next;
    const struct paused_queue *mark; /* for whoever walks the graph */
};

struct wait_graph {
    const struct fabric *fabric;
    picos now;
    bool has_held_port; /* whether or not it is among the queues yet */
    struct list queues; /* struct paused_queue, by direction and priority */
    struct list waits;
    int64_t *stuck_bytes; /* by switch */
};

enum wait_question {
    /* Without storms, and leaving aside whatever may yet step in. */
    WHAT_IS_DEADLOCKED,
    /* With endless storms, and without what a watchdog or a fault will free. */
    WHAT_IS_STUCK_FOR_GOOD,
};

/* Leaves out pauses so new that an XON may be on its way. Empty when memory is short. */
struct wait_graph wait_graph_build(const struct fabric *fabric, picos now);
void wait_graph_release(struct wait_graph *graph);

/* Sets each queue's `is_stuck`. True if any is. */
bool wait_graph_solve(struct wait_graph *graph, enum wait_question question);
