/* Starts DPDK without the user having to know its flags. A process can do so only once. */
#pragma once

#include "scenario/scenario.h"

int eal_start(const struct live_settings *settings, uint32_t frames, struct problem *problem);
void eal_stop(void);
