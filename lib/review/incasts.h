/* Senders that fill a queue before any of them can have heard of it. */
#pragma once

#include "fabric/fabric.h"

/* False when memory is short. */
bool incasts_warn(const struct fabric *fabric, json_t *warnings);
