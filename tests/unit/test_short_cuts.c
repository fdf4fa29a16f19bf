/* The parser's two short cuts beside the long way, with every bit of the headers turned in turn. */
#include "rig.h"
#include "wire/sequel.h"
#include "wire/wire.h"

enum {
    LENGTH = 122,
    HEADER_BITS = 8 * (USUAL_BTH_OFFSET + BTH_BYTES),
};

static void assert_parsed_as(const uint8_t *bytes, uint32_t length, bool is_whole,
                             const struct headers *found)
{
    struct headers expected;
    memset(&expected, 0, sizeof(expected));
    assert_int_equal(is_whole, wire_parse_generally(bytes, length, &expected));
    assert_memory_equal(found, &expected, sizeof(expected));
}

TEST(the_usual_frame_is_parsed_as_any_other)
{
    uint8_t bytes[LENGTH];
    struct headers found;
    for (unsigned bit = 0; bit < HEADER_BITS; bit++) {
        make_roce(bytes, LENGTH, RIG_MAC(1), RIG_MAC(2), 106, 0x123456);
        bytes[bit / 8] ^= 1U << bit % 8;
        memset(&found, 0, sizeof(found));
        assert_parsed_as(bytes, LENGTH, wire_parse(bytes, LENGTH, &found), &found);
    }
    for (uint32_t length = 0; length <= LENGTH; length++) {
        make_roce(bytes, LENGTH, RIG_MAC(1), RIG_MAC(2), 106, 1);
        store16(bytes + ETHERNET_HEADER_BYTES + 2, length - ETHERNET_HEADER_BYTES);
        memset(&found, 0, sizeof(found));
        assert_parsed_as(bytes, length, wire_parse(bytes, length, &found), &found);
    }
}

/* IPv4's ID and checksum, UDP's checksum, and the byte that asks for an ACK. */
static bool may_differ(unsigned byte)
{
    return byte == 18 || byte == 19 || byte == 24 || byte == 25 || byte == 40 || byte == 41 ||
           byte == 50;
}

TEST(a_sequel_differs_only_where_it_may_and_is_parsed_as_any_other)
{
    uint8_t first[LENGTH];
    uint8_t bytes[LENGTH];
    struct headers before;
    struct headers found;
    memset(&before, 0, sizeof(before));
    make_roce(first, LENGTH, RIG_MAC(1), RIG_MAC(2), 106, 0x1234ff);
    assert_true(wire_parse(first, LENGTH, &before));
    for (unsigned bit = 0; bit < HEADER_BITS; bit++) {
        struct wire_pattern pattern = wire_pattern_of(first, &before);
        make_roce(bytes, LENGTH, RIG_MAC(1), RIG_MAC(2), 106, 0x123500);
        bytes[bit / 8] ^= 1U << bit % 8;
        memset(&found, 0, sizeof(found));
        bool is_sequel = wire_parse_sequel(&pattern, bytes, &found);
        assert_int_equal(is_sequel, may_differ(bit / 8));
        if (is_sequel) {
            assert_true(wire_may_be_sequel(bytes, first, &before));
            assert_parsed_as(bytes, LENGTH, true, &found);
        }
    }
}

RUN_TESTS(cmocka_unit_test(the_usual_frame_is_parsed_as_any_other),
          cmocka_unit_test(a_sequel_differs_only_where_it_may_and_is_parsed_as_any_other))
