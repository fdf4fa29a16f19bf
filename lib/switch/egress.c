/* A frame's way out of a switch: schedule, stamp, mark. */
#include "core/port_events.h"
#include "switch/datapath.h"
#include "switch/deadlines.h"
#include "switch/stamp.h"
#include "switch/voq.h"
#include "switch/watchdog.h"

/* True once no copy of the frame is left in the switch. */
static inline bool was_last_copy(struct switch_node *node, const struct frame *frame)
{
    if (frame->destination != EVERY_HOST)
        return true;
    if (--frame->tally->copies)
        return false;
    frame_free(&node->shard->pool, frame->tally);
    return true;
}

static struct frame *mark(struct switch_port *egress, struct frame *frame, picos now)
{
    struct frame_pool *pool = &egress->node->shard->pool;
    if (!frame_mark_ce(pool, frame)) {
        drop_frame(&egress->port.link.drops, DROP_NO_MEMORY, pool, frame, now);
        return NULL;
    }
    egress->queues[frame->priority].marks++;
    return frame;
}

OUT_OF_LINE static struct frame *discard(struct switch_port *egress, struct frame *frame, picos now)
{
    if (egress->port.traced & 1U << frame->priority)
        pause_trace_note(&egress->port, frame, now);
    if (egress->credits)
        voq_flushed(egress, frame);
    frame_free(&egress->node->shard->pool, frame);
    return NULL;
}

/* A deep queue has pushed it out of the cache, and it may have to be marked. */
static inline void prepare_for(const struct frame *next)
{
    frame_prefetch_in_turn(next);
    if (next->handle) {
        __builtin_prefetch(next->handle, 1);
        __builtin_prefetch(next->bytes, 1);
    }
}

struct frame *egress_dequeue(struct port *port, unsigned ready, picos now)
{
    struct switch_port *egress = CONTAINER_OF(port, struct switch_port, port);
    struct switch_node *node = egress->node;
    unsigned priority =
        RARELY(egress->has_deadlines)
            ? deadlines_pick(egress, ready, now)
            : scheduler_pick(&egress->schedule, &egress->round, egress->queues, ready);
    struct egress_queue *queue = &egress->queues[priority];
    struct frame *frame = frame_queue_pop(&queue->frames);
    int64_t charge = buffer_charge(&node->buffer, frame->length);

    if (queue->frames.head)
        prepare_for(queue->frames.head);
    else
        port->waiting &= ~(1U << priority);
    queue->bytes -= charge;
    queue->admitted -= charge;
    gauge_add(&port->queued, -charge, now);
    if (RARELY(port->queued.level <= egress->bursts.fall))
        bursts_note_fall(egress, now);
    if (was_last_copy(node, frame))
        release_cells(node, frame, charge, now);
    if (RARELY(egress->stormed) && watchdog_drops_departure(egress, frame, now))
        return discard(egress, frame, now);
    count_sent(queue, frame);

    if (RARELY(egress->credits))
        voq_sent(egress, frame, now);
    if (RARELY(frame->trailer))
        switch_stamp(egress, frame, now);
    if (!egress->credits && switch_would_mark(egress, frame, queue->bytes))
        return mark(egress, frame, now);
    return frame;
}

HOT_PATH void egress_serve(struct event *event, picos now)
{
    port_serve(event, now, egress_dequeue);
}

int64_t egress_backlog(const struct port *port, unsigned priority)
{
    return CONTAINER_OF(port, struct switch_port, port)->queues[priority].bytes;
}

void switch_visit_queue(const struct switch_port *egress, unsigned priority,
                        void (*visit)(void *context, const struct frame *frame), void *context)
{
    for (const struct frame *frame = egress->queues[priority].frames.head; frame;
         frame = frame->next)
        visit(context, frame);
    if (egress->credits)
        voq_visit(egress, priority, visit, context);
}
