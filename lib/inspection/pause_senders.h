/* Who sent pause frames, and for how long they held each priority. */
#pragma once

#include <jansson.h>

#include "inspection/decode.h"
#include "inspection/index.h"

/* Starts as zeros. */
struct pause_senders {
    struct item_index all;
    struct item_index links; /* the latest pause of each link and priority */
    uint64_t xoff_frames, xon_frames;
};

void pause_senders_add(struct pause_senders *senders, const struct capture_interface *interface,
                       const struct decoded *frame);

/* How much of the `silence` before a packet fell in the latest pause of its link and priority. */
picos pause_senders_held(struct pause_senders *senders, const struct capture_interface *interface,
                         const struct decoded *packet, picos silence);

/* A list, with an entry for each sender and priority. The capture ran from `start` to `end`. */
json_t *pause_senders_describe(const struct pause_senders *senders, picos start, picos end);
