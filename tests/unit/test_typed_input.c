/* Files as people save and type them. */
#include "host/text_file.h"
#include "rig.h"
#include "scenario/document.h"
#include "scenario/preset.h"
#include "scenario/sizes.h"

#define STAR "'topology': {'kind': 'star', 'hosts': 3}"
#define BYTES(literal) literal, sizeof(literal) - 1

static void assert_holds(const char *message, const char *part)
{
    if (!strstr(message, part))
        fail_msg("\"%s\" is not in: %s", part, message);
}

TEST(a_byte_order_mark_says_how_to_read_a_file)
{
    static const struct {
        const char *bytes;
        size_t length;
        const char *text, *cause;
    } cases[] = {
        {BYTES(""), "", NULL},
        {BYTES("\xef\xbb\xbf{µ"), "{µ", NULL},
        {BYTES("\xff\xfe{\0\xb5\0\xac\x20"), "{µ€", NULL},
        {BYTES("\xfe\xff\0{\0\xb5\xd8\x3d\xde\x00"), "{µ\U0001f600", NULL},
        {BYTES("# \xb5s in Latin-1"), "# \xb5s in Latin-1", NULL},
        {BYTES("\xff\xfe{\0}"), NULL, "cut short"},
        {BYTES("{\0}\0"), NULL, "without a byte order mark"},
        {BYTES("\xff\xfe\0\0{\0\0\0"), NULL, "UTF-32"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct problem problem = {""};
        size_t length = cases[i].length;
        char *text = text_file_decode("test", cases[i].bytes, &length, &problem);
        if (cases[i].text) {
            assert_string_equal(text, cases[i].text);
            assert_int_equal(length, strlen(cases[i].text));
        } else {
            assert_null(text);
            assert_holds(problem.text, cases[i].cause);
        }
        free(text);
    }
}

TEST(comments_trailing_commas_and_pasted_spaces_change_nothing)
{
    static const char *const cases[][2] = {
        {"// a\r\n{\"a\": 1, # \"b\": 2\r\"c\": /* } \n \" */ 3} // end", "{\"a\":1,\"c\":3}"},
        {"{\"a\": [1, 2, ], \"b\": {\"c\": 1, /* d */},\n}", "{\"a\":[1,2],\"b\":{\"c\":1}}"},
        {"{\u00a0\"a\":\u202f\"\u00a0\"} // \xb5", "{\"a\":\"\u00a0\"}"},
        {"[\"http://a/*b*/#c,]\", \"\\\"//\", \"\\\\\"]//",
         "[\"http://a/*b*/#c,]\",\"\\\"//\",\"\\\\\"]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct problem problem = {""};
        json_t *document = document_parse("test", cases[i][0], strlen(cases[i][0]), &problem);
        assert_string_equal(problem.text, "");
        char *text = json_dumps(document, JSON_COMPACT);
        assert_string_equal(text, cases[i][1]);
        free(text);
        json_decref(document);
    }
}

TEST(what_is_not_json_is_named_with_its_line_column_and_cause)
{
    static const char *const cases[][3] = {
        {"/* µ\nµ */ {“a”: 1}", "test:2:7:", "typographic quotes"},
        {"{\"a”: 1,\n}", "test:1:", "typographic quotes"},
        {"{'a': 1}", "test:1:2:", "not single"},
        {"{\"a\": 1,000}", "test:1:", "without commas"},
        {"{\"a\": 0,5}", "test:1:9:", "point for decimals"},
        {"{\"a\": 100G}", "test:1:10:", "numbers with units"},
        {"{\"a\": True}", "test:1:10:", "true, false"},
        {"{\"a\": 1\n \"b\": 2}", "test:2:4:", "missing comma"},
        {"{\"a\": \"C:\\data\"}", "test:1:11:", "backslash"},
        {"{\"a\": \"b,\n\"c\": 1}", "test:1:", "close the quote"},
        {"{\"a\": 1 /* b}", "test:1:9:", "close the comment"},
        {"{\"a\": 1}}", "test:1:9:", "bracket too many"},
        {"{\"a\": \"\xb5s\"}", "test:1:", "as UTF-8"},
        {"```json\n{}\n```", "test:1:1:", "``` lines"},
        {"[\"\\u0000\"]", "test:1:", "take out"},
        {"[,]", "test:1:2:", ""},
        {"[1,,]", "test:1:4:", ""},
        {"// nothing", "test:1:", "ends too early"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct problem problem = {""};
        assert_null(document_parse("test", cases[i][0], strlen(cases[i][0]), &problem));
        assert_holds(problem.text, cases[i][1]);
        assert_holds(problem.text, cases[i][2]);
    }
}

TEST(a_quantity_means_the_same_however_it_is_typed)
{
    static const struct {
        enum unit unit;
        double value;
        const char *texts[10];
    } cases[] = {
        {UNIT_RATE,
         1e11,
         {"100 Gbps", "100\u00a0Gbit/s", "100GBE", "100gbps", "1e11", "0.1T", "100 Gbits/sec",
          "100 GBit/s", " 100G\u202f"}},
        {UNIT_TIME,
         1e6,
         {"1\u00b5s", "1\u03bcs", "1 US", "1e-3ms", "1e-3MS", "1 usec", ".000001s"}},
        {UNIT_BYTES, 2e6, {"2MB", "2 mb", "2e6", "2000000 bytes", "2000kB"}},
        {UNIT_BYTES, 0x1p40, {"1TiB", "1024 GiB"}},
        {UNIT_BANDWIDTH, 5e10, {"50GB/s", "400Gb/s", "400 GBit/s", "50000MBps"}},
        {UNIT_SHARE, 0.001, {"1e-3", "0.1%", "0.1\u202f%", "1E-1 %"}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (const char *const *text = cases[i].texts; *text; text++) {
            long double value = 0;
            if (!unit_parse(cases[i].unit, *text, &value))
                fail_msg("%s is refused", *text);
            assert_near(value, cases[i].value, cases[i].value * 1e-12);
        }
    }
}

TEST(numbers_in_quotes_and_choices_in_capitals_are_read)
{
    struct rig *rig = rig_build(
        1,
        "{'$schema': 'scenario.json', 'topology': {'kind': 'Graph', 'switches': '2', "
        "'links': ['h0<->s0', 'h1<->s1', 's0<->s1']}, 'seed': '7', "
        "'switch': {'pfc': {'priorities': ['3', 4.0], 'enabled': '1'}, 'ecn': {'enabled': 'No'}}}");
    assert_int_equal(rig->scenario.switch_count, 2);
    assert_int_equal(rig->scenario.seed, 7);
    assert_int_equal(lossless_priorities(&rig->scenario.switching), 1 << 3 | 1 << 4);
    assert_false(rig->scenario.switching.ecn.enabled);
    rig_free(rig);
}

#define FLOW(fields) "'workload': [{'kind': 'flow', 'from': 'h1', " fields "}]"

TEST(a_slip_is_named_or_gets_a_suggestion)
{
    static const char *const cases[][3] = {
        {"'Seed': 1", "Seed", "letter case matters, so did you mean \"seed\"?"},
        {"'measureFrom': 0", "measureFrom", "key; did you mean \"measure_from\"?"},
        {"'switch.pfc.enabled': false", "switch.pfc.enabled", "dotted paths are for --set"},
        {"'nic': {'recovery': 'gobackn'}", "nic.recovery", "did you mean \"go-back-n\"?"},
        {"'preset': 'spectrum4'", "preset", "did you mean \"spectrum-4\"?"},
        {"'switches': {'S0': {}}", "switches.S0", "did you mean \"s0\"?"},
        {"'hosts': {'h0': {'rate': '100GB'}}", "h0.rate", "a capital B is bytes"},
        {"'hosts': {'h0': {'rate': '100GBPS'}}", "h0.rate", "a capital B is bytes"},
        {"'hosts': {'h0': {'rate': '“100G”'}}", "h0.rate", "typographic quotes"},
        {"'hosts': {'h0': {'delay': '0,5us'}}", "h0.delay", "a point for decimals"},
        {"'seed': null", "seed", "leave the key out"},
        {"'seed': '2.5'", "seed", "whole number"},
        {"'nic': '{mtu: 1024}'", "nic", "JSON needs double quotes"},
        {"'expect': {'totals.delivered_bytes': '1,000'}", "expect", "nothing between its digits"},
        {FLOW("'to': 'H0', 'bytes': 1"), "0.to", "letter case matters, so did you mean \"h0\"?"},
        {FLOW("'to': 'h0', 'bytes': '1,000'"), "0.bytes", "nothing between its digits"},
        {FLOW("'to': 'h0', 'bytes': '1.500'"), "0.bytes", "whole number"},
        {FLOW("'to': 'h0', 'bytes': '1Gb'"), "0.bytes", "a small b is bits"},
        {FLOW("'to': 'h0', 'bytes': '8M'"), "0.bytes", "MiB"},
    };
    RIG_ASSERT_ALL_REFUSED("{" STAR ", %s}", cases);

    struct problem problem;
    assert_null(rig_try(1, "{" STAR ", " FLOW("'to': 'h3', 'bytes': 1") "}", &problem));
    assert_null(strstr(problem.text, "did you mean"));
}

static unsigned loads;

/* A file's name is its text. */
static char *load_name(const char *path, size_t *length, struct problem *problem)
{
    loads++;
    *length = strlen(path);
    return text_file_decode("test", path, length, problem);
}

static int read_sizes(const char *text, struct sizes *sizes, struct problem *problem)
{
    struct arena arena = {0};
    json_t *name = json_string(text);
    int status = sizes_read(sizes, &(struct reader){load_name, .arena = &arena, .problem = problem},
                            name, "sizes");
    json_decref(name);
    arena_release(&arena);
    return status;
}

TEST(a_file_of_sizes_is_read_as_spreadsheets_save_it)
{
    static const char *const same[] = {
        "\ufeff1000 0\r\n3000 100\r\n",
        "sep=;\nWeb search, 2010\n\n\"size_bytes\";\"share\"\n(B);(%)\n1000;0\n3000;1\n;\n",
        "size (KB),share\n1\u00a0KB,0\n3 KB,100\u202f%\n",
        "Sizes up to 3 KB\n1000.000 0\n3000.000 1\n",
        "bytes,share of packets\n1000,0\n3000,1\n",
        "\u00a01e3\t0\r3E+03\t1.0",
    };
    static const char *const refused[][2] = {
        {"size (KB),share\n1,0\n3,1\n", "the heading says KB"},
        {"size_mb share\n0 0\n3 1\n", "the heading says mb"},
        {"Flow size in KB,CDF\n1,0\n3,1\n", "the heading says KB"},
        {"sizeMiB CDF\n1 0\n3 1\n", "the heading says MiB"},
        {"Size (kilobytes);CDF\n1;0\n3;1\n", "the heading says kilobytes"},
        {"Size (packets)\tCDF\n1\t0\n3\t1\n", "the heading says packets"},
        {"Size;CDF\n1.000;0%\n10.000;50%\n100.000;100%\n", "without the point"},
        {"1000 50%\n3000 100\n", "give it to all or none"},
        {"1000;0,5\n3000;1\n", "a point for decimals"},
        {"\"1,000\",0\n\"3,000\",1\n", "no commas"},
        {"1K 0\n3K 1\n", "MiB"},
        {"1000 0\nsize share\n3000 1\n", ":2: expected two columns"},
    };
    struct problem problem;
    for (size_t i = 0; i < COUNT_OF(same); i++) {
        struct sizes sizes = {0};
        if (read_sizes(same[i], &sizes, &problem))
            fail_msg("%s", problem.text);
        assert_int_equal(sizes.count, 2);
        assert_near(sizes_mean(&sizes), 2000, 0);
        sizes_release(&sizes);
    }
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        struct sizes sizes = {0};
        assert_int_equal(read_sizes(refused[i][0], &sizes, &problem), -1);
        assert_holds(problem.text, refused[i][1]);
        sizes_release(&sizes);
    }
}

/* Takes the document. */
static void assert_expands_to(json_t *document, const char *expected)
{
    struct problem problem = {""};
    json_t *expanded = presets_expand(document, load_name, &problem);
    assert_string_equal(problem.text, "");
    char *text = json_dumps(expanded, JSON_COMPACT | JSON_SORT_KEYS);
    assert_string_equal(text, expected);
    free(text);
    json_decref(expanded);
    json_decref(document);
}

TEST(a_flag_and_a_setting_of_its_group_both_outlast_a_preset)
{
    static const char both[] = "{\"switch\":{\"trim\":{\"dscp\":7,\"enabled\":true}}}";
    assert_expands_to(json_pack("{sss{sb}}", "preset", "{\"switch\": {\"trim\": {\"dscp\": 7}}} //",
                                "switch", "trim", true),
                      both);
    assert_expands_to(json_pack("{sss{s{si}}}", "preset", "{\"switch\": {\"trim\": true}} //",
                                "switch", "trim", "dscp", 7),
                      both);
}

TEST(a_preset_is_read_once_however_often_it_is_named)
{
    static const char outer[] = "{\"preset\": [\"{} //\", \"{} //\", \"{} //\"], \"seed\": 2}";
    loads = 0;
    assert_expands_to(json_pack("{s[sss]}", "preset", outer, outer, outer), "{\"seed\":2}");
    assert_int_equal(loads, 2);
}

RUN_TESTS(cmocka_unit_test(a_quantity_means_the_same_however_it_is_typed),
          cmocka_unit_test(numbers_in_quotes_and_choices_in_capitals_are_read),
          cmocka_unit_test(a_slip_is_named_or_gets_a_suggestion),
          cmocka_unit_test(a_file_of_sizes_is_read_as_spreadsheets_save_it),
          cmocka_unit_test(a_flag_and_a_setting_of_its_group_both_outlast_a_preset),
          cmocka_unit_test(a_preset_is_read_once_however_often_it_is_named),
          cmocka_unit_test(a_byte_order_mark_says_how_to_read_a_file),
          cmocka_unit_test(comments_trailing_commas_and_pasted_spaces_change_nothing),
          cmocka_unit_test(what_is_not_json_is_named_with_its_line_column_and_cause))
