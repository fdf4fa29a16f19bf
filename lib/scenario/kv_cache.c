/* A `kv-cache` item: each request moves its cache from a prefill host to a decode host. */
#include <math.h>

#include "core/random.h"
#include "scenario/workload.h"

int kv_cache_add_flows(struct item_reader *at)
{
    const struct workload_item *item = at->item;
    const struct kv_cache_settings *settings = &item->kv_cache;
    struct random random = random_stream((uint64_t)at->scenario->seed, RANDOM_FOR_ARRIVALS,
                                         (uint64_t)(item - at->scenario->items));
    picos start = item->start;
    for (int64_t i = 0; i < settings->requests; i++) {
        uint32_t from = at->from.hosts[i % at->from.count];
        uint32_t to = at->to.hosts[i % at->to.count];
        if (from == to)
            return FAIL(at->reader->problem,
                        "%s.to: %s would send a cache to itself; keep it out of `from` or `to`",
                        at->place, at->scenario->hosts[to].name);
        if (workload_add_flow(at, from, to, start, item->flow.bytes))
            return -1;
        double gaps =
            settings->arrivals == ARRIVALS_POISSON ? -log(1 - random_fraction(&random)) : 1;
        start =
            time_after(start, llround(MIN(gaps * (double)settings->interval, (double)TIME_END)));
    }
    return 0;
}
