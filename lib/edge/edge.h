/*
 * The host side of a link whose host is not ours. A veth or a guest has no line rate and ignores
 * pauses, so the edge queues what it sends, serialises it, and obeys pauses on its behalf.
 */
#pragma once

#include "core/classify.h"
#include "core/port.h"
#include "edge/counters.h"
#include "edge/mac_table.h"
#include "edge/observer.h"
#include "edge/symptoms.h"
#include "workload/raw.h"

/* The driver's side. */
struct edge_driver {
    /* Takes a frame for the host. */
    void (*deliver)(struct edge_driver *driver, struct frame *frame, picos now);
    /* Optional. Takes as many as it likes of the sequels that are due; returns how many. */
    uint32_t (*deliver_train)(struct edge_driver *driver, struct frame_queue *line, picos until);
    /* Optional, for a source that waits to be asked: the edge could take another frame. */
    void (*invite)(struct edge_driver *driver, picos now);
    /* The source can be left waiting, so the edge never overflows. */
    bool can_push_back;
};

/* What all the edges of a fabric have in common. */
struct edge_commons {
    uint32_t max_frame;
    struct mac_table macs;
    struct observer *observer;
    struct raw_flow *raw_flows;
};

struct edge {
    struct port port;
    struct edge_commons *commons;
    const struct classes *classes;
    struct edge_driver *driver;
    uint32_t host;
    int64_t queue_limit;
    uint32_t expected;                       /* frames accepted whose time has not yet come */
    uint32_t expected_pauses, longest_frame; /* among those, and so far */
    uint64_t order,
        next_in_order; /* of the next to be queued, and of the one after the last sent */
    const struct mac_entry *recent_source, *recent_destination;
    picos longest_wait; /* of a frame, for the link */
    struct port *far;   /* these two if the edge runs ahead */
    picos lookahead;
    const struct outlook *outlook; /* if it may run further; or NULL */
    struct delay_line arrivals;
    struct link_watcher *watcher; /* of what the host sends, pauses too; or NULL */
    struct port *sink;            /* or NULL */
    struct stand_in *stand_in;    /* or NULL */
    struct symptoms symptoms;
    struct frame_queue queues[PRIORITIES];
    uint64_t counters[EDGE_COUNTERS];
};

/* The default queue is short where the source can wait instead, and long where it cannot. */
int64_t edge_queue_limit(int64_t setting, bool can_push_back);

/* `queue_limit` may be AUTOMATIC. The caller then sets `classes`. */
void edge_init(struct edge *edge, struct edge_commons *commons, struct shard *shard, uint32_t host,
               int64_t queue_limit);

/*
 * Puts a modelled NIC beside the host, on its link. Frames for that port's MAC go no further. The
 * edge's own port is connected already.
 */
void edge_add_sink(struct edge *edge, struct port *sink);

void edge_attach(struct edge *edge, struct edge_driver *driver);

/*
 * Lets one event handle several of the host's frames, each at its own time, as far ahead as no
 * pause from `far` can reach the edge. fabric/run_ahead.h says when.
 */
void edge_run_ahead(struct edge *edge, struct port *far);

/* Undoes that, between events. */
void edge_keep_in_step(struct edge *edge);

/*
 * Takes a list of frames from the host, with `bytes`, `handle`, `length` and `time` set. No time is
 * earlier than the model's, nor than the previous frame's.
 */
void edge_accept_all(struct edge *edge, struct frame *first);

static inline void edge_accept(struct edge *edge, struct frame *frame)
{
    frame->next = NULL;
    edge_accept_all(edge, frame);
}

/* Counts a frame from the host that could not be accepted. */
static inline void edge_refuse(struct edge *edge, enum drop_reason reason, uint32_t length,
                               picos now)
{
    drops_count(&edge->port.link.drops, reason, length, now);
}

/* Counts a frame for the host that the driver could not pass on. */
static inline void edge_undelivered(struct edge *edge, enum drop_reason reason, uint32_t length,
                                    picos now)
{
    drops_count(&edge->port.refused, reason, length, now);
}

static inline bool edge_is_full(const struct edge *edge)
{
    return edge->port.queued.level >= edge->queue_limit;
}

/* The rest is for its stand-in, and for running ahead. */

void edge_arrive(void *context, struct frame *frame, picos now);
void edge_receive(struct port *port, struct frame *frame, picos now);

void edge_use_stand_in(struct edge *edge, struct stand_in *stand_in);

/* Counts a frame of the host's as waiting at the edge. False if it had to drop it. */
bool edge_admit(struct edge *edge, struct frame *frame, picos now);
void edge_discharge(struct edge *edge, const struct frame *frame, picos now);

/* First come, first served, except that a paused priority holds up no other. */
void edge_line_up(struct edge *edge, struct frame *frame, picos now);
struct frame *edge_take_oldest(struct port *port, unsigned ready, picos now);

static inline unsigned edge_priorities_in_line(const struct edge *edge)
{
    unsigned priorities = 0;
    for (unsigned priority = 0; priority < PRIORITIES; priority++)
        priorities |= (unsigned)(edge->queues[priority].head != NULL) << priority;
    return priorities;
}

/* Hands a frame to the host. */
void edge_deliver(struct edge *edge, struct frame *frame, picos now);
