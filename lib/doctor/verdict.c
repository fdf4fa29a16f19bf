#include "doctor/verdict.h"

#include "core/time.h"
#include "core/units.h"
#include "doctor/causes.h"

#define ON_HOSTS (ONE(USE_LIVE) | ONE(USE_PROGRAMS))
#define OVER_NETWORK (ONE(RIGHT_NET_ADMIN) | ONE(RIGHT_NET_RAW))

enum {
    XDP_QUEUE_MEBIBYTES = 20, /* at the default live.ring and MTU 1500 */
    VFIO_MEBIBYTES = 440,     /* the most that two ports take at the defaults */
    DESCRIPTORS_FOR_64_HOSTS = 512,
    HARMLESS_GAP = 1000000, /* ns: about the lateness that a 10G fabric is allowed */
};

const struct use_description use_descriptions[USES] = {
    [USE_SIM] = {"sim", "Runs in virtual time"},
    [USE_SWEEPS] = {"sweeps", "`compare --mpi`", ONE(USE_SIM)},
    [USE_LIVE] = {"live", "Live runs of modelled hosts"},
    [USE_TIMING] = {"timing", "Keeping up with the wall clock"},
    [USE_PROGRAMS] = {"programs", "Stock RDMA programs on emulated hosts", ONE(USE_LIVE)},
    [USE_MPI] = {"mpi", "Open MPI jobs on them", ON_HOSTS},
    [USE_NCCL] = {"nccl", "NCCL on them", ON_HOSTS},
    [USE_VHOST] = {"vhost", "vhost-user ports, for QEMU", ONE(USE_LIVE)},
    [USE_MEMIF] = {"memif", "memif ports", ONE(USE_LIVE)},
    [USE_TAP] = {"tap", "Ports that are new interfaces", ONE(USE_LIVE)},
    [USE_AF_PACKET] = {"af_packet", "Ports on existing interfaces", ONE(USE_LIVE)},
    [USE_AF_XDP] = {"af_xdp", "The same, through XDP", ONE(USE_LIVE)},
    [USE_PCI] = {"pci", "Real NICs, driven by DPDK", ONE(USE_LIVE)},
    [USE_VETH_LAB] = {"veth-lab", "Namespaces on veths", ONE(USE_LIVE)},
    [USE_GUESTS] = {"guests", "Soft-RoCE guests", ONE(USE_LIVE)},
};

static void say_maybe(struct verdict *verdict, const char *cause, const char *remedy)
{
    verdict->works = WORKS_MAYBE;
    verdict->cause = cause;
    APPEND(verdict->remedy.text, "%s", remedy);
}

static bool has_failed(const struct machine_facts *facts, enum use use)
{
    return *facts->trials[use].failure.text;
}

static void judge_timing(struct verdict *verdict, const struct machine_facts *facts)
{
    bool is_throttled = facts->cpu_quota > 0 && facts->cpu_quota < facts->cores;
    APPEND(verdict->detail.text, "%u core%s", facts->cores, facts->cores == 1 ? "" : "s");
    if (is_throttled)
        APPEND(verdict->detail.text, " with a CPU quota of %.3g", facts->cpu_quota);
    APPEND(verdict->detail.text, "; polling was just now held up for %s at most",
           TIME_TEXT(facts->longest_gap * NANOSECOND));
    if (is_throttled)
        say_maybe(verdict, "cpu_quota",
                  "a quota that runs out stops the worker too; give whole cores instead, with "
                  "--cpuset-cpus in place of --cpus");
    else if (facts->cores == 1)
        say_maybe(verdict, "one_core",
                  "programs and guests will share the worker's; allow more, or raise `dilation`");
    else if (facts->longest_gap > HARMLESS_GAP)
        say_maybe(verdict, "busy", "stop other work, or raise `dilation`");
}

static bool blame_hosts(struct verdict *verdict, const struct machine_facts *facts)
{
    return blame_way_in(verdict, facts) ||
           (!facts->way_in.needs_user_namespace && blame_rights(verdict, facts, OVER_NETWORK)) ||
           blame_tools(verdict, facts, ONE(TOOL_PROVIDER));
}

static void judge_programs(struct verdict *verdict, const struct machine_facts *facts)
{
    bool lacks_pingpong = facts->lacks_tools & ONE(TOOL_PINGPONG);
    if (has_failed(facts, USE_PROGRAMS)) {
        blame_hosts(verdict, facts);
        return;
    }
    if (lacks_pingpong && blame_tools(verdict, facts, ONE(TOOL_PROVIDER)))
        return;
    APPEND(verdict->detail.text, "%s%s",
           lacks_pingpong ? "a shell opened the device" : "ibv_rc_pingpong ran",
           facts->way_in.needs_user_namespace ? " in a user namespace" : "");
    if (facts->way_in.hides_memory)
        APPEND(verdict->detail.text, "; their memory is read the slower way, because of %s",
               facts->ptrace_scope > 1 ? "kernel.yama.ptrace_scope" : "a sandbox");
    if (facts->descriptor_limit && facts->descriptor_limit < DESCRIPTORS_FOR_64_HOSTS)
        APPEND(verdict->detail.text, "; `ulimit -Hn` is %lu, and each host takes 6 or more",
               facts->descriptor_limit);
    if (lacks_pingpong)
        APPEND(verdict->remedy.text, "for programs to try, apt install ibverbs-utils perftest");
}

static void judge_nccl(struct verdict *verdict, const struct machine_facts *facts)
{
    if (facts->lacks_gpu && facts->lacks_nccl) {
        say_no(verdict, "device", "to run its transport without one, see doc/nccl.md",
               "there is no GPU, and NCCL_LIBRARY names no file");
        return;
    }
    APPEND(verdict->detail.text, facts->lacks_gpu ? "with no GPU, only its transport can run"
                                                  : "there is a GPU, and no job was tried on it");
    say_maybe(verdict, "untried", "try testbed/nccl/compare, as in doc/nccl.md");
}

static bool blame_tap(struct verdict *verdict, const struct machine_facts *facts)
{
    return blame_foreign_network(verdict, facts) ||
           blame_rights(verdict, facts, ONE(RIGHT_SYS_ADMIN) | OVER_NETWORK) ||
           ((facts->lacks_proc || facts->way_in.refused <= STEP_NETWORK_NAMESPACE) &&
            blame_way_in(verdict, facts));
}

static bool blame_xdp(struct verdict *verdict, const struct machine_facts *facts)
{
    struct verdict unused;
    unsigned needed = OVER_NETWORK;
    if (facts->lacks_rights & ONE(RIGHT_SYS_ADMIN))
        needed |= ONE(RIGHT_BPF) | ONE(RIGHT_PERFMON);
    if (facts->is_in_user_namespace)
        return say_no(verdict, "user_namespace", "run as the machine's root, or use af_packet",
                      "Linux loads no XDP program from a user namespace");
    if (!(facts->lacks_rights & needed))
        return blame_locked_limit(verdict, facts, XDP_QUEUE_MEBIBYTES);
    if (blame_locked_limit(&unused, facts, XDP_QUEUE_MEBIBYTES))
        needed |= ONE(RIGHT_IPC_LOCK);
    return blame_rights(verdict, facts, needed);
}

static void judge_pci(struct verdict *verdict, const struct machine_facts *facts)
{
    const char *address = facts->nic.address;
    if (!*address) {
        say_no(verdict, "device", "attach other interfaces with af_xdp or af_packet",
               "there is no NIC on PCI");
    } else if (facts->nic.lacks_driver) {
        say_no(verdict, "package", "apt install librte-meta-net, or use af_xdp or af_packet",
               "DPDK has no driver here for %s", address);
    } else if (!has_failed(facts, USE_PCI) &&
               !(facts->nic.is_connectx && blame_rights(verdict, facts, ONE(RIGHT_NET_RAW))) &&
               !blame_locked_limit(verdict, facts, VFIO_MEBIBYTES)) {
        APPEND(verdict->detail.text, "%s is ready, but a trial would reset it", address);
        say_maybe(verdict, "untried", "try `rocelab selftest`, as in doc/hardware.md");
    }
}

/* Returns whether it has found a cause. */
static bool blame_lab(struct verdict *verdict, const struct machine_facts *facts, enum use use,
                      unsigned tools)
{
    if (facts->is_not_root)
        return say_no(verdict, "not_root", "run it with sudo", "testbed/%s needs root",
                      use_descriptions[use].name);
    return blame_rights(verdict, facts, ONE(RIGHT_SYS_ADMIN) | OVER_NETWORK) ||
           (has_failed(facts, use) && facts->way_in.refused <= STEP_MOUNT &&
            blame_way_in(verdict, facts)) ||
           blame_tools(verdict, facts, tools);
}

static void judge_guests(struct verdict *verdict, const struct machine_facts *facts)
{
    if (blame_lab(verdict, facts, USE_GUESTS,
                  ONE(TOOL_IP) | ONE(TOOL_QEMU) | ONE(TOOL_BUSYBOX) | ONE(TOOL_CPIO) |
                      ONE(TOOL_MODPROBE) | ONE(TOOL_XZ) | ONE(TOOL_PROVIDER)))
        return;
    if (facts->lacks_tun) {
        say_no(verdict, "device", "modprobe tun, or start the container with --device /dev/net/tun",
               "/dev/net/tun cannot be opened");
        return;
    }
    APPEND(verdict->detail.text, "QEMU needs no KVM");
    if (!facts->lacks_guest_kernel)
        return;
    APPEND(verdict->detail.text, "; their kernel is yet to be downloaded");
    say_maybe(verdict, "untried", "`testbed/guests up 1` asks apt for Debian's linux-image-amd64");
}

/* For the uses that are no more than their trial. */
static bool blame_trial(struct verdict *verdict, const struct machine_facts *facts, enum use use)
{
    switch (use) {
    case USE_LIVE:
        return blame_tools(verdict, facts, ONE(TOOL_BUFFER_POOL));
    case USE_VHOST:
        return blame_tools(verdict, facts, ONE(TOOL_VHOST));
    case USE_MEMIF:
        return blame_tools(verdict, facts, ONE(TOOL_MEMIF));
    case USE_TAP:
        return blame_tap(verdict, facts);
    case USE_AF_PACKET:
        return blame_foreign_network(verdict, facts) ||
               blame_rights(verdict, facts, ONE(RIGHT_NET_RAW));
    case USE_AF_XDP:
        return blame_xdp(verdict, facts);
    default:
        return false;
    }
}

static struct verdict judge_alone(enum use use, const struct machine_facts *facts)
{
    struct verdict verdict = {WORKS_YES};
    if (use == USE_TIMING)
        judge_timing(&verdict, facts);
    else if (use == USE_PROGRAMS)
        judge_programs(&verdict, facts);
    else if (use == USE_MPI)
        blame_tools(&verdict, facts, ONE(TOOL_MPIRUN));
    else if (use == USE_NCCL)
        judge_nccl(&verdict, facts);
    else if (use == USE_PCI)
        judge_pci(&verdict, facts);
    else if (use == USE_VETH_LAB)
        blame_lab(&verdict, facts, use, ONE(TOOL_IP) | ONE(TOOL_ETHTOOL));
    else if (use == USE_GUESTS)
        judge_guests(&verdict, facts);
    else if (has_failed(facts, use))
        blame_trial(&verdict, facts, use);
    else if (facts->trials[use].is_partial)
        APPEND(verdict.detail.text, "tried without an interface");
    if (verdict.works != WORKS_NO)
        blame_failure(&verdict, &facts->trials[use].failure);
    return verdict;
}

struct verdict verdict_on(enum use use, const struct machine_facts *facts)
{
    for (unsigned below = use_descriptions[use].rests_on; below;) {
        struct verdict verdict = judge_alone(take_lowest_bit(&below), facts);
        if (verdict.works == WORKS_NO)
            return verdict;
    }
    return judge_alone(use, facts);
}
