/* A scenario's nodes and links, assembled and spread over shards. */
#pragma once

#include "edge/edge.h"
#include "scenario/scenario.h"
#include "switch/switch.h"
#include "workload/flow.h"

enum run_status {
    RUN_GOING,
    RUN_COMPLETE,
    RUN_STOPPED,
    RUN_STALLED,
    RUN_FAILED,
};

/* Where a run has got to. course.h moves it on. */
struct course {
    enum run_status status;
    picos time; /* everything up to and including it has been handled */
    bool measuring;
    picos stall_period, next_stall_check;
    uint64_t flow_progress, raw_progress;
    uint64_t naks, naks_when_moved; /* that flows have heard */
    picos flows_last_moved, raw_last_moved, next_search;
    uint32_t flows_ended;      /* all those before this one have */
    uint32_t raw_flows_landed; /* likewise, of the foreground's frames */
    picos longest_trip;
    struct sampler *sampler;
};

/* Where the workload's items have got to. agenda.h moves it on. */
struct agenda {
    struct agenda_entry *entries;
    uint32_t foreground_left;
    picos done_at;
};

struct fabric;

/* Looks at the whole fabric at times of its choice, and changes nothing. */
struct sampler {
    picos next;
    void (*sample)(struct sampler *sampler, struct fabric *fabric, picos now);
};

struct modelled_host {
    struct nic nic;
    struct raw_host raw;
    struct flow_host flows;
};

/* An edge, or a modelled host. */
struct host {
    struct edge *edge;
    struct modelled_host *modelled;
    struct modelled_host *sink; /* beside an edge, for modelled flows to end in; or NULL */
};

/* Where modelled flows to the host end; NULL if none can. */
static inline struct modelled_host *host_receiver(const struct host *host)
{
    return host->modelled ? host->modelled : host->sink;
}

struct fabric {
    const struct scenario *scenario;
    uint32_t shard_count;
    struct shard *shards;
    uint8_t *homes;              /* each node's shard; placement.h reads it */
    struct event_queue **queues; /* and its events; node_queues.h reads it */
    picos lookahead;             /* how far a shard may run ahead of the earliest event anywhere */
    bool was_retuned;            /* so no threshold held throughout */
    bool has_credit_links;
    struct course course;
    struct agenda agenda;

    struct switch_node *switches;
    struct burst_log *burst_logs; /* by shard */
    struct host *hosts;
    struct port **senders; /* by direction */
    struct fault **faults; /* by the scenario's fault, and then by its direction */
    struct routing *routing;
    struct pauses *pauses;
    struct controller *controller; /* or NULL */
    struct raw_flow *raw_flows;
    struct flow *flows;
    struct flow **flows_by_start; /* by release, from the end; the last to start is in front */
    uint32_t flows_held;          /* their items have not been released, or are jobs */
    uint32_t flows_connected;
    struct job **jobs;         /* by item; NULL if the scenario has none */
    struct item_ideal *ideals; /* by item */
    struct edge_commons commons;
    struct lanes *lanes; /* or NULL, if no edge stands in for a NIC */

    uint32_t next_origin;
    struct arena arena;
};

/* For a `shard_count`: one, which handles all nodes' events strictly in order of time. */
enum {
    IN_STEP = 0
};

/*
 * Attached hosts are all in shard 0, and each needs edge_attach before the first event. The
 * fabric must stay where it is, and be released even after a failure. `shard_count` must be 1 if
 * agenda_why_one_shard gives a reason.
 */
int fabric_build(struct fabric *fabric, const struct scenario *scenario, uint32_t shard_count,
                 struct problem *problem);

/* Before any frame has bytes. */
void fabric_use_store(struct fabric *fabric, struct byte_store *store);

void fabric_release(struct fabric *fabric);

/* The switch port that sends in a direction; NULL if a host does. */
struct switch_port *fabric_switch_port(const struct fabric *fabric, uint32_t direction);

/* How far a shard has come, while none runs. */
static inline picos fabric_time_in(const struct fabric *fabric, const struct shard *shard)
{
    return MAX(fabric->course.time, shard->events.now);
}

/* Puts one direction of a fault on its link. `slot` seeds it. False when memory is short. */
bool fabric_add_fault(struct fabric *fabric, struct fault *fault, const struct fault_spec *spec,
                      uint32_t direction, uint64_t slot);

/* The most by which faults can lengthen a trip in one direction. */
picos fabric_fault_delay(const struct fabric *fabric, uint32_t direction);

/* What the port that sends in `direction` needs for each lossless group that it receives. */
int64_t fabric_headroom_needed(const struct fabric *fabric, uint32_t direction);
