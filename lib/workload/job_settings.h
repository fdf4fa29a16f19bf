/* Collectives and training jobs as a scenario gives them. See scenario/job_tables.c. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "core/time.h"
#include "workload/collective_settings.h"

enum placement {
    PLACEMENT_PACKED,
    PLACEMENT_FRAGMENTED,
    PLACEMENT_RANDOM,
};

struct sweep_settings {
    int64_t max_bytes, factor, iterations, warm_up;
};

struct parallelism {
    int64_t size, bytes;
    int64_t per_layer; /* TP */
    double skew;       /* these two EP */
    bool relays;
};

struct data_parallelism {
    int64_t size, bytes, buckets;
    picos overlap; /* or AUTOMATIC */
    bool sharded;
};

struct cross_site_settings {
    int64_t sites, every;
    double compression;
};

struct storage_settings {
    json_t *hosts;     /* only while reading */
    int64_t bandwidth; /* of a network of its own, for each rank; or 0 */
    int64_t dscp, input;
};

struct checkpoint_settings {
    int64_t every, bytes;
    bool blocking;
};

struct training_settings {
    int64_t steps, layers, microbatches;
    picos compute;
    double forward_share, jitter;
    struct parallelism tp, cp, ep, pp;
    struct data_parallelism dp;
    struct cross_site_settings cross_site;
    struct storage_settings storage;
    struct checkpoint_settings checkpoint;
    picos watchdog, restart_delay;
    int64_t restarts;
    double flops, peak_flops, price;
    int64_t run_steps;
};

struct job_settings {
    json_t *ranks; /* only while reading */
    int placement; /* enum placement */
    struct collective_settings collective;
    struct sweep_settings sweep;
    struct training_settings training;
};
