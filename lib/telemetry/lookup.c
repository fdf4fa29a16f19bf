#include "telemetry/lookup.h"

#include <ctype.h>
#include <string.h>

#include "core/drop.h"
#include "telemetry/cells.h"

enum {
    NAMES_SUGGESTED = 24
};

enum outcome {
    GO_ON,
    ENOUGH,
    DEAD_END,
};

/* Where the search stands. */
struct step {
    json_t *value;
    const char *key; /* of `value` in the object above, if any */
    const char *rest;
    struct place place;
};

static enum outcome follow(struct finder *finder, const struct step *step);

static enum outcome enter(struct finder *finder, const struct step *from, size_t length,
                          json_t *value, const char *key)
{
    struct step step = {value, key, from->rest + length + (from->rest[length] == '.')};
    snprintf(step.place.text, sizeof(step.place.text), "%.120s%s%.70s", from->place.text,
             *from->place.text ? "." : "", key);
    return follow(finder, &step);
}

static enum outcome enter_entry(struct finder *finder, const struct step *from, size_t length,
                                size_t index)
{
    return enter(finder, from, length, json_array_get(from->value, index),
                 place_of_item("", index).text);
}

static bool is_next(const char *rest, const char *key)
{
    size_t length = strlen(key);
    return strncmp(rest, key, length) == 0 && (!rest[length] || rest[length] == '.');
}

static enum outcome give_up(struct finder *finder, const struct step *step, const char *remedy)
{
    problem_describe(&finder->problem, "%s has no \"%.*s\"; %s",
                     *step->place.text ? step->place.text : "the result",
                     (int)strcspn(step->rest, "."), step->rest, remedy);
    return DEAD_END;
}

/* The keys of `names`, after the words that `text` holds. */
static void suggest(struct phrase *text, json_t *names)
{
    size_t shown = 0;
    for (void *at = json_object_iter(names); at && shown <= NAMES_SUGGESTED;
         at = json_object_iter_next(names, at), shown++) {
        size_t used = strlen(text->text);
        snprintf(text->text + used, sizeof(text->text) - used, "%s %s", shown ? "," : "",
                 shown < NAMES_SUGGESTED ? json_object_iter_key(at) : "...");
    }
}

static enum outcome follow_field(struct finder *finder, const struct step *step, json_t *fields)
{
    bool takes_all = is_next(step->rest, "*");
    enum outcome outcome = GO_ON;
    size_t matches = 0;
    for (void *at = json_object_iter(fields); at && outcome == GO_ON;
         at = json_object_iter_next(fields, at)) {
        const char *key = json_object_iter_key(at);
        if (!takes_all && !is_next(step->rest, key))
            continue;
        matches++;
        outcome = enter(finder, step, takes_all ? 1 : strlen(key), json_object_iter_value(at), key);
    }
    if (matches)
        return outcome;
    struct phrase remedy = {"its fields are"};
    suggest(&remedy, fields);
    return give_up(finder, step, json_object_size(fields) ? remedy.text : "it is empty");
}

/* A result leaves out the reasons for which nothing was dropped. */
static enum outcome follow_object(struct finder *finder, const struct step *step)
{
    bool outside = strcmp(step->key, "outside") == 0;
    if (!outside && strcmp(step->key, "drops") != 0)
        return follow_field(finder, step, step->value);
    json_t *reasons = json_object();
    for (int reason = 0; reason < DROP_REASONS; reason++)
        if ((reason >= DROP_FIRST_OUTSIDE) == outside)
            json_object_set_new(reasons, drop_descriptions[reason].name, json_integer(0));
    json_object_update(reasons, step->value);
    enum outcome outcome = follow_field(finder, step, reasons);
    json_decref(reasons);
    return outcome;
}

static enum outcome give_up_on_list(struct finder *finder, const struct step *step)
{
    size_t count = json_array_size(step->value);
    json_t *names = json_object();
    for (size_t i = 0; i < count && json_object_size(names) <= NAMES_SUGGESTED; i++) {
        const char *name = text_at(json_array_get(step->value, i), "name");
        if (name)
            json_object_set_new(names, name, json_null());
    }
    struct phrase remedy;
    snprintf(remedy.text, sizeof(remedy.text), "give a number below %zu, or `*`%s", count,
             json_object_size(names) ? ", or one of" : "");
    suggest(&remedy, names);
    json_decref(names);
    return give_up(finder, step, count ? remedy.text : "it is empty");
}

/* A name may hold dots, so the longest that fits is meant. Zero if none does. */
static size_t length_of_name(const struct step *step)
{
    size_t longest = 0;
    for (size_t i = 0; i < json_array_size(step->value); i++) {
        const char *name = text_at(json_array_get(step->value, i), "name");
        if (name && is_next(step->rest, name))
            longest = MAX(longest, strlen(name));
    }
    return longest;
}

static enum outcome follow_list(struct finder *finder, const struct step *step)
{
    size_t count = json_array_size(step->value);
    bool takes_all = count && is_next(step->rest, "*");
    size_t length = takes_all ? 1 : length_of_name(step);
    if (!length) {
        char *end;
        size_t index = strtoul(step->rest, &end, 10);
        if (!isdigit((unsigned char)*step->rest) || (*end && *end != '.') || index >= count)
            return give_up_on_list(finder, step);
        return enter_entry(finder, step, (size_t)(end - step->rest), index);
    }
    enum outcome outcome = GO_ON;
    for (size_t i = 0; i < count && outcome == GO_ON; i++) {
        const char *name = text_at(json_array_get(step->value, i), "name");
        if (takes_all || (name && strlen(name) == length && is_next(step->rest, name)))
            outcome = enter_entry(finder, step, length, i);
    }
    return outcome;
}

static enum outcome follow(struct finder *finder, const struct step *step)
{
    if (!*step->rest)
        return finder->found(finder, step->value, step->place.text) ? GO_ON : ENOUGH;
    if (json_is_object(step->value))
        return follow_object(finder, step);
    if (json_is_array(step->value))
        return follow_list(finder, step);
    return give_up(finder, step, "end the path there");
}

int lookup_path(struct finder *finder, json_t *result, const char *path)
{
    return follow(finder, &(struct step){result, "", path}) == DEAD_END ? -1 : 0;
}
