#include "dpdk/kernel_port.h"

#include <sys/socket.h>

#include "host/cleaner.h"

int kernel_port_look_up(int socket, const char *name, const struct scenario *scenario,
                        struct interface_facts *facts, struct problem *problem)
{
    if (!interface_look_up(socket, name, facts))
        return FAIL(problem,
                    "there is no interface \"%s\"; `ip link` lists those of this "
                    "namespace, and tap:NAME creates one",
                    name);
    if (!facts->is_ethernet)
        return FAIL(problem, "%s is not an Ethernet interface; use a veth, a tap or a NIC", name);
    if (!facts->is_up)
        return FAIL(problem, "%s is down; run `ip link set %s up`", name, name);
    if (scenario->names_path_mtu && facts->mtu < scenario->nic.mtu + PATH_MTU_OVERHEAD)
        return FAIL(problem,
                    "%s has MTU %d, too small for path MTU %ld; run `ip link set %s mtu %ld`, and "
                    "the same at its other end, or lower nic.mtu",
                    name, facts->mtu, scenario->nic.mtu, name,
                    scenario->nic.mtu + CUSTOMARY_MTU_OVERHEAD);
    return 0;
}

int kernel_port_claim(const char *name, int index, struct problem *problem)
{
    if (interface_claim(index))
        return 0;
    return FAIL(problem,
                "another rocelab is attached to %s; stop it first, or frames would cross twice",
                name);
}

bool kernel_link_check(struct kernel_link *link, int socket, const char *name, uint64_t sent)
{
    link->has_carrier = interface_still_has_carrier(socket, name, link->has_carrier);
    if (!link->has_carrier)
        link->reader = (struct tap_reader){.given = sent};
    return link->has_carrier;
}

bool kernel_link_is_stalled(struct kernel_link *link, const char *name, uint64_t sent)
{
    return link->is_tap && tap_reader_has_stopped(&link->reader, name, sent);
}

bool kernel_link_set(struct kernel_link *link, int socket, const char *name, bool up)
{
    bool done =
        up ? interface_bring_up(socket, name) : !link->is_tap && interface_take_down(socket, name);
    if (up || !done)
        cleaner_forget(&link->chore);
    link->has_carrier = interface_has_carrier(socket, name);
    return done;
}

static void bring_up(const void *index, int descriptor)
{
    (void)descriptor;
    char name[IF_NAMESIZE];
    int control = socket(AF_UNIX, SOCK_DGRAM, 0);
    if (interface_name(control, *(const int *)index, name))
        interface_bring_up(control, name);
}

void kernel_link_entrust(struct kernel_link *link, int index)
{
    link->chore =
        cleaner_add((struct chore){.undo = bring_up}, &index, sizeof(index), NO_DESCRIPTOR);
}
