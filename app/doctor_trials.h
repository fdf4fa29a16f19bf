/* Tries uses as a user would, with the smallest run of each. */
#pragma once

#include "doctor/facts.h"

/* All at once, each in a process of its own. A use that fails is no problem. */
int doctor_try(struct machine_facts *facts, unsigned uses, struct problem *problem);
