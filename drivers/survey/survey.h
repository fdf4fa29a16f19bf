/* Looks at the machine and at this process's rights. Nothing here changes either. */
#pragma once

#include "doctor/facts.h"

/* All but the trials, and what the functions below add. */
void survey_machine(struct machine_facts *facts);

/* Takes the steps in a child process. */
void survey_way_in(struct way_in *way);

/* Polls for a moment, so it is best called before other work starts. */
void survey_cores(struct machine_facts *facts);

/* Also stands in for the trial of USE_PCI. */
void survey_nics(struct machine_facts *facts);
