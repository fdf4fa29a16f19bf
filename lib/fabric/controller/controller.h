/*
 * The fabric controller: at each of its milestones it maps the hot spots, and acts by its rules.
 * It sees only what switches' counters would tell. Call these while no shard is running.
 */
#pragma once

#include "core/list.h"
#include "fabric/fabric.h"

enum {
    ACTIONS_KEPT = 1000,
};

struct port_counts {
    uint64_t bytes, marks, drops, pause_frames;
    picos paused;
};

struct watched_port {
    struct port_counts total, latest; /* the second over the last period */
    int64_t queue_bytes;
    double load;   /* its latest bytes, had the flows been where they have been steered since */
    uint8_t spots; /* a bit for each kind of hot spot that it was */
    uint32_t periods[SPOT_KINDS];
    picos first[SPOT_KINDS];
};

struct watched_host {
    struct nic_settings nic; /* its own copy, to tune */
    int64_t limit;
    struct fault_settings outage;
    struct fault faults[2]; /* both ways, once it has been in quarantine */
};

struct logged_action {
    picos time;
    int rule; /* or -1, from outside */
    int kind, when;
    uint32_t spot; /* a direction; or NO_TARGET */
    char text[200];
};

struct controller {
    picos next, mapped_at;
    uint64_t maps, action_count;
    struct watched_port *ports; /* by direction */
    struct watched_host *hosts;
    double *loads; /* room for any switch's ports */
    struct list log;
    struct logged_action latest;
};

/* Before the hosts are built. These two do nothing without a controller; false when memory is
 * short. */
bool controller_create(struct fabric *fabric);
/* Once the switches have their balancers. */
bool controller_start(struct fabric *fabric);
void controller_release(struct fabric *fabric);

/* At `next`. */
void controller_act(struct fabric *fabric, picos now);

/* It has yet to have its say on a fabric in which nothing has moved since then. */
bool controller_may_help(const struct fabric *fabric, picos since, picos now);

/* map.c */
void controller_survey(struct fabric *fabric, picos now);
double controller_use_of(const struct fabric *fabric, uint32_t direction);

/*
 * actions.c. `spot` gives the targets that the directive leaves out, and may be NO_TARGET. Returns
 * whether anything changed, which it then has logged.
 */
bool controller_carry_out(struct fabric *fabric, const struct directive *directive, uint32_t spot,
                          picos now);
