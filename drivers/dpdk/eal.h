/*
 * Starts DPDK without the user having to know its flags. A process can do so only once.
 * Nothing stops it: it leaves no files, and rte_eal_cleanup unmaps memory under its own threads.
 */
#pragma once

#include <pthread.h>

#include "host/helper_thread.h"
#include "scenario/scenario.h"

/* Before it starts: a NIC to probe, with its driver's options, on a NUMA node or -1. */
int eal_add_device(const char *address, const char *options, int node, struct problem *problem);

/* If so, packet buffers must be fit for DMA. */
bool eal_has_devices(void);

/* That of the first device, where the worker and the packet buffers belong; or -1. */
int eal_node(void);

int eal_start(const struct live_settings *settings, uint32_t frames, uint32_t workers,
              struct problem *problem);

/* No other thread than worker 0 touches packet buffers. */
bool eal_has_one_thread(void);

/* The rest are for worker 0 to call. Its threads take no signals. */
/* A thread that mostly sleeps, on any core but those of I/O. */
int eal_start_helper(pthread_t *thread, thread_body *body, void *context, struct problem *problem);

/* A thread on a core of its own, on `node` if it can be. The worker leaves that core for good. */
int eal_start_io_core(pthread_t *thread, int node, thread_body *body, void *context,
                      struct problem *problem);
