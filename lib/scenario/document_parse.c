#include "scenario/document.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "core/units.h"

enum {
    /* A short file can hold enough empty objects to fill a machine's memory. */
    MOST_VALUES = 12000000
};

static bool starts_with(const char *at, const char *end, const char *prefix)
{
    return (size_t)(end - at) >= strlen(prefix) && memcmp(at, prefix, strlen(prefix)) == 0;
}

/* A comment that is never closed is left for the parser to refuse. */
static size_t comment_length(const char *at, const char *end)
{
    const char *last = at;
    if (starts_with(at, end, "/*")) {
        last = memmem(at + 2, (size_t)(end - at - 2), "*/", 2);
        return last ? (size_t)(last + 2 - at) : 0;
    }
    if (*at == '#' || starts_with(at, end, "//"))
        while (last < end && *last != '\n' && *last != '\r')
            last++;
    return (size_t)(last - at);
}

static size_t string_length(const char *at, const char *end)
{
    const char *last = at + 1;
    while (last < end && *last != '"')
        last += *last == '\\' && last + 1 < end ? 2 : 1;
    return (size_t)(last - at) + (last < end);
}

/* A space for each character, so that lines and columns in errors stay right. */
static char *put_blanks(char *to, const char *from, size_t length)
{
    for (const char *end = from + length; from < end; from++)
        if ((*from & 0xc0) != 0x80)
            *to++ = *from == '\n' ? '\n' : ' ';
    return to;
}

/* Writes strict JSON, which is no longer than the text, and gives its length. */
static size_t make_strict(const char *at, const char *end, char *strict, size_t *values)
{
    char *to = strict;
    char *comma = NULL; /* if it follows a value, and nothing has followed it */
    char last = ',';
    while (at < end) {
        size_t blank = comment_length(at, end) + unit_space_length(at, (size_t)(end - at));
        if (blank) {
            to = put_blanks(to, at, blank);
            at += blank;
            continue;
        }
        if (comma && (*at == ']' || *at == '}'))
            *comma = ' ';
        comma = *at == ',' && !strchr("[{,:", last) ? to : NULL;
        last = *at;
        *values += last == ',' || last == '[' || last == '{';
        size_t length = *at == '"'                   ? string_length(at, end)
                        : starts_with(at, end, "/*") ? (size_t)(end - at)
                                                     : 1;
        to = mempcpy(to, at, length);
        at += length;
    }
    return (size_t)(to - strict);
}

bool document_has_curly_quote(const char *text, const char *end)
{
    for (const char *at = text; end - at >= 3; at++)
        if (starts_with(at, end, "\xe2\x80") && (at[2] & 0xf8) == 0x98)
            return true;
    return false;
}

/* The parser has stopped at `stop`, just after what it could not take. */
static const char *remedy_for_syntax(const char *text, const char *stop, const json_error_t *error)
{
    const char *line = stop - (stop > text);
    while (line > text && line[-1] != '\n')
        line--;
    const char *digits = stop;
    while (digits > line && isdigit((unsigned char)digits[-1]))
        digits--;
    if (document_has_curly_quote(line, stop))
        return "this line has typographic quotes; type straight ones (\")";
    if (strstr(error->text, "near '''"))
        return "JSON takes double quotes, not single ones";
    if (strstr(error->text, "near '`'"))
        return "take out the ``` lines round it";
    if (strstr(error->text, "near '/'") && *stop == '*')
        return "close the comment with */";
    if (strstr(error->text, "escape"))
        return "write a backslash as \\\\";
    if (strstr(error->text, "newline") || strstr(error->text, "control character"))
        return "close the quote on this line, and write a line break as \\n and a tab as \\t";
    if (digits < stop && digits - line >= 2 && digits[-1] == ',' &&
        isdigit((unsigned char)digits[-2]))
        return "write numbers with a point for decimals, and without commas";
    if (strstr(error->text, "' expected near '\"") || strstr(error->text, "']' expected near '{"))
        return "look for a missing comma, colon or bracket before this";
    return "JSON needs double quotes round keys, text and numbers with units, and writes true, "
           "false and 0.5 just so";
}

static const char *remedy_for(const char *text, const json_error_t *error)
{
    switch (json_error_code(error)) {
    case json_error_duplicate_key:
        return "give each key once";
    case json_error_invalid_utf8:
        return "save the file as UTF-8";
    case json_error_premature_end_of_input:
        return "the file ends too early; look for a missing bracket or quote";
    case json_error_end_of_input_expected:
        return "look for a closing bracket too many before this";
    case json_error_stack_overflow:
        return "brackets nest at most 2048 deep";
    case json_error_null_character:
    case json_error_null_byte_in_key:
        return "take out the \\u0000";
    case json_error_numeric_overflow:
        return "give a smaller number";
    default:
        return remedy_for_syntax(text, text + error->position, error);
    }
}

json_t *document_parse(const char *name, const char *text, size_t length, struct problem *problem)
{
    char *strict = calloc(1, length + 1);
    size_t values = 0;
    json_error_t error = {0};
    json_t *document = NULL;
    if (strict)
        length = make_strict(text, text + length, strict, &values);
    if (strict && values <= MOST_VALUES)
        document = json_loadb(strict, length, JSON_REJECT_DUPLICATES, &error);
    if (values > MOST_VALUES)
        problem_describe(problem, "%s: it holds %zu values, and the limit is %d; list fewer", name,
                         values, MOST_VALUES);
    else if (!document && !*error.text)
        problem_describe(problem, "%s: out of memory; use a shorter file", name);
    else if (!document)
        problem_describe(problem, "%s:%d:%d: %s; %s", name, error.line, error.column, error.text,
                         remedy_for(strict, &error));
    free(strict);
    return document;
}
