/* What the libFuzzer targets share. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/util.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A property that every input must keep. */
#define REQUIRE(condition)                                                                \
    do {                                                                                  \
        if (!(condition)) {                                                               \
            fprintf(stderr, "%s:%d: %s does not hold\n", __FILE__, __LINE__, #condition); \
            abort();                                                                      \
        }                                                                                 \
    } while (0)

/* An input that is read as a script. Past its end it gives zeros. */
struct fuzz_input {
    const uint8_t *data;
    size_t left;
};

static inline void fuzz_take(struct fuzz_input *input, void *into, size_t size)
{
    size_t present = MIN(size, input->left);
    memcpy(into, input->data, present);
    memset((uint8_t *)into + present, 0, size - present);
    input->data += present;
    input->left -= present;
}

static inline uint64_t fuzz_number(struct fuzz_input *input, size_t bytes)
{
    uint8_t digits[sizeof(uint64_t)];
    uint64_t number = 0;
    fuzz_take(input, digits, bytes);
    while (bytes--)
        number = number << 8 | digits[bytes];
    return number;
}
