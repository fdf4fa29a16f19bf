#include "inspection/handshakes.h"

#include <string.h>

#include "core/random.h"
#include "core/util.h"
#include "inspection/known.h"
#include "nic/cm/message.h"
#include "telemetry/fields.h"

/* Where in a MAD these end: the IDs, a REJ's reason, a REQ's port and a REP's QP; a REQ's QP. */
enum {
    ESSENTIALS_END = 40,
    REQ_QP_END = 59,
    LAST_USED_END = 120,
};

/* A connection only moves down this list. */
enum outcome {
    UNANSWERED,
    ACCEPTED,
    CONNECTED,
    DISCONNECTED,
    REJECTED,
};

struct handshake {
    struct ip_address client, server;
    bool ipv6;
    enum outcome outcome;
    int32_t port; /* or -1 */
    uint32_t client_qp, server_qp, path_mtu, reason;
    picos timeout;
    uint64_t requests, first_frame, last_frame;
};

static uint64_t key_of(const struct ip_address *client, const struct ip_address *server,
                       uint32_t client_id)
{
    return hash64(host_pair_key(client, server) ^ client_id);
}

static struct handshake *find(struct handshakes *handshakes, const struct ip_header *ip,
                              const struct cm_message *message)
{
    uint64_t from_client = key_of(&ip->source, &ip->destination, message->local_id);
    uint64_t from_server = key_of(&ip->destination, &ip->source, message->remote_id);
    struct handshake *found =
        message->kind == CM_REP ? NULL : index_find(&handshakes->all, from_client);
    return found || message->kind == CM_REQ ? found : index_find(&handshakes->all, from_server);
}

/* A rejection is worth listing even if the capture lacks its request. */
static struct handshake *open_handshake(struct handshakes *handshakes, const struct decoded *packet,
                                        const struct cm_message *message)
{
    const struct ip_header *ip = &packet->headers.ip;
    bool asks = message->kind == CM_REQ;
    struct handshake opened = {.client = asks ? ip->source : ip->destination,
                               .server = asks ? ip->destination : ip->source,
                               .ipv6 = packet->headers.layers & LAYER_IPV6,
                               .port = -1,
                               .timeout = NEVER,
                               .first_frame = packet->number};
    uint64_t key =
        key_of(&opened.client, &opened.server, asks ? message->local_id : message->remote_id);
    struct handshake *handshake = index_add(&handshakes->all, key, sizeof(opened));
    if (handshake)
        *handshake = opened;
    return handshake;
}

static void note_request(struct handshake *handshake, const struct cm_message *request)
{
    handshake->requests++;
    handshake->port = cm_names_port(request) ? (uint16_t)request->service : -1;
    handshake->client_qp = request->qp;
    handshake->path_mtu = request->mtu >= SMALLEST_PATH_MTU ? request->mtu : 0;
    handshake->timeout = request->ack_timeout ? cm_time_of(request->ack_timeout) : NEVER;
}

/* What the capture cut off reads as zeros, and so as unknown. */
static bool read_message(struct handshakes *handshakes, const struct decoded *packet,
                         struct cm_message *message)
{
    const struct headers *headers = &packet->headers;
    uint32_t kept = packet->captured - MIN(packet->captured, headers->payload_offset);
    if (kept >= headers->payload_length)
        return headers->payload_length == MAD_BYTES &&
               cm_decode(packet->bytes + headers->payload_offset, MAD_BYTES, message);
    if (kept < ESSENTIALS_END) {
        handshakes->unread++;
        return false;
    }
    uint8_t mad[MAD_BYTES] = {0};
    memcpy(mad, packet->bytes + headers->payload_offset,
           kept < REQ_QP_END ? ESSENTIALS_END : MIN(kept, LAST_USED_END));
    *message = (struct cm_message){0};
    /* A REQ without its MTU or addresses is not well-formed, but is read all the same. */
    bool is_read = cm_decode(mad, headers->payload_length, message) || message->kind == CM_REQ;
    handshakes->cut += is_read && message->kind == CM_REQ && kept < LAST_USED_END;
    return is_read;
}

void handshakes_add(struct handshakes *handshakes, struct talkers *talkers,
                    const struct decoded *packet)
{
    static const enum outcome outcomes[CM_DREP + 1] = {[CM_REP] = ACCEPTED,
                                                       [CM_RTU] = CONNECTED,
                                                       [CM_DREQ] = DISCONNECTED,
                                                       [CM_DREP] = DISCONNECTED,
                                                       [CM_REJ] = REJECTED};
    const struct headers *headers = &packet->headers;
    struct cm_message message;
    if (!read_message(handshakes, packet, &message) || message.kind > CM_DREP)
        return;
    struct handshake *handshake = find(handshakes, &headers->ip, &message);
    if (!handshake && (message.kind == CM_REQ || message.kind == CM_REP || message.kind == CM_REJ))
        handshake = open_handshake(handshakes, packet, &message);
    if (!handshake)
        return;
    if (handshake->outcome == UNANSWERED && (message.kind == CM_REQ || message.kind == CM_REP))
        talkers_reconnect(talkers, headers, message.qp);
    if (message.kind == CM_REQ)
        note_request(handshake, &message);
    else if (message.kind == CM_REP)
        handshake->server_qp = message.qp;
    else if (message.kind == CM_REJ)
        handshake->reason = message.reason;
    handshake->outcome = MAX(handshake->outcome, outcomes[message.kind]);
    handshake->last_frame = packet->number;
}

json_t *handshakes_describe(const struct handshakes *handshakes)
{
    static const char *const names[] = {"unanswered", "accepted", "connected", "disconnected",
                                        "rejected"};
    json_t *list = json_array();
    for (size_t i = 0; i < handshakes->all.count; i++) {
        const struct handshake *each = handshakes->all.items[i];
        json_t *entry = json_pack(
            "{ss ss so ss so so so so}", "from", address_in_words(&each->client, each->ipv6).text,
            "to", address_in_words(&each->server, each->ipv6).text, "port",
            known(each->port >= 0, each->port), "outcome", names[each->outcome], "reason",
            known(each->outcome == REJECTED, each->reason), "source_qp",
            known(each->client_qp, each->client_qp), "qp", known(each->server_qp, each->server_qp),
            "path_mtu", known(each->path_mtu, each->path_mtu));
        set_time(entry, "timeout_ns", each->timeout);
        set_count(entry, "requests", each->requests);
        set_count(entry, "first_frame", each->first_frame);
        set_count(entry, "last_frame", each->last_frame);
        json_array_append_new(list, entry);
    }
    return list;
}
