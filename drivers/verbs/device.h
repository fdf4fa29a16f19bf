/* A host's NIC as programs see it: an RDMA device with one port, and the addresses of that. */
#pragma once

#include <net/if.h>
#include <netinet/in.h>
#include <rdma/ib_user_verbs.h>

#include "fabric/fabric.h"
#include "host/wall_clock.h"
#include "host/watch.h"
#include "nic/cm/cm.h"
#include "verbs/table.h"

enum {
    GIDS = 16,
    GID_BYTES = 16,
    THE_PORT = 1,
    PORT_COUNTERS = 4,
    LONGEST_TIME_CODE = 31,
};

/* What all the devices of a fabric have in common. */
struct verbs {
    struct fabric *fabric;
    struct watcher *watcher;
    struct wall_clock clock;
    LIST_HEAD(, machine) machines;
    LIST_HEAD(, client) clients;
    LIST_HEAD(, context) contexts;
};

/* A network namespace, and the NICs that its programs share. */
struct machine {
    struct verbs *verbs;
    LIST_ENTRY(machine) peers;
    struct device *devices; /* a list, in order of their numbers */
    int netlink;            /* in the namespace */
    int folder;             /* for its part of sysfs, and the socket */
    struct watch listener;
    bool is_deaf; /* until the next chores, for want of a descriptor */
    struct table cm_ids;
    bool was_entered; /* until then nobody can read its counters */
};

struct gid {
    struct host_address address;
    bool is_set;
};

struct device {
    struct machine *machine;
    struct device *next;
    uint32_t number, host;
    struct nic *nic;
    int interface;
    char interface_name[IF_NAMESIZE];
    uint32_t mtu; /* the largest path MTU that both the NIC and the interface allow */
    struct gid gids[GIDS];
    struct cm cm;
    bool has_cm;
    uint64_t shown[NIC_COUNTERS + PORT_COUNTERS]; /* in sysfs */
    uint64_t overruns;                            /* of completion queues */
};

/* Reads its interface's state and addresses again, and tells programs of any change. */
void device_refresh(struct device *device);

/* -1 if it has no such address. */
int device_find_gid(const struct device *device, const struct host_address *address);

/* The machine's device with that address, or NULL. */
struct device *machine_device_with(const struct machine *machine,
                                   const struct host_address *address);

/* Returns an errno; EINPROGRESS while the kernel asks for a neighbour, unless it is the last try.
 */
int device_path(struct device *device, const struct ib_uverbs_global_route *route, bool is_last_try,
                struct path *path);

/* EVERY_HOST if the fabric has not seen it. */
uint32_t device_host_of(const struct device *device, uint64_t mac);

void gid_of_address(const struct host_address *address, uint8_t gid[GID_BYTES]);
struct host_address address_of_gid(const uint8_t gid[GID_BYTES]);

static inline bool address_is_group(const struct host_address *address)
{
    return address->ipv6 ? address->ip.bytes[0] == 0xff : address->ip.bytes[0] >> 4 == 0xe;
}

/* As in enum ibv_mtu. */
static inline uint8_t code_of_mtu(uint32_t mtu)
{
    return (uint8_t)(__builtin_ctz(mtu) - 7);
}
