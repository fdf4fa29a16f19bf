#include "scenario/document.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "scenario/bounds.h"
#include "scenario/tables.h"

enum {
    /* Each dot nests the document, and jansson copies and frees it by recursion. */
    LONGEST_PATH = 1000
};

static bool starts_with(const char *text, size_t length, const char *prefix)
{
    return length >= strlen(prefix) && memcmp(text, prefix, strlen(prefix)) == 0;
}

json_t *document_value(const char *text, size_t length)
{
    struct problem left_to_the_reader;
    json_t *value = length && (*text == '{' || *text == '[')
                        ? document_parse("", text, length, &left_to_the_reader)
                        : json_loadb(text, length, JSON_DECODE_ANY, NULL);
    return value ? value : json_stringn(text, length);
}

/* The top-level lists, which `--set faults.0.loss=…` may have to create. */
static bool names_a_list(const char *key, size_t length)
{
    return (length == strlen("faults") && starts_with(key, length, "faults")) ||
           (length == strlen("routes") && starts_with(key, length, "routes")) ||
           (length == strlen("workload") && starts_with(key, length, "workload"));
}

static bool to_index(const json_t *list, const char *key, size_t length, size_t *index)
{
    char *end;
    *index = strtoul(key, &end, 10);
    return isdigit((unsigned char)*key) && end == key + length && *index <= json_array_size(list);
}

/* Takes `value`. One past a list's end appends. */
static int put(json_t *parent, const char *key, size_t length, size_t index, json_t *value)
{
    if (json_is_object(parent))
        return json_object_setn_new(parent, key, length, value);
    if (index == json_array_size(parent))
        return json_array_append_new(parent, value);
    return json_array_set_new(parent, index, value);
}

/* In place of nothing, or of the true or false that stands for a group's `enabled`. */
static json_t *new_container(json_t *shorthand, bool is_list)
{
    if (shorthand)
        return json_pack("{sO}", "enabled", shorthand);
    return is_list ? json_array() : json_object();
}

/* Finds the container in which the path's last key goes. */
static json_t *descend(json_t *parent, const char *path, const char **key, size_t *index,
                       struct problem *problem)
{
    for (*key = path;;) {
        size_t length = strcspn(*key, ".");
        int above = *key == path ? 0 : (int)(*key - path - 1);
        if (!length) {
            problem_describe(problem, "expected a dotted path such as switch.pfc.enabled");
            return NULL;
        }
        if (json_is_array(parent) && !to_index(parent, *key, length, index)) {
            problem_describe(problem, "%.*s is a list; follow it with a number from 0 to %zu",
                             above, path, json_array_size(parent));
            return NULL;
        }
        if (!json_is_array(parent) && !json_is_object(parent)) {
            problem_describe(problem, "%.*s has no parts; set it as a whole", above, path);
            return NULL;
        }
        if (!(*key)[length])
            return parent;
        json_t *child = json_is_array(parent) ? json_array_get(parent, *index)
                                              : json_object_getn(parent, *key, length);
        if (!child || json_is_boolean(child)) {
            child = new_container(child, *key == path && names_a_list(*key, length));
            if (put(parent, *key, length, *index, child)) {
                problem_describe(problem, "the key is not UTF-8; type it again");
                return NULL;
            }
        }
        parent = child;
        *key += length + 1;
    }
}

/* The keys under `expect` hold dots themselves. */
static int set_bound(json_t *document, const char *key, json_t *value, struct problem *problem)
{
    if (!json_object_get(document, "expect"))
        json_object_set_new(document, "expect", json_object());
    json_t *expect = json_object_get(document, "expect");
    if (!json_is_object(expect)) {
        json_decref(value);
        return FAIL(problem, "`expect` must be " BOUNDS_FORM "; mend it in the file");
    }
    if (!bounds_set(expect, key, value))
        return FAIL(problem, "the key or value is not UTF-8; type it again");
    return 0;
}

int document_set(json_t *document, const char *path, json_t *value, struct problem *problem)
{
    const char *key;
    size_t index = 0;
    if (strlen(path) > LONGEST_PATH) {
        json_decref(value);
        return FAIL(problem, "a path is at most %d characters long; name a setting", LONGEST_PATH);
    }
    if (starts_with(path, strlen(path), "expect."))
        return set_bound(document, path + strlen("expect."), value, problem);
    json_t *parent = descend(document, path, &key, &index, problem);
    if (!parent) {
        json_decref(value);
        return -1;
    }
    json_t *group = json_object_get(parent, key);
    if (json_is_object(group) && json_is_boolean(value) &&
        settings_take_flag_for(scenario_table, key)) {
        parent = group;
        key = "enabled";
    }
    if (put(parent, key, strlen(key), index, value))
        return FAIL(problem, "the key or value is not UTF-8; type it again");
    return 0;
}
