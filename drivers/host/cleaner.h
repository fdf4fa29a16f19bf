/*
 * A process that outlives a live run which is killed or crashes, and undoes what the kernel would
 * leave. A run that ends in order does all that itself, and the cleaner nothing.
 *
 * It is a fork of ours, so a chore can name our functions, but sees none of our later memory.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

#include "core/problem.h"

enum {
    CHORE_BYTES = PATH_MAX,
    NO_DESCRIPTOR = -1,
};

/* Each function gets copies of the chore's facts and descriptor, and may be NULL. */
struct chore {
    /* First. Sends processes a signal, or with 0 only looks for them. False if there are none. */
    bool (*signal)(const void *facts, int descriptor, int number);
    /* Once those have had SIGTERM, and after 2 s SIGKILL. */
    void (*undo)(const void *facts, int descriptor);
    /* When all is undone, and the descriptors are closed. */
    void (*finish)(const void *facts);
};

/* Before the process has grown. It does nothing if one runs already. */
int cleaner_start(struct problem *problem);
void cleaner_dismiss(void);

/* Returns the chore's number, or 0 if there is no cleaner. The descriptor stays the caller's. */
int cleaner_add(struct chore chore, const void *facts, size_t bytes, int descriptor);

/* A file, or a folder with all that is in it. */
int cleaner_add_path(const char *path);

/* A process, or a negated group. */
int cleaner_add_processes(pid_t target);

/* For a chore that we have done ourselves. Sets the number to 0, with which it does nothing. */
void cleaner_forget(int *number);
