#include "edge/stand_in.h"
#include "peers.h"
#include "wire/opcode.h"
#include "wire/wire.h"

enum {
    PACKETS = 20000
};

static struct peers *wire(int seed, const char *delay, const char *edge, const char *faults)
{
    return peers_new(rig_build(
        1,
        "{'seed': %d, 'topology': {'kind': 'star', 'hosts': 2, 'rate': '10G', 'delay': '%s'}, "
        "'hosts': {" ATTACHED_2 "}, 'edge': {'queue': '100MB', %s}, 'faults': [%s]}",
        seed, delay, edge, faults));
}

static struct talk *run_one(struct peers *peers, int64_t packets)
{
    struct talk *talk =
        peers_add(peers, (struct talk){.from = 1, .packets = packets, .first_psn = PSN_MASK - 50});
    peers_run(peers);
    return talk;
}

static void assert_saw_no_fault(const struct talk *talk)
{
    assert_int_equal(talk->out_of_turn + talk->corrupt + talk->timeouts, 0);
    assert_int_equal(talk->sent, talk->packets);
}

static void assert_nothing_is_kept(const struct peers *peers)
{
    const struct fabric *fabric = &peers->rig->fabric;
    for (uint32_t host = 0; host < 2; host++)
        assert_int_equal(fabric->hosts[host].edge->stand_in->memory_used, 0);
    assert_int_equal(frame_pool_in_use(&fabric->shards[0].pool), 0);
}

#define REPAIR "'repair': true"
#define LOSSY "{'link': 'h1->s0', 'loss': 0.01}"

TEST(each_loss_costs_one_resend_where_go_back_n_resends_a_window)
{
    struct peers *peers = wire(1, "1us", REPAIR, LOSSY);
    assert_saw_no_fault(run_one(peers, PACKETS));
    int64_t resent = edge_count(peers, 1, EDGE_REPAIR_RESENT);
    assert_binomial(resent, PACKETS + resent, 0.01);
    assert_int_equal(edge_count(peers, 0, EDGE_REPAIR_DUPLICATES), 0);
    assert_int_equal(rig_figure(peers->rig, "totals.retransmitted_bytes"), resent * PAYLOAD);
    assert_int_equal(rig_figure(peers->rig, "totals.delivered_bytes"), PACKETS * PAYLOAD);
    assert_true(rig_figure(peers->rig, "ports.h1->s0.tx_frames") < PACKETS * 1.02);
    assert_nothing_is_kept(peers);
    peers_free(peers);

    /* Each loss wastes from half the window to all of it. */
    peers = wire(1, "1us", "'repair': false", LOSSY);
    assert_in_range(run_one(peers, PACKETS)->sent, PACKETS * 1.5, PACKETS * 2.5);
    peers_free(peers);
}

TEST(a_resend_that_is_lost_goes_again_without_a_timer)
{
    /* The 10th frame is missed when the 11th arrives, and the report is back during the 19th. */
    struct peers *peers = wire(1, "1us", REPAIR, "{'link': 'h1->s0', 'drop': [10]}");
    const struct log *link = rig_watch(peers->rig, "h1->s0");
    run_one(peers, 100);
    size_t resend = 10;
    while (resend < link->count &&
           link->seen[resend].headers.roce.psn != link->seen[9].headers.roce.psn)
        resend++;
    assert_in_range(resend, 11, 20);
    peers_free(peers);

    char faults[64];
    snprintf(faults, sizeof(faults), "{'link': 'h1->s0', 'drop': [10, %zu]}", resend + 1);
    peers = wire(1, "1us", REPAIR, faults);
    assert_saw_no_fault(run_one(peers, 100));
    assert_int_equal(edge_count(peers, 1, EDGE_REPAIR_RESENT), 2);
    assert_int_equal(edge_count(peers, 1, EDGE_REPAIR_PROBES), 0);
    peers_free(peers);
}

TEST(a_lost_tail_or_last_ack_costs_milliseconds_and_no_timeout)
{
    static const char *const faults[] = {"{'link': 'h1->s0', 'drop': [1, 2, 3]}",
                                         "{'link': 'h1->s0', 'drop': [3]}",
                                         "{'link': 'h0->s0', 'drop': [1]}"};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        struct peers *peers = wire(1, "1us", REPAIR, faults[i]);
        const struct talk *talk = run_one(peers, 3);
        assert_saw_no_fault(talk);
        assert_in_range(talk->done_at, MILLISECOND, 5 * MILLISECOND);
        peers_free(peers);
    }
}

TEST(reordering_is_hidden_and_soon_no_longer_taken_for_loss)
{
    struct peers *peers =
        wire(1, "1us", REPAIR, "{'link': 's0->h0', 'reorder': 0.3, 'reorder_delay': '30us'}");
    assert_saw_no_fault(run_one(peers, PACKETS));
    assert_true(edge_count(peers, 0, EDGE_REPAIR_HELD) > PACKETS / 2);
    /* Only in the first 30 µs and a round trip, which is under 50 packets. */
    assert_in_range(edge_count(peers, 1, EDGE_REPAIR_RESENT), 1, 50);
    peers_free(peers);
}

TEST(one_frame_that_is_very_late_does_not_hold_up_later_repairs)
{
    struct peers *peers = wire(
        1, "1us", REPAIR, LOSSY ", {'link': 's0->h0', 'psn': 5, 'round': 1, 'delay': '100ms'}");
    assert_saw_no_fault(run_one(peers, 120000));
    assert_true(peers->talks[0].done_at > 105 * MILLISECOND);
    peers_free(peers);
}

TEST(whatever_befalls_either_direction_the_hosts_see_none_of_it)
{
    static const char *const delays[] = {"1us", "100us", "700us"};
    for (int seed = 1; seed <= 30; seed++) {
        struct peers *peers = wire(
            seed, delays[seed % 3], REPAIR,
            "{'link': 'h1<->s0', 'loss': 0.02, 'burst': 3, 'duplicate': 0.01, 'corrupt': 0.01}, "
            "{'link': 'h0<->s0', 'reorder': 0.05, 'reorder_delay': '80us', 'jitter': '1us'}");
        for (uint32_t i = 0; i < 4; i++)
            peers_add(
                peers,
                (struct talk){
                    .from = i % 2, .to = !(i % 2), .packets = 700, .window = 512, .ipv6 = i > 1});
        peers_run(peers);
        for (size_t i = 0; i < peers->count; i++)
            assert_saw_no_fault(&peers->talks[i]);
        assert_true(rig_figure(peers->rig, "drops.bad_icrc") > 0);
        assert_nothing_is_kept(peers);
        peers_free(peers);
    }
}

/* Each of six hosts sends 1,000 packets to another leaf, and each leaf to both the others. */
static struct peers *sprayed(const char *balance, bool repairs, const char *more)
{
    struct peers *peers = peers_new(rig_build(
        1,
        "{'topology': {'kind': 'leaf-spine', 'leaves': 3, 'spines': 2, 'hosts_per_leaf': 2, "
        "'rate': '10G'}, 'switch': {'balance': '%s', 'buffer': {'size': '400KB'}}, "
        "'hosts': {" ATTACHED_3 ", 'h3': {'attach': 'pcap:'}, 'h4': {'attach': 'pcap:'}, "
        "'h5': {'attach': 'pcap:'}}, 'edge': {'repair': %s}, %s}",
        balance, repairs ? "true" : "false", more));
    static const uint32_t receivers[] = {2, 4, 0, 5, 1, 3};
    for (uint32_t i = 0; i < COUNT_OF(receivers); i++)
        peers_add(peers, (struct talk){.from = i, .to = receivers[i], .packets = 1000, .tos = 106});
    peers_run(peers);
    return peers;
}

#define LONG_PATH "'ports': {'leaf0->spine0': {'delay': '20us'}}"

TEST(across_a_fabric_that_sprays_the_hosts_see_nothing_out_of_turn)
{
    static const char *const cases[][2] = {
        {"spray", "'seed': 1"},
        {"spray", LONG_PATH},
        {"spray", "'ports': {'leaf0->spine0': {'rate': '2.5G'}}"},
        {"adaptive", "'ports': {'leaf0->spine0': {'rate': '2.5G'}}"},
        {"spray", LONG_PATH ", 'faults': [{'link': 'leaf0<->spine1', 'loss': 0.1}]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct peers *peers = sprayed(cases[i][0], true, cases[i][1]);
        int64_t held = 0;
        int64_t needless = 0;
        for (uint32_t host = 0; host < peers->count; host++) {
            assert_saw_no_fault(&peers->talks[host]);
            held += edge_count(peers, host, EDGE_REPAIR_HELD);
            needless += edge_count(peers, host, EDGE_REPAIR_DUPLICATES);
        }
        assert_true(held > 300);
        assert_in_range(needless, 0, 6000 * 0.03);
        assert_nothing_is_kept(peers);
        peers_free(peers);
    }
    struct peers *peers = sprayed("spray", false, "'seed': 1");
    assert_true(peers->talks[0].sent > 2000);
    peers_free(peers);
}

TEST(without_memory_the_endpoints_recover_by_themselves)
{
    /* Room for nothing, for a tenth of the window, and for enough at the sender alone. */
    static const char *const sizes[][2] = {{"0", "0"}, {"12KB", "1MB"}, {"1MB", "12KB"}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct peers *peers = peers_new(rig_build(
            1,
            "{'topology': {'kind': 'star', 'hosts': 2, 'rate': '10G', 'delay': '20us'}, 'edge': "
            "{" REPAIR "}, "
            "'hosts': {'h1': {'attach': 'pcap:', 'edge': {'repair_memory': '%s'}}, "
            "'h0': {'attach': 'pcap:', 'edge': {'repair_memory': '%s'}}}, 'faults': [" LOSSY "]}",
            sizes[i][0], sizes[i][1]));
        assert_true(run_one(peers, 3000)->naks > 0);
        assert_true(edge_count(peers, i < 2, EDGE_REPAIR_OUT_OF_MEMORY) > 0);
        assert_nothing_is_kept(peers);
        peers_free(peers);
    }
}

TEST(a_sender_whose_peer_is_gone_gives_up_and_lets_go_of_what_is_held)
{
    struct rig *rig =
        rig_build(1, "{'topology': {'kind': 'star', 'hosts': 2}, 'hosts': {" ATTACHED_2
                     "}, 'edge': {" REPAIR "}, "
                     "'faults': [{'link': 'h1->s0', 'drop': [2]}, {'link': 'h1->s0', 'down': true, "
                     "'start': '1us'}]}");
    uint8_t frame[90];
    for (uint32_t psn = 0; psn < 3; psn++) {
        make_roce(frame, sizeof(frame), RIG_MAC(1), RIG_MAC(0), 0, psn);
        rig_send(rig, 1, 0, frame, sizeof(frame));
    }
    rig_run(rig);
    require(rig->hosts[0].count == 2);
    assert_memory_equal(rig->hosts[0].seen[1].bytes, frame, sizeof(frame));
    assert_int_equal(rig->hosts[1].count, 0);
    assert_int_equal(rig->hosts[1].edge->counters[EDGE_REPAIR_ABANDONED], 1);
    assert_int_equal(frame_pool_in_use(&rig->fabric.shards[0].pool), 0);
    rig_free(rig);
}

static void send_to_queue_pair(struct rig *rig, uint8_t opcode, uint32_t queue_pair, picos time)
{
    uint8_t bytes[128];
    struct headers headers = {.layers = LAYER_IPV4 | LAYER_ROCE,
                              .source_mac = RIG_MAC(1),
                              .destination_mac = RIG_MAC(0),
                              .roce = {.opcode = opcode, .queue_pair = queue_pair, .operand = 7}};
    uint32_t length = wire_lay_out(&headers);
    wire_build(&headers, NULL, bytes, length);
    rig_send(rig, 1, time, bytes, length);
}

TEST(unreliable_services_stay_unreliable_and_an_atomic_keeps_its_operand)
{
    struct rig *rig =
        rig_build(1, "{'topology': {'kind': 'star', 'hosts': 2}, 'hosts': {" ATTACHED_2
                     "}, 'edge': {" REPAIR "}, "
                     "'faults': [{'link': 'h1->s0', 'drop': [1, 2, 3]}]}");
    send_to_queue_pair(rig, OPCODE_UC_SEND_ONLY, 5, 0);
    send_to_queue_pair(rig, OPCODE_UD_SEND_ONLY, 6, 0);
    send_to_queue_pair(rig, OPCODE_FETCH_ADD, 7, 0);
    rig_run(rig);
    struct headers headers;
    require(rig->hosts[0].count == 1);
    require(wire_parse(rig->hosts[0].seen[0].bytes, rig->hosts[0].seen[0].length, &headers));
    assert_int_equal(headers.roce.opcode, OPCODE_FETCH_ADD);
    assert_int_equal(headers.roce.operand, 7);
    rig_free(rig);
}

TEST(idle_lanes_make_way_and_beyond_the_busy_ones_frames_cross_unassisted)
{
    for (int busy = 0; busy <= 1; busy++) {
        struct rig *rig =
            rig_build(1, "{'topology': {'kind': 'star', 'hosts': 2}, 'hosts': {" ATTACHED_2
                         "}, 'edge': {" REPAIR "}}");
        for (uint32_t i = 0; i < MOST_LANES + 10; i++)
            send_to_queue_pair(rig, OPCODE_SEND_ONLY, 2 + i,
                               i * (busy ? 10 * NANOSECOND : MICROSECOND));
        rig_run(rig);
        assert_int_equal(rig->hosts[0].count, MOST_LANES + 10);
        assert_int_equal(rig->hosts[1].edge->counters[EDGE_UNASSISTED_FRAMES], busy ? 10 : 0);
        rig_free(rig);
    }
}

TEST(one_edge_alone_repairs_nothing_and_says_so)
{
    struct peers *peers = peers_new(rig_build(
        1,
        "{'topology': {'kind': 'star', 'hosts': 2}, 'faults': [" LOSSY "], "
        "'hosts': {'h0': {'attach': 'pcap:'}, 'h1': {'attach': 'pcap:', 'edge': {" REPAIR "}}}}"));
    assert_true(run_one(peers, 1000)->naks > 0);
    assert_true(rig_warns(peers->rig, "repair_needs_two_edges"));
    peers_free(peers);
}

int run_repair_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_loss_costs_one_resend_where_go_back_n_resends_a_window),
        cmocka_unit_test(a_resend_that_is_lost_goes_again_without_a_timer),
        cmocka_unit_test(a_lost_tail_or_last_ack_costs_milliseconds_and_no_timeout),
        cmocka_unit_test(reordering_is_hidden_and_soon_no_longer_taken_for_loss),
        cmocka_unit_test(one_frame_that_is_very_late_does_not_hold_up_later_repairs),
        cmocka_unit_test(whatever_befalls_either_direction_the_hosts_see_none_of_it),
        cmocka_unit_test(across_a_fabric_that_sprays_the_hosts_see_nothing_out_of_turn),
        cmocka_unit_test(without_memory_the_endpoints_recover_by_themselves),
        cmocka_unit_test(a_sender_whose_peer_is_gone_gives_up_and_lets_go_of_what_is_held),
        cmocka_unit_test(unreliable_services_stay_unreliable_and_an_atomic_keeps_its_operand),
        cmocka_unit_test(idle_lanes_make_way_and_beyond_the_busy_ones_frames_cross_unassisted),
        cmocka_unit_test(one_edge_alone_repairs_nothing_and_says_so),
    };
    return cmocka_run_group_tests_name("repair", tests, NULL, NULL);
}
