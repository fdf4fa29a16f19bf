/*
 * Preloaded, it makes the monotonic clock of a program's first thread advance by STEP_NANOSECONDS
 * at each reading. A live run then does the same work however slow the machine is.
 */
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static _Thread_local int64_t step;
static int64_t nanoseconds;

__attribute__((constructor)) static void start(void)
{
    const char *text = getenv("STEP_NANOSECONDS");
    step = text ? strtol(text, NULL, 10) : 0;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved
int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (clock != CLOCK_MONOTONIC || !step)
        return (int)syscall(SYS_clock_gettime, clock, time);
    nanoseconds += step;
    *time = (struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000};
    return 0;
}
