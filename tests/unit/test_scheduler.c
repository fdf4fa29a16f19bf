#include "rig.h"

/* Three senders into one 100G port for 2 ms, in which it can carry 25 MB. */
static struct rig *contest(const char *settings, const char *h1, const char *h2, const char *h3)
{
    return RIG_RUN("{'topology': {'kind': 'star', 'hosts': 4, 'delay': '0ns'}, 'stop': '2ms',"
                   " 'switch': {'buffer': {'size': '2MB'}, %s}, 'workload': ["
                   "{'kind': 'raw', 'from': 'h1', 'to': 'h0', %s},"
                   "{'kind': 'raw', 'from': 'h2', 'to': 'h0', %s},"
                   "{'kind': 'raw', 'from': 'h3', 'to': 'h0', %s}]}",
                   settings, h1, h2, h3);
}

/* In rising order of priority. */
static void assert_shares(struct rig *rig, double low, double middle, double high)
{
    const double tolerance = 25e6 * 0.001;
    assert_near(rig_figure(rig, "ports.s0->h0.queues.0.tx_bytes"), 25e6 * low, tolerance);
    assert_near(rig_figure(rig, "ports.s0->h0.queues.1.tx_bytes"), 25e6 * middle, tolerance);
    assert_near(rig_figure(rig, "ports.s0->h0.queues.2.tx_bytes"), 25e6 * high, tolerance);
    /* The link never idles once the first frame is in. */
    assert_near(rig_figure(rig, "ports.s0->h0.tx_bytes"), 25e6, 9240);
    rig_free(rig);
}

TEST(dwrr_shares_bytes_by_weight_whatever_the_frame_size)
{
    assert_shares(contest("'scheduler': {'weights': {'0': 1, '1': 3, '3': 6}}",
                          "'dscp': 0, 'size': 9000", "'dscp': 8, 'size': 128",
                          "'dscp': 26, 'size': 4000, 'min_size': 60"),
                  0.1, 0.3, 0.6);
}

TEST(dwrr_hands_on_what_a_queue_does_not_use)
{
    assert_shares(contest("'scheduler': {'weights': [1, 3, 1, 100, 1, 1, 1, 1]}", "'dscp': 0",
                          "'dscp': 8", "'dscp': 26, 'rate': '20G'"),
                  0.2, 0.6, 0.2);
}

TEST(cnps_priority_is_strict_by_default)
{
    assert_shares(contest("'latency': 0", "'dscp': 0", "'dscp': 26", "'dscp': 48, 'rate': '70G'"),
                  0.15, 0.15, 0.7);
}

TEST(the_highest_strict_priority_goes_first)
{
    assert_shares(contest("'scheduler': {'strict': [1, 2]}", "'dscp': 0", "'dscp': 8",
                          "'dscp': 16, 'rate': '60G'"),
                  0, 0.4, 0.6);
}

TEST(priorities_come_from_the_trusted_field_and_its_map)
{
    static const struct {
        const char *classes, *frame;
        int priority;
    } cases[] = {
        {"", "'dscp': 47, 'pcp': 2", 5},
        {"", "'dscp': 47, 'ipv6': true", 5},
        {"'dscp': {'47': 1}", "'dscp': 47", 1},
        {"'trust': 'pcp'", "'dscp': 47, 'pcp': 2", 2},
        {"'trust': 'pcp', 'pcp': {'2': 7}", "'dscp': 47, 'pcp': 2", 7},
        {"'trust': 'pcp'", "'dscp': 47", 5},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig *rig =
            RIG_RUN("{'topology': {'kind': 'star', 'hosts': 2}, 'switch': {'classes':"
                    " {%s}}, 'workload': [{'kind': 'raw', 'to': 'h0', 'frames': 1, %s}]}",
                    cases[i].classes, cases[i].frame);
        assert_int_equal(rig_figure(rig, "ports.s0->h0.queues.0.priority"), cases[i].priority);
        rig_free(rig);
    }
}

RUN_TESTS(cmocka_unit_test(dwrr_shares_bytes_by_weight_whatever_the_frame_size),
          cmocka_unit_test(dwrr_hands_on_what_a_queue_does_not_use),
          cmocka_unit_test(cnps_priority_is_strict_by_default),
          cmocka_unit_test(the_highest_strict_priority_goes_first),
          cmocka_unit_test(priorities_come_from_the_trusted_field_and_its_map))
