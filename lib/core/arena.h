/* Memory that is taken at set-up and given back all at once. */
#pragma once

#include <stddef.h>

struct arena {
    struct arena_block *blocks;
};

/* Zeroed and aligned to a cache line; NULL when memory is short. */
void *arena_allocate(struct arena *arena, size_t count, size_t size);
void arena_release(struct arena *arena);

/* Gives back what was taken since `earlier` was copied from it. */
void arena_rewind(struct arena *arena, struct arena earlier);

#define ARENA_ARRAY(arena, type, count) ((type *)arena_allocate(arena, count, sizeof(type)))
