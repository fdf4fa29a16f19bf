/* CE marks, and whether CNPs answer them. */
#include "core/text.h"
#include "inspection/findings.h"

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

void find_congestion(json_t *findings, const json_t *document)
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
