/*
 * Receiver credits. A sender says how much it will have sent, and its receiver grants that, in
 * turn among its senders and no faster than its own link. Both are running totals of payload, so
 * a later packet makes good a lost one. Every byte is granted, even those that went unasked.
 */
#include "nic/transport.h"

enum {
    /* More than any packet's headers. Traffic that has no credits must not stop the grants. */
    MOST_UNGRANTED_BYTES = 320,
    MOST_DOUBLINGS = 6,
};

struct grantor {
    struct nic *nic;
    TAILQ_HEAD(, qp) line;
    struct pacer pacer;
    picos next_grant;
    struct event turn;
};

static const struct credit_settings *settings_of(const struct qp *qp)
{
    return &qp->nic->settings->credits;
}

static int64_t credit_left(const struct qp *qp)
{
    const struct credit_account *account = &qp->extras.credit;
    return settings_of(qp)->allowance + account->received - account->spent;
}

bool credits_allow(const struct qp *qp)
{
    return credit_left(qp) > 0 || qp->extras.credit.is_starved;
}

bool credits_end_with(const struct qp *qp, uint32_t payload)
{
    return credit_left(qp) <= payload;
}

static void wait_for_grant(struct qp *qp, picos now)
{
    picos patience = MAX(settings_of(qp)->patience, 2 * qp->settings.round_trip);
    qp_set_deadline(qp, DEADLINE_CREDIT,
                    credit_left(qp) > 0 ? NEVER : now + (patience << qp->extras.credit.doublings));
}

/* It asks for only what it can use in a round trip and a half, or unused credit would pile up. */
void credits_spend(struct qp *qp, const struct frame *frame, struct trailer *trailer, picos now)
{
    struct credit_account *account = &qp->extras.credit;
    int64_t ahead = bytes_in_time(3 * qp->settings.round_trip / 2, qp->nic->port.link.rate);
    account->spent += frame->headers.payload_length;
    trailer->flags |= TRAILER_DEMAND | (account->is_starved ? TRAILER_STARVED : 0);
    trailer->demand = (uint32_t)(account->spent + requester_backlog(qp, ahead));
    account->is_starved = false;
    wait_for_grant(qp, now);
}

void credits_starve(struct qp *qp)
{
    struct credit_account *account = &qp->extras.credit;
    account->is_starved = true;
    account->doublings += account->doublings < MOST_DOUBLINGS;
}

void credits_hear_grant(struct qp *qp, struct frame *frame, picos now)
{
    struct credit_account *account = &qp->extras.credit;
    account->received =
        MAX(account->received, widen_total(frame->headers.roce.token, account->received));
    account->is_starved = false;
    account->doublings = 0;
    qp_free_frame(qp, frame);
    wait_for_grant(qp, now);
}

/* In the class of CNPs, so that it does not wait behind data. */
static void send_grant(struct qp *qp, picos now)
{
    struct frame *frame = packet_new(qp, OPCODE_GRANT, 0, 0, now);
    if (!frame)
        return;
    cnp_set_marking(&frame->headers, &qp->nic->settings->dcqcn);
    frame->headers.roce.congestion = 0;
    frame->headers.roce.token = (uint32_t)qp->extras.credit.granted;
    frame->priority = classify(qp->nic->classes, &frame->headers);
    qp_count(qp, NIC_GRANTS_SENT);
    arbiter_send_first(qp->nic, frame);
}

void credits_release(struct qp *qp)
{
    if (qp->extras.credit.is_in_line)
        TAILQ_REMOVE(&qp->nic->grantor->line, qp, extras.credit.line);
    qp->extras.credit.is_in_line = false;
}

static void line_up(struct qp *qp)
{
    struct credit_account *account = &qp->extras.credit;
    if (account->is_in_line || account->granted >= account->demanded || !qp_receives(qp))
        return;
    TAILQ_INSERT_TAIL(&qp->nic->grantor->line, qp, extras.credit.line);
    account->is_in_line = true;
}

static void spend_link(struct grantor *grantor, uint32_t bytes, picos now)
{
    grantor->next_grant = MAX(grantor->next_grant, now) + pacer_take(&grantor->pacer, bytes);
}

static void take_turn(struct event *event, picos now)
{
    struct grantor *grantor = CONTAINER_OF(event, struct grantor, turn);
    struct qp *qp = TAILQ_FIRST(&grantor->line);
    nic_enter(grantor->nic);
    if (qp && now >= grantor->next_grant) {
        struct credit_account *account = &qp->extras.credit;
        uint32_t bytes = (uint32_t)MIN(account->demanded - account->granted, qp_mtu(qp));
        account->granted += bytes;
        spend_link(grantor, bytes, now);
        send_grant(qp, now);
        credits_release(qp);
        line_up(qp);
    }
    if (!TAILQ_EMPTY(&grantor->line))
        event_arm(event, grantor->next_grant);
    nic_leave(grantor->nic, now);
}

void credits_hear_demand(struct qp *qp, const struct trailer *trailer, picos now)
{
    struct credit_account *account = &qp->extras.credit;
    struct grantor *grantor = qp->nic->grantor;
    account->demanded = MAX(account->demanded, widen_total(trailer->demand, account->demanded));
    if (trailer->flags & TRAILER_STARVED)
        send_grant(qp, now);
    line_up(qp);
    if (account->is_in_line && !event_is_pending(&grantor->turn))
        event_arm(&grantor->turn, MAX(grantor->next_grant, now));
}

/* Headers, ACKs and grants take the link too. */
void credits_note_arrival(struct nic *nic, const struct frame *frame, picos now)
{
    bool is_granted = frame->trailer && (frame->trailer->flags & TRAILER_DEMAND);
    uint32_t bytes = wire_bytes(frame->length) - (is_granted ? frame->headers.payload_length : 0);
    if (now < nic->grantor->next_grant)
        spend_link(nic->grantor, MIN(bytes, MOST_UNGRANTED_BYTES), now);
}

bool credits_start(struct nic *nic)
{
    const struct nic_settings *settings = nic->settings;
    struct event_queue *events = port_events(&nic->port);
    if (!settings->credits.enabled)
        return true;
    if (!(nic->grantor = ARENA_ARRAY(&nic_pool(nic)->arena, struct grantor, 1)))
        return false;
    double rate = settings->credits.share * (double)MIN(nic->receive_rate, settings->receive.drain);
    *nic->grantor = (struct grantor){nic, .pacer = pacer_at(MAX((int64_t)rate, LOWEST_RATE))};
    TAILQ_INIT(&nic->grantor->line);
    event_init(&nic->grantor->turn, events, take_turn);
    return true;
}
