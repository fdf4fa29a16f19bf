#include "telemetry/table.h"

#include <limits.h>
#include <stdbool.h>
#include <string.h>

#include "core/warning.h"

enum {
    GAP = 2 /* between columns */
};

json_t *table_add_row(json_t *table, const char *label)
{
    json_t *row = json_array();
    table_add_cell(row, label);
    json_array_append_new(table, row);
    return row;
}

void table_add_cell(json_t *row, const char *text)
{
    json_array_append_new(row, json_text(text));
}

/* Returns where the next one starts. Some terminals obey U+0080 to U+009F as well. */
static const char *print_character(FILE *out, const char *text)
{
    const unsigned char *bytes = (const unsigned char *)text;
    bool is_high_control = bytes[0] == 0xc2 && (bytes[1] & 0xe0) == 0x80;
    fputc(bytes[0] < ' ' || bytes[0] == 0x7f || is_high_control ? '?' : bytes[0], out);
    return text + 1 + is_high_control;
}

void print_plain(FILE *out, const char *text)
{
    while (*text)
        text = print_character(out, text);
}

void print_plain_lines(FILE *out, const char *text)
{
    bool line_is_open = true;
    while (*text) {
        text += text[0] == '\r' && text[1] == '\n';
        line_is_open = *text != '\n' && *text != '\r';
        if (line_is_open && *text != '\t') {
            text = print_character(out, text);
        } else {
            fputc(line_is_open ? '\t' : '\n', out);
            text++;
        }
    }
    if (line_is_open)
        fputc('\n', out);
}

void print_csv_text(FILE *file, const char *text)
{
    if (!text || !*text)
        return;
    fputs(strchr("=+-@\t\r", *text) ? "\"'" : "\"", file);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', file);
        fputc(*text, file);
    }
    fputc('"', file);
}

static int width_of(const json_t *cell)
{
    int width = 0;
    for (const char *at = json_string_value(cell); at && *at; at++)
        width += (*at & 0xc0) != 0x80; /* UTF-8 continuation bytes take no room */
    return width;
}

/* One for each column, and their number in `*count`. NULL if memory is short. */
static int *measure_columns(const json_t *table, size_t *count)
{
    *count = 1;
    for (size_t i = 0; i < json_array_size(table); i++)
        *count = MAX(*count, json_array_size(json_array_get(table, i)));
    int *widths = calloc(*count, sizeof(*widths));
    for (size_t i = 0; widths && i < json_array_size(table); i++)
        for (size_t column = 0; column < *count; column++)
            widths[column] =
                MAX(widths[column], width_of(json_array_get(json_array_get(table, i), column)));
    return widths;
}

size_t table_width(const json_t *table)
{
    size_t count;
    int *widths = measure_columns(table, &count);
    size_t width = 0;
    for (size_t column = 0; widths && column < count; column++)
        width += (size_t)widths[column] + (column ? GAP : 0);
    free(widths);
    return width;
}

static void print_columns(FILE *out, const json_t *table, const int *widths, size_t first,
                          size_t end)
{
    for (size_t i = 0; i < json_array_size(table); i++) {
        const json_t *row = json_array_get(table, i);
        int owed = widths[0] - width_of(json_array_get(row, 0));
        print_plain(out, json_string_value(json_array_get(row, 0)));
        for (size_t column = first; column < end && column < json_array_size(row); column++) {
            const json_t *cell = json_array_get(row, column);
            fprintf(out, "%*s", owed + GAP + widths[column] - width_of(cell), "");
            print_plain(out, json_string_value(cell));
            owed = 0;
        }
        fputc('\n', out);
    }
}

/* A part has two columns at least, or there would be nothing side by side. */
void table_print_folded(FILE *out, json_t *table, int width)
{
    size_t count;
    int *widths = measure_columns(table, &count);
    for (size_t first = 1, end = 0; widths && end < count; first = end) {
        int used = widths[0];
        for (end = first; end < count && (end < first + 2 || used + GAP + widths[end] <= width);
             end++)
            used += GAP + widths[end];
        if (first > 1)
            fputc('\n', out);
        print_columns(out, table, widths, first, end);
    }
    free(widths);
    json_decref(table);
}

void table_print(FILE *out, json_t *table)
{
    table_print_folded(out, table, INT_MAX);
}
