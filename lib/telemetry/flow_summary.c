#include "telemetry/flow_summary.h"

#include <string.h>

#include "core/util.h"
#include "telemetry/cells.h"

enum {
    ITEMS_SHOWN = 4
};

static struct label title_of(const json_t *item, size_t index)
{
    struct label title;
    if (text_at(item, "name"))
        snprintf(title.text, sizeof(title.text), "%s", text_at(item, "name"));
    else
        snprintf(title.text, sizeof(title.text), "workload.%zu (%s)", index, text_at(item, "kind"));
    return title;
}

static void add_item(json_t *table, const json_t *variants, const json_t *item, size_t index)
{
    char at[24];
    char label[96];
    snprintf(at, sizeof(at), "%zu", index);
    snprintf(label, sizeof(label), "%s: %s", title_of(item, index).text,
             json_object_get(item, "period_ns") ? "senders" : "flows complete");
    json_t *row = table_add_row(table, label);
    for (size_t i = 0; i < json_array_size(variants); i++) {
        const json_t *own = look_up(result_of(variants, i), PATH("workload", at));
        snprintf(label, sizeof(label), "%.0f of %.0f", number_at(own, "complete"),
                 number_at(own, "flows"));
        if (json_object_get(own, "period_ns"))
            snprintf(label, sizeof(label), "%.0f", number_at(own, "flows"));
        table_add_cell(row, json_object_get(own, "complete") ? label : "-");
    }
    add_figure(table, variants, "  within scale-up domains", PATH("workload", at, "scale_up_flows"),
               UNIT_COUNT);
    add_figure(table, variants, "  missed deadlines", PATH("workload", at, "missed_deadlines"),
               UNIT_COUNT);
    add_figure(table, variants, "  goodput", PATH("workload", at, "goodput_bps"), UNIT_RATE);
    if (!json_object_get(item, "by_size")) {
        add_figure(table, variants, "  took", PATH("workload", at, "time_ns"), UNIT_TIME);
        add_figure(table, variants, "  ideal", PATH("workload", at, "ideal_ns"), UNIT_TIME);
        add_figure(table, variants, "  fairness", PATH("workload", at, "fairness"), UNIT_SHARE);
        return;
    }
    add_figure(table, variants, "  load offered", PATH("workload", at, "offered_load"),
               UNIT_FACTOR);
    add_figure(table, variants, "  time, p50", PATH("workload", at, "fct_ns", "p50"), UNIT_TIME);
    add_figure(table, variants, "  time, p99", PATH("workload", at, "fct_ns", "p99"), UNIT_TIME);
    add_figure(table, variants, "  slowdown, p50", PATH("workload", at, "slowdown", "p50"),
               UNIT_FACTOR);
    add_figure(table, variants, "  slowdown, p99", PATH("workload", at, "slowdown", "p99"),
               UNIT_FACTOR);
}

/* The items from `first` on, as one. Senders that go on for ever have nothing to complete. */
static void add_other_items(json_t *table, const json_t *variants, size_t first, size_t count)
{
    char label[64];
    snprintf(label, sizeof(label), "and %zu more, which --json lists", count);
    table_add_row(table, label);
    json_t *row = table_add_row(table, "  their flows complete");
    for (size_t i = 0; i < json_array_size(variants); i++) {
        const json_t *items = json_object_get(result_of(variants, i), "workload");
        double complete = 0;
        double flows = 0;
        for (size_t k = first; k < json_array_size(items); k++) {
            const json_t *item = json_array_get(items, k);
            if (!json_object_get(item, "complete") || json_object_get(item, "period_ns"))
                continue;
            complete += number_at(item, "complete");
            flows += number_at(item, "flows");
        }
        snprintf(label, sizeof(label), "%.0f of %.0f", complete, flows);
        table_add_cell(row, flows > 0 ? label : "-");
    }
}

void flow_summary_add_items(json_t *table, const json_t *variants)
{
    const json_t *items = json_object_get(result_of(variants, 0), "workload");
    size_t count = 0;
    size_t next = 0;
    for (size_t i = 0; i < json_array_size(items); i++)
        if (json_object_get(json_array_get(items, i), "complete") && count++ < ITEMS_SHOWN) {
            add_item(table, variants, json_array_get(items, i), i);
            next = i + 1;
        }
    if (count > ITEMS_SHOWN)
        add_other_items(table, variants, next, count - ITEMS_SHOWN);
}

static const json_t *find_flow(const json_t *result, const json_t *like)
{
    const json_t *flows = json_object_get(result, "flows");
    for (size_t i = 0; i < json_array_size(flows); i++) {
        const json_t *flow = json_array_get(flows, i);
        if (json_equal(json_object_get(flow, "name"), json_object_get(like, "name")) &&
            json_equal(json_object_get(flow, "from"), json_object_get(like, "from")))
            return flow;
    }
    return NULL;
}

/* Raw flows have no figures as an item, so one that was given a name is followed by itself. */
void flow_summary_add_named(json_t *table, const json_t *variants)
{
    const json_t *flows = json_object_get(result_of(variants, 0), "flows");
    for (size_t i = 0, shown = 0; i < json_array_size(flows) && shown < ROWS_SHOWN; i++) {
        const json_t *flow = json_array_get(flows, i);
        if (!text_at(flow, "name") || strcmp(text_at(flow, "kind"), "raw") != 0)
            continue;
        char label[128];
        snprintf(label, sizeof(label), "%s (%s to %s) delivered", text_at(flow, "name"),
                 text_at(flow, "from"), text_at(flow, "to"));
        json_t *row = table_add_row(table, label);
        for (size_t k = 0; k < json_array_size(variants); k++)
            add_value(row,
                      json_object_get(find_flow(result_of(variants, k), flow), "delivered_bytes"),
                      UNIT_BYTES);
        shown++;
    }
}

static void print_sizes(FILE *out, const json_t *item, size_t index)
{
    const json_t *ranges = json_object_get(item, "by_size");
    char label[96];
    snprintf(label, sizeof(label), "%s by size", title_of(item, index).text);
    json_t *table = table_with_head(
        PATH(label, "flows", "unfinished", "time p50", "p95", "p99", "slowdown p50", "p95", "p99"));
    for (size_t i = 0; i < json_array_size(ranges); i++) {
        const json_t *range = json_array_get(ranges, i);
        snprintf(label, sizeof(label), "up to %s", BYTES_TEXT(number_at(range, "max_bytes")));
        json_t *row = table_add_row(table, label);
        add_value(row, json_object_get(range, "measured"), UNIT_COUNT);
        add_value(row, json_object_get(range, "unfinished"), UNIT_COUNT);
        for (int slowdown = 0; slowdown <= 1; slowdown++)
            for (const char *const *rank = PATH("p50", "p95", "p99"); *rank; rank++)
                add_value(row, look_up(range, PATH(slowdown ? "slowdown" : "fct_ns", *rank)),
                          slowdown ? UNIT_FACTOR : UNIT_TIME);
    }
    print_list(out, table, 0);
}

/* The switches between its first and its last; of several paths, how many differ. */
static void add_way(json_t *row, const json_t *paths)
{
    const json_t *first = json_array_get(paths, 0);
    size_t different = 0;
    for (size_t i = 0; i < json_array_size(paths); i++) {
        size_t same = 0;
        while (!json_equal(json_array_get(paths, same), json_array_get(paths, i)))
            same++;
        different += same == i;
    }
    char text[64] = "-";
    if (different > 1)
        snprintf(text, sizeof(text), "%zu paths", different);
    for (size_t i = 1, used = 0; different == 1 && i + 1 < json_array_size(first); i++) {
        snprintf(text + used, sizeof(text) - used, "%s%s", used ? " " : "",
                 json_string_value(json_array_get(first, i)));
        used = strlen(text);
    }
    table_add_cell(row, text);
}

static void add_flow(json_t *table, const json_t *flow, bool with_way)
{
    const char *name = text_at(flow, "name");
    char label[96];
    snprintf(label, sizeof(label), "%s to %s %s", text_at(flow, "from"), text_at(flow, "to"),
             name ? name : "");
    json_t *row = table_add_row(table, label);
    add_value(row, json_object_get(flow, "bytes"), UNIT_BYTES);
    add_value(row, json_object_get(flow, "delivered_bytes"), UNIT_BYTES);
    add_value(row, json_object_get(flow, "retransmitted_bytes"), UNIT_BYTES);
    add_value(row, json_object_get(flow, "fct_ns"), UNIT_TIME);
    add_value(row, json_object_get(flow, "ideal_ns"), UNIT_TIME);
    add_value(row, json_object_get(flow, "slowdown"), UNIT_FACTOR);
    add_value(row, json_object_get(flow, text_at(flow, "error") ? "error" : "status"), UNIT_COUNT);
    if (with_way)
        add_way(row, json_object_get(flow, "paths"));
}

void flow_summary_print(FILE *out, const json_t *result)
{
    const json_t *items = json_object_get(result, "workload");
    const json_t *flows = json_object_get(result, "flows");
    for (size_t i = 0; i < json_array_size(items); i++)
        print_sizes(out, json_array_get(items, i), i);

    json_t *table = table_with_head(
        PATH("flow", "size", "delivered", "resent", "took", "ideal", "slowdown", "status"));
    bool with_ways = false;
    for (size_t i = 0; i < json_array_size(flows); i++)
        with_ways |= json_object_get(json_array_get(flows, i), "paths") != NULL;
    if (with_ways)
        table_add_cell(json_array_get(table, 0), "by way of");
    for (const char *const *status = PATH("failed", "stalled", "skipped", "stopped", "complete");
         *status; status++)
        for (size_t i = 0; i < json_array_size(flows) && json_array_size(table) <= ROWS_SHOWN; i++)
            if (json_is_object(json_array_get(flows, i)) &&
                strcmp(text_at(json_array_get(flows, i), "status"), *status) == 0)
                add_flow(table, json_array_get(flows, i), with_ways);
    print_list(out, table, json_array_size(flows));
}
