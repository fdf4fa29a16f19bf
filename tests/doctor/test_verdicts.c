/* Machines that no test can be run on, as sets of facts. */
#include <errno.h>

#include "doctor/report.h"
#include "doctor/verdict.h"
#include "rig.h"

#define FAILED(use) .trials[use].failure = {"it failed; try harder"}
#define USER .is_not_root = true, .lacks_rights = ONE(RIGHTS) - 1
#define REFUSED(step, code) \
    FAILED(USE_PROGRAMS), .way_in = {step, code, .needs_user_namespace = true}
#define NIC .nic.address = "0000:3b:00.0"

static const struct example {
    enum use use;
    enum prospect works;
    const char *cause, *words; /* of the detail or the remedy */
    struct machine_facts facts;
} examples[] = {
    {USE_PROGRAMS,
     WORKS_NO,
     "userns_clone",
     "kernel.unprivileged_userns_clone=1",
     {USER, REFUSED(STEP_USER_NAMESPACE, EPERM), .forbids_user_namespaces = true,
      .apparmor_restricts = true}},
    /* Ubuntu 23.10 refuses the namespace, and 24.04 all rights in it. */
    {USE_PROGRAMS,
     WORKS_NO,
     "apparmor",
     "apparmor_restrict_unprivileged_userns=0",
     {USER, REFUSED(STEP_USER_NAMESPACE, EACCES), .apparmor_restricts = true}},
    {USE_PROGRAMS,
     WORKS_NO,
     "apparmor",
     "the profile in",
     {USER, REFUSED(STEP_OWN_IDS, EPERM), .apparmor_restricts = true}},
    {USE_PROGRAMS,
     WORKS_NO,
     "apparmor",
     "Ubuntu",
     {USER, REFUSED(STEP_NETWORK_NAMESPACE, EPERM), .apparmor_restricts = true,
      .has_seccomp = true}},
    /* A container on Ubuntu sees that setting too, though its filter comes first. */
    {USE_PROGRAMS,
     WORKS_NO,
     "seccomp",
     "--cap-add SYS_ADMIN",
     {FAILED(USE_PROGRAMS), .way_in = {STEP_USER_NAMESPACE, EPERM, true, true},
      .apparmor_restricts = true, .has_seccomp = true}},
    {USE_PROGRAMS,
     WORKS_NO,
     "apparmor",
     "docker-default does not let",
     {FAILED(USE_PROGRAMS), .way_in = {STEP_OWN_MOUNTS, EACCES}, .has_seccomp = true,
      .apparmor_profile = "docker-default"}},
    {USE_PROGRAMS,
     WORKS_NO,
     "chroot",
     "no user namespace in a chroot",
     {USER, REFUSED(STEP_USER_NAMESPACE, EPERM), .is_in_chroot = true, .has_seccomp = true}},
    {USE_PROGRAMS,
     WORKS_NO,
     "chroot",
     "mount --rbind",
     {FAILED(USE_PROGRAMS), .way_in = {STEP_OWN_MOUNTS, EINVAL}}},
    {USE_PROGRAMS,
     WORKS_NO,
     "setcap",
     "setcap -r",
     {USER, REFUSED(STEP_OWN_IDS, EACCES), .has_file_rights = true}},
    {USE_PROGRAMS,
     WORKS_NO,
     "namespace_limit",
     "user.max_net_namespaces=",
     {USER, REFUSED(STEP_NETWORK_NAMESPACE, ENOSPC)}},
    {USE_PROGRAMS, WORKS_NO, "not_mounted", "/proc", {FAILED(USE_PROGRAMS), .lacks_proc = true}},
    {USE_PROGRAMS, WORKS_NO, "not_mounted", "/sys", {USER, REFUSED(STEP_MOUNT, ENOENT)}},
    {USE_PROGRAMS, WORKS_NO, "other", "Linux 5.8", {USER, REFUSED(STEP_MOUNT, ENOSYS)}},
    {USE_PROGRAMS, WORKS_NO, "other", "dmesg", {USER, REFUSED(STEP_USER_NAMESPACE, EPERM)}},
    {USE_PROGRAMS, WORKS_NO, "other", "it failed try harder", {FAILED(USE_PROGRAMS)}},
    {USE_PROGRAMS,
     WORKS_NO,
     "other",
     "it failed see doc/",
     {.trials[USE_PROGRAMS].failure = {"it failed; ask `rocelab doctor`"}}},
    /* A trial that worked outweighs every setting. */
    {USE_PROGRAMS,
     WORKS_YES,
     NULL,
     "ibv_rc_pingpong ran",
     {USER, .way_in = {STEP_HOST_NAME, EPERM}, .apparmor_restricts = true, .has_seccomp = true,
      .lacks_tools = ONE(TOOL_PROVIDER)}},
    {USE_PROGRAMS,
     WORKS_YES,
     NULL,
     "ptrace_scope",
     {.way_in.hides_memory = true, .ptrace_scope = 3}},
    {USE_PROGRAMS, WORKS_YES, NULL, "`ulimit -Hn` is 256", {.descriptor_limit = 256}},
    {USE_PROGRAMS,
     WORKS_YES,
     NULL,
     "apt install ibverbs-utils",
     {.lacks_tools = ONE(TOOL_PINGPONG)}},
    {USE_PROGRAMS,
     WORKS_NO,
     "package",
     "apt install ibverbs-providers",
     {.lacks_tools = ONE(TOOL_PINGPONG) | ONE(TOOL_PROVIDER)}},

    {USE_MPI, WORKS_NO, "package", "openmpi-bin", {.lacks_tools = ONE(TOOL_MPIRUN)}},
    {USE_MPI,
     WORKS_NO,
     "namespace_limit",
     "user.max_user_namespaces=",
     {USER, REFUSED(STEP_USER_NAMESPACE, ENOSPC)}},
    {USE_NCCL, WORKS_NO, "device", "NCCL_LIBRARY", {.lacks_gpu = true, .lacks_nccl = true}},
    {USE_NCCL, WORKS_MAYBE, "untried", "only its transport", {.lacks_gpu = true}},
    {USE_NCCL, WORKS_MAYBE, "untried", "there is a GPU", {.lacks_nccl = true}},
    {USE_VHOST,
     WORKS_NO,
     "package",
     "librte-net-vhost23",
     {FAILED(USE_VHOST), .lacks_tools = ONE(TOOL_VHOST)}},
    {USE_MEMIF,
     WORKS_NO,
     "package",
     "librte-mempool-stack23",
     {FAILED(USE_LIVE), FAILED(USE_MEMIF), .lacks_tools = ONE(TOOL_BUFFER_POOL) | ONE(TOOL_MEMIF)}},
    {USE_SIM, WORKS_YES, NULL, "", {FAILED(USE_LIVE)}},

    {USE_AF_XDP,
     WORKS_NO,
     "capability",
     "CAP_PERFMON, CAP_IPC_LOCK",
     {USER, FAILED(USE_AF_XDP), .locked_limit = 8 << 20}},
    {USE_AF_XDP,
     WORKS_NO,
     "capability",
     "CAP_PERFMON run as root",
     {USER, FAILED(USE_AF_XDP), .locked_limit = 20 << 20}},
    /* CAP_SYS_ADMIN stands for these two. */
    {USE_AF_XDP,
     WORKS_NO,
     "other",
     "it failed",
     {FAILED(USE_AF_XDP), .lacks_rights = ONE(RIGHT_BPF) | ONE(RIGHT_PERFMON)}},

    {USE_PCI, WORKS_NO, "device", "no NIC"},
    {USE_PCI, WORKS_NO, "package", "librte-meta-net", {NIC, .nic.lacks_driver = true}},
    {USE_PCI, WORKS_NO, "other", "it failed", {NIC, FAILED(USE_PCI)}},
    {USE_PCI, WORKS_NO, "locked_memory", "8192 KiB", {USER, NIC, .locked_limit = 8 << 20}},
    {USE_PCI, WORKS_NO, "capability", "CAP_NET_RAW", {USER, NIC, .nic.is_connectx = true}},
    {USE_PCI, WORKS_MAYBE, "untried", "0000:3b:00.0 is ready", {USER, NIC}},

    {USE_GUESTS,
     WORKS_NO,
     "package",
     "apt install qemu-system-x86 cpio",
     {.lacks_tools = ONE(TOOL_QEMU) | ONE(TOOL_CPIO) | ONE(TOOL_MPIRUN)}},
    {USE_GUESTS, WORKS_NO, "device", "/dev/net/tun", {FAILED(USE_GUESTS), .lacks_tun = true}},
    {USE_GUESTS, WORKS_NO, "other", "it failed", {FAILED(USE_GUESTS), .lacks_guest_kernel = true}},
    {USE_GUESTS, WORKS_MAYBE, "untried", "linux-image-amd64", {.lacks_guest_kernel = true}},
    {USE_GUESTS, WORKS_YES, NULL, "no KVM"},

    {USE_TIMING,
     WORKS_YES,
     NULL,
     "4 cores; ",
     {.cores = 4, .cpu_quota = 4, .longest_gap = 1000000}},
    {USE_TIMING, WORKS_MAYBE, "cpu_quota", "quota of 1.5", {.cores = 4, .cpu_quota = 1.5}},
    {USE_TIMING, WORKS_MAYBE, "one_core", "1 core; ", {.cores = 1}},
    {USE_TIMING, WORKS_MAYBE, "busy", "for 3 ms", {.cores = 4, .longest_gap = 3000000}},
};

static void each_machine_gets_its_verdict(void **state)
{
    (void)state;
    for (const struct example *at = examples; at < examples + COUNT_OF(examples); at++) {
        struct verdict verdict = verdict_on(at->use, &at->facts);
        char said[2 * sizeof(struct phrase)] = "";
        APPEND(said, "%s %s", verdict.detail.text, verdict.remedy.text);
        const char *cause = verdict.cause ? verdict.cause : "none";
        if (verdict.works != at->works || strcmp(cause, at->cause ? at->cause : "none") != 0 ||
            !strstr(said, at->words))
            fail_msg("example %td gave %d, %s: %s", at - examples, verdict.works, cause, said);
        assert_true(verdict.works == WORKS_YES || (*verdict.detail.text && *verdict.remedy.text));
    }
}

static void a_shared_cause_is_told_once_and_cannot_steer_the_terminal(void **state)
{
    (void)state;
    const struct machine_facts facts = {.trials[USE_LIVE].failure = {"no \033[2Jroom; make some"}};
    json_t *report = doctor_report(&facts, ONE(USE_SIM) | ONE(USE_LIVE) | ONE(USE_MEMIF));
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    doctor_report_print(out, report);
    fclose(out);
    assert_string_equal(text, "sim        yes    Runs in virtual time\n"
                              "live       no     Live runs of modelled hosts\n"
                              "                  no ?[2Jroom\n"
                              "                  -> make some\n"
                              "memif      no     memif ports: as above\n");
    assert_true(doctor_report_has_no(report));
    free(text);
    json_decref(report);
}

static void maybe_is_not_no(void **state)
{
    (void)state;
    json_t *report = doctor_report(&(struct machine_facts){.cores = 1}, ONE(USE_TIMING));
    assert_false(doctor_report_has_no(report));
    json_decref(report);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_machine_gets_its_verdict),
        cmocka_unit_test(a_shared_cause_is_told_once_and_cannot_steer_the_terminal),
        cmocka_unit_test(maybe_is_not_no),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
