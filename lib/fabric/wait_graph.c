#include "fabric/wait_graph.h"

#include <math.h>
#include <string.h>

#include "switch/pfc.h"
#include "switch/watchdog.h"

/* A lapse that has this chance at each renewal of a pause comes within seconds. */
#define LIKELY_LAPSE 0.99e-4

struct wait {
    struct paused_queue *waiter, *awaited;
};

/* By then the last XON has arrived, and so have the frames that it let go. */
static picos settling_time(const struct fabric *fabric, const struct switch_port *pauser)
{
    const struct port *port = &pauser->port;
    const struct pfc_settings *pfc = &pauser->settings->pfc;
    picos frames = time_of_bytes(2 * (int64_t)wire_bytes(pauser->longest_frame), port->link.rate);
    picos time = 2 * port->link.delay + frames + fabric_fault_delay(fabric, port->direction) +
                 fabric_fault_delay(fabric, port->direction ^ 1) + pfc->assert_delay +
                 fabric->senders[port->direction ^ 1]->response_delay +
                 switch_transit_time(pauser->node->settings);
    /* Pauses that are renewed late, or never, have to show that they do not lapse. */
    picos length = pfc_pause_time(pfc, port->link.rate);
    bool is_renewed = pfc_refresh_time(pfc, port->link.rate) <= length - frames;
    return is_renewed ? time : time + length + fabric->course.stall_period;
}

static bool is_held_by_switch(const struct wait_graph *graph, const struct port *port,
                              unsigned priority)
{
    const struct switch_port *pauser = fabric_switch_port(graph->fabric, port->direction ^ 1);
    return pauser && (pauser->pausing & 1U << priority) &&
           graph->now - MAX(port->paused_since[priority], pauser->stopped_at[priority]) >
               settling_time(graph->fabric, pauser);
}

static void add_queues_of(struct wait_graph *graph, const struct port *port)
{
    const struct port *far = graph->fabric->senders[port->direction ^ 1];
    for (unsigned priority = 0; priority < PRIORITIES; priority++) {
        if (graph->now >= port->paused_until[priority])
            continue;
        const struct storm *storm = storm_raging(far, priority, graph->now);
        bool is_held = is_held_by_switch(graph, port, priority);
        if (storm || is_held)
            LIST_APPEND(&graph->queues, struct paused_queue, port->direction, (uint8_t)priority,
                        .waits_on_paused = is_held, .storm = storm);
    }
}

static int by_place(const void *left, const void *right)
{
    const struct paused_queue *a = left;
    const struct paused_queue *b = right;
    ORDER_BY(a->direction, b->direction);
    return a->priority - b->priority;
}

static struct paused_queue *find(const struct wait_graph *graph, uint32_t direction,
                                 unsigned priority)
{
    struct paused_queue key = {direction, (uint8_t)priority};
    return bsearch(&key, graph->queues.items, graph->queues.count, sizeof(key), by_place);
}

/* An ingress port, while the queues of its switch are gone through. */
struct holder {
    struct paused_queue *paused; /* by it; or NULL */
    int64_t bytes;               /* in the queue in hand */
};

static void count_frame(void *context, const struct frame *frame)
{
    struct holder *holders = context;
    holders[frame->in_port].bytes += frame->length;
}

static void add_wait(struct wait_graph *graph, struct holder *holder, struct paused_queue *awaited)
{
    struct paused_queue *waiter = holder->paused;
    if (!awaited) {
        waiter->waits_on_paused = false;
        return;
    }
    LIST_APPEND(&graph->waits, struct wait, waiter, awaited);
    if (holder->bytes > waiter->bytes_in_next) {
        waiter->bytes_in_next = holder->bytes;
        waiter->next = awaited;
    }
}

/* False if the switch has no paused queue in that priority, or holds no sender with one. */
static bool find_holders(const struct wait_graph *graph, const struct switch_node *node,
                         unsigned priority, struct holder *holders)
{
    bool holds = false;
    bool is_held = false;
    for (uint32_t i = 0; i < node->port_count; i++) {
        const struct switch_port *port = &node->ports[i];
        uint32_t direction = port->port.direction;
        holders[i] = (struct holder){
            port->pausing & 1U << priority ? find(graph, direction ^ 1, priority) : NULL};
        holds |= holders[i].paused != NULL;
        is_held |= port->queues[priority].bytes && find(graph, direction, priority);
    }
    return holds && is_held;
}

static void add_waits_in(struct wait_graph *graph, const struct switch_node *node)
{
    unsigned priorities = 0;
    for (uint32_t i = 0; i < node->port_count; i++)
        priorities |= node->ports[i].pausing;
    struct holder *holders = priorities ? calloc(node->port_count, sizeof(*holders)) : NULL;
    while (holders && priorities) {
        unsigned priority = take_lowest_bit(&priorities);
        if (!find_holders(graph, node, priority, holders))
            continue;
        for (const struct switch_port *egress = node->ports;
             egress < node->ports + node->port_count; egress++) {
            if (!egress->queues[priority].bytes)
                continue;
            switch_visit_queue(egress, priority, count_frame, holders);
            struct paused_queue *awaited = find(graph, egress->port.direction, priority);
            for (struct holder *holder = holders; holder < holders + node->port_count; holder++) {
                if (holder->paused && holder->bytes)
                    add_wait(graph, holder, awaited);
                holder->bytes = 0;
            }
        }
    }
    free(holders);
}

struct wait_graph wait_graph_build(const struct fabric *fabric, picos now)
{
    const struct scenario *scenario = fabric->scenario;
    struct wait_graph graph = {.fabric = fabric, .now = now};
    for (uint32_t direction = 0; direction < scenario_directions(scenario); direction++) {
        if (now >= fabric->senders[direction]->held_until)
            continue;
        graph.has_held_port = true;
        add_queues_of(&graph, fabric->senders[direction]);
    }
    if (!graph.queues.count)
        return graph;
    graph.stuck_bytes = calloc(scenario->switch_count, sizeof(int64_t));
    for (uint32_t i = 0; i < scenario->switch_count; i++)
        add_waits_in(&graph, &fabric->switches[i]);
    if (!graph.stuck_bytes || graph.queues.is_short || graph.waits.is_short)
        graph.queues.count = graph.waits.count = 0;
    return graph;
}

void wait_graph_release(struct wait_graph *graph)
{
    free(graph->queues.items);
    free(graph->waits.items);
    free(graph->stuck_bytes);
}

/* So many XOFFs in a row must be lost before the queue's pause runs out. */
static int64_t losses_to_lapse(const struct fabric *fabric, const struct paused_queue *queue)
{
    const struct port *port = fabric->senders[queue->direction];
    if (queue->storm)
        return port_pause_length(port, PAUSE_MAX_QUANTA) / queue->storm->interval;
    const struct pfc_settings *pfc =
        &scenario_port_settings(fabric->scenario, queue->direction ^ 1)->pfc;
    return MAX(pfc_pause_time(pfc, port->link.rate) / pfc_refresh_time(pfc, port->link.rate), 1);
}

static double chance_of_losing(const struct fault_settings *fault, int64_t in_a_row)
{
    if (fault->down || fault->drop_every == 1)
        return 1;
    double again = MAX(fault->loss, 1 - 1 / fault->burst);
    return fault->loss * pow(again, (double)(in_a_row - 1));
}

/* A flap that is shorter than a pause may miss its refreshes for ever. */
static bool will_lose_pauses(const struct fault_settings *fault, picos pause, int64_t in_a_row,
                             picos now)
{
    return fault_can_lose_pauses(fault) && now < fault->end &&
           (!fault->period || fault->duration > pause) &&
           chance_of_losing(fault, in_a_row) >= LIKELY_LAPSE;
}

static bool will_be_freed(const struct wait_graph *graph, const struct paused_queue *queue)
{
    const struct fabric *fabric = graph->fabric;
    const struct switch_port *port = fabric_switch_port(fabric, queue->direction);
    if (port && watchdog_would_act(port, queue->priority))
        return true;
    picos pause = port_pause_length(fabric->senders[queue->direction], PAUSE_MAX_QUANTA);
    for (const struct fault *fault = fabric->senders[queue->direction ^ 1]->link.faults; fault;
         fault = fault->next)
        if (will_lose_pauses(fault->settings, pause, losses_to_lapse(fabric, queue), graph->now))
            return true;
    return false;
}

/* Its pauser's threshold rises as the pool empties, so suppose that all that can leave has left. */
static bool could_be_resumed(const struct wait_graph *graph, const struct paused_queue *queue)
{
    const struct switch_port *pauser = fabric_switch_port(graph->fabric, queue->direction ^ 1);
    if (pauser->credited) /* its window is fixed */
        return false;
    struct buffer buffer = pauser->node->buffer;
    int64_t can_leave = MAX(buffer.used - graph->stuck_bytes[pauser->node->index], 0);
    buffer.shared.used = MAX(buffer.shared.used - can_leave, 0);
    return buffer_may_resume(&buffer, &pauser->groups[queue->priority], pauser->xon_offset);
}

static bool is_stormed_for_good(const struct paused_queue *queue, enum wait_question question)
{
    return question == WHAT_IS_STUCK_FOR_GOOD && queue->storm &&
           queue->storm->fault->settings->end == NEVER;
}

/* True if it freed any. */
static bool free_more(struct wait_graph *graph, enum wait_question question)
{
    struct paused_queue *queues = graph->queues.items;
    struct paused_queue *end = queues + graph->queues.count;
    const struct wait *waits = graph->waits.items;
    bool has_freed = false;
    memset(graph->stuck_bytes, 0, graph->fabric->scenario->switch_count * sizeof(int64_t));
    for (const struct paused_queue *queue = queues; queue < end; queue++) {
        const struct switch_port *port = fabric_switch_port(graph->fabric, queue->direction);
        if (port && queue->is_stuck)
            graph->stuck_bytes[port->node->index] += port->queues[queue->priority].bytes;
    }
    for (struct paused_queue *queue = queues; queue < end; queue++) {
        if (queue->is_stuck && !is_stormed_for_good(queue, question) &&
            could_be_resumed(graph, queue)) {
            queue->is_stuck = false;
            has_freed = true;
        }
    }
    for (size_t i = 0; i < graph->waits.count; i++) {
        struct paused_queue *waiter = waits[i].waiter;
        if (waiter->is_stuck && !waits[i].awaited->is_stuck &&
            !is_stormed_for_good(waiter, question)) {
            waiter->is_stuck = false;
            has_freed = true;
        }
    }
    return has_freed;
}

bool wait_graph_solve(struct wait_graph *graph, enum wait_question question)
{
    struct paused_queue *queues = graph->queues.items;
    if (!graph->queues.count)
        return false;
    for (struct paused_queue *queue = queues; queue < queues + graph->queues.count; queue++)
        queue->is_stuck =
            ((queue->waits_on_paused && queue->next) || is_stormed_for_good(queue, question)) &&
            !(question == WHAT_IS_STUCK_FOR_GOOD && will_be_freed(graph, queue));
    while (free_more(graph, question))
        continue;
    for (size_t i = 0; i < graph->queues.count; i++)
        if (queues[i].is_stuck)
            return true;
    return false;
}
