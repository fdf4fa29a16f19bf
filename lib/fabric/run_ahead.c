#include "fabric/run_ahead.h"

#include "switch/two_port.h"

/* Two edges and the switch between them. */
struct bump {
    struct outlook outlook;
    struct switch_node *node;
    struct edge *edges[2];
};

/* All that the hosts will send in this run has been accepted, and so is in the pool. */
static bool is_calm(const struct outlook *outlook)
{
    const struct bump *bump = CONTAINER_OF(outlook, struct bump, outlook);
    uint32_t longest = 0;
    for (size_t i = 0; i < COUNT_OF(bump->edges); i++) {
        const struct edge *edge = bump->edges[i];
        if (edge->expected_pauses || port_has_pause_under_way(&edge->port, edge->far) ||
            port_has_pause_under_way(edge->far, &edge->port))
            return false;
        longest = MAX(longest, edge->longest_frame);
    }
    return two_port_has_room_for(bump->node, frame_pool_in_use(&bump->node->shard->pool), longest);
}

/* NULL unless a cable leads to an edge that runs ahead. */
static struct edge *edge_ahead_on(const struct fabric *fabric, uint32_t direction)
{
    struct node_id end = fabric->scenario->cables[direction / 2].ends[0];
    struct edge *edge = end.is_host ? fabric->hosts[end.index].edge : NULL;
    return edge && edge->far ? edge : NULL;
}

static void look_for_bump(struct fabric *fabric, struct switch_node *node)
{
    struct bump found = {{is_calm}, node};
    for (size_t i = 0; i < COUNT_OF(found.edges); i++) {
        struct edge *edge = found.edges[i] = edge_ahead_on(fabric, node->ports[i].port.direction);
        if (!edge || !link_is_plain(&edge->port.link) || !link_is_plain(&edge->far->link))
            return;
    }
    struct bump *bump = ARENA_ARRAY(&fabric->arena, struct bump, 1);
    if (!bump)
        return;
    *bump = found;
    bump->edges[0]->outlook = bump->edges[1]->outlook = &bump->outlook;
    two_port_run_ahead(node, (struct port *[]){&bump->edges[0]->port, &bump->edges[1]->port},
                       &bump->outlook);
}

void run_ahead_start(struct fabric *fabric, uint32_t host)
{
    struct edge *edge = fabric->hosts[host].edge;
    struct switch_port *access = fabric_switch_port(fabric, edge->port.direction ^ 1);
    /* To run ahead, it looks at the switch's port. */
    if (edge->port.link.crosses_shards)
        return;
    edge_run_ahead(edge, &access->port);
    if (access->node->port_count == 2)
        look_for_bump(fabric, access->node);
}

void run_ahead_end(struct fabric *fabric, uint32_t direction)
{
    struct edge *edge = edge_ahead_on(fabric, direction);
    if (!edge)
        return;
    const struct bump *bump =
        edge->outlook ? CONTAINER_OF(edge->outlook, struct bump, outlook) : NULL;
    for (size_t i = 0; bump && i < COUNT_OF(bump->edges); i++) {
        delay_line_keep_in_step(&bump->edges[i]->port.link.in_flight);
        bump->edges[i]->outlook = NULL;
    }
    edge_keep_in_step(edge);
}
