/*
 * Tells a packet that was sent again from one that the capture saw again: on its next link, on a
 * bond and its member, or mirrored on its way into a switch and out of it.
 */
#pragma once

#include "inspection/decode.h"

enum {
    COPY_WAYS = 4
};

/* What has been learnt of the packets from one address to another. Starts as zeros. */
struct mirroring {
    bool has_begun, ids_vary;
    bool is_settled; /* a NAK has come, so a repeat may well be a resend */
    uint16_t last_id;
    uint8_t copies;       /* that follow each packet in one place */
    uint64_t first_print; /* of the packet from which `copies` is learnt */
};

struct recent_packet {
    uint32_t tag, vantage;
    uint32_t marked_at; /* the vantage at which it first had CE */
    uint32_t time_us : 24, copies : 8;
};

/* Each set has its latest packet first, and starts as zeros. */
struct recent_packets {
    struct recent_packet (*sets)[COPY_WAYS];
    size_t set_count; /* a power of two */
};

struct novelty {
    bool is_copy;
    bool is_newly_marked; /* it has CE, as no earlier copy had */
};

/* `hosts` is a hash of its addresses. `may_mirror` is false where one place sees a packet once. */
struct novelty copies_judge(struct recent_packets *recent, struct mirroring *mirroring,
                            uint64_t hosts, const struct decoded *packet, bool may_mirror);

bool copies_have_seen(struct recent_packets *recent, uint64_t hosts, const struct decoded *packet);
