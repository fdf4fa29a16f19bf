#include "inspection/talkers.h"

#include <stdlib.h>

#include "core/random.h"
#include "core/util.h"
#include "wire/bigendian.h"
#include "wire/opcode.h"

enum {
    /* How far an answer may be from the requests in the capture, which may lack the first few. */
    PAIRING_SLACK = 4096,
};

uint64_t host_pair_key(const struct ip_address *source, const struct ip_address *destination)
{
    uint64_t from = hash64(hash64(load64(source->bytes)) ^ load64(source->bytes + 8));
    return hash64(hash64(from ^ load64(destination->bytes)) ^ load64(destination->bytes + 8));
}

static uint64_t talker_key(uint64_t hosts, uint32_t queue_pair, uint64_t source_queue_pair)
{
    return hash64(hosts ^ (source_queue_pair << 32 | queue_pair));
}

struct host_pair *talkers_host_pair(struct talkers *talkers, const struct headers *headers)
{
    uint64_t key = host_pair_key(&headers->ip.source, &headers->ip.destination);
    struct host_pair *hosts = index_find(&talkers->host_pairs, key);
    if (hosts || !(hosts = index_add(&talkers->host_pairs, key, sizeof(*hosts))))
        return hosts;
    *hosts = (struct host_pair){key, headers->ip.source, headers->ip.destination,
                                headers->layers & LAYER_IPV6};
    TAILQ_INIT(&hosts->unpaired);
    TAILQ_INIT(&hosts->early_nakers);
    return hosts;
}

struct talker *talkers_find(struct talkers *talkers, struct host_pair *hosts,
                            const struct decoded *packet)
{
    const struct roce_header *roce = &packet->headers.roce;
    uint32_t source = packet->traits & OPCODE_DETH ? roce->source_queue_pair : 0;
    uint64_t key = talker_key(hosts->key, roce->queue_pair, source);
    struct talker *talker = index_find(&talkers->all, key);
    if (talker || !(talker = index_add(&talkers->all, key, sizeof(*talker))))
        return talker;
    talker->hosts = hosts;
    talker->queue_pair = roce->queue_pair;
    talker->source_queue_pair = source;
    talker->requests.window.shared_slots = &talkers->shared_slots;
    talker->responses.window.shared_slots = &talkers->shared_slots;
    return talker;
}

static void list_as_unpaired(struct talker *talker, bool is_unpaired)
{
    if (talker->is_listed && !is_unpaired)
        TAILQ_REMOVE(&talker->hosts->unpaired, talker, unpaired);
    else if (!talker->is_listed && is_unpaired)
        TAILQ_INSERT_TAIL(&talker->hosts->unpaired, talker, unpaired);
    talker->is_listed = is_unpaired;
}

static void part(struct talker *talker)
{
    if (talker->partner)
        talker->partner->partner = NULL;
    talker->partner = NULL;
}

static struct host_pair *way_back(struct talkers *talkers, const struct host_pair *hosts)
{
    return index_find(&talkers->host_pairs, host_pair_key(&hosts->destination, &hosts->source));
}

/*
 * Queue pairs that all start from one PSN, as NCCL's do, cannot be told apart by it. Both
 * directions mostly share a source port; failing that, the first to ask is the first answered.
 */
static struct talker *find_asker(const struct host_pair *hosts, const struct decoded *answer)
{
    const struct roce_header *roce = &answer->headers.roce;
    struct talker *by_psn = NULL;
    struct talker *nearby = NULL;
    for (struct talker *asker = TAILQ_FIRST(&hosts->unpaired); asker;
         asker = TAILQ_NEXT(asker, unpaired)) {
        if (!sequence_covers(&asker->requests, roce->psn, PAIRING_SLACK))
            continue;
        if (asker->source_port == answer->headers.ip.source_port)
            return asker;
        if (!by_psn && sequence_covers(&asker->requests, roce->psn, 0))
            by_psn = asker;
        if (!nearby && syndrome_is_nak(roce->syndrome))
            nearby = asker;
    }
    return by_psn ? by_psn : nearby;
}

/* NULL forgets it. */
static void keep_early_nak(struct talker *talker, const struct decoded *nak)
{
    if (talker->early_nak)
        TAILQ_REMOVE(&talker->hosts->early_nakers, talker, early_nakers);
    free(talker->early_nak);
    talker->early_nak = nak ? malloc(sizeof(*nak)) : NULL;
    if (!talker->early_nak)
        return;
    *talker->early_nak = *nak;
    talker->early_nak->bytes = NULL;
    TAILQ_INSERT_TAIL(&talker->hosts->early_nakers, talker, early_nakers);
}

static void join(struct talker *answerer, struct talker *asker)
{
    answerer->partner = asker;
    asker->partner = answerer;
    list_as_unpaired(asker, false);
    list_as_unpaired(answerer, false);
    keep_early_nak(asker, NULL);
    keep_early_nak(answerer, NULL);
}

static void pair(struct talkers *talkers, struct talker *talker, const struct decoded *answer)
{
    struct host_pair *back = way_back(talkers, talker->hosts);
    struct talker *asker = back ? find_asker(back, answer) : NULL;
    if (asker)
        join(talker, asker);
}

/* A capture can start between a loss and its resends. */
static void pair_by_early_nak(struct talkers *talkers, struct talker *asker,
                              const struct decoded *request)
{
    struct host_pair *back = way_back(talkers, asker->hosts);
    struct talker *chosen = NULL;
    for (struct talker *naker = back ? TAILQ_FIRST(&back->early_nakers) : NULL; naker;
         naker = TAILQ_NEXT(naker, early_nakers)) {
        const struct headers *nak = &naker->early_nak->headers;
        int32_t ahead = psn_distance(request->headers.roce.psn, nak->roce.psn);
        if (ahead >= 0 && ahead < PAIRING_SLACK &&
            (!chosen || nak->ip.source_port == asker->source_port))
            chosen = naker;
    }
    if (!chosen)
        return;
    sequence_begin(&asker->requests, request);
    sequence_answer(&asker->requests, chosen->early_nak);
    asker->hosts->mirroring.is_settled = true;
    join(chosen, asker);
}

enum nak_kind nak_kind_of(uint8_t syndrome)
{
    if (syndrome_is_not_ready(syndrome))
        return NAK_NOT_READY;
    if (syndrome == SYNDROME_SEQUENCE)
        return NAK_SEQUENCE;
    return syndrome >= SYNDROME_INVALID_REQUEST && syndrome <= SYNDROME_OPERATIONAL_ERROR
               ? NAK_INVALID_REQUEST + (syndrome - SYNDROME_INVALID_REQUEST)
               : NAK_OTHER;
}

static void follow_answer(struct talkers *talkers, struct talker *talker,
                          const struct decoded *answer)
{
    const struct roce_header *roce = &answer->headers.roce;
    if (syndrome_is_nak(roce->syndrome)) {
        struct nak_tally *tally = &talker->naks[nak_kind_of(roce->syndrome)];
        struct host_pair *back = way_back(talkers, talker->hosts);
        if (!tally->count++)
            *tally = (struct nak_tally){1, answer->number, roce->psn, roce->syndrome};
        if (back)
            back->mirroring.is_settled = true;
    } else {
        talker->acks += !(answer->traits & OPCODE_READ);
    }
    if (!talker->partner)
        pair(talkers, talker, answer);
    if (talker->partner) {
        sequence_answer(&talker->partner->requests, answer);
        talker->partner->end = MAX(talker->partner->end, answer->time);
    } else {
        bool asks_again =
            syndrome_is_nak(roce->syndrome) && nak_kind_of(roce->syndrome) <= NAK_NOT_READY;
        keep_early_nak(talker, asks_again ? answer : NULL);
    }
}

static void count_message(struct talker *talker, const struct decoded *packet)
{
    unsigned traits = packet->traits;
    enum message_kind kind = traits & OPCODE_SEND    ? MESSAGE_SEND
                             : traits & OPCODE_WRITE ? MESSAGE_WRITE
                                                     : MESSAGE_READ;
    if (traits & OPCODE_ATOMIC)
        kind = packet->headers.roce.opcode == OPCODE_FETCH_ADD ? MESSAGE_FETCH_ADD
                                                               : MESSAGE_COMPARE_SWAP;
    talker->sends_more_than_reads |= kind != MESSAGE_READ;
    talker->messages[kind] += (traits & OPCODE_ENDS) != 0;
    talker->immediates += (traits & OPCODE_IMMEDIATE) && !(traits & OPCODE_INVALIDATES);
}

static void follow_request(struct talkers *talkers, struct talker *talker,
                           const struct decoded *packet)
{
    if (!sequence_is_near(&talker->requests, packet->headers.roce.psn)) {
        sequence_end(&talker->requests);
        part(talker);
    }
    if (!talker->requests.has_begun)
        talker->source_port = packet->headers.ip.source_port;
    if (!talker->requests.has_begun && !talker->partner && (packet->traits & OPCODE_RELIABLE))
        pair_by_early_nak(talkers, talker, packet);
    talker->needs_receives |= (packet->traits & (OPCODE_SEND | OPCODE_IMMEDIATE)) != 0;
    list_as_unpaired(talker, !talker->partner && (packet->traits & OPCODE_RELIABLE));
    uint32_t their_mtu = talker->partner ? talker->partner->path_mtu : 0;
    struct sequence_context context = {.path_mtu = MAX(talker->path_mtu, their_mtu)};
    if (sequence_add(&talker->requests, packet, context))
        count_message(talker, packet);
}

static void follow_response(struct talker *talker, const struct decoded *packet)
{
    const struct talker *asker = talker->partner;
    struct psn_sequence *responses = &talker->responses;
    talker->read_responses++;
    if (!sequence_is_near(responses, packet->headers.roce.psn))
        sequence_end(responses);
    sequence_add(
        responses, packet,
        (struct sequence_context){.only_reads = asker && !asker->sends_more_than_reads,
                                  .was_asked_for = asker && asker->requests.counts.resent_packets});
}

static void note_data(struct talker *talker, const struct decoded *packet)
{
    const struct headers *headers = &packet->headers;
    uint32_t payload = headers->payload_length;
    if (!talker->packets++) {
        talker->start = talker->end = packet->time;
        talker->first_opcode = headers->roce.opcode;
        talker->tos = headers->tos;
        talker->vlan = headers->layers & LAYER_VLAN ? headers->vlan : -1;
    }
    talker->start = MIN(talker->start, packet->time);
    talker->end = MAX(talker->end, packet->time);
    pace_add(&talker->pace, packet);
    talker->unmarkable += (headers->tos & ECN_MASK) == ECN_NOT_ECT;
    if (!(packet->traits & OPCODE_ENDS) && payload >= SMALLEST_PATH_MTU &&
        payload <= LARGEST_PATH_MTU && !(payload & (payload - 1)))
        talker->path_mtu = payload;
}

bool talker_expects(const struct talker *talker, const struct decoded *packet)
{
    const struct talker *asker = packet->traits & OPCODE_REQUEST ? talker : talker->partner;
    uint32_t psn = packet->headers.roce.psn;
    return sequence_covers(&talker->responses, psn, 1) ||
           (asker && sequence_covers(&asker->requests, psn, 1));
}

void talkers_follow(struct talkers *talkers, struct talker *talker, const struct decoded *packet)
{
    unsigned traits = packet->traits;
    talker->cnps += packet->headers.roce.opcode == OPCODE_CNP;
    if (!(traits & OPCODE_REQUEST) && (traits & OPCODE_RELIABLE) &&
        (traits & (OPCODE_AETH | OPCODE_READ)))
        follow_answer(talkers, talker, packet);
    if (!(traits & (OPCODE_REQUEST | OPCODE_READ)))
        return;
    note_data(talker, packet);
    if (packet->headers.roce.congestion & BTH_TRIMMED) {
        talker->trimmed++;
    } else if (traits & OPCODE_DETH) {
        /* Its PSNs are spread over all whom it sends to, so a gap means nothing. */
        talker->datagram_bytes += packet->headers.payload_length;
        count_message(talker, packet);
    } else if (traits & OPCODE_REQUEST) {
        follow_request(talkers, talker, packet);
    } else {
        follow_response(talker, packet);
    }
}

struct psn_sequence *talker_sequence(struct talker *talker, const struct decoded *packet)
{
    struct psn_sequence *sequence =
        packet->traits & OPCODE_REQUEST ? &talker->requests : &talker->responses;
    return (packet->traits & (OPCODE_REQUEST | OPCODE_READ)) && sequence->has_begun &&
                   sequence_is_near(sequence, packet->headers.roce.psn)
               ? sequence
               : NULL;
}

static uint64_t receiver_key(const struct talker *talker)
{
    return host_pair_key(&talker->hosts->destination, &talker->hosts->destination);
}

static void see_last_hop(struct talkers *talkers, struct talker *talker,
                         const struct decoded *packet)
{
    if (!talker->has_last_hop && !index_find(&talkers->receivers, receiver_key(talker)))
        index_add(&talkers->receivers, receiver_key(talker), sizeof(uint64_t));
    talker->has_last_hop = true;
    if (packet->traits & OPCODE_DETH)
        talker->last_hop_datagram_bytes += packet->headers.payload_length;
}

void talkers_see(struct talkers *talkers, struct talker *talker, const struct decoded *packet,
                 bool is_copy, bool is_corrupt)
{
    struct psn_sequence *sequence = talker_sequence(talker, packet);
    if (packet->to_go == LAST_HOP)
        see_last_hop(talkers, talker, packet);
    if (!sequence)
        return;
    if (is_corrupt || (packet->headers.roce.congestion & BTH_TRIMMED)) {
        arrivals_lose(sequence, packet);
        return;
    }
    arrivals_see(sequence, packet);
    if (is_copy)
        premature_see_copy(sequence, packet);
}

void talker_lose(struct talker *talker, const struct decoded *packet, bool was_sent, bool was_seen)
{
    struct psn_sequence *sequence = talker_sequence(talker, packet);
    bool is_request = packet->traits & OPCODE_REQUEST;
    talker->dropped += (packet->traits & (OPCODE_REQUEST | OPCODE_READ)) != 0;
    if (was_seen && (packet->traits & OPCODE_DETH))
        talker->lost_datagram_bytes += packet->headers.payload_length;
    if (was_sent && packet->to_go == LAST_HOP && (packet->traits & OPCODE_DETH))
        talker->last_hop_datagram_bytes -= packet->headers.payload_length;
    if (sequence)
        arrivals_lose(sequence, packet);
    if (is_request)
        sequence_lose(&talker->requests, packet);
    else if (talker->partner && (packet->traits & (OPCODE_AETH | OPCODE_READ)))
        sequence_lose(&talker->partner->requests, packet);
}

void talkers_reconnect(struct talkers *talkers, const struct headers *headers, uint32_t queue_pair)
{
    uint64_t hosts = host_pair_key(&headers->ip.destination, &headers->ip.source);
    struct talker *talker = index_find(&talkers->all, talker_key(hosts, queue_pair, 0));
    if (!talker)
        return;
    sequence_end(&talker->requests);
    sequence_end(&talker->responses);
    part(talker);
}

static void end_talker(struct talkers *talkers, struct talker *talker)
{
    struct psn_sequence *requests = &talker->requests;
    talker->has_last_hop = index_find(&talkers->receivers, receiver_key(talker));
    if (talker->has_last_hop) {
        arrivals_need_last_hop(requests);
        arrivals_need_last_hop(&talker->responses);
    }
    sequence_end(requests);
    sequence_end(&talker->responses);
    /* Its timeout has been shown to be short, so no return came too soon for one. */
    if (requests->counts.premature)
        sequence_reassign(requests, CAUSE_UNKNOWN, CAUSE_TIMEOUT);
    /* With nothing on the way back, a timeout looks just like the wait after an RNR NAK. */
    else if (talker->needs_receives && !talker->dropped && !way_back(talkers, talker->hosts))
        sequence_reassign(requests, CAUSE_TIMEOUT, CAUSE_UNKNOWN);
}

void talkers_end(struct talkers *talkers)
{
    for (size_t i = 0; i < talkers->all.count; i++)
        end_talker(talkers, talkers->all.items[i]);
}

void talkers_release(struct talkers *talkers)
{
    for (size_t i = 0; i < talkers->all.count; i++) {
        struct talker *talker = talkers->all.items[i];
        ring_release(&talker->requests.window.slots);
        ring_release(&talker->responses.window.slots);
        free(talker->early_nak);
    }
    index_release(&talkers->all);
    index_release(&talkers->receivers);
    index_release(&talkers->host_pairs);
}
