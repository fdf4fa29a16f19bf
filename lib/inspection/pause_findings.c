/* Pauses, and senders whose class does not suit a fabric that pauses. */
#include "core/text.h"
#include "inspection/findings.h"
#include "wire/headers.h"

/* A pause that lasts this long, and half the capture, is no passing burst. */
#define STORM_NS 1e6

static void find_pause_time(json_t *findings, const json_t *document)
{
    const json_t *pauses = json_object_get(document, "pauses");
    const json_t *worst = spread_of(pauses, PATH("longest_ns")).worst;
    bool is_storm =
        number_at(worst, "longest_ns") >= MAX(STORM_NS, number_at(document, "time_ns") / 2);
    worst = is_storm ? worst : spread_of(pauses, PATH("paused_ns")).worst;
    if (!worst && !(worst = json_array_get(pauses, 0)))
        return;
    char message[512] = "It paused every priority";
    if (!text_at(worst, "priority"))
        snprintf(message, sizeof(message), "It paused priority %.0f", number_at(worst, "priority"));
    APPEND(message, " for %s (%.3g %% of the capture) with %s, and for %s without a break.",
           NANOSECONDS_TEXT(number_at(worst, "paused_ns")), 100 * number_at(worst, "paused_share"),
           COUNTED(number_at(worst, "pause_frames"), "pause frame"),
           NANOSECONDS_TEXT(number_at(worst, "longest_ns")));
    if (json_is_true(json_object_get(worst, "rate_assumed")))
        APPEND(message, " The file gives no link rate, so this assumes %s.",
               RATE_TEXT(number_at(worst, "rate_bps")));
    if (json_array_size(pauses) > 1)
        APPEND(message, " The capture has %s, from %zu senders or priorities.",
               COUNTED(number_at(document, "pause_frames"), "pause frame"),
               json_array_size(pauses));
    add_finding(findings, is_storm ? "pause_storm" : "pauses", phrase_pauser(worst).text,
                is_storm ? "Follow the pauses to the port that sends them and receives none: a "
                           "stalled NIC, or a lasting overload. If there is none, it is a "
                           "deadlock. A PFC watchdog limits the harm."
                         : "Pauses stop every flow of their priority. To have fewer, let ECN mark "
                           "well below XOFF, and see that the senders react to CNPs.",
                "%s", message);
}

static bool has_loss(const json_t *entry)
{
    return number_at(entry, "retransmitted_packets") &&
           !look_up(entry, PATH("resends", "not_ready"));
}

static void find_class_faults(json_t *findings, const json_t *document)
{
    const json_t *pauses = json_object_get(document, "pauses");
    const json_t *queue_pairs = json_object_get(document, "queue_pairs");
    const json_t *global = NULL;
    const json_t *unmarkable = NULL;
    const json_t *unpaused = NULL;
    unsigned paused = 0;
    for (size_t i = 0; i < json_array_size(pauses); i++) {
        const json_t *entry = json_array_get(pauses, i);
        global = text_at(entry, "priority") ? entry : global;
        paused |= global ? ALL_PRIORITIES : 1U << (unsigned)number_at(entry, "priority");
    }
    for (size_t i = json_array_size(queue_pairs); paused && i--;) {
        const json_t *entry = json_array_get(queue_pairs, i);
        unsigned priorities = 1U << (unsigned)number_at(entry, "dscp") / PRIORITIES;
        if (json_is_integer(json_object_get(entry, "pcp")))
            priorities |= 1U << (unsigned)number_at(entry, "pcp");
        unmarkable = json_is_false(json_object_get(entry, "ect")) ? entry : unmarkable;
        unpaused = has_loss(entry) && !(paused & priorities) ? entry : unpaused;
    }
    if (global)
        add_finding(findings, "global_pause", phrase_pauser(global).text,
                    "Turn link-level flow control off (ethtool -A IF rx off tx off), and PFC on.",
                    "It sent %s of 802.3x, which stop CNPs and all other traffic too.",
                    COUNTED(number_at(global, "pause_frames"), "pause frame"));
    if (unmarkable)
        add_finding(findings, "no_ect", phrase_queue_pair(unmarkable).text,
                    "Send with a traffic class that has ECT, such as 106 (NCCL_IB_TC, perftest "
                    "--tclass, cma_roce_tos).",
                    "The fabric pauses, and this sender's packets (DSCP %.0f) lack ECT, so no "
                    "switch can mark them instead.",
                    number_at(unmarkable, "dscp"));
    if (unpaused)
        add_finding(findings, "lossy_class", phrase_queue_pair(unpaused).text,
                    "Send with the DSCP of the lossless priority (NCCL_IB_TC, perftest --tclass, "
                    "cma_roce_tos), or turn PFC on for this one.",
                    "It resent %s. Its DSCP %.0f usually means priority %u, which nobody pauses, "
                    "though priority %d is paused.",
                    COUNTED(number_at(unpaused, "retransmitted_packets"), "packet"),
                    number_at(unpaused, "dscp"), (unsigned)number_at(unpaused, "dscp") / PRIORITIES,
                    __builtin_ctz(paused));
}

void find_in_pauses(json_t *findings, const json_t *document)
{
    find_pause_time(findings, document);
    find_class_faults(findings, document);
}
