#include "core/warning.h"

#include <string.h>

json_t *json_text(const char *text)
{
    json_t *value = json_string(text);
    char *plain = value ? NULL : strdup(text);
    if (!plain)
        return value;
    for (char *at = plain; *at; at++)
        if ((unsigned char)*at >= 0x80)
            *at = '?';
    value = json_string(plain);
    free(plain);
    return value;
}

void warn_about(json_t *warnings, const char *code, const char *where, const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    json_array_append_new(warnings, json_pack("{sssoso}", "code", code, "where", json_text(where),
                                              "message", json_text(message)));
}
