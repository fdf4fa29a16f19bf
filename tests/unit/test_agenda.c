/* The order of a workload's items: `after`, `background`, and commands. */
#include "fabric/agenda.h"
#include "rig.h"

#define STAR(hosts) "'topology': {'kind': 'star', 'hosts': " #hosts "}"

/* clang-format off */
/* A raw frame takes 1 µs on a link, and 4 µs from its start to its arrival. */
#define AT_10G "'topology': {'kind': 'star', 'hosts': 4, 'rate': '10G'}"
#define FRAMES(fields) "{'kind': 'raw', 'size': 1226, " fields "}"
#define FLOW(fields) "{'kind': 'flow', 'bytes': 4080, " fields "}"
#define ORDERED(items) "{" AT_10G ", 'workload': [" items "]}"
#define COMMAND(fields) "{'kind': 'command', 'host': 'h0', 'run': 'true', " fields "}"

/* 4,080 + 98 B there and 86 B back, over two links each way. */
#define FLOW_TIME_NS (2 * 0.8 * (4178 + 86) + 4 * 1000)

TEST(an_item_counts_its_times_from_the_end_of_its_last_predecessor)
{
    for (uint32_t workers = 1; workers <= 3; workers += 2) {
        struct rig *rig = rig_run(rig_build(workers, ORDERED(
            FRAMES("'name': 'd', 'from': 'h1', 'to': 'h0', 'after': 'c', "
                   "'start': '1us', 'end': '8us'") ","
            FRAMES("'name': 'a', 'from': 'h1', 'to': 'h0', 'frames': 10") ","
            FRAMES("'name': 'b', 'from': 'h2', 'to': 'h3', 'frames': 30") ","
            FLOW("'name': 'c', 'from': 'h1', 'to': 'h0', 'after': ['b', 'a'], 'start': '5us'") ","
            FLOW("'name': 'e', 'from': 'h2', 'to': 'h3', 'after': 'd'"))));
        assert_string_equal(rig_text(rig, "status"), "complete");
        assert_int_equal(rig_figure(rig, "flows.c.start_ns"), 35000);
        assert_near(rig_figure(rig, "flows.c.fct_ns"), FLOW_TIME_NS, 1);
        assert_near(rig_figure(rig, "workload.c.time_ns"), FLOW_TIME_NS, 1);
        assert_near(rig_figure(rig, "flows.d.start_ns"), 35000 + FLOW_TIME_NS + 1000, 1);
        assert_int_equal(rig_figure(rig, "flows.d.frames"), 7);
        assert_near(rig_figure(rig, "flows.e.start_ns"), 35000 + FLOW_TIME_NS + 8000, 1);
        rig_free(rig);
    }
}

TEST(a_released_flow_takes_its_turn_among_those_that_wait_for_their_start)
{
    struct rig *rig = RIG_RUN(ORDERED(
        FRAMES("'name': 'a', 'from': 'h2', 'to': 'h3', 'frames': 10") ","
        FLOW("'from': 'h1', 'to': 'h0', 'start': '100us'") ","
        FLOW("'from': 'h1', 'to': 'h0', 'start': '300us'") ","
        FLOW("'from': 'h1', 'to': 'h0', 'after': 'a', 'start': '190us'") ","
        FLOW("'from': 'h1', 'to': 'h0', 'after': 'a'")));
    static const picos starts[] = {100, 300, 200, 10};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        const struct flow *flow = &rig->fabric.flows[i];
        assert_int_equal(flow->start, starts[i] * MICROSECOND);
        assert_near(to_nanoseconds(flow->ended - flow->start), FLOW_TIME_NS, 1);
    }
    assert_int_equal(rig->fabric.flows_by_start[0]->start, 300 * MICROSECOND);
    rig_free(rig);
}

TEST(all_that_comes_after_a_failure_is_skipped)
{
    struct rig *rig = RIG_RUN(
        "{" AT_10G ", 'faults': [{'link': 'h1->s0', 'down': true}], 'workload': ["
        FLOW("'name': 'a', 'from': 'h1', 'to': 'h0', 'message': 1024") ","
        FLOW("'name': 'b', 'from': 'h2', 'to': 'h0'") ","
        FLOW("'name': 'c', 'from': 'h2', 'to': 'h0', 'after': ['a', 'b']") ","
        FRAMES("'name': 'd', 'from': 'h2', 'to': 'h0', 'frames': 1, 'after': 'c'") "]}");
    assert_string_equal(rig_text(rig, "status"), "failed");
    assert_string_equal(rig_text(rig, "flows.b.status"), "complete");
    assert_string_equal(rig_text(rig, "flows.c.status"), "skipped");
    assert_string_equal(rig_text(rig, "flows.d.reason"), "\"a\" failed");
    assert_true(json_is_null(rig_value(rig, "flows.d.start_ns")));
    assert_int_equal(rig_figure(rig, "ports.h2->s0.tx_frames"), 1);
    assert_true(rig_warns(rig, "item_skipped") && !rig_warns(rig, "flow_stalled"));
    rig_free(rig);
}

#define BACKGROUND \
    FRAMES("'name': 'noise', 'from': 'h2', 'to': 'h3', 'background': true") "," \
    "{'kind': 'flow', 'name': 'bulk', 'from': 'h2', 'to': 'h3', 'bytes': '1GB', 'background': true}"

TEST(the_run_ends_with_its_foreground)
{
    struct rig *rig = RIG_RUN(ORDERED(BACKGROUND "," FLOW("'from': 'h1', 'to': 'h0'")));
    assert_string_equal(rig_text(rig, "status"), "complete");
    assert_near(rig_figure(rig, "time_ns"), FLOW_TIME_NS, 1);
    assert_string_equal(rig_text(rig, "flows.noise.status"), "stopped");
    assert_string_equal(rig_text(rig, "flows.bulk.status"), "stopped");
    assert_int_equal(json_array_size(rig->warnings), 0);
    rig_free(rig);

    rig = RIG_RUN(ORDERED(BACKGROUND "," FRAMES("'from': 'h1', 'to': 'h0', 'frames': 10")));
    assert_int_equal(rig_figure(rig, "time_ns"), 9000 + 4000);
    assert_int_equal(rig_figure(rig, "flows.2.delivered_frames"), 10);
    rig_free(rig);

    rig = RIG_RUN(ORDERED(FLOW("'from': 'h1', 'to': 'h0', 'background': true")));
    assert_string_equal(rig_text(rig, "flows.0.status"), "complete");
    rig_free(rig);
}

TEST(an_endless_background_does_not_keep_a_lost_cause_going)
{
    struct rig *rig = RIG_RUN(
        "{" AT_10G ", 'faults': [{'link': 'h1->s0', 'drop': [10]}], 'workload': ["
        BACKGROUND "," FRAMES("'from': 'h1', 'to': 'h0', 'frames': 10") "]}");
    assert_string_equal(rig_text(rig, "status"), "complete");
    assert_int_equal(rig_figure(rig, "flows.2.delivered_frames"), 9);
    rig_free(rig);

    rig = RIG_RUN("{" AT_10G ", 'nic': {'retries': 'unlimited', 'timeout': '50us'}, "
        "'faults': [{'link': 'h1->s0', 'down': true}], 'workload': ["
        FRAMES("'from': 'h2', 'to': 'h3', 'background': true") ","
        FLOW("'name': 'a', 'from': 'h1', 'to': 'h0'") ","
        FRAMES("'name': 'b', 'from': 'h1', 'to': 'h0', 'frames': 1, 'after': 'a'") "]}");
    assert_string_equal(rig_text(rig, "flows.a.status"), "stalled");
    assert_string_equal(rig_text(rig, "flows.b.waiting_for"), "the end of \"a\"");
    rig_free(rig);
}

TEST(the_driver_ends_a_command_and_so_releases_or_skips_what_follows)
{
    struct rig *rig = rig_build(1, ORDERED(
        COMMAND("'name': 'good'") "," COMMAND("'name': 'bad'") ","
        FLOW("'name': 'a', 'from': 'h1', 'to': 'h0', 'after': 'good'") ","
        COMMAND("'after': 'a', 'start': '1ms'") "," COMMAND("'after': 'bad'")));
    struct fabric *fabric = &rig->fabric;
    assert_int_equal(agenda_state_of(fabric, 0), ITEM_RELEASED);
    agenda_end_command(fabric, 0, true, 7 * MICROSECOND);
    agenda_end_command(fabric, 1, false, 7 * MICROSECOND);
    assert_int_equal(agenda_state_of(fabric, 3), ITEM_WAITS);
    assert_int_equal(agenda_state_of(fabric, 4), ITEM_SKIPPED);
    rig_run(rig);
    assert_string_equal(rig_text(rig, "status"), "failed");
    assert_int_equal(agenda_state_of(fabric, 3), ITEM_RELEASED);
    assert_near(to_nanoseconds(agenda_start_of(fabric, 3)), 7000 + FLOW_TIME_NS + 1e6, 1);
    assert_false(agenda_is_done(fabric));
    agenda_end_command(fabric, 3, true, 2 * MILLISECOND);
    assert_true(agenda_is_done(fabric));
    rig_free(rig);
}

TEST(an_order_that_cannot_be_kept_is_refused)
{
    static const char *const cases[][3] = {
        {ORDERED(COMMAND("'after': 'x'")), "workload.0.after", "no item is named"},
        {ORDERED(COMMAND("'after': [1]")), "workload.0.after", "a list of names"},
        {ORDERED(COMMAND("'name': 'a', 'after': 'a'")), "workload.0.after", "cycle"},
        {ORDERED(COMMAND("'after': 'a'") "," COMMAND("'name': 'a', 'after': 'b'") ","
                 COMMAND("'name': 'b', 'after': 'a'")), ".after: \"", "cycle"},
        {ORDERED(COMMAND("'name': 'a'") "," COMMAND("'name': 'a'") "," COMMAND("'after': 'a'")),
         "workload.2.after", "workload.0 and workload.1"},
        {ORDERED(FRAMES("'name': 'a', 'to': 'h0'") "," COMMAND("'after': 'a'")),
         "workload.1.after", "give workload.0 `frames`"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        rig_assert_refused(cases[i][0], cases[i][1], cases[i][2]);
    rig_free(rig_build(1, ORDERED(COMMAND("'name': 'a'") "," COMMAND("'name': 'a'"))));
}

#define ON_HOSTS(fields) \
    "{" STAR(7) ", 'hosts': {'h5': {'attach': 'pcap:'}, 'h6': {'attach': 'pcap:', 'address': " \
    "'10.0.0.6'}}, 'workload': [{'kind': 'command', " fields "}]}"

TEST(a_command_gives_a_namespace_to_each_modelled_host_that_it_needs)
{
    struct rig *rig = rig_build(
        1, ON_HOSTS("'host': 'h0', 'run': 'x {h1} ${h3} ${h9} {h} {h6}', 'wait_for': 'h2:65535'"));
    for (uint32_t host = 0; host < 7; host++)
        assert_int_equal(rig->scenario.hosts[host].namespace.kind,
                         host <= 2 ? NAMESPACE_NEW : NAMESPACE_AUTOMATIC);
    assert_int_equal(rig->scenario.items[0].command.wait_host, 2);
    assert_int_equal(rig->scenario.items[0].command.wait_port, 65535);
    rig_free(rig);
}

TEST(a_command_that_cannot_run_is_refused)
{
    static const char *const cases[][3] = {
        {ON_HOSTS("'host': 'h5', 'run': 'x'"), "workload.0.host", "no `attach`"},
        {ON_HOSTS("'host': ['h0'], 'run': 'x'"), "workload.0.host", "one host"},
        {ON_HOSTS("'host': 'h0', 'run': ' '"), "workload.0.run", "empty"},
        {ON_HOSTS("'host': 'h0', 'run': 'x {h7}'"), "workload.0.run", "h0 to h6"},
        {ON_HOSTS("'host': 'h0', 'run': 'x {h5}'"), "workload.0.run", "hosts.h5.address"},
        {ON_HOSTS("'host': 'h0', 'run': 'x', 'wait_for': 'h1'"), "0.wait_for", "1 to 65535"},
        {ON_HOSTS("'host': 'h0', 'run': 'x', 'wait_for': 'h1:65536'"), "0.wait_for", "1 to 65535"},
        {ON_HOSTS("'host': 'h0', 'run': 'x', 'wait_for': 'h6:1'"), "0.wait_for", "no `attach`"},
        {ON_HOSTS("'host': 'h0', 'run': 'x', 'dscp': 8"), "workload.0.dscp", "unknown key"},
        {"{" STAR(2) ", 'switch': {'max_frame': 1514}, 'workload': [" COMMAND("'name': 'a'") "]}",
         "switch.max_frame", "lower nic.mtu"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        rig_assert_refused(cases[i][0], cases[i][1], cases[i][2]);
}
/* clang-format on */

RUN_TESTS(cmocka_unit_test(an_item_counts_its_times_from_the_end_of_its_last_predecessor),
          cmocka_unit_test(a_released_flow_takes_its_turn_among_those_that_wait_for_their_start),
          cmocka_unit_test(all_that_comes_after_a_failure_is_skipped),
          cmocka_unit_test(the_run_ends_with_its_foreground),
          cmocka_unit_test(an_endless_background_does_not_keep_a_lost_cause_going),
          cmocka_unit_test(the_driver_ends_a_command_and_so_releases_or_skips_what_follows),
          cmocka_unit_test(an_order_that_cannot_be_kept_is_refused),
          cmocka_unit_test(a_command_gives_a_namespace_to_each_modelled_host_that_it_needs),
          cmocka_unit_test(a_command_that_cannot_run_is_refused))
