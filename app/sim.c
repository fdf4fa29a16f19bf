#include "experiment.h"

static int sim(const struct options *options, struct problem *problem)
{
    return experiment_perform(options, false, problem);
}

const struct verb sim_verb = {"sim", "FILE", "Run a scenario in virtual time", RUNNING_OPTIONS,
                              sim};
