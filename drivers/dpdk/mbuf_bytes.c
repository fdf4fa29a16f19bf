#include "dpdk/mbuf_bytes.h"

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_mbuf_dyn.h>
#include <sys/mman.h>

#include "core/units.h"
#include "dpdk/eal.h"

enum {
    HUGE_PAGE_BYTES = 2 << 20
};

static bool allocate(struct byte_store *store, struct frame *frame)
{
    struct mbuf_bytes *bytes = CONTAINER_OF(store, struct mbuf_bytes, store);
    struct rte_mbuf *mbuf = rte_pktmbuf_alloc(bytes->pool);
    uint8_t *room =
        mbuf ? (uint8_t *)rte_pktmbuf_append(mbuf, (uint16_t)frame_body_bytes(frame)) : NULL;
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
    rte_mbuf_refcnt_update(handle, 1);
}

static void release(void *handle)
{
    mbuf_release(handle);
}

static bool is_shared(const void *handle)
{
    return rte_mbuf_refcnt_read(handle) > 1;
}

static bool grant_marking(void *handle)
{
    struct rte_mbuf *mbuf = handle;
    uint16_t owners = rte_mbuf_refcnt_read(mbuf);
    if (owners != 2 || !(mbuf->ol_flags & MBUF_INTACT_LOAN))
        return owners == 1;
    mbuf->ol_flags &= ~MBUF_INTACT_LOAN;
    return true;
}

/* A NIC wants room for its FCS and two tags, and takes sizes in whole kilobytes, from 2. */
static uint32_t room_bytes(uint32_t frame_bytes)
{
    uint32_t for_nic = MAX(roundup(frame_bytes + 64, 1024), RTE_MBUF_DEFAULT_DATAROOM);
    return RTE_PKTMBUF_HEADROOM + (eal_has_devices() ? for_nic : frame_bytes);
}

static uint32_t object_bytes(uint32_t frame_bytes)
{
    return sizeof(struct rte_mbuf) + room_bytes(frame_bytes);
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

static int make_pool(struct mbuf_bytes *bytes, uint32_t count, uint32_t frame_bytes, int node)
{
    struct rte_pktmbuf_pool_private shape = {.mbuf_data_room_size =
                                                 (uint16_t)room_bytes(frame_bytes)};
    /* Unless a device reads them by DMA, they may straddle pages. */
    bytes->pool = rte_mempool_create_empty("frames", count, object_bytes(frame_bytes),
                                           RTE_MEMPOOL_CACHE_MAX_SIZE, sizeof(shape), node,
                                           eal_has_devices() ? 0 : RTE_MEMPOOL_F_NO_IOVA_CONTIG);
    if (!bytes->pool)
        return rte_errno == EINVAL ? -EINVAL : -ENOMEM;
    /* A stack hands out the buffers that are still in the cache. */
    int status = rte_mempool_set_ops_byname(bytes->pool, "stack", NULL);
    if (status == 0) {
        rte_pktmbuf_pool_init(bytes->pool, &shape);
        status = rte_eal_has_hugepages() || eal_has_devices()
                     ? rte_mempool_populate_default(bytes->pool)
                     : populate_transparently(bytes->pool);
    }
    if (status < 0) {
        rte_mempool_free(bytes->pool);
        bytes->pool = NULL;
    }
    return status;
}

int mbuf_bytes_create(struct mbuf_bytes *bytes, uint32_t count, uint32_t frame_bytes,
                      struct problem *problem)
{
    bytes->store = (struct byte_store){allocate, retain, release, is_shared, grant_marking};
    /* So that no driver takes the flag. It is the last that one would be given. */
    rte_mbuf_dynflag_register_bitnum(&(struct rte_mbuf_dynflag){"rocelab_intact_loan"},
                                     MBUF_INTACT_LOAN_BIT);
    int status = make_pool(bytes, count, frame_bytes, eal_node());
    if (status < 0 && eal_node() != SOCKET_ID_ANY)
        status = make_pool(bytes, count, frame_bytes, SOCKET_ID_ANY);
    if (status == -EINVAL)
        return FAIL(problem, "DPDK has no driver for its packet buffers; install "
                             "librte-mempool-ring23 and librte-mempool-stack23");
    if (status < 0)
        return FAIL(problem,
                    "live.frames: cannot make %u packet buffers, %s in all (%s); ask for fewer, "
                    "or %s",
                    count, BYTES_TEXT(count * mbuf_footprint(frame_bytes)), rte_strerror(-status),
                    rte_eal_has_hugepages() ? "reserve more hugepages (sysctl vm.nr_hugepages)"
                                            : "free some memory");
    rte_mempool_obj_iter(bytes->pool, rte_pktmbuf_init, NULL);
    return 0;
}

uint64_t mbuf_bytes_in_use(const struct byte_store *store)
{
    return rte_mempool_in_use_count(CONTAINER_OF(store, struct mbuf_bytes, store)->pool);
}
