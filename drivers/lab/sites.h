/* The places where programs run: a namespace each, with the NICs of one or more modelled hosts. */
#pragma once

#include "lab/runtime.h"
#include "lab/uplink.h"

#define HOSTS_FILE_NAME "hosts"

struct site {
    struct machine machine;
    const struct host_spec *host; /* that it is named after */
    const struct namespace *namespace;
    struct watch changes;
    int chore; /* the cleaner's */
};

struct sites {
    struct verbs *verbs;
    struct namespaces namespaces;
    struct site *list; /* one for each of those */
    struct site **of_host;
    struct uplink *uplinks;
    uint32_t uplink_count;
    struct trunk hub;
    struct arena arena;
};

/* Whether the scenario asks for any, rather than merely allowing them. */
bool sites_are_required(const struct scenario *scenario);

/* Close them even after a failure. */
int sites_open(struct sites *sites, struct verbs *verbs, const struct runtime *runtime,
               struct problem *problem);

/* After verbs_release. */
void sites_close(struct sites *sites);

/* NULL if the host has none. */
static inline struct site *sites_find(const struct sites *sites, uint32_t host)
{
    return sites->of_host ? sites->of_host[host] : NULL;
}

/* Whether a TCP or rdma_cm listener has the port. */
bool site_listens(const struct site *site, uint16_t port);

/* {host: address}, of the hosts that a program can reach and whose address is known. */
json_t *sites_addresses(const struct sites *sites);

/* What their programs and kernels can have under way, known before they are opened. */
struct sites_demand {
    uint32_t longest_frame;
    int64_t bytes, frames; /* in queues, and in batches besides */
};

struct sites_demand sites_demand(const struct scenario *scenario);

/* A hundred times a second, and at the end. */
void sites_count_losses(struct sites *sites);
