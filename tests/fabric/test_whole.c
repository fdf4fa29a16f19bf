/* What must hold of any fabric, tried on random ones. */
#include "../transport/dice.h"
#include "../unit/rig.h"
#include "audit.h"
#include "draw.h"
#include "fabric/routing.h"
#include "telemetry/summary.h"

enum {
    SEEDS = FEWER_IF_SANITIZED(60)
};

static char *scenario;
static struct audit *audit; /* of the run that keeps in step */

#define MUST(condition)                                                        \
    do {                                                                       \
        if (!(condition)) {                                                    \
            fprintf(stderr, "%s\n", scenario); /* cmocka would cut it short */ \
            fail_msg("seed %lu: %s does not hold", dice_seed, #condition);     \
        }                                                                      \
    } while (0)

static double number(const json_t *object, const char *key)
{
    MUST(json_is_number(json_object_get(object, key)));
    return json_number_value(json_object_get(object, key));
}

static void check_nothing_is_left(const struct fabric *fabric)
{
    MUST(frame_pool_in_use(&fabric->shards->pool) == 0);
    MUST(audit_switches_balance(audit));
    for (uint32_t i = 0; i < fabric->scenario->switch_count; i++) {
        const struct switch_node *node = &fabric->switches[i];
        const struct buffer *buffer = &node->buffer;
        MUST(!(buffer->used | buffer->shared.used | buffer->lossy->used | buffer->headroom.used));
        MUST(buffer->peak <= node->settings->buffer.size);
        for (uint32_t k = 0; k < node->port_count; k++)
            MUST(!node->ports[k].pausing && !node->ports[k].port.queued.level);
    }
}

/* Among n = 4 ranks an all-reduce moves 2(n - 1) times its size, and the others half of that. */
static double collective_bytes(const struct rig *rig)
{
    if (!strstr(scenario, "collective"))
        return 0;
    bool reduces = strcmp(rig_text(rig, "collectives.0.op"), "all-reduce") == 0;
    return (reduces ? 6 : 3) * rig_real(rig, "collectives.0.bytes");
}

static void check_flows(const struct rig *rig)
{
    /* Ideal times are those of the first routes. */
    bool routes_stayed = !rig->fabric.routing->reroutes;
    /* A bottleneck spaces packets out, but each of them crosses at the link's own rate. */
    double early_ns = strstr(scenario, "bottleneck") ? 4194 * 8 / 20.0 : 0;
    const json_t *flows = rig_value(rig, "flows");
    double bytes = collective_bytes(rig);
    for (size_t i = 0; i < json_array_size(flows); i++) {
        const json_t *flow = json_array_get(flows, i);
        bytes += number(flow, "bytes");
        MUST(number(flow, "delivered_bytes") == number(flow, "bytes"));
        MUST(!routes_stayed || number(flow, "fct_ns") + early_ns >= number(flow, "ideal_ns"));
    }
    MUST(bytes > 0 && rig_real(rig, "totals.delivered_bytes") == bytes);
    const json_t *items = rig_value(rig, "workload");
    size_t first = collective_bytes(rig) > 0; /* it has no ideal time */
    for (size_t i = first; routes_stayed && i < json_array_size(items); i++)
        MUST(number(json_array_get(items, i), "time_ns") + early_ns >=
             number(json_array_get(items, i), "ideal_ns"));
}

/* What NICs say that they delivered is what reached them, with no packet counted twice. */
static void check_delivery(const struct rig *rig)
{
    int64_t total = 0;
    for (uint32_t host = 0; host < rig->scenario.host_count; host++) {
        int64_t delivered = 0;
        for (uint32_t i = 0; i < rig->scenario.flow_count; i++)
            if (rig->scenario.flows[i].to == host && !rig->fabric.flows[i].transfer)
                delivered += flow_delivered(&rig->fabric.flows[i]);
        MUST(audit_distinct_payload(audit, host) == delivered);
        total += delivered;
    }
    MUST(audit_payload_sent(audit) == total + rig_figure(rig, "totals.retransmitted_bytes"));
}

static void check_summary(const struct rig *rig)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    require(out);
    summary_print_result(out, rig->result);
    summary_print_warnings(out, rig->warnings, NULL);
    fclose(out);
    MUST(length && !strstr(text, "(null)") && !strstr(text, "nan") && !strstr(text, " inf"));
    free(text);
}

/* Returns the run that kept in step. */
static struct rig *run_alike(uint64_t index, enum weather weather)
{
    dice_start(index, weather);
    free(scenario);
    scenario = draw_scenario(weather);
    struct rig *one = rig_build(IN_STEP, "%s", scenario);
    audit = audit_begin(&one->fabric);
    rig_run(one);
    struct rig *more = rig_run(rig_build(1 + dice_seed % 3, "%s", scenario));
    char *expected = json_dumps(one->result, 0);
    char *found = json_dumps(more->result, 0);
    MUST(strcmp(found, expected) == 0);
    free(expected);
    free(found);
    rig_free(more);
    check_summary(one);
    return one;
}

static void end_run(struct rig *rig)
{
    audit_free(audit);
    rig_free(rig);
}

static struct rig *run_to_completion(uint64_t index, enum weather weather)
{
    struct rig *rig = run_alike(index, weather);
    MUST(strcmp(rig_text(rig, "status"), "complete") == 0);
    check_flows(rig);
    check_delivery(rig);
    check_nothing_is_left(&rig->fabric);
    return rig;
}

TEST(a_lossless_fabric_drops_nothing)
{
    uint64_t paused = 0;
    for (uint64_t i = 0; i < dice_seeds(SEEDS); i++) {
        struct rig *rig = run_to_completion(i, LOSSLESS);
        MUST(!rig_warns(rig, "headroom_does_not_fit"));
        MUST(rig_figure(rig, "totals.drops") == 0);
        MUST(json_array_size(rig_value(rig, "deadlocks")) == 0);
        paused += rig_figure(rig, "totals.pause_frames") > 0;
        end_run(rig);
    }
    /* Else the traffic was too gentle to prove anything. */
    assert_true(paused >= dice_seeds(SEEDS) / 5);
}

TEST(flows_get_past_a_switch_without_pfc)
{
    uint64_t dropped = 0;
    for (uint64_t i = 0; i < dice_seeds(SEEDS); i++) {
        struct rig *rig = run_to_completion(i, LOSSY);
        dropped += rig_figure(rig, "totals.drops") > 0;
        end_run(rig);
    }
    assert_true(dropped >= dice_seeds(SEEDS) / 5);
}

TEST(flows_outlast_failures_and_storms)
{
    uint64_t rerouted = 0;
    uint64_t flushed = 0;
    for (uint64_t i = 0; i < dice_seeds(UINT64_C(2) * SEEDS); i++) {
        struct rig *rig = run_to_completion(i, STORMY);
        rerouted += rig->fabric.routing->reroutes != NULL;
        flushed += rig_figure(rig, "drops.watchdog") > 0;
        end_run(rig);
    }
    assert_true(MIN(rerouted, flushed) >= dice_seeds(UINT64_C(2) * SEEDS) / 10);
}

TEST(a_run_ends_however_its_flows_fare_and_is_complete_only_if_they_are)
{
    uint64_t incomplete = 0;
    for (uint64_t i = 0; i < dice_seeds(SEEDS); i++) {
        struct rig *rig = run_alike(i, RUINOUS);
        bool is_complete = strcmp(rig_text(rig, "status"), "complete") == 0;
        for (uint32_t k = 0; is_complete && k < rig->scenario.flow_count; k++)
            MUST(rig->fabric.flows[k].conduit ||
                 flow_delivered(&rig->fabric.flows[k]) == rig->scenario.flows[k].bytes);
        if (is_complete && !rig->scenario.raw_flow_count) {
            check_flows(rig);
            check_delivery(rig);
        }
        incomplete += !is_complete;
        end_run(rig);
    }
    assert_true(incomplete >= dice_seeds(SEEDS) / 5);
}

RUN_TESTS(cmocka_unit_test(a_lossless_fabric_drops_nothing),
          cmocka_unit_test(flows_get_past_a_switch_without_pfc),
          cmocka_unit_test(flows_outlast_failures_and_storms),
          cmocka_unit_test(a_run_ends_however_its_flows_fare_and_is_complete_only_if_they_are))
