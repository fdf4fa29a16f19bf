#include "fabric/traffic.h"

#include "fabric/domains.h"
#include "fabric/features.h"
#include "fabric/ideals.h"
#include "fabric/jobs.h"
#include "switch/pfc.h"

/* A NIC pauses its switch by the rules by which the switch pauses it. */
static struct pause_policy pauses_of(const struct fabric *fabric, const struct nic *nic)
{
    const struct switch_settings *settings =
        scenario_port_settings(fabric->scenario, nic->port.direction);
    return (struct pause_policy){
        .lossless = lossless_priorities(settings),
        .headroom = fabric_headroom_needed(fabric, nic->port.direction),
        .xon_offset = pfc_xon_offset(settings),
        .quanta = (uint16_t)settings->pfc.quanta,
        .refresh = pfc_refresh_time(&settings->pfc, nic->port.link.rate),
    };
}

static bool start_hosts(struct fabric *fabric)
{
    const struct scenario *scenario = fabric->scenario;
    bool some_switch_trims = fabric_has_trimming(fabric);
    for (uint32_t i = 0; i < scenario->raw_flow_count; i++) {
        const struct flow_spec *spec = &scenario->raw_flows[i];
        struct raw_host *host = &fabric->hosts[spec->from].modelled->raw;
        raw_host_add(host, i, spec, scenario->hosts[spec->to].mac);
        if (!spec->item->after.count)
            raw_host_begin(host, i, spec, 0);
    }
    for (uint32_t i = 0; i < scenario->host_count; i++) {
        struct modelled_host *host = host_receiver(&fabric->hosts[i]);
        if (!host)
            continue;
        host->nic.is_trimmable = some_switch_trims;
        host->nic.receive_rate = fabric->senders[2 * scenario->hosts[i].cable + 1]->rate;
        if (!nic_start(&host->nic, scenario_access_settings(scenario, i)->scheduler.strict,
                       pauses_of(fabric, &host->nic)) ||
            !flow_host_init(&host->flows, &host->nic))
            return false;
    }
    return true;
}

void traffic_review_pauses(struct fabric *fabric)
{
    for (uint32_t i = 0; i < fabric->scenario->host_count; i++) {
        struct modelled_host *host = host_receiver(&fabric->hosts[i]);
        if (host)
            receive_buffer_change(&host->nic, pauses_of(fabric, &host->nic),
                                  fabric_time_in(fabric, host->nic.port.link.shard));
    }
}

/*
 * `flows_by_start` fills from its end, in the order of release, except that the flow that starts
 * last stays in front.
 */
static void release_flow(struct fabric *fabric, struct flow *flow, picos start)
{
    struct flow **front = &fabric->flows_by_start[--fabric->flows_held];
    flow->start = start;
    front[0] = flow;
    if (fabric->flows_held + 1 < fabric->scenario->flow_count && front[1]->start > start) {
        front[0] = front[1];
        front[1] = flow;
    }
    flow_schedule(flow);
}

bool traffic_start(struct fabric *fabric)
{
    const struct scenario *scenario = fabric->scenario;
    fabric->flows_by_start = ARENA_ARRAY(&fabric->arena, struct flow *, scenario->flow_count);
    struct stripe *stripes = ARENA_ARRAY(&fabric->arena, struct stripe, scenario->stripe_count);
    if (!fabric->flows_by_start || !stripes || !start_hosts(fabric) || !domains_build(fabric))
        return false;
    fabric->flows_held = scenario->flow_count;
    for (uint32_t i = 0; i < scenario->flow_count; i++) {
        const struct flow_spec *spec = &scenario->flows[i];
        struct flow *flow = &fabric->flows[i];
        if (!spec->is_scale_up &&
            !flow_connect(flow, spec, stripes, &fabric->hosts[spec->from].modelled->flows,
                          &host_receiver(&fabric->hosts[spec->to])->flows))
            return false;
        fabric->flows_connected++;
        stripes += flow->stripe_count;
        if (!spec->item->after.count && !spec->item->job_spec)
            release_flow(fabric, flow, spec->start);
    }
    return ideals_find(fabric) && jobs_start(fabric);
}

void traffic_begin_item(struct fabric *fabric, const struct workload_item *item, picos now)
{
    if (item->job_spec) {
        job_schedule(jobs_find(fabric, item), time_after(now, item->start));
        return;
    }
    for (uint32_t i = item->first_flow; i < item->first_flow + item->flow_count; i++) {
        if (item->kind == WORKLOAD_RAW) {
            const struct flow_spec *spec = &fabric->scenario->raw_flows[i];
            raw_host_begin(&fabric->hosts[spec->from].modelled->raw, i, spec, now);
        } else {
            release_flow(fabric, &fabric->flows[i], time_after(now, fabric->flows[i].spec->start));
        }
    }
}

void traffic_release(struct fabric *fabric)
{
    for (uint32_t i = 0; i < fabric->flows_connected; i++)
        flow_disconnect(&fabric->flows[i]);
    jobs_release(fabric);
    for (uint32_t i = 0; fabric->hosts && i < fabric->scenario->host_count; i++) {
        struct modelled_host *host = host_receiver(&fabric->hosts[i]);
        if (host) {
            flow_host_release(&host->flows);
            nic_release(&host->nic);
        }
    }
}
