#include "../unit/rig.h"
#include "fabric/injection.h"
#include "fabric/retune.h"

/* Acts on the fabric at milestones, as the control socket does between events. */
struct hand {
    struct sampler sampler;
    struct rig *rig;
    const struct step *steps;
    struct random random;
    unsigned changes, overfull;
};

struct step {
    picos time; /* NEVER ends them */
    const char *set, *fault;
    bool clears;
};

static json_t *parse(const char *text)
{
    char json[512];
    snprintf(json, sizeof(json), "{%s}", text);
    for (char *quote; (quote = strchr(json, '\''));)
        *quote = '"';
    json_t *object = json_loads(json, 0, NULL);
    assert_non_null(object);
    return object;
}

static int try_set(struct rig *rig, const char *text, struct problem *problem)
{
    json_t *changes = parse(text);
    int status = fabric_retune(&rig->fabric, &rig->scenario, changes, problem);
    json_decref(changes);
    return status;
}

static void take_step(struct sampler *sampler, struct fabric *fabric, picos now)
{
    struct hand *hand = CONTAINER_OF(sampler, struct hand, sampler);
    struct scenario *scenario = &hand->rig->scenario;
    const struct step *step = hand->steps++;
    struct problem problem;
    json_t *fault = step->fault ? parse(step->fault) : NULL;
    (void)now;
    if ((step->set && try_set(hand->rig, step->set, &problem)) ||
        (fault && injection_add(fabric, scenario, fault, &problem)))
        fail_msg("%s", problem.text);
    if (step->clears)
        assert_true(injection_clear(fabric, &scenario->faults[scenario->fault_count - 1]));
    json_decref(fault);
    sampler->next = hand->steps->time;
}

static struct rig *run_steps(struct rig *rig, const struct step *steps)
{
    struct hand hand = {{steps->time, take_step}, rig, steps};
    rig->fabric.course.sampler = &hand.sampler;
    rig_run(rig);
    assert_true(hand.steps->time == NEVER);
    return rig;
}

#define STEPS(...) ((const struct step[]){__VA_ARGS__, {NEVER}})

struct census {
    const struct switch_node *node;
    int64_t held[16][PRIORITIES];
};

static void count_frame(void *context, const struct frame *frame)
{
    struct census *census = context;
    census->held[frame->in_port][frame->priority] +=
        roundup(frame->length + ETHERNET_FCS_BYTES, census->node->settings->buffer.cell);
}

/* Counts the frames themselves, and holds the books to that. */
static void audit(const struct switch_node *node)
{
    struct census census = {node};
    for (uint32_t i = 0; i < node->port_count * PRIORITIES; i++)
        switch_visit_queue(&node->ports[i / PRIORITIES], i % PRIORITIES, count_frame, &census);
    for (const struct frame *frame = node->pipeline.frames.head; frame; frame = frame->next)
        count_frame(&census, frame);
    const struct buffer *buffer = &node->buffer;
    int64_t all = 0;
    int64_t shared = 0;
    int64_t headroom = 0;
    int64_t reserved = 0;
    for (uint32_t i = 0; i < node->port_count * PRIORITIES; i++) {
        const struct switch_port *port = &node->ports[i / PRIORITIES];
        const struct priority_group *group = &port->groups[i % PRIORITIES];
        bool is_lossless = port->settings->pfc.enabled && i % PRIORITIES == 3;
        assert_int_equal(group->used + group->headroom_used,
                         census.held[i / PRIORITIES][i % PRIORITIES]);
        assert_true(is_lossless || !(group->headroom_used || port->pausing >> i % PRIORITIES & 1));
        all += group->used + group->headroom_used;
        headroom += group->headroom_used;
        reserved += MIN(group->used, buffer->reserved);
        if (is_lossless || !buffer->lossy_own.size)
            shared += MAX(group->used - buffer->reserved, 0);
    }
    assert_int_equal(buffer->used, all);
    assert_int_equal(buffer->shared.used, shared);
    assert_int_equal(buffer->headroom.used, headroom);
    assert_int_equal(buffer->lossy_own.used, all - shared - headroom - reserved);
    assert_true(buffer->peak <= node->settings->buffer.size);
}

static void meddle(struct sampler *sampler, struct fabric *fabric, picos now)
{
    static const char *const changes[] = {"'switch.pfc.enabled': false",
                                          "'switch.pfc.enabled': true",
                                          "'switch.pfc.enabled': true",
                                          "'switches.leaf0.pfc.enabled': false",
                                          "'ports.leaf0->h1.pfc.enabled': false",
                                          "'tiers.spine.pfc.enabled': true",
                                          "'switch.buffer.alpha': 4",
                                          "'switch.buffer.alpha': 0.05",
                                          "'switch.pfc.headroom': '5KB'",
                                          "'switch.pfc.headroom': 'auto'",
                                          "'switch.buffer.lossy_alpha': 'unlimited'"};
    struct hand *hand = CONTAINER_OF(sampler, struct hand, sampler);
    struct problem problem;
    bool is_last = ++hand->changes == 100;
    if (try_set(hand->rig, changes[is_last ? 1 : random_below(&hand->random, COUNT_OF(changes))],
                &problem))
        fail_msg("%s", problem.text);
    for (uint32_t i = 0; i < fabric->scenario->switch_count; i++) {
        audit(&fabric->switches[i]);
        hand->overfull += pool_free(&fabric->switches[i].buffer.shared) < 0;
    }
    sampler->next =
        is_last ? NEVER : now + 1 + (picos)random_below(&hand->random, 30 * MICROSECOND);
}

TEST(the_books_hold_through_any_changes)
{
    static const char *const switches[] = {
        "'buffer': {'size': '600KB'}",
        "'buffer': {'size': '900KB', 'cell': 208, 'reserved': '5KB', 'lossy_share': 0.4}, "
        "'latency': '500ns'",
        "'buffer': {'size': '800KB', 'lossy_pool': '200KB'}, 'pfc': {'enabled': false, "
        "'watchdog': {'enabled': true, 'detection': '10us'}}",
        "'buffer': {'size': '600KB'}, 'voq': {'enabled': true}"};
    unsigned overfull = 0;
    for (unsigned seed = 0; seed < FEWER_IF_SANITIZED(24); seed++) {
        struct rig *rig = rig_build(
            1 + seed % 3,
            "{'topology': {'kind': 'leaf-spine', 'leaves': 2, 'spines': 1, 'hosts_per_leaf': 3}, "
            "'switch': {%s}, 'nic': {'cc': 'none', 'timeout': '100us', 'retries': 'unlimited', "
            "'recovery': 'selective', 'receive': {'drain': '%s'}}, "
            "'workload': [{'kind': 'incast', 'to': 'h0', 'bytes': '5MB'}]}",
            switches[seed % COUNT_OF(switches)], seed % 5 ? "unlimited" : "50G");
        struct hand hand = {{MICROSECOND, meddle}, rig, .random = {seed}};
        rig->fabric.course.sampler = &hand.sampler;
        rig_run(rig);
        assert_int_equal(hand.changes, 100);
        assert_string_equal(rig_text(rig, "status"), "complete");
        assert_int_equal(rig_figure(rig, "totals.delivered_bytes"), 25000000);
        for (uint32_t i = 0; i < 3; i++) {
            audit(&rig->fabric.switches[i]);
            assert_int_equal(rig->fabric.switches[i].buffer.used, 0);
        }
        overfull += hand.overfull;
        rig_free(rig);
    }
    assert_true(overfull > 0); /* the hardest case: PFC came on with no room for its headroom */
}

/* Raw frames of 1,226 B take 100 ns each. */
#define TWO_INTO_ONE                                                                           \
    "{'topology': {'kind': 'star', 'hosts': 3}, 'switch': {'buffer': {'size': '1MB'}, 'ecn': " \
    "{'enabled': false}}, 'workload': [{'kind': 'raw', 'to': 'h0', 'size': 1226, 'end': '3ms'}]}"

TEST(pfc_off_drops_what_pfc_on_pauses)
{
    struct rig *rig = run_steps(rig_build(1, TWO_INTO_ONE),
                                STEPS({1 * MILLISECOND, "'switch.pfc.enabled': false"},
                                      {2 * MILLISECOND, "'switch.pfc.enabled': true"}));
    /* Of the 10,000 frames too many, the queue takes what lies between XOFF and half the buffer. */
    double at_xoff = 2 * rig_real(rig, "switches.0.pool_bytes") / 10;
    assert_near(rig_figure(rig, "drops.tail"), 10000 - (500000 - at_xoff) / 1230, 60);
    assert_int_equal(rig_figure(rig, "totals.drops"), rig_figure(rig, "drops.tail"));
    assert_true(rig_figure(rig, "totals.first_drop_ns") > 1000000);
    assert_near(rig_figure(rig, "ports.h1->s0.paused_ns"), 1000000, 50000);
    rig_free(rig);
}

TEST(a_change_holds_for_what_it_names)
{
    struct rig *rig =
        run_steps(rig_build(1, TWO_INTO_ONE),
                  STEPS({0, "'ports.s0->h1.ecn.enabled': true"},
                        {1 * MILLISECOND, "'switch.ecn.kmax': 0, 'switch.ecn.kmin': 0, "
                                          "'ports.s0->h0.ecn.enabled': true"},
                        {2 * MILLISECOND, "'switch.ecn.enabled': false"}));
    assert_near(rig_figure(rig, "totals.ecn_marks"), 10000, 1);
    assert_true(json_is_true(rig_value(rig, "settings_changed")));
    assert_null(json_object_get(rig_value(rig, "ports.s0->h1.groups.0"), "xoff_bytes"));
    rig_free(rig);
}

TEST(a_refused_change_changes_nothing)
{
    static const char *const cases[][3] = {
        {"'nic.cc': 'none'", "nic.cc", "pfc.enabled"},
        {"'switch.buffer.size': '1MB'", "switch.buffer.size", "buffer.alpha"},
        {"'switch': {}", "switch", "pfc.enabled"},
        {"'switches.s9.pfc.enabled': true", "switches.s9", "s0"},
        {"'tiers.leaf.pfc.enabled': true", "tiers.leaf", "name one of"},
        {"'ports.h1->s0.pfc.enabled': true", "ports.h1->s0", "s0->h1"},
        {"'ports.s0->h1.buffer.alpha': 1", "ports.s0->h1.buffer", "`switches`"},
        {"'switch.ecn.kmim': 1", "switch.ecn.kmim", "kmin"},
        {"'switch.ecn.enabled': true, 'switch.ecn.kmin': '2MB'", "ecn.kmin", "raise kmax"},
        {"'switch.pfc.enabled': true, 'switch.pfc.headroom': '1MB'", "pfc.headroom", "lower"},
    };
    struct rig *untouched = RIG_RUN(TWO_INTO_ONE);
    struct rig *rig = rig_build(1, TWO_INTO_ONE);
    struct arena before = rig->scenario.arena;
    struct problem problem;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char changes[256];
        snprintf(changes, sizeof(changes), "'ports.s0->h2.pfc.enabled': false, %s", cases[i][0]);
        assert_int_equal(try_set(rig, changes, &problem), -1);
        if (!strstr(problem.text, cases[i][1]) || !strstr(problem.text, cases[i][2]))
            fail_msg("%s: %s", cases[i][0], problem.text);
    }
    json_t *fault = parse("'link': 'h1->s0', 'loss': 7");
    assert_int_equal(injection_add(&rig->fabric, &rig->scenario, fault, &problem), -1);
    json_decref(fault);
    assert_ptr_equal(rig->scenario.arena.blocks, before.blocks);
    assert_true(json_equal(rig_run(rig)->result, untouched->result));
    rig_free(rig);
    rig_free(untouched);
}

#define ACROSS_SPINES                                                                        \
    "{'topology': {'kind': 'leaf-spine', 'leaves': 2, 'spines': 2, 'hosts_per_leaf': 1}, "   \
    "'switch': {'balance': 'spray'}, 'reconvergence': '50us', 'faults': [%s], 'workload': [" \
    "{'kind': 'raw', 'from': 'h0', 'to': 'h1', 'size': 1226, 'frames': 10000}]}"

TEST(an_added_fault_acts_as_if_it_had_been_listed)
{
    static const char *const faults[] = {
        "'link': 'leaf0->spine1', 'loss': 1", "'switch': 'spine0', 'down': true",
        "'link': 'h1->leaf1', 'pause_storm': true", "'link': 'leaf1->h1', 'rate': '10G'",
        "'link': 'h0->leaf0', 'duplicate': 1"};
    static const char *const figures[] = {
        "totals.drops",   "flows.0.delivered_frames",        "ports.leaf1->h1.paused_ns",
        "flows.0.fct_ns", "ports.leaf1->h1.queue_max_bytes", "ports.leaf0->spine0.tx_frames"};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        char listed[128];
        char timed[128];
        snprintf(listed, sizeof(listed), "{%s, 'start': '200.05us', 'end': '450.05us'}", faults[i]);
        snprintf(timed, sizeof(timed), "%s, 'start': '100us', 'end': '350us'", faults[i]);
        struct rig *expected = RIG_RUN(ACROSS_SPINES, listed);
        struct rig *rigs[] = {run_steps(rig_build(1, ACROSS_SPINES, ""),
                                        STEPS({100050 * NANOSECOND, .fault = timed})),
                              run_steps(rig_build(2, ACROSS_SPINES, ""),
                                        STEPS({200050 * NANOSECOND, .fault = faults[i]},
                                              {450050 * NANOSECOND, .clears = true}))};
        for (size_t way = 0; way < COUNT_OF(rigs); way++) {
            assert_string_equal(rig_text(rigs[way], "status"), "complete");
            assert_false(rig_warns(rigs[way], "fault_never_fired"));
            for (size_t k = 0; k < COUNT_OF(figures); k++)
                assert_int_equal(rig_figure(rigs[way], figures[k]),
                                 rig_figure(expected, figures[k]));
            rig_free(rigs[way]);
        }
        rig_free(expected);
    }
}

TEST(headroom_covers_an_added_delay)
{
    struct rig *rig = run_steps(rig_build(1, TWO_INTO_ONE),
                                STEPS({MILLISECOND, .fault = "'link': 'h1->s0', 'delay': '20us'"}));
    assert_int_equal(rig_figure(rig, "totals.drops"), 0);
    assert_int_equal(rig_figure(rig, "ports.s0->h1.headroom_bytes") -
                         rig_figure(rig, "ports.s0->h2.headroom_bytes"),
                     250000);
    rig_free(rig);
}

TEST(a_run_waits_for_an_added_storm_to_be_cleared)
{
    struct rig *rig =
        run_steps(rig_build(1, ACROSS_SPINES, ""),
                  STEPS({100 * MICROSECOND, .fault = "'link': 'h1->leaf1', 'pause_storm': true"},
                        {50 * MILLISECOND, .clears = true}));
    assert_string_equal(rig_text(rig, "status"), "complete");
    assert_int_equal(rig_figure(rig, "flows.0.delivered_frames"), 10000);
    rig_free(rig);
}

RUN_TESTS(cmocka_unit_test(the_books_hold_through_any_changes),
          cmocka_unit_test(pfc_off_drops_what_pfc_on_pauses),
          cmocka_unit_test(a_change_holds_for_what_it_names),
          cmocka_unit_test(a_refused_change_changes_nothing),
          cmocka_unit_test(an_added_fault_acts_as_if_it_had_been_listed),
          cmocka_unit_test(headroom_covers_an_added_delay),
          cmocka_unit_test(a_run_waits_for_an_added_storm_to_be_cleared))
