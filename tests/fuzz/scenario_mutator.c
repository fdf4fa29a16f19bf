/*
 * Changed bytes seldom leave a scenario valid. So most mutations follow the tables of settings
 * down the document, and give one setting a value from its range, often at an end of it.
 */
#include <math.h>

#include "core/random.h"
#include "fuzz.h"
#include "scenario/cc_settings.h"
#include "scenario/document.h"
#include "scenario/tables.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

#define ONE_OF(random, array) ((array)[random_below(random, COUNT_OF(array))])

static bool one_in(struct random *random, uint64_t count)
{
    return random_below(random, count) == 0;
}

static const char *draw_name(struct random *random)
{
    static const char *const names[] = {"h0",
                                        "h1",
                                        "h2",
                                        "h3",
                                        "s0",
                                        "s1",
                                        "leaf0",
                                        "leaf1",
                                        "spine0",
                                        "spine0#1",
                                        "leaf",
                                        "spine",
                                        "h1->s0",
                                        "s0<->h0",
                                        "h0->s0",
                                        "leaf0->h0",
                                        "leaf0<->spine0",
                                        "spine1->leaf1",
                                        "a",
                                        "./file",
                                        "sonic",
                                        "cumulus",
                                        "spectrum-4",
                                        "jericho-2",
                                        "pcap:",
                                        "tap:t",
                                        "write",
                                        "1-3",
                                        "10.0.0.1/8",
                                        "02:00:00:00:00:01"};
    return ONE_OF(random, names);
}

static json_t *draw_number(struct random *random, const struct setting *setting)
{
    const char *word = one_in(random, 2) ? setting->automatic : setting->unlimited;
    if (word && one_in(random, 3))
        return json_string(word);
    /* High counts make scenarios that are slow to read, and too large to run here. */
    double most =
        setting->unit == UNIT_COUNT && !one_in(random, 40) ? MIN(setting->max, 9) : setting->max;
    double least = MAX(setting->min, setting->kind == SETTING_WHOLE ? 1 : 1e-6);
    double numbers[] = {setting->min, most, least * pow(most / least, random_fraction(random)),
                        least * pow(most / least, random_fraction(random))};
    double number = ONE_OF(random, numbers);
    static const char *const units[UNIT_FACTOR + 1] = {
        [UNIT_TIME] = "ps", [UNIT_RATE] = "bps", [UNIT_BANDWIDTH] = "B/s"};
    if (units[setting->unit])
        return json_sprintf("%.0f%s", number, units[setting->unit]);
    return json_real(setting->kind == SETTING_WHOLE || setting->unit <= UNIT_BYTES ? round(number)
                                                                                   : number);
}

static json_t *draw_anything(struct random *random)
{
    switch (random_below(random, 6)) {
    case 0:
        return json_integer((json_int_t)random_below(random, 9));
    case 1:
        return json_pack("[ss]", draw_name(random), draw_name(random));
    case 2:
        return json_pack("[i]", (int)random_below(random, 8));
    default:
        return json_string(draw_name(random));
    }
}

static json_t *draw_value(struct random *random, const struct setting *setting)
{
    size_t choices = 0;
    switch (setting->kind) {
    case SETTING_FLAG:
    case SETTING_GROUP:
        return json_boolean(!one_in(random, 3));
    case SETTING_WHOLE:
    case SETTING_REAL:
        return draw_number(random, setting);
    case SETTING_PRIORITIES:
        return json_pack("[ii]", (int)random_below(random, 8), 3);
    case SETTING_CHOICE:
        while (setting->choices[choices])
            choices++;
        return json_string(setting->choices[random_below(random, choices)]);
    default:
        return draw_anything(random);
    }
}

static void change(struct random *random, const struct setting *table, json_t *object);

static json_t *member_object(json_t *parent, const char *key)
{
    if (!json_is_object(json_object_get(parent, key)))
        json_object_set_new(parent, key, json_object());
    return json_object_get(parent, key);
}

static void change_items(struct random *random, const struct setting *setting, json_t *parent)
{
    if (strcmp(setting->item, "N") != 0) {
        json_t *items = member_object(parent, setting->name);
        const char *first = json_object_iter_key(json_object_iter(items));
        change(random, setting->members,
               member_object(items, first && !one_in(random, 4) ? first : draw_name(random)));
        return;
    }
    if (!json_is_array(json_object_get(parent, setting->name)))
        json_object_set_new(parent, setting->name, json_array());
    json_t *items = json_object_get(parent, setting->name);
    if (!json_array_size(items) || one_in(random, 10))
        json_array_append_new(items, json_array_size(items) && !one_in(random, 3)
                                         ? json_deep_copy(json_array_get(items, 0))
                                         : json_object());
    change(random, setting->members,
           json_array_get(items, random_below(random, json_array_size(items))));
}

static void change_setting(struct random *random, const struct setting *setting, json_t *object)
{
    struct declared_table room;
    if (setting->item)
        change_items(random, setting, object);
    else if (setting->kind == SETTING_GROUP && !(setting->takes_flag && one_in(random, 4)))
        change(random, setting_members(setting, &room), member_object(object, setting->name));
    else
        json_object_set_new(object, setting->name, draw_value(random, setting));
}

/* The bit of the object's kind, or all of them. */
static unsigned kinds_of(const struct setting *table, const json_t *object)
{
    const char *kind = json_string_value(json_object_get(object, table->name));
    for (unsigned i = 0; kind && table->kind == SETTING_CHOICE && table->choices[i]; i++)
        if (strcmp(kind, table->choices[i]) == 0)
            return 1U << i;
    return ~0U;
}

static bool applies(const struct setting *setting, unsigned kinds)
{
    return !setting->kinds || (setting->kinds & kinds);
}

/* The more a setting holds, the more often it is chosen. */
static uint64_t weight_of(const struct setting *setting, const json_t *object)
{
    bool is_given = json_object_get(object, setting->name);
    return setting->members ? (is_given ? 12 : 3) : 1;
}

static void change(struct random *random, const struct setting *table, json_t *object)
{
    const struct setting *chosen = table;
    unsigned kinds = kinds_of(table, object);
    uint64_t total = 0;
    for (const struct setting *setting = table; setting->name; setting++) {
        uint64_t weight = applies(setting, kinds) ? weight_of(setting, object) : 0;
        total += weight;
        if (weight && random_below(random, total) < weight)
            chosen = setting;
    }
    if (one_in(random, 20))
        json_object_del(object, chosen->name);
    else
        change_setting(random, chosen, object);
    if (table->kind == SETTING_CHOICE)
        settings_keep_kind(table, json_object_get(object, table->name), object);
    for (const struct setting *setting = table; setting->name; setting++)
        if (setting->required && applies(setting, kinds_of(table, object)) &&
            !json_object_get(object, setting->name))
            change_setting(random, setting, object);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    struct random random = random_stream(seed, 0, 0);
    struct problem unused;
    const uint8_t *rest = memchr(data, '\f', size);
    size_t length = rest ? (size_t)(rest - data) : size;
    json_t *document =
        one_in(&random, 4) ? NULL : document_parse("", (char *)data, length, &unused);
    size_t written = 0;
    if (json_is_object(document)) {
        do
            change(&random, scenario_table, document);
        while (one_in(&random, 3));
        written = json_dumpb(document, NULL, 0, JSON_COMPACT);
    }
    bool fits = written && written + size - length <= room;
    if (fits) {
        memmove(data + written, data + length, size - length);
        json_dumpb(document, (char *)data, written, JSON_COMPACT);
    }
    json_decref(document);
    return fits ? written + size - length : LLVMFuzzerMutate(data, size, room);
}
