#include "reference/details.h"

static void take_line(const char **rest, struct phrase *into)
{
    int length = (int)strcspn(*rest, "\n");
    APPEND(into->text, "%s%.*s", *into->text ? " " : "", length, *rest);
    *rest += length + ((*rest)[length] == '\n');
}

bool details_next(const char **rest, struct details_row *row)
{
    if (!*rest || !**rest)
        return false;
    *row = (struct details_row){0};
    const char *term = *rest + strspn(*rest, " ");
    const char *gap = term - *rest == 2 ? memmem(term, strcspn(term, "\n"), "  ", 2) : NULL;
    if (!gap) {
        take_line(rest, &row->text);
        return true;
    }
    APPEND(row->term.text, "%.*s", (int)(gap - term), term);
    *rest = gap;
    do {
        *rest += strspn(*rest, " ");
        take_line(rest, &row->text);
    } while (strspn(*rest, " ") > 2);
    return true;
}
