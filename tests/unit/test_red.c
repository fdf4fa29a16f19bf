#include "rig.h"
#include "wire/wire.h"

/*
 * h1 sends `depth` frames at once and then one for each that leaves, half a frame later. So every
 * frame leaves the same number behind it. Frames are charged 1,000 B and drain in 8.16 µs.
 */
static struct rig *standing_queue(int depth, const char *ecn, const char *traffic)
{
    return rig_build(
        1,
        "{'topology': {'kind': 'star', 'hosts': 2, 'rate': '10000G', 'delay': '0ns'}, 'hosts':"
        " {'h0': {'rate': '1G'}}, 'switch': {'pfc': {'enabled': false}, 'ecn': {'kmin': '100KB',"
        " 'kmax': '300KB', %s}}, 'workload': [{'kind': 'raw', 'to': 'h0', 'size': 996, 'frames': "
        "%d},"
        " {'kind': 'raw', 'to': 'h0', 'size': 996, 'rate': '1G', 'start': '4us', 'frames': 20000,"
        " %s}]}",
        ecn, depth + 1, traffic);
}

TEST(marking_follows_the_red_line)
{
    static const struct {
        int depth;
        double chance;
    } points[] = {{50, 0},    {100, 0},   {110, 0.02}, {150, 0.1},
                  {200, 0.2}, {300, 0.4}, {301, 1},    {900, 1}};
    for (size_t i = 0; i < COUNT_OF(points); i++) {
        struct rig *rig = standing_queue(points[i].depth, "'pmax': 0.4", "'ect': true");
        const struct log *out = rig_watch(rig, "s0->h0");
        rig_run(rig);
        /* The first frame leaves before the queue has built, and the last ones as it empties. */
        int marked = 0;
        int in_all = 0;
        for (size_t k = 0; k < out->count; k++) {
            bool ce = (out->seen[k].headers.tos & 3) == 3;
            in_all += ce;
            marked += ce && k >= 1 && k <= 20000;
        }
        assert_binomial(marked, 20000, points[i].chance);
        assert_int_equal(rig_figure(rig, "totals.ecn_marks"), in_all);
        assert_int_equal(rig_figure(rig, "totals.drops"), 0);
        rig_free(rig);
    }
}

/* Two at line rate into one: half of all frames must go, so the queue stands where RED drops half.
 */
static struct rig *overload(const char *settings, const char *traffic)
{
    return RIG_RUN(
        "{'topology': {'kind': 'star', 'hosts': 3}, 'stop': '4ms', 'measure_from': '2ms',"
        " 'switch': {%s}, 'workload': [{'kind': 'raw', 'to': 'h0', 'size': 996, %s}]}",
        settings, traffic);
}

static void assert_wred_balances(struct rig *rig)
{
    assert_near(rig_figure(rig, "ports.s0->h0.queue_p50_bytes"), (150e3 + 1500e3) / 2, 50e3);
    assert_int_equal(rig_figure(rig, "drops.wred"), rig_figure(rig, "totals.drops"));
    assert_int_equal(rig_figure(rig, "totals.ecn_marks"), 0);
    rig_free(rig);
}

TEST(wred_drops_what_cannot_be_marked)
{
    assert_wred_balances(overload("'pfc': {'enabled': false}", "'ect': false"));
}

TEST(wred_drops_everything_by_choice)
{
    assert_wred_balances(
        overload("'pfc': {'enabled': false}, 'ecn': {'action': 'drop'}", "'ect': true"));
}

TEST(red_leaves_alone_what_it_should)
{
    static const char *const cases[][2] = {
        {"'ecn': {'action': 'drop'}", "'ect': true"}, /* lossless */
        {"", "'ect': false"},
        {"'ecn': {'enabled': false}", "'ect': true"},
        {"'ecn': {'priorities': [0]}", "'ect': true"},
        {"'pfc': {'enabled': false}, 'ecn': {'non_ect': 'pass'}", "'ect': false"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig *rig = overload(cases[i][0], cases[i][1]);
        assert_true(rig_figure(rig, "ports.s0->h0.queue_p50_bytes") > 1500000);
        assert_int_equal(rig_figure(rig, "drops.wred"), 0);
        assert_int_equal(rig_figure(rig, "totals.ecn_marks"), 0);
        rig_free(rig);
    }
}

TEST(marking_one_copy_of_a_flood_spares_the_others)
{
    struct rig *rig = rig_build(
        1, "{'topology': {'kind': 'star', 'hosts': 3}, 'switch': {'ecn': {'kmin': 0, 'kmax': 0}},"
           " 'hosts': {'h0': {'attach': 'pcap:'}, 'h1': {'attach': 'pcap:', 'rate': '1G'},"
           " 'h2': {'attach': 'pcap:', 'delay': '1ms'}}}");
    uint8_t frame[1058];
    make_roce(frame, sizeof(frame), RIG_MAC(0), 0x020000000099, 106, 0);
    for (int i = 0; i < 10; i++)
        rig_send(rig, 0, 0, frame, sizeof(frame));
    rig_run(rig);
    require(rig->hosts[1].count == 10 && rig->hosts[2].count == 10);
    for (int i = 0; i < 10; i++) {
        const struct sighting *slow = &rig->hosts[1].seen[i];
        /* The first and the last leave an empty queue behind them. */
        assert_int_equal(slow->bytes[15], i == 0 || i == 9 ? 106 : 107);
        assert_true(ipv4_checksum_holds(slow->bytes + 14));
        assert_true(wire_icrc_is_valid(&slow->headers, slow->bytes));
        assert_memory_equal(rig->hosts[2].seen[i].bytes, frame, sizeof(frame));
    }
    rig_free(rig);
}

RUN_TESTS(cmocka_unit_test(marking_follows_the_red_line),
          cmocka_unit_test(wred_drops_what_cannot_be_marked),
          cmocka_unit_test(wred_drops_everything_by_choice),
          cmocka_unit_test(red_leaves_alone_what_it_should),
          cmocka_unit_test(marking_one_copy_of_a_flood_spares_the_others))
