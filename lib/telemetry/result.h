/* What a run did, as JSON. */
#pragma once

#include "fabric/fabric.h"
#include "telemetry/rows.h"
#include "telemetry/totals.h"

enum {
    RESULT_VERSION = 1
};

/* The member of a result that holds its recording, if it was run for a report. */
#define RECORDING_KEY "recording"

/* Adds the run's own warnings to `warnings`, which the result then shares. */
json_t *result_build_as(struct fabric *fabric, json_t *warnings, enum row_form form);

static inline json_t *result_build(struct fabric *fabric, json_t *warnings)
{
    return result_build_as(fabric, warnings, ROWS_WHOLE);
}

/* All of the fabric's losses, inside the model and out. */
struct drops result_drops(const struct fabric *fabric);

/* Lost while waiting for the link, on it, or on arrival at its far end. */
struct drops result_drops_of(const struct fabric *fabric, uint32_t direction);

/* Fills zeroed `values`, but for the time of the first drop. `drops` are all of them. */
void result_totals(const struct fabric *fabric, const struct drops *drops, uint64_t values[TOTALS]);

/* {reason: frames} for the reasons from `first` up to `end` that occurred. */
json_t *result_drop_reasons(const struct drops *drops, enum drop_reason first,
                            enum drop_reason end);

/* Of a result, or of one of its flows. */
void result_set_status(json_t *result, enum run_status status);
bool result_succeeded(const json_t *result);
