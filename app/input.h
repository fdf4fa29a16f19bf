/* The scenario that a command line names. */
#pragma once

#include "options.h"

/* The file (or with "-", standard input), with every --set applied. NULL on failure. */
json_t *input_load(const struct options *options, struct problem *problem);

/* Sets each path of {path: value}. */
int input_apply(json_t *document, json_t *changes, struct problem *problem);

/* Adds "KEY=VALUE", the first `length` bytes of `text`, to {path: value}. */
int input_add_change(json_t *changes, const char *text, size_t length, struct problem *problem);

void print_json(const json_t *document);
