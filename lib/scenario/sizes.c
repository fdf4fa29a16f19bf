#include "scenario/sizes.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#define LARGEST_FLOW 1e15
#define ROW "a size in bytes and a cumulative share, such as \"10000 15\""

/* What has been seen of a distribution so far. */
struct reading {
    struct sizes *sizes;
    struct problem *problem;
    bool has_grouped, has_ungrouped; /* sizes, by a point as in 10.000 */
    bool has_per_cent;               /* some share has a % */
    char heading_unit[16];           /* of sizes, if the last heading names one that is not bytes */
};

static int add_point(struct sizes *sizes, long double bytes, long double share,
                     struct problem *problem)
{
    struct size_point point = {(double)bytes, (double)share};
    const struct size_point *last = sizes->count ? &sizes->points[sizes->count - 1] : NULL;
    if (point.bytes < 0 || point.bytes > LARGEST_FLOW || point.share < 0 || point.share > 100.5)
        return FAIL(problem,
                    "a size is from 0 to %s, and a share from 0 to 1 or 100; put the size "
                    "first",
                    BYTES_TEXT(LARGEST_FLOW));
    if (last && point.bytes < last->bytes)
        return FAIL(problem, "the size falls, from %.15g to %.15g; sort the rows by size",
                    last->bytes, point.bytes);
    if (last && point.share < last->share)
        return FAIL(problem,
                    "the share falls, from %g to %g; give cumulative shares, all as "
                    "fractions or all in per cent",
                    last->share, point.share);
    if (!sizes->points || powerof2(sizes->count)) {
        struct size_point *more = reallocarray(sizes->points, 2 * sizes->count + 1, sizeof(point));
        if (!more)
            return FAIL_NO_MEMORY(problem);
        sizes->points = more;
    }
    sizes->points[sizes->count++] = point;
    return 0;
}

/* The last share tells whether they are fractions or percentages. */
static int scale_shares(const struct reading *reading)
{
    struct sizes *sizes = reading->sizes;
    struct problem *problem = reading->problem;
    if (!sizes->count)
        return FAIL(problem, "there are no sizes; each row is " ROW);
    double whole = sizes->points[sizes->count - 1].share;
    const double rounding = 1e-3;
    if (fabs(whole - 1) > rounding && fabs(whole / 100 - 1) > rounding)
        return FAIL(problem, "the last share is %g, not 1 or 100; add the rows that are missing",
                    whole);
    if (reading->has_per_cent && whole > 1 + rounding)
        return FAIL(problem, "some shares have a %% and the last has none; give it to all or none");
    for (size_t i = 0; i < sizes->count; i++)
        sizes->points[i].share /= whole;
    if (sizes_mean(sizes) < 1)
        return FAIL(problem, "the mean size is under one byte; give the sizes in bytes, and first");
    return 0;
}

/* Splits a line in place. A unit that stands apart, as in "10 KB", stays with its number. */
static size_t split(char *line, char *fields[], size_t most)
{
    /* Where semicolons or tabs part the fields, a comma is a decimal mark or groups digits. */
    const char *separators = strchr(line, ';') ? "; \t" : strchr(line, '\t') ? "\t " : ", ";
    size_t count = 0;
    char *end_of_last = NULL;
    for (char *at = line; *at; at++)
        *at = *at == '"' ? ' ' : *at;
    for (char *field; (field = strsep(&line, separators));) {
        if (!*field)
            continue;
        if (count && (isalpha((unsigned char)*field) || *field == '%') &&
            isdigit((unsigned char)end_of_last[-1]))
            memset(end_of_last, ' ', (size_t)(field - end_of_last));
        else if (count == most)
            return most + 1;
        else
            fields[count++] = field;
        end_of_last = field + strlen(field);
    }
    return count;
}

static bool is_heading(const char *line)
{
    line += strspn(line, " \t\",;");
    if (!isalpha((unsigned char)*line))
        return *line && !strpbrk(line, "0123456789");
    return strncasecmp(line, "nan", 3) != 0 && strncasecmp(line, "inf", 3) != 0;
}

/* Of sizes. The first three names mean bytes unless they have a prefix. */
static bool is_other_unit(const char *word)
{
    static const char *const prefixes[] = {"k",  "m",  "g",    "t",    "ki",  "mi",
                                           "gi", "ti", "kilo", "mega", "giga"};
    static const char *const names[] = {"b", "byte", "bytes", "bit", "bits", "packets", "pkts"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (i >= 3 && strcasecmp(word, names[i]) == 0)
            return true;
        for (size_t k = 0; k < COUNT_OF(prefixes); k++)
            if (strncasecmp(word, prefixes[k], strlen(prefixes[k])) == 0 &&
                strcasecmp(word + strlen(prefixes[k]), names[i]) == 0)
                return true;
    }
    return false;
}

/* As in "size (KB)", "Size in MB", "size_kb" or "sizeKB"; but "up to 30 MB" is a title. */
static void note_unit(struct reading *reading, const char *heading)
{
    const char *end = heading + strcspn(heading, ",;\t");
    bool follows_number = false;
    *reading->heading_unit = '\0';
    for (const char *at = heading; at < end; at++) {
        char word[sizeof(reading->heading_unit)];
        if (sscanf(at, "%15[A-Za-z]", word) != 1) {
            follows_number = isdigit((unsigned char)*at) || (follows_number && *at == ' ');
            continue;
        }
        const char *unit = strncasecmp(word, "size", 4) == 0 ? word + 4 : word;
        if (!follows_number && is_other_unit(unit))
            memcpy(reading->heading_unit, unit, strlen(unit) + 1);
        at += strlen(word) - 1;
        follows_number = false;
    }
}

static int add_row(struct reading *reading, char *const fields[2], long double bytes,
                   long double share)
{
    long double bare;
    if (*reading->heading_unit && bytes != 0 && unit_parse(UNIT_FACTOR, fields[0], &bare))
        return FAIL(reading->problem,
                    "the heading says %s, but a bare size is in bytes; give each size in bytes or "
                    "with its unit, as in \"10 KB\", and mend the heading",
                    reading->heading_unit);
    /* Three decimals, and no size of a thousand bytes: that is how some write 10,000. */
    const char *point = strchr(fields[0], '.');
    reading->has_ungrouped |= bytes >= 1000 || (bytes != 0 && point && strlen(point) != 4);
    reading->has_grouped |= bytes != 0 && point && strspn(point + 1, "0123456789") == 3;
    reading->has_per_cent |= share != 0 && strchr(fields[1], '%');
    return add_point(reading->sizes, bytes, share, reading->problem);
}

static int read_line(struct reading *reading, char *line)
{
    char shown[48];
    char *fields[2];
    long double bytes;
    long double share;
    line[strcspn(line, "#")] = '\0';
    if (!reading->sizes->count && is_heading(line)) {
        note_unit(reading, line);
        return 0;
    }
    snprintf(shown, sizeof(shown), "%s", line);
    size_t count = split(line, fields, COUNT_OF(fields));
    if (!count)
        return 0;
    if (count == 2 && unit_parse(UNIT_BYTES, fields[0], &bytes) &&
        unit_parse(UNIT_SHARE, fields[1], &share))
        return add_row(reading, fields, bytes, share);
    for (char *at = shown; *at; at++)
        *at = (char)(*at == '\t' ? ' ' : isprint((unsigned char)*at) ? *at : '?');
    const char *slip = count == 2 ? unit_slip(UNIT_BYTES, fields[0]) : NULL;
    return FAIL(reading->problem,
                "expected two columns, " ROW ", with a point for decimals and no commas "
                "in numbers; found \"%s\"%s%s",
                shown, slip ? "; " : "", slip ? slip : "");
}

static int read_text(struct reading *reading, char *text)
{
    const char *file = reading->sizes->file;
    unit_make_spaces_plain(text);
    for (size_t number = 1; *text; number++) {
        char *line = text;
        char *end = line + strcspn(line, "\r\n");
        text = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        if (read_line(reading, line))
            return FAIL_AT(reading->problem, "%s:%zu", file, number);
    }
    if (reading->has_grouped && !reading->has_ungrouped)
        return FAIL(reading->problem,
                    "%s: a size such as 10.000 would be ten bytes; write it without the point",
                    file);
    return scale_shares(reading) ? FAIL_AT(reading->problem, "%s", file) : 0;
}

static int read_file(struct sizes *sizes, struct reader *reader, const json_t *name)
{
    size_t length;
    sizes->file = reader_copy(reader, json_string_value(name), json_string_length(name));
    char *text = sizes->file ? reader->load(sizes->file, &length, reader->problem) : NULL;
    if (!text) {
        problem_add_remedy(reader->problem, "name a file of sizes, from the current folder");
        return -1;
    }
    int status = read_text(&(struct reading){sizes, reader->problem}, text);
    free(text);
    return status;
}

static bool to_quantity(enum unit unit, const json_t *value, long double *number)
{
    *number = json_number_value(value);
    return json_is_number(value) ||
           (json_is_string(value) && unit_parse(unit, json_string_value(value), number));
}

int sizes_read(struct sizes *sizes, struct reader *reader, json_t *value, const char *place)
{
    struct problem *problem = reader->problem;
    if (json_is_string(value))
        return read_file(sizes, reader, value) ? FAIL_AT(problem, "%s", place) : 0;
    if (!json_is_array(value))
        return setting_expected(reader, place, "a file's name, or a list of [size, share]", value);
    struct reading reading = {sizes, problem};
    for (size_t i = 0; i < json_array_size(value); i++) {
        const json_t *pair = json_array_get(value, i);
        long double bytes;
        long double share;
        if (json_array_size(pair) != 2 ||
            !to_quantity(UNIT_BYTES, json_array_get(pair, 0), &bytes) ||
            !to_quantity(UNIT_SHARE, json_array_get(pair, 1), &share))
            return setting_expected(reader, place_of_item(place, i).text,
                                    "a pair such as [\"10KB\", 0.15]", pair);
        const char *text = json_string_value(json_array_get(pair, 1));
        reading.has_per_cent |= share != 0 && text && strchr(text, '%');
        if (add_point(sizes, bytes, share, problem))
            return FAIL_AT(problem, "%s", place_of_item(place, i).text);
    }
    return scale_shares(&reading) ? FAIL_AT(problem, "%s", place) : 0;
}

void sizes_release(struct sizes *sizes)
{
    free(sizes->points);
    sizes->points = NULL;
}

/* The first point's share all has the first point's size. */
double sizes_mean(const struct sizes *sizes)
{
    const struct size_point *points = sizes->points;
    double mean = points[0].bytes * points[0].share;
    for (size_t i = 1; i < sizes->count; i++)
        mean +=
            (points[i - 1].bytes + points[i].bytes) / 2 * (points[i].share - points[i - 1].share);
    return mean;
}

int64_t sizes_at(const struct sizes *sizes, double share)
{
    size_t low = 0;
    for (size_t high = sizes->count - 1; low < high;) {
        size_t middle = (low + high) / 2;
        if (sizes->points[middle].share > share)
            high = middle;
        else
            low = middle + 1;
    }
    const struct size_point *above = &sizes->points[low];
    double bytes = above->bytes;
    if (low)
        bytes -= (above->bytes - above[-1].bytes) * (above->share - share) /
                 (above->share - above[-1].share);
    return MAX(llround(bytes), 1);
}
