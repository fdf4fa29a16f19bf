/* Results for people to read. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void summary_print_result(FILE *out, const json_t *result);

/* `variants` is a list of {name, result}; they are shown side by side. */
void summary_print_comparison(FILE *out, const json_t *variants);

/* `variant` may be NULL. */
void summary_print_warnings(FILE *out, const json_t *warnings, const char *variant);
