#include "host/overhear.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <spawn.h>
#include <stdbool.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "host/helper_thread.h"
#include "host/write_all.h"

enum {
    LAST_READS = 256 /* more than a pipe holds, but a child that lives on may never fall silent */
};

/* False once nothing more waits. With nobody to pass it to, the program gets its SIGPIPE. */
static bool pass_on(struct overhearing *overhearing)
{
    char bytes[16384];
    ssize_t length = read(overhearing->source, bytes, sizeof(bytes));
    if (length < 0 && errno == EAGAIN)
        return false;
    if (length > 0)
        transcript_add(&overhearing->transcript, bytes, (size_t)length);
    if (length > 0 && write_all(overhearing->destination, bytes, (size_t)length))
        return true;
    close(overhearing->source);
    overhearing->source = -1;
    return false;
}

static void *listen_in(void *argument)
{
    struct overhearing *overhearing = argument;
    struct pollfd waits[] = {{overhearing->source, POLLIN}, {overhearing->bell, POLLIN}};
    while (overhearing->source >= 0 && !waits[1].revents)
        if (poll(waits, 2, -1) > 0)
            pass_on(overhearing);
    for (int reads = 0; reads < LAST_READS && overhearing->source >= 0 && pass_on(overhearing);)
        reads++;
    return NULL;
}

/* Through a pipe, a program would hold its lines back until it ended. */
static int open_ends(int destination, int ends[2])
{
    struct termios modes;
    struct winsize size = {0};
    if (tcgetattr(destination, &modes) == 0) {
        modes.c_oflag &= ~(tcflag_t)OPOST;
        ioctl(destination, TIOCGWINSZ, &size);
        if (openpty(&ends[0], &ends[1], NULL, &modes, &size) == 0)
            return fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    }
    return pipe2(ends, O_CLOEXEC);
}

int overhear_start(struct overhearing *overhearing, int destination, const cpu_set_t *cores)
{
    int ends[2];
    if (open_ends(destination, ends))
        return -1;
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    *overhearing = (struct overhearing){ends[0], destination, eventfd(0, EFD_CLOEXEC)};

    /* A thread, since a reader that is slow must not hold up the worker. */
    if (overhearing->bell >= 0 &&
        helper_thread_start_on(&overhearing->thread, cores, listen_in, overhearing))
        return ends[1];
    int error = errno;
    close(ends[0]);
    close(ends[1]);
    close(overhearing->bell);
    errno = error;
    return -1;
}

/* What the program left running may outlive us, and must still have somewhere to write. */
static void hand_over(const struct overhearing *overhearing)
{
    posix_spawn_file_actions_t files;
    pid_t process;
    fcntl(overhearing->source, F_SETFL, 0);
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, overhearing->source, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, overhearing->destination, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    posix_spawnp(&process, "cat", &files, NULL, (char *const[]){"cat", NULL}, environ);
    posix_spawn_file_actions_destroy(&files);
    close(overhearing->source);
}

json_t *overhear_finish(struct overhearing *overhearing)
{
    eventfd_write(overhearing->bell, 1);
    pthread_join(overhearing->thread, NULL);
    close(overhearing->bell);
    if (overhearing->source >= 0)
        hand_over(overhearing);
    json_t *text = transcript_text(&overhearing->transcript);
    transcript_release(&overhearing->transcript);
    return text;
}
