/* Builds up text in an array, and cuts off what does not fit. */
#pragma once

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/util.h"

/* To be returned by value. */
struct phrase {
    char text[512];
};

PRINTF_LIKE(1) static inline struct phrase phrase_of(const char *format, ...)
{
    struct phrase phrase;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase.text, sizeof(phrase.text), format, arguments);
    va_end(arguments);
    return phrase;
}

#define PHRASE(...) (phrase_of(__VA_ARGS__).text)

PRINTF_LIKE(3) static inline void text_append(char *text, size_t size, const char *format, ...)
{
    size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, size - used, format, arguments);
    va_end(arguments);
}

#define APPEND(array, ...) text_append(array, sizeof(array), __VA_ARGS__)
