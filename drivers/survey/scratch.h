/* A folder for all that trials leave, so that the user's own `exec` never finds their fabrics. */
#pragma once

#include <limits.h>
#include <stdbool.h>

struct scratch {
    char path[PATH_MAX]; /* empty if there is no room anywhere */
    /* If not, fabrics could not use their usual folder, and trials are to fail as they would. */
    bool holds_fabrics;
};

void scratch_make(struct scratch *scratch);

/* In a trial's process. */
void scratch_adopt(const struct scratch *scratch);

void scratch_remove(const struct scratch *scratch);
