/* How near a switch's queues and ingress groups came to the thresholds at which it acts. */
#pragma once

#include <stdio.h>

#include "fabric/fabric.h"

/* To an entry of a port's `queues`. */
void watermarks_add_to_queue(json_t *entry, const struct switch_port *port, unsigned priority);

/* The lossless ingress groups that have held anything. */
json_t *watermarks_of_groups(const struct switch_port *port);

/* The deepest queue and the fullest group, each beside its thresholds. */
void watermarks_print(FILE *out, const json_t *result);
