/* Sets up a switch and its ports. */
#include "switch/switch.h"

#include "switch/datapath.h"

#define SWITCH_MAC_PREFIX 0x025300000000ULL

static void take_settings(struct switch_port *port)
{
    const struct ecn_settings *ecn = &port->settings->ecn;
    uint8_t under_red = ecn->enabled ? (uint8_t)ecn->priorities : 0;
    bool drops = ecn->action == RED_DROPS;
    port->lossless = (uint8_t)lossless_priorities(port->settings);
    port->credited = port->settings->pfc.mode == CONTROL_BY_CREDITS ? port->lossless : 0;
    port->trims = port->settings->trim.enabled;
    port->orders = port->settings->scheduler.order == ORDER_BY_DEADLINE;
    port->marked = drops ? 0 : under_red;
    port->dropped_if_ect = drops ? under_red : 0;
    port->dropped_if_not_ect = drops || ecn->non_ect == NON_ECT_DROPPED ? under_red : 0;
    port->red = red_from(ecn);
    port->schedule = schedule_from(port->settings);
}

void switch_take_settings(struct switch_node *node)
{
    node->lossless = 0;
    for (uint32_t i = 0; i < node->port_count; i++) {
        take_settings(&node->ports[i]);
        node->lossless |= node->ports[i].lossless;
    }
}

static void init_port(struct switch_node *node, uint32_t index, struct home home)
{
    static const struct port_owner owner = {.receive = ingress_receive,
                                            .next = egress_dequeue,
                                            .backlog = egress_backlog,
                                            .arrive = ingress_arrive,
                                            .serve = egress_serve};
    struct switch_port *port = &node->ports[index];
    port_init(&port->port, &owner, home);
    port->port.mac = SWITCH_MAC_PREFIX | (uint64_t)node->index << 16 | index;
    port->node = node;
    port->index = (uint16_t)index;
}

void switch_init(struct switch_node *node, const struct switch_settings *settings, struct home home,
                 uint32_t index, struct switch_port *ports, uint32_t port_count)
{
    *node = (struct switch_node){
        .settings = settings,
        .shard = home.shard,
        .index = index,
        .ports = ports,
        .port_count = port_count,
        .random = random_stream(home.events->seed, RANDOM_FOR_SWITCH, index),
    };
    node->hash_seed = random_next(&node->random);
    delay_line_init(&node->pipeline, home.events, ingress_enqueue, node);
    for (uint32_t i = 0; i < port_count; i++)
        init_port(node, i, home);
    switch_take_settings(node);
    pfc_init(node);
}
