#include "report/page.h"

const char *colour_number(size_t index)
{
    static const char *const colours[COLOURS] = {"#1f66ad", "#8a4fb5", "#12908e", "#9a6a2f",
                                                 "#d4549a", "#6d8f1c", "#55a6e0", "#4a5260"};
    return colours[index % COLOURS];
}

void page_end_row(struct page *page)
{
    if (page->is_in_row)
        markup(page->out, "</div>\n");
    page->is_in_row = false;
}

void page_section(struct page *page, const char *heading, const char *introduction)
{
    page_end_row(page);
    page->heading = heading;
    page->introduction = introduction;
}

void page_begin_cell(struct page *page)
{
    if (page->heading)
        markup(page->out, "<h2>%s</h2>\n<p class=\"lead\">%s</p>\n", page->heading,
               page->introduction);
    if (!page->is_in_row)
        markup(page->out, "<div class=\"row\">\n");
    page->heading = NULL;
    page->is_in_row = true;
}

void page_note(struct page *page, const char *text)
{
    page_end_row(page);
    markup(page->out, "<p class=\"note\">%s</p>\n", text);
}

double port_load(const json_t *port, const json_t *result)
{
    double capacity = number_at(port, "rate_bps") / 8e9 * MAX(number_at(result, "time_ns"), 1);
    return MIN(1, number_at(port, "tx_bytes") / capacity);
}
