/* What the parts of the transport call in each other. Nothing outside lib/nic includes this. */
#pragma once

#include "core/frame_traits.h"
#include "nic/qp.h"
#include "nic/recovery/recovery.h"

static inline bool qp_receives(const struct qp *qp)
{
    return qp->state >= QP_READY_TO_RECEIVE && qp->state != QP_ERROR;
}

static inline bool qp_sends(const struct qp *qp)
{
    return qp->state == QP_READY_TO_SEND || qp->state == QP_DRAINING;
}

static inline bool qp_is_selective(const struct qp *qp)
{
    return qp->recovery == &selective;
}

static inline uint32_t qp_mtu(const struct qp *qp)
{
    return qp->mtu;
}

/* An empty message still takes one. */
static inline int64_t qp_packets_for(const struct qp *qp, uint32_t length)
{
    return length ? (length - 1) / qp_mtu(qp) + 1 : 1;
}

static inline void qp_count(const struct qp *qp, enum nic_counter counter)
{
    qp->nic->counters[counter]++;
}

static inline void qp_count_delivered(struct qp *qp, int64_t bytes)
{
    qp->delivered_bytes += bytes;
    qp->nic->counters[NIC_DELIVERED_BYTES] += (uint64_t)bytes;
}

static inline void qp_count_resent(struct qp *qp, int64_t bytes)
{
    qp->retransmitted_bytes += bytes;
    qp->nic->counters[NIC_RETRANSMITTED_BYTES] += (uint64_t)bytes;
}

static inline void qp_free_frame(const struct qp *qp, struct frame *frame)
{
    frame_free(nic_pool(qp->nic), frame);
}

static inline bool is_sequence_nak(const struct frame *frame)
{
    return frame_is_nak(frame) && frame->headers.roce.syndrome == SYNDROME_SEQUENCE;
}

/* nic.c */

/* Takes a packet for the queue pair, which may be NULL. */
void nic_deliver(struct nic *nic, struct qp *qp, struct frame *frame, picos now);
/* The same for one that is welcome and has no trailer, once the queue pair has been entered. */
void nic_dispatch(struct qp *qp, struct frame *frame, picos now);

/* qp.c */

void qp_notify(struct qp *qp, enum qp_event event, picos now);
/* Enters QP_ERROR. Work that is to blame completes with its error, and the rest is flushed. */
void qp_fail(struct qp *qp, enum qp_event cause, picos now);
void qp_complete(struct qp *qp, struct work *work, picos now);

/* schedule.c */

/* Every way into a queue pair passes these two. Leaving sees to what it should do next. */
static inline void qp_enter(struct qp *qp)
{
    qp->depth++;
    nic_enter(qp->nic);
}

void qp_leave(struct qp *qp, picos now);
/* On its turn. NULL if it has nothing after all. */
struct frame *qp_next_packet(struct qp *qp, picos now);
void qp_init_events(struct qp *qp);
void qp_set_deadline(struct qp *qp, enum deadline which, picos at);
void qp_clear_deadlines(struct qp *qp);

/* packet.c: each returns a frame without bytes, or NULL, counted as lost, if memory is short. */

/* The caller fills in the extension headers. */
struct frame *packet_new(struct qp *qp, uint8_t opcode, int64_t sequence, uint32_t payload,
                         picos now);
/* One packet of a SEND or WRITE, an atomic, or a request for `count` of a READ's responses. */
struct frame *packet_of_work(struct qp *qp, const struct work *work, int64_t sequence,
                             int64_t count, picos now);

uint8_t packet_opcode_of_response(bool starts, bool ends);

/* payload.c */

/* A message's place in host memory. */
struct extent {
    const struct segment *segments;
    uint32_t count;
    unsigned access;
    const struct work *work; /* whose segments they are, if any's */
};

static inline struct extent extent_of(const struct work *work, unsigned access)
{
    return (struct extent){work->segments, work->segment_count, access, work};
}

/* Sets the work's length, and checks its keys. */
enum work_status payload_check(const struct qp *qp, struct work *work, unsigned access);
/* These four are false if a key or the driver refused. */
bool payload_read(const struct qp *qp, struct extent from, uint64_t offset, void *bytes,
                  uint32_t length);
bool payload_write(const struct qp *qp, struct extent to, uint64_t offset, void *bytes,
                   uint32_t length);
/* Gives the frames of a batch bytes, and the payloads that follow each other from `offset`. */
bool payload_fill(struct qp *qp, struct batch *batch, struct extent from, uint64_t offset,
                  picos now);
/* Writes the batch of payload_defer and frees its frames. `write` is a WRITE's whole target. */
bool payload_flush(struct qp *qp, struct batch *batch, struct segment write);
/* Takes a frame whose payload belongs at `offset` in `work`, or without one, in the WRITE. */
void payload_defer(struct qp *qp, struct batch *batch, struct frame *frame, struct work *work,
                   uint32_t offset);
/* The payload of a frame that has arrived. */
uint8_t *payload_of(const struct frame *frame);
/* How many more frames the batch may take. At least one if it is empty. */
int64_t batch_room(const struct qp *qp, const struct batch *batch);
void batch_push(struct qp *qp, struct batch *batch, struct frame *frame);
struct frame *batch_pop(struct qp *qp, struct batch *batch);
void batch_discard(struct qp *qp, struct batch *batch);

/* requester.c */

bool requester_has_packet(struct qp *qp);
struct frame *requester_next_packet(struct qp *qp, picos now);
/* As packet_of_work, with its payload and a request for an ACK. May fail the queue pair. */
struct frame *requester_resend(struct qp *qp, struct work *work, int64_t sequence, int64_t count,
                               picos now);
/* The work that holds a sequence number from the oldest one's first; NULL from `assigned` on. */
struct work *requester_work_at(struct qp *qp, int64_t sequence);
int64_t requester_in_flight(struct qp *qp);
/* Payload, over its life. Going back lowers it. */
int64_t requester_sent_bytes(const struct qp *qp);
/* The payload that waits to be sent, up to `most`. It takes work early to know. */
int64_t requester_backlog(struct qp *qp, int64_t most);
int64_t requester_window(const struct qp *qp);
/* Completes the work with an error, and what follows it as flushed. */
void requester_fail(struct qp *qp, struct work *work, enum work_status status, picos now);
void requester_flush(struct qp *qp, picos now);

/* completer.c: those that return false have failed the queue pair. */

void completer_receive(struct qp *qp, struct frame *frame, picos now);
/* Everything before `sequence` is done. */
bool completer_advance(struct qp *qp, int64_t sequence, picos now);
/* Takes the READ response or atomic result that `sequence` stands for. */
bool completer_place(struct qp *qp, struct frame *frame, int64_t sequence, picos now);
/* Refills the retries and restarts the timer. */
void completer_note_progress(struct qp *qp, picos now);
void completer_time_packet(struct qp *qp, picos now);
void completer_restart_timer(struct qp *qp, picos now);
bool completer_spend_retry(struct qp *qp, picos now);
void completer_timed_out(struct qp *qp, picos now);
/* Acts on any NAK but a sequence error. True if the packet is to go again, after a wait. */
bool completer_refused(struct qp *qp, uint8_t syndrome, int64_t sequence, picos now);

static inline bool completer_waits_for_receiver(const struct qp *qp)
{
    return qp->deadlines.at[DEADLINE_RNR] != NEVER;
}

/* responder.c */

void responder_receive(struct qp *qp, struct frame *frame, picos now);
/* Takes the expected request, and carries it out. False if it has refused it. */
bool responder_execute(struct qp *qp, struct frame *frame, picos now);
/* Writes what is still to be written. False if that has failed the queue pair. */
bool responder_settle(struct qp *qp, picos now);
/* Forgets the message under way, and returns to its start. */
void responder_abandon_message(struct qp *qp);
/* The receive that the `number`th such message will use; NULL if it is not posted. */
struct work *responder_receive_at(struct qp *qp, uint32_t number);
/* NULL unless both the queue pair and the key allow it. */
const struct region *responder_region(const struct qp *qp, struct segment segment, unsigned access);
void responder_complete_receive(struct qp *qp, const struct frame *last, uint32_t length,
                                picos now);
/* NAKs a request, and fails the queue pair. */
void responder_refuse(struct qp *qp, uint8_t syndrome, int64_t sequence, picos now);
void responder_flush(struct qp *qp, picos now);

/* fetch.c: READ and atomic requests. Neither takes the frame. */

/* Returns SYNDROME_ACK, with `expected` moved on, or the NAK's. */
uint8_t fetch_execute(struct qp *qp, const struct frame *frame, picos now);
void fetch_repeat(struct qp *qp, const struct frame *frame, int64_t sequence, picos now);

/* unreliable.c: both take the frame. */

void unreliable_receive_connected(struct qp *qp, struct frame *frame, picos now);
void unreliable_receive_datagram(struct qp *qp, struct frame *frame, picos now);

/* answer.c: what the responder sends, in order. */

/* As packet_new, with an AETH. */
struct frame *answer_new(struct qp *qp, uint8_t opcode, uint8_t syndrome, int64_t sequence,
                         picos now);
/* Sends it, if there is one, after the READ responses before `sequence`. */
void answer_post(struct qp *qp, struct frame *frame, int64_t sequence, picos now);
/* ACKs every SEND and WRITE before `expected`, once it is written. */
void answer_with_ack(struct qp *qp, picos now);
void answer_with_nak(struct qp *qp, uint8_t syndrome, int64_t sequence, picos now);
/* False when memory is short. */
bool answer_read(struct qp *qp, struct segment source, int64_t sequence);
/* False if that adds nothing to what it will send. */
bool answer_read_again(struct qp *qp, struct segment source, int64_t sequence);
struct frame *answer_next_packet(struct qp *qp, picos now);
void answer_discard_all(struct qp *qp);

/* congestion.c */

/* False when memory is short. */
bool congestion_start(struct qp *qp);
/* The time that a full packet takes at the allowed rate; zero if it is not paced. */
picos congestion_gap(const struct qp *qp);
/* Keeps the queue pair off the link for a while. */
void congestion_hold(struct qp *qp, picos delay, picos now);
void congestion_marked(struct qp *qp, picos now);
void congestion_send_cnp(struct qp *qp, picos now);
/* Takes a CNP. */
void congestion_notified(struct qp *qp, struct frame *frame, picos now);

/* extras.c: for a queue pair that `has_extras`. */

void extras_start(struct qp *qp);
void extras_release(struct qp *qp);
/* For a request or a READ response, as it leaves. */
void extras_add_to_data(struct qp *qp, struct frame *frame, picos now);
/* It may be called again for an ACK that has not left. */
void extras_add_to_ack(struct qp *qp, struct frame *frame);
/* In place of nic_dispatch. */
void extras_receive(struct qp *qp, struct frame *frame, picos now);

/* credits.c: for a queue pair that `has_credits`. */

/* False when memory is short. */
bool credits_start(struct nic *nic);
void credits_release(struct qp *qp);
bool credits_allow(const struct qp *qp);
/* Whether a packet with this payload would be its last before a grant. */
bool credits_end_with(const struct qp *qp, uint32_t payload);
void credits_spend(struct qp *qp, const struct frame *frame, struct trailer *trailer, picos now);
/* DEADLINE_CREDIT has come. */
void credits_starve(struct qp *qp);
/* Takes the frame. */
void credits_hear_grant(struct qp *qp, struct frame *frame, picos now);
void credits_hear_demand(struct qp *qp, const struct trailer *trailer, picos now);
void credits_note_arrival(struct nic *nic, const struct frame *frame, picos now);

/* collector.c */

void collector_take(struct qp *qp, const struct frame *frame, const struct trailer *trailer,
                    picos now);
