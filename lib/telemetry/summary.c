#include "telemetry/summary.h"

#include <stdbool.h>
#include <string.h>

#include "core/drop.h"
#include "telemetry/aggregation_results.h"
#include "telemetry/burst_results.h"
#include "telemetry/cells.h"
#include "telemetry/command_summary.h"
#include "telemetry/controller_results.h"
#include "telemetry/edge_summary.h"
#include "telemetry/flow_summary.h"
#include "telemetry/job_summary.h"
#include "telemetry/path_results.h"
#include "telemetry/pause_summary.h"
#include "telemetry/route_results.h"
#include "telemetry/rows.h"
#include "telemetry/totals.h"
#include "telemetry/uplinks.h"
#include "telemetry/watermarks.h"

static void add_totals(json_t *table, const json_t *variants)
{
    for (int total = 0; total < TOTALS; total++) {
        const struct total_description *about = &total_descriptions[total];
        add_figure(table, variants, about->label, PATH("totals", about->name), about->unit);
        for (int reason = 0; total == TOTAL_DROPS && reason < DROP_FIRST_OUTSIDE; reason++) {
            char label[40];
            snprintf(label, sizeof(label), "  %s", drop_descriptions[reason].name);
            add_figure(table, variants, label, PATH("drops", drop_descriptions[reason].name),
                       UNIT_COUNT);
        }
    }
}

static void add_program_figures(json_t *table, const json_t *variants)
{
    json_t *names = json_object();
    for (size_t i = 0; i < json_array_size(variants); i++)
        json_object_update(names,
                           (json_t *)look_up(result_of(variants, i), PATH("program", "figures")));
    for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at)) {
        const char *name = json_object_iter_key(at);
        add_figure(table, variants, name, PATH("program", "figures", name), UNIT_COUNT);
    }
    json_decref(names);
}

static const json_t *verdict_on(const json_t *result, const char *path)
{
    const json_t *verdicts = json_object_get(result, "expect");
    for (size_t i = 0; i < json_array_size(verdicts); i++)
        if (strcmp(text_at(json_array_get(verdicts, i), "path"), path) == 0)
            return json_object_get(json_array_get(verdicts, i), "ok");
    return NULL;
}

/* Variants may differ in what they expect. */
static void add_expectations(json_t *table, const json_t *variants)
{
    json_t *paths = json_object();
    for (size_t i = 0; i < json_array_size(variants); i++) {
        const json_t *verdicts = json_object_get(result_of(variants, i), "expect");
        for (size_t k = 0; k < json_array_size(verdicts); k++)
            json_object_set_new(paths, text_at(json_array_get(verdicts, k), "path"), json_null());
    }
    for (void *at = json_object_iter(paths); at; at = json_object_iter_next(paths, at)) {
        char label[128];
        snprintf(label, sizeof(label), "as expected: %s", json_object_iter_key(at));
        json_t *row = table_add_row(table, label);
        for (size_t i = 0; i < json_array_size(variants); i++)
            add_value(row, verdict_on(result_of(variants, i), json_object_iter_key(at)),
                      UNIT_COUNT);
    }
    json_decref(paths);
}

static void add_deepest_queue(json_t *table, const json_t *variants, const char *label,
                              const char *key)
{
    json_t *row = table_add_row(table, label);
    for (size_t i = 0; i < json_array_size(variants); i++) {
        const json_t *ports = json_object_get(result_of(variants, i), "ports");
        double deepest = 0;
        for (size_t k = 0; k < json_array_size(ports); k++)
            if (json_object_get(json_array_get(ports, k), "queues")) /* a switch's */
                deepest = MAX(deepest, number_at(json_array_get(ports, k), key));
        table_add_cell(row, BYTES_TEXT(deepest));
    }
}

void summary_add_rows(json_t *table, const json_t *variants, bool with_names)
{
    add_figure(table, variants, "status", PATH("status"), UNIT_COUNT);
    add_figure(table, variants, "model time", PATH("time_ns"), UNIT_TIME);
    add_totals(table, variants);
    if (with_names) {
        add_deepest_queue(table, variants, "deepest queue, median", "queue_p50_bytes");
        add_deepest_queue(table, variants, "deepest queue, p95", "queue_p95_bytes");
    }
    flow_summary_add_items(table, variants);
    if (with_names) {
        uplinks_add_rows(table, variants);
        flow_summary_add_named(table, variants);
        command_summary_add_rows(table, variants);
    }
    edge_summary_add_rows(table, variants);
    if (with_names)
        pause_summary_add_rows(table, variants);
    add_figure(table, variants, "dilation", PATH("fidelity", "dilation"), UNIT_COUNT);
    add_figure(table, variants, "workers", PATH("fidelity", "workers"), UNIT_COUNT);
    add_figure(table, variants, "faithful", PATH("fidelity", "faithful"), UNIT_COUNT);
    add_figure(table, variants, "  worst lateness", PATH("fidelity", "max_late_ns"), UNIT_TIME);
    add_figure(table, variants, "  late limit", PATH("fidelity", "late_limit_ns"), UNIT_TIME);
    add_figure(table, variants, "  lost outside the model", PATH("fidelity", "outside_drops"),
               UNIT_COUNT);
    add_figure(table, variants, "program's exit status", PATH("program", "exit"), UNIT_COUNT);
    add_program_figures(table, variants);
    add_expectations(table, variants);
}

static double drops_of(const json_t *port)
{
    json_t *reasons = json_object_get(port, "drops");
    double drops = 0;
    for (void *at = json_object_iter(reasons); at; at = json_object_iter_next(reasons, at))
        drops += json_number_value(json_object_iter_value(at));
    return drops;
}

static void add_port(json_t *table, const json_t *port, double nanoseconds)
{
    char use[16];
    double capacity = number_at(port, "rate_bps") / 8e9 * MAX(nanoseconds, 1);
    /* A frame counts when it starts, so a run that was stopped can seem a shade over full. */
    snprintf(use, sizeof(use), "%.1f %%", MIN(100, 100 * number_at(port, "tx_bytes") / capacity));
    json_t *row = table_add_row(table, text_at(port, "name"));
    add_value(row, json_object_get(port, "tx_bytes"), UNIT_BYTES);
    table_add_cell(row, use);
    add_value(row, json_object_get(port, "queue_p95_bytes"), UNIT_BYTES);
    add_value(row, json_object_get(port, "queue_max_bytes"), UNIT_BYTES);
    table_add_cell(row, unit_format(UNIT_COUNT, drops_of(port)).text);
    add_value(row, json_object_get(port, "ecn_marks"), UNIT_COUNT);
    add_value(row, json_object_get(port, "pause_frames"), UNIT_COUNT);
    add_value(row, json_object_get(port, "paused_ns"), UNIT_TIME);
}

/* Drops first, then deep queues, then plain traffic. */
static int most_troubled_first(const json_t *a, const json_t *b)
{
    double differences[] = {drops_of(b) - drops_of(a),
                            number_at(b, "queue_max_bytes") - number_at(a, "queue_max_bytes"),
                            number_at(b, "tx_bytes") - number_at(a, "tx_bytes")};
    for (size_t i = 0; i < COUNT_OF(differences); i++)
        if (differences[i] != 0)
            return differences[i] > 0 ? 1 : -1;
    return strverscmp(text_at(a, "name"), text_at(b, "name"));
}

static void print_ports(FILE *out, const json_t *result)
{
    const json_t *ports = json_object_get(result, "ports");
    struct shortlist worst = {most_troubled_first};
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(ports); i++) {
        const json_t *port = json_array_get(ports, i);
        if (number_at(port, "tx_bytes") || drops_of(port)) {
            shortlist_offer(&worst, port);
            count++;
        }
    }

    json_t *table = table_with_head(PATH("port", "sent", "use", "queue p95", "queue max", "drops",
                                         "marks", "XOFF sent", "paused"));
    for (size_t i = 0; i < worst.count; i++)
        add_port(table, worst.rows[i], number_at(result, "time_ns"));
    print_list(out, table, count);
}

static void print_disturbances(FILE *out, const json_t *ports)
{
    const char *const *columns =
        PATH("link", "corrupted", "duplicated", "reordered", "marked", "delayed");
    json_t *table = table_with_head(columns);
    for (size_t i = 0; i < json_array_size(ports); i++) {
        const json_t *port = json_array_get(ports, i);
        double disturbed = 0;
        for (const char *const *column = columns + 1; *column; column++)
            disturbed += number_at(port, *column);
        if (!disturbed)
            continue;
        json_t *row = table_add_row(table, text_at(port, "name"));
        for (const char *const *column = columns + 1; *column; column++)
            add_value(row, json_object_get(port, *column), UNIT_COUNT);
    }
    print_list(out, table, 0);
}

static void print_changes(FILE *out, const json_t *result)
{
    const json_t *changes = json_object_get(result, "changes");
    size_t shown = MIN(json_array_size(changes), ROWS_SHOWN);
    for (size_t i = 0; i < shown; i++) {
        const json_t *change = json_array_get(changes, i);
        fprintf(out, "%sat %s: ", i ? "" : "\n",
                TIME_TEXT(number_at(change, "time_ns") * NANOSECOND));
        print_plain_lines(out, text_at(change, "what"));
    }
    if (number_at(result, "change_count") > (double)shown)
        fprintf(out, "and %.0f more changes: see --json\n",
                number_at(result, "change_count") - (double)shown);
}

static void print_note(FILE *out, const char *kind, const char *variant, const char *where,
                       const char *message)
{
    const char *parts[] = {kind, variant, where};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i]) {
            print_plain(out, parts[i]);
            fputs(": ", out);
        }
    }
    print_plain(out, message);
    fputc('\n', out);
}

/* A large fabric can earn the same warning on each of a thousand switches. */
void summary_print_warnings(FILE *out, const json_t *warnings, const char *variant)
{
    const json_int_t most_alike = 4;
    json_t *counts = json_object();
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        const json_t *warning = json_array_get(warnings, i);
        json_int_t count = json_integer_value(json_object_get(counts, text_at(warning, "code")));
        json_object_set_new(counts, text_at(warning, "code"), json_integer(count + 1));
        if (count < most_alike)
            print_note(out, "warning", variant, text_at(warning, "where"),
                       text_at(warning, "message"));
    }
    for (void *at = json_object_iter(counts); at; at = json_object_iter_next(counts, at)) {
        json_int_t hidden = json_integer_value(json_object_iter_value(at)) - most_alike;
        char message[64];
        snprintf(message, sizeof(message), "%lld more of this kind; --json lists all", hidden);
        if (hidden > 0)
            print_note(out, "warning", variant, json_object_iter_key(at), message);
    }
    json_decref(counts);
}

void summary_print_notes(FILE *out, const json_t *result, const char *variant)
{
    const json_t *warnings = json_object_get(result, "warnings");
    const json_t *reasons = look_up(result, PATH("fidelity", "reasons"));
    if (json_array_size(warnings) || json_array_size(reasons))
        fputc('\n', out);
    summary_print_warnings(out, warnings, variant);
    for (size_t i = 0; i < json_array_size(reasons); i++)
        print_note(out, "not faithful", variant, NULL,
                   json_string_value(json_array_get(reasons, i)));
}

void summary_print_result(FILE *out, const json_t *result)
{
    json_t *alone = json_pack("[{sO}]", "result", result);
    command_summary_print(out, result);
    job_summary_print(out, result);
    json_t *table = json_array();
    summary_add_rows(table, alone, false);
    table_print(out, table);
    json_decref(alone);
    print_ports(out, result);
    watermarks_print(out, result);
    burst_summary_print(out, result);
    print_disturbances(out, json_object_get(result, "ports"));
    uplinks_print(out, result);
    route_summary_print(out, result);
    flow_summary_print(out, result);
    aggregation_print(out, result);
    controller_print(out, result);
    path_summary_print(out, result);
    pause_summary_print(out, result);
    print_changes(out, result);
    summary_print_notes(out, result, NULL);
}
