#include "lab/tenants.h"

#include <sys/stat.h>

#include "host/cleaner.h"
#include "host/processes.h"

static bool look_up_namespace(pid_t process, struct stat *namespace)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d/ns/net", process);
    return stat(path, namespace) == 0;
}

static bool is_same(int descriptor, const struct stat *namespace)
{
    struct stat facts;
    return fstat(descriptor, &facts) == 0 && facts.st_ino == namespace->st_ino &&
           facts.st_dev == namespace->st_dev;
}

static bool is_in_any(pid_t process, const void *context)
{
    const struct sites *sites = context;
    struct stat namespace;
    if (!look_up_namespace(process, &namespace))
        return false;
    for (const struct site *site = sites->list; site < sites->list + sites->namespaces.count;
         site++)
        if (site->machine.was_entered && !site->namespace->path &&
            is_same(site->namespace->self, &namespace))
            return true;
    return false;
}

unsigned tenants_signal(const struct sites *sites, int number)
{
    bool was_entered = false;
    for (size_t i = 0; i < sites->namespaces.count; i++)
        was_entered |= sites->list[i].machine.was_entered;
    return was_entered ? processes_signal(is_in_any, sites, number) : 0;
}

static bool is_in(pid_t process, const void *descriptor)
{
    struct stat namespace;
    return look_up_namespace(process, &namespace) && is_same(*(const int *)descriptor, &namespace);
}

static bool signal_those_in(const void *facts, int namespace, int number)
{
    (void)facts;
    return processes_signal(is_in, &namespace, number);
}

int tenants_entrust(const struct namespace *namespace)
{
    return namespace->path ? 0
                           : cleaner_add((struct chore){signal_those_in}, NULL, 0, namespace->self);
}
