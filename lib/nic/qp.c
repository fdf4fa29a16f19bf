/* A queue pair's life and states. */
#include <stdlib.h>

#include "nic/transport.h"

enum {
    USUAL_RNR_TIMER = 12, /* 0.64 ms, which most programs ask for */
};

static const struct recovery *const recoveries[] = {[RECOVERY_GO_BACK_N] = &go_back_n,
                                                    [RECOVERY_GO_BACK_0] = &go_back_0,
                                                    [RECOVERY_SELECTIVE] = &selective};

static bool set_up(struct qp *qp, struct nic *nic, enum qp_type type, const struct qp_owner *owner,
                   const struct domain *domain)
{
    static const uint8_t services[] = {
        [QP_RC] = OPCODES_OF_RC, [QP_UC] = OPCODES_OF_UC, [QP_UD] = OPCODES_OF_UD};
    const struct nic_settings *settings = nic->settings;
    *qp = (struct qp){
        .nic = nic,
        .owner = owner,
        .domain = domain,
        .type = type,
        .opcodes = services[type],
        .settings = {.rnr_timer = USUAL_RNR_TIMER,
                     .reads_in = (uint8_t)settings->reads,
                     .reads_out = (uint8_t)settings->reads,
                     .rate = UNLIMITED,
                     .epoch = NEVER,
                     .deadline = settings->deadline,
                     .round_trip = 4 * nic->port.link.delay + 2 * MAX(nic->frame_time, 1),
                     .timeout = settings->timeout,
                     .retries = settings->retries,
                     .rnr_retries = UNLIMITED,
                     /* Only whoever connects it knows the path, and so the BDP. */
                     .window = settings->window == AUTOMATIC ? UNLIMITED : settings->window,
                     .mtu = (uint32_t)settings->mtu},
    };
    qp_init_events(qp);
    return event_queue_reserve(port_events(&nic->port));
}

static void retire_events(struct qp *qp)
{
    event_retire(&qp->deadlines.event);
    event_retire(&qp->congestion.wake);
}

bool qp_create(struct qp *qp, struct nic *nic, enum qp_type type, const struct qp_owner *owner,
               const struct domain *domain)
{
    if (set_up(qp, nic, type, owner, domain) && (qp->number = registry_add(&nic->qps, qp)))
        return true;
    retire_events(qp);
    return false;
}

bool qp_create_management(struct qp *qp, struct nic *nic, const struct qp_owner *owner,
                          const struct domain *domain)
{
    if (!set_up(qp, nic, QP_UD, owner, domain) || nic->management_qp) {
        retire_events(qp);
        return false;
    }
    qp->number = MANAGEMENT_QP;
    nic->management_qp = qp;
    return true;
}

static void abandon(struct qp *qp, struct work_queue *works)
{
    while (works->head) {
        struct work *work = work_queue_pop(works);
        if (qp->owner->abandon)
            qp->owner->abandon(qp, work);
    }
}

static void drop_held_frames(struct qp *qp)
{
    if (qp->recovery && qp->recovery->release)
        qp->recovery->release(qp);
    batch_discard(qp, &qp->requester.staged);
    batch_discard(qp, &qp->requester.unwritten);
    batch_discard(qp, &qp->responder.unwritten);
}

static void free_states(struct qp *qp)
{
    free(qp->requester.recovery);
    free(qp->responder.recovery);
    pace_release(&qp->congestion.pace);
    extras_release(qp);
    qp->requester.recovery = qp->responder.recovery = NULL;
    qp->recovery = NULL;
}

static void reset(struct qp *qp)
{
    qp->state = QP_RESET;
    arbiter_leave(qp->nic, &qp->turn);
    qp_clear_deadlines(qp);
    event_cancel(&qp->congestion.wake);
    drop_held_frames(qp);
    answer_discard_all(qp);
    abandon(qp, &qp->requester.works);
    abandon(qp, &qp->responder.receives);
    free_states(qp);
    free(qp->responder.atomics);
    qp->requester = (struct requester){0};
    qp->responder = (struct responder){0};
    qp->congestion = (struct congestion){.wake = qp->congestion.wake};
}

void qp_destroy(struct qp *qp)
{
    reset(qp);
    retire_events(qp);
    if (qp->number == MANAGEMENT_QP)
        qp->nic->management_qp = NULL;
    else
        registry_remove(&qp->nic->qps, qp->number);
}

static bool start_recovery(struct qp *qp)
{
    if (qp->type != QP_RC)
        return true;
    qp->recovery = recoveries[qp->settings.recovery];
    size_t responder_bytes = qp->recovery->responder_bytes;
    qp->requester.recovery = calloc(1, qp->recovery->requester_bytes);
    qp->responder.recovery = responder_bytes ? calloc(1, responder_bytes) : NULL;
    return qp->requester.recovery && (qp->responder.recovery || !responder_bytes);
}

static bool start_receiving(struct qp *qp)
{
    const struct qp_settings *settings = &qp->settings;
    if (!settings->takes_any_mtu && (settings->mtu < SMALLEST_PATH_MTU ||
                                     settings->mtu > LARGEST_PATH_MTU || !powerof2(settings->mtu)))
        return false;
    if (!start_recovery(qp) || !congestion_start(qp)) {
        free_states(qp);
        return false;
    }
    qp->mtu = (uint16_t)settings->mtu;
    qp->host = settings->path.host;
    qp->headers = path_headers(&settings->path, qp->nic->port.mac, qp->number,
                               settings->remote_qp & PSN_MASK);
    qp->priority = classify(qp->nic->classes, &qp->headers);
    qp->responder.expected = settings->receive_psn & PSN_MASK;
    qp->settings.has_credits &= qp->type == QP_RC && qp->nic->grantor;
    extras_start(qp);
    return true;
}

bool qp_learn_round_trip(struct qp *qp, picos round_trip)
{
    qp->settings.round_trip = round_trip;
    return congestion_start(qp);
}

static void start_sending(struct qp *qp)
{
    struct requester *requester = &qp->requester;
    requester->acked = requester->next = requester->highest = requester->assigned =
        qp->settings.send_psn & PSN_MASK;
    requester->rtt.timed = -1;
}

static void enter_error(struct qp *qp, picos now)
{
    qp->state = QP_ERROR;
    qp_clear_deadlines(qp);
    drop_held_frames(qp);
    credits_release(qp);
    requester_flush(qp, now);
    responder_flush(qp, now);
}

static bool may_move(enum qp_state from, enum qp_state to)
{
    static const unsigned origins[] = {
        [QP_RESET] = ~0U,
        [QP_INIT] = 1U << QP_RESET | 1U << QP_INIT,
        [QP_READY_TO_RECEIVE] = 1U << QP_INIT,
        [QP_READY_TO_SEND] = 1U << QP_READY_TO_RECEIVE | 1U << QP_READY_TO_SEND |
                             1U << QP_DRAINING | 1U << QP_SEND_ERROR,
        [QP_DRAINING] = 1U << QP_READY_TO_SEND | 1U << QP_DRAINING,
        [QP_SEND_ERROR] = 0,
        [QP_ERROR] = ~(1U << QP_RESET),
    };
    return (unsigned)to < COUNT_OF(origins) && (origins[to] & 1U << from);
}

bool qp_move(struct qp *qp, enum qp_state state, picos now)
{
    enum qp_state from = qp->state;
    if (!may_move(from, state) || (state == QP_READY_TO_RECEIVE && !start_receiving(qp)))
        return false;
    qp_enter(qp);
    qp->state = state;
    if (state == QP_RESET) {
        reset(qp);
    } else if (state == QP_ERROR) {
        answer_discard_all(qp);
        enter_error(qp, now);
    } else if (state == QP_READY_TO_SEND) {
        if (from == QP_READY_TO_RECEIVE)
            start_sending(qp);
        qp->requester.rung = true;
    } else if (state == QP_DRAINING && from != state && !qp->requester.works.head) {
        qp_notify(qp, QP_DRAINED, now);
    }
    qp_leave(qp, now);
    return true;
}

OUT_OF_LINE void qp_notify(struct qp *qp, enum qp_event event, picos now)
{
    if (qp->owner->event)
        qp->owner->event(qp, event, now);
}

/* What the responder still owes goes out even so: the NAK that explains it all is among that. */
OUT_OF_LINE void qp_fail(struct qp *qp, enum qp_event cause, picos now)
{
    if (qp->state == QP_ERROR)
        return;
    enter_error(qp, now);
    qp_notify(qp, cause, now);
}

OUT_OF_LINE void qp_complete(struct qp *qp, struct work *work, picos now)
{
    if (RARELY(work->status != WORK_OK))
        qp_count(qp, work->is_receive ? NIC_RESP_CQE_ERROR : NIC_REQ_CQE_ERROR);
    if (RARELY(work->status == WORK_FLUSHED))
        qp_count(qp, work->is_receive ? NIC_RESP_CQE_FLUSH_ERROR : NIC_REQ_CQE_FLUSH_ERROR);
    qp->owner->complete(qp, work, now);
}
