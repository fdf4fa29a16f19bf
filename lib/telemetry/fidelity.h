/* Whether a live run kept to the wall clock closely enough to be believed. */
#pragma once

#include "fabric/fabric.h"

struct fidelity {
    picos limit, latest; /* in model time */
    uint64_t events, late_events;
    double busy_time; /* wall picoseconds spent on events */
};

struct fidelity fidelity_start(const struct scenario *scenario);

/* Some `count` events or frames were up to `lateness` late. */
static inline void fidelity_note(struct fidelity *fidelity, picos lateness, uint64_t count)
{
    fidelity->latest = MAX(fidelity->latest, lateness);
    if (lateness > fidelity->limit)
        fidelity->late_events += count;
}

/* The verdict, with its grounds and a remedy. */
json_t *fidelity_report(const struct fidelity *fidelity, const struct fabric *fabric);
