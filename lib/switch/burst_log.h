/* The highest of one shard's microbursts. Which those are does not depend on the shards. */
#pragma once

#include "core/list.h"
#include "core/traffic_key.h"

enum {
    BURST_FLOWS_KEPT = 32
};

struct burst_settings {
    int64_t threshold, fall, listed;
};

struct burst_flow {
    struct traffic_key key;
    uint64_t frames, bytes;
};

struct burst {
    uint32_t direction;
    uint32_t flow_count, flows_kept;
    bool is_partial; /* it had more flows than could be told apart */
    bool has_ended;
    picos start, end, peak_time;
    int64_t peak;
    uint64_t marks, drops;
    struct burst_flow flows[]; /* the largest first */
};

struct burst_log {
    _Alignas(64) struct burst_settings settings;
    struct list kept; /* of `struct burst *`: a heap, with the least at its root */
};

/* Negative if `a` is to be listed rather than `b`. */
int burst_compare(const struct burst *a, const struct burst *b);

bool burst_log_wants(const struct burst_log *log, const struct burst *burst);

/* Takes one that it wants, from the heap. */
void burst_log_add(struct burst_log *log, struct burst *burst);

/* Also releases its memory. */
void burst_log_clear(struct burst_log *log);
