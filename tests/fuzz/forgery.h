/* What the targets that stand on the network share: choices from the input, and frames by them. */
#pragma once

#include "fuzz.h"
#include "wire/headers.h"

/* Each takes one byte. Zero gives the first choice, and never the rare case. */
#define CHOOSE(input, type, ...) \
    ((type[]){__VA_ARGS__})[fuzz_number(input, 1) % COUNT_OF(((type[]){__VA_ARGS__}))]
#define CHOOSE_TEXT(input, ...) CHOOSE(input, const char *, __VA_ARGS__)

static inline bool once_in(struct fuzz_input *input, unsigned cases)
{
    return fuzz_number(input, 1) % cases == cases - 1;
}

/* Now and then, any number of that many bytes instead. */
static inline uint64_t usually(struct fuzz_input *input, uint64_t usual, size_t bytes)
{
    return once_in(input, 32) ? fuzz_number(input, bytes) : usual;
}

struct forgery {
    uint32_t length;
    uint8_t bytes[FRAME_MAX_BYTES];
};

/* A sound RoCE frame. A null `payload` reads as zeros. */
void forgery_build(struct forgery *forgery, struct headers headers, const uint8_t *payload);

/* Changes its bytes and its form, and then usually mends its IP length and its ICRC. */
void forgery_tamper(struct forgery *forgery, struct fuzz_input *input);

/* As wire_parse, from a copy that ends where the frame does, so that ASan sees any read beyond. */
bool forgery_parse(const struct forgery *forgery, struct headers *headers);
