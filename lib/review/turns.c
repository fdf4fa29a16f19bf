/*
 * Follows the routes to 64 destinations at once, a bit for each. One host stands for all those of
 * its switch that no static route or pinned path names.
 */
#include "review/turns.h"

#include <string.h>

enum {
    BATCH = 64
};

struct destinations {
    uint32_t hosts[BATCH], count;
    uint64_t *leads;   /* by link: the destinations that its switch sends this way */
    uint64_t *reaches; /* by switch: those whose frames come there */
    uint32_t *pinned;  /* by switch; zero between uses */
    uint32_t *waiting; /* a ring of the switches that have news to pass on */
    bool *is_waiting;
    uint64_t *row;
    const struct route_rule *rule, *rules_end; /* those of the hosts still to come */
};

static uint32_t link_at(const struct turns *turns, uint32_t index, uint16_t port)
{
    return turns->link_of[turns->fabric->scenario->switches[index].directions[port]];
}

static uint32_t first_link(const struct turns *turns, const struct routing_node *node)
{
    return (uint32_t)(node->trunks - turns->links);
}

static void add_turn(struct turns *turns, uint32_t in, uint32_t out)
{
    uint32_t bit = out - first_link(turns, turns_node_after(turns, in));
    turns->rows[in][bit / 64] |= 1ULL << bit % 64;
}

static void find_leads(const struct turns *turns, struct destinations *batch, uint32_t index)
{
    const struct switch_node *node = &turns->fabric->switches[index];
    struct next_hops hops = {0};
    uint64_t alike = 0;
    for (uint32_t i = 0; i <= batch->count; i++) {
        struct next_hops next = {0};
        if (i < batch->count && node->routes.places[batch->hosts[i]].switch_index != index)
            next = switch_next_hops(node, batch->hosts[i], EVERY_HOST);
        if (next.ports != hops.ports) {
            for (uint32_t k = 0; k < hops.count; k++)
                batch->leads[link_at(turns, index, hops.ports[k])] |= alike;
            hops = next;
            alike = 0;
        }
        alike |= 1ULL << i % BATCH;
    }
}

/* From the switches that have senders. */
static void find_reach(const struct turns *turns, struct destinations *batch)
{
    const struct routing *routing = turns->fabric->routing;
    uint32_t count = 0;
    for (uint32_t i = 0; i < routing->target_count; i++)
        batch->is_waiting[batch->waiting[count++] = routing->targets[i]] = true;
    for (uint32_t at = 0; count; at = (at + 1) % MAX_SWITCHES) {
        uint32_t index = batch->waiting[at];
        const struct routing_node *node = &routing->nodes[index];
        for (const struct trunk *trunk = node->trunks; trunk < node->trunks_end; trunk++) {
            uint16_t far = trunk->far_switch;
            uint64_t news =
                batch->reaches[index] & batch->leads[trunk - turns->links] & ~batch->reaches[far];
            if (!news || trunk_is_withdrawn(routing, trunk))
                continue;
            batch->reaches[far] |= news;
            if (!batch->is_waiting[far])
                batch->waiting[(at + count++) % MAX_SWITCHES] = far;
            batch->is_waiting[far] = true;
        }
        batch->is_waiting[index] = false;
        count--;
    }
}

/* Most links into a switch of a Clos bring the same destinations, and so share one row. */
static void add_turns_at(struct turns *turns, struct destinations *batch,
                         const struct routing_node *node)
{
    const uint64_t *leads = batch->leads + first_link(turns, node);
    uint32_t words = howmany(trunk_count(node), 64);
    uint64_t row_is_for = 0;
    for (const struct trunk *trunk = node->trunks; trunk < node->trunks_end; trunk++) {
        uint32_t in = turns->link_of[trunk->direction ^ 1];
        uint64_t brought = batch->reaches[trunk->far_switch] & batch->leads[in];
        if (brought && brought != row_is_for) {
            row_is_for = brought;
            memset(batch->row, 0, words * sizeof(*batch->row));
            for (uint32_t out = 0; out < trunk_count(node); out++)
                batch->row[out / 64] |= (uint64_t)((leads[out] & brought) != 0) << out % 64;
        }
        for (uint32_t i = 0; brought && i < words; i++)
            turns->rows[in][i] |= batch->row[i];
    }
}

static void finish_batch(struct turns *turns, struct destinations *batch)
{
    uint32_t switches = turns->fabric->scenario->switch_count;
    for (uint32_t i = 0; i < switches; i++)
        find_leads(turns, batch, i);
    find_reach(turns, batch);
    for (uint32_t i = 0; i < switches; i++)
        add_turns_at(turns, batch, &turns->fabric->routing->nodes[i]);
    memset(batch->leads, 0, turns->link_count * sizeof(*batch->leads));
    memset(batch->reaches, 0, switches * sizeof(*batch->reaches));
    batch->count = 0;
}

static void add_pinned_turns(struct turns *turns, const struct route_rule *rule)
{
    const struct fabric *fabric = turns->fabric;
    struct next_hops here = switch_next_hops(&fabric->switches[rule->at], rule->to, rule->from);
    for (uint32_t i = 0; i < here.count; i++) {
        uint32_t in = link_at(turns, rule->at, here.ports[i]);
        uint32_t far = turns->links[in].far_switch;
        if (far == scenario_switch_of(fabric->scenario, rule->to))
            return;
        struct next_hops there = switch_next_hops(&fabric->switches[far], rule->to, rule->from);
        for (uint32_t k = 0; k < there.count; k++)
            add_turn(turns, in, link_at(turns, far, there.ports[k]));
    }
}

/* A switch whose hosts all have pinned paths to this one sends it nothing by the routes. */
static void add_destination(struct turns *turns, struct destinations *batch, uint32_t host)
{
    const struct fabric *fabric = turns->fabric;
    for (; batch->rule != batch->rules_end && batch->rule->to == host; batch->rule++) {
        if (batch->rule->from == EVERY_HOST || !batch->rule->set)
            continue;
        batch->pinned[batch->rule->at] += !batch->rule->step;
        add_pinned_turns(turns, batch->rule);
    }
    for (uint32_t i = 0; i < fabric->routing->target_count; i++) {
        uint32_t index = fabric->routing->targets[i];
        uint32_t hosts =
            fabric->switches[index].port_count - trunk_count(&fabric->routing->nodes[index]);
        batch->reaches[index] |= (uint64_t)(batch->pinned[index] < hosts) << batch->count;
        batch->pinned[index] = 0;
    }
    batch->hosts[batch->count++] = host;
    if (batch->count == BATCH)
        finish_batch(turns, batch);
}

static bool make_rows(struct turns *turns)
{
    const struct scenario *scenario = turns->fabric->scenario;
    const struct routing_node *nodes = turns->fabric->routing->nodes;
    size_t words = 0;
    turns->links = nodes[0].trunks;
    turns->link_count = (uint32_t)(nodes[scenario->switch_count - 1].trunks_end - turns->links);
    for (uint32_t i = 0; i < turns->link_count; i++)
        words += howmany(trunk_count(turns_node_after(turns, i)), 64);
    uint64_t *room = ARENA_ARRAY(&turns->arena, uint64_t, words);
    turns->rows = ARENA_ARRAY(&turns->arena, uint64_t *, turns->link_count);
    turns->link_of = ARENA_ARRAY(&turns->arena, uint32_t, 2 * (size_t)scenario->cable_count);
    if (!room || !turns->rows || !turns->link_of)
        return false;
    for (uint32_t i = 0; i < turns->link_count; i++) {
        turns->link_of[turns->links[i].direction] = i;
        turns->rows[i] = room;
        room += howmany(trunk_count(turns_node_after(turns, i)), 64);
    }
    return true;
}

bool turns_find(struct turns *turns, const struct fabric *fabric)
{
    uint32_t switches = fabric->scenario->switch_count;
    struct arena *arena = &turns->arena;
    *turns = (struct turns){fabric};
    if (!make_rows(turns))
        return false;
    struct destinations batch = {.leads = ARENA_ARRAY(arena, uint64_t, turns->link_count),
                                 .reaches = ARENA_ARRAY(arena, uint64_t, switches),
                                 .pinned = ARENA_ARRAY(arena, uint32_t, switches),
                                 .waiting = ARENA_ARRAY(arena, uint32_t, MAX_SWITCHES),
                                 .is_waiting = ARENA_ARRAY(arena, bool, switches),
                                 .row = ARENA_ARRAY(arena, uint64_t, MAX_PORTS / 64)};
    bool *is_stood_for = ARENA_ARRAY(arena, bool, switches);
    if (!batch.leads || !batch.reaches || !batch.pinned || !batch.waiting || !batch.is_waiting ||
        !batch.row || !is_stood_for)
        return false;
    for (uint32_t i = 0; i < switches; i++) {
        const struct route_rules *list = fabric->switches[i].routes.rules;
        batch.rule = list ? list->rules : batch.rule;
        batch.rules_end = list ? list->rules + list->count : batch.rules_end;
    }
    for (uint32_t host = 0; host < fabric->scenario->host_count; host++) {
        bool has_rules = batch.rule != batch.rules_end && batch.rule->to == host;
        bool *is_done = &is_stood_for[scenario_switch_of(fabric->scenario, host)];
        if (has_rules || !*is_done)
            add_destination(turns, &batch, host);
        *is_done |= !has_rules;
    }
    finish_batch(turns, &batch);
    return true;
}

static bool is_on_flood_tree(const struct turns *turns, const struct trunk *trunk)
{
    return fabric_switch_port(turns->fabric, trunk->direction)->floods;
}

bool turns_add_floods(struct turns *turns)
{
    const struct routing *routing = turns->fabric->routing;
    uint32_t *found = ARENA_ARRAY(&turns->arena, uint32_t, turns->link_count);
    bool *is_found = ARENA_ARRAY(&turns->arena, bool, turns->link_count);
    uint32_t count = 0;
    if (!found || !is_found)
        return false;
    for (uint32_t i = 0; i < routing->target_count; i++) {
        const struct routing_node *node = &routing->nodes[routing->targets[i]];
        for (const struct trunk *trunk = node->trunks; trunk < node->trunks_end; trunk++)
            if (is_on_flood_tree(turns, trunk))
                is_found[found[count++] = (uint32_t)(trunk - turns->links)] = true;
    }
    for (uint32_t next = 0; next < count; next++) {
        const struct routing_node *node = turns_node_after(turns, found[next]);
        for (const struct trunk *trunk = node->trunks; trunk < node->trunks_end; trunk++) {
            uint32_t out = (uint32_t)(trunk - turns->links);
            if (!is_on_flood_tree(turns, trunk) ||
                trunk->direction == (turns->links[found[next]].direction ^ 1))
                continue;
            add_turn(turns, found[next], out);
            if (!is_found[out])
                found[count++] = out;
            is_found[out] = true;
        }
    }
    return true;
}

void turns_release(struct turns *turns)
{
    arena_release(&turns->arena);
}
