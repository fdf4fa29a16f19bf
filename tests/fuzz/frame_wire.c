#include "frame_wire.h"

#include "wire/opcode.h"
#include "wire/sequel.h"
#include "wire/trailer.h"
#include "wire/wire.h"

#define SAME(member) (one->member == other->member)

static bool extensions_agree(const struct roce_header *one, const struct roce_header *other)
{
    unsigned traits = opcodes[one->opcode].traits;
    return (!(traits & (OPCODE_DETH | OPCODE_RETH | OPCODE_PLACEMENT)) ||
            (SAME(key) && SAME(dma_length))) &&
           (!(traits & (OPCODE_RETH | OPCODE_ATOMIC | OPCODE_REPORT)) ||
            (SAME(key) && SAME(address))) &&
           (!(traits & (OPCODE_ATOMIC | OPCODE_ATOMIC_ACK)) || SAME(operand)) &&
           (!(traits & OPCODE_ATOMIC) || SAME(compare)) &&
           (!(traits & OPCODE_AETH) || (SAME(syndrome) && SAME(msn))) &&
           (!(traits & (OPCODE_IMMEDIATE | OPCODE_REPORT)) || SAME(immediate)) &&
           SAME(was_duplicate) && SAME(was_trimmed);
}

bool headers_agree(const struct headers *one, const struct headers *other)
{
    if (!SAME(layers))
        return false;
    if (one->layers & LAYER_PAUSE)
        return SAME(pause.priorities) &&
               memcmp(one->pause.quanta, other->pause.quanta, sizeof(one->pause.quanta)) == 0;
    if (!(SAME(destination_mac) && SAME(source_mac) && SAME(vlan) && SAME(tos)))
        return false;
    if ((one->layers & LAYER_IP) &&
        !(SAME(ttl) && SAME(protocol) && SAME(ip.flow_label) && SAME(ip.source_port) &&
          SAME(ip.destination_port) &&
          memcmp(&one->ip.source, &other->ip.source, sizeof(one->ip.source)) == 0 &&
          memcmp(&one->ip.destination, &other->ip.destination, sizeof(one->ip.source)) == 0))
        return false;
    return !(one->layers & LAYER_ROCE) ||
           (SAME(payload_length) && SAME(roce.opcode) && SAME(roce.flags) &&
            SAME(roce.congestion) && SAME(roce.ack_request) && SAME(roce.queue_pair) &&
            SAME(roce.psn) && SAME(roce.partition_key) &&
            extensions_agree(&one->roce, &other->roce));
}

static void require_parsed_as(const uint8_t *bytes, uint32_t length, const struct headers *expected)
{
    struct headers headers;
    REQUIRE(wire_parse(bytes, length, &headers) && headers_agree(&headers, expected));
}

static uint8_t *room_for(uint32_t length)
{
    uint8_t *room = malloc(length);
    REQUIRE(room);
    return room;
}

static uint32_t ipv4_sum(const struct headers *headers, const uint8_t *bytes)
{
    uint32_t sum = 0;
    for (size_t at = 0; (headers->layers & LAYER_IPV4) && at < IPV4_HEADER_BYTES; at += 2)
        sum += load16(bytes + headers->ip_offset + at);
    return sum % UINT16_MAX;
}

/* A mark changes nothing else, and leaves both checks as right or as wrong as they were. */
static void check_marking(const struct forgery *frame, struct headers headers)
{
    uint8_t *marked = memcpy(room_for(frame->length), frame->bytes, frame->length);
    wire_mark_ce(&headers, marked);
    headers.tos |= ECN_CE;
    require_parsed_as(marked, frame->length, &headers);
    REQUIRE(ipv4_sum(&headers, marked) == ipv4_sum(&headers, frame->bytes));
    if (headers.layers & LAYER_ROCE)
        REQUIRE(wire_icrc_is_valid(&headers, marked) == wire_icrc_is_valid(&headers, frame->bytes));
    free(marked);
}

static void check_rebuilding(const struct forgery *frame, struct headers headers)
{
    const uint8_t *payload = frame->bytes + headers.payload_offset;
    bool is_roce = headers.layers & LAYER_ROCE;
    uint32_t length = is_roce ? wire_lay_out(&headers) : ETHERNET_MIN_BYTES;
    uint8_t *built = room_for(length);
    wire_build(&headers, payload, built, length);
    require_parsed_as(built, length, &headers);
    if (is_roce) {
        REQUIRE(memcmp(built + headers.payload_offset, payload, headers.payload_length) == 0);
        REQUIRE(wire_icrc_is_valid(&headers, built) && !ipv4_sum(&headers, built));
        built[wire_icrc_offset(&headers) - 1] ^= 1;
        REQUIRE(!wire_icrc_is_valid(&headers, built));
    }
    free(built);
}

static void check_sequel(const struct forgery *frame, const struct forgery *before)
{
    struct headers leader;
    struct headers sequel;
    if (frame->length != before->length || !forgery_parse(before, &leader) ||
        !wire_may_be_sequel(frame->bytes, before->bytes, &leader))
        return;
    struct wire_pattern pattern = wire_pattern_of(before->bytes, &leader);
    if (wire_parse_sequel(&pattern, frame->bytes, &sequel))
        require_parsed_as(frame->bytes, frame->length, &sequel);
}

void check_wire(const struct forgery *frame, const struct forgery *before)
{
    struct headers headers;
    struct headers general;
    bool is_whole = forgery_parse(frame, &headers);
    REQUIRE(wire_parse_generally(frame->bytes, frame->length, &general) == is_whole);
    check_sequel(frame, before);
    if (!is_whole)
        return;
    REQUIRE(headers_agree(&headers, &general) && headers.payload_offset == general.payload_offset);
    REQUIRE(headers.payload_offset <= frame->length);
    if (headers.layers & LAYER_ROCE)
        REQUIRE(wire_icrc_offset(&headers) + ICRC_BYTES <= frame->length);
    if (headers.layers & LAYER_IP)
        check_marking(frame, headers);
    if (headers.layers & (LAYER_ROCE | LAYER_PAUSE))
        check_rebuilding(frame, headers);
}

/* A rate keeps at least 409 as its digits, so rounding costs it less than one part in 700. */
static struct hop_record choose_hop(struct fuzz_input *input)
{
    struct rocelab_hop hop = {.rate = (int64_t)fuzz_number(input, 5)};
    hop.queue_bytes = (int64_t)fuzz_number(input, 3);
    struct hop_record record = hop_record_of(hop);
    struct rocelab_hop read = hop_record_read(record);
    REQUIRE(llabs(read.rate - hop.rate) <= hop.rate / 700);
    REQUIRE(read.queue_bytes >= hop.queue_bytes &&
            read.queue_bytes < hop.queue_bytes + HOP_QUEUE_UNIT);
    return record;
}

void check_trailer(const struct forgery *frame, struct fuzz_input *input)
{
    struct headers headers;
    struct trailer trailer = {.flags = (uint8_t)fuzz_number(input, 1)};
    trailer.hop_count = (uint8_t)(fuzz_number(input, 1) % (ROCELAB_MOST_HOPS + 1));
    trailer.hops[0] = choose_hop(input);
    REQUIRE(trailer_bytes(&trailer) <= MOST_TRAILER_BYTES);
    if (!forgery_parse(frame, &headers) || !(headers.layers & LAYER_ROCE))
        return;
    uint32_t length = frame->length + trailer_bytes(&trailer);
    uint8_t *whole = memcpy(room_for(length), frame->bytes, frame->length);
    trailer_build(&trailer, whole + frame->length);
    REQUIRE(load32(whole + length - 4) ==
            ((uint32_t)trailer.flags << 24 | trailer.hop_count << 16 | 'R' << 8 | 'L'));
    require_parsed_as(whole, length, &headers);
    free(whole);
}
