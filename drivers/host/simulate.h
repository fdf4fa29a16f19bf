/* Runs a fabric in virtual time, one thread to a shard, in windows as long as the lookahead. */
#pragma once

#include "fabric/fabric.h"

int simulate(struct fabric *fabric, struct problem *problem);
