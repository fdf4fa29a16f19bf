/* The buffer before a host that takes payload more slowly than its link brings it. */
#pragma once

#include "core/event.h"
#include "core/frame.h"

struct nic;

struct pause_policy {
    unsigned lossless; /* priorities */
    int64_t headroom, xon_offset;
    uint16_t quanta;
    picos refresh;
};

struct receive_buffer {
    struct pause_policy policy;
    int64_t threshold; /* beyond it, lossless priorities are paused and lossy ones dropped */
    int64_t used, peak;
    int64_t draining; /* the part of `used` that is on its way to the host */
    unsigned pausing;
    struct frame_queue frames;
    struct event drained, refresh;
};

void receive_buffer_init(struct nic *nic, struct pause_policy policy);
void receive_buffer_change(struct nic *nic, struct pause_policy policy, picos now);

/* Passes the frame to nic_handle when those before it have drained, or drops it. */
void receive_buffer_admit(struct nic *nic, struct frame *frame, picos now);
