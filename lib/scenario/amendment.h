/* Changes to the switches' settings of a scenario that is running. */
#pragma once

#include "core/list.h"
#include "scenario/scenario.h"

/* What was there before. Free `replaced.items`. */
struct amendment {
    struct list replaced;
    bool touches_pfc;
};

/*
 * `changes` is {path: value}, taken in order. Each holds for all that it names, whatever overrides
 * the scenario gave. A failure leaves the scenario as it was.
 */
int amendment_apply(struct amendment *amendment, struct scenario *scenario, json_t *changes,
                    struct problem *problem);

void amendment_undo(struct amendment *amendment);
