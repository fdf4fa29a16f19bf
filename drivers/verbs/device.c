#include "verbs/device.h"

#include <errno.h>

#include "host/interface.h"
#include "host/ip.h"
#include "verbs/context.h"
#include "verbs/sysfs.h"
#include "wire/bigendian.h"

enum {
    IPV4_IN_GID_AT = 12,
};

static const uint8_t ipv4_gid_prefix[IPV4_IN_GID_AT] = {[10] = 0xff, 0xff};

void gid_of_address(const struct host_address *address, uint8_t gid[GID_BYTES])
{
    size_t start = address->ipv6 ? 0 : IPV4_IN_GID_AT;
    memcpy(gid, ipv4_gid_prefix, start);
    memcpy(gid + start, address->ip.bytes, GID_BYTES - start);
}

struct host_address address_of_gid(const uint8_t gid[GID_BYTES])
{
    struct host_address address = {.ipv6 = memcmp(gid, ipv4_gid_prefix, IPV4_IN_GID_AT) != 0};
    size_t start = address.ipv6 ? 0 : IPV4_IN_GID_AT;
    memcpy(address.ip.bytes, gid + start, GID_BYTES - start);
    return address;
}

int device_find_gid(const struct device *device, const struct host_address *address)
{
    for (int index = 0; index < GIDS; index++)
        if (device->gids[index].is_set && ip_is_same(&device->gids[index].address, address))
            return index;
    return -1;
}

struct device *machine_device_with(const struct machine *machine,
                                   const struct host_address *address)
{
    struct device *device = machine->devices;
    while (device && device_find_gid(device, address) < 0)
        device = device->next;
    return device;
}

static bool is_among(const struct host_address *address, const struct host_address *list, int count)
{
    for (int i = 0; i < count; i++)
        if (ip_is_same(address, &list[i]))
            return true;
    return false;
}

/* An address keeps its index for as long as it lasts. Returns whether anything changed. */
static bool update_gids(struct device *device)
{
    struct host_address wanted[GIDS] = {{.ip = {{0xfe, 0x80}}, .ipv6 = true}};
    store64(wanted[0].ip.bytes + 8, guid_of_mac(device->nic->port.mac));
    int count = 1 + MAX(ip_list_addresses(device->machine->netlink, device->interface, wanted + 1,
                                          GIDS - 1),
                        0);
    bool has_changed = false;
    for (struct gid *gid = device->gids; gid < device->gids + GIDS; gid++) {
        if (gid->is_set && !is_among(&gid->address, wanted, count)) {
            *gid = (struct gid){0};
            has_changed = true;
        }
    }
    struct gid *vacant = device->gids;
    for (int i = 0; i < count; i++) {
        if (device_find_gid(device, &wanted[i]) >= 0)
            continue;
        while (vacant->is_set)
            vacant++;
        *vacant = (struct gid){wanted[i], true};
        has_changed = true;
    }
    return has_changed;
}

void device_refresh(struct device *device)
{
    struct nic *nic = device->nic;
    int netlink = device->machine->netlink;
    struct interface_facts facts = {0};
    if (interface_name(netlink, device->interface, device->interface_name))
        interface_look_up(netlink, device->interface_name, &facts);
    device->mtu = (uint32_t)nic->settings->mtu;
    while (device->mtu > SMALLEST_PATH_MTU && device->mtu + PATH_MTU_OVERHEAD > (uint32_t)facts.mtu)
        device->mtu /= 2;
    bool has_flipped = nic->is_down == facts.is_up;
    bool has_new_gids = update_gids(device);
    nic->is_down = !facts.is_up;
    sysfs_show_port(device);
    if (has_flipped)
        contexts_announce(device, facts.is_up ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR);
    if (has_new_gids)
        contexts_announce(device, IBV_EVENT_GID_CHANGE);
}

uint32_t device_host_of(const struct device *device, uint64_t mac)
{
    const struct mac_table *macs = &device->machine->verbs->fabric->commons.macs;
    const struct mac_entry *recent = macs->entries;
    return mac_table_find(macs, mac, &recent);
}

/* The fabric's own hosts need no ARP, whose loss would cost a second. */
static bool find_mac(const struct device *device, const struct host_address *address, uint64_t *mac)
{
    const struct machine *ours = device->machine;
    struct ip_route route;
    if (address_is_group(address)) {
        *mac = multicast_mac(&address->ip, address->ipv6);
        return true;
    }
    for (const struct machine *machine = LIST_FIRST(&ours->verbs->machines); machine;
         machine = LIST_NEXT(machine, peers)) {
        const struct device *owner = machine_device_with(machine, address);
        if (owner) {
            *mac = owner->nic->port.mac;
            return true;
        }
    }
    if (!ip_route_to(ours->netlink, address, device->interface, &route))
        return false;
    bool is_known = ip_neighbour(ours->netlink, device->interface, &route.next_hop, mac);
    errno = EINPROGRESS;
    return is_known;
}

int device_path(struct device *device, const struct ib_uverbs_global_route *route, bool is_last_try,
                struct path *path)
{
    static const uint8_t no_gid[GID_BYTES];
    struct host_address destination = address_of_gid(route->dgid);
    uint64_t mac;
    if (route->sgid_index >= GIDS || memcmp(route->dgid, no_gid, GID_BYTES) == 0)
        return EINVAL;
    const struct gid *source = &device->gids[route->sgid_index];
    if (!source->is_set)
        return ENODATA;
    if (source->address.ipv6 != destination.ipv6)
        return EINVAL;
    if (!find_mac(device, &destination, &mac))
        return errno == EINPROGRESS && is_last_try ? ETIMEDOUT : errno;
    int64_t dscp = route->traffic_class ? route->traffic_class >> 2 : device->nic->settings->dscp;
    *path = (struct path){.host = device_host_of(device, mac),
                          .mac = mac,
                          .source = source->address.ip,
                          .destination = destination.ip,
                          .ipv6 = destination.ipv6,
                          .tos = (uint8_t)(dscp << 2 | ECN_ECT0),
                          .ttl = route->hop_limit,
                          .flow_label = route->flow_label};
    return 0;
}
