/* Picks a port's next queue: strict priorities from the highest down, then DWRR by wire bytes. */
#pragma once

#include "core/frame.h"
#include "switch/settings.h"

struct schedule {
    unsigned strict;
    int32_t quantum[PRIORITIES];
};

struct egress_queue {
    struct frame_queue frames;
    int64_t bytes;    /* as charged */
    int64_t admitted; /* those, and the frames still crossing the pipeline */
    int64_t highest;
    uint64_t sent_frames, sent_bytes, marks;
};

struct round_robin {
    unsigned turn;
    int32_t deficit[PRIORITIES];
};

struct schedule schedule_from(const struct switch_settings *settings);

unsigned scheduler_share(const struct schedule *schedule, struct round_robin *round,
                         const struct egress_queue *queues, unsigned ready);

static inline unsigned scheduler_pick(const struct schedule *schedule, struct round_robin *round,
                                      const struct egress_queue *queues, unsigned ready)
{
    unsigned first_in_line = ready & schedule->strict ? ready & schedule->strict : ready;
    bool contested = !(ready & schedule->strict) && (ready & (ready - 1));
    if (contested)
        return scheduler_share(schedule, round, queues, ready);
    return 31 - (unsigned)__builtin_clz(first_in_line);
}
