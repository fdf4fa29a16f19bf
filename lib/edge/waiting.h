/* The books of a frame that must wait at an edge, whether it came alone or in a train. */
#pragma once

#include "edge/edge.h"

static inline void waiting_count(struct edge *edge, struct frame *frame, int64_t bytes, picos now)
{
    frame->order = edge->order++;
    gauge_add(&edge->port.queued, bytes, now);
}

/* For one that has been counted. The caller sees that the port wakes. */
static inline void waiting_join(struct edge *edge, struct frame *frame, unsigned priority)
{
    frame_queue_push(&edge->queues[priority], frame);
    edge->port.waiting |= 1U << priority;
}
