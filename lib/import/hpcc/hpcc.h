/*
 * The files of HPCC's ns-3 and its relatives: ns3-rdma, ConWeave, ns3-datacenter and SimAI. What a
 * key or a column means is taken from their code, where their manuals differ from it.
 */
#pragma once

#include "core/time.h"
#include "import/lines.h"
#include "scenario/scenario.h"

enum {
    HPCC_MOST_NODES = MAX_HOSTS + MAX_SWITCHES
};

enum hpcc_role {
    HPCC_HOST,
    HPCC_SWITCH,
    HPCC_NVSWITCH,
};

struct hpcc_link {
    int64_t ends[2]; /* a host comes first */
    int64_t rate;
    picos delay;
    double loss;
};

struct hpcc_node {
    enum hpcc_role role;
    struct list links; /* of size_t: places in the fabric's list */
    double nvlink_rate;
};

struct hpcc_flow {
    int64_t from, to, priority, bytes;
    picos start;
};

struct hpcc {
    struct import *import;
    struct lines config_file, topology_file, flow_file, sizes_file;
    json_t *config; /* {key: number}; a map is a list of pairs, and LINK_DOWN a list */
    struct hpcc_node *nodes;
    int64_t node_count;
    struct list links, flows;
    picos epoch; /* the files' time that is the scenario's zero */
};

/* Takes a file that is one of the family's, and refuses any other. */
int hpcc_take_file(struct hpcc *hpcc, struct lines *lines);

/* Writes the topology, the switches and the NICs. There must be a topology, a star at the least. */
int hpcc_write_fabric(struct hpcc *hpcc);
void hpcc_release(struct hpcc *hpcc);

int hpcc_read_topology(struct hpcc *hpcc);

/* A switch round the hosts of the flows, or round `hosts` if there are none. */
int hpcc_assume_star(struct hpcc *hpcc, int64_t hosts, int64_t rate);
int hpcc_write_topology(struct hpcc *hpcc);
json_t *hpcc_list_hosts(const struct hpcc *hpcc);

/* Such as "h1<->s0", with that arrow. */
json_t *hpcc_name_link(const struct hpcc *hpcc, int64_t from, const char *arrow, int64_t to);
const struct hpcc_link *hpcc_find_link(const struct hpcc *hpcc, int64_t from, int64_t to);

static inline struct hpcc_link *hpcc_link_of(const struct hpcc *hpcc, int64_t node, size_t index)
{
    return (struct hpcc_link *)hpcc->links.items + ((size_t *)hpcc->nodes[node].links.items)[index];
}

static inline int64_t hpcc_far_end(const struct hpcc_link *link, int64_t near)
{
    return link->ends[link->ends[0] == near];
}

static inline bool hpcc_is_host(const struct hpcc *hpcc, int64_t node)
{
    return node < hpcc->node_count && hpcc->nodes[node].role == HPCC_HOST &&
           hpcc->nodes[node].links.count;
}

/* The longest idle round trip between two hosts, and the largest window that one takes. */
struct hpcc_reach {
    picos round_trip;
    int64_t window;
};

int hpcc_measure(const struct hpcc *hpcc, struct hpcc_reach *reach);

bool hpcc_is_key(const char *word);
int hpcc_read_config(struct hpcc *hpcc);
int hpcc_write_config(struct hpcc *hpcc);

static inline bool hpcc_has(const struct hpcc *hpcc, const char *key)
{
    return json_object_get(hpcc->config, key);
}

static inline double hpcc_setting(const struct hpcc *hpcc, const char *key, double otherwise)
{
    return hpcc_has(hpcc, key) ? json_number_value(json_object_get(hpcc->config, key)) : otherwise;
}

static inline int64_t hpcc_payload(const struct hpcc *hpcc)
{
    return (int64_t)hpcc_setting(hpcc, "PACKET_PAYLOAD_SIZE", 1000);
}

/* Each of the two has keys that the other lacks. */
static inline bool hpcc_config_is_ns3_rdma(const struct hpcc *hpcc)
{
    return hpcc_has(hpcc, "KMIN") || hpcc_has(hpcc, "BYTE_COUNTER");
}

static inline bool hpcc_config_is_later(const struct hpcc *hpcc)
{
    return hpcc_has(hpcc, "KMIN_MAP") || hpcc_has(hpcc, "CC_MODE");
}

/* After the config, and after the topology if there is a file of that. */
int hpcc_read_flows(struct hpcc *hpcc);
int hpcc_write_workload(struct hpcc *hpcc);
