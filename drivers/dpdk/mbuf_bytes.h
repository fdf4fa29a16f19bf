/*
 * Frames' bytes in DPDK packet buffers. Another worker, or a NIC's I/O core, may drop its share of
 * one at any moment. With either, counts change only through DPDK, which makes them atomic once a
 * buffer has two owners.
 */
#pragma once

#include <rte_mbuf.h>

#include "core/frame.h"
#include "core/problem.h"
#include "dpdk/eal.h"

/*
 * In `ol_flags`: one of its owners has only lent it, and will mend its IP header if this flag is
 * gone. A switch then marks it in place, as it would any other frame.
 */
#define MBUF_INTACT_LOAN_BIT 40
#define MBUF_INTACT_LOAN (UINT64_C(1) << MBUF_INTACT_LOAN_BIT)

struct mbuf_bytes {
    struct byte_store store;
    struct rte_mempool *pool;
};

/* The memory that each buffer takes, if it holds `frame_bytes`. */
size_t mbuf_footprint(uint32_t frame_bytes);

int mbuf_bytes_create(struct mbuf_bytes *bytes, uint32_t count, uint32_t frame_bytes,
                      struct problem *problem);

/* Wherever they are: in the model, or in a port's rings. */
uint64_t mbuf_bytes_in_use(const struct byte_store *store);

static inline bool mbuf_pool_is_low(struct rte_mempool *pool, unsigned wanted)
{
    const struct rte_mempool_cache *cache = rte_mempool_default_cache(pool, rte_lcore_id());
    /* What other workers' caches hold is out of reach. */
    return cache && cache->len < wanted &&
           cache->len + rte_mempool_get_ops(pool->ops_index)->get_count(pool) < wanted;
}

static inline void mbuf_release(struct rte_mbuf *mbuf)
{
    uint16_t owners = rte_mbuf_refcnt_read(mbuf);
    if (owners > 1 && eal_has_one_thread())
        rte_mbuf_refcnt_set(mbuf, owners - 1);
    else
        rte_pktmbuf_free(mbuf);
}
