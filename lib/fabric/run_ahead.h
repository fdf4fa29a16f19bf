/*
 * Lets attached hosts' frames be handled in batches, where no other event can come between them.
 * Only what edges share may then change in another order, so this is for live runs, which need not
 * repeat exactly.
 */
#pragma once

#include "fabric/fabric.h"

/* For an attached host, after edge_attach. It does what the host's links and settings allow. */
void run_ahead_start(struct fabric *fabric, uint32_t host);

/* Before a capture or a fault is put on a link: both need its frames in the order of events. */
void run_ahead_end(struct fabric *fabric, uint32_t direction);
