#include "import/lines.h"

#include <math.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SPACES " \t\f\v"

int lines_open(struct lines *lines, struct import_file *file, struct problem *problem)
{
    *lines = (struct lines){file->name, file->text, .problem = problem};
    if (memchr(file->text, '\0', file->length))
        return FAIL(problem, "%s: it is UTF-16, or not text; save it as UTF-8", file->name);
    if (strncmp(lines->rest, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        lines->rest += strlen(BYTE_ORDER_MARK);
    if (!lines_next(lines))
        return FAIL(problem, "%s: it is empty; leave it out", file->name);
    return 0;
}

void lines_close(struct lines *lines)
{
    free(lines->room.items);
    *lines = (struct lines){0};
}

bool lines_next(struct lines *lines)
{
    lines->room.count = 0;
    while (!lines->room.count && *lines->rest) {
        char *line = lines->rest;
        char *end = line + strcspn(line, "\r\n");
        lines->rest = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        lines->number++;
        *end = '\0';
        for (char *word; (word = strsep(&line, SPACES)) && *word != '#';)
            if (*word)
                LIST_APPEND(&lines->room, char *, word);
    }
    lines->words = lines->room.items;
    lines->count = lines->room.count;
    return lines->count;
}

int lines_assign(struct lines *role, struct lines *lines, const char *what)
{
    if (role->name)
        return FAIL(lines->problem, "%s and %s are both %s; give one of them", role->name,
                    lines->name, what);
    *role = *lines;
    *lines = (struct lines){0};
    return 0;
}

bool field_parse(const struct field *field, const char *word, long double *value)
{
    if (!unit_parse(field->unit, word, value) || (double)*value < field->least ||
        (double)*value > field->most || (field->unit == UNIT_COUNT && *value != floorl(*value)))
        return false;
    *value *= field->scale != 0 ? field->scale : 1;
    return true;
}

static int read_field(const struct lines *lines, size_t index, const struct field *field,
                      long double *value)
{
    if (field_parse(field, lines_word(lines, index), value))
        return 0;
    return LINES_FAIL(lines, "expected %s, from %s to %s, %s \"%.40s\"", field->what,
                      unit_format(field->unit, field->least).text,
                      unit_format(field->unit, field->most).text,
                      index < lines->count ? "but found" : "after",
                      lines_word(lines, MIN(index, lines->count - 1)));
}

int lines_real(const struct lines *lines, size_t index, const struct field *field, double *value)
{
    long double number = 0;
    int status = read_field(lines, index, field, &number);
    *value = (double)number;
    return status;
}

int lines_whole(const struct lines *lines, size_t index, const struct field *field, int64_t *value)
{
    long double number = 0;
    int status = read_field(lines, index, field, &number);
    *value = status ? 0 : llroundl(number);
    return status;
}
