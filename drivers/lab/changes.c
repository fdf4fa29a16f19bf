#include "lab/changes.h"

#include "core/text.h"
#include "core/warning.h"
#include "fabric/injection.h"
#include "fabric/retune.h"
#include "telemetry/fields.h"

enum {
    CHANGES_KEPT = 10000
};

/* Returns the entry, which is also the answer. `pairs` may be NULL. */
static json_t *log_change(struct lab *lab, const char *lead, json_t *pairs)
{
    struct phrase what = {""};
    APPEND(what.text, "%s", lead);
    for (void *at = json_object_iter(pairs); at; at = json_object_iter_next(pairs, at)) {
        const json_t *value = json_object_iter_value(at);
        char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(15));
        APPEND(what.text, " %s=%s", json_object_iter_key(at),
               json_is_string(value) || !text ? json_string_value(value) : text);
        free(text);
    }
    json_t *entry = json_object();
    set_time(entry, "time_ns", fabric_time_in(lab->fabric, &lab->fabric->shards[0]));
    json_object_set_new(entry, "what", json_text(what.text));
    if (!lab->changes)
        lab->changes = json_array();
    if (lab->change_count++ < CHANGES_KEPT)
        json_array_append(lab->changes, entry);
    return entry;
}

/* NULL with the problem set unless it holds something. */
static json_t *object_at(const struct question *question, const char *key, const char *example)
{
    json_t *object = json_object_get(question->request, key);
    if (json_object_size(object))
        return question_comes_too_late(question) ? NULL : object;
    problem_describe(question->problem, "expected `%s`, an object such as %s", key, example);
    return NULL;
}

json_t *changes_set(const struct question *question)
{
    struct lab *lab = question->lab;
    json_t *changes = object_at(question, "set", "{\"switch.pfc.enabled\": false}");
    if (!changes || fabric_retune(lab->fabric, lab->options.scenario, changes, question->problem))
        return NULL;
    return log_change(lab, "set", changes);
}

json_t *changes_add_fault(const struct question *question)
{
    struct lab *lab = question->lab;
    uint32_t number = lab->options.scenario->fault_count;
    json_t *fault = object_at(question, "fault", "{\"link\": \"h1->s0\", \"loss\": 0.01}");
    if (!fault || injection_add(lab->fabric, lab->options.scenario, fault, question->problem))
        return NULL;
    char lead[32];
    snprintf(lead, sizeof(lead), "added fault %u:", number);
    json_t *entry = log_change(lab, lead, fault);
    set_count(entry, "fault", number);
    return entry;
}

json_t *changes_clear_faults(const struct question *question)
{
    struct scenario *scenario = question->lab->options.scenario;
    const json_t *named = json_object_get(question->request, "fault");
    json_int_t first = named ? json_integer_value(named) : scenario->listed_fault_count;
    if (named && (!json_is_integer(named) || first < 0 || first >= scenario->fault_count)) {
        problem_describe(
            question->problem,
            "%s: there are %u, numbered from 0; name one, or none for all that were added",
            json_is_integer(named) ? "there is no such fault" : "expected a fault's number",
            scenario->fault_count);
        return NULL;
    }
    if (question_comes_too_late(question))
        return NULL;
    json_t *cleared = json_array();
    struct phrase what = {"cleared fault"};
    for (json_int_t i = first; i < (named ? first + 1 : scenario->fault_count); i++) {
        if (!injection_clear(question->lab->fabric, &scenario->faults[i]))
            continue;
        APPEND(what.text, "%s %lld", json_array_size(cleared) ? "," : "", i);
        json_array_append_new(cleared, json_integer(i));
    }
    json_t *answer =
        json_array_size(cleared) ? log_change(question->lab, what.text, NULL) : json_object();
    json_object_set_new(answer, "cleared", cleared);
    return answer;
}
