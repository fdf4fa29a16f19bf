/*
 * A flow: some bytes from one modelled host to another, over one RC queue pair or several, or
 * within a scale-up domain over none.
 */
#pragma once

#include "nic/qp.h"
#include "workload/scale_up.h"
#include "workload/settings.h"

/* The part of a modelled host that runs its flows. Its memory is all zeros. */
struct flow_host {
    struct nic *nic;
    struct domain domain;
    struct region region;
    struct start_list waiting; /* those that it requests */
    struct event launch;
    struct work *spare_messages;
    struct arena arena;
};

/* One of a flow's connections. It carries an even part of each message. */
struct stripe {
    struct flow *flow;
    struct qp *requester; /* the source, or for a READ the sink */
    struct switch_list path;
    int64_t posted_messages, completed_messages;
    int64_t arrived_messages; /* these two of a connection */
    uint32_t unused_psn;

    /* These two can be in different shards. */
    _Alignas(64) struct qp source;
    _Alignas(64) struct qp sink;
};

struct flow {
    _Alignas(64) const struct flow_spec *spec;
    struct stripe *stripes; /* all with the same settings */
    uint32_t stripe_count;
    bool is_sprayed;                    /* some switch spreads its packets one by one */
    struct scale_up_transfer *transfer; /* instead of stripes; or NULL */
    struct conduit *conduit;            /* if a job gives it its messages */
    picos round_trip;                   /* of a full packet in an idle fabric */
    int64_t path_rate;                  /* the most that its paths can carry */
    picos unloaded_time;                /* alone in the fabric, with no window to hold it */
    int64_t delivered_before_measuring;

    /* The requester's. */
    picos start;                  /* NEVER while its item waits for another */
    struct flow_watcher *watcher; /* or NULL */
    struct start_ticket ticket;
    int64_t completed_messages; /* on every stripe */
    int64_t due_messages;       /* these two with a period */
    struct event beat;
    picos ended; /* or NEVER */
    enum work_status error;
    bool has_started;
};

/* All that return bool are false when memory is short. */
bool flow_host_init(struct flow_host *host, struct nic *nic);
void flow_host_release(struct flow_host *host);

/*
 * Makes and connects its queue pairs, as if the hosts had met out of band. `stripes` is room for
 * the item's `queue_pairs`.
 */
bool flow_connect(struct flow *flow, const struct flow_spec *spec, struct stripe *stripes,
                  struct flow_host *source, struct flow_host *sink);
void flow_disconnect(struct flow *flow);

/* From QP_RESET to QP_READY_TO_SEND. */
bool flow_ready_qp(struct qp *qp, picos now);

/* It is a READ, so its sink is the requester. */
static inline bool flow_pulls(const struct flow *flow)
{
    return flow->spec->item->flow.op == WORK_READ;
}

/* The stripe that has completed the fewest messages. */
struct stripe *flow_hindmost(const struct flow *flow);

/* The doorbells of all its requesters. */
void flow_ring(struct flow *flow, picos now);

/* Of a message. The first stripes take what does not divide. */
static inline int64_t stripe_part_of(const struct stripe *stripe, int64_t length)
{
    return equal_part(length, stripe->flow->stripe_count, stripe - stripe->flow->stripes);
}

/* Has its requester begin at its `start`. */
void flow_schedule(struct flow *flow);

/* Takes the first from a list of flows, if it starts by `time`; it has then started. Or NULL. */
struct flow *flow_take_due(struct start_list *list, picos time);

/* Tells its watcher, the first time. */
void flow_end(struct flow *flow, picos now);

/* Its payload; with a period, as much as has fallen due. */
static inline int64_t flow_bytes(const struct flow *flow)
{
    const struct flow_settings *settings = &flow->spec->item->flow;
    return settings->period ? MAX(flow->due_messages, 1) * settings->message : flow->spec->bytes;
}

/* What its payload takes on the wire, sent once. */
int64_t flow_wire_bytes(const struct flow *flow);
int64_t stripe_wire_bytes(const struct stripe *stripe);

/* The same for its first packet, which is as long as any. */
int64_t flow_packet_bytes(const struct flow *flow);

static inline int64_t flow_delivered(const struct flow *flow)
{
    int64_t bytes = flow->transfer ? transfer_delivered(flow->transfer) : 0;
    for (uint32_t i = 0; i < flow->stripe_count; i++)
        bytes += flow->stripes[i].sink.delivered_bytes;
    return bytes;
}
