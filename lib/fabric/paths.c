#include "fabric/paths.h"

#include <string.h>

void path_walk_begin(struct path_walk *walk, const struct fabric *fabric, struct path_query query)
{
    walk->query = query;
    walk->fabric = fabric;
    walk->rate = UNLIMITED;
    walk->has_choice = false;
    walk->finest = GRAIN_CONNECTION;
    walk->time = walk->last_rate = 0;
    walk->next = walk->count = 0;
    memset(walk->is_found, 0, fabric->scenario->switch_count);
}

/* Adds a link to the cut. The frame is ready for it at `time`. */
static void cross(struct path_walk *walk, uint32_t direction, picos time, struct cut *cut)
{
    const struct scenario *scenario = walk->fabric->scenario;
    const struct cable_spec *cable = &scenario->cables[direction / 2];
    struct node_id far = scenario_sender(scenario, direction ^ 1);
    if (walk->query.visitor)
        walk->query.visitor->visit(walk->query.visitor, direction);
    cut->name += hash64(direction + GOLDEN_RATIO_64);
    cut->direction = MIN(cut->direction, direction);
    cut->rate += far.is_host ? walk->fabric->senders[direction]->rate : cable->rate;
    if (cable->rate != walk->last_rate) {
        walk->last_rate = cable->rate;
        walk->frame_time = time_of_bytes(walk->query.wire_bytes, cable->rate);
    }
    time += cable->delay + walk->frame_time;
    if (far.is_host) {
        walk->time = time;
    } else if (walk->is_found[far.index]) {
        walk->reached_at[far.index] = MAX(walk->reached_at[far.index], time);
    } else {
        walk->is_found[far.index] = true;
        walk->reached_at[far.index] = time;
        walk->found[walk->count++] = (uint16_t)far.index;
    }
}

static void leave(struct path_walk *walk, uint32_t index, struct cut *cut)
{
    const struct path_query *query = &walk->query;
    const struct switch_node *node = &walk->fabric->switches[index];
    const uint32_t *directions = walk->fabric->scenario->switches[index].directions;
    struct next_hops hops = switch_next_hops(node, query->to, query->from);
    picos time = walk->reached_at[index] + switch_transit_time(node->settings);
    uint16_t chosen;
    if (hops.count > 1) {
        enum grain grain = node->balance->balancer->grain;
        walk->has_choice = true;
        walk->finest = MAX(walk->finest, grain);
        if (grain == GRAIN_CONNECTION && query->headers) {
            chosen = balance_foresee(node, hops, query->to, query->headers);
            hops = (struct next_hops){&chosen, 1};
        }
    }
    for (uint32_t i = 0; i < hops.count; i++)
        cross(walk, directions[hops.ports[i]], time, cut);
}

bool path_walk_next(struct path_walk *walk, struct cut *cut)
{
    const struct scenario *scenario = walk->fabric->scenario;
    uint32_t last = scenario_switch_of(scenario, walk->query.to);
    *cut = (struct cut){.direction = UINT32_MAX};
    if (!walk->count) {
        cross(walk, 2 * scenario->hosts[walk->query.from].cable, 0, cut);
    } else if (walk->is_found[last] && walk->next < walk->count) {
        /* Static routes can make paths of unequal length. What is left of the longer is no cut. */
        walk->next = walk->count;
        leave(walk, last, cut);
    } else {
        for (uint32_t end = walk->count; walk->next < end; walk->next++)
            leave(walk, walk->found[walk->next], cut);
    }
    if (cut->rate)
        walk->rate = MIN(walk->rate, cut->rate);
    return cut->rate != 0;
}

void paths_measure(struct path_walk *walk, const struct fabric *fabric, struct path_query query)
{
    path_walk_begin(walk, fabric, query);
    for (struct cut cut; path_walk_next(walk, &cut);)
        continue;
}
