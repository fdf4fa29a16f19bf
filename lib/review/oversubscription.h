/* Links between switches that cannot carry what the hosts' own links can. */
#pragma once

#include "fabric/fabric.h"

/* False when memory is short. */
bool oversubscription_warn(const struct fabric *fabric, json_t *warnings);
