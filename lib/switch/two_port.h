/*
 * A switch with two ports is a bump in a wire: a frame can meet no other on its way through. So
 * while its buffer is empty, one event may handle several arrivals, each at its own time.
 */
#pragma once

#include "switch/switch.h"

/*
 * `far` are the ports at the other ends of its two links, which lose and reorder nothing. As with
 * an edge that runs ahead, no frame moves in time, but the buffer's peak can read one frame low.
 */
void two_port_run_ahead(struct switch_node *node, struct port *const far[2]);

/* Undoes that, between events. For any switch. */
void two_port_keep_in_step(struct switch_node *node);
