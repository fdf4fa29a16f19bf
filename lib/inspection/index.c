#include "inspection/index.h"

#include <stdlib.h>

#include "core/util.h"

static size_t slot_of(const struct item_index *index, uint64_t key)
{
    size_t slot = key % COUNT_OF(index->slots);
    while (index->slots[slot].item && index->slots[slot].key != key)
        slot = (slot + 1) % COUNT_OF(index->slots);
    return slot;
}

void *index_find(struct item_index *index, uint64_t key)
{
    return index->slots[slot_of(index, key)].item;
}

void *index_add(struct item_index *index, uint64_t key, size_t bytes)
{
    void *item = index->count < INDEX_MOST_ITEMS ? calloc(1, bytes) : NULL;
    if (!item)
        return NULL;
    size_t slot = slot_of(index, key);
    index->slots[slot].key = key;
    index->slots[slot].item = index->items[index->count++] = item;
    return item;
}

void index_release(struct item_index *index)
{
    for (size_t i = 0; i < index->count; i++)
        free(index->items[i]);
}
