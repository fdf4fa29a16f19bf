/* Shortest paths between switches, and the one tree that floods follow. */
#pragma once

#include "fabric/fabric.h"

/* Fails if some switch cannot reach another. */
int routes_build(struct fabric *fabric, struct problem *problem);

/* The lowest rate on the path that a flow's frames take. */
int64_t routes_bottleneck(const struct fabric *fabric, const struct raw_flow *flow);
