/* Kernel network interfaces. `socket` is any socket in the interface's namespace. */
#pragma once

#include <net/if.h>
#include <stdbool.h>
#include <stdint.h>

#include "core/problem.h"

struct interface_facts {
    int index, mtu;
    uint64_t mac;
    bool is_up, is_ethernet, is_tap, is_veth;
};

/* False if there is no such interface. */
bool interface_look_up(int socket, const char *name, struct interface_facts *facts);

/* `command` is one of ethtool's. */
bool interface_ask_driver(int socket, const char *name, void *command);

/* Zero if there is no such interface. */
int interface_mtu(int socket, const char *name);

bool interface_has_carrier(int socket, const char *name);

/*
 * The same, for a caller that keeps asking and `had` that answer last. It may be a second late,
 * but while nothing changes it does not wait for whoever is configuring interfaces.
 */
bool interface_still_has_carrier(int socket, const char *name, bool had);

bool interface_name(int socket, int index, char name[IF_NAMESIZE]);

/* For as long as this process lives. False if another rocelab has that interface of our namespace.
 */
bool interface_claim(int index);

/* In bits a second, as its driver has it; 0 if that does not know. A veth or a tap makes one up. */
int64_t interface_speed(int socket, const char *name);

bool interface_bring_up(int socket, const char *name);
bool interface_take_down(int socket, const char *name);

/* Whether the machine depends on it: it has an address, a master, or a VLAN or the like on it. */
bool interface_is_in_use(int netlink, int index);

/* Whether it leaves checksums and segmentation to hardware. */
bool interface_offloads(int socket, const char *name);
bool interface_set_offloads(int socket, const char *name, bool on);

/* Whether it lifts VLAN tags out of the frames that it receives. */
bool interface_strips_tags(int socket, const char *name);

struct interface_ties {
    int peer;           /* a veth's other end, by its index in its own namespace */
    int peer_namespace; /* that namespace's number; -1 if it is the same */
    bool has_master;
};

/* The number that the socket's namespace has for the one that we are in; -1 if it has none. */
int interface_number_of_here(int netlink);

struct interface_ties interface_ties(int netlink, int index);

/* Moves the thread to a new network namespace, whose interfaces send nothing by themselves. */
bool interface_enter_silent_namespace(void);

struct veth_ends {
    const char *inner, *outer;
    int inner_mtu, outer_mtu;
    uint64_t outer_mac;
    int outer_namespace;
    int inner_index; /* 0 leaves it to the kernel */
};

/* The inner end lies in the netlink socket's namespace. Both are left down. */
bool veth_create(int netlink, const struct veth_ends *ends);
void veth_remove(int netlink, const char *name);

/*
 * A veth pair whose outer end is the user's, and whose inner end lies in a namespace of its own:
 * the machine's stack never answers there, and the pair goes with the process, even on SIGKILL.
 */
struct private_veth {
    bool is_open;
    int netlink;       /* in the inner namespace */
    int packet_socket; /* there too, not yet bound; the caller's to close */
    int chore;         /* the cleaner's */
};

#define PRIVATE_VETH_INNER_NAME "fabric"

/* Both ends come up, the outer one with its transmit offloads off. */
int private_veth_create(struct private_veth *veth, const char *name, uint64_t mac, int mtu,
                        int inner_mtu, struct problem *problem);

void private_veth_remove(struct private_veth *veth);
