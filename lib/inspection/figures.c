/* From what was gathered to the document's figures. */
#include "core/util.h"
#include "inspection/known.h"
#include "inspection/state.h"
#include "telemetry/cells.h"
#include "telemetry/fields.h"
#include "wire/opcode.h"

static const char *const nak_names[NAK_KINDS] = {
    "sequence", "not_ready", "invalid_request", "remote_access", "remote_operation", "other"};

static const char *service_of(uint8_t opcode)
{
    unsigned service = opcode & OPCODE_SERVICE_MASK;
    return service == OPCODES_OF_UC ? "UC" : service == OPCODES_OF_UD ? "UD" : "RC";
}

static json_t *describe_naks(const struct talker *answerer)
{
    json_t *kinds = json_object();
    for (int kind = 0; answerer && kind < NAK_KINDS; kind++) {
        const struct nak_tally *tally = &answerer->naks[kind];
        if (tally->count)
            json_object_set_new(kinds, nak_names[kind],
                                json_pack("{sIsIsisi}", "count", (json_int_t)tally->count, "frame",
                                          (json_int_t)tally->first_frame, "psn", tally->first_psn,
                                          "syndrome", tally->first_syndrome));
    }
    return kinds;
}

static json_t *describe_resends(const struct sequence_counts *counts)
{
    static const char *const causes[RESEND_CAUSES] = {"nak", "not_ready", "lost_response",
                                                      "timeout", "unknown"};
    static const char *const clues[] = {"nothing", "part", "all", "acknowledgement", "nak"};
    json_t *resends = json_object();
    for (int cause = 0; cause < RESEND_CAUSES; cause++) {
        const struct resend_tally *tally = &counts->resends[cause];
        if (!tally->times)
            continue;
        json_t *entry = json_object();
        set_count(entry, "count", tally->times);
        set_count(entry, "packets", tally->packets);
        set_time(entry, "silent_ns", tally->silence);
        set_count(entry, "frame", tally->first.frame);
        set_count(entry, "psn", tally->first.psn);
        json_object_set_new(
            entry, "nak_frame",
            known(tally->first.asking_frame, (json_int_t)tally->first.asking_frame));
        if (tally->first.read_bytes)
            set_count(entry, "read_bytes", tally->first.read_bytes);
        set_time(entry, "after_ns", tally->first.silence);
        json_object_set_new(entry, "seen", json_string(clues[tally->first.clue]));
        json_object_set_new(resends, causes[cause], entry);
    }
    return resends;
}

static const char *recovery_of(const struct psn_sequence *requests)
{
    const struct sequence_counts *counts = &requests->counts;
    if (requests->has_reports || counts->went_selectively > counts->went_back_n)
        return "selective";
    return counts->went_back_n ? "go-back-n" : NULL;
}

static uint64_t delivered_by(const struct talker *talker)
{
    uint64_t unlost =
        talker->datagram_bytes - MIN(talker->datagram_bytes, talker->lost_datagram_bytes);
    return talker->requests.window.settled_bytes + talker->responses.window.settled_bytes +
           (talker->has_last_hop ? MIN(unlost, talker->last_hop_datagram_bytes) : unlost);
}

static void add_marking(json_t *entry, const struct talker *talker)
{
    static const char *const kinds[MESSAGE_KINDS] = {"SEND", "WRITE", "READ", "FetchAdd",
                                                     "CmpSwap"};
    bool has_data = talker->packets;
    bool is_tagged = has_data && talker->vlan >= 0;
    json_t *messages = json_object();
    for (int kind = 0; kind < MESSAGE_KINDS; kind++)
        if (talker->messages[kind])
            set_count(messages, kinds[kind], talker->messages[kind]);
    json_object_update_new(
        entry, json_pack("{ss? so so so so so so}", "service",
                         has_data ? service_of(talker->first_opcode) : NULL, "dscp",
                         known(has_data, talker->tos >> 2), "ect",
                         has_data ? json_boolean(!talker->unmarkable) : json_null(), "vlan",
                         known(is_tagged, talker->vlan & 0xfff), "pcp",
                         known(is_tagged, talker->vlan >> 13), "path_mtu",
                         known(talker->path_mtu, talker->path_mtu), "messages", messages));
    set_count(entry, "immediates", talker->immediates);
    set_count(entry, "read_responses", talker->read_responses);
}

#define BOTH(talker, count) ((talker)->requests.counts.count + (talker)->responses.counts.count)

static void add_sequence(json_t *entry, const struct talker *talker)
{
    const struct sequence_counts *requests = &talker->requests.counts;
    set_count(entry, "psn_wraps", requests->wraps);
    set_count(entry, "gaps", BOTH(talker, gaps));
    set_count(entry, "skipped_packets", BOTH(talker, skipped_packets));
    set_count(entry, "late_packets", BOTH(talker, late_packets));
    set_count(entry, "unseen_packets", requests->unseen_packets);
    set_count(entry, "trimmed_packets", talker->trimmed);
    set_count(entry, "dropped_packets", talker->dropped);
    set_count(entry, "retransmitted_packets", BOTH(talker, resent_packets));
    set_count(entry, "retransmitted_bytes", BOTH(talker, resent_bytes));
    set_count(entry, "timeouts", requests->resends[CAUSE_TIMEOUT].times);
    set_count(entry, "premature_timeouts", requests->premature);
    json_t *signs = json_object();
    set_count(signs, "paused", requests->premature_signs[SIGN_PAUSED]);
    set_count(signs, "under_way", requests->premature_signs[SIGN_UNDER_WAY]);
    set_count(signs, "acknowledged", requests->premature_signs[SIGN_ACKNOWLEDGED]);
    json_object_set_new(entry, "premature_signs", signs);
    json_object_update_new(entry, json_pack("{ss?so}", "recovery", recovery_of(&talker->requests),
                                            "resends", describe_resends(requests)));
    set_count(entry, "most_repeats", requests->most_repeats);
    json_object_set_new(entry, "repeated_psn",
                        known(requests->most_repeats, requests->repeated_psn));
}

static uint64_t naks_of(const struct talker *answerer)
{
    uint64_t naks = 0;
    for (int kind = 0; answerer && kind < NAK_KINDS; kind++)
        naks += answerer->naks[kind].count;
    return naks;
}

/* One of the two may be NULL, since a capture may hold one direction only. */
static json_t *describe(const struct talker *sender, const struct talker *answerer)
{
    static const struct talker silent;
    const struct host_pair *hosts = sender ? sender->hosts : answerer->hosts;
    struct label source = address_in_words(&hosts->source, hosts->ipv6);
    struct label destination = address_in_words(&hosts->destination, hosts->ipv6);
    const struct talker *talker = sender ? sender : &silent;
    uint32_t source_qp = answerer ? answerer->queue_pair : talker->source_queue_pair;
    json_t *entry = json_pack("{ss ss so so}", "from", sender ? source.text : destination.text,
                              "to", sender ? destination.text : source.text, "source_qp",
                              known(source_qp, source_qp), "qp", known(sender, talker->queue_pair));
    picos span = talker->end - talker->start;
    uint64_t cnps = answerer ? answerer->cnps : 0;
    add_marking(entry, talker);
    set_time(entry, "start_ns", sender ? talker->start : NEVER);
    set_time(entry, "time_ns", sender ? span : NEVER);
    set_count(entry, "packets", talker->packets);
    set_count(entry, "payload_bytes", BOTH(talker, payload_bytes) + talker->datagram_bytes);
    set_count(entry, "delivered_bytes", delivered_by(talker));
    set_rounded(entry, "goodput_bps",
                pace_goodput(&talker->pace, delivered_by(talker), talker->start, talker->end));
    json_object_set_new(entry, "answered", json_boolean(talker->requests.is_answered));
    add_sequence(entry, talker);
    set_count(entry, "acks", answerer ? answerer->acks : 0);
    set_count(entry, "naks", naks_of(answerer));
    json_object_set_new(entry, "nak_kinds", describe_naks(answerer));
    set_count(entry, "ce_packets", talker->marked);
    set_ratio(entry, "ce_share",
              talker->packets ? (double)talker->marked / (double)talker->packets : NAN);
    set_count(entry, "cnps", cnps);
    set_rounded(entry, "cnps_per_second", span ? (double)cnps * SECOND / (double)span : NAN);
    return entry;
}

static json_t *describe_queue_pairs(const struct talkers *talkers)
{
    json_t *list = json_array();
    for (size_t i = 0; i < talkers->all.count; i++) {
        const struct talker *talker = talkers->all.items[i];
        if (talker->packets || talker->dropped)
            json_array_append_new(list, describe(talker, talker->partner));
        if (!talker->partner && (talker->acks || talker->cnps || naks_of(talker)))
            json_array_append_new(list, describe(NULL, talker));
    }
    return list;
}

static void set_sum(json_t *document, const json_t *queue_pairs, const char *key)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < json_array_size(queue_pairs); i++)
        sum += (uint64_t)json_integer_value(json_object_get(json_array_get(queue_pairs, i), key));
    set_count(document, key, sum);
}

static void add_naks_and_opcodes(json_t *document, const struct inspection *inspection)
{
    json_t *kinds = json_object();
    json_t *counts = json_object();
    uint64_t naks = 0;
    for (int kind = 0; kind < NAK_KINDS; kind++) {
        set_count(kinds, nak_names[kind], inspection->naks[kind]);
        naks += inspection->naks[kind];
    }
    for (unsigned opcode = 0; opcode < COUNT_OF(inspection->opcodes); opcode++) {
        char name[8];
        snprintf(name, sizeof(name), "0x%02x", opcode);
        if (inspection->opcodes[opcode])
            set_count(counts, name, inspection->opcodes[opcode]);
    }
    set_count(document, "naks", naks);
    json_object_set_new(document, "nak_kinds", kinds);
    json_object_set_new(document, "opcodes", counts);
}

static json_t *describe_drops(json_t *drops)
{
    json_t *counts = json_object();
    for (void *at = json_object_iter(drops); at; at = json_object_iter_next(drops, at))
        json_object_set(counts, json_object_iter_key(at),
                        json_object_get(json_object_iter_value(at), "frames"));
    return counts;
}

json_t *inspection_figures(const struct inspection *inspection)
{
    static const char *const summed[] = {
        "payload_bytes", "delivered_bytes", "retransmitted_packets", "retransmitted_bytes",
        "gaps",          "timeouts"};
    const uint64_t *kinds = inspection->kinds;
    json_t *queue_pairs = describe_queue_pairs(&inspection->talkers);
    json_t *document = json_pack("{si}", "version", 1);
    set_time(document, "time_ns", inspection->end - inspection->start);
    set_count(document, "frames", inspection->frames);
    set_count(document, "unknown_link_frames", kinds[DECODED_UNKNOWN_LINK]);
    set_count(document, "roce_frames", kinds[DECODED_ROCE] + kinds[DECODED_UNREADABLE_ROCE]);
    set_count(document, "copies", inspection->copies);
    set_count(document, "truncated_frames", inspection->cut_frames);
    set_count(document, "unreadable_frames", kinds[DECODED_UNREADABLE_ROCE]);
    set_count(document, "backward_frames", inspection->backward.frames);
    set_count(document, "checked_icrc", inspection->checked_icrc);
    set_count(document, "bad_icrc", inspection->bad_icrc);
    for (size_t i = 0; i < COUNT_OF(summed); i++)
        set_sum(document, queue_pairs, summed[i]);
    add_naks_and_opcodes(document, inspection);
    set_count(document, "ce_packets", inspection->marked);
    set_count(document, "cnps", inspection->opcodes[OPCODE_CNP]);
    set_count(document, "pause_frames", inspection->pauses.xoff_frames);
    set_count(document, "resume_frames", inspection->pauses.xon_frames);
    set_count(document, "dropped_frames", inspection->dropped);
    json_object_update_new(
        document,
        json_pack("{so so so so}", "drops", describe_drops(inspection->drops), "queue_pairs",
                  queue_pairs, "pauses",
                  pause_senders_describe(&inspection->pauses, inspection->start, inspection->end),
                  "connections", handshakes_describe(&inspection->handshakes)));
    return document;
}
