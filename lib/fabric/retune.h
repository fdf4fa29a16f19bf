/* Changes switches' settings while frames are in them. */
#pragma once

#include "fabric/fabric.h"

/*
 * While no shard runs. `scenario` is the fabric's own, and `changes` is {path: value}. All of them
 * are made, or none.
 */
int fabric_retune(struct fabric *fabric, struct scenario *scenario, json_t *changes,
                  struct problem *problem);

/* After a fault has made some link longer: automatic headroom covers that, if it fits. */
void fabric_review_headroom(struct fabric *fabric);
