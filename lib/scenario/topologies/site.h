/* What a topology's builder works with. It lays out one site, and may be called for several. */
#pragma once

#include "scenario/scenario.h"

struct site_size {
    int64_t hosts, switches, cables;
    int64_t top_switches; /* the last of its switches, which a border joins */
};

struct site {
    struct scenario *scenario;
    struct reader *reader;
    uint32_t number;
};

struct topology_type {
    /* Checks and completes the settings, and says how much room a site needs. */
    int (*measure)(struct topology_settings *topology, struct site_size *size,
                   struct problem *problem);
    int (*build)(const struct site *site);
};

extern const struct topology_type star_topology, graph_topology, leaf_spine_topology,
    fat_tree_topology, rail_topology;

/* Named `tier` and a number, which counts on from earlier sites. Returns the first one's index. */
uint32_t site_add_switches(const struct site *site, const char *tier, int64_t count);

/* The cable's first end may be a host, which it then creates. */
void site_add_cable(struct scenario *scenario, struct cable_spec cable);

/* Gives a host another place in the list. It keeps its name and its link. */
void site_move_host(struct scenario *scenario, uint32_t from, uint32_t to);

/* `count` such cables side by side, between two switches. */
void site_add_bundle(struct scenario *scenario, struct cable_spec cable, int64_t count);

/* The next host in order, on a link of the topology's rate and delay. */
struct host_spec *site_add_host(struct scenario *scenario, uint32_t its_switch);

void site_add_uplinks(struct scenario *scenario, uint32_t lower, uint32_t upper, int64_t count);

/* Settles `uplink_rate` for leaves with that many hosts and uplinks. */
int site_settle_uplinks(struct topology_settings *topology, int64_t hosts, int64_t uplinks,
                        struct problem *problem);
