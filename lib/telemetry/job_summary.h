/* Collectives, training jobs and inference, in text. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* The order in which it shows a job's `barriers`. */
int job_summary_slowest_first(const json_t *a, const json_t *b);

/* Ends with an empty line, unless it has nothing to print. */
void job_summary_print(FILE *out, const json_t *result);
