/* How long pause frames hold a priority, and what they show of a sender's class. */
#include "core/util.h"
#include "tap.h"

/* 1,000 quanta are 512,000 bit times: 5.12 us at 100G, 12.8 at 40G and 20.48 at 25G. */
TEST(pauses_last_until_xon_or_until_they_run_out)
{
    static const int64_t cases[][4] = {/* declared rate, time of XON, paused, rate used */
                                       {25, 103, 20480 + 3000, 25},
                                       {0, 103, 5120 + 3000, 100},
                                       {0, 112, 12800 + 12000, 40}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        begin();
        tap.interface.rate = cases[i][0] * 1000000000;
        pause_at(0, 3, 1000), pause_at(100, 3, 1000), pause_at(cases[i][1], 3, 0);
        pause_at(200, 5, 0);
        finish("pauses no_roce");
        assert_int_equal(TOTAL("pause_frames"), 2);
        assert_int_equal(TOTAL("pauses", "0", "priority"), 3);
        assert_int_equal(TOTAL("pauses", "0", "paused_ns"), cases[i][2]);
        assert_int_equal(TOTAL("pauses", "0", "rate_bps"), cases[i][3] * 1000000000);
    }
    begin();
    for (int64_t time = 0; time <= 3000; time += 100)
        pause_at(time, -1, PAUSE_MAX_QUANTA);
    finish("pause_storm global_pause no_roce");
    assert_int_equal(TOTAL("pauses", "0", "longest_ns"), 3000000);
}

TEST(loss_beside_pauses_points_to_the_class)
{
    for (int priority = 3; priority <= 4; priority++) {
        begin();
        pause_at(0, priority, 100);
        tap.ecn = priority == 3 ? ECN_NOT_ECT : ECN_ECT0;
        sends(0, 2), answer(1, SYNDROME_SEQUENCE), sends(1, 2);
        finish(priority == 3 ? "packet_loss pauses no_ect" : "packet_loss pauses lossy_class");
    }
}

RUN_TESTS(cmocka_unit_test(pauses_last_until_xon_or_until_they_run_out),
          cmocka_unit_test(loss_beside_pauses_points_to_the_class))
