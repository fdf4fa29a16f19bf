/* The highest bursts, and the one that an average would hide. */
#include "core/text.h"
#include "report/findings.h"
#include "report/listing.h"

enum {
    BURSTS_LISTED = 5,
    BURSTS_SEARCHED = 100,
    FLOWS_NAMED = 3,
};

#define LOW_LOAD 0.3
#define RARE_SHARE 0.1 /* of the run; a paused port has a low load too, but its queue stands */

static const json_t *port_of(const json_t *result, const json_t *burst)
{
    const json_t *ports = json_object_get(result, "ports");
    for (size_t i = 0; i < json_array_size(ports); i++)
        if (json_equal(json_object_get(json_array_get(ports, i), "name"),
                       json_object_get(burst, "port")))
            return json_array_get(ports, i);
    return NULL;
}

static struct phrase name_flows(const json_t *burst)
{
    const json_t *flows = json_object_get(burst, "flows");
    size_t named = MIN(json_array_size(flows), FLOWS_NAMED);
    double others = number_at(burst, "flow_count") - (double)named;
    struct phrase names = {""};
    for (size_t i = 0; i < named; i++) {
        const json_t *flow = json_array_get(flows, i);
        APPEND(names.text, "%s%s to %s", i ? ", " : "",
               text_at(flow, "from") ? text_at(flow, "from") : "a stranger",
               text_at(flow, "to") ? text_at(flow, "to") : "all");
        if (text_at(flow, "name"))
            APPEND(names.text, " (%s)", text_fitted(text_at(flow, "name"), 24).text);
    }
    if (others > 0)
        APPEND(names.text, " and %s%s more",
               json_is_true(json_object_get(burst, "partial")) ? "over " : "",
               QUANTITY(AS_COUNT, others));
    return names;
}

static bool is_hidden(const json_t *port, const json_t *result)
{
    return port && port_load(port, result) < LOW_LOAD &&
           number_at(port, "microburst_ns") <= RARE_SHARE * number_at(result, "time_ns");
}

void microbursts_tell(FILE *out, const json_t *result)
{
    const json_t *bursts = json_object_get(result, "microbursts");
    for (size_t i = 0; i < MIN(json_array_size(bursts), BURSTS_SEARCHED); i++) {
        const json_t *burst = json_array_get(bursts, i);
        const json_t *port = port_of(result, burst);
        if (!json_is_true(json_object_get(burst, "ended")) || !is_hidden(port, result))
            continue;
        finding_begin(out, "warning", "The average hides a burst.");
        markup(out,
               "<code>%s</code> was in use for %s of the run, yet a burst of %s at %s filled its "
               "queue to %s",
               text_at(burst, "port"), QUANTITY(AS_SHARE, port_load(port, result)),
               TIME_AT(burst, "length_ns"), TIME_AT(burst, "start_ns"),
               BYTES_AT(burst, "peak_bytes"));
        if (number_at(burst, "drops") > 0)
            markup(out, " and lost %s", counted(number_at(burst, "drops"), "frame").text);
        markup(out, ". In it: %s.", name_flows(burst).text);
        finding_end(out);
        return;
    }
}

static void list_bursts(struct page *page, const struct view *view)
{
    const json_t *bursts = json_object_get(view->result, "microbursts");
    size_t listed = MIN(json_array_size(bursts), BURSTS_LISTED);
    if (!listed)
        return;
    listing_open(page, view,
                 PHRASE("Bursts over %s", BYTES_AT(view->result, "microburst_threshold_bytes")),
                 PATH("port", "start", "length", "peak", "marks", "drops", "flows, largest first"));
    for (size_t i = 0; i < listed; i++) {
        const json_t *burst = json_array_get(bursts, i);
        bool has_ended = json_is_true(json_object_get(burst, "ended"));
        listing_add(page,
                    PATH(WORDS_AT(burst, "port"), TIME_AT(burst, "start_ns"),
                         PHRASE("%s%s", TIME_AT(burst, "length_ns"), has_ended ? "" : ", unended"),
                         BYTES_AT(burst, "peak_bytes"), COUNT_AT(burst, "ecn_marks"),
                         COUNT_AT(burst, "drops"), name_flows(burst).text));
    }
    listing_close(page,
                  number_at(view->result, "microburst_count") > (double)listed
                      ? PHRASE("The highest %zu of %s; --json lists %zu.", listed,
                               COUNT_AT(view->result, "microburst_count"), json_array_size(bursts))
                      : NULL);
}

void microbursts_print(struct page *page)
{
    page_section(page, "Microbursts",
                 "A queue can fill and drain between two samples, so bursts are found frame by "
                 "frame. There is no longest one: a standing queue counts too.");
    FOR_EACH_VIEW (page, view)
        list_bursts(page, view);
}
