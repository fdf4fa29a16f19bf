/* Carries out the request whose turn it is. A recovery scheme decides which one that is. */
#include "nic/transport.h"

enum {
    OPERATIONS = OPCODE_SEND | OPCODE_WRITE
};

OUT_OF_LINE const struct region *responder_region(const struct qp *qp, struct segment segment,
                                                  unsigned access)
{
    const struct region *region =
        qp->settings.access & access
            ? region_allowing(&qp->nic->regions, qp->domain, segment, access)
            : NULL;
    return region && (!region->only_qp || region->only_qp == qp->number) ? region : NULL;
}

struct work *responder_receive_at(struct qp *qp, uint32_t number)
{
    struct responder *responder = &qp->responder;
    struct work *work;
    while ((int32_t)(number - responder->receives_taken) >= 0) {
        if (!(work = qp->owner->next_receive(qp)))
            return NULL;
        work->is_receive = true;
        work->arrival = NULL;
        work->status = payload_check(qp, work, ACCESS_LOCAL_WRITE);
        work->receives_before = responder->receives_taken++;
        work_queue_push(&responder->receives, work);
    }
    work = responder->receives.head;
    if (work && responder->receives.tail->receives_before == number)
        return responder->receives.tail;
    while (work && work->receives_before != number)
        work = work->next;
    return work;
}

void responder_complete_receive(struct qp *qp, const struct frame *last, uint32_t length, picos now)
{
    const struct roce_header *roce = &last->headers.roce;
    unsigned traits = frame_traits(last);
    struct work *work = work_queue_pop(&qp->responder.receives);
    work->kind = traits & OPCODE_SEND ? WORK_SEND : WORK_WRITE;
    work->flags = roce->flags & BTH_SOLICITED ? WORK_SOLICITED : 0;
    if (traits & OPCODE_IMMEDIATE) {
        work->flags |= traits & OPCODE_INVALIDATES ? WORK_INVALIDATE : WORK_IMMEDIATE;
        work->immediate = roce->immediate;
    }
    work->remote_qp = qp->type == QP_UD ? roce->source_queue_pair : qp->settings.remote_qp;
    work->status = WORK_OK;
    work->length = length;
    work->arrival = &last->headers;
    qp_complete(qp, work, now);
}

/* Each step returns SYNDROME_ACK to go on, or the NAK that the packet has earned. */

static uint8_t check_form(const struct qp *qp, const struct frame *frame)
{
    const struct responder *responder = &qp->responder;
    unsigned traits = frame_traits(frame);
    uint32_t length = frame->headers.payload_length;
    bool follows = traits & OPCODE_STARTS ? !responder->operation
                                          : responder->operation == (traits & OPERATIONS);
    uint32_t most = traits & OPERATIONS ? qp_mtu(qp) : 0;
    bool fits = traits & OPCODE_ENDS ? length <= most : length == most;
    return follows && fits ? SYNDROME_ACK : SYNDROME_INVALID_REQUEST;
}

static uint8_t check_write(struct qp *qp, const struct frame *frame)
{
    struct responder *responder = &qp->responder;
    const struct roce_header *roce = &frame->headers.roce;
    struct segment *target = &responder->target;
    unsigned traits = frame_traits(frame);
    if (traits & OPCODE_STARTS) {
        *target = (struct segment){roce->address, roce->dma_length, roce->key};
        if (!(qp->settings.access & ACCESS_REMOTE_WRITE) || target->length > LONGEST_MESSAGE)
            return SYNDROME_INVALID_REQUEST;
        /* An empty WRITE touches no memory, so its key does not matter. */
        if (target->length && !responder_region(qp, *target, ACCESS_REMOTE_WRITE))
            return SYNDROME_ACCESS_ERROR;
    } else if ((traits & OPCODE_RETH) &&
               (roce->address != target->address + responder->offset || roce->key != target->key)) {
        return SYNDROME_INVALID_REQUEST;
    }
    uint32_t left = target->length - responder->offset;
    uint32_t length = frame->headers.payload_length;
    return (traits & OPCODE_ENDS ? length == left : length < left) ? SYNDROME_ACK
                                                                   : SYNDROME_INVALID_REQUEST;
}

static uint8_t write_out(struct qp *qp)
{
    struct responder *responder = &qp->responder;
    if (payload_flush(qp, &responder->unwritten, responder->target))
        return SYNDROME_ACK;
    if (responder->operation == OPCODE_WRITE)
        return SYNDROME_ACCESS_ERROR;
    responder->receives.head->status = WORK_LOCAL_PROTECTION_ERROR;
    return SYNDROME_OPERATIONAL_ERROR;
}

OUT_OF_LINE static uint8_t claim_receive(struct qp *qp)
{
    struct responder *responder = &qp->responder;
    if (responder->receives.head || responder_receive_at(qp, responder->receives_taken))
        return SYNDROME_ACK;
    qp_count(qp, NIC_OUT_OF_BUFFER);
    /* The NAK acknowledges the packets of a WRITE that came before its immediate. */
    uint8_t syndrome = write_out(qp);
    return syndrome == SYNDROME_ACK
               ? SYNDROME_NOT_READY | (qp->settings.rnr_timer & SYNDROME_CODE_MASK)
               : syndrome;
}

static uint8_t check_send(struct qp *qp, const struct frame *frame)
{
    const struct responder *responder = &qp->responder;
    const struct roce_header *roce = &frame->headers.roce;
    struct work *work = responder->receives.head;
    if ((frame_traits(frame) & OPCODE_PLACEMENT) &&
        (roce->receive_number != work->receives_before ||
         roce->message_offset != responder->offset))
        return SYNDROME_INVALID_REQUEST;
    if (work->status != WORK_OK)
        return SYNDROME_OPERATIONAL_ERROR;
    if (frame->headers.payload_length <= work->length - responder->offset)
        return SYNDROME_ACK;
    work->status = WORK_LOCAL_LENGTH_ERROR;
    return SYNDROME_INVALID_REQUEST;
}

static uint8_t check(struct qp *qp, const struct frame *frame)
{
    unsigned traits = frame_traits(frame);
    uint8_t syndrome = traits & OPCODE_WRITE ? check_write(qp, frame) : SYNDROME_ACK;
    if (syndrome == SYNDROME_ACK && (traits & (OPCODE_SEND | OPCODE_IMMEDIATE)))
        syndrome = claim_receive(qp);
    return syndrome == SYNDROME_ACK && (traits & OPCODE_SEND) ? check_send(qp, frame) : syndrome;
}

static uint8_t invalidate(const struct qp *qp, uint32_t key)
{
    struct region *region = registry_find(&qp->nic->regions, key >> 8);
    if (!region || region->key != key || region->domain != qp->domain ||
        !(region->access & ACCESS_INVALIDATE) || (region->only_qp && region->only_qp != qp->number))
        return SYNDROME_INVALID_REQUEST;
    region->invalidated = true;
    return SYNDROME_ACK;
}

static bool keeps_partial_messages(const struct qp *qp)
{
    return qp->recovery && qp->recovery->keeps_partial_messages;
}

OUT_OF_LINE static uint8_t finish_message(struct qp *qp, const struct frame *last, picos now)
{
    struct responder *responder = &qp->responder;
    unsigned traits = frame_traits(last);
    uint32_t length = responder->offset + last->headers.payload_length;
    uint8_t syndrome = write_out(qp);
    if (syndrome == SYNDROME_ACK && (traits & OPCODE_INVALIDATES))
        syndrome = invalidate(qp, last->headers.roce.immediate);
    if (syndrome != SYNDROME_ACK)
        return syndrome;
    qp_count_delivered(qp, keeps_partial_messages(qp) ? last->headers.payload_length : length);
    if (traits & OPCODE_WRITE)
        qp_count(qp, NIC_RX_WRITE_REQUESTS);
    responder->operation = responder->offset = 0;
    responder->msn++;
    responder->expected++;
    if (traits & (OPCODE_SEND | OPCODE_IMMEDIATE))
        responder_complete_receive(qp, last, length, now);
    return SYNDROME_ACK;
}

/* Takes the frame. */
static uint8_t take_payload(struct qp *qp, struct frame *frame, picos now)
{
    struct responder *responder = &qp->responder;
    unsigned traits = frame_traits(frame);
    uint32_t length = frame->headers.payload_length;
    struct work *receive = traits & OPCODE_SEND ? responder->receives.head : NULL;
    if (traits & OPCODE_STARTS) {
        responder->operation = traits & OPERATIONS;
        responder->first = responder->expected;
        responder->fetched = 0;
    }
    if (traits & OPCODE_ENDS) {
        struct frame last = *frame;
        payload_defer(qp, &responder->unwritten, frame, receive, responder->offset);
        return finish_message(qp, &last, now);
    }
    payload_defer(qp, &responder->unwritten, frame, receive, responder->offset);
    uint8_t syndrome = responder->unwritten.count && !batch_room(qp, &responder->unwritten)
                           ? write_out(qp)
                           : SYNDROME_ACK;
    if (syndrome != SYNDROME_ACK)
        return syndrome;
    if (keeps_partial_messages(qp))
        qp_count_delivered(qp, length);
    responder->offset += length;
    responder->expected++;
    return SYNDROME_ACK;
}

OUT_OF_LINE void responder_abandon_message(struct qp *qp)
{
    struct responder *responder = &qp->responder;
    if (responder->operation)
        responder->expected = responder->first;
    responder->operation = responder->offset = 0;
    batch_discard(qp, &responder->unwritten);
}

static bool receive_has_failed(const struct qp *qp)
{
    return qp->responder.receives.head && qp->responder.receives.head->status != WORK_OK;
}

OUT_OF_LINE void responder_refuse(struct qp *qp, uint8_t syndrome, int64_t sequence, picos now)
{
    /* UC loses the message in silence, unless its own receive is to blame. */
    if (qp->type != QP_RC && !receive_has_failed(qp)) {
        responder_abandon_message(qp);
        return;
    }
    if (qp->type == QP_RC)
        answer_with_nak(qp, syndrome, sequence, now);
    if (syndrome_is_not_ready(syndrome))
        qp->responder.nak_sent = true;
    else if (syndrome == SYNDROME_ACCESS_ERROR)
        qp_fail(qp, QP_ACCESS_VIOLATED, now);
    else if (syndrome == SYNDROME_INVALID_REQUEST && !receive_has_failed(qp))
        qp_fail(qp, QP_REQUEST_INVALID, now);
    else
        qp_fail(qp, QP_FAILED, now);
}

bool responder_execute(struct qp *qp, struct frame *frame, picos now)
{
    bool carries_payload = frame_traits(frame) & OPERATIONS;
    uint8_t syndrome = check_form(qp, frame);
    qp->responder.nak_sent = false;
    if (syndrome == SYNDROME_ACK)
        syndrome = carries_payload ? check(qp, frame) : fetch_execute(qp, frame, now);
    if (syndrome == SYNDROME_ACK && carries_payload)
        syndrome = take_payload(qp, frame, now);
    else
        qp_free_frame(qp, frame);
    if (RARELY(syndrome != SYNDROME_ACK))
        responder_refuse(qp, syndrome, qp->responder.expected, now);
    return syndrome == SYNDROME_ACK;
}

bool responder_settle(struct qp *qp, picos now)
{
    uint8_t syndrome = write_out(qp);
    if (RARELY(syndrome != SYNDROME_ACK))
        responder_refuse(qp, syndrome, qp->responder.expected - 1, now);
    return syndrome == SYNDROME_ACK;
}

void responder_receive(struct qp *qp, struct frame *frame, picos now)
{
    struct responder *responder = &qp->responder;
    if (qp->domain->memory && !frame->bytes && !frame_own_bytes(nic_pool(qp->nic), frame)) {
        drop_frame(&qp->nic->port.refused, DROP_NO_MEMORY, nic_pool(qp->nic), frame, now);
        return;
    }
    if (RARELY(qp->state == QP_READY_TO_RECEIVE) && qp->type != QP_UD && !responder->established) {
        responder->established = true;
        qp_notify(qp, QP_ESTABLISHED, now);
    }
    if (qp->type == QP_RC)
        qp->recovery->request(qp, frame, sequence_of(frame->headers.roce.psn, responder->expected),
                              now);
    else if (qp->type == QP_UC)
        unreliable_receive_connected(qp, frame, now);
    else
        unreliable_receive_datagram(qp, frame, now);
}

OUT_OF_LINE void responder_flush(struct qp *qp, picos now)
{
    struct work_queue *receives = &qp->responder.receives;
    /* Only the first can have been in use. */
    for (bool first = true; receives->head; first = false) {
        struct work *work = work_queue_pop(receives);
        if (!first || work->status == WORK_OK)
            work->status = WORK_FLUSHED;
        qp_complete(qp, work, now);
    }
    for (struct work *work; (work = qp->owner->next_receive(qp));) {
        work->is_receive = true;
        work->status = WORK_FLUSHED;
        work->length = 0;
        work->arrival = NULL;
        qp_complete(qp, work, now);
    }
}
