/* Whether a scenario means its traffic to be lossless, which no warning says. */
#pragma once

#include "scenario/scenario.h"

enum lossy_part {
    NONE_IS_LOSSY,
    SOME_IS_LOSSY,
    ALL_IS_LOSSY,
};

/* By the class in which it sets out: the workload's, or without one, that of each host's RoCE. */
enum lossy_part design_lossy_part(const struct scenario *scenario);
