/* Looks up rows and their fields, and keeps the first mistake. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "core/text.h"
#include "import/sonic/sonic.h"

bool sonic_has_table(const struct sonic *sonic, const char *table)
{
    return json_object_size(json_object_get(sonic->tables, table));
}

json_t *sonic_row(const struct sonic *sonic, const char *table, const char *key)
{
    return json_object_get(json_object_get(sonic->tables, table), key);
}

json_t *sonic_indexed_row(const struct sonic *sonic, const char *table, const char *port, int index)
{
    char key[128];
    snprintf(key, sizeof(key), "%s|%d", port, index);
    return sonic_row(sonic, table, key);
}

const char *sonic_text(const json_t *row, const char *field)
{
    const char *text = json_string_value(json_object_get(row, field));
    return text ? text : "";
}

json_t *sonic_follow(struct sonic *sonic, const json_t *row, const char *field, const char *table)
{
    const char *name = sonic_text(row, field);
    json_t *found = sonic_row(sonic, table, name);
    if (!found && strcmp(table, "BUFFER_PROFILE") == 0)
        found = json_object_get(sonic->lookup, name);
    if (!found && *name && strcmp(name, "NULL") != 0 && !sonic->has_failed) {
        problem_describe(sonic->import->problem,
                         "%s: %s names %.80s, which is not in %s; give the "
                         "file that has it too",
                         sonic_text(row, SONIC_PLACE), field, name, table);
        sonic->has_failed = true;
    }
    return found;
}

void sonic_refuse(struct sonic *sonic, const json_t *row, const char *field, const char *expected)
{
    if (!sonic->has_failed)
        problem_describe(sonic->import->problem, "%s: %.80s: expected %s, but found \"%.40s\"",
                         sonic_text(row, SONIC_PLACE), field, expected, sonic_text(row, field));
    sonic->has_failed = true;
}

int64_t sonic_number(struct sonic *sonic, const json_t *row, const char *field, int64_t least,
                     int64_t most, int64_t otherwise)
{
    long double value;
    char expected[80];
    if (!json_object_get(row, field))
        return otherwise;
    if (field_parse(WHOLE_FIELD("", (double)least, (double)most), sonic_text(row, field), &value))
        return llroundl(value);
    snprintf(expected, sizeof(expected), "a whole number from %ld to %ld", least, most);
    sonic_refuse(sonic, row, field, expected);
    return otherwise;
}

const char *sonic_choice(struct sonic *sonic, const json_t *row, const char *field,
                         const char *const *choices)
{
    char expected[200] = "";
    if (!*sonic_text(row, field))
        return *choices;
    for (const char *const *choice = choices; *choice; choice++)
        if (strcasecmp(sonic_text(row, field), *choice) == 0)
            return *choice;
    for (const char *const *choice = choices; *choice; choice++)
        APPEND(expected, "%s%s", choice == choices ? "" : choice[1] ? ", " : " or ", *choice);
    sonic_refuse(sonic, row, field, expected);
    return *choices;
}

bool sonic_parse_indexes(const char *text, unsigned *mask)
{
    *mask = 0;
    for (char *end; *text; text = end + strspn(end, ", ")) {
        if (!isdigit((unsigned char)*text))
            return false;
        long first = strtol(text, &end, 10);
        long last = *end == '-' ? strtol(end + 1, &end, 10) : first;
        if (last < first)
            return false;
        for (long index = first; index <= last && index < PRIORITIES; index++)
            *mask |= 1U << index;
    }
    return true;
}
