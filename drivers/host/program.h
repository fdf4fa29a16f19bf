/* The user's own program, which runs beside a live fabric and ends the run. */
#pragma once

#include <jansson.h>
#include <limits.h>
#include <sched.h>
#include <stdbool.h>
#include <sys/wait.h>

#include "core/problem.h"
#include "host/overhear.h"

enum {
    FIGURES_CHORE,
    FAMILY_CHORE,
    GROUP_CHORE,
    PROGRAM_CHORES
};

struct program {
    char **arguments;
    const char *variant; /* for ROCELAB_VARIANT */
    bool quiet_stdout;   /* its output goes to standard error, to keep --json clean */
    bool is_overheard;   /* else it has our terminal itself, as a shell or an editor needs */
    struct overhearing output;
    cpu_set_t cores; /* ours, from before the EAL pinned us */
    pid_t pid;
    bool has_own_group, running;
    int exit_status;
    char figures_path[PATH_MAX];
    int chores[PROGRAM_CHORES]; /* the cleaner's */
};

/* Before the EAL starts. */
void program_prepare(struct program *program, char **arguments, const char *variant,
                     bool quiet_stdout);

int program_start(struct program *program, struct problem *problem);

/* Does not wait. */
bool program_is_running(struct program *program);

/* Asks it to end, and insists after a few seconds. `pause` passes some milliseconds of those. */
void program_stop(struct program *program, void (*pause)(void *context), void *context);

/* {exit, figures, benchmarks}, after it has ended. Removes the figures file. */
json_t *program_report(struct program *program);

/* As a shell would give it, from what waitpid does. */
static inline int exit_status_of(int status)
{
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
