#include "experiment.h"
#include "input.h"
#include "telemetry/summary.h"

/* A design that is meant to lose earns no warning, so silence must not pass for a promise. */
static void print_all_clear(enum lossy_part lossy_part)
{
    static const char *const cautions[] = {
        [NONE_IS_LOSSY] = "Only a run, such as `rocelab sim`, shows whether anything is lost.",
        [SOME_IS_LOSSY] = "Some of its traffic is lossy by design, in a priority without PFC: a "
                          "run, such as `rocelab sim`, shows what is lost.",
        [ALL_IS_LOSSY] = "Its RoCE is lossy by design, without PFC: a run, such as `rocelab sim`, "
                         "shows what is lost.",
    };
    puts("The scenario is valid, and its design raises no warning.");
    puts(cautions[lossy_part]);
}

static int check(const struct options *options, struct problem *problem)
{
    enum lossy_part lossy_part = NONE_IS_LOSSY;
    /* The wall clock allows all that virtual time does. */
    struct experiment experiment = {options, input_load(options, problem), .live = true,
                                    .lossy_part = &lossy_part};
    json_t *warnings = experiment.document ? experiment_check(&experiment, problem) : NULL;
    if (!warnings) {
        json_decref(experiment.document);
        return -1;
    }
    input_describe(options, experiment.document);
    json_t *report = json_pack("{so}", "warnings", warnings);
    if (has_option(options, OPTION_JSON))
        print_json(report);
    else if (json_array_size(warnings))
        summary_print_warnings(stdout, warnings, NULL);
    else
        print_all_clear(lossy_part);
    json_decref(experiment.document);
    json_decref(report);
    return EXIT_DONE;
}

const struct verb check_verb = {
    "check",
    "FILE",
    "Validate a scenario, and warn of faults in its design",
    TAKES(OPTION_WIRE) | TAKES(OPTION_SET) | TAKES(OPTION_BOTTLENECK) | TAKES(OPTION_JSON),
    check,
    .details =
        "It runs nothing, so no warning is no promise that nothing is lost, and a design that\n"
        "is lossy on purpose earns none for that. `rocelab sim` shows what happens.\n",
};
