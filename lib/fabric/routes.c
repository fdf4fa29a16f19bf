#include "fabric/routes.h"

#include "fabric/flood_tree.h"
#include "fabric/reach.h"
#include "fabric/shortest_paths.h"
#include "fabric/static_routes.h"

/* Returns where the next switch's trunks begin. */
static struct trunk *survey_switch(struct fabric *fabric, uint32_t index, struct trunk *trunks,
                                   struct host_place *places)
{
    const struct switch_spec *spec = &fabric->scenario->switches[index];
    struct routing *routing = fabric->routing;
    struct routing_node *node = &routing->nodes[index];
    node->trunks = node->trunks_end = trunks;
    for (uint32_t i = 0; i < spec->port_count; i++) {
        uint16_t port = (uint16_t)i;
        struct node_id far = scenario_sender(fabric->scenario, spec->directions[port] ^ 1);
        fabric->switches[index].ports[port].floods = far.is_host;
        if (far.is_host)
            places[far.index] =
                (struct host_place){(uint16_t)index, (uint16_t)routing->target_count, port};
        else
            *node->trunks_end++ = (struct trunk){spec->directions[port], port, (uint16_t)far.index};
    }
    if (node->trunks_end < trunks + spec->port_count)
        routing->targets[routing->target_count++] = (uint16_t)index;
    return node->trunks_end;
}

static const uint32_t *list_hosts_by_cable(const struct scenario *scenario, struct arena *arena)
{
    uint32_t *hosts = ARENA_ARRAY(arena, uint32_t, scenario->cable_count);
    for (uint32_t i = 0; hosts && i < scenario->cable_count; i++) {
        struct node_id end = scenario->cables[i].ends[0];
        hosts[i] = end.is_host ? end.index : EVERY_HOST;
    }
    return hosts;
}

static bool survey(struct fabric *fabric)
{
    const struct scenario *scenario = fabric->scenario;
    struct arena *arena = &fabric->arena;
    uint32_t switches = scenario->switch_count;
    struct routing *routing = fabric->routing = ARENA_ARRAY(arena, struct routing, 1);
    struct host_place *places = ARENA_ARRAY(arena, struct host_place, scenario->host_count);
    struct trunk *trunks = ARENA_ARRAY(arena, struct trunk, scenario_directions(scenario));
    if (!routing || !places || !trunks)
        return false;
    *routing = (struct routing){.nodes = ARENA_ARRAY(arena, struct routing_node, switches),
                                .targets = ARENA_ARRAY(arena, uint16_t, switches),
                                .is_withdrawn = ARENA_ARRAY(arena, bool, scenario->cable_count),
                                .ports = ARENA_ARRAY(arena, uint16_t, MAX_PORTS),
                                .queue = ARENA_ARRAY(arena, uint16_t, switches)};
    if (!routing->nodes || !routing->targets || !routing->is_withdrawn || !routing->ports ||
        !routing->queue || !hop_sets_init(&routing->sets, arena))
        return false;
    for (uint32_t i = 0; i < switches; i++)
        trunks = survey_switch(fabric, i, trunks, places);

    uint32_t *table = ARENA_ARRAY(arena, uint32_t, (size_t)switches * routing->target_count);
    const uint32_t *hosts = list_hosts_by_cable(scenario, arena);
    for (size_t i = 0; table && i < switches; i++)
        fabric->switches[i].routes = (struct routes){.places = places,
                                                     .towards = table + i * routing->target_count,
                                                     .hosts_by_cable = hosts};
    return table && hosts;
}

int routes_build(struct fabric *fabric, struct problem *problem)
{
    if (!survey(fabric) || !shortest_paths_init(fabric) || !shortest_paths_fill(fabric, false))
        return FAIL_NO_MEMORY(problem);
    routing_publish(fabric);
    flood_tree_grow(fabric);
    return static_routes_build(fabric, problem) ? -1 : reach_check_workload(fabric, problem);
}

bool routes_update(struct fabric *fabric)
{
    fabric->routing->keeps_trails = true;
    flood_tree_grow(fabric);
    /* Where no path is left the first pass stands, and leads frames to the link that lost them. */
    bool updated = shortest_paths_fill(fabric, false) && shortest_paths_fill(fabric, true) &&
                   static_routes_update(fabric);
    routing_publish(fabric);
    return updated;
}
