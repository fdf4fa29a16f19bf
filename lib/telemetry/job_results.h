/* The result's `collectives`, `jobs` and `inference`. */
#pragma once

#include "fabric/fabric.h"
#include "telemetry/rows.h"

json_t *collective_results(const struct fabric *fabric);
json_t *training_results(const struct fabric *fabric, enum row_form form);
json_t *inference_results(const struct fabric *fabric, json_t *warnings);
