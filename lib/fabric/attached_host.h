/* Sets up the edge of a host that is not ours. */
#pragma once

#include "fabric/fabric.h"

/* Its port, or NULL when memory is short. */
struct port *attached_host_build(struct fabric *fabric, uint32_t index);
