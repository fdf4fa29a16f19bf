/* The design checks that concern switches: each one alone, and each against its neighbours. */
#pragma once

#include "fabric/fabric.h"

void design_check_switches(const struct fabric *fabric, json_t *warnings);

/* What the port's queue holds before it pauses or drops, with so many ports sending to it. */
double design_queue_room(const struct switch_port *port, bool is_lossless, uint32_t ingresses);
