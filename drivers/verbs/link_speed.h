/* InfiniBand has no word for most rates, so a port reports the nearest that it can say. */
#pragma once

#include <stdint.h>

struct link_speed {
    uint8_t width_code, speed_code;
    unsigned lanes;
    const char *name;
};

/* `rate` is in bits a second. */
struct link_speed link_speed_nearest(int64_t rate);
