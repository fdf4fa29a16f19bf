#include "core/util.h"
#include "wire/bigendian.h"
#include "wire/opcode.h"
#include "wire/wire.h"

enum {
    IP_PROTOCOL_TCP = 6,
    IPV4_FRAGMENT_BITS = 0x3fff, /* more-fragments and offset */
    MAX_VLAN_TAGS = 2,
};

OUT_OF_LINE static void parse_extensions(const uint8_t *at, unsigned traits,
                                         struct roce_header *roce)
{
    if (traits & OPCODE_DETH) {
        roce->key = load32(at);
        roce->source_queue_pair = load32(at + 4) & 0xffffff;
        at += 8;
    }
    if (traits & (OPCODE_RETH | OPCODE_ATOMIC)) {
        roce->address = load64(at);
        roce->key = load32(at + 8);
        at += 12;
    }
    if (traits & OPCODE_RETH) {
        roce->dma_length = load32(at);
        at += 4;
    }
    if (traits & OPCODE_ATOMIC) {
        roce->operand = load64(at);
        roce->compare = load64(at + 8);
    }
    if (traits & OPCODE_AETH) {
        roce->syndrome = at[0];
        roce->msn = load32(at) & 0xffffff;
        at += 4;
    }
    if (traits & OPCODE_ATOMIC_ACK)
        roce->operand = load64(at);
    if (traits & OPCODE_IMMEDIATE)
        roce->immediate = load32(at);
    if (traits & OPCODE_PLACEMENT) {
        roce->receive_number = load32(at);
        roce->message_offset = load32(at + 4);
    }
    if (traits & OPCODE_REPORT) {
        roce->was_duplicate = at[0] & 1;
        roce->was_trimmed = at[0] & 2;
        roce->latest_psn = load32(at) & PSN_MASK;
        roce->token = load32(at + 4);
        roce->arrived = load64(at + 8);
    }
}

/* A datagram too short for its own opcode stays plain UDP: judging it is the endpoint's job. */
static ALWAYS_INLINE void parse_roce(const uint8_t *bytes, uint32_t offset, uint32_t end,
                                     struct headers *headers)
{
    if (end < offset + BTH_BYTES + ICRC_BYTES)
        return;
    const uint8_t *bth = bytes + offset;
    struct roce_header *roce = &headers->roce;
    roce->opcode = bth[0];
    roce->flags = bth[1];
    roce->partition_key = load16(bth + 2);
    roce->congestion = bth[4];
    roce->queue_pair = load32(bth + 4) & 0xffffff;
    roce->ack_request = bth[8];
    roce->was_duplicate = roce->was_trimmed = roce->lacks_icrc = false;
    roce->psn = load32(bth + 8) & PSN_MASK;

    struct opcode opcode = opcodes[roce->opcode];
    uint32_t payload = offset + BTH_BYTES + opcode.extension_bytes;
    uint32_t trailer = roce_pad_bytes(roce) + ICRC_BYTES;
    if (RARELY(end < payload + trailer))
        return;
    headers->layers |= LAYER_ROCE;
    headers->bth_offset = (uint8_t)offset;
    headers->payload_offset = (uint16_t)payload;
    headers->payload_length = (uint16_t)(end - payload - trailer);
    if (opcode.extension_bytes)
        parse_extensions(bth + BTH_BYTES, opcode.traits, roce);
}

static void parse_transport(const uint8_t *bytes, uint32_t offset, uint32_t end,
                            struct headers *headers)
{
    struct ip_header *ip = &headers->ip;
    headers->payload_offset = (uint16_t)offset;
    if ((headers->protocol != IP_PROTOCOL_UDP && headers->protocol != IP_PROTOCOL_TCP) ||
        ((headers->layers & LAYER_IPV4) && (ip->fragment & IPV4_FRAGMENT_BITS)) ||
        end < offset + UDP_HEADER_BYTES) {
        ip->source_port = ip->destination_port = 0;
        return;
    }
    ip->source_port = load16(bytes + offset);
    ip->destination_port = load16(bytes + offset + 2);
    if (headers->protocol == IP_PROTOCOL_UDP && ip->destination_port == ROCE_UDP_PORT)
        parse_roce(bytes, offset + UDP_HEADER_BYTES, end, headers);
}

static inline void read_ipv4_address(const uint8_t *at, struct ip_address *address)
{
    typedef uint32_t words __attribute__((vector_size(sizeof(*address))));
    uint32_t first;
    memcpy(&first, at, sizeof(first));
    words padded = {first};
    memcpy(address, &padded, sizeof(padded));
}

static inline void read_ipv4(const uint8_t *at, struct headers *headers)
{
    headers->tos = at[1];
    headers->ip.id = load16(at + 4);
    headers->ip.fragment = load16(at + 6);
    headers->ttl = at[8];
    headers->protocol = at[9];
    read_ipv4_address(at + 12, &headers->ip.source);
    read_ipv4_address(at + 16, &headers->ip.destination);
}

/* The IP parsers return the header's length, 0 for something that is not IP, or -1 if cut short. */
static int parse_ipv4(const uint8_t *at, uint32_t room, uint32_t *total, struct headers *headers)
{
    if (room < IPV4_HEADER_BYTES)
        return -1;
    uint32_t header_bytes = (at[0] & 15U) * 4;
    *total = load16(at + 2);
    if (at[0] >> 4 != 4 || header_bytes < IPV4_HEADER_BYTES || *total < header_bytes)
        return 0;
    headers->layers |= LAYER_IPV4;
    read_ipv4(at, headers);
    return (int)header_bytes;
}

static int parse_ipv6(const uint8_t *at, uint32_t room, uint32_t *total, struct headers *headers)
{
    if (room < IPV6_HEADER_BYTES)
        return -1;
    uint32_t first_word = load32(at);
    if (first_word >> 28 != 6)
        return 0;
    *total = IPV6_HEADER_BYTES + load16(at + 4);
    headers->layers |= LAYER_IPV6;
    headers->tos = (uint8_t)(first_word >> 20);
    headers->ip = (struct ip_header){.flow_label = first_word & 0xfffff};
    headers->protocol = at[6];
    headers->ttl = at[7];
    memcpy(headers->ip.source.bytes, at + 8, 16);
    memcpy(headers->ip.destination.bytes, at + 24, 16);
    return IPV6_HEADER_BYTES;
}

static bool parse_mac_control(const uint8_t *at, uint32_t room, struct headers *headers)
{
    if (room < 4)
        return false;
    uint16_t operation = load16(at);
    bool per_priority = operation == MAC_CONTROL_PFC;
    if (!per_priority && operation != MAC_CONTROL_PAUSE)
        return true;
    if (per_priority && room < 4 + 2 * PRIORITIES)
        return false;
    headers->layers |= LAYER_PAUSE;
    headers->pause.priorities = per_priority ? at[3] : ALL_PRIORITIES;
    for (size_t priority = 0; priority < PRIORITIES; priority++)
        headers->pause.quanta[priority] = load16(per_priority ? at + 4 + 2 * priority : at + 2);
    return true;
}

static inline void parse_macs(const uint8_t *bytes, struct headers *headers)
{
    headers->destination_mac = load64(bytes) >> 16;
    headers->source_mac = load64(bytes + 6) >> 16;
}

OUT_OF_LINE bool wire_parse_generally(const uint8_t *bytes, uint32_t length,
                                      struct headers *headers)
{
    headers->layers = headers->tos = 0;
    headers->vlan = headers->payload_length = 0;
    if (length < ETHERNET_HEADER_BYTES)
        return false;
    parse_macs(bytes, headers);

    uint32_t offset = ETHERNET_HEADER_BYTES;
    uint16_t type = load16(bytes + 12);
    for (int tags = 0;
         (type == ETHERTYPE_IS_VLAN || type == ETHERTYPE_IS_SERVICE_VLAN) && tags < MAX_VLAN_TAGS;
         tags++) {
        if (length < offset + VLAN_TAG_BYTES)
            return false;
        if (tags == 0)
            headers->vlan = load16(bytes + offset);
        headers->layers = LAYER_VLAN;
        type = load16(bytes + offset + 2);
        offset += VLAN_TAG_BYTES;
    }
    headers->ip_offset = (uint8_t)offset;
    headers->payload_offset = (uint16_t)offset;

    uint32_t room = length - offset;
    uint32_t total = 0;
    int ip_bytes = 0;
    if (type == ETHERTYPE_IS_IPV4)
        ip_bytes = parse_ipv4(bytes + offset, room, &total, headers);
    else if (type == ETHERTYPE_IS_IPV6)
        ip_bytes = parse_ipv6(bytes + offset, room, &total, headers);
    else if (type == ETHERTYPE_IS_MAC_CONTROL && !(headers->layers & LAYER_VLAN))
        return parse_mac_control(bytes + offset, room, headers);
    else if (type == ETHERTYPE_IS_ROCE_V1)
        headers->layers |= LAYER_ROCE_V1;
    if (ip_bytes <= 0)
        return ip_bytes == 0;
    if (total > room)
        return false;
    parse_transport(bytes, offset + (uint32_t)ip_bytes, offset + total, headers);
    return true;
}

/* Untagged, whole, over IPv4 without options, and to the RoCE port: every field has a fixed place.
 */
static inline bool is_usual(const uint8_t *bytes, uint32_t length)
{
    const uint8_t *ip = bytes + ETHERNET_HEADER_BYTES;
    return length >= USUAL_BTH_OFFSET + BTH_BYTES + ICRC_BYTES &&
           matches32(ip - 2, 0xffffff00, (uint32_t)ETHERTYPE_IS_IPV4 << 16 | 0x4500) &&
           matches32(ip + 6, IPV4_FRAGMENT_BITS << 16 | 0xff, IP_PROTOCOL_UDP) &&
           matches32(ip + IPV4_HEADER_BYTES, 0xffff, ROCE_UDP_PORT) &&
           load16(ip + 2) + (uint32_t)ETHERNET_HEADER_BYTES == length;
}

bool wire_parse(const uint8_t *restrict bytes, uint32_t length, struct headers *restrict headers)
{
    if (RARELY(!is_usual(bytes, length)))
        return wire_parse_generally(bytes, length, headers);
    const uint8_t *ip = bytes + ETHERNET_HEADER_BYTES;
    parse_macs(bytes, headers);
    headers->layers = LAYER_IPV4;
    headers->vlan = headers->payload_length = 0;
    headers->ip_offset = ETHERNET_HEADER_BYTES;
    headers->payload_offset = ETHERNET_HEADER_BYTES + IPV4_HEADER_BYTES;
    read_ipv4(ip, headers);
    headers->ip.source_port = load16(ip + IPV4_HEADER_BYTES);
    headers->ip.destination_port = ROCE_UDP_PORT;
    parse_roce(bytes, USUAL_BTH_OFFSET, length, headers);
    return true;
}
