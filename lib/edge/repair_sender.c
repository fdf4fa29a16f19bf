/*
 * The sending half of selective repair. It goes by time, as RACK does (RFC 8985): a frame is lost
 * once one sent after it has arrived and it is overdue. That finds a lost resend like any other.
 */
#include "edge/assistance.h"

enum {
    WIDEST_SPAN = 1 << 20, /* well within what a report's 24 bits tell apart */
    MOST_SILENCES = 10,
    TOLERANCE_DECAY = 256, /* so that one bad moment does not slow repair for good */
};

static void release_copy(struct lane *lane, int64_t sequence)
{
    struct repair_sender *sender = &lane->sender;
    if (sequence < sender->oldest || sequence >= sender->next)
        return;
    struct frame *copy = FRAME_AT(&sender->copies, sequence);
    if (!copy)
        return;
    FRAME_AT(&sender->copies, sequence) = NULL;
    lane->from->memory_used -= repair_charge(copy);
    frame_drop_bytes(lane_pool(lane), copy);
    while (sender->oldest < sender->next && !FRAME_AT(&sender->copies, sender->oldest))
        sender->oldest++;
}

/* The first copy in a queue that is still needed. */
static struct frame *first_of(struct lane *lane, struct frame_queue *queue)
{
    while (queue->head && !queue->head->bytes)
        frame_free(lane_pool(lane), frame_queue_pop(queue));
    return queue->head;
}

static void give_up_oldest(struct lane *lane, enum edge_counter reason, picos now)
{
    release_copy(lane, lane->sender.oldest);
    stand_in_count(lane->from, reason);
    repair_skip_to(lane, lane->sender.oldest, now);
}

static void note_sent(struct lane *lane, struct frame *copy, struct frame *frame, picos now)
{
    frame->headers.roce.repair.sent_at = copy->time = lane->sender.quiet_since = now;
    frame_queue_push(&lane->sender.under_way, copy);
}

void repair_keep(struct lane *lane, struct frame *frame, picos now)
{
    struct repair_sender *sender = &lane->sender;
    while (sender->oldest < sender->next &&
           (!repair_has_room(lane->from, frame) || sender->next - sender->oldest >= WIDEST_SPAN))
        give_up_oldest(lane, EDGE_REPAIR_OUT_OF_MEMORY, now);
    struct frame *copy = NULL;
    if (repair_has_room(lane->from, frame) &&
        ring_fit(&sender->copies, sizeof(struct frame *), sender->oldest, sender->next + 1))
        copy = frame_clone(lane_pool(lane), frame);
    if (!copy) {
        stand_in_count(lane->from, EDGE_REPAIR_OUT_OF_MEMORY);
        return;
    }
    copy->flags = frame->flags |= FRAME_NUMBERED;
    copy->headers.roce.repair.sequence = frame->headers.roce.repair.sequence = sender->next;
    FRAME_AT(&sender->copies, sender->next++) = copy;
    lane->lanes->numbered++;
    lane->from->memory_used += repair_charge(copy);
    note_sent(lane, copy, frame, now);
}

const struct frame *repair_next_lost(struct lane *lane)
{
    return first_of(lane, &lane->sender.lost);
}

struct frame *repair_resend(struct lane *lane, picos now)
{
    struct edge *edge = lane->from->edge;
    struct frame *copy = frame_queue_pop(&lane->sender.lost);
    struct frame *frame = frame_clone(lane_pool(lane), copy);
    note_sent(lane, copy, frame ? frame : copy, now);
    if (!frame) {
        drops_count(&edge->port.link.drops, DROP_NO_MEMORY, copy->length, now);
        return NULL;
    }
    stand_in_count(lane->from, EDGE_REPAIR_RESENT);
    edge->commons->observer->counters.retransmitted_bytes += frame->headers.payload_length;
    return frame;
}

/* A frame that was later than this once must not make every loss wait as long. */
static picos tolerance_of(const struct lane *lane)
{
    return MIN(lane->from->reorder_tolerance,
               lane->sender.smoothed_round_trip + lane->to->report_delay);
}

static void time_arrival(struct lane *lane, uint32_t token, picos now)
{
    struct repair_sender *sender = &lane->sender;
    picos sent_at =
        (now / REPORT_TICK - (uint32_t)((uint32_t)(now / REPORT_TICK) - token)) * REPORT_TICK;
    picos round_trip = now - sent_at;
    if (sent_at < sender->latest_arrived) {
        picos lateness = round_trip - sender->latest_round_trip;
        lane->from->reorder_tolerance = MAX(lane->from->reorder_tolerance, lateness + lateness / 4);
        lane->from->reorder_tolerance = tolerance_of(lane);
        return;
    }
    sender->latest_arrived = sent_at;
    sender->latest_round_trip = round_trip;
    picos *smoothed = &sender->smoothed_round_trip;
    *smoothed = *smoothed ? *smoothed + (round_trip - *smoothed) / 8 : round_trip;
}

void repair_hear_report(struct lane *lane, const struct roce_header *report, picos now)
{
    struct repair_sender *sender = &lane->sender;
    int64_t expected = sequence_of(report->psn, sender->oldest);
    int64_t latest = sequence_of(report->latest_psn, sender->oldest);
    while (sender->oldest < MIN(expected, sender->next))
        release_copy(lane, sender->oldest);
    for (uint64_t arrived = report->arrived; arrived; arrived &= arrived - 1)
        release_copy(lane, latest - __builtin_ctzll(arrived));
    time_arrival(lane, report->token, now);
    sender->quiet_since = now;
    sender->silences = 0;
    while (first_of(lane, &sender->under_way) &&
           sender->under_way.head->time < sender->latest_arrived)
        frame_queue_push(&sender->overtaken, frame_queue_pop(&sender->under_way));
}

/* Returns when the next of them will be overdue. */
static picos give_up_on_overtaken(struct lane *lane, picos now)
{
    struct repair_sender *sender = &lane->sender;
    picos *tolerance = &lane->from->reorder_tolerance;
    while (first_of(lane, &sender->overtaken)) {
        picos due = sender->overtaken.head->time + sender->latest_round_trip + tolerance_of(lane);
        if (due > now)
            return due;
        frame_queue_push(&sender->lost, frame_queue_pop(&sender->overtaken));
        *tolerance -= *tolerance / TOLERANCE_DECAY;
    }
    return NEVER;
}

/* Whichever copy goes again, its report shows up all else that was sent before and is missing. */
static void probe(struct lane *lane, picos now)
{
    struct repair_sender *sender = &lane->sender;
    if (++sender->silences <= MOST_SILENCES) {
        frame_queue_push(&sender->lost, frame_queue_pop(&sender->under_way));
        stand_in_count(lane->from, EDGE_REPAIR_PROBES);
        return;
    }
    while (sender->oldest < sender->next)
        give_up_oldest(lane, EDGE_REPAIR_ABANDONED, now);
    sender->silences = 0;
    first_of(lane, &sender->under_way);
}

picos repair_check(struct lane *lane, picos now)
{
    struct repair_sender *sender = &lane->sender;
    picos overdue = give_up_on_overtaken(lane, now);
    if (!first_of(lane, &sender->under_way) || overdue != NEVER || first_of(lane, &sender->lost))
        return overdue;
    picos patience = 2 * sender->smoothed_round_trip + tolerance_of(lane) +
                     lane->to->report_delay * (sender->smoothed_round_trip ? 1 : 2);
    picos due = sender->quiet_since + (MIN(patience, 100 * SECOND) << sender->silences);
    if (due > now)
        return due;
    probe(lane, now);
    return NEVER;
}
