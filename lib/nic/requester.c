/* Turns work requests into packets. completer.c handles what comes back. */
#include "nic/transport.h"

enum {
    MOST_PACKETS_FORESEEN = 4096
};

static bool is_allowed(const struct qp *qp, const struct work *work)
{
    if (work->flags & WORK_INVALIDATE)
        return qp->type == QP_RC && work->kind == WORK_SEND && !(work->flags & WORK_IMMEDIATE);
    if (qp->type == QP_UD)
        return work->kind == WORK_SEND && work->path;
    if (!work_fetches(work))
        return true;
    return qp->type == QP_RC && work->kind <= WORK_FETCH_ADD && qp->settings.reads_out;
}

static enum work_status check(const struct qp *qp, struct work *work)
{
    bool fetches = work_fetches(work);
    enum work_status status =
        payload_check(qp, work, fetches ? ACCESS_LOCAL_WRITE : ACCESS_LOCAL_READ);
    if (!is_allowed(qp, work) || (fetches && work->inline_bytes))
        return WORK_LOCAL_OPERATION_ERROR;
    if (status == WORK_OK && ((qp->type == QP_UD && work->length > qp_mtu(qp)) ||
                              (work->kind > WORK_READ && work->length < ATOMIC_BYTES)))
        return WORK_LOCAL_LENGTH_ERROR;
    if (work->kind > WORK_READ)
        work->length = ATOMIC_BYTES;
    return status;
}

/* Faulty work is taken too: its error must wait until the work before it has completed. */
OUT_OF_LINE static struct work *ask_for_work(struct qp *qp)
{
    struct requester *requester = &qp->requester;
    struct work *work = qp->owner->next_send(qp);
    requester->rung = work != NULL;
    if (!work)
        return NULL;
    work->is_receive = false;
    work->arrival = NULL;
    work->status = check(qp, work);
    work->first = requester->assigned;
    work->end = requester->assigned += work->status ? 1 : qp_packets_for(qp, work->length);
    work->bytes_before = requester->bytes_assigned;
    work->reads_before = requester->reads_assigned;
    work->receives_before = requester->receives_assigned;
    requester->bytes_assigned += work->length;
    requester->reads_assigned += work_fetches(work);
    requester->receives_assigned +=
        work->kind == WORK_SEND || (work->kind == WORK_WRITE && (work->flags & WORK_IMMEDIATE));
    work_queue_push(&requester->works, work);
    if (qp->type == QP_UD && work->status == WORK_OK) {
        struct headers headers = path_headers(work->path, 0, 0, 0);
        qp->priority = classify(qp->nic->classes, &headers);
    }
    if (!requester->sending)
        requester->sending = work;
    return work;
}

static struct work *take_work(struct qp *qp)
{
    return qp->requester.rung && qp->state == QP_READY_TO_SEND ? ask_for_work(qp) : NULL;
}

OUT_OF_LINE struct work *requester_work_at(struct qp *qp, int64_t sequence)
{
    struct requester *requester = &qp->requester;
    struct work *work = requester->recent && requester->recent->first <= sequence
                            ? requester->recent
                            : requester->works.head;
    while (work && work->end <= sequence)
        work = work->next;
    return requester->recent = work;
}

static int64_t bytes_before(const struct qp *qp, const struct work *work, int64_t sequence)
{
    if (!work)
        return qp->requester.bytes_assigned;
    return work->bytes_before + MIN((sequence - work->first) * qp_mtu(qp), work->length);
}

/* As if everything before `sequence`, in `work`, had been sent. */
static int64_t in_flight_to(const struct qp *qp, const struct work *work, int64_t sequence)
{
    const struct requester *requester = &qp->requester;
    return bytes_before(qp, work, sequence) -
           bytes_before(qp, requester->works.head, requester->acked);
}

int64_t requester_in_flight(struct qp *qp)
{
    return in_flight_to(qp, qp->requester.sending, qp->requester.next);
}

int64_t requester_sent_bytes(const struct qp *qp)
{
    return bytes_before(qp, qp->requester.sending, qp->requester.next);
}

int64_t requester_backlog(struct qp *qp, int64_t most)
{
    const struct requester *requester = &qp->requester;
    int64_t sent = requester_sent_bytes(qp);
    while (requester->bytes_assigned - sent < most &&
           requester->assigned - requester->next < MOST_PACKETS_FORESEEN && take_work(qp))
        continue;
    return MIN(requester->bytes_assigned - sent, most);
}

int64_t requester_window(const struct qp *qp)
{
    return MIN(qp->settings.window, qp->congestion.pace.limits.window);
}

/* Whether the packets before `end` would be too many. The first may always go. */
static bool overfills(const struct qp *qp, const struct work *work, int64_t end)
{
    int64_t window = requester_window(qp);
    return end - qp->requester.acked > qp->recovery->most_in_flight ||
           (window != UNLIMITED && in_flight_to(qp, work, end) > window);
}

/* A READ request stands for all of its responses. */
static int64_t end_of_next_packet(const struct qp *qp, const struct work *work)
{
    return work->kind == WORK_READ ? work->end : qp->requester.next + 1;
}

static bool window_is_full(const struct qp *qp)
{
    const struct requester *requester = &qp->requester;
    const struct work *work = requester->sending;
    return work && requester->next > requester->acked &&
           overfills(qp, work, end_of_next_packet(qp, work));
}

static bool has_new_packet(struct qp *qp)
{
    struct requester *requester = &qp->requester;
    const struct work *work = requester->sending ? requester->sending : take_work(qp);
    if (!work)
        return false;
    if (RARELY(work->status != WORK_OK))
        return work == requester->works.head;
    uint32_t reads_open = work->reads_before - requester->reads_completed;
    if (RARELY(reads_open) && ((work->flags & WORK_FENCE) ||
                               (work_fetches(work) && reads_open >= qp->settings.reads_out)))
        return false;
    return !window_is_full(qp);
}

static bool may_send(const struct qp *qp)
{
    return qp_sends(qp) && !completer_waits_for_receiver(qp) &&
           (!qp->settings.has_credits || credits_allow(qp));
}

bool requester_has_packet(struct qp *qp)
{
    return may_send(qp) && (has_new_packet(qp) || (qp->recovery && qp->recovery->has_packet &&
                                                   qp->recovery->has_packet(qp)));
}

/*
 * On a slow pace, or among very many queue pairs, `ack_every` packets can outlast the timeout. So a
 * packet also asks if waiting for the next one would use up half of it.
 */
static bool next_would_be_late(const struct qp *qp, picos now)
{
    const struct nic *nic = qp->nic;
    picos half = qp->settings.timeout / 2;
    picos paced = congestion_gap(qp);
    picos gap = MAX(paced, nic->frame_time * nic->arbiter.turns);
    bool answer_is_due = qp->requester.asked_to > qp->requester.acked;
    return gap > half || (!answer_is_due && qp->deadlines.at[DEADLINE_ACK] - now < half + gap);
}

static bool asks_for_ack(struct qp *qp, const struct work *work, int64_t end, picos now)
{
    struct requester *requester = &qp->requester;
    if (end < work->end && ++requester->unasked < qp->ack_every &&
        !(qp->settings.has_credits && credits_end_with(qp, qp_mtu(qp))) &&
        !overfills(qp, work, end + 1) && !next_would_be_late(qp, now))
        return false;
    requester->unasked = 0;
    requester->asked_to = end;
    return true;
}

/* Reads up to `most` packets' payload at once. NULL if the packet was lost or the work failed. */
OUT_OF_LINE static struct frame *stage(struct qp *qp, struct batch *batch, struct work *work,
                                       int64_t sequence, int64_t most, picos now)
{
    if (batch->count && batch->frames.head->sequence != sequence)
        batch_discard(qp, batch);
    if (batch->count)
        return batch_pop(qp, batch);
    int64_t room = batch_room(qp, batch);
    int64_t end = MIN(work->end, sequence + MIN(most, room));
    struct frame *frame;
    for (int64_t at = sequence; at < end && (frame = packet_of_work(qp, work, at, 1, now)); at++)
        batch_push(qp, batch, frame);
    uint64_t offset = (uint64_t)(sequence - work->first) * qp_mtu(qp);
    if (!payload_fill(qp, batch, extent_of(work, ACCESS_LOCAL_READ), offset, now)) {
        batch_discard(qp, batch);
        work->status = WORK_LOCAL_PROTECTION_ERROR;
    }
    return batch->count && batch->frames.head->sequence == sequence ? batch_pop(qp, batch) : NULL;
}

static bool carries_host_memory(const struct qp *qp, const struct work *work)
{
    return qp->domain->memory && !work_fetches(work);
}

static struct frame *seal(struct frame *frame, bool asks)
{
    if (RARELY(!frame))
        return NULL;
    frame->headers.roce.ack_request = asks ? BTH_ACK_REQUEST : 0;
    if (frame->bytes)
        frame_wrap(frame);
    return frame;
}

struct frame *requester_resend(struct qp *qp, struct work *work, int64_t sequence, int64_t count,
                               picos now)
{
    struct batch alone = {0};
    struct frame *frame = carries_host_memory(qp, work)
                              ? stage(qp, &alone, work, sequence, 1, now)
                              : packet_of_work(qp, work, sequence, count, now);
    if (frame)
        qp_count_resent(qp, frame->headers.payload_length);
    else if (work->status != WORK_OK)
        requester_fail(qp, work, work->status, now);
    return seal(frame, true);
}

/* Returns whether the packet asks for an ACK. */
static bool await_answer(struct qp *qp, const struct work *work, int64_t sequence, int64_t end,
                         picos now)
{
    struct requester *requester = &qp->requester;
    bool is_new = sequence >= requester->highest;
    requester->highest = MAX(requester->highest, end);
    if (qp->deadlines.at[DEADLINE_ACK] == NEVER)
        completer_restart_timer(qp, now);
    bool asks = asks_for_ack(qp, work, end, now);
    if (asks && is_new && requester->rtt.timed < 0) {
        requester->rtt.timed = sequence;
        requester->rtt.sent_at = now;
    }
    if (qp->recovery->sent)
        qp->recovery->sent(qp, work, sequence, end - sequence, asks, now);
    return asks;
}

static struct frame *next_new_packet(struct qp *qp, picos now)
{
    struct requester *requester = &qp->requester;
    struct work *work = requester->sending;
    if (RARELY(work->status != WORK_OK)) {
        requester_fail(qp, work, work->status, now);
        return NULL;
    }
    int64_t sequence = requester->next;
    int64_t end = end_of_next_packet(qp, work);
    struct frame *frame = carries_host_memory(qp, work)
                              ? stage(qp, &requester->staged, work, sequence, MEMORY_BATCH, now)
                              : packet_of_work(qp, work, sequence, end - sequence, now);
    if (RARELY(work->status != WORK_OK))
        return NULL;
    if (RARELY(sequence < requester->highest) && frame)
        qp_count_resent(qp, frame->headers.payload_length);
    requester->next = end;
    if (end == work->end)
        requester->sending = work->next;
    if (qp->type == QP_RC)
        return seal(frame, await_answer(qp, work, sequence, end, now));
    requester->highest = end;
    seal(frame, false);
    if (frame && frame->headers.roce.queue_pair == MULTICAST_QP)
        multicast_sent(qp->nic, frame, now);
    completer_advance(qp, end, now);
    return frame;
}

struct frame *requester_next_packet(struct qp *qp, picos now)
{
    if (RARELY(!may_send(qp)))
        return NULL;
    bool has_new = has_new_packet(qp);
    if (qp->recovery && qp->recovery->next_packet) {
        struct frame *frame = qp->recovery->next_packet(qp, has_new, now);
        if (frame || !qp_sends(qp))
            return frame;
    }
    return has_new ? next_new_packet(qp, now) : NULL;
}

OUT_OF_LINE void requester_flush(struct qp *qp, picos now)
{
    struct requester *requester = &qp->requester;
    requester->sending = requester->recent = NULL;
    requester->acked = requester->highest = requester->assigned = requester->next;
    while (requester->works.head) {
        struct work *work = work_queue_pop(&requester->works);
        if (work != requester->culprit)
            work->status = WORK_FLUSHED;
        qp_complete(qp, work, now);
    }
    requester->culprit = NULL;
    requester->reads_completed = requester->reads_assigned;
    for (struct work *work; (work = qp->owner->next_send(qp));) {
        work->is_receive = false;
        work->status = WORK_FLUSHED;
        work->length = 0;
        work->arrival = NULL;
        qp_complete(qp, work, now);
    }
}

OUT_OF_LINE void requester_fail(struct qp *qp, struct work *work, enum work_status status,
                                picos now)
{
    work->status = status;
    qp->requester.culprit = work;
    if (qp->type == QP_RC) {
        qp_fail(qp, QP_FAILED, now);
        return;
    }
    qp->state = QP_SEND_ERROR;
    batch_discard(qp, &qp->requester.staged);
    requester_flush(qp, now);
}
