/*
 * What a responder sends. READ responses take turns with data; ACKs and NAKs go ahead of it, but
 * never ahead of an earlier READ's responses, or the requester would take those for lost.
 */
#include <stdlib.h>

#include "nic/transport.h"

enum {
    MOST_REPEATS = 4096 /* READs being answered again; more are dropped, and asked for again */
};

/* The list is in order of `sequence`, and its head is always a READ. */
struct answer {
    struct answer *next;
    int64_t sequence;    /* of a READ, its next response */
    struct frame *ready; /* or NULL, for a READ */
    int64_t first, end;
    int64_t sent_to; /* responses before this one have gone before */
    struct segment source;
    uint32_t msn;
    bool repeats;
};

struct frame *answer_new(struct qp *qp, uint8_t opcode, uint8_t syndrome, int64_t sequence,
                         picos now)
{
    struct frame *frame = packet_new(qp, opcode, sequence, 0, now);
    if (frame) {
        frame->headers.roce.syndrome = syndrome;
        frame->headers.roce.msn = qp->responder.msn & PSN_MASK;
        if (RARELY(qp->has_extras))
            extras_add_to_ack(qp, frame);
    }
    return frame;
}

static void stop_coalescing(struct responder *responder)
{
    if (responder->waiting_ack)
        responder->waiting_ack->target = NULL;
    responder->waiting_ack = NULL;
}

OUT_OF_LINE static struct answer *insert(struct responder *responder, int64_t sequence)
{
    struct answer *answer = calloc(1, sizeof(*answer));
    if (!answer)
        return NULL;
    struct answer **place = &responder->answers;
    if (*place && responder->last_answer->sequence <= sequence)
        place = &responder->last_answer->next;
    while (*place && (*place)->sequence <= sequence)
        place = &(*place)->next;
    *answer = (struct answer){.next = *place, .sequence = sequence};
    if (!answer->next)
        responder->last_answer = answer;
    return *place = answer;
}

static void send_ready(struct qp *qp, struct frame *frame, picos now)
{
    struct nic *nic = qp->nic;
    if (RARELY(nic->settings->delays.nak_generation) && is_sequence_nak(frame)) {
        frame->time = now + nic->settings->delays.nak_generation;
        delay_line_push(&nic->naks_made, frame);
    } else {
        arbiter_send_first(nic, frame);
    }
}

/* False if the frame was lost. */
static bool post(struct qp *qp, struct frame *frame, int64_t sequence, picos now)
{
    struct responder *responder = &qp->responder;
    stop_coalescing(responder);
    if (RARELY(!frame))
        return false;
    if (frame_is_nak(frame))
        qp_count(qp, NIC_NAKS_SENT);
    if (!responder->answers || sequence < responder->answers->sequence) {
        send_ready(qp, frame, now);
        return true;
    }
    struct answer *answer = insert(responder, sequence);
    if (answer)
        answer->ready = frame;
    else
        drop_frame(&qp->nic->port.link.drops, DROP_NO_MEMORY, nic_pool(qp->nic), frame, now);
    return answer != NULL;
}

void answer_post(struct qp *qp, struct frame *frame, int64_t sequence, picos now)
{
    post(qp, frame, sequence, now);
}

void answer_with_ack(struct qp *qp, picos now)
{
    struct responder *responder = &qp->responder;
    if (!responder_settle(qp, now))
        return;
    /* Soft-RoCE would take an ACK of a READ's or an atomic's PSN for its response. */
    int64_t latest = responder->expected - 1 - (qp_is_selective(qp) ? 0 : responder->fetched);
    struct frame *frame = responder->waiting_ack;
    if (frame) {
        frame->headers.roce.psn = (uint32_t)latest & PSN_MASK;
        frame->headers.roce.msn = responder->msn & PSN_MASK;
        if (RARELY(qp->has_extras))
            extras_add_to_ack(qp, frame);
        return;
    }
    frame = answer_new(qp, OPCODE_ACKNOWLEDGE, SYNDROME_ACK, latest, now);
    if (post(qp, frame, responder->expected, now)) {
        frame->target = &responder->waiting_ack;
        responder->waiting_ack = frame;
    }
}

OUT_OF_LINE void answer_with_nak(struct qp *qp, uint8_t syndrome, int64_t sequence, picos now)
{
    post(qp, answer_new(qp, OPCODE_ACKNOWLEDGE, syndrome, sequence, now), sequence, now);
}

static struct answer *add_read(struct qp *qp, struct segment source, int64_t sequence)
{
    stop_coalescing(&qp->responder);
    struct answer *answer = insert(&qp->responder, sequence);
    if (answer) {
        answer->first = answer->sent_to = sequence;
        answer->end = sequence + qp_packets_for(qp, source.length);
        answer->source = source;
        answer->msn = qp->responder.msn & PSN_MASK;
    }
    return answer;
}

bool answer_read(struct qp *qp, struct segment source, int64_t sequence)
{
    bool added = add_read(qp, source, sequence);
    qp->responder.reads_open += added;
    return added;
}

static void mark_as_repeat(struct responder *responder, struct answer *answer)
{
    if (answer->repeats)
        return;
    answer->repeats = true;
    responder->reads_open--;
    responder->repeats_open++;
}

bool answer_read_again(struct qp *qp, struct segment source, int64_t sequence)
{
    struct responder *responder = &qp->responder;
    int64_t end = sequence + qp_packets_for(qp, source.length);
    struct answer *open = responder->answers;
    while (open && (open->ready || open->sequence >= end || open->end < end))
        open = open->next;
    if (open && open->sequence <= sequence)
        return false; /* all of it is still to come */

    /* A requester that has gone back discards what we would have sent in the meantime. */
    if (open && open->end == end && !qp_is_selective(qp)) {
        stop_coalescing(responder);
        mark_as_repeat(responder, open);
        open->first = open->sequence = sequence;
        open->source = source;
        return true;
    }
    if (open)
        source.length = (uint32_t)(open->sequence - sequence) * qp_mtu(qp);
    struct answer *answer =
        responder->repeats_open < MOST_REPEATS ? add_read(qp, source, sequence) : NULL;
    if (answer) {
        answer->repeats = true;
        answer->sent_to = answer->end;
        responder->repeats_open++;
    }
    return answer != NULL;
}

static struct frame *response_at(struct qp *qp, const struct answer *read, int64_t sequence,
                                 picos now)
{
    uint8_t opcode = packet_opcode_of_response(sequence == read->first, sequence + 1 == read->end);
    uint32_t offset = (uint32_t)(sequence - read->first) * qp_mtu(qp);
    struct frame *frame =
        packet_new(qp, opcode, sequence, MIN(read->source.length - offset, qp_mtu(qp)), now);
    if (frame) {
        frame->headers.roce.syndrome = SYNDROME_ACK;
        frame->headers.roce.msn = read->msn;
        frame->sequence = sequence;
    }
    return frame;
}

/* False if memory refused. */
static bool stage(struct qp *qp, const struct answer *read, picos now)
{
    struct batch *staged = &qp->responder.staged;
    batch_discard(qp, staged);
    int64_t room = batch_room(qp, staged);
    int64_t end = MIN(read->end, read->sequence + room);
    struct frame *frame;
    for (int64_t at = read->sequence; at < end && (frame = response_at(qp, read, at, now)); at++)
        batch_push(qp, staged, frame);
    return payload_fill(qp, staged, (struct extent){&read->source, 1, ACCESS_REMOTE_READ},
                        (uint64_t)(read->sequence - read->first) * qp_mtu(qp), now);
}

static bool is_staged(const struct qp *qp, const struct answer *read)
{
    const struct frame *frame = qp->responder.staged.frames.head;
    return frame && frame->sequence == read->sequence;
}

static void remove_first(struct responder *responder)
{
    struct answer *answer = responder->answers;
    responder->answers = answer->next;
    if (!answer->ready)
        --*(answer->repeats ? &responder->repeats_open : &responder->reads_open);
    free(answer);
}

static void finish_read(struct qp *qp, picos now)
{
    struct responder *responder = &qp->responder;
    batch_discard(qp, &responder->staged);
    remove_first(responder);
    for (; responder->answers && responder->answers->ready; remove_first(responder))
        send_ready(qp, responder->answers->ready, now);
}

/* The region has gone since the request was accepted. */
static void give_up_read(struct qp *qp, picos now)
{
    const struct answer *read = qp->responder.answers;
    int64_t sequence = read->sequence;
    /* A repeat may be stale, so it is refused without failing the queue pair. */
    if (sequence < read->sent_to) {
        answer_with_nak(qp, SYNDROME_ACCESS_ERROR, sequence, now);
        finish_read(qp, now);
        return;
    }
    answer_discard_all(qp);
    responder_refuse(qp, SYNDROME_ACCESS_ERROR, sequence, now);
}

OUT_OF_LINE struct frame *answer_next_packet(struct qp *qp, picos now)
{
    struct answer *read = qp->responder.answers;
    struct frame *frame = NULL;
    if (!qp->domain->memory) {
        frame = response_at(qp, read, read->sequence, now);
    } else if (!is_staged(qp, read) && !stage(qp, read, now)) {
        give_up_read(qp, now);
        return NULL;
    } else if (is_staged(qp, read)) {
        frame = batch_pop(qp, &qp->responder.staged);
        frame_wrap(frame);
    }
    if (frame && read->sequence < read->sent_to)
        qp_count_resent(qp, frame->headers.payload_length);
    read->sequence++;
    read->sent_to = MAX(read->sent_to, read->sequence);
    if (read->sequence == read->end)
        finish_read(qp, now);
    return frame;
}

void answer_discard_all(struct qp *qp)
{
    struct responder *responder = &qp->responder;
    stop_coalescing(responder);
    batch_discard(qp, &responder->staged);
    for (; responder->answers; remove_first(responder))
        if (responder->answers->ready)
            qp_free_frame(qp, responder->answers->ready);
}
