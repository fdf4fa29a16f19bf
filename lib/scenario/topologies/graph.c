/* Any switches and links, as the scenario lists them. */
#include <ctype.h>
#include <string.h>

#include "scenario/names.h"
#include "scenario/tables.h"
#include "scenario/topologies/site.h"

struct graph {
    struct scenario *scenario;
    bool *are_joined; /* by lower switch, then higher */
    uint32_t hosts;   /* up to the highest that a link names */
};

static bool is_switch_name(const char *name)
{
    uint32_t number;
    if (!name || !isalpha((unsigned char)*name) || strlen(name) >= NAME_BYTES ||
        names_host_number(name, &number))
        return false;
    while (isalnum((unsigned char)*name) || *name == '_' || (*name == '-' && name[1]))
        name++;
    return !*name;
}

static int name_switches(struct scenario *scenario, struct reader *reader, const json_t *names)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        const json_t *value = json_array_get(names, i);
        const char *name = json_string_value(value);
        uint32_t twin;
        if (!is_switch_name(name) || names_has_switch(scenario, name, &twin))
            return setting_expected(reader, place_of_item("topology.switches", i).text,
                                    "a new name of up to 31 letters, digits, - and _, not a host's",
                                    value);
        snprintf(scenario->switches[scenario->switch_count++].name, NAME_BYTES, "%s", name);
    }
    return 0;
}

static int read_link_item(struct reader *reader, json_t *value, const char *place,
                          struct link_item *item)
{
    if (json_is_string(value)) {
        item->link = json_string_value(value);
    } else if (json_array_size(value) == 2) {
        item->from = json_string_value(json_array_get(value, 0));
        item->to = json_string_value(json_array_get(value, 1));
    }
    return json_is_object(value) ? settings_read(reader, link_table, value, place, item) : 0;
}

static int join_host(struct graph *graph, struct cable_spec cable, int64_t count,
                     struct problem *problem)
{
    const char *name = graph->scenario->hosts[cable.ends[0].index].name;
    if (*name)
        return FAIL(problem, "%s has a link already; list each once, for both directions", name);
    if (count > 1)
        return FAIL(problem, "a host has one link; leave out `count`");
    graph->hosts = MAX(graph->hosts, cable.ends[0].index + 1);
    site_add_cable(graph->scenario, cable);
    return 0;
}

static int join_switches(struct graph *graph, struct cable_spec cable, int64_t count,
                         struct problem *problem)
{
    struct scenario *scenario = graph->scenario;
    size_t a = cable.ends[0].index;
    size_t b = cable.ends[1].index;
    bool *joined = &graph->are_joined[MIN(a, b) * scenario->switch_count + MAX(a, b)];
    if (*joined)
        return FAIL(problem,
                    "%s and %s are joined already; list each link once, with a `count` for several",
                    scenario->switches[a].name, scenario->switches[b].name);
    *joined = true;
    site_add_bundle(scenario, cable, count);
    return 0;
}

static int join(struct graph *graph, const struct link_item *item, struct problem *problem)
{
    const struct scenario *scenario = graph->scenario;
    struct node_id ends[2];
    if (item->link && !item->from && !item->to) {
        if (names_parse_ends(scenario, item->link, ends, problem) < 0)
            return -1;
    } else if (item->link || !item->from || !item->to) {
        return FAIL(
            problem,
            "expected two ends, as in \"h0<->s0\" or {\"link\": \"h0<->s0\", \"rate\": \"25G\"}");
    } else if (names_find_node(scenario, item->from, &ends[0], problem) ||
               names_find_node(scenario, item->to, &ends[1], problem)) {
        return -1;
    }
    bool swap = ends[1].is_host;
    struct cable_spec cable = {{ends[swap], ends[!swap]}, item->rate, item->delay};
    if (cable.ends[1].is_host || same_node(ends[0], ends[1]))
        return FAIL(problem, "a link joins a switch to a host or to another switch");
    if (scenario->cable_count + item->count > MAX_CABLES)
        return FAIL(problem, "a topology holds at most %d links; list fewer", MAX_CABLES);
    return (cable.ends[0].is_host ? join_host : join_switches)(graph, cable, item->count, problem);
}

/* Moves the hosts together, in their order and with their names. Returns how many there are. */
static uint32_t close_gaps(const struct graph *graph)
{
    uint32_t count = 0;
    for (uint32_t number = 0; number < graph->hosts; number++)
        if (*graph->scenario->hosts[number].name)
            site_move_host(graph->scenario, number, count++);
    return count;
}

static int count_hosts(const struct graph *graph, struct problem *problem)
{
    struct scenario *scenario = graph->scenario;
    bool gaps = scenario->topology.gaps;
    uint32_t count = gaps ? close_gaps(graph) : graph->hosts;
    if (gaps && count < 2)
        return FAIL(problem, "topology.links: they name fewer than two hosts; add one");
    for (uint32_t i = 0; !gaps && i < MAX(count, MAX(scenario->topology.hosts, 2)); i++)
        if (!*scenario->hosts[i].name)
            return FAIL(problem,
                        "topology.links: h%u has no link; give every host from h0 up one, "
                        "or set topology.gaps",
                        i);
    if (scenario->topology.hosts && scenario->topology.hosts != count)
        return FAIL(problem, "topology.hosts: the links name %u hosts; leave the count out", count);
    scenario->host_count = count;
    return 0;
}

static int measure(struct topology_settings *topology, struct site_size *size,
                   struct problem *problem)
{
    int64_t switches = (int64_t)json_array_size(topology->switches);
    setting_to_integer(topology->switches, MAX_SWITCHES, &switches);
    size_t links = json_array_size(topology->links);
    if (switches < 1 || switches > MAX_SWITCHES)
        return FAIL(problem, "topology.switches: give a list of 1 to %d names, or a count",
                    MAX_SWITCHES);
    if (!links)
        return FAIL(problem, "topology.links: give a list such as [\"h0<->s0\", \"h1<->s0\"]");
    /* The most there can be: only the links say how many there are, and unused room is free. */
    *size = (struct site_size){.hosts = MAX_HOSTS,
                               .switches = switches,
                               .cables = MIN((int64_t)links * MAX_PARALLEL_LINKS, MAX_CABLES)};
    return 0;
}

static int build(const struct site *site)
{
    struct scenario *scenario = site->scenario;
    struct reader *reader = site->reader;
    const struct topology_settings *topology = &scenario->topology;
    int64_t count;
    if (setting_to_integer(topology->switches, MAX_SWITCHES, &count))
        site_add_switches(site, "s", count);
    else if (name_switches(scenario, reader, topology->switches))
        return -1;
    size_t switches = scenario->switch_count;
    struct graph graph = {scenario, ARENA_ARRAY(reader->arena, bool, switches *switches)};
    if (!graph.are_joined)
        return FAIL_NO_MEMORY(reader->problem);

    scenario->host_count = MAX_HOSTS; /* until the links have said how many there are */
    for (size_t i = 0; i < json_array_size(topology->links); i++) {
        struct place place = place_of_item("topology.links", i);
        struct link_item item = {.rate = topology->rate, .delay = topology->delay, .count = 1};
        if (read_link_item(reader, json_array_get(topology->links, i), place.text, &item))
            return -1;
        if (join(&graph, &item, reader->problem))
            return FAIL_AT(reader->problem, "%s", place.text);
    }
    return count_hosts(&graph, reader->problem);
}

const struct topology_type graph_topology = {measure, build};
