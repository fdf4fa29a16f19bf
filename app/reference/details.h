/*
 * Reads the rows in a verb's `details`, for its man page and for completion. A row is indented by
 * two spaces, has two or more between its term and its meaning, and goes on in lines that are
 * indented further.
 */
#pragma once

#include <stdbool.h>

#include "core/text.h"

struct details_row {
    struct phrase term; /* as in "wait, stop" or "capture FILE"; empty for any other line */
    struct phrase text; /* its meaning, or the other line */
};

/* Takes a row or a line from `*rest`, which may be NULL. False at the end. */
bool details_next(const char **rest, struct details_row *row);
