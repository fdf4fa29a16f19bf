#include "importing.h"

#define UP "'admin_status': 'up', 'mtu': '1500', 'speed'"
#define PORTS                                                                                \
    "{'PORT': {'Ethernet12': {" UP ": '25000'}, 'Ethernet4': {" UP ": '100000'},"            \
    "          'Ethernet8': {" UP ": 100000}, 'Ethernet0': {'speed': '100000'}},"            \
    " 'CABLE_LENGTH': {'X': {'Ethernet4': '5m', 'Ethernet8': '5m', 'Ethernet12': '300m'}}, " \
    "'NTP': {}}"

/* DSCP 40 is class 9, which has queue 5 and group 3. */
#define PORT_MAPS \
    "{'tc_to_queue_map': 'Q', 'tc_to_pg_map': '[TC_TO_PRIORITY_GROUP_MAP|G]', 'pfc_enable': "
#define QOS                                                                                       \
    "{'DSCP_TO_TC_MAP': {'D': {'40': '9', '26': '1'}}, 'TC_TO_QUEUE_MAP': {'Q': {'9': '5', '1': " \
    "'1'}},"                                                                                      \
    " 'TC_TO_PRIORITY_GROUP_MAP': {'G': {'9': '3'}},"                                             \
    " 'PORT_QOS_MAP': {'global': {'dscp_to_tc_map': 'D'}, 'Ethernet4': " PORT_MAPS "'3'},"        \
    "     'Ethernet8': " PORT_MAPS "['3']}, 'Ethernet12': " PORT_MAPS "'3'}},"                    \
    " 'SCHEDULER': {'S': {'type': 'STRICT'}, 'W': {'type': 'DWRR', 'weight': '20', 'pir': '1'}}," \
    " 'WRED_PROFILE': {'R': {'ecn': 'ecn_green', 'wred_green_enable': 'true', "                   \
    "'green_min_threshold': '9000',"                                                              \
    "     'green_max_threshold': '50000', 'green_drop_probability': '7', 'red_max_threshold': "   \
    "'1'}},"                                                                                      \
    " 'QUEUE': {'Ethernet4,Ethernet8|5': {'wred_profile': 'R', 'scheduler': 'W'},"                \
    "     'host|Asic0|Ethernet12|6-7': {'scheduler': 'S'}},"                                      \
    " 'PFC_WD': {'GLOBAL': {'POLL_INTERVAL': '100'}, 'Ethernet12': {'action': 'forward', "        \
    "'detection_time': '400'}}}"
#define BUFFERS(egress)                                                                         \
    "{'BUFFER_POOL': {'in': {'type': 'ingress', 'size': '1000000'}, 'out': {'type': 'egress', " \
    "'size': '" egress "'}},"                                                                   \
    " 'BUFFER_PROFILE': {'own': {'pool': 'in', 'xoff': '70000', 'dynamic_th': '-2'}, 'lossy': " \
    "{'pool': 'out', 'dynamic_th': '3'}},"                                                      \
    " 'BUFFER_PG': {'Ethernet12|3-4': {'profile': 'own'}, 'Ethernet4|3': {'profile': 'NULL'}}," \
    " 'BUFFER_QUEUE': {'Ethernet4|0-2': {'profile': 'lossy'}}}"
#define LOOKUP \
    "# speed cable size xon xoff threshold xon_offset\n100000 5m 1248 1248 20000 -2 2496\n"

TEST(ports_keep_their_numbers_speeds_and_cables)
{
    json_t *scenario = imported("sonic", FILES(PORTS));
    assert_setting(
        scenario, "topology",
        "{'kind': 'graph', 'rate': '100G', 'delay': '25ns', 'gaps': true, 'switches': ['s0'],"
        " 'links': ['h4<->s0', 'h8<->s0', {'link': 'h12<->s0', 'rate': '25G', 'delay': "
        "'1500ns'}]}");
    assert_setting(scenario, "nic", "{'mtu': 1024, 'dscp': 26}");
    assert_true(has_note(scenario, "carried over: NTP.") && has_note(scenario, "stock classes"));
    struct rig *rig = run_imported(scenario);
    assert_true(rig_warns(rig, "workload_is_lossy"));
    assert_true(rig_figure(rig, "totals.drops") > 0);
    rig_free(rig);

    scenario = imported(
        "sonic", FILES("{'PORT': {'Eth1/10': {" UP ": '10000'}, 'Eth1/9': {" UP ": '1000'}}}"));
    assert_setting(scenario, "topology.rate", "1G");
    assert_setting(scenario, "topology.links", "['h0<->s0', {'link': 'h1<->s0', 'rate': '10G'}]");
    json_decref(scenario);
}

TEST(a_priority_has_the_number_of_its_queue)
{
    json_t *scenario = imported("sonic", FILES(QOS, PORTS));
    assert_setting(scenario, "switch.classes.dscp.40", "5");
    assert_setting(scenario, "switch.classes.dscp.48", "0");
    assert_setting(scenario, "switch.pfc.priorities", "[5]");
    assert_setting(scenario, "switch.ecn",
                   "{'priorities': [5], 'kmin': '9KB', 'kmax': '50KB', 'pmax': '7%', 'action': "
                   "'mark', 'non_ect': 'drop'}");
    assert_setting(scenario, "switch.scheduler",
                   "{'strict': [], 'weights': [1, 1, 1, 1, 1, 20, 1, 1]}");
    assert_setting(scenario, "ports.s0->h12.scheduler.strict", "[6, 7]");
    assert_setting(scenario, "ports.s0->h12.ecn", "{'priorities': []}");
    assert_setting(scenario, "ports.s0->h12.pfc.watchdog", "{'enabled': true}");
    assert_setting(scenario, "switch.pfc.watchdog",
                   "{'enabled': false, 'action': 'forward', 'detection': '400ms', 'restoration': "
                   "'auto', 'poll': '100ms'}");
    assert_true(has_note(scenario, "nic.dscp is one of 40.") && has_note(scenario, "Shapers"));
    json_decref(scenario);
}

TEST(headroom_comes_from_a_profile_or_the_lookup)
{
    json_t *scenario = imported("sonic", FILES(LOOKUP, BUFFERS("1050000"), QOS, PORTS));
    assert_setting(scenario, "switch.buffer",
                   "{'size': '1050KB', 'alpha': 0.25, 'lossy_alpha': 8.0}");
    json_decref(scenario);

    scenario = imported("sonic", FILES(PORTS, QOS, BUFFERS("2000000"), LOOKUP));
    json_object_set_new(scenario, "nic",
                        json_pack("{sisiss}", "mtu", 1024, "dscp", 40, "cc", "none"));
    struct rig *rig = run_imported(scenario);
    assert_int_equal(rig_figure(rig, "ports.s0->h4.headroom_bytes"), 20000);
    assert_int_equal(rig_figure(rig, "ports.s0->h12.headroom_bytes"), 70000);
    assert_int_equal(rig_figure(rig, "switches.0.pool_bytes"), 1000000);
    assert_false(rig_warns(rig, "workload_is_lossy"));
    assert_true(rig_figure(rig, "totals.pause_frames") > 0);
    assert_int_equal(rig_figure(rig, "totals.drops"), 0);
    rig_free(rig);
}

TEST(a_later_file_wins_and_that_is_said)
{
    json_t *scenario =
        imported("sonic", FILES(PORTS, "{'PORT': {'Ethernet12': {'speed': '100000'}}}"));
    assert_setting(scenario, "topology.links.2", "{'link': 'h12<->s0', 'delay': '1500ns'}");
    assert_true(has_note(scenario, "given twice"));
    json_decref(scenario);
}

TEST(mistakes_are_named_by_their_row)
{
    static const char *const cases[][3] = {
        {"{'PORT': {'Ethernet4': {'speed': '100G'}}}", "b: PORT|Ethernet4: speed",
         "a whole number"},
        {"{'CABLE_LENGTH': {'X': {'Ethernet4': '5'}}}", "CABLE_LENGTH|X: Ethernet4",
         "such as \"40m\""},
        {"{'QUEUE': {'Ethernet4|3': {'scheduler': 'S'}}}", "QUEUE|Ethernet4|3", "not in SCHEDULER"},
        {"{'QUEUE': {'Ethernet4': {}}}", "b: QUEUE|Ethernet4", "a key such as"},
        {"{'PORT_QOS_MAP': {'Ethernet4': {'pfc_enable': 'on'}}}", "pfc_enable", "such as \"3,4\""},
        {"{'PORT': []}", "b: PORT", "an object of rows"},
        {"{'topology': {}}", "b: ", "give config_db.json"},
        {"{'PORT': {}", "b:1:", "bracket"},
        {"100000 5m 1248\n", "b:1", "pg_profile_lookup.ini"},
        {"100000 5m 1248 1248 lots 0\n", "b:1: xoff", "a whole number"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_import_refused("sonic", FILES(PORTS, cases[i][0]), cases[i][1], cases[i][2]);
    assert_import_refused("sonic", FILES("{'PORT': {'Ethernet0': {}}}"), "0 of the ports",
                          "admin_status");
}

RUN_TESTS(cmocka_unit_test(ports_keep_their_numbers_speeds_and_cables),
          cmocka_unit_test(a_priority_has_the_number_of_its_queue),
          cmocka_unit_test(headroom_comes_from_a_profile_or_the_lookup),
          cmocka_unit_test(a_later_file_wins_and_that_is_said),
          cmocka_unit_test(mistakes_are_named_by_their_row))
