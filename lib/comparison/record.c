#include "comparison/record.h"

#include <string.h>

#include "comparison/metrics.h"
#include "core/digest.h"
#include "core/warning.h"
#include "telemetry/cells.h"
#include "telemetry/result.h"

/* These follow from the settings alone, or from how the run was watched. */
static bool is_echo(const char *key)
{
    for (const char *const *echo =
             PATH("warnings", "pool_bytes", "headroom_bytes", "expect", RECORDING_KEY);
         *echo; echo++)
        if (strcmp(key, *echo) == 0)
            return true;
    return false;
}

static uint64_t digest_events(uint64_t digest, json_t *value)
{
    double number = json_number_value(value) + json_typeof(value) * !json_is_number(value) * 0.5;
    digest = digest_add(digest, &number, sizeof(number));
    digest = digest_add(digest, json_string_value(value), json_string_length(value));
    for (size_t i = 0; i < json_array_size(value); i++)
        digest = digest_events(digest, json_array_get(value, i));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        if (!is_echo(json_object_iter_key(at)))
            digest = digest_events(digest, json_object_iter_value(at));
    return digest;
}

static void add_chosen(json_t *record, json_t *result, json_t *chosen)
{
    json_t *found = json_object();
    for (void *at = json_object_iter(chosen); at; at = json_object_iter_next(chosen, at)) {
        const char *key = json_object_iter_key(at);
        struct problem problem;
        if (look_up(record, PATH("metrics", key)))
            continue;
        json_t *value = metric_look_up(result, key, &problem);
        json_object_set_new(found, key, value ? value : json_text(problem.text));
    }
    json_object_set_new(record, "chosen", found);
}

json_t *record_make(json_t *result, const json_t *chosen, bool keeps_result, bool was_interrupted)
{
    const json_t *warnings = json_object_get(result, "warnings");
    json_t *values = json_object();
    json_t *about = json_object();
    metrics_gather(result, values, about);
    json_t *record = json_pack(
        "{sssososssO*}", "status", was_interrupted ? "interrupted" : text_at(result, "status"),
        "metrics", values, "about", about, "digest", digest_text(digest_events(0, result)).text,
        "unfaithful", look_up(result, PATH("fidelity", "reasons", "0")));
    if (!result_succeeded(result) && json_array_size(warnings))
        json_object_set(
            record, "trouble",
            json_object_get(json_array_get(warnings, json_array_size(warnings) - 1), "message"));
    add_chosen(record, result, (json_t *)chosen);
    if (keeps_result)
        json_object_set(record, "result", result);
    return record;
}

bool record_adapt(json_t *record, const json_t *chosen)
{
    json_t *keys = (json_t *)chosen;
    if (json_object_get(record, "result"))
        add_chosen(record, json_object_get(record, "result"), keys);
    for (void *at = json_object_iter(keys); at; at = json_object_iter_next(keys, at))
        if (!look_up(record, PATH("metrics", json_object_iter_key(at))) &&
            !look_up(record, PATH("chosen", json_object_iter_key(at))))
            return false;
    return true;
}

double record_value(const json_t *record, const char *key)
{
    const json_t *value = look_up(record, PATH("metrics", key));
    return number_or_nan(value ? value : look_up(record, PATH("chosen", key)));
}

bool record_has_status(const json_t *record, const char *status)
{
    return text_at(record, "status") && strcmp(text_at(record, "status"), status) == 0;
}
