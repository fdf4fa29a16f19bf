/* Packets that a capture holds twice, although they were sent once. */
#include "core/util.h"
#include "tap.h"

/* Each packet is seen again after the next, and marked by then. */
TEST(copies_are_not_resends)
{
    static const uint32_t psns[] = {0, 1, 2, 3, 2, 3, 4};
    enum {
        SENT = COUNT_OF(psns)
    };
    for (int variant = 0; variant < 4; variant++) {
        bool is_numbered = variant == 1;
        begin();
        tap.ipv6 = variant == 2;
        for (uint32_t step = 0; step < 2 * SENT + 2; step++) {
            bool is_copy = step % 2;
            uint32_t which = step / 2 - is_copy;
            tap.interface.number = variant == 3 && is_copy;
            tap.id = is_numbered ? 500 + which : 0;
            tap.ecn = is_copy && which == 1 ? ECN_CE : ECN_ECT0;
            if (step == 8)
                answer(2, SYNDROME_SEQUENCE);
            if (which < SENT)
                sends(psns[which], psns[which]);
        }
        finish("packet_loss ce_without_cnp");
        assert_int_equal(TOTAL("copies"), SENT);
        assert_int_equal(TOTAL("retransmitted_packets"), 2);
        assert_int_equal(FIRST("ce_packets"), 1);
    }
}

TEST(a_capture_of_two_links_may_start_with_packets_between_them)
{
    begin();
    for (uint32_t psn = 100; psn < 200; psn++) {
        tap.interface.number = 1;
        sends(psn, psn);
        tap.interface.number = 0;
        sends(psn + 20, psn + 20);
    }
    finish("");
    assert_int_equal(TOTAL("payload_bytes"), 120 * PAYLOAD);
}

RUN_TESTS(cmocka_unit_test(copies_are_not_resends),
          cmocka_unit_test(a_capture_of_two_links_may_start_with_packets_between_them))
