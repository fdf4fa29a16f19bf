#include "host/text_file.h"

#include <errno.h>
#include <iconv.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_FILE = 64 << 20
};

static const char *name_of(const char *path)
{
    return path ? path : "standard input";
}

char *text_file_read(const char *path, size_t *length, struct problem *problem)
{
    FILE *file = path ? fopen(path, "re") : stdin;
    char *text = file ? malloc(LONGEST_FILE) : NULL;
    *length = text ? fread(text, 1, LONGEST_FILE, file) : 0;
    bool read = text && !ferror(file);
    if (!read)
        problem_describe(problem, "cannot read %s (%s)", name_of(path), strerror(errno));
    else if (*length == LONGEST_FILE)
        problem_describe(problem, "%s is too long, at 64 MiB or more", name_of(path));
    if (file && path)
        fclose(file);
    if (!read || *length == LONGEST_FILE) {
        free(text);
        return NULL;
    }
    text[*length] = '\0';
    return text;
}

static bool has_mark(const char *bytes, size_t length, const char *mark)
{
    return length >= strlen(mark) && memcmp(bytes, mark, strlen(mark)) == 0;
}

/* Gives the length of what it wrote, or -1. */
static ssize_t from_utf16(const char *bytes, size_t length, char *text, size_t room)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return -1;
    char *from = (char *)bytes;
    char *to = text;
    size_t status = iconv(converter, &from, &length, &to, &room);
    iconv_close(converter);
    return status == (size_t)-1 ? -1 : to - text;
}

char *text_file_decode(const char *name, const char *bytes, size_t *length, struct problem *problem)
{
    bool is_utf16 = has_mark(bytes, *length, "\xff\xfe") || has_mark(bytes, *length, "\xfe\xff");
    size_t mark = has_mark(bytes, *length, "\xef\xbb\xbf") ? 3 : 0;
    size_t room = is_utf16 ? *length / 2 * 3 : *length - mark;
    char *text = calloc(1, room + 1);
    if (!text) {
        problem_describe(problem, "cannot read %s (%s)", name, strerror(errno));
        return NULL;
    }
    ssize_t written = is_utf16 ? from_utf16(bytes, *length, text, room)
                               : (char *)mempcpy(text, bytes + mark, room) - text;
    if (written == (ssize_t)strlen(text)) {
        *length = (size_t)written;
        return text;
    }
    free(text);
    problem_describe(problem, "%s: %s; save it as plain text in UTF-8", name,
                     written < 0 ? "it begins as UTF-16, but is cut short or damaged"
                                 : "it holds zero bytes, so it is not text, or is UTF-32, or is "
                                   "UTF-16 without a byte order mark");
    return NULL;
}

char *text_file_load(const char *path, size_t *length, struct problem *problem)
{
    char *bytes = text_file_read(path, length, problem);
    char *text = bytes ? text_file_decode(name_of(path), bytes, length, problem) : NULL;
    free(bytes);
    return text;
}
