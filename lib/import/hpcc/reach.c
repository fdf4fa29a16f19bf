/* How far apart the hosts are, from which that simulator sizes its windows. */
#include <string.h>

#include "import/hpcc/hpcc.h"

struct visit {
    int64_t node, rate;
    picos round_trip;
};

/* As there: both ways' delays, and a bare payload's time on each link of the way out. */
static void measure_from(const struct hpcc *hpcc, int64_t host, struct visit *queue, bool *is_seen,
                         struct hpcc_reach *reach)
{
    int64_t payload = hpcc_payload(hpcc);
    size_t count = 1;
    memset(is_seen, 0, (size_t)hpcc->node_count);
    queue[0] = (struct visit){host, UNLIMITED, 0};
    is_seen[host] = true;
    for (const struct visit *at = queue; at < queue + count; at++) {
        if (at != queue && hpcc_is_host(hpcc, at->node)) {
            reach->round_trip = MAX(reach->round_trip, at->round_trip);
            reach->window = MAX(reach->window, bytes_in_time(at->round_trip, at->rate));
        }
        for (size_t i = 0; i < hpcc->nodes[at->node].links.count; i++) {
            const struct hpcc_link *link = hpcc_link_of(hpcc, at->node, i);
            int64_t next = hpcc_far_end(link, at->node);
            picos sending = time_of_bytes(payload, link->rate) / NANOSECOND * NANOSECOND;
            if (!is_seen[next])
                queue[count++] = (struct visit){next, MIN(at->rate, link->rate),
                                                at->round_trip + 2 * link->delay + sending};
            is_seen[next] = true;
        }
    }
}

int hpcc_measure(const struct hpcc *hpcc, struct hpcc_reach *reach)
{
    struct visit *queue = calloc((size_t)hpcc->node_count, sizeof(*queue));
    bool *is_seen = malloc((size_t)hpcc->node_count);
    const struct hpcc_link *last = NULL;
    *reach = (struct hpcc_reach){0};
    for (int64_t host = 0; queue && is_seen && host < hpcc->node_count; host++) {
        if (!hpcc_is_host(hpcc, host))
            continue;
        /* Hosts on like links to one switch see the same fabric. */
        const struct hpcc_link *link = hpcc_link_of(hpcc, host, 0);
        if (!last || last->ends[1] != link->ends[1] || last->rate != link->rate ||
            last->delay != link->delay)
            measure_from(hpcc, host, queue, is_seen, reach);
        last = link;
    }
    free(queue);
    free(is_seen);
    return last ? 0 : FAIL_NO_MEMORY(hpcc->import->problem);
}
