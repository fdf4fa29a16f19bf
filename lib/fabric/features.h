/* Whether any port of any switch does a thing. */
#pragma once

#include "fabric/fabric.h"

bool fabric_has_pfc(const struct fabric *fabric);
bool fabric_has_marking(const struct fabric *fabric);
bool fabric_has_trimming(const struct fabric *fabric);
