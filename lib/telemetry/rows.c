#include "telemetry/rows.h"

#include <string.h>

#define INDENT 2
#define FORMAT (JSON_INDENT(INDENT) | JSON_REAL_PRECISION(15) | JSON_ENCODE_ANY)

/* Begins a row's text. UTF-8 has no such byte, so no other string can be taken for a row. */
static const char row_mark = '\xff';

void rows_append(json_t *list, json_t *row, enum row_form form)
{
    char text[4096];
    size_t length = form == ROWS_FOR_JSON ? json_dumpb(row, text + 1, sizeof(text) - 1, FORMAT) : 0;
    if (length && length < sizeof(text)) {
        text[0] = row_mark;
        json_decref(row);
        row = json_stringn_nocheck(text, 1 + length);
    }
    json_array_append_new(list, row);
}

struct printer {
    FILE *out;
    int depth;
};

static int print_indented(const char *text, size_t length, void *context)
{
    const struct printer *printer = context;
    const char *end = text + length;
    for (const char *newline; (newline = memchr(text, '\n', (size_t)(end - text)));
         text = newline + 1) {
        fwrite_unlocked(text, 1, (size_t)(newline + 1 - text), printer->out);
        for (int i = 0; i < INDENT * printer->depth; i++)
            putc_unlocked(' ', printer->out);
    }
    fwrite_unlocked(text, 1, (size_t)(end - text), printer->out);
    return 0;
}

static void print_text(struct printer printer, const char *text)
{
    print_indented(text, strlen(text), &printer);
}

static bool holds_rows(json_t *value)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        if (holds_rows(json_array_get(value, i)))
            return true;
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        if (holds_rows(json_object_iter_value(at)))
            return true;
    return json_is_string(value) && *json_string_value(value) == row_mark;
}

/* As jansson would, which is left all that holds no row of text. */
static void print_value(struct printer printer, json_t *value)
{
    if (!holds_rows(value)) {
        json_dump_callback(value, print_indented, &printer, FORMAT);
        return;
    }
    if (json_is_string(value)) {
        print_text(printer, json_string_value(value) + 1);
        return;
    }
    struct printer inner = {printer.out, printer.depth + 1};
    for (size_t i = 0; i < json_array_size(value); i++) {
        print_text(inner, i ? ",\n" : "[\n");
        print_value(inner, json_array_get(value, i));
    }
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
        json_t *key = json_string(json_object_iter_key(at));
        print_text(inner, at == json_object_iter(value) ? "{\n" : ",\n");
        print_value(inner, key);
        print_text(inner, ": ");
        print_value(inner, json_object_iter_value(at));
        json_decref(key);
    }
    print_text(printer, json_is_array(value) ? "\n]" : "\n}");
}

void rows_print_json(FILE *out, const json_t *document)
{
    flockfile(out);
    print_value((struct printer){out}, (json_t *)document);
    funlockfile(out);
}

bool shortlist_offer(struct shortlist *list, const json_t *row)
{
    size_t place = list->count;
    for (; place && list->compare(row, list->rows[place - 1]) < 0; place--)
        if (place < ROWS_SHOWN)
            list->rows[place] = list->rows[place - 1];
    if (place == ROWS_SHOWN)
        return false;
    list->rows[place] = row;
    list->count += list->count < ROWS_SHOWN;
    return true;
}
