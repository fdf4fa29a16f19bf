#include "import/lines.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum {
    /* More than any reader takes, so a line that is cut to this is still refused. */
    MOST_WORDS = 100000
};

int lines_open(struct lines *lines, struct import_file *file, struct problem *problem)
{
    *lines = (struct lines){file->name, file->text, .problem = problem};
    if (!lines_next(lines))
        return FAIL(problem, "%s: it is empty; leave it out", file->name);
    return 0;
}

void lines_close(struct lines *lines)
{
    free(lines->room.items);
    *lines = (struct lines){0};
}

static size_t space_at(const char *text)
{
    return *text == '\f' || *text == '\v' ? 1 : unit_space_length(text, strnlen(text, 3));
}

const char *lines_start(const char *text)
{
    while (space_at(text) || *text == '#')
        text += *text == '#' ? strcspn(text, "\r\n") : space_at(text);
    return text;
}

static bool is_unit_of(const char *word, const char *number)
{
    static const enum unit units[] = {UNIT_RATE, UNIT_TIME, UNIT_BYTES, UNIT_BANDWIDTH, UNIT_SHARE};
    char one[12];
    long double value;
    if (isdigit((unsigned char)*word) || !isdigit((unsigned char)*number) ||
        snprintf(one, sizeof(one), "1 %s", word) >= (int)sizeof(one))
        return false;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (unit_parse(units[i], one, &value))
            return unit_parse(UNIT_FACTOR, number, &value);
    return false;
}

static void split(char *line, struct list *words)
{
    char *last = NULL;
    while (*(line = (char *)lines_start(line)) && words->count < MOST_WORDS) {
        char *word = line;
        while (*line && !space_at(line))
            line++;
        char *end = line;
        line += space_at(line);
        *end = '\0';
        if (last && is_unit_of(word, last)) {
            memmove(strchr(last, '\0'), word, (size_t)(end - word) + 1);
        } else {
            LIST_APPEND(words, char *, word);
            last = word;
        }
    }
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
        split(line, &lines->room);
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

int lines_check_end(const struct lines *lines, size_t count, const char *remedy)
{
    if (lines->count <= count)
        return 0;
    return LINES_FAIL(lines, "\"%.40s\" is a word too many; %s", lines->words[count], remedy);
}

void lines_to_capitals(char *word)
{
    for (; *word; word++)
        *word = (char)toupper((unsigned char)*word);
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
    const char *slip = unit_slip(field->unit, lines_word(lines, index));
    return LINES_FAIL(
        lines, "expected %s, from %s to %s, %s \"%.40s\"%s%s", field->what,
        unit_format(field->unit, field->least).text, unit_format(field->unit, field->most).text,
        index < lines->count ? "but found" : "after",
        lines_word(lines, MIN(index, lines->count - 1)), slip ? "; " : "", slip ? slip : "");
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
