/* What can go wrong on one direction of a link. */
#pragma once

#include "core/aim.h"
#include "core/drop.h"
#include "core/random.h"

enum fault_scope {
    FAULT_ON_ALL,
    FAULT_ON_ROCE,
};

struct number_list {
    int64_t *numbers; /* ascending */
    size_t count;
};

enum {
    STORM_IN_PFC_PRIORITIES = 1 << PRIORITIES
};

struct fault_settings {
    picos start, end;
    picos period, duration; /* with a period, it acts for `duration` of each */
    int only;               /* enum fault_scope */
    struct aim aim;
    bool down;
    unsigned pause_storm; /* priorities, or STORM_IN_PFC_PRIORITIES */
    double loss, burst;
    int64_t drop_every;
    struct number_list drop;
    double corrupt, duplicate, reorder, mark;
    picos reorder_delay, jitter, delay;
    int64_t rate; /* or 0 */
};

struct fault {
    const struct fault_settings *settings;
    struct fault *next; /* on the same link */
    struct random random;
    int64_t seen;
    size_t next_listed;
    bool in_burst, is_aimed;
    bool slows;        /* its rate is below the link's */
    bool moved_routes; /* which is an effect, though no frame may have met it */
    uint64_t fired;
    int64_t unmarkable; /* chosen for a mark, but not ECN-capable */
    struct aim_tally tally;
};

/* What a link's faults together do to one frame. */
struct fate {
    bool lost, duplicated, marked;
    enum drop_reason reason;
    bool corrupted;
    uint64_t corrupt_at; /* uniform over 64 bits */
    picos jitter;        /* delays the frames behind it too */
    picos held, delay;   /* both let them pass */
};

/* `log` is the link's, and NULL unless one of the faults is aimed. */
struct fate faults_judge(struct fault *faults, struct queue_pair_log *log,
                         const struct frame *frame, picos now);

/* To which faults have slowed the link at present; or UNLIMITED. */
int64_t faults_rate(const struct fault *faults, picos now);

bool faults_have_outage(const struct fault *faults, picos now);

/* What a frame that starts now takes at the rate to which faults have slowed the link; or 0. */
picos faults_slowed_time(const struct fault *faults, const struct frame *frame, picos now);

static inline bool fault_is_active(const struct fault_settings *settings, picos now)
{
    return now >= settings->start && now < settings->end &&
           (!settings->period || (now - settings->start) % settings->period < settings->duration);
}

/* The first time after `now` at which it begins or ceases to act; or NEVER. */
picos fault_next_change(const struct fault_settings *settings, picos now);

bool fault_is_on_all_frames(const struct fault_settings *settings);

/* Routing notices it. One that spares some frames would spare a routing protocol's. */
bool fault_is_outage(const struct fault_settings *settings);

/* No frame of any kind will pass it from then on. */
bool fault_loses_all_from(const struct fault_settings *settings, picos time);

bool fault_has_effect(const struct fault_settings *settings);
bool fault_can_lose_pauses(const struct fault_settings *settings);

/* The most by which the fault can lengthen a frame's trip, where a frame takes `frame_time`. */
picos fault_longest_delay(const struct fault_settings *settings, picos frame_time);
