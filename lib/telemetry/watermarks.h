/* How near a switch's queues and ingress groups came to the thresholds at which it acts. */
#pragma once

#include <stdio.h>

#include "fabric/fabric.h"

/* To an entry of a port's `queues`. */
void watermarks_add_to_queue(json_t *entry, const struct switch_port *port, unsigned priority);

/* The lossless ingress groups that have held anything. */
json_t *watermarks_of_groups(const struct switch_port *port, bool with_thresholds);

struct watermark {
    const json_t *port, *entry; /* NULL if nothing was held */
    double rank; /* a queue's bytes; a group's share of the way to XOFF, and over 1 if it paused */
};

struct watermarks {
    struct watermark queue, group;
};

struct watermarks watermarks_of(const json_t *result);

/* A peak may have come under other thresholds than the last. */
static inline bool watermarks_lack_thresholds(const json_t *result)
{
    return json_is_true(json_object_get(result, "settings_changed"));
}

/* The deepest queue and the fullest group, each beside its thresholds. */
void watermarks_print(FILE *out, const json_t *result);
