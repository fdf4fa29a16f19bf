#include "../unit/rig.h"
#include "telemetry/cells.h"
#include "telemetry/summary.h"

/* Raw frames of 1,226 B are stored as 1,230 and take 1,250 on the wire: 100 ns at 100G. */
#define STAR(hosts) "'topology': {'kind': 'star', 'hosts': " #hosts ", 'rate': '100G'}"
#define VOLLEY(from, frames, start)                                                         \
    "{'kind': 'raw', 'from': '" from "', 'to': 'h0', 'size': 1226, 'frames': " #frames ", " \
    "'start': '" start "'}"
#define PAIR(frames, start) VOLLEY("h1", frames, start) ", " VOLLEY("h2", frames, start)

enum {
    STORED = 1230,
    FRAME_NS = 100,
};

static void assert_summary_says(const struct rig *rig, const char *words)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    summary_print_result(out, rig->result);
    fclose(out);
    if (!strstr(text, words))
        fail_msg("\"%s\" is not in:\n%s", words, text);
    free(text);
}

TEST(a_burst_that_the_average_hides_is_listed_with_its_flows)
{
    struct rig *rig = RIG_RUN_EXAMPLE("microburst", "'seed': 1");
    assert_near(rig_real(rig, "time_ns"), 1e9, 1e5);
    assert_true(rig_real(rig, "ports.s0->h0.tx_bytes") * 8 < 0.05 * 100e9);
    assert_int_equal(rig_figure(rig, "microburst_count"), 1);
    assert_string_equal(rig_text(rig, "microbursts.0.port"), "s0->h0");
    assert_near(rig_figure(rig, "microbursts.0.start_ns"), 500e6, 3000);
    assert_near(rig_figure(rig, "microbursts.0.length_ns"), 20000, 1000);
    const json_t *flows = rig_value(rig, "microbursts.0.flows");
    unsigned senders = 0;
    for (size_t i = 0; i < 8; i++) {
        assert_string_equal(text_at(json_array_get(flows, i), "name"), "burst");
        senders |= 1U << (text_at(json_array_get(flows, i), "from")[1] - '0');
    }
    assert_int_equal(senders, 0x1fe);
    assert_summary_says(rig, "so PFC never fired");
    rig_free(rig);
}

/* Two senders into one port: the queue gains a frame in each frame's time, then loses one. */
TEST(start_length_and_peak_follow_from_arithmetic)
{
    struct rig *rig = RIG_RUN("{" STAR(3) ", 'microbursts': {'threshold': %d, 'fall': %d}, "
                                          "'workload': [" PAIR(100, "0us") "]}",
                              20 * STORED, 5 * STORED);
    assert_int_equal(rig_figure(rig, "microburst_count"), 1);
    assert_near(rig_figure(rig, "microbursts.0.start_ns"), 1000 + 21 * FRAME_NS, FRAME_NS);
    assert_near(rig_figure(rig, "microbursts.0.peak_bytes"), 100 * STORED, STORED);
    assert_near(rig_figure(rig, "microbursts.0.peak_ns"), 1000 + 100 * FRAME_NS, FRAME_NS);
    assert_near(rig_figure(rig, "microbursts.0.length_ns"), (79 + 95) * FRAME_NS, FRAME_NS);
    assert_int_equal(rig_figure(rig, "ports.s0->h0.microburst_ns"),
                     rig_figure(rig, "microbursts.0.length_ns"));
    /* All but the frames that had left before it began. */
    assert_near(rig_figure(rig, "microbursts.0.flows.0.frames") +
                    rig_figure(rig, "microbursts.0.flows.1.frames"),
                200 - 21, 2);
    assert_int_equal(rig_figure(rig, "microbursts.0.flows.0.bytes"),
                     rig_figure(rig, "microbursts.0.flows.0.frames") * STORED);
    rig_free(rig);
}

#define FIVE_BURSTS                                                                             \
    STAR(3)                                                                                     \
    ", 'workload': [" PAIR(80, "0us") ", " PAIR(300, "100us") ", " PAIR(60, "200us") ", " PAIR( \
        200, "300us") ", " PAIR(100, "400us") ", " PAIR(40, "500us") "]"

TEST(all_are_counted_and_the_highest_listed)
{
    struct rig *rig = RIG_RUN("{" FIVE_BURSTS ", 'microbursts': {'listed': 3}}");
    assert_int_equal(rig_figure(rig, "microburst_count"), 5); /* 40 frames are under 64 KB */
    assert_int_equal(json_array_size(rig_value(rig, "microbursts")), 3);
    assert_near(rig_figure(rig, "microbursts.0.peak_bytes"), 300 * STORED, STORED);
    assert_near(rig_figure(rig, "microbursts.1.peak_bytes"), 200 * STORED, STORED);
    assert_near(rig_figure(rig, "microbursts.2.peak_bytes"), 100 * STORED, STORED);
    assert_int_equal(rig_figure(rig, "microbursts.2.flow_count"), 2);
    rig_free(rig);

    rig = RIG_RUN("{" FIVE_BURSTS ", 'measure_from': '250us', 'stop': '410us'}");
    assert_int_equal(json_array_size(rig_value(rig, "microbursts")), 2);
    assert_true(json_is_true(rig_value(rig, "microbursts.0.ended")));
    assert_true(json_is_false(rig_value(rig, "microbursts.1.ended")));
    assert_int_equal(rig_figure(rig, "microbursts.1.start_ns") +
                         rig_figure(rig, "microbursts.1.length_ns"),
                     410000);
    rig_free(rig);

    rig = RIG_RUN("{" FIVE_BURSTS ", 'microbursts': {'threshold': 'never'}}");
    assert_int_equal(rig_figure(rig, "microburst_count"), 0);
    rig_free(rig);
    rig_assert_refused("{" STAR(2) ", 'microbursts': {'fall': '1MB'}}", "microbursts.fall",
                       "lower");
}

TEST(a_wide_incast_counts_every_flow_and_its_drops)
{
    struct rig *rig =
        RIG_RUN("{" STAR(101) ", 'switch': {'pfc': {'enabled': false}, 'ecn': "
                              "{'enabled': false}, 'buffer': {'size': '1MB'}}, "
                              "'workload': [{'kind': 'raw', 'to': 'h0', 'size': 1226, "
                              "'frames': 10}]}");
    assert_int_equal(rig_figure(rig, "microbursts.0.flow_count"), 100);
    assert_int_equal(json_array_size(rig_value(rig, "microbursts.0.flows")), 32);
    assert_true(rig_figure(rig, "totals.drops") > 0);
    assert_int_equal(rig_figure(rig, "microbursts.0.drops"), rig_figure(rig, "totals.drops"));
    rig_free(rig);
}

/* With n equal groups in a pool P, each pauses at alpha P / (1 + n alpha). */
TEST(watermarks_stand_beside_their_thresholds)
{
    const char *scenario = "{" STAR(3) ", 'switch': {'buffer': {'size': '%s', 'alpha': 0.5}}, "
                                       "'workload': [" PAIR(400, "0us") "]}";
    struct rig *rig = RIG_RUN(scenario, "4MB");
    double pool = rig_real(rig, "switches.0.pool_bytes");
    assert_near(rig_figure(rig, "ports.s0->h1.groups.0.peak_bytes"), 200 * STORED, 2 * STORED);
    assert_near(rig_figure(rig, "ports.s0->h1.groups.0.xoff_bytes"), (pool - 200 * STORED) / 3,
                STORED);
    assert_int_equal(rig_figure(rig, "ports.s0->h0.queues.0.kmin_bytes"), 150000);
    rig_free(rig);

    rig = RIG_RUN(scenario, "500KB");
    pool = rig_real(rig, "switches.0.pool_bytes");
    assert_near(rig_figure(rig, "ports.s0->h1.groups.0.xoff_bytes"), pool / 4, pool / 20);
    /* Half of a round trip's 25 KB drains meanwhile. */
    assert_in_range(rig_figure(rig, "ports.s0->h1.groups.0.headroom_peak_bytes"), 10000, 30000);
    assert_summary_says(rig, "of headroom");
    rig_free(rig);
}

RUN_TESTS(cmocka_unit_test(a_burst_that_the_average_hides_is_listed_with_its_flows),
          cmocka_unit_test(start_length_and_peak_follow_from_arithmetic),
          cmocka_unit_test(all_are_counted_and_the_highest_listed),
          cmocka_unit_test(a_wide_incast_counts_every_flow_and_its_drops),
          cmocka_unit_test(watermarks_stand_beside_their_thresholds))
