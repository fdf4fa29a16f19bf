/*
 * A switch with two ports is a bump in a wire: a frame can meet no other on its way through. So
 * while its buffer is empty and no pause can come, one event may handle all of a run's arrivals at
 * a port, each at its own time.
 */
#pragma once

#include "core/train.h"
#include "switch/switch.h"

/*
 * `far` are the ports at the other ends of its two links, which lose and reorder nothing. No frame
 * moves in time, but the buffer's peak can read one frame low.
 */
void two_port_run_ahead(struct switch_node *node, struct port *const far[2],
                        const struct outlook *outlook);

/* It holds no sender now, and would hold none if that many frames of up to `length` came at once.
 */
bool two_port_has_room_for(const struct switch_node *node, uint64_t frames, uint32_t length);
