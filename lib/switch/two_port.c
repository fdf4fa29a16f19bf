#include "switch/two_port.h"

#include "core/port_events.h"

static uint64_t send_sequels(struct switch_port *egress, const struct frame *leader,
                             struct frame_queue *line, picos until)
{
    uint64_t count = train_send(&egress->port, line, until);
    struct egress_queue *queue = &egress->queues[leader->priority];
    queue->sent_frames += count;
    queue->sent_bytes += count * wire_bytes(leader->length);
    return count;
}

HOT_PATH static void arrive_together(struct event *event, picos now)
{
    struct delay_line *line = CONTAINER_OF(event, struct delay_line, event);
    struct switch_port *ingress = CONTAINER_OF(line->context, struct switch_port, port);
    struct switch_node *node = ingress->node;
    struct switch_port *egress = &node->ports[!ingress->index];
    struct frame_queue *frames = &line->frames;
    bool is_empty = !node->buffer.used && !node->settings->latency && !egress->credits;
    picos until = is_empty && node->outlook->is_calm(node->outlook) ? event->queue->until : -1;
    uint64_t arrivals = 0;
    do {
        arrivals++;
        struct frame *frame = frame_queue_pop(frames);
        if (RARELY(frame->headers.layers & LAYER_PAUSE)) {
            port_hear_pause(&ingress->port, frame, now);
            break;
        }
        ingress->port.owner->receive(&ingress->port, frame, now);
        if (train_follows(frames, until) && frame->destination != EVERY_HOST &&
            train_may_follow(&egress->port, frame, now))
            arrivals += send_sequels(egress, frame, frames, until);
    } while (frames->head && (now = frames->head->time) <= until &&
             port_is_clear(&egress->port, now));
    event->queue->batched += (unsigned)arrivals - 1;
    if (frames->head)
        event_arm(event, frames->head->time);
}

void two_port_run_ahead(struct switch_node *node, struct port *const far[2],
                        const struct outlook *outlook)
{
    node->outlook = outlook;
    for (int i = 0; i < 2; i++)
        far[i]->link.in_flight.event.handler = arrive_together;
}

bool two_port_has_room_for(const struct switch_node *node, uint64_t frames, uint32_t length)
{
    const struct buffer *buffer = &node->buffer;
    int64_t charge = (int64_t)frames * buffer_charge(buffer, length);
    struct pool left = {buffer->shared.size, buffer->shared.used + charge};
    return !(node->ports[0].pausing | node->ports[1].pausing) &&
           !node->pauses_decided.frames.head && buffer_fits(buffer, charge) &&
           pool_allows(&left, buffer->alpha, charge);
}
