/* Senders that go back unasked: whether they timed out, and whether too early. */
#include "core/util.h"
#include "tap.h"

TEST(what_comes_again_too_soon_is_no_timeout)
{
    begin();
    sends(0, 5), answer(1, SYNDROME_SEQUENCE);
    sends(1, 1), sends(3, 3), sends(2, 2), sends(5, 5), sends(4, 4), answer(5, SYNDROME_ACK);
    finish("packet_loss");
    assert_int_equal(FIRST("resends", "nak", "packets"), 5);

    begin();
    sends(0, 3), sends(3, 5), answer(5, SYNDROME_ACK);
    finish("unexplained_resends");

    begin();
    sends(0, 3);
    tap.now_ns += 5000000; /* paused, with its answers */
    answer(1, SYNDROME_ACK), sends(2, 3);
    finish("timeout");
}

TEST(one_direction_alone_explains_only_long_silences)
{
    begin();
    sends(0, 5), sends(3, 5);
    finish("unexplained_resends");

    /* A SEND may be waiting for a receive, unless the way back is there to show that it is not. */
    for (int variant = 0; variant < 3; variant++) {
        begin();
        if (variant == 2)
            packet(OPCODE_CNP, 0, 0);
        for (int attempt = 0; attempt < 8; attempt++, tap.now_ns += 67000000)
            packet(variant ? OPCODE_SEND_ONLY : OPCODE_WRITE_ONLY, 0, 0);
        finish((const char *[]){"timeout no_progress", "unexplained_resends",
                                "timeout no_progress congestion"}[variant]);
        assert_int_equal(TOTAL("timeouts"), variant == 1 ? 0 : 7);
        assert_int_equal(TOTAL("delivered_bytes"), 0);
        assert_non_null(strstr(TEXT("findings", "0", "message"), "lacks the way back"));
    }

    begin();
    answer(7, SYNDROME_INVALID_REQUEST), answer(7, SYNDROME_NOT_READY), packet(OPCODE_CNP, 0, 0);
    finish("invalid_request receiver_not_ready congestion");
    assert_int_equal(FIRST("source_qp"), 17 + SENDERS_QP);
    assert_non_null(strstr(TEXT("findings", "1", "message"), "655.4 ms"));
}

TEST(a_timeout_is_premature_only_by_a_sign)
{
    enum {
        NONE,
        PAUSED,
        OTHER_LINK,
        OTHER_PRIORITY,
        BRIEFLY_PAUSED,
        PAUSED_AND_LOST,
        VARIANTS
    };
    for (int variant = NONE; variant < VARIANTS; variant++) {
        begin();
        move_to(0, "h1->s0");
        sends(0, 2);
        if (variant == PAUSED_AND_LOST)
            lose_next();
        sends(3, 3);
        move_to(1, variant == OTHER_LINK ? "s0->h2" : "s0->h1");
        if (variant != NONE) {
            pause_at(variant == BRIEFLY_PAUSED ? 90 : 10, 3 + (variant == OTHER_PRIORITY), 65535);
            pause_at(100, 3 + (variant == OTHER_PRIORITY), 0);
        }
        move_to(0, "h1->s0");
        tap.now_ns = 101000;
        sends(0, 3), answer(3, SYNDROME_ACK);
        finish((const char *[]){"timeout", "premature_timeout pauses", "timeout pauses",
                                "timeout pauses lossy_class", "timeout pauses",
                                "timeout dropped pauses"}[variant]);
    }

    begin();
    move_to(0, "h1->s0"), sends(0, 3);
    tap.now_ns += 20000;
    sends(0, 0);
    move_to(1, "s0->h0"), sends(0, 1);
    finish("premature_timeout");
    assert_int_equal(FIRST("premature_signs", "under_way"), 1);
    assert_int_equal(FIRST("timeouts"), 1);
}

TEST(answers_that_no_resend_drew_show_that_the_originals_arrived)
{
    static const struct {
        uint32_t last_sent, last_resent, acks[3];
        const char *finding;
    } cases[] = {
        {1, 1, {1, 1}, "premature_timeout"},    /* two for one resend */
        {9, 2, {4, 9}, "premature_timeout"},    /* progress beyond the resends, twice */
        {9, 9, {4, 9, 9}, "premature_timeout"}, /* progress, and then the resends' own */
        {9, 9, {9, 9, 9}, "timeout"},           /* an ACK was lost */
        {9, 9, {4, 4, 9}, "timeout"},           /* a tail was */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        begin();
        sends(1, cases[i].last_sent);
        tap.now_ns += 5000000;
        sends(1, cases[i].last_resent);
        for (size_t ack = 0; ack < 3 && cases[i].acks[ack]; ack++)
            tap.id++, answer(cases[i].acks[ack], SYNDROME_ACK);
        finish(cases[i].finding);
    }
}

RUN_TESTS(cmocka_unit_test(what_comes_again_too_soon_is_no_timeout),
          cmocka_unit_test(one_direction_alone_explains_only_long_silences),
          cmocka_unit_test(a_timeout_is_premature_only_by_a_sign),
          cmocka_unit_test(answers_that_no_resend_drew_show_that_the_originals_arrived))
