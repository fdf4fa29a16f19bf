/* BTH opcodes as data: which extension headers follow, and what the packet does. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum opcode_trait {
    /* Extension headers, in their order on the wire. */
    OPCODE_DETH = 1 << 0,
    OPCODE_RETH = 1 << 1,
    OPCODE_ATOMIC = 1 << 2,
    OPCODE_AETH = 1 << 3,
    OPCODE_ATOMIC_ACK = 1 << 4,
    OPCODE_IMMEDIATE = 1 << 5, /* ImmDt or IETH */
    OPCODE_CNP_RESERVED = 1 << 6,

    OPCODE_REQUEST = 1 << 7,
    OPCODE_READ = 1 << 8, /* a READ request or response */
    OPCODE_STARTS = 1 << 9,
    OPCODE_RELIABLE = 1 << 10,
    OPCODE_ENDS_READ = 1 << 11,
};

enum {
    OPCODE_UC_SEND_ONLY = 0x24,
    OPCODE_CNP = 0x81,
};

struct opcode {
    uint16_t traits; /* zero for an opcode we do not know */
    uint8_t extension_bytes;
};

extern const struct opcode opcodes[256];

/* Sequence, error and receiver-not-ready NAKs alike. */
static inline bool syndrome_is_nak(uint8_t syndrome)
{
    return (syndrome & 0x60) != 0;
}
