/* Trimming, receiver credits, spraying from the NIC, and link credits. */
#include "../unit/rig.h"

#define SELECTIVE "'nic.recovery': 'selective', "
#define TRIMMING "'switch.trim': {'enabled': true, 'threshold': '1MB'}, 'nic.window': '48KB'"
#define LINK_CREDITS "'switch.pfc': {'mode': 'credits'}"
#define PAIR(more)                                                                            \
    "{'topology': {'kind': 'star', 'hosts': 2, 'rate': '100G', 'delay': '2us'}, 'workload': " \
    "[{'kind': "                                                                              \
    "'flow', 'from': 'h1', 'to': 'h0', 'bytes': '10MB', 'message': '%s'}], " more "}"

static double slowness(const struct rig *rig)
{
    assert_string_equal(rig_text(rig, "status"), "complete");
    return rig_real(rig, "workload.0.time_ns") / rig_real(rig, "workload.0.ideal_ns");
}

static void assert_incast_ends_well(const struct rig *rig)
{
    assert_true(slowness(rig) < 1.1);
    assert_int_equal(rig_figure(rig, "totals.timeouts"), 0);
    assert_int_equal(rig_figure(rig, "totals.drops"), 0);
    assert_int_equal(rig_figure(rig, "totals.pause_frames"), 0);
    assert_int_equal(rig_figure(rig, "switches.0.held_bytes"), 0);
}

TEST(trimming_bounds_the_queue_and_resends_just_what_it_cut)
{
    struct rig *rig = rig_load(1, "incast-32", SELECTIVE TRIMMING);
    const struct log *log = rig_watch(rig, "s0->h0");
    assert_incast_ends_well(rig_run(rig));
    assert_in_range(rig_figure(rig, "totals.peak_buffer_bytes"), 1000000, 1000000 + 3 * 4174);
    int64_t headers = 0;
    for (const struct sighting *seen = log->seen; seen < log->seen + log->count; seen++)
        headers += (seen->headers.roce.congestion & BTH_TRIMMED) && seen->length <= 58 + 16 &&
                   seen->headers.tos >> 2 == 48;
    assert_true(headers > 1000);
    assert_int_equal(rig_figure(rig, "totals.trimmed"), headers);
    /* A flow's last packet is shorter. */
    assert_near(rig_real(rig, "totals.retransmitted_bytes"), 4096 * headers, 32 * 4096);
    rig_free(rig);
}

TEST(a_run_stalls_if_only_trimmed_headers_arrive)
{
    /* The raw frames fill the link in a strict class, or else leave a tenth of it. */
    static const char *const cases[][2] = {{"10G", "stalled"}, {"9G", "complete"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig *rig = RIG_RUN(
            "{'topology': {'kind': 'star', 'hosts': 3, 'rate': '10G'}, 'switch': {'pfc': "
            "{'enabled': "
            "false}, 'buffer': {'size': '1MB'}, 'trim': {'enabled': true, 'threshold': '10KB'}}, "
            "'nic': {'recovery': 'selective', 'cc': 'none', 'mtu': 1024}, 'workload': [{'kind': "
            "'flow', 'from': 'h1', 'to': 'h0', 'bytes': '100KB', 'start': '10us'}, {'kind': 'raw', "
            "'from': 'h2', 'to': 'h0', 'dscp': 48, 'rate': '%s', 'background': true}]}",
            cases[i][0]);
        assert_string_equal(rig_text(rig, "status"), cases[i][1]);
        assert_int_equal(rig_figure(rig, "totals.timeouts"), 0);
        rig_free(rig);
    }
}

TEST(go_back_n_is_never_trimmed)
{
    struct rig *rig = RIG_RUN_EXAMPLE("incast-32", TRIMMING ", 'workload.0.bytes': '1MB'");
    assert_int_equal(rig_figure(rig, "totals.trimmed"), 0);
    assert_true(rig_warns(rig, "nothing_to_trim"));
    rig_free(rig);
}

TEST(receiver_credits_queue_no_more_than_the_allowances)
{
    struct rig *rig = RIG_RUN_EXAMPLE("incast-32", SELECTIVE "'nic.credits': true");
    assert_incast_ends_well(rig);
    assert_in_range(rig_figure(rig, "totals.peak_buffer_bytes"), 1, 32 * 4 * 4200);
    assert_true(rig_real(rig, "workload.0.fairness") > 0.999);
    rig_free(rig);
}

TEST(credits_cost_a_lone_flow_a_round_trip_however_short_its_messages)
{
    for (const char *const *message = (const char *const[]){"1GB", "8KiB", NULL}; *message;
         message++) {
        struct rig *rig = RIG_RUN(PAIR("'nic': {'credits': true}"), *message);
        assert_near(rig_real(rig, "flows.0.fct_ns"),
                    rig_real(rig, "flows.0.ideal_ns") / 0.99 + 2 * 8700, 5000);
        rig_free(rig);
    }
}

TEST(a_sender_whose_grants_are_lost_asks_again)
{
    struct rig *rig = RIG_RUN(PAIR("'nic': {'credits': true}, 'faults': [{'link': 's0->h1', "
                                   "'opcode': 221, 'loss': 1, 'end': '500us'}]"),
                              "1GB");
    assert_near(rig_real(rig, "flows.0.fct_ns") - rig_real(rig, "flows.0.ideal_ns"), 1e6, 40000);
    assert_int_equal(rig_figure(rig, "totals.timeouts"), 0);
    rig_free(rig);
}

TEST(spraying_from_the_nic_undoes_ecmps_collisions)
{
    struct rig *rig = RIG_RUN_EXAMPLE("ecmp-collisions", SELECTIVE "'nic.paths': 4096");
    assert_true(slowness(rig) < 1.15);
    assert_null(json_object_get(rig_value(rig, "flows.0"), "paths"));
    rig_free(rig);
    rig = rig_load(1, "ecmp-collisions", "'nic.paths': 2");
    assert_true(rig_warns(rig, "reordering_meets_go_back_n"));
    rig_free(rig);
}

TEST(link_credits_drop_nothing_and_keep_the_link_full)
{
    struct rig *rig = RIG_RUN_EXAMPLE("incast-32", LINK_CREDITS);
    assert_incast_ends_well(rig);
    assert_true(slowness(rig) < 1.01);
    assert_in_range(rig_figure(rig, "totals.peak_buffer_bytes"), 1,
                    32 * rig_figure(rig, "ports.s0->h1.headroom_bytes"));
    rig_free(rig);
}

/* Where PFC would overrun its headroom, credits only slow down: a window in each round trip. */
TEST(a_short_window_costs_rate_and_no_frame)
{
    struct rig *rig =
        RIG_RUN_EXAMPLE("incast-32", "'switch.pfc': {'mode': 'credits', 'headroom': '20KB'}, "
                                     "'switch.buffer.size': '700KB', 'workload.0.bytes': '1MB'");
    assert_int_equal(rig_figure(rig, "totals.drops"), 0);
    assert_true(rig_warns(rig, "credit_window_small"));
    rig_free(rig);
    rig = RIG_RUN(PAIR("'switch': {'pfc': {'mode': 'credits', 'headroom': '20KB'}}"), "1GB");
    assert_in_range(rig_figure(rig, "flows.0.goodput_bps"), 2 * 4096 * 8 / 5e-6, 20000 * 8 / 4e-6);
    rig_free(rig);
}

TEST(lost_frames_cost_credit_only_for_a_while)
{
    struct rig *rig =
        RIG_RUN(PAIR("'switch': {'pfc': {'mode': 'credits'}}, 'nic': {'recovery': 'selective'}, "
                     "'faults': [{'link': 'h1<->s0', 'loss': 0.05}]"),
                "1GB");
    assert_string_equal(rig_text(rig, "status"), "complete");
    assert_int_equal(rig_figure(rig, "totals.drops"), rig_figure(rig, "drops.injected"));
    rig_free(rig);
}

TEST(a_run_ends_though_a_dead_link_never_returns_its_credit)
{
    static const char *const cases[][2] = {
        {"'faults': [{'link': 'h1->s0', 'down': true}]", "failed"},
        {"'faults': [{'link': 's0->h1', 'loss': 1}]", "failed"},
        {"'faults': [{'link': 's0<->s1', 'drop_every': 1}]", "failed"},
        {"'faults': [{'link': 's0<->s1', 'loss': 1}], 'nic': {'timeout': 'never'}", "stalled"},
        {"'faults': [{'link': 's0<->s1', 'loss': 1, 'end': '9ms'}]", "complete"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig *rig = RIG_RUN(
            "{'topology': {'kind': 'graph', 'switches': 2, 'links': ['h1<->s0', 's0<->s1', "
            "'h0<->s1']}, 'switch': {'pfc': {'mode': 'credits'}}, 'stop': '5s', 'workload': "
            "[{'kind': 'flow', 'from': 'h1', 'to': 'h0', 'bytes': '10MB'}], %s}",
            cases[i][0]);
        assert_string_equal(rig_text(rig, "status"), cases[i][1]);
        /* Eight timeouts of 67 ms at most. */
        assert_true(rig_real(rig, "time_ns") < 0.6e9);
        rig_free(rig);
    }
}

TEST(raw_frames_before_a_dead_link_do_not_keep_a_run_going)
{
    static const char *const beside[] = {
        "", ", {'kind': 'flow', 'from': 'h1', 'to': 'h0', 'bytes': '1MB'}"};
    for (size_t i = 0; i < COUNT_OF(beside); i++) {
        struct rig *rig = RIG_RUN(
            "{'topology': {'kind': 'star', 'hosts': 2}, 'switch': {'pfc': {'mode': 'credits'}}, "
            "'nic': {'timeout': '200us', 'retries': 'unlimited'}, 'faults': [{'link': 'h1->s0', "
            "'down': true}], 'workload': [{'kind': 'raw', 'from': 'h1', 'to': 'h0', 'frames': "
            "500}%s]}",
            beside[i]);
        assert_string_equal(rig_text(rig, "status"), "stalled");
        rig_free(rig);
    }
}

TEST(grants_do_not_wait_in_a_slow_hosts_buffer)
{
    struct rig *rig = RIG_RUN(
        "{'topology': {'kind': 'star', 'hosts': 3}, 'nic': {'credits': true, 'cc': 'none'}, "
        "'hosts': {'h1': {'nic': {'receive': {'drain': '10G'}}}}, 'workload': [{'kind': 'flow', "
        "'from': 'h2', 'to': 'h1', 'bytes': '4MB', 'op': 'read'}, {'kind': 'flow', 'from': 'h1', "
        "'to': 'h0', 'bytes': '20MB'}]}");
    assert_true(rig_figure(rig, "totals.pause_frames") > 0);
    assert_int_equal(rig_figure(rig, "totals.drops"), 0);
    rig_free(rig);
}

TEST(credits_deadlock_as_pauses_do_and_the_cycle_is_named)
{
    /* In so large a buffer PFC would have let the senders go. */
    struct rig *rig =
        RIG_RUN_EXAMPLE("deadlock", "'switch.pfc.mode': 'credits', 'switch.buffer.size': '64MB'");
    assert_string_equal(rig_text(rig, "status"), "stalled");
    assert_int_equal(json_array_size(rig_value(rig, "deadlocks")), 1);
    rig_free(rig);
}

RUN_TESTS(cmocka_unit_test(trimming_bounds_the_queue_and_resends_just_what_it_cut),
          cmocka_unit_test(a_run_stalls_if_only_trimmed_headers_arrive),
          cmocka_unit_test(go_back_n_is_never_trimmed),
          cmocka_unit_test(receiver_credits_queue_no_more_than_the_allowances),
          cmocka_unit_test(credits_cost_a_lone_flow_a_round_trip_however_short_its_messages),
          cmocka_unit_test(a_sender_whose_grants_are_lost_asks_again),
          cmocka_unit_test(spraying_from_the_nic_undoes_ecmps_collisions),
          cmocka_unit_test(link_credits_drop_nothing_and_keep_the_link_full),
          cmocka_unit_test(a_short_window_costs_rate_and_no_frame),
          cmocka_unit_test(lost_frames_cost_credit_only_for_a_while),
          cmocka_unit_test(a_run_ends_though_a_dead_link_never_returns_its_credit),
          cmocka_unit_test(raw_frames_before_a_dead_link_do_not_keep_a_run_going),
          cmocka_unit_test(grants_do_not_wait_in_a_slow_hosts_buffer),
          cmocka_unit_test(credits_deadlock_as_pauses_do_and_the_cycle_is_named))
