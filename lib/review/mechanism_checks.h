/* Warnings about controllers, credits, trimming and deadlines that are set up to do nothing. */
#pragma once

#include "fabric/fabric.h"

void mechanism_checks_warn(const struct fabric *fabric, json_t *warnings);
