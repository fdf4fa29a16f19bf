#include "inspection/copies.h"

#include <stdlib.h>
#include <string.h>

#include "core/random.h"
#include "wire/opcode.h"

enum {
    /* How far apart two copies in one place can be: with an IP ID to go by, and without. */
    NUMBERED_SPAN_US = 1000000,
    UNNUMBERED_SPAN_US = 1000,
    TIME_MASK = 0xffffff,
};

static uint16_t id_of(const struct headers *headers)
{
    return headers->layers & LAYER_IPV4 ? headers->ip.id : 0;
}

/* Of what no hop changes, and a short snap length still keeps. */
static uint64_t print_of(uint64_t hosts, const struct decoded *packet)
{
    const struct roce_header *roce = &packet->headers.roce;
    uint64_t bth = (uint64_t)roce->opcode << 48 | (uint64_t)roce->queue_pair << 24 | roce->psn;
    uint64_t rest = (uint64_t)id_of(&packet->headers) << 48 | (uint64_t)roce->syndrome << 40;
    if (packet->traits & OPCODE_DETH)
        rest |= roce->source_queue_pair;
    else if (packet->traits & OPCODE_REPORT)
        rest |= roce->latest_psn;
    return hash64(hash64(hosts ^ bth) ^ rest);
}

static uint32_t tag_of(uint64_t print)
{
    return (uint32_t)(print >> 32) | 1;
}

static struct recent_packet *set_of(const struct recent_packets *recent, uint64_t print)
{
    return recent->sets[print & (recent->set_count - 1)];
}

/* COPY_WAYS if it is not there. */
static size_t way_of(const struct recent_packet *set, uint64_t print)
{
    size_t way = 0;
    while (way < COPY_WAYS && set[way].tag != tag_of(print))
        way++;
    return way;
}

/* NAKs and CNPs are often alike in every bit, so they cannot show that a capture repeats itself. */
static void learn(struct mirroring *mirroring, const struct decoded *packet, uint64_t print)
{
    const struct roce_header *roce = &packet->headers.roce;
    uint16_t id = id_of(&packet->headers);
    mirroring->ids_vary |= mirroring->has_begun && id != mirroring->last_id;
    mirroring->has_begun = true;
    mirroring->last_id = id;
    if (!mirroring->first_print && roce->opcode != OPCODE_CNP && !syndrome_is_nak(roce->syndrome))
        mirroring->first_print = print;
}

/*
 * A resend has a new IP ID. Where there is none, a mirror shows itself by repeating the very first
 * packet at once, and is then taken to repeat every packet as often.
 */
static bool is_mirrored(struct mirroring *mirroring, const struct recent_packet *earlier,
                        const struct decoded *packet, uint64_t print, bool may_mirror)
{
    int32_t apart = abs(psn_distance((uint32_t)(packet->time / MICROSECOND), earlier->time_us));
    bool is_numbered = mirroring->ids_vary && id_of(&packet->headers);
    if (is_numbered)
        return apart <= NUMBERED_SPAN_US;
    if (!may_mirror || apart > UNNUMBERED_SPAN_US)
        return false;
    if (print == mirroring->first_print && !mirroring->is_settled && mirroring->copies < UINT8_MAX)
        mirroring->copies++;
    return earlier->copies < mirroring->copies;
}

struct novelty copies_judge(struct recent_packets *recent, struct mirroring *mirroring,
                            uint64_t hosts, const struct decoded *packet, bool may_mirror)
{
    uint64_t print = print_of(hosts, packet);
    struct recent_packet *set = set_of(recent, print);
    size_t way = way_of(set, print);
    struct recent_packet seen = {.tag = tag_of(print), .vantage = packet->vantage};
    bool is_elsewhere = false;
    bool is_repeated = false;
    learn(mirroring, packet, print);
    if (way < COPY_WAYS) {
        seen = set[way];
        /* Its original may have left the sender before the capture began. */
        if (packet->is_first_hop)
            seen.vantage = packet->vantage;
        is_elsewhere = seen.vantage != packet->vantage;
        is_repeated = !is_elsewhere && is_mirrored(mirroring, &seen, packet, print, may_mirror);
    }
    struct novelty novelty = {.is_copy = is_elsewhere || is_repeated};
    if (is_repeated) {
        seen.copies++;
    } else if (!is_elsewhere) {
        seen.copies = 0;
        seen.time_us = (uint32_t)(packet->time / MICROSECOND) & TIME_MASK;
        seen.marked_at = 0;
    }
    if ((packet->headers.tos & ECN_MASK) == ECN_CE) {
        /* Further along, each sighting is of another transmission. */
        novelty.is_newly_marked =
            !seen.marked_at || (is_elsewhere && seen.marked_at == packet->vantage);
        seen.marked_at = seen.marked_at ? seen.marked_at : packet->vantage;
    }
    memmove(set + 1, set, (way < COPY_WAYS ? way : COPY_WAYS - 1) * sizeof(*set));
    set[0] = seen;
    return novelty;
}

bool copies_have_seen(struct recent_packets *recent, uint64_t hosts, const struct decoded *packet)
{
    uint64_t print = print_of(hosts, packet);
    return way_of(set_of(recent, print), print) < COPY_WAYS;
}
