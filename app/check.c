#include "experiment.h"
#include "input.h"
#include "telemetry/summary.h"

static int check(const struct options *options, struct problem *problem)
{
    /* The wall clock allows all that virtual time does. */
    struct experiment experiment = {options, input_load(options, problem), .live = true};
    json_t *warnings = experiment.document ? experiment_check(&experiment, problem) : NULL;
    if (warnings)
        input_describe(options, experiment.document);
    json_decref(experiment.document);
    if (!warnings)
        return -1;
    json_t *report = json_pack("{so}", "warnings", warnings);
    if (has_option(options, OPTION_JSON))
        print_json(report);
    else if (json_array_size(warnings))
        summary_print_warnings(stdout, warnings, NULL);
    else
        puts("The scenario is valid, and its design raises no warning.");
    json_decref(report);
    return EXIT_DONE;
}

const struct verb check_verb = {
    "check", "FILE", "Validate a scenario, and warn if it will not be lossless",
    TAKES(OPTION_WIRE) | TAKES(OPTION_SET) | TAKES(OPTION_BOTTLENECK) | TAKES(OPTION_JSON), check};
