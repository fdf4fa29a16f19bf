#include "host/namespaces.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/rtnetlink.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/capabilities.h"
#include "host/folder.h"
#include "host/interface.h"
#include "host/local_socket.h"

/* In memory that the child shares with us. */
struct findings {
    struct namespaces all;
    int error;
    struct namespace list[];
};

static int open_netlink(int protocol, uint32_t groups)
{
    struct sockaddr_nl address = {.nl_family = AF_NETLINK, .nl_groups = groups};
    int made = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, protocol);
    if (made >= 0 && bind(made, (struct sockaddr *)&address, sizeof(address))) {
        close(made);
        return -1;
    }
    return made;
}

/* We keep our own IDs there, so that programs and their files see no difference. */
static bool become_owner(int *owner)
{
    uid_t user = geteuid();
    gid_t group = getegid();
    return unshare(CLONE_NEWUSER) == 0 && folder_write(AT_FDCWD, "/proc/self/setgroups", "deny") &&
           folder_write(AT_FDCWD, "/proc/self/uid_map", "%u %u 1", user, user) &&
           folder_write(AT_FDCWD, "/proc/self/gid_map", "%u %u 1", group, group) &&
           (*owner = open("/proc/self/ns/user", O_RDONLY | O_CLOEXEC)) >= 0;
}

/* None of this is essential, and a container may forbid it. */
static void tune(void)
{
    static const struct {
        const char *name;
        int value;
    } settings[] = {
        /* A host sends nothing until a program does. */
        {"ipv6/conf/default/accept_dad", 0},
        {"ipv6/conf/default/router_solicitations", 0},
        /* Its NICs may share a subnet, and each must answer only for itself. */
        {"ipv4/conf/all/arp_ignore", 1},
        {"ipv4/conf/all/arp_announce", 2},
        {"ipv4/conf/all/rp_filter", 0},
        {"ipv4/conf/default/rp_filter", 0},
    };
    int folder = open("/proc/sys/net", O_PATH | O_CLOEXEC);
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        folder_write(folder, settings[i].name, "%d", settings[i].value);
    folder_write(folder, "ipv4/ping_group_range", "%u %u", getegid(), getegid());
    close(folder);
}

static bool visit(struct namespace *namespace)
{
    if (!namespace->path && unshare(CLONE_NEWNET))
        return false;
    namespace->self = open(namespace->path ? namespace->path : "/proc/self/ns/net",
                           O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (namespace->self < 0 || setns(namespace->self, CLONE_NEWNET))
        return false;
    if (!namespace->path)
        tune();
    namespace->diagnostics = open_netlink(NETLINK_SOCK_DIAG, 0);
    return (namespace->netlink = open_netlink(NETLINK_ROUTE, 0)) >= 0 &&
           (namespace->changes = open_netlink(NETLINK_ROUTE, RTMGRP_LINK | RTMGRP_IPV4_IFADDR |
                                                                 RTMGRP_IPV6_IFADDR)) >= 0 &&
           (namespace->path || interface_bring_up(namespace->netlink, "lo"));
}

static bool visit_all(struct namespaces *all)
{
    /* With CAP_SYS_ADMIN alone we could make namespaces, but nothing in them. */
    bool is_privileged = has_capability(CAP_SYS_ADMIN) && has_capability(CAP_NET_ADMIN) &&
                         has_capability(CAP_NET_RAW);
    if ((!is_privileged && !become_owner(&all->owner)) || !interface_enter_silent_namespace())
        return false;
    if ((all->hub_netlink = open_netlink(NETLINK_ROUTE, 0)) < 0 ||
        (all->hub_packets = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0)) < 0)
        return false;
    for (all->failed = 0; all->failed < all->count; all->failed++)
        if (!visit(&all->list[all->failed]))
            return false;
    return true;
}

static int explain(const struct namespaces *all, int error, struct problem *problem)
{
    const char *path = all->failed < all->count ? all->list[all->failed].path : NULL;
    if (!path)
        return FAIL(
            problem, "cannot make a network namespace (%s); %s", strerror(error),
            error == EMFILE
                ? "raise `ulimit -Hn`"
                : "run as root or allow user namespaces; `rocelab doctor programs` says how");
    return FAIL(problem, "cannot enter %s (%s); %s", path, strerror(error),
                error == EPERM || error == EACCES
                    ? "a namespace that exists already needs root"
                    : "name a network namespace, as `ip netns list` and `lsns -t net` show them");
}

int namespaces_open(struct namespaces *namespaces, struct problem *problem)
{
    struct namespace *list = namespaces->list;
    size_t list_bytes = namespaces->count * sizeof(*list);
    for (size_t i = 0; i < namespaces->count; i++)
        list[i] = (struct namespace){list[i].path, -1, -1, -1, -1};
    *namespaces = (struct namespaces){list, namespaces->count, -1, -1, -1, namespaces->count};
    struct findings *findings = mmap(NULL, sizeof(*findings) + list_bytes, PROT_READ | PROT_WRITE,
                                     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (findings == MAP_FAILED)
        return FAIL_NO_MEMORY(problem);
    *findings = (struct findings){*namespaces, ECHILD};
    findings->all.list = memcpy(findings->list, list, list_bytes);

    /* There is no way back from a user namespace, so a child goes, and opens descriptors for us. */
    pid_t child = (pid_t)syscall(SYS_clone, CLONE_FILES | SIGCHLD, NULL, NULL, NULL, NULL);
    if (child == 0) {
        findings->error = visit_all(&findings->all) ? 0 : errno;
        syscall(SYS_exit_group, 0);
    }
    int error = child < 0 ? errno : 0;
    if (!error) {
        waitpid(child, NULL, 0);
        error = findings->error;
    }
    *namespaces = findings->all;
    namespaces->list = memcpy(list, findings->list, list_bytes);
    munmap(findings, sizeof(*findings) + list_bytes);
    return error ? explain(namespaces, error, problem) : 0;
}

void namespaces_close(struct namespaces *namespaces)
{
    if (!namespaces->list)
        return;
    for (const struct namespace *at = namespaces->list; at < namespaces->list + namespaces->count;
         at++)
        enclosures_close(
            &(struct enclosures){{at->self, at->netlink, at->diagnostics, at->changes}, 4});
    enclosures_close(&(struct enclosures){
        {namespaces->owner, namespaces->hub_netlink, namespaces->hub_packets}, 3});
    namespaces->list = NULL;
}
