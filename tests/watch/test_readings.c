#include "../unit/rig.h"
#include "telemetry/cells.h"
#include "telemetry/live_view.h"
#include "telemetry/reading_text.h"

/* Two senders at 100G into one port, whose queue is full and loses every other frame. */
#define OVERLOAD                                                                              \
    "{'topology': {'kind': 'star', 'hosts': 5}, 'stop': '%s', 'switch': {'buffer': {'size': " \
    "'1MB'}, 'pfc': {'enabled': false}, 'ecn': {'enabled': false}}, 'workload': [{'kind': "   \
    "'raw', 'from': ['h1', 'h2'], 'to': 'h0', 'size': 1226}, {'kind': 'flow', 'from': 'h3', " \
    "'to': 'h4', 'bytes': '1GB'}]}"

static json_t *read_all(struct rig *rig)
{
    struct reading *reading = reading_take(&rig->fabric, NULL);
    json_t *document = reading_json(reading);
    reading_free(reading);
    return document;
}

static void assert_agree(const json_t *row, const json_t *of_result, size_t fewest)
{
    const char *key;
    const json_t *value;
    size_t shared = 0;
    json_object_foreach((json_t *)row, key, value)
    {
        const json_t *other = json_object_get(of_result, key);
        if (!json_is_integer(other))
            continue;
        shared++;
        if (!json_equal(value, other))
            fail_msg("%s differs", key);
    }
    assert_true(shared >= fewest);
}

TEST(a_reading_agrees_with_the_result)
{
    struct rig *rig = RIG_RUN("{'topology': {'kind': 'star', 'hosts': 9}, 'stop': '300us', "
                              "'switch': {'buffer': {'size': '2MB'}}, "
                              "'workload': [{'kind': 'incast', 'to': 'h0', 'bytes': '10MB'}]}");
    json_t *reading = read_all(rig);
    assert_true(rig_figure(rig, "totals.pause_frames") && rig_figure(rig, "totals.ecn_marks"));
    assert_agree(json_object_get(reading, "totals"), rig_value(rig, "totals"), 10);
    assert_agree(look_up(reading, PATH("switches", "0")), rig_value(rig, "switches.0"), 4);
    assert_agree(look_up(reading, PATH("nics", "1")), rig_value(rig, "nics.1"), NIC_COUNTERS);
    assert_agree(look_up(reading, PATH("queues", "0")), rig_value(rig, "ports.s0->h0.queues.0"), 5);
    const json_t *ports = json_object_get(reading, "ports");
    assert_int_equal(json_array_size(ports), json_array_size(rig_value(rig, "ports")));
    for (size_t i = 0; i < json_array_size(ports); i++) {
        char path[64];
        snprintf(path, sizeof(path), "ports.%s", text_at(json_array_get(ports, i), "port"));
        assert_agree(json_array_get(ports, i), rig_value(rig, path), 8);
    }
    json_decref(reading);
    rig_free(rig);
}

/* With single spaces. */
static char *view_of(const json_t *before, const json_t *after, enum view view,
                     struct window window)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    live_view_print(out, before, after, view, window);
    fclose(out);
    char *to = text;
    size_t lines = 0;
    for (const char *from = text; *from; from++) {
        lines += *from == '\n';
        assert_true(strcspn(from, "\n") <= window.width);
        if (*from != ' ' || from[1] != ' ')
            *to++ = *from;
    }
    *to = '\0';
    assert_true(lines <= window.height);
    return text;
}

TEST(the_view_has_rates_with_the_most_troubled_first)
{
    struct rig *early = RIG_RUN(OVERLOAD, "1ms");
    struct rig *late = RIG_RUN(OVERLOAD, "11ms");
    json_t *before = read_all(early);
    json_t *after = read_all(late);
    char *text = view_of(before, after, VIEW_ALL, (struct window){16, 200});
    /* A frame takes 100 ns. A WRITE has 4,096 B of payload in 4,178. */
    static const char *const expected[] = {"last burst\ns0->h0 100 Gb/s 100.0 % 4",
                                           "\ns0->h0 tail 10000", "\nh3 256 -> h4 256 98.04 Gb/s"};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        if (!strstr(text, expected[i]))
            fail_msg("\"%s\" is not in:\n%s", expected[i], text);
    free(text);
    text = view_of(before, after, VIEW_PORTS, (struct window){9, 80});
    assert_non_null(strstr(text, "port (5 of 10)"));
    assert_non_null(strstr(text, "bursts >\ns0->h0 100.0 %"));
    assert_non_null(strstr(text, "lost outside >"));
    assert_null(strstr(text, "queue pair"));
    free(text);
    json_decref(before);
    json_decref(after);
    rig_free(early);
    rig_free(late);
}

TEST(a_slowed_link_is_full_and_a_dead_one_is_down)
{
    struct rig *rig = RIG_RUN(
        "{'topology': {'kind': 'star', 'hosts': 4}, 'stop': '10ms', 'faults': ["
        "{'link': 's0->h0', 'rate': '10G'}, {'link': 'h2->s0', 'down': true}], 'workload': ["
        "{'kind': 'raw', 'from': 'h1', 'to': 'h0'}, {'kind': 'raw', 'from': 'h2', 'to': 'h3'}]}");
    json_t *reading = read_all(rig);
    char *text = view_of(NULL, reading, VIEW_PORTS, (struct window){20, 80});
    assert_non_null(strstr(text, "\ns0->h0 100.0 %"));
    assert_non_null(strstr(text, "\nh2->s0 down"));
    assert_int_equal(json_array_size(json_object_get(reading, "reasons")), DROP_REASONS);
    free(text);
    json_decref(reading);
    rig_free(rig);
}

RUN_TESTS(cmocka_unit_test(a_slowed_link_is_full_and_a_dead_one_is_down),
          cmocka_unit_test(a_reading_agrees_with_the_result),
          cmocka_unit_test(the_view_has_rates_with_the_most_troubled_first))
