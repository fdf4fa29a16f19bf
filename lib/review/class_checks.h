/* The classes in which RoCE and its CNPs travel, and whether they are marked. */
#pragma once

#include "fabric/fabric.h"

void class_checks_warn(const struct fabric *fabric, json_t *warnings);

/* Attached hosts or programs may send what the workload does not tell. */
bool design_has_unknown_traffic(const struct fabric *fabric);
