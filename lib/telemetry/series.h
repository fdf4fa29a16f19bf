/* Ports and flows over time, as CSV. A row covers the interval that ends at its time. */
#pragma once

#include <stdio.h>

#include "telemetry/probe.h"

struct series {
    struct probe probe;
    FILE *ports_file, *flows_file, *variables_file;
    picos interval;
    struct port_totals *ports;
    struct flow_totals *flows; /* those that have started, until the row in which they end */
    uint32_t flow_count;
    uint32_t flows_unseen; /* the front part of the fabric's `flows_by_start` */
    struct start_list unstarted;
    struct start_ticket *tickets; /* by flow */
};

/* In the fabric's memory. False when that is short. */
bool series_init(struct series *series, struct fabric *fabric);

/* Some NIC's congestion controller declares some. */
bool series_has_variables(const struct scenario *scenario);

/* Writes the headings, and has the course call for rows. `variables` may be NULL. */
void series_start(struct series *series, FILE *ports, FILE *flows, FILE *variables);

/* Writes the last rows, up to the end of the run. */
void series_finish(struct series *series);
