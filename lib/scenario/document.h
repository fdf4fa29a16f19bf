/* A scenario as JSON, before it is checked. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "core/problem.h"

/*
 * JSON as people type it: with comments, trailing commas and no-break spaces, but each key once.
 * NULL on failure, with "NAME:LINE:COLUMN: cause; remedy".
 */
json_t *document_parse(const char *name, const char *text, size_t length, struct problem *problem);

/* “ ” „ ‘ ’ and their kin, which word processors put in. */
bool document_has_curly_quote(const char *text, const char *end);

/* What a command line's VALUE means: JSON if it reads as that, else text. NULL if not UTF-8. */
json_t *document_value(const char *text, size_t length);

/*
 * Sets a dotted path such as "workload.0.bytes", making what it passes through. Takes `value`. True
 * or false for a group such as "nic.credits" sets its `enabled`, and keeps the rest.
 */
int document_set(json_t *document, const char *path, json_t *value, struct problem *problem);
