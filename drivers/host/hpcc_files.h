/* The files of --hpcc. A zeroed one may be closed. */
#pragma once

#include "host/outputs.h"
#include "telemetry/hpcc_log.h"

struct hpcc_files {
    struct hpcc_log log;
    struct output *completions, *pauses;
};

int hpcc_files_open(struct hpcc_files *files, struct fabric *fabric, const char *folder,
                    struct outputs *outputs, struct problem *problem);

/* Writes them. False, with a warning, if that could not be done in full. */
bool hpcc_files_close(struct hpcc_files *files, json_t *warnings);
