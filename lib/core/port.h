/*
 * One end of a cable: the MAC that switches, edges and modelled hosts share. It keeps the link
 * busy with its owner's frames, and sends and obeys pauses.
 */
#pragma once

#include "core/gauge.h"
#include "core/link.h"

struct port;

/* Takes a frame that has wholly arrived. */
typedef void port_receiver(struct port *port, struct frame *frame, picos now);

/*
 * Gives the next frame from one of the priorities in `ready`, which is never empty, and keeps
 * `waiting` up to date. May return NULL, to be asked again.
 */
typedef struct frame *port_source(struct port *port, unsigned ready, picos now);

struct port_owner {
    port_receiver *receive;
    port_source *next;
    bool receives_pauses; /* as well as having the port obey them */
    /* The bytes queued in a priority. NULL for an owner that cannot tell. */
    int64_t (*backlog)(const struct port *port, unsigned priority);
    /* Optional, for speed: port_arrive with its `receive`, and port_serve with its `next`. */
    event_handler *arrive, *serve;
};

/* Hears each pause before the port obeys it, and may change which priorities are `obeyed`. */
struct pause_guard {
    void (*hear)(struct pause_guard *guard, const struct pause *pause, picos now);
};

struct port {
    struct event wake;
    struct gauge queued; /* bytes; the owner keeps it */
    const struct port_owner *owner;
    unsigned waiting; /* the priorities in which the owner has frames */
    bool is_shaped;
    bool has_control;             /* a pause or a credit frame waits for the link */
    uint8_t traced;               /* the priorities whose frames a congestion tree may concern */
    uint8_t paused;               /* the priorities that a pause has ever held */
    picos held_until;             /* by any pause, or by the shaper */
    struct link_credits *credits; /* or NULL */
    struct link link;             /* outgoing */

    struct pause to_send;
    int64_t rate; /* of its data: the link's, unless it is shaped */
    struct pacer shaper;
    picos shaped_until;
    uint64_t mac;
    uint32_t direction; /* its number in the fabric */
    unsigned obeyed;    /* priorities */
    picos response_delay;
    struct delay_line pauses_heard;
    picos paused_until[PRIORITIES];
    picos paused_since[PRIORITIES];   /* without a break */
    picos paused_time[PRIORITIES];    /* up to `paused_until` */
    uint64_t xoff_frames, xon_frames; /* sent */
    picos last_xoff;                  /* if any */
    uint64_t pauses_applied;
    struct pause_guard *guard; /* these three may be NULL */
    struct storm *storms;
    struct pause_trace *trace;
    struct drops refused; /* on arrival */
};

/* The caller sets `mac`, `obeyed` and `response_delay`, and then connects the port. */
void port_init(struct port *port, const struct port_owner *owner, struct home home);

/* For an owner that has no `arrive`, like the one before it. */
void port_change_owner(struct port *port, const struct port_owner *owner);

/* Connects one direction. `histogram` holds GAUGE_BUCKETS zeros for the sender's queue. */
void port_connect(struct port *from, struct port *to, int64_t rate, picos delay, picos *histogram);

/* Spaces its data out to `rate`, if that is lower than the link's. Its pauses do not wait. */
void port_shape(struct port *port, int64_t rate);

/* The same for a while, without changing what counts as its `rate`. UNLIMITED ends it. */
void port_limit(struct port *port, int64_t rate);

/* Call after adding to `waiting`. */
static inline void port_kick(struct port *port, picos now)
{
    if (now < port->link.busy_until && now >= port->held_until && port->waiting)
        event_arm(&port->wake, port->link.busy_until);
    else
        port->wake.handler(&port->wake, now);
}

/* Goes out ahead of all data, merged with any other pause still waiting for the link. */
void port_send_pause(struct port *port, const struct pause *pause, picos now);

/* The same for whatever its `credits` have to tell. */
void port_send_credits(struct port *port, picos now);

/* Holds a priority as a pause would, or lets it go. Kick it after the latter. */
void port_hold(struct port *port, unsigned priority, picos until, picos now);

/* Ends any pause in `priority`, and obeys no more until it is back in `obeyed`. Kick it after. */
void port_ignore_pauses(struct port *port, unsigned priority, picos now);

picos port_paused_time(const struct port *port, unsigned priority, picos now);

/* That of its most paused priority. */
picos port_longest_paused_time(const struct port *port, picos now);

static inline picos port_pause_length(const struct port *port, int64_t quanta)
{
    return time_of_bytes(quanta * PAUSE_QUANTUM_BYTES, port->link.rate);
}

static inline uint64_t port_pauses_sent(const struct port *port)
{
    return port->xoff_frames + port->xon_frames;
}

/* It has a pause for the port at the other end, or has sent one that is not yet obeyed. */
static inline bool port_has_pause_under_way(const struct port *port, const struct port *far)
{
    return port->has_control || port_pauses_sent(port) != far->pauses_applied;
}

/* Nothing waits and nothing is paused, so a new frame would leave its queue as it joined it. */
static inline bool port_is_clear(const struct port *port, picos now)
{
    return !(port->waiting | port->has_control) && now >= port->link.busy_until &&
           now >= port->held_until;
}

/* Counts a frame against the shaper and the credits. */
void port_meter(struct port *port, const struct frame *frame, picos now);

static inline void port_send_data(struct port *port, struct frame *frame, picos now)
{
    if (RARELY(port->is_shaped || port->credits))
        port_meter(port, frame, now);
    link_send(&port->link, frame, now);
}

/* Sends on a clear port. The frame counts as having been queued, with `charge`, for no time. */
static inline void port_send_at_once(struct port *port, struct frame *frame, int64_t charge,
                                     picos now)
{
    if (RARELY(charge > port->queued.highest))
        port->queued.highest = charge;
    port_send_data(port, frame, now);
}

static inline struct frame_pool *port_pool(const struct port *port)
{
    return &port->link.shard->pool;
}

/* Where all of its node's events belong. */
static inline struct event_queue *port_events(const struct port *port)
{
    return port->wake.queue;
}

static inline struct home port_home(const struct port *port)
{
    return (struct home){port->link.shard, port_events(port)};
}
