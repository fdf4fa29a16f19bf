#include "rig.h"
#include "wire/wire.h"

enum {
    FRAMES = 100000,
    FRAME_TIME = 10000, /* 101 + 24 B at 100G */
};

/* h1 sends numbered frames, from PSN 0, through a fault to h0. */
static struct rig *through(int frames, const char *fault)
{
    return RIG_RUN(
        "{'topology': {'kind': 'star', 'hosts': 2}, 'hosts': {'h0': {'attach': 'pcap:'}},"
        " 'faults': [{'link': 's0->h0', %s}],"
        " 'workload': [{'kind': 'raw', 'to': 'h0', 'size': 101, 'frames': %d}]}",
        fault, frames);
}

static uint32_t psn_at(const struct rig *rig, size_t index)
{
    return rig->hosts[0].seen[index].headers.roce.psn;
}

static void assert_arrivals(struct rig *rig, const uint32_t *psns, size_t count)
{
    require(rig->hosts[0].count == count);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(psn_at(rig, i), psns[i]);
    rig_free(rig);
}

#define ARRIVALS(...) (const uint32_t[]){__VA_ARGS__}, COUNT_OF(((const uint32_t[]){__VA_ARGS__}))

TEST(a_flow_takes_its_wire_time_plus_one_frame_and_the_delays)
{
    /* 10,000 frames of 4,178 B at 400G, stored and forwarded once. */
    struct rig *rig = RIG_RUN("{'topology': {'kind': 'star', 'hosts': 2, 'rate': '400G'}, 'switch':"
                              " {'latency': '500ns'}, 'workload': [{'kind': 'raw', 'to': 'h0',"
                              " 'bytes': 40960000}]}");
    assert_near(rig_figure(rig, "flows.0.fct_ns"), 10001 * 83.56 + 2000 + 500, 0.5);
    assert_int_equal(rig_figure(rig, "flows.0.ideal_ns"), 835600);
    assert_int_equal(rig_figure(rig, "ports.s0->h0.tx_bytes"), 41780000);
    assert_int_equal(rig_figure(rig, "totals.delivered_bytes"), 40960000);
    assert_int_equal(rig_figure(rig, "totals.hops"), 20000);
    rig_free(rig);
}

TEST(raw_frames_keep_to_their_rate_and_span)
{
    static const char *const arrivals[] = {"even", "poisson"};
    for (size_t poisson = 0; poisson < COUNT_OF(arrivals); poisson++) {
        struct rig *rig = RIG_RUN("{'topology': {'kind': 'star', 'hosts': 2}, 'workload': [{'kind':"
                                  " 'raw', 'to': 'h0', 'size': 101, 'rate': '10G', 'start': '1ms',"
                                  " 'end': '2ms', 'arrivals': '%s'}]}",
                                  arrivals[poisson]);
        assert_near(rig_figure(rig, "flows.0.frames"), 10000, poisson ? 5 * sqrt(10000) : 0);
        rig_free(rig);
    }
}

TEST(chosen_and_every_nth_frames_are_lost)
{
    assert_arrivals(through(6, "'drop': [5, 1, 2]"), ARRIVALS(2, 3, 5));
    assert_arrivals(through(7, "'drop_every': 3"), ARRIVALS(0, 1, 3, 4, 6));
}

TEST(a_fault_keeps_to_its_span)
{
    /* Frame n starts on the second link at 1,010 + 10n ns. */
    struct rig *rig = through(6, "'down': true, 'start': '1020ns', 'end': '1050ns'");
    assert_int_equal(rig_figure(rig, "drops.link_down"), 3);
    assert_int_equal(rig_figure(rig, "totals.first_drop_ns"), 1020);
    assert_true(json_is_null(rig_value(rig, "flows.0.fct_ns")));
    assert_false(rig_warns(rig, "fault_never_fired"));
    assert_arrivals(rig, ARRIVALS(0, 4, 5));

    rig = through(6, "'drop': [7]");
    assert_true(rig_warns(rig, "fault_never_fired"));
    rig_free(rig);
}

static double mean_run_of_losses(const struct rig *rig)
{
    int runs = 0;
    for (size_t i = 1; i < rig->hosts[0].count; i++)
        runs += psn_at(rig, i) != psn_at(rig, i - 1) + 1;
    return (double)rig_figure(rig, "drops.injected") / runs;
}

TEST(random_loss_has_its_rate_and_comes_singly)
{
    struct rig *rig = through(FRAMES, "'loss': '2%'");
    assert_binomial(rig_figure(rig, "drops.injected"), FRAMES, 0.02);
    assert_near(mean_run_of_losses(rig), 1 / 0.98, 0.02);
    assert_int_equal(rig_figure(rig, "totals.drops") + rig->hosts[0].count, FRAMES);
    rig_free(rig);
}

TEST(bursty_loss_has_its_rate_and_its_length)
{
    /* Some 2,000 bursts, of geometric length with a deviation of 4.5. */
    struct rig *rig = through(FRAMES, "'loss': 0.1, 'burst': 5");
    assert_near(rig_figure(rig, "drops.injected"), FRAMES * 0.1, 1400);
    assert_near(mean_run_of_losses(rig), 5, 5 * 4.5 / sqrt(2000));
    rig_free(rig);
}

TEST(corruption_spoils_the_icrc_and_nothing_else)
{
    struct rig *rig = through(20000, "'corrupt': 0.1");
    int spoilt = 0;
    for (size_t i = 0; i < rig->hosts[0].count; i++) {
        const struct sighting *frame = &rig->hosts[0].seen[i];
        struct headers headers;
        assert_true(wire_parse(frame->bytes, frame->length, &headers));
        assert_int_equal(headers.roce.psn, i);
        assert_true(ipv4_checksum_holds(frame->bytes + 14));
        spoilt += !wire_icrc_is_valid(&headers, frame->bytes);
    }
    assert_binomial(spoilt, 20000, 0.1);
    assert_int_equal(rig_figure(rig, "ports.s0->h0.corrupted"), spoilt);
    assert_int_equal(rig_figure(rig, "flows.0.delivered_frames"), 20000 - spoilt);
    rig_free(rig);
}

TEST(a_duplicate_takes_its_own_time_on_the_wire)
{
    struct rig *rig = through(3, "'duplicate': 1");
    for (size_t i = 1; i < rig->hosts[0].count; i++)
        assert_int_equal(rig->hosts[0].seen[i].time - rig->hosts[0].seen[i - 1].time, FRAME_TIME);
    assert_int_equal(rig_figure(rig, "flows.0.delivered_frames"), 3);
    assert_arrivals(rig, ARRIVALS(0, 0, 1, 1, 2, 2));
}

TEST(a_reordered_frame_is_overtaken_for_its_delay)
{
    assert_arrivals(
        through(6, "'reorder': 1, 'reorder_delay': '25ns', 'start': '1020ns', 'end': '1021ns'"),
        ARRIVALS(0, 2, 3, 1, 4, 5));
    struct rig *rig = through(FRAMES, "'reorder': 0.05");
    assert_binomial(rig_figure(rig, "ports.s0->h0.reordered"), FRAMES, 0.05);
    assert_int_equal(rig->hosts[0].count, FRAMES);
    rig_free(rig);
}

TEST(jitter_is_even_and_keeps_the_order)
{
    struct rig *rig = RIG_RUN(
        "{'topology': {'kind': 'star', 'hosts': 2}, 'hosts': {'h0': {'attach': 'pcap:'}}, 'faults':"
        " [{'link': 's0->h0', 'jitter': '400ns'}], 'workload': [{'kind': 'raw', 'to': 'h0', 'size':"
        " 101, 'rate': '1G', 'frames': 10000}]}");
    int in_first_quarter = 0;
    for (picos i = 0; i < 10000; i++) {
        picos extra = rig->hosts[0].seen[i].time - i * MICROSECOND - 2 * (MICROSECOND + FRAME_TIME);
        assert_in_range(extra, 0, 400 * NANOSECOND);
        in_first_quarter += extra < 100 * NANOSECOND;
    }
    assert_binomial(in_first_quarter, 10000, 0.25);
    rig_free(rig);
    assert_arrivals(through(6, "'jitter': '1ms'"), ARRIVALS(0, 1, 2, 3, 4, 5));
}

TEST(only_roce_spares_other_frames_and_does_not_number_them)
{
    struct rig *rig = rig_build(1, "{'topology': {'kind': 'star', 'hosts': 2}, 'hosts': {'h0':"
                                   " {'attach': 'pcap:'}, 'h1': {'attach': 'pcap:'}}, 'faults':"
                                   " [{'link': 'h1<->s0', 'drop': [1], 'only': 'roce'}]}");
    uint8_t arp[42] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 2, 0, 0, 0, 0, 1, 0x08, 0x06};
    uint8_t roce[62];
    make_roce(roce, sizeof(roce), RIG_MAC(1), RIG_MAC(0), 0, 0);
    rig_send(rig, 1, 0, arp, sizeof(arp));
    rig_send(rig, 1, 0, roce, sizeof(roce));
    rig_run(rig);
    require(rig->hosts[0].count == 1 && rig->hosts[0].seen[0].length == sizeof(arp));
    assert_memory_equal(rig->hosts[0].seen[0].bytes, arp, sizeof(arp));
    assert_int_equal(rig_figure(rig, "ports.h1->s0.tx_bytes"), 84 + 86);
    rig_free(rig);
}

RUN_TESTS(cmocka_unit_test(a_flow_takes_its_wire_time_plus_one_frame_and_the_delays),
          cmocka_unit_test(raw_frames_keep_to_their_rate_and_span),
          cmocka_unit_test(chosen_and_every_nth_frames_are_lost),
          cmocka_unit_test(a_fault_keeps_to_its_span),
          cmocka_unit_test(random_loss_has_its_rate_and_comes_singly),
          cmocka_unit_test(bursty_loss_has_its_rate_and_its_length),
          cmocka_unit_test(corruption_spoils_the_icrc_and_nothing_else),
          cmocka_unit_test(a_duplicate_takes_its_own_time_on_the_wire),
          cmocka_unit_test(a_reordered_frame_is_overtaken_for_its_delay),
          cmocka_unit_test(jitter_is_even_and_keeps_the_order),
          cmocka_unit_test(only_roce_spares_other_frames_and_does_not_number_them))
