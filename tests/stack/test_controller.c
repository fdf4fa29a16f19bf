/* The fabric controller: what it finds, and what each action does. */
#include "../unit/rig.h"

#define INCAST(rules)                                                                            \
    "{'topology': {'kind': 'star', 'hosts': 5, 'rate': '10G'}, 'stop': '60ms', 'measure_from': " \
    "'30ms', "                                                                                   \
    "'controller': {'period': '10ms', 'rules': [" rules                                          \
    "]}, 'workload': [{'kind': 'incast', 'to': 'h0', 'bytes': '1GB'}], %s}"

static const json_t *first_action(const struct rig *rig, const char *kind)
{
    const json_t *actions = rig_value(rig, "controller.actions");
    for (size_t i = 0; i < json_array_size(actions); i++)
        if (strcmp(json_string_value(json_object_get(json_array_get(actions, i), "action")),
                   kind) == 0)
            return json_array_get(actions, i);
    return NULL;
}

TEST(it_finds_a_storm_and_an_overloaded_uplink_and_the_job_gets_faster)
{
    struct rig *without = RIG_RUN_EXAMPLE("controller", "'controller.enabled': false");
    struct rig *with = RIG_RUN_EXAMPLE("controller", "%s", "");
    /* A ring of eight sends 1.75 times its size. */
    double ideal = 2e6 + 1.75 * (64 << 20) * 4178 / 4096 * 0.8;
    assert_string_equal(
        json_string_value(json_object_get(first_action(with, "quarantine"), "what")), "h9");
    assert_int_equal(
        json_integer_value(json_object_get(first_action(with, "quarantine"), "time_ns")),
        400000000);
    assert_int_equal(json_integer_value(json_object_get(first_action(with, "steer"), "time_ns")),
                     100000000);
    assert_true(rig_real(without, "jobs.0.barriers.9.time_ns") > 1.8 * ideal);
    assert_near(rig_real(with, "jobs.0.barriers.9.time_ns"), 1.05 * ideal, 0.05 * ideal);
    assert_true(rig_real(with, "jobs.0.completion_ns") <
                rig_real(without, "jobs.0.completion_ns") / 2);
    assert_true(json_is_null(rig_value(without, "controller")));
    rig_free(with);
    rig_free(without);
}

TEST(a_storm_that_never_ends_is_no_stall_while_it_may_still_help)
{
    struct rig *rig = RIG_RUN_EXAMPLE(
        "controller", "'faults.0.start': '0s', 'faults.0.end': 'never', 'workload.0.steps': 2");
    assert_string_equal(rig_text(rig, "jobs.0.status"), "complete");
    assert_string_equal(rig_text(rig, "controller.map.quarantined.0"), "h9");
    rig_free(rig);
}

TEST(its_map_has_the_last_periods_figures)
{
    struct rig *rig = RIG_RUN(INCAST(""), "'nic': {'cc': 'none'}");
    assert_int_equal(rig_figure(rig, "controller.maps"), 6);
    assert_string_equal(rig_text(rig, "controller.map.hot_spots.0.kind"), "last-hop");
    assert_string_equal(rig_text(rig, "controller.map.hot_spots.0.host"), "h0");
    assert_near(rig_real(rig, "controller.map.hot_spots.0.use"), 1, 0.001);
    assert_near(rig_real(rig, "controller.map.hot_spots.0.ecn_marks"), 12.5e6 / 4178, 1);
    assert_int_equal(rig_figure(rig, "controller.action_count"), 0);
    rig_free(rig);
}

TEST(new_thresholds_move_the_queue)
{
    struct rig *rig =
        RIG_RUN(INCAST("{'when': 'last-hop', 'action': 'ecn', 'kmin': '40KB', 'kmax': '40KB'}"),
                "'nic': {'cc': 'dctcp'}");
    assert_near(rig_real(rig, "ports.s0->h0.queue_p95_bytes"), 50000, 15000);
    /* Its peak came under the old ones. */
    assert_null(json_object_get(rig_value(rig, "ports.s0->h0.queues.0"), "kmin_bytes"));
    assert_int_equal(rig_figure(rig, "controller.action_count"), 1);
    rig_free(rig);
}

TEST(new_settings_reach_queue_pairs_that_are_running)
{
    struct rig *rig = RIG_RUN(INCAST("{'when': 'last-hop', 'action': 'nic', 'host': 'h1', 'set': "
                                     "{'pacing': {'share': 0.01}}}"),
                              "'nic': {'cc': 'pacing', 'window': '100KB'}");
    assert_near(rig_real(rig, "flows.0.goodput_bps"), 0.1e9 * 4096 / 4178, 0.01e9);
    assert_true(rig_real(rig, "flows.1.goodput_bps") > 3e9);
    assert_int_equal(rig_figure(rig, "controller.action_count"), 1);
    rig_free(rig);
}

TEST(settings_that_nothing_heeds_are_not_logged_as_changes)
{
    struct rig *rig =
        RIG_RUN(INCAST("{'when': 'last-hop', 'action': 'nic', 'set': {'hpcc': {'eta': 0.5}}}, "
                       "{'when': 'last-hop', 'action': 'ecn', 'kmin': '1KB'}"),
                "'switch': {'ecn': {'enabled': false}}");
    assert_string_equal(rig_text(rig, "controller.map.hot_spots.0.kind"), "last-hop");
    assert_int_equal(rig_figure(rig, "controller.action_count"), 0);
    rig_free(rig);
    rig_assert_refused("{'topology': {'kind': 'leaf-spine', 'leaves': 2, 'spines': 1, "
                       "'hosts_per_leaf': 1}, 'controller': {'rules': "
                       "[{'when': 'drops', 'action': 'limit', 'rate': '1G', 'rack': 'spine0'}]}}",
                       "controller.rules.0.rack", "no hosts");
}

TEST(a_racks_limit_holds_until_it_is_lifted)
{
    struct rig *rig = RIG_RUN(INCAST("{'when': 'last-hop', 'action': 'limit', 'rate': '1G'}"),
                              "'nic': {'cc': 'none', 'window': '100KB'}");
    assert_near(rig_real(rig, "workload.0.goodput_bps"), 4e9 * 4096 / 4178, 0.01e9);
    rig_free(rig);
    rig = RIG_RUN(INCAST("{'when': 'last-hop', 'action': 'limit', 'rate': '1G'}, {'when': 'calm', "
                         "'action': 'limit', 'rate': 'line'}"),
                  "'nic': {'cc': 'none', 'window': '100KB'}");
    assert_string_equal(rig_text(rig, "controller.actions.0.what"), "5 hosts of s0: 1 Gb/s");
    assert_string_equal(rig_text(rig, "controller.actions.1.what"), "5 hosts: line rate");
    assert_true(rig_real(rig, "workload.0.goodput_bps") > 5e9);
    rig_free(rig);
}

TEST(a_rule_that_cannot_work_is_refused)
{
    static const char *const cases[][3] = {
        {"'action': 'steer'", "controller.rules.0.when", "\"storm\""},
        {"'when': 'calm', 'action': 'steer'", "controller.rules.0.port", "name"},
        {"'when': 'uplink', 'action': 'quarantine'", "controller.rules.0.host", "name"},
        {"'when': 'drops', 'action': 'ecn'", "controller.rules.0", "kmin"},
        {"'when': 'drops', 'action': 'ecn', 'kmin': 9, 'port': 'h0->s0'", "controller.rules.0.port",
         "switch"},
        {"'when': 'drops', 'action': 'limit', 'rate': '1G', 'rack': 'r'", "controller.rules.0.rack",
         "s0"},
        {"'when': 'drops', 'action': 'nic', 'set': {'mtu': 1024}", "controller.rules.0.set",
         "dcqcn"},
        {"'when': 'drops', 'action': 'nic', 'set': {'hpcc': {'eta': 7}}",
         "controller.rules.0.set.hpcc.eta", "expected"}};
    RIG_ASSERT_ALL_REFUSED(
        "{'topology': {'kind': 'star', 'hosts': 2}, 'controller': {'rules': [{%s}]}}", cases)
}

RUN_TESTS(cmocka_unit_test(it_finds_a_storm_and_an_overloaded_uplink_and_the_job_gets_faster),
          cmocka_unit_test(a_storm_that_never_ends_is_no_stall_while_it_may_still_help),
          cmocka_unit_test(its_map_has_the_last_periods_figures),
          cmocka_unit_test(new_thresholds_move_the_queue),
          cmocka_unit_test(new_settings_reach_queue_pairs_that_are_running),
          cmocka_unit_test(settings_that_nothing_heeds_are_not_logged_as_changes),
          cmocka_unit_test(a_racks_limit_holds_until_it_is_lifted),
          cmocka_unit_test(a_rule_that_cannot_work_is_refused))
