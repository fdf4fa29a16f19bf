/*
 * Which nodes have an event queue of their own (see core/shard.h): those that nothing but their
 * links can affect. No result depends on it, only the speed.
 */
#pragma once

#include "fabric/fabric.h"

/* For shard_init. Zero if the scenario needs all nodes in step, or would gain nothing. */
picos node_queues_window(const struct scenario *scenario);

/* After placement_choose. False when memory is short. */
bool node_queues_choose(struct fabric *fabric);

struct home node_queues_of_switch(const struct fabric *fabric, uint32_t index);
struct home node_queues_of_host(const struct fabric *fabric, uint32_t index);
