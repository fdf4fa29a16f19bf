/* A frame's way into a switch: classify, route, admit, queue. */
#include "core/port_events.h"
#include "switch/datapath.h"
#include "switch/deadlines.h"
#include "switch/stamp.h"
#include "switch/trim.h"
#include "switch/voq.h"
#include "switch/watchdog.h"

inline void ingress_enqueue(void *context, struct frame *frame, picos now)
{
    struct switch_node *node = context;
    struct switch_port *egress = &node->ports[frame->out_port];
    struct egress_queue *queue = &egress->queues[frame->priority];
    int64_t charge = buffer_charge(&node->buffer, frame->length);
    queue->bytes += charge;
    queue->highest = MAX(queue->highest, queue->bytes);
    gauge_add(&egress->port.queued, charge, now);
    if (egress->port.queued.level > egress->bursts.rise)
        bursts_note_arrival(egress, frame, now);
    if (RARELY(egress->credits)) {
        voq_enqueue(egress, frame, now);
        return;
    }
    if (RARELY(egress->orders) && frame_has_deadline(frame))
        deadlines_enqueue(egress, frame);
    else
        frame_queue_push(&queue->frames, frame);
    egress->port.waiting |= 1U << frame->priority;
    port_kick(&egress->port, now);
}

static inline void forward(struct switch_port *egress, struct frame *frame, int64_t charge,
                           picos now)
{
    struct switch_node *node = egress->node;
    egress->queues[frame->priority].admitted += charge;
    frame->out_port = egress->index;
    if (node->settings->latency) {
        frame->time = now + node->settings->latency;
        delay_line_push(&node->pipeline, frame);
    } else {
        ingress_enqueue(node, frame, now);
    }
}

static inline bool admit_lossless(struct switch_port *ingress, const struct frame *frame,
                                  int64_t charge, picos now)
{
    enum admission admission = buffer_admit_lossless(
        &ingress->node->buffer, &ingress->groups[frame->priority], ingress->headroom, charge);
    if (RARELY(ingress->credited))
        pfc_count_arrival(ingress, frame->priority, charge, now);
    if (RARELY(admission != ADMITTED)) {
        /* With no headroom at all the group may be empty, and then nothing would resume it. */
        const struct priority_group *group = &ingress->groups[frame->priority];
        if (!ingress->credited && (group->used || group->headroom_used))
            pfc_stop(ingress, frame->priority, now);
        if (admission == REFUSED)
            drops_note(&ingress->port.refused, DROP_HEADROOM, frame, now);
    }
    return admission != REFUSED;
}

/* Counts the drop if the answer is no. */
static inline bool lossy_queue_accepts(struct switch_port *egress, const struct frame *frame,
                                       int64_t charge, int64_t draw, picos now)
{
    struct switch_node *node = egress->node;
    const struct egress_queue *queue = &egress->queues[frame->priority];
    int64_t queued = RARELY(egress->credits) ? voq_depth(egress, frame) : queue->bytes;
    int64_t admitted = RARELY(egress->credits) ? queued : queue->admitted;
    unsigned red_drops =
        frame->headers.tos & ECN_MASK ? egress->dropped_if_ect : egress->dropped_if_not_ect;
    enum drop_reason reason;
    if (draw > pool_free(node->buffer.lossy) || !buffer_fits(&node->buffer, charge))
        reason = DROP_BUFFER_FULL;
    else if (!buffer_queue_has_room(&node->buffer, admitted, charge, draw))
        reason = DROP_TAIL;
    else if ((red_drops & 1U << frame->priority) &&
             red_chooses(&egress->red, queued, &node->random))
        reason = DROP_WRED;
    else
        return true;
    drops_note(&egress->port.link.drops, reason, frame, now);
    return false;
}

/*
 * As in an ASIC, a flooded frame is stored and charged once, until its last copy leaves. The
 * frame that arrived stays behind as the tally of its copies. Without `ports` it follows the flood
 * tree.
 */
OUT_OF_LINE static void flood(struct switch_port *ingress, struct frame *frame,
                              const struct next_hops *ports, int64_t charge, picos now)
{
    struct switch_node *node = ingress->node;
    struct frame_pool *pool = &node->shard->pool;
    struct priority_group *group = &ingress->groups[frame->priority];
    bool lossless = ingress->lossless & 1U << frame->priority;
    int64_t draw = buffer_draw(&node->buffer, group, charge);
    if (lossless && !admit_lossless(ingress, frame, charge, now)) {
        frame_free(pool, frame);
        return;
    }

    struct frame_queue copies = {0};
    frame->copies = 0;
    for (uint32_t i = 0; i < (ports ? ports->count : node->port_count); i++) {
        struct switch_port *egress = &node->ports[ports ? ports->ports[i] : i];
        if ((!ports && (egress == ingress || !egress->floods)) ||
            !(lossless || lossy_queue_accepts(egress, frame, charge, draw, now)))
            continue;
        struct frame *copy = frame_clone(pool, frame);
        if (!copy) {
            drops_note(&egress->port.link.drops, DROP_NO_MEMORY, frame, now);
            continue;
        }
        copy->tally = frame;
        copy->out_port = egress->index;
        frame_queue_push(&copies, copy);
        frame->copies++;
    }

    if (!copies.head) {
        if (lossless)
            release_cells(node, frame, charge, now);
        frame_free(pool, frame);
        return;
    }
    if (!lossless)
        buffer_take_lossy(&node->buffer, group, charge, draw);
    while (copies.head) {
        struct frame *copy = frame_queue_pop(&copies);
        forward(&node->ports[copy->out_port], copy, charge, now);
    }
}

void switch_replicate(struct switch_port *ingress, struct frame *frame, struct next_hops ports,
                      picos now)
{
    frame->in_port = ingress->index;
    flood(ingress, frame, &ports, buffer_charge(&ingress->node->buffer, frame->length), now);
}

OUT_OF_LINE static bool admit_lossy(struct switch_port *ingress, struct switch_port *egress,
                                    const struct frame *frame, int64_t charge, picos now)
{
    struct buffer *buffer = &ingress->node->buffer;
    struct priority_group *group = &ingress->groups[frame->priority];
    int64_t draw = buffer_draw(buffer, group, charge);
    if (!lossy_queue_accepts(egress, frame, charge, draw, now))
        return false;
    buffer_take_lossy(buffer, group, charge, draw);
    return true;
}

/* What queueing and dequeueing come to on a clear port. An empty queue marks nothing. */
static inline void pass_through(struct switch_port *egress, struct frame *frame, int64_t charge,
                                picos now)
{
    struct egress_queue *queue = &egress->queues[frame->priority];
    if (RARELY(charge > queue->highest))
        queue->highest = charge;
    count_sent(queue, frame);
    if (RARELY(frame->trailer))
        switch_stamp(egress, frame, now);
    port_send_at_once(&egress->port, frame, charge, now);
}

static inline bool would_pass_through(const struct switch_port *egress, picos now)
{
    return port_is_clear(&egress->port, now) && USUALLY(!egress->credits) &&
           USUALLY(!egress->node->settings->latency);
}

OUT_OF_LINE HOT_PATH static void admit(struct switch_port *ingress, struct switch_port *egress,
                                       struct frame *frame, int64_t charge, picos now)
{
    bool admitted = ingress->lossless & 1U << frame->priority
                        ? admit_lossless(ingress, frame, charge, now)
                        : admit_lossy(ingress, egress, frame, charge, now);
    if (RARELY(!admitted)) {
        frame_free(&ingress->node->shard->pool, frame);
    } else if (RARELY(would_pass_through(egress, now))) {
        release_cells(ingress->node, frame, charge, now);
        pass_through(egress, frame, charge, now);
    } else {
        forward(egress, frame, charge, now);
    }
}

/* To admit it and release it again would leave the books as they are. */
static inline bool leaves_no_trace(const struct switch_port *ingress, unsigned priority,
                                   int64_t charge)
{
    unsigned at_ease = ingress->lossless & ~(ingress->pausing | ingress->credited);
    return (at_ease >> priority & 1) &&
           buffer_would_not_notice(&ingress->node->buffer, &ingress->groups[priority], charge);
}

static inline void pass_on(struct switch_port *ingress, struct switch_port *egress,
                           struct frame *frame, picos now)
{
    int64_t charge = buffer_charge(&ingress->node->buffer, frame->length);
    if (would_pass_through(egress, now) &&
        USUALLY(leaves_no_trace(ingress, frame->priority, charge)))
        pass_through(egress, frame, charge, now);
    else
        admit(ingress, egress, frame, charge, now);
}

/* False if that was the end of the frame's way. */
OUT_OF_LINE static bool screen_arrival(struct switch_port *ingress, struct frame *frame, picos now)
{
    struct switch_node *node = ingress->node;
    if (frame->flags & FRAME_OF_TREE)
        node->intercept(ingress, frame, now);
    else if (node->routes.most_switches && !switch_extend_trail(ingress, frame))
        drop_frame(&ingress->port.refused, DROP_LOOP_GUARD, &node->shard->pool, frame, now);
    else if (ingress->stormed && watchdog_drops_arrival(ingress, frame, now))
        frame_free(&node->shard->pool, frame);
    else if (frame->destination == EVERY_HOST)
        flood(ingress, frame, NULL, buffer_charge(&node->buffer, frame->length), now);
    else
        return true;
    return false;
}

OUT_OF_LINE static bool screen_departure(struct switch_port *ingress, struct switch_port *egress,
                                         struct frame *frame, picos now)
{
    struct frame_pool *pool = &ingress->node->shard->pool;
    if (!egress) {
        drop_frame(&ingress->port.refused, DROP_NO_ROUTE, pool, frame, now);
        return false;
    }
    if (egress->stormed && watchdog_drops_departure(egress, frame, now)) {
        frame_free(pool, frame);
        return false;
    }
    if (egress->trims)
        trim_if_full(ingress, egress, frame);
    return true;
}

inline void ingress_receive(struct port *port, struct frame *frame, picos now)
{
    struct switch_port *ingress = CONTAINER_OF(port, struct switch_port, port);
    struct switch_node *node = ingress->node;
    if (RARELY(frame->length > ingress->longest_frame) &&
        frame_body_bytes(frame) > ingress->longest_frame) {
        drop_frame(&port->refused, DROP_OVERSIZE, &node->shard->pool, frame, now);
        return;
    }
    frame->priority = classify(&ingress->settings->classes, &frame->headers);
    frame->in_port = ingress->index;
    if (RARELY((frame->flags & FRAME_OF_TREE) || node->routes.most_switches || ingress->stormed ||
               frame->destination == EVERY_HOST) &&
        !screen_arrival(ingress, frame, now))
        return;
    struct switch_port *egress = switch_route(node, frame, now);
    if (RARELY(!egress || egress->stormed || egress->trims) &&
        !screen_departure(ingress, egress, frame, now))
        return;
    pass_on(ingress, egress, frame, now);
}

HOT_PATH void ingress_arrive(struct event *event, picos now)
{
    port_arrive(event, now, ingress_receive);
}
