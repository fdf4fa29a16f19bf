#include "fabric/reach.h"

#include "core/text.h"
#include "core/warning.h"
#include "fabric/routing.h"

enum {
    PIECES_NAMED = 4,
    HOSTS_NAMED = 4,
};

static uint32_t piece_of(const struct fabric *fabric, uint32_t host)
{
    return fabric->routing->nodes[scenario_switch_of(fabric->scenario, host)].piece;
}

static const char *remedy_for(const struct topology_settings *topology)
{
    if (topology->kind == TOPOLOGY_GRAPH)
        return "add a link to topology.links";
    if (topology->kind != TOPOLOGY_RAIL)
        return "raise topology.spines";
    return topology->rail_only ? "join the rails with spines, and leave out topology.rail_only"
                               : "join the rails by raising topology.spines";
}

static int check_item(const struct fabric *fabric, uint32_t index, struct problem *problem)
{
    const struct scenario *scenario = fabric->scenario;
    const struct workload_item *item = &scenario->items[index];
    const struct flow_spec *flows =
        item->kind == WORKLOAD_RAW ? scenario->raw_flows : scenario->flows;
    const struct flow_spec *first = NULL;
    uint32_t stranded = 0;
    for (uint32_t i = item->first_flow; i < item->first_flow + item->flow_count; i++)
        if (!flows[i].is_scale_up &&
            piece_of(fabric, flows[i].from) != piece_of(fabric, flows[i].to) && !stranded++)
            first = &flows[i];
    if (!first)
        return 0;
    char others[64] = "";
    if (stranded > 1)
        snprintf(others, sizeof(others), ", nor the ends of %u more of its flows", stranded - 1);
    return FAIL(problem,
                "workload.%u: no path joins %s (on %s) and %s (on %s)%s; choose hosts that reach "
                "each other, or %s",
                index, scenario->hosts[first->from].name,
                scenario->switches[scenario_switch_of(scenario, first->from)].name,
                scenario->hosts[first->to].name,
                scenario->switches[scenario_switch_of(scenario, first->to)].name, others,
                remedy_for(&scenario->topology));
}

int reach_check_workload(const struct fabric *fabric, struct problem *problem)
{
    for (uint32_t i = 0; i < fabric->scenario->item_count; i++)
        if (check_item(fabric, i, problem))
            return -1;
    return 0;
}

/* Adds "(h0, h1, h2, h3 and 12 more)". */
static void name_piece(const struct fabric *fabric, uint32_t piece, struct phrase *names)
{
    uint32_t count = 0;
    APPEND(names->text, *names->text ? ", (" : "(");
    for (uint32_t i = 0; i < fabric->scenario->host_count; i++)
        if (piece_of(fabric, i) == piece && count++ < HOSTS_NAMED)
            APPEND(names->text, "%s%s", count > 1 ? ", " : "", fabric->scenario->hosts[i].name);
    if (count > HOSTS_NAMED)
        APPEND(names->text, " and %u more", count - HOSTS_NAMED);
    APPEND(names->text, ")");
}

void reach_warn(const struct fabric *fabric, json_t *warnings)
{
    const struct scenario *scenario = fabric->scenario;
    bool has_hosts[MAX_SWITCHES] = {false};
    struct phrase names = {""};
    uint32_t pieces = 0;
    for (uint32_t i = 0; i < scenario->host_count; i++) {
        uint32_t piece = piece_of(fabric, i);
        if (!has_hosts[piece] && pieces++ < PIECES_NAMED)
            name_piece(fabric, piece, &names);
        has_hosts[piece] = true;
    }
    if (pieces > PIECES_NAMED)
        APPEND(names.text, " and %u more", pieces - PIECES_NAMED);
    if (pieces > 1)
        warn_about(warnings, "hosts_unreachable", "topology",
                   "no path leads from one of these groups of hosts to another: %s; if frames are "
                   "to pass between them, %s",
                   names.text, remedy_for(&scenario->topology));
    for (uint32_t i = 0; i < scenario->switch_count; i++) {
        if (has_hosts[fabric->routing->nodes[i].piece])
            continue;
        warn_about(warnings, "switch_unreachable", scenario->switches[i].name,
                   "no path joins it to any host, so it does nothing; add a link, or leave it out");
        return;
    }
}
