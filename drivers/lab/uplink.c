/* Makes a host's interface, or takes over one that exists. */
#include "lab/uplink.h"

#include <errno.h>
#include <linux/netlink.h>
#include <unistd.h>

#include "host/cleaner.h"
#include "host/interface.h"
#include "host/ip.h"
#include "lab/trunk.h"

enum {
    CUSTOMARY_MTU = 4200, /* for path MTU 4096 */
    /* Where a veth's ends have one index, the kernel may take a second to mark them as running. */
    FIRST_HUB_INDEX = 1000000,
};

static struct fabric *fabric_of(const struct uplink *uplink)
{
    return uplink->device.machine->verbs->fabric;
}

static const struct host_spec *spec_of(const struct uplink *uplink)
{
    return &fabric_of(uplink)->scenario->hosts[uplink->device.host];
}

/* What we did to a namespace that is not ours. */
struct traces {
    char name[IF_NAMESIZE];
    int interface;
    bool is_guest, had_offloads;
    struct host_addresses added;
};

static struct traces traces_of(const struct uplink *uplink)
{
    struct traces traces = {.interface = uplink->device.interface,
                            .is_guest = uplink->is_guest,
                            .had_offloads = uplink->had_offloads};
    memcpy(traces.name, uplink->device.interface_name, IF_NAMESIZE);
    if (uplink->trunk == &uplink->its_own)
        traces.added = uplink->added;
    return traces;
}

static void remove_traces(const void *facts, int netlink)
{
    const struct traces *traces = facts;
    /* It would go with the hub's namespace too, but only some time after we had. */
    if (traces->is_guest)
        veth_remove(netlink, traces->name);
    for (uint32_t i = 0; i < traces->added.count; i++)
        ip_remove_address(netlink, traces->interface, &traces->added.list[i]);
    if (traces->had_offloads)
        interface_set_offloads(netlink, traces->name, true);
}

static void entrust_traces(struct uplink *uplink)
{
    struct traces traces = traces_of(uplink);
    int earlier = uplink->chore;
    uplink->chore = cleaner_add((struct chore){.undo = remove_traces}, &traces, sizeof(traces),
                                uplink->device.machine->netlink);
    cleaner_forget(&earlier);
}

static int add_addresses(struct uplink *uplink, struct problem *problem)
{
    const struct device *device = &uplink->device;
    struct host_addresses addresses =
        namespaces_addresses_of(fabric_of(uplink)->scenario, device->host);
    for (const struct host_address *at = addresses.list; at < addresses.list + addresses.count;
         at++) {
        if (ip_add_address(device->machine->netlink, device->interface, at))
            uplink->added.list[uplink->added.count++] = *at;
        /* The IPv6 address that nobody asked for is left out where there is no IPv6. */
        else if (errno != EEXIST && (!at->ipv6 || spec_of(uplink)->addresses.count))
            return FAIL(problem, "cannot give %s the address %s (%s); choose another `address`",
                        device->interface_name, ip_text_of(at).text, strerror(errno));
    }
    return 0;
}

/* A kernel without policy routing leaves all IP traffic to the first NIC, which still works. */
static void keep_apart(const struct uplink *uplink)
{
    const struct device *device = &uplink->device;
    const struct machine *machine = device->machine;
    bool is_routed = true;
    for (uint32_t i = 0; i < uplink->added.count; i++)
        is_routed &=
            ip_route_by_source(machine->netlink, device->interface, &uplink->added.list[i]);
    if (is_routed && ip_filter_arp(machine->netlink, device->interface))
        ip_filter_arp(machine->netlink, machine->devices->interface);
}

static int create(struct uplink *uplink, const struct namespace *namespace, struct trunk *hub,
                  int hub_netlink, struct problem *problem)
{
    struct device *device = &uplink->device;
    const struct host_spec *spec = spec_of(uplink);
    const char *name = device->interface_name;
    int largest_mtu = MAX((int)hub->max_frame - ETHERNET_HEADER_BYTES, ETH_MIN_MTU);
    int wanted_mtu = MAX((int)spec->nic.mtu + CUSTOMARY_MTU - LARGEST_PATH_MTU, ETH_DATA_LEN);
    struct veth_ends ends = {spec->name, name,           largest_mtu, MIN(wanted_mtu, largest_mtu),
                             spec->mac,  namespace->self};
    ends.inner_index = FIRST_HUB_INDEX + (int)device->host;
    struct interface_facts near;
    struct interface_facts far;
    bool is_made = veth_create(hub_netlink, &ends);
    uplink->is_guest = is_made && namespace->path;
    if (uplink->is_guest)
        entrust_traces(uplink);
    if (!is_made || !interface_look_up(namespace->netlink, name, &near) ||
        !interface_look_up(hub_netlink, spec->name, &far) ||
        !interface_set_offloads(namespace->netlink, name, false) ||
        !interface_bring_up(hub_netlink, spec->name) ||
        !interface_bring_up(namespace->netlink, name))
        return FAIL(problem, "cannot create interface %s (%s); %s", name, strerror(errno),
                    errno == EEXIST ? "give each NIC of a namespace its own `interface`"
                                    : "check that the kernel has veth");
    device->interface = near.index;
    trunk_add(hub, uplink, far.index);
    if (add_addresses(uplink, problem))
        return -1;
    if (device->number && !namespace->path)
        keep_apart(uplink);
    return 0;
}

/* `here` is a netlink socket in our own namespace. */
static int check_far_end(const char *name, const struct interface_facts *near, int far_index,
                         int here, struct problem *problem)
{
    char far_name[IF_NAMESIZE];
    struct interface_ties ties = interface_ties(here, far_index);
    if (!near->is_veth || !interface_name(here, far_index, far_name) || ties.peer != near->index)
        return FAIL(problem,
                    "%s exists, and is not a veth whose other end is in rocelab's own namespace; "
                    "move that end here, or name a new `interface`",
                    name);
    if (ties.has_master)
        return FAIL(problem,
                    "%s's other end is in a bridge, which would carry its frames past the fabric; "
                    "run `ip link set %s nomaster`",
                    name, far_name);
    if (!interface_claim(far_index))
        return FAIL(problem, "another rocelab, or another host, has %s; give each its own",
                    far_name);
    interface_bring_up(here, far_name);
    return 0;
}

static int take_over(struct uplink *uplink, const struct interface_facts *near,
                     struct problem *problem)
{
    struct device *device = &uplink->device;
    struct fabric *fabric = fabric_of(uplink);
    const char *name = device->interface_name;
    int netlink = device->machine->netlink;
    struct interface_ties ties = interface_ties(netlink, near->index);
    int far_end = ties.peer_namespace == interface_number_of_here(netlink) ? ties.peer : 0;
    int here = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    int status = check_far_end(name, near, far_end, here, problem);
    close(here);
    uplink->its_own.max_frame = (uint32_t)MIN(near->mtu + ETHERNET_HEADER_BYTES + VLAN_TAG_BYTES,
                                              fabric->scenario->switching.max_frame);
    if (status || trunk_open(&uplink->its_own, device->machine->verbs,
                             socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0), far_end, problem))
        return -1;
    uplink->had_offloads = interface_offloads(netlink, name);
    entrust_traces(uplink);
    if (!interface_set_offloads(netlink, name, false) || !interface_bring_up(netlink, name))
        return FAIL(problem, "cannot prepare %s (%s); run as root", name, strerror(errno));
    device->interface = near->index;
    device->nic->port.mac = near->mac;
    mac_table_put(&fabric->commons.macs, near->mac, device->host, true);
    trunk_add(&uplink->its_own, uplink, far_end);
    status = spec_of(uplink)->addresses.count ? add_addresses(uplink, problem) : 0;
    entrust_traces(uplink);
    return status;
}

int uplink_open(struct uplink *uplink, const struct namespace *namespace, struct trunk *hub,
                int hub_netlink, struct problem *problem)
{
    struct device *device = &uplink->device;
    const char *given = spec_of(uplink)->interface;
    struct interface_facts existing;
    if (given)
        snprintf(device->interface_name, IF_NAMESIZE, "%s", given);
    else
        snprintf(device->interface_name, IF_NAMESIZE, "%s%u", namespace->path ? "roce" : "eth",
                 device->number);
    return given && namespace->path && interface_look_up(namespace->netlink, given, &existing)
               ? take_over(uplink, &existing, problem)
               : create(uplink, namespace, hub, hub_netlink, problem);
}

void uplink_close(struct uplink *uplink)
{
    struct device *device = &uplink->device;
    struct traces traces = traces_of(uplink);
    remove_traces(&traces, device->machine->netlink);
    cleaner_forget(&uplink->chore);
    trunk_close(&uplink->its_own);
    if (device->nic)
        device->nic->system = NULL;
}
