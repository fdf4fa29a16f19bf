/*
 * A queue pair, as its owner sees it: a workload, the connection manager or a verbs driver.
 *
 * The owner keeps the work queues. It rings when it has posted; the NIC then takes requests one by
 * one as it needs them, and hands each back, in order, as its completion.
 */
#pragma once

#include "nic/memory.h"
#include "nic/nic.h"
#include "nic/qp_state.h"

enum {
    MANAGEMENT_QP = 1,
    MOST_READS = 255, /* READs and atomics under way in one direction */
};

enum qp_type {
    QP_RC,
    QP_UC,
    QP_UD,
};

/* The numbers are those of enum ibv_qp_state. */
enum qp_state {
    QP_RESET,
    QP_INIT,
    QP_READY_TO_RECEIVE,
    QP_READY_TO_SEND,
    QP_DRAINING,   /* finishes the sends it has taken, and takes no more */
    QP_SEND_ERROR, /* UC and UD: sends are flushed, receives go on */
    QP_ERROR,
};

enum qp_event {
    QP_ESTABLISHED, /* the first packet came while it was only ready to receive */
    QP_DRAINED,
    /* With each of these it has entered QP_ERROR, and flushed its work. */
    QP_ACCESS_VIOLATED, /* by the peer */
    QP_REQUEST_INVALID, /* the peer's */
    QP_FAILED,          /* for any other reason */
};

/*
 * A callback may ring any queue pair and move or destroy another. Its own it may only move on to
 * QP_READY_TO_SEND.
 */
struct qp_owner {
    /* NULL if none is posted. For a shared receive queue, give NULL in QP_ERROR. */
    struct work *(*next_send)(struct qp *qp);
    struct work *(*next_receive)(struct qp *qp);
    /* A received message is in host memory by now. */
    void (*complete)(struct qp *qp, struct work *work, picos now);
    /* Optional. */
    void (*event)(struct qp *qp, enum qp_event event, picos now);
    /* Optional: takes back work that a reset or qp_destroy ends without a completion. */
    void (*abandon)(struct qp *qp, struct work *work);
};

/* qp_create gives defaults, from the NIC's settings where it has them. */
struct qp_settings {
    /* These may change at any time. */
    unsigned access;    /* what the peer may do: enum access */
    uint32_t queue_key; /* UD */
    uint8_t rnr_timer;  /* the code for how long a peer should wait when no receive is posted */
    uint8_t reads_in, reads_out;
    picos timeout; /* or NEVER */
    int64_t retries, rnr_retries;
    int64_t window; /* payload bytes in flight, or UNLIMITED */
    picos epoch;    /* from which `deadline` counts; NEVER for each message's first packet */

    /* These are read on the way to QP_READY_TO_RECEIVE; for UD, only `mtu` and `rate`. */
    struct path path;
    uint32_t remote_qp, receive_psn;
    uint32_t mtu;
    bool takes_any_mtu; /* between modelled hosts, whose `payload` need not be a path MTU */
    int64_t rate;       /* its limit on the wire, or UNLIMITED */
    /* Go-Back-N, until whoever connects the two ends knows better: see recovery_between. */
    enum recovery_kind recovery;
    bool has_credits; /* likewise, if both NICs have them */
    picos round_trip; /* of its idle path; a guess, until whoever connects it knows better */
    picos deadline;   /* or NEVER */

    /* This on the first way to QP_READY_TO_SEND. */
    uint32_t send_psn;
};

struct qp {
    struct nic *nic;
    const struct qp_owner *owner;
    const struct domain *domain;
    uint32_t number;
    enum qp_type type;
    enum qp_state state;
    struct qp_settings settings;
    int64_t delivered_bytes, retransmitted_bytes; /* as in the NIC's counters */
    uint32_t timeouts;

    /* The NIC's own. */
    uint8_t opcodes, priority, depth;
    bool answers_next; /* its READ responses and its requests take turns */
    bool has_extras;   /* it sends trailers, or has been sent one */
    uint16_t mtu, next_path;
    uint32_t host, ack_every;
    struct headers headers;
    struct turn turn;
    const struct recovery *recovery;
    struct requester requester;
    struct responder responder;
    struct congestion congestion;
    struct deadlines deadlines;
    struct extras extras;
};

/* In QP_RESET. It must stay where it is until qp_destroy. False when memory is short. */
bool qp_create(struct qp *qp, struct nic *nic, enum qp_type type, const struct qp_owner *owner,
               const struct domain *domain);

/* The same for the NIC's one MANAGEMENT_QP, which is UD. False if it has that already. */
bool qp_create_management(struct qp *qp, struct nic *nic, const struct qp_owner *owner,
                          const struct domain *domain);

void qp_destroy(struct qp *qp);

/*
 * Moves along InfiniBand's state diagram. False, with nothing changed, for a step that it lacks, a
 * path MTU that is not a power of two from 256 to 4096, or a shortage of memory.
 */
bool qp_move(struct qp *qp, enum qp_state state, picos now);

/* Starts its congestion control anew, before it has sent. False when memory is short. */
bool qp_learn_round_trip(struct qp *qp, picos round_trip);

/* The doorbell: after posting sends, or in QP_ERROR receives. */
void qp_ring(struct qp *qp, picos now);

/* What a SEND, a WRITE or a READ's responses take on the wire, once it is ready to receive. */
int64_t qp_wire_bytes(const struct qp *qp, enum work_kind kind, uint32_t length);

/* The same for one packet. */
uint32_t qp_packet_bytes(const struct qp *qp, uint8_t opcode, uint32_t payload);

/* How its sending side is doing. */
struct qp_reading {
    int64_t rate;   /* that congestion control allows */
    int64_t window; /* or UNLIMITED */
    int64_t in_flight;
    picos rtt;        /* the latest, or zero */
    int64_t failures; /* timeouts and NAKs since the last progress */
    int64_t restarts; /* of the oldest message, under go-back-0 */
    int64_t probes;   /* since the last news, under selective */
    bool is_paused;
};

/* Changes nothing that the queue pair will do. */
struct qp_reading qp_read(struct qp *qp, picos now);
