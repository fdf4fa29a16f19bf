/* What a queue pair writes into trailers, and does with those that it reads. */
#include "nic/transport.h"

static const struct pace *pace_of(const struct qp *qp)
{
    return &qp->congestion.pace;
}

void extras_start(struct qp *qp)
{
    const struct rocelab_cc *cc = pace_of(qp)->algorithm;
    const struct qp_settings *settings = &qp->settings;
    int64_t ack_every = qp->nic->settings->ack_every;
    qp->ack_every = (uint32_t)(cc && cc->ack_every ? MIN(cc->ack_every, ack_every) : ack_every);
    qp->extras.due = NEVER;
    qp->has_extras =
        qp->type != QP_UD &&
        ((cc && (cc->acknowledged || cc->arrived || (cc->wants & ~ROCELAB_WANTS_CNPS))) ||
         settings->has_credits || settings->deadline != NEVER ||
         qp->nic->settings->telemetry_every != UNLIMITED);
}

void extras_release(struct qp *qp)
{
    credits_release(qp);
    trailer_free(nic_pool(qp->nic), qp->extras.heard);
    qp->extras = (struct extras){0};
    qp->has_extras = false;
}

static void set_deadline(struct trailer *trailer, int64_t nanoseconds)
{
    trailer->flags |= TRAILER_DEADLINE;
    trailer->deadline_ns = nanoseconds;
}

/* An answer is as urgent as the latest request. */
static void inherit_deadline(const struct qp *qp, struct trailer *trailer)
{
    const struct trailer *heard = qp->extras.heard;
    if (heard && (heard->flags & TRAILER_DEADLINE))
        set_deadline(trailer, heard->deadline_ns);
}

static void fill_for_request(struct qp *qp, const struct frame *frame, struct trailer *trailer,
                             picos now)
{
    const struct qp_settings *settings = &qp->settings;
    if (qp->type == QP_RC && pace_wants(pace_of(qp), ROCELAB_WANTS_HOPS))
        trailer->flags |= TRAILER_STAMP;
    if (qp->type == QP_RC && pace_wants(pace_of(qp), ROCELAB_WANTS_NOTE)) {
        trailer->flags |= TRAILER_NOTE;
        trailer->cc = pace_of(qp)->algorithm;
        trailer->settings = cc_values_of(qp->nic->settings, qp->nic->settings->cc);
    }
    if (settings->deadline != NEVER && (frame_traits(frame) & OPCODE_STARTS))
        qp->extras.due = (settings->epoch == NEVER ? now : settings->epoch) + settings->deadline;
    if (qp->extras.due != NEVER)
        set_deadline(trailer, to_nanoseconds(qp->extras.due));
    if (settings->has_credits)
        credits_spend(qp, frame, trailer, now);
}

/* Without memory for it, the packet goes plain. */
static void attach(struct qp *qp, struct frame *frame, const struct trailer *contents)
{
    struct trailer *trailer = contents->flags ? trailer_copy(nic_pool(qp->nic), contents) : NULL;
    if (trailer)
        frame_attach_trailer(frame, trailer);
}

OUT_OF_LINE void extras_add_to_data(struct qp *qp, struct frame *frame, picos now)
{
    struct trailer trailer = {0};
    int64_t every = qp->nic->settings->telemetry_every;
    if (frame_traits(frame) & OPCODE_REQUEST)
        fill_for_request(qp, frame, &trailer, now);
    else
        inherit_deadline(qp, &trailer);
    if (every != UNLIMITED && frame->headers.payload_length && qp->extras.sent++ % every == 0)
        trailer.flags |= TRAILER_STAMP | TRAILER_COLLECT;
    attach(qp, frame, &trailer);
}

OUT_OF_LINE void extras_add_to_ack(struct qp *qp, struct frame *frame)
{
    const struct extras *extras = &qp->extras;
    struct trailer trailer = {0};
    if (extras->heard && pace_wants(pace_of(qp), ROCELAB_WANTS_HOPS)) {
        trailer = *extras->heard;
        trailer.flags = trailer.hop_count ? TRAILER_ECHO : 0;
    }
    if (pace_wants(pace_of(qp), ROCELAB_WANTS_NOTE)) {
        trailer.flags |= TRAILER_ECHO | TRAILER_NOTE;
        trailer.note = extras->note;
    }
    if (pace_wants(pace_of(qp), ROCELAB_WANTS_MARKS)) {
        trailer.flags |= TRAILER_ECHO | TRAILER_COUNTS;
        trailer.packets = extras->arrived.packets;
        trailer.marked = extras->arrived.marked;
    }
    inherit_deadline(qp, &trailer);
    frame_strip_trailer(nic_pool(qp->nic), frame);
    attach(qp, frame, &trailer);
}

/* Takes the trailer, which may be NULL. */
static void hear_request(struct qp *qp, const struct frame *frame, struct trailer *trailer,
                         picos now)
{
    struct extras *extras = &qp->extras;
    const struct rocelab_cc *cc = pace_of(qp)->algorithm;
    struct rocelab_arrival arrival = {frame->headers.payload_length,
                                      (frame->headers.tos & ECN_MASK) == ECN_CE};
    extras->arrived.packets++;
    extras->arrived.marked += arrival.is_marked;
    extras->note = trailer ? trailer->note : 0;
    if (cc && cc->arrived)
        cc->arrived(pace_of(qp)->state, &arrival, &extras->note, now);
    if (trailer && (trailer->flags & TRAILER_DEMAND) && qp->settings.has_credits)
        credits_hear_demand(qp, trailer, now);
    trailer_free(nic_pool(qp->nic), extras->heard);
    extras->heard = trailer;
}

static void tell_controller(struct qp *qp, const struct trailer *trailer, picos now)
{
    struct requester *requester = &qp->requester;
    struct mark_counts *known = &qp->extras.reported;
    struct rocelab_hop hops[ROCELAB_MOST_HOPS];
    struct rocelab_ack ack = {.sent_bytes = requester_sent_bytes(qp),
                              .round_trip = requester->rtt.is_news ? requester->rtt.latest : 0,
                              .hops = hops};
    ack.acked_bytes = ack.sent_bytes - requester_in_flight(qp);
    requester->rtt.is_news = false;
    for (; trailer && ack.hop_count < trailer->hop_count; ack.hop_count++)
        hops[ack.hop_count] = hop_record_read(trailer->hops[ack.hop_count]);
    if (trailer && (trailer->flags & TRAILER_NOTE))
        ack.note = &trailer->note;
    if (trailer && (trailer->flags & TRAILER_COUNTS) &&
        (int32_t)(trailer->packets - known->packets) > 0) {
        ack.packets = trailer->packets - known->packets;
        ack.marked = trailer->marked - known->marked;
        *known = (struct mark_counts){trailer->packets, trailer->marked};
    }
    pace_acknowledged(&qp->congestion.pace, &ack, now);
}

OUT_OF_LINE void extras_receive(struct qp *qp, struct frame *frame, picos now)
{
    unsigned traits = frame_traits(frame);
    bool is_ack = (traits & OPCODE_AETH) && !(traits & OPCODE_READ);
    qp->has_extras = true;
    if (qp->nic->grantor)
        credits_note_arrival(qp->nic, frame, now);
    struct trailer *trailer = frame_take_trailer(frame);
    if (trailer && (trailer->flags & TRAILER_COLLECT))
        collector_take(qp, frame, trailer, now);
    if (traits & OPCODE_REQUEST) {
        hear_request(qp, frame, trailer, now);
        trailer = NULL;
    }
    if (frame->headers.roce.opcode == OPCODE_GRANT)
        credits_hear_grant(qp, frame, now);
    else
        nic_dispatch(qp, frame, now);
    if (is_ack && qp_sends(qp))
        tell_controller(qp, trailer, now);
    trailer_free(nic_pool(qp->nic), trailer);
}
