#include "reference/key_completion.h"

#include <stdbool.h>

#include "scenario/reference.h"

struct search {
    struct typed typed;
    json_t *root;
    bool wants_value;
};

/* What is inside a list, or an object whose keys are the user's; or NULL. */
static json_t *any_member(json_t *schema)
{
    json_t *item = json_object_get(schema, "items");
    return json_object_get(item, "properties") ? item
           : json_is_object(json_object_get(schema, "additionalProperties"))
               ? json_object_get(schema, "additionalProperties")
               : NULL;
}

static bool has_members(json_t *schema)
{
    json_t *forms = json_object_get(schema, "anyOf");
    for (size_t i = 0; i < json_array_size(forms); i++)
        if (has_members(json_array_get(forms, i)))
            return true;
    return json_object_get(schema, "properties") || any_member(schema);
}

static void offer_keys(const struct search *search, json_t *schema)
{
    json_t *members = json_object_get(schema, "properties");
    for (void *at = json_object_iter(members); at; at = json_object_iter_next(members, at))
        offer(search->typed, json_object_iter_key(at),
              has_members(json_object_iter_value(at)) ? "." : "=", "");
}

static void offer_values(const struct search *search, json_t *schema)
{
    json_t *values = json_object_get(schema, "enum");
    for (size_t i = 0; i < json_array_size(values); i++) {
        json_t *value = json_array_get(values, i);
        if (json_is_string(value))
            offer(search->typed, json_string_value(value), "", "");
        else if (json_is_boolean(value))
            offer(search->typed, json_is_true(value) ? "true" : "false", "", "");
    }
}

/* Each step of `path` ends with a dot. */
static void follow(const struct search *search, json_t *schema, const char *path)
{
    const char *reference = json_string_value(json_object_get(schema, "$ref"));
    if (reference)
        schema = json_object_get(json_object_get(search->root, "properties"),
                                 strrchr(reference, '/') + 1);
    json_t *forms = json_object_get(schema, "anyOf");
    for (size_t i = 0; schema != search->root && i < json_array_size(forms); i++)
        follow(search, json_array_get(forms, i), path);

    const char *dot = strchr(path, '.');
    if (!dot) {
        (search->wants_value ? offer_values : offer_keys)(search, schema);
        return;
    }
    json_t *member =
        json_object_getn(json_object_get(schema, "properties"), path, (size_t)(dot - path));
    if (member || (member = any_member(schema)))
        follow(search, member, dot + 1);
}

void complete_setting(struct typed typed, const char *under)
{
    const char *key = typed.part;
    const char *equals = strchr(key, '=');
    const char *end = equals ? equals : strrchr(key, '.');
    struct phrase path = {""};
    APPEND(path.text, "%s", under);
    if (end) {
        APPEND(path.text, "%.*s.", (int)(end - key), key);
        const char *comma = strrchr(end, ','); /* as in --vary KEY=A,B */
        typed.part = (comma ? comma : end) + 1;
    }
    struct search search = {typed, reference_schema(), equals != NULL};
    follow(&search, search.root, path.text);
    json_decref(search.root);
}
