/* The headers of the packets that a queue pair sends. */
#include "nic/transport.h"
#include "wire/wire.h"

#define USE_OWN_QUEUE_KEY 0x80000000U

static void lay_out(struct frame *frame)
{
    uint32_t length = wire_lay_out(&frame->headers);
    frame->length = (uint16_t)MAX(length, ETHERNET_MIN_BYTES);
}

/* Switches hash the source port, so each is a path. */
static void spray(struct qp *qp, struct ip_header *ip)
{
    ip->source_port = (uint16_t)(FIRST_EPHEMERAL_PORT | (ip->source_port + qp->next_path));
    qp->next_path = (uint16_t)((qp->next_path + 1) % qp->nic->settings->paths);
}

struct frame *packet_new(struct qp *qp, uint8_t opcode, int64_t sequence, uint32_t payload,
                         picos now)
{
    struct frame *frame = frame_new(nic_pool(qp->nic));
    if (RARELY(!frame)) {
        drops_count(&qp->nic->port.link.drops, DROP_NO_MEMORY, ETHERNET_MIN_BYTES, now);
        return NULL;
    }
    frame->headers = qp->headers;
    frame->headers.roce.opcode = opcode;
    frame->headers.roce.psn = (uint32_t)sequence & PSN_MASK;
    frame->headers.payload_length = (uint16_t)payload;
    frame->destination = qp->host;
    frame->priority = qp->priority;
    frame->target = NULL;
    if (RARELY(qp->nic->settings->paths > 1) && payload && qp->type == QP_RC)
        spray(qp, &frame->headers.ip);
    lay_out(frame);
    return frame;
}

static uint8_t opcode_of_data(const struct qp *qp, const struct work *work, int64_t sequence)
{
    bool starts = sequence == work->first;
    bool sends = work->kind == WORK_SEND;
    unsigned first = sends ? OPCODE_SEND_FIRST : OPCODE_WRITE_FIRST;
    if (sequence + 1 < work->end) {
        /* WRITE First says where it goes as it is. */
        bool placed = qp_is_selective(qp) && (sends || !starts);
        return (uint8_t)((placed ? OPCODES_OF_SELECTIVE : qp->opcodes) + first + !starts);
    }
    if (work->flags & WORK_INVALIDATE)
        return starts ? OPCODE_SEND_ONLY_INVALIDATE : OPCODE_SEND_LAST_INVALIDATE;
    /* WRITEs are numbered as SENDs are, and a form with immediate follows the one without. */
    return (uint8_t)(qp->opcodes + first + (starts ? OPCODE_SEND_ONLY : OPCODE_SEND_LAST) +
                     !!(work->flags & WORK_IMMEDIATE));
}

OUT_OF_LINE static void address_datagram(const struct qp *qp, const struct work *work,
                                         struct frame *frame)
{
    struct headers headers =
        path_headers(work->path, qp->nic->port.mac, qp->number, work->remote_qp & PSN_MASK);
    headers.payload_length = frame->headers.payload_length;
    headers.roce.opcode = frame->headers.roce.opcode;
    headers.roce.psn = frame->headers.roce.psn;
    headers.roce.key =
        work->remote_key & USE_OWN_QUEUE_KEY ? qp->settings.queue_key : work->remote_key;
    headers.roce.source_queue_pair = qp->number;
    frame->headers = headers;
    frame->destination = work->path->host;
    lay_out(frame);
}

struct frame *packet_of_work(struct qp *qp, const struct work *work, int64_t sequence,
                             int64_t count, picos now)
{
    static const uint8_t requests[] = {[WORK_READ] = OPCODE_READ_REQUEST,
                                       [WORK_COMPARE_SWAP] = OPCODE_COMPARE_SWAP,
                                       [WORK_FETCH_ADD] = OPCODE_FETCH_ADD};
    uint32_t offset = (uint32_t)(sequence - work->first) * qp_mtu(qp);
    uint32_t length = (uint32_t)MIN(work->length - offset, count * qp_mtu(qp));
    bool fetches = work_fetches(work);
    uint8_t opcode = fetches ? requests[work->kind] : opcode_of_data(qp, work, sequence);
    struct frame *frame = packet_new(qp, opcode, sequence, fetches ? 0 : length, now);
    if (RARELY(!frame))
        return NULL;
    if (RARELY(qp->type == QP_UD))
        address_datagram(qp, work, frame);

    struct roce_header *roce = &frame->headers.roce;
    unsigned traits = opcodes[opcode].traits;
    frame->sequence = sequence;
    if (RARELY(qp->nic->is_trimmable) && frame->headers.payload_length && qp_is_selective(qp))
        roce->congestion |= BTH_TRIMMABLE;
    if (traits & (OPCODE_RETH | OPCODE_ATOMIC)) {
        roce->address = work->remote_address + offset;
        roce->key = work->remote_key;
        roce->dma_length = traits & OPCODE_WRITE && !offset ? work->length : length;
        roce->operand = work->operand;
        roce->compare = work->compare;
    } else if (traits & OPCODE_PLACEMENT) {
        roce->receive_number = work->receives_before;
        roce->message_offset = offset;
    }
    if (traits & OPCODE_IMMEDIATE)
        roce->immediate = work->immediate;
    if ((work->flags & WORK_SOLICITED) && (traits & OPCODE_ENDS) &&
        (traits & (OPCODE_SEND | OPCODE_IMMEDIATE)))
        roce->flags |= BTH_SOLICITED;
    return frame;
}

uint8_t packet_opcode_of_response(bool starts, bool ends)
{
    if (starts)
        return ends ? OPCODE_READ_RESPONSE_ONLY : OPCODE_READ_RESPONSE_FIRST;
    return ends ? OPCODE_READ_RESPONSE_LAST : OPCODE_READ_RESPONSE_MIDDLE;
}

uint32_t qp_packet_bytes(const struct qp *qp, uint8_t opcode, uint32_t payload)
{
    struct headers headers = qp->headers;
    headers.roce.opcode = opcode;
    headers.payload_length = (uint16_t)payload;
    return wire_bytes(wire_lay_out(&headers));
}

static int64_t bytes_of_packet(const struct qp *qp, const struct work *work, int64_t sequence)
{
    uint8_t opcode = work->kind == WORK_READ
                         ? packet_opcode_of_response(sequence == 0, sequence + 1 == work->end)
                         : opcode_of_data(qp, work, sequence);
    return qp_packet_bytes(qp, opcode,
                           MIN(work->length - ((uint32_t)sequence * qp_mtu(qp)), qp_mtu(qp)));
}

int64_t qp_wire_bytes(const struct qp *qp, enum work_kind kind, uint32_t length)
{
    struct work work = {.kind = kind, .length = length, .end = qp_packets_for(qp, length)};
    int64_t bytes = bytes_of_packet(qp, &work, 0);
    if (work.end > 1)
        bytes += (work.end - 2) * bytes_of_packet(qp, &work, 1) +
                 bytes_of_packet(qp, &work, work.end - 1);
    return bytes;
}
