/* Figures and names, as a page shows them. */
#pragma once

#include <stddef.h>

#include "core/text.h"
#include "core/units.h"

enum measure {
    AS_NUMBER,
    AS_COUNT,
    AS_NANOSECONDS,
    AS_BYTES,
    AS_BPS,
    AS_GBPS, /* gigabytes a second */
    AS_SHARE,
    AS_BINARY_BYTES,
};

/* That of a comparison's metric with this `unit`. */
enum measure measure_named(const char *unit);

/* A dash for NAN. */
struct label quantity(enum measure measure, double value);

#define QUANTITY(measure, value) (quantity(measure, value).text)

static inline const char *plural(double count)
{
    return count == 1 ? "" : "s";
}

static inline struct phrase counted(double count, const char *noun)
{
    return phrase_of("%s %s%s", QUANTITY(AS_COUNT, count), noun, plural(count));
}

/* About how many Latin letters wide it is. */
size_t text_columns(const char *text);

/* With its middle left out if it is wider than that: names mostly differ at their ends. */
struct phrase text_fitted(const char *text, size_t columns);
