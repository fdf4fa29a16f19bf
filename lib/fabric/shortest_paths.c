/*
 * Breadth first from 64 targets at once, a bit for each. In a Clos they reach a switch in the
 * same few rounds and by the same ports, so that 64 cost little more than one.
 */
#include "fabric/shortest_paths.h"

enum {
    BATCH = 64
};

struct visit {
    uint64_t seen, latest, arriving;
};

struct way {
    uint64_t targets;
    uint16_t port;
};

struct search {
    struct visit *visits; /* by switch */
    uint16_t *frontiers[2];
    uint64_t *leads_to; /* by direction; left zeroed */
    struct way *ways;   /* of one switch */
};

bool shortest_paths_init(struct fabric *fabric)
{
    const struct scenario *scenario = fabric->scenario;
    struct arena *arena = &fabric->arena;
    struct search *search = fabric->routing->search = ARENA_ARRAY(arena, struct search, 1);
    if (!search)
        return false;
    *search = (struct search){
        .visits = ARENA_ARRAY(arena, struct visit, scenario->switch_count),
        .frontiers = {ARENA_ARRAY(arena, uint16_t, scenario->switch_count),
                      ARENA_ARRAY(arena, uint16_t, scenario->switch_count)},
        .leads_to = ARENA_ARRAY(arena, uint64_t, scenario_directions(scenario)),
        .ways = ARENA_ARRAY(arena, struct way, MIN(scenario->cable_count, MAX_PORTS))};
    return search->visits && search->frontiers[0] && search->frontiers[1] && search->leads_to &&
           search->ways;
}

/* One round. Returns how many switches it has put in `reached`. */
static uint32_t spread(const struct routing *routing, const uint16_t *frontier, uint32_t count,
                       uint16_t *reached, bool avoids_withdrawn)
{
    struct visit *visits = routing->search->visits;
    uint32_t reached_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        const struct routing_node *node = &routing->nodes[frontier[i]];
        uint64_t latest = visits[frontier[i]].latest;
        for (const struct trunk *trunk = node->trunks; trunk < node->trunks_end; trunk++) {
            struct visit *far = &visits[trunk->far_switch];
            uint64_t news = latest & ~far->seen;
            if (!news || (avoids_withdrawn && trunk_is_withdrawn(routing, trunk)))
                continue;
            if (!far->arriving)
                reached[reached_count++] = trunk->far_switch;
            far->arriving |= news;
            routing->search->leads_to[trunk->direction ^ 1] |= news;
        }
    }
    for (uint32_t i = 0; i < reached_count; i++) {
        struct visit *visit = &visits[reached[i]];
        *visit = (struct visit){visit->seen | visit->arriving, visit->arriving, 0};
    }
    return reached_count;
}

/* Takes a switch's share of `leads_to`, and returns how many of its ports lead anywhere. */
static uint32_t take_ways(struct search *search, const struct routing_node *node)
{
    uint32_t count = 0;
    for (const struct trunk *trunk = node->trunks; trunk < node->trunks_end; trunk++) {
        uint64_t *targets = &search->leads_to[trunk->direction];
        if (*targets)
            search->ways[count++] = (struct way){*targets, trunk->port};
        *targets = 0;
    }
    return count;
}

static bool enter_routes(struct routing *routing, uint32_t index, uint32_t *entries)
{
    struct search *search = routing->search;
    const struct way *end = search->ways + take_ways(search, &routing->nodes[index]);
    uint64_t left = search->visits[index].seen;
    search->visits[index].seen = 0;
    while (left) {
        uint64_t first = left & -left;
        uint64_t alike = left;
        uint32_t count = 0;
        for (const struct way *way = search->ways; way < end; way++) {
            if (way->targets & first)
                routing->ports[count++] = way->port;
            alike &= way->targets & first ? way->targets : ~way->targets;
        }
        uint32_t set;
        if (!hop_sets_add(&routing->sets, routing->ports, count, &set))
            return false;
        for (left &= ~alike; alike; alike &= alike - 1)
            entries[__builtin_ctzll(alike)] = set;
    }
    return true;
}

bool shortest_paths_fill(struct fabric *fabric, bool avoids_withdrawn)
{
    struct routing *routing = fabric->routing;
    struct search *search = routing->search;
    for (uint32_t first = 0; first < routing->target_count; first += BATCH) {
        uint32_t count = MIN(routing->target_count - first, BATCH);
        for (uint32_t i = 0; i < count; i++) {
            uint16_t target = search->frontiers[0][i] = routing->targets[first + i];
            search->visits[target].seen = search->visits[target].latest = 1ULL << i;
        }
        for (unsigned side = 0; count; side ^= 1)
            count = spread(routing, search->frontiers[side], count, search->frontiers[!side],
                           avoids_withdrawn);
        for (uint32_t i = 0; i < fabric->scenario->switch_count; i++)
            if (!enter_routes(routing, i, fabric->switches[i].routes.towards + first))
                return false;
    }
    return true;
}
