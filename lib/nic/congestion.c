/* Both ends of congestion control: CNPs for marked packets, and the pace that a controller sets. */
#include "nic/transport.h"

bool congestion_start(struct qp *qp)
{
    const struct nic_settings *settings = qp->nic->settings;
    return pace_start(&qp->congestion.pace,
                      qp->type == QP_UD ? CC_NONE : (enum cc_kind)settings->cc, settings,
                      qp->nic->port.link.rate,
                      (struct rocelab_connection){NULL, qp->settings.rate, qp->settings.round_trip,
                                                  qp->settings.mtu});
}

OUT_OF_LINE void congestion_hold(struct qp *qp, picos delay, picos now)
{
    if (delay)
        qp->congestion.pace.next_send = MAX(qp->congestion.pace.next_send, now + delay);
}

picos congestion_gap(const struct qp *qp)
{
    struct pacer pacer = qp->congestion.pace.pacer;
    return pace_limits(&qp->congestion.pace) ? pacer_take(&pacer, qp_mtu(qp)) : 0;
}

OUT_OF_LINE void congestion_notified(struct qp *qp, struct frame *frame, picos now)
{
    struct pace *pace = &qp->congestion.pace;
    qp_free_frame(qp, frame);
    qp_count(qp, pace->algorithm && pace->algorithm->notified ? NIC_RP_CNP_HANDLED
                                                              : NIC_RP_CNP_IGNORED);
    pace_notified(pace, now);
}

void congestion_send_cnp(struct qp *qp, picos now)
{
    struct nic *nic = qp->nic;
    const struct dcqcn_settings *settings = &nic->settings->dcqcn;
    qp->congestion.next_cnp = now + settings->min_time_between_cnps;
    struct frame *frame = packet_new(qp, OPCODE_CNP, 0, 0, now);
    if (!frame)
        return;
    cnp_set_marking(&frame->headers, settings);
    frame->priority = classify(nic->classes, &frame->headers);
    qp_count(qp, NIC_NP_CNP_SENT);
    frame->time = now + nic->settings->delays.cnp_generation;
    if (frame->time > now)
        delay_line_push(&nic->cnps_made, frame);
    else
        arbiter_send_first(nic, frame);
}

OUT_OF_LINE void congestion_marked(struct qp *qp, picos now)
{
    struct congestion *congestion = &qp->congestion;
    qp_count(qp, NIC_NP_ECN_MARKED_ROCE_PACKETS);
    if (!pace_wants(&congestion->pace, ROCELAB_WANTS_CNPS) ||
        qp->deadlines.at[DEADLINE_CNP] != NEVER)
        return;
    if (now >= congestion->next_cnp)
        congestion_send_cnp(qp, now);
    else if (qp->nic->settings->dcqcn.variant == DCQCN_PAPER)
        qp_set_deadline(qp, DEADLINE_CNP, congestion->next_cnp);
}
