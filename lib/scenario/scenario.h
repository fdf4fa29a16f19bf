/* A scenario: JSON turned into checked settings, with every name resolved. */
#pragma once

#include <jansson.h>

#include "core/fault.h"
#include "core/problem.h"
#include "edge/settings.h"
#include "nic/settings.h"
#include "scenario/bounds.h"
#include "scenario/controller_settings.h"
#include "scenario/live_settings.h"
#include "scenario/namespaces.h"
#include "scenario/pci_settings.h"
#include "scenario/route_settings.h"
#include "scenario/setting.h"
#include "scenario/xdp_settings.h"
#include "switch/burst_log.h"
#include "switch/settings.h"
#include "workload/settings.h"

enum {
    SCENARIO_VERSION = 1,
    MAX_HOSTS = 65536,
    MAX_SWITCHES = 8192,
    MAX_PORTS = 32768, /* of one switch */
    MAX_CABLES = 1000000,
    MAX_PARALLEL_LINKS = 1024,
    MAX_FLOWS = 1000000,
    MOST_ADDED_FAULTS = 1024, /* in the course of a run */
    NAME_BYTES = 32,
    /* What a link's MTU needs over the path MTU. Linux asks for 96; 4,200 is the custom. */
    PATH_MTU_OVERHEAD = 96,
};

#define HOST_MAC_PREFIX 0x025200000000ULL /* and its index, unless it is given a MAC */

enum attachment_kind {
    ATTACH_NONE, /* a modelled host */
    ATTACH_AF_PACKET,
    ATTACH_AF_XDP,
    ATTACH_PCI,
    ATTACH_TAP,
    ATTACH_VHOST,
    ATTACH_MEMIF,
    ATTACH_MEMORY,
    ATTACH_PCAP,
};

struct attachment {
    enum attachment_kind kind;
    const char *text;   /* as written */
    const char *target; /* interface, socket or input file; empty if a file is left out */
    const char *output; /* pcap only; empty if left out */
};

struct host_spec {
    char name[NAME_BYTES];
    uint32_t cable;
    uint32_t rank;      /* its place when hosts are counted server by server */
    uint32_t domain;    /* of scale-up, from 1; or 0 */
    bool is_background; /* added by `background`, and no place for programs */
    bool has_sink;      /* attached, and sent flows that end at its edge */
    struct attachment attach;
    uint64_t mac;
    struct namespace_spec namespace;
    const char *interface; /* or NULL */
    struct host_addresses addresses;
    struct edge_settings edge;
    struct xdp_settings xdp;
    struct pci_settings pci;
    struct nic_settings nic;
    int64_t rate, bottleneck;
    picos delay;
};

struct switch_spec {
    char name[NAME_BYTES];
    struct switch_settings settings;
    uint32_t port_count;
    uint32_t *directions; /* in which its ports send */
};

struct node_id {
    bool is_host;
    uint32_t index;
};

/*
 * Both directions of a link. A host is always ends[0]. Direction `2 * cable + end` is the one that
 * `end` sends on, so `direction ^ 1` is the way back.
 */
struct cable_spec {
    struct node_id ends[2];
    int64_t rate;
    picos delay;
    uint16_t strand;                            /* from 1 if others run beside it; otherwise 0 */
    const struct switch_settings *overrides[2]; /* of an end's own port; or NULL */
};

struct fault_spec {
    struct fault_settings settings;
    const char *link, *switch_name; /* one of them */
    uint32_t *directions, direction_count;
    uint32_t first_slot; /* seeds its directions' chances */
};

static inline const char *fault_site(const struct fault_spec *fault)
{
    return fault->link ? fault->link : fault->switch_name;
}

enum topology_kind {
    TOPOLOGY_STAR,
    TOPOLOGY_GRAPH,
    TOPOLOGY_LEAF_SPINE,
    TOPOLOGY_FAT_TREE,
    TOPOLOGY_RAIL,
};

struct site_settings {
    int64_t count, rate, links;
    picos delay;
};

struct scale_up_settings {
    int64_t size, bandwidth; /* bytes a second; without any, no domains */
    picos latency;
};

struct topology_settings {
    int kind; /* enum topology_kind */
    int64_t hosts, leaves, spines, hosts_per_leaf, links_per_spine, k;
    int64_t servers, rails, servers_per_leaf, nics_per_server;
    bool rail_only, gaps;
    int64_t rate, uplink_rate, bottleneck;
    picos delay, uplink_delay;
    double oversubscription, loss;
    json_t *switches, *links;
    struct scale_up_settings scale_up;
    struct site_settings sites;
};

struct background_settings {
    int64_t fan_in, burst;
    const char *to;
    picos period;
};

struct scenario {
    int64_t version, seed;
    const char *description;
    picos stop, measure_from, series_interval, reconvergence;
    double dilation;
    struct topology_settings topology;
    struct switch_settings switching; /* the default: switches and ports can differ */
    struct nic_settings nic;
    bool names_path_mtu; /* so a port that cannot carry it is refused */
    struct edge_settings edge;
    struct xdp_settings xdp;
    struct pci_settings pci;
    struct background_settings background;
    struct controller_settings controller;
    struct burst_settings microbursts;
    struct live_settings live;
    struct bounds expect;

    uint32_t host_count, switch_count, cable_count, fault_count;
    uint32_t listed_fault_count; /* the others were added in the run */
    uint32_t item_count, flow_count, raw_flow_count;
    uint32_t domain_count, scale_up_flow_count;
    uint32_t job_count;         /* items with a `job_spec` */
    uint32_t listed_flow_count; /* raw or not, but without jobs' connections */
    uint32_t stripe_count;      /* of all flows */
    uint32_t foreground_count;  /* of items */
    bool is_ordered;            /* some item has `after` or `background` */
    struct host_spec *hosts;
    struct switch_spec *switches;
    struct cable_spec *cables;
    struct fault_spec *faults;
    struct fault_spec last_link_loss; /* `topology.loss`, on no link in particular */
    struct route_spec *routes;
    uint32_t route_count;
    struct workload_item *items;
    struct flow_spec *flows, *raw_flows; /* each in the order of the items */

    /* Only while reading. */
    json_t *tier_items, *switch_items, *port_items, *host_items, *fault_items, *workload_items;
    json_t *route_items;
    struct arena arena;
};

/* How many there are, at two to a cable. */
static inline uint32_t scenario_directions(const struct scenario *scenario)
{
    return 2 * scenario->cable_count;
}

/*
 * The scenario keeps nothing of `document`, and reads the files that it names with `load`. Release
 * it even after a failure.
 */
int scenario_read(struct scenario *scenario, json_t *document, const struct loaders *load,
                  struct problem *problem);
void scenario_release(struct scenario *scenario);

/* It has commands, or no workload to end it. */
bool scenario_may_run_programs(const struct scenario *scenario);

struct direction_name {
    char text[2 * NAME_BYTES + 8];
};

/* Such as "h1->s0", or "leaf0->spine1#2" for one of several links side by side. */
struct direction_name scenario_direction_name(const struct scenario *scenario, uint32_t direction);

/* Resolves "a->b" or "a<->b". Returns how many directions that is, or -1. */
int scenario_find_directions(const struct scenario *scenario, const char *text,
                             uint32_t directions[2], struct problem *problem);

static inline struct node_id scenario_sender(const struct scenario *scenario, uint32_t direction)
{
    return scenario->cables[direction / 2].ends[direction % 2];
}

static inline uint32_t scenario_switch_of(const struct scenario *scenario, uint32_t host)
{
    return scenario->cables[scenario->hosts[host].cable].ends[1].index;
}

static inline int64_t scenario_fastest_rate(const struct scenario *scenario)
{
    int64_t fastest = 1;
    for (uint32_t i = 0; i < scenario->cable_count; i++)
        fastest = MAX(fastest, scenario->cables[i].rate);
    return fastest;
}

static inline const char *scenario_node_name(const struct scenario *scenario, struct node_id node)
{
    return node.is_host ? scenario->hosts[node.index].name : scenario->switches[node.index].name;
}

/* Those of the switch port that sends in `direction`, or that faces the host that does. */
static inline const struct switch_settings *scenario_port_settings(const struct scenario *scenario,
                                                                   uint32_t direction)
{
    const struct cable_spec *cable = &scenario->cables[direction / 2];
    uint32_t end = cable->ends[0].is_host ? 1 : direction % 2;
    return cable->overrides[end] ? cable->overrides[end]
                                 : &scenario->switches[cable->ends[end].index].settings;
}

/* Those of the switch port that faces a host, whose classes and pauses the host shares. */
static inline const struct switch_settings *
scenario_access_settings(const struct scenario *scenario, uint32_t host)
{
    return scenario_port_settings(scenario, 2 * scenario->hosts[host].cable);
}

/* The `switch.max_frame` that a path MTU needs. */
static inline int64_t frame_for_path_mtu(int64_t mtu)
{
    return mtu + PATH_MTU_OVERHEAD + ETHERNET_HEADER_BYTES;
}

/* It needs the wall clock. */
static inline bool attachment_is_live(enum attachment_kind kind)
{
    return kind != ATTACH_NONE && kind != ATTACH_PCAP;
}

/* Another party is behind it, with timers of its own, on an interface or socket of its own. */
static inline bool attachment_is_external(enum attachment_kind kind)
{
    return attachment_is_live(kind) && kind != ATTACH_MEMORY;
}
