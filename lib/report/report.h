/* A run or a comparison as one HTML page, which needs no other file and runs no script. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/*
 * `comparison` is as `compare --json` prints it; a run alone is {"variants": [{"result": ...}]}.
 * A result without a recording has no topology and no charts over time. `source` names the
 * scenario. False if memory was short.
 */
bool report_print(FILE *out, const json_t *comparison, const char *source);

/* Takes the recording out of each variant's result, as it is no part of what --json prints. */
void report_remove_recordings(json_t *comparison);
