/*
 * Nodes are gathered into groups, and the groups are dealt out tier by tier, in runs of neighbours,
 * so that every shard gets its part of a Clos's leaves and of its spines. Coarse groups are tried
 * first: cutting only long links gives a long lookahead.
 */
#include "fabric/placement.h"

#include <math.h>
#include <string.h>

/* A finer cut must be this much better balanced to be worth its shorter windows. */
#define TOLERANCE 1.2
/* A NIC's work for a frame, over a switch's. */
#define HOST_WEIGHT 2.0

enum {
    TOP_TIER = 3, /* switches are in the tier of their distance from a host, less one */
    HOST_TIER,    /* dealt last, to even out the rest */
    /* Of the fastest link. Signals, programs and ports wait for a window's end. */
    LONGEST_WINDOW_BYTES = 250000,
};

/* The switches, and then the hosts. */
struct node {
    double load, group_load;
    uint32_t group; /* leads to the group's first node, which stands for it */
    uint8_t tier, shard;
};

struct plan {
    const struct scenario *scenario;
    struct node *nodes;
    uint32_t node_count, shard_count;
    double loads[MOST_SHARDS];
};

static uint32_t number_of(const struct scenario *scenario, struct node_id node)
{
    return node.is_host ? scenario->switch_count + node.index : node.index;
}

static struct node *end_of(const struct plan *plan, uint32_t direction)
{
    return &plan->nodes[number_of(plan->scenario, scenario_sender(plan->scenario, direction))];
}

static void survey(struct plan *plan)
{
    const struct scenario *scenario = plan->scenario;
    for (uint32_t i = 0; i < plan->node_count; i++)
        plan->nodes[i].tier = i < scenario->switch_count ? TOP_TIER : HOST_TIER;
    for (uint32_t direction = 0; direction < scenario_directions(scenario); direction++) {
        bool is_host = scenario_sender(scenario, direction).is_host;
        int64_t rate = scenario->cables[direction / 2].rate;
        end_of(plan, direction)->load += (double)rate * (is_host ? HOST_WEIGHT : 1);
        if (is_host)
            end_of(plan, direction ^ 1)->tier = 0;
    }
    for (int tier = 1; tier < TOP_TIER; tier++)
        for (uint32_t direction = 0; direction < scenario_directions(scenario); direction++)
            if (end_of(plan, direction)->tier == tier - 1 &&
                end_of(plan, direction ^ 1)->tier == TOP_TIER)
                end_of(plan, direction ^ 1)->tier = (uint8_t)tier;
}

static struct node *group_of(const struct plan *plan, struct node *node)
{
    struct node *nodes = plan->nodes;
    while (node != &nodes[node->group]) {
        node->group = nodes[node->group].group;
        node = &nodes[node->group];
    }
    return node;
}

static void join(const struct plan *plan, struct node *one, struct node *other)
{
    one = group_of(plan, one);
    other = group_of(plan, other);
    one->group = other->group = MIN(one->group, other->group);
}

/* Returns the attached hosts' group, or NULL. */
static struct node *gather(struct plan *plan, picos shortest_cut, bool cuts_host_links)
{
    const struct scenario *scenario = plan->scenario;
    struct node *hosts = plan->nodes + scenario->switch_count;
    struct node *attached = NULL;
    for (uint32_t i = 0; i < plan->node_count; i++) {
        plan->nodes[i].group = i;
        plan->nodes[i].group_load = 0;
    }
    for (uint32_t i = 0; i < scenario->cable_count; i++) {
        const struct cable_spec *cable = &scenario->cables[i];
        if (cable->ends[0].is_host ? !cuts_host_links : cable->delay < shortest_cut)
            join(plan, end_of(plan, 2 * i), end_of(plan, 2 * i + 1));
    }
    for (uint32_t i = 0; i < scenario->host_count; i++) {
        const struct host_spec *host = &scenario->hosts[i];
        if (host->attach.kind != ATTACH_NONE) {
            attached = attached ? attached : &hosts[i];
            join(plan, attached, &hosts[i]);
        } else if (host->namespace.kind == NAMESPACE_OF_HOST) {
            join(plan, &hosts[host->namespace.host], &hosts[i]);
        }
    }
    for (uint32_t i = 0; i < plan->node_count; i++)
        group_of(plan, &plan->nodes[i])->group_load += plan->nodes[i].load;
    return attached ? group_of(plan, attached) : NULL;
}

static void put(struct plan *plan, struct node *group, uint32_t shard)
{
    group->shard = (uint8_t)shard;
    plan->loads[shard] += group->group_load;
    group->group_load = 0;
}

/* Each shard's run is in proportion to what it lacks of the mean. */
static void deal_tier(struct plan *plan, uint8_t tier)
{
    struct node *end = plan->nodes + plan->node_count;
    double load = 0;
    for (const struct node *node = plan->nodes; node < end; node++)
        load += node->tier == tier ? node->group_load : 0;
    double mean = load / plan->shard_count;
    for (uint32_t i = 0; i < plan->shard_count; i++)
        mean += plan->loads[i] / plan->shard_count;
    double run_ends[MOST_SHARDS];
    double lacking = 0;
    for (uint32_t i = 0; i < plan->shard_count; i++)
        run_ends[i] = lacking += MAX(mean - plan->loads[i], 0);

    double dealt = 0;
    uint32_t shard = 0;
    for (struct node *node = plan->nodes; node < end; node++) {
        if (node->tier != tier || node->group_load == 0)
            continue;
        double middle = (dealt + node->group_load / 2) / load * lacking;
        while (shard + 1 < plan->shard_count && middle > run_ends[shard])
            shard++;
        dealt += node->group_load;
        put(plan, node, shard);
    }
}

/* Keeps the cut in `homes` if its busiest shard has clearly less to do than `*best`. */
static void try_cut(struct plan *plan, picos shortest_cut, bool cuts_host_links, double *best,
                    uint8_t *homes)
{
    struct node *attached = gather(plan, shortest_cut, cuts_host_links);
    memset(plan->loads, 0, sizeof(plan->loads));
    if (attached)
        put(plan, attached, 0);
    for (int tier = 0; tier <= HOST_TIER; tier++)
        deal_tier(plan, (uint8_t)tier);
    double busiest = 0;
    for (uint32_t i = 0; i < plan->shard_count; i++)
        busiest = MAX(busiest, plan->loads[i]);
    if (busiest * TOLERANCE >= *best)
        return;
    *best = busiest;
    for (uint32_t i = 0; i < plan->node_count; i++)
        homes[i] = group_of(plan, &plan->nodes[i])->shard;
}

/* The longest delay between switches that is under `limit`; or -1. */
static picos longest_under(const struct scenario *scenario, picos limit)
{
    picos longest = -1;
    for (uint32_t i = 0; i < scenario->cable_count; i++)
        if (!scenario->cables[i].ends[0].is_host && scenario->cables[i].delay < limit)
            longest = MAX(longest, scenario->cables[i].delay);
    return longest;
}

bool placement_choose(struct fabric *fabric)
{
    const struct scenario *scenario = fabric->scenario;
    struct plan plan = {.scenario = scenario,
                        .node_count = scenario->switch_count + scenario->host_count,
                        .shard_count = fabric->shard_count};
    fabric->homes = ARENA_ARRAY(&fabric->arena, uint8_t, plan.node_count);
    if (!fabric->homes || fabric->shard_count == 1)
        return fabric->homes != NULL;
    if (!(plan.nodes = calloc(plan.node_count, sizeof(*plan.nodes))))
        return false;
    survey(&plan);
    double best = INFINITY;
    /* Links of much the same length are cut together. */
    for (picos cut = NEVER; cut >= 0;) {
        try_cut(&plan, cut, false, &best, fabric->homes);
        picos longest = longest_under(scenario, cut);
        cut = longest < 0 ? -1 : longest / 2;
    }
    try_cut(&plan, 0, true, &best, fabric->homes);
    free(plan.nodes);
    return true;
}

struct shard *placement_of_switch(const struct fabric *fabric, uint32_t index)
{
    return &fabric->shards[fabric->homes[index]];
}

struct shard *placement_of_host(const struct fabric *fabric, uint32_t index)
{
    return &fabric->shards[fabric->homes[fabric->scenario->switch_count + index]];
}

picos placement_longest_window(const struct scenario *scenario)
{
    return time_of_bytes(LONGEST_WINDOW_BYTES, scenario_fastest_rate(scenario));
}

picos placement_window(const struct fabric *fabric)
{
    if (fabric->shard_count == 1)
        return 2 * fabric->shards->window;
    return MIN(fabric->lookahead, placement_longest_window(fabric->scenario));
}
