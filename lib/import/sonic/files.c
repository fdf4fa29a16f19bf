/* config_db's tables, and the lookup file, brought into one shape: rows of texts, one to a key. */
#include <ctype.h>
#include <string.h>

#include "core/warning.h"
#include "import/draft.h"
#include "import/sonic/sonic.h"
#include "scenario/document.h"

enum {
    MOST_ROWS = 200000 /* of all files, with each queue and group on its own */
};

struct table {
    const char *name;
    const char *const *fields; /* the others are dropped; NULL where they are numbers or ports */
    bool is_indexed;           /* its keys end in queues or groups */
    const char *general;       /* the key of a row that is for all ports */
};

/* A few fields are here only so that they are not taken for slips. */
static const struct table tables[] = {
    {"BUFFER_PG", SONIC_WORDS("profile"), true},
    {"BUFFER_POOL", SONIC_WORDS("size", "type", "xoff")},
    {"BUFFER_PROFILE", SONIC_WORDS("pool", "xon", "xoff", "xon_offset", "dynamic_th", "static_th")},
    {"BUFFER_QUEUE", SONIC_WORDS("profile"), true},
    {"CABLE_LENGTH"},
    {"DOT1P_TO_TC_MAP"},
    {"DSCP_TO_TC_MAP"},
    {"MAP_PFC_PRIORITY_TO_QUEUE"},
    {"PFC_WD", SONIC_WORDS("action", "detection_time", "restoration_time", "POLL_INTERVAL"),
     .general = "GLOBAL"},
    {"PORT", SONIC_WORDS("admin_status", "speed", "mtu", "pfc_asym")},
    {"PORT_QOS_MAP",
     SONIC_WORDS("dscp_to_tc_map", "dscp_to_fc_map", "dot1p_to_tc_map", "tc_to_queue_map",
                 "tc_to_pg_map", "pfc_to_queue_map", "pfc_to_pg_map", "pfc_enable", "scheduler"),
     .general = "global"},
    {"QUEUE", SONIC_WORDS("scheduler", "wred_profile"), true},
    {"SCHEDULER", SONIC_WORDS("type", "weight", "pir", "cir")},
    {"TC_TO_PRIORITY_GROUP_MAP"},
    {"TC_TO_QUEUE_MAP"},
    {"WRED_PROFILE", SONIC_WORDS("ecn", "wred_green_enable", "green_min_threshold",
                                 "green_max_threshold", "green_drop_probability")},
};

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
    if (++sonic->row_count > MOST_ROWS)
        return;
    if (!json_object_get(table, key))
        json_object_set_new(table, key, json_object());
    json_t *row = json_object_get(table, key);
    json_object_foreach (fields, field, value)
        replace(sonic, row, field, json_incref(value));
    json_object_set(row, SONIC_PLACE, place);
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
    for (const char *port = before ? before + 1 : key; port < bar && sonic->row_count <= MOST_ROWS;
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

/* Those that are read, as texts, under their usual spellings. */
static json_t *plain_fields(struct sonic *sonic, const char *file, const struct table *table,
                            json_t *fields)
{
    json_t *plain = json_object();
    const char *typed;
    json_t *value;
    json_object_foreach (fields, typed, value) {
        struct spelling field = {typed};
        for (const char *const *known = table->fields; known && *known; known++)
            spelling_try(&field, *known);
        if (!table->fields || (field.nearest && !field.distance))
            replace(sonic, plain, table->fields ? field.nearest : typed, plain_text(value));
        else
            draft_note_slip(sonic->import, file, &field);
    }
    return plain;
}

static int check_row_count(const struct sonic *sonic, const char *file)
{
    if (sonic->row_count <= MOST_ROWS)
        return 0;
    return FAIL(sonic->import->problem, "%s: that makes over %d rows; give the files of one switch",
                file, MOST_ROWS);
}

static int merge_table(struct sonic *sonic, const char *file, const struct table *table,
                       json_t *rows)
{
    const char *key;
    json_t *fields;
    if (!json_is_object(rows))
        return FAIL(sonic->import->problem,
                    "%s: %s: expected an object of rows, as in config_db.json", file, table->name);
    if (!json_object_get(sonic->tables, table->name))
        json_object_set_new(sonic->tables, table->name, json_object());
    json_t *merged = json_object_get(sonic->tables, table->name);
    json_object_foreach (rows, key, fields) {
        char text[512];
        snprintf(text, sizeof(text), "%.300s: %s|%.100s", file, table->name, key);
        json_t *place = json_text(text);
        json_t *plain = plain_fields(sonic, file, table, fields);
        bool is_general = table->general && strcasecmp(key, table->general) == 0;
        bool is_sound = json_is_object(fields);
        if (is_sound && table->is_indexed)
            is_sound = merge_indexed_row(sonic, merged, key, plain, place);
        else if (is_sound)
            merge_row(sonic, merged, is_general ? table->general : key, plain, place);
        json_decref(plain);
        json_decref(place);
        if (!is_sound)
            return FAIL(sonic->import->problem, "%s: expected an object of fields%s", text,
                        table->is_indexed ? ", under a key such as \"Ethernet0|3-4\"" : "");
        if (check_row_count(sonic, file))
            return -1;
    }
    return 0;
}

/* NULL for one that is not read. */
static const struct table *find_table(struct spelling *name)
{
    if (strcmp(name->typed, "DSCP_TO_FC_MAP") == 0) /* SONiC's own, and no slip */
        return NULL;
    for (const struct table *table = tables; table < tables + COUNT_OF(tables); table++) {
        spelling_try(name, table->name);
        if (name->nearest && !name->distance)
            return table;
    }
    return NULL;
}

static int merge_document(struct sonic *sonic, const char *file, json_t *document, json_t *left_out)
{
    struct spelling slip = {0};
    bool has_table = false;
    const char *typed;
    json_t *rows;
    json_object_foreach (document, typed, rows) {
        struct spelling name = {typed};
        const struct table *table = find_table(&name);
        if (table && merge_table(sonic, file, table, rows))
            return -1;
        has_table |= table != NULL;
        if (table)
            continue;
        json_object_set_new(left_out, typed, json_null());
        draft_note_slip(sonic->import, file, &name);
        slip = name.nearest ? name : slip;
    }
    if (has_table)
        return 0;
    problem_describe(sonic->import->problem,
                     "%s: it has no table of ports, buffers or QoS, such as PORT or BUFFER_POOL; "
                     "give config_db.json or a part of it",
                     file);
    return spelling_suggest(&slip, sonic->import->problem);
}

static int read_json(struct sonic *sonic, const struct import_file *file, json_t *left_out)
{
    json_t *document = document_parse(file->name, file->text, file->length, sonic->import->problem);
    int status = document ? merge_document(sonic, file->name, document, left_out) : -1;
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
        json_t *row = json_pack("{sososs}", SONIC_PLACE, json_text(text), "speed",
                                json_sprintf("%ld", speed), "cable", cable);
        for (size_t i = 2; i < lines->count; i++)
            json_object_set_new(row, columns[i - 2], json_text(lines->words[i]));
        snprintf(text, sizeof(text), SONIC_DERIVED_NAME, speed, cable);
        replace(sonic, sonic->lookup, text, row);
        sonic->row_count++;
        if (check_row_count(sonic, lines->name))
            return -1;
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
        const char *first = lines_start(file->text);
        if (*first == '{' || *first == '[' || *first == '/')
            failed = read_json(sonic, file, left_out);
        else
            failed = lines_open(&lines, file, import->problem) || read_lookup(sonic, &lines);
        lines_close(&lines);
    }
    draft_note_keys(import, "These tables are not carried over", left_out);
    return failed ? -1 : 0;
}
