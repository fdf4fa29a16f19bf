/*
 * A packet that comes early has its payload placed at once, and only its headers wait their turn.
 * The last packet of a message waits whole, so that whoever polls memory sees messages in order.
 */
#include "nic/recovery/selective.h"

static struct selective_responder *state_of(const struct qp *qp)
{
    return qp->responder.recovery;
}

static struct frame *early_at(const struct qp *qp, int64_t sequence)
{
    const struct selective_responder *state = state_of(qp);
    if (!state->count || sequence < qp->responder.expected || sequence >= state->end)
        return NULL;
    return *RING_ITEM(&state->early, struct frame *, sequence);
}

static bool is_placed_write(const struct frame *frame)
{
    return (frame->flags & FRAME_PLACED) && (frame_traits(frame) & OPCODE_WRITE);
}

static struct frame *take_early(struct selective_responder *state, int64_t sequence)
{
    struct frame **slot = RING_ITEM(&state->early, struct frame *, sequence);
    struct frame *frame = *slot;
    *slot = NULL;
    state->count -= frame != NULL;
    state->placed_writes -= frame && is_placed_write(frame);
    return frame;
}

enum arrival {
    WHOLE,
    DUPLICATE,
    TRIMMED,
};

static void report(struct qp *qp, int64_t latest, enum arrival arrival, uint32_t token, picos now)
{
    struct selective_responder *state = state_of(qp);
    if (!responder_settle(qp, now))
        return;
    bool follows_on = state->count && latest == state->latest + 1;
    state->latest = latest;
    state->arrived = follows_on ? state->arrived << 1 : 0;
    for (int bit = 0; bit < (follows_on ? 1 : REPORT_BITS); bit++)
        state->arrived |= (uint64_t)(early_at(qp, latest - bit) != NULL) << bit;

    int64_t expected = qp->responder.expected;
    bool lacks_some = state->count || arrival == TRIMMED;
    struct frame *frame =
        answer_new(qp, OPCODE_SELECTIVE_ACKNOWLEDGE, lacks_some ? SYNDROME_SEQUENCE : SYNDROME_ACK,
                   lacks_some ? expected : expected - 1, now);
    if (frame) {
        frame->headers.roce.latest_psn = (uint32_t)latest & PSN_MASK;
        frame->headers.roce.arrived = state->arrived;
        frame->headers.roce.was_duplicate = arrival == DUPLICATE;
        frame->headers.roce.was_trimmed = arrival == TRIMMED;
        frame->headers.roce.token = token;
    }
    answer_post(qp, frame, expected, now);
}

/* Where a WRITE packet's payload goes in host memory. False if its key does not allow that. */
static bool locate_write(const struct qp *qp, const struct frame *frame, uint64_t *host_address)
{
    const struct responder *responder = &qp->responder;
    const struct roce_header *roce = &frame->headers.roce;
    struct segment segment = {roce->address, frame->headers.payload_length, roce->key};
    if (!(frame_traits(frame) & OPCODE_RETH)) {
        segment.address = responder->target.address + responder->offset;
        segment.key = responder->target.key;
    }
    const struct region *region = responder_region(qp, segment, ACCESS_REMOTE_WRITE);
    if (region)
        *host_address = region->host_address + (segment.address - region->address);
    return region != NULL;
}

/* A late WRITE must not undo a later one, so where they overlap it takes on that one's bytes. */
static bool keep_later_bytes(struct qp *qp, struct frame *late, int64_t sequence)
{
    const struct selective_responder *state = state_of(qp);
    struct host_memory *memory = qp->domain->memory;
    uint64_t start;
    if (!memory || !state->placed_writes || !(frame_traits(late) & OPCODE_WRITE) ||
        (late->flags & FRAME_PLACED) || !locate_write(qp, late, &start))
        return true;
    for (int64_t later = sequence + 1; later < state->end; later++) {
        const struct frame *frame = early_at(qp, later);
        if (!frame || !is_placed_write(frame))
            continue;
        uint64_t from = MAX(start, frame->placed_at);
        uint64_t to = MIN(start + late->headers.payload_length,
                          frame->placed_at + frame->headers.payload_length);
        if (from >= to)
            continue;
        if (!frame_own_bytes(nic_pool(qp->nic), late))
            return false;
        struct transfer overlap = {from, payload_of(late) + (from - start), (uint32_t)(to - from)};
        if (!memory->read(memory, &overlap, 1))
            return false;
    }
    return true;
}

static bool place_write(struct qp *qp, struct frame *frame, int64_t sequence)
{
    const struct roce_header *roce = &frame->headers.roce;
    struct segment segment = {roce->address, frame->headers.payload_length, roce->key};
    /* As in order, a WRITE that overruns its region is refused from its first packet. */
    struct segment whole = {roce->address, roce->dma_length, roce->key};
    return responder_region(qp, whole, ACCESS_REMOTE_WRITE) &&
           locate_write(qp, frame, &frame->placed_at) && keep_later_bytes(qp, frame, sequence) &&
           payload_write(qp, (struct extent){&segment, 1, ACCESS_REMOTE_WRITE}, 0,
                         payload_of(frame), segment.length);
}

static bool place_send(struct qp *qp, const struct frame *frame, int64_t sequence)
{
    const struct responder *responder = &qp->responder;
    const struct roce_header *roce = &frame->headers.roce;
    /* Each message in between takes at least one packet. */
    if ((int32_t)(roce->receive_number - responder->receives_taken) >
        sequence - responder->expected)
        return false;
    const struct work *work = responder_receive_at(qp, roce->receive_number);
    uint32_t length = frame->headers.payload_length;
    return work && work->status == WORK_OK &&
           (uint64_t)roce->message_offset + length <= work->length &&
           payload_write(qp, extent_of(work, ACCESS_LOCAL_WRITE), roce->message_offset,
                         payload_of(frame), length);
}

/* What cannot be placed is dropped. It comes again in its turn, and is then refused properly. */
static bool hold(struct qp *qp, struct frame *frame, int64_t sequence)
{
    struct selective_responder *state = state_of(qp);
    int64_t expected = qp->responder.expected;
    unsigned traits = frame_traits(frame);
    if (sequence - expected >= SELECTIVE_MOST_IN_FLIGHT ||
        !ring_fit(&state->early, sizeof(struct frame *), expected, sequence + 1))
        return false;
    if (!(traits & OPCODE_ENDS)) {
        bool placed = frame->headers.payload_length == qp_mtu(qp) &&
                      (((traits & OPCODE_RETH) && place_write(qp, frame, sequence)) ||
                       ((traits & OPCODE_PLACEMENT) && place_send(qp, frame, sequence)));
        if (!placed)
            return false;
        frame_drop_bytes(nic_pool(qp->nic), frame);
        frame->flags |= FRAME_PLACED;
    }
    *RING_ITEM(&state->early, struct frame *, sequence) = frame;
    state->end = state->count++ ? MAX(state->end, sequence + 1) : sequence + 1;
    state->placed_writes += is_placed_write(frame);
    return true;
}

/* Carries out the expected packet, and all that has waited for it. */
static void catch_up(struct qp *qp, struct frame *frame, picos now)
{
    struct selective_responder *state = state_of(qp);
    struct responder *responder = &qp->responder;
    while (frame) {
        int64_t sequence = responder->expected;
        if (!keep_later_bytes(qp, frame, sequence)) {
            qp_free_frame(qp, frame);
            responder_refuse(qp, SYNDROME_OPERATIONAL_ERROR, sequence, now);
            return;
        }
        if (!responder_execute(qp, frame, now))
            return;
        /* Nothing belongs among the numbers of a READ's responses. */
        while (++sequence < MIN(responder->expected, state->end) && state->count)
            if ((frame = take_early(state, sequence)))
                qp_free_frame(qp, frame);
        frame = early_at(qp, responder->expected) ? take_early(state, responder->expected) : NULL;
    }
}

static void take_in_turn(struct qp *qp, struct frame *frame, int64_t sequence, picos now)
{
    struct selective_responder *state = state_of(qp);
    bool fills_gap = state->count;
    bool asks = (frame->headers.roce.ack_request & BTH_ACK_REQUEST) &&
                (frame_traits(frame) & (OPCODE_SEND | OPCODE_WRITE));
    catch_up(qp, frame, now);
    if (!qp_receives(qp) || qp->responder.nak_sent)
        return;
    if (state->count)
        report(qp, sequence, WHOLE, 0, now);
    else if (fills_gap || asks)
        answer_with_ack(qp, now);
    if (fills_gap && !state->count)
        ring_release(&state->early);
}

void selective_request(struct qp *qp, struct frame *frame, int64_t sequence, picos now)
{
    const struct selective_responder *state = state_of(qp);
    int64_t expected = qp->responder.expected;
    if (frame->headers.roce.opcode == OPCODE_PROBE) {
        report(qp, (state->count ? state->end : expected) - 1, WHOLE, frame->headers.roce.token,
               now);
    } else if (RARELY(frame->headers.roce.congestion & BTH_TRIMMED)) {
        report(qp, sequence, sequence < expected || early_at(qp, sequence) ? DUPLICATE : TRIMMED, 0,
               now);
    } else if (sequence == expected) {
        take_in_turn(qp, frame, sequence, now);
        return;
    } else if (sequence < expected || early_at(qp, sequence)) {
        qp_count(qp, NIC_DUPLICATE_REQUEST);
        if (sequence < expected && (frame_traits(frame) & (OPCODE_READ | OPCODE_ATOMIC)))
            fetch_repeat(qp, frame, sequence, now);
        else
            report(qp, sequence, DUPLICATE, 0, now);
    } else {
        qp_count(qp, NIC_OUT_OF_SEQUENCE);
        if (responder_settle(qp, now) && hold(qp, frame, sequence)) {
            report(qp, sequence, WHOLE, 0, now);
            return;
        }
    }
    qp_free_frame(qp, frame);
}

void selective_release_responder(struct qp *qp)
{
    struct selective_responder *state = state_of(qp);
    for (int64_t slot = 0; slot < state->early.room; slot++) {
        struct frame *frame = take_early(state, slot);
        if (frame)
            qp_free_frame(qp, frame);
    }
    ring_release(&state->early);
}
