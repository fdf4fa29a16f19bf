/* Gives each switch its settings: `switch`, then `tiers`, `switches` and `ports`, in that order. */
#pragma once

#include "scenario/scenario.h"

/* After the topology is built. */
int overrides_read(struct scenario *scenario, struct reader reader);

/* That settings which are each in range fit together. */
int overrides_check(const struct switch_settings *settings, const char *place,
                    struct problem *problem);

bool switch_is_of_tier(const struct switch_spec *node, const char *tier);
int overrides_find_tier(const struct scenario *scenario, const char *tier, const char *place,
                        struct problem *problem);

/* The switches' ports that "a->b" or "a<->b" names. Returns how many, or -1. */
int overrides_find_ports(const struct scenario *scenario, const char *name, const char *place,
                         uint32_t directions[2], struct problem *problem);
