#include "rig.h"

/* A 1,020 B frame is charged 1,024. */
enum {
    CHARGE = 1024
};

/* h1 to hN send as fast as they can into a port a hundred times slower. */
static struct rig *hogs(int senders, const char *buffer, const char *pfc)
{
    return RIG_RUN("{'topology': {'kind': 'star', 'hosts': %d, 'delay': '0ns'},"
                   " 'hosts': {'h0': {'rate': '1G'}}, 'stop': '5ms', 'measure_from': '3ms',"
                   " 'switch': {'max_frame': 1020, 'buffer': {%s}, 'pfc': {%s}},"
                   " 'workload': [{'kind': 'raw', 'to': 'h0', 'size': 1020}]}",
                   senders + 1, buffer, pfc);
}

static void assert_settles(struct rig *rig, double bytes, double tolerance)
{
    assert_near(rig_figure(rig, "ports.s0->h0.queue_max_bytes"), bytes, tolerance);
    assert_near(rig_figure(rig, "ports.s0->h0.queue_p50_bytes"), bytes, tolerance + bytes * 0.016);
    rig_free(rig);
}

TEST(one_lossless_hog_settles_at_its_share_of_the_pool)
{
    static const double alphas[] = {1.0 / 128, 0.125, 0.5, 1, 8};
    for (size_t i = 0; i < COUNT_OF(alphas); i++) {
        char buffer[64];
        snprintf(buffer, sizeof(buffer), "'size': '8MB', 'alpha': %.10g", alphas[i]);
        struct rig *rig = hogs(1, buffer, "'headroom': '100KB'");
        assert_int_equal(rig_figure(rig, "totals.drops"), 0);
        /* XON is two frames below, and up to two frames land in headroom. */
        assert_settles(rig, alphas[i] / (1 + alphas[i]) * (8e6 - 2 * 100e3), 3 * CHARGE);
    }
}

TEST(four_lossless_hogs_each_get_alpha_of_what_is_free)
{
    /* x = α(P - 4x), so 4x = 4αP / (1 + 4α). */
    assert_settles(hogs(4, "'size': '8MB', 'alpha': 0.25", "'headroom': '100KB'"),
                   (8e6 - 5 * 100e3) / 2, 12 * CHARGE);
}

TEST(one_lossy_queue_settles_at_its_share_of_the_whole_buffer)
{
    assert_settles(hogs(3, "'size': '6MB'", "'enabled': false"), 3e6, CHARGE);
    assert_settles(hogs(3, "'size': '6MB', 'lossy_alpha': 2", "'enabled': false"), 4e6, CHARGE);
}

TEST(an_unlimited_queue_fills_the_buffer)
{
    struct rig *rig = hogs(2, "'size': '1MB', 'lossy_alpha': 'unlimited'", "'enabled': false");
    assert_true(rig_figure(rig, "drops.buffer_full") > 0);
    assert_int_equal(rig_figure(rig, "drops.tail"), 0);
    assert_int_equal(rig_figure(rig, "totals.peak_buffer_bytes"), 1000000 / CHARGE * CHARGE);
    rig_free(rig);
}

TEST(a_fixed_limit_cuts_the_tail)
{
    struct rig *rig = hogs(2, "'queue_limit': '100KiB'", "'enabled': false");
    assert_int_equal(rig_figure(rig, "drops.tail"), rig_figure(rig, "totals.drops"));
    assert_settles(rig, 100 * CHARGE, 0);
}

TEST(reserved_space_comes_on_top_of_the_share)
{
    /* Two ports of eight groups set 1.6 MB aside. */
    assert_settles(hogs(1, "'size': '8MB', 'alpha': 1, 'reserved': '100KB'", "'headroom': '50KB'"),
                   100e3 + (8e6 - 1.6e6 - 100e3) / 2, 3 * CHARGE);
}

TEST(lossy_traffic_keeps_to_a_pool_of_its_own)
{
    /* The traffic is in priority 3, which is lossy here. */
    assert_settles(hogs(1, "'size': '8MB', 'lossy_pool': '2MB'", "'priorities': [4]"), 1e6, CHARGE);
    assert_settles(hogs(1, "'size': '8MB', 'lossy_pool': '2MB', 'alpha': 1", "'headroom': '50KB'"),
                   (8e6 - 2e6 - 100e3) / 2, 3 * CHARGE);
}

TEST(frames_are_charged_in_whole_cells)
{
    for (int64_t cell = 1; cell <= 16384; cell += cell < 300 ? 1 : 509) {
        struct buffer buffer;
        buffer_init(&buffer, &(struct buffer_settings){.cell = cell}, 0, 0);
        for (int64_t length = 60; length <= FRAME_MAX_BYTES; length++)
            assert_int_equal(buffer_charge(&buffer, (uint32_t)length),
                             (length + 4 + cell - 1) / cell * cell);
    }
    /* 1,024 B take five cells of 208. */
    assert_settles(hogs(1, "'cell': 208, 'queue_limit': 10400", "'enabled': false"), 10 * 1040, 0);
}

TEST(an_incast_overflows_when_arithmetic_says)
{
    /* Each 83.56 ns, 32 frames of 4,158 B come and one goes. The first come at 1,083.56 ns. */
    struct rig *rig = RIG_RUN(
        "{'topology': {'kind': 'star', 'hosts': 33, 'rate': '400G'}, 'stop': '50us',"
        " 'switch': {'buffer': {'size': '64MB', 'lossy_alpha': 'unlimited'}, 'pfc': {'enabled': "
        "false}}, 'workload': [{'kind': 'raw', 'to': 'h0'}]}");
    assert_near(rig_figure(rig, "totals.first_drop_ns"), 1000 + 64e6 / (31 * 4158) * 83.56, 84);
    rig_free(rig);
}

RUN_TESTS(cmocka_unit_test(one_lossless_hog_settles_at_its_share_of_the_pool),
          cmocka_unit_test(four_lossless_hogs_each_get_alpha_of_what_is_free),
          cmocka_unit_test(one_lossy_queue_settles_at_its_share_of_the_whole_buffer),
          cmocka_unit_test(an_unlimited_queue_fills_the_buffer),
          cmocka_unit_test(a_fixed_limit_cuts_the_tail),
          cmocka_unit_test(reserved_space_comes_on_top_of_the_share),
          cmocka_unit_test(lossy_traffic_keeps_to_a_pool_of_its_own),
          cmocka_unit_test(frames_are_charged_in_whole_cells),
          cmocka_unit_test(an_incast_overflows_when_arithmetic_says))
