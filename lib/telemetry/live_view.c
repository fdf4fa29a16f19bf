#include "telemetry/live_view.h"

#include "core/list.h"
#include "core/text.h"
#include "core/time.h"
#include "telemetry/cells.h"
#include "telemetry/metrics.h"

enum {
    MOST_COLUMNS = 10,
    HEAD_LINES = 2,
    TABLE_LINES = 2, /* a gap and the titles */
    PAGE_WIDTH = 120,
};

enum treatment {
    AS_IT_IS,
    A_SECOND,
    BITS_A_SECOND,
    SHARE_OF_TIME,
    SHARE_OF_RATE,
};

struct column {
    const char *title, *key;
    enum treatment treatment;
    enum unit unit;
    int rank;  /* rows are ordered by the column ranked 1, then 2, and so on */
    int spare; /* where the window is narrow, the highest goes first */
};

struct layout {
    enum subject subject;
    const char *title;
    struct column columns[MOST_COLUMNS];
};

/* clang-format off */
static const struct layout layouts[VIEWS] = {
    [VIEW_PORTS] = {SUBJECT_PORTS, "port", {
        {"sending", "tx_bytes", BITS_A_SECOND, UNIT_RATE, 4, .spare = 2},
        {"use", "tx_bytes", SHARE_OF_RATE},
        {"queue", "queue_bytes", AS_IT_IS, UNIT_BYTES, 2},
        {"paused", "paused_ns", SHARE_OF_TIME, .rank = 3},
        {"drops/s", "drops", A_SECOND, .rank = 1},
        {"marks/s", "ecn_marks", A_SECOND},
        {"XOFF/s", "pause_frames", A_SECOND},
        {"bursts", "microbursts"},
        {"last burst", "last_microburst_bytes", AS_IT_IS, UNIT_BYTES, .spare = 1}}},
    [VIEW_QUEUES] = {SUBJECT_QUEUES, "queue", {
        {"sending", "tx_bytes", BITS_A_SECOND, UNIT_RATE, 3},
        {"holds", "bytes", AS_IT_IS, UNIT_BYTES, 1},
        {"most ever", "max_bytes", AS_IT_IS, UNIT_BYTES},
        {"paused", "paused_ns", SHARE_OF_TIME, .rank = 2},
        {"marks/s", "ecn_marks", A_SECOND}}},
    [VIEW_DROPS] = {SUBJECT_DROPS, "lost at", {
        {"drops/s", "drops", A_SECOND, .rank = 1},
        {"in all", "drops", .rank = 2}}},
    [VIEW_QUEUE_PAIRS] = {SUBJECT_QUEUE_PAIRS, "queue pair", {
        {"goodput", "sent_bytes", BITS_A_SECOND, UNIT_RATE, 2},
        {"allowed", "rate_bps", AS_IT_IS, UNIT_RATE},
        {"in flight", "in_flight_bytes", AS_IT_IS, UNIT_BYTES, 3},
        {"RTT", "rtt_ns", AS_IT_IS, UNIT_TIME, .spare = 1},
        {"resending", "retransmitted_bytes", BITS_A_SECOND, UNIT_RATE, 1},
        {"all timeouts", "timeouts"}}},
};

static const struct column headline[MOST_COLUMNS] = {
    {"goodput", "delivered_bytes", BITS_A_SECOND, UNIT_RATE},
    {"drops/s", "drops", A_SECOND},
    {"marks/s", "ecn_marks", A_SECOND},
    {"CNPs/s", "cnps", A_SECOND, .spare = 3},
    {"XOFF/s", "pause_frames", A_SECOND},
    {"NAKs/s", "naks", A_SECOND, .spare = 2},
    {"all timeouts", "timeouts", .spare = 1},
    {"late", "late_ns", SHARE_OF_TIME},
    {"lost outside", "outside_drops"},
};
/* clang-format on */

struct line {
    const json_t *row;
    size_t place;
    double values[MOST_COLUMNS], order[MOST_COLUMNS];
};

static double value_of(const struct column *column, const json_t *before, const json_t *after,
                       double seconds)
{
    double now = number_at(after, column->key);
    double rate = seconds > 0 ? MAX(now - number_at(before, column->key), 0) / seconds : 0;
    switch (column->treatment) {
    case A_SECOND:
        return rate;
    case BITS_A_SECOND:
        return 8 * rate;
    case SHARE_OF_TIME:
        return MIN(rate / 1e9, 1);
    case SHARE_OF_RATE:
        return MIN(8 * rate / number_at(after, "rate_bps"), 1);
    default:
        return column->unit == UNIT_TIME ? now * NANOSECOND : now;
    }
}

static void add_cell(json_t *row, const struct column *column, double value)
{
    struct label text = unit_format(column->unit, column->unit == UNIT_COUNT ? ceil(value) : value);
    if (column->treatment == SHARE_OF_TIME || column->treatment == SHARE_OF_RATE)
        snprintf(text.text, sizeof(text.text), "%.1f %%", 100 * value);
    table_add_cell(row, text.text);
}

/* Such as "s0->h0 3", or "h1 256 -> h0 257". */
static struct phrase name_of(enum subject subject, const json_t *row)
{
    struct phrase name = {""};
    for (size_t i = 0; i < label_count(subject); i++) {
        const json_t *label = json_object_get(row, subjects[subject].labels[i].name);
        APPEND(name.text, "%s", i == 2 ? " -> " : i ? " " : "");
        if (json_is_string(label))
            APPEND(name.text, "%s", json_string_value(label));
        else
            APPEND(name.text, "%lld", json_integer_value(label));
    }
    return name;
}

static int most_troubled_first(const void *left, const void *right)
{
    const struct line *a = left;
    const struct line *b = right;
    for (size_t rank = 1; rank < MOST_COLUMNS; rank++)
        ORDER_BY(b->order[rank], a->order[rank]);
    ORDER_BY(a->place, b->place);
    return 0;
}

static struct list make_lines(const struct layout *layout, const json_t *before,
                              const json_t *after, double seconds)
{
    const json_t *rows = json_object_get(before, subjects[layout->subject].name);
    json_t *earlier = json_object();
    for (size_t i = 0; i < json_array_size(rows); i++)
        json_object_set(earlier, name_of(layout->subject, json_array_get(rows, i)).text,
                        json_array_get(rows, i));
    struct list lines = {0};
    rows = json_object_get(after, subjects[layout->subject].name);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        struct line *line = list_extend(&lines, sizeof(*line));
        if (!line)
            break;
        *line = (struct line){json_array_get(rows, i), i};
        const json_t *was = json_object_get(earlier, name_of(layout->subject, line->row).text);
        /* The list is capped, so one that is new to it may have been sending for long. */
        if (before && !was && layout->subject == SUBJECT_QUEUE_PAIRS)
            was = line->row;
        for (size_t at = 0; layout->columns[at].title; at++)
            line->order[layout->columns[at].rank] = line->values[at] =
                value_of(&layout->columns[at], was, line->row, seconds);
    }
    json_decref(earlier);
    list_sort(&lines, sizeof(struct line), most_troubled_first);
    return lines;
}

/* Takes the table. Columns go whole, since a number that was cut would be another number. */
static void print_fitted(FILE *out, json_t *table, const struct column *columns, size_t width)
{
    const struct column *kept[MOST_COLUMNS];
    size_t count = 0;
    for (; columns[count].title; count++)
        kept[count] = &columns[count];
    for (; count && table_width(table) > width; count--) {
        size_t going = count - 1;
        for (size_t at = 0; at < count; at++)
            going = kept[at]->spare > kept[going]->spare ? at : going;
        for (size_t at = going; at + 1 < count; at++)
            kept[at] = kept[at + 1];
        for (size_t row = 0; row < json_array_size(table); row++)
            json_array_remove(json_array_get(table, row), going + 1);
        if (!columns[count].title)
            table_add_cell(json_array_get(table, 0), ">");
    }
    table_print(out, table);
}

static void print_lines(FILE *out, const struct layout *layout, const struct list *lines,
                        size_t shown, size_t width)
{
    struct phrase title = {""};
    APPEND(title.text, "%s", layout->title);
    if (shown < lines->count)
        APPEND(title.text, " (%zu of %zu)", shown, lines->count);
    json_t *table = json_array();
    json_t *head = table_add_row(table, title.text);
    for (size_t at = 0; layout->columns[at].title; at++)
        table_add_cell(head, layout->columns[at].title);
    for (size_t i = 0; i < shown; i++) {
        const struct line *line = (const struct line *)lines->items + i;
        json_t *row = table_add_row(table, name_of(layout->subject, line->row).text);
        for (size_t at = 0; layout->columns[at].title; at++)
            if (layout->columns[at].treatment == SHARE_OF_RATE && number_at(line->row, "down"))
                table_add_cell(row, "down");
            else
                add_cell(row, &layout->columns[at], line->values[at]);
    }
    fputc('\n', out);
    print_fitted(out, table, layout->columns, width);
}

static void print_headline(FILE *out, const json_t *before, const json_t *after, double seconds,
                           size_t width)
{
    json_t *table = json_array();
    json_t *titles = table_add_row(table, "model time");
    json_t *values = table_add_row(table, TIME_TEXT(number_at(after, "time_ns") * NANOSECOND));
    for (size_t i = 0; headline[i].title; i++) {
        table_add_cell(titles, headline[i].title);
        add_cell(values, &headline[i], value_of(&headline[i], before, after, seconds));
    }
    print_fitted(out, table, headline, width);
}

void live_view_print(FILE *out, const json_t *before, const json_t *after, enum view view,
                     struct window window)
{
    const json_t *was = json_object_get(before, "totals");
    const json_t *totals = json_object_get(after, "totals");
    double seconds = (number_at(totals, "time_ns") - number_at(was, "time_ns")) / 1e9;
    struct list lines[VIEWS] = {0};
    size_t shown[VIEWS] = {0};
    for (enum view each = 0; each < VIEWS; each++)
        if (view == each || view == VIEW_ALL)
            lines[each] = make_lines(&layouts[each], before, after, seconds);
    /* The tables take turns at the room. */
    size_t used = HEAD_LINES;
    for (size_t round = 0, was_used = 0; was_used != used; round++) {
        was_used = used;
        for (enum view each = 0; each < VIEWS; each++) {
            size_t wanted = round ? 1 : 1 + TABLE_LINES;
            if (shown[each] == round && round < lines[each].count &&
                used + wanted <= window.height) {
                shown[each]++;
                used += wanted;
            }
        }
    }
    print_headline(out, was, totals, seconds, window.width);
    for (enum view each = 0; each < VIEWS; each++) {
        if (shown[each] || view == each)
            print_lines(out, &layouts[each], &lines[each], shown[each], window.width);
        free(lines[each].items);
    }
}

void live_view_print_counters(FILE *out, const json_t *reading)
{
    const json_t *totals = json_object_get(reading, "totals");
    json_t *table = json_array();
    for (size_t i = 0; i < subjects[SUBJECT_TOTALS].metric_count; i++) {
        const char *name = metric_of(SUBJECT_TOTALS, i).name;
        add_value(table_add_row(table, name), json_object_get(totals, name), UNIT_COUNT);
    }
    table_print(out, table);
    for (enum subject subject = SUBJECT_TOTALS + 1; subject < SUBJECTS; subject++) {
        const json_t *rows = json_object_get(reading, subjects[subject].name);
        if (!json_array_size(rows))
            continue;
        table = table_with_head(PATH(subjects[subject].name));
        for (size_t i = 0; i < json_array_size(rows); i++)
            table_add_row(table, name_of(subject, json_array_get(rows, i)).text);
        for (size_t at = 0; at < subjects[subject].metric_count; at++) {
            const char *name = metric_of(subject, at).name;
            table_add_cell(json_array_get(table, 0), name);
            for (size_t i = 0; i < json_array_size(rows); i++)
                add_value(json_array_get(table, i + 1),
                          json_object_get(json_array_get(rows, i), name), UNIT_COUNT);
        }
        fputc('\n', out);
        table_print_folded(out, table, PAGE_WIDTH);
    }
}
