#include "core/frame.h"

#include <stdlib.h>
#include <string.h>

#include "wire/wire.h"

struct frame_block {
    struct frame_block *next;
    size_t count;
    struct frame frames[];
};

static bool make_room(struct frame_pool *pool, size_t size)
{
    if (size <= pool->free_room)
        return true;
    size_t room = MAX(size, 2 * pool->free_room);
    struct frame **stack = reallocarray(pool->free, room, sizeof(struct frame *));
    if (!stack)
        return false;
    pool->free = stack;
    pool->free_room = room;
    return true;
}

OUT_OF_LINE bool frame_pool_grow(struct frame_pool *pool, size_t count)
{
    struct frame_block *block =
        make_room(pool, pool->size + count)
            ? arena_allocate(&pool->arena, 1, sizeof(*block) + count * sizeof(struct frame))
            : NULL;
    if (!block)
        return false;
    if (pool->store && pool->store->prepare)
        pool->store->prepare(block, count * sizeof(struct frame));
    block->next = pool->blocks;
    block->count = count;
    pool->blocks = block;
    pool->size += count;
    while (count--)
        pool->free[pool->free_count++] = &block->frames[count];
    return true;
}

bool frame_pool_holds_bytes(const struct frame_pool *pool)
{
    for (const struct frame_block *block = pool->blocks; block; block = block->next)
        for (size_t i = 0; i < block->count; i++)
            if (block->frames[i].handle)
                return true;
    return false;
}

void frame_pool_release(struct frame_pool *pool)
{
    for (const struct frame_block *block = pool->blocks; block && frame_pool_in_use(pool);
         block = block->next)
        for (size_t i = 0; i < block->count; i++)
            if (block->frames[i].handle)
                pool->store->release(block->frames[i].handle);
    arena_release(&pool->arena);
    free(pool->free);
    *pool = (struct frame_pool){0};
}

OUT_OF_LINE struct trailer *trailer_copy(struct frame_pool *pool, const struct trailer *original)
{
    struct trailer *trailer = pool->free_trailers;
    if (trailer)
        pool->free_trailers = trailer->next;
    else if (!(trailer = ARENA_ARRAY(&pool->arena, struct trailer, 1)))
        return NULL;
    *trailer = *original;
    return trailer;
}

OUT_OF_LINE struct frame *frame_clone(struct frame_pool *pool, const struct frame *frame)
{
    struct frame *clone = frame_new(pool);
    if (!clone)
        return NULL;
    *clone = *frame;
    if (frame->handle)
        pool->store->retain(frame->handle);
    if (RARELY(frame->trailer) && !(clone->trailer = trailer_copy(pool, frame->trailer))) {
        frame_free(pool, clone);
        return NULL;
    }
    return clone;
}

OUT_OF_LINE bool frame_own_bytes(struct frame_pool *pool, struct frame *frame)
{
    struct byte_store *store = pool->store;
    void *shared = frame->handle;
    const uint8_t *original = frame->bytes;
    if (shared && !store->is_shared(shared))
        return true;
    if (!store->allocate(store, frame))
        return false;
    if (shared) {
        memcpy(frame->bytes, original, frame_body_bytes(frame));
        store->release(shared);
    } else {
        wire_build(&frame->headers, NULL, frame->bytes, frame_body_bytes(frame));
    }
    return true;
}

void frame_wrap(struct frame *frame)
{
    wire_wrap(&frame->headers, frame->bytes, frame->length);
    frame->headers.roce.lacks_icrc = true;
}

OUT_OF_LINE bool frame_add_icrc(struct frame_pool *pool, struct frame *frame)
{
    if (!frame_own_bytes(pool, frame))
        return false;
    wire_store_icrc(&frame->headers, frame->bytes);
    frame->headers.roce.lacks_icrc = false;
    return true;
}

bool frame_mark_ce(struct frame_pool *pool, struct frame *frame)
{
    if (frame->bytes) {
        bool (*grant)(void *) = pool->store->grant_marking;
        if (!(grant && grant(frame->handle)) && !frame_own_bytes(pool, frame))
            return false;
        wire_mark_ce(&frame->headers, frame->bytes);
    }
    frame->headers.tos |= ECN_CE;
    return true;
}

const uint8_t *frame_read(const struct frame *frame, uint8_t *scratch)
{
    uint32_t body = frame_body_bytes(frame);
    if (frame->bytes && !frame->trailer && !frame_lacks_icrc(frame))
        return frame->bytes;
    if (frame->bytes)
        memcpy(scratch, frame->bytes, body);
    else
        wire_build(&frame->headers, NULL, scratch, body);
    if (frame_lacks_icrc(frame))
        wire_store_icrc(&frame->headers, scratch);
    if (frame->trailer)
        trailer_build(frame->trailer, scratch + body);
    return scratch;
}
