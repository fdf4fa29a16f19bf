/*
 * A scale-up domain, such as NVLink's: a lossless crossbar beside the network. It is not Ethernet,
 * so it carries no frames. Its flows are fluid, and share each host's bandwidth max-min fairly.
 */
#pragma once

#include "core/event.h"
#include "workload/start_list.h"

/* One direction of a host's link to the crossbar. */
struct scale_up_link {
    double spare; /* these two while bandwidth is being shared out */
    uint32_t claims;
    double asked; /* room in which to add up a workload's bytes */
};

struct flow;

struct scale_up_transfer {
    struct scale_up_domain *domain;
    struct flow *flow;
    struct scale_up_link *out, *in;
    struct scale_up_transfer *next, *next_unsettled;
    int64_t asked; /* of it in all */
    double left;   /* bytes, when the domain last changed */
    double rate;   /* bytes a picosecond */
    picos end;     /* at that rate */
};

struct scale_up_domain {
    double bandwidth; /* bytes a picosecond */
    picos latency, changed, next_change;
    const picos *present; /* the time for which progress is read */
    struct start_list waiting;
    struct scale_up_transfer *moving;
    struct event change;
    bool is_changing;
};

void scale_up_init(struct scale_up_domain *domain, struct event_queue *events, int64_t bandwidth,
                   picos latency, const picos *present);

/* Has it move so many more bytes, from its flow's `start`. It must be at rest. */
void transfer_schedule(struct scale_up_transfer *transfer, int64_t bytes);
void transfer_cancel(struct scale_up_transfer *transfer, picos now);

int64_t transfer_delivered(const struct scale_up_transfer *transfer);
