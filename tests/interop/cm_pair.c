#include "cm_pair.h"

#include <limits.h>
#include <stdio.h>

static void note(char notes[NOTES_BYTES], const char *word)
{
    size_t used = strlen(notes);
    snprintf(notes + used, NOTES_BYTES - used, "%s%s", used ? " " : "", word);
}

static void see_frame(struct link_watcher *watcher, const struct frame *frame, picos now)
{
    static const char *const names[] = {"REQ",  "MRA",  "REJ",      "REP",     "RTU",
                                        "DREQ", "DREP", "SIDR_REQ", "SIDR_REP"};
    struct cm_message message;
    (void)now;
    if (frame->headers.roce.queue_pair != MANAGEMENT_QP)
        return;
    require(cm_decode(frame->bytes + frame->headers.payload_offset, MAD_BYTES, &message));
    note(CONTAINER_OF(watcher, struct side, watcher)->pair->sent, names[message.kind - CM_REQ]);
}

void side_agree(struct side *side, picos now)
{
    struct cm_connection *connection = side->connection;
    connection->ours.qp = side->qp.number;
    if (cm_is_lookup(connection)) {
        assert_true(cm_accept(connection, NULL, 0, now));
        return;
    }
    cm_configure(connection, &side->qp.settings);
    assert_true(qp_move(&side->qp, QP_RESET, now) && qp_move(&side->qp, QP_INIT, now) &&
                qp_move(&side->qp, QP_READY_TO_RECEIVE, now));
    if (side == &side->pair->server)
        assert_true(cm_accept(connection, "welcome", 7, now));
    else
        assert_true(qp_move(&side->qp, QP_READY_TO_SEND, now) && cm_confirm(connection, now));
}

static void hear(struct cm_connection *connection, enum cm_event event,
                 const struct cm_message *cause, picos now)
{
    static const char *const names[] = {
        [CM_REQUESTED] = "requested",     [CM_REPLIED] = "replied",
        [CM_ESTABLISHED] = "established", [CM_REJECTED] = "rejected",
        [CM_UNREACHABLE] = "unreachable", [CM_DISCONNECTED] = "disconnected",
        [CM_ANSWERED] = "answered"};
    struct side *side = connection->context;
    note(side->heard, names[event]);
    side->connection = connection;
    side->cause = cause ? *cause : (struct cm_message){0};
    side->heard_at = now;
    if ((event == CM_REQUESTED || event == CM_REPLIED) && !side->hesitates)
        side_agree(side, now);
}

static uint32_t host_of(struct cm *cm, uint64_t mac)
{
    (void)mac;
    struct side *side = CONTAINER_OF(cm, struct side, cm);
    return side == &side->pair->client;
}

static struct work *next_send(struct qp *qp)
{
    struct side *side = CONTAINER_OF(qp, struct side, qp);
    struct work *work = side->to_send;
    side->to_send = work ? work->next : NULL;
    return work;
}

static struct work *no_receive(struct qp *qp)
{
    (void)qp;
    return NULL;
}

static void complete(struct qp *qp, struct work *work, picos now)
{
    (void)now;
    note(CONTAINER_OF(qp, struct side, qp)->heard, work_status_name(work->status));
}

static void see_qp_event(struct qp *qp, enum qp_event event, picos now)
{
    if (event == QP_ESTABLISHED)
        cm_data_arrived(CONTAINER_OF(qp, struct side, qp)->connection, now);
}

static void start(struct pair *pair, struct side *side, struct modelled_host *host)
{
    static const struct cm_owner cm_owner = {hear, host_of};
    static const struct qp_owner qp_owner = {next_send, no_receive, complete, see_qp_event};
    static const struct domain domain;
    if (!host)
        return;
    *side = (struct side){.pair = pair, .watcher = {see_frame}};
    SLIST_INSERT_HEAD(&host->nic.port.link.watchers, &side->watcher, peers);
    require(cm_start(&side->cm, &host->nic, &cm_owner, 1, 0));
    require(qp_create(&side->qp, &host->nic, QP_RC, &qp_owner, &domain));
}

struct pair *pair_build(const char *settings)
{
    struct pair *pair = calloc(1, sizeof(*pair));
    require(pair);
    pair->rig = rig_build(1, "{'topology': {'kind': 'star', 'hosts': 2}%s%s}",
                          *settings ? ", " : "", settings);
    start(pair, &pair->client, pair->rig->fabric.hosts[0].modelled);
    start(pair, &pair->server, pair->rig->fabric.hosts[1].modelled);
    pair->listener = (struct cm_listener){.context = &pair->server, .port = SERVER_PORT};
    pair->path = (struct path){1, RIG_MAC(1), address_of_host(0, false), address_of_host(1, false)};
    require(cm_listen(&pair->server.cm, &pair->listener));
    return pair;
}

static void stop(struct side *side)
{
    if (!side->pair)
        return;
    qp_destroy(&side->qp);
    cm_stop(&side->cm);
}

void pair_free(struct pair *pair)
{
    stop(&pair->client);
    stop(&pair->server);
    rig_free(pair->rig);
    free(pair);
}

struct cm_connection *pair_open(struct pair *pair)
{
    struct side *client = &pair->client;
    client->connection = cm_open(&client->cm, client, pair->now);
    require(client->connection);
    client->connection->ours.qp = client->qp.number;
    return client->connection;
}

void pair_connect(struct pair *pair, uint16_t port)
{
    struct cm_connection *connection = pair->client.connection;
    if (!connection || connection->state != CM_IS_IDLE)
        connection = pair_open(pair);
    assert_true(cm_connect(connection, &pair->path, port, "hello", 5, pair->now));
}

void pair_look_up(struct pair *pair, uint16_t port)
{
    assert_true(cm_look_up(pair_open(pair), &pair->path, port, "hello", 5, pair->now));
}

void pair_finish(struct pair *pair, const char *sent, const char *client, const char *server)
{
    pair_run(pair, LONG_ENOUGH);
    if (sent)
        assert_string_equal(pair->sent, sent);
    assert_string_equal(pair->client.heard, client);
    assert_string_equal(pair->server.heard, server);
    assert_int_equal(shard_next_event(pair->rig->fabric.shards), NEVER);
    pair_free(pair);
}

void pair_run(struct pair *pair, picos span)
{
    pair->now += span;
    shard_run(&pair->rig->fabric.shards[0], pair->now, UINT_MAX);
}
