/* The interface by which a host's kernel reaches its NIC, for all that is not RDMA. */
#pragma once

#include "host/namespaces.h"
#include "host/packet_ring.h"
#include "nic/system_stack.h"
#include "verbs/device.h"

/* A packet socket on the far ends of some hosts' veths. */
struct trunk {
    struct watch socket;
    struct packet_ring ring;
    uint32_t max_frame;
    struct uplink *uplinks; /* a list */
};

struct uplink {
    struct device device;
    struct system_stack system;
    struct trunk *trunk;
    struct uplink *next; /* on that */
    int far_end;
    const struct mac_entry *recent_source, *recent_destination;
    bool is_guest;     /* we made it, in a namespace that will outlive us */
    bool had_offloads; /* we took it over, and turned them off */
    struct host_addresses added;
    int chore;            /* the cleaner's */
    struct trunk its_own; /* if we took it over */
};

/* Makes the interface or takes it over. All of `device` up to `nic` is set, and the machine's
 * netlink. */
int uplink_open(struct uplink *uplink, const struct namespace *namespace, struct trunk *hub,
                int hub_netlink, struct problem *problem);

/* Even after a failure. */
void uplink_close(struct uplink *uplink);
