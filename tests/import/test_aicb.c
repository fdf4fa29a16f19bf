#include "importing.h"

#define HEAD(keys) "HYBRID_TRANSFORMER_FWD_IN_BCKWD model_parallel_NPU_group: 2 " keys "\n"

TEST(passes_go_forward_and_then_back)
{
    json_t *scenario = imported(
        "aicb",
        FILES(
            HEAD("all_gpus: 4") "2\n"
                                "low -1 1000 ALLGATHER 4096 20000 REDUCESCATTER 4096 7 NONE 0 100\n"
                                "high -1 300 NONE 0 40 NONE 0 5 ALLREDUCE 1048576 100\n"));
    assert_setting(scenario, "workload.1",
                   "{'kind': 'collective', 'name': '1 low, forward, group 1', 'op': 'all-gather',"
                   " 'bytes': 4096, 'ranks': ['h2', 'h3'], 'start': '1us'}");
    assert_setting(
        scenario, "workload.3",
        "{'kind': 'collective', 'name': '2 high, weight gradient, group 1', 'op': 'all-reduce',"
        " 'bytes': '1MiB', 'ranks': ['h1', 'h3'], 'start': '445ns',"
        " 'after': ['1 low, forward, group 0', '1 low, forward, group 1']}");
    /* Compute does not wait for a weight gradient. */
    assert_setting(scenario, "workload.4.after", "1 low, forward, group 0");
    struct rig *rig = run_imported(scenario);
    assert_near(rig_figure(rig, "collectives.4.start_ns"),
                1000 + rig_figure(rig, "collectives.0.time_ns") + 445 + 20000, 1);
    /* (n - 1) B twice for each group of TP, and 2 (n - 1) B for each of DP. */
    assert_int_equal(rig_figure(rig, "totals.delivered_bytes"), 2 * 2 * 4096 + 2 * 2 * 1048576);
    rig_free(rig);
}

TEST(experts_have_groups_of_their_own)
{
    json_t *scenario = imported(
        "aicb", FILES(HEAD("ep: 2 pp: 3 all_gpus: 24 pp_comm 5") "1\n"
                                                                 "moe -1 0 ALLTOALL_EP 4096 0 NONE "
                                                                 "0 0 ALLGATHER_DP_EP 4096 0\n"));
    assert_setting(scenario, "workload.1.ranks", "['h1', 'h3']");
    assert_setting(scenario, "workload.2.ranks", "['h4', 'h6']");
    assert_setting(scenario, "workload.6.ranks", "['h2', 'h6']");
    assert_setting(scenario, "workload.8", NULL);
    assert_true(has_note(scenario, "one stage of 3"));
    json_decref(scenario);
}

TEST(simais_fabric_goes_with_it)
{
    json_t *scenario =
        imported("aicb", FILES("PACKET_PAYLOAD_SIZE 9000\nCC_MODE 1\n",
                               "MICRO\n2\nx -1 1 NONE 0 1 NONE 0 1 ALLREDUCE 18000 1\ny -1 1 NONE "
                               "0 1 NONE 0 1 ALLREDUCE 36000 1\n",
                               "3 1 0 1 2 A100\n2\n0 2 200Gbps 1us 0\n1 2 200Gbps 1us 0\n"));
    assert_setting(scenario, "workload.1.after", "1 x, weight gradient");
    assert_setting(scenario, "nic.payload", "9000");
    assert_true(has_note(scenario, "so 2 are assumed"));
    struct rig *rig = run_imported(scenario);
    assert_int_equal(rig_figure(rig, "ports.s2->h0.rate_bps"), 200000000000);
    assert_int_equal(rig_figure(rig, "totals.delivered_bytes"), 2 * (18000 + 36000));
    rig_free(rig);
}

TEST(mistakes_are_named_by_their_line)
{
    static const char *const cases[][3] = {
        {"HYBRID_DLRM\n1\n", "a:1", "not supported"},
        {HEAD("all_gpus: 3") "1\n", "a:1", "no multiple"},
        {HEAD("") "1\nx -1 1 SCATTER 1 1 NONE 0 1 NONE 0 1\n", "a:3", "no collective \"SCATTER\""},
        {HEAD("") "2\nx -1 1 NONE 0 1 NONE 0 1 NONE 0 1\n", "a:3", "row 2 of 2"},
        {HEAD("") "1\nx -1 1 NONE 0 1 NONE 0 1 NONE 0 1\n", "a:", "no collective in it"},
        {HEAD("all_gpus: 4096") "1\nx -1 1 NONE 0 1 NONE 0 1 ALLTOALL 9 1\n",
         "a:", "lower all_gpus"},
        {"CC_MODE 1\n", "give one workload", "policy"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_import_refused("aicb", FILES(cases[i][0]), cases[i][1], cases[i][2]);
}

RUN_TESTS(cmocka_unit_test(passes_go_forward_and_then_back),
          cmocka_unit_test(experts_have_groups_of_their_own),
          cmocka_unit_test(simais_fabric_goes_with_it),
          cmocka_unit_test(mistakes_are_named_by_their_line))
