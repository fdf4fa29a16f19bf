/* What `rocelab doctor` has found out about a machine. Zeros stand for one that forbids nothing. */
#pragma once

#include <stdbool.h>

#include "core/problem.h"

enum use {
    USE_SIM,
    USE_SWEEPS,
    USE_LIVE,
    USE_TIMING,
    USE_PROGRAMS,
    USE_MPI,
    USE_NCCL,
    USE_VHOST,
    USE_MEMIF,
    USE_TAP,
    USE_AF_PACKET,
    USE_AF_XDP,
    USE_PCI,
    USE_VETH_LAB,
    USE_GUESTS,
    USES,
};

enum right {
    RIGHT_SYS_ADMIN,
    RIGHT_NET_ADMIN,
    RIGHT_NET_RAW,
    RIGHT_BPF,
    RIGHT_PERFMON,
    RIGHT_IPC_LOCK,
    RIGHT_SETFCAP,
    RIGHTS,
};

enum tool {
    TOOL_BUFFER_POOL,
    TOOL_VHOST,
    TOOL_MEMIF,
    TOOL_PROVIDER,
    TOOL_PINGPONG,
    TOOL_MPIRUN,
    TOOL_IP,
    TOOL_ETHTOOL,
    TOOL_QEMU,
    TOOL_BUSYBOX,
    TOOL_CPIO,
    TOOL_MODPROBE,
    TOOL_XZ,
    TOOLS,
};

/* A member of a set of uses, rights or tools. */
#define ONE(member) (1U << (member))

struct tool_description {
    const char
        *name; /* a file's path, a program on PATH, or if it ends in .so a driver of DPDK's */
    const char *package;
};

extern const struct tool_description tool_descriptions[TOOLS];

/* The way that `run` and then `exec` take into an emulated host. */
enum step {
    STEP_NONE,
    STEP_USER_NAMESPACE,
    STEP_OWN_IDS,
    STEP_NETWORK_NAMESPACE,
    STEP_MOUNT_NAMESPACE,
    STEP_OWN_MOUNTS,
    STEP_MOUNT,
    STEP_HOST_NAME,
};

struct way_in {
    enum step refused;
    int error;
    bool needs_user_namespace, filters_unshare;
    bool hides_memory; /* from process_vm_readv */
};

/* A limit is 0 if there is none. */
struct machine_facts {
    bool is_not_root;
    unsigned lacks_rights, lacks_tools;
    bool is_in_user_namespace;
    bool has_foreign_network; /* it belongs to a user namespace above ours */
    bool has_file_rights;     /* as from setcap */
    bool is_in_chroot, lacks_proc;
    bool has_seccomp;
    bool forbids_user_namespaces; /* kernel.unprivileged_userns_clone */
    bool apparmor_restricts;      /* kernel.apparmor_restrict_unprivileged_userns */
    char apparmor_profile[64];    /* that confines us */
    int ptrace_scope;
    uint64_t descriptor_limit, locked_limit;
    bool lacks_tun, lacks_guest_kernel, lacks_gpu, lacks_nccl;
    struct way_in way_in;

    unsigned cores;
    double cpu_quota;    /* in cores */
    int64_t longest_gap; /* in nanoseconds, of a moment's polling */

    struct {
        char address[32]; /* of the one that is ready, or else nearest to it; empty if none */
        bool lacks_driver, is_connectx;
    } nic;

    struct trial_facts {
        struct problem failure; /* empty if it worked */
        bool is_partial;        /* it had no interface to attach to */
    } trials[USES];
};
