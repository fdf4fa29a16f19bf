/* Drops, congestion, pauses, corruption, and connections that were not made. */
#include "core/drop.h"
#include "core/text.h"
#include "inspection/findings.h"
#include "inspection/state.h"
#include "nic/cm/message.h"

/* A pause that lasts this long, and half the capture, is no passing burst. */
#define STORM_NS 1e6

static void find_drops(json_t *findings, json_t *drops)
{
    for (void *at = json_object_iter(drops); at; at = json_object_iter_next(drops, at)) {
        const char *reason = json_object_iter_key(at);
        const json_t *entry = json_object_iter_value(at);
        struct drop_description about = {reason, "so the file says"};
        for (int known = 0; known < DROP_REASONS; known++)
            if (strcmp(drop_descriptions[known].name, reason) == 0)
                about = drop_descriptions[known];
        struct phrase remedy = phrase_of(
            "To prevent it, %s.",
            about.remedy ? about.remedy
                         : "see that port's drops and queues in the run's result, and what "
                           "`rocelab check` says of its scenario");
        const char *link = text_at(entry, "first_link");
        add_finding(findings, "dropped", *link ? link : "capture", remedy.text,
                    "%s dropped as `%s` (%s), first in frame %.0f.",
                    COUNTED(number_at(entry, "frames"), "frame"), reason, about.meaning,
                    number_at(entry, "first_frame"));
    }
}

static struct phrase phrase_hosts(const json_t *entry)
{
    return phrase_of("%s %s", text_at(entry, "from"), text_at(entry, "to"));
}

/* By receiver, and by both hosts: only answers would match a CNP to its queue pair. */
static json_t *count_cnps(const json_t *queue_pairs)
{
    json_t *counts = json_object();
    for (size_t i = 0; i < json_array_size(queue_pairs); i++) {
        const json_t *entry = json_array_get(queue_pairs, i);
        struct phrase hosts = phrase_hosts(entry);
        const char *keys[] = {text_at(entry, "to"), hosts.text};
        for (size_t key = 0; key < COUNT_OF(keys); key++)
            json_object_set_new(counts, keys[key],
                                json_real(number_at(counts, keys[key]) + number_at(entry, "cnps")));
    }
    return counts;
}

static struct phrase phrase_marks(const json_t *entry)
{
    return phrase_of("A switch set CE on %.0f of its %s (%.3g %%)", number_at(entry, "ce_packets"),
                     COUNTED(number_at(entry, "packets"), "data packet"),
                     100 * number_at(entry, "ce_share"));
}

static void find_unheeded_marks(json_t *findings, const json_t *unheeded)
{
    struct spread marks = spread_of(unheeded, PATH("ce_packets"));
    if (marks.worst)
        add_finding(findings, "ce_without_cnp", phrase_queue_pair(marks.worst).text,
                    "Turn on congestion notification at the receiver (ConnectX: "
                    "ecn/roce_np/enable), and see that the capture holds the way back. Soft-RoCE "
                    "never sends a CNP.",
                    "%s, and %s.%s", phrase_marks(marks.worst).text,
                    number_at(marks.worst, "acks") || number_at(marks.worst, "naks")
                        ? "no CNP comes back, so DCQCN cannot slow the sender"
                        : "the capture has neither a CNP nor an ACK for it. Unless it lacks the "
                          "way back or ends too soon, DCQCN cannot slow the sender",
                    phrase_others(marks, "such marked packet").text);
}

static void find_heeded_marks(json_t *findings, const json_t *heeded, const json_t *cnp_counts)
{
    struct spread cnps = spread_of(heeded, PATH("cnps"));
    const json_t *marked = spread_of(heeded, PATH("ce_packets")).worst;
    const json_t *worst = marked ? marked : cnps.worst;
    struct phrase message = {"None of its packets has CE at the capture point, but the"};
    if (!worst)
        return;
    if (marked)
        message = phrase_of("%s, and its", phrase_marks(marked).text);
    if (number_at(worst, "cnps"))
        APPEND(message.text, " receiver sent %s", COUNTED(number_at(worst, "cnps"), "CNP"));
    else
        APPEND(message.text, " receiver sent that host %s",
               COUNTED(number_at(cnp_counts, phrase_hosts(worst).text), "CNP"));
    if (number_at(worst, "cnps_per_second"))
        APPEND(message.text, " (%.0f a second)", number_at(worst, "cnps_per_second"));
    add_finding(findings, "congestion", phrase_queue_pair(worst).text,
                "This is congestion control at work. If goodput is too low, spread the load, or "
                "raise the switches' ECN thresholds.",
                "%s.%s", message.text, phrase_others(cnps, "CNP").text);
}

static void find_congestion(json_t *findings, const json_t *document)
{
    const json_t *queue_pairs = json_object_get(document, "queue_pairs");
    json_t *cnp_counts = count_cnps(queue_pairs);
    json_t *heeded = json_array();
    json_t *unheeded = json_array();
    for (size_t i = 0; i < json_array_size(queue_pairs); i++) {
        json_t *entry = json_array_get(queue_pairs, i);
        if (number_at(cnp_counts, phrase_hosts(entry).text))
            json_array_append(heeded, entry);
        else if (!number_at(cnp_counts, text_at(entry, "to")))
            json_array_append(unheeded, entry);
    }
    find_unheeded_marks(findings, unheeded);
    find_heeded_marks(findings, heeded, cnp_counts);
    json_decref(cnp_counts);
    json_decref(heeded);
    json_decref(unheeded);
}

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

static void find_bad_icrc(json_t *findings, const struct inspection *inspection)
{
    const struct item_index *host_pairs = &inspection->talkers.host_pairs;
    const struct host_pair *worst = NULL;
    for (size_t i = 0; i < host_pairs->count; i++) {
        const struct host_pair *hosts = host_pairs->items[i];
        worst = hosts->bad_icrc > (worst ? worst->bad_icrc : 0) ? hosts : worst;
    }
    if (!worst)
        return;
    const char *cause = "They were corrupted on the way, and a NIC drops such frames.";
    const char *remedy = "If the links count CRC errors, change the cable or transceiver; if not, "
                         "suspect a switch, since it renews the FCS.";
    if (worst->zero_icrc == worst->bad_icrc) {
        cause = "It is zero in each, as if the capture came before the NIC had filled it in.";
        remedy = "Capture at the receiver or on a mirror port before you suspect corruption.";
    } else if (worst->bad_icrc == worst->checked_icrc && worst->bad_icrc > 1) {
        cause = "Chance would not hit them all: something rewrites a field that it covers, or the "
                "capture does not hold what was on the wire.";
        remedy =
            "Look for NAT, for a hop that changes the IP ID, the DF bit or UDP ports, and for "
            "a tool that has anonymised the file. A changed DSCP, ECN, TTL or tag is harmless.";
    }
    struct phrase others = {""};
    struct phrase where = phrase_of("%s -> %s", address_in_words(&worst->source, worst->ipv6).text,
                                    address_in_words(&worst->destination, worst->ipv6).text);
    if (inspection->bad_icrc > worst->bad_icrc)
        APPEND(others.text, " The capture has %lu such frames.", inspection->bad_icrc);
    add_finding(findings, "bad_icrc", where.text, remedy,
                "The ICRC is wrong in %lu of %s, first in frame %lu. %s%s", worst->bad_icrc,
                COUNTED(worst->checked_icrc, "whole frame"), worst->first_bad_frame, cause,
                others.text);
}

static struct spread with_outcome(const json_t *connections, const char *outcome, double requests)
{
    struct spread spread = {0};
    for (size_t i = 0; i < json_array_size(connections); i++) {
        const json_t *entry = json_array_get(connections, i);
        if (strcmp(text_at(entry, "outcome"), outcome) == 0 &&
            number_at(entry, "requests") >= requests && !spread.entries++)
            spread.worst = entry;
    }
    return spread;
}

static void find_failed_connections(json_t *findings, const json_t *connections)
{
    static const struct {
        enum cm_reason reason;
        const char *meaning, *remedy;
    } reasons[] = {
        {CM_NOBODY_LISTENS, "invalid service ID: nothing listens on that port",
         "Start the server first, and check its address and port."},
        {CM_OWNER_REFUSES, "consumer reject: the program refused it", "See that program's log."},
        {CM_TIMED_OUT, "timeout: one end gave up waiting",
         "Look for loss, and for a program that is slow to accept."},
        {CM_WRONG_MTU, "invalid path MTU", "Give both hosts' interfaces the same MTU."},
        {CM_NO_RESOURCES, "no resources", "See the server's limits on queue pairs and memory."},
        {CM_WRONG_TRANSPORT, "invalid transport", "Use the same type of queue pair at both ends."},
        {0, "see ib_cm_rej_reason in Linux's ib_cm.h", "See the logs at both ends."},
    };
    struct spread failed = with_outcome(connections, "rejected", 0);
    size_t at = 0;
    while (reasons[at].reason && reasons[at].reason != number_at(failed.worst, "reason"))
        at++;
    if (failed.worst)
        add_finding(
            findings, "connection_rejected", phrase_connection(failed.worst).text,
            reasons[at].remedy,
            "The connection was rejected in frame %.0f, with reason %.0f (%s). Rejected in all: "
            "%zu of %s.",
            number_at(failed.worst, "last_frame"), number_at(failed.worst, "reason"),
            reasons[at].meaning, failed.entries,
            COUNTED(json_array_size(connections), "connection"));
    failed = with_outcome(connections, "unanswered", 2);
    if (failed.worst)
        add_finding(findings, "connection_unanswered", phrase_connection(failed.worst).text,
                    "See that UDP port 4791 gets through both ways, and that the server has a "
                    "RoCEv2 GID for that address.",
                    "The request was sent %.0f times, from frame %.0f on, and the capture has no "
                    "reply. Unanswered in all: %zu of %s.",
                    number_at(failed.worst, "requests"), number_at(failed.worst, "first_frame"),
                    failed.entries, COUNTED(json_array_size(connections), "connection"));
}

void find_in_fabric(json_t *findings, const json_t *document, const struct inspection *inspection)
{
    find_drops(findings, inspection->drops);
    find_failed_connections(findings, json_object_get(document, "connections"));
    find_bad_icrc(findings, inspection);
    find_pause_time(findings, document);
    find_class_faults(findings, document);
    find_congestion(findings, document);
}
