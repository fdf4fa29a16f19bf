#include "rig.h"

#define ATTACHED "{'attach': 'pcap:'}"

/* h1 sends one frame to h0, which has just paused the switch. Returns when it starts out. */
static picos held_until(const char *pfc, uint16_t first, uint16_t second, unsigned priority)
{
    struct rig *rig = rig_build(
        1,
        "{'topology': {'kind': 'star', 'hosts': 2, 'delay': '0ns'}, 'hosts': {'h0': " ATTACHED
        "}, 'switch': {'pfc': {%s}}, 'workload': [{'kind': 'raw', 'to': 'h0', 'frames': 1,"
        " 'size': 101, 'start': '1us'}]}",
        pfc);
    const struct log *out = rig_watch(rig, "s0->h0");
    uint8_t pause[ETHERNET_MIN_BYTES];
    make_pfc(pause, priority, first);
    rig_send(rig, 0, 0, pause, sizeof(pause));
    make_pfc(pause, priority, second);
    if (second != first)
        rig_send(rig, 0, 10 * MICROSECOND, pause, sizeof(pause));
    rig_run(rig);
    require(out->count == 1);
    picos time = out->seen[0].time;
    rig_free(rig);
    return time;
}

/* At 100G: 84 B of pause frame, 125 B of data frame, and one quantum. */
enum {
    PAUSE_ARRIVES = 6720,
    DATA_ARRIVES = 1010000,
    QUANTUM = 5120,
};

TEST(the_longest_pause_lasts_335_microseconds_at_100g)
{
    assert_int_equal(held_until("", 65535, 65535, 3) - PAUSE_ARRIVES, 335539200);
}

TEST(a_new_timer_replaces_the_old_and_zero_resumes)
{
    picos second_arrives = 10 * MICROSECOND + PAUSE_ARRIVES;
    assert_int_equal(held_until("", 65535, 100, 3), second_arrives + 100L * QUANTUM);
    assert_int_equal(held_until("", 4000, 9000, 3), second_arrives + 9000L * QUANTUM);
    assert_int_equal(held_until("", 65535, 0, 3), second_arrives);
}

TEST(a_pause_takes_effect_after_the_response_delay)
{
    assert_int_equal(held_until("'response_delay': '300ns'", 1000, 1000, 3),
                     PAUSE_ARRIVES + 300 * NANOSECOND + 1000L * QUANTUM);
    assert_int_equal(held_until("'response_delay': '2us'", 1000, 1000, 3), DATA_ARRIVES);
}

TEST(a_pause_holds_only_its_own_lossless_priority)
{
    assert_int_equal(held_until("'priorities': [3, 4]", 65535, 65535, 4), DATA_ARRIVES);
    assert_int_equal(held_until("'enabled': false", 65535, 65535, 3), DATA_ARRIVES);
}

/* h1 fills a pool of 200 KB, half of which it may hold, against a port that sends at `rate`. */
static struct rig *slow_drain(const char *rate, const char *pfc)
{
    return rig_build(1,
                     "{'topology': {'kind': 'star', 'hosts': 2, 'delay': '0ns'}, 'stop': '1ms',"
                     " 'hosts': {'h0': {'rate': '%s'}}, 'switch': {'max_frame': 996, 'buffer':"
                     " {'size': '300KB', 'alpha': 1}, 'pfc': {'headroom': '50KB', %s}},"
                     " 'workload': [{'kind': 'raw', 'to': 'h0', 'size': 996}]}",
                     rate, pfc);
}

TEST(xoff_follows_the_threshold_and_is_refreshed_at_half_its_length)
{
    struct rig *rig = slow_drain("1k", "'assert_delay': '400ns'");
    const struct log *back = rig_watch(rig, "s0->h1");
    rig_run(rig);
    /*
     * Frames are charged 1,000 B and take 81.6 ns. The first goes straight out; the next 100 are
     * allowed (100,000 <= 200,000 - 99,000), so the 102nd enters headroom.
     */
    picos first = 102L * 81600 + 400 * NANOSECOND;
    assert_int_equal(back->count, 6);
    for (size_t i = 0; i < back->count; i++) {
        assert_int_equal(back->seen[i].time, first + (picos)i * 335539200 / 2);
        assert_int_equal(back->seen[i].headers.pause.priorities, 1 << 3);
        assert_int_equal(back->seen[i].headers.pause.quanta[3], 65535);
    }
    assert_int_equal(rig_figure(rig, "totals.pause_frames"), 6);
    assert_int_equal(rig_figure(rig, "totals.drops"), 0);
    assert_near(rig_figure(rig, "ports.h1->s0.paused_ns"), 1e6 - (first + 6720) / 1e3, 1);
    rig_free(rig);
}

TEST(a_pause_that_is_not_renewed_expires)
{
    struct rig *rig = rig_run(slow_drain("1k", "'refresh': 'never'"));
    assert_true(rig_warns(rig, "pause_can_lapse"));
    assert_int_equal(rig_figure(rig, "totals.pause_frames"), 1);
    /* 8.3 µs to fill, 335.5 µs paused, and 4 µs to use up the headroom. */
    assert_near(rig_figure(rig, "totals.first_drop_ns"), 8323 + 335539 + 4000, 200);
    rig_free(rig);
}

TEST(xon_waits_for_the_offset)
{
    /* x + offset <= 200,000 - x, so a 40 KB offset resumes at 80,000 B: 20 frames lower. */
    struct rig *rig = slow_drain("1G", "'xon_offset': '40KB'");
    const struct log *in = rig_watch(rig, "h1->s0");
    const struct log *out = rig_watch(rig, "s0->h0");
    const struct log *back = rig_watch(rig, "s0->h1");
    rig_run(rig);
    size_t resumes = 0;
    for (const struct sighting *pause = back->seen; pause < back->seen + back->count; pause++) {
        int64_t held = 0;
        for (size_t i = 0; i < in->count; i++)
            held += in->seen[i].time < pause->time;
        for (size_t i = 0; i < out->count; i++)
            held -= out->seen[i].time <= pause->time;
        if (pause->headers.pause.quanta[3] == 0) {
            assert_int_equal(held, 80);
            resumes++;
        }
    }
    assert_true(resumes >= 4);
    assert_int_equal(rig_figure(rig, "ports.s0->h1.resume_frames"), resumes);
    rig_free(rig);
}

/* 400G over 50 m, 400 ns to assert, 300 ns to halt, 9,000 B frames, eight to one. */
static struct rig *long_cable_incast(int seed, const char *more_pfc, const char *more_workload)
{
    return RIG_RUN("{'seed': %d, 'topology': {'kind': 'star', 'hosts': 10, 'rate': '400G', 'delay':"
                   " '250ns'}, 'stop': '2ms', 'switch': {'pfc': {'assert_delay': '400ns',"
                   " 'response_delay': '300ns', %s}}, 'workload': [{'kind': 'raw', 'to': 'h0',"
                   " 'size': 9000, 'from': ['h1', 'h2', 'h3', 'h4', 'h5', 'h6', 'h7', 'h8']}%s]}",
                   seed, more_pfc, more_workload);
}

TEST(automatic_headroom_covers_the_usual_formula_and_never_drops)
{
    /* Traffic the other way makes each pause wait behind a frame. */
    const char *reverse = ", {'kind': 'raw', 'from': 'h0', 'to': 'h1', 'size': 9216, 'min_size':"
                          " 8000}, {'kind': 'raw', 'from': 'h9', 'to': 'h2', 'size': 9216}";
    for (int seed = 0; seed < 6; seed++) {
        struct rig *rig = long_cable_incast(seed, "'headroom': 'auto'", seed % 2 ? reverse : "");
        /* 1,200 ns at 50 B/ns, three frames of 9,216 + 24 B, and the pause frame. */
        assert_int_equal(rig_figure(rig, "ports.s0->h1.headroom_bytes"), 60000 + 3 * 9240 + 84);
        assert_true(rig_figure(rig, "ports.s0->h1.headroom_bytes") >= 69000);
        assert_true(rig_figure(rig, "totals.pause_frames") > 100);
        assert_int_equal(rig_figure(rig, "totals.drops"), 0);
        assert_int_equal(json_array_size(rig->warnings), 0);
        rig_free(rig);
    }
}

TEST(half_the_usual_headroom_drops)
{
    struct rig *rig = long_cable_incast(1, "'headroom': 34500", "");
    assert_true(rig_warns(rig, "headroom_too_small"));
    assert_true(rig_figure(rig, "drops.headroom") > 0);
    assert_int_equal(rig_figure(rig, "drops.headroom"), rig_figure(rig, "totals.drops"));
    rig_free(rig);
}

TEST(a_shared_headroom_pool_is_set_aside_once_and_can_run_out)
{
    struct rig *rig = long_cable_incast(1, "'headroom_pool': '100KB'", "");
    assert_int_equal(rig_figure(rig, "switches.s0.pool_bytes"), 32000000 - 100000);
    assert_true(rig_warns(rig, "headroom_pool_oversubscribed"));
    assert_true(rig_figure(rig, "drops.headroom") > 0);
    rig_free(rig);

    /* Enough for the eight that send, though not for all ten ports. */
    rig = long_cable_incast(1, "'headroom_pool': '704KB'", "");
    assert_int_equal(rig_figure(rig, "totals.drops"), 0);
    rig_free(rig);
}

TEST(automatic_headroom_allows_for_wasted_cells)
{
    /* The worst frames for these cells: the smallest, and one a byte over a cell. */
    static const int cells[] = {208, 96, 64};
    static const int lengths[] = {60, 93, 61};
    for (size_t i = 0; i < COUNT_OF(cells); i++) {
        struct rig *rig = RIG_RUN(
            "{'topology': {'kind': 'star', 'hosts': 3, 'delay': '5us'}, 'stop': '100us', 'hosts':"
            " {'h0': {'rate': '1M'}}, 'switch': {'max_frame': 200, 'buffer': {'size': '2MB', "
            "'cell':"
            " %d}}, 'workload': [{'kind': 'raw', 'to': 'h0', 'size': %d}]}",
            cells[i], lengths[i]);
        const struct switch_port *port = &rig->fabric.switches[0].ports[1];
        assert_int_equal(rig_figure(rig, "totals.drops"), 0);
        assert_true(port->groups[3].headroom_used > port->headroom * 99 / 100);
        rig_free(rig);
    }
}

TEST(headroom_that_does_not_fit_is_halved_with_a_warning)
{
    struct rig *rig = RIG_RUN("{'topology': {'kind': 'star', 'hosts': 4, 'delay': '1ms'}}");
    assert_true(rig_warns(rig, "headroom_does_not_fit"));
    assert_int_equal(rig_figure(rig, "switches.s0.headroom_bytes"), 16000000);
    assert_int_equal(rig_figure(rig, "ports.s0->h0.headroom_bytes"), 4000000);
    rig_free(rig);

    rig = RIG_RUN("{'topology': {'kind': 'star', 'hosts': 128, 'rate': '10000G', 'delay': '10s'},"
                  " 'switch': {'buffer': {'cell': 16384}, 'pfc': {'assert_delay': '10s',"
                  " 'response_delay': '10s', 'priorities': [0, 1, 2, 3, 4, 5, 6, 7]}}}");
    assert_true(rig_warns(rig, "headroom_does_not_fit"));
    assert_int_equal(rig_figure(rig, "ports.s0->h0.headroom_bytes"), 16000000 / 128 / 8);
    rig_free(rig);
}

TEST(a_ring_of_pauses_ends_the_run_as_stalled)
{
    /* Each flow takes two hops round a ring of five, so every queue waits on the next. */
    struct rig *rig = RIG_RUN(
        "{'topology': {'kind': 'graph', 'switches': 5, 'links': ['h0<->s0', 'h1<->s1', 'h2<->s2',"
        " 'h3<->s3', 'h4<->s4', 's0<->s1', 's1<->s2', 's2<->s3', 's3<->s4', 's4<->s0']},"
        " 'switch': {'buffer': {'size': '400KB'}}, 'workload': ["
        "{'kind': 'raw', 'from': 'h0', 'to': 'h2', 'bytes': '1GB'},"
        "{'kind': 'raw', 'from': 'h1', 'to': 'h3', 'bytes': '1GB'},"
        "{'kind': 'raw', 'from': 'h2', 'to': 'h4', 'bytes': '1GB'},"
        "{'kind': 'raw', 'from': 'h3', 'to': 'h0', 'bytes': '1GB'},"
        "{'kind': 'raw', 'from': 'h4', 'to': 'h1', 'bytes': '1GB'}]}");
    assert_string_equal(json_string_value(rig_value(rig, "status")), "stalled");
    assert_string_equal(json_string_value(rig_value(rig, "flows.0.status")), "stalled");
    assert_true(rig_warns(rig, "stalled"));
    rig_free(rig);
}

RUN_TESTS(cmocka_unit_test(the_longest_pause_lasts_335_microseconds_at_100g),
          cmocka_unit_test(a_new_timer_replaces_the_old_and_zero_resumes),
          cmocka_unit_test(a_pause_takes_effect_after_the_response_delay),
          cmocka_unit_test(a_pause_holds_only_its_own_lossless_priority),
          cmocka_unit_test(xoff_follows_the_threshold_and_is_refreshed_at_half_its_length),
          cmocka_unit_test(a_pause_that_is_not_renewed_expires),
          cmocka_unit_test(xon_waits_for_the_offset),
          cmocka_unit_test(automatic_headroom_covers_the_usual_formula_and_never_drops),
          cmocka_unit_test(half_the_usual_headroom_drops),
          cmocka_unit_test(a_shared_headroom_pool_is_set_aside_once_and_can_run_out),
          cmocka_unit_test(automatic_headroom_allows_for_wasted_cells),
          cmocka_unit_test(headroom_that_does_not_fit_is_halved_with_a_warning),
          cmocka_unit_test(a_ring_of_pauses_ends_the_run_as_stalled))
