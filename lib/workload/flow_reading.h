/* Where a flow stands, and what it waits for. None of these changes it. */
#pragma once

#include "workload/flow.h"

/* Of its queue pairs together. */
struct flow_reading {
    int64_t rate;   /* that congestion control allows, up to its link's */
    int64_t window; /* or UNLIMITED */
    int64_t in_flight, retransmitted_bytes, timeouts;
    picos rtt; /* the longest of their latest, or zero */
};

struct flow_reading flow_read(const struct flow *flow, picos now);

/* It has tried very often in vain, and no limit will end that. */
bool flow_is_hopeless(struct flow *flow, picos now);

/* It has been given its start, or a job's messages, and is not through with them. */
bool flow_is_under_way(const struct flow *flow);

struct flow_wait {
    char text[160];
};

/* What a flow that has not ended waits for, in words. */
struct flow_wait flow_waits_for(struct flow *flow, picos now);
