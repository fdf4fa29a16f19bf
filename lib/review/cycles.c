#include "review/cycles.h"

#include "core/text.h"
#include "core/units.h"
#include "core/warning.h"
#include "fabric/routes.h"
#include "review/turns.h"

enum {
    LINKS_NAMED = 12,
    MOST_REROUTES = 64, /* that are looked at */
};

enum visit {
    UNSEEN,
    ON_WAY,
    DONE,
};

struct stage {
    uint32_t link, next_turn;
};

/* Depth first. When it has found a cycle, that is the way from `first` on. */
struct search {
    struct turns turns;
    uint8_t *lossless; /* by link: the priorities in which its sender can be held */
    uint8_t *visits;
    struct stage *way;
    uint32_t first, depth;
    unsigned priority;
};

struct review {
    json_t *warnings;
    bool has_floods, has_warned, lacks_memory;
};

/* The next link that frames on the stage's own can wait for; `link_count` if none is left. */
static uint32_t take_turn(const struct turns *turns, struct stage *stage)
{
    const struct routing_node *node = turns_node_after(turns, stage->link);
    while (stage->next_turn < trunk_count(node)) {
        uint64_t left = turns->rows[stage->link][stage->next_turn / 64] >> stage->next_turn % 64;
        if (left) {
            stage->next_turn += (uint32_t)__builtin_ctzll(left);
            return (uint32_t)(node->trunks - turns->links) + stage->next_turn++;
        }
        stage->next_turn = (stage->next_turn | 63) + 1;
    }
    return turns->link_count;
}

static bool search_from(struct search *search, uint32_t start)
{
    search->way[0] = (struct stage){start};
    search->visits[start] = ON_WAY;
    for (search->depth = 1; search->depth;) {
        uint32_t next = take_turn(&search->turns, &search->way[search->depth - 1]);
        if (next == search->turns.link_count) {
            search->visits[search->way[--search->depth].link] = DONE;
        } else if (search->visits[next] == UNSEEN) {
            search->visits[next] = ON_WAY;
            search->way[search->depth++] = (struct stage){next};
        } else if (search->visits[next] == ON_WAY) {
            for (search->first = 0; search->way[search->first].link != next;)
                search->first++;
            return true;
        }
    }
    return false;
}

static bool find_cycle(struct search *search)
{
    for (search->priority = 0; search->priority < PRIORITIES; search->priority++) {
        for (uint32_t i = 0; i < search->turns.link_count; i++)
            search->visits[i] = search->lossless[i] >> search->priority & 1 ? UNSEEN : DONE;
        for (uint32_t i = 0; i < search->turns.link_count; i++)
            if (search->visits[i] == UNSEEN && search_from(search, i))
                return true;
    }
    return false;
}

static bool begin_search(struct search *search, const struct fabric *fabric)
{
    struct turns *turns = &search->turns;
    if (!turns_find(turns, fabric))
        return false;
    search->lossless = ARENA_ARRAY(&turns->arena, uint8_t, turns->link_count);
    search->visits = ARENA_ARRAY(&turns->arena, uint8_t, turns->link_count);
    search->way = ARENA_ARRAY(&turns->arena, struct stage, turns->link_count);
    if (!search->lossless || !search->visits || !search->way)
        return false;
    for (uint32_t i = 0; i < turns->link_count; i++) {
        uint32_t direction = turns->links[i].direction;
        if (!trunk_is_withdrawn(fabric->routing, &turns->links[i]))
            search->lossless[i] =
                lossless_priorities(scenario_port_settings(fabric->scenario, direction)) &
                lossless_priorities(scenario_port_settings(fabric->scenario, direction ^ 1));
    }
    return true;
}

static struct direction_name name_of_stage(const struct search *search, uint32_t stage)
{
    return scenario_direction_name(search->turns.fabric->scenario,
                                   search->turns.links[search->way[stage].link].direction);
}

static void warn_of_cycle(struct review *review, const struct search *search, const char *when,
                          const char *remedy)
{
    struct phrase names = {""};
    uint32_t length = search->depth - search->first;
    for (uint32_t i = 0; i < MIN(length, LINKS_NAMED); i++)
        APPEND(names.text, "%s%s", i ? ", " : "", name_of_stage(search, search->first + i).text);
    if (length > LINKS_NAMED)
        APPEND(names.text, " and %u more", length - LINKS_NAMED);
    warn_about(review->warnings, "routes_can_deadlock", name_of_stage(search, search->first).text,
               "%seach of %s can wait for the next in a cycle, so priority %u can deadlock under "
               "load; %s, or make the priority lossy (a watchdog only clears a deadlock, by "
               "dropping)",
               when, names.text, search->priority, remedy);
    review->has_warned = true;
}

static void review_routes(struct review *review, const struct fabric *fabric, const char *when)
{
    struct search search;
    review->lacks_memory = !begin_search(&search, fabric);
    if (!review->lacks_memory && find_cycle(&search)) {
        warn_of_cycle(review, &search, when,
                      "add links or `routes` so that no frame goes from one of them to the next");
    } else if (!review->lacks_memory && review->has_floods) {
        review->lacks_memory = !turns_add_floods(&search.turns);
        if (find_cycle(&search))
            warn_of_cycle(review, &search, when,
                          "only frames that are flooded close it, so give every attached host its "
                          "`mac`");
    }
    turns_release(&search.turns);
}

static bool moves_routes(const struct scenario *scenario, const struct fault_spec *fault)
{
    const struct fault_settings *settings = &fault->settings;
    return fault_is_outage(settings) && settings->start < scenario->stop &&
           fault_next_change(settings, settings->start) - settings->start > scenario->reconvergence;
}

/* Marks the links between switches that are down at `now`. True if that changes anything. */
static bool withdraw(const struct scenario *scenario, picos now, bool *is_withdrawn, bool *room)
{
    bool has_changed = false;
    memset(room, 0, scenario->cable_count);
    for (const struct fault_spec *fault = scenario->faults;
         fault < scenario->faults + scenario->fault_count; fault++) {
        /* One that comes and goes will sooner or later be down together with the others. */
        bool is_down = moves_routes(scenario, fault) && fault->settings.start <= now &&
                       now < fault->settings.end;
        for (uint32_t i = 0; is_down && i < fault->direction_count; i++)
            room[fault->directions[i] / 2] = true;
    }
    for (uint32_t i = 0; i < scenario->cable_count; i++) {
        has_changed |= !scenario->cables[i].ends[0].is_host && is_withdrawn[i] != room[i];
        is_withdrawn[i] = room[i];
    }
    return has_changed;
}

/* The first start or end of an outage after `now`; or NEVER. */
static picos next_change(const struct scenario *scenario, picos now)
{
    picos next = NEVER;
    for (uint32_t i = 0; i < scenario->fault_count; i++) {
        const struct fault_settings *settings = &scenario->faults[i].settings;
        picos change = settings->start > now ? settings->start : settings->end;
        if (change > now && change < scenario->stop && moves_routes(scenario, &scenario->faults[i]))
            next = MIN(next, change);
    }
    return next;
}

/* `trial` is built when it is first needed, and `bare` must last as long. */
static bool reroute_trial(struct fabric *trial, struct scenario *bare, const bool *is_withdrawn)
{
    struct problem problem;
    bare->item_count = bare->foreground_count = bare->job_count = bare->fault_count = 0;
    bare->flow_count = bare->raw_flow_count = bare->stripe_count = bare->scale_up_flow_count = 0;
    bare->controller.enabled = false;
    if (!trial->scenario && fabric_build(trial, bare, 1, &problem))
        return false;
    memcpy(trial->routing->is_withdrawn, is_withdrawn, bare->cable_count);
    return routes_update(trial);
}

/* On a second fabric without traffic, since routes cannot be changed and changed back. */
static void review_outages(struct review *review, const struct fabric *fabric)
{
    const struct scenario *scenario = fabric->scenario;
    struct scenario bare = *scenario;
    struct fabric trial = {0};
    bool *is_withdrawn = calloc(2, scenario->cable_count);
    if ((review->lacks_memory = !is_withdrawn))
        return;
    memcpy(is_withdrawn, fabric->routing->is_withdrawn, scenario->cable_count);
    picos now = next_change(scenario, 0);
    for (int i = 0; i < MOST_REROUTES && now != NEVER; i++, now = next_change(scenario, now)) {
        if (!withdraw(scenario, now, is_withdrawn, is_withdrawn + scenario->cable_count))
            continue;
        struct phrase when = {""};
        APPEND(when.text, "once routes avoid the links that are down at %s, ", TIME_TEXT(now));
        if (reroute_trial(&trial, &bare, is_withdrawn))
            review_routes(review, &trial, when.text);
        else
            review->lacks_memory = true;
        if (review->has_warned || review->lacks_memory)
            break;
    }
    fabric_release(&trial);
    free(is_withdrawn);
}

/* An attached host's address is unknown until it has sent, and frames for it are flooded. */
static bool has_unknown_addresses(const struct fabric *fabric)
{
    for (uint32_t i = 0; i < fabric->scenario->host_count; i++)
        if (fabric->hosts[i].edge && fabric->scenario->hosts[i].mac == (HOST_MAC_PREFIX | i))
            return true;
    return false;
}

bool cycles_warn(const struct fabric *fabric, json_t *warnings)
{
    struct review review = {warnings, has_unknown_addresses(fabric)};
    if (fabric->scenario->switch_count < 3)
        return true;
    review_routes(&review, fabric, "");
    if (!review.has_warned && !review.lacks_memory && fabric->routing->outages)
        review_outages(&review, fabric);
    return !review.lacks_memory;
}
