/* The warnings that rest on a prediction, against runs on both sides of their thresholds. */
#include "../fabric/pauses.h"
#include "core/random.h"
#include "core/text.h"

#define PICK(dice, ...) \
    ((const char *[]){__VA_ARGS__}[random_below(dice, COUNT_OF(((const char *[]){__VA_ARGS__})))])

struct incast {
    char topology[160], switching[160], nic[160], workload[160];
    bool is_lossless;
    int64_t buffer;
};

static struct incast draw_incast(struct random *dice, bool has_control)
{
    struct incast incast = {.is_lossless = has_control && random_below(dice, 2)};
    incast.buffer = (int64_t)(700000 * exp2((double)random_below(dice, 300) / 100));
    APPEND(incast.topology, "%s",
           PICK(dice, "'kind': 'star', 'hosts': 4", "'kind': 'star', 'hosts': 13",
                "'kind': 'leaf-spine', 'leaves': 3, 'spines': 2, 'hosts_per_leaf': 3",
                "'kind': 'fat-tree', 'k': 4, 'uplink_rate': '400G'"));
    APPEND(incast.topology, ", 'delay': '%s'", PICK(dice, "1us", "3us", "8us"));
    APPEND(incast.switching, "'balance': '%s', ", PICK(dice, "ecmp", "ecmp", "spray"));
    APPEND(incast.switching, "'ecn': {'kmin': '%s'}", PICK(dice, "20KB", "150KB"));
    APPEND(incast.nic, "'recovery': 'selective', 'cc': '%s'",
           has_control ? PICK(dice, "dcqcn", "dcqcn", "hpcc", "dctcp", "timely") : "none");
    APPEND(incast.workload, "'bytes': %.0f, ", 1e5 * exp2((double)random_below(dice, 300) / 100));
    APPEND(incast.workload, "%s",
           PICK(dice, "'op': 'write'", "'op': 'read'", "'queue_pairs': 2", "'rate': '50G'",
                "'message': '64KB', 'depth': 2"));
    return incast;
}

static struct rig *build_incast(const struct incast *incast, double scale, const char *window)
{
    return rig_build(1,
                     "{'topology': {%s}, 'switch': {%s, 'pfc': {'enabled': %d}, 'buffer': {'size': "
                     "%.0f}}, 'nic': {%s, 'window': '%s'}, 'stop': '1ms', 'workload': [{'kind': "
                     "'incast', 'to': 'h0', %s}]}",
                     incast->topology, incast->switching, incast->is_lossless,
                     scale * (double)incast->buffer, incast->nic, window, incast->workload);
}

static const char *code_for(const struct incast *incast)
{
    return incast->is_lossless ? "incast_pauses" : "incast_overflows";
}

/* Frees the rig. */
static bool suffers(const struct incast *incast, struct rig *rig)
{
    bool is_harmed =
        rig_figure(rig_run(rig), incast->is_lossless ? "totals.pause_frames" : "totals.drops");
    rig_free(rig);
    return is_harmed;
}

static void assert_window_cures(const struct incast *incast, const char *message)
{
    const char *advice = strstr(message, "nic.window to ");
    char window[32];
    if (!advice)
        return;
    require(sscanf(advice, "nic.window to %31[0-9]", window) == 1);
    struct rig *rig = build_incast(incast, 1, window);
    assert_false(rig_warns(rig, code_for(incast)));
    assert_false(suffers(incast, rig));
}

static int draws(void)
{
    const char *wanted = getenv("REVIEW_DRAWS");
    return wanted ? (int)strtol(wanted, NULL, 10) : FEWER_IF_SANITIZED(200);
}

TEST(an_incast_that_is_warned_of_suffers_and_the_window_named_cures_it)
{
    struct random dice = random_stream(1, RANDOM_FOR_FLOW, 0);
    int warned = 0;
    int missed = 0;
    for (int i = 0; i < draws(); i++) {
        struct incast incast = draw_incast(&dice, i % 4);
        struct rig *rig = build_incast(&incast, 1, "unlimited");
        bool warns = rig_warns(rig, code_for(&incast));
        if (warns)
            assert_window_cures(&incast, warning_of(rig, code_for(&incast), "message"));
        bool is_harmed = suffers(&incast, rig);
        if (warns && !is_harmed)
            fail_msg("draw %d did not suffer: %s, %s, %s, %s, %ld", i, incast.topology,
                     incast.switching, incast.nic, incast.workload, incast.buffer);
        warned += warns;
        missed += is_harmed && !warns;
    }
    print_message("of %d, %d were warned of, and %d more suffered\n", draws(), warned, missed);
    assert_true(warned > missed);
}

/* One queue, with nothing to slow the senders, leaves no doubt either way. */
TEST(on_one_switch_without_control_it_is_right_to_five_per_cent)
{
    struct random dice = random_stream(2, RANDOM_FOR_FLOW, 0);
    for (int i = 0; i < FEWER_IF_SANITIZED(24); i++) {
        struct incast incast = draw_incast(&dice, false);
        snprintf(incast.topology, sizeof(incast.topology), "'kind': 'star', 'hosts': %d", 5 + i);
        double low = 0.01;
        double high = 100;
        while (high > 1.01 * low) {
            struct rig *rig = build_incast(&incast, sqrt(low * high), "unlimited");
            *(rig_warns(rig, "incast_overflows") ? &low : &high) = sqrt(low * high);
            rig_free(rig);
        }
        assert_true(suffers(&incast, build_incast(&incast, low / 1.05, "unlimited")));
        assert_false(suffers(&incast, build_incast(&incast, high * 1.05, "unlimited")));
    }
}

TEST(a_timeout_that_is_warned_of_runs_out)
{
    struct random dice = random_stream(3, RANDOM_FOR_FLOW, 0);
    int warned = 0;
    int missed = 0;
    for (int i = 0; i < draws(); i++) {
        struct incast incast = draw_incast(&dice, i % 2);
        APPEND(incast.nic, ", 'timeout': '%dus'", 10 + (int)random_below(&dice, 60));
        incast.is_lossless = true;
        struct rig *rig = build_incast(&incast, 4, "unlimited");
        bool is_plain = rig_warns(rig, "timeout_below_round_trip");
        bool warns = rig_warns(rig, "timeout_below_queueing");
        bool is_harmed = rig_figure(rig_run(rig), "totals.timeouts");
        rig_free(rig);
        if (warns && !is_harmed)
            fail_msg("draw %d did not time out: %s, %s, %s, %s, %ld", i, incast.topology,
                     incast.switching, incast.nic, incast.workload, incast.buffer);
        warned += warns;
        missed += is_harmed && !warns && !is_plain;
    }
    print_message("of %d, %d were warned of, and %d more timed out\n", draws(), warned, missed);
    assert_true(warned > 0);
}

/* Spraying gives it half of 400G. */
TEST(a_slow_link_is_warned_of_when_its_share_does_not_fit)
{
    for (int rate = 160; rate <= 240; rate += 20) {
        struct rig *rig = RIG_RUN(
            "{'topology': {'kind': 'leaf-spine', 'leaves': 2, 'spines': 2, 'hosts_per_leaf': 4, "
            "'uplink_rate': '400G'}, 'ports': {'leaf0<->spine0': {'rate': '%dG'}}, 'switch': "
            "{'balance': 'spray'}, 'nic': {'cc': 'none', 'recovery': 'selective'}, 'workload': "
            "[{'kind': 'permutation', 'shift': 4, 'bytes': '4MB'}]}",
            rate);
        assert_int_equal(rig_warns(rig, "paths_are_unequal"), rate < 200);
        assert_int_equal(rig_real(rig, "workload.0.slowdown.max") > 1.05, rate < 200);
        rig_free(rig);
    }
}

#define TWO_SPINES \
    "'topology': {'kind': 'leaf-spine', 'leaves': 2, 'spines': 2, 'hosts_per_leaf': 1}, "

TEST(a_remedy_names_the_key_that_is_in_force)
{
    static const char *const cases[][4] = {
        {"'nic.dscp': 0", "workload_is_lossy", "message", "set nic.dscp to 26"},
        {"'hosts.h1.nic.dscp': 0", "workload_is_lossy", "message", "set hosts.h1.nic.dscp to 26"},
        {"'workload.0.dscp': 0", "workload_is_lossy", "message", "set workload.0.dscp to 26"},
        {"'ports.s0->h1.pfc.priorities': [4]", "workload_is_lossy", "message",
         "add 3 to ports.s0->h1.pfc.priorities"},
        {"'switch.pfc.headroom': 1000", "headroom_too_small", "message",
         "set switch.pfc.headroom to"},
        {"'switches.s0.pfc.headroom': 1000", "headroom_too_small", "message",
         "set switches.s0.pfc.headroom to"},
        {"'ports.s0->h1.pfc.headroom': 1000", "headroom_too_small", "message",
         "set ports.s0->h1.pfc.headroom to"},
        {TWO_SPINES "'tiers.spine.pfc.headroom': 1000", "headroom_too_small", "message",
         "tiers.spine.pfc.headroom"},
        {TWO_SPINES "'switches.spine1.classes.dscp.26': 0", "classes_differ", "message",
         "set switches.spine1.classes.dscp.26 to 3"},
        {TWO_SPINES "'workload': [], 'hosts.h0.attach': 'pcap:', 'hosts.h1.attach': 'pcap:', "
                    "'switch.classes.trust': 'pcp', 'switches.spine1.classes.pcp.3': 0",
         "classes_differ", "message", "set switches.spine1.classes.pcp.3 to 3"},
        {"'switches.s0.pfc.headroom_pool': 1000", "headroom_pool_oversubscribed", "message",
         "raise switches.s0.pfc.headroom_pool"},
        {"'switches.s0.pfc': {'quanta': 200, 'refresh': '20us'}", "pause_can_lapse", "message",
         "raise switches.s0.pfc.quanta"},
        {"'ports.s0->h0.ecn': {'kmin': '1GB', 'kmax': '1GB'}", "pause_before_marking", "where",
         "ports.s0->h0.ecn.kmin"},
        {"'switches.s0.ecn.priorities': [4]", "class_is_not_marked", "message",
         "switches.s0.ecn.priorities"},
        {"'switches.s0.voq': {'enabled': true, 'window': 5000}", "credit_window_too_small",
         "message", "switches.s0.voq.window"},
        {"'ports.s0->h0.trim.threshold': 5000", "trim_is_off", "where",
         "ports.s0->h0.trim.threshold"},
        {"'hosts.h1.nic.timeout': '2us'", "timeout_below_round_trip", "where",
         "hosts.h1.nic.timeout"},
        {"'hosts.h0.nic.mtu': 1024", "path_mtu_differs", "where", "hosts.h0.nic.mtu"},
        {"'hosts.h0.nic.dcqcn.cnp_dscp': 26", "cnps_wait_behind_data", "where",
         "hosts.h0.nic.dcqcn.cnp_dscp"},
        {"'hosts.h0.nic.receive': {'drain': '1G', 'buffer': '40KB'}", "nic_headroom_does_not_fit",
         "message", "hosts.h0.nic.receive.buffer"},
        {"'hosts.h1.nic.pacing.share': 0.5", "controller_unused", "where",
         "hosts.h1.nic.pacing.share"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig *rig = rig_load(1, "line-rate", "%s", cases[i][0]);
        if (!rig_warns(rig, cases[i][1]) ||
            !strstr(warning_of(rig, cases[i][1], cases[i][2]), cases[i][3]))
            fail_msg("%s gave %s", cases[i][0], json_dumps(rig->warnings, 0));
        rig_free(rig);
    }
}

TEST(uplinks_are_warned_of_when_they_slow_the_workload_by_over_five_per_cent)
{
    for (int rate = 300; rate <= 420; rate += 12) {
        struct rig *rig = RIG_RUN(
            "{'topology': {'kind': 'leaf-spine', 'leaves': 2, 'spines': 1, 'hosts_per_leaf': 4, "
            "'uplink_rate': '%dG'}, 'nic': {'cc': 'none'}, 'workload': [{'kind': 'permutation', "
            "'shift': 4, 'bytes': '4MB'}]}",
            rate);
        assert_int_equal(rig_warns(rig, "oversubscribed"),
                         rig_real(rig, "workload.0.slowdown.max") > 1.05);
        rig_free(rig);
    }
}

TEST(what_only_looks_like_a_fault_raises_nothing)
{
    static const char *const quiet[] = {
        /* CNPs with a queue of their own, be it lossy, lossless or not first */
        "'nic.dcqcn.cnp_dscp': 0",
        "'switch.pfc.priorities': [3, 6]",
        "'switch.scheduler.strict': []",
        "'nic.cc': 'none', 'nic.preset': 'e810'",
        "'nic.cc': 'none', 'nic.credits': true, 'nic.dcqcn.cnp_dscp': 50",
        "'nic.cc': 'none', 'hosts.h0.nic.preset': 'e810'",
        "'workload.1': {'kind': 'flow', 'from': 'h0', 'to': 'h1', 'bytes': 1, 'dscp': 0}",
        /* thin uplinks that the workload does not fill, or does not use */
        "'topology': {'kind': 'leaf-spine', 'leaves': 2, 'spines': 1, 'hosts_per_leaf': 8}, "
        "'workload.0.to': 'h8'",
        /* classes that differ only for frames that are not sent, or do not come that way */
        TWO_SPINES "'tiers.spine.classes.trust': 'pcp'",
        TWO_SPINES "'tiers.spine.classes.trust': 'pcp', 'workload.0.pcp': 3",
        TWO_SPINES "'tiers.spine.classes.dscp.24': 0",
        TWO_SPINES "'ports.spine0->leaf0.classes.trust': 'pcp', 'workload.0.vlan': 100",
        "'topology.hosts': 5, 'ports.s0->h0.classes.trust': 'pcp', 'nic.cc': 'none', "
        "'workload.0': {'kind': 'incast', 'to': 'h0', 'bytes': '1GB', 'vlan': 100}",
        /* a slow link that the balancer weighs, or never picks */
        TWO_SPINES
        "'ports.leaf1<->spine0.rate': '10G', 'switch.balance': 'adaptive', 'nic.recovery': "
        "'selective', 'topology.uplink_rate': '800G', 'ports.leaf0<->spine0.rate': '800G'",
        TWO_SPINES "'ports.leaf1<->spine1.rate': '10G', 'switch.balance': 'pinned'",
        "'nic.cc': 'none', 'workload.0.ect': false",
        /* senders that take turns */
        "'topology.hosts': 3, 'switch.pfc.enabled': false, 'nic.cc': 'none', 'workload.1': "
        "{'kind': 'flow', 'from': 'h2', 'to': 'h0', 'bytes': '1GB', 'start': '1s'}",
    };
    for (size_t i = 0; i < COUNT_OF(quiet); i++) {
        struct rig *rig = rig_load(1, "line-rate", "%s", quiet[i]);
        if (json_array_size(rig->warnings))
            fail_msg("%s gave %s", quiet[i], json_dumps(rig->warnings, 0));
        rig_free(rig);
    }
}

TEST(a_lossy_class_is_named_where_only_programs_or_attached_hosts_will_send)
{
    static const char *const cases[][2] = {
        {"'workload': []", "nic.dscp"},
        {"'workload': [{'kind': 'command', 'host': 'h0', 'run': 'true'}]", "nic.dscp"},
        {"'workload': [], 'nic.dscp': 3, 'edge.dscp': 26, 'hosts.h1.attach': 'pcap:'", "edge.dscp"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig *rig = rig_load(1, "line-rate", "'switch.preset': 'sonic', %s", cases[i][0]);
        assert_string_equal(warning_of(rig, "workload_is_lossy", "where"), cases[i][1]);
        assert_non_null(
            strstr(warning_of(rig, "workload_is_lossy", "message"), "DSCP 26 is lossy on s0"));
        rig_free(rig);
    }
}

RUN_TESTS(cmocka_unit_test(an_incast_that_is_warned_of_suffers_and_the_window_named_cures_it),
          cmocka_unit_test(on_one_switch_without_control_it_is_right_to_five_per_cent),
          cmocka_unit_test(a_timeout_that_is_warned_of_runs_out),
          cmocka_unit_test(a_slow_link_is_warned_of_when_its_share_does_not_fit),
          cmocka_unit_test(a_remedy_names_the_key_that_is_in_force),
          cmocka_unit_test(uplinks_are_warned_of_when_they_slow_the_workload_by_over_five_per_cent),
          cmocka_unit_test(what_only_looks_like_a_fault_raises_nothing),
          cmocka_unit_test(a_lossy_class_is_named_where_only_programs_or_attached_hosts_will_send))
