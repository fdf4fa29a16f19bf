#include "core/util.h"
#include "inspection/sequence.h"
#include "wire/opcode.h"

void premature_suspect(struct psn_sequence *requests, const struct decoded *packet, picos silence)
{
    struct suspect_returns *suspect = &requests->suspect;
    int64_t number = sequence_widen(requests, packet->headers.roce.psn);
    if (!suspect->count || number != requests->went_back_to)
        *suspect = (struct suspect_returns){.resent_end = number};
    suspect->count++;
    suspect->end = requests->window.end;
    suspect->frame = packet->number;
    suspect->silence = silence;
    suspect->to_go = packet->to_go;
    suspect->advances = suspect->advances_past_resent = suspect->seen_at = 0;
}

void premature_show(struct psn_sequence *requests, enum premature_sign sign)
{
    struct suspect_returns *suspect = &requests->suspect;
    requests->counts.premature += suspect->count - suspect->counted;
    requests->counts.premature_signs[sign] += suspect->count - suspect->counted_by_sign[sign];
    suspect->counted = suspect->counted_by_sign[sign] = suspect->count;
}

void premature_send(struct psn_sequence *requests, const struct decoded *packet)
{
    struct suspect_returns *suspect = &requests->suspect;
    suspect->packets++;
    suspect->resent_end =
        MAX(suspect->resent_end, sequence_widen(requests, packet->headers.roce.psn) + 1);
}

void premature_see_copy(struct psn_sequence *requests, const struct decoded *packet)
{
    struct suspect_returns *suspect = &requests->suspect;
    int64_t number = sequence_widen(requests, packet->headers.roce.psn);
    if (!suspect->count || packet->to_go >= suspect->to_go ||
        packet->to_go > requests->furthest.to_go)
        return;
    bool is_seen_twice = number == requests->went_back_to && suspect->seen_at == packet->vantage;
    if (number == requests->went_back_to)
        suspect->seen_at = packet->vantage;
    bool is_not_yet_resent = number > requests->last && number < suspect->end;
    if (is_seen_twice || (is_not_yet_resent && !requests->has_reports))
        premature_show(requests, SIGN_UNDER_WAY);
}

/*
 * After a loss, the first resend can draw one ACK for all that had arrived, and others repeat it.
 * Only the resends then bring progress, and nothing is left to be answered twice.
 */
void premature_answer(struct psn_sequence *requests, const struct decoded *answer)
{
    struct suspect_returns *suspect = &requests->suspect;
    int64_t number = sequence_widen(requests, answer->headers.roce.psn);
    if (syndrome_is_nak(answer->headers.roce.syndrome) || number >= suspect->end)
        suspect->count = 0;
    if (!suspect->count || number < requests->went_back_to || (answer->traits & OPCODE_READ))
        return;
    bool advances = number >= requests->acknowledged;
    suspect->advances += advances;
    suspect->advances_past_resent += advances && number >= suspect->resent_end;
    if (++suspect->answers > suspect->packets || suspect->advances_past_resent > 1 ||
        (!advances && suspect->advances > 1))
        premature_show(requests, SIGN_ACKNOWLEDGED);
}
