#include "telemetry/job_summary.h"

#include <string.h>

#include "core/list.h"
#include "core/util.h"
#include "telemetry/rows.h"

enum {
    FLOAT_BYTES = 4,
    BARRIERS_SHOWN = 5,
};

static void print_title(FILE *out, const json_t *entry)
{
    if (text_at(entry, "name"))
        print_plain(out, text_at(entry, "name"));
    else
        fprintf(out, "workload.%.0f", number_at(entry, "item"));
}

static bool is_one_of(const char *word, const char *const *words)
{
    while (*words && strcmp(word, *words) != 0)
        words++;
    return *words != NULL;
}

/* In the columns of nccl-tests, for the scripts that read those. Both halves show the one run. */
static void print_size(FILE *out, const json_t *entry)
{
    const char *op = text_at(entry, "op");
    double bytes = number_at(entry, "bytes");
    if (!json_is_number(json_object_get(entry, "time_ns"))) {
        fprintf(out, "# %10.0f  %s\n", bytes, text_at(entry, "status"));
        return;
    }
    bool is_divided = is_one_of(op, PATH("all-gather", "reduce-scatter", "all-to-all"));
    int64_t elements =
        (int64_t)bytes / FLOAT_BYTES / (is_divided ? (int64_t)number_at(entry, "ranks") : 1);
    fprintf(out, "%12.0f  %12ld  %8s  %6s  %6d", bytes, elements, "float",
            is_one_of(op, PATH("all-reduce", "reduce-scatter", "parameter-server")) ? "sum"
                                                                                    : "none",
            strcmp(op, "broadcast") == 0 ? 0 : -1);
    double microseconds = number_at(entry, "time_ns") / 1e3;
    for (int half = 0; half < 2; half++)
        fprintf(out, "  %7.*f  %6.2f  %6.2f  %6s",
                microseconds < 1e4   ? 2
                : microseconds < 1e5 ? 1
                                     : 0,
                microseconds, number_at(entry, "algbw_GBps"), number_at(entry, "busbw_GBps"),
                "N/A");
    fputc('\n', out);
}

static void print_sweep_head(FILE *out, const json_t *entry)
{
    fputs("# ", out);
    print_title(out, entry);
    fprintf(out, ": %s %s among %.0f ranks, in %.0f channel%s\n", text_at(entry, "algorithm"),
            text_at(entry, "op"), number_at(entry, "ranks"), number_at(entry, "channels"),
            number_at(entry, "channels") == 1 ? "" : "s");
    fprintf(out, "# %52s  %20s%9s  %21s\n", "", "out-of-place", "", "in-place");
    fprintf(out, "# %10s  %12s  %8s  %6s  %6s", "size", "count", "type", "redop", "root");
    for (int half = 0; half < 2; half++)
        fprintf(out, "  %7s  %6s  %6s  %6s", "time", "algbw", "busbw", "#wrong");
    fprintf(out, "\n# %10s  %12s  %24s", "(B)", "(elements)", "");
    for (int half = 0; half < 2; half++)
        fprintf(out, "  %7s  %6s  %6s%s", "(us)", "(GB/s)", "(GB/s)", half ? "\n" : "        ");
}

/* Returns the place after its last size. */
static size_t print_sweep(FILE *out, const json_t *sizes, size_t first)
{
    const json_t *last = json_array_get(sizes, first);
    double item = number_at(last, "item");
    double sum = 0;
    size_t end = first;
    print_sweep_head(out, last);
    for (; end < json_array_size(sizes) && number_at(json_array_get(sizes, end), "item") == item;
         end++) {
        print_size(out, last = json_array_get(sizes, end));
        sum += number_at(last, "busbw_GBps");
    }
    if (json_is_number(json_object_get(last, "time_ns")))
        fprintf(out, "# Avg bus bandwidth    : %g\n", sum / (double)(end - first));
    if (text_at(last, "link"))
        fprintf(out,
                "# At %s: link use %.1f %%, efficiency %.1f %%; %s finished last, and %s was %s\n",
                BYTES_TEXT(number_at(last, "bytes")), 100 * number_at(last, "link_use"),
                100 * number_at(last, "efficiency"), text_at(last, "host"), text_at(last, "link"),
                text_at(last, "link_was"));
    fputc('\n', out);
    return end;
}

enum style {
    AS_UNIT,
    AS_PER_CENT,
    AS_MONEY,
};

struct row {
    const char *label, *key, *subkey;
    enum unit unit;
    enum style style;
    bool hides_zero;
};

static const struct row training_rows[] = {
    {"  GPUs", "gpus"},
    {"  steps", "steps"},
    {"  steps lost to restarts", "lost_steps", .hides_zero = true},
    {"  completion time", "completion_ns", .unit = UNIT_TIME},
    {"  step, mean", "step_ns", "mean", UNIT_TIME},
    {"    compute", "compute_ns", .unit = UNIT_TIME},
    {"    stragglers and pipeline bubbles", "bubble_ns", .unit = UNIT_TIME, .hides_zero = true},
    {"    exposed communication", "exposed_communication_ns", .unit = UNIT_TIME},
    {"  step, p50", "step_ns", "p50", UNIT_TIME},
    {"  step, p99", "step_ns", "p99", UNIT_TIME},
    {"  waiting for checkpoints", "checkpoint_ns", .unit = UNIT_TIME, .hides_zero = true},
    {"  goodput", "goodput", .style = AS_PER_CENT},
    {"  MFU", "mfu", .style = AS_PER_CENT},
    {"  idle GPUs' cost, a step", "idle_cost_per_step", .style = AS_MONEY},
    {"  idle GPUs' cost, the whole run", "idle_cost_per_run", .style = AS_MONEY},
    {"  collectives a step", "collectives_per_step"},
    {"  sent a step, in scale-up domains", "scale_up_bytes", .unit = UNIT_BYTES,
     .hides_zero = true},
    {"  sent a step, on the network", "network_bytes", .unit = UNIT_BYTES},
    {"    within one leaf", "within_leaf", .style = AS_PER_CENT},
    {"    efficiency", "efficiency", .style = AS_PER_CENT},
    {"    link use", "link_use", .style = AS_PER_CENT},
    {0},
};

static const struct row inference_rows[] = {
    {"  requests", "requests"},
    {"  limit", "limit_ns", .unit = UNIT_TIME},
    {"  over the limit", "over_limit"},
    {"  latency, p50", "latency_ns", "p50", UNIT_TIME},
    {"  latency, p99", "latency_ns", "p99", UNIT_TIME},
    {"  latency, most", "latency_ns", "max", UNIT_TIME},
    {0},
};

static void print_rows(FILE *out, const json_t *entry, const struct row *rows)
{
    json_t *table = json_array();
    print_title(out, entry);
    fprintf(out, ": %s\n", text_at(entry, "status"));
    for (const struct row *row = rows; row->label; row++) {
        const json_t *value = look_up(entry, PATH(row->key, row->subkey));
        double number = json_number_value(value);
        char text[48];
        if (!json_is_number(value) || (row->hides_zero && number == 0))
            continue;
        if (row->style == AS_PER_CENT)
            snprintf(text, sizeof(text), "%.1f %%", 100 * number);
        else
            snprintf(text, sizeof(text), number < 100 ? "%.3g" : "%.0f", number);
        if (row->style == AS_UNIT)
            add_value(table_add_row(table, row->label), value, row->unit);
        else
            table_add_cell(table_add_row(table, row->label), text);
    }
    table_print(out, table);
}

int job_summary_slowest_first(const json_t *a, const json_t *b)
{
    ORDER_BY(number_at(b, "time_ns"), number_at(a, "time_ns"));
    ORDER_BY(number_at(a, "start_ns"), number_at(b, "start_ns"));
    return 0;
}

static void print_slowest_steps(FILE *out, const json_t *barriers)
{
    size_t count = json_array_size(barriers);
    struct shortlist slowest = {job_summary_slowest_first};
    for (size_t i = 0; i < count; i++)
        if (json_is_object(json_array_get(barriers, i)))
            shortlist_offer(&slowest, json_array_get(barriers, i));
    json_t *table =
        table_with_head(PATH("slowest steps", "took", "exposed", "last to finish", "slowest link"));
    for (size_t i = 0; i < MIN(slowest.count, BARRIERS_SHOWN); i++) {
        const json_t *barrier = slowest.rows[i];
        char text[128];
        json_t *row =
            table_add_row(table, unit_format(UNIT_COUNT, number_at(barrier, "step")).text);
        add_value(row, json_object_get(barrier, "time_ns"), UNIT_TIME);
        add_value(row, json_object_get(barrier, "exposed_communication_ns"), UNIT_TIME);
        snprintf(text, sizeof(text), "rank %.0f, %s", number_at(barrier, "rank"),
                 text_at(barrier, "host"));
        table_add_cell(row, text);
        if (text_at(barrier, "link"))
            snprintf(text, sizeof(text), "%s, %s", text_at(barrier, "link"),
                     text_at(barrier, "link_was"));
        table_add_cell(row, text_at(barrier, "link") ? text : "-");
    }
    print_list(out, table, count);
}

void job_summary_print(FILE *out, const json_t *result)
{
    const json_t *sizes = json_object_get(result, "collectives");
    const json_t *jobs = json_object_get(result, "jobs");
    const json_t *inference = json_object_get(result, "inference");
    for (size_t first = 0; first < json_array_size(sizes);)
        first = print_sweep(out, sizes, first);
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        print_rows(out, json_array_get(jobs, i), training_rows);
        print_slowest_steps(out, json_object_get(json_array_get(jobs, i), "barriers"));
        fputc('\n', out);
    }
    for (size_t i = 0; i < json_array_size(inference); i++) {
        print_rows(out, json_array_get(inference, i), inference_rows);
        fputc('\n', out);
    }
}
