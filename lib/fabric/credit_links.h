/* Gives credits to the links into switch ports whose `pfc.mode` asks for them. */
#pragma once

#include "fabric/fabric.h"

/* Once the buffers are divided. False when memory is short. */
bool credit_links_start(struct fabric *fabric);

/*
 * A port whose link is dead for good asks for credit without end, and so do those that its frames
 * hold up. This is how many pending events do only that; zero if there is no such port.
 */
uint64_t credit_links_count_vain_events(const struct fabric *fabric);
