/* A live wire that runs ahead, in trains, beside the same wire with every event in its turn. */
#include "dpdk/live_port.h"
#include "fabric/run_ahead.h"
#include "host/heap_bytes.h"
#include "rig.h"
#include "wire/opcode.h"
#include "wire/wire.h"

enum {
    POLLS = 400,
    MOST_IN_A_POLL = 64,
    LONGEST = 1082,
    QUEUE_PAIRS = 3, /* numbered from 2 */
    UNRELIABLE = 4,  /* so it never goes back */
};

#define POLL_TIME (20 * MICROSECOND)

struct host_end {
    struct live_port port;
    struct headers next;
    uint8_t opcode;
    uint32_t psns[QUEUE_PAIRS];
    uint64_t digest; /* of when its frames came */
};

struct wire {
    struct rig *rig;
    struct host_end ends[2];
    struct random random;
    uint64_t batched;
};

static unsigned transmit(struct live_port *port, struct rte_mbuf **frames, unsigned count)
{
    struct host_end *end = CONTAINER_OF(port, struct host_end, port);
    for (unsigned i = 0; i < count; i++) {
        end->digest =
            hash64(end->digest ^ (uint64_t)port->deliveries[frames + i - port->outgoing].due);
        heap_bytes.release(frames[i]);
    }
    port->sent += count;
    return count;
}

/* Mostly the next packet of the same message. */
static void choose_next(struct host_end *end, struct random *random)
{
    static const uint8_t codes[] = {OPCODE_WRITE_MIDDLE, OPCODE_READ_RESPONSE_MIDDLE,
                                    OPCODE_SEND_ONLY, OPCODE_WRITE_FIRST, OPCODE_ACKNOWLEDGE};
    struct headers *next = &end->next;
    switch (random_below(random, 150)) {
    case 0:
        next->roce.queue_pair = 2 + (uint32_t)random_below(random, QUEUE_PAIRS);
        break;
    case 1:
        end->psns[next->roce.queue_pair - 2] +=
            (uint32_t)random_below(random, 60) - (next->roce.queue_pair == UNRELIABLE ? 0 : 40);
        break;
    case 2:
        next->payload_length = random_chance(random, 0.8) ? 1024 - 16 : 100;
        break;
    case 3:
        next->tos = random_chance(random, 0.8) ? 106 : 2;
        break;
    case 4:
        end->opcode = codes[random_chance(random, 0.5) ? 0 : random_below(random, COUNT_OF(codes))];
        break;
    default:
        break;
    }
    next->roce.opcode = next->roce.queue_pair == UNRELIABLE ? OPCODE_UC_SEND_ONLY : end->opcode;
    next->ip.id++;
    next->roce.psn = end->psns[next->roce.queue_pair - 2]++ & PSN_MASK;
}

static struct frame *make_frame(struct wire *wire, struct host_end *end, picos time)
{
    struct frame *frame = frame_new(port_pool(&end->port.edge->port));
    require(frame);
    bool pauses = random_chance(&wire->random, 0.001);
    choose_next(end, &wire->random);
    frame->length = pauses ? ETHERNET_MIN_BYTES : (uint16_t)wire_lay_out(&end->next);
    frame->time = time;
    require(heap_bytes.allocate(&heap_bytes, frame));
    if (pauses)
        make_pfc(frame->bytes, 3, (uint16_t)random_below(&wire->random, 8000));
    else
        wire_build(&end->next, NULL, frame->bytes, frame->length);
    return frame;
}

/* Now and then they come faster than the link takes them. */
static void poll_host(struct wire *wire, struct host_end *end, picos time)
{
    struct frame_queue burst = {0};
    picos gap = random_chance(&wire->random, 0.1) ? 50 * NANOSECOND : POLL_TIME / MOST_IN_A_POLL;
    for (uint64_t count = random_below(&wire->random, MOST_IN_A_POLL); count; count--) {
        time += gap - (picos)random_below(&wire->random, NANOSECOND);
        frame_queue_push(&burst, make_frame(wire, end, time));
    }
    edge_accept_all(end->port.edge, burst.head);
}

static void attach(struct wire *wire, uint32_t host, bool runs_ahead)
{
    static const struct port_type recording = {.transmit = transmit};
    struct host_end *end = &wire->ends[host];
    end->port.driver = (struct edge_driver){live_port_deliver, live_port_deliver_train};
    end->port.type = &recording;
    end->port.edge = wire->rig->hosts[host].edge;
    end->port.outgoing_limit = OUTGOING_ROOM;
    end->next = (struct headers){.layers = LAYER_IPV4 | LAYER_ROCE,
                                 .tos = 106,
                                 .source_mac = RIG_MAC(host),
                                 .destination_mac = RIG_MAC(!host),
                                 .roce = {.queue_pair = 2}};
    end->opcode = OPCODE_WRITE_MIDDLE;
    end->psns[0] = PSN_MASK - 100;
    edge_attach(end->port.edge, &end->port.driver);
    if (runs_ahead)
        run_ahead_start(&wire->rig->fabric, host);
}

static struct wire *run(const char *settings, uint64_t seed, bool runs_ahead)
{
    struct wire *wire = calloc(1, sizeof(*wire));
    require(wire);
    wire->random.state = seed;
    wire->rig = rig_build(
        1, "{'hosts': {'h0': {'attach': 'memif:0'}, 'h1': {'attach': 'memif:1'}}, %s}", settings);
    struct fabric *fabric = &wire->rig->fabric;
    for (uint32_t host = 0; host < 2; host++)
        attach(wire, host, runs_ahead);
    for (int poll = 0; poll < POLLS; poll++) {
        if (poll == POLLS * 9 / 10)
            run_ahead_end(fabric, 0);
        for (uint32_t host = 0; host < 2; host++)
            poll_host(wire, &wire->ends[host], poll * POLL_TIME);
        shard_run(fabric->shards, (poll + 1) * POLL_TIME, UINT_MAX);
    }
    wire->batched = fabric->shards->events.batched;
    rig_run(wire->rig);
    for (uint32_t host = 0; host < 2; host++)
        live_port_flush(&wire->ends[host].port);
    return wire;
}

static void assert_same_host(const struct host_end *plain, const struct host_end *ahead)
{
    assert_int_equal(ahead->port.sent, plain->port.sent);
    assert_int_equal(ahead->digest, plain->digest);
    static const enum symptom counted[] = {SYMPTOM_LOSSY_SENT, SYMPTOM_LOSSY_RECEIVED,
                                           SYMPTOM_ICRC_CHECKED};
    for (size_t i = 0; i < COUNT_OF(counted); i++)
        assert_int_equal(symptoms_count(&ahead->port.edge->symptoms, counted[i]),
                         symptoms_count(&plain->port.edge->symptoms, counted[i]));
}

/* Returns the share of frames that took no event at the switch. */
static double compare(const char *settings, uint64_t seed)
{
    struct wire *plain = run(settings, seed, false);
    struct wire *ahead = run(settings, seed, true);
    for (uint32_t host = 0; host < 2; host++)
        assert_same_host(&plain->ends[host], &ahead->ends[host]);
    static const char *const figures[] = {
        "totals.hops",
        "totals.delivered_bytes",
        "totals.retransmitted_bytes",
        "totals.pause_frames",
        "totals.ecn_marks",
        "totals.drops",
        "ports.s0->h0.tx_bytes",
        "ports.s0->h1.queue_max_bytes",
        "ports.h0->s0.queue_p95_bytes",
    };
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        if (rig_figure(ahead->rig, figures[i]) != rig_figure(plain->rig, figures[i]))
            fail_msg("%s differs", figures[i]);
    for (uint32_t port = 0; port < 2; port++)
        for (unsigned priority = 0; priority < PRIORITIES; priority++)
            assert_int_equal(ahead->rig->fabric.switches->ports[port].queues[priority].sent_bytes,
                             plain->rig->fabric.switches->ports[port].queues[priority].sent_bytes);
    assert_near(rig_figure(ahead->rig, "totals.peak_buffer_bytes"),
                rig_figure(plain->rig, "totals.peak_buffer_bytes"),
                buffer_charge(&plain->rig->fabric.switches->buffer, LONGEST));
    assert_true(rig_figure(plain->rig, "totals.retransmitted_bytes") > 0);
    double share =
        (double)ahead->batched / (double)(ahead->ends[0].port.sent + ahead->ends[1].port.sent);
    rig_free(plain->rig);
    rig_free(ahead->rig);
    free(plain);
    free(ahead);
    return share;
}

TEST(trains_move_no_frame_in_time_and_change_no_count)
{
    for (uint64_t seed = 1; seed <= 3; seed++)
        assert_true(compare("'topology': {'kind': 'star', 'hosts': 2, 'rate': '56G'}", seed) > 0.3);
}

TEST(a_wire_without_delay_runs_ahead_too)
{
    assert_true(compare("'topology': {'kind': 'star', 'hosts': 2, 'delay': '0ns'}", 4) > 0.3);
}

TEST(a_small_buffer_pauses_at_the_same_times)
{
    const char *settings = "'topology': {'kind': 'star', 'hosts': 2}, 'switch': {'max_frame': "
                           "1500, 'buffer': {'size': '%s', 'alpha': 0.1}}";
    for (const char *const *size = (const char *[]){"300KB", "1MB", NULL}; *size; size++) {
        char filled[200];
        snprintf(filled, sizeof(filled), settings, *size);
        assert_true(compare(filled, 5) > 0);
    }
}

RUN_TESTS(cmocka_unit_test(trains_move_no_frame_in_time_and_change_no_count),
          cmocka_unit_test(a_wire_without_delay_runs_ahead_too),
          cmocka_unit_test(a_small_buffer_pauses_at_the_same_times))
