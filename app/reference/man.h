/* The man pages, made from the tables of verbs, options and settings. */
#pragma once

#include "core/problem.h"

/* `page` is a verb, "scenario", or NULL for rocelab's own. */
int man_print(const char *page, struct problem *problem);
