#include "dpdk/pool_size.h"

#include "dpdk/mbuf_bytes.h"
#include "lab/sites.h"

enum {
    TYPICAL_FRAME_BYTES = 1024,
    SPARE_FRAMES = 2048, /* the pool's cache, and frames between a port and its edge */
    CACHED_FRAMES = 3 * RTE_MEMPOOL_CACHE_MAX_SIZE / 2, /* the most that one lcore keeps */
    POOL_BUDGET_BYTES = 300000000,
};

static uint32_t longest_frame(const struct scenario *scenario)
{
    int64_t longest = ETHERNET_MIN_BYTES;
    for (uint32_t i = 0; i < scenario->item_count; i++)
        longest = MAX(longest, scenario->items[i].longest_frame);
    for (uint32_t i = 0; i < scenario->host_count; i++)
        if (scenario->hosts[i].attach.kind == ATTACH_PCAP && *scenario->hosts[i].attach.target)
            longest = MAX(longest, scenario->switching.max_frame);
    return (uint32_t)longest;
}

/* A modelled frame has no bytes, unless a fault corrupts it. */
static bool has_real_frames(const struct scenario *scenario, const struct sites_demand *sites)
{
    for (uint32_t i = 0; i < scenario->host_count; i++)
        if (scenario->hosts[i].attach.kind != ATTACH_NONE)
            return true;
    for (uint32_t i = 0; i < scenario->fault_count; i++)
        if (scenario->faults[i].settings.corrupt > 0)
            return true;
    return sites->frames;
}

/* Enough to fill every buffer, link and edge with typical frames. */
static int64_t frames_to_fill(const struct scenario *scenario, const struct sites_demand *sites)
{
    int64_t bytes = sites->bytes;
    for (uint32_t i = 0; i < scenario->switch_count; i++)
        bytes += scenario->switches[i].settings.buffer.size;
    for (uint32_t i = 0; i < scenario->cable_count; i++)
        bytes += 2 * bytes_in_time(scenario->cables[i].delay, scenario->cables[i].rate);
    for (const struct host_spec *host = scenario->hosts;
         host < scenario->hosts + scenario->host_count; host++)
        if (host->attach.kind != ATTACH_NONE)
            bytes += edge_queue_limit(host->edge.queue, false) +
                     (host->edge.repair ? host->edge.repair_memory : 0);
    return sites->frames + bytes / TYPICAL_FRAME_BYTES;
}

void pool_size_fit_fabric(struct pool_size *size, const struct fabric *fabric)
{
    const struct scenario *scenario = fabric->scenario;
    struct sites_demand sites = sites_demand(scenario);
    if (has_real_frames(scenario, &sites))
        size->for_fabric = MAX(size->for_fabric, frames_to_fill(scenario, &sites));
    size->frame_bytes = MAX(size->frame_bytes, MAX(longest_frame(scenario), sites.longest_frame));
    size->workers = MAX(size->workers, fabric->shard_count);
}

void pool_size_fit_port(struct pool_size *size, const struct live_port *port)
{
    size->frame_bytes = MAX(size->frame_bytes, port->max_frame);
    size->for_ports += (int64_t)3 * port->ring;
    size->held += port->held;
}

uint32_t pool_size_frames(const struct pool_size *size, const struct live_settings *settings)
{
    int64_t affordable = (int64_t)(POOL_BUDGET_BYTES / mbuf_footprint(size->frame_bytes));
    int64_t wanted = MIN(SPARE_FRAMES + size->for_fabric + size->for_ports, affordable);
    int64_t held = size->held + (int64_t)(size->workers - 1) * CACHED_FRAMES;
    return (uint32_t)((settings->frames == AUTOMATIC ? wanted : settings->frames) + held);
}

unsigned pool_share_of_port(uint32_t frames, uint32_t port_count)
{
    return MIN(MAX(frames / 2 / port_count, BURST), OUTGOING_ROOM);
}
