/* Finds, among known names, the one that a slip of the pen was meant to be. */
#pragma once

#include <stddef.h>

#include "core/problem.h"

struct spelling {
    const char *typed;
    const char *nearest; /* NULL while none is near */
    size_t distance;
};

/* `name` must outlive the search. */
void spelling_try(struct spelling *spelling, const char *name);

/* Adds "; did you mean …?" to the problem if a name was near. Returns -1. */
int spelling_suggest(const struct spelling *spelling, struct problem *problem);
