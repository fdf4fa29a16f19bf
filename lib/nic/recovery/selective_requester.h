/*
 * The requester's half. As in TCP's RACK (RFC 8985), a packet is lost when one that was sent after
 * it has arrived and a tolerance for reordering has passed. That finds lost resends too. Where
 * nothing follows, an empty probe does, so no payload is ever sent again on a mere guess.
 */
#pragma once

#include "nic/recovery/selective.h"

enum {
    SUSPECTS = 10
};

enum packet_state {
    FLYING,
    ARRIVED,
    PARKED, /* a response whose request has arrived early, and waits its turn */
};

/* A request packet, or for a READ or atomic, a response. */
struct packet {
    int64_t order; /* of its latest entry in the log */
    picos overtaken_at;
    uint8_t state;
    bool is_response;
    bool resent; /* so its arrival does not say which copy came, or what that one overtook */
};

/* A packet that was taken for lost. If it arrives twice, that shows how late it was. */
struct suspect {
    int64_t sequence;
    picos overtaken_at; /* zero if the place is empty */
};

/* A packet that a switch has trimmed. It goes again at once. */
struct casualty {
    int64_t sequence, order;
};

struct selective_requester {
    struct ring packets; /* by sequence number, from `acked` to `next` */
    struct ring log;     /* of sequence numbers, in the order of sending */
    /* Places in the log: resend_from <= lost_to <= overtaken_to <= logged. */
    int64_t resend_from, lost_to, overtaken_to, logged;
    struct ring casualties;
    int64_t casualties_from, casualties_to;
    int64_t executed; /* the responder has carried out everything before it */
    int64_t forced;   /* goes again whatever was reported, after a timeout or a refusal */
    int64_t latest;   /* these two from the last report */
    uint64_t arrived;
    picos started, first_wait; /* for any answer; it stands in until a round trip is timed */
    picos worst_lateness;
    picos tolerance, tolerance_raised; /* as guessed from needless resends */
    struct suspect suspects[SUSPECTS];
    uint32_t losses;
    picos probe_at;
    bool has_started, probe_is_due, awaits_answer, has_resent;
};

static inline struct selective_requester *state_of(const struct qp *qp)
{
    return qp->requester.recovery;
}

static inline struct packet *packet_at(const struct qp *qp, int64_t sequence)
{
    return RING_ITEM(&state_of(qp)->packets, struct packet, sequence);
}

static inline int64_t logged_at(const struct qp *qp, int64_t order)
{
    return *RING_ITEM(&state_of(qp)->log, int64_t, order);
}

/* The packet, if that entry in the log is its latest and it has not been heard of. */
static inline struct packet *missing_since(const struct qp *qp, int64_t sequence, int64_t order)
{
    struct packet *packet = sequence >= qp->requester.acked ? packet_at(qp, sequence) : NULL;
    return packet && packet->order == order && packet->state == FLYING ? packet : NULL;
}

static inline struct packet *still_missing(const struct qp *qp, int64_t order)
{
    return missing_since(qp, logged_at(qp, order), order);
}

/* selective.c */

/* Enters packets as flying from now. False if that has failed the queue pair. */
bool selective_log(struct qp *qp, int64_t sequence, int64_t count, bool resent, picos now);
void selective_release_log(struct qp *qp);
/* For reordering. */
picos selective_tolerance(const struct qp *qp);
void selective_plan_probe(struct qp *qp, picos now);
/* Declares lost what has been overtaken for long enough, and sets the timer. */
void selective_wake(struct qp *qp, picos now);

/* selective_completer.c */

void selective_response(struct qp *qp, struct frame *frame, int64_t sequence, picos now);
