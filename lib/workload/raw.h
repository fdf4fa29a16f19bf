/*
 * Raw frames: valid RoCEv2 (UC SEND Only) on a schedule, with no transport behind them. The
 * sender obeys pauses; nothing is acknowledged or sent again.
 */
#pragma once

#include "nic/nic.h"
#include "workload/settings.h"
#include "workload/start_list.h"

struct raw_flow {
    /* The sender's. */
    const struct raw_settings *settings;
    struct raw_flow *next; /* of the same host, in a ring, which a finished one may leave */
    struct raw_flow *next_under_way; /* the same ring, without most that are not */
    uint64_t place;                  /* rises round the ring, modulo 2^64 */
    struct start_ticket ticket;
    uint32_t index, from, to;
    uint8_t priority;
    uint16_t overhead; /* of a frame, over its payload */
    bool finished;
    picos start, end; /* NEVER while its item waits for another */
    picos due;
    struct flow_watcher *watcher; /* or NULL */
    int64_t rate;
    struct pacer pacer;
    struct random random;
    struct headers headers;
    struct switch_list path;
    int64_t path_rate; /* the most that its paths can carry */
    int64_t sent_frames, sent_bytes, sent_wire_bytes;

    /* The receiver's. */
    _Alignas(64) int64_t delivered_frames;
    int64_t delivered_bytes;
    picos last_arrival;
};

/* The part of a modelled host that sends its raw flows, and takes all that its NIC does not. */
struct raw_host {
    struct nic_stack stack;
    struct nic *nic;
    struct raw_flow *turn; /* the flow served last, which is in both rings */
    struct start_list unstarted;
    struct raw_flow *all_flows;
    struct event timer;
};

void raw_host_init(struct raw_host *host, struct nic *nic, struct raw_flow *all_flows);

/* Sets up all_flows[index] once the host's port is connected. */
void raw_host_add(struct raw_host *host, uint32_t index, const struct flow_spec *spec,
                  uint64_t to_mac);

/* Has it sent, with its item's times counted from `now`. */
void raw_host_begin(struct raw_host *host, uint32_t index, const struct flow_spec *spec, picos now);

/* The bytes of a frame that are not payload. */
uint32_t raw_overhead(const struct marking *marking);

static inline bool raw_is_endless(const struct raw_settings *settings)
{
    return settings->frames == UNLIMITED && settings->bytes == UNLIMITED && settings->end == NEVER;
}

static inline void raw_flow_arrive(struct raw_flow *flow, const struct frame *frame, picos now)
{
    if (frame->flags & (FRAME_CORRUPT | FRAME_DUPLICATE))
        return;
    flow->delivered_frames++;
    flow->delivered_bytes += frame->headers.payload_length;
    flow->last_arrival = now;
}
