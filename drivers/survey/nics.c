#include <glob.h>
#include <linux/netlink.h>
#include <rte_config.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "dpdk/pci/device.h"
#include "dpdk/pci/sysfs.h"
#include "host/interface.h"
#include "host/text_file.h"
#include "survey/survey.h"

#define DEVICES "/sys/bus/pci/devices"

/* Nearer to being ready, from the least. */
enum standing {
    NO_NIC,
    WITHOUT_DRIVER,
    IN_USE,
    WITH_KERNEL,
    TAKEN_FROM_KERNEL,
    READY,
};

/* Each lists the devices that it takes, for dpdk-pmdinfo.py. */
static bool has_driver(const char *address)
{
    char wanted[64];
    glob_t drivers = {0};
    bool is_found = false;
    snprintf(wanted, sizeof(wanted), "[%ld, %ld, ",
             strtol(sysfs_read(DEVICES "/%s/vendor", address).text, NULL, 16),
             strtol(sysfs_read(DEVICES "/%s/device", address).text, NULL, 16));
    glob(RTE_EAL_PMD_PATH "/librte_net_*.so.*.*", 0, NULL, &drivers);
    for (size_t i = 0; i < drivers.gl_pathc && !is_found; i++) {
        struct problem unused;
        size_t length;
        char *bytes = text_file_read(drivers.gl_pathv[i], &length, &unused);
        is_found = bytes && memmem(bytes, length, wanted, strlen(wanted));
        free(bytes);
    }
    globfree(&drivers);
    return is_found;
}

static bool is_in_use(const char *interface)
{
    int index = (int)if_nametoindex(interface);
    int netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    bool is_used = index && interface_is_in_use(netlink, index);
    close(netlink);
    return is_used;
}

static enum standing assess(const char *address, struct pci_device *device, struct problem *problem)
{
    if (!has_driver(address))
        return WITHOUT_DRIVER;
    struct sysfs_text interface = sysfs_match(DEVICES "/%s/net/*", address);
    if (!*interface.text)
        interface = sysfs_match(DEVICES "/%s/virtio*/net/*", address);
    if (is_in_use(interface.text)) {
        problem_describe(problem,
                         "this machine uses %s as %s, and would lose it; share it as af_xdp:%s",
                         address, interface.text, interface.text);
        return IN_USE;
    }
    if (pci_device_inspect(device, "", address, geteuid() == 0, problem) == 0)
        return READY;
    struct sysfs_text driver = sysfs_link(DEVICES "/%s/driver", address);
    return strstr(driver.text, "vfio") || strstr(driver.text, "uio") ? TAKEN_FROM_KERNEL
                                                                     : WITH_KERNEL;
}

void survey_nics(struct machine_facts *facts)
{
    glob_t devices = {0};
    enum standing best = NO_NIC;
    glob(DEVICES "/*", 0, NULL, &devices);
    for (size_t i = 0; i < devices.gl_pathc && best != READY; i++) {
        const char *address = basename(devices.gl_pathv[i]);
        struct pci_device device = {0};
        struct problem problem = {""};
        bool is_nic = strncmp(sysfs_read(DEVICES "/%s/class", address).text, "0x02", 4) == 0;
        enum standing standing = is_nic ? assess(address, &device, &problem) : NO_NIC;
        if (standing <= best)
            continue;
        best = standing;
        snprintf(facts->nic.address, sizeof(facts->nic.address), "%s", address);
        facts->nic.lacks_driver = standing == WITHOUT_DRIVER;
        facts->nic.is_connectx = *device.interface;
        facts->trials[USE_PCI].failure = problem;
    }
    globfree(&devices);
}
