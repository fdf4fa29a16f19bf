/* The RoCE that a scenario sends, or may, and the class that a port puts it in. */
#pragma once

#include "core/units.h"
#include "review/keys.h"

struct use {
    uint32_t from, to; /* the same host, unless it is a flow's */
    struct headers headers;
    const struct flow_spec *flow; /* or NULL */
    bool has_dcqcn;
};

/* The flows, the raw flows and then the hosts, each of which may send if `has_programs`. */
struct uses {
    const struct fabric *fabric;
    uint32_t count;
    bool has_programs;
};

struct uses uses_of(const struct fabric *fabric);

/* False for one that sends nothing, or whose marking is not known. */
bool uses_find(const struct uses *uses, uint32_t index, struct use *use);

/* Its item gives a DSCP of its own. */
bool use_names_dscp(const struct use *use);
struct place use_dscp_key(const struct scenario *scenario, const struct use *use);

/* Such as "set nic.dscp to 26, or ": a marking that both ports put in one lossless priority. */
struct phrase use_better_marking(const struct fabric *fabric, const struct use *use,
                                 const struct switch_port *a, const struct switch_port *b);

enum {
    MARKINGS = DSCP_VALUES * (PRIORITIES + 1)
};

/* Below MARKINGS, and the same for frames that no port can tell apart. */
static inline unsigned marking_index(const struct headers *headers)
{
    unsigned tag = headers->layers & LAYER_VLAN ? 1U + (headers->vlan >> 13) : 0;
    return tag * DSCP_VALUES + (headers->tos >> 2);
}

/* Such as "DSCP 26", or "DSCP 26 with PCP 0" where the tag decides. */
struct label name_class(const struct switch_port *port, const struct headers *headers);

static inline const struct switch_port *access_port(const struct fabric *fabric, uint32_t host)
{
    return fabric_switch_port(fabric, 2 * fabric->scenario->hosts[host].cable + 1);
}

/* These three are of frames that come in by the port. They keep that class until they leave. */
static inline unsigned priority_at(const struct switch_port *port, const struct headers *headers)
{
    return classify(&port->settings->classes, headers);
}

static inline bool is_lossless_at(const struct switch_port *port, const struct headers *headers)
{
    return port->lossless >> priority_at(port, headers) & 1;
}

static inline bool goes_by_tag(const struct switch_port *port, const struct headers *headers)
{
    return port->settings->classes.trust == TRUST_PCP && (headers->layers & LAYER_VLAN);
}
