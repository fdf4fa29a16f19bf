#include "inspection/sequence.h"

#include <stdlib.h>
#include <string.h>

#include "core/util.h"
#include "wire/opcode.h"

/* Longer than a NAK takes to work, and shorter than the usual timeout of 67 ms. */
#define LONG_SILENCE (30 * MILLISECOND)
#define SHORTEST_TIMEOUT (50 * MICROSECOND)

static int64_t widen(const struct psn_sequence *sequence, uint32_t psn)
{
    return sequence_of(psn, sequence->window.end);
}

bool sequence_is_near(const struct psn_sequence *sequence, uint32_t psn)
{
    return !sequence->has_begun ||
           llabs(widen(sequence, psn) - sequence->window.end) <= NEW_CONNECTION_DISTANCE;
}

bool sequence_covers(const struct psn_sequence *sequence, uint32_t psn, int64_t slack)
{
    int64_t number = widen(sequence, psn);
    return sequence->has_begun && sequence_is_near(sequence, psn) &&
           number >= sequence->first - slack && number < sequence->window.end + slack;
}

static bool is_read_request(unsigned traits)
{
    return (traits & OPCODE_READ) && (traits & OPCODE_REQUEST);
}

/* A READ takes a PSN for each response. Until the path MTU is known, this is the most. */
static int64_t psns_of_read(uint32_t length, struct sequence_context context)
{
    int64_t mtu = context.path_mtu ? context.path_mtu : SMALLEST_PATH_MTU;
    return MAX((length + mtu - 1) / mtu, 1);
}

static void forget_naks(struct psn_sequence *sequence, unsigned from, unsigned count)
{
    sequence->nak_count -= count;
    memmove(sequence->naks + from, sequence->naks + from + count,
            (sequence->nak_count - from) * sizeof(*sequence->naks));
}

/* Judges how it recovered, by whether it went on to new data before it had resent all. */
static void stop_resending(struct psn_sequence *sequence, bool goes_on)
{
    int64_t highest = sequence->window.end - 1;
    if (!sequence->is_resending)
        return;
    sequence->is_resending = false;
    if (sequence->last >= highest || !goes_on)
        sequence->counts.went_back_n += sequence->went_back_to < sequence->last;
    else if (sequence->acknowledged <= highest)
        sequence->counts.went_selectively++;
}

/* The numbers before this one that may rightly be absent from this direction. */
static int64_t end_of_reserved(const struct psn_sequence *sequence, const struct decoded *packet,
                               int64_t number, struct sequence_context context)
{
    if (is_read_request(sequence->traits))
        return MIN(number, sequence->window.end - 1 + psns_of_read(sequence->read_length, context));
    bool is_between_responses = !(packet->traits & OPCODE_REQUEST) &&
                                (sequence->traits & OPCODE_ENDS) &&
                                (packet->traits & OPCODE_STARTS);
    return is_between_responses && !context.only_reads ? number : sequence->window.end;
}

static void advance(struct psn_sequence *sequence, const struct decoded *packet, int64_t number,
                    struct sequence_context context)
{
    struct psn_window *window = &sequence->window;
    stop_resending(sequence, true);
    if (number > sequence->first)
        sequence->counts.wraps += (uint64_t)((number >> 24) - ((window->end - 1) >> 24));
    window_extend(window, end_of_reserved(sequence, packet, number, context), PSN_RESERVED);
    /* Another link may be behind this one, and have the rest still to show. */
    if (number > window->end && packet->vantage == sequence->vantage) {
        sequence->counts.gaps++;
        sequence->counts.skipped_packets += (uint64_t)(number - window->end);
    }
    window_extend(window, number + 1, PSN_MISSING);
    if (sequence->nak_count && sequence->naks[0].sequence == number)
        forget_naks(sequence, 0, 1);
    sequence->last = number;
    sequence->vantage = packet->vantage;
    sequence->traits = packet->traits;
    sequence->ip_id = packet->headers.ip.id;
    sequence->read_length = packet->has_extensions ? packet->headers.roce.dma_length : UINT32_MAX;
}

/* Whether a packet that fills a gap was sent again, rather than overtaken. */
static bool was_resent(const struct psn_sequence *sequence, const struct decoded *packet,
                       int64_t number, struct sequence_context context)
{
    int16_t ids_ahead = (int16_t)(packet->headers.ip.id - sequence->ip_id);
    if (!(packet->traits & OPCODE_RELIABLE) || packet->vantage != sequence->vantage)
        return false;
    if (packet->time - sequence->last_time >= LONG_SILENCE)
        return true;
    if ((packet->headers.layers & LAYER_IPV4) && ids_ahead)
        return ids_ahead > 0;
    return sequence->nak_count || sequence->has_reports || context.was_asked_for ||
           (sequence->is_resending && number > sequence->last);
}

/* Uses up the NAK for this number, with those before it; or else the oldest. */
static struct waiting_nak take_nak(struct psn_sequence *sequence, int64_t number)
{
    unsigned at = 0;
    while (at + 1 < sequence->nak_count && sequence->naks[at].sequence < number)
        at++;
    at -= at && sequence->naks[at].sequence > number;
    struct waiting_nak nak = sequence->naks[at];
    forget_naks(sequence, 0, at + 1);
    return nak;
}

static enum resend_cause find_cause(struct psn_sequence *sequence, const struct decoded *packet,
                                    int64_t number, struct going_back *event)
{
    bool was_silent = event->silence >= LONG_SILENCE;
    if (sequence->nak_count) {
        struct waiting_nak nak = take_nak(sequence, number);
        if (nak.cause == CAUSE_NOT_READY || !was_silent || packet->time - nak.time < LONG_SILENCE) {
            event->asking_frame = nak.frame;
            return nak.cause;
        }
    }
    if (was_silent)
        return CAUSE_TIMEOUT;
    if ((packet->traits & (OPCODE_READ | OPCODE_ATOMIC)) && sequence->acknowledged > number + 1)
        return CAUSE_LOST_RESPONSE;
    /* Under selective recovery a timeout resends only the oldest packet. */
    if (sequence->has_reports &&
        (sequence->report_frame || sequence->trims_reported || number > sequence->acknowledged)) {
        event->asking_frame = sequence->report_frame;
        return CAUSE_NAK;
    }
    /* A pause can hold a resend back until answers flow again. */
    if (MAX(packet->time - sequence->timer_start, event->silence) >= SHORTEST_TIMEOUT)
        return sequence->is_answered ? CAUSE_TIMEOUT : CAUSE_UNKNOWN;
    sequence->came_too_soon = true;
    /* Resends can be overtaken too, so it is put down to what began them. */
    return sequence->counts.resends[CAUSE_NAK].times ? CAUSE_NAK : CAUSE_UNKNOWN;
}

static enum resend_clue find_clue(const struct psn_sequence *sequence, int64_t number)
{
    if (number < sequence->window.end && window_state(&sequence->window, number) == PSN_MISSING)
        return CLUE_NEVER_SEEN;
    if (number < sequence->acknowledged)
        return CLUE_ACKNOWLEDGED;
    return sequence->traits & OPCODE_ENDS ? CLUE_UNANSWERED : CLUE_UNFINISHED;
}

static void go_back(struct psn_sequence *sequence, const struct decoded *packet, int64_t number)
{
    struct sequence_counts *counts = &sequence->counts;
    struct going_back event = {.frame = packet->number,
                               .psn = packet->headers.roce.psn,
                               .silence = MAX(packet->time - sequence->last_time, 0),
                               .clue = find_clue(sequence, number)};
    if (is_read_request(packet->traits))
        event.read_bytes = packet->headers.roce.dma_length;
    stop_resending(sequence, false);
    sequence->cause = packet->traits & OPCODE_REQUEST ? find_cause(sequence, packet, number, &event)
                                                      : CAUSE_LOST_RESPONSE;
    if (sequence->cause == CAUSE_TIMEOUT)
        sequence->timer_start = packet->time;
    struct resend_tally *tally = &counts->resends[sequence->cause];
    tally->first = tally->times++ ? tally->first : event;
    tally->silence += MIN(event.silence, TIME_END - tally->silence);

    bool is_stuck = number == sequence->went_back_to && sequence->cause != CAUSE_NOT_READY &&
                    (!sequence->has_reports || sequence->cause == CAUSE_TIMEOUT);
    sequence->repeats = is_stuck ? sequence->repeats + 1 : 1;
    if (sequence->repeats > counts->most_repeats) {
        counts->most_repeats = sequence->repeats;
        counts->repeated_psn = event.psn;
    }
    sequence->went_back_to = number;
    sequence->is_resending = true;
}

static void resend(struct psn_sequence *sequence, const struct decoded *packet, int64_t number)
{
    if (!sequence->is_resending || number <= sequence->last ||
        packet->time - sequence->last_time >= LONG_SILENCE)
        go_back(sequence, packet, number);
    sequence->counts.resends[sequence->cause].packets++;
    sequence->counts.resent_packets++;
    sequence->counts.resent_bytes += packet->headers.payload_length;
    sequence->report_frame = 0;
    sequence->trims_reported -= sequence->trims_reported > 0;
    sequence->last = number;
}

/* Returns whether its PSN is new. */
static bool look_behind(struct psn_sequence *sequence, const struct decoded *packet, int64_t number,
                        struct sequence_context context)
{
    struct psn_window *window = &sequence->window;
    if (number < sequence->first && window->low == sequence->first) {
        window_extend_back(window, number);
        sequence->first = window->low;
    }
    enum psn_state state = window_state(window, number);
    bool is_new =
        state == PSN_MISSING || (state == PSN_RESERVED && !(packet->traits & OPCODE_REQUEST));
    if (!is_new || was_resent(sequence, packet, number, context))
        resend(sequence, packet, number);
    else
        sequence->counts.late_packets += packet->vantage == sequence->vantage;
    if (is_new && is_read_request(packet->traits)) {
        int64_t end = number + psns_of_read(packet->headers.roce.dma_length, context);
        for (int64_t next = number + 1;
             next < MIN(end, window->end) && window_state(window, next) == PSN_MISSING; next++)
            window_set(window, next, PSN_RESERVED, 0);
    }
    return is_new;
}

static void begin(struct psn_sequence *sequence, const struct decoded *packet)
{
    int64_t number = packet->headers.roce.psn;
    *sequence = (struct psn_sequence){.counts = sequence->counts,
                                      .window = sequence->window,
                                      .has_begun = true,
                                      .is_answered = sequence->is_answered,
                                      .first = number,
                                      .timer_start = packet->time,
                                      .acknowledged = INT64_MIN,
                                      .went_back_to = INT64_MIN};
    window_restart(&sequence->window, number);
}

/* A request for the rest of the last READ is past the highest request, and yet not new. */
static bool is_within_last_read(const struct psn_sequence *sequence, const struct decoded *packet,
                                int64_t number, struct sequence_context context)
{
    return is_read_request(sequence->traits) && is_read_request(packet->traits) &&
           context.path_mtu && sequence->read_length != UINT32_MAX &&
           number < sequence->window.end - 1 + psns_of_read(sequence->read_length, context);
}

bool sequence_add(struct psn_sequence *sequence, const struct decoded *packet,
                  struct sequence_context context)
{
    struct psn_window *window = &sequence->window;
    const unsigned acknowledged_traits = OPCODE_REQUEST | OPCODE_RELIABLE;
    uint32_t psn = packet->headers.roce.psn;
    /* What is unreliable is never resent, so its sender has begun anew. */
    if (!sequence->has_begun || (!(packet->traits & OPCODE_RELIABLE) &&
                                 window_state(window, widen(sequence, psn)) == PSN_SEEN))
        begin(sequence, packet);
    int64_t number = widen(sequence, psn);
    bool is_new = true;
    if (number < window->end) {
        is_new = look_behind(sequence, packet, number, context);
    } else if (is_within_last_read(sequence, packet, number, context)) {
        is_new = false;
        resend(sequence, packet, number);
    } else {
        advance(sequence, packet, number, context);
    }
    if (is_new) {
        window_set(window, number, PSN_SEEN, packet->headers.payload_length);
        sequence->counts.payload_bytes += packet->headers.payload_length;
    }
    sequence->last_time = packet->time;
    /* No acknowledgement will settle these. */
    if ((packet->traits & acknowledged_traits) != acknowledged_traits)
        while (window->end - window->low >= WINDOW_LEAST_SLOTS &&
               window_state(window, window->low) == PSN_SEEN)
            window_settle(window, window->low + 1);
    return is_new;
}

/* Once answers are known to be in the capture, a sender that nothing asked had timed out. */
static void note_first_answer(struct psn_sequence *requests)
{
    struct resend_tally *unknown = &requests->counts.resends[CAUSE_UNKNOWN];
    struct resend_tally *timeouts = &requests->counts.resends[CAUSE_TIMEOUT];
    requests->is_answered = true;
    if (requests->came_too_soon)
        return;
    requests->cause = requests->cause == CAUSE_UNKNOWN ? CAUSE_TIMEOUT : requests->cause;
    timeouts->first = timeouts->times ? timeouts->first : unknown->first;
    timeouts->times += unknown->times;
    timeouts->packets += unknown->packets;
    timeouts->silence += unknown->silence;
    *unknown = (struct resend_tally){0};
}

void sequence_answer(struct psn_sequence *requests, const struct decoded *answer)
{
    const struct roce_header *roce = &answer->headers.roce;
    if (!requests->has_begun || !sequence_is_near(requests, roce->psn))
        return;
    if (!requests->is_answered)
        note_first_answer(requests);
    int64_t number = widen(requests, roce->psn);
    bool is_nak = syndrome_is_nak(roce->syndrome);
    bool is_not_ready = syndrome_is_not_ready(roce->syndrome);
    if (is_nak || number >= requests->acknowledged)
        requests->timer_start = answer->time;
    requests->acknowledged = MAX(requests->acknowledged, number + !is_nak);
    requests->counts.unseen_packets += window_settle(&requests->window, number + !is_nak);
    if (answer->traits & OPCODE_REPORT) {
        requests->has_reports = true;
        requests->trims_reported += roce->was_trimmed;
        requests->report_frame = requests->report_frame ? requests->report_frame : answer->number;
    } else if (is_not_ready || roce->syndrome == SYNDROME_SEQUENCE) {
        if (requests->nak_count == WAITING_NAKS)
            forget_naks(requests, 0, 1);
        requests->naks[requests->nak_count++] = (struct waiting_nak){
            number, answer->number, answer->time, is_not_ready ? CAUSE_NOT_READY : CAUSE_NAK};
    }
}

void sequence_lose_nak(struct psn_sequence *requests, uint32_t psn)
{
    for (unsigned at = requests->nak_count; at--;) {
        if (requests->naks[at].sequence == widen(requests, psn)) {
            forget_naks(requests, at, 1);
            return;
        }
    }
}

void sequence_end(struct psn_sequence *sequence)
{
    stop_resending(sequence, false);
    sequence->has_begun = false;
}
