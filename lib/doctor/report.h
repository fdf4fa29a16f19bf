/* The verdicts on a set of uses, for scripts and for people. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "doctor/facts.h"

/* Returns the use of that name, or -1. */
int doctor_find_use(const char *name, struct problem *problem);

/* {"uses": [{use, what, works, cause, detail, remedy}]} */
json_t *doctor_report(const struct machine_facts *facts, unsigned uses);

bool doctor_report_has_no(const json_t *report);
void doctor_report_print(FILE *out, const json_t *report);
