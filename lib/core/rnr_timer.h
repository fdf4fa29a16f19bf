/* How long a receiver-not-ready NAK asks its sender to wait. */
#pragma once

#include "core/time.h"
#include "wire/opcode.h"

static inline picos rnr_delay(uint8_t syndrome)
{
    static const uint32_t tens_of_microseconds[] = {
        65536, 1,    2,    3,    4,    6,     8,     12,    16,    24,   32,
        48,    64,   96,   128,  192,  256,   384,   512,   768,   1024, 1536,
        2048,  3072, 4096, 6144, 8192, 12288, 16384, 24576, 32768, 49152};
    return tens_of_microseconds[syndrome & SYNDROME_CODE_MASK] * (10 * MICROSECOND);
}
