/*
 * A result's long lists, of flows, items, steps and ports. A row takes some kilobytes as an object,
 * so a result that is only to be printed keeps less.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "telemetry/cells.h"

enum row_form {
    ROWS_WHOLE,
    ROWS_FOR_JSON,    /* each is text, which only rows_print_json can read */
    ROWS_FOR_SUMMARY, /* what summary_print_result would not show may be null or missing */
};

/* Takes `row`. */
void rows_append(json_t *list, json_t *row, enum row_form form);

/* Any document, indented, and without a newline at its end. */
void rows_print_json(FILE *out, const json_t *document);

/* The first few of many rows, without sorting them all. Ties keep the order of offering. */
struct shortlist {
    int (*compare)(const json_t *, const json_t *);
    size_t count;
    const json_t *rows[ROWS_SHOWN];
};

/* True if the row is on it for now. It is only borrowed. */
bool shortlist_offer(struct shortlist *list, const json_t *row);
