/* Microbursts, in a result and in its summary. */
#pragma once

#include <stdio.h>

#include "fabric/fabric.h"

/* `microbursts`, `microburst_count` and `microburst_threshold_bytes`. */
void burst_results_add(json_t *result, const struct fabric *fabric);

void burst_summary_print(FILE *out, const json_t *result);
