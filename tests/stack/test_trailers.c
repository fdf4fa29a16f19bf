/* In-band telemetry and deadlines. */
#include "../unit/rig.h"
#include "wire/bigendian.h"
#include "wire/wire.h"

#define CLOS                                                                                     \
    "'topology': {'kind': 'leaf-spine', 'leaves': 2, 'spines': 4, 'hosts_per_leaf': 3, 'rate': " \
    "'100G', 'delay': '1us'}"

struct tap {
    struct link_watcher watcher;
    uint8_t bytes[FRAME_MAX_BYTES];
    uint32_t length;
    picos time;
};

static void keep_last(struct link_watcher *watcher, const struct frame *frame, picos now)
{
    struct tap *tap = CONTAINER_OF(watcher, struct tap, watcher);
    uint8_t scratch[FRAME_MAX_BYTES];
    memcpy(tap->bytes, frame_read(frame, scratch), tap->length = frame->length);
    tap->time = now;
}

/* Read by hand, as doc/trailer.md describes it. */
TEST(the_trailer_follows_the_icrc_and_has_a_record_for_each_hop)
{
    static struct tap tap = {{keep_last}};
    struct rig *rig = rig_build(
        1, "{" CLOS ", 'nic': {'telemetry_every': 1, 'mtu': 1024}, 'workload': [{'kind': 'flow', "
           "'from': 'h0', 'to': 'h3', 'bytes': 2048, 'start': '1us', 'deadline': '50us'}]}");
    uint32_t last_hop = 2 * rig->scenario.hosts[3].cable + 1;
    SLIST_INSERT_HEAD(&rig->fabric.senders[last_hop]->link.watchers, &tap.watcher, peers);
    rig_run(rig);
    struct headers headers;
    const uint8_t *end = tap.bytes + tap.length;
    const uint8_t *record = end - 4 - 8 - 16;
    assert_int_equal(tap.length, 58 + 1024 + 3 * 16 + 8 + 4);
    assert_true(wire_parse(tap.bytes, tap.length, &headers) &&
                wire_icrc_is_valid(&headers, tap.bytes));
    assert_int_equal(load32(end - 4), 0x1303524c);
    assert_int_equal(load64(end - 12), 51000);
    assert_int_equal(load64(record), (uint64_t)last_hop << 40 | UINT64_C(1000) << 28 | 8 << 24);
    assert_int_equal(load32(record + 8), to_nanoseconds(tap.time));
    assert_int_equal(load32(record + 12), 82 + 16 + 1024 + 3 * 16 + 8 + 4); /* the first packet */
    rig_free(rig);
}

TEST(the_collector_has_each_flows_path_and_its_queues)
{
    struct rig *rig = RIG_RUN(
        "{" CLOS ", 'nic': {'telemetry_every': 10, 'cc': 'none'}, 'workload': [{'kind': 'incast', "
        "'from': ['h0', 'h4'], 'to': 'h3', 'bytes': 1024000}]}");
    char uplink[32];
    snprintf(uplink, sizeof(uplink), "leaf0->%s", rig_text(rig, "flows.0.paths.0.1"));
    assert_string_equal(rig_text(rig, "telemetry.1.from"), "h0");
    assert_int_equal(rig_figure(rig, "telemetry.1.paths.0.packets"), 250 / 10);
    assert_string_equal(rig_text(rig, "telemetry.1.paths.0.hops.0.port"), uplink);
    assert_string_equal(rig_text(rig, "telemetry.1.paths.0.hops.2.port"), "leaf1->h3");
    /* Two senders at its own rate leave the last port one flow's worth. */
    assert_near(rig_real(rig, "telemetry.1.paths.0.hops.2.queue_max_bytes"), 1024000, 50000);
    assert_near(rig_real(rig, "telemetry.1.paths.0.hops.2.tx_bps"), 100e9, 0.1e9);
    assert_true(rig_real(rig, "telemetry.1.paths.0.hops.0.queue_max_bytes") < 5000);
    rig_free(rig);
}

TEST(a_host_that_is_not_ours_gets_no_trailer)
{
    struct rig *rig = rig_build(
        1,
        "{" CLOS
        ", 'hosts': {'h3': {'attach': 'pcap:'}}, 'nic': {'telemetry_every': 1, 'cc': 'hpcc', "
        "'retries': 0}, 'workload': [{'kind': 'flow', 'from': 'h0', 'to': 'h4', 'bytes': 4096}]}");
    struct qp *qp = &rig->fabric.flows->stripes->source;
    qp->host = 3;
    qp->headers.destination_mac = RIG_MAC(3);
    const struct log *on_link = rig_watch(rig, "leaf1->h3");
    rig_run(rig);
    require(on_link->count == 1 && rig->hosts[3].count == 1);
    assert_int_equal(on_link->seen->length, 58 + 16 + 4096 + 3 * 16 + 4);
    assert_int_equal(rig->hosts[3].seen->length, 58 + 16 + 4096);
    rig_free(rig);
}

TEST(a_barrier_meets_a_deadline_that_it_misses_under_fifo)
{
    struct rig *rig = RIG_RUN_EXAMPLE("barrier", "'switch.scheduler.order': 'fifo'");
    /* Eight windows, less what is on the links. */
    assert_near(rig_real(rig, "flows.0.fct_ns"), 8 * 256000 * 8 / 100.0, 12000);
    assert_true(json_is_false(rig_value(rig, "flows.0.met_deadline")));
    assert_int_equal(rig_figure(rig, "workload.0.missed_deadlines"), 1);
    rig_free(rig);
    rig = RIG_RUN_EXAMPLE("barrier", "%s", "");
    /* Four links, and at most one frame that has begun. */
    assert_in_range(rig_figure(rig, "flows.0.fct_ns"), 4000, 4000 + 60 + 335);
    assert_true(json_is_true(rig_value(rig, "flows.0.met_deadline")));
    rig_free(rig);
}

#define FLOW(from, more) "{'kind': 'flow', 'from': '" from "', 'to': 'h0', " more "}"
#define ORDERED                                                                                 \
    "{'topology': {'kind': 'star', 'hosts': 5, 'rate': '100G', 'delay': '0ns'}, 'nic': {'cc': " \
    "'none'}, "                                                                                 \
    "'switch': {'pfc': {'enabled': false}, 'scheduler': {'order': 'deadline'}}, 'workload': ["

TEST(the_earliest_deadline_goes_first_and_each_flow_keeps_its_order)
{
    /* Each takes 80 us of the link. */
    struct rig *rig = RIG_RUN(ORDERED FLOW("h1", "'bytes': 980000, 'deadline': '3ms'") ", " FLOW(
        "h2",
        "'bytes': 980000") ", " FLOW("h3",
                                     "'bytes': 980000, 'deadline': '1ms'") ", " FLOW("h4",
                                                                                     "'bytes': "
                                                                                     "980000, "
                                                                                     "'deadline': "
                                                                                     "'2ms'") "]}");
    static const double places[] = {3, 4, 1, 2};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        assert_near(rig->fabric.flows[i].ended, places[i] * 80 * MICROSECOND, 2 * MICROSECOND);
    assert_int_equal(rig_figure(rig, "totals.naks"), 0);
    rig_free(rig);
}

TEST(with_under_ten_microseconds_left_a_frame_passes_even_a_strict_priority)
{
    struct rig *rig =
        RIG_RUN(ORDERED FLOW("h1", "'bytes': 64, 'start': '20us', 'deadline': '50us'") ", " FLOW(
            "h2", "'bytes': '2MB', 'dscp': 48") ", " FLOW("h3", "'bytes': '2MB', 'dscp': 48") "]}");
    assert_near(rig_real(rig, "flows.0.fct_ns"), 40000 + 200, 200);
    rig_free(rig);
}

RUN_TESTS(cmocka_unit_test(the_trailer_follows_the_icrc_and_has_a_record_for_each_hop),
          cmocka_unit_test(the_collector_has_each_flows_path_and_its_queues),
          cmocka_unit_test(a_host_that_is_not_ours_gets_no_trailer),
          cmocka_unit_test(a_barrier_meets_a_deadline_that_it_misses_under_fifo),
          cmocka_unit_test(the_earliest_deadline_goes_first_and_each_flow_keeps_its_order),
          cmocka_unit_test(with_under_ten_microseconds_left_a_frame_passes_even_a_strict_priority))
