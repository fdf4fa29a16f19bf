#include "fabric/static_routes.h"

#include "core/text.h"
#include "core/warning.h"

enum {
    MAX_RULES = 4000000,
    LOOP_SWITCHES_NAMED = 12,
};

/* A switch on the way that is being walked, and those of its next hops that are still to try. */
struct stage {
    uint32_t switch_index;
    struct next_hops left;
};

struct static_routes {
    struct route_rules list;
    bool *is_suspended; /* by entry */

    /* The search for loops, which is depth first. */
    struct stage *way;
    uint32_t depth;
    uint64_t search;
    uint64_t *entered, *left; /* by switch: the last search that did */
};

static struct route_rule *end_of(const struct static_routes *all)
{
    return all->list.rules + all->list.count;
}

static uint64_t count_rules(const struct scenario *scenario)
{
    uint64_t count = 0;
    for (uint32_t i = 0; i < scenario->route_count && count <= MAX_RULES; i++) {
        const struct route_spec *spec = &scenario->routes[i];
        count += (uint64_t)MAX(spec->from.count, 1) * spec->to.count * spec->step_count;
    }
    return count;
}

static void add_rules(struct fabric *fabric, uint32_t entry, uint32_t from)
{
    const struct route_spec *spec = &fabric->scenario->routes[entry];
    struct static_routes *all = fabric->routing->static_routes;
    for (uint32_t step = 0; step < spec->step_count; step++) {
        uint32_t index = spec->steps[step].switch_index;
        fabric->switches[index].routes.rules = &all->list;
        for (uint32_t i = 0; i < spec->to.count; i++)
            all->list.rules[all->list.count++] = (struct route_rule){
                .to = spec->to.hosts[i], .from = from, .at = index, .entry = entry, .step = step};
    }
}

static const struct route_step *step_of(const struct fabric *fabric, const struct route_rule *rule)
{
    return &fabric->scenario->routes[rule->entry].steps[rule->step];
}

static int check_clashes(const struct fabric *fabric, struct problem *problem)
{
    const struct static_routes *all = fabric->routing->static_routes;
    const struct host_spec *hosts = fabric->scenario->hosts;
    for (const struct route_rule *rule = all->list.rules + 1; rule < end_of(all); rule++) {
        if (route_rule_order(rule - 1, rule) || rule[-1].entry == rule->entry)
            continue;
        uint32_t earlier = MIN(rule[-1].entry, rule->entry);
        uint32_t later = MAX(rule[-1].entry, rule->entry);
        if (rule->from != EVERY_HOST)
            return FAIL(problem, "routes.%u: routes.%u pins %s to %s already; keep one of them",
                        later, earlier, hosts[rule->from].name, hosts[rule->to].name);
        return FAIL(problem,
                    "routes.%u: routes.%u gives %s a route to %s already; list all next hops in "
                    "one `via`",
                    later, earlier, fabric->scenario->switches[rule->at].name,
                    hosts[rule->to].name);
    }
    return 0;
}

/* Puts those that are not withdrawn in `routing->ports`, and returns how many they are. */
static uint32_t usable_ports(const struct fabric *fabric, const struct route_step *step)
{
    const uint32_t *directions = fabric->scenario->switches[step->switch_index].directions;
    uint32_t count = 0;
    for (uint32_t i = 0; i < step->port_count; i++)
        if (!fabric->routing->is_withdrawn[directions[step->ports[i]] / 2])
            fabric->routing->ports[count++] = step->ports[i];
    return count;
}

static bool choose_sets(struct fabric *fabric)
{
    struct routing *routing = fabric->routing;
    struct static_routes *all = routing->static_routes;
    for (uint32_t i = 0; i < fabric->scenario->route_count; i++) {
        const struct route_spec *spec = &fabric->scenario->routes[i];
        all->is_suspended[i] = false;
        for (uint32_t step = 0; step < spec->step_count; step++)
            all->is_suspended[i] |= !usable_ports(fabric, &spec->steps[step]);
    }
    for (struct route_rule *rule = all->list.rules; rule < end_of(all); rule++) {
        uint32_t count =
            all->is_suspended[rule->entry] ? 0 : usable_ports(fabric, step_of(fabric, rule));
        if (!hop_sets_add(&routing->sets, routing->ports, count, &rule->set))
            return false;
    }
    routing_publish(fabric);
    return true;
}

static void enter(const struct fabric *fabric, uint32_t index, uint32_t host)
{
    struct static_routes *all = fabric->routing->static_routes;
    all->entered[index] = all->search;
    all->way[all->depth++] =
        (struct stage){index, switch_next_hops(&fabric->switches[index], host, EVERY_HOST)};
}

/* True if frames for the host can come back to a switch. `way` then ends with that one again. */
static bool walk_from(const struct fabric *fabric, uint32_t start, uint32_t host)
{
    struct static_routes *all = fabric->routing->static_routes;
    all->depth = 0;
    for (enter(fabric, start, host); all->depth;) {
        struct stage *stage = &all->way[all->depth - 1];
        if (!stage->left.count) {
            all->left[stage->switch_index] = all->search;
            all->depth--;
            continue;
        }
        const uint32_t *directions = fabric->scenario->switches[stage->switch_index].directions;
        uint16_t port = stage->left.ports[--stage->left.count];
        struct node_id far = scenario_sender(fabric->scenario, directions[port] ^ 1);
        if (far.is_host || all->left[far.index] == all->search)
            continue;
        bool is_on_way = all->entered[far.index] == all->search;
        enter(fabric, far.index, host);
        if (is_on_way)
            return true;
    }
    return false;
}

/*
 * The first rule from `rule` on whose frames can get into a loop; or NULL. Shortest paths have
 * none, and a pinned path leads all the way, so each loop has a static route in it.
 */
static struct route_rule *find_loop(const struct fabric *fabric, struct route_rule *rule)
{
    struct static_routes *all = fabric->routing->static_routes;
    for (uint32_t host = EVERY_HOST; rule < end_of(all); host = rule++->to) {
        all->search += rule->to != host;
        if (rule->from == EVERY_HOST && rule->set && all->left[rule->at] != all->search &&
            walk_from(fabric, rule->at, rule->to))
            return rule;
    }
    return NULL;
}

static int refuse_loop(const struct fabric *fabric, const struct route_rule *rule,
                       struct problem *problem)
{
    const struct static_routes *all = fabric->routing->static_routes;
    const struct stage *last = &all->way[all->depth - 1];
    const struct stage *first = all->way;
    struct phrase names = {""};
    while (first->switch_index != last->switch_index)
        first++;
    for (const struct stage *stage = first; stage <= last; stage++) {
        if (stage - first < LOOP_SWITCHES_NAMED || stage == last)
            APPEND(names.text, "%s%s", stage == first ? "" : " -> ",
                   fabric->scenario->switches[stage->switch_index].name);
        else if (stage - first == LOOP_SWITCHES_NAMED)
            APPEND(names.text, " -> ...");
    }
    return FAIL(problem,
                "routes.%u: it sends frames for %s into a forwarding loop, %s; give one of these "
                "switches a route that leads on (without one, each takes the shortest paths)",
                rule->entry, fabric->scenario->hosts[rule->to].name, names.text);
}

static bool make_room(struct fabric *fabric, uint32_t rules)
{
    struct arena *arena = &fabric->arena;
    uint32_t switches = fabric->scenario->switch_count;
    struct static_routes *all = ARENA_ARRAY(arena, struct static_routes, 1);
    if (!all)
        return false;
    *all = (struct static_routes){.list.rules = ARENA_ARRAY(arena, struct route_rule, rules),
                                  .is_suspended =
                                      ARENA_ARRAY(arena, bool, fabric->scenario->route_count),
                                  .way = ARENA_ARRAY(arena, struct stage, switches + 1),
                                  .entered = ARENA_ARRAY(arena, uint64_t, switches),
                                  .left = ARENA_ARRAY(arena, uint64_t, switches)};
    fabric->routing->static_routes = all;
    return all->list.rules && all->is_suspended && all->way && all->entered && all->left;
}

int static_routes_build(struct fabric *fabric, struct problem *problem)
{
    const struct scenario *scenario = fabric->scenario;
    uint64_t count = count_rules(scenario);
    if (!count)
        return 0;
    if (count > MAX_RULES)
        return FAIL(problem,
                    "routes: they come to over %d rules, one for each sender, receiver and hop; "
                    "name fewer hosts, or use static routes, which have no senders",
                    MAX_RULES);
    if (!make_room(fabric, (uint32_t)count))
        return FAIL_NO_MEMORY(problem);
    struct static_routes *all = fabric->routing->static_routes;
    for (uint32_t i = 0; i < scenario->route_count; i++) {
        const struct route_ends *from = &scenario->routes[i].from;
        for (uint32_t k = 0; k < MAX(from->count, 1); k++)
            add_rules(fabric, i, from->count ? from->hosts[k] : EVERY_HOST);
        if (from->count)
            fabric->routing->keeps_trails = true;
    }
    qsort(all->list.rules, all->list.count, sizeof(*all->list.rules), route_rule_order);
    if (check_clashes(fabric, problem))
        return -1;
    if (!choose_sets(fabric))
        return FAIL_NO_MEMORY(problem);
    const struct route_rule *looping = find_loop(fabric, all->list.rules);
    return looping ? refuse_loop(fabric, looping, problem) : 0;
}

bool static_routes_update(struct fabric *fabric)
{
    struct static_routes *all = fabric->routing->static_routes;
    if (!all)
        return true;
    if (!choose_sets(fabric))
        return false;
    for (struct route_rule *rule = all->list.rules; (rule = find_loop(fabric, rule));) {
        /* A host's static routes stand last among its rules. */
        uint32_t host = rule->to;
        while (rule > all->list.rules && rule[-1].to == host && rule[-1].from == EVERY_HOST)
            rule--;
        for (; rule < end_of(all) && rule->to == host; rule++) {
            rule->set = 0;
            all->is_suspended[rule->entry] = true;
        }
    }
    return true;
}

uint32_t static_routes_suspended(const struct fabric *fabric)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < fabric->scenario->route_count; i++)
        count += fabric->routing->static_routes->is_suspended[i];
    return count;
}

void static_routes_warn(const struct fabric *fabric, json_t *warnings)
{
    const struct static_routes *all = fabric->routing->static_routes;
    if (!all)
        return;
    for (const struct route_rule *rule = all->list.rules; rule < end_of(all); rule++) {
        const struct routes *routes = &fabric->switches[rule->at].routes;
        if (rule->set != routes->towards[routes->places[rule->to].target])
            return;
    }
    warn_about(warnings, "routes_change_nothing", "routes",
               "they name the very ports that the shortest paths take; name others, or leave "
               "them out");
}
