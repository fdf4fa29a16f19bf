#include "host/detach.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/processes.h"
#include "host/program.h"

int detach_start(struct detachment *detachment, struct problem *problem)
{
    int ends[2];
    FD_ZERO(&detachment->inherited);
    for (int descriptor = STDERR_FILENO + 1; descriptor < FD_SETSIZE; descriptor++)
        if (fcntl(descriptor, F_GETFD) == 0)
            FD_SET(descriptor, &detachment->inherited);
    fflush(NULL);
    pid_t child = pipe2(ends, O_CLOEXEC) ? -1 : fork_dependent(SIGKILL);
    if (child < 0)
        return FAIL(problem, "cannot start a process (%s); raise the limit", strerror(errno));
    close(ends[child ? 1 : 0]);
    detachment->parent = ends[1];
    if (child == 0)
        return 0;
    char sign;
    int status = 0;
    if (read(ends[0], &sign, 1) != 1)
        waitpid(child, &status, 0);
    _exit(exit_status_of(status));
}

void detach_finish(const struct detachment *detachment)
{
    int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
    fflush(NULL);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        dup2(nowhere, stream);
    close(nowhere);
    for (int descriptor = STDERR_FILENO + 1; descriptor < FD_SETSIZE; descriptor++)
        if (FD_ISSET(descriptor, &detachment->inherited))
            close(descriptor);
    /* Not a session of its own: the scheduler would then weigh it against its programs as equals.
     */
    setpgid(0, 0);
    signal(SIGHUP, SIG_IGN);
    prctl(PR_SET_PDEATHSIG, 0);
    if (write(detachment->parent, "", 1) == 1)
        close(detachment->parent);
}
