/* Frames that are corrupt, cut short, or wrapped in other headers. */
#include "core/util.h"
#include "tap.h"
#include "wire/bigendian.h"

TEST(a_wrong_icrc_is_put_down_to_its_likely_cause)
{
    static const char *const causes[] = {"corrupted", "rewrites", "zero", NULL};
    for (size_t cause = 0; cause < COUNT_OF(causes); cause++) {
        begin();
        for (uint32_t psn = 0; psn < 4; psn++) {
            uint8_t bytes[ROOM];
            uint32_t length = build(bytes, OPCODE_SEND_ONLY, psn, 0);
            bytes[500] ^= cause == 0 && psn == 2;
            bytes[19] ^= cause == 1; /* the IP ID */
            if (cause == 2)
                store32(bytes + length - ICRC_BYTES, 0);
            bytes[15] ^= 0x40, bytes[22]--; /* a switch may change the DSCP and the TTL */
            store32(bytes + length, 0xdeadbeef);
            record(bytes, length + ETHERNET_FCS_BYTES);
        }
        finish(causes[cause] ? "bad_icrc" : "");
        assert_int_equal(TOTAL("bad_icrc"), cause == 0 ? 1 : causes[cause] ? 4 : 0);
        assert_true(!causes[cause] || strstr(TEXT("findings", "0", "message"), causes[cause]));
    }
}

TEST(a_corrupt_psn_makes_no_gap)
{
    uint8_t bytes[ROOM];
    begin();
    sends(0, 2);
    uint32_t length = build(bytes, OPCODE_SEND_ONLY, 2, 0);
    bytes[52] ^= 0x10;
    tap.interface.number = 1;
    record(bytes, length);
    tap.interface.number = 0;
    sends(3, 5), answer(5, SYNDROME_ACK);
    finish("bad_icrc");
    assert_int_equal(TOTAL("payload_bytes"), 6 * PAYLOAD);
}

/* The headers are by hand, from the link types' and tunnels' own descriptions. */
TEST(every_framing_is_read_at_every_length)
{
#define OUTER(protocol) [12] = 8, [14] = 0x45, [16] = 4, [17] = 200, [23] = (protocol)
    static const struct {
        uint32_t link_type, skipped, length;
        uint8_t head[64];
    } framings[] = {
        {LINK_ETHERNET, 12, 20, {[12] = 0x88, 0xa8, 0, 5, 0x81, 0, 0, 6}},
        {LINK_COOKED, 14, 16, {0, 4, 0, 1, 0, 6, [14] = 8}},
        {LINK_COOKED, 12, 18, {0, 4, 0, 1, 0, 6, [14] = 0x81, 0, 0, 7}},
        {LINK_COOKED_V2, 14, 20, {8, 0, 0, 0, 0, 0, 0, 2, 0, 1, 4, 6}},
        {LINK_RAW, 14, 0},
        {LINK_NULL, 14, 4, {2}},
        {LINK_ETHERNET, 0, 38, {OUTER(47), [36] = 0x88, 0xbe}},
        {LINK_ETHERNET, 0, 50, {OUTER(47), [34] = 0x10, 0, 0x88, 0xbe, [42] = 0x10}},
        {LINK_ETHERNET, 0, 54, {OUTER(47), [34] = 0x10, 0, 0x22, 0xeb, [42] = 0x20}},
        {LINK_ETHERNET, 0, 50, {OUTER(17), [36] = 0x12, 0xb5, [42] = 8}},
    };
    for (size_t i = 0; i < COUNT_OF(framings); i++) {
        uint32_t before = framings[i].length - framings[i].skipped;
        uint32_t whole = 14 + 20 + 8 + 12 + PAYLOAD + 4 + before;
        begin();
        tap.interface.link_type = framings[i].link_type;
        for (uint32_t cut = 0; cut <= whole; cut++) {
            uint8_t frame[ROOM];
            uint8_t framed[ROOM];
            uint32_t length = build(frame, OPCODE_SEND_ONLY, cut, 0);
            memcpy(framed, framings[i].head, sizeof(framings[i].head));
            memcpy(framed + framings[i].length, frame + framings[i].skipped,
                   length - framings[i].skipped);
            record(framed, cut);
        }
        finish("unreadable truncated");
        assert_int_equal(TOTAL("checked_icrc"), 1);
        assert_int_equal(TOTAL("bad_icrc"), 0);
        /* All that reach the end of the BTH. */
        assert_int_equal(TOTAL("payload_bytes"), (PAYLOAD + 4 + 1) * PAYLOAD);
    }
}

RUN_TESTS(cmocka_unit_test(a_wrong_icrc_is_put_down_to_its_likely_cause),
          cmocka_unit_test(a_corrupt_psn_makes_no_gap),
          cmocka_unit_test(every_framing_is_read_at_every_length))
