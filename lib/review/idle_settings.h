/* Settings that were changed, of a mechanism that is off; and those that contradict each other. */
#pragma once

#include "fabric/fabric.h"

void idle_settings_warn(const struct fabric *fabric, json_t *warnings);
