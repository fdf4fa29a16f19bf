#include "review/lossy_design.h"

static bool is_lossy(const struct scenario *scenario, uint32_t index, const struct marking *marking)
{
    const struct host_spec *host = &scenario->hosts[index];
    const struct switch_settings *port = scenario_access_settings(scenario, index);
    bool is_attached = host->attach.kind != ATTACH_NONE;
    if (is_attached && port->classes.trust == TRUST_PCP) /* its tags are not known */
        return !lossless_priorities(port);
    int64_t dscp = is_attached && host->edge.dscp != AUTOMATIC ? host->edge.dscp : host->nic.dscp;
    struct path path = marking_path(marking, dscp, index, index, 0);
    struct headers headers = {
        .layers = LAYER_IPV4 | (path.tagged ? LAYER_VLAN : 0), .vlan = path.vlan, .tos = path.tos};
    return !(lossless_priorities(port) >> classify(&port->classes, &headers) & 1);
}

enum lossy_part design_lossy_part(const struct scenario *scenario)
{
    static const struct marking plain = {.dscp = AUTOMATIC, .vlan = AUTOMATIC};
    uint32_t flows = scenario->flow_count + scenario->raw_flow_count;
    uint32_t lossy = 0;
    for (uint32_t i = 0; i < flows; i++) {
        const struct flow_spec *flow = i < scenario->flow_count
                                           ? &scenario->flows[i]
                                           : &scenario->raw_flows[i - scenario->flow_count];
        lossy += is_lossy(scenario, flow->from,
                          flow->storage ? &flow->item->storage_marking : &flow->item->marking);
    }
    for (uint32_t i = 0; !flows && i < scenario->host_count; i++)
        lossy += is_lossy(scenario, i, &plain);
    if (!lossy)
        return NONE_IS_LOSSY;
    return lossy < (flows ? flows : scenario->host_count) ? SOME_IS_LOSSY : ALL_IS_LOSSY;
}
