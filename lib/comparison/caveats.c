#include "comparison/caveats.h"

#include <stdarg.h>
#include <string.h>

#include "core/text.h"
#include "core/warning.h"

enum {
    NAMES_LISTED = 4
};

void caveat(json_t *notes, const char *code, const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    json_array_append_new(notes, json_pack("{ssso}", "code", code, "message", json_text(message)));
}

static void note_missing(const struct study *study, json_t *notes)
{
    char list[1024] = "";
    size_t lacking = 0;
    for (size_t variant = 0; variant < study_variants(study); variant++) {
        size_t missing = study->seeds - study_count(study, variant, NULL);
        if (!missing || lacking++ >= NAMES_LISTED)
            continue;
        APPEND(list, "%s", *list ? "; " : "");
        if (study->seeds > 1)
            APPEND(list, "%zu of ", missing);
        APPEND(list, "%s", study_name(study, variant));
    }
    if (lacking > NAMES_LISTED)
        APPEND(list, "; and those of %zu more variants", lacking - NAMES_LISTED);
    caveat(notes, "incomplete", "Missing: %zu of %zu runs (%s).", study_missing(study),
           study_runs(study), list);
}

const char *caveats_of_trust(const struct study *study, json_t *notes)
{
    size_t unfaithful = 0;
    size_t first = 0;
    for (size_t place = 0; place < study_runs(study); place++)
        if (json_object_get(study->records[place], "unfaithful") && !unfaithful++)
            first = place;
    if (study_missing(study))
        note_missing(study, notes);
    if (unfaithful)
        caveat(notes, "not_faithful", "Not faithful: %zu of %zu runs, the first with %s: %s.",
               unfaithful, study_runs(study), study_name(study, study_variant_at(study, first)),
               text_at(study->records[first], "unfaithful"));
    if (study_missing(study))
        return "the comparison was cut short";
    return unfaithful ? "a run was not faithful" : NULL;
}

static void note_ending(const struct study *study, size_t variant, const char *status,
                        json_t *notes)
{
    size_t round = 0;
    while (!record_has_status(study_record(study, variant, round), status))
        round++;
    const char *trouble = text_at(study_record(study, variant, round), "trouble");
    char how_often[96] = "";
    if (study->seeds > 1)
        APPEND(how_often, " in %zu of %zu runs, first with seed %lld",
               study_count(study, variant, status), study_count(study, variant, NULL),
               study_seed(study, variant, round));
    caveat(notes, status, "%s %s%s, and is not judged%s%s.", study_name(study, variant),
           strcmp(status, "stopped") == 0 ? "was stopped unfinished" : status, how_often,
           trouble ? ": " : "", trouble ? trouble : "");
}

void caveats_of_variant(const struct study *study, size_t variant, const char *metric_label,
                        bool is_judged, json_t *notes)
{
    if (is_judged || !study_count(study, variant, NULL))
        return;
    for (const char *const *status = PATH("failed", "stalled", "stopped"); *status; status++) {
        if (study_count(study, variant, *status)) {
            note_ending(study, variant, *status, notes);
            return;
        }
    }
    caveat(notes, "no_figure", "%s has a run without %s, and is not judged.",
           study_name(study, variant), metric_label);
}

static double total_of(const struct study *study, const char *key)
{
    double total = 0;
    for (size_t place = 0; place < study_runs(study); place++)
        total += study->records[place] ? record_value(study->records[place], key) : 0;
    return total;
}

static bool are_alike(const json_t *some, const json_t *other)
{
    return record_counts(some) && record_counts(other) &&
           json_equal(json_object_get(some, "digest"), json_object_get(other, "digest"));
}

static bool ran_alike(const struct study *study, size_t some, size_t other)
{
    for (size_t round = 0; round < study->seeds; round++)
        if (!are_alike(study_record(study, some, round), study_record(study, other, round)))
            return false;
    return true;
}

/* Among variants that differ in nothing else, at least two differ in it, and all ran alike. */
static bool touched_nothing(const struct study *study, const char *key)
{
    json_t *firsts = json_object();
    bool was_tried = false;
    bool is_idle = true;
    for (size_t variant = 0; is_idle && variant < study_variants(study); variant++) {
        json_t *rest = json_copy(study_set(study, variant));
        json_object_del(rest, key);
        char *group = json_dumps(rest, JSON_SORT_KEYS);
        const json_t *first = json_object_get(firsts, group);
        size_t other = (size_t)json_integer_value(first);
        if (first) {
            was_tried |= !json_equal(study_set(study, variant), study_set(study, other));
            is_idle = ran_alike(study, variant, other);
        } else {
            json_object_set_new(firsts, group, json_integer((json_int_t)variant));
        }
        free(group);
        json_decref(rest);
    }
    json_decref(firsts);
    return was_tried && is_idle;
}

static void note_idle_keys(const struct study *study, json_t *idle, json_t *notes)
{
    json_t *keys = json_object();
    for (size_t variant = 0; variant < study_variants(study); variant++)
        json_object_update(keys, study_set(study, variant));
    for (void *at = json_object_iter(keys); at; at = json_object_iter_next(keys, at)) {
        if (!touched_nothing(study, json_object_iter_key(at)))
            continue;
        json_object_set_new(idle, json_object_iter_key(at), json_null());
        caveat(notes, "key_touched_nothing",
               "%s touched nothing: whatever its value, the results are identical%s.",
               json_object_iter_key(at), study->seeds > 1 ? ", seed by seed" : "");
    }
    json_decref(keys);
}

static bool differ_beyond(const struct study *study, size_t some, size_t other, json_t *keys)
{
    json_t *sets[] = {json_copy(study_set(study, some)), json_copy(study_set(study, other))};
    for (void *at = json_object_iter(keys); at; at = json_object_iter_next(keys, at))
        for (size_t i = 0; i < COUNT_OF(sets); i++)
            json_object_del(sets[i], json_object_iter_key(at));
    bool differ = !json_equal(sets[0], sets[1]);
    json_decref(sets[0]);
    json_decref(sets[1]);
    return differ;
}

/* A bundle changes several keys at once, and a key may matter only beside certain others. */
static void note_twins(const struct study *study, json_t *idle_keys, json_t *notes)
{
    for (size_t variant = 1; variant < study_variants(study); variant++) {
        size_t twin = 0;
        while (twin < variant && !ran_alike(study, twin, variant))
            twin++;
        if (twin < variant && json_equal(study_set(study, twin), study_set(study, variant)))
            caveat(notes, "identical_variants",
                   "%s has the same settings as %s; a name sets nothing, so write NAME:KEY=VALUE. "
                   "In --vary, every comma parts two values.",
                   study_name(study, variant), study_name(study, twin));
        else if (twin < variant && differ_beyond(study, twin, variant, idle_keys))
            caveat(notes, "identical_variants", "%s has the same results as %s.",
                   study_name(study, variant), study_name(study, twin));
    }
}

/* A figure's detail is its operation and size. */
static void note_other_work(const struct study *study, json_t *notes)
{
    json_t *about = json_object_get(study_record(study, 0, 0), "about");
    for (size_t variant = 1; variant < study_variants(study); variant++) {
        for (void *at = json_object_iter(about); at; at = json_object_iter_next(about, at)) {
            const char *ours = text_at(json_object_iter_value(at), "detail");
            const char *theirs =
                json_string_value(look_up(study_record(study, variant, 0),
                                          PATH("about", json_object_iter_key(at), "detail")));
            if (!theirs || strcmp(ours, theirs) == 0)
                continue;
            caveat(notes, "different_work",
                   "The variants do different work: a row that is %s with %s is %s with %s.", ours,
                   study_name(study, 0), theirs, study_name(study, variant));
            return;
        }
    }
}

static bool seeds_touched_nothing(const struct study *study)
{
    for (size_t variant = 0; variant < study_variants(study); variant++)
        for (size_t round = 1; round < study->seeds; round++)
            if (!are_alike(study_record(study, variant, 0), study_record(study, variant, round)))
                return false;
    return study->seeds > 1;
}

void caveats_of_effect(const struct study *study, json_t *notes)
{
    bool has_paused = total_of(study, "totals.pause_frames") > 0;
    if (!has_paused && total_of(study, "totals.drops") == 0)
        caveat(notes, "no_pause_or_drop",
               "No variant paused or dropped a frame, so PFC was never exercised.");
    else if (!has_paused && study_varies(study, "switch.pfc.enabled"))
        caveat(notes, "no_pause", "No variant paused, so PFC was never exercised.");
    json_t *idle_keys = json_object();
    note_idle_keys(study, idle_keys, notes);
    note_twins(study, idle_keys, notes);
    json_decref(idle_keys);
    note_other_work(study, notes);
    if (seeds_touched_nothing(study))
        caveat(notes, "seed_touched_nothing",
               "The seed touched nothing, so the figures are exact and the intervals empty.");
}
