#include "report/listing.h"

static void print_row(FILE *out, const char *tag, const char *const *cells)
{
    markup(out, "<tr>");
    for (; *cells; cells++)
        markup(out, "<%s>%s</%s>", tag, *cells, tag);
    markup(out, "</tr>\n");
}

void listing_open(struct page *page, const struct view *view, const char *title,
                  const char *const *heads)
{
    page_begin_cell(page);
    markup(page->out, "<div class=\"table wide listing\"><h3>%s <span>%s</span></h3><table>\n",
           title, view->name);
    print_row(page->out, "th", heads);
}

void listing_add(struct page *page, const char *const *cells)
{
    print_row(page->out, "td", cells);
}

void listing_close(struct page *page, const char *remark)
{
    markup(page->out, "</table>");
    if (remark)
        markup(page->out, "<p class=\"note\">%s</p>", remark);
    markup(page->out, "</div>\n");
}
