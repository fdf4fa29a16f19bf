/* The trees of switches that did an all-reduce. */
#include "report/listing.h"

static struct phrase work_of(const json_t *tree)
{
    const char *name = text_at(tree, "name");
    return phrase_of("%s: %s of %s",
                     name ? text_fitted(name, 80).text
                          : PHRASE("workload.%.0f", number_at(tree, "item")),
                     WORDS_AT(tree, "reduction"), WORDS_AT(tree, "datatype"));
}

static void list_trees(struct page *page, const struct view *view)
{
    const json_t *trees = json_object_get(view->result, "aggregation");
    size_t count = json_array_size(trees);
    if (!count)
        return;
    listing_open(page, view, "Trees",
                 PATH("root", "ranks", "switches", "elements checked", "wrong", "window",
                      "ranks resent", "switches resent", "work"));
    for (size_t i = 0; i < MIN(count, ROWS_LISTED); i++) {
        const json_t *tree = json_array_get(trees, i);
        listing_add(page, PATH(WORDS_AT(tree, "root"), COUNT_AT(tree, "ranks"),
                               COUNT_AT(tree, "switches"), COUNT_AT(tree, "checked_elements"),
                               COUNT_AT(tree, "wrong_elements"), BYTES_AT(tree, "window_bytes"),
                               BYTES_AT(tree, "retransmitted_bytes"),
                               BYTES_AT(tree, "switch_retransmitted_bytes"), work_of(tree).text));
    }
    listing_close(page, count > ROWS_LISTED
                            ? PHRASE("The first %d of %zu; --json has all.", ROWS_LISTED, count)
                            : NULL);
}

void aggregation_trees_print(struct page *page)
{
    page_section(page, "Aggregation in the switches",
                 "Switches did the arithmetic, and each rank checked every element that came back. "
                 "A rank may be one window ahead of its results.");
    FOR_EACH_VIEW (page, view)
        list_trees(page, view);
}
