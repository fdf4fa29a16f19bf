/* Warns about a fabric that will not behave as its settings seem to promise. */
#pragma once

#include "fabric/fabric.h"

/* Both append to a list of warnings: one before a run, the other after a live one. */
void design_check(const struct fabric *fabric, json_t *warnings);
void design_check_in_hindsight(const struct fabric *fabric, json_t *warnings);
