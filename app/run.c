#include "experiment.h"

static int run(const struct options *options, struct problem *problem)
{
    return experiment_perform(options, true, problem);
}

const struct verb run_verb = {"run", "FILE", "Run a scenario on the wall clock, with real hosts",
                              RUNNING_OPTIONS | LIVE_OPTIONS | TAKES(OPTION_DETACH), run};
