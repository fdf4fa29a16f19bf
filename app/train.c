#include "core/warning.h"
#include "experiment.h"
#include "host/signals.h"
#include "input.h"
#include "nic/cc/cc.h"
#include "prediction/fit.h"
#include "telemetry/cells.h"
#include "telemetry/fields.h"

enum {
    MOST_SEEDS = 1000
};

struct gatherer {
    struct instrument instrument;
    struct list samples;
    size_t first; /* of the run in hand */
};

struct training {
    const struct options *options;
    long seeds;
    struct forecaster model, threshold;
    json_t *scores;
};

static int fit(struct instrument *instrument, struct fabric *fabric, struct problem *problem)
{
    struct gatherer *gatherer = CONTAINER_OF(instrument, struct gatherer, instrument);
    gatherer->first = gatherer->samples.count;
    return samples_gather(fabric, &gatherer->samples) ? 0 : FAIL_NO_MEMORY(problem);
}

static void settle(struct instrument *instrument, struct fabric *fabric, json_t *result)
{
    struct gatherer *gatherer = CONTAINER_OF(instrument, struct gatherer, instrument);
    (void)result;
    samples_settle(fabric, &gatherer->samples, gatherer->first);
}

static int gather(const struct training *training, const char *file, struct gatherer *gatherer,
                  struct problem *problem)
{
    struct options options = *training->options;
    options.operand = file;
    json_t *facts = json_object();
    struct experiment experiment = {&options, input_load(&options, problem), .is_quiet = true,
                                    .facts = facts};
    json_t *outcome = experiment.document ? experiment_check(&experiment, problem) : NULL;
    json_int_t seed = json_integer_value(json_object_get(facts, "seed"));
    gatherer->instrument = (struct instrument){fit, settle};
    experiment.instrument = &gatherer->instrument;
    for (long round = 0; outcome && round < training->seeds && !signals_ask_to_stop(); round++) {
        json_decref(outcome);
        json_object_set_new(experiment.document, "seed", json_integer(seed + round));
        outcome = experiment_run(&experiment, problem);
    }
    int status = outcome ? 0 : -1;
    json_decref(outcome);
    json_decref(experiment.document);
    json_decref(facts);
    if (status == 0 && signals_ask_to_stop())
        return FAIL(problem, "it was interrupted, so there is no model; give the command again");
    if (status == 0 && gatherer->samples.count == MOST_SAMPLES)
        return FAIL(problem, "%s: that makes over %d samples; use fewer seeds, or set `stop`", file,
                    MOST_SAMPLES);
    return status == 0 && gatherer->samples.is_short ? FAIL_NO_MEMORY(problem) : status;
}

static json_t *marks_entry(struct forecast_marks marks)
{
    json_t *entry = json_object();
    set_ratio(entry, "precision", marks.precision);
    set_ratio(entry, "recall", marks.recall);
    return entry;
}

static void score(struct training *training, const char *name, bool is_unseen,
                  const struct list *samples)
{
    struct forecast_marks marks = fit_judge(&training->model, samples);
    json_array_append_new(training->scores,
                          json_pack("{sosbsIsIsoso}", "scenario", json_text(name), "unseen",
                                    is_unseen, "samples", (json_int_t)marks.samples, "overflows",
                                    (json_int_t)marks.overflows, "model", marks_entry(marks),
                                    "threshold",
                                    marks_entry(fit_judge(&training->threshold, samples))));
}

static int learn(struct training *training, struct gatherer *gatherer, struct problem *problem)
{
    const struct word_list *more = &training->options->given[OPTION_AND];
    for (size_t i = 0; i <= more->count; i++)
        if (gather(training, i ? more->words[i - 1] : training->options->operand, gatherer,
                   problem))
            return -1;
    struct forecast_marks marks = fit_judge(&training->model, &gatherer->samples);
    if (!marks.overflows || marks.overflows == marks.samples)
        return FAIL(
            problem,
            "%zu of %zu samples came before an overflow, so there is nothing to learn; give "
            "scenarios in which queues sometimes drop or pause, and sometimes do not",
            marks.overflows, marks.samples);
    if (!fit_model(&gatherer->samples, &training->model) ||
        !fit_threshold(&gatherer->samples, &training->threshold))
        return FAIL_NO_MEMORY(problem);
    score(training, "those trained on", false, &gatherer->samples);
    return 0;
}

static int examine(struct training *training, struct gatherer *gatherer, struct problem *problem)
{
    const struct word_list *tests = &training->options->given[OPTION_TEST];
    for (size_t i = 0; i < tests->count; i++) {
        gatherer->samples.count = 0;
        if (gather(training, tests->words[i], gatherer, problem))
            return -1;
        score(training, tests->words[i], true, &gatherer->samples);
    }
    return 0;
}

static void add_marks(json_t *row, const json_t *marks)
{
    for (const char *const *key = PATH("precision", "recall"); *key; key++)
        json_array_append_new(row, json_is_null(json_object_get(marks, *key))
                                       ? json_string("-")
                                       : json_sprintf("%.1f %%", 100 * number_at(marks, *key)));
}

static void print_report(const json_t *report)
{
    const json_t *scores = json_object_get(report, "scores");
    json_t *table =
        table_with_head(PATH("scenario", "samples", "before overflow", "model: precision", "recall",
                             "threshold: precision", "recall"));
    fputs("To use the model:\n  --set nic.cc=predictor --set nic.predictor='", stdout);
    json_dumpf(json_object_get(report, "predictor"), stdout, JSON_COMPACT | JSON_REAL_PRECISION(6));
    printf("'\nThe plain threshold is a fill of %.4g.\n", number_at(report, "threshold"));
    for (size_t i = 0; i < json_array_size(scores); i++) {
        const json_t *each = json_array_get(scores, i);
        json_t *row = table_add_row(table, text_at(each, "scenario"));
        add_value(row, json_object_get(each, "samples"), UNIT_COUNT);
        add_value(row, json_object_get(each, "overflows"), UNIT_COUNT);
        add_marks(row, json_object_get(each, "model"));
        add_marks(row, json_object_get(each, "threshold"));
    }
    print_list(stdout, table, 0);
    if (json_array_size(scores) == 1)
        puts("\nThese flatter both: add --test FILE to judge them on a scenario that they have not "
             "seen.");
}

static void conclude(const struct training *training)
{
    json_t *weights = json_object();
    for (int i = 0; i < FORECAST_FEATURES; i++)
        json_object_set_new(weights, predictor.settings[i].name,
                            json_real(training->model.weights[i]));
    json_t *report =
        json_pack("{sosfsO}", "predictor", weights, "threshold",
                  -training->threshold.weights[FEATURE_BIAS], "scores", training->scores);
    if (has_option(training->options, OPTION_JSON))
        print_json(report);
    else
        print_report(report);
    json_decref(report);
}

static int train(const struct options *options, struct problem *problem)
{
    struct training training = {options, 1, .scores = json_array()};
    struct gatherer gatherer = {0};
    bool has_failed = option_count(options, OPTION_SEEDS, MOST_SEEDS, &training.seeds, problem) ||
                      learn(&training, &gatherer, problem) ||
                      examine(&training, &gatherer, problem);
    if (!has_failed)
        conclude(&training);
    json_decref(training.scores);
    free(gatherer.samples.items);
    return has_failed ? -1 : EXIT_DONE;
}

const struct verb train_verb = {
    "train", "FILE", "Fit the congestion predictor to runs in virtual time, and judge it",
    TAKES(OPTION_SET) | TAKES(OPTION_SEEDS) | TAKES(OPTION_AND) | TAKES(OPTION_TEST) |
        TAKES(OPTION_JSON),
    train};
