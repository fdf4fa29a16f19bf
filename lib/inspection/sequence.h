/* One queue pair's requests, or its READ responses: their gaps, and what was resent and why. */
#pragma once

#include "inspection/arrivals.h"
#include "inspection/premature.h"
#include "inspection/psn_window.h"

/* Longer than a NAK takes to work, and shorter than the usual timeout of 67 ms. */
#define LONG_SILENCE (30 * MILLISECOND)

enum {
    WAITING_NAKS = 8
};

enum resend_cause {
    CAUSE_NAK,
    CAUSE_NOT_READY,
    CAUSE_LOST_RESPONSE,
    CAUSE_TIMEOUT,
    CAUSE_UNKNOWN, /* too soon for a timeout, or the capture lacks the way back */
    RESEND_CAUSES,
};

/* What the capture had shown when a sender went back. */
enum resend_clue {
    CLUE_NEVER_SEEN,   /* not the packet that it went back to */
    CLUE_UNFINISHED,   /* that, but not the end of its last message */
    CLUE_UNANSWERED,   /* all that it sent */
    CLUE_ACKNOWLEDGED, /* even an acknowledgement of that packet */
    CLUE_ONLY_THE_NAK, /* and none of the originals from there on */
};

struct going_back {
    uint64_t frame, asking_frame; /* the second is zero if nothing asked */
    uint32_t psn, read_bytes;
    picos silence; /* of the sender, before it */
    enum resend_clue clue;
};

struct resend_tally {
    uint64_t times, packets;
    picos silence;
    struct going_back first;
};

struct waiting_nak {
    int64_t sequence;
    uint64_t frame;
    picos time;
    enum resend_cause cause;
};

struct sequence_counts {
    uint64_t payload_bytes; /* each PSN once */
    uint64_t gaps, skipped_packets, late_packets, unseen_packets, wraps;
    uint64_t resent_packets, resent_bytes;
    uint64_t went_back_n, went_selectively;
    uint64_t most_repeats; /* of going back to one PSN, in a row */
    uint32_t repeated_psn;
    struct resend_tally resends[RESEND_CAUSES];
    uint64_t premature, premature_signs[PREMATURE_SIGNS]; /* returns */
};

/* Starts as zeros, but for `window.shared_slots`. */
struct psn_sequence {
    struct sequence_counts counts;
    struct psn_window window;
    bool has_begun, is_answered, has_reports;
    int64_t first, last, acknowledged; /* the last is one past */

    /* Of the highest packet. */
    uint32_t vantage, read_length;
    unsigned traits;
    uint16_t ip_id;
    picos highest_time;

    picos last_time;
    picos timer_start;  /* by its first packet, progress, a NAK or a timeout */
    bool came_too_soon; /* a return without a cause */
    bool is_resending;
    enum resend_cause cause;
    int64_t went_back_to;
    uint64_t repeats;
    uint64_t report_frame;   /* of a selective report that no resend has followed */
    uint64_t trims_reported; /* likewise */
    struct waiting_nak naks[WAITING_NAKS];
    unsigned nak_count;

    int64_t highest_lost; /* by the file's word, since it last went back; an answer counts too */
    struct furthest_place furthest;
    struct suspect_returns suspect;
};

static inline int64_t sequence_widen(const struct psn_sequence *sequence, uint32_t psn)
{
    return sequence_of(psn, sequence->window.end);
}

/* What the connection's other direction has shown. */
struct sequence_context {
    uint32_t path_mtu;  /* or zero */
    bool only_reads;    /* so that READ responses use every PSN */
    bool was_asked_for; /* READ responses, again */
};

/* False if the PSN is so far off that the queue pair's number must have been reused. */
bool sequence_is_near(const struct psn_sequence *sequence, uint32_t psn);

/* Whether it has come within `slack` of this PSN. */
bool sequence_covers(const struct psn_sequence *sequence, uint32_t psn, int64_t slack);

/* Whether it is stamped earlier than the highest packet, which was seen in the same place. */
bool sequence_runs_backwards(const struct psn_sequence *sequence, const struct decoded *packet);

/* Starts afresh at this packet, which is still to be added. Adding it would do so too. */
void sequence_begin(struct psn_sequence *sequence, const struct decoded *packet);

/* Returns whether its PSN is new to the capture. */
bool sequence_add(struct psn_sequence *sequence, const struct decoded *packet,
                  struct sequence_context context);

/* An ACK, a NAK, or a response. */
void sequence_answer(struct psn_sequence *requests, const struct decoded *answer);

/* A request, or an answer to one, that is known not to have arrived. */
void sequence_lose(struct psn_sequence *requests, const struct decoded *packet);

/* Puts all its returns of one cause down to another. */
void sequence_reassign(struct psn_sequence *requests, enum resend_cause from, enum resend_cause to);

/* Closes its accounts. Another packet starts it afresh, and adds to its counts. */
void sequence_end(struct psn_sequence *sequence);
