/* Text in aligned columns. A table is a JSON list of rows, each a list of strings. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* Appends a row that starts with `label`, and returns it. */
json_t *table_add_row(json_t *table, const char *label);
void table_add_cell(json_t *row, const char *text);

/* Prints the table, the first column to the left and the others to the right, and frees it. */
void table_print(FILE *out, json_t *table);

size_t table_width(const json_t *table);

/* As table_print, in as many parts as it takes to stay within `width`; each repeats the first
 * column. */
void table_print_folded(FILE *out, json_t *table, int width);

/* Quoted, and with a ' in front of what a spreadsheet would take for a formula. */
void print_csv_text(FILE *file, const char *text);

/* Prints users' text with control characters replaced, so that it cannot steer the terminal. */
void print_plain(FILE *out, const char *text);

/* The same, but keeps newlines and tabs, and ends the last line. */
void print_plain_lines(FILE *out, const char *text);
