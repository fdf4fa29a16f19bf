/* What af_packet and af_xdp ports both ask of an interface. */
#pragma once

#include "host/interface.h"
#include "host/tap_reader.h"
#include "scenario/scenario.h"

enum {
    TAGGED_HEADER_BYTES = ETHERNET_HEADER_BYTES + VLAN_TAG_BYTES,
    CUSTOMARY_MTU_OVERHEAD = 104,
};

/* Fails unless it is an Ethernet interface that is up, and carries the scenario's path MTU. */
int kernel_port_look_up(int socket, const char *name, const struct scenario *scenario,
                        struct interface_facts *facts, struct problem *problem);

/* Fails if another rocelab has it. */
int kernel_port_claim(const char *name, int index, struct problem *problem);

/* An interface's link. `socket` is in its namespace, and `sent` counts the port's frames. */
struct kernel_link {
    bool has_carrier, is_tap;
    struct tap_reader reader;
    int chore; /* the cleaner's, while we have it down */
};

bool kernel_link_check(struct kernel_link *link, int socket, const char *name, uint64_t sent);
bool kernel_link_is_stalled(struct kernel_link *link, const char *name, uint64_t sent);

/* False if it cannot. A guest would not learn that its tap is down. */
bool kernel_link_set(struct kernel_link *link, int socket, const char *name, bool up);

/* For one in our own namespace, before it is taken down: the cleaner is to bring it up again. */
void kernel_link_entrust(struct kernel_link *link, int index);
