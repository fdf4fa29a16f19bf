/*
 * Watches the links that faults take down. One that has stayed down for `reconvergence` is
 * withdrawn from the routes, and one that has stayed up for as long is taken back. It has
 * milestones and no events, so a link that flaps for ever keeps no run alive.
 */
#pragma once

#include "fabric/fabric.h"

/* Once there are routes, and before flows are fitted to them. False when memory is short. */
bool outages_start(struct fabric *fabric);

/* For a fault that is added or changed in the run. The first is false when memory is short. */
bool outages_watch(struct fabric *fabric, const struct fault_spec *fault);
void outages_review_at(struct fabric *fabric, picos time);

/* NEVER if nothing is left to watch. */
picos outages_next_review(const struct fabric *fabric);

void outages_review(struct fabric *fabric, picos now);

/* The last time at which a fault or a change of routes gives flows a new chance; or 0. */
picos outages_last_hope(const struct fabric *fabric);

/* It takes down both directions of a link between switches, or more. */
bool fault_severs_trunk(const struct scenario *scenario, const struct fault_spec *fault);

void outages_warn(const struct fabric *fabric, json_t *warnings);
