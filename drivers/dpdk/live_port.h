/* A port with something real behind it, and what each type of port must provide. */
#pragma once

#include <rte_mbuf.h>

#include "fabric/fabric.h"

enum {
    BURST = 128,
    OUTGOING_ROOM = 8192,
    MOST_LINK_CHANGES = 256,
};

enum link_state {
    LINK_UP,
    LINK_DOWN,
    LINK_STALLED,  /* the host is there, but takes no frames */
    LINK_MIRRORED, /* we have taken its carrier */
};

/* Of one run. link_watch.c keeps it. */
struct link_history {
    enum link_state state;
    bool kept_carrier; /* it should be mirrored, and cannot be */
    unsigned training, refusals;
    uint64_t sent_before;
    unsigned losses, change_count;
    picos first_loss;
    struct link_change {
        picos time;
        enum link_state state;
    } changes[MOST_LINK_CHANGES];
};

struct live_port;

struct port_type {
    /* Before the EAL starts. Sets `ring`, and may lower `max_frame`. */
    int (*open)(struct live_port *port, const struct scenario *scenario, struct problem *problem);
    /* Optional; once `pool` exists. */
    int (*start)(struct live_port *port, struct problem *problem);
    /*
     * Takes `most` frames, fewer only if no more are waiting. A port with timestamps fills
     * `arrivals` with CLOCK_REALTIME nanoseconds.
     */
    unsigned (*receive)(struct live_port *port, struct rte_mbuf **frames, int64_t *arrivals,
                        unsigned most);
    /* Returns how many of the first frames it sent or gave to live_port_lose. It never waits. */
    unsigned (*transmit)(struct live_port *port, struct rte_mbuf **frames, unsigned count);
    /* Optional; a hundred times a second, and at the end. */
    void (*maintain)(struct live_port *port);
    /* Optional; whether the host is there. Asked as often as `maintain` is called. */
    bool (*has_link)(struct live_port *port);
    /* Optional, likewise; whether frames that `transmit` took are lying unread. */
    bool (*is_stalled)(struct live_port *port);
    /* Optional; takes the carrier from the host, or gives it back. False if it cannot. */
    bool (*set_link)(struct live_port *port, bool up);
    /*
     * Optional; before each run on the port, after `start`. It takes up the scenario's PFC
     * settings, warns of what will not work, and counts from zero again.
     */
    void (*begin_run)(struct live_port *port, const struct fabric *fabric, json_t *warnings);
    /* Optional; after each. Adds its own counters to its entry in `attachments`, and warnings. */
    void (*report)(struct live_port *port, const struct fabric *fabric, json_t *attachment,
                   json_t *warnings);
    /* Even if `open` or `start` failed. */
    void (*close)(struct live_port *port);
    size_t state_bytes;
    bool has_timestamps, can_push_back;
    /* With timestamps: a backlog is taken a burst at a time, and the model waits for the rest. */
    bool keeps_backlog;
};

extern const struct port_type pci_port;
extern const struct port_type af_packet_port, af_xdp_port, tap_port, vhost_port, memif_port,
    memory_port;

struct live_port {
    struct edge_driver driver;
    const struct port_type *type;
    void *state; /* the type's own; zeroed */
    uint32_t host_index;
    struct edge *edge; /* the run's; NULL between runs, and by the time of `close` */
    const struct host_spec *host;
    struct rte_mempool *pool;
    uint32_t max_frame;
    int64_t link_rate;   /* of the real link, if the type knows it; else 0 */
    uint32_t ring;       /* frames that can wait for us outside */
    uint32_t held;       /* packet buffers that the type keeps for itself */
    int wake_descriptor; /* readable when frames wait; -1 if there is none */
    uint64_t received, sent, unfinished_checksums;

    /* Taken from the port and not yet stamped; room for twice the ring, and a burst. */
    struct rte_mbuf **incoming;
    int64_t *arrivals; /* by the port's clock, and then by the model's */
    unsigned incoming_count;
    uint32_t recent_length;
    picos polled, emptied, last_stamp;
    uint64_t events_when_polled;

    /* Delivered by the model and not yet sent. */
    struct rte_mbuf *outgoing[OUTGOING_ROOM];
    struct delivery {
        picos due;
        bool flooded;
    } deliveries[OUTGOING_ROOM];
    unsigned outgoing_count, outgoing_limit;
    unsigned stuck; /* the first so many have been refused once */

    struct link_history link;
};

static inline picos live_port_now(const struct live_port *port)
{
    return MAX(port->edge->port.link.shard->events.now, port->polled);
}

/* Counts and frees a frame that will not reach the host. `slot` points into `outgoing`. */
void live_port_lose(struct live_port *port, struct rte_mbuf **slot, enum drop_reason reason);

/* The edge's way to the port. Frames leave in bursts. */
void live_port_deliver(struct edge_driver *driver, struct frame *frame, picos now);
uint32_t live_port_deliver_train(struct edge_driver *driver, struct frame_queue *line, picos until);

/* Offers the port all that waits for it. */
void live_port_flush(struct live_port *port);

/* Frees, uncounted, what a run has left waiting. */
void live_port_discard(struct live_port *port);

/* For another run: forgets the last one's counts and times, and what has arrived since. */
void live_port_start_afresh(struct live_port *port);

/* Gives up on waiting frames that were due before `time`. */
void live_port_expire(struct live_port *port, picos time, enum drop_reason reason);
