/* Scenarios from other tools' files. doc/import.md says what each format keeps. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "core/problem.h"

struct import_file {
    const char *name; /* for messages */
    char *text;       /* decoded, and ending with a null; reading cuts it up */
    size_t length;
};

struct import {
    struct import_file *files;
    size_t file_count;
    json_t *changes; /* its keys are the paths that the caller will set; may be NULL */
    json_t *scenario;
    json_t *notes; /* sentences: what was assumed, and what was not carried over */
    struct problem *problem;
};

struct importer {
    const char *name;
    int (*read)(struct import *import);
};

/* NULL if there is none of that name. */
const struct importer *importer_find(const char *name, struct problem *problem);

/*
 * Sets `scenario` and `notes`, which are the caller's to free even after a failure. The scenario
 * has not been checked.
 */
int import_run(const struct importer *importer, struct import *import);
