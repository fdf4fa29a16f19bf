#include "host/heap_bytes.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

struct block {
    atomic_uint owners;
    uint8_t bytes[];
};

static bool allocate(struct byte_store *store, struct frame *frame)
{
    (void)store;
    struct block *block = malloc(sizeof(*block) + frame_body_bytes(frame));
    if (!block)
        return false;
    atomic_init(&block->owners, 1);
    frame->handle = block;
    frame->bytes = block->bytes;
    return true;
}

static void retain(void *handle)
{
    atomic_fetch_add(&((struct block *)handle)->owners, 1);
}

static void release(void *handle)
{
    if (atomic_fetch_sub(&((struct block *)handle)->owners, 1) == 1)
        free(handle);
}

static bool is_shared(const void *handle)
{
    return atomic_load(&((const struct block *)handle)->owners) > 1;
}

/* Deep queues otherwise spend a tenth of a short run on page faults and the TLB. */
static void ask_for_huge_pages(void *start, size_t bytes)
{
    const size_t huge_page = 2 << 20;
    size_t lead = -(uintptr_t)start % huge_page;
    if (bytes >= lead + huge_page)
        madvise((char *)start + lead, (bytes - lead) / huge_page * huge_page, MADV_HUGEPAGE);
}

struct byte_store heap_bytes = {allocate, retain, release, is_shared,
                                .prepare = ask_for_huge_pages};
