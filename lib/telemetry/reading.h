/*
 * All the metrics at one moment, as bare numbers: quick to take on a worker, and then for any
 * thread to put into words while the scenario lasts.
 */
#pragma once

#include "core/list.h"
#include "telemetry/fidelity.h"
#include "telemetry/metrics.h"

/* For a value that a result would give as null. */
#define NO_VALUE UINT64_MAX

struct reading {
    const struct scenario *scenario;
    struct list rows[SUBJECTS];
};

struct reading_row {
    uint32_t labels[MOST_LABELS];
    uint64_t values[];
};

/* While no shard runs. `fidelity` may be NULL. NULL when memory is short. */
struct reading *reading_take(struct fabric *fabric, const struct fidelity *fidelity);
void reading_free(struct reading *reading);

static inline size_t reading_row_bytes(enum subject subject)
{
    return sizeof(struct reading_row) + subjects[subject].metric_count * sizeof(uint64_t);
}

static inline const struct reading_row *reading_row(const struct reading *reading,
                                                    enum subject subject, size_t index)
{
    return (const void *)((const char *)reading->rows[subject].items +
                          index * reading_row_bytes(subject));
}
