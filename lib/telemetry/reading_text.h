/* A reading in words. */
#pragma once

#include <stdio.h>

#include "telemetry/reading.h"

struct direction_name reading_label(const struct reading *reading, enum subject subject,
                                    const struct reading_row *row, size_t label);

/* {"totals": {...}, "ports": [{"port": ..., ...}], ...} */
json_t *reading_json(const struct reading *reading);

/* Prometheus's text format, version 0.0.4. */
void reading_print_prometheus(FILE *out, const struct reading *reading);

/* The metrics' names and meanings, in Markdown. */
void reading_print_reference(FILE *out);
