/* Prometheus's metrics, over HTTP. */
#pragma once

#include "host/page_server.h"
#include "lab/board.h"

/* Close the board before the server, which may be waiting for it. NULL on failure. */
struct page_server *prometheus_serve(const char *address, struct board *board,
                                     struct problem *problem);
