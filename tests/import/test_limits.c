/* A file that asks for too much is refused before that is written. */
#include "importing.h"

/* A # in `part` stands for the number of the copy. Free the text. */
static char *repeated(const char *head, const char *part, int copies, const char *tail)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    require(out);
    fputs(head, out);
    for (int copy = 1; copy <= copies; copy++)
        for (const char *at = part; *at; at++)
            *at == '#' ? fprintf(out, "%d", copy) : fputc(*at, out);
    fputs(tail, out);
    fclose(out);
    return text;
}

TEST(a_count_beyond_a_scenario_is_refused_where_it_stands)
{
    static const char *const cases[][4] = {
        {"hpcc", "1000000000 1 2", "a:1: expected the count of nodes", "to 73728"},
        {"hpcc", "3 1 1000000000", "a:1: expected the count of links", "to 1000000,"},
        {"hpcc", "1e9", "a:1: expected the count of flows", "to 1000000,"},
        {"hpcc", "1\n0 1000000000 3 1 1", "a:2: expected a host's number", "to 65535"},
        {"htsim", "Nodes 1000000000", "a:1", "to 65536"},
        {"htsim", "Nodes 2\nConnections 1000000000", "a:2", "to 1000000,"},
        {"aicb", "MICRO all_gpus: 1000000000", "a:1", "to 1000000,"},
        {"aicb", "MICRO\n1000000000", "a:2: expected the count of rows", "to 100000,"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_import_refused(cases[i][0], FILES(cases[i][1]), cases[i][2], cases[i][3]);
}

TEST(so_is_a_short_file_that_would_multiply)
{
    static const struct {
        const char *format, *head, *part;
        int copies;
        const char *tail, *cause;
    } cases[] = {
        {"hpcc", "", "CC_MODE 1\n", 10001, "", "at most 10000 keys"},
        {"aicb", "MICRO all_gpus: 1000\n1001\n", "x -1 1 NONE 0 1 NONE 0 1 ALLREDUCE 1 1\n", 1001,
         "", "the 1000000 connections"},
        /* 3163 is the first whose square is over ten million. */
        {"htsim", "Nodes 2\nConnections 6326\nTriggers 1\ntrigger id 1 barrier count 3163\n",
         "0->1 start 0 size 1 send_done_trigger 1\n1->0 size 1 trigger 1\n", 3163, "",
         "over 10000000 times"},
        {"sonic", "{'QUEUE': {'", "e,", 25000, "e|0-7': {}}}", "over 200000 rows"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = repeated(cases[i].head, cases[i].part, cases[i].copies, cases[i].tail);
        assert_import_refused(cases[i].format, FILES(text), "a:", cases[i].cause);
        free(text);
    }
}

TEST(notes_are_cut_short_and_say_so)
{
    char *text = repeated("", "CC_MODE# 1\n", 99, "");
    char *more = repeated(text, "HAS_WIN# 1\nVAR_WIN# 1\n", 99, "");
    json_t *scenario = imported("hpcc", FILES(more));
    assert_true(has_note(scenario, "more notes than can be listed"));
    assert_false(has_note(scenario, "VAR_WIN99"));
    json_decref(scenario);
    free(more);
    free(text);
}

RUN_TESTS(cmocka_unit_test(a_count_beyond_a_scenario_is_refused_where_it_stands),
          cmocka_unit_test(so_is_a_short_file_that_would_multiply),
          cmocka_unit_test(notes_are_cut_short_and_say_so))
