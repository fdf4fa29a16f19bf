#include "inspection/decode.h"

#include <arpa/inet.h>
#include <string.h>

#include "core/random.h"
#include "core/util.h"
#include "wire/bigendian.h"
#include "wire/opcode.h"
#include "wire/wire.h"

enum {
    HEADER_ROOM = 160, /* more than wire_parse reads */
    COOKED_BYTES = 16,
    COOKED_V2_BYTES = 20,
    FAMILY_BYTES = 4,
    IP_PROTOCOL_GRE = 47,
    GRE_BYTES = 4,
    GRE_OPTIONAL_WORDS = 0xb0, /* checksum, key and sequence number */
    GRE_SEQUENCED = 0x10,
    GRE_BRIDGING = 0x6558,
    GRE_ERSPAN = 0x88be,
    GRE_ERSPAN_3 = 0x22eb,
    VXLAN_PORT = 4789,
    VXLAN_BYTES = 8,
};

struct view {
    const uint8_t *bytes;
    uint32_t length;
    uint64_t place; /* what the link layer tells of where it was seen */
};

static struct view reframe(const struct capture_record *record, uint32_t skipped, uint16_t type,
                           uint64_t source, uint8_t *scratch)
{
    uint32_t length = MIN(record->captured - skipped, DECODE_ROOM - ETHERNET_HEADER_BYTES);
    store48(scratch, 0);
    store48(scratch + 6, source);
    store16(scratch + 12, type);
    memcpy(scratch + ETHERNET_HEADER_BYTES, record->bytes + skipped, length);
    return (struct view){scratch, ETHERNET_HEADER_BYTES + length};
}

static struct view reframe_ip(const struct capture_record *record, uint32_t skipped,
                              uint8_t *scratch)
{
    if (record->captured <= skipped)
        return (struct view){scratch};
    bool ipv6 = record->bytes[skipped] >> 4 == 6;
    return reframe(record, skipped, ipv6 ? ETHERTYPE_IS_IPV6 : ETHERTYPE_IS_IPV4, 0, scratch);
}

/* `bytes` is NULL for a link type that we do not know. */
static struct view as_ethernet(const struct capture_record *record, uint8_t *scratch)
{
    const uint8_t *at = record->bytes;
    struct view view = {scratch};
    switch (record->interface->link_type) {
    case LINK_ETHERNET:
        return (struct view){at, record->captured};
    case LINK_COOKED:
        if (record->captured >= COOKED_BYTES) {
            view = reframe(record, COOKED_BYTES, load16(at + 14), load48(at + 6), scratch);
            view.place = load16(at); /* in or out */
        }
        return view;
    case LINK_COOKED_V2:
        if (record->captured >= COOKED_V2_BYTES) {
            view = reframe(record, COOKED_V2_BYTES, load16(at), load48(at + 12), scratch);
            view.place = (uint64_t)load32(at + 4) << 8 | at[10]; /* the interface, and in or out */
        }
        return view;
    case LINK_RAW:
    case LINK_IPV4:
    case LINK_IPV6:
        return reframe_ip(record, 0, scratch);
    case LINK_NULL:
    case LINK_LOOPBACK:
        return reframe_ip(record, FAMILY_BYTES, scratch);
    default:
        return (struct view){0};
    }
}

/* A frame that was cut is parsed as if zeros followed, since its IP header has its true length. */
static void parse(struct view view, struct headers *headers)
{
    *headers = (struct headers){0};
    if (wire_parse(view.bytes, view.length, headers))
        return;
    uint8_t padded[HEADER_ROOM] = {0};
    memcpy(padded, view.bytes, MIN(view.length, sizeof(padded)));
    wire_parse(padded, DECODE_ROOM, headers);
    headers->layers &= ~LAYER_PAUSE; /* its times are missing */
}

/* Where the Ethernet frame inside ERSPAN, GRE or VXLAN starts; zero if there is none. */
static uint32_t inner_offset(struct view view, const struct headers *headers)
{
    uint32_t offset = headers->payload_offset;
    if (!(headers->layers & LAYER_IP))
        return 0;
    if (headers->protocol == IP_PROTOCOL_UDP && headers->ip.destination_port == VXLAN_PORT)
        return offset + UDP_HEADER_BYTES + VXLAN_BYTES;
    if (headers->protocol != IP_PROTOCOL_GRE || view.length < offset + GRE_BYTES)
        return 0;
    uint8_t flags = view.bytes[offset];
    uint16_t type = load16(view.bytes + offset + 2);
    offset += GRE_BYTES * (1 + (uint32_t)__builtin_popcount(flags & GRE_OPTIONAL_WORDS));
    if (type == GRE_ERSPAN) /* type I has no sequence number, and no header of its own */
        return offset + (flags & GRE_SEQUENCED ? 8 : 0);
    if (type == GRE_ERSPAN_3 && view.length >= offset + 12)
        return offset + 12 + (view.bytes[offset + 11] & 1 ? 8 : 0);
    return type == GRE_BRIDGING ? offset : 0;
}

static enum decoded_kind kind_of(const struct headers *headers, uint32_t length)
{
    if (headers->layers & LAYER_PAUSE)
        return DECODED_PAUSE;
    if (headers->layers & LAYER_ROCE_V1)
        return DECODED_ROCE_V1;
    if ((headers->layers & LAYER_ROCE) && length >= (uint32_t)headers->bth_offset + BTH_BYTES)
        return DECODED_ROCE;
    return (headers->layers & LAYER_IP) && headers->protocol == IP_PROTOCOL_UDP &&
                   headers->ip.destination_port == ROCE_UDP_PORT
               ? DECODED_UNREADABLE_ROCE
               : DECODED_OTHER;
}

static bool is_host(const char *name, const char *end)
{
    return *name == 'h' && end > name + 1 && name + 1 + strspn(name + 1, "0123456789") == end;
}

/* Our own switches keep the TTL, but name their links, as in "s0->h1". */
static uint32_t way_to_go(const char *link, uint8_t ttl, bool is_first_hop)
{
    const char *arrow = strstr(link, "->");
    if (arrow && is_host(arrow + 2, arrow + strlen(arrow)))
        return LAST_HOP;
    return 1 + 2U * ttl + is_first_hop;
}

enum decoded_kind decode_record(const struct capture_record *record, uint8_t scratch[DECODE_ROOM],
                                struct decoded *packet)
{
    struct headers *headers = &packet->headers;
    struct view view = as_ethernet(record, scratch);
    if (!view.bytes)
        return DECODED_UNKNOWN_LINK;
    parse(view, headers);
    uint32_t inner = inner_offset(view, headers);
    if (inner && inner < view.length) {
        uint64_t tunnel = hash64(view.place ^ load64(headers->ip.source.bytes)) ^
                          load64(headers->ip.source.bytes + 8);
        view = (struct view){view.bytes + inner, view.length - inner, tunnel};
        parse(view, headers);
    }
    enum decoded_kind kind = kind_of(headers, view.length);
    packet->bytes = view.bytes;
    packet->captured = view.length;
    packet->link_rate = record->interface->rate;
    if (kind != DECODED_ROCE)
        return kind;
    packet->traits = opcodes[headers->roce.opcode].traits;
    packet->is_whole = view.length >= wire_icrc_offset(headers) + ICRC_BYTES;
    packet->has_extensions = view.length >= headers->payload_offset;
    const char *link = record->interface->name;
    packet->is_first_hop = strstr(link, "->") && is_host(link, strstr(link, "->"));
    packet->to_go = way_to_go(link, headers->ttl, packet->is_first_hop);
    /* A router changes the TTL and the MAC, and a VLAN interface the tag. */
    uint64_t hop = headers->source_mac << 16 | headers->vlan;
    uint64_t interface = (uint64_t)record->interface->number << 8 | headers->ttl;
    packet->vantage = (uint32_t)hash64(hash64(hash64(view.place) ^ interface) ^ hop) | 1;
    return kind;
}

struct label address_in_words(const struct ip_address *address, bool ipv6)
{
    struct label label = {""};
    inet_ntop(ipv6 ? AF_INET6 : AF_INET, address->bytes, label.text, sizeof(label.text));
    return label;
}
