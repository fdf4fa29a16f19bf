/* `routes_can_deadlock`, against a search that follows every pair of hosts by itself. */
#include "../fabric/pauses.h"
#include "core/random.h"
#include "core/text.h"
#include "fabric/outages.h"
#include "fabric/routing.h"

enum {
    MOST_DIRECTIONS = 128,
};

struct waits {
    bool for_link[MOST_DIRECTIONS][MOST_DIRECTIONS];
};

static void follow(const struct fabric *fabric, uint32_t from, uint32_t to, uint32_t direction,
                   struct waits *waits)
{
    const struct scenario *scenario = fabric->scenario;
    struct node_id far = scenario_sender(scenario, direction ^ 1);
    if (far.is_host || (fabric->routing->is_withdrawn[direction / 2]))
        return;
    struct next_hops hops = switch_next_hops(&fabric->switches[far.index], to, from);
    for (uint32_t i = 0; i < hops.count; i++) {
        uint32_t next = scenario->switches[far.index].directions[hops.ports[i]];
        waits->for_link[direction][next] = true;
        follow(fabric, from, to, next, waits);
    }
}

/* By Warshall's closure. */
static bool has_cycle(const struct fabric *fabric)
{
    const struct scenario *scenario = fabric->scenario;
    uint32_t count = scenario_directions(scenario);
    struct waits waits = {0};
    require(count <= MOST_DIRECTIONS);
    for (uint32_t from = 0; from < scenario->host_count; from++)
        for (uint32_t to = 0; to < scenario->host_count; to++)
            follow(fabric, from, to, 2 * scenario->hosts[from].cable, &waits);
    bool found = false;
    for (uint32_t by = 0; by < count; by++)
        for (uint32_t a = 0; a < count; a++)
            for (uint32_t b = 0; waits.for_link[a][by] && b < count; b++)
                found |= (waits.for_link[a][b] |= waits.for_link[by][b]) && a == b;
    return found;
}

/* A ring with some chords, some switches without hosts, a static route and a pinned path. */
static struct rig *draw_fabric(struct random *dice, unsigned chords_in_16, const char *more)
{
    char text[4096] = "";
    struct problem problem;
    unsigned switches = 4 + random_below(dice, 4);
    unsigned hosts = 3 + random_below(dice, 5);
    APPEND(text, "{'topology': {'kind': 'graph', 'switches': %u, 'links': [", switches);
    for (unsigned a = 0; a < switches; a++)
        for (unsigned b = a + 1; b < switches; b++)
            if (b == a + 1 || b - a == switches - 1 || random_below(dice, 16) < chords_in_16)
                APPEND(text, "'s%u<->s%u', ", a, b);
    for (unsigned i = 0; i < hosts; i++)
        APPEND(text, "%s'h%u<->s%u'", i ? ", " : "", i,
               i < 3 || (!chords_in_16 && i < switches) ? i
                                                        : (unsigned)random_below(dice, switches));
    unsigned at = random_below(dice, switches);
    unsigned to = random_below(dice, hosts);
    APPEND(text, "]}, 'routes': [{'switch': 's%u', 'to': 'h%u', 'via': 's%u'}", at, to,
           (at + 1) % switches);
    if (random_below(dice, 2)) {
        APPEND(text, ", {'from': 'h0', 'to': 'h2', 'path': ['s0'");
        for (unsigned i = switches - 1; i > 2; i--)
            APPEND(text, ", 's%u'", i);
        APPEND(text, "]}");
    }
    APPEND(text, "], %s}", more);
    return rig_try(1, text, &problem); /* a route may loop, or lead from the host's own switch */
}

TEST(it_is_raised_exactly_where_routes_have_a_cycle_now_or_after_an_outage)
{
    struct random dice = random_stream(1, RANDOM_FOR_FLOW, 0);
    int counts[3] = {0};
    for (int i = 0; i < FEWER_IF_SANITIZED(800); i++) {
        struct rig *rig =
            draw_fabric(&dice, 3, "'faults': [{'link': 's1<->s2', 'down': true, 'start': '1ms'}]");
        if (!rig)
            continue;
        bool at_first = has_cycle(&rig->fabric);
        outages_review(&rig->fabric, 1 * MILLISECOND);
        outages_review(&rig->fabric, 2 * MILLISECOND);
        bool later = !at_first && has_cycle(&rig->fabric);
        assert_int_equal(rig_warns(rig, "routes_can_deadlock"), at_first || later);
        if (at_first || later)
            assert_int_equal(
                strstr(warning_of(rig, "routes_can_deadlock", "message"), "down at 1 ms") != NULL,
                later);
        counts[at_first + 2 * later]++;
        rig_free(rig);
    }
    print_message("no cycle %d, at first %d, later %d\n", counts[0], counts[1], counts[2]);
    assert_true(counts[0] && counts[1] && counts[2]);
}

TEST(no_run_deadlocks_without_it)
{
    struct random dice = random_stream(2, RANDOM_FOR_FLOW, 0);
    int deadlocks = 0;
    for (int i = 0; i < FEWER_IF_SANITIZED(120); i++) {
        struct rig *rig = draw_fabric(
            &dice, 0,
            "'nic': {'cc': 'none'}, 'switch': {'buffer': {'size': '1MB', 'alpha': 0.02}}, "
            "'workload': [{'kind': 'permutation', 'shift': 2, 'bytes': '500KB', 'count': 2}]");
        if (!rig)
            continue;
        bool is_deadlocked = json_array_size(json_object_get(rig_run(rig)->result, "deadlocks"));
        assert_true(!is_deadlocked || rig_warns(rig, "routes_can_deadlock"));
        deadlocks += is_deadlocked;
        rig_free(rig);
    }
    print_message("%d deadlocked\n", deadlocks);
    assert_true(deadlocks > 0);
}

/* More than 64 leaves take several batches, and a spine's turns several words. */
TEST(two_detours_close_a_cycle_in_a_wide_clos_and_one_does_not)
{
    for (int detours = 1; detours <= 2; detours++) {
        struct rig *rig = rig_build(
            1,
            "{'topology': {'kind': 'leaf-spine', 'leaves': 200, 'spines': 2, 'hosts_per_leaf': 1},"
            " 'routes': [{'switch': 'spine0', 'to': 'h199', 'via': 'leaf130'}, {'switch': "
            "'leaf130', 'to': 'h199', 'via': 'spine1'}%s]}",
            detours == 1 ? ""
                         : ", {'switch': 'spine1', 'to': 'h199', 'via': 'leaf199'}, {'from': "
                           "'h130', 'to': 'h5', 'path': ['spine1', 'leaf70', 'spine0']}, {'from': "
                           "'h70', 'to': 'h199', 'path': ['spine0', 'leaf130', 'spine1']}");
        assert_int_equal(rig_warns(rig, "routes_can_deadlock"), detours == 2);
        const char *links[] = {"spine0->leaf130", "leaf130->spine1", "spine1->leaf70",
                               "leaf70->spine0"};
        for (size_t i = 0; detours == 2 && i < COUNT_OF(links); i++)
            assert_non_null(strstr(warning_of(rig, "routes_can_deadlock", "message"), links[i]));
        rig_free(rig);
    }
}

#define RING_OF_4                                                                              \
    "'topology': {'kind': 'graph', 'switches': 4, 'links': ['s0<->s1', 's1<->s2', 's2<->s3', " \
    "'s3<->s0', 'h0<->s0', 'h1<->s1', 'h2<->s2', 'h3<->s3']}, 'switch': {'buffer': {'size': "  \
    "'1MB'}}, 'routes': [{'switch': 's0', 'to': 'h2', 'via': 's1'}, {'switch': 's1', 'to': "   \
    "'h3', 'via': 's2'}, {'switch': 's2', 'to': 'h0', 'via': 's3'}, {'switch': 's3', 'to': "   \
    "'h1', 'via': 's2'}]"

/* No route passes through s0, but the flood tree does. */
TEST(frames_for_an_unknown_address_close_a_cycle_until_the_address_is_given)
{
    for (int is_given = 0; is_given <= 1; is_given++) {
        struct rig *rig = rig_build(
            1,
            "{" RING_OF_4 ", 'stop': '5ms', 'hosts': {'h1': {'attach': 'pcap:'%s}, 'h3': "
            "{'attach': 'pcap:', 'mac': '02:00:00:00:00:03'}}, 'workload': [{'kind': 'raw', "
            "'from': 'h0', 'to': 'h2', 'frames': 900}, {'kind': 'raw', 'from': 'h2', 'to': 'h0', "
            "'frames': 900}]}",
            is_given ? ", 'mac': '02:00:00:00:00:01'" : "");
        uint8_t bytes[4058];
        for (uint32_t psn = 0; psn < 900; psn++) {
            make_roce(bytes, sizeof(bytes), 0x020000000003, 0x020000000001, 106, psn);
            rig_send(rig, 3, 0, bytes, sizeof(bytes));
            /* From another of its addresses, so that the first is not learnt. */
            make_roce(bytes, sizeof(bytes), 0x020000000011, 0x020000000003, 106, psn);
            rig_send(rig, 1, 0, bytes, sizeof(bytes));
        }
        assert_int_equal(rig_warns(rig, "routes_can_deadlock"), !is_given);
        assert_int_equal(strcmp(rig_text(rig_run(rig), "status"), "stalled") == 0, !is_given);
        rig_free(rig);
    }
}

TEST(one_lossy_link_or_an_outage_too_short_to_move_routes_leaves_no_cycle)
{
    struct rig *rig = rig_load(1, "deadlock", "'ports.s0<->s1.pfc.enabled': false");
    assert_false(rig_warns(rig, "routes_can_deadlock"));
    rig_free(rig);
    for (int lasts = 0; lasts <= 1; lasts++) {
        rig = rig_build(1,
                        "{'topology': {'kind': 'graph', 'switches': 4, 'links': ['s0<->s1', "
                        "'s1<->s2', 's2<->s3', 's3<->s0', 's0<->s2', 'h0<->s0', 'h1<->s1', "
                        "'h2<->s2', 'h3<->s3']}, 'faults': [{'link': 's0<->s2', 'down': true, "
                        "'start': '1ms', 'end': '%s'}]}",
                        lasts ? "2.1ms" : "1.9ms");
        assert_int_equal(rig_warns(rig, "routes_can_deadlock"), lasts);
        rig_free(rig);
    }
}

RUN_TESTS(cmocka_unit_test(it_is_raised_exactly_where_routes_have_a_cycle_now_or_after_an_outage),
          cmocka_unit_test(no_run_deadlocks_without_it),
          cmocka_unit_test(two_detours_close_a_cycle_in_a_wide_clos_and_one_does_not),
          cmocka_unit_test(frames_for_an_unknown_address_close_a_cycle_until_the_address_is_given),
          cmocka_unit_test(one_lossy_link_or_an_outage_too_short_to_move_routes_leaves_no_cycle))
