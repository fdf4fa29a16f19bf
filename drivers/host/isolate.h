/* Runs a job in a process of its own, as each live run needs: DPDK starts only once in each. */
#pragma once

#include <jansson.h>

#include "core/problem.h"

typedef json_t *isolated_job(const void *argument, struct problem *problem);

/* Returns what the job did. A request to stop is passed on to it, and back from it. */
json_t *isolate(isolated_job *job, const void *argument, struct problem *problem);
