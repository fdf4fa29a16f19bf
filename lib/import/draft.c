#include "import/draft.h"

#include <stdarg.h>
#include <string.h>

#include "core/text.h"
#include "core/warning.h"
#include "scenario/document.h"
#include "scenario/setting.h"

enum {
    MOST_NOTES = 200,
    TRIAL_SENDERS = 8,
    MOST_TRIAL_MEGABYTES = 100,
};

static void add_note(struct import *import, const char *format, va_list arguments)
{
    char text[1024] = "There are more notes than can be listed.";
    if (json_array_size(import->notes) > MOST_NOTES)
        return;
    if (json_array_size(import->notes) < MOST_NOTES)
        vsnprintf(text, sizeof(text), format, arguments);
    json_t *note = json_text(text);
    bool is_new = true;
    for (size_t i = 0; i < json_array_size(import->notes); i++)
        is_new &= !json_equal(note, json_array_get(import->notes, i));
    if (is_new)
        json_array_append(import->notes, note);
    json_decref(note);
}

void draft_note(struct import *import, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_note(import, format, arguments);
    va_end(arguments);
}

/* Whether one path is the other, or lies inside it. */
static bool overlap(const char *path, const char *other, size_t other_length)
{
    size_t length = strlen(path);
    return strncmp(path, other, MIN(length, other_length)) == 0 &&
           (length == other_length ||
            (length < other_length ? other[length] : path[other_length]) == '.');
}

/* What is set for one port, switch or host overrides what is said of them all. */
static struct place general_path(const char *path)
{
    static const char *const scopes[][2] = {
        {"ports.", "switch"}, {"switches.", "switch"}, {"hosts.", ""}};
    for (size_t i = 0; i < COUNT_OF(scopes); i++) {
        size_t length = strlen(scopes[i][0]);
        const char *dot = strncmp(path, scopes[i][0], length) ? NULL : strchr(path + length, '.');
        if (dot)
            return place_of_key(scopes[i][1], dot + 1);
    }
    return place_of_key("", path);
}

static bool will_change(const struct import *import, const char *settings)
{
    json_t *changes = import->changes;
    for (void *at = json_object_iter(changes); at; at = json_object_iter_next(changes, at)) {
        struct place changed = general_path(json_object_iter_key(at));
        for (const char *path = settings; *path; path += strcspn(path, " "), path += *path == ' ')
            if (overlap(changed.text, path, strcspn(path, " ")))
                return true;
    }
    return false;
}

void draft_note_on(struct import *import, const char *settings, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!will_change(import, settings))
        add_note(import, format, arguments);
    va_end(arguments);
}

void draft_note_keys(struct import *import, const char *lead, json_t *keys)
{
    char list[800] = "";
    size_t left = json_object_size(keys);
    for (void *at = json_object_iter(keys); at && strlen(list) < 700;
         at = json_object_iter_next(keys, at), left--)
        APPEND(list, "%s%.60s", *list ? ", " : "", json_object_iter_key(at));
    if (left)
        draft_note(import, "%s: %s and %zu more.", lead, list, left);
    else if (*list)
        draft_note(import, "%s: %s.", lead, list);
    json_decref(keys);
}

void draft_note_slip(struct import *import, const char *file, const struct spelling *key)
{
    if (key->nearest)
        draft_note(import, "In %s, \"%.60s\" is not read; did you mean \"%s\"?", basename(file),
                   key->typed, key->nearest);
}

void draft_note_repeat(struct import *import, const char *file, const char *key)
{
    draft_note(import, "In %s, %.60s is given twice, and the later one counts.", basename(file),
               key);
}

void draft_set(json_t *object, const char *path, json_t *value)
{
    struct problem unused; /* the paths are ours */
    document_set(object, path, value, &unused);
}

void draft_append(struct import *import, const char *list, json_t *item)
{
    if (!json_object_get(import->scenario, list))
        json_object_set_new(import->scenario, list, json_array());
    json_array_append_new(json_object_get(import->scenario, list), item);
}

/* Each unit is a thousand of the one before. */
static json_t *in_whole_units(int64_t value, const char *const *units)
{
    for (; value % 1000 == 0 && units[1]; units++)
        value /= 1000;
    return json_sprintf("%ld%s", value, *units);
}

json_t *draft_time(picos time)
{
    return in_whole_units(time, (const char *const[]){"ps", "ns", "us", "ms", "s", NULL});
}

json_t *draft_rate(int64_t rate)
{
    return in_whole_units(rate, (const char *const[]){"bps", "K", "M", "G", NULL});
}

json_t *draft_size(int64_t bytes)
{
    const int64_t mebibyte = 1 << 20;
    if (bytes && bytes % mebibyte == 0 && bytes % 1000000)
        return json_sprintf("%ldMiB", bytes / mebibyte);
    if (!bytes || bytes % 1000)
        return json_integer(bytes);
    return in_whole_units(bytes, (const char *const[]){"B", "KB", "MB", "GB", "TB", NULL});
}

json_t *draft_host(int64_t number)
{
    return json_sprintf("h%ld", number);
}

json_t *draft_priorities(unsigned mask)
{
    json_t *list = json_array();
    while (mask)
        json_array_append_new(list, json_integer(take_lowest_bit(&mask)));
    return list;
}

json_t *draft_link(json_t *ends, int64_t rate, picos delay)
{
    return json_pack("{sososo}", "link", ends, "rate", draft_rate(rate), "delay",
                     draft_time(delay));
}

/* Takes the commonest value of `key` out of each object that has it, and returns it. */
static json_t *take_commonest(const json_t *objects, const char *key)
{
    json_t *counts = json_object();
    json_t *commonest = NULL;
    json_int_t most = 0;
    for (size_t i = 0; i < json_array_size(objects); i++) {
        json_t *value = json_object_get(json_array_get(objects, i), key);
        char *text = json_dumps(value, JSON_ENCODE_ANY);
        json_int_t count = text ? json_integer_value(json_object_get(counts, text)) + 1 : 0;
        json_object_set_new(counts, text, json_integer(count));
        free(text);
        commonest = count > most ? value : commonest;
        most = MAX(most, count);
    }
    json_decref(counts);
    commonest = json_deep_copy(commonest);
    for (size_t i = 0; i < json_array_size(objects); i++)
        if (json_equal(json_object_get(json_array_get(objects, i), key), commonest))
            json_object_del(json_array_get(objects, i), key);
    return commonest;
}

void draft_graph(struct import *import, json_t *switches, json_t *links, bool has_gaps)
{
    json_t *topology = json_object_get(import->scenario, "topology");
    json_object_set_new(topology, "kind", json_string("graph"));
    json_object_set_new(topology, "rate", take_commonest(links, "rate"));
    json_object_set_new(topology, "delay", take_commonest(links, "delay"));
    if (has_gaps)
        json_object_set_new(topology, "gaps", json_true());
    for (size_t i = 0; i < json_array_size(links); i++)
        if (json_object_size(json_array_get(links, i)) == 1)
            json_array_set(links, i, json_object_get(json_array_get(links, i), "link"));
    json_object_set_new(topology, "switches", switches);
    json_object_set_new(topology, "links", links);
}

void draft_ports(struct import *import, json_t *ports)
{
    json_t *all = json_array();
    json_t *paths = json_object();
    const char *name;
    const char *path;
    json_t *port;
    json_t *value;
    json_object_foreach (ports, name, port) {
        json_array_append(all, port);
        json_object_update(paths, port);
    }
    json_object_foreach (paths, path, value)
        draft_set(import->scenario, place_of_key("switch", path).text, take_commonest(all, path));
    json_object_foreach (ports, name, port) {
        struct place place = place_of_key("ports", name);
        json_object_foreach (port, path, value)
            draft_set(import->scenario, place_of_key(place.text, path).text, json_incref(value));
    }
    json_decref(paths);
    json_decref(all);
    json_decref(ports);
}

void draft_trial_incast(struct import *import, json_t *hosts, int64_t total)
{
    json_t *senders = json_array();
    for (size_t i = 1; i < json_array_size(hosts) && i <= TRIAL_SENDERS; i++)
        json_array_append(senders, json_array_get(hosts, i));
    const int64_t megabyte = 1000000;
    int64_t count = MAX((int64_t)json_array_size(senders), 1);
    int64_t megabytes = MIN(1 + MAX(total - 1, 0) / (count * megabyte), MOST_TRIAL_MEGABYTES);
    draft_note_on(import, "workload.0.kind", "No file holds traffic, so an incast is assumed.");
    draft_note_on(import, "workload.0.kind workload.0.from workload.0.to workload.0.bytes",
                  "It sends %zu × %ld MB to %s.", json_array_size(senders), megabytes,
                  json_string_value(json_array_get(hosts, 0)));
    draft_append(import, "workload",
                 json_pack("{sssosOso}", "kind", "incast", "from", senders, "to",
                           json_array_get(hosts, 0), "bytes", draft_size(megabytes * megabyte)));
    json_decref(hosts);
}
