#include "survey/survey.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/nsfs.h>
#include <rte_config.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dpdk/pci/sysfs.h"
#include "host/capabilities.h"

#define FIRST_USER_NAMESPACE 0xEFFFFFFDU /* its inode, in every kernel */

static unsigned find_lacking_rights(void)
{
    static const int numbers[RIGHTS] = {
        [RIGHT_SYS_ADMIN] = CAP_SYS_ADMIN, [RIGHT_NET_ADMIN] = CAP_NET_ADMIN,
        [RIGHT_NET_RAW] = CAP_NET_RAW,     [RIGHT_BPF] = CAP_BPF,
        [RIGHT_PERFMON] = CAP_PERFMON,     [RIGHT_IPC_LOCK] = CAP_IPC_LOCK,
        [RIGHT_SETFCAP] = CAP_SETFCAP};
    unsigned lacking = 0;
    for (int right = 0; right < RIGHTS; right++)
        if (!has_capability(numbers[right]))
            lacking |= ONE(right);
    return lacking;
}

static bool is_installed(const char *name)
{
    if (*name == '/')
        return sysfs_access(F_OK, "%s", name) == 0;
    if (strstr(name, ".so"))
        return *sysfs_match(RTE_EAL_PMD_PATH "/%s*", name).text;
    const char *folders = getenv("PATH");
    for (const char *at = folders ? folders : "/usr/bin:/bin"; *at; at += *at == ':') {
        int length = (int)strcspn(at, ":");
        if (sysfs_access(X_OK, "%.*s/%s", length, at, name) == 0)
            return true;
        at += length;
    }
    return false;
}

static bool opens(const char *path, int mode)
{
    int file = open(path, mode | O_CLOEXEC);
    return file >= 0 && close(file) == 0;
}

static bool has_foreign_network(void)
{
    int network = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
    if (network < 0)
        return false;
    int owner = ioctl(network, NS_GET_USERNS);
    bool is_foreign = owner < 0 && errno == EPERM;
    if (owner >= 0)
        close(owner);
    close(network);
    return is_foreign;
}

static void survey_confinement(struct machine_facts *facts)
{
    struct stat users;
    struct statx root;
    facts->lacks_proc = access("/proc/self", F_OK) != 0;
    facts->is_in_user_namespace =
        stat("/proc/self/ns/user", &users) == 0 && users.st_ino != FIRST_USER_NAMESPACE;
    facts->has_foreign_network = has_foreign_network();
    facts->is_in_chroot = statx(AT_FDCWD, "/", 0, 0, &root) == 0 &&
                          (root.stx_attributes_mask & ~root.stx_attributes & STATX_ATTR_MOUNT_ROOT);
    facts->has_seccomp = prctl(PR_GET_SECCOMP) > 0;
    facts->forbids_user_namespaces =
        *sysfs_read("/proc/sys/kernel/unprivileged_userns_clone").text == '0';
    facts->apparmor_restricts =
        *sysfs_read("/proc/sys/kernel/apparmor_restrict_unprivileged_userns").text == '1';
    facts->ptrace_scope =
        (int)strtol(sysfs_read("/proc/sys/kernel/yama/ptrace_scope").text, NULL, 10);
    struct sysfs_text label = sysfs_read("/proc/self/attr/apparmor/current");
    const char *mode = strstr(label.text, " (enforce)");
    snprintf(facts->apparmor_profile, sizeof(facts->apparmor_profile), "%.*s",
             mode ? (int)(mode - label.text) : 0, label.text);
}

static uint64_t limit_of(rlim_t limit)
{
    return limit == RLIM_INFINITY ? 0 : MAX(limit, 1);
}

/* Where testbed/guest-image.sh keeps it. */
static bool has_guest_kernel(void)
{
    static const char *const places[][2] = {
        {"GUESTS_CACHE", ""}, {"XDG_CACHE_HOME", "/rocelab"}, {"HOME", "/.cache/rocelab"}};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        const char *folder = getenv(places[i][0]);
        if (folder && *folder)
            return sysfs_access(F_OK, "%s%s/kernel", folder, places[i][1]) == 0;
    }
    return false;
}

void survey_machine(struct machine_facts *facts)
{
    struct rlimit limit;
    const char *nccl = getenv("NCCL_LIBRARY");
    facts->is_not_root = geteuid() != 0;
    facts->has_file_rights = getauxval(AT_SECURE);
    facts->lacks_rights = find_lacking_rights();
    for (int tool = 0; tool < TOOLS; tool++)
        facts->lacks_tools |= is_installed(tool_descriptions[tool].name) ? 0 : ONE(tool);
    survey_confinement(facts);
    facts->descriptor_limit = getrlimit(RLIMIT_NOFILE, &limit) ? 0 : limit_of(limit.rlim_max);
    facts->locked_limit = getrlimit(RLIMIT_MEMLOCK, &limit) ? 0 : limit_of(limit.rlim_cur);
    facts->lacks_tun = !opens("/dev/net/tun", O_RDWR);
    facts->lacks_guest_kernel = !has_guest_kernel();
    facts->lacks_gpu = access("/dev/nvidiactl", R_OK | W_OK) != 0;
    facts->lacks_nccl = !nccl || access(nccl, R_OK) != 0;
}
