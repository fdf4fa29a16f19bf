/* What a selective requester sends again, and when. */
#include "nic/recovery/selective_requester.h"

/* IRN's RTO_low, for when no round trip has been timed yet. */
#define FIRST_PROBE_AFTER (100 * MICROSECOND)

enum {
    NONE = -1,
    MOST_PROBE_DOUBLINGS = 20,
    MOST_TOLERANCE_IN_ROUND_TRIPS = 4,
};

bool selective_log(struct qp *qp, int64_t sequence, int64_t count, bool resent, picos now)
{
    struct selective_requester *state = state_of(qp);
    if (!ring_fit(&state->log, sizeof(int64_t), state->resend_from, state->logged + count) ||
        !ring_fit(&state->packets, sizeof(struct packet), qp->requester.acked, sequence + count)) {
        requester_fail(qp, qp->requester.works.head, WORK_GENERAL_ERROR, now);
        return false;
    }
    for (int64_t end = sequence + count; sequence < end; sequence++) {
        struct packet *packet = packet_at(qp, sequence);
        *RING_ITEM(&state->log, int64_t, state->logged) = sequence;
        packet->order = state->logged++;
        packet->state = FLYING;
        packet->resent = resent;
        if (resent && sequence == qp->requester.rtt.timed)
            qp->requester.rtt.timed = NONE;
    }
    return true;
}

picos selective_tolerance(const struct qp *qp)
{
    const struct selective_requester *state = state_of(qp);
    const struct round_trips *rtt = &qp->requester.rtt;
    picos given = qp->nic->settings->selective.reorder_tolerance;
    if (given != AUTOMATIC)
        return given;
    if (!rtt->least)
        return MIN(state->first_wait, qp->settings.timeout) / 4;
    /* The round trip may be the fastest path's, so it bounds a guess but not what was seen. */
    picos learnt = MAX(MIN(state->tolerance, MOST_TOLERANCE_IN_ROUND_TRIPS * rtt->smoothed),
                       2 * state->worst_lateness);
    return MIN(MAX(rtt->least / 4, learnt), qp->settings.timeout / 4);
}

void selective_plan_probe(struct qp *qp, picos now)
{
    struct selective_requester *state = state_of(qp);
    picos delay = qp->nic->settings->selective.probe_after;
    if (delay == AUTOMATIC)
        delay = qp->requester.rtt.smoothed ? 2 * qp->requester.rtt.smoothed : FIRST_PROBE_AFTER;
    /* With no timeout to end it, probing a dead peer must end by itself. */
    bool probes = state->awaits_answer && qp->requester.probes < MOST_PROBE_DOUBLINGS &&
                  delay <= (TIME_END - now) >> qp->requester.probes;
    state->probe_at = probes ? now + (delay << qp->requester.probes) : NEVER;
}

/* Asking for a response again does the work of a NAK, and takes as long. */
static picos lost_at(const struct qp *qp, const struct packet *packet)
{
    picos to_ask = packet->is_response ? qp->nic->settings->delays.nak_generation : 0;
    return packet->overtaken_at + selective_tolerance(qp) + to_ask;
}

void selective_wake(struct qp *qp, picos now)
{
    struct selective_requester *state = state_of(qp);
    picos next = NEVER;
    for (; state->lost_to < state->overtaken_to; state->lost_to++) {
        const struct packet *packet = still_missing(qp, state->lost_to);
        if (packet && (next = lost_at(qp, packet)) > now)
            break;
        next = NEVER;
    }
    if (state->probe_at <= now) {
        state->probe_is_due = true;
        state->probe_at = NEVER;
    }
    qp_set_deadline(qp, DEADLINE_RECOVERY, MIN(next, state->probe_at));
}

static void sent(struct qp *qp, const struct work *work, int64_t sequence, int64_t count,
                 bool asked, picos now)
{
    struct selective_requester *state = state_of(qp);
    if (!state->has_started)
        *state = (struct selective_requester){
            .has_started = true, .started = now, .executed = sequence, .forced = NONE};
    bool fetches = work_fetches(work);
    if (!selective_log(qp, sequence, count, false, now))
        return;
    for (int64_t i = 0; i < count; i++)
        packet_at(qp, sequence + i)->is_response = fetches;
    state->awaits_answer = asked;
    state->probe_is_due = false;
    selective_plan_probe(qp, now);
    /* A deadline that this puts off is left standing: waking early does no harm. */
    if (state->probe_at < qp->deadlines.at[DEADLINE_RECOVERY])
        qp_set_deadline(qp, DEADLINE_RECOVERY, state->probe_at);
}

static bool has_loss(struct qp *qp)
{
    struct selective_requester *state = state_of(qp);
    while (state->resend_from < state->lost_to && !still_missing(qp, state->resend_from))
        state->resend_from++;
    return state->resend_from < state->lost_to;
}

/* Not if it has been carried out meanwhile: nothing would report its arrival a second time. */
static bool has_forced(const struct qp *qp)
{
    const struct selective_requester *state = state_of(qp);
    return state->forced >= state->executed ||
           (state->forced >= qp->requester.acked && packet_at(qp, state->forced)->state != ARRIVED);
}

static const struct casualty *first_casualty(const struct qp *qp)
{
    struct selective_requester *state = state_of(qp);
    for (; RARELY(state->casualties_from < state->casualties_to); state->casualties_from++) {
        const struct casualty *first =
            RING_ITEM(&state->casualties, struct casualty, state->casualties_from);
        if (missing_since(qp, first->sequence, first->order))
            return first;
    }
    return NULL;
}

static bool has_packet(struct qp *qp)
{
    const struct selective_requester *state = state_of(qp);
    return state->has_started &&
           (has_forced(qp) || has_loss(qp) || first_casualty(qp) || state->probe_is_due);
}

/* How many of a READ's responses, from the first lost one on, one request can ask for. */
static int64_t lost_in_a_row(const struct qp *qp, const struct work *work)
{
    const struct selective_requester *state = state_of(qp);
    int64_t sequence = logged_at(qp, state->resend_from);
    int64_t count = 1;
    while (sequence + count < work->end && state->resend_from + count < state->lost_to &&
           logged_at(qp, state->resend_from + count) == sequence + count &&
           still_missing(qp, state->resend_from + count))
        count++;
    return count;
}

/* Each place is kept twice as long as the one before, so some outlast any number of resends. */
static void note_suspect(struct qp *qp, int64_t sequence)
{
    struct selective_requester *state = state_of(qp);
    state->suspects[__builtin_ctz(++state->losses | 1U << (SUSPECTS - 1))] =
        (struct suspect){sequence, packet_at(qp, sequence)->overtaken_at};
}

static struct frame *resend(struct qp *qp, picos now)
{
    struct selective_requester *state = state_of(qp);
    bool is_forced = has_forced(qp);
    int64_t sequence = is_forced ? state->forced : logged_at(qp, state->resend_from);
    struct work *work = requester_work_at(qp, sequence);
    int64_t count = 1;
    state->forced = NONE;
    if (!is_forced) {
        note_suspect(qp, sequence);
        pace_lost(&qp->congestion.pace, now);
    }
    if (work->kind == WORK_READ && work->first >= state->executed) {
        /* It may never have arrived, and then a part of it would pass for a shorter READ. */
        sequence = work->first;
        count = work->end - work->first;
    } else if (work->kind == WORK_READ && !is_forced) {
        count = lost_in_a_row(qp, work);
    }
    if (!is_forced && work_fetches(work))
        qp_count(qp, NIC_IMPLIED_NAK_SEQ_ERR);
    if (!selective_log(qp, sequence, count, true, now))
        return NULL;
    state->has_resent = state->awaits_answer = true;
    state->probe_is_due = is_forced || qp->nic->settings->selective.probe_after != NEVER;
    return requester_resend(qp, work, sequence, count, now);
}

/* No probe follows it: if it is trimmed again, that will be said. */
static struct frame *resend_casualty(struct qp *qp, picos now)
{
    struct selective_requester *state = state_of(qp);
    int64_t sequence = first_casualty(qp)->sequence;
    if (!selective_log(qp, sequence, 1, true, now))
        return NULL;
    pace_lost(&qp->congestion.pace, now);
    state->awaits_answer = true;
    selective_plan_probe(qp, now);
    selective_wake(qp, now);
    return requester_resend(qp, requester_work_at(qp, sequence), sequence, 1, now);
}

static struct frame *probe(struct qp *qp, picos now)
{
    struct selective_requester *state = state_of(qp);
    state->probe_is_due = false;
    qp->requester.probes++;
    selective_plan_probe(qp, now);
    selective_wake(qp, now);
    struct frame *frame = packet_new(qp, OPCODE_PROBE, qp->requester.next - 1, 0, now);
    if (frame) {
        frame->headers.roce.token = (uint32_t)state->logged;
        qp_count(qp, NIC_PROBES_SENT);
    }
    return frame;
}

static struct frame *next_packet(struct qp *qp, bool has_new, picos now)
{
    if (!has_packet(qp))
        return NULL;
    if (first_casualty(qp))
        return resend_casualty(qp, now);
    if (has_forced(qp) || has_loss(qp))
        return resend(qp, now);
    return has_new ? NULL : probe(qp, now);
}

/* Only the oldest goes again. The answer to the probe behind it tells what else is missing. */
static void timed_out(struct qp *qp, picos now)
{
    (void)now;
    state_of(qp)->forced = qp->requester.acked;
}

void selective_release_log(struct qp *qp)
{
    struct selective_requester *state = state_of(qp);
    ring_release(&state->packets);
    ring_release(&state->log);
    ring_release(&state->casualties);
    state->casualties_from = state->casualties_to;
}

static void release(struct qp *qp)
{
    selective_release_log(qp);
    selective_release_responder(qp);
}

const struct recovery selective = {
    .requester_bytes = sizeof(struct selective_requester),
    .responder_bytes = sizeof(struct selective_responder),
    .keeps_partial_messages = true,
    .most_in_flight = SELECTIVE_MOST_IN_FLIGHT,
    .request = selective_request,
    .response = selective_response,
    .timed_out = timed_out,
    .has_packet = has_packet,
    .next_packet = next_packet,
    .sent = sent,
    .wake = selective_wake,
    .release = release,
};
