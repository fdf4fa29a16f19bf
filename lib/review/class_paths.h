/* Whether frames keep their priority from one switch to the next. */
#pragma once

#include "fabric/fabric.h"

void class_paths_warn(const struct fabric *fabric, json_t *warnings);
