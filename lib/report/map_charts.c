/* The topology as a weather map: each half of a link shows what its own end sends. */
#include <string.h>

#include "report/bars.h"

enum {
    TIER_HEIGHT = 85,
    RING_SIZE = 270,
    SWITCH_HEIGHT = 18,
    NAME_COLUMNS = 16,
    LINKS_LISTED = 6,
};

#define LEAST_PAUSED_SHARE 0.01
#define LEAST_LOAD_ON_FULL_SCALE 0.3
#define DEADLOCK_COLOUR "#f0a3a3"

/* Their bounds are shares of the top of the scale. */
static const struct band {
    double from, width;
    const char *colour;
} bands[] = {{0, 1, "#d5dae1"},
             {0.05, 1.6, "#a9cdee"},
             {0.3, 2.2, "#5ba0dc"},
             {0.6, 2.8, "#1f66ad"},
             {0.9, 3.4, "#0b2c5e"}};

struct point {
    double x, y;
};

struct drawing {
    struct chart chart;
    const json_t *nodes, *links;
    struct point corner, size;
    bool is_ring;
    double top;      /* of the scale of loads */
    double thinning; /* of lines, where there are many */
};

static size_t band_of(const struct drawing *drawing, const json_t *link)
{
    size_t band = COUNT_OF(bands) - 1;
    while (band && number_at(link, "load") < bands[band].from * drawing->top)
        band--;
    return band;
}

static struct point point_of(const struct drawing *drawing, const json_t *node)
{
    return (struct point){drawing->corner.x + drawing->size.x * number_at(node, "x"),
                          drawing->corner.y + drawing->size.y * number_at(node, "y")};
}

static struct point between(struct point from, struct point to, double share)
{
    return (struct point){from.x + share * (to.x - from.x), from.y + share * (to.y - from.y)};
}

/* The sender's half of a link, as a quadratic curve. One within a tier arches over that tier. */
struct half {
    struct point start, control, middle;
};

static struct half half_of(const struct drawing *drawing, const json_t *link)
{
    struct point from =
        point_of(drawing, json_array_get(drawing->nodes, (size_t)number_at(link, "from")));
    struct point to =
        point_of(drawing, json_array_get(drawing->nodes, (size_t)number_at(link, "to")));
    struct half half = {from, between(from, to, 0.25), between(from, to, 0.5)};
    if (from.y == to.y && !drawing->is_ring)
        half.control.y = half.middle.y = from.y - SWITCH_HEIGHT - fabs(to.x - from.x) / 40;
    return half;
}

static void draw_half(struct drawing *drawing, const json_t *link)
{
    FILE *svg = drawing->chart.svg;
    struct half half = half_of(drawing, link);
    markup(svg, "<path d=\"M%.1f %.1fQ%.1f %.1f %.1f %.1f\"><title>%s: %s", half.start.x,
           half.start.y, half.control.x, half.control.y, half.middle.x, half.middle.y,
           text_at(link, "busiest"), QUANTITY(AS_SHARE, number_at(link, "load")));
    if (number_at(link, "count") > 1)
        markup(svg, ", the busiest of %.0f", number_at(link, "count"));
    if (json_object_get(link, "paused"))
        markup(svg, "; paused %s", QUANTITY(AS_SHARE, number_at(link, "paused")));
    if (json_object_get(link, "drops"))
        markup(svg, "; dropped %s", QUANTITY(AS_COUNT, number_at(link, "drops")));
    markup(svg, "</title></path>\n");
}

/* The busiest last, so that they lie on top. */
static void draw_links(struct drawing *drawing)
{
    for (size_t band = 0; band < COUNT_OF(bands); band++) {
        markup(drawing->chart.svg, "<g fill=\"none\" stroke=\"%s\" stroke-width=\"%.1f\">\n",
               bands[band].colour, bands[band].width * drawing->thinning);
        for (size_t i = 0; i < json_array_size(drawing->links); i++)
            if (band_of(drawing, json_array_get(drawing->links, i)) == band)
                draw_half(drawing, json_array_get(drawing->links, i));
        markup(drawing->chart.svg, "</g>\n");
        chart_key(&drawing->chart, SWATCH_BOX, bands[band].colour,
                  PHRASE("%s %s", band ? "from" : "under",
                         QUANTITY(AS_SHARE, bands[MAX(band, 1)].from * drawing->top)));
    }
}

static bool draw_deadlocks(struct drawing *drawing)
{
    bool is_used = false;
    markup(drawing->chart.svg,
           "<g fill=\"none\" stroke=\"" DEADLOCK_COLOUR "\" stroke-width=\"11\">");
    for (size_t i = 0; i < json_array_size(drawing->links); i++) {
        if (json_object_get(json_array_get(drawing->links, i), "deadlocked")) {
            draw_half(drawing, json_array_get(drawing->links, i));
            is_used = true;
        }
    }
    markup(drawing->chart.svg, "</g>\n");
    return is_used;
}

static bool draw_signs(struct drawing *drawing, const char *key, double least, enum swatch swatch,
                       const char *colour)
{
    bool is_used = false;
    for (size_t i = 0; i < json_array_size(drawing->links); i++) {
        const json_t *link = json_array_get(drawing->links, i);
        if (number_at(link, key) < least)
            continue;
        struct half half = half_of(drawing, link);
        double along = swatch == SWATCH_CROSS ? 0.8 : 0.5;
        struct point at = between(between(half.start, half.control, along),
                                  between(half.control, half.middle, along), along);
        chart_swatch(&drawing->chart, swatch, colour, at.x, at.y);
        is_used = true;
    }
    return is_used;
}

static struct phrase name_of(const json_t *node)
{
    const char *last = text_at(node, "last");
    return phrase_of("%s%s%s", text_at(node, "first"), last ? " … " : "", last ? last : "");
}

static size_t count_abreast(const struct drawing *drawing, const json_t *node)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(drawing->nodes); i++) {
        const json_t *other = json_array_get(drawing->nodes, i);
        count += drawing->is_ring ? !json_is_true(json_object_get(other, "host"))
                                  : number_at(other, "y") == number_at(node, "y");
    }
    return MAX(count, 1);
}

/* A name that does not fit is cut down to its number. */
static struct phrase label_of(const json_t *node, size_t columns)
{
    struct phrase name = name_of(node);
    const char *first = text_at(node, "first");
    const char *number = strpbrk(first, "0123456789");
    if (text_columns(name.text) <= columns)
        return name;
    if (!number)
        return text_fitted(first, columns);
    return text_fitted(PHRASE("%.1s%s", strlen(number) < columns ? first : "", number), columns);
}

static void draw_switch(struct drawing *drawing, const json_t *node)
{
    struct point at = point_of(drawing, node);
    double room =
        (drawing->is_ring ? 1.5 : 1) * drawing->size.x / (double)count_abreast(drawing, node);
    struct phrase label = label_of(node, (size_t)MIN(NAME_COLUMNS, MAX(3, (room - 6) / 5.6)));
    double width = MIN(room - 3, MAX(24, 10 + 5.6 * (double)text_columns(label.text)));
    markup(drawing->chart.svg, "<g><title>%s</title>", name_of(node).text);
    for (int behind = number_at(node, "count") > 1; behind >= 0; behind--)
        markup(drawing->chart.svg,
               "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%d\" rx=\"3\" fill=\"#fff\" "
               "stroke=\"" INK "\"/>",
               at.x - width / 2, at.y - SWITCH_HEIGHT / 2.0 - 3 * behind, width, SWITCH_HEIGHT);
    markup(drawing->chart.svg,
           "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"middle\" font-size=\"10\" fill=\"" INK
           "\">%s</text></g>\n",
           at.x, at.y + 3.5, label.text);
}

/* Its name is left out if it would run into that of the last host named. */
static void draw_host(struct drawing *drawing, const json_t *node, struct point *named)
{
    struct point at = point_of(drawing, node);
    struct point centre = {drawing->corner.x + drawing->size.x / 2,
                           drawing->corner.y + drawing->size.y / 2};
    struct point label =
        drawing->is_ring ? between(centre, at, 1.13) : (struct point){at.x, at.y + 13};
    const char *name = text_at(node, "first");
    markup(
        drawing->chart.svg,
        "<rect x=\"%.1f\" y=\"%.1f\" width=\"7\" height=\"7\" rx=\"%d\"><title>%s</title></rect>",
        at.x - 3.5, at.y - 3.5, number_at(node, "count") > 1 ? 0 : 4, name_of(node).text);
    if (hypot(label.x - named->x, label.y - named->y) < 6 + 5.6 * (double)text_columns(name))
        return;
    markup(drawing->chart.svg,
           "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"middle\" font-size=\"10\">%s</text>\n",
           label.x, label.y + 3.5, name);
    *named = label;
}

static void fit_drawing(struct drawing *drawing)
{
    double lowest_switch = 0;
    for (size_t i = 0; i < json_array_size(drawing->nodes); i++)
        if (!json_is_true(json_object_get(json_array_get(drawing->nodes, i), "host")))
            lowest_switch = MAX(lowest_switch, number_at(json_array_get(drawing->nodes, i), "y"));
    double tiers = 1 / (1 - lowest_switch);
    drawing->size = drawing->is_ring ? (struct point){RING_SIZE, RING_SIZE}
                                     : (struct point){CHART_WIDTH - 2 * CHART_MARGIN,
                                                      TIER_HEIGHT * MAX(tiers, 1.6)};
    drawing->corner =
        (struct point){(CHART_WIDTH - drawing->size.x) / 2, drawing->chart.bottom + 18};
    drawing->chart.bottom = drawing->corner.y + drawing->size.y + 24;
    drawing->thinning = json_array_size(drawing->links) > 200 ? 0.5 : 1;
}

static void print_map(struct page *page, const struct view *view, const json_t *map, double top)
{
    struct drawing drawing = {.nodes = json_object_get(map, "nodes"),
                              .links = json_object_get(map, "links"),
                              .top = top,
                              .is_ring = json_is_true(json_object_get(map, "ring"))};
    struct chart *chart = &drawing.chart;
    if (!chart_open(chart, page, "Load on each link", view->name))
        return;
    fit_drawing(&drawing);
    bool has_deadlock = draw_deadlocks(&drawing);
    draw_links(&drawing);
    if (has_deadlock)
        chart_key(chart, SWATCH_BOX, DEADLOCK_COLOUR, "in a deadlock");
    if (draw_signs(&drawing, "paused", LEAST_PAUSED_SHARE, SWATCH_DOT, PAUSE_COLOUR))
        chart_key(chart, SWATCH_DOT, PAUSE_COLOUR, "paused for 1 % of the run or more");
    if (draw_signs(&drawing, "drops", 1, SWATCH_CROSS, DROP_COLOUR))
        chart_key(chart, SWATCH_CROSS, DROP_COLOUR, "dropped frames");
    struct point named = {-CHART_WIDTH};
    for (size_t i = 0; i < json_array_size(drawing.nodes); i++) {
        const json_t *node = json_array_get(drawing.nodes, i);
        if (json_is_true(json_object_get(node, "host")))
            draw_host(&drawing, node, &named);
        else
            draw_switch(&drawing, node);
    }
    if (top < 1)
        chart_remark(chart, PHRASE("No link averaged over %s, so the scale ends there.",
                                   QUANTITY(AS_SHARE, top)));
    double switches = number_at(view->recording, "switches");
    if (json_is_true(json_object_get(map, "joined")))
        chart_remark(chart,
                     PHRASE("%s hosts and %s switch%s, in groups. A line shows its busiest link.",
                            QUANTITY(AS_COUNT, number_at(view->recording, "hosts")),
                            QUANTITY(AS_COUNT, switches), switches == 1 ? "" : "es"));
    chart_close(chart);
}

/* Returns how many of them sent anything. */
static size_t find_busiest(const json_t *result, const json_t *busiest[LINKS_LISTED + 1])
{
    const json_t *ports = json_object_get(result, "ports");
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(ports); i++) {
        const json_t *port = json_array_get(ports, i);
        if (number_at(port, "tx_bytes") == 0)
            continue;
        size_t at = MIN(count, LINKS_LISTED);
        for (; at && port_load(busiest[at - 1], result) < port_load(port, result); at--)
            busiest[at] = busiest[at - 1];
        busiest[at] = port;
        count++;
    }
    return count;
}

/* A job that mostly computes would leave every link in the palest band. */
static double top_of_scale(const struct page *page)
{
    double most = 0;
    FOR_EACH_VIEW (page, view) {
        const json_t *busiest[LINKS_LISTED + 1];
        if (find_busiest(view->result, busiest))
            most = MAX(most, port_load(busiest[0], view->result));
    }
    return most < LEAST_LOAD_ON_FULL_SCALE ? axis_up_to(AS_SHARE, most).most : 1;
}

static void print_busiest(struct page *page, const struct view *view, double top)
{
    const json_t *busiest[LINKS_LISTED + 1];
    size_t count = find_busiest(view->result, busiest);
    struct chart chart;
    if (!count || !chart_open(&chart, page, "Busiest links", view->name))
        return;
    bars_scale(&chart, AS_SHARE, top);
    for (size_t i = 0; i < MIN(count, LINKS_LISTED); i++) {
        double load = port_load(busiest[i], view->result);
        bars_add(&chart, text_at(busiest[i], "name"), load, QUANTITY(AS_SHARE, load), LOAD_COLOUR);
    }
    if (count > LINKS_LISTED)
        chart_remark(&chart,
                     PHRASE("Of %s that carried traffic.", QUANTITY(AS_COUNT, (double)count)));
    chart_close(&chart);
}

void map_charts_print(struct page *page)
{
    bool is_joined = false;
    double top = top_of_scale(page);
    page_section(
        page, "Where the traffic went",
        "Each half of a link shows what its own end sent, as a share of what it could have "
        "sent in the whole run.");
    FOR_EACH_VIEW (page, view) {
        const json_t *map = json_object_get(view->recording, "map");
        if (map)
            print_map(page, view, map, top);
        else
            chart_blank(page, "Load on each link", view->name, "This run was not recorded.");
        is_joined |= json_is_true(json_object_get(map, "joined"));
    }
    page_end_row_of_views(page);
    FOR_EACH_VIEW (page, view)
        if (is_joined || !page->is_comparison)
            print_busiest(page, view, top);
}
