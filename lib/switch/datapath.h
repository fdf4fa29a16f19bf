/* What a switch's two sides share, and give its ports. Nothing outside lib/switch includes this. */
#pragma once

#include "switch/pfc.h"
#include "switch/switch.h"

static inline void release_cells(struct switch_node *node, const struct frame *frame,
                                 int64_t charge, picos now)
{
    struct switch_port *ingress = &node->ports[frame->in_port];
    struct buffer *buffer = &node->buffer;
    unsigned bit = 1U << frame->priority;
    buffer_release(buffer, ingress->lossless & bit ? &buffer->shared : buffer->lossy,
                   &ingress->groups[frame->priority], charge);
    if ((ingress->pausing | ingress->credited) & bit)
        pfc_review(ingress, bit, now);
}

static inline void count_sent(struct egress_queue *queue, const struct frame *frame)
{
    queue->sent_frames++;
    queue->sent_bytes += wire_bytes(frame->length);
}

/* ingress.c */

port_receiver ingress_receive;
event_handler ingress_arrive;
/* For a frame that has been admitted. The context is its switch. */
frame_handler ingress_enqueue;

/* egress.c */

port_source egress_dequeue;
event_handler egress_serve;
int64_t egress_backlog(const struct port *port, unsigned priority);
