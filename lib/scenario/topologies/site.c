#include "scenario/topologies/site.h"

#include <math.h>

uint32_t site_add_switches(const struct site *site, const char *tier, int64_t count)
{
    struct scenario *scenario = site->scenario;
    uint32_t first = scenario->switch_count;
    for (int64_t i = 0; i < count; i++)
        snprintf(scenario->switches[scenario->switch_count++].name, NAME_BYTES, "%s%ld", tier,
                 site->number * count + i);
    return first;
}

void site_add_cable(struct scenario *scenario, struct cable_spec cable)
{
    if (cable.ends[0].is_host) {
        uint32_t index = cable.ends[0].index;
        struct host_spec *host = &scenario->hosts[index];
        *host = (struct host_spec){.cable = scenario->cable_count,
                                   .rank = index,
                                   .mac = HOST_MAC_PREFIX | index,
                                   .edge = scenario->edge,
                                   .xdp = scenario->xdp,
                                   .pci = scenario->pci,
                                   .nic = scenario->nic,
                                   .rate = cable.rate,
                                   .bottleneck = scenario->topology.bottleneck,
                                   .delay = cable.delay};
        snprintf(host->name, sizeof(host->name), "h%u", index);
    }
    scenario->cables[scenario->cable_count++] = cable;
}

void site_move_host(struct scenario *scenario, uint32_t from, uint32_t to)
{
    struct host_spec *host = &scenario->hosts[to];
    *host = scenario->hosts[from];
    host->rank = to;
    host->mac = HOST_MAC_PREFIX | to;
    scenario->cables[host->cable].ends[0].index = to;
}

void site_add_bundle(struct scenario *scenario, struct cable_spec cable, int64_t count)
{
    for (int64_t strand = 1; strand <= count; strand++) {
        cable.strand = count > 1 ? (uint16_t)strand : 0;
        site_add_cable(scenario, cable);
    }
}

struct host_spec *site_add_host(struct scenario *scenario, uint32_t its_switch)
{
    uint32_t index = scenario->host_count++;
    site_add_cable(scenario, (struct cable_spec){{{true, index}, {false, its_switch}},
                                                 scenario->topology.rate,
                                                 scenario->topology.delay});
    return &scenario->hosts[index];
}

void site_add_uplinks(struct scenario *scenario, uint32_t lower, uint32_t upper, int64_t count)
{
    const struct topology_settings *topology = &scenario->topology;
    struct cable_spec cable = {
        {{false, lower}, {false, upper}}, topology->uplink_rate, topology->uplink_delay};
    site_add_bundle(scenario, cable, count);
}

int site_settle_uplinks(struct topology_settings *topology, int64_t hosts, int64_t uplinks,
                        struct problem *problem)
{
    if (topology->uplink_delay == AUTOMATIC)
        topology->uplink_delay = topology->delay;
    if (topology->oversubscription <= 0) {
        topology->uplink_rate = topology->uplink_rate ? topology->uplink_rate : topology->rate;
        return 0;
    }
    if (topology->uplink_rate)
        return FAIL(problem, "topology.oversubscription: it sets the uplinks' rate, and so does "
                             "uplink_rate; leave out one of them");
    if (!uplinks)
        return FAIL(problem, "topology.oversubscription: the leaves have no uplinks; leave it out, "
                             "or add spines");
    double rate =
        (double)topology->rate * (double)hosts / ((double)uplinks * topology->oversubscription);
    if (rate < 1e3 || rate > 1e13)
        return FAIL(problem,
                    "topology.oversubscription: it needs uplinks of %g b/s, and a link has 1K to "
                    "10T; change the number of spines",
                    rate);
    topology->uplink_rate = llround(rate);
    return 0;
}
