/* A fabric's pause storms and watchdogs, and what a run's course needs to know of them. */
#pragma once

#include <jansson.h>

#include "core/storm.h"
#include "fabric/blockage.h"

struct pauses {
    struct storm *storms;
    uint32_t storm_count, storm_room;
    picos storm_milestone;    /* just before a storm's next XOFF; or NEVER */
    picos calm_at;            /* when the last storm that has an end is over */
    picos shortest_detection; /* of any watchdog; or NEVER */
    struct blockage blockage;
};

/* Last of all that makes events, so that the others break ties as they would without these. */
bool pauses_start(struct fabric *fabric);

/* Of the ports that are to have one and have none. False when memory is short, like the next. */
bool pauses_start_watchdogs(struct fabric *fabric);

/* If the fault is a storm, and there is room. */
bool pauses_add_storm(struct fabric *fabric, struct port *port, struct fault *fault);

static inline bool pauses_have_room(const struct pauses *pauses, uint32_t storms)
{
    return pauses->storm_count + storms <= pauses->storm_room;
}

/* After storms were added or ended. */
void pauses_review_storms(struct pauses *pauses, picos time);

/* Moves `storm_milestone` past `time`. */
void pauses_reach(struct pauses *pauses, picos time);

/* No event is pending but those of storms, and of ports that ask for credit in vain. */
bool pauses_are_all_that_is_left(const struct fabric *fabric);

/* For how long a watchdog may have kept flows from moving, by no fault of theirs. */
picos pauses_watchdog_outage(const struct fabric *fabric);

/* Of storms and watchdogs that can have no effect. */
void pauses_check(const struct fabric *fabric, json_t *warnings);
