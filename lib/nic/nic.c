#include "nic/nic.h"

#include <string.h>

#include "core/port_events.h"
#include "nic/transport.h"
#include "wire/wire.h"

enum {
    FULL_PACKET_OVERHEAD = 58, /* over IPv4, without FCS, preamble and gap */
    PARTITION_MASK = 0x7fff,   /* we are a full member, so a limited one may talk to us */
};

static bool is_from_peer(const struct qp *qp, const struct headers *headers)
{
    const struct headers *ours = &qp->headers;
    return (headers->layers & LAYER_IP) == (ours->layers & LAYER_IP) &&
           memcmp(&headers->ip.source, &ours->ip.destination, sizeof(struct ip_address)) == 0 &&
           memcmp(&headers->ip.destination, &ours->ip.source, sizeof(struct ip_address)) == 0;
}

static bool is_of_service(const struct qp *qp, uint8_t opcode)
{
    unsigned service = opcode & OPCODE_SERVICE_MASK;
    /* Reductions, grants and edges have opcodes in that range too, which acknowledge nothing. */
    return service == qp->opcodes ||
           (service == OPCODES_OF_SELECTIVE && qp_is_selective(qp) &&
            (opcodes[opcode].traits & OPCODE_RELIABLE)) ||
           (opcode == OPCODE_GRANT && qp->settings.has_credits) ||
           (opcode == OPCODE_CNP && qp->type != QP_UD);
}

static struct qp *addressee(const struct nic *nic, const struct frame *frame)
{
    uint32_t number = frame->headers.roce.queue_pair;
    return number == MANAGEMENT_QP ? nic->management_qp : registry_find(&nic->qps, number);
}

/* If not, the packet is counted and freed. */
static bool is_welcome(struct nic *nic, const struct qp *qp, struct frame *frame)
{
    const struct roce_header *roce = &frame->headers.roce;
    if (qp && qp_receives(qp) && opcodes[roce->opcode].traits && is_of_service(qp, roce->opcode) &&
        (roce->partition_key & PARTITION_MASK) == PARTITION_MASK &&
        !(roce->flags & BTH_VERSION_MASK) &&
        (qp->type == QP_UD ? roce->key == qp->settings.queue_key
                           : is_from_peer(qp, &frame->headers)))
        return true;
    nic->counters[NIC_STRAY_PACKETS]++;
    frame_free(nic_pool(nic), frame);
    return false;
}

inline void nic_dispatch(struct qp *qp, struct frame *frame, picos now)
{
    uint8_t opcode = frame->headers.roce.opcode;
    if (RARELY(opcode == OPCODE_CNP))
        congestion_notified(qp, frame, now);
    else if ((opcodes[opcode].traits & OPCODE_REQUEST) || opcode == OPCODE_PROBE)
        responder_receive(qp, frame, now);
    else
        completer_receive(qp, frame, now);
}

static void react(struct qp *qp, struct frame *frame, picos now)
{
    qp_enter(qp);
    if (RARELY(qp->has_extras || frame->trailer))
        extras_receive(qp, frame, now);
    else
        nic_dispatch(qp, frame, now);
    qp_leave(qp, now);
}

static void react_late(void *context, struct frame *frame, picos now)
{
    struct qp *qp = addressee(context, frame);
    if (is_welcome(context, qp, frame))
        react(qp, frame, now);
}

static bool asks_for_resend(const struct qp *qp, const struct frame *frame)
{
    const struct roce_header *roce = &frame->headers.roce;
    int64_t expected = qp->responder.expected;
    return is_sequence_nak(frame) || (roce->opcode == OPCODE_READ_REQUEST && qp_is_selective(qp) &&
                                      sequence_of(roce->psn, expected) < expected);
}

/* True if the NIC needs time to act on the packet, and has put it aside. */
static bool takes_time(const struct qp *qp, struct frame *frame, picos now)
{
    struct nic *nic = qp->nic;
    const struct delay_settings *delays = &nic->settings->delays;
    bool is_cnp = frame->headers.roce.opcode == OPCODE_CNP;
    picos delay = is_cnp ? delays->cnp_reaction : delays->nak_reaction;
    if (!delay || !(is_cnp || asks_for_resend(qp, frame)))
        return false;
    frame->time = now + delay;
    delay_line_push(is_cnp ? &nic->cnps_heard : &nic->naks_heard, frame);
    return true;
}

inline void nic_deliver(struct nic *nic, struct qp *qp, struct frame *frame, picos now)
{
    const struct headers *headers = &frame->headers;
    if (!is_welcome(nic, qp, frame))
        return;
    /* A frame without bytes or an ICRC has not been touched since we made it. */
    if (frame->bytes && !frame_lacks_icrc(frame) && !wire_icrc_is_valid(headers, frame->bytes)) {
        nic->counters[NIC_RX_ICRC_ENCAPSULATED]++;
        drop_frame(&nic->port.refused, DROP_BAD_ICRC, nic_pool(nic), frame, now);
        return;
    }
    if (frame_carries_work(frame) && RARELY((headers->tos & ECN_MASK) == ECN_CE))
        congestion_marked(qp, now);
    if (!takes_time(qp, frame, now))
        react(qp, frame, now);
}

void nic_handle(struct nic *nic, struct frame *frame, picos now)
{
    const struct headers *headers = &frame->headers;
    bool is_raw = frame->flags & FRAME_RAW;
    bool is_rdma = (headers->layers & LAYER_ROCE) && !is_raw;
    bool is_ours = headers->destination_mac == nic->port.mac;
    if (is_rdma && is_ours) {
        nic_deliver(nic, addressee(nic, frame), frame, now);
    } else if (frame->flags & FRAME_OF_TREE) {
        nic->bytes_to_host += headers->payload_length;
        nic->receive_from_tree(nic, frame, now);
    } else if (is_rdma && headers->roce.queue_pair == MULTICAST_QP) {
        multicast_receive(nic, frame, now);
    } else {
        struct nic_stack *stack = nic->system && !is_raw && !is_rdma ? nic->system : nic->stack;
        frame_strip_trailer(nic_pool(nic), frame);
        if (is_ours)
            nic->bytes_to_host += is_raw ? headers->payload_length : frame->length;
        stack->receive(stack, frame, now);
    }
}

static void receive(struct port *port, struct frame *frame, picos now)
{
    struct nic *nic = CONTAINER_OF(port, struct nic, port);
    if (RARELY(nic->is_down))
        drop_frame(&port->refused, DROP_LINK_DOWN, nic_pool(nic), frame, now);
    else if (RARELY(nic->settings->receive.drain != UNLIMITED))
        receive_buffer_admit(nic, frame, now);
    else
        nic_handle(nic, frame, now);
}

/* It takes the frame's time even so, or all that waits would be lost in one endless instant. */
OUT_OF_LINE static struct frame *lose(struct nic *nic, struct frame *frame, picos now)
{
    struct port *port = &nic->port;
    port->link.busy_until = now + time_of_bytes(wire_bytes(frame->length), port->link.rate);
    port->waiting = 0;
    event_arm(&nic->loss_ends, port->link.busy_until);
    drop_frame(&port->link.drops, DROP_LINK_DOWN, nic_pool(nic), frame, now);
    return NULL;
}

static void go_on_after_loss(struct event *event, picos now)
{
    struct nic *nic = CONTAINER_OF(event, struct nic, loss_ends);
    nic_review_stacks(nic);
    port_kick(&nic->port, now);
}

static struct frame *next(struct port *port, unsigned ready, picos now)
{
    struct nic *nic = CONTAINER_OF(port, struct nic, port);
    nic->depth++;
    struct frame *frame = arbiter_next(nic, ready, now);
    nic->depth--;
    return RARELY(nic->is_down) && frame ? lose(nic, frame, now) : frame;
}

HOT_PATH static void arrive(struct event *event, picos now)
{
    port_arrive(event, now, receive);
}

HOT_PATH static void serve(struct event *event, picos now)
{
    port_serve(event, now, next);
}

static void send_late(void *context, struct frame *frame, picos now)
{
    nic_enter(context);
    arbiter_send_first(context, frame);
    nic_leave(context, now);
}

void nic_init(struct nic *nic, const struct nic_settings *settings, const struct classes *classes,
              struct home home, struct nic_stack *stack)
{
    static const struct port_owner owner = {
        .receive = receive, .next = next, .arrive = arrive, .serve = serve};
    *nic = (struct nic){.settings = settings, .classes = classes, .stack = stack};
    port_init(&nic->port, &owner, home);
    nic->port.obeyed = ALL_PRIORITIES;
}

bool nic_start(struct nic *nic, unsigned strict, struct pause_policy pauses)
{
    struct event_queue *events = port_events(&nic->port);
    uint32_t full_packet = wire_bytes((uint32_t)nic_payload(nic->settings) + FULL_PACKET_OVERHEAD);
    nic->frame_time = time_of_bytes(full_packet, nic->port.link.rate);
    arbiter_init(&nic->arbiter, strict, (int32_t)full_packet);
    receive_buffer_init(nic, pauses);
    delay_line_init(&nic->naks_made, events, send_late, nic);
    delay_line_init(&nic->cnps_made, events, send_late, nic);
    delay_line_init(&nic->naks_heard, events, react_late, nic);
    delay_line_init(&nic->cnps_heard, events, react_late, nic);
    event_init(&nic->loss_ends, events, go_on_after_loss);
    return credits_start(nic) && event_queue_reserve(events);
}

void nic_release(struct nic *nic)
{
    registry_release(&nic->qps);
    registry_release(&nic->regions);
}
