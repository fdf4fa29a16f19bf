#include "review/design.h"

#include "core/units.h"
#include "core/warning.h"
#include "fabric/balancing.h"
#include "fabric/features.h"
#include "fabric/ideals.h"
#include "fabric/outages.h"
#include "fabric/pauses.h"
#include "fabric/reach.h"
#include "fabric/static_routes.h"
#include "review/class_checks.h"
#include "review/class_paths.h"
#include "review/cycles.h"
#include "review/device_checks.h"
#include "review/idle_settings.h"
#include "review/incasts.h"
#include "review/job_checks.h"
#include "review/keys.h"
#include "review/mechanism_checks.h"
#include "review/oversubscription.h"
#include "review/switch_design.h"
#include "review/uses.h"
#include "scenario/setting.h"

/* 4.096 µs × 2^14: the timeout that perftest and most verbs programs ask for. */
#define USUAL_ROCE_TIMEOUT (67 * MILLISECOND)

enum {
    PACKETS_PER_INCREASE = 4 /* the fewest with which DCQCN works */
};

static void check_pause_loss(const struct fabric *fabric, json_t *warnings)
{
    for (uint32_t i = 0; i < fabric->scenario->fault_count; i++) {
        const struct fault_spec *fault = &fabric->scenario->faults[i];
        const struct fault_settings *settings = &fault->settings;
        bool from_switch =
            fault->direction_count > 1 || fabric_switch_port(fabric, fault->directions[0]);
        if (from_switch && fault_can_lose_pauses(settings) &&
            !fault_severs_trunk(fabric->scenario, fault))
            warn_about(warnings, "pauses_can_be_lost", place_of_item("faults", i).text,
                       "it loses pause frames too, which can overrun the headroom or leave a "
                       "sender paused; add \"only\": \"roce\" to spare them");
    }
}

static void check_senders(const struct fabric *fabric, json_t *warnings)
{
    const struct scenario *scenario = fabric->scenario;
    for (uint32_t i = 0; i < scenario->host_count; i++)
        if (fabric->hosts[i].edge && !scenario->hosts[i].edge.obey_pauses)
            warn_about(warnings, "pauses_not_obeyed", scenario->hosts[i].name,
                       "its edge ignores pauses, so its frames are lossless only if it obeys them "
                       "itself, and at once; set %s to true",
                       HOST_KEY(scenario, &scenario->hosts[i], edge.obey_pauses).text);
}

static void check_receive_buffers(const struct fabric *fabric, json_t *warnings)
{
    for (uint32_t i = 0; i < fabric->scenario->host_count; i++) {
        const struct modelled_host *host = fabric->hosts[i].modelled;
        const struct receive_settings *receive = &fabric->scenario->hosts[i].nic.receive;
        if (!host || receive->drain >= host->nic.port.link.rate ||
            host->nic.buffer.policy.headroom <= receive->buffer / 2)
            continue;
        warn_about(warnings, "nic_headroom_does_not_fit", fabric->scenario->hosts[i].name,
                   "%s can arrive after its NIC pauses, over half its buffer, so lossless frames "
                   "can be dropped; raise %s to %ld",
                   BYTES_TEXT(host->nic.buffer.policy.headroom),
                   HOST_KEY(fabric->scenario, &fabric->scenario->hosts[i], nic.receive.buffer).text,
                   2 * host->nic.buffer.policy.headroom);
        return;
    }
}

/* A round trip, and the packets that go before the first to ask for an ACK. */
static picos first_answer_time(const struct flow *flow)
{
    const struct qp *source = &flow->stripes->source;
    const struct flow_settings *settings = &flow->spec->item->flow;
    if (settings->op == WORK_READ || flow->spec->item->job_spec)
        return flow->round_trip;
    int64_t bytes = stripe_part_of(flow->stripes, MIN(flow->spec->bytes, settings->message));
    int64_t packets = MIN(MIN(bytes, source->settings.window) / source->settings.mtu,
                          source->nic->settings->ack_every);
    int64_t ahead = MAX(packets - 1, 0) * flow_packet_bytes(flow);
    return time_after(flow->round_trip,
                      time_of_bytes(ahead, MIN(flow->path_rate, source->settings.rate)));
}

/* Each warning is given once, for the first flow that earns it. */
static void check_flows(const struct fabric *fabric, json_t *warnings)
{
    const struct scenario *scenario = fabric->scenario;
    bool fell_back = false;
    bool hasty = false;
    bool untold = false;
    bool shrank = false;
    for (uint32_t i = 0; i < scenario->flow_count; i++) {
        const struct flow *flow = &fabric->flows[i];
        if (flow->transfer)
            continue;
        const struct host_spec *from = &scenario->hosts[flow->spec->from];
        const struct host_spec *to = &scenario->hosts[flow->spec->to];
        if (!fell_back && (fell_back = from->nic.recovery != to->nic.recovery))
            warn_about(warnings, "recovery_falls_back",
                       KEY_OF_EITHER(scenario, from, to, nic.recovery).text,
                       "it differs between %s and %s, so their flows use Go-Back-N; give both the "
                       "same",
                       from->name, to->name);
        if (!untold && (untold = from->nic.cc == CC_DCQCN && to->nic.cc != CC_DCQCN))
            warn_about(warnings, "receiver_sends_no_cnps",
                       KEY_OF_EITHER(scenario, from, to, nic.cc).text,
                       "%s has DCQCN, but %s sends it no CNPs, so it never slows down; give both "
                       "the same",
                       from->name, to->name);
        if (!shrank && (shrank = nic_payload(&from->nic) != nic_payload(&to->nic)))
            warn_about(
                warnings, "path_mtu_differs", KEY_OF_EITHER(scenario, from, to, nic.mtu).text,
                "it is %ld on %s and %ld on %s, so their flows use the smaller, and lose more "
                "of the link to headers; give both the same",
                nic_payload(&from->nic), from->name, nic_payload(&to->nic), to->name);
        picos timeout = flow->stripes->requester->settings.timeout;
        if (!hasty && (hasty = timeout <= first_answer_time(flow)))
            warn_about(
                warnings, "timeout_below_round_trip",
                HOST_KEY(scenario, flow->spec->item->flow.op == WORK_READ ? to : from, nic.timeout)
                    .text,
                "%s is no longer than the %s in which %s can have its first ACK from %s, so "
                "packets that were never lost are sent again; raise it",
                TIME_TEXT(timeout), TIME_TEXT(first_answer_time(flow)), from->name, to->name);
    }
}

static void check_loads(const struct fabric *fabric, json_t *warnings)
{
    const struct scenario *scenario = fabric->scenario;
    for (uint32_t i = 0; i < scenario->item_count; i++) {
        const struct workload_item *item = &scenario->items[i];
        if (item->kind != WORKLOAD_POISSON)
            continue;
        struct link_load busiest = fabric->ideals[i].busiest;
        if (busiest.time > item->poisson.span)
            warn_about(warnings, "link_overloaded", place_of_item("workload", i).text,
                       "its flows offer %s %.0f %% of its rate, headers included, so their times "
                       "depend on how long they keep arriving; lower `load`, or if that is chance, "
                       "draw more flows",
                       scenario_direction_name(scenario, busiest.direction).text,
                       100 * (double)busiest.time / (double)item->poisson.span);
    }
}

static void check_host_timers(const struct fabric *fabric, json_t *warnings)
{
    const struct scenario *scenario = fabric->scenario;
    const struct host_spec *slowest = NULL;
    double longest = USUAL_ROCE_TIMEOUT;
    for (uint32_t i = 0; i < scenario->host_count; i++) {
        const struct host_spec *host = &scenario->hosts[i];
        if (!attachment_is_external(host->attach.kind))
            continue;
        const struct switch_port *port = access_port(fabric, i);
        double deepest = design_queue_room(port, port->node->lossless, port->node->port_count - 1);
        picos wait = time_of_bytes((int64_t)deepest, port->port.rate);
        double wall = ((double)wait + 4 * (double)host->delay) * scenario->dilation;
        if (wall > longest) {
            longest = wall;
            slowest = host;
        }
    }
    double round_trip = slowest ? 4 * (double)slowest->delay * scenario->dilation : 0;
    if (round_trip > USUAL_ROCE_TIMEOUT)
        warn_about(
            warnings, "outlasts_host_timers", slowest->name,
            "its round trip alone lasts %s of wall time, and a RoCE sender usually times out "
            "after 67 ms; raise its timeout (perftest: -u 20, NCCL_IB_TIMEOUT=20)",
            TIME_TEXT(round_trip));
    else if (slowest)
        warn_about(warnings, "outlasts_host_timers", slowest->name,
                   "a full queue towards it, or the pause that this causes, lasts %s of wall time, "
                   "and a RoCE sender usually times out after 67 ms; raise its timeout (perftest: "
                   "-u 20), or model a smaller buffer",
                   TIME_TEXT(longest));
}

/* A rate that rises again between two packets is no limit at all. */
static void check_edge_pace(const struct fabric *fabric, const struct host_spec *host,
                            json_t *warnings)
{
    int64_t rate = MIN(host->rate, host->bottleneck);
    picos packet_time =
        time_of_bytes(wire_bytes((uint32_t)frame_for_path_mtu(nic_payload(&host->nic))), rate);
    if (PACKETS_PER_INCREASE * packet_time <= host->nic.dcqcn.rpg_time_reset)
        return;
    warn_about(warnings, "dcqcn_outpaces_link", host->name,
               "DCQCN raises its rate every %s, and a packet takes %s here, so it cannot hold a "
               "sender back; multiply the rates by 100 and set dilation to %.0f, which leaves the "
               "hosts the same links",
               TIME_TEXT(host->nic.dcqcn.rpg_time_reset), TIME_TEXT(packet_time),
               100 * fabric->scenario->dilation);
}

static void check_stand_ins(const struct fabric *fabric, json_t *warnings)
{
    const struct scenario *scenario = fabric->scenario;
    const struct host_spec *repairer = NULL;
    const struct host_spec *slowest_paced = NULL;
    uint32_t repairers = 0;
    for (uint32_t i = 0; i < scenario->host_count; i++) {
        const struct host_spec *host = &scenario->hosts[i];
        if (!fabric->hosts[i].edge)
            continue;
        if (host->edge.repair && !repairers++)
            repairer = host;
        if (host->edge.cc == CC_DCQCN &&
            (!slowest_paced || MIN(host->rate, host->bottleneck) <
                                   MIN(slowest_paced->rate, slowest_paced->bottleneck)))
            slowest_paced = host;
    }
    if (repairers == 1)
        warn_about(warnings, "repair_needs_two_edges", repairer->name,
                   "no other attached host's edge repairs, so nothing is repaired; set edge.repair "
                   "for both ends");
    if (slowest_paced && !fabric_has_marking(fabric) && !scenario->fault_count)
        warn_about(warnings, "dcqcn_without_marks", "edge.cc",
                   "no switch marks frames, so it has nothing to react to; turn ECN on");
    else if (slowest_paced)
        check_edge_pace(fabric, slowest_paced, warnings);
}

void design_check(const struct fabric *fabric, json_t *warnings)
{
    design_check_switches(fabric, warnings);
    if (fabric_has_pfc(fabric)) {
        check_pause_loss(fabric, warnings);
        check_senders(fabric, warnings);
        check_receive_buffers(fabric, warnings);
    }
    class_paths_warn(fabric, warnings);
    class_checks_warn(fabric, warnings);
    reach_warn(fabric, warnings);
    device_check(fabric, warnings);
    static_routes_warn(fabric, warnings);
    pauses_check(fabric, warnings);
    outages_warn(fabric, warnings);
    check_flows(fabric, warnings);
    mechanism_checks_warn(fabric, warnings);
    check_loads(fabric, warnings);
    job_checks_warn(fabric->scenario, warnings);
    balancing_check(fabric, warnings);
    check_host_timers(fabric, warnings);
    check_stand_ins(fabric, warnings);
    idle_settings_warn(fabric, warnings);
    if ((fabric_has_pfc(fabric) && !cycles_warn(fabric, warnings)) ||
        !oversubscription_warn(fabric, warnings) || !incasts_warn(fabric, warnings))
        warn_about(warnings, "no_memory", "check",
                   "memory ran short, so routes and loads were not reviewed in full; free some");
}

/* How long a window waits at the edge depends on the sender, so it shows only afterwards. */
void design_check_in_hindsight(const struct fabric *fabric, json_t *warnings)
{
    const struct scenario *scenario = fabric->scenario;
    for (uint32_t i = 0; fabric->commons.observer->counters.timeouts && i < scenario->host_count;
         i++) {
        if (!attachment_is_external(scenario->hosts[i].attach.kind))
            continue;
        double wall = (double)fabric->hosts[i].edge->longest_wait * scenario->dilation;
        if (wall > USUAL_ROCE_TIMEOUT)
            warn_about(warnings, "waited_past_host_timers", scenario->hosts[i].name,
                       "its frames waited up to %s of wall time for their link; if its timeout is "
                       "shorter (67 ms is usual), raise it (perftest: -u 20) or the link's rate",
                       TIME_TEXT(wall));
    }
}
