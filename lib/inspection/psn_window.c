#include "inspection/psn_window.h"

#include "core/util.h"

enum {
    UNMARKED = PSN_STARTS - 1
};

/* A slot is a state, to which PSN_SEEN adds the payload and the marks. */
static uint16_t *slot_at(const struct psn_window *window, int64_t sequence)
{
    return RING_ITEM(&window->slots, uint16_t, sequence);
}

/* Returns how many numbers it can hold, which may be fewer. */
static int64_t make_room(struct psn_window *window, int64_t wanted)
{
    int64_t room = window->slots.room;
    if (wanted <= room)
        return room;
    bool has_share = *window->shared_slots < WINDOW_SHARED_SLOTS;
    wanted = MIN(wanted, has_share ? WINDOW_MOST_SLOTS : WINDOW_LEAST_SLOTS);
    ring_fit(&window->slots, sizeof(uint16_t), window->low, window->low + wanted);
    *window->shared_slots += window->slots.room - room;
    return window->slots.room;
}

void window_extend(struct psn_window *window, int64_t end, enum psn_state state)
{
    if (end <= window->end)
        return;
    int64_t low = end - make_room(window, end - window->low);
    window_settle(window, low);
    window->low = MAX(window->low, low);
    for (int64_t sequence = MAX(window->end, low); sequence < end; sequence++)
        *slot_at(window, sequence) = (uint16_t)state;
    window->end = end;
}

void window_extend_back(struct psn_window *window, int64_t low)
{
    int64_t room = make_room(window, window->end - low);
    while (window->low > MAX(low, window->end - room))
        *slot_at(window, --window->low) = PSN_MISSING;
}

enum psn_state window_state(const struct psn_window *window, int64_t sequence)
{
    if (sequence >= window->end)
        return PSN_MISSING;
    return sequence < window->low ? PSN_SEEN : MIN(*slot_at(window, sequence), PSN_SEEN);
}

void window_set(struct psn_window *window, int64_t sequence, enum psn_state state, uint32_t bytes)
{
    if (sequence >= window->low && sequence < window->end)
        *slot_at(window, sequence) = (uint16_t)MIN(state + bytes, UNMARKED);
}

void window_mark(struct psn_window *window, int64_t sequence, enum psn_mark mark, bool is_set)
{
    if (sequence < window->low || window_state(window, sequence) != PSN_SEEN)
        return;
    uint16_t *slot = slot_at(window, sequence);
    *slot = (uint16_t)(is_set ? *slot | mark : *slot & ~mark);
}

bool window_is_lost(const struct psn_window *window, int64_t sequence)
{
    return sequence >= window->low && sequence < window->end &&
           (*slot_at(window, sequence) & PSN_LOST);
}

uint64_t window_settle(struct psn_window *window, int64_t end)
{
    uint64_t missing = 0;
    for (; window->low < MIN(end, window->end); window->low++) {
        uint16_t slot = *slot_at(window, window->low);
        missing += slot == PSN_MISSING;
        window->is_discarding =
            window->is_unreliable && (slot == PSN_MISSING || (slot & PSN_LOST) ||
                                      (window->is_discarding && !(slot & PSN_STARTS)));
        if (slot > PSN_SEEN && !window->is_discarding)
            window->settled_bytes += (slot & UNMARKED) - PSN_SEEN;
    }
    return missing;
}
