/* The mechanisms in random combinations, under faults. */
#include "../transport/dice.h"
#include "../unit/rig.h"
#include "core/text.h"

struct drawn {
    char text[2048];
    bool may_drop;
};

/* One draw to a statement, so that every compiler draws in the same order. */
static struct drawn draw_scenario(void)
{
    bool is_lossless = one_in(2);
    bool has_faults = one_in(2);
    struct drawn drawn = {"", has_faults || !is_lossless};
    APPEND(drawn.text,
           "{'seed': %u, 'topology': {'kind': 'leaf-spine', 'leaves': 2, 'spines': 2, "
           "'hosts_per_leaf': 3}, ",
           between(1, 1000));
    APPEND(drawn.text, "'switch': {'buffer': {'size': '2MB', 'cell': %d, 'queue_limit': '150KB'}, ",
           PICK(int, 1, 256));
    APPEND(drawn.text, "'pfc': {'enabled': %d, 'mode': '%s'}, ", is_lossless,
           ONE_OF("pause", "credits"));
    APPEND(drawn.text, "'ecn': {'kmin': '20KB', 'kmax': '100KB'}, 'trim': {'enabled': %d}, ",
           one_in(2));
    APPEND(drawn.text, "'scheduler': {'order': '%s'}}, ", ONE_OF("fifo", "deadline"));
    APPEND(drawn.text, "'nic': {'timeout': '2ms', 'retries': 'unlimited', 'cc': '%s', ",
           cc_names[between(CC_NONE, CC_PREDICTOR)]);
    APPEND(drawn.text, "'credits': {'enabled': %d}, ", one_in(2));
    APPEND(drawn.text, "'telemetry_every': %s, ", ONE_OF("1", "7", "'never'"));
    APPEND(
        drawn.text, "%s}, ",
        ONE_OF("'mtu': 1024", "'recovery': 'selective'", "'recovery': 'selective', 'paths': 16"));
    APPEND(drawn.text, "'faults': [%s], ",
           has_faults ? "{'switch': 'leaf1', 'loss': 0.01, 'corrupt': 0.005, 'duplicate': 0.005}"
                      : "");
    APPEND(drawn.text, "'controller': {'period': '20us', 'rules': [%s]}, ",
           one_in(2) ? "{'when': 'uplink', 'action': 'steer'}" : "");
    APPEND(drawn.text,
           "'workload': [{'kind': 'incast', 'to': 'h3', 'bytes': '300KB', 'message': %d, ",
           PICK(int, 100000, 3000, 1000000));
    APPEND(drawn.text, "'op': '%s'}, ", ONE_OF("write", "send", "read"));
    APPEND(drawn.text,
           "{'kind': 'permutation', 'shift': 3, 'bytes': '200KB', 'deadline': '%uus'}]}",
           between(1, 100));
    return drawn;
}

TEST(every_byte_arrives_once_nothing_is_left_and_workers_agree)
{
    for (uint64_t i = 0; i < dice_seeds(FEWER_IF_SANITIZED(200)); i++) {
        dice_start(i, 0);
        struct drawn drawn = draw_scenario();
        struct rig *one = rig_run(rig_build(IN_STEP, "%s", drawn.text));
        struct rig *two = rig_run(rig_build(2, "%s", drawn.text));
        HOLDS(strcmp(rig_text(one, "status"), "complete") == 0);
        HOLDS(rig_figure(one, "totals.delivered_bytes") == 5 * 300000 + 6 * 200000);
        HOLDS(drawn.may_drop || rig_figure(one, "totals.drops") == 0);
        HOLDS(frame_pool_in_use(&one->fabric.shards->pool) == 0);
        HOLDS(one->fabric.switches[0].buffer.used + one->fabric.switches[1].buffer.used == 0);
        HOLDS(json_equal(one->result, two->result));
        rig_free(one);
        rig_free(two);
    }
}

RUN_TESTS(cmocka_unit_test(every_byte_arrives_once_nothing_is_left_and_workers_agree))
