#include "check.h"
#include "core/event.h"
#include "core/gauge.h"
#include "core/random.h"
#include "core/units.h"
#include "core/util.h"

enum {
    EVENTS = 37
};

/* The queue beside the plainest model of one: a due time for each event. */
static struct {
    struct event_queue queue;
    struct wheel wheel;
    struct event events[EVENTS];
    picos due[EVENTS];
    struct random random;
    struct arena arena;
    uint32_t origins;
    unsigned firsts[EVENTS];
    picos last_tie;
} bench;

static void set_up(event_handler *handler, size_t count)
{
    memset(&bench, 0, sizeof(bench));
    bench.queue.next_origin = &bench.origins;
    bench.queue.wheel = &bench.wheel;
    bench.queue.arena = &bench.arena;
    for (size_t i = 0; i < count; i++)
        event_init(&bench.events[i], &bench.queue, handler);
    require(event_queue_reserve(&bench.queue));
    for (size_t i = 0; i < count; i++)
        event_arm(&bench.events[i], bench.due[i] = NANOSECOND);
}

static void meddle(struct event *event, picos now)
{
    assert_int_equal(bench.due[event->origin], now);
    for (size_t i = 0; i < EVENTS; i++)
        assert_true(bench.due[i] >= now);
    bench.due[event->origin] = NEVER;
    if (random_chance(&bench.random, 0.5))
        event_arm(event, bench.due[event->origin] = now + 50);
    for (uint64_t acts = random_below(&bench.random, 4); acts; acts--) {
        size_t victim = random_below(&bench.random, EVENTS);
        if (random_chance(&bench.random, 0.2)) {
            event_cancel(&bench.events[victim]);
            bench.due[victim] = NEVER;
        } else {
            bench.due[victim] = now + (picos)random_below(&bench.random, 100);
            event_arm(&bench.events[victim], bench.due[victim]);
        }
    }
}

TEST(events_run_in_time_order_through_moves_and_cancellations)
{
    set_up(meddle, EVENTS);
    /* Short runs end with events still in the wheel. */
    for (unsigned budget = 1; budget <= 700; budget++)
        assert_int_equal(event_queue_run(&bench.queue, TIME_END, budget), budget);
    arena_release(&bench.arena);
}

static void count_firsts(struct event *event, picos now)
{
    bench.firsts[event->origin] += now != bench.last_tie;
    bench.last_tie = now;
    event_arm(event, now + 83560); /* a 4,178 B frame at 400G */
}

TEST(no_origin_is_favoured_in_a_tie)
{
    set_up(count_firsts, 8);
    event_queue_run(&bench.queue, TIME_END, 8 * 40000);
    for (size_t i = 0; i < 8; i++)
        assert_binomial(bench.firsts[i], 40000, 1.0 / 8);
    arena_release(&bench.arena);
}

TEST(a_pacer_loses_no_fractions)
{
    /* At 56G a byte takes 142.857… ps; 7 million frames of 84 B take 84 ms. */
    struct pacer pacer = pacer_at(56000000000);
    picos total = 0;
    for (int i = 0; i < 7000000; i++)
        total += pacer_take(&pacer, 84);
    assert_near(total, 84 * MILLISECOND, 5 * NANOSECOND);
}

TEST(percentiles_are_weighted_by_time)
{
    static picos histogram[GAUGE_BUCKETS];
    struct gauge gauge = {.time_at = histogram};
    /* Empty for 40 ps, 10,000 for 50, a million for 6, and 5 million for the last 4. */
    gauge_add(&gauge, 10000, 40);
    gauge_add(&gauge, 990000, 90);
    gauge_add(&gauge, 4000000, 96);
    assert_int_equal(gauge_percentile(&gauge, 0.3, 100), 0);
    assert_in_range(gauge_percentile(&gauge, 0.5, 100), 10000, 10160);
    assert_in_range(gauge_percentile(&gauge, 0.95, 100), 1000000, 1016000);
    assert_int_equal(gauge_percentile(&gauge, 0.99, 100), 5000000);

    gauge_add(&gauge, -4999950, 100);
    gauge_restart(&gauge, 100);
    assert_int_equal(gauge.highest, 50);
    assert_int_equal(gauge_percentile(&gauge, 0.95, 200), 50);
}

TEST(units_read_as_people_write_them)
{
    static const struct {
        enum unit unit;
        const char *text;
        double value; /* negative if it must be refused */
    } cases[] = {
        {UNIT_BYTES, "32MB", 32e6},    {UNIT_BYTES, "32 MiB", 33554432},
        {UNIT_BYTES, "1.5kb", 1500},   {UNIT_BYTES, "4096", 4096},
        {UNIT_BYTES, "32Mb", -1},      {UNIT_BYTES, "1,500", -1},
        {UNIT_BYTES, "0x10", -1},      {UNIT_BYTES, "1 MB each", -1},
        {UNIT_RATE, "100G", 1e11},     {UNIT_RATE, "100 Gbps", 1e11},
        {UNIT_RATE, "2.5Gb/s", 2.5e9}, {UNIT_RATE, "20m", 2e7},
        {UNIT_RATE, "100GB", -1},      {UNIT_RATE, "100GB/s", -1},
        {UNIT_TIME, "1us", 1e6},       {UNIT_TIME, "1µs", 1e6},
        {UNIT_TIME, "0.25 ms", 2.5e8}, {UNIT_TIME, "0", 0},
        {UNIT_TIME, "5", -1},          {UNIT_TIME, "50m", -1},
        {UNIT_TIME, "nan s", -1},      {UNIT_TIME, "", -1},
        {UNIT_SHARE, "1%", 0.01},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        long double value;
        bool read = unit_parse(cases[i].unit, cases[i].text, &value);
        if (read != (cases[i].value >= 0))
            fail_msg("\"%s\" was %s", cases[i].text, read ? "read" : "refused");
        if (read)
            assert_near(value, cases[i].value, 1e-9);
    }
}

RUN_TESTS(cmocka_unit_test(events_run_in_time_order_through_moves_and_cancellations),
          cmocka_unit_test(no_origin_is_favoured_in_a_tie),
          cmocka_unit_test(a_pacer_loses_no_fractions),
          cmocka_unit_test(percentiles_are_weighted_by_time),
          cmocka_unit_test(units_read_as_people_write_them))
