#include "review/uses.h"

#include "core/text.h"

struct uses uses_of(const struct fabric *fabric)
{
    const struct scenario *scenario = fabric->scenario;
    return (struct uses){fabric,
                         scenario->flow_count + scenario->raw_flow_count + scenario->host_count,
                         scenario_may_run_programs(scenario)};
}

static bool is_remarked(const struct host_spec *host)
{
    return host->attach.kind != ATTACH_NONE && host->edge.dscp != AUTOMATIC;
}

/* An attached host is taken to be set up as `nic` says, unless its edge marks for it. */
static bool use_of_host(const struct uses *uses, uint32_t index, struct use *use)
{
    const struct host_spec *host = &uses->fabric->scenario->hosts[index];
    bool is_attached = uses->fabric->hosts[index].edge;
    int64_t dscp = is_remarked(host) ? host->edge.dscp : host->nic.dscp;
    *use = (struct use){index,
                        index,
                        {.layers = LAYER_IPV4, .tos = (uint8_t)(dscp << 2)},
                        .has_dcqcn =
                            host->nic.cc == CC_DCQCN || (is_attached && host->edge.cc == CC_DCQCN)};
    if (is_attached) /* whose tags are not known */
        return scenario_access_settings(uses->fabric->scenario, index)->classes.trust == TRUST_DSCP;
    return uses->has_programs && !host->is_background;
}

bool uses_find(const struct uses *uses, uint32_t index, struct use *use)
{
    const struct fabric *fabric = uses->fabric;
    const struct scenario *scenario = fabric->scenario;
    if (index < scenario->flow_count) {
        const struct flow *flow = &fabric->flows[index];
        if (flow->transfer)
            return false;
        *use = (struct use){flow->spec->from, flow->spec->to, flow->stripes->source.headers,
                            flow->spec, scenario->hosts[flow->spec->from].nic.cc == CC_DCQCN};
        return true;
    }
    index -= scenario->flow_count;
    if (index >= scenario->raw_flow_count)
        return use_of_host(uses, index - scenario->raw_flow_count, use);
    const struct flow_spec *spec = &scenario->raw_flows[index];
    *use = (struct use){spec->from, spec->to, fabric->raw_flows[index].headers, spec};
    return true;
}

bool use_names_dscp(const struct use *use)
{
    const struct flow_spec *flow = use->flow;
    return flow &&
           (flow->storage ? flow->item->storage_marking : flow->item->marking).dscp != AUTOMATIC;
}

static struct place item_key(const struct scenario *scenario, const struct use *use,
                             const char *key)
{
    return place_of_key(place_of_item("workload", (size_t)(use->flow->item - scenario->items)).text,
                        key);
}

struct place use_dscp_key(const struct scenario *scenario, const struct use *use)
{
    const struct host_spec *host = &scenario->hosts[use->from];
    if (use_names_dscp(use)) {
        const struct workload_item *item = use->flow->item;
        bool is_of_storage = use->flow->storage && item->storage_marking.dscp != item->marking.dscp;
        return item_key(scenario, use, is_of_storage ? "storage.dscp" : "dscp");
    }
    if (!use->flow && is_remarked(host))
        return HOST_KEY(scenario, host, edge.dscp).place;
    return HOST_KEY(scenario, host, nic.dscp).place;
}

static bool agree(const struct switch_port *a, const struct switch_port *b,
                  const struct headers *headers)
{
    return is_lossless_at(a, headers) && is_lossless_at(b, headers) &&
           priority_at(a, headers) == priority_at(b, headers);
}

struct phrase use_better_marking(const struct fabric *fabric, const struct use *use,
                                 const struct switch_port *a, const struct switch_port *b)
{
    struct phrase remedy = {""};
    struct headers other = use->headers;
    for (int pcp = 0; use->flow && (other.layers & LAYER_VLAN) && pcp < PRIORITIES; pcp++) {
        other.vlan = (uint16_t)(pcp << 13);
        if (!agree(a, b, &other))
            continue;
        APPEND(remedy.text, "set %s to %d, or ", item_key(fabric->scenario, use, "pcp").text, pcp);
        return remedy;
    }
    other = use->headers;
    for (int i = 0; i < DSCP_VALUES && !agree(a, b, &other); i++)
        other.tos = (uint8_t)((26 + i) % DSCP_VALUES << 2); /* the customary one first */
    if (agree(a, b, &other))
        APPEND(remedy.text, "set %s to %d (on a real host, traffic class %d), or ",
               use_dscp_key(fabric->scenario, use).text, other.tos >> 2, other.tos | ECN_ECT0);
    return remedy;
}

struct label name_class(const struct switch_port *port, const struct headers *headers)
{
    struct label name = {""};
    APPEND(name.text, "DSCP %d", headers->tos >> 2);
    if (goes_by_tag(port, headers))
        APPEND(name.text, " with PCP %d", headers->vlan >> 13);
    return name;
}
