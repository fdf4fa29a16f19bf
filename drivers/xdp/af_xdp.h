/* The state of an af_xdp port: af_xdp.c moves its frames, and report.c speaks for it. */
#pragma once

#include "dpdk/live_port.h"
#include "xdp/sender.h"
#include "xdp/steering.h"

/* What the kernel has counted since the port was opened. */
struct xdp_counts {
    struct steer_counts program;
    uint64_t ring_losses; /* frames that found no free chunk */
    uint64_t rejected;    /* chunks that it would not send */
};

struct xdp_state {
    struct netdev netdev;
    struct steering steering;
    struct queue *queues;
    struct queue **waiting; /* room for a list of them */
    uint32_t queue_count;
    struct sender sender;
    int poller;
    uint32_t mtu;
    bool takes_all, has_run;
    bool is_gone; /* the interface was removed, or left the namespace */
    struct kernel_link link;
    int64_t real_minus_monotonic; /* ns */
    struct xdp_counts counts, counts_at_start;
    uint64_t missed_at_start;
};

void xdp_warn_at_start(const struct live_port *port, const struct scenario *scenario,
                       json_t *warnings);

void xdp_report(struct live_port *port, const struct fabric *fabric, json_t *attachment,
                json_t *warnings);
