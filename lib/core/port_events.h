/*
 * The two events that a frame causes at a port. An owner that passes its own function to these gets
 * a handler with no indirect call in it.
 */
#pragma once

#include "core/pause_trace.h"
#include "core/port.h"

/* Their rare parts. */
void port_hear_pause(struct port *port, struct frame *frame, picos now);
void port_serve_with_care(struct port *port, picos now);

/* `event` is that of a delay line of the link towards the port. */
static ALWAYS_INLINE void port_arrive(struct event *event, picos now, port_receiver *receive)
{
    struct delay_line *line = CONTAINER_OF(event, struct delay_line, event);
    struct frame *frame = delay_line_take(line);
    if (RARELY(frame->headers.layers & LAYER_PAUSE))
        port_hear_pause(line->context, frame, now);
    else
        receive(line->context, frame, now);
}

static ALWAYS_INLINE void port_send_next(struct port *port, unsigned held, picos now,
                                         port_source *next)
{
    struct frame *frame = NULL;
    while (!frame && (port->waiting & ~held))
        frame = next(port, port->waiting & ~held, now);
    if (!frame)
        return;
    if (RARELY(port->traced) && (port->traced & 1U << frame->priority))
        pause_trace_note(port, frame, now);
    port_send_data(port, frame, now);
}

/* `event` is the port's `wake`. */
static ALWAYS_INLINE void port_serve(struct event *event, picos now, port_source *next)
{
    struct port *port = CONTAINER_OF(event, struct port, wake);
    if (RARELY(now < port->held_until || port->has_control)) {
        port_serve_with_care(port, now);
        return;
    }
    if (USUALLY(now >= port->link.busy_until))
        port_send_next(port, 0, now, next);
    /* An idle port has no event: the next frame finds the link free and starts at once. */
    if (port->waiting || port->has_control)
        event_arm(event, port->link.busy_until);
    else if (RARELY(event_is_pending(event)))
        event_cancel(event);
}
