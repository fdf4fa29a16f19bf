#include "core/units.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/util.h"

struct suffix {
    const char *text;
    long double scale;
};

/* The suffixes used for printing come first, in steps of a thousand. */
static const struct suffix byte_suffixes[] = {
    {"B", 1},        {"KB", 1e3},     {"MB", 1e6},     {"GB", 1e9}, {"TB", 1e12}, {"KiB", 0x1p10},
    {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}, {"", 1},     {"bytes", 1}, {NULL, 0}};
static const struct suffix time_suffixes[] = {
    {"ps", 1},     {"ns", 1e3},    {"us", 1e6},    {"ms", 1e9},   {"s", 1e12},
    {"µs", 1e6},   {"μs", 1e6},    {"nsec", 1e3},  {"usec", 1e6}, {"msec", 1e9},
    {"sec", 1e12}, {"min", 60e12}, {"h", 3600e12}, {NULL, 0}};
static const struct suffix rate_suffixes[] = {{"b/s", 1},    {"kb/s", 1e3},  {"Mb/s", 1e6},
                                              {"Gb/s", 1e9}, {"Tb/s", 1e12}, {NULL, 0}};
static const struct suffix bandwidth_suffixes[] = {
    {"B/s", 1},        {"KB/s", 1e3},     {"MB/s", 1e6},  {"GB/s", 1e9},
    {"TB/s", 1e12},    {"GBps", 1e9},     {"TBps", 1e12}, {"MBps", 1e6},
    {"MiB/s", 0x1p20}, {"GiB/s", 0x1p30}, {NULL, 0}};
static const struct suffix share_suffixes[] = {{"", 1}, {"%", 0.01L}, {NULL, 0}};
static const struct suffix no_suffix[] = {{"", 1}, {NULL, 0}};

enum {
    PRINTED_SUFFIXES = 5
};

static const struct {
    const struct suffix *suffixes;
    const char *example;
} units[] = {
    [UNIT_COUNT] = {no_suffix, "a whole number"},
    [UNIT_BYTES] = {byte_suffixes, "a size in bytes such as 4096, \"150KB\" or \"32MiB\""},
    [UNIT_TIME] = {time_suffixes, "a time with its unit such as \"500ns\", \"1us\" or \"2s\""},
    [UNIT_RATE] = {rate_suffixes, "a rate in bits a second such as \"100G\" or \"25Mbps\""},
    [UNIT_BANDWIDTH] = {bandwidth_suffixes, "a bandwidth with its unit such as \"450GB/s\""},
    [UNIT_SHARE] = {share_suffixes, "a share such as 0.01 or \"1%\""},
    [UNIT_FACTOR] = {no_suffix, "a number"},
};

/* "GB" and "GB/s" are bytes, so they are refused rather than read eight times too slow. */
static long double rate_scale(const char *suffix)
{
    static const char prefixes[] = "kKmMgGtT";
    static const char *const endings[] = {"",   "b",   "bps",   "b/s",    "b/sec",
                                          "bE", "bit", "bit/s", "bits/s", "bits/sec"};
    const char *prefix = *suffix ? strchr(prefixes, *suffix) : NULL;
    const char *ending = suffix + (prefix != NULL);
    long thousands = prefix ? (prefix - prefixes) / 2 + 1 : 0;
    if (*ending == 'B' && !strpbrk(ending, "iI") && strcasecmp(ending, "bE") != 0)
        return 0;
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (strcasecmp(ending, endings[i]) == 0)
            return powl(1000, thousands);
    return 0;
}

static long double scale_of(enum unit unit, const char *suffix)
{
    if (unit == UNIT_RATE)
        return rate_scale(suffix);
    if (unit == UNIT_BANDWIDTH && (strchr(suffix, 'b') || strcasestr(suffix, "bit")))
        return rate_scale(suffix) / 8;
    /* "Mb" is bits, though "mb" is only careless. */
    if (unit == UNIT_BYTES && *suffix && strchr("KMGT", *suffix) && strchr(suffix, 'b'))
        return 0;
    for (const struct suffix *known = units[unit].suffixes; known->text; known++)
        if (strcasecmp(suffix, known->text) == 0)
            return known->scale;
    return 0;
}

size_t unit_space_length(const char *text, size_t length)
{
    static const char *const spaces[] = {"\u00a0", "\u2009", "\u200b",
                                         "\u202f", "\u3000", "\ufeff"};
    if (length == 0 || !(*text & 0x80))
        return length && *text && strchr(" \t\r\n", *text);
    for (size_t i = 0; i < COUNT_OF(spaces); i++)
        if (length >= strlen(spaces[i]) && memcmp(text, spaces[i], strlen(spaces[i])) == 0)
            return strlen(spaces[i]);
    return 0;
}

void unit_make_spaces_plain(char *text)
{
    const char *end = text + strlen(text);
    char *to = text;
    for (const char *at = text; at < end; to++) {
        size_t space = *at & 0x80 ? unit_space_length(at, (size_t)(end - at)) : 0;
        *to = (char)(space ? ' ' : *at);
        at += MAX(space, 1);
    }
    *to = '\0';
}

struct quantity {
    long double number;
    char suffix[16];
};

static bool split(const char *text, struct quantity *quantity)
{
    char plain[256];
    char *end;
    char surplus;
    if (strlen(text) >= sizeof(plain))
        return false;
    unit_make_spaces_plain(memcpy(plain, text, strlen(text) + 1));
    *quantity = (struct quantity){strtold(plain, &end)};
    return end != plain && isfinite(quantity->number) && !strpbrk(plain, "xX") &&
           sscanf(end, " %15s %c", quantity->suffix, &surplus) != 2;
}

bool unit_parse(enum unit unit, const char *text, long double *value)
{
    struct quantity read;
    if (!split(text, &read))
        return false;
    long double scale = read.number == 0 && !*read.suffix ? 1 : scale_of(unit, read.suffix);
    *value = read.number * scale;
    return scale != 0;
}

const char *unit_slip(enum unit unit, const char *text)
{
    struct quantity read;
    const char *after = text + strspn(text, " +-0123456789.");
    if (after > text && isdigit((unsigned char)after[-1]) && *after && strchr(",_'", *after) &&
        isdigit((unsigned char)after[1]))
        return "write one number, with a point for decimals and nothing between its digits";
    if (!split(text, &read) || !*read.suffix || scale_of(unit, read.suffix) != 0)
        return NULL;
    bool has_prefix = strchr("kKmMgGtT", *read.suffix);
    if (unit == UNIT_RATE && read.suffix[has_prefix] == 'B')
        return "a capital B is bytes, and a rate is in bits: write G or Gbps";
    if (unit == UNIT_BYTES && has_prefix && !read.suffix[1])
        return "say whether it is decimal, as in MB, or binary, as in MiB";
    if (unit == UNIT_BYTES && has_prefix && strchr(read.suffix, 'b'))
        return "a small b is bits, and a size is in bytes: write KB, MB or GB";
    return NULL;
}

const char *unit_example(enum unit unit)
{
    return units[unit].example;
}

struct label unit_format(enum unit unit, double value)
{
    struct label label;
    if (unit != UNIT_BYTES && unit != UNIT_TIME && unit != UNIT_RATE && unit != UNIT_BANDWIDTH) {
        snprintf(label.text, sizeof(label.text), "%.15g", value);
        return label;
    }
    const struct suffix *suffixes = units[unit].suffixes;
    size_t step = unit == UNIT_TIME && value == 0 ? PRINTED_SUFFIXES - 1 : 0;
    while (step + 1 < PRINTED_SUFFIXES && value >= suffixes[step + 1].scale)
        step++;
    double scaled = (double)(value / suffixes[step].scale);
    snprintf(label.text, sizeof(label.text), scaled < 9999 ? "%.4g %s" : "%.0f %s", scaled,
             suffixes[step].text);
    return label;
}
