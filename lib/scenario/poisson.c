/* Flows that start at random, with sizes from a distribution, so as to offer a given load. */
#include <math.h>

#include "scenario/sizes.h"
#include "scenario/values.h"
#include "scenario/workload.h"

static int64_t rate_of(const struct scenario *scenario, uint32_t host)
{
    return scenario->cables[scenario->hosts[host].cable].rate;
}

/* In proportion to the rates of their links. */
static uint32_t draw_sender(const struct item_reader *at, int64_t fastest, struct random *random)
{
    uint32_t host;
    do
        host = at->from.hosts[random_below(random, at->from.count)];
    while ((int64_t)random_below(random, (uint64_t)fastest) >= rate_of(at->scenario, host));
    return host;
}

static uint32_t draw_receiver(const struct item_reader *at, uint32_t sender, struct random *random)
{
    uint32_t host;
    do
        host = at->to.hosts[random_below(random, at->to.count)];
    while (host == sender);
    return host;
}

static int check_receivers(const struct item_reader *at)
{
    for (uint32_t i = 1; i < at->to.count; i++)
        if (at->to.hosts[i] != at->to.hosts[0])
            return 0;
    if (at->to.count == 1)
        return 0;
    return FAIL(at->reader->problem, "%s.to: it names %s again and again; name each host once",
                at->place, at->scenario->hosts[at->to.hosts[0]].name);
}

static int draw_flows(struct item_reader *at, const struct sizes *sizes, picos end)
{
    const struct scenario *scenario = at->scenario;
    struct workload_item *item = at->item;
    struct random random = random_stream((uint64_t)scenario->seed, RANDOM_FOR_ARRIVALS,
                                         (uint64_t)(item - scenario->items));
    double offered = 0;
    int64_t fastest = 0;
    for (uint32_t i = 0; i < at->from.count; i++) {
        offered += item->poisson.load * (double)rate_of(scenario, at->from.hosts[i]);
        fastest = MAX(fastest, rate_of(scenario, at->from.hosts[i]));
    }
    double mean_gap = sizes_mean(sizes) * 8 * (double)SECOND / offered;
    double bytes = 0;
    picos start = item->start;
    while (item->flow_count < item->poisson.flows) {
        double gap = -log(1 - random_fraction(&random)) * mean_gap;
        if (gap >= (double)(MIN(end, TIME_END) - start)) {
            start = MIN(end, TIME_END);
            break;
        }
        start += llround(gap);
        uint32_t from = draw_sender(at, fastest, &random);
        uint32_t to = draw_receiver(at, from, &random);
        int64_t size = sizes_at(sizes, random_fraction(&random));
        if (workload_add_flow(at, from, to, start, size))
            return -1;
        bytes += (double)size;
    }
    item->poisson.span = MAX(start - item->start, 1);
    item->poisson.offered_load =
        item->poisson.load * bytes * 8 * (double)SECOND / (double)item->poisson.span / offered;
    if (!item->flow_count)
        return FAIL(
            at->reader->problem,
            "%s: no flow starts in time, for at this load they come every %s; raise `load`, "
            "`end` or `stop`",
            at->place, TIME_TEXT(mean_gap));
    return 0;
}

int poisson_add_flows(struct item_reader *at)
{
    struct workload_item *item = at->item;
    struct problem *problem = at->reader->problem;
    picos end = MIN(item->poisson.end, at->scenario->stop);
    if (check_span(item->start, item->poisson.end, at->place, problem) || check_receivers(at))
        return -1;
    if (end == NEVER && item->poisson.flows == UNLIMITED)
        return FAIL(problem, "%s: it would never end; give it `flows` or `end`, or set `stop`",
                    at->place);
    struct sizes sizes = {0};
    int status = sizes_read(&sizes, at->reader, item->sizes, place_of_key(at->place, "sizes").text);
    item->poisson.file = sizes.file;
    if (status == 0)
        status = draw_flows(at, &sizes, end);
    sizes_release(&sizes);
    return status;
}
