#include "host/cleaner.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/folder.h"
#include "host/local_socket.h"
#include "host/processes.h"
#include "host/wall_clock.h"

/* `killall rocelab` and `pkill rocelab` pass it by. */
#define PROCESS_NAME "fabric-cleaner"

enum {
    GRACE_NANOSECONDS = 2000000000,
    LOOK_MILLISECONDS = 20,
};

/* As it is sent. A negative number withdraws that chore. */
struct order {
    struct chore chore;
    int number;
    _Alignas(max_align_t) char facts[CHORE_BYTES];
};

struct duty {
    struct duty *next;
    int descriptor;
    struct order order;
};

static struct {
    pid_t process;
    int socket, chores;
} cleaner;

static void withdraw(struct duty **duties, int number)
{
    while (*duties && (*duties)->order.number != number)
        duties = &(*duties)->next;
    struct duty *duty = *duties;
    if (!duty)
        return;
    *duties = duty->next;
    if (duty->descriptor >= 0)
        close(duty->descriptor);
    free(duty);
}

/* Until the run has gone. The latest comes first. */
static struct duty *take_orders(int socket)
{
    struct duty *duties = NULL;
    struct order order;
    struct enclosures given;
    while (local_receive(socket, &order, sizeof(order), &given) > 0) {
        struct duty *duty = order.number > 0 ? malloc(sizeof(*duty)) : NULL;
        if (!duty) {
            withdraw(&duties, -order.number);
            continue;
        }
        *duty = (struct duty){duties, given.count ? given.descriptors[0] : NO_DESCRIPTOR, order};
        duties = duty;
    }
    return duties;
}

/* Those that found nobody are not asked again: their processes' numbers may be used anew. */
static bool signal_all(struct duty *duties, int number)
{
    bool has_found = false;
    for (struct duty *duty = duties; duty; duty = duty->next) {
        struct chore *chore = &duty->order.chore;
        if (chore->signal && chore->signal(duty->order.facts, duty->descriptor, number))
            has_found = true;
        else
            chore->signal = NULL;
    }
    return has_found;
}

/* Whoever is killed may just have started another, so that too is repeated. */
static void end_processes(struct duty *duties)
{
    int64_t start = clock_nanoseconds(CLOCK_MONOTONIC);
    for (int number = SIGTERM; signal_all(duties, number);) {
        poll(NULL, 0, LOOK_MILLISECONDS);
        int64_t waited = clock_nanoseconds(CLOCK_MONOTONIC) - start;
        if (number == SIGKILL && waited - GRACE_NANOSECONDS > GRACE_NANOSECONDS)
            return;
        number = waited > GRACE_NANOSECONDS ? SIGKILL : 0;
    }
}

/* Nothing of the run's may stay open here: not its terminal, its pipes or its files. */
static void stand_apart(int socket)
{
    setsid();
    prctl(PR_SET_NAME, PROCESS_NAME);
    signal(SIGTERM, SIG_IGN);
    dup2(socket, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    allow_all_descriptors();
}

static _Noreturn void serve(int socket, pid_t run)
{
    stand_apart(socket);
    int ending = (int)syscall(SYS_pidfd_open, run, 0);
    struct duty *duties = take_orders(STDIN_FILENO);
    /* Its other descriptors may close later than that one. */
    if (ending >= 0 && duties)
        poll(&(struct pollfd){ending, POLLIN}, 1, -1);
    end_processes(duties);
    for (const struct duty *duty = duties; duty; duty = duty->next)
        if (duty->order.chore.undo)
            duty->order.chore.undo(duty->order.facts, duty->descriptor);
    closefrom(STDIN_FILENO);
    for (const struct duty *duty = duties; duty; duty = duty->next)
        if (duty->order.chore.finish)
            duty->order.chore.finish(duty->order.facts);
    _exit(0);
}

int cleaner_start(struct problem *problem)
{
    int ends[2];
    pid_t run = getpid();
    if (cleaner.process)
        return 0;
    pid_t process = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) ? -1 : fork();
    if (process < 0)
        return FAIL(problem, "cannot start a process (%s); raise the limit", strerror(errno));
    if (process == 0)
        serve(ends[1], run);
    close(ends[1]);
    cleaner.process = process;
    cleaner.socket = ends[0];
    return 0;
}

void cleaner_dismiss(void)
{
    if (!cleaner.process)
        return;
    kill(cleaner.process, SIGKILL);
    waitpid(cleaner.process, NULL, 0);
    close(cleaner.socket);
    cleaner.process = 0;
}

static void send_order(const struct order *order, size_t bytes, int descriptor)
{
    struct enclosures given = {{descriptor}, descriptor >= 0};
    local_send(cleaner.socket, order, offsetof(struct order, facts) + bytes, &given);
}

int cleaner_add(struct chore chore, const void *facts, size_t bytes, int descriptor)
{
    if (!cleaner.process || bytes > CHORE_BYTES)
        return 0;
    struct order order = {chore, ++cleaner.chores};
    if (bytes)
        memcpy(order.facts, facts, bytes);
    send_order(&order, bytes, descriptor);
    return order.number;
}

static void remove_path(const void *path, int descriptor)
{
    (void)descriptor;
    folder_remove(AT_FDCWD, path);
}

int cleaner_add_path(const char *path)
{
    return cleaner_add((struct chore){.undo = remove_path}, path, strlen(path) + 1, NO_DESCRIPTOR);
}

static bool signal_target(const void *target, int descriptor, int number)
{
    (void)descriptor;
    return kill(*(const pid_t *)target, number) == 0;
}

int cleaner_add_processes(pid_t target)
{
    return cleaner_add((struct chore){signal_target}, &target, sizeof(target), NO_DESCRIPTOR);
}

void cleaner_forget(int *number)
{
    if (*number && cleaner.process)
        send_order(&(struct order){.number = -*number}, 0, NO_DESCRIPTOR);
    *number = 0;
}
