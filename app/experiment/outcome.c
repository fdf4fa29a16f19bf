/* The parts of experiment.h that lead from a command line to an exit status. */
#include "experiment.h"
#include "host/progress.h"
#include "input.h"
#include "telemetry/result.h"
#include "telemetry/summary.h"

/* Freeing a large result takes nearly as long as building it. A leak checker can find it here. */
__attribute__((used)) static json_t *left_to_exit;

int experiment_conclude(const struct options *options, json_t *result)
{
    if (has_option(options, OPTION_JSON))
        print_json(result);
    else
        summary_print_result(stdout, result);
    left_to_exit = result;
    if (result_succeeded(result))
        return EXIT_DONE;
    struct problem problem;
    if (outputs_check_written(json_object_get(result, "warnings"), &problem)) {
        fflush(stdout);
        progress_say("%s", problem.text);
    }
    return EXIT_EXPERIMENT_FAILED;
}

int experiment_perform(const struct options *options, bool live, struct problem *problem)
{
    bool detaches = has_option(options, OPTION_DETACH);
    if (detaches && options->program)
        return FAIL(problem, "--detach: a run ends with its program; leave out one of them");
    struct report_file report = {0};
    struct experiment experiment = {options, input_load(options, problem), .live = live,
                                    .is_only_printed = true,
                                    .report = options->report ? &report : NULL};
    bool is_ready =
        experiment.document && (!detaches || detach_start(&experiment.detachment, problem) == 0) &&
        report_file_open(&report, options->report, scenario_source(options), problem) == 0;
    json_t *result = is_ready ? experiment_run(&experiment, problem) : NULL;
    report_file_close(&report);
    json_decref(experiment.document);
    return result ? experiment_conclude(options, result) : -1;
}
