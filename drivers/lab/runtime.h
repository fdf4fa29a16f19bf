/*
 * Where running fabrics are found: a folder for each, in one that only their user can enter. A
 * fabric holds a lock on its own, so what a killed one has left is known, and removed.
 */
#pragma once

#include <jansson.h>
#include <limits.h>
#include <stdbool.h>

#include "core/problem.h"

#define CONTROL_SOCKET_NAME "control"
#define NAME_VARIABLE "ROCELAB_NAME"

enum {
    LONGEST_FABRIC_NAME = 64
};

struct runtime {
    char name[LONGEST_FABRIC_NAME + 1];
    char path[PATH_MAX]; /* of its folder */
    int base, folder;    /* -1 unless they are open */
    bool keeps_result;   /* for runtime_collect */
    int chore;           /* the cleaner's */
};

int runtime_check_name(const char *name, struct problem *problem);

/*
 * Without a `name` it takes NAME_VARIABLE's if that is free, or else our process's number. Returns
 * the control socket, listening, or -1.
 */
int runtime_claim(struct runtime *runtime, const char *name, bool keeps_result,
                  struct problem *problem);

/* Before the socket closes. Whoever then looks for the fabric waits for runtime_release. */
void runtime_begin_release(struct runtime *runtime);

/* Even after a failure. `result` is NULL if there is none, or somebody has it. */
void runtime_release(struct runtime *runtime, const json_t *result);

enum {
    RUNTIME_NONE_RUNS = -2
};

/*
 * Connects to a fabric's control socket: the named one's, or else the one's that NAME_VARIABLE
 * names, or else the only one's. Otherwise -1 or RUNTIME_NONE_RUNS, with the problem set.
 * `chosen` becomes the name, or empty if it could not be told.
 */
int runtime_connect(const char *name, char chosen[LONGEST_FABRIC_NAME + 1],
                    struct problem *problem);

/* Takes the result that a detached fabric has left, or with "" the last to start; else NULL. */
json_t *runtime_collect(const char *name);
