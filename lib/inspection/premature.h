/* Whether a sender that went back unasked had lost nothing, and only waited too briefly. */
#pragma once

#include "inspection/decode.h"

struct psn_sequence;

enum premature_sign {
    SIGN_PAUSED,       /* for most of its silence */
    SIGN_UNDER_WAY,    /* an original was seen further on, after it had gone back */
    SIGN_ACKNOWLEDGED, /* by answers that the resends cannot have drawn */
    PREMATURE_SIGNS,
};

/* The latest returns in a row to one PSN, unless a loss explains them. Starts as zeros. */
struct suspect_returns {
    uint64_t count, counted, counted_by_sign[PREMATURE_SIGNS];
    int64_t end, resent_end; /* one past the originals, and past those that were resent */
    uint64_t packets, answers;
    uint64_t frame; /* of the last, as is the rest */
    picos silence;
    uint32_t to_go;
    uint32_t seen_at; /* the vantage further on that has shown its PSN since, or zero */
    unsigned advances, advances_past_resent;
};

/* Before `went_back_to` is changed. */
void premature_suspect(struct psn_sequence *requests, const struct decoded *packet, picos silence);

/* Each request that is no copy, after it has been added; and each copy. */
void premature_send(struct psn_sequence *requests, const struct decoded *packet);
void premature_see_copy(struct psn_sequence *requests, const struct decoded *packet);

/* Before it is taken into `acknowledged`. */
void premature_answer(struct psn_sequence *requests, const struct decoded *answer);

void premature_show(struct psn_sequence *requests, enum premature_sign sign);
