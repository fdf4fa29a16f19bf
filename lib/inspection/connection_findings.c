/* Connections that were not made. */
#include <string.h>

#include "inspection/findings.h"
#include "nic/cm/message.h"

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

void find_failed_connections(json_t *findings, const json_t *connections)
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
