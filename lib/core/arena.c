#include "core/arena.h"

#include <stdint.h>
#include <stdlib.h>

enum {
    CACHE_LINE = 64
};

struct arena_block {
    struct arena_block *next;
};

void *arena_allocate(struct arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        return NULL;
    /* calloc leaves a large block's pages untouched until they are used. */
    struct arena_block *block = calloc(1, sizeof(*block) + CACHE_LINE + bytes);
    if (!block)
        return NULL;
    block->next = arena->blocks;
    arena->blocks = block;
    char *start = (char *)(block + 1);
    return start + (-(uintptr_t)start & (CACHE_LINE - 1));
}

void arena_rewind(struct arena *arena, struct arena earlier)
{
    while (arena->blocks != earlier.blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
}

void arena_release(struct arena *arena)
{
    arena_rewind(arena, (struct arena){0});
}
