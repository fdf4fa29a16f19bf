#include "dpdk/mbuf_bytes.h"

#include <rte_eal.h>
#include <rte_errno.h>
#include <sys/mman.h>

enum {
    HUGE_PAGE_BYTES = 2 << 20
};

static bool allocate(struct byte_store *store, struct frame *frame)
{
    struct mbuf_bytes *bytes = CONTAINER_OF(store, struct mbuf_bytes, store);
    struct rte_mbuf *mbuf = rte_pktmbuf_alloc(bytes->pool);
    uint8_t *room = mbuf ? (uint8_t *)rte_pktmbuf_append(mbuf, frame->length) : NULL;
    if (!room) {
        rte_pktmbuf_free(mbuf);
        return false;
    }
    frame->handle = mbuf;
    frame->bytes = room;
    return true;
}

static void retain(void *handle)
{
    rte_mbuf_refcnt_set(handle, rte_mbuf_refcnt_read(handle) + 1);
}

static void release(void *handle)
{
    mbuf_release(handle);
}

static bool is_shared(const void *handle)
{
    return rte_mbuf_refcnt_read(handle) > 1;
}

static uint32_t object_bytes(uint32_t frame_bytes)
{
    return sizeof(struct rte_mbuf) + RTE_PKTMBUF_HEADROOM + frame_bytes;
}

size_t mbuf_footprint(uint32_t frame_bytes)
{
    const size_t pool_overhead = 384; /* its header, and padding across memory channels */
    return object_bytes(frame_bytes) + pool_overhead;
}

/* Without hugepages the EAL's memory is in 4 KiB pages, and a deep queue thrashes the TLB. */
static int populate_transparently(struct rte_mempool *pool)
{
    size_t bytes = (size_t)pool->size * (pool->header_size + pool->elt_size + pool->trailer_size);
    char *mapping = mmap(NULL, bytes + HUGE_PAGE_BYTES, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return -ENOMEM;
    char *start = RTE_PTR_ALIGN_CEIL(mapping, HUGE_PAGE_BYTES);
    madvise(start, bytes, MADV_HUGEPAGE);
    madvise(start, bytes, MADV_DONTFORK); /* else starting a program would copy-protect it all */
    /* Like the EAL, the pool lasts as long as the process, so nothing unmaps it. */
    return rte_mempool_populate_iova(pool, start, RTE_BAD_IOVA, bytes, NULL, NULL);
}

int mbuf_bytes_create(struct mbuf_bytes *bytes, uint32_t count, uint32_t frame_bytes,
                      struct problem *problem)
{
    struct rte_pktmbuf_pool_private shape = {.mbuf_data_room_size =
                                                 (uint16_t)(RTE_PKTMBUF_HEADROOM + frame_bytes)};
    bytes->store = (struct byte_store){allocate, retain, release, is_shared};
    /* No device reads these by DMA, so they may straddle pages. */
    bytes->pool = rte_mempool_create_empty("frames", count, object_bytes(frame_bytes),
                                           RTE_MEMPOOL_CACHE_MAX_SIZE, sizeof(shape), SOCKET_ID_ANY,
                                           RTE_MEMPOOL_F_NO_IOVA_CONTIG);
    /* A stack hands out the buffers that are still in the cache. */
    int status = bytes->pool ? rte_mempool_set_ops_byname(bytes->pool, "stack", NULL) : -ENOMEM;
    if (status == 0) {
        rte_pktmbuf_pool_init(bytes->pool, &shape);
        status = rte_eal_has_hugepages() ? rte_mempool_populate_default(bytes->pool)
                                         : populate_transparently(bytes->pool);
    }
    if (status < 0)
        return FAIL(problem,
                    "live.frames: cannot make %u packet buffers (%s); ask for fewer, or %s", count,
                    rte_strerror(-status),
                    rte_eal_has_hugepages() ? "reserve more hugepages" : "free some memory");
    rte_mempool_obj_iter(bytes->pool, rte_pktmbuf_init, NULL);
    return 0;
}
