#include "lab/entry.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/program.h"
#include "lab/runtime.h"
#include "lab/view.h"
#include "telemetry/cells.h"

enum {
    LIFELINE,
    NETWORK,
    OWNER,
    /* Where no shell's redirection will close the lifeline. */
    FIRST_QUIET_DESCRIPTOR = 200,
};

static pid_t child;

static int refused(struct problem *problem, const char *what)
{
    return FAIL(problem,
                "cannot %s (%s); run this as the user who runs the fabric, or ask "
                "`rocelab doctor programs` what forbids it",
                what, strerror(errno));
}

/* So that programs can configure their host, ping, and run `rocelab exec` in their turn. */
static void keep_capabilities(void)
{
    static const int kept[] = {CAP_SYS_ADMIN, CAP_NET_ADMIN, CAP_NET_RAW, CAP_NET_BIND_SERVICE};
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, sets);
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        sets[0].inheritable |= 1U << kept[i];
    syscall(SYS_capset, &header, sets);
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, kept[i], 0, 0);
}

static bool join_owner(int owner)
{
    struct stat wanted;
    struct stat ours;
    if (fstat(owner, &wanted) || stat("/proc/self/ns/user", &ours) ||
        (wanted.st_ino != ours.st_ino && setns(owner, CLONE_NEWUSER)))
        return false;
    keep_capabilities();
    return true;
}

/* Nothing that we mount shows anywhere else. */
static bool take_own_mounts(void)
{
    return unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0;
}

static void pass_on(int number)
{
    kill(child, number);
}

/* Only a child gets into another PID namespace. */
static bool continue_in_child(void)
{
    static const int passed[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    int status = 0;
    if ((child = fork()) <= 0)
        return child == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0;
    for (size_t i = 0; i < COUNT_OF(passed); i++)
        signal(passed[i], pass_on);
    waitpid(child, &status, 0);
    _exit(exit_status_of(status));
}

static bool join_container(pid_t process)
{
    char *here = getcwd(NULL, 0);
    int container = (int)syscall(SYS_pidfd_open, process, 0);
    bool has_joined =
        container >= 0 &&
        setns(container, CLONE_NEWNS | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWPID) == 0 &&
        continue_in_child() && take_own_mounts() && ((here && chdir(here) == 0) || chdir("/") == 0);
    free(here);
    return has_joined;
}

static void preload(const char *library)
{
    const char *before = getenv("LD_PRELOAD");
    char *after;
    if (before && strstr(before, library))
        return;
    if (asprintf(&after, "%s%s%s", before ? before : "", before && *before ? ":" : "", library) >
        0) {
        setenv("LD_PRELOAD", after, 1);
        free(after);
    }
}

static void set_environment(const json_t *place)
{
    char clock[80];
    double dilation = number_at(place, "dilation");
    snprintf(clock, sizeof(clock), "%.9f %lld %lld", dilation,
             json_integer_value(json_object_get(place, "monotonic_start")),
             json_integer_value(json_object_get(place, "real_start")));
    setenv(NAME_VARIABLE, text_at(place, "fabric"), 1);
    unsetenv("ROCELAB_CLOCK");
    preload(MOUNTED_SHIM);
    if (dilation > 1) {
        setenv("ROCELAB_CLOCK", clock, 1);
        preload(MOUNTED_CLOCK);
    }
}

int entry_make(const json_t *place, const struct enclosures *given, struct problem *problem)
{
    const char *name = text_at(place, "site");
    pid_t container = (pid_t)number_at(place, "process");
    /* A group that the fabric made is this program's. A shell's may hold a whole pipeline. */
    bool owns_group =
        !container && getppid() == (pid_t)number_at(place, "pid") && getpgrp() == getpid();
    struct view view;
    errno = EMFILE;
    if (given->count < OWNER || (given->count > OWNER && !join_owner(given->descriptors[OWNER])) ||
        setns(given->descriptors[NETWORK], CLONE_NEWNET) || !take_own_mounts())
        return refused(problem, "enter the host's namespace");
    if (view_gather(&view, text_at(place, "folder"), name, problem))
        return -1;
    if (container ? !join_container(container)
                  : unshare(CLONE_NEWUTS) || sethostname(name, strlen(name)))
        return refused(problem, container ? "join the host's process" : "name the host");
    if (!view_mount(&view, !container))
        return refused(problem, "mount the host's devices");
    set_environment(place);
    if (json_is_true(json_object_get(place, "idle")))
        sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});
    tie_life_to(fcntl(given->descriptors[LIFELINE], F_DUPFD, FIRST_QUIET_DESCRIPTOR),
                owns_group ? -getpid() : getpid());
    return 0;
}
