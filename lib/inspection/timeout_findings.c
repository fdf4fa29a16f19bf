/* Senders that went back although no NAK asked them to. */
#include "core/text.h"
#include "inspection/findings.h"

enum {
    STUCK_REPEATS = 5
};

#define NO_WAY_BACK \
    "The capture has no answer to it: either it lacks the way back, or the peer never answered"
#define WAY_BACK_REMEDY                                                                          \
    "Capture both directions. If this capture does, see that the peer's queue pair exists, and " \
    "that every hop's MTU fits the path MTU."

static bool is_answered(const json_t *entry)
{
    return json_is_true(json_object_get(entry, "answered"));
}

static bool is_hasty(const json_t *entry)
{
    double premature = number_at(entry, "premature_timeouts");
    return premature && 2 * premature >= number_at(entry, "timeouts");
}

/* The entries that pass a test, or those that fail it. The list is the caller's. */
static json_t *select_from(const json_t *queue_pairs, bool (*test)(const json_t *), bool wanted)
{
    json_t *list = json_array();
    for (size_t i = 0; i < json_array_size(queue_pairs); i++)
        if (test(json_array_get(queue_pairs, i)) == wanted)
            json_array_append(list, json_array_get(queue_pairs, i));
    return list;
}

static const char *why_it_timed_out(const json_t *entry, const json_t *resends)
{
    if (!is_answered(entry))
        return NO_WAY_BACK;
    if (has_seen(resends, "nothing"))
        return "That packet was lost before the capture point, and no NAK for it got through";
    if (has_seen(resends, "part"))
        return "Its last message had stopped short of its end, as in a tail loss: no later packet "
               "came to draw a NAK";
    if (has_seen(resends, "all"))
        return "That packet had passed the capture point and no answer came back in time: the "
               "acknowledgement was lost or late, or the packet was lost further on";
    return "Its answer had passed the capture point, so that was lost further on, or came late";
}

static void find_timeouts_of_loss(json_t *findings, const json_t *queue_pairs)
{
    struct spread spread = spread_of(queue_pairs, PATH("timeouts"));
    const json_t *resends = resends_of(spread.worst, "timeout");
    struct phrase premature = {""};
    if (!resends)
        return;
    if (number_at(spread.worst, "premature_timeouts"))
        APPEND(premature.text, " (at least %.0f premature, with nothing lost)",
               number_at(spread.worst, "premature_timeouts"));
    add_finding(findings, "timeout", phrase_queue_pair(spread.worst).text,
                !is_answered(spread.worst) && !number_at(spread.worst, "dropped_packets")
                    ? WAY_BACK_REMEDY
                    : "Look for a loss, by the ports' discard and CRC counters in both directions. "
                      "If there is none, the timeout (NCCL_IB_TIMEOUT, perftest -u) is too short "
                      "for the queues and pauses. If there is, a shorter one makes each cost less.",
                "The sender had %s%s, stood idle for %s and resent %s. It first went back in frame "
                "%.0f, to PSN %.0f, after %s of silence. %s.%s",
                COUNTED(number_at(resends, "count"), "timeout"), premature.text,
                NANOSECONDS_TEXT(number_at(resends, "silent_ns")),
                COUNTED(number_at(resends, "packets"), "packet"), number_at(resends, "frame"),
                number_at(resends, "psn"), NANOSECONDS_TEXT(number_at(resends, "after_ns")),
                why_it_timed_out(spread.worst, resends), phrase_others(spread, "timeout").text);
}

static void find_premature_timeouts(json_t *findings, const json_t *queue_pairs)
{
    static const char *const signs[][2] = {
        {"paused", "its link had been paused"},
        {"under_way", "the originals were still on their way"},
        {"acknowledged", "the originals were acknowledged after all"},
    };
    struct spread spread = spread_of(queue_pairs, PATH("premature_timeouts"));
    const json_t *resends = resends_of(spread.worst, "timeout");
    char shown[256] = "";
    if (!resends)
        return;
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        double count = number_at(json_object_get(spread.worst, "premature_signs"), signs[i][0]);
        if (count)
            APPEND(shown, "%s%s (%s)", *shown ? "; " : "", signs[i][1], COUNTED(count, "time"));
    }
    add_finding(findings, "premature_timeout", phrase_queue_pair(spread.worst).text,
                "Lengthen the timeout (NCCL_IB_TIMEOUT, perftest -u, nic.timeout) beyond the "
                "longest pause and queueing delay, or shorten those.",
                "The sender went back after %s, first in frame %.0f, and resent %s. At least %.0f "
                "came too early, with no sign of a loss: %s.%s",
                COUNTED(number_at(resends, "count"), "timeout"), number_at(resends, "frame"),
                COUNTED(number_at(resends, "packets"), "packet"),
                number_at(spread.worst, "premature_timeouts"), shown,
                phrase_others(spread, "premature timeout").text);
}

void find_timeouts(json_t *findings, const json_t *queue_pairs)
{
    json_t *patient = select_from(queue_pairs, is_hasty, false);
    json_t *hasty = select_from(queue_pairs, is_hasty, true);
    find_timeouts_of_loss(findings, patient);
    find_premature_timeouts(findings, hasty);
    json_decref(patient);
    json_decref(hasty);
}

/* Unseen RNR NAKs, or a timeout that is merely short, would repeat a PSN just as well. */
static bool has_other_cause(const json_t *entry)
{
    return is_hasty(entry) || (!is_answered(entry) && !number_at(entry, "timeouts"));
}

static void find_no_progress(json_t *findings, const json_t *queue_pairs)
{
    json_t *list = select_from(queue_pairs, has_other_cause, false);
    const json_t *worst = spread_of(list, PATH("most_repeats")).worst;
    if (number_at(worst, "most_repeats") >= STUCK_REPEATS)
        add_finding(findings, "no_progress", phrase_queue_pair(worst).text,
                    "If it is never answered, see that the peer's queue pair exists, and that "
                    "every hop's MTU fits the path MTU. If it is, the loss is persistent, or the "
                    "NIC restarts whole messages (go-back-0).",
                    "The sender went back to PSN %.0f %.0f times in a row. Once its retries are "
                    "spent, its program gets \"transport retry counter exceeded\".",
                    number_at(worst, "repeated_psn"), number_at(worst, "most_repeats"));
    json_decref(list);
}

void find_unexplained_resends(json_t *findings, const json_t *queue_pairs)
{
    struct spread spread = spread_of(queue_pairs, PATH("resends", "unknown", "count"));
    const json_t *resends = resends_of(spread.worst, "unknown");
    if (resends)
        add_finding(findings, "unexplained_resends", phrase_queue_pair(spread.worst).text,
                    is_answered(spread.worst)
                        ? "See that the sender's timeout is longer than the queues and pauses, and "
                          "capture on its own link, pause frames too."
                        : WAY_BACK_REMEDY,
                    "The sender went back %s, first in frame %.0f after %s of silence, and %s. "
                    "%s.%s",
                    COUNTED(number_at(resends, "count"), "time"), number_at(resends, "frame"),
                    NANOSECONDS_TEXT(number_at(resends, "after_ns")),
                    phrase_cost(spread.worst, resends).text,
                    is_answered(spread.worst)
                        ? "No NAK asked for that, and it was too soon for a usual timeout: the "
                          "timeout is very short, the capture missed the NAK, or the network "
                          "duplicates packets"
                        : NO_WAY_BACK ". So timeouts cannot be told from NAKs and RNR waits",
                    phrase_others(spread, "such return").text);
    find_no_progress(findings, queue_pairs);
}
