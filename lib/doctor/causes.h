/* Why a trial has failed. Each of these says no and returns true, if its cause is there. */
#pragma once

#include "doctor/verdict.h"

bool say_no(struct verdict *verdict, const char *cause, const char *remedy, const char *format, ...)
    PRINTF_LIKE(4);

bool blame_tools(struct verdict *verdict, const struct machine_facts *facts, unsigned needed);
bool blame_rights(struct verdict *verdict, const struct machine_facts *facts, unsigned needed);
bool blame_foreign_network(struct verdict *verdict, const struct machine_facts *facts);
bool blame_locked_limit(struct verdict *verdict, const struct machine_facts *facts, int mebibytes);
bool blame_way_in(struct verdict *verdict, const struct machine_facts *facts);

/* In the trial's own words. */
bool blame_failure(struct verdict *verdict, const struct problem *failure);
