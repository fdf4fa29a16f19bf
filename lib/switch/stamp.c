#include "switch/stamp.h"

struct hook_state {
    struct hook_state *next;
    const struct rocelab_cc *cc;
    _Alignas(16) char bytes[];
};

static double share_used(double used, double limit)
{
    return used < limit ? used / limit : used > 0;
}

static double fill_of(const struct switch_port *egress, const struct frame *frame, int64_t queued)
{
    const struct buffer *buffer = &egress->node->buffer;
    const struct switch_port *ingress = &egress->node->ports[frame->in_port];
    const struct priority_group *group = &ingress->groups[frame->priority];
    if (!(ingress->lossless & 1U << frame->priority))
        return MAX(share_used((double)buffer->lossy->used, (double)buffer->lossy->size),
                   share_used((double)queued,
                              MIN((double)buffer->queue_limit,
                                  buffer->lossy_alpha * (double)pool_free(buffer->lossy))));
    if (ingress->pausing & 1U << frame->priority)
        return 1;
    return share_used((double)buffer_beyond_reserve(buffer, group->used),
                      buffer->alpha * (double)pool_free(&buffer->shared));
}

static int64_t queued_behind(const struct switch_port *egress, const struct frame *frame)
{
    return egress->queues[frame->priority].bytes;
}

struct rocelab_departure switch_departure(const struct switch_port *egress,
                                          const struct frame *frame)
{
    const struct port *port = &egress->port;
    int64_t queued = queued_behind(egress, frame);
    return (struct rocelab_departure){port->direction, port->rate, queued,
                                      (int64_t)port->link.bytes, fill_of(egress, frame, queued)};
}

static struct hook_state *state_for(struct switch_port *egress, const struct rocelab_cc *cc)
{
    struct hook_state **place = &egress->hook_states;
    while (*place && (*place)->cc != cc)
        place = &(*place)->next;
    if (!*place && (*place = arena_allocate(&port_pool(&egress->port)->arena, 1,
                                            sizeof(**place) + cc->port_state_bytes)))
        (*place)->cc = cc;
    return *place;
}

OUT_OF_LINE void switch_stamp(struct switch_port *egress, struct frame *frame, picos now)
{
    struct trailer *trailer = frame->trailer;
    const struct port *port = &egress->port;
    if ((trailer->flags & (TRAILER_NOTE | TRAILER_ECHO)) == TRAILER_NOTE && trailer->cc->hop) {
        struct hook_state *state = state_for(egress, trailer->cc);
        struct rocelab_departure departure = switch_departure(egress, frame);
        if (state)
            trailer->cc->hop(state->bytes, trailer->settings, &departure, &trailer->note, now);
    }
    if (!(trailer->flags & TRAILER_STAMP) || trailer->hop_count == ROCELAB_MOST_HOPS)
        return;
    trailer->hops[trailer->hop_count++] = hop_record_of(
        (struct rocelab_hop){port->direction, (uint32_t)to_nanoseconds(now),
                             (uint32_t)port->link.bytes, port->rate, queued_behind(egress, frame)});
    frame->length += HOP_RECORD_BYTES;
}
