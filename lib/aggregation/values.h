/* The numbers that are reduced: little-endian elements, as in a GPU's memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "workload/collective_settings.h"

static inline uint32_t datatype_bytes(enum datatype type)
{
    return type == DATATYPE_BFLOAT16 ? 2 : 4;
}

/* A switch keeps bfloat16 as float32, and rounds once, as it sends. */
union accumulator {
    int32_t whole;
    float real;
};

struct arithmetic {
    enum datatype type;
    enum reduction reduction;
};

void values_load(enum datatype type, union accumulator *to, const uint8_t *from, size_t count);
void values_store(enum datatype type, uint8_t *to, const union accumulator *from, size_t count);

/* Sums of int32 wrap round. */
void values_fold(struct arithmetic arithmetic, union accumulator *into,
                 const union accumulator *more, size_t count);
