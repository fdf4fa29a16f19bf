/* What can go wrong on one direction of a link. */
#pragma once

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

struct fault_settings {
    picos start, end;
    int only; /* enum fault_scope */
    bool down;
    double loss, burst;
    int64_t drop_every;
    struct number_list drop;
    double corrupt, duplicate, reorder;
    picos reorder_delay, jitter;
};

struct fault {
    const struct fault_settings *settings;
    struct fault *next; /* on the same link */
    struct random random;
    int64_t seen;
    size_t next_listed;
    bool in_burst;
    uint64_t fired;
};

/* What a link's faults together do to one frame. */
struct fate {
    bool lost, duplicated;
    enum drop_reason reason;
    bool corrupted;
    uint64_t corrupt_at; /* uniform over 64 bits */
    picos jitter;        /* delays the frames behind it too */
    picos held;          /* lets them pass */
};

struct fate faults_judge(struct fault *faults, const struct frame *frame, picos now);

/* The most by which the fault can lengthen a frame's trip, where a frame takes `frame_time`. */
picos fault_longest_delay(const struct fault_settings *settings, picos frame_time);
