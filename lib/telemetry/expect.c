#include "telemetry/expect.h"

#include <string.h>

#include "core/warning.h"
#include "telemetry/lookup.h"
#include "telemetry/result.h"

struct trial {
    struct finder finder;
    const struct bound *bound;
    json_t *found; /* the value that breaks the bound, or else the first */
    bool is_broken;
};

static bool meets(const struct bound *bound, const json_t *value)
{
    const char *text = json_string_value(value);
    double number = json_number_value(value);
    switch (bound->kind) {
    case BOUND_RANGE:
        return json_is_number(value) && number >= bound->min && number <= bound->max;
    case BOUND_FLAG:
        return json_is_boolean(value) && json_is_true(value) == bound->flag;
    case BOUND_TEXT:
        return text && strcmp(text, bound->text) == 0;
    case BOUND_PART_OF_TEXT:
        return text && strstr(text, bound->text);
    }
    return false;
}

static struct phrase describe(const json_t *value, enum unit unit)
{
    struct phrase description;
    if (json_is_null(value))
        return (struct phrase){"null (it never happened, or never ended)"};
    if (json_is_object(value) || json_is_array(value))
        return (struct phrase){"not one value (go on to one of its parts, or to `*`)"};
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    double amount = json_number_value(value) * (unit == UNIT_TIME ? NANOSECOND : 1);
    if (text && json_is_number(value) && unit != UNIT_SHARE)
        snprintf(description.text, sizeof(description.text), "%s (%s)", text,
                 unit_format(unit, amount).text);
    else
        snprintf(description.text, sizeof(description.text), "%.100s%s", text ? text : "",
                 text && strlen(text) > 100 ? "..." : "");
    free(text);
    return description;
}

static bool try_value(struct finder *finder, json_t *value, const char *path)
{
    struct trial *trial = CONTAINER_OF(finder, struct trial, finder);
    trial->is_broken = !meets(trial->bound, value);
    if (trial->is_broken || !trial->found) {
        json_decref(trial->found);
        trial->found = json_incref(value);
    }
    if (trial->is_broken)
        problem_describe(&finder->problem, "expected %s, but %s is %s", trial->bound->written, path,
                         describe(value, trial->bound->unit).text);
    return !trial->is_broken;
}

static json_t *judge(const struct bound *bound, json_t *result, json_t *warnings)
{
    struct trial trial = {.finder = {try_value}, .bound = bound};
    bool exists = lookup_path(&trial.finder, result, bound->path) == 0;
    bool ok = exists && !trial.is_broken;
    if (!ok)
        warn_about(warnings, "expectation_failed", place_of_key("expect", bound->path).text, "%s",
                   trial.finder.problem.text);
    json_t *verdict = json_pack("{sssoso?sb}", "path", bound->path, "bound",
                                json_loads(bound->written, JSON_DECODE_ANY, NULL), "found",
                                exists ? json_deep_copy(trial.found) : NULL, "ok", ok);
    json_decref(trial.found);
    return verdict;
}

/* Every bound sees the result as it was, before any of them could fail it. */
void expect_judge(const struct scenario *scenario, json_t *result)
{
    if (!scenario->expect.list)
        return;
    json_t *verdicts = json_array();
    json_t *warnings = json_array();
    for (size_t i = 0; i < scenario->expect.count; i++)
        json_array_append_new(verdicts, judge(&scenario->expect.list[i], result, warnings));
    json_object_set_new(result, "expect", verdicts);
    if (json_array_size(warnings))
        result_set_status(result, RUN_FAILED);
    json_array_extend(json_object_get(result, "warnings"), warnings);
    json_decref(warnings);
}
