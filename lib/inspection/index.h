/* Items by a 64-bit hash, which stands for their identity, and in the order that they came. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    INDEX_MOST_ITEMS = 1 << 16
};

/* Starts as zeros. */
struct item_index {
    struct index_slot *slots; /* twice as many as there is room for items */
    void **items;
    size_t count, room;
};

void *index_find(const struct item_index *index, uint64_t key);

/* A zeroed item for a key that has none. NULL when the index is full, or memory short. */
void *index_add(struct item_index *index, uint64_t key, size_t bytes);

void index_release(struct item_index *index);
