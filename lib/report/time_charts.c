/* Queues, pauses and rates over time. All variants share each kind's scales. */
#include "report/timeline.h"
#include "report/track.h"

enum {
    STRIP_HEIGHT = 13,
    PORT_NAME_COLUMNS = 20,
    LEAST_ZOOM = 5,
    SAMPLES_FOR_A_CLOSE_UP = 20,
};

/* A threshold that is further above its queue than this would flatten the queue to nothing. */
#define THRESHOLD_REACH 3

/* The stretch of time from zero that a row of charts shows. */
struct window {
    double span;
    bool is_close_up;
};

static bool open_chart(struct chart *chart, struct page *page, const struct view *view,
                       struct window window, const char *title)
{
    return chart_open(chart, page, PHRASE("%s%s", title, window.is_close_up ? ": the start" : ""),
                      view->name);
}

static void frame(struct chart *chart, const struct view *view, struct window window, struct axis y)
{
    chart_frame(chart, (struct axis){AS_NANOSECONDS, 0, window.span}, y);
    timeline_mark_end(chart, view);
}

static void blank(struct page *page, const struct view *view, const char *title, const char *why)
{
    chart_blank(page, title, view->name, view->recording ? why : "This run was not recorded.");
}

static bool any_view_has(const struct page *page, const char *const *path)
{
    FOR_EACH_VIEW (page, view)
        if (look_up(view->recording, path))
            return true;
    return false;
}

/* Variants that have nothing to draw need not stretch the others' scale. */
static struct window window_of_those_with(const struct page *page, const char *const *path)
{
    struct window window = {1};
    FOR_EACH_VIEW (page, view)
        if (look_up(view->recording, path))
            window.span = MAX(window.span, number_at(view->result, "time_ns"));
    return window;
}

static double with_threshold(double most, double deepest, double threshold)
{
    return threshold <= THRESHOLD_REACH * deepest ? fmax(most, threshold) : most;
}

static void draw_limit(struct chart *chart, struct source limit, const char *colour,
                       const char *name)
{
    double least = timeline_least(limit, chart->x.most);
    timeline_line(chart, limit, colour, true);
    chart_key(chart, SWATCH_DASHES, colour,
              least > chart->y.most
                  ? PHRASE("%s %s or more (above the scale)", name, QUANTITY(AS_BYTES, least))
                  : name);
}

static const json_t *queue_of(const struct view *view, size_t rank)
{
    return json_array_get(json_object_get(view->recording, "queues"), rank);
}

static struct axis queue_axis(const struct page *page, size_t rank, double span)
{
    double most = 0;
    FOR_EACH_VIEW (page, view) {
        const json_t *queue = queue_of(view, rank);
        double deepest = timeline_most((struct source){view->recording, queue, "peak"}, span);
        struct source limit = {view->recording, queue, "limit", JOIN_LAST};
        most = with_threshold(fmax(most, deepest), deepest, timeline_least(limit, span));
        most = with_threshold(most, deepest, figure_at(queue, "kmin"));
        most = with_threshold(most, deepest, figure_at(queue, "kmax"));
    }
    return axis_up_to(AS_BYTES, 1.02 * most);
}

static void draw_queue(struct chart *chart, const json_t *recording, const json_t *queue)
{
    struct source drops = {recording, queue, "drops"};
    const char *red = text_at(queue, "red");
    timeline_area(chart, (struct source){recording, queue, "peak"}, PALE_LOAD_COLOUR);
    timeline_line(chart, (struct source){recording, queue, "level", JOIN_LAST}, LOAD_COLOUR, false);
    chart_key(chart, SWATCH_LINE, LOAD_COLOUR, "depth");
    chart_key(chart, SWATCH_BOX, PALE_LOAD_COLOUR, "peak between samples");
    if (json_object_get(queue, "limit"))
        draw_limit(chart, (struct source){recording, queue, "limit", JOIN_LAST}, DROP_COLOUR,
                   "drop limit");
    if (timeline_most(drops, chart->x.most) > 0) {
        timeline_strip(chart, drops, 1, chart->y.to - 8, 5, DROP_COLOUR);
        chart_key(chart, SWATCH_BOX, DROP_COLOUR, "drops");
    }
    if (red) {
        chart_threshold(chart, number_at(queue, "kmin"), "#6dbb8f", PHRASE("%s kmin", red));
        chart_threshold(chart, number_at(queue, "kmax"), MARK_COLOUR, PHRASE("%s kmax", red));
    }
    if (json_object_get(queue, "virtual"))
        chart_remark(chart, "The sum of its virtual output queues. Thresholds apply to each.");
    else if (!json_object_get(queue, "limit"))
        chart_remark(chart, "Lossless: it has no drop limit, since XOFF acts at the ingress.");
}

static void print_queues(struct page *page, size_t rank, struct window window)
{
    if (!any_view_has(page, PATH("queues", PHRASE("%zu", rank))))
        return;
    struct axis y = queue_axis(page, rank, window.span);
    FOR_EACH_VIEW (page, view) {
        const json_t *queue = queue_of(view, rank);
        struct chart chart;
        if (!queue) {
            blank(page, view, rank ? "Second queue" : "Queue",
                  rank ? "No other queue was a tenth as deep." : "No switch queued a frame.");
        } else if (open_chart(&chart, page, view, window,
                              PHRASE("Queue of %s", text_at(queue, "port")))) {
            frame(&chart, view, window, y);
            draw_queue(&chart, view->recording, queue);
            chart_close(&chart);
        }
    }
    page_end_row_of_views(page);
}

static struct source ingress_track(const struct view *view, const char *key)
{
    return (struct source){view->recording, json_object_get(view->recording, "ingress"), key,
                           JOIN_LAST};
}

static void print_ingress(struct page *page, struct window window)
{
    double most = 0;
    FOR_EACH_VIEW (page, view) {
        double deepest = timeline_most(ingress_track(view, "fullest"), window.span);
        most = with_threshold(fmax(most, deepest), deepest,
                              timeline_least(ingress_track(view, "xoff"), window.span));
    }
    if (most == 0) /* every sample missed what there was, and the watermarks have it */
        return;
    FOR_EACH_VIEW (page, view) {
        const char *name = text_at(json_object_get(view->recording, "ingress"), "switch");
        struct chart chart;
        if (!name) {
            blank(page, view, "Ingress against XOFF", "PFC did not protect this traffic.");
        } else if (open_chart(&chart, page, view, window,
                              PHRASE("Fullest ingress of %s against XOFF", name))) {
            frame(&chart, view, window, axis_up_to(AS_BYTES, 1.3 * most));
            timeline_line(&chart, ingress_track(view, "fullest"), LOAD_COLOUR, false);
            chart_key(&chart, SWATCH_LINE, LOAD_COLOUR, "held for one port and priority");
            draw_limit(&chart, ingress_track(view, "xoff"), PAUSE_COLOUR, "XOFF");
            chart_remark(&chart, "What is above XOFF is in the headroom.");
            chart_close(&chart);
        }
    }
    page_end_row_of_views(page);
}

static void draw_pauses(struct chart *chart, const struct view *view, struct window window)
{
    const json_t *pauses = json_object_get(view->recording, "pauses");
    size_t count = json_array_size(pauses);
    double all = number_at(view->recording, "paused_count");
    size_t widest = 0;
    for (size_t i = 0; i < count; i++)
        widest = MAX(widest, text_columns(text_at(json_array_get(pauses, i), "port")));
    double left =
        MAX(PLOT_LEFT, CHART_MARGIN + LETTER_WIDTH * (double)MIN(widest, PORT_NAME_COLUMNS));
    chart_frame_across(chart, (struct axis){AS_NANOSECONDS, 0, window.span}, left,
                       (double)count * (STRIP_HEIGHT + 3));
    timeline_mark_end(chart, view);
    for (size_t i = 0; i < count; i++) {
        const json_t *port = json_array_get(pauses, i);
        double top = chart->y.to + (double)i * (STRIP_HEIGHT + 3);
        markup(chart->svg, "<g><title>%s was paused for %s</title>", text_at(port, "port"),
               QUANTITY(AS_NANOSECONDS, number_at(port, "paused_ns")));
        chart_text(chart, left - 6, top + STRIP_HEIGHT - 2, "end",
                   text_fitted(text_at(port, "port"), PORT_NAME_COLUMNS).text);
        timeline_strip(chart,
                       (struct source){view->recording, port, "thousandths", JOIN_MEAN, true}, 1,
                       top, STRIP_HEIGHT, PAUSE_COLOUR);
        markup(chart->svg, "</g>\n");
    }
    chart_key(chart, SWATCH_BOX, PALE_PAUSE_COLOUR, "paused for up to 20 % of the time");
    chart_key(chart, SWATCH_BOX, PAUSE_COLOUR, "for over 80 %");
    if (all > (double)count)
        chart_remark(chart, PHRASE("The %zu that were paused for longest, of %s.", count,
                                   QUANTITY(AS_COUNT, all)));
}

static void print_pauses(struct page *page, struct window window)
{
    if (!any_view_has(page, PATH("pauses", "0")))
        return;
    FOR_EACH_VIEW (page, view) {
        struct chart chart;
        if (number_at(view->recording, "paused_count") == 0) {
            blank(page, view, "Paused ports", "No port was paused.");
        } else if (open_chart(&chart, page, view, window, "Paused ports")) {
            draw_pauses(&chart, view, window);
            chart_close(&chart);
        }
    }
    page_end_row_of_views(page);
}

static struct source all_paused(const struct view *view)
{
    return (struct source){view->recording, view->recording, "paused_thousandths", JOIN_MEAN, true};
}

/* In a comparison, only if it tells of ports that the timeline has left out. */
static void print_all_paused(struct page *page, struct window window)
{
    double most = 0;
    bool is_wanted = !page->is_comparison;
    FOR_EACH_VIEW (page, view) {
        most = fmax(most, timeline_most(all_paused(view), window.span));
        is_wanted |= number_at(view->recording, "paused_count") >
                     (double)json_array_size(json_object_get(view->recording, "pauses"));
    }
    if (most == 0 || !is_wanted)
        return;
    FOR_EACH_VIEW (page, view) {
        struct chart chart;
        if (number_at(view->recording, "paused_count") == 0) {
            blank(page, view, "Ports paused at once", "No port was paused.");
        } else if (open_chart(&chart, page, view, window, "Ports paused at once")) {
            frame(&chart, view, window, axis_up_to(AS_NUMBER, most));
            timeline_area(&chart, all_paused(view), PALE_PAUSE_COLOUR);
            timeline_line(&chart, all_paused(view), PAUSE_COLOUR, false);
            chart_key(&chart, SWATCH_LINE, PAUSE_COLOUR, "mean in each interval");
            chart_close(&chart);
        }
    }
    page_end_row_of_views(page);
}

static void draw_senders(struct chart *chart, const json_t *recording)
{
    const json_t *senders = json_object_get(recording, "senders");
    const json_t *spread = json_object_get(recording, "spread");
    for (size_t i = 0; i < json_array_size(senders); i++) {
        const json_t *sender = json_array_get(senders, i);
        timeline_line(chart, (struct source){recording, sender, "bps", JOIN_MEAN}, colour_number(i),
                      false);
        chart_key(chart, SWATCH_LINE, colour_number(i), text_at(sender, "host"));
    }
    if (!spread)
        return;
    timeline_area(chart, (struct source){recording, spread, "most", JOIN_MEAN}, PALE_LOAD_COLOUR);
    timeline_line(chart, (struct source){recording, spread, "least", JOIN_MEAN}, colour_number(1),
                  false);
    timeline_line(chart, (struct source){recording, spread, "median", JOIN_MEAN}, LOAD_COLOUR,
                  false);
    chart_key(chart, SWATCH_BOX, PALE_LOAD_COLOUR, "fastest");
    chart_key(chart, SWATCH_LINE, LOAD_COLOUR, "median");
    chart_key(chart, SWATCH_LINE, colour_number(1), "slowest");
    chart_remark(chart, PHRASE("Among %s senders, ranked anew in each interval.",
                               QUANTITY(AS_COUNT, number_at(recording, "sender_count"))));
}

static double fastest_sender(const json_t *recording, double span)
{
    const json_t *senders = json_object_get(recording, "senders");
    double most = timeline_most(
        (struct source){recording, json_object_get(recording, "spread"), "most", JOIN_MEAN}, span);
    for (size_t i = 0; i < json_array_size(senders); i++)
        most = fmax(most, timeline_most((struct source){recording, json_array_get(senders, i),
                                                        "bps", JOIN_MEAN},
                                        span));
    return fmin(most, number_at(recording, "line_bps"));
}

static void print_senders(struct page *page, struct window window)
{
    double most = 0;
    FOR_EACH_VIEW (page, view)
        most = fmax(most, fastest_sender(view->recording, window.span));
    if (most == 0)
        return;
    FOR_EACH_VIEW (page, view) {
        struct chart chart;
        if (number_at(view->recording, "sender_count") == 0) {
            blank(page, view, "Each sender", "No host sent anything.");
        } else if (open_chart(&chart, page, view, window, "Each sender")) {
            frame(&chart, view, window, axis_up_to(AS_BPS, most));
            draw_senders(&chart, view->recording);
            chart_close(&chart);
        }
    }
    page_end_row_of_views(page);
}

static struct source all_sent(const struct view *view)
{
    return (struct source){view->recording, view->recording, "sent_bps", JOIN_MEAN};
}

static void print_all_sent(struct page *page, struct window window)
{
    double most = 0;
    FOR_EACH_VIEW (page, view)
        most = fmax(most, timeline_most(all_sent(view), window.span));
    if (most == 0)
        return;
    FOR_EACH_VIEW (page, view) {
        struct source drops = {view->recording, view->recording, "drops"};
        struct chart chart;
        if (!view->recording) {
            blank(page, view, "All hosts together", NULL);
        } else if (open_chart(&chart, page, view, window, "All hosts together")) {
            frame(&chart, view, window, axis_up_to(AS_BPS, most));
            timeline_area(&chart, all_sent(view), PALE_LOAD_COLOUR);
            timeline_line(&chart, all_sent(view), LOAD_COLOUR, false);
            chart_key(&chart, SWATCH_LINE, LOAD_COLOUR, "sent");
            timeline_strip(&chart, drops, 1, chart.y.to - 8, 5, DROP_COLOUR);
            if (timeline_most(drops, window.span) > 0)
                chart_key(&chart, SWATCH_BOX, DROP_COLOUR, "drops anywhere");
            chart_close(&chart);
        }
    }
    page_end_row_of_views(page);
}

/* When hosts first fell quiet for as long as they had been busy, or else the end of the run. */
static double end_of_first_burst(const struct view *view)
{
    struct track times;
    struct track sent;
    track_load(&times, view->recording, "time_ns");
    track_load(&sent, view->recording, "sent_bps");
    double last_busy = 0;
    for (size_t i = 0; i < sent.count; i++) {
        if (sent.values[i] > 0)
            last_busy = times.values[i];
        else if (last_busy > 0 && times.values[i] > 2 * last_busy && i >= SAMPLES_FOR_A_CLOSE_UP)
            break;
    }
    return last_busy > 0 ? MAX(last_busy, times.values[SAMPLES_FOR_A_CLOSE_UP - 1]) : NAN;
}

/* On a scale that one variant's timeouts stretch, what led to them is too narrow to see. */
static struct window close_up(const struct page *page, double whole)
{
    double span = whole;
    double finest = 0;
    FOR_EACH_VIEW (page, view) {
        struct track times;
        track_load(&times, view->recording, "time_ns");
        finest = MAX(finest, times.values[0]);
        span = fmin(span, 1.1 * end_of_first_burst(view));
    }
    span = MAX(span, SAMPLES_FOR_A_CLOSE_UP * finest);
    return (struct window){span, span * LEAST_ZOOM <= whole};
}

static void note_queues_left_out(struct page *page)
{
    double most = 0;
    FOR_EACH_VIEW (page, view)
        if (!queue_of(view, (size_t)number_at(view->recording, "queue_count") - 1))
            most = MAX(most, number_at(view->recording, "queue_count"));
    if (most > 1)
        page_note(page,
                  PHRASE("Of the %s switch ports that sent, at most two are drawn: the root of "
                         "the largest congestion tree, then those that overflowed most, then "
                         "the deepest. --series has all.",
                         QUANTITY(AS_COUNT, most)));
}

void queue_charts_print(struct page *page)
{
    struct window whole = window_of_those_with(page, PATH("time_ns"));
    struct window start = close_up(page, whole.span);

    page_section(page, "Queues",
                 "A switch marks frames between kmin and kmax, to slow their senders. When a queue "
                 "grows regardless, it pauses the sender at XOFF or drops at the limit. Those two "
                 "move as other queues take the shared buffer.");
    print_queues(page, 0, whole);
    if (start.is_close_up)
        print_queues(page, 0, start);
    print_ingress(page, window_of_those_with(page, PATH("ingress")));
    print_queues(page, 1, whole);
    watermark_chart_print(page);
    note_queues_left_out(page);
}

void time_charts_print(struct page *page)
{
    struct window whole = window_of_those_with(page, PATH("time_ns"));
    struct window paused = window_of_those_with(page, PATH("pauses", "0"));
    struct window start = close_up(page, whole.span);

    page_section(
        page, "Pauses",
        "When PFC held each port back, in the order in which the pauses reached them. A "
        "pause stops every flow of its priority on the link, whether or not it is at fault.");
    print_pauses(page, paused);
    if (start.span * LEAST_ZOOM <= paused.span)
        print_pauses(page, start);
    print_all_paused(page, paused);

    page_section(page, "Sender rates",
                 "What hosts put on the wire, with headers and whatever they had to send again. "
                 "Each point is a mean, so a short burst was faster than it looks.");
    print_senders(page, whole);
    if (start.is_close_up)
        print_senders(page, start);
    print_all_sent(page, whole);
}
