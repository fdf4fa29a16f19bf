#include "fabric/attached_host.h"

#include <string.h>

enum {
    ICRC_SAMPLE_INTERVAL = 251, /* a prime, so as not to keep step with messages */
};

/* Wall time for the way to the host and back, outside the model. */
#define NIC_ALLOWANCE (50 * MICROSECOND)
#define SOFTWARE_ALLOWANCE (500 * MICROSECOND)

static uint64_t icrc_interval(const struct host_spec *host)
{
    enum attachment_kind kind = host->attach.kind;
    bool is_fast = kind == ATTACH_MEMORY || kind == ATTACH_MEMIF || kind == ATTACH_PCI ||
                   kind == ATTACH_AF_XDP;
    switch (host->edge.check_icrc) {
    case ICRC_CHECK_AUTOMATIC:
        return is_fast ? ICRC_SAMPLE_INTERVAL : 1;
    case ICRC_CHECK_SAMPLE:
        return ICRC_SAMPLE_INTERVAL;
    default:
        return host->edge.check_icrc == ICRC_CHECK_ALL;
    }
}

static void watch_for_symptoms(struct edge *edge, const struct scenario *scenario, uint32_t host)
{
    const struct host_spec *spec = &scenario->hosts[host];
    const struct switch_settings *access = scenario_access_settings(scenario, host);
    const struct classes *classes = &access->classes;
    unsigned lossless = lossless_priorities(access);
    picos outside = spec->attach.kind == ATTACH_PCI ? NIC_ALLOWANCE : SOFTWARE_ALLOWANCE;
    uint64_t interval = icrc_interval(spec);
    edge->symptoms = (struct symptoms){.until_icrc_check = interval ? 1 : UINT64_MAX,
                                       .icrc_interval = interval,
                                       .lossy = lossless ? ALL_PRIORITIES & ~lossless : 0,
                                       .classes = classes,
                                       .remarked = *classes,
                                       .port = &edge->port,
                                       .allowance = access->pfc.response_delay +
                                                    (picos)((double)outside / scenario->dilation)};
    if (spec->edge.dscp != AUTOMATIC)
        memset(edge->symptoms.remarked.of_dscp, classes->of_dscp[spec->edge.dscp], DSCP_VALUES);
}

struct port *attached_host_build(struct fabric *fabric, uint32_t index)
{
    const struct edge_settings *settings = &fabric->scenario->hosts[index].edge;
    struct edge *edge = fabric->hosts[index].edge = ARENA_ARRAY(&fabric->arena, struct edge, 1);
    if (!edge)
        return NULL;
    edge_init(edge, &fabric->commons, &fabric->shards[0], index, settings->queue);
    edge->classes = &scenario_access_settings(fabric->scenario, index)->classes;
    watch_for_symptoms(edge, fabric->scenario, index);
    edge->port.obeyed = settings->obey_pauses ? ALL_PRIORITIES : 0;
    return &edge->port;
}
