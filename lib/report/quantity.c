#include "report/quantity.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/text.h"
#include "core/time.h"

enum {
    LONGEST_CHARACTER = 4 /* bytes */
};

enum measure measure_named(const char *unit)
{
    static const char *const names[] = {
        [AS_NUMBER] = "number", [AS_COUNT] = "count", [AS_NANOSECONDS] = "ns", [AS_BYTES] = "bytes",
        [AS_BPS] = "bps",       [AS_GBPS] = "GBps",   [AS_SHARE] = "share"};
    for (size_t i = 0; unit && i < COUNT_OF(names); i++)
        if (strcmp(unit, names[i]) == 0)
            return (enum measure)i;
    return AS_NUMBER;
}

static struct label with_commas(double value)
{
    struct label label = {""};
    char digits[32];
    int length = snprintf(digits, sizeof(digits), "%.0f", value);
    for (int i = 0; digits[i]; i++)
        APPEND(label.text, "%s%c", i && (length - i) % 3 == 0 ? "," : "", digits[i]);
    return label;
}

static struct label in_powers_of_two(double bytes)
{
    static const char *const names[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    struct label label = {""};
    size_t step = 0;
    while (step + 1 < COUNT_OF(names) && bytes >= ldexp(1, 10 * (int)(step + 1)))
        step++;
    APPEND(label.text, "%.4g %s", ldexp(bytes, -10 * (int)step), names[step]);
    return label;
}

static struct label magnitude(enum measure measure, double value)
{
    struct label label = {""};
    if (measure == AS_NANOSECONDS)
        return unit_format(UNIT_TIME, value * NANOSECOND);
    if (measure == AS_BYTES || measure == AS_BPS)
        return unit_format(measure == AS_BYTES ? UNIT_BYTES : UNIT_RATE, value);
    if (measure == AS_BINARY_BYTES)
        return in_powers_of_two(value);
    if (measure == AS_SHARE)
        APPEND(label.text, value < 9.99 ? "%.3g %%" : "%.0f %%", 100 * value);
    else if (measure == AS_GBPS)
        APPEND(label.text, "%.4g GB/s", value);
    else if (value >= 1000 && value < 1e20)
        return with_commas(value);
    else if (value > 1e-12 && value < 1e-4) /* without an exponent */
        APPEND(label.text, "%.*f", 1 - (int)floor(log10(value)), value);
    else
        APPEND(label.text, "%.4g", value);
    return label;
}

struct label quantity(enum measure measure, double value)
{
    if (isnan(value))
        return (struct label){"–"};
    struct label label = {""};
    APPEND(label.text, "%s%s", value < 0 ? "−" : "", magnitude(measure, fabs(value)).text);
    char *micro = strstr(label.text, " us");
    if (micro)
        snprintf(micro, sizeof(label.text) - (size_t)(micro - label.text), " µs");
    return label;
}

/* Most characters from U+3000 on are twice as wide. Bytes that continue one count for nothing. */
static size_t columns_of_byte(char byte)
{
    unsigned char value = (unsigned char)byte;
    return (value & 0xc0) == 0x80 ? 0 : value >= 0xe3 ? 2 : 1;
}

size_t text_columns(const char *text)
{
    size_t columns = 0;
    for (; text && *text; text++)
        columns += columns_of_byte(*text);
    return columns;
}

struct phrase text_fitted(const char *text, size_t columns)
{
    columns = MIN(columns, sizeof(struct phrase) / LONGEST_CHARACTER - 2);
    if (!text || text_columns(text) <= columns)
        return phrase_of("%s", text ? text : "");
    const char *head_end = text;
    const char *tail = text + strlen(text);
    for (size_t taken = 0; taken + columns_of_byte(*head_end) <= columns / 3; head_end++)
        taken += columns_of_byte(*head_end);
    for (size_t taken = columns / 3 + 1; taken < columns && tail > head_end;)
        taken += columns_of_byte(*--tail);
    return phrase_of("%.*s…%s", (int)(head_end - text), text, tail);
}
