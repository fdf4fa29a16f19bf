/* What a sender's packets will have delivered, where no acknowledgement says. */
#pragma once

#include "inspection/decode.h"

struct psn_sequence;

/* The last place at which the capture sees them. */
struct furthest_place {
    bool is_known;
    uint32_t to_go;
    int64_t first, end; /* the lowest that has got there, and one past the last that counts */
    picos time;
    int64_t
        taken; /* on the last hop, one past what came in order; a later loss is of a duplicate */
};

/* Each sighting, copies too, once its PSN has been added. */
void arrivals_see(struct psn_sequence *sequence, const struct decoded *packet);

/* A packet that will not arrive whole. */
void arrivals_lose(struct psn_sequence *sequence, const struct decoded *packet);

/* The capture holds the link to its receiver, so that what was not seen there did not arrive. */
void arrivals_need_last_hop(struct psn_sequence *sequence);

/* These settle its window: the part that can no longer change, and at its end all that arrives. */
void arrivals_settle_old(struct psn_sequence *sequence);
void arrivals_settle_all(struct psn_sequence *sequence);
