/* Routes on which lossless buffers can come to wait for each other in a cycle. */
#pragma once

#include "fabric/fabric.h"

/* Looks at the first routes, and at those after the scenario's outages. False if memory is short.
 */
bool cycles_warn(const struct fabric *fabric, json_t *warnings);
