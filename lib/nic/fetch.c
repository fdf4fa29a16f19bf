/* The responder's side of READs and atomics. */
#include <stdlib.h>

#include "nic/transport.h"

static struct segment source_of(const struct roce_header *roce)
{
    return (struct segment){roce->address, roce->dma_length, roce->key};
}

/* An empty READ touches no memory, so its key does not matter. */
static bool may_read(const struct qp *qp, struct segment source)
{
    return !source.length || responder_region(qp, source, ACCESS_REMOTE_READ);
}

static uint8_t execute_read(struct qp *qp, struct segment source)
{
    struct responder *responder = &qp->responder;
    if (source.length > LONGEST_MESSAGE)
        return SYNDROME_INVALID_REQUEST;
    if (!may_read(qp, source))
        return SYNDROME_ACCESS_ERROR;
    responder->msn++;
    if (!answer_read(qp, source, responder->expected))
        return SYNDROME_OPERATIONAL_ERROR;
    qp_count(qp, NIC_RX_READ_REQUESTS);
    responder->fetched += qp_packets_for(qp, source.length);
    responder->expected += qp_packets_for(qp, source.length);
    return SYNDROME_ACK;
}

static void answer_atomic(struct qp *qp, struct saved_atomic atomic, picos now)
{
    struct frame *frame =
        answer_new(qp, OPCODE_ATOMIC_ACKNOWLEDGE, SYNDROME_ACK, atomic.sequence, now);
    if (frame)
        frame->headers.roce.operand = atomic.original;
    answer_post(qp, frame, atomic.sequence, now);
}

/* Atomic among this NIC's operations, not against the host's own processors. */
static uint8_t execute_atomic(struct qp *qp, const struct roce_header *roce, picos now)
{
    struct responder *responder = &qp->responder;
    struct segment word = {roce->address, ATOMIC_BYTES, roce->key};
    struct extent extent = {&word, 1, ACCESS_REMOTE_ATOMIC};
    struct saved_atomic atomic = {.sequence = responder->expected};
    if (word.address % ATOMIC_BYTES)
        return SYNDROME_INVALID_REQUEST;
    if (!responder->atomics && !(responder->atomics = calloc(MOST_READS, sizeof(atomic))))
        return SYNDROME_OPERATIONAL_ERROR;
    if (!responder_region(qp, word, ACCESS_REMOTE_ATOMIC) ||
        !payload_read(qp, extent, 0, &atomic.original, ATOMIC_BYTES))
        return SYNDROME_ACCESS_ERROR;
    bool adds = roce->opcode == OPCODE_FETCH_ADD;
    uint64_t value = adds ? atomic.original + roce->operand : roce->operand;
    if ((adds || atomic.original == roce->compare) &&
        !payload_write(qp, extent, 0, &value, ATOMIC_BYTES))
        return SYNDROME_ACCESS_ERROR;

    qp_count(qp, NIC_RX_ATOMIC_REQUESTS);
    responder->atomics[responder->atomics_done++ % MOST_READS] = atomic;
    responder->msn++;
    responder->fetched++;
    responder->expected++;
    answer_atomic(qp, atomic, now);
    return SYNDROME_ACK;
}

OUT_OF_LINE uint8_t fetch_execute(struct qp *qp, const struct frame *frame, picos now)
{
    const struct roce_header *roce = &frame->headers.roce;
    bool reads = roce->opcode == OPCODE_READ_REQUEST;
    if (!(qp->settings.access & (reads ? ACCESS_REMOTE_READ : ACCESS_REMOTE_ATOMIC)) ||
        qp->responder.reads_open >= qp->settings.reads_in)
        return SYNDROME_INVALID_REQUEST;
    return reads ? execute_read(qp, source_of(roce)) : execute_atomic(qp, roce, now);
}

/*
 * A READ reads memory again, and an atomic gets its saved result. Neither fails the queue pair: it
 * may be a late copy of one that completed long ago, and then the requester ignores the NAK.
 */
OUT_OF_LINE void fetch_repeat(struct qp *qp, const struct frame *frame, int64_t sequence, picos now)
{
    const struct responder *responder = &qp->responder;
    if (frame->headers.roce.opcode == OPCODE_READ_REQUEST) {
        struct segment source = source_of(&frame->headers.roce);
        if (sequence + qp_packets_for(qp, source.length) > responder->expected)
            return;
        if (!may_read(qp, source))
            answer_with_nak(qp, SYNDROME_ACCESS_ERROR, sequence, now);
        /* It does the work of a NAK. Under selective it has waited already, holding up nothing. */
        else if (answer_read_again(qp, source, sequence) && !qp_is_selective(qp))
            congestion_hold(qp, qp->nic->settings->delays.nak_reaction, now);
        return;
    }
    for (uint64_t age = 1; age <= MIN(responder->atomics_done, MOST_READS); age++) {
        struct saved_atomic atomic =
            responder->atomics[(responder->atomics_done - age) % MOST_READS];
        if (atomic.sequence == sequence) {
            answer_atomic(qp, atomic, now);
            return;
        }
    }
}
