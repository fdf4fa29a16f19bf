#include "fabric/balancing.h"

#include "core/warning.h"
#include "switch/balance/balance.h"

static struct node_id far_end(const struct scenario *scenario, uint32_t node, uint32_t port)
{
    return scenario_sender(scenario, scenario->switches[node].directions[port] ^ 1);
}

/* 1 for a switch with hosts, 2 for its neighbours, and so on; 0 if it leads to none. */
static void number_tiers(const struct scenario *scenario, uint32_t *tiers, uint32_t *found)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < scenario->host_count; i++) {
        uint32_t node = scenario_switch_of(scenario, i);
        if (!tiers[node])
            found[count++] = node;
        tiers[node] = 1;
    }
    for (uint32_t next = 0; next < count; next++) {
        for (uint32_t port = 0; port < scenario->switches[found[next]].port_count; port++) {
            struct node_id far = far_end(scenario, found[next], port);
            if (far.is_host || tiers[far.index])
                continue;
            tiers[far.index] = tiers[found[next]] + 1;
            found[count++] = far.index;
        }
    }
}

static struct next_hops ports_to_tier(const struct scenario *scenario, uint32_t node,
                                      const uint32_t *tiers, uint32_t tier, uint16_t *room)
{
    uint32_t count = 0;
    for (uint32_t port = 0; port < scenario->switches[node].port_count; port++) {
        struct node_id far = far_end(scenario, node, port);
        if (!far.is_host && tiers[far.index] == tier)
            room[count++] = (uint16_t)port;
    }
    return (struct next_hops){room, count};
}

bool balancing_start(struct fabric *fabric)
{
    const struct scenario *scenario = fabric->scenario;
    struct arena *arena = &fabric->arena;
    struct balance *balances = ARENA_ARRAY(arena, struct balance, scenario->switch_count);
    uint32_t *tiers = ARENA_ARRAY(arena, uint32_t, 2 * (size_t)scenario->switch_count);
    uint16_t *room = ARENA_ARRAY(arena, uint16_t, 2 * (size_t)scenario->cable_count);
    if (!balances || !tiers || !room)
        return false;
    number_tiers(scenario, tiers, tiers + scenario->switch_count);
    for (uint32_t i = 0; i < scenario->switch_count; i++) {
        struct next_hops uplinks = ports_to_tier(scenario, i, tiers, tiers[i] + 1, room);
        if (!uplinks.count)
            uplinks = ports_to_tier(scenario, i, tiers, tiers[i], room);
        room += uplinks.count;
        balances[i] = (struct balance){.uplinks = uplinks, .has_hosts = tiers[i] == 1};
        if (!balance_start(&fabric->switches[i], &balances[i], arena))
            return false;
    }
    return true;
}

/* A leaf's hosts are numbered in a row and share their routes, so one stands for all. */
static bool has_choice(const struct fabric *fabric, const struct switch_node *node)
{
    const struct host_place *places = node->routes.places;
    for (uint32_t host = 0; host < fabric->scenario->host_count; host++)
        if ((!host || places[host].switch_index != places[host - 1].switch_index) &&
            switch_next_hops(node, host, EVERY_HOST).count > 1)
            return true;
    return false;
}

static bool is_plain_ecmp(const struct switch_settings *settings)
{
    return settings->balance == BALANCE_ECMP && !settings->ecmp.queue_pair &&
           settings->ecmp.seed == AUTOMATIC;
}

static const char remedy_for_modelled[] =
    "set nic.recovery to selective, or keep connections on one path with ecmp or flowlet";

static bool warn_of_flows(const struct fabric *fabric, json_t *warnings)
{
    const struct scenario *scenario = fabric->scenario;
    for (uint32_t i = 0; i < scenario->flow_count; i++) {
        const struct flow *flow = &fabric->flows[i];
        if (!flow->is_sprayed || flow->stripes->source.settings.recovery == RECOVERY_SELECTIVE)
            continue;
        warn_about(warnings, "reordering_meets_go_back_n", "switch.balance",
                   "packets from %s to %s take several paths, and their NICs take one that is "
                   "overtaken for lost and send all again from there; %s",
                   scenario->hosts[flow->spec->from].name, scenario->hosts[flow->spec->to].name,
                   remedy_for_modelled);
        return true;
    }
    return false;
}

/* Where real hosts and programs will send is not known beforehand. */
static void warn_of_hosts(const struct fabric *fabric, const struct switch_node *sprayer,
                          json_t *warnings)
{
    const struct scenario *scenario = fabric->scenario;
    bool has_programs = scenario_may_run_programs(scenario);
    for (uint32_t i = 0; i < scenario->host_count; i++) {
        const struct host_spec *host = &scenario->hosts[i];
        bool is_attached = fabric->hosts[i].edge;
        if (is_attached ? host->edge.repair
                        : !has_programs || host->nic.recovery == RECOVERY_SELECTIVE)
            continue;
        warn_about(warnings, "reordering_meets_go_back_n", "switch.balance",
                   "%s sends a connection's packets over several paths, and Go-Back-N on %s takes "
                   "one that is overtaken for lost and sends all again from there; %s",
                   scenario->switches[sprayer->index].name, host->name,
                   is_attached ? "set edge.repair at both ends, unless their NICs take packets in "
                                 "any order"
                               : remedy_for_modelled);
        return;
    }
}

void balancing_check(const struct fabric *fabric, json_t *warnings)
{
    bool is_asked_for[BALANCERS] = {0};
    bool chooses[BALANCERS] = {0};
    const struct switch_node *sprayer = NULL;
    for (uint32_t i = 0; i < fabric->scenario->switch_count; i++) {
        const struct switch_node *node = &fabric->switches[i];
        int kind = node->settings->balance;
        if (is_plain_ecmp(node->settings) || chooses[kind])
            continue;
        is_asked_for[kind] = true;
        chooses[kind] = has_choice(fabric, node);
        if (chooses[kind] && node->balance->balancer->grain == GRAIN_PACKET)
            sprayer = node;
    }
    for (int kind = 0; kind < BALANCERS; kind++)
        if (is_asked_for[kind] && !chooses[kind])
            warn_about(warnings, "balancer_has_no_choice",
                       kind == BALANCE_ECMP ? "switch.ecmp" : "switch.balance",
                       "no switch that is set to %s has two equally short paths to any host, so "
                       "it changes nothing; set it on switches with several uplinks",
                       balancer_names[kind]);
    if (!warn_of_flows(fabric, warnings) && sprayer)
        warn_of_hosts(fabric, sprayer, warnings);
}
