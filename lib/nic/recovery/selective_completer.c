/* What a selective requester learns from ACKs, reports and responses. */
#include "nic/recovery/selective_requester.h"

/* What one answer has told. */
struct news {
    bool any;
    int64_t overtakes; /* all entries in the log before this one */
};

static void note_arrival(struct qp *qp, int64_t sequence, struct news *news, picos now)
{
    struct selective_requester *state = state_of(qp);
    struct packet *packet = packet_at(qp, sequence);
    if (packet->state == ARRIVED)
        return;
    packet->state = ARRIVED;
    news->any = true;
    if (packet->resent)
        return;
    news->overtakes = MAX(news->overtakes, packet->order);
    if (sequence == qp->requester.rtt.timed)
        completer_time_packet(qp, now);
    if (packet->order < state->overtaken_to)
        state->worst_lateness = MAX(state->worst_lateness, now - packet->overtaken_at);
}

static bool note_executed(struct qp *qp, int64_t end, struct news *news, picos now)
{
    struct selective_requester *state = state_of(qp);
    for (; state->executed < end; state->executed++) {
        const struct packet *packet = packet_at(qp, state->executed);
        news->any = true;
        if (!packet->is_response)
            note_arrival(qp, state->executed, news, now);
        /* Only now is it on its way, so what has passed its request proves nothing. */
        else if (packet->state == PARKED && !selective_log(qp, state->executed, 1, true, now))
            return false;
    }
    return true;
}

static void note_early(struct qp *qp, int64_t sequence, struct news *news, picos now)
{
    if (sequence <= state_of(qp)->executed || sequence >= qp->requester.next)
        return;
    const struct packet *packet = packet_at(qp, sequence);
    if (!packet->is_response) {
        note_arrival(qp, sequence, news, now);
    } else if (packet->state == FLYING) {
        note_arrival(qp, sequence, news, now);
        for (int64_t end = requester_work_at(qp, sequence)->end; sequence < end; sequence++)
            packet_at(qp, sequence)->state = PARKED;
    }
}

/* A resend was needless. All that come within a round trip are the same mistake. */
static void note_duplicate(struct qp *qp, int64_t sequence, picos now)
{
    struct selective_requester *state = state_of(qp);
    for (struct suspect *at = state->suspects; at < state->suspects + SUSPECTS; at++) {
        if (at->sequence != sequence || !at->overtaken_at)
            continue;
        /* One packet that is very late must not make every loss wait as long. */
        picos lateness = MIN(now - at->overtaken_at, 2 * selective_tolerance(qp));
        state->worst_lateness = MAX(state->worst_lateness, lateness);
        at->overtaken_at = 0;
    }
    if (state->has_resent && now - state->tolerance_raised > qp->requester.rtt.smoothed) {
        state->tolerance = 2 * selective_tolerance(qp);
        state->tolerance_raised = now;
        state->has_resent = false;
    }
}

/* The responder waits for this packet. If it had it once, it refused it: the NAK may be lost. */
static bool note_awaited(struct qp *qp, int64_t sequence, picos now)
{
    bool was_refused = sequence == state_of(qp)->executed && sequence < qp->requester.next &&
                       packet_at(qp, sequence)->state == ARRIVED;
    return !was_refused || selective_log(qp, sequence, 1, true, now);
}

/* Without memory for the note, it is found to be lost like any other. */
static void note_trimmed(struct qp *qp, int64_t sequence, struct news *news)
{
    struct selective_requester *state = state_of(qp);
    if (sequence < state->executed || sequence >= qp->requester.next ||
        packet_at(qp, sequence)->is_response ||
        !ring_fit(&state->casualties, sizeof(struct casualty), state->casualties_from,
                  state->casualties_to + 1))
        return;
    *RING_ITEM(&state->casualties, struct casualty, state->casualties_to) =
        (struct casualty){sequence, packet_at(qp, sequence)->order};
    state->casualties_to++;
    news->any = true;
}

static void read_report(struct qp *qp, const struct roce_header *roce, struct news *news, picos now)
{
    struct selective_requester *state = state_of(qp);
    int64_t latest = sequence_of(roce->latest_psn, qp->requester.acked);
    uint64_t known = latest == state->latest + 1 ? state->arrived << 1 : 0;
    state->latest = latest;
    state->arrived = roce->arrived;
    for (uint64_t bits = roce->arrived & ~known; bits; bits &= bits - 1)
        note_early(qp, latest - __builtin_ctzll(bits), news, now);

    int64_t probed_to = state->logged - (uint32_t)((uint32_t)state->logged - roce->token);
    if (roce->token)
        news->overtakes = MAX(news->overtakes, probed_to);
    if (roce->was_duplicate)
        note_duplicate(qp, latest, now);
    if (roce->was_trimmed)
        note_trimmed(qp, latest, news);
}

static bool act_on(struct qp *qp, struct news news, picos now)
{
    struct selective_requester *state = state_of(qp);
    struct requester *requester = &qp->requester;
    for (; state->overtaken_to < news.overtakes; state->overtaken_to++) {
        struct packet *packet = still_missing(qp, state->overtaken_to);
        if (packet)
            packet->overtaken_at = now;
    }
    int64_t done = requester->acked;
    while (done < state->executed && packet_at(qp, done)->state == ARRIVED)
        done++;
    if (!completer_advance(qp, done, now))
        return false;
    if (done == requester->next) {
        state->resend_from = state->lost_to = state->overtaken_to = state->logged;
        state->awaits_answer = state->probe_is_due = false;
        selective_release_log(qp);
    }
    if (news.any) {
        completer_note_progress(qp, now);
        qp->requester.probes = 0;
        selective_plan_probe(qp, now);
    }
    selective_wake(qp, now);
    return true;
}

static void hear_data(struct qp *qp, struct frame *frame, int64_t sequence, picos now)
{
    struct news news = {0};
    if (sequence < qp->requester.acked || sequence >= qp->requester.next ||
        packet_at(qp, sequence)->state == ARRIVED) {
        note_duplicate(qp, sequence, now);
        qp_free_frame(qp, frame);
    } else if (completer_place(qp, frame, sequence, now) &&
               note_executed(qp, requester_work_at(qp, sequence)->end, &news, now)) {
        note_arrival(qp, sequence, &news, now);
        act_on(qp, news, now);
    }
}

static void hear_acknowledgement(struct qp *qp, const struct frame *frame, int64_t sequence,
                                 picos now)
{
    const struct roce_header *roce = &frame->headers.roce;
    struct news news = {0};
    bool nak = frame_is_nak(frame);
    if (sequence >= qp->requester.next || !note_executed(qp, sequence + !nak, &news, now) ||
        !note_awaited(qp, sequence + !nak, now))
        return;
    if (frame_traits(frame) & OPCODE_REPORT)
        read_report(qp, roce, &news, now);
    if (!act_on(qp, news, now) || !nak || roce->syndrome == SYNDROME_SEQUENCE)
        return;
    /* A READ can fail after it was accepted; any other refusal is stale once we are past it. */
    bool not_ready = syndrome_is_not_ready(roce->syndrome);
    if (sequence >= (not_ready ? state_of(qp)->executed : qp->requester.acked) &&
        completer_refused(qp, roce->syndrome, sequence, now))
        state_of(qp)->forced = sequence;
}

void selective_response(struct qp *qp, struct frame *frame, int64_t sequence, picos now)
{
    struct selective_requester *state = state_of(qp);
    bool is_data =
        (frame_traits(frame) & (OPCODE_READ | OPCODE_ATOMIC_ACK)) && !frame_is_nak(frame);
    if (!state->first_wait)
        state->first_wait = now - state->started;
    if (is_data && state->has_started) {
        hear_data(qp, frame, sequence, now);
        return;
    }
    if (state->has_started)
        hear_acknowledgement(qp, frame, sequence, now);
    qp_free_frame(qp, frame);
}
