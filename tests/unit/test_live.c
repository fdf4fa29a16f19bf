/* The parts of a live run that can be driven in virtual time: stamping, and the verdict. */
#include "dpdk/intake.h"
#include "rig.h"

enum {
    LENGTH = 1226, /* 10 µs at 1G */
    BACKLOG = 4000,
};

struct backlog {
    uint8_t bytes[LENGTH];
    struct rte_mbuf frames[BACKLOG];
    struct rte_mbuf *incoming[2 * BACKLOG + BURST];
    int64_t arrivals[2 * BACKLOG + BURST];
    unsigned taken;
};

static unsigned take_from_backlog(struct live_port *port, struct rte_mbuf **frames,
                                  __attribute__((unused)) int64_t *arrivals, unsigned most)
{
    struct backlog *backlog = port->state;
    unsigned count = 0;
    for (; count < most && backlog->taken < BACKLOG; count++) {
        frames[count] = &backlog->frames[backlog->taken++];
        *frames[count] = (struct rte_mbuf){.buf_addr = backlog->bytes, .pkt_len = LENGTH};
    }
    return count;
}

static void keep(__attribute__((unused)) void *handle)
{
}

static void plug_in(struct live_port *port, struct backlog *backlog, struct rig *rig, uint32_t host)
{
    static const struct port_type without_timestamps = {.receive = take_from_backlog};
    static struct byte_store borrowed = {.release = keep};
    fabric_use_store(&rig->fabric, &borrowed);
    make_roce(backlog->bytes, LENGTH, RIG_MAC(host), RIG_MAC(0), 0, 0);
    port->type = &without_timestamps;
    port->state = backlog;
    port->edge = rig->hosts[host].edge;
    port->ring = BACKLOG;
    port->max_frame = LENGTH;
    port->incoming = backlog->incoming;
    port->arrivals = backlog->arrivals;
}

/* Two senders at 40 % of a port each, which a stopped worker finds waiting after 100 ms. */
TEST(a_backlog_is_spread_over_its_gap_and_makes_no_incast)
{
    static struct backlog backlogs[2];
    static struct live_port ports[2];
    struct rig *rig = rig_build(
        1, "{'topology': {'kind': 'star', 'hosts': 3, 'rate': '1G'}, 'switch': {'pfc': {'enabled':"
           " false}, 'buffer': {'size': '10KB'}}, 'hosts': {'h1': {'attach': 'memif:1'}, 'h2':"
           " {'attach': 'memif:2'}}}");
    const struct log *sent = rig_watch(rig, "h1->s0");
    for (uint32_t i = 0; i < 2; i++)
        plug_in(&ports[i], &backlogs[i], rig, i + 1);
    struct fidelity fidelity = fidelity_start(&rig->scenario);
    struct intake intake = {ports, 2, &(struct wall_clock){0} /* stands still */, &fidelity,
                            intake_burst_bytes()};
    assert_int_equal(intake_poll(&intake, 100 * MILLISECOND, 0), 100 * MILLISECOND);
    rig_run(rig);

    require(sent->count == BACKLOG);
    for (picos i = 0; i < BACKLOG; i++)
        assert_int_equal(sent->seen[i].time, (i + 1) * 25 * MICROSECOND);
    assert_int_equal(rig_figure(rig, "totals.drops"), 0);
    assert_int_equal(fidelity.latest, 100 * MILLISECOND);
    rig_free(rig);
}

TEST(a_stall_neither_starves_nor_floods_the_edge_of_a_host_that_is_held_back)
{
    static struct backlog backlog;
    static struct live_port port;
    static struct rte_mempool pool;
    struct rig *rig =
        rig_build(1, "{'topology': {'kind': 'star', 'hosts': 2, 'rate': '1G'}, 'edge': {'queue': "
                     "12300}, 'hosts': {'h1': {'attach': 'memif:1'}}}");
    const struct log *sent = rig_watch(rig, "h1->s0");
    plug_in(&port, &backlog, rig, 1);
    port.pool = &pool;
    port.recent_length = LENGTH;
    port.driver.can_push_back = rig->hosts[1].driver.can_push_back = true;
    struct fidelity fidelity = fidelity_start(&rig->scenario);
    struct intake intake = {&port, 1, &(struct wall_clock){0}, &fidelity, 20 * LENGTH};

    /* A burst is twenty frames, and the queue is full with ten. */
    shard_run(rig->fabric.shards, intake_poll(&intake, 0, 0), UINT_MAX);
    assert_int_equal(backlog.taken, 20);

    /* In 500 µs the link sends fifty, of which nineteen were waiting. */
    shard_run(rig->fabric.shards, intake_poll(&intake, 500 * MICROSECOND, 0), UINT_MAX);
    assert_in_range(backlog.taken - 20, 50 - 19 + 10, 50 - 19 + 10 + 20);
    require(sent->count == 51);
    assert_int_equal(sent->seen[50].time, 500 * MICROSECOND);
    rig_free(rig);
}

/* In ten seconds, `late` of a thousand events ran `lateness` late, and the kernel lost `lost`
 * frames. */
static bool is_faithful(const char *more, uint64_t late, picos lateness, uint64_t lost)
{
    struct rig *rig = rig_build(1, "{'topology': {'kind': 'star', 'hosts': 2}%s}", more);
    struct fidelity fidelity = fidelity_start(&rig->scenario);
    fidelity.events = 1000;
    rig->fabric.course.time = 10 * SECOND;
    fidelity_note(&fidelity, 0, lateness, late);
    rig->fabric.senders[0]->link.drops.frames[DROP_KERNEL_RING] = lost;
    rig->result = fidelity_report(&fidelity, &rig->fabric);
    bool faithful = json_is_true(rig_value(rig, "faithful"));
    assert_int_equal(rig_figure(rig, "max_late_ns"), lateness / NANOSECOND);
    assert_int_equal(rig_figure(rig, "outside_drops"), lost);
    assert_int_equal(json_array_size(rig_value(rig, "reasons")), !faithful);
    rig_free(rig);
    return faithful;
}

TEST(the_verdict_follows_its_stated_thresholds)
{
    const char *attached = ", 'hosts': {'h0': {'attach': 'tap:x'}}";
    /* A megabyte takes 80 µs at 100G. */
    assert_true(is_faithful("", 1000, 80 * MICROSECOND, 0));
    assert_true(is_faithful("", 10, 81 * MICROSECOND, 0));
    assert_false(is_faithful("", 11, 81 * MICROSECOND, 0));
    assert_true(is_faithful(", 'live': {'late_limit': '1ms'}", 1000, MILLISECOND, 0));
    assert_false(is_faithful("", 0, 0, 1));
    assert_true(is_faithful("", 1, 51 * MILLISECOND, 0));
    /* One event can stand for over 1 % of the time. */
    assert_false(is_faithful("", 1, 101 * MILLISECOND, 0));
    assert_true(is_faithful(attached, 1, 50 * MILLISECOND, 0));
    assert_false(is_faithful(attached, 1, 51 * MILLISECOND, 0));
}

RUN_TESTS(cmocka_unit_test(a_backlog_is_spread_over_its_gap_and_makes_no_incast),
          cmocka_unit_test(a_stall_neither_starves_nor_floods_the_edge_of_a_host_that_is_held_back),
          cmocka_unit_test(the_verdict_follows_its_stated_thresholds))
