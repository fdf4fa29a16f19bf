#include "switch/balance/balance.h"

#include <math.h>

/* Longer than any queue that moves, yet short enough for a double to tell paused queues apart. */
#define PAUSED_WAIT (1000.0 * SECOND)

const char *const balancer_names[] = {"ecmp", "flowlet", "spray", "adaptive", "pinned", NULL};

static const struct balancer *const balancers[BALANCERS] = {
    [BALANCE_ECMP] = &ecmp_balancer,     [BALANCE_FLOWLET] = &flowlet_balancer,
    [BALANCE_SPRAY] = &spray_balancer,   [BALANCE_ADAPTIVE] = &adaptive_balancer,
    [BALANCE_PINNED] = &pinned_balancer,
};

bool balance_start(struct switch_node *node, struct balance *balance, struct arena *arena)
{
    const struct switch_settings *settings = node->settings;
    node->balance = balance;
    balance->balancer = balancers[settings->balance];
    if (settings->ecmp.seed != AUTOMATIC)
        node->hash_seed = hash64((uint64_t)settings->ecmp.seed + GOLDEN_RATIO_64);
    if (!balance->balancer->state_bytes)
        return true;
    balance->state = arena_allocate(arena, 1, balance->balancer->state_bytes(node));
    return balance->state != NULL;
}

/* TCP takes reordering for loss, and the connection manager's messages follow from each other. */
static bool may_be_reordered(const struct headers *headers)
{
    return (headers->layers & LAYER_ROCE) && !roce_is_management(&headers->roce);
}

OUT_OF_LINE uint16_t balance_choose(struct switch_node *node, struct next_hops hops,
                                    const struct frame *frame, picos now)
{
    const struct balancer *balancer = node->balance->balancer;
    if (balancer->grain == GRAIN_PACKET && !may_be_reordered(&frame->headers))
        return ecmp_port(node, hops, frame->destination, &frame->headers);
    if (!balancer->choose)
        return balancer->foresee(node, hops, frame->destination, &frame->headers);
    return balancer->choose(node, hops, frame, now);
}

bool next_hops_hold(struct next_hops hops, uint16_t port)
{
    uint32_t low = 0;
    for (uint32_t high = hops.count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (hops.ports[middle] < port)
            low = middle + 1;
        else
            high = middle;
    }
    return low < hops.count && hops.ports[low] == port;
}

/* A switch knows the state and the speed of its own links at once, long before routes change. */
static double draining_time(const struct switch_port *port, int64_t bytes, picos now)
{
    double time = balance_time_of(port, bytes);
    const struct fault *faults = port->port.link.faults;
    if (!RARELY(faults))
        return time;
    if (faults_have_outage(faults, now))
        return INFINITY;
    int64_t rate = faults_rate(faults, now);
    return rate == UNLIMITED ? time : MAX(time, (double)time_of_bytes(bytes, rate));
}

double balance_wait_at(const struct switch_port *port, unsigned priority, picos now)
{
    const struct port *mac = &port->port;
    return draining_time(port, port->queues[priority].admitted, now) +
           (double)MAX(mac->link.busy_until - now, 0) +
           (mac->paused_until[priority] > now ? PAUSED_WAIT : 0);
}
