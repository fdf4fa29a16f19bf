#include "fabric/blockage.h"

#include "fabric/agenda.h"
#include "fabric/awaited.h"
#include "fabric/jobs.h"
#include "fabric/pauses.h"
#include "fabric/wait_graph.h"
#include "fabric/waiting.h"
#include "switch/watchdog.h"
#include "workload/flow_reading.h"

/* Of wall time. Programs and attached hosts do not say whether they have more to send. */
#define OUTSIDE_PATIENCE (2 * SECOND)

static bool is_same_cycle(const struct deadlock *deadlock, const struct paused_queue *first)
{
    const struct paused_queue *queue = first;
    for (uint32_t i = 0; i < deadlock->length; i++, queue = queue->next)
        if (queue->direction != deadlock->directions[i])
            return false;
    return queue == first && deadlock->priority == first->priority;
}

/* NULL if there is no room for a new one. */
static struct deadlock *record_of(struct fabric *fabric, const struct paused_queue *first)
{
    struct blockage *blockage = &fabric->pauses->blockage;
    for (uint32_t i = 0; i < blockage->deadlock_count; i++)
        if (is_same_cycle(&blockage->deadlocks[i], first))
            return &blockage->deadlocks[i];
    /* One that will end the run must be named, whatever came before. */
    if (blockage->deadlock_count == DEADLOCKS_KEPT && first->is_stuck &&
        !blockage->deadlocks[DEADLOCKS_KEPT - 1].is_for_good)
        blockage->deadlock_count--;
    if (blockage->deadlock_count == DEADLOCKS_KEPT)
        return NULL;
    struct deadlock deadlock = {.length = 1, .priority = first->priority};
    for (const struct paused_queue *queue = first->next; queue != first; queue = queue->next)
        deadlock.length++;
    if (!(deadlock.directions = ARENA_ARRAY(&fabric->arena, uint32_t, deadlock.length)))
        return NULL;
    for (uint32_t i = 0; i < deadlock.length; i++, first = first->next)
        deadlock.directions[i] = first->direction;
    blockage->deadlocks[blockage->deadlock_count] = deadlock;
    return &blockage->deadlocks[blockage->deadlock_count++];
}

static void record(struct fabric *fabric, const struct paused_queue *first, picos now)
{
    struct deadlock *deadlock = record_of(fabric, first);
    if (!deadlock)
        return;
    picos formed = 0;
    for (uint32_t i = 0; i < deadlock->length; i++)
        formed =
            MAX(formed, fabric->senders[deadlock->directions[i]]->paused_since[first->priority]);
    deadlock->times += formed != deadlock->formed;
    deadlock->formed = formed;
    deadlock->seen = now;
    deadlock->cleared = NEVER;
    deadlock->watchdog_at = UINT32_MAX;
    deadlock->is_for_good = first->is_stuck;
}

static void note_clearing(const struct fabric *fabric, struct deadlock *deadlock, picos now)
{
    deadlock->cleared = now;
    deadlock->is_for_good = false;
    for (uint32_t i = 0; i < deadlock->length; i++) {
        const struct switch_port *port = fabric_switch_port(fabric, deadlock->directions[i]);
        struct storm_log *log = watchdog_would_act(port, deadlock->priority)
                                    ? watchdog_of(port)->queues[deadlock->priority].log
                                    : NULL;
        picos detected = log ? storm_log_latest(log)->detected : NEVER;
        if (deadlock->seen <= detected && detected <= deadlock->cleared) {
            deadlock->cleared = detected;
            deadlock->watchdog_at = deadlock->directions[i];
        }
    }
}

/* Each deadlocked queue has a next, so a walk from any of them ends in a cycle. */
static struct list find_cycles(struct wait_graph *graph)
{
    struct list firsts = {0};
    struct paused_queue *queues = graph->queues.items;
    if (!wait_graph_solve(graph, WHAT_IS_DEADLOCKED))
        return firsts;
    for (struct paused_queue *start = queues; start < queues + graph->queues.count; start++) {
        struct paused_queue *queue = start;
        if (!start->is_stuck)
            continue;
        for (; !queue->mark; queue = queue->next)
            queue->mark = start;
        if (queue->mark != start)
            continue;
        struct paused_queue *first = queue;
        for (struct paused_queue *other = queue->next; other != queue; other = other->next)
            first = MIN(first, other);
        LIST_APPEND(&firsts, struct paused_queue *, first);
    }
    return firsts;
}

/* The flows, and then the raw flows, that have something in a queue that is stuck. */
struct haul {
    struct traffic_visitor visitor;
    const struct fabric *fabric;
    bool *is_caught;
    bool has_any, has_needed;
};

static void catch_traffic(struct traffic_visitor *visitor, const struct traffic_key *key)
{
    struct haul *haul = CONTAINER_OF(visitor, struct haul, visitor);
    const struct scenario *scenario = haul->fabric->scenario;
    const struct flow_spec *spec = party_of(haul->fabric, key).spec;
    haul->has_any = true;
    if (!spec) {
        haul->has_needed = true;
    } else if (spec->item->kind == WORKLOAD_RAW) {
        haul->is_caught[scenario->flow_count + (spec - scenario->raw_flows)] = true;
        haul->has_needed |= spec->item->is_awaited;
    } else {
        const struct flow *flow = &haul->fabric->flows[spec - scenario->flows];
        haul->is_caught[spec - scenario->flows] = true;
        haul->has_needed |=
            spec->item->is_awaited && (flow->ended == NEVER || flow->error != WORK_OK);
    }
}

static bool spares_some_flow(const struct fabric *fabric, const bool *is_caught)
{
    const struct scenario *scenario = fabric->scenario;
    for (uint32_t i = 0; i < scenario->flow_count; i++) {
        const struct flow *flow = &fabric->flows[i];
        if (!is_caught[i] && flow_is_under_way(flow) && awaited_includes(fabric, flow->spec))
            return true;
    }
    for (uint32_t i = 0; i < scenario->raw_flow_count; i++) {
        const struct raw_flow *flow = &fabric->raw_flows[i];
        if (!is_caught[scenario->flow_count + i] && flow->start != NEVER && !flow->finished &&
            awaited_includes(fabric, &scenario->raw_flows[i]))
            return true;
    }
    return jobs_wait_for_clock(fabric);
}

static void assess(struct fabric *fabric, const struct wait_graph *graph)
{
    const struct scenario *scenario = fabric->scenario;
    const struct paused_queue *queues = graph->queues.items;
    struct blockage *blockage = &fabric->pauses->blockage;
    struct haul haul = {
        {catch_traffic},
        fabric,
        calloc((size_t)scenario->flow_count + scenario->raw_flow_count + 1, sizeof(bool))};
    if (!haul.is_caught)
        return;
    for (const struct paused_queue *queue = queues; queue < queues + graph->queues.count; queue++) {
        if (!queue->is_stuck)
            continue;
        haul.has_any = false;
        waiting_visit(fabric, queue->direction, queue->priority, &haul.visitor);
        blockage->is_for_good |= haul.has_any;
        if (haul.has_any && queue->storm && queue->storm->fault->settings->end == NEVER)
            blockage->stormer = MIN(blockage->stormer, queue->direction ^ 1);
    }
    for (uint32_t i = 0; i < scenario->switch_count; i++)
        blockage->stuck_bytes += graph->stuck_bytes[i];
    blockage->stalls_run |= haul.has_needed;
    blockage->catches_all = !spares_some_flow(fabric, haul.is_caught);
    free(haul.is_caught);
}

/* Only an event can hold a port, so an idle fabric's ports need not be visited again and again. */
static bool is_still_clear(const struct fabric *fabric)
{
    for (uint32_t i = 0; i < fabric->shard_count; i++)
        if (fabric->shards[i].events.now >= fabric->pauses->blockage.clear_at)
            return false;
    return true;
}

void blockage_survey(struct fabric *fabric, picos now)
{
    struct blockage *blockage = &fabric->pauses->blockage;
    if (is_still_clear(fabric))
        return;
    struct wait_graph graph = wait_graph_build(fabric, now);
    blockage->clear_at = graph.has_held_port ? 0 : now;
    struct list cycles = find_cycles(&graph);
    bool is_stuck = wait_graph_solve(&graph, WHAT_IS_STUCK_FOR_GOOD);
    blockage->is_for_good = blockage->stalls_run = blockage->catches_all = false;
    blockage->stormer = UINT32_MAX;
    blockage->stuck_bytes = 0;
    for (size_t i = 0; i < cycles.count; i++) {
        const struct paused_queue *first = ((struct paused_queue **)cycles.items)[i];
        record(fabric, first, now);
        blockage->stalls_run |= first->is_stuck;
    }
    for (uint32_t i = 0; i < blockage->deadlock_count; i++)
        if (blockage->deadlocks[i].seen < now && blockage->deadlocks[i].cleared == NEVER)
            note_clearing(fabric, &blockage->deadlocks[i], now);
    if (is_stuck)
        assess(fabric, &graph);
    free(cycles.items);
    wait_graph_release(&graph);
}

static uint64_t progress_of_flows(const struct fabric *fabric)
{
    const struct scenario *scenario = fabric->scenario;
    uint64_t progress = 0;
    for (uint32_t i = 0; i < scenario->flow_count; i++)
        if (scenario->flows[i].item->is_awaited)
            progress += (uint64_t)flow_delivered(&fabric->flows[i]);
    for (uint32_t i = 0; i < scenario->raw_flow_count; i++)
        if (scenario->raw_flows[i].item->is_awaited)
            progress += (uint64_t)fabric->raw_flows[i].delivered_frames;
    return progress;
}

/* The run does not just wait for modelled flows. */
static bool waits_for_outside(const struct scenario *scenario)
{
    for (uint32_t i = 0; i < scenario->item_count; i++)
        if (scenario->items[i].kind == WORKLOAD_COMMAND && scenario->items[i].is_awaited)
            return true;
    return !agenda_has_foreground(scenario);
}

/* Programs, attached hosts and captures. */
static bool outside_may_go_on(struct fabric *fabric, picos now)
{
    const struct scenario *scenario = fabric->scenario;
    struct blockage *blockage = &fabric->pauses->blockage;
    uint64_t progress = 0;
    bool is_live = false;
    bool has_more = false;
    for (uint32_t i = 0; i < scenario->host_count; i++) {
        const struct edge *edge = fabric->hosts[i].edge;
        const struct port *port = fabric->senders[(size_t)2 * scenario->hosts[i].cable];
        if (!edge && !fabric->hosts[i].modelled->nic.system)
            continue;
        progress += port->link.frames - port_pauses_sent(port);
        is_live |= !edge || attachment_is_live(scenario->hosts[i].attach.kind);
        has_more |= edge && edge->expected && scenario->hosts[i].attach.kind == ATTACH_PCAP;
    }
    if (progress != blockage->outside_progress)
        blockage->outside_moved = now;
    blockage->outside_progress = progress;
    picos patience = is_live ? (picos)((double)OUTSIDE_PATIENCE / scenario->dilation) : 0;
    return has_more || now - blockage->outside_moved < MAX(patience, fabric->course.stall_period);
}

enum run_status blockage_verdict(struct fabric *fabric, picos now)
{
    struct blockage *blockage = &fabric->pauses->blockage;
    if (!blockage->is_for_good)
        return RUN_GOING;
    uint64_t progress = progress_of_flows(fabric);
    if (progress != blockage->flow_progress)
        blockage->flows_moved = now;
    blockage->flow_progress = progress;
    bool is_open = waits_for_outside(fabric->scenario);
    if ((is_open && outside_may_go_on(fabric, now)) || !blockage->catches_all ||
        now - blockage->flows_moved < fabric->course.stall_period)
        return RUN_GOING;
    if (blockage->stalls_run)
        return RUN_STALLED;
    return is_open ? RUN_GOING : RUN_COMPLETE;
}
