/* Files as people type them mean what the tidy ones do, or something says why not. */
#include "importing.h"

#define LINKS(rest) "3 1 2\n2\n0 2 " rest "\n1 2 25Gbps 2us 0\n"
#define MATRIX(line) "Nodes 4\nConnections 1\n" line "\n"
#define TIER "Downlink_speed_Gbps 100\nDownlink_Latency_ns 1000\nRadix_Down 2\n"
#define TREE(more) "Nodes 4\nTiers 2\nPodsize 4\nTier 0\n" TIER "Radix_Up 1\nTier 1\n" TIER more
#define WORKLOAD(keys, op) \
    "HYBRID_TRANSFORMER all_gpus: 4 " keys "\n1\nx -1 1 " op " 64 1 NONE 0 1 NONE 0 1\n"
#define SWITCH(fields, tables) \
    "{'PORT': {'e0': {'admin_status': 'up'}, 'e1': {'admin_status': 'up'" fields "}}" tables "}"
#define PORT(fields) SWITCH(fields, "")
#define QUEUE(scheduler, wred)                                                                 \
    SWITCH("",                                                                                 \
           ", 'QUEUE': {'e1|3': {'scheduler': 'S', 'wred_profile': 'W'}}, 'SCHEDULER': {'S': " \
           "{" scheduler "}}, 'WRED_PROFILE': {'W': {'green_max_threshold': '9000', " wred "}}")
#define WATCHDOG(rows) SWITCH("", ", 'PFC_WD': {" rows "}")

TEST(other_spellings_give_the_same_scenario)
{
    static const char *const cases[][3] = {
        {"hpcc", LINKS("100Gbps 1000ns 0.01"), LINKS("100 Gbps 1 µs 1 %")},
        {"hpcc", LINKS("100Gbps 1000ns 0.01"), LINKS("\t1e2gbps\u00a01e-3ms\t1e-2 # far\r\n\r")},
        {"hpcc", "CC_MODE 3\nU_TARGET 0.9\nRATE_AI 50Mb/s\nFLOW_FILE f\nKMIN 9",
         "cc_mode 3\nU_Target 90%\nrate_ai 50 Mb/s\nflow_file f\nkmin 9"},
        {"htsim", MATRIX("0->1 start 0 size 2000"), MATRIX("0->1 SIZE 2e3 Start 0")},
        {"htsim", "Nodes 4\nFailures 1\nfailure switch_type AGG switch_id 0 link_id 0",
         "NODES 4\nfailures 1\nFailure Switch_Type agg switch_id 0 link_id 0"},
        {"aicb", WORKLOAD("ep: 2", "ALLTOALL_EP"), WORKLOAD("ep:2", "AllToAll_ep")},
        {"aicb", WORKLOAD("ep: 2", "ALLTOALL_EP"), WORKLOAD("EP = 2 vpp: 8", "ALLTOALL_EP")},
        {"aicb", WORKLOAD("ep: 2", "ALLTOALL_EP"), WORKLOAD("ep 2 pp_comm 5", "ALLTOALL_EP")},
        {"aicb", "MICRO\n1\nx -1 1 NONE 0 1 NONE 0 1 ALLREDUCE 64 1",
         "micro\n1\nx -1 1 none 0 1 none 0 1 allreduce 64 1"},
        {"sonic", PORT(", 'speed': '25000'"),
         "# by hand\n{'port': {'e0': {'Admin-Status': 'UP'}, /* slow */\n"
         " 'e1': {'admin_status': 'Up', 'SPEED': 2.5e4,},}}"},
        {"sonic", QUEUE("'type': 'STRICT'", "'ecn': 'ecn_all', 'wred_green_enable': 'true'"),
         QUEUE("'type': 'strict'", "'ecn': 'ECN_ALL', 'wred_green_enable': 'True'")},
        {"sonic", WATCHDOG("'GLOBAL': {'POLL_INTERVAL': '7'}, 'e0': {'action': 'alert'}"),
         WATCHDOG("'global': {'poll_interval': '7'}, 'e0': {'action': 'Alert'}")},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *tidy = imported(cases[i][0], FILES(cases[i][1]));
        json_t *typed = imported(cases[i][0], FILES(cases[i][2]));
        if (!json_equal(tidy, typed))
            fail_msg("%s gave %s", cases[i][2], json_dumps(typed, 0));
        json_decref(tidy);
        json_decref(typed);
    }
}

TEST(what_the_other_tool_lets_pass_is_noted)
{
    static const struct {
        const char *format, *file, *note, *path, *value;
    } cases[] = {
        {"hpcc", "CC_MOD 3", "\"CC_MOD\" is not read; did you mean \"CC_MODE\"?", "nic.cc",
         "dcqcn"},
        {"hpcc", "CC_MODE 1\ncc_mode 7", "CC_MODE is given twice", "nic.cc", "timely"},
        {"htsim", MATRIX("0->1 size 1 start 0 size 2"), "size is given twice", "workload.0.bytes",
         "2"},
        {"htsim", TREE("Downlink_speed_Gbps 25"), "Downlink_speed_Gbps is given twice",
         "topology.links.4.rate", "25G"},
        {"aicb", WORKLOAD("ep: 4 ep: 2", "ALLTOALL_EP"), "ep is given twice", "workload.0.ranks",
         "['h0', 'h1']"},
        {"aicb", WORKLOAD("ep: 2 model_paralel_NPU_group: 2", "ALLTOALL_EP"),
         "did you mean \"model_parallel_NPU_group\"?", "workload.0.ranks", "['h0', 'h1']"},
        {"sonic", PORT(", 'sped': '25000'"), "did you mean \"speed\"?", "topology.rate", "100G"},
        {"sonic", SWITCH("", ", 'PFCWD': {}"), "did you mean \"PFC_WD\"?", "switch.pfc.watchdog",
         NULL},
        {"sonic", SWITCH("", ", 'CABLE_LENGTH': {'AZURE': {'E1': '40m'}}"), "E1 is not the port e1",
         "topology.delay", "25ns"},
        {"sonic", WATCHDOG("'E0': {}"), "not among the ports: E0.", "switch.pfc.watchdog.enabled",
         "false"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *scenario = imported(cases[i].format, FILES(cases[i].file));
        if (!has_note(scenario, cases[i].note))
            fail_msg("no note says %s", cases[i].note);
        assert_setting(scenario, cases[i].path, cases[i].value);
        json_decref(scenario);
    }
}

TEST(the_rest_is_refused_with_its_cause)
{
    static const char *const cases[][4] = {
        {"hpcc", LINKS("100GB 1us 0"), "a:3: expected a rate", "\"100GB\"; a capital B is bytes"},
        {"hpcc", LINKS("100 GB/s 1us 0"), "a:3: expected a rate", "\"100GB/s\""},
        {"hpcc", "CC_MODE 1\nThis is mine", "a:2", "begin a comment with #"},
        {"htsim", MATRIX("0->1 start 0 szie 1"), "a:3", "did you mean \"size\"?"},
        {"htsim", "Nodes 4\nConections 0", "a:2", "did you mean \"Connections\"?"},
        {"htsim", "Nodes 16 000\nConnections 0", "a:1", "\"000\" is a word too many"},
        {"htsim", TREE("Bundel 2"), "a:13", "did you mean \"Bundle\"?"},
        {"aicb", "MICRO\n1 000", "a:2", "\"000\" is a word too many"},
        {"aicb", WORKLOAD("ep:two", "NONE"), "a:1", "found \"two\""},
        {"sonic", "{'PORTS': {}}", "a: it has no table", "did you mean \"PORT\"?"},
        {"sonic", "{'PORT': {'e0': {'admin_status': 'on'}}}", "PORT|e0: admin_status",
         "down or up"},
        {"sonic", QUEUE("'type': 'SP'", "'ecn': 'ecn_all'"), "SCHEDULER|S: type", "WRR or STRICT"},
        {"sonic", QUEUE("'type': 'WRR'", "'ecn': 'all'"), "WRED_PROFILE|W: ecn", "ecn_all"},
        {"sonic", PORT(", 'mtu': '1500', 'mtu': '9100'"), "a:1:", "once"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_import_refused(cases[i][0], FILES(cases[i][1]), cases[i][2], cases[i][3]);
}

RUN_TESTS(cmocka_unit_test(other_spellings_give_the_same_scenario),
          cmocka_unit_test(what_the_other_tool_lets_pass_is_noted),
          cmocka_unit_test(the_rest_is_refused_with_its_cause))
