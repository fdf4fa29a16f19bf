#include <string.h>

#include "scenario/declare.h"
#include "scenario/names.h"
#include "scenario/topology.h"

struct route_item {
    const char *switch_name;
    json_t *from, *to, *via, *path;
};

#define HOST_FORMS "a host, a switch for all of its hosts, or a list of them"
#define HOP_FORMS "a switch such as \"spine0\" or \"spine0#1\", or a list of them"

/* clang-format off */
#define OWNER struct route_item
const struct setting route_table[] = {
    CUSTOM("to", to, NULL, "The receivers.", .shape = HOST_FORMS, .required = true),
    TEXT("switch", switch_name, NULL, "A static route's switch."),
    CUSTOM("via", via, NULL, "Its next hops. `#N` picks one of several links to a neighbour.",
           .shape = HOP_FORMS),
    CUSTOM("from", from, NULL, "A pinned path's senders.", .shape = HOST_FORMS),
    CUSTOM("path", path, NULL, "Its switches in order. The senders' and the receivers' own may be "
           "left out.", .shape = HOP_FORMS),
    {0},
};
#undef OWNER
/* clang-format on */

struct route_reader {
    const struct scenario *scenario;
    struct reader *reader;
    const char *place;
    struct route_spec *spec;
    bool *is_chosen; /* by port; left false */
};

/* One name stands for a list of one. */
static size_t name_count(const json_t *names)
{
    return json_is_array(names) ? json_array_size(names) : 1;
}

static const char *name_at(const json_t *names, size_t index)
{
    return json_string_value(json_is_array(names) ? json_array_get(names, index) : names);
}

static int check_names(struct route_reader *at, const char *key, const json_t *names,
                       const char *forms)
{
    bool are_names = name_count(names) > 0;
    for (size_t i = 0; i < name_count(names); i++)
        are_names &= name_at(names, i) != NULL;
    return are_names
               ? 0
               : setting_expected(at->reader, place_of_key(at->place, key).text, forms, names);
}

static void add_host(struct route_ends *ends, uint32_t host)
{
    if (ends->hosts)
        ends->hosts[ends->count] = host;
    ends->count++;
}

/* Only counts them while `ends` has no room. */
static int add_hosts(const struct scenario *scenario, const char *name, struct route_ends *ends,
                     struct problem *problem)
{
    struct node_id node;
    uint32_t before = ends->count;
    if (names_find_node(scenario, name, &node, problem))
        return -1;
    if (node.is_host)
        add_host(ends, node.index);
    for (uint32_t i = 0; !node.is_host && i < scenario->switches[node.index].port_count; i++) {
        struct node_id far =
            scenario_sender(scenario, scenario->switches[node.index].directions[i] ^ 1);
        if (far.is_host)
            add_host(ends, far.index);
    }
    if (ends->count > scenario->host_count)
        return FAIL(problem, "it names some hosts twice; list each once");
    if (ends->count == before)
        return FAIL(problem, "%s has no hosts; name a host, or a switch that has some", name);
    return 0;
}

static int read_ends(struct route_reader *at, const char *key, const json_t *names,
                     struct route_ends *ends)
{
    struct problem *problem = at->reader->problem;
    if (check_names(at, key, names, HOST_FORMS))
        return -1;
    for (size_t i = 0; i < name_count(names); i++)
        if (add_hosts(at->scenario, name_at(names, i), ends, problem))
            return FAIL_AT(problem, "%s.%s", at->place, key);
    *ends = (struct route_ends){ARENA_ARRAY(at->reader->arena, uint32_t, ends->count)};
    if (!ends->hosts)
        return FAIL_NO_MEMORY(problem);
    for (size_t i = 0; i < name_count(names); i++)
        add_hosts(at->scenario, name_at(names, i), ends, problem);
    return 0;
}

/* Chooses a switch's ports towards "spine0", or its one towards "spine0#1". */
static int choose_ports(struct route_reader *at, struct route_step *step, const char *hop,
                        uint32_t *next)
{
    const struct scenario *scenario = at->scenario;
    const struct switch_spec *own = &scenario->switches[step->switch_index];
    struct problem *problem = at->reader->problem;
    size_t length = strcspn(hop, "#");
    char text[4 * NAME_BYTES];
    uint32_t strand[2];
    snprintf(text, sizeof(text), "%.*s", (int)length, hop);
    if (topology_find_switch(scenario, text, next, problem))
        return -1;
    snprintf(text, sizeof(text), "%s->%s", own->name, hop);
    if (hop[length] && scenario_find_directions(scenario, text, strand, problem) < 0)
        return -1;

    bool is_neighbour = false;
    for (uint32_t i = 0; i < own->port_count; i++) {
        struct node_id far = scenario_sender(scenario, own->directions[i] ^ 1);
        if (far.is_host || far.index != *next || (hop[length] && own->directions[i] != strand[0]))
            continue;
        step->port_count += !at->is_chosen[i];
        at->is_chosen[i] = is_neighbour = true;
    }
    if (!is_neighbour)
        return FAIL(problem, "no link joins %s and %s; each hop must be a neighbour of the last",
                    own->name, hop);
    return 0;
}

static int take_chosen_ports(struct route_reader *at, struct route_step *step)
{
    step->ports = ARENA_ARRAY(at->reader->arena, uint16_t, step->port_count);
    if (!step->ports)
        return FAIL_NO_MEMORY(at->reader->problem);
    for (uint32_t port = 0, count = 0; count < step->port_count; port++) {
        if (at->is_chosen[port])
            step->ports[count++] = (uint16_t)port;
        at->is_chosen[port] = false;
    }
    return 0;
}

static int read_static_route(struct route_reader *at, const struct route_item *item)
{
    const struct scenario *scenario = at->scenario;
    struct problem *problem = at->reader->problem;
    struct route_step *step = &at->spec->steps[at->spec->step_count++];
    uint32_t next;
    if (topology_find_switch(scenario, item->switch_name, &step->switch_index, problem))
        return FAIL_AT(problem, "%s.switch", at->place);
    for (uint32_t i = 0; i < at->spec->to.count; i++)
        if (scenario_switch_of(scenario, at->spec->to.hosts[i]) == step->switch_index)
            return FAIL(problem, "%s.to: %s is on %s itself and needs no route; leave it out",
                        at->place, scenario->hosts[at->spec->to.hosts[i]].name, item->switch_name);
    if (check_names(at, "via", item->via, HOP_FORMS))
        return -1;
    for (size_t i = 0; i < name_count(item->via); i++)
        if (choose_ports(at, step, name_at(item->via, i), &next))
            return FAIL_AT(problem, "%s.via", at->place);
    return take_chosen_ports(at, step);
}

static int find_common_switch(struct route_reader *at, const char *key,
                              const struct route_ends *ends, uint32_t *index)
{
    const struct host_spec *hosts = at->scenario->hosts;
    *index = scenario_switch_of(at->scenario, ends->hosts[0]);
    for (uint32_t i = 1; i < ends->count; i++)
        if (scenario_switch_of(at->scenario, ends->hosts[i]) != *index)
            return FAIL(at->reader->problem,
                        "%s.%s: %s and %s are on different switches; give each its own path",
                        at->place, key, hosts[ends->hosts[0]].name, hosts[ends->hosts[i]].name);
    return 0;
}

/* Moves `here` on by one hop. */
static int extend_path(struct route_reader *at, const char *hop, uint32_t *here)
{
    const struct switch_spec *switches = at->scenario->switches;
    struct route_spec *spec = at->spec;
    struct route_step *step = &spec->steps[spec->step_count++];
    step->switch_index = *here;
    if (choose_ports(at, step, hop, here))
        return FAIL_AT(at->reader->problem, "%s.path", at->place);
    for (uint32_t i = 0; i < spec->step_count; i++)
        if (spec->steps[i].switch_index == *here)
            return FAIL(at->reader->problem,
                        "%s.path: it comes back from %s to %s, which makes a forwarding loop; pass "
                        "each switch once",
                        at->place, switches[step->switch_index].name, switches[*here].name);
    return take_chosen_ports(at, step);
}

static int read_pinned_path(struct route_reader *at, const struct route_item *item)
{
    const struct switch_spec *switches = at->scenario->switches;
    struct route_spec *spec = at->spec;
    uint32_t here;
    uint32_t last;
    if (read_ends(at, "from", item->from, &spec->from) ||
        find_common_switch(at, "from", &spec->from, &here) ||
        find_common_switch(at, "to", &spec->to, &last) ||
        check_names(at, "path", item->path, HOP_FORMS))
        return -1;
    if (here == last)
        return FAIL(at->reader->problem,
                    "%s: %s and %s are both on %s, so there is no path to pin; leave it out",
                    at->place, at->scenario->hosts[spec->from.hosts[0]].name,
                    at->scenario->hosts[spec->to.hosts[0]].name, switches[here].name);
    bool names_first = strcmp(name_at(item->path, 0), switches[here].name) == 0;
    for (size_t i = names_first; i < name_count(item->path); i++)
        if (extend_path(at, name_at(item->path, i), &here))
            return -1;
    return here == last ? 0 : extend_path(at, switches[last].name, &here);
}

static int read_route(struct route_reader *at, json_t *value)
{
    struct route_item item = {0};
    if (settings_read(at->reader, route_table, value, at->place, &item) ||
        read_ends(at, "to", item.to, &at->spec->to))
        return -1;
    at->spec->steps = ARENA_ARRAY(at->reader->arena, struct route_step, name_count(item.path) + 1);
    if (!at->spec->steps)
        return FAIL_NO_MEMORY(at->reader->problem);
    if (item.switch_name && item.via && !item.from && !item.path)
        return read_static_route(at, &item);
    if (item.from && item.path && !item.switch_name && !item.via)
        return read_pinned_path(at, &item);
    return FAIL(at->reader->problem,
                "%s: give `switch` and `via` for a static route, or `from` and `path` for a pinned "
                "path",
                at->place);
}

int routes_read(struct scenario *scenario, struct reader *reader)
{
    json_t *items = scenario->route_items;
    if (!items)
        return 0;
    if (!json_is_array(items))
        return setting_expected(reader, "routes", "a list in square brackets", items);
    scenario->route_count = (uint32_t)json_array_size(items);
    scenario->routes = ARENA_ARRAY(reader->arena, struct route_spec, scenario->route_count);
    bool *is_chosen = ARENA_ARRAY(reader->arena, bool, MAX_PORTS);
    if (!scenario->routes || !is_chosen)
        return FAIL_NO_MEMORY(reader->problem);
    for (size_t i = 0; i < scenario->route_count; i++) {
        struct place place = place_of_item("routes", i);
        struct route_reader at = {scenario, reader, place.text, &scenario->routes[i], is_chosen};
        if (read_route(&at, json_array_get(items, i)))
            return -1;
    }
    return 0;
}
