#include "switch/route.h"

#include <stdlib.h>

#include "switch/balance/balance.h"
#include "switch/steering.h"

int route_rule_order(const void *left, const void *right)
{
    const struct route_rule *a = left;
    const struct route_rule *b = right;
    if (a->to != b->to)
        return a->to < b->to ? -1 : 1;
    if (a->from != b->from)
        return a->from < b->from ? -1 : 1;
    return (a->at > b->at) - (a->at < b->at);
}

static uint32_t set_by_rule(const struct switch_node *node, uint32_t to, uint32_t from)
{
    const struct route_rules *list = node->routes.rules;
    const struct route_rule wanted = {.to = to, .from = from, .at = node->index};
    const struct route_rule *rule =
        bsearch(&wanted, list->rules, list->count, sizeof(wanted), route_rule_order);
    return rule ? rule->set : 0;
}

OUT_OF_LINE static uint32_t set_by_rules(const struct switch_node *node, uint32_t to, uint32_t from,
                                         uint32_t shortest)
{
    uint32_t set = set_by_rule(node, to, from);
    if (!set)
        set = set_by_rule(node, to, EVERY_HOST);
    return set ? set : shortest;
}

static inline struct next_hops next_hops_to(const struct switch_node *node, uint32_t to,
                                            uint32_t from)
{
    const struct routes *routes = &node->routes;
    const struct host_place *place = &routes->places[to];
    if (place->switch_index == node->index)
        return (struct next_hops){&place->port, 1};
    uint32_t set = routes->towards[place->target];
    if (RARELY(routes->rules))
        set = set_by_rules(node, to, from, set);
    return (struct next_hops){routes->sets + set + 1, routes->sets[set]};
}

struct next_hops switch_next_hops(const struct switch_node *node, uint32_t to, uint32_t from)
{
    return next_hops_to(node, to, from);
}

struct switch_port *switch_route(struct switch_node *node, const struct frame *frame, picos now)
{
    const struct host_place *place = &node->routes.places[frame->destination];
    if (place->switch_index == node->index)
        return &node->ports[place->port];
    struct next_hops hops = next_hops_to(node, frame->destination, frame->headers.trail.sender);
    if (RARELY(!hops.count))
        return NULL;
    if (hops.count == 1)
        return &node->ports[hops.ports[0]];
    uint16_t chosen = USUALLY(node->balance->balancer == &ecmp_balancer)
                          ? ecmp_port(node, hops, frame->destination, &frame->headers)
                          : balance_choose(node, hops, frame, now);
    return &node->ports[RARELY(node->steering) ? steering_choose(node, hops, frame, chosen)
                                               : chosen];
}

/*
 * The routes of any one time have no loop, but a frame can be under way while they change. Its
 * TTL is no guard, since nothing rewrites it.
 */
bool switch_extend_trail(const struct switch_port *ingress, struct frame *frame)
{
    const struct routes *routes = &ingress->node->routes;
    struct trail *trail = &frame->headers.trail;
    uint32_t host = routes->hosts_by_cable[ingress->port.direction / 2];
    if (host != EVERY_HOST)
        *trail = (struct trail){.sender = (uint16_t)host};
    return trail->switches++ < routes->most_switches &&
           (frame->destination != EVERY_HOST || ingress->floods);
}
