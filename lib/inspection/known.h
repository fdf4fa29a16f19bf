#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Null for what the capture does not show. */
static inline json_t *known(bool is_known, json_int_t number)
{
    return is_known ? json_integer(number) : json_null();
}
