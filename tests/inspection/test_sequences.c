/* Gaps, resends and their causes, and which queue pair an answer is for. */
#include "inspection/index.h"
#include "tap.h"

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
          cmocka_unit_test(a_lost_first_packet_is_resent_and_no_mirror),
          cmocka_unit_test(a_gap_is_reordering_or_loss_or_the_fault_of_the_capture),
          cmocka_unit_test(a_dropped_record_is_no_transmission_and_a_lost_nak_asks_nothing),
          cmocka_unit_test(a_capture_may_start_at_a_nak),
          cmocka_unit_test(a_packet_that_is_filed_late_is_not_reordered),
          cmocka_unit_test(queue_pairs_that_start_from_one_psn_are_paired_by_port),
          cmocka_unit_test(reads_and_sends_share_psns_without_a_gap),
          cmocka_unit_test(too_many_queue_pairs_still_count_in_the_totals))
