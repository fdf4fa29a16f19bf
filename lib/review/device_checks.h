#pragma once

#include "fabric/fabric.h"

/* Warns of switches that their chips could not be, and of credits that cannot fill a port. */
void device_check(const struct fabric *fabric, json_t *warnings);
