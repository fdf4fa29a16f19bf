#include "switch/two_port.h"

#include "core/port_events.h"
#include "core/train.h"

enum {
    /* Of a link. Running further ahead gains little, and needs a larger pool. */
    FURTHEST_BYTES = 200000
};

struct two_port {
    struct port *far[2];
    picos lookahead;
    int64_t most_charge; /* of all that can arrive at one port in that time */
};

/* No pause can be heard at `egress`, or have to leave by it, within the lookahead. */
static bool stays_calm(const struct switch_node *node, const struct switch_port *egress)
{
    const struct buffer *buffer = &node->buffer;
    double charge = (double)node->two_port->most_charge;
    return !buffer->used && !node->pauses_decided.frames.head && !node->settings->latency &&
           !(node->ports[0].pausing | node->ports[1].pausing) && !egress->credits &&
           port_pauses_sent(node->two_port->far[egress->index]) == egress->port.pauses_applied &&
           2 * charge <= MIN(buffer->alpha, 1) * (double)pool_free(&buffer->shared);
}

static void send_sequels(struct switch_port *egress, const struct frame *leader,
                         struct frame_queue *line, picos until)
{
    uint64_t count = train_send(&egress->port, line, until, UINT64_MAX);
    struct egress_queue *queue = &egress->queues[leader->priority];
    queue->sent_frames += count;
    queue->sent_bytes += count * wire_bytes(leader->length);
}

HOT_PATH static void arrive_together(struct event *event, picos now)
{
    struct delay_line *line = CONTAINER_OF(event, struct delay_line, event);
    struct switch_port *ingress = CONTAINER_OF(line->context, struct switch_port, port);
    struct switch_node *node = ingress->node;
    struct switch_port *egress = &node->ports[!ingress->index];
    struct frame_queue *frames = &line->frames;
    picos until = stays_calm(node, egress)
                      ? MIN(now + node->two_port->lookahead - 1, event->queue->until)
                      : -1;
    do {
        struct frame *frame = frame_queue_pop(frames);
        if (RARELY(frame->headers.layers & LAYER_PAUSE)) {
            port_hear_pause(&ingress->port, frame, now);
            break;
        }
        ingress->port.owner->receive(&ingress->port, frame, now);
        if (train_follows(frames, until) && frame->destination != EVERY_HOST &&
            train_may_follow(&egress->port, frame, now))
            send_sequels(egress, frame, frames, until);
    } while (frames->head && (now = frames->head->time) <= until &&
             port_is_clear(&egress->port, now));
    if (frames->head)
        event_arm(event, frames->head->time);
}

void two_port_run_ahead(struct switch_node *node, struct port *const far[2])
{
    struct two_port *wire = ARENA_ARRAY(&node->shard->pool.arena, struct two_port, 1);
    if (!wire)
        return;
    int64_t rate = MAX(far[0]->link.rate, far[1]->link.rate);
    picos lookahead = MIN(link_lookahead(&far[0]->link), link_lookahead(&far[1]->link));
    *wire =
        (struct two_port){{far[0], far[1]}, MIN(lookahead, time_of_bytes(FURTHEST_BYTES, rate))};
    /* The shortest frames take the most cells for their time. */
    int64_t bytes = bytes_in_time(wire->lookahead, rate) + FRAME_MAX_BYTES;
    wire->most_charge = bytes + howmany(bytes, wire_bytes(0)) * node->buffer.cell;
    node->two_port = wire;
    for (int i = 0; i < 2; i++)
        far[i]->link.in_flight.event.handler = arrive_together;
}

void two_port_keep_in_step(struct switch_node *node)
{
    for (int i = 0; node->two_port && i < 2; i++)
        delay_line_keep_in_step(&node->two_port->far[i]->link.in_flight);
    node->two_port = NULL;
}
