#include "inspection/index.h"

#include <stdlib.h>

#include "core/util.h"

struct index_slot {
    uint64_t key;
    void *item;
};

static struct index_slot *slot_of(const struct item_index *index, uint64_t key)
{
    size_t mask = 2 * index->room - 1;
    size_t slot = key & mask;
    while (index->slots[slot].item && index->slots[slot].key != key)
        slot = (slot + 1) & mask;
    return &index->slots[slot];
}

static bool grow(struct item_index *index)
{
    struct item_index larger = {.count = index->count, .room = MAX(2 * index->room, 4)};
    larger.slots = calloc(2 * larger.room, sizeof(*larger.slots));
    larger.items = larger.slots ? reallocarray(index->items, larger.room, sizeof(void *)) : NULL;
    if (!larger.items) {
        free(larger.slots);
        return false;
    }
    for (size_t i = 0; i < 2 * index->room; i++)
        if (index->slots[i].item)
            *slot_of(&larger, index->slots[i].key) = index->slots[i];
    free(index->slots);
    *index = larger;
    return true;
}

void *index_find(const struct item_index *index, uint64_t key)
{
    return index->room ? slot_of(index, key)->item : NULL;
}

void *index_add(struct item_index *index, uint64_t key, size_t bytes)
{
    if (index->count == INDEX_MOST_ITEMS || (index->count == index->room && !grow(index)))
        return NULL;
    void *item = calloc(1, bytes);
    if (!item)
        return NULL;
    *slot_of(index, key) = (struct index_slot){key, item};
    return index->items[index->count++] = item;
}

void index_release(struct item_index *index)
{
    for (size_t i = 0; i < index->count; i++)
        free(index->items[i]);
    free(index->items);
    free(index->slots);
}
