/* What keeps time and memory in proportion to a workload. tests/bench/scale has the times. */
#include <malloc.h>

#include "core/random.h"
#include "rig.h"
#include "telemetry/result.h"
#include "telemetry/summary.h"

#define STAR "'topology': {'kind': 'star', 'hosts': 4, 'rate': '100G'}"
#define LEAVES "'topology': {'kind': 'leaf-spine', 'leaves': 2, 'spines': 2, 'hosts_per_leaf': 2}"

enum {
    TICKETS = 200,
    RAW_FLOWS = 70,
};

static struct start_ticket *earliest_of(struct start_ticket *tickets, const int *added_at)
{
    int best = -1;
    for (int i = 0; i < TICKETS; i++)
        if (added_at[i] &&
            (best < 0 || tickets[i].time < tickets[best].time ||
             (tickets[i].time == tickets[best].time && added_at[i] < added_at[best])))
            best = i;
    return best < 0 ? NULL : &tickets[best];
}

TEST(a_start_list_gives_what_a_search_would)
{
    struct start_ticket tickets[TICKETS] = {0};
    int added_at[TICKETS] = {0};
    struct start_list list = {0};
    struct random random = random_stream(1, RANDOM_FOR_FLOW, 0);
    for (int step = 1; step < 20000; step++) {
        uint64_t i = random_below(&random, TICKETS);
        uint64_t deed = random_below(&random, 5);
        struct start_ticket *first = earliest_of(tickets, added_at);
        assert_int_equal(start_list_next(&list), first ? first->time : NEVER);
        if (deed == 0 && first) {
            assert_null(start_list_take(&list, first->time - 1));
            assert_ptr_equal(start_list_take(&list, first->time), first);
            added_at[first - tickets] = 0;
        } else if (deed == 1) {
            start_list_remove(&list, &tickets[i]);
            added_at[i] = 0;
        } else if (!added_at[i]) {
            start_list_add(&list, &tickets[i], step / 50 + (picos)random_below(&random, 8));
            added_at[i] = step;
        }
    }
}

TEST(raw_flows_that_start_late_take_turns_in_the_order_of_the_list)
{
    struct rig *rig = rig_build(
        1,
        "{" STAR ", 'workload': ["
        "{'kind': 'raw', 'from': 'h1', 'to': 'h0', 'frames': 2, 'size': 1002, 'start': '1002ns'},"
        "{'kind': 'raw', 'from': 'h1', 'to': 'h0', 'frames': 2, 'size': 2002, 'start': '1000ns'},"
        "{'kind': 'raw', 'from': 'h1', 'to': 'h0', 'frames': 2, 'size': 3002, 'start': '1003ns'},"
        "{'kind': 'raw', 'from': 'h1', 'to': 'h0', 'frames': 2, 'size': 4002, 'start': "
        "'1001ns'}]}");
    const struct log *sent = rig_watch(rig, "h1->s0");
    rig_run(rig);
    assert_int_equal(sent->count, 8);
    for (size_t i = 0; i < sent->count; i++)
        assert_int_equal(sent->seen[i].length, 1002 + (i + 1) % 4 * 1000);
    rig_free(rig);
}

TEST(raw_flows_that_are_not_under_way_are_set_aside)
{
    char items[RAW_FLOWS * 100];
    int used = 0;
    for (int i = 0; i < RAW_FLOWS; i++)
        used +=
            snprintf(items + used, sizeof(items) - (size_t)used,
                     "%s{'kind': 'raw', 'from': 'h1', 'to': 'h0', 'frames': 1, 'start': '%dus'}",
                     i ? "," : "", 10 * (i * 3 % RAW_FLOWS));
    struct rig *rig = RIG_RUN("{" STAR ", 'stop': '295us', 'workload': [%s]}", items);
    const struct raw_flow *turn = rig->fabric.hosts[1].modelled->raw.turn;
    assert_int_equal(rig_figure(rig, "ports.s0->h0.tx_frames"), 30);
    assert_ptr_equal(turn->next_under_way, turn);
    rig_free(rig);
}

static char *printed(struct rig *rig, enum row_form form, bool as_json)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    json_t *warnings = json_array();
    json_t *result = result_build_as(&rig->fabric, warnings, form);
    if (!as_json)
        summary_print_result(out, result);
    else if (form == ROWS_WHOLE)
        json_dumpf(result, out, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    else
        rows_print_json(out, result);
    fclose(out);
    json_decref(result);
    json_decref(warnings);
    return text;
}

TEST(a_result_prints_the_same_however_its_rows_are_kept)
{
    /* The flows that have paths, or that did not complete, come after many that the summary shows.
     */
    struct rig *rig = RIG_RUN(
        "{" LEAVES ", 'stop': '2ms', 'workload': ["
        "{'kind': 'flow', 'name': 'a\\n\\u00ff', 'from': 'h1', 'to': 'h0', 'bytes': 9, 'count': "
        "30},"
        "{'kind': 'poisson', 'sizes': [['1KB', 1]], 'load': '1%%', 'flows': 40},"
        "{'kind': 'flow', 'from': 'h1', 'to': 'h2', 'bytes': 9, 'count': 40, 'queue_pairs': 2},"
        "{'kind': 'flow', 'name': 'late', 'from': 'h1', 'to': 'h0', 'bytes': 9, 'start': '1s'},"
        "{'kind': 'raw', 'from': 'h1', 'to': 'h0', 'frames': 1, 'after': 'late'},"
        "{'kind': 'training', 'compute': '9us', 'jitter': 0.1, 'dp': {'bytes': 64}, 'steps': "
        "40}]}");
    for (int as_json = 0; as_json <= 1; as_json++) {
        char *whole = printed(rig, ROWS_WHOLE, as_json);
        char *lean = printed(rig, as_json ? ROWS_FOR_JSON : ROWS_FOR_SUMMARY, as_json);
        assert_string_equal(lean, whole);
        free(whole);
        free(lean);
    }
    rig_free(rig);
}

static double heap_in_use(void)
{
    struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd);
}

/* What a fabric and its result hold after a run. */
static double bytes_held(const char *format, int size, enum row_form form)
{
    double before = heap_in_use();
    struct rig *rig = RIG_RUN(format, size);
    assert_string_equal(rig_text(rig, "status"), "complete");
    json_decref(rig->result);
    rig->result = result_build_as(&rig->fabric, rig->warnings, form);
    double held = heap_in_use() - before;
    rig_free(rig);
    return held;
}

static double growth_of(const char *format, int size, enum row_form form)
{
#ifdef __SANITIZE_ADDRESS__
    skip(); /* its allocator keeps no such account */
#endif
    return bytes_held(format, 10 * size, form) - bytes_held(format, size, form);
}

TEST(memory_does_not_grow_with_a_runs_length)
{
    static const char *const runs[] = {
        "{" STAR ", 'workload': [{'kind': 'flow', 'from': 'h1', 'to': 'h0', 'bytes': '%dMB', "
        "'message': 512}]}",
        "{" STAR ", 'faults': [{'link': 's0->h0', 'loss': 0.01, 'only': 'roce'}], 'nic': "
        "{'timeout': '20us'},"
        "'workload': [{'kind': 'flow', 'from': 'h1', 'to': 'h0', 'bytes': '%d0MB'}]}",
        "{" STAR ", 'nic': {'cc': 'none'}, 'switch': {'buffer': {'size': '1MB'}},"
        "'workload': [{'kind': 'incast', 'to': 'h0', 'bytes': '%d0MB'}]}",
        "{" STAR ", 'workload': [{'kind': 'collective', 'op': 'all-reduce', 'bytes': 64, 'ranks': "
        "4, 'iterations': %d00}]}",
    };
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        assert_near(growth_of(runs[i], 1, ROWS_WHOLE), 0, 32768);
}

TEST(a_flow_and_a_step_cost_little_more_than_their_own_state)
{
    const char *flows =
        "{" STAR
        ", 'workload': [{'kind': 'poisson', 'sizes': [['1KB', 1]], 'load': '10%%', 'flows': %d}]}";
    const char *steps =
        "{" STAR
        ", 'workload': [{'kind': 'training', 'compute': '1us', 'dp': {'bytes': 64}, 'steps': %d}]}";
    /* A flow also has its congestion control. A whole row would add 2 KB. */
    double state_of_flow = sizeof(struct flow) + sizeof(struct stripe);
    assert_true(growth_of(flows, 200, ROWS_FOR_SUMMARY) / 1800 < state_of_flow + 1000);
    assert_true(growth_of(flows, 200, ROWS_FOR_JSON) / 1800 < state_of_flow + 1500);
    assert_true(growth_of(steps, 200, ROWS_FOR_SUMMARY) / 1800 < 200);
    assert_true(growth_of(steps, 200, ROWS_FOR_JSON) / 1800 < 500);
}

RUN_TESTS(cmocka_unit_test(a_start_list_gives_what_a_search_would),
          cmocka_unit_test(raw_flows_that_start_late_take_turns_in_the_order_of_the_list),
          cmocka_unit_test(raw_flows_that_are_not_under_way_are_set_aside),
          cmocka_unit_test(a_result_prints_the_same_however_its_rows_are_kept),
          cmocka_unit_test(memory_does_not_grow_with_a_runs_length),
          cmocka_unit_test(a_flow_and_a_step_cost_little_more_than_their_own_state))
