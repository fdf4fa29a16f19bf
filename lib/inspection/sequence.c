#include "inspection/sequence.h"

#include <stdlib.h>
#include <string.h>

#include "core/util.h"
#include "wire/opcode.h"

#define SHORTEST_TIMEOUT (50 * MICROSECOND)

bool sequence_is_near(const struct psn_sequence *sequence, uint32_t psn)
{
    return !sequence->has_begun ||
           llabs(sequence_widen(sequence, psn) - sequence->window.end) <= NEW_CONNECTION_DISTANCE;
}

bool sequence_covers(const struct psn_sequence *sequence, uint32_t psn, int64_t slack)
{
    int64_t number = sequence_widen(sequence, psn);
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

static void count_return(struct psn_sequence *sequence, enum resend_cause cause,
                         struct going_back event)
{
    struct resend_tally *tally = &sequence->counts.resends[cause];
    tally->first = tally->times++ ? tally->first : event;
    tally->silence += MIN(event.silence, TIME_END - tally->silence);
}

static void count_resent(struct psn_sequence *sequence, enum resend_cause cause,
                         const struct decoded *packet)
{
    sequence->counts.resends[cause].packets++;
    sequence->counts.resent_packets++;
    sequence->counts.resent_bytes += packet->headers.payload_length;
}

/* A NAK asked for it, so it was sent before. Of those that follow, that cannot be told. */
static void resend_unseen(struct psn_sequence *sequence, const struct decoded *packet)
{
    struct waiting_nak nak = sequence->naks[0];
    forget_naks(sequence, 0, 1);
    count_return(sequence, nak.cause,
                 (struct going_back){.frame = packet->number,
                                     .asking_frame = nak.frame,
                                     .psn = packet->headers.roce.psn,
                                     .silence = MAX(packet->time - nak.time, 0),
                                     .clue = CLUE_ONLY_THE_NAK});
    count_resent(sequence, nak.cause, packet);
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
        resend_unseen(sequence, packet);
    sequence->last = number;
    sequence->vantage = packet->vantage;
    sequence->highest_time = packet->time;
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
    count_return(sequence, sequence->cause, event);
    if ((sequence->cause == CAUSE_TIMEOUT || sequence->cause == CAUSE_UNKNOWN) &&
        event.clue != CLUE_NEVER_SEEN && sequence->highest_lost < number)
        premature_suspect(sequence, packet, event.silence);
    else
        sequence->suspect.count = 0;
    sequence->highest_lost = INT64_MIN;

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
    count_resent(sequence, sequence->cause, packet);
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
    bool is_misfiled = is_new && packet->time < sequence->highest_time;
    if (!is_new || (!is_misfiled && was_resent(sequence, packet, number, context)))
        resend(sequence, packet, number);
    else if (is_misfiled)
        sequence->counts.skipped_packets -= sequence->counts.skipped_packets > 0;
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

bool sequence_runs_backwards(const struct psn_sequence *sequence, const struct decoded *packet)
{
    return sequence->has_begun && packet->vantage == sequence->vantage &&
           packet->time < sequence->highest_time;
}

void sequence_begin(struct psn_sequence *sequence, const struct decoded *packet)
{
    int64_t number = packet->headers.roce.psn;
    sequence_end(sequence);
    *sequence = (struct psn_sequence){.counts = sequence->counts,
                                      .window = sequence->window,
                                      .has_begun = true,
                                      .is_answered = sequence->is_answered,
                                      .first = number,
                                      .timer_start = packet->time,
                                      .acknowledged = INT64_MIN,
                                      .went_back_to = INT64_MIN,
                                      .highest_lost = INT64_MIN};
    window_restart(&sequence->window, number);
    sequence->window.is_unreliable = !(packet->traits & OPCODE_RELIABLE);
}

static bool begins_anew(const struct psn_sequence *sequence, const struct decoded *packet)
{
    int64_t number = sequence_widen(sequence, packet->headers.roce.psn);
    if (!sequence->has_begun ||
        (number < sequence->window.low && sequence_runs_backwards(sequence, packet)))
        return true;
    /* What is unreliable is never resent. A later link may show packets from before the first. */
    return !(packet->traits & OPCODE_RELIABLE) &&
           window_state(&sequence->window, number) == PSN_SEEN &&
           (number >= sequence->first || packet->vantage == sequence->vantage);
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
    if (begins_anew(sequence, packet))
        sequence_begin(sequence, packet);
    int64_t number = sequence_widen(sequence, psn);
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
        window_mark(window, number, PSN_STARTS, packet->traits & OPCODE_STARTS);
        sequence->counts.payload_bytes += packet->headers.payload_length;
    }
    sequence->last_time = packet->time;
    premature_send(sequence, packet);
    /* No acknowledgement will settle these. */
    if ((packet->traits & acknowledged_traits) != acknowledged_traits)
        arrivals_settle_old(sequence);
    return is_new;
}

void sequence_reassign(struct psn_sequence *requests, enum resend_cause from, enum resend_cause to)
{
    struct resend_tally *old = &requests->counts.resends[from];
    struct resend_tally *new = &requests->counts.resends[to];
    requests->cause = requests->cause == from ? to : requests->cause;
    if (old->times && (!new->times || old->first.frame < new->first.frame))
        new->first = old->first;
    new->times += old->times;
    new->packets += old->packets;
    new->silence += MIN(old->silence, TIME_END - new->silence);
    *old = (struct resend_tally){0};
}

void sequence_answer(struct psn_sequence *requests, const struct decoded *answer)
{
    const struct roce_header *roce = &answer->headers.roce;
    if (!requests->has_begun || !sequence_is_near(requests, roce->psn))
        return;
    /* Once answers are known to be in the capture, a sender that nothing asked had timed out. */
    if (!requests->is_answered && !requests->came_too_soon)
        sequence_reassign(requests, CAUSE_UNKNOWN, CAUSE_TIMEOUT);
    requests->is_answered = true;
    int64_t number = sequence_widen(requests, roce->psn);
    bool is_nak = syndrome_is_nak(roce->syndrome);
    bool is_not_ready = syndrome_is_not_ready(roce->syndrome);
    premature_answer(requests, answer);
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

void sequence_lose(struct psn_sequence *requests, const struct decoded *packet)
{
    int64_t number = sequence_widen(requests, packet->headers.roce.psn);
    requests->highest_lost = MAX(requests->highest_lost, number);
    if (!syndrome_is_nak(packet->headers.roce.syndrome))
        return;
    for (unsigned at = requests->nak_count; at--;) {
        if (requests->naks[at].sequence == number) {
            forget_naks(requests, at, 1);
            return;
        }
    }
}

void sequence_end(struct psn_sequence *sequence)
{
    if (sequence->has_begun && !sequence->is_answered)
        arrivals_settle_all(sequence);
    stop_resending(sequence, false);
    sequence->has_begun = false;
}
