#include "compare/sweep.h"
#include "compare/task.h"
#include "comparison/comparison.h"
#include "comparison/print.h"
#include "host/progress.h"
#include "host/signals.h"
#include "input.h"
#include "telemetry/result.h"

static bool has_failure(const struct study *study)
{
    for (size_t place = 0; place < study_runs(study); place++) {
        const json_t *record = study->records[place];
        const json_t *result = json_object_get(record, "result");
        if (record_has_status(record, "failed") || record_has_status(record, "stalled") ||
            (result && !result_succeeded(result)))
            return true;
    }
    return false;
}

static void print_comparison(const struct options *options, json_t *comparison)
{
    report_remove_recordings(comparison);
    if (has_option(options, OPTION_JSON)) {
        print_json(comparison);
    } else if (has_option(options, OPTION_CSV)) {
        comparison_print_csv(stdout, comparison);
        comparison_print_verdict(stderr, comparison);
    } else {
        comparison_print(stdout, comparison);
    }
}

/* Whatever was measured is saved and shown, even if the rest could not be. */
static int conclude(struct resume *resume, struct report_file *report, bool has_run_well,
                    struct problem *problem)
{
    const struct study *study = &resume->plan->study;
    struct problem unused;
    json_t *comparison = comparison_build(study);
    bool is_shown = json_array_size(json_object_get(comparison, "variants")) &&
                    (has_run_well || comparison_check_keys(study, &unused) == 0);
    bool is_well = has_run_well;
    json_t *warnings = json_array();
    if (is_shown && !report_file_write(report, comparison, warnings))
        is_well = is_well && outputs_check_written(warnings, problem) == 0;
    json_decref(warnings);
    if (has_run_well && study_missing(study))
        progress_say("stopped after %zu of %zu runs", study_runs(study) - study_missing(study),
                     study_runs(study));
    if (!is_well || study_missing(study))
        resume_offer(resume);
    if (is_shown)
        print_comparison(resume->plan->base.options, comparison);
    json_decref(comparison);
    if (!is_well)
        return -1;
    return has_failure(study) ? EXIT_EXPERIMENT_FAILED : EXIT_DONE;
}

/* One run at a time needs no other process. */
static int find_hands(struct plan *plan, struct hands *hands, struct problem *problem)
{
    size_t jobs = MIN(plan->jobs, study_missing(&plan->study));
    plan->base.is_quiet = !plan->base.live && (jobs > 1 || plan->study.seeds > 1);
    if (hands->cluster.ranks || jobs < 2)
        return 0;
    return team_start(&hands->team, jobs, task_perform, &plan->base, problem);
}

static int carry_out(struct plan *plan, struct hands *hands, struct problem *problem)
{
    const struct options *options = plan->base.options;
    struct report_file report = {0};
    struct resume resume;
    int status = -1;
    signals_catch();
    if (resume_open(&resume, plan, problem) == 0 &&
        report_file_open(&report, options->report, scenario_source(options), problem) == 0 &&
        (!resume.journal.file ||
         outputs_check_unused(&report.outputs, resume.journal.path, problem) == 0) &&
        find_hands(plan, hands, problem) == 0)
        status = conclude(&resume, &report, sweep_run(plan, hands, &resume, problem) == 0, problem);
    report_file_close(&report);
    resume_close(&resume);
    return status;
}

static int lead(const struct options *options, struct hands *hands, struct problem *problem)
{
    struct plan plan;
    int status = plan_make(&plan, options, problem) ? -1 : carry_out(&plan, hands, problem);
    plan_release(&plan);
    return status;
}

static int compare(const struct options *options, struct problem *problem)
{
    struct hands hands = {0};
    struct experiment on_each_rank = {options, .is_quiet = true};
    int status = plan_check_options(options, problem);
    if (status == 0 && has_option(options, OPTION_MPI) &&
        (team_start(&hands.team, 1, task_perform, &on_each_rank, problem) ||
         cluster_join(&hands.cluster, problem)))
        status = -1;
    if (status == 0 && hands.cluster.rank)
        cluster_follow(&hands.team);
    else if (status == 0)
        status = lead(options, &hands, problem);
    team_close(&hands.team);
    cluster_leave(&hands.cluster);
    return status;
}

const struct verb compare_verb = {
    "compare", "FILE", "Run variants of a scenario, and say which does best",
    RUNNING_OPTIONS | LIVE_OPTIONS | TAKES(OPTION_VARY) | TAKES(OPTION_VARIANT) |
        TAKES(OPTION_LIVE) | TAKES(OPTION_SEEDS) | TAKES(OPTION_METRIC) | TAKES(OPTION_JOBS) |
        TAKES(OPTION_RESUME) | TAKES(OPTION_MPI) | TAKES(OPTION_CSV),
    compare};
