/* The paths on which in-band telemetry met the deepest queues. */
#include <string.h>

#include "core/text.h"
#include "report/listing.h"

struct path {
    const json_t *flow, *entry, *deepest;
};

static double depth_of(const json_t *hop)
{
    return number_at(hop, "queue_max_bytes");
}

static struct path path_of(const json_t *flow, const json_t *entry)
{
    const json_t *hops = json_object_get(entry, "hops");
    struct path path = {flow, entry, json_array_get(hops, 0)};
    for (size_t i = 1; i < json_array_size(hops); i++)
        if (depth_of(json_array_get(hops, i)) > depth_of(path.deepest))
            path.deepest = json_array_get(hops, i);
    return path;
}

/* Deepest first, with a spare place at the end. Returns how many paths there are in all. */
static size_t find_deepest(const json_t *flows, struct path kept[ROWS_LISTED + 1])
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(flows); i++) {
        const json_t *paths = json_object_get(json_array_get(flows, i), "paths");
        for (size_t k = 0; k < json_array_size(paths); k++, count++) {
            struct path path = path_of(json_array_get(flows, i), json_array_get(paths, k));
            size_t place = MIN(count, ROWS_LISTED);
            for (; place && depth_of(kept[place - 1].deepest) < depth_of(path.deepest); place--)
                kept[place] = kept[place - 1];
            kept[place] = path;
        }
    }
    return count;
}

static struct phrase way_of(const struct path *path)
{
    const json_t *hops = json_object_get(path->entry, "hops");
    const char *from = text_at(path->flow, "from");
    struct phrase way = phrase_of("%s", from ? from : "a stranger");
    for (size_t i = 0; i < json_array_size(hops); i++) {
        struct phrase port = phrase_of("%s", WORDS_AT(json_array_get(hops, i), "port"));
        char *arrow = strstr(port.text, "->");
        if (arrow)
            *arrow = '\0';
        APPEND(way.text, " → %s", port.text);
    }
    APPEND(way.text, " → %s", WORDS_AT(path->flow, "to"));
    return way;
}

static void list_paths(struct page *page, const struct view *view)
{
    struct path paths[ROWS_LISTED + 1];
    size_t count = find_deepest(json_object_get(view->result, "telemetry"), paths);
    if (!count)
        return;
    listing_open(page, view, "Paths, by their deepest queue",
                 PATH("deepest at", "mean", "most", "port sent", "packets", "path"));
    for (const struct path *path = paths; path < paths + MIN(count, ROWS_LISTED); path++)
        listing_add(page, PATH(WORDS_AT(path->deepest, "port"),
                               BYTES_AT(path->deepest, "queue_mean_bytes"),
                               BYTES_AT(path->deepest, "queue_max_bytes"),
                               QUANTITY(AS_BPS, figure_at(path->deepest, "tx_bps")),
                               COUNT_AT(path->entry, "packets"), way_of(path).text));
    listing_close(page, count > ROWS_LISTED ? PHRASE("The deepest %d of %s; --json has all.",
                                                     ROWS_LISTED, QUANTITY(AS_COUNT, (double)count))
                                            : NULL);
}

void paths_print(struct page *page)
{
    page_section(page, "In-band telemetry",
                 "What switches wrote into the packets that asked. It knows nothing of a packet "
                 "that was dropped, or of the time between two that asked.");
    FOR_EACH_VIEW (page, view)
        list_paths(page, view);
}
