/* Gives each switch port its headroom, and divides what is left of each buffer into pools. */
#pragma once

#include "fabric/fabric.h"

/* Once links have their faults. */
int buffers_divide(struct fabric *fabric, struct problem *problem);

/* Its two steps, for new settings. The first fails if what is set aside does not fit. */
int buffers_give_headroom(struct fabric *fabric, struct problem *problem);
void buffers_divide_anew(const struct fabric *fabric, struct switch_node *node);
