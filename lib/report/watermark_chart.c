/* The deepest queue beside its ECN thresholds, and the fullest ingress group beside its XOFF. */
#include "report/bars.h"
#include "report/findings.h"
#include "telemetry/result.h"
#include "telemetry/watermarks.h"

static double measured_since(const json_t *result)
{
    return number_at(json_object_get(result, RECORDING_KEY), "measured_from_ns");
}

/* Nobody wonders unless a queue built up, and a lossy queue's reason is another. */
static bool is_puzzling(const struct watermarks *marks, const json_t *result)
{
    return marks->group.entry && marks->group.rank < 1 &&
           figure_at(marks->group.entry, "priority") == figure_at(marks->queue.entry, "priority") &&
           marks->queue.rank > fmin(figure_at(marks->queue.entry, "kmin_bytes"),
                                    figure_at(result, "microburst_threshold_bytes"));
}

void watermark_chart_tell(FILE *out, const json_t *result)
{
    struct watermarks marks = watermarks_of(result);
    if (number_at(json_object_get(result, "totals"), "pause_frames") > 0 ||
        !is_puzzling(&marks, result))
        return;
    finding_begin(out, "plain", "Why PFC never fired:");
    if (measured_since(result) > 0)
        markup(out, "from %s on, ", QUANTITY(AS_NANOSECONDS, measured_since(result)));
    markup(out,
           "the queue of <code>%s</code> reached %s, but PFC counts what each port has let in. "
           "The nearest to pausing was <code>%s</code>, with %s against an XOFF of %s.",
           text_at(marks.queue.port, "name"), QUANTITY(AS_BYTES, marks.queue.rank),
           text_at(marks.group.port, "name"), BYTES_AT(marks.group.entry, "peak_bytes"),
           BYTES_AT(marks.group.entry, "xoff_bytes"));
    finding_end(out);
}

static void add_bar(struct chart *chart, const char *name, const json_t *entry, const char *key,
                    const char *colour)
{
    if (!isnan(figure_at(entry, key)))
        bars_add(chart, name, figure_at(entry, key), BYTES_AT(entry, key), colour);
}

static struct phrase placed(const char *what, struct watermark mark)
{
    return phrase_of("%s %s, priority %s", what, text_at(mark.port, "name"),
                     COUNT_AT(mark.entry, "priority"));
}

static void draw_queue(struct chart *chart, struct watermark queue)
{
    const char *scope = json_object_get(queue.entry, "virtual") ? ", in each virtual queue" : "";
    add_bar(chart, placed("Deepest queue:", queue).text, queue.entry, "queue_max_bytes",
            LOAD_COLOUR);
    add_bar(chart, PHRASE("Its ECN kmin%s", scope), queue.entry, "kmin_bytes", MARK_COLOUR);
    add_bar(chart, PHRASE("Its ECN kmax%s", scope), queue.entry, "kmax_bytes", MARK_COLOUR);
}

static void draw_group(struct chart *chart, struct watermark group)
{
    add_bar(chart, placed("Fullest ingress: by port", group).text, group.entry, "peak_bytes",
            LOAD_COLOUR);
    add_bar(chart, "Its XOFF", group.entry, "xoff_bytes", PAUSE_COLOUR);
    if (number_at(group.entry, "headroom_peak_bytes") > 0)
        chart_remark(chart, PHRASE("It paused its sender, and then used %s of its %s of headroom.",
                                   BYTES_AT(group.entry, "headroom_peak_bytes"),
                                   BYTES_AT(group.port, "headroom_bytes")));
}

static double longest_bar(const struct watermarks *marks)
{
    return fmax(fmax(marks->queue.rank, number_at(marks->queue.entry, "kmax_bytes")),
                fmax(number_at(marks->group.entry, "peak_bytes"),
                     number_at(marks->group.entry, "xoff_bytes")));
}

void watermark_chart_print(struct page *page)
{
    static const char title[] = "Watermarks against their thresholds";
    struct watermarks marks[VIEWS] = {0};
    double most = 0;
    for (size_t i = 0; i < page->view_count; i++) {
        marks[i] = watermarks_of(page->views[i].result);
        most = fmax(most, marks[i].queue.entry ? longest_bar(&marks[i]) : 0);
    }
    for (size_t i = 0; most > 0 && i < page->view_count; i++) {
        double since = measured_since(page->views[i].result);
        struct chart chart;
        if (!marks[i].queue.entry) {
            chart_blank(page, title, page->views[i].name, "No frame waited in a switch.");
        } else if (chart_open(&chart, page, title, page->views[i].name)) {
            bars_scale(&chart, AS_BYTES, most);
            draw_queue(&chart, marks[i].queue);
            if (marks[i].group.entry)
                draw_group(&chart, marks[i].group);
            if (watermarks_lack_thresholds(page->views[i].result))
                chart_remark(&chart, "Settings changed, so no threshold held throughout.");
            else if (!json_object_get(marks[i].queue.entry, "kmin_bytes"))
                chart_remark(&chart, "ECN is off at that queue.");
            if (since > 0)
                chart_remark(&chart, PHRASE("From %s on, as measure_from asks.",
                                            QUANTITY(AS_NANOSECONDS, since)));
            chart_close(&chart);
        }
    }
    page_end_row_of_views(page);
}
