/* The settings' declarations, turned into documents. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* Markdown tables. */
void reference_write_settings(FILE *out);

json_t *reference_schema(void);
