#include "core/train.h"

OUT_OF_LINE uint64_t train_send(struct port *port, struct frame_queue *line, picos until)
{
    struct link *link = &port->link;
    struct frame *leader = link->in_flight.frames.tail;
    struct frame *last = leader;
    struct frame *frame = leader->next = line->head;
    struct pacer pacer = link->pacer;
    picos busy_until = link->busy_until;
    picos delay = link->delay;
    uint32_t bytes = wire_bytes(leader->length);
    uint64_t count = 0;
    for (; frame && frame_is_sequel(frame); count++, last = frame, frame = frame->next) {
        if (RARELY(frame->time > until || frame->time < busy_until))
            break;
        busy_until = frame->time + pacer_take(&pacer, bytes);
        frame->time = busy_until + delay;
        train_inherit(frame, leader);
    }
    line->head = frame;
    last->next = NULL;
    link->in_flight.frames.tail = last;
    link->pacer = pacer;
    link->busy_until = busy_until;
    link->frames += count;
    link->bytes += count * bytes;
    return count;
}
