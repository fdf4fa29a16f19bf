/* A run in the formats of the HPCC family's ns-3, for the scripts that read those. */
#pragma once

#include <stdio.h>

#include "fabric/fabric.h"

struct hpcc_log {
    struct fabric *fabric;
    struct pause_tap *taps; /* by direction */
    uint32_t *numbers;      /* of the hosts, and then of the switches */
};

/* Before the first event, in the fabric's memory. False when that is short. */
bool hpcc_log_start(struct hpcc_log *log, struct fabric *fabric);

/* Once, at the end. False if memory was short, and lines are missing. */
bool hpcc_log_write(struct hpcc_log *log, FILE *completions, FILE *pauses);
