#include "scenario/bounds.h"

#include <math.h>
#include <string.h>

#include "core/time.h"

#define BOUND_FORMS \
    "a number, text, true or false, or an object with `min` and `max` or with `contains`"

static bool ends_with(const char *text, size_t length, const char *ending)
{
    size_t size = strlen(ending);
    return length >= size && memcmp(text + length - size, ending, size) == 0;
}

/* A percentile, as in fct_ns.p99, has the unit of the field above it. */
static enum unit unit_of(const char *path)
{
    static const char *const statistics[] = {".mean", ".p50", ".p95", ".p99", ".max"};
    size_t length = strlen(path);
    for (size_t i = 0; i < COUNT_OF(statistics); i++)
        if (ends_with(path, strlen(path), statistics[i]))
            length -= strlen(statistics[i]);
    if (ends_with(path, length, "_ns"))
        return UNIT_TIME;
    if (ends_with(path, length, "_bytes") || ends_with(path, length, ".bytes"))
        return UNIT_BYTES;
    return ends_with(path, length, "_bps") ? UNIT_RATE : UNIT_SHARE;
}

static int read_limit(struct reader *reader, enum unit unit, const json_t *value, const char *place,
                      double *limit)
{
    long double number;
    if (json_is_number(value))
        *limit = json_number_value(value);
    else if (json_is_string(value) && unit_parse(unit, json_string_value(value), &number))
        *limit = (double)(unit == UNIT_TIME ? number / NANOSECOND : number);
    else
        return setting_expected_in(
            reader, place, unit == UNIT_SHARE ? "a number" : unit_example(unit), unit, value);
    return 0;
}

static int read_text(struct reader *reader, const json_t *value, enum bound_kind kind,
                     struct bound *bound)
{
    bound->kind = kind;
    bound->text = reader_copy(reader, json_string_value(value), json_string_length(value));
    return bound->text ? 0 : -1;
}

static int read_parts(struct reader *reader, const json_t *value, const char *place,
                      struct bound *bound)
{
    const json_t *min = json_object_get(value, "min");
    const json_t *max = json_object_get(value, "max");
    const json_t *part = json_object_get(value, "contains");
    size_t limits = (size_t)(min != NULL) + (max != NULL);
    if (part && json_object_size(value) == 1)
        return json_string_length(part)
                   ? read_text(reader, part, BOUND_PART_OF_TEXT, bound)
                   : setting_expected(reader, place_of_key(place, "contains").text,
                                      "some text in double quotes", part);
    if (!limits || json_object_size(value) != limits)
        return setting_expected(reader, place, BOUND_FORMS, value);
    if ((min &&
         read_limit(reader, bound->unit, min, place_of_key(place, "min").text, &bound->min)) ||
        (max && read_limit(reader, bound->unit, max, place_of_key(place, "max").text, &bound->max)))
        return -1;
    if (bound->min > bound->max)
        return FAIL(reader->problem, "%s: `min` is above `max`, so nothing can meet it; swap them",
                    place);
    return 0;
}

static int read_bound(struct reader *reader, const json_t *value, const char *place,
                      struct bound *bound)
{
    if (json_is_object(value))
        return read_parts(reader, value, place, bound);
    if (json_is_boolean(value)) {
        bound->kind = BOUND_FLAG;
        bound->flag = json_is_true(value);
        return 0;
    }
    if (json_is_string(value) && bound->unit == UNIT_SHARE)
        return read_text(reader, value, BOUND_TEXT, bound);
    if (!json_is_string(value) && !json_is_number(value))
        return setting_expected(reader, place, BOUND_FORMS, value);
    int status = read_limit(reader, bound->unit, value, place, &bound->min);
    bound->max = bound->min;
    return status;
}

static const char *copy_as_json(struct reader *reader, const json_t *value)
{
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    const char *copy = text ? reader_copy(reader, text, strlen(text)) : NULL;
    free(text);
    return copy;
}

int read_bounds(struct reader *reader, json_t *value, const char *place, void *target)
{
    struct bounds *bounds = target;
    if (!json_is_object(value))
        return setting_expected(reader, place, BOUNDS_FORM, value);
    bounds->list = ARENA_ARRAY(reader->arena, struct bound, json_object_size(value));
    if (!bounds->list)
        return FAIL_NO_MEMORY(reader->problem);
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
        const char *path = json_object_iter_key(at);
        size_t length = strlen(path);
        struct place where = place_of_key(place, path);
        struct bound *bound = &bounds->list[bounds->count++];
        if (!length || *path == '.' || path[length - 1] == '.')
            return FAIL(reader->problem,
                        "%s: expected a dotted path into the result, such as totals.drops",
                        where.text);
        *bound = (struct bound){.path = reader_copy(reader, path, length),
                                .written = copy_as_json(reader, json_object_iter_value(at)),
                                .unit = unit_of(path),
                                .min = -INFINITY,
                                .max = INFINITY};
        if (!bound->path || !bound->written)
            return FAIL_NO_MEMORY(reader->problem);
        if (read_bound(reader, json_object_iter_value(at), where.text, bound))
            return -1;
    }
    return 0;
}

/* An item's percentiles have a field of their own that is called `max`. */
static const char *part_named_by(const char *key)
{
    size_t length = strlen(key);
    if (strncmp(key, "workload.", strlen("workload.")) == 0 &&
        (ends_with(key, length, ".fct_ns.max") || ends_with(key, length, ".slowdown.max")))
        return NULL;
    bool names_part = ends_with(key, length, ".min") || ends_with(key, length, ".max") ||
                      ends_with(key, length, ".contains");
    return names_part ? strrchr(key, '.') + 1 : NULL;
}

static bool set_or_remove(json_t *object, const char *key, json_t *value)
{
    if (!json_is_null(value))
        return json_object_set_new(object, key, value) == 0;
    json_object_del(object, key);
    return true;
}

bool bounds_set(json_t *expect, const char *key, json_t *value)
{
    const char *part = part_named_by(key);
    if (!part)
        return set_or_remove(expect, key, value);
    size_t length = (size_t)(part - 1 - key);
    json_t *before = json_object_getn(expect, key, length);
    json_t *parts = json_is_object(before) ? json_incref(before) : json_object();
    bool is_set = set_or_remove(parts, part, value);
    return json_object_setn_new(expect, key, length, parts) == 0 && is_set;
}
