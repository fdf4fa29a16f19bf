#include "verbs/event_pipe.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "host/spare_descriptor.h"

enum {
    LARGEST_PIPE_BYTES = 1 << 20
};

int event_pipe_open(int *programs_end)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return -1;
    fcntl(ends[1], F_SETFL, O_NONBLOCK);
    *programs_end = ends[0];
    return ends[1];
}

bool event_pipe_post(int pipe, const void *event, size_t bytes)
{
    return write(pipe, event, bytes) > 0 ||
           (errno == EAGAIN && fcntl(pipe, F_SETPIPE_SZ, LARGEST_PIPE_BYTES) > 0 &&
            write(pipe, event, bytes) > 0);
}

int event_pipe_reader(int pipe)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", pipe);
    return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

/* Through a reading end that is ours only for now, so that we still learn when theirs closes. */
static ssize_t read_back(int pipe, char *events, size_t bytes)
{
    int reader = event_pipe_reader(pipe);
    if (reader < 0) {
        spare_descriptor_lend();
        reader = event_pipe_reader(pipe);
    }
    ssize_t length = reader < 0 ? 0 : read(reader, events, bytes);
    if (reader >= 0)
        close(reader);
    spare_descriptor_keep();
    return length;
}

uint32_t event_pipe_withdraw(int pipe, size_t event_bytes, const uint64_t *subject)
{
    int unread = 0;
    if (ioctl(pipe, FIONREAD, &unread) || !unread)
        return 0;
    char *events = malloc((size_t)unread);
    if (!events)
        return 0;
    ssize_t length = read_back(pipe, events, (size_t)unread);
    uint32_t withdrawn = 0;
    size_t kept = 0;
    for (ssize_t at = 0; at + (ssize_t)event_bytes <= length; at += (ssize_t)event_bytes) {
        if (!subject || memcmp(events + at, subject, sizeof(*subject)) == 0) {
            withdrawn++;
        } else {
            memmove(events + kept, events + at, event_bytes);
            kept += event_bytes;
        }
    }
    if (kept)
        event_pipe_post(pipe, events, kept);
    free(events);
    return withdrawn;
}

ino_t event_pipe_identity(int either_end)
{
    struct stat facts;
    struct statfs system;
    /* A named pipe's number is from another series, and so could be made to match. */
    return either_end >= 0 && fstatfs(either_end, &system) == 0 && system.f_type == PIPEFS_MAGIC &&
                   fstat(either_end, &facts) == 0
               ? facts.st_ino
               : 0;
}
