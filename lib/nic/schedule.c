/* When a queue pair acts: its doorbell, its deadlines and its turns on the link. */
#include "nic/transport.h"

static bool has_packet(struct qp *qp)
{
    return qp->responder.answers || requester_has_packet(qp);
}

/* In line if it could send now, waiting if its pace holds it back, and otherwise idle. */
static void review(struct qp *qp, picos now)
{
    struct congestion *congestion = &qp->congestion;
    while (RARELY(qp->state >= QP_SEND_ERROR) && qp->requester.rung) {
        qp->requester.rung = false;
        requester_flush(qp, now);
        if (qp->state == QP_ERROR)
            responder_flush(qp, now);
    }
    pace_review(&qp->congestion.pace, now);
    bool wants_link = has_packet(qp);
    if (wants_link && congestion->pace.next_send > now) {
        arbiter_leave(qp->nic, &qp->turn);
        event_arm(&congestion->wake,
                  MIN(congestion->pace.next_send, congestion->pace.limits.review_at));
        return;
    }
    if (wants_link)
        arbiter_join(qp->nic, &qp->turn, qp->priority);
    else
        arbiter_leave(qp->nic, &qp->turn);
    if (RARELY(event_is_pending(&congestion->wake)))
        event_cancel(&congestion->wake);
}

void qp_leave(struct qp *qp, picos now)
{
    if (qp->depth == 1)
        review(qp, now);
    qp->depth--;
    nic_leave(qp->nic, now);
}

void qp_ring(struct qp *qp, picos now)
{
    qp_enter(qp);
    qp->requester.rung = true;
    qp_leave(qp, now);
}

struct frame *qp_next_packet(struct qp *qp, picos now)
{
    struct frame *frame;
    qp_enter(qp);
    pace_review(&qp->congestion.pace, now);
    if (RARELY(qp->responder.answers) && (qp->answers_next || !requester_has_packet(qp))) {
        frame = answer_next_packet(qp, now);
        qp->answers_next = false;
    } else {
        frame = requester_next_packet(qp, now);
        qp->answers_next = true;
    }
    if (RARELY(qp->has_extras) && frame && frame_carries_work(frame))
        extras_add_to_data(qp, frame, now);
    if (frame)
        pace_sent(&qp->congestion.pace, wire_bytes(frame->length), now);
    qp_leave(qp, now);
    return frame;
}

OUT_OF_LINE static void arm_earliest(struct deadlines *deadlines)
{
    deadlines->armed = NEVER;
    for (int which = 0; which < DEADLINES; which++)
        deadlines->armed = MIN(deadlines->armed, deadlines->at[which]);
    if (deadlines->armed == NEVER)
        event_cancel(&deadlines->event);
    else
        event_arm(&deadlines->event, deadlines->armed);
}

void qp_set_deadline(struct qp *qp, enum deadline which, picos at)
{
    struct deadlines *deadlines = &qp->deadlines;
    bool ends = at == NEVER && deadlines->at[which] != NEVER;
    deadlines->at[which] = at;
    /* An event with nothing left to do would prolong the run. */
    if (at < deadlines->armed || ends)
        arm_earliest(deadlines);
}

void qp_clear_deadlines(struct qp *qp)
{
    for (int which = 0; which < DEADLINES; which++)
        qp->deadlines.at[which] = NEVER;
    arm_earliest(&qp->deadlines);
}

static bool has_come(struct qp *qp, enum deadline which, picos now)
{
    if (qp->deadlines.at[which] > now)
        return false;
    qp->deadlines.at[which] = NEVER;
    return true;
}

static void meet_deadlines(struct event *event, picos now)
{
    struct qp *qp = CONTAINER_OF(event, struct qp, deadlines.event);
    qp_enter(qp);
    if (has_come(qp, DEADLINE_CNP, now))
        congestion_send_cnp(qp, now);
    if (has_come(qp, DEADLINE_CREDIT, now))
        credits_starve(qp);
    if (has_come(qp, DEADLINE_RNR, now))
        completer_restart_timer(qp, now);
    if (has_come(qp, DEADLINE_RECOVERY, now))
        qp->recovery->wake(qp, now);
    if (has_come(qp, DEADLINE_ACK, now))
        completer_timed_out(qp, now);
    arm_earliest(&qp->deadlines);
    qp_leave(qp, now);
}

static void pace_allows(struct event *event, picos now)
{
    struct qp *qp = CONTAINER_OF(event, struct qp, congestion.wake);
    qp_enter(qp);
    qp_leave(qp, now);
}

void qp_init_events(struct qp *qp)
{
    struct event_queue *events = port_events(&qp->nic->port);
    event_init(&qp->deadlines.event, events, meet_deadlines);
    event_init(&qp->congestion.wake, events, pace_allows);
    qp_clear_deadlines(qp);
}

struct qp_reading qp_read(struct qp *qp, picos now)
{
    pace_review(&qp->congestion.pace, now);
    return (struct qp_reading){
        .rate = qp->congestion.pace.limits.rate,
        .window = requester_window(qp),
        .in_flight = requester_in_flight(qp),
        .rtt = qp->requester.rtt.latest,
        .failures = qp->requester.failures,
        .restarts = qp->requester.restarts,
        .probes = qp->requester.probes,
        .is_paused = qp->turn.waits && qp->nic->port.paused_until[qp->priority] > now,
    };
}
