#include "verbs/sysfs.h"

#include <stdio.h>
#include <unistd.h>

#include "host/folder.h"
#include "verbs/link_speed.h"
#include "wire/bigendian.h"

/* The name makes libibverbs choose the rxe provider, whose queues are ours to serve. */
#define DEVICE "infiniband/rxe%u"
#define PORT DEVICE "/ports/1"

enum {
    RXE_ABI_VERSION = 2,
    COUNTER_LIFESPAN_MILLISECONDS = 10,
};

static const char *const port_counter_names[PORT_COUNTERS] = {"port_xmit_data", "port_xmit_packets",
                                                              "port_rcv_data", "port_rcv_packets"};

/* `path` takes the device's number. */
#define FOLDER(device, path)                                  \
    ({                                                        \
        char name[64];                                        \
        snprintf(name, sizeof(name), path, (device)->number); \
        folder_make((device)->machine->folder, name);         \
    })

/* In groups of four digits. */
static bool write_hexadecimal(int folder, const char *name, const uint8_t *bytes, size_t length)
{
    char text[5 * GID_BYTES / 2 + 1];
    for (size_t group = 0; group < length / 2; group++)
        snprintf(text + 5 * group, sizeof(text) - 5 * group, ":%04x", load16(bytes + 2 * group));
    return folder_write(folder, name, "%s\n", text + 1);
}

static bool describe_node(const struct device *device)
{
    int classes = folder_make(device->machine->folder, "infiniband_verbs");
    int node = FOLDER(device, "infiniband_verbs/uverbs%u");
    bool written = folder_write(classes, "abi_version", "%d\n", IB_USER_VERBS_ABI_VERSION) &&
                   folder_write(node, "abi_version", "%d\n", RXE_ABI_VERSION) &&
                   folder_write(node, "ibdev", "rxe%u\n", device->number) &&
                   folder_write(node, "dev", "1:3\n"); /* the shim's stand-in, /dev/null */
    close(classes);
    close(node);
    return written;
}

static bool describe_device(const struct device *device)
{
    const struct scenario *scenario = device->machine->verbs->fabric->scenario;
    uint8_t guid[sizeof(uint64_t)];
    store64(guid, guid_of_mac(device->nic->port.mac));
    int folder = FOLDER(device, DEVICE);
    bool written =
        folder_write(folder, "node_type", "1: CA\n") &&
        folder_write(folder, "node_desc", "rocelab %s\n", scenario->hosts[device->host].name) &&
        folder_write(folder, "fw_ver", "0.0.0\n") &&
        write_hexadecimal(folder, "node_guid", guid, sizeof(guid)) &&
        write_hexadecimal(folder, "sys_image_guid", guid, sizeof(guid));
    close(folder);
    return written;
}

static bool describe_port(const struct device *device)
{
    struct link_speed speed = link_speed_nearest(device->nic->port.link.rate);
    int port = FOLDER(device, PORT);
    int keys = folder_make(port, "pkeys");
    int own = folder_make(port, "hw_counters");
    int common = folder_make(port, "counters");
    bool written =
        folder_write(port, "rate", "%g Gb/sec (%uX %s)\n",
                     (double)device->nic->port.link.rate / 1e9, speed.lanes, speed.name) &&
        folder_write(port, "link_layer", "Ethernet\n") && folder_write(port, "lid", "0x0\n") &&
        folder_write(port, "sm_lid", "0x0\n") &&
        folder_write(keys, "0", "%#x\n", DEFAULT_PARTITION_KEY) &&
        folder_write(own, "lifespan", "%d\n", COUNTER_LIFESPAN_MILLISECONDS);
    for (int counter = 0; written && counter < NIC_COUNTERS; counter++)
        written = folder_write(own, nic_counter_descriptions[counter].name, "0\n");
    for (int counter = 0; written && counter < PORT_COUNTERS; counter++)
        written = folder_write(common, port_counter_names[counter], "0\n");
    close(port);
    close(keys);
    close(own);
    close(common);
    return written;
}

bool sysfs_create(const struct device *device)
{
    return describe_node(device) && describe_device(device) && describe_port(device);
}

static void show_gids(const struct device *device, int port)
{
    int gids = folder_make(port, "gids");
    int types = folder_make(port, "gid_attrs/types");
    int interfaces = folder_make(port, "gid_attrs/ndevs");
    for (int index = 0; index < GIDS; index++) {
        const struct gid *gid = &device->gids[index];
        uint8_t bytes[GID_BYTES] = {0};
        char name[16];
        snprintf(name, sizeof(name), "%d", index);
        if (gid->is_set)
            gid_of_address(&gid->address, bytes);
        write_hexadecimal(gids, name, bytes, sizeof(bytes));
        /* Even of an empty entry, or libibverbs could not list the table. */
        folder_write(types, name, "RoCE v2\n");
        folder_write(interfaces, name, "%s%s", gid->is_set ? device->interface_name : "",
                     gid->is_set ? "\n" : "");
    }
    close(gids);
    close(types);
    close(interfaces);
}

void sysfs_show_port(const struct device *device)
{
    int port = FOLDER(device, PORT);
    int parent = FOLDER(device, DEVICE "/device");
    folder_write(port, "state", device->nic->is_down ? "1: DOWN\n" : "4: ACTIVE\n");
    folder_write(port, "phys_state", device->nic->is_down ? "3: Disabled\n" : "5: LinkUp\n");
    show_gids(device, port);
    char interface[sizeof("net/") + IF_NAMESIZE];
    snprintf(interface, sizeof(interface), "net/%s", device->interface_name);
    if (faccessat(parent, interface, F_OK, 0)) {
        folder_remove(parent, "net");
        close(folder_make(parent, interface));
    }
    close(parent);
    close(port);
}

static void show_counter(struct device *device, int index, uint64_t value)
{
    char path[128];
    if (device->shown[index] == value)
        return;
    snprintf(path, sizeof(path), PORT "/%s/%s", device->number,
             index < NIC_COUNTERS ? "hw_counters" : "counters",
             index < NIC_COUNTERS ? nic_counter_descriptions[index].name
                                  : port_counter_names[index - NIC_COUNTERS]);
    if (folder_write(device->machine->folder, path, "%lu\n", value))
        device->shown[index] = value;
}

/* InfiniBand counts data in words of four bytes. */
static uint64_t words_on(const struct link *link)
{
    return (link->bytes - link->frames * ETHERNET_GAP_BYTES) / 4;
}

void sysfs_show_counters(struct device *device)
{
    const struct port *port = &device->nic->port;
    const struct link *in = &device->machine->verbs->fabric->senders[port->direction ^ 1]->link;
    uint64_t of_port[PORT_COUNTERS] = {words_on(&port->link), port->link.frames, words_on(in),
                                       in->frames};
    for (int counter = 0; counter < NIC_COUNTERS; counter++)
        show_counter(device, counter, device->nic->counters[counter]);
    for (int counter = 0; counter < PORT_COUNTERS; counter++)
        show_counter(device, NIC_COUNTERS + counter, of_port[counter]);
}
