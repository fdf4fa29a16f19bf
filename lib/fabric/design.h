/* Warns about a fabric that will not behave as its settings seem to promise. */
#pragma once

#include "fabric/fabric.h"

/* Appends to a list of warnings. */
void design_check(const struct fabric *fabric, json_t *warnings);
