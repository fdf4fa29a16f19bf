/*
 * A frame is a sequel if it differs from the one before it in its line only as the next packet of
 * a message does: see wire/sequel.h. Whatever a node has just decided for a frame holds for its
 * sequels, so a node that runs ahead times such a train and spares itself the rest. Any other
 * handling ends a frame's being a sequel.
 */
#pragma once

#include "core/port.h"

/* Sees further than a node can. */
struct outlook {
    /* No pause is under way near the node, and none can be sent before the present run ends. */
    bool (*is_calm)(const struct outlook *outlook);
};

/* For `in_port`, which a switch overwrites. */
#define SEQUEL UINT16_MAX

static inline bool frame_is_sequel(const struct frame *frame)
{
    return frame->in_port == SEQUEL;
}

/* Whether the line begins with a sequel that is due by `until`. */
static inline bool train_follows(const struct frame_queue *line, picos until)
{
    return line->head && frame_is_sequel(line->head) && line->head->time <= until;
}

/* What an edge has decided. */
static inline void train_inherit(struct frame *sequel, const struct frame *leader)
{
    sequel->destination = leader->destination;
    sequel->flow = leader->flow;
    sequel->flags = leader->flags;
}

/* Whether `frame` was the last thing sent, and the port will send the next just as it did that. */
static inline bool train_may_follow(const struct port *port, const struct frame *frame, picos now)
{
    const struct frame_queue *sent = &port->link.in_flight.frames;
    return link_is_plain(&port->link) && sent->head && sent->tail == frame &&
           !(port->waiting || port->has_control || port->is_shaped || port->credits) &&
           now >= port->held_until;
}

/*
 * After train_may_follow: sends sequels from the head of `line`, each at its own time, while that
 * is not after `until` and finds the link free. Returns how many.
 */
uint64_t train_send(struct port *port, struct frame_queue *line, picos until);
