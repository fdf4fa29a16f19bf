/* Who sent pause frames, and for how long they held each priority. */
#pragma once

#include <jansson.h>

#include "inspection/decode.h"
#include "inspection/index.h"

/* Starts as zeros. */
struct pause_senders {
    struct item_index all;
    uint64_t xoff_frames, xon_frames;
};

void pause_senders_add(struct pause_senders *senders, const struct capture_interface *interface,
                       const struct decoded *frame);

/* A list, with an entry for each sender and priority. The capture ran from `start` to `end`. */
json_t *pause_senders_describe(const struct pause_senders *senders, picos start, picos end);
