/* How a live run uses the machine. live_table.c declares them. */
#pragma once

#include <stdbool.h>

#include "core/time.h"

enum polling {
    POLLING_ADAPTIVE,
    POLLING_BUSY,
};

enum program_priority {
    PROGRAMS_IDLE,
    PROGRAMS_NORMAL,
};

struct live_settings {
    int polling;  /* enum polling */
    int programs; /* enum program_priority */
    picos late_limit;
    int64_t ring, frames;
    bool hugepages, mirror_link, telemetry;
    const char *eal;
};
