/*
 * Keeps the EAL's interrupt thread still while the worker runs. The memif driver answers a peer's
 * departure on that thread by unmapping the rings, with no regard for a burst in progress.
 */
#pragma once

#include <stdbool.h>

/* Calls nest. The thread stands still from the first hold to the last release. */
bool interrupt_gate_hold(void);
void interrupt_gate_release(void);

/* Lets the thread deal with whatever waits, and returns when it has. */
void interrupt_gate_admit(void);
