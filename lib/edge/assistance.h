/* What the parts of a stand-in call in each other. Nothing outside lib/edge includes this. */
#pragma once

#include "core/frame_traits.h"
#include "edge/stand_in.h"
#include "nic/path.h"

static inline struct frame_pool *lane_pool(const struct lane *lane)
{
    return &lane->lanes->shard->pool;
}

static inline void stand_in_count(const struct stand_in *stand_in, enum edge_counter counter)
{
    stand_in->edge->counters[counter]++;
}

/* lane.c */

void lane_learn_way_back(struct lane *lane, const struct headers *headers);

/* turns.c */

/* After a change at the sending end: sees to the lane's turn and timer. The caller kicks the port.
 */
void lane_review(struct lane *lane, picos now);
/* After one at the receiving end. */
void lane_set_timer(struct lane *lane, picos now);
event_handler lane_wake;
/* Sends a frame from the lane's receiving edge to its sender. `headers` begin as `way_back`. */
void lane_send_back(struct lane *lane, struct headers *headers, picos now);

/* pairing.c */

/* Sees each of the lane's frames, at either end or at both. */
void pairing_follow(struct lane *lane, const struct headers *headers);
void pairing_forget(struct lane *lane);

/* notification.c */

/* A packet that carries work has come with CE. */
void notification_marked(struct lane *lane, picos now);
void notification_send(struct lane *lane, picos now);
/* The lane that a CNP is about; NULL if it is not known. */
struct lane *notification_subject(const struct lanes *lanes, const struct frame *cnp);

/* repair_sender.c */

/* Numbers a frame as it first leaves, and keeps a copy. */
void repair_keep(struct lane *lane, struct frame *frame, picos now);
/* The copy that is to go again, or NULL; it stays the lane's. */
const struct frame *repair_next_lost(struct lane *lane);
/* A frame made from that copy; NULL when memory is short. */
struct frame *repair_resend(struct lane *lane, picos now);
void repair_hear_report(struct lane *lane, const struct roce_header *report, picos now);
/* Acts on what is overdue, and returns when to be called again. */
picos repair_check(struct lane *lane, picos now);

/* repair_receiver.c */

/* Takes a numbered frame, and delivers it in its turn. */
void repair_receive(struct lane *lane, struct frame *frame, picos now);
/* Stops waiting for the frames before `sequence`. */
void repair_skip_to(struct lane *lane, int64_t sequence, picos now);
void repair_report_progress(struct lane *lane, picos now);

enum {
    /* A report's token is a time in these units, so it wraps only after a minute. */
    REPORT_TICK = 16 * NANOSECOND,
    REPORT_BITS = 64,
};

#define FRAME_AT(ring, sequence) (*RING_ITEM(ring, struct frame *, sequence))

/* What a copy or a held frame takes of `repair_memory`. */
static inline int64_t repair_charge(const struct frame *frame)
{
    return stored_bytes(frame->length);
}

static inline bool repair_has_room(const struct stand_in *stand_in, const struct frame *frame)
{
    return stand_in->memory_used + repair_charge(frame) <= stand_in->settings->repair_memory;
}
