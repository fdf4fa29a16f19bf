/*
 * Which shard each node belongs to. Attached hosts are in shard 0, and hosts that share a namespace
 * are together. No result depends on the rest, only the speed.
 */
#pragma once

#include "fabric/fabric.h"

/* Once the shards exist. False when memory is short. */
bool placement_choose(struct fabric *fabric);

struct shard *placement_of_switch(const struct fabric *fabric, uint32_t index);
struct shard *placement_of_host(const struct fabric *fabric, uint32_t index);

/* However long the links are. */
picos placement_longest_window(const struct scenario *scenario);

/* The most by which one node may be ahead of another: the lookahead, unless that is very long. */
picos placement_window(const struct fabric *fabric);
