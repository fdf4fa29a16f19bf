/* The files of --series. All but opening may be called on a zeroed one. */
#pragma once

#include "host/outputs.h"
#include "telemetry/series.h"

struct series_files {
    struct series series;
    struct output *ports, *flows, *variables;
};

int series_files_open(struct series_files *files, struct fabric *fabric, const char *folder,
                      struct outputs *outputs, struct problem *problem);
void series_files_start(struct series_files *files);

/* False, with a warning, if they could not be written in full. */
bool series_files_close(struct series_files *files, json_t *warnings);
