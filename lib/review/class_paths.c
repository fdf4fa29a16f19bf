#include "review/class_paths.h"

#include "core/text.h"
#include "core/warning.h"
#include "fabric/paths.h"
#include "fabric/routing.h"
#include "review/class_checks.h"
#include "review/uses.h"

/* For the first port on a frame's way that gives it another priority than its host's port did. */
struct search {
    struct link_visitor visitor;
    const struct fabric *fabric;
    struct use use;
    const struct switch_port *first, *odd;
};

static void look_at(struct search *search, const struct switch_port *port)
{
    const struct headers *headers = &search->use.headers;
    if (!search->odd && priority_at(port, headers) != priority_at(search->first, headers) &&
        (is_lossless_at(port, headers) || is_lossless_at(search->first, headers)))
        search->odd = port;
}

/* A NIC has the classes of its port, and needs them only if it is slow enough to pause. */
static bool can_pause(const struct scenario *scenario, uint32_t host)
{
    return scenario->hosts[host].nic.receive.drain < scenario->hosts[host].rate;
}

static void visit(struct link_visitor *visitor, uint32_t direction)
{
    struct search *search = CONTAINER_OF(visitor, struct search, visitor);
    const struct switch_port *port = fabric_switch_port(search->fabric, direction ^ 1);
    if (port)
        look_at(search, port);
}

static void search_trunks(struct search *search)
{
    const struct scenario *scenario = search->fabric->scenario;
    for (uint32_t direction = 0; direction < scenario_directions(scenario); direction++)
        if (!scenario->cables[direction / 2].ends[0].is_host)
            visit(&search->visitor, direction);
}

static struct phrase remedy_for(const struct search *search)
{
    const struct headers *headers = &search->use.headers;
    bool is_first_wrong = !is_lossless_at(search->first, headers);
    const struct switch_port *wrong = is_first_wrong ? search->first : search->odd;
    const struct switch_port *right = is_first_wrong ? search->odd : search->first;
    struct phrase remedy = use_better_marking(search->fabric, &search->use, wrong, right);
    bool by_tag = goes_by_tag(wrong, headers);
    if (by_tag != goes_by_tag(right, headers)) {
        APPEND(remedy.text, "set %s to %s", PORT_KEY(search->fabric, wrong, classes.trust).text,
               by_tag ? "dscp" : "pcp");
        return remedy;
    }
    size_t value = by_tag ? headers->vlan >> 13 : headers->tos >> 2;
    struct member map = by_tag ? MEMBER(classes.of_pcp) : MEMBER(classes.of_dscp);
    struct place path = place_of_item(by_tag ? "classes.pcp" : "classes.dscp", value);
    APPEND(remedy.text, "set %s to %u",
           key_of_port(search->fabric->scenario, wrong->port.direction,
                       (struct member){path.text, map.offset + value, 1})
               .text,
           priority_at(right, headers));
    return remedy;
}

static void warn_of(const struct search *search, json_t *warnings)
{
    const struct scenario *scenario = search->fabric->scenario;
    const struct headers *headers = &search->use.headers;
    const struct switch_port *odd = search->odd;
    warn_about(warnings, "classes_differ",
               scenario_direction_name(scenario, odd->port.direction).text,
               "%s from %s sets out in priority %u, but this port takes it into %u, %s; %s",
               name_class(goes_by_tag(odd, headers) ? odd : search->first, headers).text,
               scenario->hosts[search->use.from].name, priority_at(search->first, headers),
               priority_at(odd, headers),
               is_lossless_at(odd, headers) ? "so its pauses stop the wrong queue"
                                            : "which is lossy, so congestion drops it",
               remedy_for(search).text);
}

/* A host on a port that trusts tags is taken to send one that is lossless there. */
static bool suppose_tag(const struct uses *uses, uint32_t index, struct use *use)
{
    const struct scenario *scenario = uses->fabric->scenario;
    if (index < uses->count - scenario->host_count || !uses->fabric->hosts[use->from].edge)
        return false;
    use->headers.layers |= LAYER_VLAN;
    for (int pcp = 0; pcp < PRIORITIES; pcp++) {
        use->headers.vlan = (uint16_t)(pcp << 13);
        if (is_lossless_at(access_port(uses->fabric, use->from), &use->headers))
            return true;
    }
    return false;
}

enum verdict {
    NOT_TRIED,
    ALL_AGREE,
    SOME_DIFFER
};

/* Every equal path counts, as which one a hash picks is luck. After an outage, any link may. */
static void search_use(struct search *search, uint8_t verdicts[MARKINGS][PRIORITIES][2])
{
    const struct use *use = &search->use;
    const struct fabric *fabric = search->fabric;
    uint8_t *verdict =
        &verdicts[marking_index(&use->headers)][priority_at(search->first, &use->headers)]
                 [is_lossless_at(search->first, &use->headers)];
    bool is_anywhere = !use->flow || fabric->routing->outages;
    if (*verdict == NOT_TRIED || (*verdict == SOME_DIFFER && is_anywhere)) {
        search_trunks(search);
        *verdict = search->odd ? SOME_DIFFER : ALL_AGREE;
    }
    if (*verdict == SOME_DIFFER && !is_anywhere) {
        struct path_walk walk;
        search->odd = NULL;
        paths_measure(&walk, fabric,
                      (struct path_query){use->from, use->to, .visitor = &search->visitor});
    }
    if (use->flow && can_pause(fabric->scenario, use->to))
        look_at(search, access_port(fabric, use->to));
}

static bool warn_of_uses(const struct fabric *fabric, json_t *warnings)
{
    uint8_t verdicts[MARKINGS][PRIORITIES][2] = {0}; /* of all links, by the class at the start */
    struct uses uses = uses_of(fabric);
    struct search search = {{visit}, fabric};
    for (uint32_t i = 0; i < uses.count && !search.odd; i++) {
        if (!uses_find(&uses, i, &search.use) && !suppose_tag(&uses, i, &search.use))
            continue;
        search.first = access_port(fabric, search.use.from);
        search_use(&search, verdicts);
    }
    if (search.odd)
        warn_of(&search, warnings);
    return search.odd;
}

/* Real hosts and programs can choose any DSCP. */
static bool warn_of_link(const struct fabric *fabric, uint32_t direction, json_t *warnings)
{
    const struct scenario *scenario = fabric->scenario;
    const struct switch_port *port = fabric_switch_port(fabric, direction);
    const struct switch_port *far = fabric_switch_port(fabric, direction ^ 1);
    for (int dscp = 0; port && far && dscp < DSCP_VALUES; dscp++) {
        struct headers headers = {.layers = LAYER_IPV4, .tos = (uint8_t)(dscp << 2)};
        if (priority_at(port, &headers) == priority_at(far, &headers) ||
            !is_lossless_at(port, &headers))
            continue;
        warn_about(warnings, "classes_differ",
                   scenario_direction_name(scenario, direction ^ 1).text,
                   "DSCP %d is in priority %u here and in %u on %s, whose pauses then stop the "
                   "wrong queue; give both the same classes",
                   dscp, priority_at(far, &headers), priority_at(port, &headers),
                   scenario->switches[port->node->index].name);
        return true;
    }
    return false;
}

void class_paths_warn(const struct fabric *fabric, json_t *warnings)
{
    if (warn_of_uses(fabric, warnings) || !design_has_unknown_traffic(fabric))
        return;
    for (uint32_t direction = 0; direction < scenario_directions(fabric->scenario); direction++)
        if (warn_of_link(fabric, direction, warnings))
            return;
}
