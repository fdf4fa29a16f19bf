#include "short_memory.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/warning.h"
#include "options.h"
#include "telemetry/result.h"

/* jansson leaves out whatever it has no memory for, even a warning. So the command ends instead. */
static void *allocate_or_end(size_t size)
{
    void *memory = malloc(size);
    if (memory)
        return memory;
    fputs("rocelab: out of memory; use fewer hosts or flows, or allow it more\n", stderr);
    _exit(EXIT_BAD_INPUT);
}

__attribute__((constructor)) static void watch_memory(void)
{
    json_set_alloc_funcs(allocate_or_end, free);
}

/* The model goes on without what it cannot allocate. The linker's --wrap leads its calls here. */
static atomic_bool ran_short;

void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *real_reallocarray(void *old, size_t count, size_t size) __asm__("__real_reallocarray");
void *noted_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void *noted_reallocarray(void *old, size_t count, size_t size) __asm__("__wrap_reallocarray");

static void *note(void *memory, size_t count)
{
    if (!memory && count)
        ran_short = true;
    return memory;
}

__attribute__((used)) void *noted_calloc(size_t count, size_t size)
{
    return note(real_calloc(count, size), count);
}

__attribute__((used)) void *noted_reallocarray(void *old, size_t count, size_t size)
{
    return note(real_reallocarray(old, count, size), count);
}

void short_memory_judge(json_t *result)
{
    if (!atomic_exchange(&ran_short, false) || !result)
        return;
    warn_about(json_object_get(result, "warnings"), "no_memory", "result",
               "memory ran short, so figures may be missing or wrong; allow it more");
    if (result_succeeded(result))
        result_set_status(result, RUN_FAILED);
}
