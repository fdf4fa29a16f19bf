/* Stand-ins for what a user would attach to. Each is for a process that ends after its trial. */
#pragma once

#include <stdbool.h>

#include "core/problem.h"

#define REHEARSAL_INTERFACE "doctor"

/* Whether we have any right over the interfaces of the namespace that we are in. */
int rehearsal_check_network(struct problem *problem);

/* Moves to a new network namespace, and makes REHEARSAL_INTERFACE there if it can. */
bool rehearsal_make_interface(void);

/* All of an af_xdp port that needs no interface: its program, and its locked memory. */
int rehearsal_try_xdp(struct problem *problem);

/* Moves to new network and mount namespaces, in which `ip netns` leaves no trace outside. */
int rehearsal_enter_lab(struct problem *problem);

/* Its first line of output becomes the problem. */
int rehearsal_run_shell(const char *line, struct problem *problem);
