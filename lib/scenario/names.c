#include "scenario/names.h"

#include <ctype.h>
#include <string.h>

#include "scenario/spelling.h"
#include "scenario/topology.h"

#define DIGITS "0123456789"

bool names_host_number(const char *name, uint32_t *number)
{
    if (name[0] != 'h' || !isdigit((unsigned char)name[1]) || (name[1] == '0' && name[2]))
        return false;
    char *end;
    unsigned long value = strtoul(name + 1, &end, 10);
    *number = (uint32_t)MIN(value, UINT32_MAX);
    return !*end;
}

/* While a graph is being built, hosts stand at their numbers, and some have no name yet. */
static uint32_t number_of_host(const struct scenario *scenario, uint32_t host)
{
    uint32_t number;
    return names_host_number(scenario->hosts[host].name, &number) ? number : host;
}

static bool find_among_gaps(const struct scenario *scenario, uint32_t number, uint32_t *host)
{
    *host = 0;
    for (uint32_t last = scenario->host_count - 1; *host < last;) {
        uint32_t middle = (*host + last) / 2;
        if (number_of_host(scenario, middle) < number)
            *host = middle + 1;
        else
            last = middle;
    }
    return number_of_host(scenario, *host) == number;
}

/* Names that differ by a digit are other nodes, so only their letters are mended. */
static int suggest_node(const struct scenario *scenario, const char *name, struct problem *problem)
{
    struct spelling spelling = {name};
    const char *number = name + strcspn(name, DIGITS);
    for (uint32_t i = 0; i < scenario->switch_count + scenario->host_count; i++) {
        const char *known = i < scenario->switch_count
                                ? scenario->switches[i].name
                                : scenario->hosts[i - scenario->switch_count].name;
        if (*known && strcasecmp(known + strcspn(known, DIGITS), number) == 0)
            spelling_try(&spelling, known);
    }
    /* Nor does one letter make a host of a switch. */
    if (!spelling.nearest || strcmp(spelling.nearest, name) == 0 ||
        (spelling.distance && number <= name + 1))
        return -1;
    return spelling_suggest(&spelling, problem);
}

int topology_find_host(const struct scenario *scenario, const char *name, uint32_t *host,
                       struct problem *problem)
{
    bool gaps = scenario->topology.gaps;
    if (names_host_number(name, host) &&
        (gaps ? find_among_gaps(scenario, *host, host) : *host < scenario->host_count))
        return 0;
    problem_describe(problem, "there is no host \"%s\"; the hosts are h%u to h%u%s", name,
                     number_of_host(scenario, 0),
                     number_of_host(scenario, scenario->host_count - 1), gaps ? ", with gaps" : "");
    return suggest_node(scenario, name, problem);
}

bool names_has_switch(const struct scenario *scenario, const char *name, uint32_t *index)
{
    for (*index = 0; *index < scenario->switch_count; ++*index)
        if (strcmp(scenario->switches[*index].name, name) == 0)
            return true;
    return false;
}

int topology_find_switch(const struct scenario *scenario, const char *name, uint32_t *index,
                         struct problem *problem)
{
    if (names_has_switch(scenario, name, index))
        return 0;
    if (scenario->switch_count == 1)
        problem_describe(problem, "there is no switch \"%s\"; the only one is %s", name,
                         scenario->switches[0].name);
    else
        problem_describe(problem, "there is no switch \"%s\"; the switches run from %s to %s", name,
                         scenario->switches[0].name,
                         scenario->switches[scenario->switch_count - 1].name);
    return suggest_node(scenario, name, problem);
}

int names_find_node(const struct scenario *scenario, const char *name, struct node_id *node,
                    struct problem *problem)
{
    node->is_host = names_host_number(name, &node->index);
    if (node->is_host)
        return topology_find_host(scenario, name, &node->index, problem);
    if (names_has_switch(scenario, name, &node->index))
        return 0;
    problem_describe(problem,
                     "there is no node \"%s\"; name a host such as h0 or a switch such as %s", name,
                     scenario->switches[0].name);
    return suggest_node(scenario, name, problem);
}

static int find_node_in(const struct scenario *scenario, const char *start, const char *end,
                        struct node_id *node, struct problem *problem)
{
    char name[2 * NAME_BYTES];
    while (start < end && *start == ' ')
        start++;
    while (end > start && end[-1] == ' ')
        end--;
    snprintf(name, sizeof(name), "%.*s", (int)(end - start), start);
    return names_find_node(scenario, name, node, problem);
}

static int parse_ends_before(const struct scenario *scenario, const char *text, const char *end,
                             struct node_id ends[2], struct problem *problem)
{
    const char *arrow = strstr(text, "->");
    if (!arrow || arrow > end)
        return FAIL(problem, "expected a link such as \"h1->s0\" or \"h1<->s0\", found \"%s\"%s",
                    text, *text && strchr(text, '\0')[-1] == '-' ? "; in a shell, quote it" : "");
    bool both = arrow > text && arrow[-1] == '<';
    if (find_node_in(scenario, text, arrow - both, &ends[0], problem) ||
        find_node_in(scenario, arrow + 2, end, &ends[1], problem))
        return -1;
    return 1 + both;
}

int names_parse_ends(const struct scenario *scenario, const char *text, struct node_id ends[2],
                     struct problem *problem)
{
    return parse_ends_before(scenario, text, text + strlen(text), ends, problem);
}

/* Returns how many links join the two, and gives the `wanted` one if there is such a one. */
static uint32_t find_strand(const struct scenario *scenario, const struct node_id ends[2],
                            unsigned long wanted, uint32_t *direction)
{
    if (ends[0].is_host || ends[1].is_host) {
        bool to_host = !ends[0].is_host;
        *direction = 2 * scenario->hosts[ends[to_host].index].cable + to_host;
        return same_node(scenario_sender(scenario, *direction | 1), ends[!to_host]);
    }
    const struct switch_spec *from = &scenario->switches[ends[0].index];
    uint32_t strands = 0;
    for (uint32_t i = 0; i < from->port_count; i++)
        if (same_node(scenario_sender(scenario, from->directions[i] ^ 1), ends[1]) &&
            strands++ == wanted)
            *direction = from->directions[i];
    return strands;
}

int scenario_find_directions(const struct scenario *scenario, const char *text,
                             uint32_t directions[2], struct problem *problem)
{
    const char *mark = text + strcspn(text, "#");
    struct node_id ends[2];
    int count = parse_ends_before(scenario, text, mark, ends, problem);
    if (count < 0)
        return -1;
    char *end = NULL;
    unsigned long wanted =
        *mark && isdigit((unsigned char)mark[1]) ? strtoul(mark + 1, &end, 10) : 0;
    uint32_t strands = find_strand(scenario, ends, wanted, &directions[0]);
    const char *from = scenario_node_name(scenario, ends[0]);
    const char *to = scenario_node_name(scenario, ends[1]);
    if (!strands)
        return FAIL(problem, "no link joins %s and %s; name two neighbours, such as \"%s\"", from,
                    to, scenario_direction_name(scenario, 0).text);
    if (*mark ? end && !*end && wanted < strands : strands == 1) {
        directions[1] = directions[0] ^ 1;
        return count;
    }
    if (strands == 1)
        return FAIL(problem, "one link joins %s and %s; leave out \"%s\"", from, to, mark);
    return FAIL(problem, "%u links join %s and %s; name one, from \"%.*s#0\" to \"#%u\"", strands,
                from, to, (int)(mark - text), text, strands - 1);
}

struct direction_name scenario_direction_name(const struct scenario *scenario, uint32_t direction)
{
    struct direction_name name;
    int strand = scenario->cables[direction / 2].strand;
    snprintf(name.text, sizeof(name.text), strand ? "%s->%s#%d" : "%s->%s",
             scenario_node_name(scenario, scenario_sender(scenario, direction)),
             scenario_node_name(scenario, scenario_sender(scenario, direction ^ 1)), strand - 1);
    return name;
}
