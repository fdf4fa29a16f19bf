#include <stdlib.h>

#include "core/warning.h"
#include "inspection/findings.h"
#include "inspection/state.h"
#include "telemetry/cells.h"
#include "telemetry/fields.h"
#include "wire/bigendian.h"
#include "wire/opcode.h"
#include "wire/wire.h"

/* Several cores' packets are often filed a little out of order. */
#define HARMLESS_STEP_BACK (100 * MICROSECOND)

enum {
    MOST_DROP_REASONS = 64
};

struct inspection *inspection_new(size_t memory)
{
    struct inspection *inspection = calloc(1, sizeof(*inspection));
    if (!inspection)
        return NULL;
    struct recent_packets *recent = &inspection->recent;
    recent->set_count = memory / COPY_WAYS;
    recent->sets = calloc(recent->set_count, sizeof(*recent->sets));
    inspection->drops = json_object();
    if (recent->sets && inspection->drops)
        return inspection;
    inspection_free(inspection);
    return NULL;
}

void inspection_free(struct inspection *inspection)
{
    if (!inspection)
        return;
    talkers_release(&inspection->talkers);
    index_release(&inspection->pauses.all);
    index_release(&inspection->pauses.links);
    index_release(&inspection->handshakes.all);
    json_decref(inspection->drops);
    free(inspection->recent.sets);
    free(inspection);
}

static picos time_of(struct inspection *inspection, const struct capture_record *record)
{
    const int64_t furthest = TIME_END / 2 / NANOSECOND; /* so that any two can be subtracted */
    if (inspection->frames == 1)
        inspection->origin_ns = record->time_ns;
    picos time =
        MIN(MAX(record->time_ns - inspection->origin_ns, -furthest), furthest) * NANOSECOND;
    inspection->start = MIN(inspection->start, time);
    inspection->end = MAX(inspection->end, time);
    return time;
}

/* Our own captures name an interface for one direction of one link. */
static bool is_one_way(const struct capture_interface *interface)
{
    return strstr(interface->name, "->");
}

static void count_step_back(struct inspection *inspection, const struct decoded *packet)
{
    if (inspection->backward.frames++)
        return;
    inspection->backward.first_frame = packet->number;
    inspection->backward.first_step = inspection->last_time - packet->time;
}

static void count_drop(struct inspection *inspection, const struct capture_record *record)
{
    const char *link = record->loss.link ? record->loss.link : record->interface->name;
    json_t *reason = json_text(record->loss.reason);
    const char *name = json_string_value(reason);
    if (!name || (!json_object_get(inspection->drops, name) &&
                  json_object_size(inspection->drops) >= MOST_DROP_REASONS))
        name = "other";
    json_t *entry = json_object_get(inspection->drops, name);
    if (!entry) {
        entry = json_pack("{sisIso}", "frames", 0, "first_frame", (json_int_t)inspection->frames,
                          "first_link", json_text(link));
        json_object_set_new(inspection->drops, name, entry);
    }
    json_integer_set(json_object_get(entry, "frames"), (json_int_t)number_at(entry, "frames") + 1);
    inspection->dropped++;
    json_decref(reason);
}

static bool is_for_queue_pair(const struct decoded *packet)
{
    return !((packet->traits & OPCODE_DETH) && roce_is_management(&packet->headers.roce));
}

static void add_lost(struct inspection *inspection, const struct decoded *packet, bool was_sent)
{
    struct host_pair *hosts = talkers_host_pair(&inspection->talkers, &packet->headers);
    struct talker *talker = hosts && is_for_queue_pair(packet)
                                ? talkers_find(&inspection->talkers, hosts, packet)
                                : NULL;
    if (talker)
        talker_lose(talker, packet, was_sent,
                    copies_have_seen(&inspection->recent, hosts->key, packet));
}

/* Returns whether it is corrupt, and not just one of a sender's frames that are all wrong. */
static bool check_icrc(struct inspection *inspection, struct host_pair *hosts,
                       const struct decoded *packet)
{
    inspection->cut_frames += !packet->is_whole;
    inspection->cut_extensions += !packet->has_extensions;
    if (!packet->is_whole)
        return false;
    inspection->checked_icrc++;
    hosts->checked_icrc++;
    if (wire_icrc_is_valid(&packet->headers, packet->bytes))
        return false;
    inspection->bad_icrc++;
    hosts->first_bad_frame = hosts->bad_icrc++ ? hosts->first_bad_frame : packet->number;
    hosts->zero_icrc += !load32(packet->bytes + wire_icrc_offset(&packet->headers));
    return hosts->bad_icrc < hosts->checked_icrc;
}

static void follow(struct inspection *inspection, const struct capture_interface *interface,
                   struct talker *talker, const struct decoded *packet)
{
    const struct psn_sequence *sequence = talker_sequence(talker, packet);
    const struct suspect_returns *suspect = &talker->requests.suspect;
    picos step_back = inspection->last_time - packet->time;
    if (step_back > 0 && step_back <= HARMLESS_STEP_BACK && sequence &&
        sequence_runs_backwards(sequence, packet))
        count_step_back(inspection, packet);
    talkers_follow(&inspection->talkers, talker, packet);
    if (suspect->count && suspect->frame == packet->number &&
        pause_senders_held(&inspection->pauses, interface, packet, suspect->silence) >
            suspect->silence / 2)
        premature_show(&talker->requests, SIGN_PAUSED);
}

static void add_roce(struct inspection *inspection, const struct capture_interface *interface,
                     const struct decoded *packet)
{
    const struct roce_header *roce = &packet->headers.roce;
    struct host_pair *hosts = talkers_host_pair(&inspection->talkers, &packet->headers);
    struct host_pair unlisted;
    if (!hosts) {
        const struct ip_header *ip = &packet->headers.ip;
        unlisted = (struct host_pair){.key = host_pair_key(&ip->source, &ip->destination)};
        hosts = &unlisted;
    }
    bool is_corrupt = check_icrc(inspection, hosts, packet);
    bool may_mirror = !is_one_way(interface);
    struct novelty novelty =
        copies_judge(&inspection->recent, &hosts->mirroring, hosts->key, packet, may_mirror);
    inspection->marked += novelty.is_newly_marked;
    inspection->copies += novelty.is_copy;
    if (!novelty.is_copy) {
        inspection->opcodes[roce->opcode]++;
        if (syndrome_is_nak(roce->syndrome))
            inspection->naks[nak_kind_of(roce->syndrome)]++;
    }
    if (!is_for_queue_pair(packet)) {
        if (!novelty.is_copy)
            handshakes_add(&inspection->handshakes, &inspection->talkers, packet);
        return;
    }
    struct talker *talker =
        hosts == &unlisted ? NULL : talkers_find(&inspection->talkers, hosts, packet);
    inspection->unfollowed += !talker && !novelty.is_copy;
    if (!talker)
        return;
    if (packet->traits & (OPCODE_REQUEST | OPCODE_READ))
        talker->marked += novelty.is_newly_marked;
    if (!novelty.is_copy && (!is_corrupt || talker_expects(talker, packet)))
        follow(inspection, interface, talker, packet);
    talkers_see(&inspection->talkers, talker, packet, novelty.is_copy, is_corrupt);
}

static void add_sent(struct inspection *inspection, const struct capture_interface *interface,
                     enum decoded_kind kind, const struct decoded *packet)
{
    inspection->kinds[kind]++;
    if (kind == DECODED_ROCE)
        add_roce(inspection, interface, packet);
    else if (kind == DECODED_PAUSE)
        pause_senders_add(&inspection->pauses, interface, packet);
    else if (kind == DECODED_UNKNOWN_LINK)
        inspection->unknown_link_type = interface->link_type;
}

void inspection_add(struct inspection *inspection, const struct capture_record *record)
{
    struct decoded packet;
    packet.number = ++inspection->frames;
    packet.time = time_of(inspection, record);
    enum decoded_kind kind = decode_record(record, inspection->scratch, &packet);
    if (inspection->last_time - packet.time > HARMLESS_STEP_BACK && !is_one_way(record->interface))
        count_step_back(inspection, &packet);
    if (!record->loss.reason || record->loss.was_sent)
        add_sent(inspection, record->interface, kind, &packet);
    inspection->last_time = packet.time;
    if (!record->loss.reason)
        return;
    count_drop(inspection, record);
    if (kind == DECODED_ROCE)
        add_lost(inspection, &packet, record->loss.was_sent);
}

json_t *inspection_finish(struct inspection *inspection, const char *damage)
{
    talkers_end(&inspection->talkers);
    json_t *document = inspection_figures(inspection);
    json_t *findings = json_array();
    find_steps_back(findings, inspection);
    find_in_transport(findings, document);
    find_drops(findings, inspection->drops);
    find_failed_connections(findings, json_object_get(document, "connections"));
    find_bad_icrc(findings, inspection);
    find_in_pauses(findings, document);
    find_congestion(findings, document);
    find_in_capture(findings, document, inspection, damage);
    json_object_set_new(document, "findings", findings);
    return document;
}
