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

enum psn_mark {
    PSN_STARTS = 1 << 14, /* a message */
    PSN_LOST = 1 << 15,   /* after it was seen */
};

/* Starts as zeros. When it cannot grow, its oldest numbers are settled. */
struct psn_window {
    struct ring slots;
    int64_t low, end;
    uint64_t settled_bytes;
    bool is_unreliable, is_discarding; /* there a loss costs the rest of its message */
    int64_t *shared_slots;             /* how many are in use */
};

/* Forgets what is not settled. */
static inline void window_restart(struct psn_window *window, int64_t at)
{
    window->low = window->end = at;
    window->is_discarding = false;
}

/* Adds numbers up to `end`, or down to `low`. */
void window_extend(struct psn_window *window, int64_t end, enum psn_state state);
void window_extend_back(struct psn_window *window, int64_t low);

/* What has been settled counts as seen. */
enum psn_state window_state(const struct psn_window *window, int64_t sequence);
void window_set(struct psn_window *window, int64_t sequence, enum psn_state state, uint32_t bytes);

/* Only a number that is seen, and not settled, has marks. */
void window_mark(struct psn_window *window, int64_t sequence, enum psn_mark mark, bool is_set);
bool window_is_lost(const struct psn_window *window, int64_t sequence);

/* Settles the numbers before `end`, and returns how many of them were missing. */
uint64_t window_settle(struct psn_window *window, int64_t end);
