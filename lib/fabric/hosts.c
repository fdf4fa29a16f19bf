#include "fabric/hosts.h"

#include <string.h>

#include "edge/stand_in.h"
#include "fabric/controller/controller.h"
#include "fabric/node_queues.h"

enum {
    ICRC_SAMPLE_INTERVAL = 251, /* a prime, so as not to keep step with messages */
};

#define SINK_MAC_PREFIX 0x025400000000ULL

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

static struct port *build_attached_host(struct fabric *fabric, uint32_t index)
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

static const struct nic_settings *nic_settings_of(const struct fabric *fabric, uint32_t host)
{
    return fabric->controller ? &fabric->controller->hosts[host].nic
                              : &fabric->scenario->hosts[host].nic;
}

static struct modelled_host *build_nic(struct fabric *fabric, uint32_t index, struct home home)
{
    const struct scenario *scenario = fabric->scenario;
    struct modelled_host *host = ARENA_ARRAY(&fabric->arena, struct modelled_host, 1);
    if (!host)
        return NULL;
    nic_init(&host->nic, nic_settings_of(fabric, index),
             &scenario_access_settings(scenario, index)->classes, home, &host->raw.stack);
    raw_host_init(&host->raw, &host->nic, fabric->raw_flows);
    return host;
}

static struct port *build_modelled_host(struct fabric *fabric, uint32_t index)
{
    struct modelled_host *host = fabric->hosts[index].modelled =
        build_nic(fabric, index, node_queues_of_host(fabric, index));
    return host ? &host->nic.port : NULL;
}

static bool add_stand_in(struct fabric *fabric, uint32_t index)
{
    const struct scenario *scenario = fabric->scenario;
    if (!fabric->lanes) {
        struct stand_in **of_host =
            ARENA_ARRAY(&fabric->arena, struct stand_in *, scenario->host_count);
        fabric->lanes = of_host ? ARENA_ARRAY(&fabric->arena, struct lanes, 1) : NULL;
        if (!fabric->lanes)
            return false;
        lanes_init(fabric->lanes, &fabric->shards[0], of_host);
    }
    struct stand_in *stand_in = ARENA_ARRAY(&fabric->arena, struct stand_in, 1);
    if (stand_in)
        stand_in_init(stand_in, fabric->hosts[index].edge, fabric->lanes,
                      &scenario->hosts[index].edge, nic_settings_of(fabric, index),
                      scenario->dilation);
    return stand_in != NULL;
}

bool hosts_equip_edges(struct fabric *fabric)
{
    for (uint32_t i = 0; i < fabric->scenario->host_count; i++) {
        struct host *host = &fabric->hosts[i];
        if (host->edge && stand_in_is_wanted(&fabric->scenario->hosts[i].edge) &&
            !add_stand_in(fabric, i))
            return false;
        if (!host->edge || !fabric->scenario->hosts[i].has_sink)
            continue;
        if (!(host->sink = build_nic(fabric, i, port_home(&host->edge->port))))
            return false;
        host->sink->nic.port.mac = SINK_MAC_PREFIX | i;
        edge_add_sink(host->edge, &host->sink->nic.port);
    }
    return true;
}

bool hosts_build(struct fabric *fabric)
{
    const struct scenario *scenario = fabric->scenario;
    struct edge_commons *commons = &fabric->commons;
    *commons = (struct edge_commons){.max_frame = (uint32_t)scenario->switching.max_frame,
                                     .observer = ARENA_ARRAY(&fabric->arena, struct observer, 1),
                                     .raw_flows = fabric->raw_flows};
    if (!commons->observer || !mac_table_init(&commons->macs, &fabric->arena, scenario->host_count))
        return false;
    for (uint32_t i = 0; i < scenario->host_count; i++) {
        const struct host_spec *spec = &scenario->hosts[i];
        struct port *port = spec->attach.kind == ATTACH_NONE ? build_modelled_host(fabric, i)
                                                             : build_attached_host(fabric, i);
        if (!port)
            return false;
        port->mac = spec->mac;
        port->response_delay = scenario_access_settings(scenario, i)->pfc.response_delay;
        fabric->senders[(size_t)2 * spec->cable] = port;
        mac_table_put(&commons->macs, spec->mac, i, true);
    }
    return true;
}
