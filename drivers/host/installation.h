/*
 * Where the rest of rocelab is. All is found from the running command, so that a build folder and
 * an installed prefix can both be moved.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "core/problem.h"

/* `driver` is "verbs" or "clock". */
int installation_find_library(const char *driver, char path[PATH_MAX], struct problem *problem);

/* The folder with config/, doc/ and testbed/. False if the command is not an installed one. */
bool installation_find_shared(char path[PATH_MAX]);

/* Where that folder was configured to go, for pages that are written before it is there. */
extern const char installation_configured_shared[];
