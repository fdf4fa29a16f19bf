/* What every recovery scheme does with the answers to its requests. */
#include "core/rnr_timer.h"
#include "nic/transport.h"

enum {
    /* Beyond this, how far go-back-0 gets into a message says nothing of whether it will end. */
    RESTARTS_IN_EARNEST = 100
};

void completer_restart_timer(struct qp *qp, picos now)
{
    bool runs = qp->requester.acked < qp->requester.highest && qp->settings.timeout != NEVER &&
                !completer_waits_for_receiver(qp);
    qp_set_deadline(qp, DEADLINE_ACK, runs ? now + qp->settings.timeout : NEVER);
}

void completer_note_progress(struct qp *qp, picos now)
{
    qp->requester.failures = 0;
    completer_restart_timer(qp, now);
}

void completer_time_packet(struct qp *qp, picos now)
{
    struct round_trips *rtt = &qp->requester.rtt;
    rtt->timed = -1;
    rtt->is_news = true;
    rtt->latest = now - rtt->sent_at;
    rtt->smoothed = rtt->smoothed ? rtt->smoothed + (rtt->latest - rtt->smoothed) / 8 : rtt->latest;
    rtt->least = rtt->least ? MIN(rtt->least, rtt->latest) : rtt->latest;
}

static bool write_responses(struct qp *qp, picos now)
{
    struct batch *unwritten = &qp->requester.unwritten;
    if (!unwritten->count)
        return true;
    struct work *work = unwritten->frames.head->target;
    if (payload_flush(qp, unwritten, (struct segment){0}))
        return true;
    requester_fail(qp, work, WORK_LOCAL_PROTECTION_ERROR, now);
    return false;
}

/* How much of a READ counts as delivered when everything before `sequence` has come. */
static int64_t bytes_kept(const struct qp *qp, const struct work *work, int64_t sequence)
{
    if (sequence >= work->end)
        return work->length;
    bool keeps = qp->recovery->keeps_partial_messages && sequence > work->first;
    return keeps ? (sequence - work->first) * qp_mtu(qp) : 0;
}

OUT_OF_LINE static bool complete_oldest(struct qp *qp, picos now)
{
    struct requester *requester = &qp->requester;
    if (work_fetches(requester->works.head) && !write_responses(qp, now))
        return false;
    struct work *work = work_queue_pop(&requester->works);
    if (requester->recent == work)
        requester->recent = NULL;
    requester->reads_completed += work_fetches(work);
    requester->restarts = 0;
    /* If it went bad only while being sent again, it had arrived all the same. */
    work->status = WORK_OK;
    qp_complete(qp, work, now);
    if (RARELY(qp->state == QP_DRAINING) && !requester->works.head)
        qp_notify(qp, QP_DRAINED, now);
    return true;
}

bool completer_advance(struct qp *qp, int64_t sequence, picos now)
{
    struct requester *requester = &qp->requester;
    int64_t from = requester->acked;
    if (sequence <= from)
        return true;
    requester->acked = sequence;
    qp->nic->advances += requester->restarts < RESTARTS_IN_EARNEST;
    if (RARELY(requester->next < sequence)) {
        requester->next = sequence;
        requester->sending = requester_work_at(qp, sequence);
        batch_discard(qp, &requester->staged);
    }
    if (qp->type == QP_RC) {
        if (requester->rtt.timed >= 0 && requester->rtt.timed < sequence)
            completer_time_packet(qp, now);
        if (sequence > requester->not_ready_at)
            qp_set_deadline(qp, DEADLINE_RNR, NEVER);
        completer_note_progress(qp, now);
    }
    for (const struct work *work; (work = requester->works.head) && work->first < sequence;) {
        if (work->kind == WORK_READ)
            qp_count_delivered(qp, bytes_kept(qp, work, sequence) - bytes_kept(qp, work, from));
        if (work->end > sequence)
            break;
        if (!complete_oldest(qp, now))
            return false;
    }
    return true;
}

/* First, Middle and Last are not told apart: peers differ in how they answer a repeated READ. */
OUT_OF_LINE bool completer_place(struct qp *qp, struct frame *frame, int64_t sequence, picos now)
{
    struct batch *unwritten = &qp->requester.unwritten;
    struct work *work = requester_work_at(qp, sequence);
    uint32_t offset = (uint32_t)(sequence - work->first) * qp_mtu(qp);
    if (work->kind == WORK_READ && (frame_traits(frame) & OPCODE_READ) &&
        frame->headers.payload_length == MIN(work->length - offset, qp_mtu(qp))) {
        /* A batch is for one READ, so that a failure names the right one. */
        if (unwritten->count && unwritten->frames.head->target != work &&
            !write_responses(qp, now)) {
            qp_free_frame(qp, frame);
            return false;
        }
        payload_defer(qp, unwritten, frame, work, offset);
        return batch_room(qp, unwritten) || write_responses(qp, now);
    }
    uint64_t original = frame->headers.roce.operand;
    enum work_status status = WORK_BAD_RESPONSE;
    if (work->kind > WORK_READ && (frame_traits(frame) & OPCODE_ATOMIC_ACK))
        status = payload_write(qp, extent_of(work, ACCESS_LOCAL_WRITE), 0, &original, ATOMIC_BYTES)
                     ? WORK_OK
                     : WORK_LOCAL_PROTECTION_ERROR;
    qp_free_frame(qp, frame);
    if (status != WORK_OK)
        requester_fail(qp, work, status, now);
    return status == WORK_OK;
}

OUT_OF_LINE bool completer_spend_retry(struct qp *qp, picos now)
{
    struct requester *requester = &qp->requester;
    if (requester->failures++ >= qp->settings.retries) {
        requester_fail(qp, requester->works.head, WORK_RETRIES_EXCEEDED, now);
        return false;
    }
    pace_lost(&qp->congestion.pace, now);
    requester->rtt.timed = -1;
    completer_restart_timer(qp, now);
    return true;
}

void completer_timed_out(struct qp *qp, picos now)
{
    qp->timeouts++;
    qp_count(qp, NIC_LOCAL_ACK_TIMEOUT_ERR);
    if (completer_spend_retry(qp, now))
        qp->recovery->timed_out(qp, now);
}

static enum work_status status_of(uint8_t syndrome)
{
    switch (syndrome) {
    case SYNDROME_INVALID_REQUEST:
        return WORK_REMOTE_INVALID_REQUEST;
    case SYNDROME_ACCESS_ERROR:
        return WORK_REMOTE_ACCESS_ERROR;
    case SYNDROME_OPERATIONAL_ERROR:
        return WORK_REMOTE_OPERATION_ERROR;
    default:
        return syndrome_is_not_ready(syndrome) ? WORK_RNR_RETRIES_EXCEEDED : WORK_BAD_RESPONSE;
    }
}

OUT_OF_LINE bool completer_refused(struct qp *qp, uint8_t syndrome, int64_t sequence, picos now)
{
    struct requester *requester = &qp->requester;
    bool not_ready = syndrome_is_not_ready(syndrome);
    if (not_ready && completer_waits_for_receiver(qp))
        return true;
    /* Counted by packet, not from the last progress, which go-back-0 makes anew on every try. */
    if (sequence > requester->not_ready_at) {
        requester->not_ready_at = sequence;
        requester->rnr_failures = 0;
    }
    if (!not_ready || requester->rnr_failures++ >= qp->settings.rnr_retries) {
        requester_fail(qp, requester_work_at(qp, sequence), status_of(syndrome), now);
        return false;
    }
    qp_count(qp, NIC_RNR_NAK_RETRY_ERR);
    requester->rtt.timed = -1;
    qp_set_deadline(qp, DEADLINE_RNR, now + rnr_delay(syndrome));
    /* The peer is alive, so the retries for silence start afresh. */
    completer_note_progress(qp, now);
    return true;
}

void completer_receive(struct qp *qp, struct frame *frame, picos now)
{
    const struct requester *requester = &qp->requester;
    if (RARELY(is_sequence_nak(frame)))
        qp_count(qp, NIC_PACKET_SEQ_ERR);
    if (RARELY(!qp_sends(qp) || !requester->works.head)) {
        qp_free_frame(qp, frame);
    } else if (qp->domain->memory && !frame->bytes && frame->headers.payload_length &&
               !frame_own_bytes(nic_pool(qp->nic), frame)) {
        drop_frame(&qp->nic->port.refused, DROP_NO_MEMORY, nic_pool(qp->nic), frame, now);
    } else {
        qp->recovery->response(qp, frame, sequence_of(frame->headers.roce.psn, requester->acked),
                               now);
    }
}
