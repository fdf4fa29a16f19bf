/* A preflight's result for people to read. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void preflight_summary_print(FILE *out, const json_t *result);
