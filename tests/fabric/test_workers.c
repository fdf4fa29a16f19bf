/* How nodes are spread over workers and event queues, and that no result depends on it. */
#include "../unit/rig.h"
#include "fabric/placement.h"

static void assert_same_bytes(const char *scenario)
{
    struct rig *one = rig_run(rig_build(IN_STEP, "%s", scenario));
    char *expected = json_dumps(one->result, 0);
    assert_true(rig_figure(one, "totals.delivered_bytes") > 0);
    /* Five are more than these fabrics have leaves, so hosts are parted from theirs. */
    for (uint32_t workers = 1; workers <= 5; workers = workers * workers + 1) {
        struct rig *more = rig_run(rig_build(workers, "%s", scenario));
        char *found = json_dumps(more->result, 0);
        for (uint32_t i = 0; i < MIN(workers, 2); i++)
            assert_true(more->fabric.shards[i].window && more->fabric.shards[i].pool.size);
        assert_string_equal(found, expected);
        free(found);
        rig_free(more);
    }
    free(expected);
    rig_free(one);
}

TEST(a_victim_of_pauses_suffers_alike)
{
    assert_same_bytes(
        "{'topology': {'kind': 'leaf-spine', 'leaves': 2, 'spines': 1, 'hosts_per_leaf': 8, "
        "'uplink_rate': '400G'}, 'switch': {'buffer': {'size': '12MB'}}, 'nic': {'cc': 'none'}, "
        "'workload': [{'kind': 'flow', 'from': 'h7', 'to': 'h15', 'bytes': '10GB'}, {'kind': "
        "'incast', 'from': ['h0', 'h1', 'h2', 'h3'], 'to': 'h8', 'bytes': '10GB'}], 'stop': "
        "'1ms'}");
}

TEST(flows_collide_alike)
{
    assert_same_bytes("{'topology': {'kind': 'leaf-spine', 'leaves': 4, 'spines': 8, "
                      "'hosts_per_leaf': 8, 'rate': '400G'}, 'switch': {'buffer': {'size': '4MB'}},"
                      " 'workload': [{'kind': 'permutation', 'shift': 8, 'bytes': '1MB'}]}");
}

TEST(a_fat_tree_carries_a_permutation_alike)
{
    assert_same_bytes("{'topology': {'kind': 'fat-tree', 'k': 4}, 'nic': {'mtu': 1024, 'cc': "
                      "'none', 'ack_every': 1}, 'workload': [{'kind': 'permutation', 'shift': 8, "
                      "'bytes': '200KB'}]}");
}

/* Its abort reads every link's counters at one instant. */
TEST(a_job_blames_the_same_link)
{
    const char *scenario =
        "{'topology': {'kind': 'star', 'rate': '10G', 'delay': '100us', 'hosts': 3}, 'nic': "
        "{'credits': {'enabled': true}}, 'workload': [{'kind': 'training', 'ranks': ['h2', 'h0'], "
        "'compute': '15us', 'dp': {'bytes': 1000000}, 'watchdog': '70us', 'start': '86us'}, "
        "{'kind': 'collective', 'bytes': 400000}], 'faults': [{'link': 's0<->h0', 'rate': '2G'}]}";
    struct rig *in_step = rig_run(rig_build(IN_STEP, "%s", scenario));
    struct rig *usual = RIG_RUN("%s", scenario);
    assert_string_equal(rig_text(in_step, "jobs.0.aborts.0.link"), "s0->h0");
    assert_true(json_equal(usual->result, in_step->result));
    rig_free(in_step);
    rig_free(usual);
}

TEST(sites_that_run_far_ahead_of_each_other_agree_too)
{
    assert_same_bytes("{'topology': {'kind': 'star', 'hosts': 4, 'sites': {'count': 2, 'delay': "
                      "'100us'}}, 'workload': [{'kind': 'permutation', 'shift': 3, 'bytes': "
                      "'2MB'}]}");
}

static uint32_t switches_in(const struct rig *rig, uint32_t shard, const char *tier)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < rig->scenario.switch_count; i++)
        count += rig->fabric.switches[i].shard->index == shard &&
                 strncmp(rig->scenario.switches[i].name, tier, strlen(tier)) == 0;
    return count;
}

static uint32_t shard_of_host(const struct rig *rig, uint32_t host)
{
    return rig->fabric.senders[(size_t)2 * rig->scenario.hosts[host].cable]->link.shard->index;
}

static uint32_t cables_cut(const struct rig *rig)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < rig->scenario.cable_count; i++)
        count += rig->fabric.senders[(size_t)2 * i]->link.crosses_shards;
    return count;
}

TEST(each_worker_gets_its_part_of_every_tier)
{
    struct rig *rig = rig_build(
        4, "{'topology': {'kind': 'leaf-spine', 'leaves': 8, 'spines': 4, 'hosts_per_leaf': 4}}");
    for (uint32_t shard = 0; shard < 4; shard++) {
        assert_int_equal(switches_in(rig, shard, "leaf"), 2);
        assert_int_equal(switches_in(rig, shard, "spine"), 1);
    }
    /* No host's link, and three of each leaf's four. */
    assert_int_equal(cables_cut(rig), 8 * 3);
    rig_free(rig);

    /* Pods stay whole, so each of the 16 cores is cut from the four pods of the other worker. */
    rig = rig_build(2, "{'topology': {'kind': 'fat-tree', 'k': 8}}");
    assert_int_equal(switches_in(rig, 0, ""), 40);
    assert_int_equal(cables_cut(rig), 16 * 4);
    rig_free(rig);
}

#define SITES(count)                                                                      \
    "{'topology': {'kind': 'leaf-spine', 'leaves': 2, 'spines': 2, 'hosts_per_leaf': 4, " \
    "'sites': {'delay': '10ms', 'count': " #count "}}}"

TEST(only_long_links_are_cut_if_that_keeps_the_workers_busy)
{
    struct rig *rig = rig_build(2, SITES(4));
    assert_int_equal(cables_cut(rig), 2 * 2);
    assert_true(rig->fabric.lookahead >= 10 * MILLISECOND);
    /* 250 KB at 100G. */
    assert_int_equal(placement_window(&rig->fabric), 20 * MICROSECOND);
    rig_free(rig);

    rig = rig_build(4, SITES(2));
    for (uint32_t shard = 0; shard < 4; shard++)
        assert_int_equal(switches_in(rig, shard, "leaf"), 1);
    rig_free(rig);
}

TEST(attached_hosts_stay_with_the_ports_and_a_namespace_stays_whole)
{
    struct rig *rig = rig_build(4, "{'topology': {'kind': 'star', 'hosts': 16}, 'hosts': {'h15': "
                                   "{'attach': 'pcap:'}, 'h14': {'namespace': 'h1'}}}");
    uint32_t hosts[4] = {0};
    for (uint32_t host = 0; host < 16; host++)
        hosts[shard_of_host(rig, host)]++;
    assert_int_equal(placement_of_host(&rig->fabric, 15)->index, 0);
    assert_int_equal(shard_of_host(rig, 14), shard_of_host(rig, 1));
    /* The switch counts for eight hosts, which is more than a worker's share. */
    for (uint32_t shard = 0; shard < 4; shard++)
        assert_in_range(hosts[shard], switches_in(rig, shard, "") ? 0 : 4,
                        switches_in(rig, shard, "") ? 1 : 6);
    rig_free(rig);
}

RUN_TESTS(cmocka_unit_test(a_victim_of_pauses_suffers_alike), cmocka_unit_test(flows_collide_alike),
          cmocka_unit_test(a_fat_tree_carries_a_permutation_alike),
          cmocka_unit_test(a_job_blames_the_same_link),
          cmocka_unit_test(sites_that_run_far_ahead_of_each_other_agree_too),
          cmocka_unit_test(each_worker_gets_its_part_of_every_tier),
          cmocka_unit_test(only_long_links_are_cut_if_that_keeps_the_workers_busy),
          cmocka_unit_test(attached_hosts_stay_with_the_ports_and_a_namespace_stays_whole))
