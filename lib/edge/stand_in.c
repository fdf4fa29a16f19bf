#include "edge/assistance.h"
#include "wire/wire.h"

/* Datagrams have no connection to pace or repair, and opcodes of others' making no known rules. */
static bool belongs_in_lane(const struct frame *frame)
{
    unsigned service = frame->headers.roce.opcode & OPCODE_SERVICE_MASK;
    return frame_traits(frame) && (service == OPCODES_OF_RC || service == OPCODES_OF_UC) &&
           frame->destination != EVERY_HOST && !(frame->flags & FRAME_RAW);
}

static uint8_t wanted_tos(const struct edge_settings *settings, const struct headers *headers)
{
    unsigned dscp = settings->dscp == AUTOMATIC ? headers->tos >> 2 : (unsigned)settings->dscp;
    unsigned ecn = headers->tos & ECN_MASK;
    if (ecn == ECN_NOT_ECT && edge_sets_ect(settings))
        ecn = ECN_ECT0;
    return headers->roce.opcode == OPCODE_CNP ? headers->tos : (uint8_t)(dscp << 2 | ecn);
}

/* False if it has dropped the frame. */
static bool remark(struct stand_in *stand_in, struct frame *frame, picos now)
{
    struct port *port = &stand_in->edge->port;
    uint8_t tos = wanted_tos(stand_in->settings, &frame->headers);
    if (tos == frame->headers.tos)
        return true;
    if (!frame_own_bytes(port_pool(port), frame)) {
        drop_frame(&port->link.drops, DROP_NO_MEMORY, port_pool(port), frame, now);
        return false;
    }
    wire_set_tos(&frame->headers, frame->bytes, tos);
    frame->headers.tos = tos;
    stand_in_count(stand_in, EDGE_REMARKED_FRAMES);
    return true;
}

static bool uses_lanes(const struct stand_in *stand_in)
{
    return stand_in->settings->cc != CC_NONE || stand_in->settings->repair;
}

OUT_OF_LINE void stand_in_take(struct stand_in *stand_in, struct frame *frame, picos now)
{
    struct edge *edge = stand_in->edge;
    if (!remark(stand_in, frame, now))
        return;
    struct lane *lane = NULL;
    if (uses_lanes(stand_in) && belongs_in_lane(frame)) {
        lane = lanes_enter(stand_in->lanes, &frame->headers, edge->host, frame->destination);
        edge->counters[EDGE_UNASSISTED_FRAMES] += !lane;
    }
    if (!lane) {
        edge_line_up(edge, frame, now);
    } else if (edge_admit(edge, frame, now)) {
        pairing_follow(lane, &frame->headers);
        frame_queue_push(frame_traits(frame) & OPCODE_REQUEST ? &lane->requests : &lane->answers,
                         frame);
        lane_review(lane, now);
        port_kick(&edge->port, now);
    }
}

/* False if the frame is for the host after all. */
static bool hear_notice(struct stand_in *stand_in, const struct frame *frame, picos now)
{
    const struct roce_header *roce = &frame->headers.roce;
    bool is_cnp = roce->opcode == OPCODE_CNP;
    struct lane *lane =
        is_cnp ? notification_subject(stand_in->lanes, frame)
               : lanes_find(stand_in->lanes, &frame->headers, SWAPPED, roce->queue_pair);
    if (!lane || lane->from != stand_in || (is_cnp && !lane->pace.algorithm))
        return !is_cnp;
    if (is_cnp) {
        stand_in_count(stand_in, EDGE_RP_CNP_HANDLED);
        pace_notified(&lane->pace, now);
    } else {
        repair_hear_report(lane, roce, now);
    }
    lane_review(lane, now);
    return true;
}

static struct lane *lane_of_arrival(struct stand_in *stand_in, const struct frame *frame)
{
    struct edge *edge = stand_in->edge;
    const struct headers *headers = &frame->headers;
    if (frame->flags & FRAME_NUMBERED)
        return lanes_find(stand_in->lanes, headers, AS_ADDRESSED, headers->roce.queue_pair);
    if (stand_in->settings->cc == CC_NONE || !belongs_in_lane(frame))
        return NULL;
    const struct mac_entry *sender = mac_table_slot(&edge->commons->macs, headers->source_mac);
    return sender->mac ? lanes_enter(stand_in->lanes, headers, sender->host, edge->host) : NULL;
}

static void receive_in_lane(struct lane *lane, struct frame *frame, picos now)
{
    const struct headers *headers = &frame->headers;
    /* The sender's edge has seen it already, and in order. */
    if (!lane->from || !uses_lanes(lane->from))
        pairing_follow(lane, headers);
    if (RARELY(headers->ip.source_port != lane->way_back.ip.source_port ||
               headers->tos >> 2 != lane->way_back.tos >> 2 ||
               headers->vlan != lane->way_back.vlan))
        lane_learn_way_back(lane, headers);
    if ((headers->tos & ECN_MASK) == ECN_CE && frame_carries_work(frame) &&
        lane->to->settings->cc != CC_NONE)
        notification_marked(lane, now);
    if (frame->flags & FRAME_NUMBERED)
        repair_receive(lane, frame, now);
    else
        edge_deliver(lane->to->edge, frame, now);
    lane_set_timer(lane, now);
}

void stand_in_receive(struct stand_in *stand_in, struct frame *frame, picos now)
{
    struct port *port = &stand_in->edge->port;
    bool is_notice = (frame->flags & FRAME_OF_EDGE) || frame->headers.roce.opcode == OPCODE_CNP;
    struct lane *lane = NULL;
    if ((frame->flags & FRAME_CORRUPT) && (frame->flags & (FRAME_NUMBERED | FRAME_OF_EDGE)))
        drop_frame(&port->refused, DROP_BAD_ICRC, port_pool(port), frame, now);
    else if (is_notice && !(frame->flags & FRAME_CORRUPT) && hear_notice(stand_in, frame, now))
        frame_free(port_pool(port), frame);
    else if (!is_notice && (lane = lane_of_arrival(stand_in, frame)) && lane->to == stand_in)
        receive_in_lane(lane, frame, now);
    else
        edge_deliver(stand_in->edge, frame, now);
    if (port->waiting)
        port_kick(port, now);
}

void stand_in_init(struct stand_in *stand_in, struct edge *edge, struct lanes *lanes,
                   const struct edge_settings *settings, const struct nic_settings *nic,
                   double dilation)
{
    *stand_in = (struct stand_in){.edge = edge, .settings = settings, .nic = nic, .lanes = lanes};
    /* Well within the endpoints' timeouts, which dilation does not stretch. */
    stand_in->report_delay = settings->report_delay == AUTOMATIC
                                 ? MAX((picos)((double)MILLISECOND / dilation), NANOSECOND)
                                 : settings->report_delay;
    for (unsigned priority = 0; priority < PRIORITIES; priority++)
        TAILQ_INIT(&stand_in->turns[priority]);
    lanes->of_host[edge->host] = stand_in;
    edge_use_stand_in(edge, stand_in);
}
