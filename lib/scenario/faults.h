/* Reads `faults` and `topology.loss`, once all links are there. */
#pragma once

#include "scenario/scenario.h"

int faults_read(struct scenario *scenario, struct reader *reader);

/* Into the place after the last, without counting it. Its times are taken to count from `now`. */
int faults_read_another(struct scenario *scenario, json_t *value, picos now,
                        struct problem *problem);
