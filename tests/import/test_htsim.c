#include "importing.h"

/* Two pods, each of two leaves and two spines, under two cores. */
#define TREE                                                                                \
    "Nodes 8\nTiers 3\nPodsize 4\n"                                                         \
    "Tier 0\nDownlink_speed_Gbps 100\nRadix_Down 2\nRadix_Up 2\nDownlink_Latency_ns 1000\n" \
    "Tier 1\ndownlink_speed_gbps 100\nRadix_Down 2\nRadix_Up 2\nDownlink_Latency_ns 1000\n" \
    "Tier 2\nDownlink_speed_Gbps 100\nRadix_Down 4\nBundle 2\nDownlink_Latency_ns 500\n"    \
    "Switch_Latency_ns 300\n"

TEST(a_tree_is_wired_as_there)
{
    json_t *scenario =
        imported("htsim", FILES("# no Tiers here\nNodes 8\nConnections 1\nFailures 1\n"
                                "0->7 start 2500000 size 9000\n"
                                "failure switch_type AGG switch_id 3 link_id 1\n",
                                TREE));
    assert_setting(scenario, "topology.links.7", "h7<->leaf3");
    assert_setting(scenario, "topology.links.12", "leaf2<->spine2");
    assert_setting(scenario, "topology.links.18",
                   "{'link': 'spine2<->core0', 'delay': '500ns', 'count': 2}");
    assert_setting(scenario, "topology.links.20", NULL);
    assert_setting(scenario, "faults", "[{'link': 'spine3<->core1#1', 'down': true}]");
    assert_true(has_note(scenario, "picoseconds"));
    struct rig *rig = run_imported(scenario);
    assert_int_equal(rig_figure(rig, "flows.0.start_ns"), 2500);
    /* One packet out and its ACK back, over six links and one core each. */
    assert_near(rig_figure(rig, "flows.0.fct_ns"), 2 * (5000 + 300) + 6 * (9098 + 86) * 0.08, 1);
    rig_free(rig);
}

TEST(a_matrix_alone_gets_the_smallest_fat_tree)
{
    struct rig *rig =
        run_imported(imported("htsim", FILES("Nodes 17\nConnections 1\n16->0 start 0 size 1")));
    assert_int_equal(rig->scenario.host_count, 6 * 6 * 6 / 4);
    assert_int_equal(rig->scenario.switch_count, 18 + 18 + 9);
    rig_free(rig);
}

static int64_t end_of(const struct rig *rig, int flow)
{
    const json_t *entry = json_array_get(rig_value(rig, "flows"), (size_t)flow);
    return json_integer_value(json_object_get(entry, "start_ns")) +
           json_integer_value(json_object_get(entry, "fct_ns"));
}

TEST(triggers_put_flows_in_order)
{
    struct rig *rig = run_imported(imported(
        "htsim",
        FILES("Nodes 16\nConnections 6\nTriggers 3\n"
              "0->1 id 1 start 0 size 10000 send_done_trigger 1\n"
              "2->3 id 2 start 0 size 900000 send_done_trigger 1\n"
              "4->5 id 3 trigger 1 size 10000 send_done_trigger 2\n"
              "4->6 id 4 trigger 2 size 10000 send_done_trigger 2 recv_done_trigger 3\n"
              "4->7 id 5 trigger 2 size 10000 send_done_trigger 2\n"
              "8->9 id 6 trigger 3 size 10000\n"
              "trigger id 1 barrier count 2\ntrigger id 2 multishot\ntrigger id 3 oneshot\n")));
    assert_near(rig_figure(rig, "flows.2.start_ns"), end_of(rig, 1), 1);
    assert_near(rig_figure(rig, "flows.3.start_ns"), end_of(rig, 2), 1);
    assert_near(rig_figure(rig, "flows.4.start_ns"), end_of(rig, 3), 1);
    assert_near(rig_figure(rig, "flows.5.start_ns"), end_of(rig, 3), 1);
    assert_string_equal(rig_text(rig, "status"), "complete");
    rig_free(rig);
}

#define HEAD "Nodes 8\nConnections 1\n"

TEST(mistakes_are_named_by_their_line)
{
    static const char *const cases[][3] = {
        {HEAD "0->8 start 0 size 1\n", "a:3", "from 0 to 7"},
        {HEAD "0->1 size 1\n", "a:3", "either `start` or `trigger`"},
        {HEAD "0->1 start 0 weight 1\n", "a:3", "\"weight\" has no meaning"},
        {HEAD "0->1 start 0 size\n", "a:3", "after \"size\""},
        {HEAD "0->1 start 0\n1->2 start 0\n", "Connections 1", "it holds 2"},
        {HEAD "0->1 trigger 4 size 1\n", "trigger 4", "not declared"},
        {HEAD "Triggers 1\n0->1 trigger 4\ntrigger id 4 oneshot\n", "trigger 4",
         "0 connections fire"},
        {"Nodes 9\nConnections 0\n", "a has 9 nodes", "larger topology"},
        {"Nodes 8\nFailures 1\nfailure switch_type CORE switch_id 0 link_id 0", "a:3",
         "no link upwards"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_import_refused("htsim", FILES(cases[i][0], TREE), cases[i][1], cases[i][2]);
    assert_import_refused("htsim", FILES(TREE "Radix_Down 3\n"), "a: ", "mend Radix_Up");
    assert_import_refused("htsim", FILES(TREE "Radix 3\n"), "a:20", "no key \"Radix\"");
}

RUN_TESTS(cmocka_unit_test(a_tree_is_wired_as_there),
          cmocka_unit_test(a_matrix_alone_gets_the_smallest_fat_tree),
          cmocka_unit_test(triggers_put_flows_in_order),
          cmocka_unit_test(mistakes_are_named_by_their_line))
