/* The page, drawn from results that are written out here. */
#include "../unit/check.h"
#include "core/text.h"
#include "report/chart.h"
#include "report/ranking.h"

#define REPLACED "\xef\xbf\xbd"

static char printed[1 << 18];

static FILE *start_printing(void)
{
    FILE *out = fmemopen(printed, sizeof(printed), "w");
    require(out);
    return out;
}

/* JSON with ' for ". */
static json_t *parse(const char *text)
{
    char *copy = strdup(text);
    require(copy);
    for (char *at = strchr(copy, '\''); at; at = strchr(at, '\''))
        *at = '"';
    json_t *value = json_loads(copy, 0, NULL);
    free(copy);
    require(value);
    return value;
}

static void draw(json_t *comparison)
{
    FILE *out = start_printing();
    assert_true(report_print(out, comparison, "x.json"));
    fclose(out);
    json_decref(comparison);
    assert_non_null(strstr(printed, "</html>"));
}

static void assert_shows(const char *text)
{
    if (!strstr(printed, text))
        fail_msg("the page lacks: %s", text);
}

TEST(text_stays_text_and_valid_xml)
{
    static const char *const cases[][2] = {
        {"<b a=\"1\" c='2'>&", "&#60;b a=&#34;1&#34; c=&#39;2&#39;&#62;&#38;"},
        {"100 %s µs 漢 😀", "100 %s µs 漢 😀"},
        {"a\x01z\n", "a" REPLACED "z "},
        {"\xef\xbf\xbf", REPLACED},      /* U+FFFF */
        {"\xed\xa0\x80", REPLACED},      /* a surrogate */
        {"\xc0\xbc", REPLACED},          /* an overlong < */
        {"\xe6\xbc<", REPLACED "&#60;"}, /* cut short */
        {"\xff\x80", REPLACED REPLACED},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        FILE *out = start_printing();
        markup(out, "%s", cases[i][0]);
        fclose(out);
        assert_string_equal(printed, cases[i][1]);
    }
}

TEST(base64_is_that_of_rfc_4648)
{
    static const char *const encodings[] = {"Zg==",     "Zm8=",     "Zm9v",
                                            "Zm9vYg==", "Zm9vYmE=", "Zm9vYmFy"};
    for (size_t i = 0; i < COUNT_OF(encodings); i++) {
        FILE *out = start_printing();
        markup_base64(out, "foobar", i + 1);
        fclose(out);
        assert_string_equal(printed, encodings[i]);
    }
}

TEST(figures_and_names_read_as_people_write_them)
{
    assert_string_equal(QUANTITY(AS_NANOSECONDS, 1500), "1.5 µs");
    assert_string_equal(QUANTITY(AS_NANOSECONDS, -2e6), "−2 ms");
    assert_string_equal(QUANTITY(AS_COUNT, 1234567), "1,234,567");
    assert_string_equal(QUANTITY(AS_NUMBER, 0.000042), "0.000042");
    assert_string_equal(QUANTITY(AS_BINARY_BYTES, 3 << 20), "3 MiB");
    assert_string_equal(QUANTITY(AS_SHARE, 1), "100 %");
    assert_string_equal(QUANTITY(AS_BYTES, NAN), "–");
    assert_string_equal(text_fitted("switch.pfc.enabled=false", 12).text, "swit…d=false");
    assert_string_equal(text_fitted("漢漢漢漢漢漢漢漢", 9).text, "漢…漢漢漢");
}

static json_t *comparison_of(const double *times, size_t count)
{
    json_t *comparison = parse("{'variants': [], 'verdict': {'metric': 't', 'text': 'The answer.'},"
                               "'metrics': [{'key': 't', 'label': 'time', 'unit': 'ns',"
                               "'better': 'lower'}]}");
    for (size_t i = 0; i < count; i++)
        json_array_append_new(
            json_object_get(comparison, "variants"),
            json_pack("{s:o, s:{ss}, s:{s:{so?so?so?}}}", "name", json_sprintf("v%zu", i), "result",
                      "status", "complete", "metrics", "t", "mean", json_real(times[i]), "low",
                      json_real(0.75 * times[i]), "high", json_real(1.25 * times[i])));
    return comparison;
}

TEST(the_verdict_comes_first_and_bars_and_intervals_are_to_scale)
{
    draw(comparison_of((const double[]){2e6, 4e6}, 2));
    assert_true(strstr(printed, "The answer.") < strstr(printed, "<svg"));
    assert_shows("4 ms ± 1 ms");
    /* The scale ends at 5 ms, the top of the higher interval. */
    double per_millisecond = (CHART_WIDTH - 2.0 * CHART_MARGIN) / 5;
    assert_shows(PHRASE("H%.1fv14", CHART_MARGIN + 2 * per_millisecond));
    assert_shows(PHRASE("H%.1fv14", CHART_MARGIN + 4 * per_millisecond));
    assert_shows(PHRASE("d=\"M%.1f ", CHART_MARGIN + 1.5 * per_millisecond));
    assert_shows(PHRASE("H%.1fm0-9", CHART_MARGIN + 2.5 * per_millisecond));
}

TEST(of_many_variants_the_best_and_the_worst_are_shown_and_the_page_says_so)
{
    const double times[] = {5, 9, NAN, 1, 7, 3, 8, 2};
    json_t *comparison = comparison_of(times, COUNT_OF(times));
    size_t chosen[4];
    assert_int_equal(ranking_choose(comparison, chosen, 4), 4);
    assert_memory_equal(chosen, ((size_t[]){3, 7, 5, 2}), sizeof(chosen));
    json_object_set_new(json_array_get(json_object_get(comparison, "metrics"), 0), "better",
                        json_string("higher"));
    ranking_choose(comparison, chosen, 4);
    assert_memory_equal(chosen, ((size_t[]){1, 6, 4, 2}), sizeof(chosen));
    draw(comparison);
    assert_shows("Of 8 variants, only the best 5 and the worst");
}

TEST(a_flow_that_never_finished_keeps_the_curve_from_the_top)
{
    draw(parse("{'variants': [{'result': {'status': 'stopped', 'time_ns': 9000, 'flows': ["
               "{'fct_ns': 3000}, {'fct_ns': null}, {'fct_ns': 1000}, {'fct_ns': 2000}]}}]}"));
    assert_shows("The run was stopped at 9 µs");
    assert_shows("4 flows, 1 unfinished: median 2 µs, p99 –, slowest –");
    const char *frame = strstr(printed, "Share of flows finished");
    require(frame && strstr(frame, "cy=\"") && strstr(frame, "stroke=\"" RULE_COLOUR));
    double top = strtod(strchr(strstr(frame, "<path d=\"M") + strlen("<path d"), ' '), NULL);
    assert_near(strtod(strstr(frame, "cy=\"") + 4, NULL), top + PLOT_HEIGHT / 4.0, 0.1);
}

TEST(variants_share_a_scale_on_which_a_threshold_stands_at_its_value)
{
    draw(parse("{'variants': ["
               "{'name': 'a', 'result': {'time_ns': 20, 'recording': {'time_ns': '10 20', 'queues':"
               "[{'port': 'p', 'peak': '0 300', 'red': 'ECN', 'kmin': 200, 'kmax': 90000}]}}},"
               "{'name': 'b', 'result': {'time_ns': 40, 'recording': {'time_ns': '20 40', 'queues':"
               "[{'port': 'q', 'peak': '900 0'}]}}}]}"));
    char *first = strstr(printed, "Queue of p: a");
    require(first && strstr(first, "</svg>"));
    *strstr(first, "</svg>") = '\0';
    assert_shows(">1 KB</text>");
    assert_shows(">40 ns</text>");
    assert_shows("run ended at 20 ns");
    assert_shows("ECN kmax 90 KB (above the scale)");
    const char *label = strstr(first, ">200 B</text>");
    require(label);
    while (strncmp(label, " y=\"", 4) != 0)
        label--;
    assert_shows(PHRASE("5 3\" d=\"M%d %.1fH", PLOT_LEFT, strtod(label + 4, NULL) - 4));
}

TEST(a_live_run_that_was_not_faithful_says_so_in_its_headline)
{
    draw(
        parse("{'variants': [{'result': {'status': 'complete', 'time_ns': 1, 'fidelity': {"
              "'faithful': false, 'reasons': ['it was late'], 'outside': {'kernel_ring': 7}}}}]}"));
    assert_shows("not faithful</span></h1>");
    assert_shows("it was late");
    assert_shows("lost by the machine, outside the model");
}

static void draw_result(const char *fields)
{
    char text[4096];
    snprintf(text, sizeof(text), "{'variants': [{'result': {'time_ns': 1e6, %s}}]}", fields);
    draw(parse(text));
}

static void assert_lacks(const char *text)
{
    if (strstr(printed, text))
        fail_msg("the page has: %s", text);
}

TEST(empty_lists_add_nothing_to_the_page)
{
    draw_result("'microbursts': [], 'telemetry': [], 'aggregation': [], 'controller': {'actions':"
                "[]}, 'ports': [{'name': 'p', 'queues': [{'queue_max_bytes': 0}], 'groups': []}]");
    for (const char *const *part =
             PATH("<h2>Queues", "<h2>Microbursts", "<h2>In-band", "<h2>Aggregation", "<h2>Changes");
         *part; part++)
        assert_lacks(*part);
    assert_lacks("The controller");
}

/* In its millisecond the port could have sent 1 MB. */
static void draw_burst(int sent_bytes, int burst_ns)
{
    char fields[1024];
    snprintf(fields, sizeof(fields),
             "'ports': [{'name': 'o', 'rate_bps': 8e9}, {'name': 'p', 'rate_bps': 8e9, 'tx_bytes':"
             "%d, 'microburst_ns': %d}], 'microburst_count': 7, 'microbursts': [{'port': 'p',"
             "'start_ns': 5000, 'length_ns': 2000, 'ended': true, 'peak_bytes': 90000,"
             "'ecn_marks': 4, 'drops': 1, 'flow_count': 9, 'flows': [{'from': 'h1', 'to': 'h0',"
             "'name': '<i>'}, {'from': null, 'to': null}]}]",
             sent_bytes, burst_ns);
    draw_result(fields);
}

TEST(a_burst_is_called_hidden_only_if_its_port_was_mostly_idle_and_empty)
{
    draw_burst(20000, 2000);
    assert_shows("in use for 2 % of the run, yet a burst of 2 µs at 5 µs filled its queue to "
                 "90 KB and lost 1 frame.");
    assert_shows("<td>p</td><td>5 µs</td><td>2 µs</td><td>90 KB</td><td>4</td><td>1</td>"
                 "<td>h1 to h0 (&#60;i&#62;), a stranger to all and 7 more</td>");
    assert_shows("The highest 1 of 7");
    assert_lacks("<i>");
    draw_burst(900000, 2000);
    assert_lacks("hides a burst");
    draw_burst(20000, 500000);
    assert_lacks("hides a burst");
}

static void draw_watermarks(int pause_frames, const char *third_group)
{
    char fields[1024];
    snprintf(fields, sizeof(fields),
             "'recording': {'measured_from_ns': 7},"
             "'totals': {'pause_frames': %d}, 'ports': [{'name': 'a', 'queues':"
             "[{'queue_max_bytes': 10}, {'priority': 3, 'queue_max_bytes': 500, 'kmin_bytes': 100,"
             "'kmax_bytes': 1000}], 'groups': [{'peak_bytes': 90, 'xoff_bytes': 900}]},"
             "{'name': 'b', 'groups': [{'priority': 3, 'peak_bytes': 50, 'xoff_bytes': 250}]},"
             "{'name': 'c', 'headroom_bytes': 70, 'groups': [{'priority': 4, %s}]}]",
             pause_frames, third_group);
    draw_result(fields);
}

TEST(watermarks_say_why_pfc_never_fired_and_are_to_scale)
{
    draw_watermarks(0, "'peak_bytes': 400"); /* under link credits */
    assert_shows("from 7 ns on, the queue of <code>a</code> reached 500 B");
    assert_shows("From 7 ns on, as measure_from asks.");
    assert_shows("<code>b</code>, with 50 B against an XOFF of 250 B");
    double per_byte = (CHART_WIDTH - 2.0 * CHART_MARGIN) / 1000;
    assert_shows(PHRASE("H%.1fv14H14z\" fill=\"" LOAD_COLOUR, CHART_MARGIN + 500 * per_byte));
    assert_shows(PHRASE("H%.1fv14H14z\" fill=\"" MARK_COLOUR, CHART_MARGIN + 100 * per_byte));
    assert_shows(PHRASE("H%.1fv14H14z\" fill=\"" PAUSE_COLOUR, CHART_MARGIN + 250 * per_byte));

    draw_watermarks(0, "'peak_bytes': 19, 'xoff_bytes': 20"); /* not the queue's priority */
    assert_lacks("never fired");

    draw_watermarks(2, "'peak_bytes': 20, 'xoff_bytes': 20, 'headroom_peak_bytes': 30");
    assert_lacks("never fired");
    assert_shows("Fullest ingress: by port c, priority 4");
    assert_shows("used 30 B of its 70 B of headroom");
}

TEST(telemetry_lists_the_paths_with_the_deepest_queues)
{
    char fields[2048] = "'telemetry': [{'from': 'h1', 'to': 'h2', 'paths': [";
    for (int i = 0; i < 10; i++) /* depths of 100 to 109, out of order */
        APPEND(fields,
               "%s{'packets': %d, 'hops': [{'port': 'a->b', 'queue_max_bytes': 1},"
               "{'port': 'b->h2', 'queue_mean_bytes': 5, 'queue_max_bytes': %d, 'tx_bps': 2e9}]}",
               i ? "," : "", i, 100 + 7 * i % 10);
    APPEND(fields, "]}]");
    draw_result(fields);
    assert_shows("path</th></tr>\n<tr><td>b-&#62;h2</td><td>5 B</td><td>109 B</td><td>2 Gb/s</td>"
                 "<td>7</td><td>h1 → a → b → h2</td>");
    assert_shows("<td>102 B</td>");
    assert_lacks("<td>101 B</td>");
    assert_shows("The deepest 8 of 10");
}

TEST(aggregation_has_a_row_for_each_tree)
{
    draw_result("'aggregation': [{'name': '<i>', 'datatype': 'int32', 'reduction': 'max', 'root':"
                "'s', 'ranks': 4, 'switches': 3, 'checked_elements': 1000, 'wrong_elements': 2,"
                "'window_bytes': 64, 'retransmitted_bytes': 5, 'switch_retransmitted_bytes': 6},"
                "{'item': 1, 'datatype': 'float32', 'reduction': 'sum'}]");
    assert_shows("<td>s</td><td>4</td><td>3</td><td>1,000</td><td>2</td><td>64 B</td><td>5 B</td>"
                 "<td>6 B</td><td>&#60;i&#62;: max of int32</td>");
    assert_shows("workload.1: sum of float32");
}

TEST(changes_and_actions_are_told_and_listed_as_text)
{
    draw_result("'change_count': 300, 'changes': [{'time_ns': 2000, 'what': '<i>=%s'}],"
                "'controller': {'action_count': 2, 'actions': [{'time_ns': 3000, 'when': 'storm',"
                "'at': 'p', 'action': 'quarantine', 'what': 'h9'}, {'time_ns': 4000, 'when': null,"
                "'at': null, 'action': 'release', 'what': '<i>'}]}");
    assert_shows("ctl made 300 changes during the run.</b> First, at 2 µs: &#60;i&#62;=%s.");
    assert_shows("<td>2 µs</td><td>&#60;i&#62;=%s</td>");
    assert_shows("The first 1 of 300");
    assert_shows("The controller took 2 actions.");
    assert_shows("<td>3 µs</td><td>storm on p</td><td>quarantine h9</td>");
    assert_shows("<td>4 µs</td><td>a request</td><td>release &#60;i&#62;</td>");
    assert_lacks("of 2;");
    assert_lacks("<i>");
}

RUN_TESTS(cmocka_unit_test(text_stays_text_and_valid_xml),
          cmocka_unit_test(base64_is_that_of_rfc_4648),
          cmocka_unit_test(figures_and_names_read_as_people_write_them),
          cmocka_unit_test(the_verdict_comes_first_and_bars_and_intervals_are_to_scale),
          cmocka_unit_test(of_many_variants_the_best_and_the_worst_are_shown_and_the_page_says_so),
          cmocka_unit_test(a_flow_that_never_finished_keeps_the_curve_from_the_top),
          cmocka_unit_test(variants_share_a_scale_on_which_a_threshold_stands_at_its_value),
          cmocka_unit_test(a_live_run_that_was_not_faithful_says_so_in_its_headline),
          cmocka_unit_test(empty_lists_add_nothing_to_the_page),
          cmocka_unit_test(a_burst_is_called_hidden_only_if_its_port_was_mostly_idle_and_empty),
          cmocka_unit_test(watermarks_say_why_pfc_never_fired_and_are_to_scale),
          cmocka_unit_test(telemetry_lists_the_paths_with_the_deepest_queues),
          cmocka_unit_test(aggregation_has_a_row_for_each_tree),
          cmocka_unit_test(changes_and_actions_are_told_and_listed_as_text))
