/* Files as people save and type them. */
#include "host/text_file.h"
#include "rig.h"
#include "scenario/document.h"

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

RUN_TESTS(cmocka_unit_test(a_byte_order_mark_says_how_to_read_a_file),
          cmocka_unit_test(comments_trailing_commas_and_pasted_spaces_change_nothing),
          cmocka_unit_test(what_is_not_json_is_named_with_its_line_column_and_cause))
