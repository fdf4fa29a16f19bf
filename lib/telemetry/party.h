#pragma once

#include "fabric/waiting.h"

/* `from` and `to`, and of the workload's traffic its `flow` or `item`, and its `name`. */
json_t *party_describe(const struct scenario *scenario, const struct party *party);
