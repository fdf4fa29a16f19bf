#include "compare/resume.h"

#include <string.h>
#include <sys/stat.h>

#include "core/digest.h"
#include "core/warning.h"
#include "host/progress.h"
#include "telemetry/result.h"

static uint64_t digest_file(const char *path)
{
    struct stat status;
    /* Reading a pipe would use it up. */
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    uint64_t digest = 0;
    char bytes[1 << 16];
    for (size_t length; file && (length = fread(bytes, 1, sizeof(bytes), file));)
        digest = digest_add(digest, bytes, length);
    if (file)
        fclose(file);
    return digest;
}

static void add_file(struct resume *resume, json_t *causes, const char *path)
{
    if (!json_object_get(resume->digests, path))
        json_object_set_new(resume->digests, path,
                            json_string(digest_text(digest_file(path)).text));
    json_array_append(causes, json_object_get(resume->digests, path));
}

static void add_words(json_t *causes, const struct word_list *list)
{
    json_array_append_new(causes, json_integer((json_int_t)list->count));
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(causes, json_text(list->words[i]));
}

static struct digest_text key_of(struct resume *resume, size_t place)
{
    static const enum option_id telling[] = {
        OPTION_STRICT,         OPTION_CAPTURE,      OPTION_CAPTURE_LINK, OPTION_SERIES,
        OPTION_CAPTURE_FILTER, OPTION_CAPTURE_RING, OPTION_HPCC};
    const struct study *study = &resume->plan->study;
    const struct options *options = resume->plan->base.options;
    size_t variant = study_variant_at(study, place);
    const json_t *inputs = json_object_get(json_array_get(study->variants, variant), "inputs");
    bool writes_files = has_option(options, OPTION_CAPTURE) || has_option(options, OPTION_SERIES) ||
                        has_option(options, OPTION_HPCC);
    json_t *scenario = plan_scenario(resume->plan, place);
    json_object_set_new(scenario, "seed",
                        json_integer(study_seed(study, variant, study_round_at(study, place))));
    /* Live, a program is told the variant's name, and workers decide what keeps up. */
    json_t *causes =
        json_pack("[os?II]", scenario, study->is_live ? study_name(study, variant) : NULL,
                  (json_int_t)(study->is_live ? options->workers : 0),
                  (json_int_t)(writes_files ? place : 0));
    add_file(resume, causes, "/proc/self/exe");
    for (size_t i = 0; i < json_array_size(inputs); i++)
        add_file(resume, causes, json_string_value(json_array_get(inputs, i)));
    for (size_t i = 0; i < COUNT_OF(telling); i++)
        add_words(causes, &options->given[telling[i]]);
    for (char **word = options->program; word && *word; word++)
        json_array_append_new(causes, json_text(*word));

    char *text = json_dumps(causes, JSON_COMPACT | JSON_SORT_KEYS);
    uint64_t digest = digest_add(0, text, text ? strlen(text) : 0);
    free(text);
    json_decref(causes);
    return digest_text(digest);
}

/* A variant's first run gives its result, and a report's charts. */
static bool serves(const struct plan *plan, size_t place, json_t *record)
{
    const json_t *result = json_object_get(record, "result");
    bool has_enough =
        result && (!plan->base.options->report || json_object_get(result, RECORDING_KEY));
    return record && (has_enough || study_round_at(&plan->study, place)) &&
           record_adapt(record, plan->study.chosen);
}

static void take_saved(struct resume *resume, const json_t *saved)
{
    struct study *study = &resume->plan->study;
    for (size_t place = 0; place < study_runs(study); place++) {
        json_t *record = json_object_get(saved, key_of(resume, place).text);
        if (serves(resume->plan, place, record))
            study->records[place] = json_incref(record);
    }
    size_t taken = study_runs(study) - study_missing(study);
    progress_say("%zu of %zu runs are taken from %s%s", taken, study_runs(study),
                 resume->journal.path,
                 taken ? "" : ", whose runs are of other settings, options or builds");
}

int resume_open(struct resume *resume, struct plan *plan, struct problem *problem)
{
    const char *path = option_value(plan->base.options, OPTION_RESUME);
    *resume = (struct resume){plan, .digests = json_object()};
    json_t *saved = json_object();
    int status = path ? journal_open(&resume->journal, path, saved, problem) : 0;
    if (resume->journal.damaged)
        progress_say("%s has %zu damaged line(s), whose runs are made again if need be",
                     resume->journal.path, resume->journal.damaged);
    if (status == 0 && json_object_size(saved))
        take_saved(resume, saved);
    json_decref(saved);
    return status ? FAIL_AT(problem, "--resume") : 0;
}

int resume_save(struct resume *resume, size_t place, struct problem *problem)
{
    json_t *record = resume->plan->study.records[place];
    if (!resume->journal.file || !record_counts(record) ||
        journal_add(&resume->journal, key_of(resume, place).text, record, problem) == 0)
        return 0;
    journal_close(&resume->journal);
    return FAIL_AT(problem, "--resume");
}

static int save_all(struct resume *resume, struct problem *problem)
{
    int status = journal_open_temporary(&resume->journal, problem);
    for (size_t place = 0; status == 0 && place < study_runs(&resume->plan->study); place++)
        status = resume_save(resume, place, problem);
    if (status)
        remove(resume->journal.path);
    return status;
}

void resume_offer(struct resume *resume)
{
    const struct study *study = &resume->plan->study;
    size_t done = study_runs(study) - study_missing(study);
    struct problem problem;
    if (!done)
        return;
    if (resume->journal.file)
        progress_say("%zu of %zu runs are saved in %s; to go on, give the command again", done,
                     study_runs(study), resume->journal.path);
    else if (save_all(resume, &problem) == 0)
        progress_say("%zu of %zu runs are saved; to go on, give the command again with --resume %s",
                     done, study_runs(study), resume->journal.path);
    else
        progress_say("the runs so far are not saved: %s", problem.text);
}

void resume_close(struct resume *resume)
{
    journal_close(&resume->journal);
    json_decref(resume->digests);
}
