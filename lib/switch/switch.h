/*
 * A store-and-forward, shared-buffer switch: classify, route, admit, queue, schedule, mark.
 * It does not know what is at the other end of a link.
 */
#pragma once

#include "core/port.h"
#include "switch/buffer.h"
#include "switch/red.h"
#include "switch/scheduler.h"

struct switch_port {
    struct port port;
    struct switch_node *node;
    uint16_t index;
    bool floods;      /* on the one tree that floods follow */
    unsigned pausing; /* the priorities in which we hold the sender */
    int64_t headroom; /* of each lossless group */
    struct priority_group groups[PRIORITIES];
    struct egress_queue queues[PRIORITIES];
    struct round_robin round;
    struct event refresh;
};

struct host_place {
    uint32_t switch_index;
    uint16_t port;
};

/* The ports towards switch `s` are ports[first[s]] up to, not including, ports[first[s + 1]]. */
struct routes {
    const struct host_place *places;
    uint32_t *first;
    uint16_t *ports;
};

struct switch_node {
    const struct switch_settings *settings;
    struct shard *shard;
    uint32_t index, port_count;
    struct switch_port *ports;
    struct routes routes;
    unsigned lossless;
    unsigned marked, dropped_if_ect, dropped_if_not_ect; /* the priorities in which RED does so */
    struct red red;
    struct buffer buffer;
    struct schedule schedule;
    struct random random;
    uint64_t hash_seed;
    int64_t xon_offset;
    struct delay_line pipeline, pauses_decided;
};

/*
 * `ports` is zeroed. The caller then connects them, sets their `headroom` and `floods`, and fills
 * in `buffer` and `routes`.
 */
void switch_init(struct switch_node *node, const struct switch_settings *settings,
                 struct shard *shard, uint32_t index, struct switch_port *ports,
                 uint32_t port_count);

/* The port by which a frame for one host leaves. */
struct switch_port *switch_route(const struct switch_node *node, uint32_t host,
                                 const struct headers *headers);
