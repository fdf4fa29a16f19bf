/*
 * Every warning of `check`, held to what it predicts. A case in harms.json has:
 *
 *   code, says  the warning, and a part of its message
 *   on, set     its scenario: some of `parts`, and then changes as with --set, where null removes
 *   talks       what attached hosts send, as in ../edge/peers.h
 *   remedy      the changes that the warning advises, after which it must be gone
 *   shows       for a figure of the result, its bounds before and after those, as in `expect`
 *   without     of a setting that does nothing: changes that take it away, and change no figure
 */
#include <glob.h>
#include <regex.h>

#include "../edge/peers.h"
#include "../fabric/pauses.h"
#include "host/text_file.h"
#include "scenario/document.h"
#include "telemetry/expect.h"

enum side {
    HARMED,
    CURED,
};

static json_t *table;

static void remove_nulls(json_t *value)
{
    const char *key;
    json_t *member;
    void *next;
    size_t index;
    json_object_foreach_safe(value, next, key, member)
    {
        remove_nulls(member);
        if (json_is_null(member))
            json_object_del(value, key);
    }
    json_array_foreach(value, index, member) remove_nulls(member);
}

static void change(json_t *document, json_t *changes)
{
    const char *key;
    json_t *value;
    struct problem problem;
    json_object_foreach(changes, key, value)
    {
        bool is_plugin = strcmp(key, "nic.plugin.path") == 0;
        json_t *copy = is_plugin ? json_string(getenv("PLUGIN")) : json_deep_copy(value);
        require(copy && document_set(document, key, copy, &problem) == 0);
    }
    remove_nulls(document);
}

static struct rig *build(const json_t *entry, const char *changes, json_t *bounds)
{
    json_t *document = json_pack("{so}", "expect", bounds);
    const json_t *parts = json_object_get(entry, "on");
    for (size_t i = 0; i < json_array_size(parts); i++) {
        json_t *part = json_object_get(json_object_get(table, "parts"),
                                       json_string_value(json_array_get(parts, i)));
        require(part);
        change(document, part);
    }
    change(document, json_object_get(entry, "set"));
    change(document, json_object_get(entry, changes));
    char *text = json_dumps(document, JSON_COMPACT);
    struct rig *rig = rig_build(1, "%s", text);
    free(text);
    json_decref(document);
    return rig;
}

/* Their endpoints' own figures join the result, as `talks`. */
static struct peers *run(struct rig *rig, const json_t *talks)
{
    struct peers *peers = peers_new(rig);
    json_t *figures = json_array();
    for (size_t i = 0; i < json_array_size(talks); i++) {
        int from;
        int packets;
        int window;
        require(json_unpack(json_array_get(talks, i), "{sisisi!}", "from", &from, "packets",
                            &packets, "window", &window) == 0);
        peers_add(peers, (struct talk){from, 0, packets, window, .tos = 26 << 2});
    }
    rig_run(rig);
    for (const struct talk *talk = peers->talks; talk < peers->talks + peers->count; talk++)
        json_array_append_new(figures, json_pack("{sIsI}", "timeouts", (json_int_t)talk->timeouts,
                                                 "naks", (json_int_t)talk->naks));
    json_object_set_new(rig->result, "talks", figures);
    return peers;
}

/* Returns the result without what only repeats the scenario. */
static json_t *try_out(const json_t *entry, const char *changes, enum side side)
{
    const char *code = json_string_value(json_object_get(entry, "code"));
    const char *says = json_string_value(json_object_get(entry, "says"));
    const char *path;
    json_t *pair;
    json_t *bounds = json_object();
    json_object_foreach(json_object_get(entry, "shows"), path, pair)
        json_object_set(bounds, path, json_array_get(pair, side));
    struct rig *rig = build(entry, changes, bounds);
    bool is_due = !*changes;
    if (rig_warns(rig, code) != is_due)
        fail_msg("the warning %s", is_due ? "is missing" : "stays");
    if (is_due && says && !strstr(warning_of(rig, code, "message"), says))
        fail_msg("it says: %s", warning_of(rig, code, "message"));
    struct peers *peers = run(rig, json_object_get(entry, "talks"));
    expect_judge(&rig->scenario, rig->result);
    if (rig_warns(rig, "expectation_failed"))
        fail_msg("%s: %s", is_due ? "as it is" : changes,
                 warning_of(rig, "expectation_failed", "message"));
    json_t *result = json_incref(rig->result);
    json_object_del(result, "warnings");
    json_object_del(result, "expect");
    peers_free(peers);
    return result;
}

static void test_case(void **state)
{
    const json_t *entry = *state;
    bool has_remedy = json_object_get(entry, "remedy");
    require(has_remedy ? json_object_size(json_object_get(entry, "shows")) > 0
                       : json_object_get(entry, "without") != NULL);
    json_t *harmed = try_out(entry, "", HARMED);
    if (json_object_get(entry, "without")) {
        json_t *plain = try_out(entry, "without", HARMED);
        assert_true(json_equal(plain, harmed));
        json_decref(plain);
    }
    if (has_remedy) {
        json_t *cured = try_out(entry, "remedy", CURED);
        assert_false(json_equal(cured, harmed));
        json_decref(cured);
    }
    json_decref(harmed);
}

static char *text_of(const char *path)
{
    struct problem problem;
    size_t length;
    char *text = text_file_load(path, &length, &problem);
    require(text);
    return text;
}

/* Adds the first group of each match to `found`, and returns how many there were. */
static size_t collect(const char *text, const char *pattern, json_t *found)
{
    regex_t expression;
    regmatch_t match[2];
    size_t count = 0;
    require(regcomp(&expression, pattern, REG_EXTENDED) == 0);
    for (; regexec(&expression, text, 2, match, 0) == 0; text += match[0].rm_eo, count++)
        json_object_setn_new(found, text + match[1].rm_so, match[1].rm_eo - match[1].rm_so,
                             json_true());
    regfree(&expression);
    return count;
}

static json_t *codes_in_sources(void)
{
    json_t *codes = json_object();
    glob_t files;
    require(glob("lib/{review,fabric}/*.c", GLOB_BRACE, NULL, &files) == 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        char *text = text_of(files.gl_pathv[i]);
        if (collect(text, "warn_about\\([^,]*,[[:space:]]*\"([a-z0-9_]+)\",", codes) !=
            collect(text, "(warn_about)\\(", NULL))
            fail_msg("%s has a warning whose code is not written out", files.gl_pathv[i]);
        free(text);
    }
    globfree(&files);
    /* Neither is about a design: one comes only after a live run, and one of a full machine. */
    json_object_del(codes, "waited_past_host_timers");
    json_object_del(codes, "no_memory");
    return codes;
}

static void assert_all_among(json_t *codes, const json_t *others, const char *complaint)
{
    for (void *at = json_object_iter(codes); at; at = json_object_iter_next(codes, at))
        if (!json_object_get(others, json_object_iter_key(at)))
            fail_msg("%s %s", json_object_iter_key(at), complaint);
}

TEST(every_code_has_a_case_and_one_row_in_the_manual)
{
    json_t *codes = codes_in_sources();
    json_t *tested = json_object();
    json_t *listed = json_object();
    const json_t *cases = json_object_get(table, "cases");
    char *manual = text_of("doc/review.md");
    for (size_t i = 0; i < json_array_size(cases); i++)
        json_object_set_new(tested,
                            json_string_value(json_object_get(json_array_get(cases, i), "code")),
                            json_true());
    size_t rows = collect(manual, "\n\\| `([a-z0-9_]+)` \\|", listed);
    assert_all_among(codes, tested, "has no case in tests/review/harms.json");
    assert_all_among(tested, codes, "has a case, but was not found in the sources");
    assert_all_among(codes, listed, "has no row in doc/review.md");
    assert_int_equal(rows, json_object_size(codes));
    free(manual);
    json_decref(codes);
    json_decref(tested);
    json_decref(listed);
}

int main(int count, char **arguments)
{
    json_error_t error;
    if (!(table = json_load_file("tests/review/harms.json", JSON_REJECT_DUPLICATES, &error))) {
        print_error("%s:%d: %s\n", error.source, error.line, error.text);
        return 1;
    }
    const json_t *cases = json_object_get(table, "cases");
    size_t last = json_array_size(cases);
    struct CMUnitTest tests[last + 1];
    for (size_t i = 0; i < last; i++) {
        json_t *entry = json_array_get(cases, i);
        tests[i] = (struct CMUnitTest){json_string_value(json_object_get(entry, "code")), test_case,
                                       .initial_state = entry};
    }
    tests[last] =
        (struct CMUnitTest)cmocka_unit_test(every_code_has_a_case_and_one_row_in_the_manual);
    if (count > 1)
        cmocka_set_test_filter(arguments[1]);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    json_decref(table);
    return failed;
}
