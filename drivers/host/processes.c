#include "host/processes.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#define PENDING_SIGNALS "ShdPnd:"

unsigned processes_signal(process_test *is_chosen, const void *context, int number)
{
    /* Listed first, so that the signal spares whatever they start in answer to it. */
    struct dirent **entries = NULL;
    int listed = scandir("/proc", &entries, NULL, NULL);
    unsigned count = 0;
    for (int i = 0; i < listed; i++) {
        pid_t process = (pid_t)strtol(entries[i]->d_name, NULL, 10);
        if (process > 0 && is_chosen(process, context))
            count += kill(process, number) == 0;
        free(entries[i]);
    }
    free(entries);
    return count;
}

/* The first part of one of its files that begins so, on the heap; or NULL. */
static char *find_part(pid_t process, const char *name, int separator, const char *beginning)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/%s", process, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    char *part = NULL;
    size_t room = 0;
    bool is_found = false;
    while (!is_found && getdelim(&part, &room, separator, file) > 0)
        is_found = strncmp(part, beginning, strlen(beginning)) == 0;
    fclose(file);
    if (is_found)
        return part;
    free(part);
    return NULL;
}

bool process_has_variable(pid_t process, const char *assignment)
{
    char *found = find_part(process, "environ", '\0', assignment);
    bool has_it = found && strcmp(found, assignment) == 0;
    free(found);
    return has_it;
}

bool process_is_doomed(pid_t process)
{
    char *line = find_part(process, "status", '\n', PENDING_SIGNALS);
    bool is_doomed =
        line && strtoull(line + strlen(PENDING_SIGNALS), NULL, 16) >> (SIGKILL - 1) & 1;
    free(line);
    return is_doomed;
}

pid_t fork_dependent(int number)
{
    pid_t parent = getpid();
    pid_t child = fork();
    if (child == 0 && prctl(PR_SET_PDEATHSIG, number) == 0 && getppid() != parent)
        raise(SIGKILL);
    return child;
}

void allow_all_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}
