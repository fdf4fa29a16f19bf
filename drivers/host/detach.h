/* Lets a command return while its work goes on. */
#pragma once

#include <sys/select.h>

#include "core/problem.h"

struct detachment {
    int parent;
    fd_set inherited;
};

/*
 * Returns in a child, unless it fails. The parent exits: with 0 once the child calls detach_finish,
 * or with its status if it ends first. Until then the child dies with the parent.
 */
int detach_start(struct detachment *detachment, struct problem *problem);

/* Lets go of the terminal and of every inherited descriptor, and lets the parent exit. */
void detach_finish(const struct detachment *detachment);
