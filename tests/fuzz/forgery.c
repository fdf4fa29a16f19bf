#include "forgery.h"

#include "wire/bigendian.h"
#include "wire/wire.h"

enum {
    HEADER_REACH = 128, /* past the longest headers */
    MAC_BYTES = 12,
    WORD_BYTES = 4,
};

void forgery_build(struct forgery *forgery, struct headers headers, const uint8_t *payload)
{
    uint32_t length = wire_lay_out(&headers);
    forgery->length = MAX(length, ETHERNET_MIN_BYTES);
    wire_build(&headers, payload, forgery->bytes, forgery->length);
}

bool forgery_parse(const struct forgery *forgery, struct headers *headers)
{
    uint8_t *copy = malloc(MAX(forgery->length, 1));
    REQUIRE(copy);
    *headers = (struct headers){0};
    bool is_whole =
        wire_parse(memcpy(copy, forgery->bytes, forgery->length), forgery->length, headers);
    free(copy);
    return is_whole;
}

static bool insert_word(struct forgery *forgery, uint32_t at, uint32_t word)
{
    if (at > forgery->length || forgery->length + WORD_BYTES > FRAME_MAX_BYTES)
        return false;
    memmove(forgery->bytes + at + WORD_BYTES, forgery->bytes + at, forgery->length - at);
    store32(forgery->bytes + at, word);
    forgery->length += WORD_BYTES;
    return true;
}

static void add_tag(struct forgery *forgery, struct fuzz_input *input)
{
    uint32_t type = CHOOSE(input, uint32_t, ETHERTYPE_IS_VLAN, ETHERTYPE_IS_SERVICE_VLAN);
    insert_word(forgery, MAC_BYTES, type << 16 | (uint32_t)fuzz_number(input, 2));
}

static void add_ip_options(struct forgery *forgery, struct fuzz_input *input)
{
    struct headers headers;
    forgery_parse(forgery, &headers);
    for (uint64_t words = fuzz_number(input, 1) % 11; words && (headers.layers & LAYER_IPV4);
         words--)
        if (insert_word(forgery, headers.ip_offset + IPV4_HEADER_BYTES, 0x01010101))
            forgery->bytes[headers.ip_offset]++;
}

static void resize(struct forgery *forgery, struct fuzz_input *input)
{
    uint32_t length = (uint32_t)(usually(input, fuzz_number(input, 1), 2) % (FRAME_MAX_BYTES + 1));
    if (length > forgery->length)
        memset(forgery->bytes + forgery->length, 0, length - forgery->length);
    forgery->length = length;
}

static void overwrite(struct forgery *forgery, struct fuzz_input *input)
{
    uint64_t at = fuzz_number(input, 1) % HEADER_REACH;
    size_t count = CHOOSE(input, size_t, 1, 1, 2, 4, 8, HEADER_REACH);
    if (at < forgery->length)
        fuzz_take(input, forgery->bytes + at, MIN(count, forgery->length - at));
}

static void mend(struct forgery *forgery)
{
    struct headers headers;
    forgery_parse(forgery, &headers);
    uint8_t *ip = forgery->bytes + headers.ip_offset;
    if (headers.layers & LAYER_IPV4)
        store16(ip + 2, forgery->length - headers.ip_offset);
    if (headers.layers & LAYER_IPV6)
        store16(ip + 4, forgery->length - headers.ip_offset - IPV6_HEADER_BYTES);
    if (forgery_parse(forgery, &headers) && (headers.layers & LAYER_ROCE))
        wire_store_icrc(&headers, forgery->bytes);
}

void forgery_tamper(struct forgery *forgery, struct fuzz_input *input)
{
    typedef void change(struct forgery *, struct fuzz_input *);
    do
        CHOOSE(input, change *, overwrite, overwrite, add_tag, add_ip_options, resize)
    (forgery, input);
    while (once_in(input, 2))
        ;
    if (!once_in(input, 4))
        mend(forgery);
}
