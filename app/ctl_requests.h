/* What `ctl` can ask: how each request is made from the command line, and its answer shown. */
#pragma once

#include <stdio.h>

#include "options.h"

struct request {
    const char *name; /* NULL ends the table */
    /* NULL if the answer is the result of a run that has ended. */
    void (*print)(FILE *out, const json_t *answer);
    /* Adds its keys. NULL if it has none. */
    int (*fill)(const struct options *options, json_t *request, struct problem *problem);
    uint64_t accepts;
    const char *keys_under; /* for completion: where in a scenario its keys are; or NULL */
};

extern const struct request ctl_requests[];
