/* Captures written packet by packet, whose figures follow from what was put in. */
#include "check.h"
#include "core/util.h"
#include "inspection/index.h"
#include "inspection/inspection.h"
#include "telemetry/cells.h"
#include "wire/bigendian.h"
#include "wire/opcode.h"
#include "wire/wire.h"

enum {
    PAYLOAD = 1024,
    ROOM = 2048,
    SENDERS_QP = 100, /* more than its receiver's */
};

/* The next frame comes 1 us after the last, with these. */
static struct {
    struct inspection *inspection;
    json_t *document;
    struct capture_interface interface;
    int64_t now_ns;
    uint32_t qp, dma_length;
    uint16_t id, port;
    uint8_t ecn;
    bool ipv6;
    struct recorded_loss loss;
} tap;

static void end(void)
{
    inspection_free(tap.inspection);
    json_decref(tap.document);
    memset(&tap, 0, sizeof(tap));
}

static void begin(void)
{
    end();
    tap.inspection = inspection_new();
    tap.interface.link_type = LINK_ETHERNET;
    tap.qp = 17;
    tap.ecn = ECN_ECT0;
    require(tap.inspection);
}

/* On the heap and no longer than it is, so that the sanitizer sees a read past its end. */
static void record(const uint8_t *bytes, uint32_t length)
{
    uint8_t *exact = malloc(MAX(length, 1));
    require(exact);
    memcpy(exact, bytes, length);
    inspection_add(tap.inspection,
                   &(struct capture_record){&tap.interface, tap.now_ns, exact, length, tap.loss});
    free(exact);
    tap.now_ns += 1000;
    tap.loss.reason = NULL;
}

static uint32_t build(uint8_t *bytes, uint8_t opcode, uint32_t psn, uint8_t syndrome)
{
    unsigned traits = opcodes[opcode].traits;
    bool asks = traits & OPCODE_REQUEST;
    bool has_payload = (traits & (OPCODE_SEND | OPCODE_WRITE)) || (!asks && (traits & OPCODE_READ));
    struct headers headers = {
        .layers = LAYER_ROCE | (tap.ipv6 ? LAYER_IPV6 : LAYER_IPV4),
        .tos = 26 << 2 | tap.ecn,
        .ttl = 64,
        .payload_length = has_payload ? PAYLOAD : 0,
        .ip = {{{10, 0, 0, asks ? 1 : 2}}, {{10, 0, 0, asks ? 2 : 1}}, .source_port = tap.port},
        .roce = {.opcode = opcode,
                 .queue_pair = tap.qp + (asks ? 0 : SENDERS_QP),
                 .psn = psn & PSN_MASK,
                 .syndrome = syndrome,
                 .dma_length = tap.dma_length}};
    headers.ip.id = tap.id;
    uint32_t length = wire_lay_out(&headers);
    wire_build(&headers, NULL, bytes, length);
    return length;
}

static void packet(uint8_t opcode, uint32_t psn, uint8_t syndrome)
{
    uint8_t bytes[ROOM];
    record(bytes, build(bytes, opcode, psn, syndrome));
}

static void sends(uint32_t first, uint32_t last)
{
    for (uint32_t psn = first; psn <= last; psn++)
        packet(OPCODE_SEND_ONLY, psn, 0);
}

static void answer(uint32_t psn, uint8_t syndrome)
{
    packet(OPCODE_ACKNOWLEDGE, psn, syndrome);
}

/* By hand, from 802.1Qbb. A priority of -1 makes it 802.3x. */
static void pause_at(int64_t time_us, int priority, uint16_t quanta)
{
    uint8_t bytes[ETHERNET_MIN_BYTES] = {1, 0x80, 0xc2, 0, 0, 1, 2, 0, 0, 0, 0, 9, 0x88, 8, 0, 1};
    bytes[14] = priority >= 0;
    store16(bytes + 16, priority < 0 ? quanta : 1U << priority);
    if (priority >= 0)
        store16(bytes + 18 + (size_t)2 * priority, quanta);
    tap.now_ns = time_us * 1000;
    record(bytes, sizeof(bytes));
}

/* The findings must have just these codes, in this order. */
static void finish(const char *codes)
{
    tap.document = inspection_finish(tap.inspection, NULL);
    const json_t *findings = json_object_get(tap.document, "findings");
    char found[256] = "";
    for (size_t i = 0; i < json_array_size(findings); i++)
        snprintf(found + strlen(found), sizeof(found) - strlen(found), "%s%s", i ? " " : "",
                 text_at(json_array_get(findings, i), "code"));
    assert_string_equal(found, codes);
}

static int64_t figure(const char *const *path)
{
    require(json_is_integer(look_up(tap.document, path)));
    return json_integer_value(look_up(tap.document, path));
}

#define TOTAL(...) figure(PATH(__VA_ARGS__))
#define FIRST(...) figure(PATH("queue_pairs", "0", __VA_ARGS__))
#define TEXT(...) json_string_value(look_up(tap.document, PATH(__VA_ARGS__)))

TEST(go_back_n_is_told_from_selective_on_either_side_of_the_loss)
{
    const uint32_t base = PSN_MASK - 4; /* so that the PSNs wrap on the way */
    for (int variant = 0; variant < 4; variant++) {
        bool is_selective = variant & 1;
        bool sees_the_lost_one = variant & 2;
        begin();
        sends(base, base + 2 + sees_the_lost_one);
        sends(base + 4, base + 9);
        answer(base + 3, SYNDROME_SEQUENCE);
        sends(base + 3, base + (is_selective ? 3 : 9));
        sends(base + 10, base + 11);
        answer(base + 11, SYNDROME_ACK);
        finish("packet_loss");
        assert_string_equal(TEXT("queue_pairs", "0", "recovery"),
                            is_selective ? "selective" : "go-back-n");
        assert_int_equal(FIRST("resends", "nak", "packets"), is_selective ? 1 : 7);
        assert_int_equal(FIRST("gaps"), !sees_the_lost_one);
        assert_int_equal(FIRST("psn_wraps"), 1);
        assert_int_equal(FIRST("delivered_bytes"), 12 * PAYLOAD);
        assert_near(FIRST("goodput_bps"), 12 * PAYLOAD * 8e6 / (double)(TOTAL("frames") - 1), 1);
    }
}

TEST(each_of_many_naks_on_their_way_explains_a_return)
{
    begin();
    sends(0, 21);
    for (uint32_t psn = 1; psn <= 20; psn++)
        answer(psn, SYNDROME_SEQUENCE);
    for (uint32_t psn = 1; psn <= 20; psn++)
        sends(psn, psn + 1);
    tap.now_ns += 100000;
    sends(20, 21);
    finish("timeout packet_loss");
    assert_int_equal(FIRST("resends", "nak", "count"), 20);
    assert_int_equal(FIRST("timeouts"), 1);
}

TEST(what_comes_again_too_soon_is_no_timeout)
{
    begin();
    sends(0, 5), answer(1, SYNDROME_SEQUENCE);
    sends(1, 1), sends(3, 3), sends(2, 2), sends(5, 5), sends(4, 4), answer(5, SYNDROME_ACK);
    finish("packet_loss");
    assert_int_equal(FIRST("resends", "nak", "packets"), 5);

    begin();
    sends(0, 3), sends(3, 5), answer(5, SYNDROME_ACK);
    finish("unexplained_resends");

    begin();
    sends(0, 3);
    tap.now_ns += 5000000; /* paused, with its answers */
    answer(1, SYNDROME_ACK), sends(2, 3);
    finish("timeout");
}

TEST(a_lost_first_packet_is_resent_and_no_mirror)
{
    for (uint32_t first_seen = 0; first_seen < 2; first_seen++) {
        begin();
        sends(first_seen, 3);
        answer(0, SYNDROME_SEQUENCE);
        sends(0, 3);
        answer(3, SYNDROME_ACK);
        finish("packet_loss");
        assert_int_equal(TOTAL("retransmitted_packets"), 4);
        assert_int_equal(TOTAL("delivered_bytes"), 4 * PAYLOAD);
    }
}

TEST(a_gap_is_reordering_or_loss_or_the_fault_of_the_capture)
{
    begin();
    sends(0, 1), sends(3, 4), sends(2, 2), answer(4, SYNDROME_ACK);
    finish("reordering");
    assert_int_equal(TOTAL("retransmitted_packets"), 0);

    begin();
    sends(0, 1), sends(4, 5), answer(5, SYNDROME_ACK);
    finish("capture_missed");
    assert_int_equal(FIRST("unseen_packets"), 2);

    begin();
    packet(OPCODE_UC_SEND_ONLY, 1, 0), packet(OPCODE_UC_SEND_ONLY, 5, 0);
    finish("gaps");
    assert_int_equal(FIRST("skipped_packets"), 3);
}

TEST(a_dropped_record_is_no_transmission_and_a_lost_nak_asks_nothing)
{
    begin();
    sends(0, 1);
    tap.loss = (struct recorded_loss){"tail", "s0->h0", false};
    sends(1, 1);
    sends(2, 2);
    tap.loss = (struct recorded_loss){"injected", NULL, true};
    answer(1, SYNDROME_SEQUENCE);
    tap.now_ns += 100000;
    sends(1, 2);
    finish("timeout packet_loss dropped dropped");
    assert_int_equal(TOTAL("drops", "tail") + TOTAL("drops", "injected"), 2);
    assert_int_equal(TOTAL("roce_frames"), 6);
    assert_int_equal(TOTAL("naks"), 1);
    assert_int_equal(FIRST("resends", "timeout", "packets"), 2);
    assert_string_equal(TEXT("findings", "2", "where"), "s0->h0");
    assert_non_null(strstr(TEXT("findings", "2", "message"), "`tail` (a lossy egress queue"));
}

TEST(one_direction_alone_explains_only_long_silences)
{
    begin();
    sends(0, 5), sends(3, 5);
    finish("unexplained_resends");

    /* A SEND may be waiting for a receive, unless the way back is there to show that it is not. */
    for (int variant = 0; variant < 3; variant++) {
        begin();
        if (variant == 2)
            packet(OPCODE_CNP, 0, 0);
        for (int attempt = 0; attempt < 8; attempt++, tap.now_ns += 67000000)
            packet(variant ? OPCODE_SEND_ONLY : OPCODE_WRITE_ONLY, 0, 0);
        finish((const char *[]){"timeout no_progress", "unexplained_resends",
                                "timeout no_progress congestion"}[variant]);
        assert_int_equal(TOTAL("timeouts"), variant == 1 ? 0 : 7);
        assert_int_equal(TOTAL("delivered_bytes"), 0);
        assert_non_null(strstr(TEXT("findings", "0", "message"), "lacks the way back"));
    }

    begin();
    answer(7, SYNDROME_INVALID_REQUEST), answer(7, SYNDROME_NOT_READY), packet(OPCODE_CNP, 0, 0);
    finish("invalid_request receiver_not_ready congestion");
    assert_int_equal(FIRST("source_qp"), 17 + SENDERS_QP);
    assert_non_null(strstr(TEXT("findings", "1", "message"), "655.4 ms"));
}

static void move_to(uint32_t number, const char *link)
{
    tap.interface.number = number;
    snprintf(tap.interface.name, sizeof(tap.interface.name), "%s", link);
}

static void lose_next(void)
{
    tap.loss = (struct recorded_loss){"tail", NULL, true};
}

TEST(with_no_answer_a_loss_and_what_it_spoils_are_not_delivered)
{
    for (uint32_t resent = 0; resent < 3; resent++) {
        begin();
        move_to(0, "h1->s0");
        sends(0, 2), lose_next(), sends(3, 9), sends(3, 2 + resent);
        finish(resent ? "unexplained_resends dropped" : "dropped");
        assert_int_equal(TOTAL("delivered_bytes"), (3 + resent) * PAYLOAD);
    }
    /* UC takes up again at the next message. */
    begin();
    for (uint32_t psn = 0; psn < 8; psn++) {
        if (psn == 1)
            lose_next();
        packet(OPCODES_OF_UC | (psn % 4 == 0   ? OPCODE_SEND_FIRST
                                : psn % 4 == 3 ? OPCODE_SEND_LAST
                                               : OPCODE_SEND_MIDDLE),
               psn, 0);
    }
    finish("dropped");
    assert_int_equal(TOTAL("delivered_bytes"), 5 * PAYLOAD);

    begin();
    move_to(0, "s0->h0");
    for (uint32_t step = 0; step < 4; step++) {
        if (step == 3)
            lose_next(); /* a duplicate */
        packet(OPCODE_READ_RESPONSE_ONLY, step % 3, SYNDROME_ACK);
    }
    finish("dropped");
    assert_int_equal(TOTAL("delivered_bytes"), 3 * PAYLOAD);
}

TEST(what_is_still_in_a_queue_is_not_delivered)
{
    for (int is_datagram = 0; is_datagram < 2; is_datagram++) {
        begin();
        for (uint32_t step = 0; step < 12; step++) {
            tap.qp = step < 4 ? 18 : 17;
            move_to(step >= 10, step < 10 ? "h1->s0" : "s0->h0");
            packet(is_datagram ? OPCODE_UD_SEND_ONLY : OPCODE_SEND_ONLY,
                   step < 10 ? step : step - 5, 0);
        }
        finish("");
        assert_int_equal(FIRST("delivered_bytes"), 0);
        assert_int_equal(TOTAL("delivered_bytes"), 2 * PAYLOAD);
    }
}

/* With its headers, FCS and gap, a SEND of 1024 B takes 1106 B: 1 us at 8.848 Gb/s. */
TEST(goodput_at_line_rate_is_the_payloads_share_of_it)
{
    for (int64_t rate = 0; rate <= 8848000000; rate += 8848000000) {
        begin();
        tap.interface.rate = rate;
        sends(0, 2);
        finish("");
        assert_near(FIRST("goodput_bps"), PAYLOAD * 8e6, 1);
    }
}

TEST(a_timeout_is_premature_only_by_a_sign)
{
    enum {
        NONE,
        PAUSED,
        OTHER_LINK,
        OTHER_PRIORITY,
        BRIEFLY_PAUSED,
        PAUSED_AND_LOST,
        VARIANTS
    };
    for (int variant = NONE; variant < VARIANTS; variant++) {
        begin();
        move_to(0, "h1->s0");
        sends(0, 2);
        if (variant == PAUSED_AND_LOST)
            lose_next();
        sends(3, 3);
        move_to(1, variant == OTHER_LINK ? "s0->h2" : "s0->h1");
        if (variant != NONE) {
            pause_at(variant == BRIEFLY_PAUSED ? 90 : 10, 3 + (variant == OTHER_PRIORITY), 65535);
            pause_at(100, 3 + (variant == OTHER_PRIORITY), 0);
        }
        move_to(0, "h1->s0");
        tap.now_ns = 101000;
        sends(0, 3), answer(3, SYNDROME_ACK);
        finish((const char *[]){"timeout", "premature_timeout pauses", "timeout pauses",
                                "timeout pauses lossy_class", "timeout pauses",
                                "timeout dropped pauses"}[variant]);
    }

    begin();
    move_to(0, "h1->s0"), sends(0, 3);
    tap.now_ns += 20000;
    sends(0, 0);
    move_to(1, "s0->h0"), sends(0, 1);
    finish("premature_timeout");
    assert_int_equal(FIRST("premature_signs", "under_way"), 1);
    assert_int_equal(FIRST("timeouts"), 1);
}

TEST(answers_that_no_resend_drew_show_that_the_originals_arrived)
{
    static const struct {
        uint32_t last_sent, last_resent, acks[3];
        const char *finding;
    } cases[] = {
        {1, 1, {1, 1}, "premature_timeout"},    /* two for one resend */
        {9, 2, {4, 9}, "premature_timeout"},    /* progress beyond the resends, twice */
        {9, 9, {4, 9, 9}, "premature_timeout"}, /* progress, and then the resends' own */
        {9, 9, {9, 9, 9}, "timeout"},           /* an ACK was lost */
        {9, 9, {4, 4, 9}, "timeout"},           /* a tail was */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        begin();
        sends(1, cases[i].last_sent);
        tap.now_ns += 5000000;
        sends(1, cases[i].last_resent);
        for (size_t ack = 0; ack < 3 && cases[i].acks[ack]; ack++)
            tap.id++, answer(cases[i].acks[ack], SYNDROME_ACK);
        finish(cases[i].finding);
    }
}

TEST(a_capture_may_start_at_a_nak)
{
    for (int has_originals = 0; has_originals < 2; has_originals++) {
        begin();
        answer(3, SYNDROME_SEQUENCE);
        if (has_originals)
            sends(8, 9);
        sends(3, 9), answer(9, SYNDROME_ACK);
        finish("packet_loss");
        assert_int_equal(FIRST("resends", "nak", "nak_frame"), 1);
        assert_int_equal(FIRST("retransmitted_packets"), has_originals ? 7 : 1);
        assert_int_equal(FIRST("delivered_bytes"), 7 * PAYLOAD);
    }
}

TEST(a_packet_that_is_filed_late_is_not_reordered)
{
    begin();
    tap.now_ns = 2000, sends(0, 0);
    tap.now_ns = 4000, sends(2, 2);
    tap.now_ns = 3000, sends(1, 1);
    tap.now_ns = 5000, answer(2, SYNDROME_ACK);
    finish("time_runs_backwards");
    assert_int_equal(TOTAL("backward_frames"), 1);
}

/* Each packet is seen again after the next, and marked by then. */
TEST(copies_are_not_resends)
{
    static const uint32_t psns[] = {0, 1, 2, 3, 2, 3, 4};
    enum {
        SENT = COUNT_OF(psns)
    };
    for (int variant = 0; variant < 4; variant++) {
        bool is_numbered = variant == 1;
        begin();
        tap.ipv6 = variant == 2;
        for (uint32_t step = 0; step < 2 * SENT + 2; step++) {
            bool is_copy = step % 2;
            uint32_t which = step / 2 - is_copy;
            tap.interface.number = variant == 3 && is_copy;
            tap.id = is_numbered ? 500 + which : 0;
            tap.ecn = is_copy && which == 1 ? ECN_CE : ECN_ECT0;
            if (step == 8)
                answer(2, SYNDROME_SEQUENCE);
            if (which < SENT)
                sends(psns[which], psns[which]);
        }
        finish("packet_loss ce_without_cnp");
        assert_int_equal(TOTAL("copies"), SENT);
        assert_int_equal(TOTAL("retransmitted_packets"), 2);
        assert_int_equal(FIRST("ce_packets"), 1);
    }
}

TEST(a_capture_of_two_links_may_start_with_packets_between_them)
{
    begin();
    for (uint32_t psn = 100; psn < 200; psn++) {
        tap.interface.number = 1;
        sends(psn, psn);
        tap.interface.number = 0;
        sends(psn + 20, psn + 20);
    }
    finish("");
    assert_int_equal(TOTAL("payload_bytes"), 120 * PAYLOAD);
}

TEST(queue_pairs_that_start_from_one_psn_are_paired_by_port)
{
    begin();
    for (tap.qp = 1; tap.qp <= 3; tap.qp++)
        tap.port = 50000 + tap.qp, sends(0, 3);
    tap.qp = 2, tap.port = 50002;
    answer(1, SYNDROME_SEQUENCE);
    tap.port = 0;
    packet(OPCODE_CNP, 0, 0), packet(OPCODE_CNP, 0, 0);
    finish("packet_loss congestion");
    assert_int_equal(FIRST("naks"), 0);
    assert_int_equal(TOTAL("queue_pairs", "1", "naks"), 1);
    /* Two, from its first packet at 4 us to the NAK at 12 us. */
    assert_int_equal(TOTAL("queue_pairs", "1", "cnps_per_second"), 250000);
}

TEST(reads_and_sends_share_psns_without_a_gap)
{
    begin();
    tap.dma_length = 2 * PAYLOAD;
    for (uint32_t psn = 0; psn < 9; psn += 3) {
        packet(OPCODE_READ_REQUEST, psn, 0), sends(psn + 2, psn + 2);
        packet(OPCODE_READ_RESPONSE_FIRST, psn, SYNDROME_ACK);
        packet(OPCODE_READ_RESPONSE_LAST, psn + 1, SYNDROME_ACK);
        answer(psn + 2, SYNDROME_ACK);
    }
    sends(9 + 2 * NEW_CONNECTION_DISTANCE, 9 + 2 * NEW_CONNECTION_DISTANCE); /* a reused number */
    answer(9 + 2 * NEW_CONNECTION_DISTANCE, SYNDROME_ACK);
    finish("");
    assert_int_equal(TOTAL("gaps"), 0);
    assert_int_equal(TOTAL("delivered_bytes"), 10 * PAYLOAD);
}

/* 1,000 quanta are 512,000 bit times: 5.12 us at 100G, 12.8 at 40G and 20.48 at 25G. */
TEST(pauses_last_until_xon_or_until_they_run_out)
{
    static const int64_t cases[][4] = {/* declared rate, time of XON, paused, rate used */
                                       {25, 103, 20480 + 3000, 25},
                                       {0, 103, 5120 + 3000, 100},
                                       {0, 112, 12800 + 12000, 40}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        begin();
        tap.interface.rate = cases[i][0] * 1000000000;
        pause_at(0, 3, 1000), pause_at(100, 3, 1000), pause_at(cases[i][1], 3, 0);
        pause_at(200, 5, 0);
        finish("pauses no_roce");
        assert_int_equal(TOTAL("pause_frames"), 2);
        assert_int_equal(TOTAL("pauses", "0", "priority"), 3);
        assert_int_equal(TOTAL("pauses", "0", "paused_ns"), cases[i][2]);
        assert_int_equal(TOTAL("pauses", "0", "rate_bps"), cases[i][3] * 1000000000);
    }
    begin();
    for (int64_t time = 0; time <= 3000; time += 100)
        pause_at(time, -1, PAUSE_MAX_QUANTA);
    finish("pause_storm global_pause no_roce");
    assert_int_equal(TOTAL("pauses", "0", "longest_ns"), 3000000);
}

TEST(loss_beside_pauses_points_to_the_class)
{
    for (int priority = 3; priority <= 4; priority++) {
        begin();
        pause_at(0, priority, 100);
        tap.ecn = priority == 3 ? ECN_NOT_ECT : ECN_ECT0;
        sends(0, 2), answer(1, SYNDROME_SEQUENCE), sends(1, 2);
        finish(priority == 3 ? "packet_loss pauses no_ect" : "packet_loss pauses lossy_class");
    }
}

TEST(a_wrong_icrc_is_put_down_to_its_likely_cause)
{
    static const char *const causes[] = {"corrupted", "rewrites", "zero", NULL};
    for (size_t cause = 0; cause < COUNT_OF(causes); cause++) {
        begin();
        for (uint32_t psn = 0; psn < 4; psn++) {
            uint8_t bytes[ROOM];
            uint32_t length = build(bytes, OPCODE_SEND_ONLY, psn, 0);
            bytes[500] ^= cause == 0 && psn == 2;
            bytes[19] ^= cause == 1; /* the IP ID */
            if (cause == 2)
                store32(bytes + length - ICRC_BYTES, 0);
            bytes[15] ^= 0x40, bytes[22]--; /* a switch may change the DSCP and the TTL */
            store32(bytes + length, 0xdeadbeef);
            record(bytes, length + ETHERNET_FCS_BYTES);
        }
        finish(causes[cause] ? "bad_icrc" : "");
        assert_int_equal(TOTAL("bad_icrc"), cause == 0 ? 1 : causes[cause] ? 4 : 0);
        assert_true(!causes[cause] || strstr(TEXT("findings", "0", "message"), causes[cause]));
    }
}

TEST(a_corrupt_psn_makes_no_gap)
{
    uint8_t bytes[ROOM];
    begin();
    sends(0, 2);
    uint32_t length = build(bytes, OPCODE_SEND_ONLY, 2, 0);
    bytes[52] ^= 0x10;
    tap.interface.number = 1;
    record(bytes, length);
    tap.interface.number = 0;
    sends(3, 5), answer(5, SYNDROME_ACK);
    finish("bad_icrc");
    assert_int_equal(TOTAL("payload_bytes"), 6 * PAYLOAD);
}

/* The headers are by hand, from the link types' and tunnels' own descriptions. */
TEST(every_framing_is_read_at_every_length)
{
#define OUTER(protocol) [12] = 8, [14] = 0x45, [16] = 4, [17] = 200, [23] = (protocol)
    static const struct {
        uint32_t link_type, skipped, length;
        uint8_t head[64];
    } framings[] = {
        {LINK_ETHERNET, 12, 20, {[12] = 0x88, 0xa8, 0, 5, 0x81, 0, 0, 6}},
        {LINK_COOKED, 14, 16, {0, 4, 0, 1, 0, 6, [14] = 8}},
        {LINK_COOKED, 12, 18, {0, 4, 0, 1, 0, 6, [14] = 0x81, 0, 0, 7}},
        {LINK_COOKED_V2, 14, 20, {8, 0, 0, 0, 0, 0, 0, 2, 0, 1, 4, 6}},
        {LINK_RAW, 14, 0},
        {LINK_NULL, 14, 4, {2}},
        {LINK_ETHERNET, 0, 38, {OUTER(47), [36] = 0x88, 0xbe}},
        {LINK_ETHERNET, 0, 50, {OUTER(47), [34] = 0x10, 0, 0x88, 0xbe, [42] = 0x10}},
        {LINK_ETHERNET, 0, 54, {OUTER(47), [34] = 0x10, 0, 0x22, 0xeb, [42] = 0x20}},
        {LINK_ETHERNET, 0, 50, {OUTER(17), [36] = 0x12, 0xb5, [42] = 8}},
    };
    for (size_t i = 0; i < COUNT_OF(framings); i++) {
        uint32_t before = framings[i].length - framings[i].skipped;
        uint32_t whole = 14 + 20 + 8 + 12 + PAYLOAD + 4 + before;
        begin();
        tap.interface.link_type = framings[i].link_type;
        for (uint32_t cut = 0; cut <= whole; cut++) {
            uint8_t frame[ROOM];
            uint8_t framed[ROOM];
            uint32_t length = build(frame, OPCODE_SEND_ONLY, cut, 0);
            memcpy(framed, framings[i].head, sizeof(framings[i].head));
            memcpy(framed + framings[i].length, frame + framings[i].skipped,
                   length - framings[i].skipped);
            record(framed, cut);
        }
        finish("unreadable truncated");
        assert_int_equal(TOTAL("checked_icrc"), 1);
        assert_int_equal(TOTAL("bad_icrc"), 0);
        /* All that reach the end of the BTH. */
        assert_int_equal(TOTAL("payload_bytes"), (PAYLOAD + 4 + 1) * PAYLOAD);
    }
}

TEST(too_many_queue_pairs_still_count_in_the_totals)
{
    begin();
    for (tap.qp = 2; tap.qp < 2 + INDEX_MOST_ITEMS; tap.qp++)
        packet(OPCODE_PROBE, 0, 0);
    packet(OPCODE_CNP, 0, 0);
    finish("too_many_queue_pairs");
    assert_int_equal(TOTAL("cnps"), 1);
    end();
}

RUN_TESTS(cmocka_unit_test(go_back_n_is_told_from_selective_on_either_side_of_the_loss),
          cmocka_unit_test(each_of_many_naks_on_their_way_explains_a_return),
          cmocka_unit_test(what_comes_again_too_soon_is_no_timeout),
          cmocka_unit_test(a_lost_first_packet_is_resent_and_no_mirror),
          cmocka_unit_test(a_gap_is_reordering_or_loss_or_the_fault_of_the_capture),
          cmocka_unit_test(a_dropped_record_is_no_transmission_and_a_lost_nak_asks_nothing),
          cmocka_unit_test(one_direction_alone_explains_only_long_silences),
          cmocka_unit_test(with_no_answer_a_loss_and_what_it_spoils_are_not_delivered),
          cmocka_unit_test(what_is_still_in_a_queue_is_not_delivered),
          cmocka_unit_test(goodput_at_line_rate_is_the_payloads_share_of_it),
          cmocka_unit_test(a_timeout_is_premature_only_by_a_sign),
          cmocka_unit_test(answers_that_no_resend_drew_show_that_the_originals_arrived),
          cmocka_unit_test(a_capture_may_start_at_a_nak),
          cmocka_unit_test(a_packet_that_is_filed_late_is_not_reordered),
          cmocka_unit_test(copies_are_not_resends),
          cmocka_unit_test(a_capture_of_two_links_may_start_with_packets_between_them),
          cmocka_unit_test(queue_pairs_that_start_from_one_psn_are_paired_by_port),
          cmocka_unit_test(reads_and_sends_share_psns_without_a_gap),
          cmocka_unit_test(pauses_last_until_xon_or_until_they_run_out),
          cmocka_unit_test(loss_beside_pauses_points_to_the_class),
          cmocka_unit_test(a_wrong_icrc_is_put_down_to_its_likely_cause),
          cmocka_unit_test(a_corrupt_psn_makes_no_gap),
          cmocka_unit_test(every_framing_is_read_at_every_length),
          cmocka_unit_test(too_many_queue_pairs_still_count_in_the_totals))
