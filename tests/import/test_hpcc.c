#include "importing.h"

/* Switches 0 and 3 are numbered among the hosts. */
#define TWO_RACKS                                                                \
    "6 2 5\n0 3\n0 1 25Gbps 0.001ms 0\n2 0 25Gbps 1000ns 0\n0 3 100Gbps 2us 0\n" \
    "3 4 25Gbps 1us 0\n3 5 25Gbps 1us 0\n"
#define MAPS                                         \
    "KMAX_MAP 2 25000000000 400 100000000000 1600\n" \
    "KMIN_MAP 2 25000000000 100 100000000000 400\n"  \
    "PMAX_MAP 2 25000000000 0.2 100000000000 0.5\n"
#define ONE_FLOW "1\n1 5 3 100 1000000 2\n"

TEST(nodes_keep_their_numbers_and_packets_their_size)
{
    json_t *scenario = imported("hpcc", FILES(ONE_FLOW, "CC_MODE 0\nHAS_WIN 0\n" MAPS, TWO_RACKS));
    assert_setting(scenario, "topology.switches", "['s0', 's3']");
    assert_setting(scenario, "topology.links.2",
                   "{'link': 's0<->s3', 'rate': '100G', 'delay': '2us'}");
    struct rig *rig = run_imported(scenario);
    assert_string_equal(rig_text(rig, "flows.0.from"), "h1");
    assert_string_equal(rig_text(rig, "flows.0.to"), "h5");
    /* 82 B on each packet, and a RETH on the first. */
    assert_int_equal(rig_figure(rig, "ports.s3->h5.tx_frames"), 1000);
    assert_int_equal(rig_figure(rig, "ports.s3->h5.tx_bytes"), 1000 * 1082 + 16);
    assert_int_equal(rig_figure(rig, "ports.s3->h4.tx_frames"), 0);
    rig_free(rig);
}

TEST(thresholds_go_by_a_ports_rate)
{
    json_t *scenario = imported("hpcc", FILES(TWO_RACKS, MAPS));
    assert_setting(scenario, "switch.ecn", "{'kmin': '100KB', 'kmax': '400KB', 'pmax': 0.2}");
    assert_setting(scenario, "ports",
                   "{'s0->s3': {'ecn': {'kmin': '400KB', 'kmax': '1600KB', 'pmax': 0.5}},"
                   " 's3->s0': {'ecn': {'kmin': '400KB', 'kmax': '1600KB', 'pmax': 0.5}}}");
    json_decref(scenario);

    scenario = imported("hpcc", FILES("3 1 2\n2\n0 2 400Gbps 1us 0\n1 2 400Gbps 1us 0\n", MAPS));
    assert_setting(scenario, "switch.ecn", "{'kmin': '1600KB', 'kmax': '6400KB', 'pmax': 0.5}");
    assert_true(has_note(scenario, "lack 400 Gb/s"));
    json_decref(scenario);
}

TEST(the_window_is_that_of_the_longest_path)
{
    /* 8 us of delay, and 320 + 80 + 320 ns of sending; at 25G and at 40 Mb/s. */
    json_t *scenario =
        imported("hpcc", FILES(TWO_RACKS, "CC_MODE 3\nVAR_WIN 1\nRATE_AI 40Mb/s\n"
                                          "U_TARGET 0.9\nMI_THRESH 0\nINT_MULTI 4\n"));
    assert_setting(scenario, "nic.window", "27250");
    assert_setting(
        scenario, "nic.hpcc",
        "{'eta': 0.9, 'max_stage': 0, 'additive': 44, 'min_rate': '100M', 'base_rtt': '8720ns'}");
    assert_true(has_note(scenario, "INT_MULTI"));
    json_decref(scenario);

    scenario = imported("hpcc",
                        FILES(TWO_RACKS, "GLOBAL_T 0\nVAR_WIN 1\nACK_HIGH_PRIO 1\nFAST_REACT 1\n"));
    assert_setting(scenario, "nic.window", "bdp");
    assert_true(has_note(scenario, "VAR_WIN") && has_note(scenario, "ACK_HIGH_PRIO"));
    assert_false(has_note(scenario, "FAST_REACT"));
    json_decref(scenario);
}

TEST(times_count_from_the_second_of_the_first_flow)
{
    json_t *scenario = imported(
        "hpcc",
        FILES("2\n1 5 4 100 3000 2.000000123\n2 4 3 100 5 3.5\n9 9 9 9 9 9\nFirst line: prose\n",
              TWO_RACKS,
              "SIMULATOR_STOP_TIME 4.00\nLINK_DOWN 250 3 0\nL2_BACK_TO_ZERO 1\nL2_CHUNK_SIZE "
              "4000\n"));
    assert_setting(scenario, "workload",
                   "[{'kind': 'flow', 'from': 'h1', 'to': 'h5', 'bytes': '3KB', 'start': '123ns',"
                   "  'dscp': 32, 'message': '4KB'},"
                   " {'kind': 'flow', 'from': 'h2', 'to': 'h4', 'bytes': 5, 'start': '1500ms',"
                   "  'message': '4KB'}]");
    assert_setting(scenario, "switch.pfc.priorities", "[3, 4]");
    assert_setting(scenario, "nic.recovery", "go-back-0");
    assert_setting(scenario, "stop", "2s");
    assert_setting(scenario, "faults", "[{'link': 's3<->s0', 'down': true, 'start': '250us'}]");
    assert_true(has_note(scenario, "beyond its count of 2"));
    json_decref(scenario);
}

TEST(flows_come_in_three_dialects)
{
    static const char *const cases[][3] = {
        {"1\n1 2 3 5000 0.25\n", "LB_MODE 0\n", "5KB"},
        {"1\n1 2 3 70 0.25 9.5\n", "PACKET_PAYLOAD_SIZE 500\n", "35KB"},
        {"1\n1 2 3 70 1 9.25\n", "KMIN 40\n", "70KB"},
        {"1\n1 2 3 70 1 9.25\n", "CC_MODE 1\n", "1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *scenario = imported("hpcc", FILES(cases[i][0], cases[i][1]));
        assert_setting(scenario, "workload.0.bytes", cases[i][2]);
        json_decref(scenario);
    }
    assert_import_refused("hpcc", FILES("1\n1 2 3 70 1 9.25\n"), "a: ", "give its config too");
}

TEST(topologies_come_in_four)
{
    static const char *const headers[] = {"3 1 2", "3 1 1 2", "3 1 1 2 25000000000 25000000000"};
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        char text[200];
        snprintf(text, sizeof(text), "%s\r\n2\r\n0 2 25000000000.0 1us 0.01\r\n1\t2 25Gbps 1us 0",
                 headers[i]);
        json_t *scenario = imported("hpcc", FILES(text));
        assert_setting(scenario, "topology",
                       "{'kind': 'graph', 'rate': '25G', 'delay': '1us', 'switches': ['s2'],"
                       " 'links': ['h0<->s2', 'h1<->s2']}");
        assert_setting(scenario, "faults", "[{'link': 'h0<->s2', 'loss': 0.01, 'only': 'roce'}]");
        json_decref(scenario);
    }
    json_t *scenario =
        imported("hpcc", FILES("6 2 2 2 7 H100\n2 3 4 5\n0 2 1440Gbps 25ns 0\n0 3 1440Gbps 25ns 0\n"
                               "1 2 1440Gbps 25ns 0\n1 3 1440Gbps 25ns 0\n0 4 400Gbps 1us 0\n"
                               "1 4 400Gbps 1us 0\n1 5 400Gbps 1us 0\n"));
    assert_setting(scenario, "topology.scale_up", "{'bandwidth': '360GB/s', 'latency': '50ns'}");
    assert_setting(scenario, "topology.links", "['h0<->s4', 'h1<->s4']");
    assert_true(has_note(scenario, "several links"));
    struct rig *rig = run_imported(scenario);
    assert_string_equal(rig_text(rig, "flows.0.via"), "scale-up");
    rig_free(rig);
}

TEST(a_distribution_becomes_arrivals)
{
    struct rig *rig = run_imported(imported("hpcc", FILES("0 0\n2000 0\n2000 100\n", TWO_RACKS)));
    assert_int_equal(rig_figure(rig, "totals.delivered_bytes"), 1000 * 2000);
    rig_free(rig);
}

TEST(mistakes_are_named_by_their_line)
{
    static const char *const cases[][3] = {
        {"1\n1 3 3 100 1000 2\n", "b:2", "node 3 is not a host"},
        {"1\n1 1 3 100 1000 2\n", "b:2", "sends to itself"},
        {"2\n\n1 2 3 100 1000 2\n", "b:3", "ends after 1 of its 2"},
        {"1\n1 2 8 100 1000 2\n", "b:2", "a priority, from 0 to 7"},
        {"1\n1 2 3 100 1000 2,5\n", "b:2", "found \"2,5\""},
        {"CC_MODE three\n", "b:1", "a whole number"},
        {"CC_MODE 3 HAS_WIN 1\n", "b:1", "a line of its own"},
        {"KMIN_MAP 2 25000000000 100\n", "b:1", "after \"100\""},
        {"from,to\n", "b:1", "none of HPCC's files"},
        {TWO_RACKS, "a and b", "both topologies"},
        {"\n# nothing\n", "b:", "empty"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_import_refused("hpcc", FILES(TWO_RACKS, cases[i][0]), cases[i][1], cases[i][2]);
    assert_import_refused("hpcc", FILES("3 1 2\n2\n0 1 1Gbps 1us 0\n"), "a:3", "joins a switch");
    assert_import_refused("hpcc", FILES("3 1 2\n2\n0 3 1Gbps 1us 0\n"), "a:3", "from 0 to 2");
    assert_import_refused("hpcc", FILES(ONE_FLOW, "SIMULATOR_STOP_TIME 1\n"), "b:", "raise it");
}

#define GAPS \
    "'topology': {'kind': 'graph', 'gaps': true, 'switches': 1, 'links': ['h7<->s0', 'h2<->s0']}"

TEST(hosts_in_gaps_do_not_exist)
{
    rig_assert_refused("{" GAPS ", 'workload': [{'kind': 'incast', 'to': 'h1', 'bytes': 1}]}",
                       "no host \"h1\"", "h2 to h7, with gaps");
    struct rig *rig = RIG_RUN("{" GAPS ", 'stop': '1ms', 'background': {'fan_in': 1, 'to': 'h7'}}");
    assert_true(rig_figure(rig, "ports.h8->s0.tx_frames") > 0);
    rig_free(rig);
}

TEST(any_payload_survives_loss)
{
    static const char *const ways[][2] = {{"write", "go-back-n"},
                                          {"read", "go-back-n"},
                                          {"send", "selective"},
                                          {"read", "selective"}};
    for (size_t i = 0; i < 2 * COUNT_OF(ways); i++) {
        struct rig *rig = RIG_RUN("{" GAPS ", 'nic': {'payload': %d, 'recovery': '%s'}, 'faults': "
                                  "[{'link': 'h2->s0', 'drop': [3, 20]}],"
                                  " 'workload': [{'kind': 'flow', 'from': 'h2', 'to': 'h7', "
                                  "'bytes': 500001, 'message': 70001, 'op': '%s'}]}",
                                  i % 2 ? 9000 : 1000, ways[i / 2][1], ways[i / 2][0]);
        assert_int_equal(rig_figure(rig, "totals.drops"), 2);
        assert_int_equal(rig_figure(rig, "totals.delivered_bytes"), 500001);
        assert_string_equal(rig_text(rig, "status"), "complete");
        rig_free(rig);
    }
    static const char *const cases[][3] = {{"1001", "nic.payload", "try 1000"},
                                           {"9200", "switch.max_frame", "nic.payload"}};
    RIG_ASSERT_ALL_REFUSED(
        "{" GAPS
        ", 'nic': {'payload': %s}, 'workload': [{'kind': 'incast', 'to': 'h2', 'bytes': 1}]}",
        cases);
}

RUN_TESTS(cmocka_unit_test(nodes_keep_their_numbers_and_packets_their_size),
          cmocka_unit_test(thresholds_go_by_a_ports_rate),
          cmocka_unit_test(the_window_is_that_of_the_longest_path),
          cmocka_unit_test(times_count_from_the_second_of_the_first_flow),
          cmocka_unit_test(flows_come_in_three_dialects), cmocka_unit_test(topologies_come_in_four),
          cmocka_unit_test(a_distribution_becomes_arrivals),
          cmocka_unit_test(mistakes_are_named_by_their_line),
          cmocka_unit_test(hosts_in_gaps_do_not_exist), cmocka_unit_test(any_payload_survives_loss))
