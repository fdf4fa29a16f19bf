#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/param.h> /* MIN, MAX */

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define RARELY(condition) __builtin_expect(!!(condition), 0)
#define USUALLY(condition) __builtin_expect(!!(condition), 1)
/* A path that every frame takes: all that it calls is compiled into it, except what is OUT_OF_LINE.
 */
#define HOT_PATH __attribute__((flatten))
#define OUT_OF_LINE __attribute__((noinline))
#define ALWAYS_INLINE __attribute__((always_inline)) inline
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* Integer settings that were given as a word. */
#define AUTOMATIC (-1)
#define UNLIMITED INT64_MAX

/* One of nearly equal parts. The first take what does not divide. */
static inline int64_t equal_part(int64_t total, int64_t parts, int64_t index)
{
    return (total + parts - 1 - index) / parts;
}

/* The running total nearest to `near` that has these low 32 bits. */
static inline int64_t widen_total(uint32_t low_bits, int64_t near)
{
    return near + (int32_t)(low_bits - (uint32_t)near);
}

/* Removes the lowest set bit from a non-zero mask and returns its number. */
static inline unsigned take_lowest_bit(unsigned *mask)
{
    unsigned bit = (unsigned)__builtin_ctz(*mask);
    *mask &= *mask - 1;
    return bit;
}
