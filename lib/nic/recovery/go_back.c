/*
 * The standard scheme: the responder takes packets only in order, and the requester sends again
 * from the first that is missing. Under go-back-0 both return to the start of its message.
 */
#include "nic/transport.h"

struct go_back {
    bool went_back; /* and has made no progress since, so answers may be to the earlier attempt */
};

static bool restarts_messages(const struct qp *qp)
{
    return !qp->recovery->keeps_partial_messages;
}

OUT_OF_LINE static void see_gap(struct qp *qp, picos now)
{
    struct responder *responder = &qp->responder;
    if (responder->nak_sent)
        return;
    responder->nak_sent = true;
    qp_count(qp, NIC_OUT_OF_SEQUENCE);
    if (restarts_messages(qp))
        responder_abandon_message(qp);
    if (responder_settle(qp, now))
        answer_with_nak(qp, SYNDROME_SEQUENCE, responder->expected, now);
}

HOT_PATH static void request(struct qp *qp, struct frame *frame, int64_t sequence, picos now)
{
    struct responder *responder = &qp->responder;
    bool fetches = frame_traits(frame) & (OPCODE_READ | OPCODE_ATOMIC);
    if (restarts_messages(qp) && responder->operation && sequence == responder->first)
        responder_abandon_message(qp);
    if (sequence == responder->expected) {
        bool asks = frame->headers.roce.ack_request & BTH_ACK_REQUEST;
        if (responder_execute(qp, frame, now) && asks && !fetches)
            answer_with_ack(qp, now);
        return;
    }
    if (sequence > responder->expected) {
        see_gap(qp, now);
    } else {
        qp_count(qp, NIC_DUPLICATE_REQUEST);
        if (fetches)
            fetch_repeat(qp, frame, sequence, now);
        else
            answer_with_ack(qp, now);
    }
    qp_free_frame(qp, frame);
}

static int64_t restart_point(const struct qp *qp)
{
    return restarts_messages(qp) ? qp->requester.works.head->first : qp->requester.acked;
}

static void go_back(struct qp *qp, picos now)
{
    struct requester *requester = &qp->requester;
    (void)now;
    requester->restarts += restarts_messages(qp);
    requester->next = requester->acked = requester->asked_to = restart_point(qp);
    requester->sending = requester->works.head;
    requester->unasked = 0;
    ((struct go_back *)requester->recovery)->went_back = true;
}

/*
 * Acts on the news that the responder has carried out everything before `executed`. Returns false
 * if that has failed the queue pair, or includes a READ or atomic whose response has not come.
 */
static bool acknowledge(struct qp *qp, int64_t executed, picos now)
{
    struct requester *requester = &qp->requester;
    const struct work *work = requester->works.head;
    while (work && work->end <= executed && !work_fetches(work))
        work = work->next;
    int64_t reach = executed;
    if (work && work->first < executed && work_fetches(work))
        reach = MAX(work->first, MIN(requester->acked, executed));
    bool whole = reach == executed;
    /* Part of a message that we have begun anew: the responder will have forgotten it. */
    if (work && restarts_messages(qp))
        reach = MAX(work->first, MIN(reach, requester->next));
    if (reach > requester->acked)
        ((struct go_back *)requester->recovery)->went_back = false;
    return completer_advance(qp, reach, now) && whole;
}

OUT_OF_LINE static void see_missing_response(struct qp *qp, picos now)
{
    if (!qp_sends(qp) || ((struct go_back *)qp->requester.recovery)->went_back)
        return;
    qp_count(qp, NIC_IMPLIED_NAK_SEQ_ERR);
    if (!completer_spend_retry(qp, now))
        return;
    go_back(qp, now);
    congestion_hold(qp, qp->nic->settings->delays.nak_generation, now);
}

OUT_OF_LINE static void hear_nak(struct qp *qp, uint8_t syndrome, int64_t sequence, picos now)
{
    acknowledge(qp, sequence, now);
    if (!qp_sends(qp))
        return;
    /* Soft-RoCE follows a receiver-not-ready NAK with a sequence error for the next packet. */
    if (syndrome == SYNDROME_SEQUENCE
            ? !completer_waits_for_receiver(qp) && completer_spend_retry(qp, now)
            : completer_refused(qp, syndrome, sequence, now))
        go_back(qp, now);
}

OUT_OF_LINE static void hear_data(struct qp *qp, struct frame *frame, int64_t sequence, picos now)
{
    struct requester *requester = &qp->requester;
    if (!acknowledge(qp, sequence, now)) {
        qp_free_frame(qp, frame);
        see_missing_response(qp, now);
    } else if (sequence != requester->acked || sequence >= requester->next) {
        qp_free_frame(qp, frame);
    } else if (completer_place(qp, frame, sequence, now)) {
        ((struct go_back *)requester->recovery)->went_back = false;
        completer_advance(qp, sequence + 1, now);
    }
}

HOT_PATH static void response(struct qp *qp, struct frame *frame, int64_t sequence, picos now)
{
    uint8_t syndrome = frame->headers.roce.syndrome;
    bool nak = frame_is_nak(frame);
    bool is_current = sequence >= (nak ? restart_point(qp) : qp->requester.acked) &&
                      sequence < qp->requester.highest;
    if (is_current && !nak && frame->headers.roce.opcode != OPCODE_ACKNOWLEDGE) {
        hear_data(qp, frame, sequence, now);
        return;
    }
    qp_free_frame(qp, frame);
    if (is_current && nak)
        hear_nak(qp, syndrome, sequence, now);
    else if (is_current && !acknowledge(qp, sequence + 1, now))
        see_missing_response(qp, now);
}

#define GO_BACK(keeps_partial)                                                                    \
    {                                                                                             \
        .requester_bytes = sizeof(struct go_back), .keeps_partial_messages = (keeps_partial),     \
        .most_in_flight = 1 << 22, .request = request, .response = response, .timed_out = go_back \
    }

const struct recovery go_back_n = GO_BACK(true);
const struct recovery go_back_0 = GO_BACK(false);
