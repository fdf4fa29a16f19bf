#include "report/report.h"

#include "report/ranking.h"
#include "telemetry/result.h"

extern const char report_style[]; /* style.css */

static void choose_views(struct page *page)
{
    const json_t *variants = json_object_get(page->comparison, "variants");
    size_t chosen[VIEWS];
    page->view_count = ranking_choose(page->comparison, chosen, VIEWS);
    for (size_t i = 0; i < page->view_count; i++) {
        const json_t *variant = json_array_get(variants, chosen[i]);
        const json_t *result = json_object_get(variant, "result");
        page->views[i] = (struct view){variant, result, json_object_get(result, RECORDING_KEY),
                                       text_at(variant, "name"), colour_number(i)};
    }
    page->is_comparison = !page->view_count || page->views->name;
}

static void print_head(struct page *page, const char *source)
{
    const json_t *recording = page->views->recording;
    markup(page->out,
           "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
           "<meta http-equiv=\"Content-Security-Policy\" "
           "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
           "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
           "<title>%s – rocelab</title>\n<style>\n",
           source);
    fputs(report_style, page->out);
    markup(page->out, "</style>\n</head>\n<body>\n<main class=\"%s\">\n",
           page->view_count > 2 && page->view_count != 4 ? "threes" : "twos");
    markup(page->out, "<p class=\"source\">rocelab · %s · %s", source,
           json_object_get(page->views->result, "fidelity") ? "run live" : "simulated");
    if (recording && !page->is_comparison)
        markup(page->out, " · %s hosts", QUANTITY(AS_COUNT, number_at(recording, "hosts")));
    markup(page->out, "</p>\n");
}

static void print_foot(struct page *page)
{
    const char *description = text_at(page->views->recording, "description");
    double interval = 0;
    FOR_EACH_VIEW (page, view)
        interval = MAX(interval, number_at(view->recording, "interval_ns"));
    page_end_row(page);
    markup(page->out, "<footer>");
    if (description)
        markup(page->out, "<p>The scenario says: %s</p>\n", PHRASE("%s", description));
    markup(page->out, "<p>The fabric is a model, and all times are the model's.");
    if (interval > 0)
        markup(page->out,
               " Samples are up to %s apart, so a shorter event shows only in a queue's peak, a "
               "mean rate or a shade.",
               QUANTITY(AS_NANOSECONDS, interval));
    markup(page->out, "</p></footer>\n</main>\n</body>\n</html>\n");
}

bool report_print(FILE *out, const json_t *comparison, const char *source)
{
    struct page page = {out, comparison};
    choose_views(&page);
    print_head(&page, source);
    verdict_print(&page);
    interventions_print(&page);
    job_charts_print(&page);
    aggregation_trees_print(&page);
    map_charts_print(&page);
    queue_charts_print(&page);
    microbursts_print(&page);
    paths_print(&page);
    time_charts_print(&page);
    outcome_charts_print(&page);
    figures_print(&page);
    print_foot(&page);
    return !page.lacked_memory;
}

void report_remove_recordings(json_t *comparison)
{
    json_t *variants = json_object_get(comparison, "variants");
    for (size_t i = 0; i < json_array_size(variants); i++)
        json_object_del(json_object_get(json_array_get(variants, i), "result"), RECORDING_KEY);
}
