/* What counts as delivered where no acknowledgement says, and at what goodput. */
#include "tap.h"

TEST(with_no_answer_a_loss_and_what_it_spoils_are_not_delivered)
{
    for (uint32_t resent = 0; resent < 3; resent++) {
        begin();
        move_to(0, "h1->s0");
        sends(0, 2), lose_next(), sends(3, 9), sends(3, 2 + resent);
        finish(resent ? "unexplained_resends dropped" : "dropped");
        assert_int_equal(TOTAL("delivered_bytes"), (3 + resent) * PAYLOAD);
    }
    /* UC takes up again at the next message. */
    begin();
    for (uint32_t psn = 0; psn < 8; psn++) {
        if (psn == 1)
            lose_next();
        packet(OPCODES_OF_UC | (psn % 4 == 0   ? OPCODE_SEND_FIRST
                                : psn % 4 == 3 ? OPCODE_SEND_LAST
                                               : OPCODE_SEND_MIDDLE),
               psn, 0);
    }
    finish("dropped");
    assert_int_equal(TOTAL("delivered_bytes"), 5 * PAYLOAD);

    begin();
    move_to(0, "s0->h0");
    for (uint32_t step = 0; step < 4; step++) {
        if (step == 3)
            lose_next(); /* a duplicate */
        packet(OPCODE_READ_RESPONSE_ONLY, step % 3, SYNDROME_ACK);
    }
    finish("dropped");
    assert_int_equal(TOTAL("delivered_bytes"), 3 * PAYLOAD);
}

TEST(what_is_still_in_a_queue_is_not_delivered)
{
    for (int is_datagram = 0; is_datagram < 2; is_datagram++) {
        begin();
        for (uint32_t step = 0; step < 12; step++) {
            tap.qp = step < 4 ? 18 : 17;
            move_to(step >= 10, step < 10 ? "h1->s0" : "s0->h0");
            packet(is_datagram ? OPCODE_UD_SEND_ONLY : OPCODE_SEND_ONLY,
                   step < 10 ? step : step - 5, 0);
        }
        finish("");
        assert_int_equal(FIRST("delivered_bytes"), 0);
        assert_int_equal(TOTAL("delivered_bytes"), 2 * PAYLOAD);
    }
}

/* With its headers, FCS and gap, a SEND of 1024 B takes 1106 B: 1 us at 8.848 Gb/s. */
TEST(goodput_at_line_rate_is_the_payloads_share_of_it)
{
    for (int64_t rate = 0; rate <= 8848000000; rate += 8848000000) {
        begin();
        tap.interface.rate = rate;
        sends(0, 2);
        finish("");
        assert_near(FIRST("goodput_bps"), PAYLOAD * 8e6, 1);
    }
}

RUN_TESTS(cmocka_unit_test(with_no_answer_a_loss_and_what_it_spoils_are_not_delivered),
          cmocka_unit_test(what_is_still_in_a_queue_is_not_delivered),
          cmocka_unit_test(goodput_at_line_rate_is_the_payloads_share_of_it))
