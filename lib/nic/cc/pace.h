/* A queue pair's congestion controller and the rate limiter that it sets, in a NIC or an edge. */
#pragma once

#include "core/util.h"
#include "nic/cc/cc.h"
#include "wire/headers.h"

struct pace {
    const struct rocelab_cc *algorithm; /* or NULL */
    void *state;
    struct rocelab_limits limits;
    int64_t line_rate, highest, rate;
    struct pacer pacer;
    picos next_send;
};

/*
 * `connection` has its own highest rate for `line_rate`, and no settings yet. It may be started
 * again until it has sent. False when memory is short.
 */
bool pace_start(struct pace *pace, enum cc_kind kind, const struct nic_settings *settings,
                int64_t line_rate, struct rocelab_connection connection);
void pace_release(struct pace *pace);

void pace_catch_up(struct pace *pace, picos now);

/* Brings the limits up to `now`. */
static inline void pace_review(struct pace *pace, picos now)
{
    if (RARELY(pace->limits.review_at <= now))
        pace_catch_up(pace, now);
}

void pace_sent(struct pace *pace, uint32_t wire_bytes, picos now);

/* Each does nothing if the controller lacks that hook. */
void pace_notified(struct pace *pace, picos now);
void pace_acknowledged(struct pace *pace, const struct rocelab_ack *ack, picos now);
void pace_lost(struct pace *pace, picos now);

static inline bool pace_limits(const struct pace *pace)
{
    return pace->rate < pace->line_rate;
}

static inline bool pace_wants(const struct pace *pace, enum rocelab_want want)
{
    return pace->algorithm && (pace->algorithm->wants & want);
}

/* Gives a CNP the class and the bits that a ConnectX gives it. */
void cnp_set_marking(struct headers *headers, const struct dcqcn_settings *settings);
