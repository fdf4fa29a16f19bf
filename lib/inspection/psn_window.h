/* Which of a sender's recent sequence numbers the capture has shown, and their payload. */
#pragma once

#include "core/ring.h"

enum {
    WINDOW_LEAST_SLOTS = 256,
    WINDOW_MOST_SLOTS = 1 << 20,
    WINDOW_SHARED_SLOTS = 1 << 25, /* beyond the least, among all windows */
};

enum psn_state {
    PSN_MISSING,
    PSN_RESERVED, /* for what travels the other way */
    PSN_SEEN,
};

/* Starts as zeros. When it cannot grow, its oldest numbers are settled. */
struct psn_window {
    struct ring slots;
    int64_t low, end;
    uint64_t settled_bytes;
    int64_t *shared_slots; /* how many are in use */
};

/* Forgets what is not settled. */
static inline void window_restart(struct psn_window *window, int64_t at)
{
    window->low = window->end = at;
}

/* Adds numbers up to `end`, or down to `low`. */
void window_extend(struct psn_window *window, int64_t end, enum psn_state state);
void window_extend_back(struct psn_window *window, int64_t low);

/* What has been settled counts as seen. */
enum psn_state window_state(const struct psn_window *window, int64_t sequence);
void window_set(struct psn_window *window, int64_t sequence, enum psn_state state, uint32_t bytes);

/* Settles the numbers before `end`, and returns how many of them were missing. */
uint64_t window_settle(struct psn_window *window, int64_t end);
