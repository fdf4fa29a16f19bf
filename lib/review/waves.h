/* The workload as waves: what sets out together, and so competes for links and buffers. */
#pragma once

#include "fabric/fabric.h"

/* Less than this is lost among ACKs and uneven hashing. */
#define LEAST_SLOWDOWN 1.05

/* What one queue pair, raw flow or stream of a collective has to send. */
struct sending {
    const struct workload_item *item; /* NULL if it is only supposed */
    const struct stripe *stripe;      /* NULL unless a queue pair sends it */
    const struct headers *headers;
    uint32_t from, to;
    uint32_t gate; /* 0, or 1 + the item, if that waits for another */
    picos start, round_trip;
    double bytes;            /* on the wire */
    double rate;             /* the most, in bits a second */
    double window;           /* the most payload in flight; may be infinite */
    bool waits_for_messages; /* its window opens only when a whole one is through */
};

struct wave {
    struct sending *sendings; /* a judge may reorder them */
    size_t count;
};

bool sendings_share_paths(const struct scenario *scenario, const struct sending *a,
                          const struct sending *b);

/* As the subject of a sentence. */
struct phrase wave_describe(const struct scenario *scenario, struct wave wave);

/* True to be shown no more. */
typedef bool wave_judge(void *context, struct wave wave);

/*
 * All are false when memory is short. The first shows the flows that start within a round trip
 * of each other, but for Poisson arrivals and jobs. The second shows each operation of each job,
 * and the third all the flows of each Poisson item.
 */
bool waves_of_flows(const struct fabric *fabric, wave_judge *judge, void *context);
bool waves_of_jobs(const struct fabric *fabric, wave_judge *judge, void *context);
bool waves_of_arrivals(const struct fabric *fabric, wave_judge *judge, void *context);
