/* A sender's goodput. Timestamps span n packets' n - 1 gaps, so one packet's time is added. */
#pragma once

#include "inspection/decode.h"

/* Starts as zeros. */
struct sender_pace {
    picos end;         /* the latest timestamp */
    picos packet_time; /* on its link; or failing its rate, the least between two alike in a row */
    double most_bps;   /* of payload, that its fastest link carries; zero if none states its rate */
    picos last_time;
    uint32_t last_psn, last_vantage, last_payload;
};

void pace_add(struct sender_pace *pace, const struct decoded *packet);

/* `end` is that of its last packet or answer. NAN if the capture shows no time passing. */
double pace_goodput(const struct sender_pace *pace, uint64_t bytes, picos start, picos end);
