/* Builds each host's end of its cable: a NIC, or an edge. Both are false when memory is short. */
#pragma once

#include "fabric/fabric.h"

bool hosts_build(struct fabric *fabric);

/* Gives edges their stand-ins and sinks, once they have their links. */
bool hosts_equip_edges(struct fabric *fabric);
