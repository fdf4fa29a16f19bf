/* Frames that the fabric dropped or corrupted. */
#include "core/drop.h"
#include "core/text.h"
#include "inspection/findings.h"
#include "inspection/state.h"

void find_drops(json_t *findings, json_t *drops)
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

void find_bad_icrc(json_t *findings, const struct inspection *inspection)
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
