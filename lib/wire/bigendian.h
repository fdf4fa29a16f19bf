/* Unaligned big-endian fields. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline uint16_t load16(const uint8_t *at)
{
    uint16_t value;
    memcpy(&value, at, sizeof(value));
    return be16toh(value);
}

static inline uint32_t load32(const uint8_t *at)
{
    uint32_t value;
    memcpy(&value, at, sizeof(value));
    return be32toh(value);
}

/* It turns the constants round, and not the field. */
static inline bool matches32(const uint8_t *at, uint32_t mask, uint32_t wanted)
{
    uint32_t value;
    memcpy(&value, at, sizeof(value));
    return (value & htobe32(mask)) == htobe32(wanted);
}

static inline uint64_t load48(const uint8_t *at)
{
    return (uint64_t)load16(at) << 32 | load32(at + 2);
}

static inline uint64_t load64(const uint8_t *at)
{
    uint64_t value;
    memcpy(&value, at, sizeof(value));
    return be64toh(value);
}

static inline void store16(uint8_t *at, uint32_t value)
{
    at[0] = (uint8_t)(value >> 8);
    at[1] = (uint8_t)value;
}

static inline void store32(uint8_t *at, uint32_t value)
{
    store16(at, value >> 16);
    store16(at + 2, value);
}

static inline void store48(uint8_t *at, uint64_t value)
{
    store16(at, (uint32_t)(value >> 32));
    store32(at + 2, (uint32_t)value);
}

static inline void store64(uint8_t *at, uint64_t value)
{
    store32(at, (uint32_t)(value >> 32));
    store32(at + 4, (uint32_t)value);
}
