/* The manager's listeners and connections, and the settings that a connection yields. */
#include <stdlib.h>
#include <string.h>

#include "nic/cm/internal.h"

enum {
    /* As in Linux: 4.3 s, and so 69 s in all. */
    USUAL_RESPONSE_TIME = 20,
    USUAL_CM_RETRIES = 15,
    LONGEST_TIME_CODE = 31,
};

bool cm_start(struct cm *cm, struct nic *nic, const struct cm_owner *owner, uint64_t seed,
              picos now)
{
    *cm = (struct cm){.owner = owner, .random = {hash64(seed) ^ hash64(nic->port.mac << 8)}};
    cm->latest_id = (uint32_t)random_next(&cm->random);
    return mailbox_open(&cm->mailbox, nic, cm_react, now);
}

static void forget(struct cm *cm, bool all, picos now)
{
    for (struct cm_connection *next, *old = LIST_FIRST(&cm->connections); old; old = next) {
        next = LIST_NEXT(old, peers);
        if (all || (old->is_closed && old->forget_at < now)) {
            LIST_REMOVE(old, peers);
            event_retire(&old->timer);
            free(old);
        }
    }
}

void cm_stop(struct cm *cm)
{
    forget(cm, true, 0);
    early_forget_all(cm);
    mailbox_close(&cm->mailbox);
}

static bool covers(const struct cm_listener *listener, uint16_t port, uint32_t ip_version,
                   const struct ip_address *address)
{
    static const struct ip_address any;
    return listener->port == port &&
           (!listener->ip_version || !ip_version || listener->ip_version == ip_version) &&
           (memcmp(&listener->address, &any, sizeof(any)) == 0 ||
            memcmp(&listener->address, address, sizeof(any)) == 0);
}

bool cm_listen(struct cm *cm, struct cm_listener *listener)
{
    for (struct cm_listener *other = LIST_FIRST(&cm->listeners); other;
         other = LIST_NEXT(other, peers)) {
        if (other->takes_lookups == listener->takes_lookups &&
            (covers(other, listener->port, listener->ip_version, &listener->address) ||
             covers(listener, other->port, other->ip_version, &other->address)))
            return false;
    }
    LIST_INSERT_HEAD(&cm->listeners, listener, peers);
    return true;
}

void cm_stop_listening(struct cm_listener *listener)
{
    LIST_REMOVE(listener, peers);
}

const struct cm_listener *cm_listener_for(const struct cm *cm, const struct cm_message *request)
{
    const struct cm_listener *listener = cm_names_port(request) ? LIST_FIRST(&cm->listeners) : NULL;
    while (listener && (listener->takes_lookups != (request->kind == CM_SIDR_REQ) ||
                        !covers(listener, (uint16_t)request->service, request->ip_version,
                                &request->destination)))
        listener = LIST_NEXT(listener, peers);
    return listener;
}

/* Rounds up. As an ACK timeout, zero means none. */
static uint32_t code_of_timeout(picos timeout)
{
    uint32_t code = 1;
    while (code < LONGEST_TIME_CODE && cm_time_of(code) < timeout)
        code++;
    return timeout == NEVER ? 0 : code;
}

struct cm_connection *cm_open(struct cm *cm, void *context, picos now)
{
    const struct nic *nic = cm->mailbox.qp.nic;
    struct event_queue *events = port_events(&nic->port);
    /* Done here, because a timer for it would keep a run going. */
    forget(cm, false, now);
    struct cm_connection *connection = calloc(1, sizeof(*connection));
    if (!connection)
        return NULL;
    event_init(&connection->timer, events, connection_timed_out);
    if (!event_queue_reserve(events)) {
        event_retire(&connection->timer);
        free(connection);
        return NULL;
    }
    /* IDs count up from a random one, so that none repeats. Zero means none. */
    cm->latest_id = cm->latest_id % UINT32_MAX + 1;
    connection->context = context;
    connection->cm = cm;
    connection->forget_at = NEVER;
    connection->ours = (struct cm_message){
        .kind = CM_REQ,
        .transaction = random_next(&cm->random),
        .local_id = cm->latest_id,
        .guid = guid_of_mac(nic->port.mac),
        .psn = random_next(&cm->random) & PSN_MASK,
        .reads_in = (uint32_t)nic->settings->reads,
        .reads_out = (uint32_t)nic->settings->reads,
        .rnr_retries = CM_MOST_RETRIES,
        .recovery = (uint32_t)nic->settings->recovery,
        .mtu = (uint32_t)nic->settings->mtu,
        .ack_timeout = code_of_timeout(nic->settings->timeout),
        .retries = (uint32_t)MIN(nic->settings->retries, CM_MOST_RETRIES),
        .remote_response_time = USUAL_RESPONSE_TIME,
        .local_response_time = USUAL_RESPONSE_TIME,
        .cm_retries = USUAL_CM_RETRIES,
        .source_port = FIRST_EPHEMERAL_PORT | (uint16_t)cm->latest_id,
    };
    LIST_INSERT_HEAD(&cm->connections, connection, peers);
    return connection;
}

static enum recovery_kind recovery_of(const struct cm_connection *connection)
{
    return recovery_between((int)connection->ours.recovery, (int)connection->theirs.recovery);
}

void cm_configure(const struct cm_connection *connection, struct qp_settings *settings)
{
    const struct cm_message *ours = &connection->ours;
    const struct cm_message *theirs = &connection->theirs;
    const struct cm_message *request = cm_request_of(connection);
    /* The REP has the last word on READs. */
    settings->reads_in = (uint8_t)(request == ours ? theirs->reads_out : ours->reads_in);
    settings->reads_out =
        (uint8_t)(request == ours ? theirs->reads_in : MIN(ours->reads_out, theirs->reads_in));
    settings->access =
        ACCESS_REMOTE_WRITE | (settings->reads_in ? ACCESS_REMOTE_READ | ACCESS_REMOTE_ATOMIC : 0);
    settings->timeout = request->ack_timeout ? cm_time_of(request->ack_timeout) : NEVER;
    settings->retries = request->retries;
    settings->rnr_retries =
        theirs->rnr_retries == CM_MOST_RETRIES ? UNLIMITED : (int64_t)theirs->rnr_retries;
    settings->path = connection->path;
    settings->remote_qp = theirs->qp;
    settings->receive_psn = ours->psn;
    settings->send_psn = theirs->psn;
    settings->mtu = request->mtu;
    settings->recovery = recovery_of(connection);
}

enum recovery_kind cm_recovery_for(const struct cm *cm, const struct qp_settings *settings)
{
    for (const struct cm_connection *connection = LIST_FIRST(&cm->connections); connection;
         connection = LIST_NEXT(connection, peers)) {
        if (connection->state != CM_HAS_ENDED && connection->theirs.qp == settings->remote_qp &&
            connection->ours.psn == settings->receive_psn)
            return recovery_of(connection);
    }
    return RECOVERY_GO_BACK_N;
}
