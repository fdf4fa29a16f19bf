/* config_db's tables, and the lookup file, brought into one shape: rows of texts, one to a key. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "core/warning.h"
#include "import/draft.h"
#include "import/sonic/sonic.h"
#include "scenario/document.h"

#define PLACE " place" /* no field's name has a space */

/* Those whose keys end in queues or groups come first. */
static const char *const tables_read[] = {
    "BUFFER_PG",
    "BUFFER_QUEUE",
    "QUEUE",
    "BUFFER_POOL",
    "BUFFER_PROFILE",
    "CABLE_LENGTH",
    "DOT1P_TO_TC_MAP",
    "DSCP_TO_TC_MAP",
    "MAP_PFC_PRIORITY_TO_QUEUE",
    "PFC_WD",
    "PORT",
    "PORT_QOS_MAP",
    "SCHEDULER",
    "TC_TO_QUEUE_MAP",
    "TC_TO_PRIORITY_GROUP_MAP",
    "WRED_PROFILE",
};

enum {
    INDEXED_TABLES = 3
};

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
                         sonic_text(row, PLACE), field, name, table);
        sonic->has_failed = true;
    }
    return found;
}

void sonic_refuse(struct sonic *sonic, const json_t *row, const char *field, const char *expected)
{
    if (!sonic->has_failed)
        problem_describe(sonic->import->problem, "%s: %.80s: expected %s, but found \"%.40s\"",
                         sonic_text(row, PLACE), field, expected, sonic_text(row, field));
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

/* A reference was once written "[TABLE|name]", and YANG's lists stand for texts with commas. */
static json_t *plain_text(const json_t *value)
{
    const char *text = json_string_value(value);
    const char *bar = text && *text == '[' ? strchr(text, '|') : NULL;
    if (bar)
        return json_stringn(bar + 1, strcspn(bar + 1, "]"));
    if (text)
        return json_string(text);
    char *dumped = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
    size_t length = 0;
    for (const char *at = dumped; at && *at; at++)
        if (!strchr("[]\"", *at))
            dumped[length++] = *at;
    json_t *plain = json_stringn(dumped, length);
    free(dumped);
    return plain;
}

/* As under `config load`. Takes `value`. */
static void replace(struct sonic *sonic, json_t *object, const char *key, json_t *value)
{
    const json_t *earlier = json_object_get(object, key);
    if (earlier && !json_equal(earlier, value))
        draft_note(sonic->import, "Some values are given twice, and the later ones count. Are all "
                                  "the files of one switch?");
    json_object_set_new(object, key, value);
}

static void merge_row(struct sonic *sonic, json_t *table, const char *key, json_t *fields,
                      json_t *place)
{
    const char *field;
    json_t *value;
    if (!json_object_get(table, key))
        json_object_set_new(table, key, json_object());
    json_t *row = json_object_get(table, key);
    json_object_foreach (fields, field, value)
        replace(sonic, row, field, plain_text(value));
    json_object_set(row, PLACE, place);
}

/* "Ethernet0,Ethernet4|3-4", perhaps after a chassis's "host|Asic0|". */
static bool merge_indexed_row(struct sonic *sonic, json_t *table, const char *key, json_t *fields,
                              json_t *place)
{
    const char *bar = strrchr(key, '|');
    unsigned indexes;
    if (!bar || !sonic_parse_indexes(bar + 1, &indexes))
        return false;
    const char *before = memrchr(key, '|', (size_t)(bar - key));
    for (const char *port = before ? before + 1 : key; port < bar;
         port += strcspn(port, ",|") + 1) {
        for (unsigned left = indexes; left;) {
            char single[128];
            snprintf(single, sizeof(single), "%.*s|%u", (int)strcspn(port, ",|"), port,
                     take_lowest_bit(&left));
            merge_row(sonic, table, single, fields, place);
        }
    }
    return true;
}

static int merge_table(struct sonic *sonic, const char *file, size_t which, json_t *rows)
{
    const char *name = tables_read[which];
    const char *key;
    json_t *fields;
    if (!json_is_object(rows))
        return FAIL(sonic->import->problem,
                    "%s: %s: expected an object of rows, as in config_db.json", file, name);
    if (!json_object_get(sonic->tables, name))
        json_object_set_new(sonic->tables, name, json_object());
    json_t *table = json_object_get(sonic->tables, name);
    json_object_foreach (rows, key, fields) {
        char text[512];
        snprintf(text, sizeof(text), "%.300s: %s|%.100s", file, name, key);
        json_t *place = json_text(text);
        bool is_sound = json_is_object(fields);
        if (is_sound && which < INDEXED_TABLES)
            is_sound = merge_indexed_row(sonic, table, key, fields, place);
        else if (is_sound)
            merge_row(sonic, table, key, fields, place);
        json_decref(place);
        if (!is_sound)
            return FAIL(sonic->import->problem, "%s: expected an object of fields%s", text,
                        which < INDEXED_TABLES ? ", under a key such as \"Ethernet0|3-4\"" : "");
    }
    return 0;
}

static int read_json(struct sonic *sonic, const struct import_file *file, json_t *left_out)
{
    json_t *document = document_parse(file->name, file->text, file->length, sonic->import->problem);
    int status = document ? 0 : -1;
    size_t count = json_object_size(document);
    for (size_t i = 0; status == 0 && i < COUNT_OF(tables_read); i++) {
        json_t *rows = json_object_get(document, tables_read[i]);
        status = rows ? merge_table(sonic, file->name, i, rows) : 0;
        json_object_del(document, tables_read[i]);
    }
    if (status == 0 && json_object_size(document) == count)
        status = FAIL(sonic->import->problem,
                      "%s: it has no table of ports, buffers or QoS, such as "
                      "PORT or BUFFER_POOL; give config_db.json or a part of it",
                      file->name);
    json_object_update(left_out, document);
    json_decref(document);
    return status;
}

static int read_lookup(struct sonic *sonic, struct lines *lines)
{
    static const char *const columns[] = {"size", "xon", "xoff", "dynamic_th", "xon_offset"};
    do {
        char text[512];
        int64_t speed;
        if (lines->count < 6 || lines->count > 7)
            return LINES_FAIL(
                lines, "expected JSON, or a row of pg_profile_lookup.ini: speed, cable, "
                       "size, xon, xoff, threshold and perhaps xon_offset, parted by spaces");
        if (lines_whole(lines, 0, WHOLE_FIELD("a speed in Mb/s", 1, 1e7), &speed))
            return -1;
        const char *cable = lines->words[1];
        if (!isdigit((unsigned char)*cable) ||
            strcmp(cable + strspn(cable, "0123456789."), "m") != 0)
            return LINES_FAIL(lines, "expected a length such as 40m, but found \"%.40s\"", cable);
        snprintf(text, sizeof(text), "%.400s:%zu", lines->name, lines->number);
        json_t *row = json_pack("{sososs}", PLACE, json_text(text), "speed",
                                json_sprintf("%ld", speed), "cable", cable);
        for (size_t i = 2; i < lines->count; i++)
            json_object_set_new(row, columns[i - 2], json_text(lines->words[i]));
        snprintf(text, sizeof(text), SONIC_DERIVED_NAME, speed, cable);
        replace(sonic, sonic->lookup, text, row);
    } while (lines_next(lines));
    return 0;
}

int sonic_read_files(struct sonic *sonic)
{
    struct import *import = sonic->import;
    json_t *left_out = json_object();
    bool failed = false;
    for (struct import_file *file = import->files;
         !failed && file < import->files + import->file_count; file++) {
        struct lines lines = {0};
        const char *first = file->text + strspn(file->text, "\xef\xbb\xbf \t\r\n");
        if (*first == '{' || *first == '[' || *first == '/')
            failed = read_json(sonic, file, left_out);
        else
            failed = lines_open(&lines, file, import->problem) || read_lookup(sonic, &lines);
        lines_close(&lines);
    }
    draft_note_keys(import, "These tables are not carried over", left_out);
    return failed ? -1 : 0;
}
