#include "rig.h"
#include "scenario/document.h"

#define STAR "'topology': {'kind': 'star', 'hosts': 3}"
#define GRAPH(links) "{'topology': {'kind': 'graph', 'switches': 2, 'links': [" links "]}}"
#define RAW(fields) "{" STAR ", 'workload': [{'kind': 'raw', " fields "}]}"

TEST(the_defaults_are_the_documented_ones)
{
    struct rig *rig = rig_build(1, "{" STAR "}");
    const struct switch_settings *settings = &rig->scenario.switching;
    assert_int_equal(rig->scenario.cables[0].rate, 100000000000);
    assert_int_equal(rig->scenario.cables[0].delay, MICROSECOND);
    assert_int_equal(settings->buffer.size, 32000000);
    assert_true(settings->buffer.alpha == 0.125 && settings->buffer.lossy_alpha == 1);
    assert_int_equal(lossless_priorities(settings), 1 << 3);
    assert_true(settings->ecn.kmin == 150000 && settings->ecn.kmax == 1500000);
    assert_int_equal(settings->classes.of_dscp[26], 3);
    assert_int_equal(json_array_size(rig->warnings), 0);
    rig_free(rig);
}

TEST(a_hosts_settings_override_only_what_they_name)
{
    struct rig *rig = rig_build(
        1, "{" STAR ", 'edge': {'obey_pauses': false, 'queue': '1MB'}, 'hosts':"
           " {'h1': {'rate': '25G', 'mac': '0A-00-00-00-00-ff', 'edge': {'queue': 500}}}}");
    const struct host_spec *host = &rig->scenario.hosts[1];
    assert_true(!host->edge.obey_pauses && host->edge.queue == 500);
    assert_int_equal(host->mac, 0x0a00000000ff);
    assert_int_equal(rig->scenario.cables[host->cable].rate, 25000000000);
    assert_int_equal(rig->scenario.cables[host->cable].delay, MICROSECOND);
    rig_free(rig);
}

TEST(each_mistake_is_named_with_its_place_and_remedy)
{
    static const char *const cases[][3] = {
        {"{" STAR ", 'seed': 1, 'seed': 2}", "test:1:", "each key once"},
        {"[]", "", "an object"},
        {"{}", "topology: missing", "star"},
        {"{'topolgy': {}}", "topolgy", "did you mean \"topology\""},
        {"{'version': 2, 'novelty': 1}", "version", "1 to 1"},
        {"{'topology': {'kind': 'torus', 'sides': 3}}", "topology.kind",
         "\"fat-tree\" or \"rail\""},
        {"{'topology': {'kind': 'star'}}", "topology.hosts", "how many"},
        {"{'topology': {'kind': 'star', 'hosts': 2.5}}", "topology.hosts", "whole number"},
        {"{'topology': {'kind': 'star', 'hosts': 2, 'rate': '100GB'}}", "topology.rate", "bits"},
        {"{'topology': {'kind': 'star', 'hosts': 2, 'rate': 100}}", "topology.rate", "100G"},
        {"{'topology': {'kind': 'star', 'hosts': 2, 'delay': 5}}", "topology.delay", "unit"},
        {"{" STAR ", 'switch': {'pfc': {'xyzzy': 1}}}", "switch.pfc.xyzzy", "headroom"},
        {"{" STAR ", 'switch': {'pfc': {'priorities': [8]}}}", "switch.pfc.priorities", "0 to 7"},
        {"{" STAR ", 'switch': {'pfc': {'enabled': 'maybe'}}}", "switch.pfc.enabled", "true or"},
        {"{" STAR ", 'switch': {'pfc': {'headroom': '11MB'}}}", "switch.buffer.size", "33 MB"},
        {"{" STAR ", 'switch': {'ecn': {'kmin': '2MB'}}}", "switch.ecn.kmin", "raise kmax"},
        {"{" STAR ", 'switch': {'buffer': {'size': -1}}}", "switch.buffer.size", "1 KB to"},
        {"{" STAR ", 'switch': {'classes': {'dscp': {'64': 1}}}}", "classes.dscp.64", "0 to 63"},
        {"{" STAR ", 'nic': {'mtu': 1500}}", "nic.mtu", "1024"},
        {"{" STAR ", 'nic': {'mtu': 4096}, 'switch': {'max_frame': 1518}}", "switch.max_frame",
         "4206"},
        {GRAPH("{'from': 'h0'}"), "topology.links.0", "two ends"},
        {"{" STAR ", 'hosts': {'h3': {}}}", "hosts.h3", "h0 to h2"},
        {"{" STAR ", 'hosts': {'h0': {'attach': 'eth0'}}}", "hosts.h0.attach", "af_packet:IF"},
        {"{" STAR ", 'hosts': {'h0': {'attach': 'tap:x'}, 'h1': {'attach': 'af_packet:x'}}}",
         "hosts.h1.attach", "its own"},
        {"{" STAR ", 'hosts': {'h0': {'mac': 'ff:ff:ff:ff:ff:ff'}}}", "hosts.h0.mac", "unicast"},
        {"{" STAR ", 'faults': [{'link': 'h0->h1'}]}", "faults.0.link", "neighbours"},
        {"{" STAR ", 'faults': [{'link': 'h0->s0', 'loss': 2}]}", "faults.0.loss", "0 to 1"},
        {"{" STAR ", 'faults': [{'link': 'h0->s0', 'drop': [0]}]}", "faults.0.drop.0", "1 to"},
        {RAW("'to': 'h0', 'from': 'h0'"), "workload.0.from", "another host"},
        {RAW("'to': 'h0', 'size': 9217"), "workload.0.size", "switch.max_frame"},
        {RAW("'to': 'h0', 'size': 60, 'ipv6': true"), "workload.0.size", "78 B"},
        {RAW("'to': 'h0', 'start': '2s', 'end': '1s'"), "workload.0.end", "after the start"},
        {GRAPH("'h0<->s0', 'h2<->s0'"), "topology.links", "h1 has no link"},
        {GRAPH("'h0<->s0', 'h0<->s1'"), "topology.links.1", "has a link already"},
        {GRAPH("'h0<->s9'"), "topology.links.0", "no node \"s9\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        rig_assert_refused(cases[i][0], cases[i][1], cases[i][2]);
}

static int set(json_t *document, const char *path, const char *value, struct problem *problem)
{
    return document_set(document, path, document_value(value, strlen(value)), problem);
}

TEST(set_makes_what_it_passes_through)
{
    struct problem problem;
    json_t *document = json_loads("{\"workload\": [{\"to\": \"h0\"}], \"seed\": 1}", 0, NULL);
    assert_int_equal(set(document, "workload.0.bytes", "1MB", &problem), 0);
    assert_int_equal(set(document, "faults.0.drop", "[1,2]", &problem), 0);
    assert_int_equal(set(document, "switch.scheduler.weights.3", "5", &problem), 0);
    assert_int_equal(set(document, "workload.2.to", "h1", &problem), -1);
    assert_non_null(strstr(problem.text, "from 0 to 1"));
    assert_int_equal(set(document, "seed.x", "1", &problem), -1);

    char *text = json_dumps(document, JSON_COMPACT);
    assert_string_equal(text,
                        "{\"workload\":[{\"to\":\"h0\",\"bytes\":\"1MB\"}],\"seed\":1,\"faults\":"
                        "[{\"drop\":[1,2]}],\"switch\":{\"scheduler\":{\"weights\":{\"3\":5}}}}");
    free(text);
    json_decref(document);
}

TEST(set_opens_up_a_true_or_false_that_stands_for_a_group)
{
    struct rig *rig = rig_load(1, "line-rate",
                               "'nic.credits': true, 'nic.credits.share': 0.5, "
                               "'switch.trim': false, 'switch.trim.dscp': 7");
    assert_true(rig->scenario.nic.credits.enabled);
    assert_near(rig->scenario.nic.credits.share, 0.5, 0);
    assert_false(rig->scenario.switching.trim.enabled);
    assert_int_equal(rig->scenario.switching.trim.dscp, 7);
    rig_free(rig);
}

TEST(set_keeps_a_group_for_which_true_or_false_comes_later)
{
    struct rig *rig = rig_load(1, "line-rate", "'nic.credits.share': 0.5, 'nic.credits': true");
    assert_true(rig->scenario.nic.credits.enabled);
    assert_near(rig->scenario.nic.credits.share, 0.5, 0);
    rig_free(rig);
}

TEST(designs_that_will_disappoint_are_warned_of)
{
    static const char *const cases[][2] = {
        {"'switch': {'buffer': {'size': '1MB'}}", "pause_before_marking"},
        {"'switch': {'ecn': {'action': 'drop'}}", "wred_in_lossless_class"},
        {"'switch': {'pfc': {'quanta': 100}}", "pause_can_lapse"},
        {"'faults': [{'link': 's0->h1', 'loss': 0.01}]", "pauses_can_be_lost"},
        {"'faults': [{'link': 's0->h1', 'drop': [1]}]", "pauses_can_be_lost"},
        {"'faults': [{'link': 'h1<->s0', 'down': true}]", "pauses_can_be_lost"},
        {"'workload': [{'kind': 'raw', 'from': 'h1', 'to': 'h0', 'dscp': 0}]", "workload_is_lossy"},
        /* 6.4 MB at 100G is 0.5 ms, which this dilation makes half a second. */
        {"'dilation': 1000, 'hosts': {'h0': {'attach': 'tap:x'}}", "outlasts_host_timers"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig *rig = rig_build(1, "{" STAR ", %s}", cases[i][0]);
        assert_true(rig_warns(rig, cases[i][1]));
        assert_int_equal(json_array_size(rig->warnings), 1);
        rig_free(rig);
    }
}

RUN_TESTS(cmocka_unit_test(the_defaults_are_the_documented_ones),
          cmocka_unit_test(a_hosts_settings_override_only_what_they_name),
          cmocka_unit_test(each_mistake_is_named_with_its_place_and_remedy),
          cmocka_unit_test(set_makes_what_it_passes_through),
          cmocka_unit_test(set_opens_up_a_true_or_false_that_stands_for_a_group),
          cmocka_unit_test(set_keeps_a_group_for_which_true_or_false_comes_later),
          cmocka_unit_test(designs_that_will_disappoint_are_warned_of))
