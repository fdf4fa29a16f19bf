#include "doctor/causes.h"

#include <errno.h>

#define MANUAL "doc/privileges.md"
#define AS_ROOT "; or run as root"

const struct tool_description tool_descriptions[TOOLS] = {
    [TOOL_BUFFER_POOL] = {"librte_mempool_stack.so", "librte-mempool-stack23"},
    [TOOL_VHOST] = {"librte_net_vhost.so", "librte-net-vhost23"},
    [TOOL_MEMIF] = {"librte_net_memif.so", "librte-net-memif23"},
    [TOOL_PROVIDER] = {"/etc/libibverbs.d/rxe.driver", "ibverbs-providers"},
    [TOOL_PINGPONG] = {"ibv_rc_pingpong", "ibverbs-utils"},
    [TOOL_MPIRUN] = {"mpirun", "openmpi-bin"},
    [TOOL_IP] = {"ip", "iproute2"},
    [TOOL_ETHTOOL] = {"ethtool", "ethtool"},
    [TOOL_QEMU] = {"qemu-system-x86_64", "qemu-system-x86"},
    [TOOL_BUSYBOX] = {"/bin/busybox", "busybox-static"},
    [TOOL_CPIO] = {"cpio", "cpio"},
    [TOOL_MODPROBE] = {"modprobe", "kmod"},
    [TOOL_XZ] = {"xz", "xz-utils"},
};

bool say_no(struct verdict *verdict, const char *cause, const char *remedy, const char *format, ...)
{
    va_list arguments;
    *verdict = (struct verdict){WORKS_NO, cause};
    va_start(arguments, format);
    vsnprintf(verdict->detail.text, sizeof(verdict->detail.text), format, arguments);
    va_end(arguments);
    APPEND(verdict->remedy.text, "%s", remedy);
    return true;
}

bool blame_tools(struct verdict *verdict, const struct machine_facts *facts, unsigned needed)
{
    unsigned lacking = facts->lacks_tools & needed;
    if (!lacking)
        return false;
    say_no(verdict, "package", "apt install", "there is no");
    for (const char *comma = ""; lacking; comma = ",") {
        const struct tool_description *tool = &tool_descriptions[take_lowest_bit(&lacking)];
        APPEND(verdict->detail.text, "%s %s", comma, tool->name);
        APPEND(verdict->remedy.text, " %s", tool->package);
    }
    return true;
}

bool blame_rights(struct verdict *verdict, const struct machine_facts *facts, unsigned needed)
{
    static const char *const names[RIGHTS] = {
        [RIGHT_SYS_ADMIN] = "SYS_ADMIN", [RIGHT_NET_ADMIN] = "NET_ADMIN",
        [RIGHT_NET_RAW] = "NET_RAW",     [RIGHT_BPF] = "BPF",
        [RIGHT_PERFMON] = "PERFMON",     [RIGHT_IPC_LOCK] = "IPC_LOCK",
        [RIGHT_SETFCAP] = "SETFCAP"};
    unsigned lacking = facts->lacks_rights & needed;
    if (!lacking)
        return false;
    say_no(verdict, "capability",
           facts->is_not_root ? "run as root, or with no more than it needs: see " MANUAL
                              : "start the container with",
           "this process lacks");
    for (const char *comma = ""; lacking; comma = ",") {
        const char *name = names[take_lowest_bit(&lacking)];
        APPEND(verdict->detail.text, "%s CAP_%s", comma, name);
        if (!facts->is_not_root)
            APPEND(verdict->remedy.text, " --cap-add %s", name);
    }
    return true;
}

bool blame_foreign_network(struct verdict *verdict, const struct machine_facts *facts)
{
    return facts->has_foreign_network &&
           say_no(verdict, "user_namespace",
                  "run as the machine's root, or in a network namespace of your own",
                  "this user namespace has no rights over the network that it is in");
}

bool blame_locked_limit(struct verdict *verdict, const struct machine_facts *facts, int mebibytes)
{
    return (facts->lacks_rights & ONE(RIGHT_IPC_LOCK)) && facts->locked_limit &&
           facts->locked_limit < (uint64_t)mebibytes << 20 &&
           say_no(verdict, "locked_memory", "raise `ulimit -l`, or run with CAP_IPC_LOCK",
                  "it locks %d MiB, and `ulimit -l` allows %lu KiB", mebibytes,
                  facts->locked_limit >> 10);
}

static const struct {
    const char *act, *limit;
} steps[] = {
    [STEP_USER_NAMESPACE] = {"make a user namespace", "user"},
    [STEP_OWN_IDS] = {"keep its IDs in a user namespace"},
    [STEP_NETWORK_NAMESPACE] = {"make a network namespace", "net"},
    [STEP_MOUNT_NAMESPACE] = {"make a mount namespace", "mnt"},
    [STEP_OWN_MOUNTS] = {"keep its mounts to itself"},
    [STEP_MOUNT] = {"mount a host's devices on /sys/class"},
    [STEP_HOST_NAME] = {"name a host", "uts"},
};

static bool blame_seccomp(struct verdict *verdict, const struct machine_facts *facts)
{
    return say_no(verdict, "seccomp",
                  "start the container with --cap-add SYS_ADMIN --cap-add NET_ADMIN --cap-add "
                  "NET_RAW, or see " MANUAL,
                  "a seccomp filter, such as a container's, does not let rocelab %s",
                  steps[facts->way_in.refused].act);
}

static bool blame_limit(struct verdict *verdict, const struct machine_facts *facts)
{
    const char *kind = steps[facts->way_in.refused].limit;
    if (facts->way_in.error != ENOSPC || !kind)
        return false;
    say_no(verdict, "namespace_limit", "",
           "user.max_%s_namespaces is 0 or used up, here or outside the container", kind);
    APPEND(verdict->remedy.text, "sysctl user.max_%s_namespaces=10000%s", kind,
           facts->way_in.refused == STEP_USER_NAMESPACE && facts->is_not_root ? AS_ROOT : "");
    return true;
}

/* In the order in which the kernel asks. */
static bool blame_user_namespace(struct verdict *verdict, const struct machine_facts *facts)
{
    enum step step = facts->way_in.refused;
    if (step == STEP_USER_NAMESPACE && facts->forbids_user_namespaces)
        return say_no(verdict, "userns_clone", "sysctl kernel.unprivileged_userns_clone=1" AS_ROOT,
                      "kernel.unprivileged_userns_clone forbids user namespaces");
    if (step == STEP_USER_NAMESPACE && facts->is_in_chroot)
        return say_no(verdict, "chroot", "leave the chroot, or enter it with pivot_root" AS_ROOT,
                      "Linux allows no user namespace in a chroot");
    if (step == STEP_OWN_IDS && facts->has_file_rights)
        return say_no(verdict, "setcap", "run `setcap -r` on rocelab, and see " MANUAL,
                      "a program with file capabilities cannot keep its IDs in a user namespace");
    if (step == STEP_OWN_IDS && !facts->is_not_root &&
        blame_rights(verdict, facts, ONE(RIGHT_SETFCAP)))
        return true;
    return facts->apparmor_restricts &&
           say_no(verdict, "apparmor",
                  "give rocelab the profile in " MANUAL
                  ", or sysctl kernel.apparmor_restrict_unprivileged_userns=0" AS_ROOT,
                  "AppArmor restricts user namespaces, as on Ubuntu 23.10 and later");
}

static bool blame_refusal(struct verdict *verdict, const struct machine_facts *facts)
{
    const struct way_in *way = &facts->way_in;
    if (way->needs_user_namespace && way->refused <= STEP_NETWORK_NAMESPACE &&
        blame_user_namespace(verdict, facts))
        return true;
    if (way->error == EACCES && *facts->apparmor_profile)
        return say_no(verdict, "apparmor",
                      "start the container with --security-opt apparmor=unconfined",
                      "AppArmor's profile %s does not let rocelab %s", facts->apparmor_profile,
                      steps[way->refused].act);
    return way->error == EPERM && facts->has_seccomp && blame_seccomp(verdict, facts);
}

bool blame_way_in(struct verdict *verdict, const struct machine_facts *facts)
{
    const struct way_in *way = &facts->way_in;
    if (facts->lacks_proc)
        return say_no(verdict, "not_mounted", "mount -t proc proc /proc", "/proc is not mounted");
    if (!way->refused)
        return false;
    if (way->filters_unshare)
        return blame_seccomp(verdict, facts);
    if (way->refused == STEP_OWN_MOUNTS && way->error == EINVAL)
        return say_no(verdict, "chroot", "run `mount --rbind DIR DIR` before `chroot DIR`",
                      "the root of this chroot is not a mount point");
    if (way->refused == STEP_MOUNT && way->error == ENOENT)
        return say_no(verdict, "not_mounted", "mount -t sysfs sysfs /sys", "/sys is not mounted");
    if (blame_limit(verdict, facts) ||
        ((way->error == EPERM || way->error == EACCES) && blame_refusal(verdict, facts)))
        return true;
    return say_no(verdict, "other",
                  way->error == EINVAL || way->error == ENOSYS
                      ? "use Linux 5.8 or later, built with namespaces"
                      : "look for a chroot, or for a security module's refusal in `dmesg`",
                  "rocelab cannot %s (%s)", steps[way->refused].act, strerror(way->error));
}

bool blame_failure(struct verdict *verdict, const struct problem *failure)
{
    const char *text = failure->text;
    if (!*text)
        return false;
    const char *remedy = strstr(text, "; ");
    bool has_remedy = remedy && !strstr(remedy, "rocelab doctor");
    return say_no(verdict, "other", has_remedy ? remedy + 2 : "see " MANUAL, "%.*s",
                  (int)(remedy ? (size_t)(remedy - text) : strlen(text)), text);
}
