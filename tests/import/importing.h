/* Imports files that a test spells out. In them and in expected JSON, ' stands for ". */
#pragma once

#include "../unit/rig.h"
#include "import/import.h"

/* They are called a, b, c… in messages. */
#define FILES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The scenario, which the other functions take. Its `description` holds the notes. */
json_t *imported(const char *format, const char *const *files);

/* By a dotted path. NULL expects nothing there. */
void assert_setting(const json_t *scenario, const char *path, const char *expected);
bool has_note(const json_t *scenario, const char *text);

/* Takes the scenario. */
struct rig *run_imported(json_t *scenario);

/* The message must hold both texts. */
void assert_import_refused(const char *format, const char *const *files, const char *place,
                           const char *remedy);
