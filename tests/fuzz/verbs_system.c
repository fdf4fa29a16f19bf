/*
 * The machines. The functions here that the server knows from elsewhere take the place of those, so
 * that no script reaches a process's memory, netlink or sysfs.
 */
#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

#include "host/folder.h"
#include "host/interface.h"
#include "host/ip.h"
#include "verbs.h"
#include "verbs/server.h"
#include "verbs/sysfs.h"

/* An interface's index holds its host's number and its state, so there is nothing to remember. */
static int index_of(uint32_t host, unsigned state)
{
    return (int)((host + 1) * INTERFACE_STATES + state);
}

struct host_address system_address(uint32_t host, bool ipv6)
{
    uint8_t last = (uint8_t)(host + 1);
    return ipv6 ? (struct host_address){{{0x20, 1, 0, 2, [15] = last}}, true}
                : (struct host_address){{{198, 18, 0, last}}};
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, misc-unused-parameters) */
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* As where ptrace is forbidden. The server then uses the file that the program gave it. */
ssize_t process_vm_readv(pid_t process, const struct iovec *ours, unsigned long our_count,
                         const struct iovec *theirs, unsigned long their_count, unsigned long flags)
{
    errno = EPERM;
    return -1;
}

extern typeof(process_vm_readv) process_vm_writev __attribute__((alias("process_vm_readv")));

bool interface_name(int socket, int index, char name[IF_NAMESIZE])
{
    return snprintf(name, IF_NAMESIZE, "%s", index & INTERFACE_DOWN ? "down" : "up") > 0;
}

bool interface_look_up(int socket, const char *name, struct interface_facts *facts)
{
    *facts = (struct interface_facts){.mtu = 1500, .is_up = strcmp(name, "up") == 0};
    return true;
}

int ip_list_addresses(int netlink, int interface, struct host_address *addresses, int room)
{
    int count = 0;
    for (int ipv6 = 0; ipv6 <= 1; ipv6++)
        if (!(interface & INTERFACE_WITHOUT_IPV4 << ipv6))
            addresses[count++] = system_address((uint32_t)interface / INTERFACE_STATES - 1, ipv6);
    return count;
}

/* Only the hosts' subnets can be reached. */
bool ip_route_to(int netlink, const struct host_address *destination, int interface,
                 struct ip_route *route)
{
    uint32_t host = ~(uint32_t)netlink;
    *route = (struct ip_route){interface ? interface : index_of(host, 0),
                               system_address(host, destination->ipv6), *destination};
    errno = ENETUNREACH;
    return destination->ip.bytes[0] == route->source.ip.bytes[0];
}

bool ip_neighbour(int netlink, int interface, const struct host_address *address, uint64_t *mac)
{
    struct host_address known = system_address(HOSTS, address->ipv6);
    *mac = RIG_MAC(HOSTS);
    return ip_is_same(address, &known);
}

bool sysfs_create(const struct device *device)
{
    return true;
}

void sysfs_show_port(const struct device *device)
{
}

void sysfs_show_counters(struct device *device)
{
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name, misc-unused-parameters) */

void system_set_interface(struct device *device, unsigned state)
{
    device->interface = index_of(device->host, state % INTERFACE_STATES);
    device_refresh(device);
}

void system_start(struct world *world)
{
    struct fabric *fabric = &world->stage.rig->fabric;
    world->watcher.descriptor = epoll_create1(EPOLL_CLOEXEC);
    world->verbs = (struct verbs){fabric, &world->watcher};
    for (uint32_t host = 0; host < HOSTS; host++) {
        struct machine *machine = &world->machines[host / 2];
        world->devices[host] = (struct device){machine, .number = host % 2, .host = host,
                                               .nic = &fabric->hosts[host].modelled->nic,
                                               .interface = index_of(host, 0)};
        *(host % 2 ? &machine->devices->next : &machine->devices) = &world->devices[host];
    }
    for (struct machine *machine = world->machines; machine < world->machines + MACHINES;
         machine++) {
        uint32_t host = machine->devices->host;
        machine->netlink = (int)~host; /* no descriptor's number */
        machine->folder = folder_make(world->stage.folder, fabric->scenario->hosts[host].name);
        REQUIRE(verbs_add_machine(&world->verbs, machine));
    }
    /* They were seeded by the time of day. */
    for (uint32_t host = 0; host < HOSTS; host++) {
        world->devices[host].cm.random = (struct random){host};
        world->devices[host].cm.latest_id = host << 16;
    }
}

void system_stop(struct world *world)
{
    verbs_release(&world->verbs, stage_time(&world->stage));
    for (int i = 0; i < MACHINES; i++)
        close(world->machines[i].folder);
    close(world->watcher.descriptor);
}
