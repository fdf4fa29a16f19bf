/*
 * An end's memory, cut into regions with different rights, and a judge of every access to it. The
 * judge keeps its own record of keys and of what has been asked for, and does not ask the NIC.
 */
#pragma once

#include "../transport/bench.h"

enum {
    GUARDED_BYTES = 1 << 15,
    OPEN_BYTES = 1 << 14, /* of the first region, which allows everything */
    GUARDED_REGIONS = 8,
    MOST_CLAIMS = 2048,
};

struct guard {
    struct host_memory memory;
    struct end *end;
    struct domain other_domain;
    struct region regions[GUARDED_REGIONS];
    bool is_registered[GUARDED_REGIONS], is_withdrawn[GUARDED_REGIONS];
    struct claim {
        struct segment segment;
        unsigned access;
    } claims[MOST_CLAIMS];
    size_t claim_count;
};

/* For an end with GUARDED_BYTES. It takes the place of the end's one region. */
void guard_start(struct guard *guard, struct end *end);

/* Deregisters a region, or registers it again under a new key. */
void guard_toggle(struct guard *guard, size_t region);

/* A peer has asked for this, rightly or not. Local work needs no claim. */
void guard_note_claim(struct guard *guard, struct segment segment, unsigned access);

/* A receive has said that its sender invalidated the key. */
void guard_note_withdrawal(struct guard *guard, uint32_t key);
