/*
 * The turns that routes allow: from a link into a switch, onto a link out of it. A frame that
 * waits for the second holds buffer for which the first can be paused.
 */
#pragma once

#include "fabric/routing.h"

/* A link between switches, one way, goes by its place among the routing's trunks. */
struct turns {
    const struct fabric *fabric;
    const struct trunk *links;
    uint32_t link_count;
    uint32_t *link_of; /* by direction */
    uint64_t **rows;   /* by link: a bit for each trunk of the switch that it leads to */
    struct arena arena;
};

/*
 * Those of all frames for single hosts, by the fabric's present routes. False when memory is
 * short. Release it either way.
 */
bool turns_find(struct turns *turns, const struct fabric *fabric);
bool turns_add_floods(struct turns *turns);
void turns_release(struct turns *turns);

static inline const struct routing_node *turns_node_after(const struct turns *turns, uint32_t link)
{
    return &turns->fabric->routing->nodes[turns->links[link].far_switch];
}

static inline uint32_t trunk_count(const struct routing_node *node)
{
    return (uint32_t)(node->trunks_end - node->trunks);
}
