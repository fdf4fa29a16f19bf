#include "scenario/topology.h"

#include "scenario/names.h"
#include "scenario/servers.h"
#include "scenario/topologies/site.h"

static const struct topology_type *const topology_types[] = {
    [TOPOLOGY_STAR] = &star_topology,
    [TOPOLOGY_GRAPH] = &graph_topology,
    [TOPOLOGY_LEAF_SPINE] = &leaf_spine_topology,
    [TOPOLOGY_FAT_TREE] = &fat_tree_topology,
    [TOPOLOGY_RAIL] = &rail_topology,
};

static int check_limit(int64_t count, int most, const char *what, struct problem *problem)
{
    if (count <= most)
        return 0;
    return FAIL(problem, "topology: it has %ld %s, and the most is %d; make it smaller", count,
                what, most);
}

/* Links from each top switch to its border: enough that the long links are the bottleneck. */
static int64_t border_strands(const struct topology_settings *topology, struct site_size one)
{
    const struct site_settings *sites = &topology->sites;
    int64_t outward = (sites->count - 1) * sites->links * sites->rate;
    return MIN(howmany(outward, one.top_switches * topology->uplink_rate), MAX_PARALLEL_LINKS);
}

static struct site_size whole_size(const struct topology_settings *topology, struct site_size one)
{
    const struct site_settings *sites = &topology->sites;
    if (sites->count == 1)
        return one;
    int64_t pairs = sites->count * (sites->count - 1) / 2;
    return (struct site_size){
        .hosts = sites->count * one.hosts,
        .switches = sites->count * (one.switches + 1),
        .cables = sites->count * (one.cables + one.top_switches * border_strands(topology, one)) +
                  pairs * sites->links};
}

static int make_room(struct scenario *scenario, struct reader *reader, struct site_size size)
{
    struct problem *problem = reader->problem;
    if (check_limit(size.hosts, MAX_HOSTS, "hosts", problem) ||
        check_limit(size.switches, MAX_SWITCHES, "switches", problem) ||
        check_limit(size.cables, MAX_CABLES, "links", problem))
        return -1;
    if (size.hosts < 2)
        return FAIL(problem, "topology: it has one host; give it at least two");
    int64_t added = scenario->background.fan_in;
    scenario->hosts = ARENA_ARRAY(reader->arena, struct host_spec, (size_t)(size.hosts + added));
    scenario->switches = ARENA_ARRAY(reader->arena, struct switch_spec, (size_t)size.switches);
    scenario->cables = ARENA_ARRAY(reader->arena, struct cable_spec, (size_t)(size.cables + added));
    return scenario->hosts && scenario->switches && scenario->cables ? 0 : FAIL_NO_MEMORY(problem);
}

/* Each site's border is joined to its top tier, and to every other border. */
static void join_sites(struct scenario *scenario, struct site_size one)
{
    const struct site_settings *sites = &scenario->topology.sites;
    uint32_t first = site_add_switches(&(struct site){scenario}, "border", sites->count);
    for (uint32_t site = 0; site < sites->count; site++) {
        uint32_t end = (site + 1) * (uint32_t)one.switches;
        for (uint32_t top = end - (uint32_t)one.top_switches; top < end; top++)
            site_add_uplinks(scenario, top, first + site, border_strands(&scenario->topology, one));
    }
    for (uint32_t near = first; near < scenario->switch_count; near++)
        for (uint32_t far = near + 1; far < scenario->switch_count; far++)
            site_add_bundle(
                scenario,
                (struct cable_spec){{{false, near}, {false, far}}, sites->rate, sites->delay},
                sites->links);
}

static void list_port(struct scenario *scenario, uint32_t direction)
{
    struct node_id sender = scenario_sender(scenario, direction);
    if (sender.is_host)
        return;
    struct switch_spec *spec = &scenario->switches[sender.index];
    spec->directions[spec->port_count++] = direction;
}

/* Leaves room on each switch for the ports of `background.fan_in`. */
static int list_ports(struct scenario *scenario, struct reader *reader)
{
    for (uint32_t direction = 0; direction < scenario_directions(scenario); direction++)
        if (!scenario_sender(scenario, direction).is_host)
            scenario->switches[scenario_sender(scenario, direction).index].port_count++;
    for (uint32_t i = 0; i < scenario->switch_count; i++) {
        struct switch_spec *spec = &scenario->switches[i];
        if (spec->port_count > MAX_PORTS)
            return FAIL(reader->problem,
                        "topology: %s has %u ports, and the most is %d; use more switches",
                        spec->name, spec->port_count, MAX_PORTS);
        spec->directions = ARENA_ARRAY(reader->arena, uint32_t,
                                       spec->port_count + (size_t)scenario->background.fan_in);
        if (!spec->directions)
            return FAIL_NO_MEMORY(reader->problem);
        spec->port_count = 0;
    }
    for (uint32_t direction = 0; direction < scenario_directions(scenario); direction++)
        list_port(scenario, direction);
    return 0;
}

struct host_spec *topology_add_neighbour(struct scenario *scenario, const struct host_spec *host,
                                         picos delay)
{
    uint32_t index = scenario->host_count++;
    struct node_id its_switch = scenario->cables[host->cable].ends[1];
    site_add_cable(scenario, (struct cable_spec){{{true, index}, its_switch}, host->rate, delay});
    list_port(scenario, scenario_directions(scenario) - 1);
    uint32_t last; /* with `gaps`, numbers run ahead of places */
    if (names_host_number(scenario->hosts[index - 1].name, &last))
        snprintf(scenario->hosts[index].name, sizeof(host->name), "h%u", last + 1);
    return &scenario->hosts[index];
}

int topology_build(struct scenario *scenario, struct reader *reader)
{
    struct topology_settings *topology = &scenario->topology;
    const struct topology_type *type = topology_types[topology->kind];
    struct site_size one;
    if (type->measure(topology, &one, reader->problem))
        return -1;
    topology->sites.count = MAX(topology->sites.count, 1);
    if (topology->sites.rate == AUTOMATIC)
        topology->sites.rate = topology->uplink_rate;
    if (make_room(scenario, reader, whole_size(topology, one)))
        return -1;
    for (uint32_t number = 0; number < topology->sites.count; number++)
        if (type->build(&(struct site){scenario, reader, number}))
            return -1;
    if (topology->sites.count > 1)
        join_sites(scenario, one);
    return servers_settle(scenario, reader->problem) ? -1 : list_ports(scenario, reader);
}
