/* Kernel network interfaces. `socket` is any socket in the interface's namespace. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "core/problem.h"

struct interface_facts {
    int index, mtu;
    bool is_up, is_ethernet, is_tap;
};

/* False if there is no such interface. */
bool interface_look_up(int socket, const char *name, struct interface_facts *facts);

/* Zero if there is no such interface. */
int interface_mtu(int socket, const char *name);

bool interface_has_carrier(int socket, const char *name);

/*
 * A veth pair whose outer end is the user's, and whose inner end lies in a namespace of its own:
 * the machine's stack never answers there, and the pair goes with the process, even on SIGKILL.
 */
struct private_veth {
    struct mnl_socket *netlink; /* in the inner namespace */
    int packet_socket;          /* there too, not yet bound; the caller's to close */
};

#define PRIVATE_VETH_INNER_NAME "fabric"

/* Both ends come up, the outer one with its transmit offloads off. */
int private_veth_create(struct private_veth *veth, const char *name, uint64_t mac, int mtu,
                        int inner_mtu, struct problem *problem);

void private_veth_remove(struct private_veth *veth);
