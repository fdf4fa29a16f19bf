#include "dpdk/mbuf_bytes.h"

#include <rte_errno.h>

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
    const size_t pool_overhead = 512; /* its header, padding across channels, and ring slots */
    return object_bytes(frame_bytes) + pool_overhead;
}

int mbuf_bytes_create(struct mbuf_bytes *bytes, uint32_t count, uint32_t frame_bytes,
                      struct problem *problem)
{
    /* No device reads these by DMA, so they may straddle pages. */
    const unsigned flags =
        RTE_MEMPOOL_F_NO_IOVA_CONTIG | RTE_MEMPOOL_F_SP_PUT | RTE_MEMPOOL_F_SC_GET;
    struct rte_pktmbuf_pool_private shape = {.mbuf_data_room_size =
                                                 (uint16_t)(RTE_PKTMBUF_HEADROOM + frame_bytes)};
    bytes->store = (struct byte_store){allocate, retain, release, is_shared};
    bytes->pool = rte_mempool_create(
        "frames", count, object_bytes(frame_bytes), RTE_MEMPOOL_CACHE_MAX_SIZE, sizeof(shape),
        rte_pktmbuf_pool_init, &shape, rte_pktmbuf_init, NULL, SOCKET_ID_ANY, flags);
    if (!bytes->pool)
        return FAIL(problem,
                    "live.frames: cannot make %u packet buffers (%s); ask for fewer, or "
                    "give DPDK more memory",
                    count, rte_strerror(rte_errno));
    return 0;
}
