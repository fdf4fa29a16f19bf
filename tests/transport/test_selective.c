/* Selective retransmission sends again what was lost, and nothing else. */
#include "bench.h"

#define SELECTIVE "'recovery': 'selective'"

enum {
    PACKETS = 200,
    LENGTH = PACKETS * MTU,
};

/* The link that carries a message's payload. */
static const char *drop(enum work_kind kind, const char *numbers)
{
    static char fault[128];
    snprintf(fault, sizeof(fault), "{'link': '%s', 'drop': [%s]}",
             kind == WORK_READ ? "h1->s0" : "h0->s0", numbers);
    return fault;
}

static int64_t packets_resent(const struct bench *bench)
{
    return (bench->a->qp.retransmitted_bytes + bench->b->qp.retransmitted_bytes) / MTU;
}

/* Returns how long it took. */
static picos transfer(struct bench *bench, enum work_kind kind, uint32_t length)
{
    picos start = bench->now;
    if (kind == WORK_SEND)
        post_receive(bench->b, 0, length);
    struct job *job = post(bench->a, kind, 0, length);
    bench_finish(bench);
    assert_outcome(job, WORK_OK);
    assert_copied(kind == WORK_READ ? bench->a : bench->b, 0, length);
    return job->completed_at - start;
}

TEST(each_loss_resends_one_packet_without_a_timeout)
{
    /* The message is all sent before its first loss is known, so frame 41 is the first resend. */
    static const struct {
        const char *lost;
        int resent;
    } cases[] = {{"1", 1},      {"20", 1},
                 {"40", 1},     {"3, 9, 10, 11, 30", 5},
                 {"20, 41", 2}, {"37, 38, 39, 40", 4}};
    for (enum work_kind kind = WORK_SEND; kind <= WORK_READ; kind++)
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            struct bench *bench = BENCH(.nic = SELECTIVE, .faults = drop(kind, cases[i].lost));
            assert_true(transfer(bench, kind, 40 * MTU) < MILLISECOND);
            assert_int_equal(packets_resent(bench), cases[i].resent);
            bench_close(bench);
        }
}

TEST(a_lost_request_or_atomic_result_is_repaired_without_a_timeout)
{
    static const char *const faults[] = {"{'link': 'h0->s0', 'drop': [1]}",
                                         "{'link': 'h1->s0', 'drop': [1]}"};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        struct bench *bench = BENCH(.nic = SELECTIVE, .faults = faults[i]);
        struct job *add = prepare(bench->a, WORK_FETCH_ADD, 8 * MTU, 8);
        add->work.operand = 5;
        submit(add);
        assert_true(transfer(bench, WORK_READ, 4 * MTU) < MILLISECOND);
        assert_copied(bench->a, 8 * MTU, 8);
        assert_int_equal(word_at(bench->b->bytes + 8 * MTU),
                         word_at(bench->a->bytes + 8 * MTU) + 5);
        assert_int_equal(packets_resent(bench), 0);
        bench_close(bench);
    }
}

TEST(a_lost_last_ack_costs_a_probe_and_no_payload)
{
    struct bench *bench = BENCH(.nic = SELECTIVE ", 'selective': {'probe_after': '30us'}",
                                .faults = "{'link': 'h1->s0', 'drop': [1]}");
    assert_near(transfer(bench, WORK_WRITE, 3 * MTU), 30 * MICROSECOND + ROUND_TRIP, MICROSECOND);
    assert_sent(bench->a, "WRITE_FIRST 0, OUR_WRITE_MIDDLE 1, WRITE_LAST 2?, OUR_PROBE 2");
    bench_close(bench);
}

TEST(without_probes_one_timeout_repairs_a_whole_tail)
{
    struct bench *bench = BENCH(.nic = SELECTIVE ", 'selective': {'probe_after': 'never'}",
                                .faults = drop(WORK_WRITE, "5, 6, 7, 8"));
    transfer(bench, WORK_WRITE, 8 * MTU);
    assert_int_equal(bench->a->qp.timeouts, 1);
    bench_close(bench);
}

#define REORDERING(delay)                                                                    \
    "{'link': 'h0->s0', 'reorder': 0.05, 'reorder_delay': '" delay "'}, {'link': 'h1->s0', " \
    "'reorder': 0.05, 'reorder_delay': '" delay "'}"

TEST(reordering_resends_only_beyond_the_tolerance)
{
    for (enum work_kind kind = WORK_SEND; kind <= WORK_READ; kind++)
        for (int beyond = 0; beyond <= 1; beyond++) {
            struct bench *bench =
                BENCH(.nic = SELECTIVE ", 'selective': {'reorder_tolerance': '7us'}",
                      .faults = beyond ? REORDERING("20us") : REORDERING("3us"));
            transfer(bench, kind, LENGTH);
            assert_true((kind == WORK_READ ? bench->b : bench->a)->qp.nic->port.link.reordered);
            assert_int_equal(packets_resent(bench) > 0, beyond);
            bench_close(bench);
        }
}

TEST(an_automatic_tolerance_learns_how_late_packets_come)
{
    for (enum work_kind kind = WORK_SEND; kind <= WORK_READ; kind++) {
        struct bench *bench = BENCH(.nic = SELECTIVE, .faults = REORDERING("7us"));
        for (int i = 0; i < 5; i++)
            transfer(bench, kind, LENGTH);
        int64_t while_learning = packets_resent(bench);
        assert_true(while_learning > 0);
        for (int i = 0; i < 5; i++)
            transfer(bench, kind, LENGTH);
        assert_int_equal(packets_resent(bench), while_learning);
        bench_close(bench);
    }
}

TEST(a_long_pause_at_either_end_resends_nothing)
{
    for (enum work_kind kind = WORK_SEND; kind <= WORK_READ; kind++)
        for (int host = 0; host < 2; host++) {
            struct bench *bench = BENCH(.nic = SELECTIVE);
            post_receive(bench->b, 0, LENGTH);
            post(bench->a, kind, 0, LENGTH);
            bench_run_for(bench, 2 * ROUND_TRIP);
            end_pause(&bench->ends[host], TIMEOUT / 2);
            assert_true(transfer(bench, kind, LENGTH) >= TIMEOUT / 2);
            assert_int_equal(packets_resent(bench), 0);
            bench_close(bench);
        }
}

TEST(packets_that_arrive_early_free_no_room_in_the_window)
{
    struct bench *bench = BENCH(.nic = SELECTIVE ", 'window': 10240, 'selective': "
                                                 "{'reorder_tolerance': '1ms'}",
                                .faults = drop(WORK_WRITE, "1"));
    post(bench->a, WORK_WRITE, 0, LENGTH);
    bench_run_for(bench, MILLISECOND);
    size_t with_payload = 0;
    for (size_t i = 0; i < bench->a->sent->count; i++)
        with_payload += bench->a->sent->seen[i].headers.payload_length > 0;
    assert_int_equal(with_payload, 10);
    bench_finish(bench);
    assert_copied(bench->b, 0, LENGTH);
    bench_close(bench);
}

TEST(lost_reports_cause_no_resend)
{
    for (enum work_kind kind = WORK_SEND; kind <= WORK_WRITE; kind++) {
        struct bench *bench =
            BENCH(.nic = SELECTIVE, .faults = "{'link': 'h0->s0', 'drop': [20]}, "
                                              "{'link': 'h1->s0', 'loss': 0.5, 'burst': 4}");
        transfer(bench, kind, LENGTH);
        assert_true(bench->b->qp.nic->port.link.drops.frames[DROP_INJECTED] > 10);
        assert_int_equal(packets_resent(bench), 1);
        bench_close(bench);
    }
}

TEST(under_random_loss_both_ways_little_more_is_resent_than_was_lost)
{
    for (enum work_kind kind = WORK_SEND; kind <= WORK_READ; kind++) {
        struct bench *bench = BENCH(.nic = SELECTIVE, .faults = "{'link': 'h0->s0', 'loss': 0.05}, "
                                                                "{'link': 'h1->s0', 'loss': 0.05}");
        for (int i = 0; i < 20; i++)
            transfer(bench, kind, END_BYTES);
        const struct nic *source = (kind == WORK_READ ? bench->b : bench->a)->qp.nic;
        uint64_t lost = source->port.link.drops.frames[DROP_INJECTED];
        assert_near(packets_resent(bench), lost, 0.1 * (double)lost);
        assert_int_equal(bench->a->qp.timeouts, 0);
        bench_close(bench);
    }
}

TEST(early_packets_are_placed_at_once_but_the_last_waits)
{
    struct bench *bench = BENCH(.nic = SELECTIVE, .faults = drop(WORK_WRITE, "1"));
    post(bench->a, WORK_WRITE, 0, 3 * MTU);
    bench_run_for(bench, ROUND_TRIP);
    assert_sent(bench->b, "OUR_NAK_SEQUENCE 0, OUR_NAK_SEQUENCE 0");
    assert_copied(bench->b, MTU, MTU);
    assert_untouched_from(bench->b, 2 * MTU);
    assert_int_equal(bench->b->qp.delivered_bytes, 0);
    bench_close(bench);
}

TEST(a_late_write_does_not_undo_a_later_one)
{
    struct bench *bench = BENCH(.nic = SELECTIVE, .faults = drop(WORK_WRITE, "1, 2"));
    post(bench->a, WORK_WRITE, 0, 2 * MTU);
    struct job *later = prepare(bench->a, WORK_WRITE, 8 * MTU, 3 * MTU);
    later->work.remote_address = BASE + 100;
    submit(later);
    bench_finish(bench);
    assert_copied(bench->b, 0, 100);
    assert_memory_equal(bench->b->bytes + 100, bench->a->bytes + 8 * MTU, 3 * MTU);
    bench_close(bench);
}

TEST(an_early_packet_is_not_placed_beyond_its_key_or_its_receive)
{
    struct bench *bench = BENCH(.nic = SELECTIVE, .scripted = true);
    struct end *a = bench->a;
    post_receive(a, 0, 2 * MTU - 1);
    INJECT(bench, MTU, OPCODE_PLACED_WRITE_MIDDLE, .psn = 1, .address = BASE, .dma_length = MTU,
           .key = a->region.key + 1);
    INJECT(bench, MTU, OPCODE_PLACED_WRITE_MIDDLE, .psn = 1, .address = BASE + END_BYTES - 8,
           .dma_length = 8, .key = a->region.key);
    INJECT(bench, MTU, OPCODE_PLACED_SEND_MIDDLE, .psn = 1, .message_offset = MTU);
    INJECT(bench, MTU, OPCODE_PLACED_SEND_MIDDLE, .psn = 1, .receive_number = 1);
    assert_untouched_from(a, 0);
    assert_sent(a, "");
    bench_close(bench);
}

TEST(a_lost_rnr_nak_for_a_packet_that_came_early_costs_no_timeout)
{
    /* The SEND is reported as early. When its turn comes, the second answer refuses it. */
    struct bench *bench = BENCH(.nic = SELECTIVE, .faults = "{'link': 'h0->s0', 'drop': [1]}, "
                                                            "{'link': 'h1->s0', 'drop': [2]}");
    post(bench->a, WORK_WRITE, 0, 8);
    struct job *send = post(bench->a, WORK_SEND, 0, 8);
    bench_run_for(bench, 100 * MICROSECOND);
    assert_true(syndrome_is_not_ready(bench->b->sent->seen[1].headers.roce.syndrome));
    post_receive(bench->b, 0, 8);
    bench_finish(bench);
    assert_outcome(send, WORK_OK);
    assert_int_equal(bench->a->qp.timeouts, 0);
    bench_close(bench);
}

TEST(a_late_response_does_not_cut_an_rnr_wait_short)
{
    struct bench *bench = BENCH(.nic = SELECTIVE, .scripted = true);
    struct job *read = post(bench->a, WORK_READ, 0, 8);
    post(bench->a, WORK_SEND, 0, 8);
    INJECT(bench, 0, OPCODE_ACKNOWLEDGE, .psn = 1, .syndrome = SYNDROME_NOT_READY + 14);
    INJECT(bench, 8, OPCODE_READ_RESPONSE_ONLY);
    assert_outcome(read, WORK_OK);
    bench_run_for(bench, MILLISECOND);
    assert_sent(bench->a, "READ 0?, SEND_ONLY 1?");
    bench_run_for(bench, MILLISECOND);
    assert_int_equal(bench->a->qp.retransmitted_bytes, 8);
    bench_close(bench);
}

TEST(a_refused_packet_whose_copy_got_through_is_not_sent_again)
{
    struct bench *bench = BENCH(.nic = SELECTIVE, .scripted = true);
    post(bench->a, WORK_READ, 0, 8);
    struct job *send = post(bench->a, WORK_SEND, 0, 8);
    INJECT(bench, 0, OPCODE_ACKNOWLEDGE, .psn = 1, .syndrome = SYNDROME_NOT_READY + 14);
    INJECT(bench, 0, OPCODE_ACKNOWLEDGE, .psn = 1, .syndrome = SYNDROME_ACK);
    bench_run_for(bench, 2 * MILLISECOND);
    INJECT(bench, 8, OPCODE_READ_RESPONSE_ONLY);
    assert_outcome(send, WORK_OK);
    assert_int_equal(bench->a->qp.retransmitted_bytes, 0);
    bench_close(bench);
}

TEST(a_failed_queue_pair_keeps_no_early_packets)
{
    struct bench *bench = BENCH(.nic = SELECTIVE, .scripted = true);
    INJECT(bench, 8, OPCODE_SEND_ONLY, .psn = 1);
    assert_int_equal(bench_frames_in_use(bench), 1);
    INJECT(bench, 8, OPCODE_SEND_LAST, .psn = 0);
    assert_int_equal(bench->a->qp.state, QP_ERROR);
    assert_int_equal(bench_frames_in_use(bench), 0);
    bench_close(bench);
}

TEST(our_other_opcodes_in_its_range_acknowledge_nothing)
{
    struct bench *bench = BENCH(.nic = "'recovery': 'selective'", .scripted = true);
    struct job *job = post(bench->a, WORK_WRITE, 0, MTU);
    for (unsigned opcode = OPCODE_OPERANDS; opcode <= OPCODE_EDGE_REPORT; opcode++) {
        INJECT(bench, 0, (uint8_t)opcode);
        assert_pending(job);
        assert_int_equal(counter(bench->a, NIC_STRAY_PACKETS), opcode - OPCODE_OPERANDS + 1);
    }
    INJECT(bench, 0, OPCODE_SELECTIVE_ACKNOWLEDGE);
    assert_outcome(job, WORK_OK);
    bench_close(bench);
}

RUN_TESTS(cmocka_unit_test(each_loss_resends_one_packet_without_a_timeout),
          cmocka_unit_test(a_lost_request_or_atomic_result_is_repaired_without_a_timeout),
          cmocka_unit_test(a_lost_last_ack_costs_a_probe_and_no_payload),
          cmocka_unit_test(without_probes_one_timeout_repairs_a_whole_tail),
          cmocka_unit_test(reordering_resends_only_beyond_the_tolerance),
          cmocka_unit_test(an_automatic_tolerance_learns_how_late_packets_come),
          cmocka_unit_test(a_long_pause_at_either_end_resends_nothing),
          cmocka_unit_test(packets_that_arrive_early_free_no_room_in_the_window),
          cmocka_unit_test(lost_reports_cause_no_resend),
          cmocka_unit_test(under_random_loss_both_ways_little_more_is_resent_than_was_lost),
          cmocka_unit_test(early_packets_are_placed_at_once_but_the_last_waits),
          cmocka_unit_test(a_late_write_does_not_undo_a_later_one),
          cmocka_unit_test(an_early_packet_is_not_placed_beyond_its_key_or_its_receive),
          cmocka_unit_test(a_lost_rnr_nak_for_a_packet_that_came_early_costs_no_timeout),
          cmocka_unit_test(a_late_response_does_not_cut_an_rnr_wait_short),
          cmocka_unit_test(a_refused_packet_whose_copy_got_through_is_not_sent_again),
          cmocka_unit_test(a_failed_queue_pair_keeps_no_early_packets),
          cmocka_unit_test(our_other_opcodes_in_its_range_acknowledge_nothing))
