#include "fabric/fabric.h"

#include "edge/lane.h"
#include "fabric/agenda.h"
#include "fabric/balancing.h"
#include "fabric/buffers.h"
#include "fabric/controller/controller.h"
#include "fabric/course.h"
#include "fabric/credit_links.h"
#include "fabric/hosts.h"
#include "fabric/node_queues.h"
#include "fabric/outages.h"
#include "fabric/pauses.h"
#include "fabric/placement.h"
#include "fabric/reduction_trees.h"
#include "fabric/routes.h"
#include "fabric/traffic.h"
#include "switch/headroom.h"

struct switch_port *fabric_switch_port(const struct fabric *fabric, uint32_t direction)
{
    if (scenario_sender(fabric->scenario, direction).is_host)
        return NULL;
    return CONTAINER_OF(fabric->senders[direction], struct switch_port, port);
}

picos fabric_fault_delay(const struct fabric *fabric, uint32_t direction)
{
    const struct link *link = &fabric->senders[direction]->link;
    picos frame_time = time_of_bytes(wire_bytes(fabric->commons.max_frame), link->rate);
    picos delay = 0;
    for (const struct fault *fault = link->faults; fault; fault = fault->next)
        delay += fault_longest_delay(fault->settings, frame_time);
    return delay;
}

int64_t fabric_headroom_needed(const struct fabric *fabric, uint32_t direction)
{
    const struct link *link = &fabric->senders[direction]->link;
    picos round_trip = 2 * link->delay + fabric_fault_delay(fabric, direction) +
                       fabric_fault_delay(fabric, direction ^ 1);
    return headroom_needed(scenario_port_settings(fabric->scenario, direction), link->rate,
                           round_trip);
}

/* Hosts keep to `switch.max_frame`, so only a switch that allows less has frames to refuse. */
static uint16_t longest_frame(const struct scenario *scenario, const struct switch_spec *spec)
{
    int64_t allowed = spec->settings.max_frame;
    return allowed < scenario->switching.max_frame ? (uint16_t)allowed : UINT16_MAX;
}

static bool build_switches(struct fabric *fabric)
{
    const struct scenario *scenario = fabric->scenario;
    for (uint32_t i = 0; i < scenario->switch_count; i++) {
        const struct switch_spec *spec = &scenario->switches[i];
        struct switch_port *ports =
            ARENA_ARRAY(&fabric->arena, struct switch_port, spec->port_count);
        if (!ports)
            return false;
        for (uint32_t port = 0; port < spec->port_count; port++) {
            ports[port].settings = scenario_port_settings(scenario, spec->directions[port]);
            ports[port].longest_frame = longest_frame(scenario, spec);
            fabric->senders[spec->directions[port]] = &ports[port].port;
        }
        switch_init(&fabric->switches[i], &spec->settings, node_queues_of_switch(fabric, i), i,
                    ports, spec->port_count);
        fabric->switches[i].burst_log = &fabric->burst_logs[fabric->switches[i].shard->index];
        for (uint32_t port = 0; port < spec->port_count; port++)
            bursts_start(&ports[port]);
    }
    return true;
}

static bool connect_cables(struct fabric *fabric)
{
    const struct scenario *scenario = fabric->scenario;
    uint32_t directions = scenario_directions(scenario);
    picos *histograms = ARENA_ARRAY(&fabric->arena, picos, (size_t)directions * GAUGE_BUCKETS);
    if (!histograms)
        return false;
    for (uint32_t direction = 0; direction < directions; direction++) {
        const struct cable_spec *cable = &scenario->cables[direction / 2];
        struct port *port = fabric->senders[direction];
        port->direction = direction;
        port_connect(port, fabric->senders[direction ^ 1], cable->rate, cable->delay,
                     histograms + (size_t)direction * GAUGE_BUCKETS);
        if (direction % 2 && cable->ends[0].is_host)
            port_shape(port, scenario->hosts[cable->ends[0].index].bottleneck);
        if (port->link.crosses_shards)
            fabric->lookahead = MIN(fabric->lookahead, link_lookahead(&port->link));
    }
    return true;
}

bool fabric_add_fault(struct fabric *fabric, struct fault *fault, const struct fault_spec *spec,
                      uint32_t direction, uint64_t slot)
{
    fabric->senders[direction]->is_shaped |= spec->settings.rate != 0;
    *fault = (struct fault){
        .settings = &spec->settings,
        .random = random_stream((uint64_t)fabric->scenario->seed, RANDOM_FOR_FAULT, slot)};
    return link_add_fault(&fabric->senders[direction]->link, fault, &fabric->arena);
}

static uint32_t lossy_hosts(const struct scenario *scenario)
{
    return scenario->topology.loss > 0
               ? scenario->host_count - (uint32_t)scenario->background.fan_in
               : 0;
}

static bool add_faults(struct fabric *fabric)
{
    const struct scenario *scenario = fabric->scenario;
    const struct fault_spec *loss = &scenario->last_link_loss;
    struct fault *slots =
        ARENA_ARRAY(&fabric->arena, struct fault, loss->first_slot + lossy_hosts(scenario));
    bool added = slots != NULL;
    for (uint32_t i = 0; added && i < scenario->fault_count; i++) {
        const struct fault_spec *spec = &scenario->faults[i];
        fabric->faults[i] = &slots[spec->first_slot];
        for (uint32_t way = 0; way < spec->direction_count; way++)
            added &= fabric_add_fault(fabric, &fabric->faults[i][way], spec, spec->directions[way],
                                      spec->first_slot + way);
    }
    for (uint32_t i = 0; added && i < lossy_hosts(scenario); i++)
        added = fabric_add_fault(fabric, &slots[loss->first_slot + i], loss,
                                 2 * scenario->hosts[i].cable + 1, loss->first_slot + i);
    return added;
}

static bool build_parts(struct fabric *fabric, bool keeps_in_step)
{
    const struct scenario *scenario = fabric->scenario;
    struct arena *arena = &fabric->arena;
    fabric->shards = ARENA_ARRAY(arena, struct shard, fabric->shard_count);
    fabric->switches = ARENA_ARRAY(arena, struct switch_node, scenario->switch_count);
    fabric->burst_logs = ARENA_ARRAY(arena, struct burst_log, fabric->shard_count);
    fabric->hosts = ARENA_ARRAY(arena, struct host, scenario->host_count);
    fabric->senders = ARENA_ARRAY(arena, struct port *, scenario_directions(scenario));
    fabric->faults = ARENA_ARRAY(arena, struct fault *, scenario->fault_count + MOST_ADDED_FAULTS);
    fabric->raw_flows = ARENA_ARRAY(arena, struct raw_flow, scenario->raw_flow_count);
    fabric->flows = ARENA_ARRAY(arena, struct flow, scenario->flow_count);
    if (!fabric->shards || !fabric->switches || !fabric->hosts || !fabric->senders ||
        !fabric->faults || !fabric->raw_flows || !fabric->flows || !fabric->burst_logs)
        return false;
    picos window = keeps_in_step ? 0 : node_queues_window(scenario);
    for (uint32_t i = 0; i < fabric->shard_count; i++) {
        fabric->burst_logs[i].settings = scenario->microbursts;
        shard_init(&fabric->shards[i], i, hash64((uint64_t)scenario->seed), &fabric->next_origin,
                   window);
    }
    if (!placement_choose(fabric) || !node_queues_choose(fabric) || !build_switches(fabric) ||
        !hosts_build(fabric) || !connect_cables(fabric) || !hosts_equip_edges(fabric))
        return false;
    for (uint32_t i = 0; i < fabric->shard_count; i++)
        if (!shard_reserve_events(&fabric->shards[i]))
            return false;
    for (uint32_t direction = 0; direction < scenario_directions(scenario); direction++)
        if (!event_queue_reserve(port_events(fabric->senders[direction])))
            return false;
    return true;
}

int fabric_build(struct fabric *fabric, const struct scenario *scenario, uint32_t shard_count,
                 struct problem *problem)
{
    *fabric = (struct fabric){
        .scenario = scenario, .shard_count = MAX(shard_count, 1), .lookahead = NEVER};
    if (!controller_create(fabric) || !build_parts(fabric, shard_count == IN_STEP) ||
        !add_faults(fabric) || !balancing_start(fabric) || !controller_start(fabric))
        return FAIL_NO_MEMORY(problem);
    if (routes_build(fabric, problem) || buffers_divide(fabric, problem))
        return -1;
    if (!credit_links_start(fabric) || !outages_start(fabric) || !traffic_start(fabric) ||
        !agenda_start(fabric) || !pauses_start(fabric))
        return FAIL_NO_MEMORY(problem);
    if (reduction_trees_build(fabric, problem))
        return -1;
    course_start(fabric);
    return 0;
}

void fabric_use_store(struct fabric *fabric, struct byte_store *store)
{
    for (uint32_t i = 0; i < fabric->shard_count; i++)
        fabric->shards[i].pool.store = store;
}

void fabric_release(struct fabric *fabric)
{
    traffic_release(fabric);
    controller_release(fabric);
    if (fabric->lanes)
        lanes_release(fabric->lanes);
    for (uint32_t i = 0; fabric->shards && i < fabric->shard_count; i++)
        shard_release(&fabric->shards[i]);
    for (uint32_t i = 0; fabric->burst_logs && i < fabric->shard_count; i++)
        burst_log_clear(&fabric->burst_logs[i]);
    arena_release(&fabric->arena);
    *fabric = (struct fabric){0};
}
