/* Gives each switch port its headroom, and divides what is left of each buffer into pools. */
#pragma once

#include "fabric/fabric.h"

/* Once links have their faults. */
int buffers_divide(struct fabric *fabric, struct problem *problem);

/* Its two steps, for new settings. The first returns a switch in which it does not fit, or NULL. */
struct switch_node *buffers_give_headroom(struct fabric *fabric);
void buffers_divide_anew(const struct fabric *fabric, struct switch_node *node);
