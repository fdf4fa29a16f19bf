/*
 * jansson leaves out whatever it has no memory for, and a result with holes in it looks like a good
 * one. So the command ends instead, and writes nothing more.
 */
#include <stdlib.h>
#include <unistd.h>

#include "options.h"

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
