#include "report/map.h"

#include <stdlib.h>

#include "fabric/pauses.h"
#include "telemetry/fields.h"
#include "telemetry/result.h"

enum {
    TIERS = 6, /* of switches; any further from a host stand in the top one */
    SWITCH_PLACES = 16,
    HOST_PLACES = 48,
    PLACES = HOST_PLACES + TIERS * SWITCH_PLACES,
};

#define RING_OF_SWITCHES 0.3
#define RING_OF_HOSTS 0.5

struct spot {
    struct node_id first, last;
    uint32_t count;
    double x, y;
};

struct bundle {
    uint32_t count, busiest;
    double load, paused;
    uint64_t drops;
    bool was_deadlocked;
};

struct map {
    const struct scenario *scenario;
    bool is_ring;
    uint32_t tier_count, place_count;
    struct spot places[PLACES];
    struct bundle bundles[PLACES][PLACES];
    uint8_t tiers[MAX_SWITCHES]; /* from 1, beside the hosts */
    uint8_t switch_places[MAX_SWITCHES], host_places[MAX_HOSTS];
};

static bool touches_tier(const struct map *map, uint32_t index, uint32_t tier)
{
    const struct switch_spec *spec = &map->scenario->switches[index];
    for (uint32_t i = 0; i < spec->port_count; i++) {
        struct node_id other = scenario_sender(map->scenario, spec->directions[i] ^ 1);
        if (other.is_host ? tier == 0 : tier && map->tiers[other.index] == tier)
            return true;
    }
    return false;
}

static void find_tiers(struct map *map)
{
    for (uint32_t tier = 1; tier <= TIERS; tier++) {
        for (uint32_t i = 0; i < map->scenario->switch_count; i++) {
            if (!map->tiers[i] && (tier == TIERS || touches_tier(map, i, tier - 1))) {
                map->tiers[i] = (uint8_t)tier;
                map->tier_count = tier;
            }
        }
    }
}

/* Tiers do not suit a graph in which three or more switches with hosts join one another. */
static void choose_layout(struct map *map)
{
    uint32_t peers = 0;
    for (uint32_t i = 0; i < map->scenario->switch_count; i++)
        peers += map->tiers[i] == 1 && touches_tier(map, i, 1);
    map->is_ring = peers >= 3;
    for (uint32_t i = 0; map->is_ring && i < map->scenario->switch_count; i++)
        map->tiers[i] = 1;
    if (map->is_ring)
        map->tier_count = 1;
}

/* `rank` counts the nodes before it in a row, in which `size` of them share each place. */
static uint8_t join_place(struct map *map, struct node_id node, uint32_t rank, uint32_t size)
{
    if (rank % size == 0)
        map->places[map->place_count++].first = node;
    struct spot *place = &map->places[map->place_count - 1];
    place->last = node;
    place->count++;
    return (uint8_t)(map->place_count - 1);
}

static void place_tier(struct map *map, uint32_t tier)
{
    uint32_t members = 0;
    uint32_t first_place = map->place_count;
    for (uint32_t i = 0; i < map->scenario->switch_count; i++)
        members += map->tiers[i] == tier;
    for (uint32_t i = 0, rank = 0; i < map->scenario->switch_count; i++)
        if (map->tiers[i] == tier)
            map->switch_places[i] = join_place(map, (struct node_id){false, i}, rank++,
                                               howmany(members, SWITCH_PLACES));
    for (uint32_t i = first_place; i < map->place_count; i++) {
        map->places[i].x = (i - first_place + 0.5) / (map->place_count - first_place);
        map->places[i].y = 1 - (double)tier / map->tier_count;
    }
}

/* Hosts stand under their switch's place, and share none with those of another. */
static void place_hosts(struct map *map, uint32_t parent, uint32_t parents)
{
    const struct scenario *scenario = map->scenario;
    uint32_t members = 0;
    uint32_t first_place = map->place_count;
    for (uint32_t i = 0; i < scenario->host_count; i++)
        members += map->switch_places[scenario_switch_of(scenario, i)] == parent;
    for (uint32_t i = 0, rank = 0; i < scenario->host_count; i++)
        if (map->switch_places[scenario_switch_of(scenario, i)] == parent)
            map->host_places[i] = join_place(map, (struct node_id){true, i}, rank++,
                                             howmany(members, HOST_PLACES / parents));
    for (uint32_t i = first_place; i < map->place_count; i++) {
        double across = (i - first_place + 0.5) / (map->place_count - first_place);
        map->places[i].x = (parent + across) / parents;
        map->places[i].y = 1;
    }
}

static void bend_into_ring(struct map *map)
{
    double top = map->places[0].x;
    for (struct spot *place = map->places; place < map->places + map->place_count; place++) {
        double angle = 2 * M_PI * (place->x - top);
        double radius = place->first.is_host ? RING_OF_HOSTS : RING_OF_SWITCHES;
        place->x = 0.5 + radius * sin(angle);
        place->y = 0.5 - radius * cos(angle);
    }
}

static void lay_out(struct map *map)
{
    find_tiers(map);
    choose_layout(map);
    place_tier(map, 1);
    uint32_t parents = map->place_count;
    for (uint32_t tier = 2; tier <= map->tier_count; tier++)
        place_tier(map, tier);
    for (uint32_t parent = 0; parent < parents; parent++)
        place_hosts(map, parent, parents);
    if (map->is_ring)
        bend_into_ring(map);
}

static uint32_t place_of_sender(const struct map *map, uint32_t direction)
{
    struct node_id node = scenario_sender(map->scenario, direction);
    return node.is_host ? map->host_places[node.index] : map->switch_places[node.index];
}

static struct bundle *bundle_of(struct map *map, uint32_t direction)
{
    return &map->bundles[place_of_sender(map, direction)][place_of_sender(map, direction ^ 1)];
}

static void add_deadlocks(struct map *map, const struct blockage *blockage)
{
    for (uint32_t i = 0; i < blockage->deadlock_count; i++)
        for (uint32_t k = 0; k < blockage->deadlocks[i].length; k++)
            bundle_of(map, blockage->deadlocks[i].directions[k])->was_deadlocked = true;
}

static void add_to_bundle(struct map *map, const struct fabric *fabric, uint32_t direction)
{
    const struct port *port = fabric->senders[direction];
    picos time = MAX(fabric->course.time, 1);
    struct bundle *bundle = bundle_of(map, direction);
    /* A frame counts when it starts, so a run that was stopped can seem a shade over full. */
    double load = MIN(1, rate_of_bytes((double)port->link.bytes, time) / (double)port->rate);
    double paused = (double)port_longest_paused_time(port, fabric->course.time) / (double)time;
    if (!bundle->count++ || load > bundle->load) {
        bundle->load = load;
        bundle->busiest = direction;
    }
    bundle->paused = MAX(bundle->paused, paused);
    bundle->drops += result_drops_of(fabric, direction).modelled_frames;
}

static json_t *build_node(const struct map *map, const struct spot *place)
{
    json_t *node = json_pack("{sssisb}", "first", scenario_node_name(map->scenario, place->first),
                             "count", place->count, "host", place->first.is_host);
    if (place->count > 1)
        json_object_set_new(node, "last",
                            json_string(scenario_node_name(map->scenario, place->last)));
    set_ratio(node, "x", place->x);
    set_ratio(node, "y", place->y);
    return node;
}

static json_t *build_link(const struct map *map, uint32_t from, uint32_t to)
{
    const struct bundle *bundle = &map->bundles[from][to];
    json_t *link =
        json_pack("{sisisiss}", "from", from, "to", to, "count", bundle->count, "busiest",
                  scenario_direction_name(map->scenario, bundle->busiest).text);
    json_object_set_new(link, "load", json_real(bundle->load));
    if (bundle->paused > 0)
        set_ratio(link, "paused", bundle->paused);
    if (bundle->drops)
        set_count(link, "drops", bundle->drops);
    if (bundle->was_deadlocked)
        json_object_set_new(link, "deadlocked", json_true());
    return link;
}

json_t *map_build(const struct fabric *fabric)
{
    const struct scenario *scenario = fabric->scenario;
    struct map *map = calloc(1, sizeof(*map));
    if (!map)
        return NULL;
    map->scenario = scenario;
    lay_out(map);
    for (uint32_t direction = 0; direction < scenario_directions(scenario); direction++)
        add_to_bundle(map, fabric, direction);
    add_deadlocks(map, &fabric->pauses->blockage);
    json_t *nodes = json_array();
    json_t *links = json_array();
    bool is_joined = false;
    for (uint32_t from = 0; from < map->place_count; from++) {
        json_array_append_new(nodes, build_node(map, &map->places[from]));
        for (uint32_t to = 0; to < map->place_count; to++) {
            if (map->bundles[from][to].count)
                json_array_append_new(links, build_link(map, from, to));
            is_joined |= map->bundles[from][to].count > 1;
        }
    }
    json_t *built = json_pack("{sbsbsoso}", "ring", map->is_ring, "joined", is_joined, "nodes",
                              nodes, "links", links);
    free(map);
    return built;
}
