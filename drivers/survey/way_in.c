/* The calls of host/namespaces.c, lab/entry.c and lab/view.c, one by one, to see which fails. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/folder.h"
#include "survey/survey.h"

static enum step enter_network(struct way_in *way)
{
    uid_t user = geteuid();
    if (unshare(CLONE_NEWNET) == 0)
        return STEP_NONE;
    if (errno != EPERM)
        return STEP_NETWORK_NAMESPACE;
    way->needs_user_namespace = true;
    if (unshare(CLONE_NEWUSER))
        return STEP_USER_NAMESPACE;
    if (!folder_write(AT_FDCWD, "/proc/self/uid_map", "%u %u 1", user, user))
        return STEP_OWN_IDS;
    return unshare(CLONE_NEWNET) ? STEP_NETWORK_NAMESPACE : STEP_NONE;
}

static enum step enter_host(void)
{
    if (unshare(CLONE_NEWNS))
        return STEP_MOUNT_NAMESPACE;
    if (mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL))
        return STEP_OWN_MOUNTS;
    if (open_tree(AT_FDCWD, "/sys/class", OPEN_TREE_CLONE | AT_RECURSIVE) < 0 ||
        mount("rocelab", "/sys/class", "tmpfs", 0, NULL))
        return STEP_MOUNT;
    return unshare(CLONE_NEWUTS) || sethostname("h0", 2) ? STEP_HOST_NAME : STEP_NONE;
}

static _Noreturn void walk(struct way_in *way)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* Only a filter, or for CLONE_NEWUSER Debian's switch, comes before the check of the flags. */
    way->filters_unshare = unshare(~CLONE_NEWUSER) && errno != EINVAL;
    way->refused = enter_network(way);
    way->refused = way->refused ? way->refused : enter_host();
    way->error = way->refused ? errno : 0;
    raise(SIGSTOP);
    _exit(0);
}

void survey_way_in(struct way_in *way)
{
    struct way_in *shared =
        mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return;
    int status = 0;
    pid_t child = fork();
    if (child == 0)
        walk(shared);
    if (child > 0 && waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status)) {
        char copy;
        *way = *shared;
        way->hides_memory = process_vm_readv(child, &(struct iovec){&copy, 1}, 1,
                                             &(struct iovec){&status, 1}, 1, 0) < 0;
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    munmap(shared, sizeof(*shared));
}
