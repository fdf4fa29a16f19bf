/* Explains a RoCEv2 capture, from one pass over its records and in bounded memory. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "inspection/record.h"

struct inspection;

enum {
    INSPECTION_USUAL_MEMORY = 1 << 20
};

/* It knows copies of about its last `memory` packets: a power of two, from 4. NULL on failure. */
struct inspection *inspection_new(size_t memory);
void inspection_free(struct inspection *inspection);

void inspection_add(struct inspection *inspection, const struct capture_record *record);

/*
 * The figures and the findings, as doc/inspect.md lists them. `damage` says why the file could not
 * be read to its end, or is NULL. No record may follow.
 */
json_t *inspection_finish(struct inspection *inspection, const char *damage);

/* That document, for people to read. */
void inspection_print(FILE *out, const json_t *document);
