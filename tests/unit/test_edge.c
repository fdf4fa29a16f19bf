#include "fabric/run_ahead.h"
#include "recording.h"
#include "rig.h"
#include "wire/opcode.h"

#define THREE_HOSTS                                                                        \
    "'hosts': {'h0': {'attach': 'pcap:', 'rate': '%s'}, 'h1': {'attach': 'pcap:'}, 'h2': " \
    "{'attach': 'pcap:'}}"

enum {
    LENGTH = 1226, /* 1,250 B on the wire: 1 µs at 10G */
    STRANGER = 0x77,
};

static struct rig *star(const char *h0_rate, const char *more)
{
    return rig_build(1,
                     "{'topology': {'kind': 'star', 'hosts': 3, 'rate': '10G'}, " THREE_HOSTS "%s}",
                     h0_rate, more);
}

static void send_many(struct rig *rig, uint32_t host, picos time, uint64_t from, uint64_t to,
                      uint8_t tos, uint32_t count)
{
    uint8_t frame[LENGTH];
    for (uint32_t psn = 0; psn < count; psn++) {
        make_roce(frame, LENGTH, from, to, tos, psn);
        rig_send(rig, host, time, frame, LENGTH);
    }
}

TEST(a_burst_is_serialised_in_its_order_across_priorities)
{
    struct rig *rig = star("10G", "");
    for (uint8_t i = 0; i < 20; i++)
        send_many(rig, 1, 0, RIG_MAC(1), RIG_MAC(0), (uint8_t)(i * 52), 1);
    rig_run(rig);
    require(rig->hosts[0].count == 20);
    for (uint8_t i = 0; i < 20; i++) {
        assert_int_equal(rig->hosts[0].seen[i].time, (4 + i) * MICROSECOND);
        assert_int_equal(rig->hosts[0].seen[i].headers.tos, (uint8_t)(i * 52));
    }
    rig_free(rig);
}

#define SMALL_BUFFER ", 'switch': {'max_frame': 1500, 'buffer': {'size': '100KB'}}"

TEST(the_edge_obeys_pauses_for_its_host_and_lets_other_priorities_by)
{
    struct rig *rig = star("100M", SMALL_BUFFER);
    send_many(rig, 1, 0, RIG_MAC(1), RIG_MAC(0), 106, 500);
    send_many(rig, 1, 0, RIG_MAC(1), RIG_MAC(2), 0, 1);
    rig_run(rig);
    assert_int_equal(rig_figure(rig, "totals.drops"), 0);
    assert_int_equal(rig->hosts[0].count, 500);
    /* Behind the paused frames it would have taken 50 ms. */
    assert_true(rig->hosts[2].seen[0].time < 30 * MICROSECOND);
    /* The host is shown the pauses too. */
    assert_int_equal(rig->hosts[1].count, rig_figure(rig, "ports.s0->h1.tx_frames"));
    assert_true(rig->hosts[1].seen[0].headers.layers & LAYER_PAUSE);
    rig_free(rig);
}

TEST(a_host_that_ignores_pauses_overruns_the_headroom)
{
    struct rig *rig = star("100M", SMALL_BUFFER ", 'edge': {'obey_pauses': false}");
    send_many(rig, 1, 0, RIG_MAC(1), RIG_MAC(0), 106, 500);
    rig_run(rig);
    assert_true(rig_warns(rig, "pauses_not_obeyed"));
    assert_true(rig_figure(rig, "drops.headroom") > 400);
    rig_free(rig);
}

/* Two hosts send at random, mostly below their line rate, into a port that pauses them often. */
static struct rig *random_incast(bool ahead)
{
    struct rig *rig = star("4G", ", 'switch': {'max_frame': 1500, 'buffer': {'size': '400KB', "
                                 "'alpha': 0.02}, 'pfc': {'response_delay': '300ns'}}");
    struct random random = {1};
    uint8_t frame[122];
    for (uint32_t host = 0; host < 3; host++) {
        if (ahead)
            run_ahead_start(&rig->fabric, host);
        picos time = 0;
        for (uint32_t psn = 0; host && psn < 20000; psn++) {
            time += (picos)random_below(&random, psn % 400 ? 500 * NANOSECOND : 300 * MICROSECOND);
            make_roce(frame, sizeof(frame), RIG_MAC(host), RIG_MAC(0), 106, psn);
            rig_send(rig, host, time, frame, sizeof(frame));
        }
    }
    return rig_run(rig);
}

TEST(running_ahead_moves_no_frame_in_time)
{
    struct rig *plain = random_incast(false);
    struct rig *ahead = random_incast(true);
    assert_true(rig_figure(plain, "totals.pause_frames") > 100);
    assert_true(json_equal(rig_value(plain, "totals"), rig_value(ahead, "totals")));
    for (size_t host = 0; host < 3; host++) {
        require(plain->hosts[host].count == ahead->hosts[host].count);
        for (size_t i = 0; i < plain->hosts[host].count; i++)
            assert_int_equal(plain->hosts[host].seen[i].time, ahead->hosts[host].seen[i].time);
    }
    rig_free(plain);
    rig_free(ahead);
}

TEST(an_overflowing_edge_is_loss_outside_the_model)
{
    /* One frame goes at once, and ten of 1,230 B reach the limit. */
    struct rig *rig = star("10G", ", 'edge': {'queue': 12300}");
    send_many(rig, 1, 0, RIG_MAC(1), RIG_MAC(0), 106, 50);
    rig_run(rig);
    assert_int_equal(rig->hosts[0].count, 11);
    assert_int_equal(rig->hosts[1].edge->port.link.drops.frames[DROP_EDGE_OVERFLOW], 39);
    assert_int_equal(rig_figure(rig, "totals.drops"), 0);
    assert_true(rig_warns(rig, "edge_overflow"));
    rig_free(rig);
}

TEST(addresses_are_flooded_until_learnt_and_follow_a_move)
{
    struct rig *rig = star("10G", "");
    send_many(rig, 0, 0, RIG_MAC(0), STRANGER, 0, 1);
    send_many(rig, 1, 1 * MILLISECOND, STRANGER, RIG_MAC(0), 0, 1);
    send_many(rig, 0, 2 * MILLISECOND, RIG_MAC(0), STRANGER, 0, 10);
    send_many(rig, 2, 3 * MILLISECOND, STRANGER, RIG_MAC(0), 0, 1);
    send_many(rig, 0, 4 * MILLISECOND, RIG_MAC(0), STRANGER, 0, 100);
    rig_run(rig);
    assert_int_equal(rig->hosts[0].count, 2);
    assert_int_equal(rig->hosts[1].count, 1 + 10);
    assert_int_equal(rig->hosts[2].count, 1 + 100);
    rig_free(rig);
}

TEST(a_flood_crosses_a_looped_fabric_once)
{
    struct rig *rig =
        rig_build(1,
                  "{'topology': {'kind': 'graph', 'switches': ['a', 'b', 'c'], 'links':"
                  " ['a<->b', ['b', 'c'], {'from': 'c', 'to': 'a'}, 'a<->h0', 'h1<->b',"
                  " 'h2<->c']}, " THREE_HOSTS "}",
                  "100G");
    send_many(rig, 1, 0, RIG_MAC(1), 0xffffffffffff, 0, 1);
    rig_run(rig);
    assert_int_equal(rig->hosts[0].count, 1);
    assert_int_equal(rig->hosts[1].count, 0);
    assert_int_equal(rig->hosts[2].count, 1);
    assert_int_equal(rig_figure(rig, "totals.hops"), 5);
    rig_free(rig);
}

TEST(a_lossless_flood_is_stored_once_and_loses_nothing)
{
    struct rig *rig = star("100M", SMALL_BUFFER);
    send_many(rig, 1, 0, RIG_MAC(1), STRANGER, 106, 500);
    rig_run(rig);
    assert_int_equal(rig->hosts[0].count, 500);
    assert_int_equal(rig->hosts[2].count, 500);
    assert_int_equal(rig_figure(rig, "totals.peak_buffer_bytes"),
                     rig_figure(rig, "ports.s0->h0.queue_max_bytes"));
    assert_int_equal(rig_figure(rig, "switches.s0.held_bytes"), 0);
    rig_free(rig);
}

TEST(truncated_and_oversize_frames_are_counted_and_harm_nothing)
{
    static uint8_t frame[9218];
    struct rig *rig = star("10G", "");
    make_roce(frame, sizeof(frame), RIG_MAC(1), RIG_MAC(0), 0, 0);
    rig_send(rig, 1, 0, frame, sizeof(frame));
    rig_send(rig, 1, 0, frame, 200);
    rig_send(rig, 1, 0, frame, 13);
    make_roce(frame, 9214, RIG_MAC(1), RIG_MAC(0), 0, 0);
    rig_send(rig, 1, 0, frame, 9216);
    rig_run(rig);
    assert_int_equal(rig_figure(rig, "drops.oversize"), 1);
    assert_int_equal(rig_figure(rig, "drops.truncated"), 2);
    require(rig->hosts[0].count == 1);
    assert_memory_equal(rig->hosts[0].seen[0].bytes, frame, 9216);
    rig_free(rig);
}

/* What each capture holds is in the README beside it. */
TEST(endpoints_recovery_is_read_off_the_wire)
{
    static const struct {
        const char *file;
        int64_t delivered, resent, naks, timeouts;
    } cases[] = {
        {SOFT_ROCE("rc_write"), 5L * 4096, 0, 0, 0},
        {SOFT_ROCE("rc_read"), 5L * 4096, 0, 0, 0},
        {SOFT_ROCE("rc_send"), 6L * 4096, 0, 0, 0},
        {SOFT_ROCE("uc_send"), 6L * 4096, 0, 0, 0},
        {SOFT_ROCE("ud_send"), 6L * 512, 0, 0, 0},
        /* The sixth of 20 packets was lost, so 15 are sent again. */
        {SOFT_ROCE("go_back_n"), 5L * 4096, 15L * 1024, 1, 0},
        /* The whole last message comes again, but its last packet had not got this far. */
        {SOFT_ROCE("tail_loss_timeout"), 5L * 4096, 3L * 1024, 0, 1},
        {SOFT_ROCE("read_response_loss"), 5L * 4096, 15L * 1024, 0, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig *rig = star("10G", "");
        struct recording recording = recording_read(cases[i].file);
        for (size_t k = 0; k < recording.count; k++)
            rig_send(rig, recording.frames[k].bytes[11], (picos)k * MILLISECOND,
                     recording.frames[k].bytes, recording.frames[k].length);
        rig_run(rig);
        assert_int_equal(rig_figure(rig, "totals.delivered_bytes"), cases[i].delivered);
        assert_int_equal(rig_figure(rig, "totals.retransmitted_bytes"), cases[i].resent);
        assert_int_equal(rig_figure(rig, "totals.naks"), cases[i].naks);
        assert_int_equal(rig_figure(rig, "totals.timeouts"), cases[i].timeouts);
        recording_free(&recording);
        rig_free(rig);
    }
}

TEST(a_read_asked_again_after_silence_is_a_timeout)
{
    struct rig *rig = star("10G", "");
    struct recording recording = recording_read(SOFT_ROCE("rc_read"));
    for (picos time = 0; time <= 67 * MILLISECOND; time += 67 * MILLISECOND)
        rig_send(rig, 1, time, recording.frames[0].bytes, recording.frames[0].length);
    assert_int_equal(rig_figure(rig_run(rig), "totals.timeouts"), 1);
    recording_free(&recording);
    rig_free(rig);
}

enum {
    PAYLOAD = 1024
};

static struct frame packet(uint32_t to, uint8_t opcode, uint32_t psn)
{
    bool is_empty = opcode == OPCODE_ACKNOWLEDGE || opcode == OPCODE_READ_REQUEST;
    struct frame frame = {
        .headers = {.destination_mac = RIG_MAC(to), .payload_length = is_empty ? 0 : PAYLOAD}};
    frame.headers.roce.opcode = opcode;
    frame.headers.roce.psn = psn & PSN_MASK;
    frame.headers.roce.syndrome = opcode == OPCODE_ACKNOWLEDGE ? SYNDROME_SEQUENCE : SYNDROME_ACK;
    return frame;
}

/* h0 is modelled and h1 attached, so only h1's frames pass an edge as they enter. */
static void from_attached(struct observer *observer, uint8_t opcode, uint32_t psn)
{
    struct frame frame = packet(0, opcode, psn);
    observer_enter(observer, &frame);
}

static void from_modelled(struct observer *observer, uint8_t opcode, uint32_t psn)
{
    struct frame frame = packet(1, opcode, psn);
    observer_leave(observer, &frame);
}

TEST(a_resend_that_our_nic_asked_for_is_no_timeout)
{
    static struct observer observer;
    for (int round = 0; round < 3; round++) {
        for (uint32_t psn = 5; psn < 9; psn++)
            from_attached(&observer, OPCODE_WRITE_ONLY, psn);
        if (round == 0)
            from_modelled(&observer, OPCODE_ACKNOWLEDGE, 5);
        assert_int_equal(observer.counters.timeouts, round == 2);
    }
    assert_int_equal(observer.counters.retransmitted_bytes, 8 * PAYLOAD);
    /* Our NIC counts these two itself. */
    assert_int_equal(observer.counters.naks, 0);
    assert_int_equal(observer.counters.delivered_bytes, 0);
}

TEST(our_payload_counts_once_whichever_packets_were_lost)
{
    static struct observer observer;
    const uint32_t first = PSN_MASK - 2;
    for (uint32_t lost = 0; lost < 6; lost++) {
        memset(&observer, 0, sizeof(observer));
        /* Two messages of four packets. Two packets in a row are lost, and we go back to them. */
        for (uint32_t sent = 0; sent < 16 - lost; sent++) {
            uint32_t i = sent < 8 ? sent : sent - 8 + lost;
            uint8_t opcode = i % 4 == 0   ? OPCODE_WRITE_FIRST
                             : i % 4 == 3 ? OPCODE_WRITE_LAST
                                          : OPCODE_WRITE_MIDDLE;
            if (sent != lost && sent != lost + 1)
                from_modelled(&observer, opcode, first + i);
        }
        from_modelled(&observer, OPCODE_WRITE_LAST, first + 7);
        assert_int_equal(observer.counters.delivered_bytes, 8 * PAYLOAD);
        assert_int_equal(observer.counters.retransmitted_bytes + observer.counters.timeouts, 0);
    }

    memset(&observer, 0, sizeof(observer));
    for (uint32_t sent = 1; sent < 6; sent++)
        from_modelled(&observer, OPCODE_SEND_ONLY, first + sent % 3);
    assert_int_equal(observer.counters.delivered_bytes, 3 * PAYLOAD);
}

TEST(a_gap_in_our_read_responses_explains_the_repeated_request)
{
    static struct observer observer;
    from_attached(&observer, OPCODE_READ_REQUEST, 10);
    from_modelled(&observer, OPCODE_READ_RESPONSE_LAST, 11);
    from_attached(&observer, OPCODE_READ_REQUEST, 10);
    from_modelled(&observer, OPCODE_READ_RESPONSE_FIRST, 10);
    from_modelled(&observer, OPCODE_READ_RESPONSE_LAST, 11);
    assert_int_equal(observer.counters.timeouts, 0);
    assert_int_equal(observer.counters.delivered_bytes, 2 * PAYLOAD);
}

RUN_TESTS(cmocka_unit_test(a_burst_is_serialised_in_its_order_across_priorities),
          cmocka_unit_test(the_edge_obeys_pauses_for_its_host_and_lets_other_priorities_by),
          cmocka_unit_test(a_host_that_ignores_pauses_overruns_the_headroom),
          cmocka_unit_test(running_ahead_moves_no_frame_in_time),
          cmocka_unit_test(an_overflowing_edge_is_loss_outside_the_model),
          cmocka_unit_test(addresses_are_flooded_until_learnt_and_follow_a_move),
          cmocka_unit_test(a_flood_crosses_a_looped_fabric_once),
          cmocka_unit_test(a_lossless_flood_is_stored_once_and_loses_nothing),
          cmocka_unit_test(truncated_and_oversize_frames_are_counted_and_harm_nothing),
          cmocka_unit_test(endpoints_recovery_is_read_off_the_wire),
          cmocka_unit_test(a_read_asked_again_after_silence_is_a_timeout),
          cmocka_unit_test(a_resend_that_our_nic_asked_for_is_no_timeout),
          cmocka_unit_test(our_payload_counts_once_whichever_packets_were_lost),
          cmocka_unit_test(a_gap_in_our_read_responses_explains_the_repeated_request))
