/* What a live run says once it forwards. */
#pragma once

#include "experiment.h"
#include "lab/lab.h"

/* Under --detach this lets the command return, and fails if it cannot print the fabric's name. */
int announce_run(const struct experiment *experiment, const struct lab *lab,
                 struct problem *problem);
