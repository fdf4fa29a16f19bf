/* The fabric's metrics, as commands of DPDK's telemetry socket. */
#pragma once

#include "lab/board.h"

/* With NULL, it waits for the commands under way. The board is to be closed by then. */
void telemetry_use_board(struct board *board);
