#include "telemetry/reading_text.h"

#include <string.h>

struct metric_name {
    char text[96];
    bool is_time;
};

struct direction_name reading_label(const struct reading *reading, enum subject subject,
                                    const struct reading_row *row, size_t label)
{
    const struct scenario *scenario = reading->scenario;
    enum label_kind kind = subjects[subject].labels[label].kind;
    uint32_t number = row->labels[label];
    struct direction_name name;
    if (kind == LABEL_DIRECTION)
        return scenario_direction_name(scenario, number);
    if (kind == LABEL_NUMBER)
        snprintf(name.text, sizeof(name.text), "%u", number);
    else
        snprintf(name.text, sizeof(name.text), "%s",
                 kind == LABEL_REASON
                     ? drop_descriptions[number].name
                     : scenario_node_name(scenario, (struct node_id){kind == LABEL_HOST, number}));
    return name;
}

static json_t *row_json(const struct reading *reading, enum subject subject, size_t index)
{
    const struct subject_description *about = &subjects[subject];
    const struct reading_row *row = reading_row(reading, subject, index);
    json_t *entry = json_object();
    for (size_t i = 0; i < label_count(subject); i++)
        json_object_set_new(entry, about->labels[i].name,
                            about->labels[i].kind == LABEL_NUMBER
                                ? json_integer(row->labels[i])
                                : json_string(reading_label(reading, subject, row, i).text));
    for (size_t i = 0; i < about->metric_count; i++)
        json_object_set_new(entry, metric_of(subject, i).name,
                            row->values[i] == NO_VALUE ? json_null()
                                                       : json_integer((json_int_t)row->values[i]));
    return entry;
}

json_t *reading_json(const struct reading *reading)
{
    json_t *document = json_pack("{so}", "totals", row_json(reading, SUBJECT_TOTALS, 0));
    for (int subject = SUBJECT_TOTALS + 1; subject < SUBJECTS; subject++) {
        json_t *rows = json_array();
        for (size_t i = 0; i < reading->rows[subject].count; i++)
            json_array_append_new(rows, row_json(reading, subject, i));
        json_object_set_new(document, subjects[subject].name, rows);
    }
    return document;
}

/* Prometheus wants seconds, and `_total` on what only grows. */
static struct metric_name name_for_prometheus(enum subject subject, struct metric metric)
{
    size_t length = strlen(metric.name);
    struct metric_name name = {.is_time = strcmp(metric.name + length - 3, "_ns") == 0};
    snprintf(name.text, sizeof(name.text), "rocelab_%s%.*s%s%s", subjects[subject].prefix,
             (int)length - (name.is_time ? 3 : 0), metric.name, name.is_time ? "_seconds" : "",
             metric.is_gauge ? "" : "_total");
    return name;
}

/* Nodes' names have no character that would need escaping. */
static void print_sample(FILE *out, const struct reading *reading, enum subject subject,
                         const struct reading_row *row, const struct metric_name *name,
                         uint64_t value)
{
    size_t labels = label_count(subject);
    fputs(name->text, out);
    for (size_t i = 0; i < labels; i++)
        fprintf(out, "%c%s=\"%s\"%s", i ? ',' : '{', subjects[subject].labels[i].name,
                reading_label(reading, subject, row, i).text, i + 1 == labels ? "}" : "");
    if (name->is_time)
        fprintf(out, " %lu.%09lu\n", value / 1000000000, value % 1000000000);
    else
        fprintf(out, " %lu\n", value);
}

void reading_print_prometheus(FILE *out, const struct reading *reading)
{
    for (int subject = 0; subject < SUBJECTS; subject++) {
        size_t rows = subjects[subject].prefix ? reading->rows[subject].count : 0;
        for (size_t at = 0; rows && at < subjects[subject].metric_count; at++) {
            struct metric metric = metric_of(subject, at);
            struct metric_name name = name_for_prometheus(subject, metric);
            fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name.text, metric.meaning, name.text,
                    metric.is_gauge ? "gauge" : "counter");
            for (size_t i = 0; i < rows; i++) {
                const struct reading_row *row = reading_row(reading, subject, i);
                if (row->values[at] != NO_VALUE)
                    print_sample(out, reading, subject, row, &name, row->values[at]);
            }
        }
    }
}

void reading_print_reference(FILE *out)
{
    fputs(
        "# Metrics\n\nMade by `rocelab reference metrics`. [Watching a run](watching.md) says how "
        "to read them.\n",
        out);
    for (int subject = 0; subject < SUBJECTS; subject++) {
        const struct subject_description *about = &subjects[subject];
        fprintf(out, "\n## `%s`: %s\n\n", about->name, about->meaning);
        for (size_t i = 0; i < label_count(subject); i++)
            fprintf(out, "%s`%s`%s", i ? ", " : "Labels: ", about->labels[i].name,
                    i + 1 == label_count(subject) ? ".\n\n" : "");
        fputs("| Field | In Prometheus | Meaning |\n|---|---|---|\n", out);
        for (size_t i = 0; i < about->metric_count; i++) {
            struct metric metric = metric_of(subject, i);
            fprintf(out, "| `%s` | ", metric.name);
            if (about->prefix)
                fprintf(out, "`%s` ", name_for_prometheus(subject, metric).text);
            fprintf(out, "| %s |\n", metric.meaning);
        }
    }
}
