/* What a stand-in sends next, and when a lane must be looked at again. */
#include "edge/assistance.h"
#include "wire/wire.h"

/* NULL if all that the lane has must wait for its pace. */
static const struct frame *next_in_lane(struct lane *lane, picos now)
{
    const struct frame *lost = repair_next_lost(lane);
    const struct frame *answer = lane->answers.head;
    const struct frame *request = lane->requests.head;
    pace_review(&lane->pace, now);
    bool may_work = lane->pace.next_send <= now;
    if (lost && (may_work || !frame_carries_work(lost)))
        return lost;
    if (answer && !frame_carries_work(answer))
        return answer;
    if (!may_work) {
        if (lost || answer || request)
            lane->sender_due =
                MIN(lane->sender_due, MIN(lane->pace.next_send, lane->pace.limits.review_at));
        return NULL;
    }
    return answer && !(request && request->order < answer->order) ? answer : request;
}

static void leave_turn(struct lane *lane)
{
    struct stand_in *stand_in = lane->from;
    TAILQ_REMOVE(&stand_in->turns[lane->priority], lane, in_turn);
    lane->has_turn = false;
    if (TAILQ_EMPTY(&stand_in->turns[lane->priority]))
        stand_in->turns_waiting &= ~(1U << lane->priority);
}

/* A lane that has lost its reason to wait finds that out on its turn. */
static void seek_turn(struct lane *lane, picos now)
{
    struct stand_in *stand_in = lane->from;
    const struct frame *next = lane->has_turn ? NULL : next_in_lane(lane, now);
    if (!next)
        return;
    lane->has_turn = true;
    lane->priority = next->priority;
    TAILQ_INSERT_TAIL(&stand_in->turns[lane->priority], lane, in_turn);
    stand_in->turns_waiting |= 1U << lane->priority;
    stand_in->edge->port.waiting |= 1U << lane->priority;
}

void lane_review(struct lane *lane, picos now)
{
    lane->sender_due = lane->repairs ? repair_check(lane, now) : NEVER;
    if (lane->from)
        seek_turn(lane, now);
    lane_set_timer(lane, now);
}

void lane_set_timer(struct lane *lane, picos now)
{
    picos due = MIN(lane->sender_due, MIN(lane->cnp_at, lane->receiver.report_at));
    /* A deadline that is put off moves the timer only when it fires. */
    if (due == NEVER)
        event_cancel(&lane->timer);
    else if (due < lane->armed || !event_is_pending(&lane->timer))
        event_arm(&lane->timer, lane->armed = MAX(due, now));
}

void lane_wake(struct event *event, picos now)
{
    struct lane *lane = CONTAINER_OF(event, struct lane, timer);
    if (lane->cnp_at <= now)
        notification_send(lane, now);
    if (lane->receiver.report_at <= now)
        repair_report_progress(lane, now);
    lane_review(lane, now);
    if (lane->to)
        port_kick(&lane->to->edge->port, now);
    if (lane->from)
        port_kick(&lane->from->edge->port, now);
}

void lane_send_back(struct lane *lane, struct headers *headers, picos now)
{
    struct stand_in *stand_in = lane->to;
    struct port *port = &stand_in->edge->port;
    uint32_t length = wire_lay_out(headers);
    struct frame *frame = frame_new(port_pool(port));
    if (!frame) {
        drops_count(&port->link.drops, DROP_NO_MEMORY, length, now);
        return;
    }
    frame->headers = *headers;
    frame->length = (uint16_t)length;
    frame->flags = FRAME_OF_EDGE;
    frame->destination = lane->from_host;
    frame->priority = classify(stand_in->edge->classes, headers);
    frame_queue_push(&stand_in->notices[frame->priority], frame);
    stand_in->notices_waiting |= 1U << frame->priority;
    port->waiting |= 1U << frame->priority;
}

static unsigned highest_of(unsigned priorities)
{
    return 31U - (unsigned)__builtin_clz(priorities);
}

static struct frame *take_notice(struct stand_in *stand_in, unsigned priority)
{
    struct frame *frame = frame_queue_pop(&stand_in->notices[priority]);
    if (!stand_in->notices[priority].head)
        stand_in->notices_waiting &= ~(1U << priority);
    return frame;
}

static struct frame *take_from(struct lane *lane, const struct frame *next, picos now)
{
    if (next != lane->answers.head && next != lane->requests.head)
        return repair_resend(lane, now);
    struct frame *frame =
        frame_queue_pop(next == lane->answers.head ? &lane->answers : &lane->requests);
    if (lane->repairs && (frame_traits(frame) & OPCODE_RELIABLE))
        repair_keep(lane, frame, now);
    edge_discharge(lane->from->edge, frame, now);
    return frame;
}

/* The priorities take turns too. */
static struct frame *take_turn(struct stand_in *stand_in, unsigned priorities, picos now)
{
    unsigned lower = priorities & ((1U << stand_in->priority_served) - 1);
    unsigned priority = stand_in->priority_served = highest_of(lower ? lower : priorities);
    struct lane *lane = TAILQ_FIRST(&stand_in->turns[priority]);
    leave_turn(lane);
    const struct frame *next = next_in_lane(lane, now);
    struct frame *frame = next && next->priority == priority ? take_from(lane, next, now) : NULL;
    if (frame && frame_carries_work(frame))
        pace_sent(&lane->pace, wire_bytes(frame->length), now);
    lane_review(lane, now);
    return frame;
}

struct frame *stand_in_next(struct stand_in *stand_in, unsigned ready, picos now)
{
    struct edge *edge = stand_in->edge;
    unsigned others = edge_priorities_in_line(edge) & ready;
    unsigned turns = stand_in->turns_waiting & ready;
    struct frame *frame = NULL;
    if (stand_in->notices_waiting & ready)
        frame = take_notice(stand_in, highest_of(stand_in->notices_waiting & ready));
    else if ((stand_in->lane_has_gone = turns && !(others && stand_in->lane_has_gone)))
        frame = take_turn(stand_in, turns, now);
    else if (others)
        frame = edge_take_oldest(&edge->port, others, now);
    edge->port.waiting =
        edge_priorities_in_line(edge) | stand_in->notices_waiting | stand_in->turns_waiting;
    return frame;
}
