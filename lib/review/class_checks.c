#include "review/class_checks.h"

#include "core/text.h"
#include "core/units.h"
#include "core/warning.h"
#include "nic/cc/pace.h"
#include "review/switch_design.h"

/* RoCE that a flow sends, or that a host may. */
struct use {
    uint32_t from, to; /* the same host, unless it is a flow's */
    struct headers headers;
    const char *key; /* the setting that gives its DSCP; NULL if its item does */
    bool is_flow, has_dcqcn;
};

struct review {
    const struct fabric *fabric;
    json_t *warnings;
    bool has_programs;
    uint32_t use_count;
    unsigned used, paced; /* priorities: of all data, and of that under DCQCN */
};

bool design_has_unknown_traffic(const struct fabric *fabric)
{
    for (uint32_t i = 0; i < fabric->scenario->host_count; i++)
        if (fabric->hosts[i].edge)
            return true;
    return scenario_may_run_programs(fabric->scenario);
}

static struct use use_of_flow(const struct flow_spec *spec, const struct headers *headers)
{
    const struct workload_item *item = spec->item;
    bool is_given = (spec->storage ? item->storage_marking : item->marking).dscp != AUTOMATIC;
    return (struct use){spec->from, spec->to, *headers, is_given ? NULL : "nic.dscp", true};
}

/* An attached host is taken to be set up as `nic` says, unless its edge marks for it. */
static bool use_of_host(const struct review *review, uint32_t index, struct use *use)
{
    const struct host_spec *host = &review->fabric->scenario->hosts[index];
    bool is_attached = review->fabric->hosts[index].edge;
    bool is_remarked = is_attached && host->edge.dscp != AUTOMATIC;
    int64_t dscp = is_remarked ? host->edge.dscp : host->nic.dscp;
    *use = (struct use){index,
                        index,
                        {.layers = LAYER_IPV4, .tos = (uint8_t)(dscp << 2)},
                        is_remarked ? "edge.dscp" : "nic.dscp",
                        .has_dcqcn =
                            host->nic.cc == CC_DCQCN || (is_attached && host->edge.cc == CC_DCQCN)};
    if (is_attached) /* whose tags are not known */
        return scenario_access_settings(review->fabric->scenario, index)->classes.trust ==
               TRUST_DSCP;
    return review->has_programs && !host->is_background;
}

/* The flows, the raw flows and then the hosts. False for one that sends nothing. */
static bool find_use(const struct review *review, uint32_t index, struct use *use)
{
    const struct fabric *fabric = review->fabric;
    const struct scenario *scenario = fabric->scenario;
    if (index < scenario->flow_count) {
        const struct flow *flow = &fabric->flows[index];
        if (flow->transfer)
            return false;
        *use = use_of_flow(flow->spec, &flow->stripes->source.headers);
        use->has_dcqcn = scenario->hosts[use->from].nic.cc == CC_DCQCN;
        return true;
    }
    index -= scenario->flow_count;
    if (index >= scenario->raw_flow_count)
        return use_of_host(review, index - scenario->raw_flow_count, use);
    *use = use_of_flow(&scenario->raw_flows[index], &fabric->raw_flows[index].headers);
    return true;
}

static const struct switch_port *access_port(const struct fabric *fabric, uint32_t host)
{
    return fabric_switch_port(fabric, 2 * fabric->scenario->hosts[host].cable + 1);
}

static unsigned priority_at(const struct switch_port *port, const struct headers *headers)
{
    return classify(&port->settings->classes, headers);
}

static bool is_lossless_at(const struct switch_port *port, const struct headers *headers)
{
    return port->lossless >> priority_at(port, headers) & 1;
}

/* Such as "DSCP 26", or "DSCP 26 with PCP 0" where the tag decides. */
static struct label name_class(const struct switch_port *port, const struct headers *headers)
{
    struct label name = {""};
    APPEND(name.text, "DSCP %d", headers->tos >> 2);
    if (port->settings->classes.trust == TRUST_PCP && (headers->layers & LAYER_VLAN))
        APPEND(name.text, " with PCP %d", headers->vlan >> 13);
    return name;
}

static struct description remedy_for_lossy(const struct switch_port *port, const struct use *use)
{
    struct description remedy = {""};
    struct headers other = use->headers;
    unsigned priority = priority_at(port, &use->headers);
    for (int i = 0; i < DSCP_VALUES && !is_lossless_at(port, &other); i++)
        other.tos = (uint8_t)((26 + i) % DSCP_VALUES << 2); /* the customary one first */
    if (is_lossless_at(port, &other))
        APPEND(remedy.text, "set %s to %d (on a real host, traffic class %d), or ",
               use->key ? use->key : "its dscp", other.tos >> 2, other.tos | ECN_ECT0);
    if (port->settings->pfc.enabled)
        APPEND(remedy.text, "add %u to switch.pfc.priorities", priority);
    else
        APPEND(remedy.text, "turn PFC on for that port");
    return remedy;
}

/* An item that names a lossy class beside lossless traffic is taken to mean it. */
static void check_lossy_uses(const struct review *review)
{
    const struct scenario *scenario = review->fabric->scenario;
    struct use lossy = {.from = EVERY_HOST};
    bool has_lossless = false;
    for (uint32_t i = 0; i < review->use_count && !lossy.key; i++) {
        struct use use;
        if (!find_use(review, i, &use))
            continue;
        const struct switch_port *port = access_port(review->fabric, use.from);
        if (is_lossless_at(port, &use.headers))
            has_lossless |= use.is_flow;
        else if ((port->node->lossless || port->settings->pfc.enabled) &&
                 (use.key || lossy.from == EVERY_HOST))
            lossy = use;
    }
    if (lossy.from == EVERY_HOST || (has_lossless && !lossy.key))
        return;
    const struct switch_port *port = access_port(review->fabric, lossy.from);
    warn_about(review->warnings, "workload_is_lossy", lossy.is_flow ? "workload" : lossy.key,
               "%s is lossy on %s: RoCE from %s is in priority %u, which PFC does not protect "
               "there, so congestion drops it; %s",
               name_class(port, &lossy.headers).text, scenario->switches[port->node->index].name,
               scenario->hosts[lossy.from].name, priority_at(port, &lossy.headers),
               remedy_for_lossy(port, &lossy).text);
}

/* Where only one end of a link is lossy, the two differ, and that has its own warning. */
static void check_lossy_links(const struct review *review)
{
    const struct fabric *fabric = review->fabric;
    uint64_t seen = 0;
    for (uint32_t i = 0; i < review->use_count; i++) {
        struct use use;
        if (!find_use(review, i, &use) || (seen >> (use.headers.tos >> 2) & 1) ||
            !is_lossless_at(access_port(fabric, use.from), &use.headers))
            continue;
        seen |= 1ULL << (use.headers.tos >> 2);
        for (uint32_t direction = 0; direction < 2 * fabric->scenario->cable_count;
             direction += 2) {
            const struct switch_port *port = fabric_switch_port(fabric, direction);
            if (!port || is_lossless_at(port, &use.headers) ||
                is_lossless_at(fabric_switch_port(fabric, direction + 1), &use.headers))
                continue;
            warn_about(review->warnings, "link_is_lossy",
                       scenario_direction_name(fabric->scenario, direction).text,
                       "%s is lossless where %s sends it, but lossy at both ends of this link, so "
                       "what crosses it can be dropped; give them the pfc and classes of the rest",
                       name_class(port, &use.headers).text, fabric->scenario->hosts[use.from].name);
            return;
        }
    }
}

/* A lossy class of their own does CNPs no harm: they are too few to queue. */
static bool check_cnps_of(const struct review *review, const struct use *use)
{
    const struct scenario *scenario = review->fabric->scenario;
    const struct switch_port *port = access_port(review->fabric, use->to);
    struct headers cnp = use->headers;
    cnp_set_marking(&cnp, &scenario->hosts[use->to].nic.dcqcn);
    unsigned priority = priority_at(port, &cnp);
    unsigned strict = port->settings->scheduler.strict;
    unsigned ahead = review->used & strict & (strict >> priority & 1 ? ~1U << priority : ~0U);
    bool shares = review->used >> priority & 1;
    if (!shares && !ahead)
        return false;
    struct description harm = {""};
    if (!shares)
        APPEND(harm.text, "behind the strict priority %d, so they starve", __builtin_ctz(ahead));
    else if (port->lossless >> priority & 1)
        APPEND(harm.text, "which is lossless and carries data, so they queue and are paused");
    else
        APPEND(harm.text, "which is lossy and carries data, so they queue and are dropped");
    warn_about(review->warnings, "cnps_wait_behind_data", "nic.dcqcn.cnp_dscp",
               "on %s, CNPs (%s) are in priority %u, %s wherever their way back is congested, and "
               "senders slow down late; give them a priority of their own, and make it the highest "
               "in switch.scheduler.strict",
               scenario->switches[port->node->index].name, name_class(port, &cnp).text, priority,
               harm.text);
    return true;
}

static void check_cnps(const struct review *review)
{
    struct use use;
    for (uint32_t i = 0; i < review->use_count; i++)
        if (find_use(review, i, &use) && use.has_dcqcn && check_cnps_of(review, &use))
            return;
}

/* True if it has warned. */
static bool check_marks_at(const struct review *review, const struct switch_port *port)
{
    const struct scenario *scenario = review->fabric->scenario;
    const struct ecn_settings *ecn = &port->settings->ecn;
    unsigned unmarked = review->paced & ~ecn->priorities;
    unsigned lossy = review->paced & port->marked & ~port->node->lossless;
    double room = design_queue_room(port, false, 1);
    if (ecn->enabled && unmarked)
        warn_about(review->warnings, "class_is_not_marked",
                   scenario_direction_name(scenario, port->port.direction).text,
                   "it marks, but not in priority %d, so DCQCN cannot see that queue; add it to "
                   "ecn.priorities",
                   __builtin_ctz(unmarked));
    else if (lossy && !port->trims && room <= (double)ecn->kmin)
        warn_about(review->warnings, "drop_before_marking", "switch.ecn.kmin",
                   "a lossy queue of %s drops at %s, before marking starts at %s, so DCQCN never "
                   "slows down; lower it and kmax, or enlarge the queue",
                   scenario->switches[port->node->index].name, BYTES_TEXT(room),
                   BYTES_TEXT(ecn->kmin));
    else
        return false;
    return true;
}

void class_checks_warn(const struct fabric *fabric, json_t *warnings)
{
    const struct scenario *scenario = fabric->scenario;
    struct review review = {fabric, warnings, scenario_may_run_programs(scenario),
                            scenario->flow_count + scenario->raw_flow_count + scenario->host_count};
    for (uint32_t i = 0; i < review.use_count; i++) {
        struct use use;
        if (!find_use(&review, i, &use))
            continue;
        const struct switch_port *port = access_port(fabric, use.from);
        review.used |= 1U << priority_at(port, &use.headers);
        review.paced |= (unsigned)use.has_dcqcn << priority_at(port, &use.headers);
        if (!use.is_flow) /* a real host's other traffic is unmarked */
            review.used |= 1U << port->settings->classes.of_dscp[0];
    }
    check_lossy_uses(&review);
    check_lossy_links(&review);
    if (!design_has_marking(fabric))
        return;
    check_cnps(&review);
    for (uint32_t direction = 0; direction < 2 * scenario->cable_count; direction++)
        if (fabric_switch_port(fabric, direction) &&
            check_marks_at(&review, fabric_switch_port(fabric, direction)))
            return;
}
