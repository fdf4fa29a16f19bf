/* Warnings are a JSON list of {code, where, message}, as results show them. */
#pragma once

#include <jansson.h>

#include "core/util.h"

void warn_about(json_t *warnings, const char *code, const char *where, const char *format, ...)
    PRINTF_LIKE(4);

/* A JSON string from any bytes: those that are not UTF-8 become '?'. */
json_t *json_text(const char *text);
