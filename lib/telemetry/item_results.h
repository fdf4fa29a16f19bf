/* Each item of the workload as a whole: its time, its fairness, and percentiles by flow size. */
#pragma once

#include "fabric/fabric.h"
#include "telemetry/rows.h"

json_t *item_results(const struct fabric *fabric, enum row_form form);
