/*
 * Reads attached endpoints' RoCE as it enters and leaves the fabric, and counts what a NIC would
 * know of itself: NAKs, resends, timeouts and bytes that arrived in order. It changes nothing.
 * Our own NICs count what they send and receive, so of their frames it counts only the payload
 * that reaches an attached host.
 */
#pragma once

#include "core/frame.h"

enum {
    OBSERVED_STREAMS = 1 << 14,
    REMEMBERED_NAKS = 256,
};

/* One queue pair's requests, or its READ responses. */
struct stream {
    uint64_t key;
    uint32_t last_sent, highest_sent;
    uint32_t expected; /* by the receiver */
    bool may_skip;     /* after a READ: its responses and other requests share the PSNs */
    bool in_gap;
};

/* A modelled sender's stream is first seen as it leaves, when its first packets may be lost. */
struct stream_opening {
    bool is_in_doubt;
    uint32_t psn;
    uint64_t counted_bytes;
};

struct transport_counters {
    uint64_t delivered_bytes, retransmitted_bytes, naks, timeouts, cnps;
};

struct observer {
    struct transport_counters counters;
    uint32_t nak_count;
    uint32_t naks[REMEMBERED_NAKS]; /* PSN + 1 of those not yet answered */
    struct stream streams[OBSERVED_STREAMS];
    struct stream_opening openings[OBSERVED_STREAMS];
};

/* Both take a RoCE frame. */
void observer_enter(struct observer *observer, struct frame *frame);
void observer_leave(struct observer *observer, const struct frame *frame);

/* For `count` sequels of a frame that has just entered. */
void observer_enter_train(struct observer *observer, const struct frame *leader, uint32_t count);

/* What outlasts a frame that is FRAME_OBSERVED. */
struct observed_packet {
    uint32_t stream, psn;
    uint16_t payload;
    uint8_t opcode;
};

static inline struct observed_packet observed_packet_of(const struct frame *frame)
{
    const struct headers *headers = &frame->headers;
    return (struct observed_packet){frame->flow, headers->roce.psn, headers->payload_length,
                                    headers->roce.opcode};
}

/* For `count` sequels of one that has just left. */
void observer_leave_train(struct observer *observer, struct observed_packet leader, uint32_t count);
