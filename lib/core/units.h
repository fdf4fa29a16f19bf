/* Sizes, times and rates as people write them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum unit {
    UNIT_COUNT,
    UNIT_BYTES,
    UNIT_TIME,      /* picoseconds */
    UNIT_RATE,      /* bits a second */
    UNIT_BANDWIDTH, /* bytes a second */
    UNIT_SHARE,     /* 1 is the whole */
    UNIT_FACTOR,
};

/* Reads text such as "1.5MB" or "100 Gbps" into the unit's base. */
bool unit_parse(enum unit unit, const char *text, long double *value);

/* The bytes of the space that `text` begins with, or 0. Pasted text has spaces beyond ASCII. */
size_t unit_space_length(const char *text, size_t length);

/* Turns those beyond ASCII into plain ones, in place. */
void unit_make_spaces_plain(char *text);

/* Why unit_parse refused `text`, if that is a common slip; or NULL. */
const char *unit_slip(enum unit unit, const char *text);

/* What such a value is and looks like, to follow "expected". */
const char *unit_example(enum unit unit);

/* Returned by value, so that several can stand in one printf. */
struct label {
    char text[48];
};

struct label unit_format(enum unit unit, double value);

#define BYTES_TEXT(value) (unit_format(UNIT_BYTES, (double)(value)).text)
#define TIME_TEXT(value) (unit_format(UNIT_TIME, (double)(value)).text)
#define RATE_TEXT(value) (unit_format(UNIT_RATE, (double)(value)).text)
