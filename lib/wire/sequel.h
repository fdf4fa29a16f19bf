/*
 * A quicker wire_parse for the middle of a message. A sequel is as long as the frame before it and
 * has the same headers, except for the next PSN, the ACK request, IPv4's ID and the checksums.
 * Only untagged IPv4 with no extension header has sequels.
 */
#pragma once

#include <stddef.h>

#include "wire/bigendian.h"
#include "wire/headers.h"

/* The compiler keeps these in vector registers, on any processor that has some. */
typedef uint64_t wire_chunk __attribute__((vector_size(16)));

enum {
    IPV4_ID_OFFSET = ETHERNET_HEADER_BYTES + 4,
    ACK_REQUEST_OFFSET = USUAL_BTH_OFFSET + 8,
    /* Three chunks reach up to there, and the first bytes are compared apart. */
    CHUNKS_OFFSET = ACK_REQUEST_OFFSET - 3 * sizeof(wire_chunk),
};

struct wire_pattern {
    wire_chunk chunks[3];
    uint16_t first_bytes;
    uint32_t psn; /* of the latest frame */
    const struct headers *parsed;
};

_Static_assert(CHUNKS_OFFSET == sizeof(uint16_t), "no byte goes uncompared");

static inline wire_chunk wire_chunk_at(const uint8_t *bytes, size_t index)
{
    wire_chunk chunk;
    memcpy(&chunk, bytes + CHUNKS_OFFSET + index * sizeof(chunk), sizeof(chunk));
    return chunk;
}

static inline uint32_t wire_usual_psn(const uint8_t *bytes)
{
    return load32(bytes + ACK_REQUEST_OFFSET) & PSN_MASK;
}

/* A first look at a frame that is as long as the one before it. The other two need it to be true.
 */
static inline bool wire_may_be_sequel(const uint8_t *bytes, const uint8_t *bytes_before,
                                      const struct headers *before)
{
    return before->layers == (LAYER_IPV4 | LAYER_ROCE) &&
           before->payload_offset == USUAL_BTH_OFFSET + BTH_BYTES &&
           memcmp(bytes + USUAL_BTH_OFFSET, bytes_before + USUAL_BTH_OFFSET, 8) == 0;
}

static inline struct wire_pattern wire_pattern_of(const uint8_t *bytes,
                                                  const struct headers *headers)
{
    struct wire_pattern pattern = {
        {wire_chunk_at(bytes, 0), wire_chunk_at(bytes, 1), wire_chunk_at(bytes, 2)},
        .psn = headers->roce.psn,
        .parsed = headers};
    memcpy(&pattern.first_bytes, bytes, sizeof(pattern.first_bytes));
    return pattern;
}

/* For a frame of the same length. False, with nothing changed, if it is no sequel. */
static inline bool wire_parse_sequel(struct wire_pattern *pattern, const uint8_t *bytes,
                                     struct headers *headers)
{
    static const uint8_t may_change[ACK_REQUEST_OFFSET] = {
        [IPV4_ID_OFFSET] = 0xff,       [IPV4_ID_OFFSET + 1] = 0xff,
        [IPV4_ID_OFFSET + 6] = 0xff,   [IPV4_ID_OFFSET + 7] = 0xff,   /* its checksum */
        [USUAL_BTH_OFFSET - 2] = 0xff, [USUAL_BTH_OFFSET - 1] = 0xff, /* UDP's */
    };
    wire_chunk changed = {0};
    for (size_t i = 0; i < sizeof(pattern->chunks) / sizeof(wire_chunk); i++)
        changed |= (wire_chunk_at(bytes, i) ^ pattern->chunks[i]) & ~wire_chunk_at(may_change, i);
    if ((changed[0] | changed[1]) || wire_usual_psn(bytes) != pattern->psn + 1 ||
        memcmp(bytes, &pattern->first_bytes, sizeof(pattern->first_bytes)) != 0)
        return false;
    memcpy(headers, pattern->parsed, offsetof(struct headers, roce.msn));
    headers->ip.id = load16(bytes + IPV4_ID_OFFSET);
    headers->roce.ack_request = bytes[ACK_REQUEST_OFFSET];
    headers->roce.psn = ++pattern->psn;
    return true;
}
