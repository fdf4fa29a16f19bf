/*
 * Keeps the EAL's interrupt thread still while the worker runs. The memif driver answers a peer's
 * departure on that thread by unmapping the rings, with no regard for a burst in progress.
 */
#pragma once

#include <stdbool.h>

/* For the rest of the process: a closed memif port leaves callbacks behind that must never run. */
bool interrupt_gate_shut(void);

/* One admission then serves all ports that have asked. */
void interrupt_gate_request(void);

/* If asked to, lets the thread deal with whatever waits, and returns when it has. */
void interrupt_gate_admit(void);
