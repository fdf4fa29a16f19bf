/*
 * The file of --report. It is opened before the runs, and keeps what it held until there is a
 * whole page to put in its place. For a comparison:
 *
 *   report_file_open, and run each variant's first seed with `experiment.records` set;
 *   report_file_write; report_remove_recordings; print; report_file_close.
 */
#pragma once

#include "host/outputs.h"
#include "report/report.h"

struct report_file {
    const char *source;
    struct outputs outputs;
    struct output *page; /* NULL if no report is wanted */
};

/* `path` is NULL if no report is wanted. `source` is the scenario's file, or what to call it. */
int report_file_open(struct report_file *file, const char *path, const char *source,
                     struct problem *problem);

/* Once. It does nothing if no report is wanted. False, with a warning, if it could not. */
bool report_file_write(struct report_file *file, const json_t *comparison, json_t *warnings);

/* Even after a failure. */
void report_file_close(struct report_file *file);
