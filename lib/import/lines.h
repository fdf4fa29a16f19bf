/*
 * A text file as lines of words. Blank lines, and whatever follows a #, are passed over. A number
 * and its unit, as in "100 Gbps", are one word.
 */
#pragma once

#include <strings.h>

#include "core/list.h"
#include "core/units.h"
#include "import/import.h"

struct lines {
    const char *name; /* NULL for a file that was not given */
    char *rest;
    size_t number; /* of the line in hand, from 1 */
    char **words;
    size_t count;
    struct list room;
    struct problem *problem;
};

/* With the first line in hand; a file without one is refused. Close it even after a failure. */
int lines_open(struct lines *lines, struct import_file *file, struct problem *problem);
void lines_close(struct lines *lines);

/* False at the end. Words stay valid for as long as the file's text. */
bool lines_next(struct lines *lines);

/* Hands an open file to `role`, unless that has one already. `what` is such as "topologies". */
int lines_assign(struct lines *role, struct lines *lines, const char *what);

/* "" beyond the line's end. */
static inline const char *lines_word(const struct lines *lines, size_t index)
{
    return index < lines->count ? lines->words[index] : "";
}

/* Whether that word is `key`, in any letter case. */
static inline bool lines_word_is(const struct lines *lines, size_t index, const char *key)
{
    return strcasecmp(lines_word(lines, index), key) == 0;
}

/* Fails if the line has more than `count` words. */
int lines_check_end(const struct lines *lines, size_t count, const char *remedy);

/* Past any spaces, line ends and comments. */
const char *lines_start(const char *text);

void lines_to_capitals(char *word);

/* Names the file and the line. */
#define LINES_FAIL(lines, ...)                        \
    (problem_describe((lines)->problem, __VA_ARGS__), \
     FAIL_AT((lines)->problem, "%s:%zu", (lines)->name, (lines)->number))

/* A column's meaning and range. Its value is the word's times `scale`, where that is not 0. */
struct field {
    const char *what; /* follows "expected" */
    enum unit unit;
    double least, most, scale;
};

/* A UNIT_COUNT must be whole. */
bool field_parse(const struct field *field, const char *word, long double *value);

int lines_real(const struct lines *lines, size_t index, const struct field *field, double *value);
int lines_whole(const struct lines *lines, size_t index, const struct field *field, int64_t *value);

#define WHOLE_FIELD(what, least, most) (&(const struct field){what, UNIT_COUNT, least, most})
