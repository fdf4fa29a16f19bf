/* Warnings about training jobs that leave out what their author will have meant to model. */
#pragma once

#include "scenario/scenario.h"

void job_checks_warn(const struct scenario *scenario, json_t *warnings);
