#include "fabric/run_ahead.h"

#include "switch/two_port.h"

/* NULL unless a cable leads to an edge that runs ahead. */
static struct edge *edge_ahead_on(const struct fabric *fabric, uint32_t direction)
{
    struct node_id end = fabric->scenario->cables[direction / 2].ends[0];
    struct edge *edge = end.is_host ? fabric->hosts[end.index].edge : NULL;
    return edge && edge->far ? edge : NULL;
}

void run_ahead_start(struct fabric *fabric, uint32_t host)
{
    struct edge *edge = fabric->hosts[host].edge;
    struct switch_port *access = fabric_switch_port(fabric, edge->port.direction ^ 1);
    /* To run ahead, it looks at the switch's port. */
    if (edge->port.link.crosses_shards)
        return;
    edge_run_ahead(edge, &access->port);

    struct switch_node *node = access->node;
    struct port *far[2];
    for (uint32_t i = 0; i < COUNT_OF(far); i++) {
        edge = node->port_count == 2 ? edge_ahead_on(fabric, node->ports[i].port.direction) : NULL;
        if (!edge || !link_is_plain(&edge->port.link) || !link_is_plain(&edge->far->link))
            return;
        far[i] = &edge->port;
    }
    two_port_run_ahead(node, far);
}

void run_ahead_end(struct fabric *fabric, uint32_t direction)
{
    struct edge *edge = edge_ahead_on(fabric, direction);
    if (!edge)
        return;
    two_port_keep_in_step(fabric_switch_port(fabric, edge->far->direction)->node);
    edge_keep_in_step(edge);
}
