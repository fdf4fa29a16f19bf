/* The receiving side of UC and UD, where what is lost stays lost. */
#include <string.h>

#include "nic/transport.h"

OUT_OF_LINE void unreliable_receive_connected(struct qp *qp, struct frame *frame, picos now)
{
    struct responder *responder = &qp->responder;
    int64_t sequence = sequence_of(frame->headers.roce.psn, responder->expected);
    bool starts = frame_traits(frame) & OPCODE_STARTS;
    if (sequence != responder->expected)
        qp_count(qp, NIC_OUT_OF_SEQUENCE);
    /* Any first packet begins anew, and a gap ends the message that it falls in. */
    if (starts || sequence != responder->expected)
        responder_abandon_message(qp);
    responder->expected = sequence;
    responder_execute(qp, frame, now);
    responder->expected = sequence + 1;
}

static enum work_status write_datagram(const struct qp *qp, const struct work *work,
                                       const struct frame *frame)
{
    const struct headers *headers = &frame->headers;
    if (work->status != WORK_OK)
        return work->status;
    if (DATAGRAM_PREFIX_BYTES + (uint32_t)headers->payload_length > work->length)
        return WORK_LOCAL_LENGTH_ERROR;
    uint8_t prefix[DATAGRAM_PREFIX_BYTES] = {0};
    size_t ip_bytes = headers->layers & LAYER_IPV6 ? IPV6_HEADER_BYTES : IPV4_HEADER_BYTES;
    if (frame->bytes)
        memcpy(prefix + sizeof(prefix) - ip_bytes, frame->bytes + headers->ip_offset, ip_bytes);
    struct extent to = extent_of(work, ACCESS_LOCAL_WRITE);
    return payload_write(qp, to, 0, prefix, sizeof(prefix)) &&
                   payload_write(qp, to, sizeof(prefix), payload_of(frame), headers->payload_length)
               ? WORK_OK
               : WORK_LOCAL_PROTECTION_ERROR;
}

OUT_OF_LINE void unreliable_receive_datagram(struct qp *qp, struct frame *frame, picos now)
{
    struct responder *responder = &qp->responder;
    uint32_t length = frame->headers.payload_length;
    struct work *work = responder_receive_at(qp, responder->receives_taken);
    if (!work) {
        qp_count(qp, NIC_OUT_OF_BUFFER);
    } else if ((work->status = write_datagram(qp, work, frame)) == WORK_OK) {
        qp_count_delivered(qp, length);
        responder_complete_receive(qp, frame, DATAGRAM_PREFIX_BYTES + length, now);
    } else if (work->status == WORK_LOCAL_LENGTH_ERROR) {
        /* Anyone may send to it, so no sender may break it. */
        qp_complete(qp, work_queue_pop(&responder->receives), now);
    } else {
        qp_fail(qp, QP_FAILED, now);
    }
    qp_free_frame(qp, frame);
}
