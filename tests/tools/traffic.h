/* What the traffic tools share: a stream of RC WRITE frames, and a pace that never bursts. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "host/wall_clock.h"
#include "wire/opcode.h"
#include "wire/wire.h"

/* As in testbed/veth-lab. */
#define MAC_OF_HOST(host) (0x020000000001ULL + (host))

static inline struct headers write_headers(unsigned from, unsigned to)
{
    return (struct headers){
        .layers = LAYER_IPV4 | LAYER_ROCE,
        .tos = 106,
        .ttl = 64,
        .source_mac = MAC_OF_HOST(from),
        .destination_mac = MAC_OF_HOST(to),
        .ip = {.source.bytes = {198, 18, 0, (uint8_t)(from + 1)},
               .destination.bytes = {198, 18, 0, (uint8_t)(to + 1)},
               .source_port = FIRST_EPHEMERAL_PORT},
        .roce = {.opcode = OPCODE_WRITE_MIDDLE, .queue_pair = 17 + from},
    };
}

/* `length` is 58 more than a multiple of four. */
static inline void build_write(uint8_t *bytes, uint32_t length, unsigned from, unsigned to,
                               uint32_t psn)
{
    static uint8_t payload[FRAME_MAX_BYTES];
    struct headers headers = write_headers(from, to);
    headers.roce.psn = psn & PSN_MASK;
    headers.payload_length = (uint16_t)(length - wire_lay_out(&headers));
    wire_lay_out(&headers);
    for (uint32_t i = 0; i < headers.payload_length; i++)
        payload[i] = (uint8_t)(psn + i);
    wire_build(&headers, payload, bytes, length);
}

/* Between the starts of two frames at `bits_per_second` on the wire. */
static inline int64_t nanoseconds_between(uint32_t length, double bits_per_second)
{
    return (int64_t)(wire_bytes(length) * 8e9 / bits_per_second);
}

static inline int64_t nanoseconds_now(void)
{
    return clock_nanoseconds(CLOCK_MONOTONIC);
}

static inline double number_from(const char *text)
{
    return strtod(text, NULL);
}

static inline _Noreturn void give_up(const char *what)
{
    perror(what);
    exit(2);
}

static inline _Noreturn void refuse(const char *why)
{
    fprintf(stderr, "%s\n", why);
    exit(2);
}
