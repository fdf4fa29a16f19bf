#include "survey/rehearsal.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/if_ether.h>
#include <linux/netlink.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <unistd.h>

#include "xdp/sender.h"
#include "xdp/steering.h"

enum {
    DEFAULT_RING = 4096
};

int rehearsal_check_network(struct problem *problem)
{
    int packets = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
    return packets < 0 ? FAIL(problem, "cannot open a packet socket (%s)", strerror(errno))
                       : close(packets);
}

bool rehearsal_make_interface(void)
{
    if (!interface_enter_silent_namespace())
        return false;
    int netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    struct veth_ends ends = {REHEARSAL_INTERFACE,
                             "host",
                             ETH_DATA_LEN,
                             ETH_DATA_LEN,
                             UINT64_C(0x020000000001),
                             open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC)};
    return veth_create(netlink, &ends) && interface_bring_up(netlink, ends.inner) &&
           interface_bring_up(netlink, ends.outer);
}

/* Each fails in any case, and has done all else if it gets as far as missing the interface. */
int rehearsal_try_xdp(struct problem *problem)
{
    const struct netdev none = {.queues = 1};
    struct steering steering = {0};
    struct queue queue;
    struct problem unused;
    steering_attach(&steering, &none, &unused);
    if (steering.native_error != EINVAL)
        return FAIL(problem, "cannot load an XDP program (%s); use af_packet",
                    strerror(steering.native_error));
    queue_open(&queue, &none, (struct queue_shape){0, DEFAULT_RING, SENDER_CHUNKS});
    if (errno != ENODEV)
        return FAIL(problem, "cannot open an AF_XDP socket (%s); use af_packet", strerror(errno));
    return 0;
}

int rehearsal_enter_lab(struct problem *problem)
{
    if (access("/run", W_OK))
        return FAIL(problem, "cannot write in /run (%s); mount a tmpfs there", strerror(errno));
    if (unshare(CLONE_NEWNET | CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
        mount("rocelab", "/run", "tmpfs", 0, NULL))
        return FAIL(problem, "cannot make namespaces (%s)", strerror(errno));
    return 0;
}

int rehearsal_run_shell(const char *line, struct problem *problem)
{
    char script[512];
    char said[256] = "it failed without a word";
    snprintf(script, sizeof(script), "exec 2>&1; %s", line);
    FILE *output = popen(script, "re"); /* NOLINT(cert-env33-c): the lines are our own */
    if (!output)
        return FAIL(problem, "cannot start a shell (%s)", strerror(errno));
    for (bool speaks = fgets(said, sizeof(said), output); speaks;)
        speaks = fgetc(output) != EOF;
    return pclose(output) ? FAIL(problem, "%.*s", (int)strcspn(said, "\n"), said) : 0;
}
