/* Random traffic through two switches. Each seed draws the fabric and the flows. */
#include "rig.h"

enum {
    SEEDS = FEWER_IF_SANITIZED(150),
    HOSTS = 6,
};

static struct random dice;

static int between(int least, int most)
{
    return least + (int)random_below(&dice, (uint64_t)most - (uint64_t)least + 1);
}

#define ONE_OF(...)         \
    ((const char *const[]){ \
        __VA_ARGS__})[between(0, (int)COUNT_OF(((const char *const[]){__VA_ARGS__})) - 1)]

static void draw_topology(FILE *out)
{
    fputs("'topology': {'kind': 'graph', 'switches': 2, 'links': [", out);
    for (int link = 0; link <= HOSTS; link++) {
        const char *rate = ONE_OF("10G", "25G", "56G", "100G", "400G");
        const char *delay = ONE_OF("0ns", "50ns", "1us", "1234ns");
        if (link < HOSTS)
            fprintf(out, "{'link': 'h%d<->s%d', 'rate': '%s', 'delay': '%s'},", link, link % 2,
                    rate, delay);
        else
            fprintf(out, "{'link': 's0<->s1', 'rate': '%s', 'delay': '%s'}]},", rate, delay);
    }
}

static void draw_switch(FILE *out)
{
    fprintf(out, "'switch': {'latency': '%s',", ONE_OF("0ns", "0ns", "300ns"));
    fprintf(out, "'buffer': {'size': '9MB', 'cell': %s,", ONE_OF("1", "96", "208"));
    fprintf(out, "'reserved': %s,", ONE_OF("0", "1500", "20000"));
    fprintf(out, "'alpha': %s,", ONE_OF("0.002", "0.03", "1", "'unlimited'"));
    fprintf(out, "'lossy_alpha': %s,", ONE_OF("0.01", "1", "'unlimited'"));
    fprintf(out, "'lossy_pool': %s},", ONE_OF("0", "100000"));
    fprintf(out, "'pfc': {'priorities': [3, 4], 'assert_delay': '%dns',", between(0, 500));
    fprintf(out, "'response_delay': '%dns',", between(0, 500));
    fprintf(out, "'quanta': %s},", ONE_OF("65535", "4000"));
    fprintf(out, "'scheduler': {'weights': {'3': %d}}},", between(1, 20));
}

static void draw_workload(FILE *out)
{
    fputs("'workload': [", out);
    for (int flows = between(4, 14); flows; flows--) {
        int to = between(0, 2);
        fprintf(out, "{'kind': 'raw', 'to': 'h%d', 'from': 'h%d',", to,
                (to + between(1, HOSTS - 1)) % HOSTS);
        fprintf(out, "'dscp': %s,", ONE_OF("26", "26", "34", "0", "8", "48"));
        fprintf(out, "'ect': %s,", ONE_OF("true", "false"));
        fprintf(out, "'min_size': 60, 'size': %s,", ONE_OF("60", "300", "4154", "9216"));
        fprintf(out, "'arrivals': '%s',", ONE_OF("even", "poisson"));
        fprintf(out, "'start': '%dus',", between(0, 30));
        fprintf(out, "'frames': %d}%s", between(1, 1500), flows > 1 ? "," : "]");
    }
}

static char *draw_scenario(int seed, const char *faults)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    dice = (struct random){(uint64_t)seed};
    fprintf(out, "{'seed': %d, 'faults': [%s], 'hosts': {'h2': {'attach': 'pcap:'}},", seed,
            faults);
    draw_topology(out);
    draw_switch(out);
    draw_workload(out);
    fputc('}', out);
    fclose(out);
    /* h2 is there to receive; h5 sends in its place. */
    for (char *from = text; (from = strstr(from, "'from': 'h2'"));)
        from[strlen("'from': 'h")] = '5';
    return text;
}

/* At each switch, in frames and in bytes: what came in either went out or was dropped. */
static void assert_switches_balance(const struct fabric *fabric)
{
    int64_t frames[2] = {0};
    int64_t bytes[2] = {0};
    for (uint32_t direction = 0; direction < scenario_directions(fabric->scenario); direction++) {
        const struct switch_port *own = fabric_switch_port(fabric, direction);
        if (!own)
            continue;
        const struct port *near = &own->port;
        const struct port *far = fabric->senders[direction ^ 1];
        int64_t pauses = (int64_t)(port_pauses_sent(near) - port_pauses_sent(far));
        frames[own->node->index] +=
            pauses + (int64_t)(far->link.frames - near->link.frames -
                               near->link.drops.modelled_frames - near->refused.modelled_frames);
        bytes[own->node->index] +=
            84 * pauses + (int64_t)(far->link.bytes - near->link.bytes -
                                    near->link.drops.modelled_bytes - near->refused.modelled_bytes);
    }
    assert_true(frames[0] == 0 && frames[1] == 0 && bytes[0] == 0 && bytes[1] == 0);
}

static void assert_all_is_returned(const struct fabric *fabric)
{
    for (uint32_t i = 0; i < fabric->shard_count; i++)
        assert_int_equal(frame_pool_in_use(&fabric->shards[i].pool), 0);
    for (const struct switch_node *node = fabric->switches; node < fabric->switches + 2; node++) {
        const struct buffer *buffer = &node->buffer;
        assert_int_equal(
            buffer->used | buffer->shared.used | buffer->lossy->used | buffer->headroom.used, 0);
        assert_true(buffer->peak <= node->settings->buffer.size);
        for (uint32_t i = 0; i < node->port_count; i++)
            assert_int_equal(node->ports[i].pausing | node->ports[i].port.queued.level, 0);
    }
}

/* Returns how many frames were lost. */
static int64_t assert_lossless_flows_are_whole(const struct rig *rig)
{
    int64_t missing = 0;
    for (uint32_t i = 0; i < rig->scenario.raw_flow_count; i++) {
        const struct raw_flow *flow = &rig->fabric.raw_flows[i];
        assert_int_equal(flow->sent_frames, flow->settings->frames);
        if (flow->priority == 3 || flow->priority == 4) {
            assert_int_equal(flow->delivered_frames, flow->sent_frames);
            assert_int_equal(flow->delivered_bytes, flow->sent_bytes);
        }
        missing += flow->sent_frames - flow->delivered_frames;
    }
    return missing;
}

/* Returns the run on one worker. */
static struct rig *run_on_one_and_more(int seed, const char *faults)
{
    char *scenario = draw_scenario(seed, faults);
    struct rig *one = rig_run(rig_build(IN_STEP, "%s", scenario));
    /* More workers than switches part hosts from their switches too. */
    struct rig *more = rig_run(rig_build(seed % 10 ? 2 : 3, "%s", scenario));
    if (!json_equal(one->result, more->result))
        fail_msg("the result depends on the workers for %s", scenario);
    assert_string_equal(json_string_value(rig_value(one, "status")), "complete");
    assert_false(rig_warns(one, "headroom_does_not_fit") || rig_warns(one, "pause_can_lapse"));
    assert_all_is_returned(&one->fabric);
    assert_all_is_returned(&more->fabric);
    rig_free(more);
    free(scenario);
    return one;
}

TEST(every_byte_is_accounted_for_and_none_lossless_is_dropped)
{
    int paused_between_switches = 0;
    int dropped = 0;
    int marked = 0;
    for (int seed = 0; seed < SEEDS; seed++) {
        struct rig *rig = run_on_one_and_more(seed, "");
        assert_switches_balance(&rig->fabric);
        assert_int_equal(assert_lossless_flows_are_whole(rig), rig_figure(rig, "totals.drops"));
        paused_between_switches += rig_figure(rig, "ports.s0->s1.pause_frames") > 0;
        dropped += rig_figure(rig, "totals.drops") > 0;
        marked += rig_figure(rig, "totals.ecn_marks") > 0;
        rig_free(rig);
    }
    /* Else the traffic was too gentle to prove anything. */
    assert_true(MIN(MIN(paused_between_switches, dropped), marked) >= SEEDS / 10);
}

TEST(faults_that_delay_frames_cost_no_lossless_drop)
{
    for (int seed = 0; seed < SEEDS / 3; seed++) {
        struct rig *rig = run_on_one_and_more(
            seed, "{'link': 's0<->s1', 'jitter': '700ns', 'reorder': 0.1, 'reorder_delay': '1us',"
                  " 'duplicate': 0.05}, {'link': 'h3<->s1', 'jitter': '1us'}");
        assert_lossless_flows_are_whole(rig);
        rig_free(rig);
    }
}

TEST(losses_and_corruption_repeat_on_any_number_of_workers)
{
    for (int seed = 0; seed < SEEDS / 5; seed++)
        rig_free(run_on_one_and_more(
            seed,
            "{'link': 's0<->s1', 'loss': 0.02, 'burst': 3, 'corrupt': 0.1, 'duplicate': 0.1}"));
}

TEST(equal_paths_share_the_flows_and_each_flow_keeps_to_one)
{
    char hosts[4096] = "'h1'";
    for (int i = 1; i < 400; i++)
        memcpy(hosts + strlen(hosts), ",'h1'", 6);
    struct rig *rig = RIG_RUN(
        "{'topology': {'kind': 'graph', 'switches': 4, 'links': ['h0<->s0', 'h1<->s1', 's0<->s2',"
        " 's0<->s3', 's1<->s2', 's1<->s3']}, 'workload': [{'kind': 'raw', 'to': 'h0', 'from': [%s],"
        " 'frames': 7}]}",
        hosts);
    int64_t one_way = rig_figure(rig, "ports.s1->s2.tx_frames");
    assert_int_equal(one_way + rig_figure(rig, "ports.s1->s3.tx_frames"), 400 * 7);
    assert_int_equal(one_way % 7, 0);
    one_way /= 7;
    assert_binomial(one_way, 400, 0.5);
    rig_free(rig);
}

RUN_TESTS(cmocka_unit_test(every_byte_is_accounted_for_and_none_lossless_is_dropped),
          cmocka_unit_test(faults_that_delay_frames_cost_no_lossless_drop),
          cmocka_unit_test(losses_and_corruption_repeat_on_any_number_of_workers),
          cmocka_unit_test(equal_paths_share_the_flows_and_each_flow_keeps_to_one))
