#include "core/util.h"
#include "wire/bigendian.h"
#include "wire/opcode.h"
#include "wire/wire.h"

#define PAUSE_DESTINATION_MAC 0x0180c2000001ULL

static uint16_t fold(uint32_t sum)
{
    sum = (sum & 0xffff) + (sum >> 16);
    return (uint16_t)(sum + (sum >> 16));
}

static void build_pause(const struct headers *headers, uint8_t *bytes)
{
    store48(bytes, PAUSE_DESTINATION_MAC);
    store48(bytes + 6, headers->source_mac);
    store16(bytes + 12, ETHERTYPE_IS_MAC_CONTROL);
    if (headers->layers & LAYER_CREDIT) {
        store16(bytes + 14, MAC_CONTROL_CREDIT);
        bytes[16] = headers->credit.is_query;
        bytes[17] = headers->credit.priority;
        store32(bytes + 18, headers->credit.total);
        return;
    }
    store16(bytes + 14, MAC_CONTROL_PFC);
    store16(bytes + 16, headers->pause.priorities);
    for (size_t priority = 0; priority < PRIORITIES; priority++)
        store16(bytes + 18 + 2 * priority, headers->pause.quanta[priority]);
}

static void build_ethernet(const struct headers *headers, uint8_t *bytes)
{
    store48(bytes, headers->destination_mac);
    store48(bytes + 6, headers->source_mac);
    if (headers->layers & LAYER_VLAN) {
        store16(bytes + 12, ETHERTYPE_IS_VLAN);
        store16(bytes + 14, headers->vlan);
    }
    store16(bytes + headers->ip_offset - 2,
            headers->layers & LAYER_IPV6 ? ETHERTYPE_IS_IPV6 : ETHERTYPE_IS_IPV4);
}

static void build_ipv4(const struct headers *headers, uint32_t udp_length, uint8_t *at)
{
    const struct ip_header *ip = &headers->ip;
    at[0] = 0x45;
    at[1] = headers->tos;
    store16(at + 2, IPV4_HEADER_BYTES + udp_length);
    store16(at + 4, ip->id);
    store16(at + 6, ip->fragment);
    at[8] = headers->ttl;
    at[9] = IP_PROTOCOL_UDP;
    memcpy(at + 12, ip->source.bytes, 4);
    memcpy(at + 16, ip->destination.bytes, 4);
    uint32_t sum = 0;
    for (int i = 0; i < IPV4_HEADER_BYTES; i += 2)
        sum += load16(at + i);
    store16(at + 10, (uint16_t)~fold(sum));
}

static void build_ipv6(const struct headers *headers, uint32_t udp_length, uint8_t *at)
{
    const struct ip_header *ip = &headers->ip;
    store32(at, 6U << 28 | (uint32_t)headers->tos << 20 | ip->flow_label);
    store16(at + 4, udp_length);
    at[6] = IP_PROTOCOL_UDP;
    at[7] = headers->ttl;
    memcpy(at + 8, ip->source.bytes, 16);
    memcpy(at + 24, ip->destination.bytes, 16);
}

static void build_extensions(const struct roce_header *roce, uint8_t *at)
{
    unsigned traits = opcodes[roce->opcode].traits;
    if (traits & OPCODE_DETH) {
        store32(at, roce->key);
        store32(at + 4, roce->source_queue_pair);
        at += 8;
    }
    if (traits & (OPCODE_RETH | OPCODE_ATOMIC)) {
        store64(at, roce->address);
        store32(at + 8, roce->key);
        at += 12;
    }
    if (traits & OPCODE_RETH) {
        store32(at, roce->dma_length);
        at += 4;
    }
    if (traits & OPCODE_ATOMIC) {
        store64(at, roce->operand);
        store64(at + 8, roce->compare);
    }
    if (traits & OPCODE_AETH) {
        store32(at, (uint32_t)roce->syndrome << 24 | roce->msn);
        at += 4;
    }
    if (traits & OPCODE_ATOMIC_ACK)
        store64(at, roce->operand);
    if (traits & OPCODE_IMMEDIATE)
        store32(at, roce->immediate);
    if (traits & OPCODE_PLACEMENT) {
        store32(at, roce->receive_number);
        store32(at + 4, roce->message_offset);
    }
    if (traits & OPCODE_REPORT) {
        store32(at, (uint32_t)roce->was_trimmed << 25 | (uint32_t)roce->was_duplicate << 24 |
                        roce->latest_psn);
        store32(at + 4, roce->token);
        store64(at + 8, roce->arrived);
    }
}

static void build_bth(const struct roce_header *roce, uint8_t *at)
{
    at[0] = roce->opcode;
    at[1] = roce->flags;
    store16(at + 2, roce->partition_key);
    store32(at + 4, (uint32_t)roce->congestion << 24 | roce->queue_pair);
    store32(at + 8, (uint32_t)roce->ack_request << 24 | roce->psn);
    build_extensions(roce, at + BTH_BYTES);
}

uint32_t wire_lay_out(struct headers *headers)
{
    unsigned pad = -(unsigned)headers->payload_length & 3;
    headers->roce.flags = (uint8_t)((headers->roce.flags & ~0x30U) | pad << 4);
    headers->ip_offset =
        ETHERNET_HEADER_BYTES + (headers->layers & LAYER_VLAN ? VLAN_TAG_BYTES : 0);
    headers->bth_offset = headers->ip_offset + UDP_HEADER_BYTES +
                          (headers->layers & LAYER_IPV6 ? IPV6_HEADER_BYTES : IPV4_HEADER_BYTES);
    headers->payload_offset =
        headers->bth_offset + BTH_BYTES + opcodes[headers->roce.opcode].extension_bytes;
    return wire_icrc_offset(headers) + ICRC_BYTES;
}

OUT_OF_LINE void wire_wrap(const struct headers *headers, uint8_t *bytes, uint32_t length)
{
    uint32_t payload_end = headers->payload_offset + headers->payload_length;
    memset(bytes, 0, headers->payload_offset);
    memset(bytes + payload_end, 0, length - payload_end);
    uint32_t udp_offset = headers->bth_offset - UDP_HEADER_BYTES;
    uint32_t udp_length = wire_icrc_offset(headers) + ICRC_BYTES - udp_offset;
    build_ethernet(headers, bytes);
    if (headers->layers & LAYER_IPV6)
        build_ipv6(headers, udp_length, bytes + headers->ip_offset);
    else
        build_ipv4(headers, udp_length, bytes + headers->ip_offset);
    store16(bytes + udp_offset, headers->ip.source_port);
    store16(bytes + udp_offset + 2, ROCE_UDP_PORT);
    store16(bytes + udp_offset + 4, udp_length);
    build_bth(&headers->roce, bytes + headers->bth_offset);
}

void wire_build(const struct headers *headers, const uint8_t *payload, uint8_t *bytes,
                uint32_t length)
{
    if (headers->layers & LAYER_PAUSE) {
        memset(bytes, 0, length);
        build_pause(headers, bytes);
        return;
    }
    if (payload)
        memcpy(bytes + headers->payload_offset, payload, headers->payload_length);
    else
        memset(bytes + headers->payload_offset, 0, headers->payload_length);
    wire_wrap(headers, bytes, length);
    wire_store_icrc(headers, bytes);
}

void wire_mark_ce(const struct headers *headers, uint8_t *bytes)
{
    wire_set_tos(headers, bytes, headers->tos | ECN_CE);
}

void wire_set_tos(const struct headers *headers, uint8_t *bytes, uint8_t tos)
{
    uint8_t *ip = bytes + headers->ip_offset;
    uint16_t before = load16(ip);
    if (headers->layers & LAYER_IPV6) {
        store16(ip, (before & 0xf00fU) | (unsigned)tos << 4);
        return;
    }
    /* Incremental, as in RFC 1624: a checksum that came wrong stays wrong. */
    ip[1] = tos;
    uint32_t sum = (uint16_t)~load16(ip + 10) + (uint16_t)~before + (uint32_t)load16(ip);
    store16(ip + 10, (uint16_t)~fold(sum));
}
