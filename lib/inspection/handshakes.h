/* The connection manager's requests, and what became of them. */
#pragma once

#include <jansson.h>

#include "inspection/talkers.h"

/* Starts as zeros. */
struct handshakes {
    struct item_index all;
    uint64_t cut;    /* requests that lack some of what is listed */
    uint64_t unread; /* messages that are too short to tell */
};

/* Takes a management datagram, however short. */
void handshakes_add(struct handshakes *handshakes, struct talkers *talkers,
                    const struct decoded *packet);

/* A list, with an entry for each connection. */
json_t *handshakes_describe(const struct handshakes *handshakes);
