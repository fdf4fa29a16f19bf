/* What queue pairs lost, resent and refused. */
#include <string.h>

#include "core/rnr_timer.h"
#include "core/text.h"
#include "inspection/findings.h"

#define LOSS_REMEDY                                                                                \
    "Look for discards and CRC errors on the ports along the path. If the class should be "        \
    "lossless, see that every hop maps its DSCP to a priority with PFC, and has headroom for its " \
    "cable."

#define ORDER_REMEDY                                                                            \
    "Keep each queue pair on one path (no spraying or per-packet balancing), unless both NICs " \
    "accept packets out of order."

static void find_sequence_naks(json_t *findings, const json_t *queue_pairs)
{
    struct spread spread = spread_of(queue_pairs, PATH("nak_kinds", "sequence", "count"));
    if (!spread.worst)
        return;
    const json_t *naks = look_up(spread.worst, PATH("nak_kinds", "sequence"));
    const json_t *resends = resends_of(spread.worst, "nak");
    if (!number_at(spread.worst, "retransmitted_packets") &&
        number_at(spread.worst, "delivered_bytes") == number_at(spread.worst, "payload_bytes") &&
        text_at(spread.worst, "recovery")) {
        add_finding(findings, "reordering", phrase_queue_pair(spread.worst).text, ORDER_REMEDY,
                    "The receiver reported packets out of order in %s, yet all arrived and none "
                    "was resent.%s",
                    COUNTED(number_at(naks, "count"), "NAK"),
                    phrase_others(spread, "such NAK").text);
        return;
    }
    struct phrase sequel = {"No resend follows in the capture."};
    if (!number_at(spread.worst, "packets"))
        sequel = phrase_of("The capture lacks the sender's packets, and so any resend.");
    else if (resends && has_seen(resends, "nak"))
        sequel = phrase_of(
            "Resending starts at PSN %.0f in frame %.0f. The capture lacks the originals, so "
            "it cannot tell how many of the packets from there on are resends too.",
            number_at(resends, "psn"), number_at(resends, "frame"));
    else if (resends)
        sequel =
            phrase_of("Resending starts at PSN %.0f in frame %.0f: the sender %s. That packet %s.",
                      number_at(resends, "psn"), number_at(resends, "frame"),
                      phrase_cost(spread.worst, resends).text,
                      has_seen(resends, "nothing")
                          ? "was lost before it reached the capture point"
                          : "had passed the capture point, so it was lost or overtaken after it");
    add_finding(
        findings, "packet_loss", phrase_queue_pair(spread.worst).text, LOSS_REMEDY,
        "The receiver missed packets, and sent %s (PSN sequence error), first in frame %.0f "
        "for PSN %.0f. %s%s",
        COUNTED(number_at(naks, "count"), "NAK"), number_at(naks, "frame"), number_at(naks, "psn"),
        sequel.text, phrase_others(spread, "such NAK").text);
}

static void find_lost_responses(json_t *findings, const json_t *queue_pairs)
{
    struct spread spread = spread_of(queue_pairs, PATH("resends", "lost_response", "count"));
    const json_t *resends = resends_of(spread.worst, "lost_response");
    struct phrase length = {""};
    if (number_at(resends, "read_bytes"))
        APPEND(length.text, "%s from ", COUNTED(number_at(resends, "read_bytes"), "byte"));
    if (resends)
        add_finding(findings, "response_loss", phrase_queue_pair(spread.worst).text, LOSS_REMEDY,
                    "A response to a READ or an atomic was lost, which no NAK reports. Frame %.0f "
                    "asks again for %sPSN %.0f. The requester went back %s, and repeated %s.%s",
                    number_at(resends, "frame"), length.text, number_at(resends, "psn"),
                    COUNTED(number_at(resends, "count"), "time"),
                    COUNTED(number_at(resends, "packets"), "request"),
                    phrase_others(spread, "such return").text);
}

static void find_not_ready(json_t *findings, const json_t *queue_pairs)
{
    struct spread spread = spread_of(queue_pairs, PATH("nak_kinds", "not_ready", "count"));
    if (!spread.worst)
        return;
    const json_t *naks = look_up(spread.worst, PATH("nak_kinds", "not_ready"));
    const json_t *resends = resends_of(spread.worst, "not_ready");
    uint8_t code = (uint8_t)number_at(naks, "syndrome") & SYNDROME_CODE_MASK;
    bool got_through =
        number_at(spread.worst, "delivered_bytes") == number_at(spread.worst, "payload_bytes");
    struct phrase wait = {""};
    if (resends)
        APPEND(wait.text, " The sender waited %s in all%s.",
               NANOSECONDS_TEXT(number_at(resends, "silent_ns")),
               got_through ? ", and then succeeded" : "");
    add_finding(findings, "receiver_not_ready", phrase_queue_pair(spread.worst).text,
                "The network is not at fault. Have the receiving program post receives earlier, or "
                "more of them; a lower min_rnr_timer shortens each wait.",
                "No receive was posted: %s, first in frame %.0f, with timer code %u (%s).%s%s",
                COUNTED(number_at(naks, "count"), "RNR NAK"), number_at(naks, "frame"), code,
                TIME_TEXT(rnr_delay(code)), wait.text, phrase_others(spread, "RNR NAK").text);
}

static void find_refusals(json_t *findings, const json_t *queue_pairs)
{
    static const struct {
        const char *kind, *code, *name, *remedy;
    } refusals[] = {
        {"remote_access", "remote_access_error", "remote access error",
         "The R_Key is wrong or stale, the range lies outside its region, or the region does not "
         "allow this access: check what the programs exchanged."},
        {"invalid_request", "invalid_request", "invalid request",
         "See that both ends have the same path MTU, that receives are large enough, and that the "
         "responder allows the operation and as many READs at once."},
        {"remote_operation", "remote_operation_error", "remote operational error",
         "The responder failed, as with a bad receive buffer: see its completions and its log."},
        {"other", "unknown_nak", "of an unknown kind", "Look that frame up in the NIC's manual."},
    };
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        struct spread spread = spread_of(queue_pairs, PATH("nak_kinds", refusals[i].kind, "count"));
        const json_t *naks = look_up(spread.worst, PATH("nak_kinds", refusals[i].kind));
        if (naks)
            add_finding(findings, refusals[i].code, phrase_queue_pair(spread.worst).text,
                        refusals[i].remedy,
                        "The responder refused PSN %.0f with a NAK, %s (syndrome 0x%02x), in frame "
                        "%.0f. That ends the connection.%s",
                        number_at(naks, "psn"), refusals[i].name,
                        (unsigned)number_at(naks, "syndrome"), number_at(naks, "frame"),
                        phrase_others(spread, "such NAK").text);
    }
}

/* Those that are left once late packets, resends and the capture's own losses are taken off. */
static double unmended(const json_t *entry)
{
    if (number_at(entry, "retransmitted_packets") || number_at(entry, "naks"))
        return 0;
    return number_at(entry, "skipped_packets") - number_at(entry, "late_packets") -
           number_at(entry, "unseen_packets");
}

static void find_disorder(json_t *findings, const json_t *queue_pairs)
{
    struct spread spread = spread_of(queue_pairs, PATH("late_packets"));
    if (spread.worst)
        add_finding(findings, "reordering", phrase_queue_pair(spread.worst).text, ORDER_REMEDY,
                    "%.0f of its %s came after later ones, with no sign of a resend.%s",
                    number_at(spread.worst, "late_packets"),
                    COUNTED(number_at(spread.worst, "packets"), "packet"),
                    phrase_others(spread, "late packet").text);
    const json_t *worst = NULL;
    for (size_t i = 0; i < json_array_size(queue_pairs); i++)
        if (unmended(json_array_get(queue_pairs, i)) > unmended(worst))
            worst = json_array_get(queue_pairs, i);
    if (worst)
        add_finding(findings, "gaps", phrase_queue_pair(worst).text, LOSS_REMEDY,
                    "Its PSNs have %s, and %s never came. They were lost, unless they took another "
                    "path or the capture missed them.%s",
                    COUNTED(number_at(worst, "gaps"), "gap"), COUNTED(unmended(worst), "packet"),
                    strcmp(text_at(worst, "service"), "UC") == 0 ? " UC resends nothing." : "");
}

void find_in_transport(json_t *findings, const json_t *document)
{
    const json_t *queue_pairs = json_object_get(document, "queue_pairs");
    find_refusals(findings, queue_pairs);
    find_timeouts(findings, queue_pairs);
    find_sequence_naks(findings, queue_pairs);
    find_lost_responses(findings, queue_pairs);
    find_unexplained_resends(findings, queue_pairs);
    find_not_ready(findings, queue_pairs);
    find_disorder(findings, queue_pairs);
}
