/* A level, such as a queue's depth, with its maximum and its distribution over time. */
#pragma once

#include <stddef.h>

#include "core/time.h"

enum {
    GAUGE_STEP_BITS = 6, /* 64 buckets to each power of two */
    GAUGE_LEVEL_BITS = 40,
    GAUGE_BUCKETS = (GAUGE_LEVEL_BITS - GAUGE_STEP_BITS + 1) << GAUGE_STEP_BITS,
};

struct gauge {
    int64_t level, highest; /* since the last gauge_take_peak */
    picos changed;
    picos *time_at; /* GAUGE_BUCKETS of them; time at level zero is the remainder */
    size_t bucket;  /* of `level` */
    picos started;
    int64_t earlier_highest;
};

static inline unsigned gauge_bucket(int64_t level)
{
    int shift = 63 - __builtin_clzll((uint64_t)level | 1U << GAUGE_STEP_BITS) - GAUGE_STEP_BITS;
    return (unsigned)((shift << GAUGE_STEP_BITS) + (level >> shift));
}

static inline void gauge_add(struct gauge *gauge, int64_t change, picos now)
{
    gauge->time_at[gauge->bucket] += now - gauge->changed;
    gauge->changed = now;
    gauge->level += change;
    gauge->bucket = gauge_bucket(gauge->level);
    __builtin_prefetch(&gauge->time_at[gauge->bucket], 1);
    if (gauge->level > gauge->highest)
        gauge->highest = gauge->level;
}

static inline int64_t gauge_highest(const struct gauge *gauge)
{
    return gauge->highest > gauge->earlier_highest ? gauge->highest : gauge->earlier_highest;
}

/* The highest level since the last call. */
int64_t gauge_take_peak(struct gauge *gauge);

/* Forgets everything before `now`. */
void gauge_restart(struct gauge *gauge, picos now);

/* The level not exceeded for `share` of the time up to `now`, at most 1.6 % too high. */
int64_t gauge_percentile(const struct gauge *gauge, double share, picos now);
