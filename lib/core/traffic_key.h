/* Whose a frame is, as far as the frame tells. */
#pragma once

#include "core/frame.h"
#include "wire/opcode.h"

enum traffic_kind {
    TRAFFIC_OTHER,
    TRAFFIC_RAW,
    TRAFFIC_ROCE,
};

struct traffic_key {
    uint64_t source_mac;
    uint32_t destination;
    uint32_t number; /* of a raw flow, or of the receiver's queue pair */
    uint32_t kind;   /* enum traffic_kind */
    bool is_data;    /* not an ACK, a CNP or a READ request */
};

static inline struct traffic_key traffic_key_of(const struct frame *frame)
{
    const struct headers *headers = &frame->headers;
    struct traffic_key key = {headers->source_mac, frame->destination, .is_data = true};
    if (RARELY(frame->flags & FRAME_RAW)) {
        key.kind = TRAFFIC_RAW;
        key.number = frame->flow;
    } else if (USUALLY(headers->layers & LAYER_ROCE)) {
        key.kind = TRAFFIC_ROCE;
        key.number = headers->roce.queue_pair;
        key.is_data = headers->payload_length && headers->roce.opcode != OPCODE_CNP;
    }
    return key;
}

static inline bool traffic_keys_match(const struct traffic_key *a, const struct traffic_key *b)
{
    return a->source_mac == b->source_mac && a->number == b->number &&
           a->destination == b->destination && a->kind == b->kind;
}
