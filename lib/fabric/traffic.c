#include "fabric/traffic.h"

#include "fabric/domains.h"
#include "fabric/ideals.h"
#include "fabric/jobs.h"
#include "review/switch_design.h"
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
    bool some_switch_trims = design_has_trimming(fabric);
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

static int latest_first(const void *left, const void *right)
{
    const struct flow *a = *(struct flow *const *)left;
    const struct flow *b = *(struct flow *const *)right;
    if (a->start != b->start)
        return a->start > b->start ? -1 : 1;
    return (a < b) - (a > b);
}

bool traffic_start(struct fabric *fabric)
{
    const struct scenario *scenario = fabric->scenario;
    fabric->flows_by_start = ARENA_ARRAY(&fabric->arena, struct flow *, scenario->flow_count);
    struct stripe *stripes = ARENA_ARRAY(&fabric->arena, struct stripe, scenario->stripe_count);
    if (!fabric->flows_by_start || !stripes || !start_hosts(fabric) || !domains_build(fabric))
        return false;
    for (uint32_t i = 0; i < scenario->flow_count; i++) {
        const struct flow_spec *spec = &scenario->flows[i];
        struct flow *flow = fabric->flows_by_start[i] = &fabric->flows[i];
        if (!spec->is_scale_up &&
            !flow_connect(flow, spec, stripes, &fabric->hosts[spec->from].modelled->flows,
                          &host_receiver(&fabric->hosts[spec->to])->flows))
            return false;
        fabric->flows_connected++;
        stripes += flow->stripe_count;
        if (spec->item->after.count || spec->item->job_spec)
            fabric->flows_held++;
        else
            flow->start = spec->start;
    }
    qsort(fabric->flows_by_start, scenario->flow_count, sizeof(struct flow *), latest_first);
    for (uint32_t i = scenario->flow_count; i > fabric->flows_held; i--)
        flow_schedule(fabric->flows_by_start[i - 1]);
    return ideals_find(fabric) && jobs_start(fabric);
}

/* An item's own flows are in the order of their start. */
static void merge_by_start(struct fabric *fabric, struct flow *flows, uint32_t count)
{
    struct flow **end = fabric->flows_by_start + fabric->scenario->flow_count;
    struct flow **others = fabric->flows_by_start + fabric->flows_held;
    fabric->flows_held -= count;
    for (struct flow **place = others - count; count; place++)
        *place =
            others < end && (*others)->start > flows[count - 1].start ? *others++ : &flows[--count];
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
            fabric->flows[i].start = time_after(now, fabric->flows[i].spec->start);
            flow_schedule(&fabric->flows[i]);
        }
    }
    if (item->kind != WORKLOAD_RAW)
        merge_by_start(fabric, fabric->flows + item->first_flow, item->flow_count);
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
