/*
 * A talker is all that one address sends to one queue pair. Packets do not name the queue pair that
 * they come from, so a connection's two talkers are paired by the PSNs that one answers.
 */
#pragma once

#include <sys/queue.h>

#include "inspection/copies.h"
#include "inspection/index.h"
#include "inspection/pace.h"
#include "inspection/sequence.h"

enum nak_kind {
    NAK_SEQUENCE,
    NAK_NOT_READY,
    NAK_INVALID_REQUEST,
    NAK_REMOTE_ACCESS,
    NAK_REMOTE_OPERATION,
    NAK_OTHER,
    NAK_KINDS,
};

enum message_kind {
    MESSAGE_SEND,
    MESSAGE_WRITE,
    MESSAGE_READ,
    MESSAGE_FETCH_ADD,
    MESSAGE_COMPARE_SWAP,
    MESSAGE_KINDS,
};

/* From one address to another. */
struct host_pair {
    uint64_t key;
    struct ip_address source, destination;
    bool ipv6;
    struct mirroring mirroring;
    uint64_t checked_icrc, bad_icrc, zero_icrc, first_bad_frame;
    TAILQ_HEAD(, talker) unpaired, early_nakers;
};

struct nak_tally {
    uint64_t count, first_frame;
    uint32_t first_psn;
    uint8_t first_syndrome;
};

struct talker {
    struct host_pair *hosts;
    uint32_t queue_pair, source_queue_pair; /* the second only for datagrams */
    struct talker *partner;
    TAILQ_ENTRY(talker) unpaired;
    bool is_listed;
    uint16_t source_port; /* of its first request */

    /* Its requests and READ responses. */
    struct psn_sequence requests, responses;
    uint64_t packets, read_responses, marked, unmarkable, trimmed, dropped;
    uint64_t datagram_bytes, lost_datagram_bytes, last_hop_datagram_bytes;
    bool has_last_hop; /* the capture holds the link to its receiver */
    uint64_t messages[MESSAGE_KINDS], immediates;
    bool sends_more_than_reads, needs_receives;
    uint32_t path_mtu;
    uint8_t first_opcode, tos;
    int32_t vlan; /* the tag's control field, or -1 */
    picos start, end;
    struct sender_pace pace;

    /* What it says to its partner. */
    uint64_t acks, cnps;
    struct nak_tally naks[NAK_KINDS];
    struct decoded *early_nak; /* its latest, while the capture has none of the requests */
    TAILQ_ENTRY(talker) early_nakers;
};

/* Starts as zeros. */
struct talkers {
    struct item_index host_pairs, all;
    struct item_index receivers; /* whose own link the capture holds */
    int64_t shared_slots;
};

uint64_t host_pair_key(const struct ip_address *source, const struct ip_address *destination);

/* These two return NULL when there are too many. */
struct host_pair *talkers_host_pair(struct talkers *talkers, const struct headers *headers);
struct talker *talkers_find(struct talkers *talkers, struct host_pair *hosts,
                            const struct decoded *packet);

/* Whether a corrupt packet's PSN can be believed. */
bool talker_expects(const struct talker *talker, const struct decoded *packet);

/* That of a request or a READ response. NULL for others, and if its PSN is not among theirs. */
struct psn_sequence *talker_sequence(struct talker *talker, const struct decoded *packet);

/* A packet that is no copy; then any packet, copy or not; and one that the file says was lost. */
void talkers_follow(struct talkers *talkers, struct talker *talker, const struct decoded *packet);
void talkers_see(struct talkers *talkers, struct talker *talker, const struct decoded *packet,
                 bool is_copy, bool is_corrupt);
void talker_lose(struct talker *talker, const struct decoded *packet, bool was_sent, bool was_seen);

/* The sender of this packet has made a new connection with its queue pair of that number. */
void talkers_reconnect(struct talkers *talkers, const struct headers *headers, uint32_t queue_pair);

/* Closes their accounts, when the capture has ended. */
void talkers_end(struct talkers *talkers);

void talkers_release(struct talkers *talkers);

enum nak_kind nak_kind_of(uint8_t syndrome);
