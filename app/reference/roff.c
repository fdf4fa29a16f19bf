#include "reference/roff.h"

#include <stdbool.h>

#include "core/text.h"

enum settings_column {
    KEY,
    VALUES,
    DEFAULT,
    MEANING,
    COLUMNS,
};

/* Left alone, these would be typeset as something that a shell does not take. */
static void put_character(char character)
{
    static const char *const escapes[128] = {
        ['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq",
        ['"'] = "\\(dq", ['~'] = "\\(ti", ['^'] = "\\(ha",
    };
    if ((unsigned char)character < COUNT_OF(escapes) && escapes[(unsigned char)character])
        fputs(escapes[(unsigned char)character], stdout);
    else
        putchar(character);
}

static void put_text(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        put_character(text[i]);
}

/* The "](" of a link that starts here, or NULL. */
static const char *link_middle(const char *text)
{
    const char *middle = *text == '[' ? strchr(text, ']') : NULL;
    return middle && middle[1] == '(' && strchr(middle, ')') ? middle : NULL;
}

void roff_line(const char *format, ...)
{
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    if (*line == '.')
        fputs("\\&", stdout);
    bool is_code = false;
    const char *middle = NULL;
    for (const char *at = line; *at; at++) {
        if (*at == '`') {
            is_code = !is_code;
            fputs(is_code ? "\\fB" : "\\fR", stdout);
        } else if (at == middle) {
            fputs(" (\\fIdoc/", stdout);
            put_text(at + 2, strcspn(at + 2, "#)"));
            fputs("\\fR)", stdout);
            at = strchr(at, ')');
        } else if (!is_code && link_middle(at)) {
            middle = link_middle(at);
        } else {
            put_character(*at);
        }
    }
    putchar('\n');
}

void roff_example(const char *line)
{
    fputs(".RS 4\n.EX\n\\&", stdout);
    put_text(line, strlen(line));
    puts("\n.EE\n.RE");
}

static void print_setting(char *row)
{
    const char *cells[COLUMNS];
    for (int column = 0; column < COLUMNS; column++) {
        char *end = strstr(row, " |");
        if (!end)
            return;
        *end = '\0';
        cells[column] = row + strlen("| ");
        row = end + 1;
    }
    puts(".TP 4");
    roff_line("%s: %s%s%s%s", cells[KEY], cells[VALUES], *cells[DEFAULT] ? "; " : "",
              *cells[DEFAULT] == '`' ? "default " : "", cells[DEFAULT]);
    roff_line("%s", cells[MEANING]);
}

void roff_settings(char *markdown)
{
    for (char *line; (line = strsep(&markdown, "\n"));) {
        if (strncmp(line, "## ", strlen("## ")) == 0) {
            puts(".SS");
            roff_line("%s", line + strlen("## "));
        } else if (strncmp(line, "| `", strlen("| `")) == 0) {
            print_setting(line);
        }
    }
}
