/* refuse_calls CALL,CALL... PROGRAM...: runs it under a seccomp filter that answers those EPERM. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/util.h"

#define CALL(name)        \
    {                     \
#name, SYS_##name \
    }

static const struct {
    const char *name;
    unsigned number;
} calls[] = {
    CALL(bpf),           CALL(get_mempolicy),    CALL(mbind),
    CALL(mount),         CALL(move_mount),       CALL(move_pages),
    CALL(open_tree),     CALL(process_vm_readv), CALL(process_vm_writev),
    CALL(set_mempolicy), CALL(sethostname),      CALL(setns),
    CALL(umount2),       CALL(unshare),
};

static int refuse(const char *name)
{
    size_t i = 0;
    while (i < COUNT_OF(calls) && strcmp(name, calls[i].name) != 0)
        i++;
    errno = EINVAL;
    if (i == COUNT_OF(calls))
        return -1;
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i].number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                 &(struct sock_fprog){COUNT_OF(filter), filter});
}

int main(int count, char **arguments)
{
    if (count < 3)
        return 125;
    for (char *rest = arguments[1], *name; (name = strtok_r(rest, ",", &rest));) {
        if (refuse(name)) {
            perror(name);
            return 125;
        }
    }
    execvp(arguments[2], arguments + 2);
    perror(arguments[2]);
    return 125;
}
