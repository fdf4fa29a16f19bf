/* Pauses that do not end, from a deadlock or an endless storm, and what they mean for the run. */
#pragma once

#include "fabric/fabric.h"

enum {
    DEADLOCKS_KEPT = 16
};

/* Queues of one priority, of which each waits for the next and the last for the first. */
struct deadlock {
    uint32_t *directions, length; /* the lowest first */
    unsigned priority;
    uint32_t times; /* that it formed; the rest is of the last of them */
    picos formed, seen;
    picos cleared;        /* or NEVER */
    uint32_t watchdog_at; /* the direction whose watchdog cleared it; or UINT32_MAX */
    bool is_for_good;
};

struct blockage {
    struct deadlock deadlocks[DEADLOCKS_KEPT];
    uint32_t deadlock_count;

    /* As of the last survey. */
    bool is_for_good;    /* some frames will never move */
    bool stalls_run;     /* they are deadlocked, or else the run needed them */
    bool catches_all;    /* every flow that the run still waits for is among them */
    uint32_t stormer;    /* the direction of an endless storm behind them; or UINT32_MAX */
    int64_t stuck_bytes; /* in switches */
    picos clear_at;      /* its time, if it found no port held; otherwise zero */

    uint64_t flow_progress, outside_progress;
    picos flows_moved, outside_moved;
};

/* At a milestone, or for a result. */
void blockage_survey(struct fabric *fabric, picos now);

/* After a survey: how the run ends, once all that the blockage spares is over; else RUN_GOING. */
enum run_status blockage_verdict(struct fabric *fabric, picos now);
