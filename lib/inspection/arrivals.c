#include "core/util.h"
#include "inspection/sequence.h"
#include "wire/opcode.h"

enum {
    /* A sender that gets this far past a hole without going back was not asked to. */
    FORGIVEN_DISTANCE = 4096,
};

static bool may_go_back_n(const struct psn_sequence *sequence)
{
    return !sequence->has_reports && !sequence->counts.went_selectively;
}

static bool is_hole(const struct psn_window *window, int64_t number)
{
    return window_state(window, number) == PSN_MISSING || window_is_lost(window, number);
}

void arrivals_see(struct psn_sequence *sequence, const struct decoded *packet)
{
    struct psn_window *window = &sequence->window;
    struct furthest_place *place = &sequence->furthest;
    int64_t number = sequence_widen(sequence, packet->headers.roce.psn);
    if (place->is_known && packet->to_go > place->to_go)
        return;
    if (!place->is_known || packet->to_go < place->to_go)
        *place = (struct furthest_place){true, packet->to_go, number, number, .taken = INT64_MIN};
    if (place->to_go == LAST_HOP)
        for (place->taken = MAX(place->taken, window->low);
             place->taken < place->end && !is_hole(window, place->taken);)
            place->taken++;
    /* What had followed the packet that is sent again was discarded. */
    bool starts_over = may_go_back_n(sequence) &&
                       (number == sequence->went_back_to || window_is_lost(window, number));
    place->end = MAX(starts_over ? place->taken : place->end, number + 1);
    place->first = MIN(place->first, number);
    place->time = packet->time;
    window_mark(window, number, PSN_LOST, false);
}

void arrivals_lose(struct psn_sequence *sequence, const struct decoded *packet)
{
    struct psn_window *window = &sequence->window;
    int64_t number = sequence_widen(sequence, packet->headers.roce.psn);
    if (number >= sequence->furthest.taken)
        window_mark(window, number, PSN_LOST, true);
    if (window->is_unreliable && number >= sequence->first && number < window->low)
        window->settled_bytes -= MIN(window->settled_bytes, packet->headers.payload_length);
}

void arrivals_need_last_hop(struct psn_sequence *sequence)
{
    if (!sequence->furthest.is_known || sequence->furthest.to_go != LAST_HOP)
        sequence->furthest =
            (struct furthest_place){true, LAST_HOP, sequence->window.low, sequence->window.low};
}

void arrivals_settle_old(struct psn_sequence *sequence)
{
    struct psn_window *window = &sequence->window;
    while (window->end - window->low >= WINDOW_LEAST_SLOTS &&
           window->low < sequence->furthest.end && !is_hole(window, window->low))
        window_settle(window, window->low + 1);
}

void arrivals_settle_all(struct psn_sequence *sequence)
{
    struct psn_window *window = &sequence->window;
    const struct furthest_place *place = &sequence->furthest;
    bool has_moved = !place->is_known || (place->to_go != LAST_HOP &&
                                          sequence->last_time - place->time >= LONG_SILENCE);
    int64_t end = has_moved ? window->end : place->end;
    if (sequence->is_resending && sequence->cause == CAUSE_TIMEOUT)
        end = MIN(end, MAX(sequence->went_back_to, place->taken));
    /* Any before that were lost, or are resends of what had arrived before the capture. */
    if (place->is_known && place->to_go == LAST_HOP)
        window->low = MAX(window->low, MIN(place->first, window->end));
    int64_t hole = MAX(window->low, window->end - FORGIVEN_DISTANCE);
    if (may_go_back_n(sequence))
        hole = MAX(hole, sequence->went_back_to);
    while (hole < end && (window->is_unreliable || !is_hole(window, hole)))
        hole++;
    window_settle(window, MIN(hole, end));
}
