/*
 * Frames with deadlines stand at the front of their queue, in order. Those with the same one form
 * a run whose first frame knows its last, so finding a place takes a step for each message.
 */
#include "switch/deadlines.h"

static int64_t deadline_of(const struct frame *frame)
{
    return frame && frame_has_deadline(frame) ? frame->trailer->deadline_ns : NEVER;
}

OUT_OF_LINE void deadlines_enqueue(struct switch_port *egress, struct frame *frame)
{
    struct frame_queue *queue = &egress->queues[frame->priority].frames;
    struct frame **place = &queue->head;
    struct frame *run = frame;
    while (*place && deadline_of(*place) <= deadline_of(frame)) {
        if (deadline_of(*place) == deadline_of(frame))
            run = *place;
        place = &(*place)->trailer->run_end->next;
    }
    run->trailer->run_end = frame;
    frame->next = *place;
    *place = frame;
    if (!frame->next)
        queue->tail = frame;
    egress->has_deadlines |= 1U << frame->priority;
}

static unsigned most_urgent(const struct switch_port *egress, unsigned ready, picos now)
{
    int64_t earliest = to_nanoseconds(now + egress->settings->scheduler.urgent);
    unsigned chosen = PRIORITIES;
    for (unsigned rest = ready & egress->has_deadlines; rest;) {
        unsigned priority = take_lowest_bit(&rest);
        int64_t deadline = deadline_of(egress->queues[priority].frames.head);
        chosen = deadline < earliest ? priority : chosen;
        earliest = MIN(earliest, deadline);
    }
    return chosen;
}

OUT_OF_LINE unsigned deadlines_pick(struct switch_port *egress, unsigned ready, picos now)
{
    unsigned priority = most_urgent(egress, ready, now);
    if (priority == PRIORITIES)
        priority = scheduler_pick(&egress->schedule, &egress->round, egress->queues, ready);
    if (!(egress->has_deadlines & 1U << priority))
        return priority;
    const struct frame *head = egress->queues[priority].frames.head;
    if (head->trailer->run_end != head)
        head->next->trailer->run_end = head->trailer->run_end;
    else if (deadline_of(head->next) == NEVER)
        egress->has_deadlines &= ~(1U << priority);
    return priority;
}
