#include "scenario/preset.h"

#include <string.h>
#include <strings.h>

#include "scenario/document.h"
#include "scenario/spelling.h"
#include "scenario/tables.h"

enum {
    DEEPEST_NESTING = 4,
    MOST_IN_A_LIST = 100,
};

struct expansion {
    file_loader *load;
    struct problem *problem;
    unsigned depth;
    json_t *loaded[DEEPEST_NESTING]; /* by name, or nested lists would multiply the work */
};

/* What a preset says about itself, and no part of a scenario. */
static const char *const notes[] = {"description", "sources", "unverified"};

/* A list of all entries becomes {"0": …}, to take exceptions such as {"26": 3}. */
static json_t *keyed_by_index(const json_t *list)
{
    json_t *object = json_object();
    for (size_t i = 0; i < json_array_size(list); i++)
        json_object_set(object, place_of_item("", i).text, json_array_get(list, i));
    return object;
}

static void lay_over(json_t *base, json_t *over)
{
    for (void *at = json_object_iter(over); at; at = json_object_iter_next(over, at)) {
        const char *key = json_object_iter_key(at);
        json_t *value = json_object_iter_value(at);
        json_t *under = json_object_get(base, key);
        if (json_is_array(under) && json_object_size(value))
            json_object_set_new(base, key, under = keyed_by_index(under));
        bool is_group = under && settings_take_flag_for(scenario_table, key);
        if (is_group && json_is_boolean(under) && json_is_object(value))
            json_object_set_new(base, key, under = json_pack("{sO}", "enabled", under));
        if (json_is_object(under) && json_is_object(value))
            lay_over(under, value);
        else if (is_group && json_is_object(under) && json_is_boolean(value))
            json_object_set(under, "enabled", value);
        else
            json_object_set(base, key, value);
    }
}

/* A preset's servers may be set in another kind of topology, where they keep their NICs. */
static void lay_scenario_over(json_t *base, json_t *over)
{
    json_t *under = json_object_get(base, "topology");
    const json_t *kind = json_object_get(json_object_get(over, "topology"), "kind");
    json_t *rails = json_incref(json_object_get(under, "rails"));
    settings_keep_kind(topology_table, kind, under);
    if (rails && !json_object_get(under, "rails"))
        json_object_set(under, "nics_per_server", rails);
    json_decref(rails);
    lay_over(base, over);
}

static bool is_path(const char *name)
{
    const char *dot = strrchr(name, '.');
    return strchr(name, '/') || (dot && strcasecmp(dot, ".json") == 0);
}

static json_t *parse_built_in(const char *name, struct problem *problem)
{
    char known[512] = "";
    struct spelling spelling = {name};
    for (const struct built_in_preset *preset = built_in_presets; preset->name; preset++) {
        if (strcasecmp(name, preset->name) == 0)
            return document_parse(name, preset->json, strlen(preset->json), problem);
        APPEND(known, "%s, ", preset->name);
        spelling_try(&spelling, preset->name);
    }
    problem_describe(problem,
                     "there is no preset \"%.80s\"; name %sa file of your own such as "
                     "./mine.json, or several as [\"spectrum-4\", \"cumulus\"]",
                     name, known);
    spelling_suggest(&spelling, problem);
    return NULL;
}

static json_t *parse_file(const struct expansion *expansion, const char *path)
{
    size_t length;
    char *text = expansion->load(path, &length, expansion->problem);
    if (!text) {
        problem_add_remedy(expansion->problem, "a preset's path starts from the current folder");
        return NULL;
    }
    json_t *preset = document_parse(path, text, length, expansion->problem);
    free(text);
    return preset;
}

/* Read by itself, so that a slip in it is reported with its name. */
static int check_alone(const struct expansion *expansion, json_t *preset)
{
    struct scenario scratch = {0};
    struct reader reader = {.load = expansion->load,
                            .arena = &scratch.arena,
                            .problem = expansion->problem,
                            .is_partial = true};
    int status = settings_read(&reader, scenario_table, preset, "", &scratch);
    scenario_release(&scratch);
    return status;
}

static int expand(struct expansion *expansion, json_t *document);

static json_t *load_preset(struct expansion *expansion, const char *name)
{
    if (expansion->depth == DEEPEST_NESTING) {
        problem_describe(expansion->problem, "presets name each other in a circle, or over %d deep",
                         DEEPEST_NESTING);
        return NULL;
    }
    json_t **loaded = &expansion->loaded[expansion->depth];
    if (json_object_get(*loaded, name))
        return json_deep_copy(json_object_get(*loaded, name));
    json_t *preset =
        is_path(name) ? parse_file(expansion, name) : parse_built_in(name, expansion->problem);
    if (!preset)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(notes); i++)
        json_object_del(preset, notes[i]);
    expansion->depth++;
    bool is_sound = expand(expansion, preset) == 0 && check_alone(expansion, preset) == 0;
    expansion->depth--;
    if (is_sound) {
        *loaded = *loaded ? *loaded : json_object();
        json_object_set_new(*loaded, name, json_deep_copy(preset));
        return preset;
    }
    problem_prefix(expansion->problem, "%s", name);
    json_decref(preset);
    return NULL;
}

/* The NICs are not a switch's to set, so what a preset says of them is left out there. */
static int add_switch_part(json_t *base, json_t *preset, const char *name, struct problem *problem)
{
    json_t *part = json_object_get(preset, "switch");
    json_object_del(preset, "nic");
    if (!part || json_object_size(preset) > 1)
        return FAIL(problem, "%s is not for a switch alone; name it in the top-level `preset`",
                    name);
    lay_over(base, part);
    return 0;
}

static int add_preset(struct expansion *expansion, json_t *base, const json_t *name, bool is_switch)
{
    if (!json_is_string(name))
        return setting_expected(&(struct reader){.problem = expansion->problem}, "", PRESET_FORMS,
                                name);
    json_t *preset = load_preset(expansion, json_string_value(name));
    int status = preset ? 0 : -1;
    if (preset && is_switch)
        status = add_switch_part(base, preset, json_string_value(name), expansion->problem);
    else if (preset)
        lay_scenario_over(base, preset);
    json_decref(preset);
    return status;
}

/* `place` is empty for the scenario as a whole, and otherwise that of a switch's settings. */
static int expand_at(struct expansion *expansion, json_t *object, const char *place)
{
    const json_t *names = json_object_get(object, "preset");
    if (!names)
        return 0;
    json_t *base = json_object();
    bool is_list = json_is_array(names);
    int status = json_array_size(names) > MOST_IN_A_LIST
                     ? FAIL(expansion->problem, "it lists %zu, and the most is %d; merge some",
                            json_array_size(names), MOST_IN_A_LIST)
                     : 0;
    for (size_t i = 0; status == 0 && i < (is_list ? json_array_size(names) : 1); i++)
        status = add_preset(expansion, base, is_list ? json_array_get(names, i) : names, *place);
    json_object_del(object, "preset");
    lay_scenario_over(base, object);
    json_object_update(object, base);
    json_decref(base);
    return status ? FAIL_AT(expansion->problem, "%s", place_of_key(place, "preset").text) : 0;
}

static int expand_each(struct expansion *expansion, json_t *document, const char *key)
{
    json_t *items = json_object_get(document, key);
    for (void *at = json_object_iter(items); at; at = json_object_iter_next(items, at))
        if (expand_at(expansion, json_object_iter_value(at),
                      place_of_key(key, json_object_iter_key(at)).text))
            return -1;
    return 0;
}

/* The whole comes last, so that a switch's preset wins over it as the switch's own keys do. */
static int expand(struct expansion *expansion, json_t *document)
{
    if (expand_at(expansion, json_object_get(document, "switch"), "switch") ||
        expand_each(expansion, document, "tiers") || expand_each(expansion, document, "switches"))
        return -1;
    return expand_at(expansion, document, "");
}

json_t *presets_expand(const json_t *document, file_loader *load, struct problem *problem)
{
    json_t *copy = json_deep_copy(document);
    struct expansion expansion = {.load = load, .problem = problem};
    int status = copy ? expand(&expansion, copy) : FAIL_NO_MEMORY(problem);
    for (size_t depth = 0; depth < DEEPEST_NESTING; depth++)
        json_decref(expansion.loaded[depth]);
    if (status == 0)
        return copy;
    json_decref(copy);
    return NULL;
}

int read_stray_preset(struct reader *reader, json_t *value, const char *place, void *target)
{
    (void)value;
    (void)target;
    return FAIL(reader->problem,
                "%s: a preset cannot be named here; name it for a switch, a tier or the scenario",
                place);
}

static void write_notes(FILE *out, const char *title, const json_t *lines)
{
    if (lines)
        fprintf(out, "\n%s:\n\n", title);
    for (size_t i = 0; i < json_array_size(lines); i++)
        fprintf(out, "- %s\n", json_string_value(json_array_get(lines, i)));
}

void presets_write_reference(FILE *out)
{
    for (const struct built_in_preset *known = built_in_presets; known->name; known++) {
        json_t *preset = json_loads(known->json, 0, NULL);
        json_t *settings = json_copy(preset);
        for (size_t i = 0; i < COUNT_OF(notes); i++)
            json_object_del(settings, notes[i]);
        fprintf(out, "\n## `%s`\n\n%s\n\n    ", known->name,
                json_string_value(json_object_get(preset, "description")));
        json_dumpf(settings, out, JSON_REAL_PRECISION(15));
        fputc('\n', out);
        write_notes(out, "Sources", json_object_get(preset, "sources"));
        write_notes(out, "Inferred or unverified", json_object_get(preset, "unverified"));
        json_decref(settings);
        json_decref(preset);
    }
}
