/*
 * Moves a run through model time. Acts that concern the whole fabric (the start of measuring,
 * the check for a stall, the stop) happen at milestones, which all workers have reached.
 * Call these while no shard is running.
 */
#pragma once

#include "fabric/fabric.h"

void course_start(struct fabric *fabric);

/* After a fault was added, which may make a healthy fabric slower. */
void course_review_patience(struct fabric *fabric);

/* The earliest event in any shard; NEVER if there is none. */
picos course_next_event(const struct fabric *fabric);

/* Nothing is left to happen, unless it is a pause storm that holds nothing up. */
bool course_is_idle(const struct fabric *fabric);

/* No shard may handle an event after this until course_reach has been told of it. */
picos course_milestone(const struct fabric *fabric);

/* Everything up to and including `time`, which is not past the milestone, has been handled. */
void course_reach(struct fabric *fabric, picos time);

/*
 * For virtual time: the last time to which every shard may now run on its own. Passes
 * milestones before the next event, and ends the run if nothing is left to wait for.
 */
picos course_plan(struct fabric *fabric);

/* For virtual time: as shard_run, but it stops as soon as only the background is left. */
void course_run_shard(struct fabric *fabric, struct shard *shard, picos until, unsigned budget);

/* Ends the run at its latest event. */
void course_end(struct fabric *fabric, enum run_status status);
