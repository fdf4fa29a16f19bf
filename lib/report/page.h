/* What the parts of a report share, and the parts themselves, in the order of the page. */
#pragma once

#include <math.h>

#include "report/markup.h"
#include "report/quantity.h"
#include "report/report.h"
#include "telemetry/cells.h"

enum {
    VIEWS = 6, /* the most variants that are drawn side by side */
    COLOURS = 8,
};

#define INK "#1c2530"
#define FAINT_INK "#5b6675"
#define RULE_COLOUR "#dfe3e8"
#define QUIET_COLOUR "#aab3bf"
#define LOAD_COLOUR "#1f66ad"
#define PALE_LOAD_COLOUR "#bcd7ef"
#define PAUSE_COLOUR "#d97a00"
#define PALE_PAUSE_COLOUR "#f4dab8"
#define DROP_COLOUR "#c62828"
#define MARK_COLOUR "#13795b"

/* A variant that is drawn, or the only run. */
struct view {
    const json_t *variant, *result, *recording;
    const char *name; /* NULL for a run alone */
    const char *colour;
};

struct page {
    FILE *out;
    const json_t *comparison;
    struct view views[VIEWS];
    size_t view_count, chart_count;
    bool is_comparison, lacked_memory;
    const char *heading, *introduction; /* of a section in which nothing stands yet */
    bool is_in_row;
};

const char *colour_number(size_t index);

/* Its heading is written only if something comes to stand in it. */
void page_section(struct page *page, const char *heading, const char *introduction);

/* Before each chart or card. They flow side by side. */
void page_begin_cell(struct page *page);
void page_end_row(struct page *page);

/* Variants are to stand side by side, whereas a run's charts follow on from one another. */
static inline void page_end_row_of_views(struct page *page)
{
    if (page->is_comparison)
        page_end_row(page);
}

/* Under the charts, to say what they leave out. */
void page_note(struct page *page, const char *text);

/* NAN unless it is a number. */
static inline double figure_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

#define COUNT_AT(object, key) QUANTITY(AS_COUNT, figure_at(object, key))
#define TIME_AT(object, key) QUANTITY(AS_NANOSECONDS, figure_at(object, key))
#define BYTES_AT(object, key) QUANTITY(AS_BYTES, figure_at(object, key))

/* What one of `ports` sent, as a share of what it could have in the whole run. */
double port_load(const json_t *port, const json_t *result);

#define FOR_EACH_VIEW(page, view)                                                                \
    for (const struct view *(view) = (page)->views; (view) < (page)->views + (page)->view_count; \
         (view)++)

void verdict_print(struct page *page);
void findings_print(struct page *page, const struct view *view);
void interventions_print(struct page *page);
void job_charts_print(struct page *page);
void aggregation_trees_print(struct page *page);
void map_charts_print(struct page *page);
void queue_charts_print(struct page *page);
void watermark_chart_print(struct page *page);
void microbursts_print(struct page *page);
void paths_print(struct page *page);
void time_charts_print(struct page *page);
void outcome_charts_print(struct page *page);
void figures_print(struct page *page);
