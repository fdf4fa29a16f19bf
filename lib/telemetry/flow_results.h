/* What became of each flow. */
#pragma once

#include "fabric/fabric.h"
#include "telemetry/rows.h"

/* In the order of the workload. */
json_t *flow_results(struct fabric *fabric, enum row_form form);

/* Warns of flows that failed or stalled, and of skipped items. True if any failed or was skipped.
 */
bool flow_results_warn(struct fabric *fabric, json_t *warnings);

/* Of an item that has not been released, or of one of its flows: `status`, and the reason. */
void flow_results_explain_hold(json_t *entry, const struct fabric *fabric,
                               const struct workload_item *item);

/* The time from which statistics count. */
static inline picos measured_from(const struct fabric *fabric)
{
    return fabric->course.measuring ? fabric->scenario->measure_from : 0;
}

/* NEVER unless it completed. */
static inline picos flow_completion_time(const struct flow *flow)
{
    return flow->ended == NEVER || flow->error != WORK_OK ? NEVER : flow->ended - flow->start;
}

/* What a failed flow had sent can still arrive, so it counts as running to the end. */
static inline picos flow_counts_until(const struct fabric *fabric, const struct flow *flow)
{
    return flow_completion_time(flow) == NEVER ? fabric->course.time : flow->ended;
}

/* Payload bits a second, while it ran and was measured; NAN if it never was. */
double flow_goodput(const struct fabric *fabric, const struct flow *flow);

/* Its completion time over what it would take alone; NAN unless it completed. */
double flow_slowdown(const struct flow *flow);

/* For one that has a deadline: it has failed, or had not completed by then. */
bool flow_has_missed_deadline(const struct fabric *fabric, const struct flow *flow);
