#include "scenario/setting.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "scenario/cc_settings.h"
#include "scenario/document.h"
#include "scenario/spelling.h"
#include "wire/headers.h"

struct place place_of_key(const char *parent, const char *key)
{
    /* Not by snprintf: every setting of every item comes here. */
    struct place place;
    char *end = mempcpy(place.text, parent, MIN(strlen(parent), 120));
    if (*parent)
        *end++ = '.';
    end = mempcpy(end, key, MIN(strlen(key), 70));
    *end = '\0';
    return place;
}

struct place place_of_item(const char *parent, size_t index)
{
    char key[24];
    snprintf(key, sizeof(key), "%zu", index);
    return place_of_key(parent, key);
}

char *reader_copy(struct reader *reader, const char *text, size_t length)
{
    char *copy = ARENA_ARRAY(reader->arena, char, length + 1);
    if (!copy) {
        (void)FAIL_NO_MEMORY(reader->problem);
        return NULL;
    }
    return memcpy(copy, text, length);
}

struct phrase setting_describe(const struct setting *setting)
{
    struct phrase description = {""};
    if (setting->shape) {
        APPEND(description.text, "%s", setting->shape);
        return description;
    }
    switch (setting->kind) {
    case SETTING_FLAG:
        return (struct phrase){"true or false"};
    case SETTING_TEXT:
        return (struct phrase){"text"};
    case SETTING_PRIORITIES:
        return (struct phrase){"a list of priorities from 0 to 7"};
    case SETTING_GROUP:
    case SETTING_CUSTOM:
        return (struct phrase){"an object"};
    case SETTING_CHOICE:
        for (const char *const *choice = setting->choices; *choice; choice++)
            APPEND(description.text, "\"%s\"%s", *choice,
                   !choice[1]  ? ""
                   : choice[2] ? ", "
                               : " or ");
        break;
    case SETTING_WHOLE:
    case SETTING_REAL:
        APPEND(description.text, "%s to %s", unit_format(setting->unit, setting->min).text,
               unit_format(setting->unit, setting->max).text);
        if (setting->automatic)
            APPEND(description.text, ", or \"%s\"", setting->automatic);
        if (setting->unlimited)
            APPEND(description.text, ", or \"%s\"", setting->unlimited);
        if (setting->bare)
            APPEND(description.text, "; a bare 1 is %s",
                   unit_format(setting->unit, setting->bare).text);
        break;
    }
    return description;
}

/* On a command line, what does not read as JSON is taken for text. */
static void explain(const json_t *found, struct problem *problem)
{
    const char *text = json_is_string(found) ? json_string_value(found) : "";
    struct problem cause;
    if (json_is_null(found))
        problem_add_remedy(problem, "for the default, leave the key out");
    if (*text == '\'' || document_has_curly_quote(text, text + strlen(text)))
        problem_add_remedy(problem, "leave out the single or typographic quotes");
    if (*text != '{' && *text != '[')
        return;
    json_t *parsed = document_parse("as JSON", text, json_string_length(found), &cause);
    problem_add_remedy(problem, parsed ? "leave out the quotes round it" : cause.text);
    json_decref(parsed);
}

int setting_expected(struct reader *reader, const char *place, const char *what,
                     const json_t *found)
{
    char *text = json_dumps(found, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(15));
    problem_describe(reader->problem, "%s%sexpected %s, found %.80s", place, *place ? ": " : "",
                     what, text ? text : "something else");
    free(text);
    explain(found, reader->problem);
    return -1;
}

int setting_expected_in(struct reader *reader, const char *place, const char *what, enum unit unit,
                        const json_t *found)
{
    const char *slip = json_is_string(found) ? unit_slip(unit, json_string_value(found)) : NULL;
    setting_expected(reader, place, what, found);
    if (slip)
        problem_add_remedy(reader->problem, slip);
    return -1;
}

static bool is_word(const json_t *value, const char *word)
{
    return word && json_is_string(value) && strcasecmp(json_string_value(value), word) == 0;
}

static bool to_number(const struct setting *setting, const json_t *value, long double *number)
{
    const char *text = json_string_value(value);
    if (text && !(setting->bare && unit_parse(UNIT_FACTOR, text, number)))
        return unit_parse(setting->unit, text, number);
    if (setting->bare) {
        *number = (text ? *number : json_number_value(value)) * setting->bare;
        return text || json_is_number(value);
    }
    *number = json_is_integer(value) ? (long double)json_integer_value(value)
                                     : (long double)json_number_value(value);
    /* No unit of time or bandwidth is the obvious one, so none is guessed. */
    bool needs_unit = setting->unit == UNIT_TIME || setting->unit == UNIT_BANDWIDTH;
    return json_is_number(value) && (!needs_unit || *number == 0);
}

static int read_number(struct reader *reader, const struct setting *setting, const json_t *value,
                       const char *place, long double *number)
{
    bool readable = to_number(setting, value, number);
    bool counts = setting->unit == UNIT_COUNT || setting->unit == UNIT_BYTES;
    long double bare;
    /* "0.1KiB" is rounded, but 2.5 and "1.500" are slips. */
    bool fractional =
        readable && counts && *number != floorl(*number) &&
        (json_is_real(value) ||
         (json_is_string(value) && unit_parse(UNIT_FACTOR, json_string_value(value), &bare)));
    if (readable && !fractional && (double)*number >= setting->min &&
        (double)*number <= setting->max)
        return 0;
    struct phrase what = {""};
    APPEND(what.text, "%s (%s)",
           fractional ? unit_example(UNIT_COUNT) : unit_example(setting->unit),
           setting_describe(setting).text);
    return setting_expected_in(reader, place, setting->shape ? setting->shape : what.text,
                               setting->unit, value);
}

int setting_read_whole(struct reader *reader, const struct setting *setting, json_t *value,
                       const char *place, int64_t *target)
{
    long double number;
    if (is_word(value, setting->automatic))
        *target = AUTOMATIC;
    else if (is_word(value, setting->unlimited))
        *target = UNLIMITED;
    else if (read_number(reader, setting, value, place, &number) == 0)
        *target = llroundl(number);
    else
        return -1;
    return 0;
}

static int read_real(struct reader *reader, const struct setting *setting, const json_t *value,
                     const char *place, double *target)
{
    long double number = is_word(value, setting->automatic) ? AUTOMATIC : INFINITY;
    if (number > 0 && !is_word(value, setting->unlimited) &&
        read_number(reader, setting, value, place, &number))
        return -1;
    *target = (double)number;
    return 0;
}

bool setting_to_integer(const json_t *value, int64_t most, int64_t *integer)
{
    long double number;
    if (!to_number(&(struct setting){.unit = UNIT_COUNT}, value, &number) || number < 0 ||
        number > most || number != floorl(number))
        return false;
    *integer = (int64_t)number;
    return true;
}

static bool to_flag(const json_t *value, bool *flag)
{
    int64_t bit = 0;
    bool is_bit = setting_to_integer(value, 1, &bit);
    *flag = bit || json_is_true(value) || is_word(value, "true") || is_word(value, "on") ||
            is_word(value, "yes");
    return *flag || is_bit || json_is_false(value) || is_word(value, "false") ||
           is_word(value, "off") || is_word(value, "no");
}

static bool to_choice(const struct setting *setting, const json_t *value, int *target)
{
    for (*target = 0; setting->choices[*target]; ++*target)
        if (is_word(value, setting->choices[*target]))
            return true;
    return false;
}

static bool add_priority(const json_t *value, unsigned *mask)
{
    int64_t priority;
    if (!setting_to_integer(value, PRIORITIES - 1, &priority))
        return false;
    *mask |= 1U << priority;
    return true;
}

static bool to_priorities(const json_t *value, unsigned *mask)
{
    *mask = 0;
    if (!json_is_array(value))
        return add_priority(value, mask);
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!add_priority(json_array_get(value, i), mask))
            return false;
    return true;
}

static int read_group(struct reader *reader, const struct setting *group, json_t *object,
                      const char *place, void *target)
{
    struct declared_table room;
    return settings_read(reader, setting_members(group, &room), object, place, target);
}

static int refuse_value(struct reader *reader, const struct setting *setting, const json_t *value,
                        const char *place)
{
    struct spelling spelling = {json_string_value(value)};
    for (const char *const *choice = setting->choices; spelling.typed && choice && *choice;
         choice++)
        spelling_try(&spelling, *choice);
    setting_expected(reader, place, setting_describe(setting).text, value);
    return spelling_suggest(&spelling, reader->problem);
}

static int read_value(struct reader *reader, const struct setting *setting, json_t *value,
                      const char *place, void *target)
{
    bool understood = false;
    int choice;
    switch (setting->kind) {
    case SETTING_WHOLE:
        return setting_read_whole(reader, setting, value, place, target);
    case SETTING_REAL:
        return read_real(reader, setting, value, place, target);
    case SETTING_GROUP:
        if (!setting->takes_flag || !json_is_boolean(value))
            return read_group(reader, setting, value, place, target);
        return settings_read(reader, setting->members, NULL, place, target) ||
               read_value(reader, setting->members, value, place,
                          (char *)target + setting->members->offset);
    case SETTING_CUSTOM:
        if (setting->read)
            return setting->read(reader, value, place, target);
        *(json_t **)target = value;
        return 0;
    case SETTING_FLAG:
        understood = to_flag(value, target);
        break;
    case SETTING_CHOICE:
        understood = to_choice(setting, value, &choice);
        if (setting->is_kept_real)
            *(double *)target = choice;
        else
            *(int *)target = choice;
        break;
    case SETTING_PRIORITIES:
        understood = to_priorities(value, target);
        break;
    case SETTING_TEXT:
        if (!json_is_string(value))
            break;
        *(char **)target = reader_copy(reader, json_string_value(value), json_string_length(value));
        return *(char **)target ? 0 : -1;
    }
    return understood ? 0 : refuse_value(reader, setting, value, place);
}

static int read_absent(struct reader *reader, const struct setting *setting, const char *place,
                       void *target)
{
    if (setting->required && !reader->is_partial)
        return FAIL(reader->problem, "%s: missing; give %s", place, setting_describe(setting).text);
    if (setting->kind == SETTING_GROUP)
        return read_group(reader, setting, NULL, place, target);
    if (!setting->fallback || reader->inherits)
        return 0;
    json_t *value = json_loads(setting->fallback, JSON_DECODE_ANY, NULL);
    int status = read_value(reader, setting, value, place, target);
    json_decref(value);
    return status;
}

static bool exists_with(const struct setting *setting, unsigned kinds)
{
    return !setting->kinds || (setting->kinds & kinds);
}

static bool has_key(const struct setting *table, unsigned kinds, const char *name)
{
    for (const struct setting *setting = table; setting->name; setting++)
        if (exists_with(setting, kinds) && strcmp(name, setting->name) == 0)
            return true;
    return false;
}

bool settings_take_flag_for(const struct setting *table, const char *key)
{
    for (const struct setting *setting = table; setting->name; setting++)
        if ((setting->takes_flag && strcmp(key, setting->name) == 0) ||
            (setting->kind == SETTING_GROUP && setting->members &&
             settings_take_flag_for(setting->members, key)))
            return true;
    return false;
}

void settings_keep_kind(const struct setting *table, const json_t *kind, json_t *object)
{
    int choice;
    if (!to_choice(table, kind, &choice))
        return;
    for (const struct setting *setting = table; setting->name; setting++)
        if (!has_key(table, 1U << choice, setting->name))
            json_object_del(object, setting->name);
}

static int refuse_key(struct reader *reader, const struct setting *table, unsigned kinds,
                      const char *key, const char *place)
{
    struct phrase known = {""};
    struct spelling spelling = {key};
    bool is_path = false;
    const char *group = NULL;
    bool elsewhere = false; /* another kind has it, so it is no slip of the pen */
    for (const struct setting *setting = table; setting->name; setting++) {
        elsewhere |= strcmp(key, setting->name) == 0;
        if (!exists_with(setting, kinds))
            continue;
        if (setting->kind == SETTING_GROUP && setting->members &&
            has_key(setting->members, ~0U, key))
            group = setting->name;
        APPEND(known.text, "%s%s", setting == table ? "" : ", ", setting->name);
        spelling_try(&spelling, setting->name);
        is_path |= strncmp(key, setting->name, strlen(setting->name)) == 0 &&
                   key[strlen(setting->name)] == '.';
    }
    struct place where = place_of_key(place, key);
    if (group)
        return FAIL(reader->problem, "%s: unknown key; did you mean \"%s.%s\"?", where.text, group,
                    key);
    if (is_path)
        return FAIL(
            reader->problem,
            "%s: unknown key; dotted paths are for --set, so give each part braces of its own",
            where.text);
    if (spelling.nearest && !elsewhere) {
        problem_describe(reader->problem, "%s: unknown key", where.text);
        return spelling_suggest(&spelling, reader->problem);
    }
    return FAIL(reader->problem, "%s: unknown key; the keys here are %s", where.text, known.text);
}

static int check_keys(struct reader *reader, const struct setting *table, unsigned kinds,
                      json_t *object, const char *place)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        if (!has_key(table, kinds, json_object_iter_key(at)))
            return refuse_key(reader, table, kinds, json_object_iter_key(at), place);
    return 0;
}

static int read_member(struct reader *reader, const struct setting *setting, json_t *object,
                       const char *place, void *target)
{
    json_t *value = json_object_get(object, setting->name);
    struct place where = place_of_key(place, setting->name);
    void *field = (char *)target + setting->offset;
    return value ? read_value(reader, setting, value, where.text, field)
                 : read_absent(reader, setting, where.text, field);
}

static int read_the_rest(struct reader *reader, const struct setting *table, unsigned kinds,
                         json_t *object, const char *place, void *target)
{
    for (const struct setting *setting = table + 1; setting->name; setting++)
        if (exists_with(setting, kinds) && read_member(reader, setting, object, place, target))
            return -1;
    return 0;
}

int settings_read(struct reader *reader, const struct setting *table, json_t *object,
                  const char *place, void *target)
{
    bool flag;
    if (table->kind == SETTING_FLAG && object && to_flag(object, &flag))
        return FAIL(reader->problem, "%s: expected an object in braces; did you mean \"%s.%s\"?",
                    place, place, table->name);
    if (object && !json_is_object(object))
        return setting_expected(reader, place, "an object in braces", object);

    /* A wrong version or kind explains any unknown keys, so the first setting goes before them. */
    bool given = json_object_get(object, table->name) != NULL;
    if (given && read_member(reader, table, object, place, target))
        return -1;
    bool chosen = given && table->kind == SETTING_CHOICE && !table->is_kept_real;
    int choice = chosen ? *(int *)((char *)target + table->offset) : 0;
    unsigned kinds = chosen ? 1U << choice : ~0U;
    if (check_keys(reader, table, kinds, object, place) ||
        (!given && read_member(reader, table, object, place, target)))
        return -1;
    if (!chosen || !table->presets)
        return read_the_rest(reader, table, kinds, object, place, target);

    json_t *filled = json_loads(table->presets[choice], 0, NULL);
    json_object_update_recursive(filled, object);
    int status = read_the_rest(reader, table, kinds, filled, place, target);
    json_decref(filled);
    return status;
}
