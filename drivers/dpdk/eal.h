/*
 * Starts DPDK without the user having to know its flags. A process can do so only once.
 * Nothing stops it: it leaves no files, and rte_eal_cleanup unmaps memory under its own threads.
 */
#pragma once

#include "scenario/scenario.h"

int eal_start(const struct live_settings *settings, uint32_t frames, struct problem *problem);
