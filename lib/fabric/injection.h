/* Faults that are added to a fabric while it runs. Call these while no shard does. */
#pragma once

#include "fabric/fabric.h"

/*
 * `scenario` is the fabric's own, and gains the fault at the end of its list. The fault's `start`
 * and `end` count from now.
 */
int injection_add(struct fabric *fabric, struct scenario *scenario, json_t *fault,
                  struct problem *problem);

/* Ends any of the scenario's faults. False if it had ended. */
bool injection_clear(struct fabric *fabric, struct fault_spec *fault);

/* An added fault has no end, so whoever added it may yet clear it, and no stall is for good. */
bool injection_may_be_cleared(const struct fabric *fabric);
