/*
 * Two connection managers, on h0 and h1, under a script of their owners' calls, of waits, and of
 * datagrams that h2 forges in either's name. The owners also act from inside their callbacks.
 */
#include "../transport/bench.h"
#include "forgery.h"
#include "nic/cm/cm.h"
#include "wire/bigendian.h"

#define MANAGEMENT_QUEUE_KEY 0x80010000U

enum {
    FORGER = 2,
    SLOTS = 4,
    LISTENERS = 3,
    FIRST_PORT = 7174,
    MOST_STEPS = 100,
};

/* A connection that its owner has not closed. */
struct slot {
    struct cm_connection *connection;
    bool was_requested;
    unsigned events; /* a bit for each so far */
};

struct owner {
    struct cm cm;
    struct trial *trial;
    uint32_t host;
    struct slot slots[SLOTS];
    struct cm_listener listeners[LISTENERS];
    bool listens[LISTENERS];
    struct link_watcher watcher;
    struct cm_message latest; /* that it sent */
};

struct trial {
    struct fuzz_input input;
    struct bench *bench;
    struct owner owners[2];
    struct forgery forgery;
};

static struct path choose_path(struct fuzz_input *input, uint32_t from)
{
    bool ipv6 = once_in(input, 8);
    return (struct path){.host = !from,
                         .mac = RIG_MAC(!from),
                         .source = address_of_host(from, ipv6),
                         .destination = address_of_host(!from, ipv6),
                         .ipv6 = ipv6,
                         .tagged = once_in(input, 8)};
}

static uint16_t choose_port(struct fuzz_input *input)
{
    return FIRST_PORT + once_in(input, 4);
}

static void close_slot(struct slot *slot, picos now)
{
    cm_close(slot->connection, now);
    *slot = (struct slot){0};
}

/* Whatever the peer has said, they must suit a queue pair. */
static void check_settings(const struct cm_connection *connection, const struct nic *nic)
{
    struct qp_settings settings = {0};
    cm_configure(connection, &settings);
    REQUIRE(settings.mtu >= SMALLEST_PATH_MTU && settings.mtu <= nic->settings->mtu &&
            powerof2(settings.mtu));
    REQUIRE(settings.recovery == RECOVERY_GO_BACK_N ||
            (int)settings.recovery == nic->settings->recovery);
    REQUIRE((settings.remote_qp | settings.send_psn | settings.receive_psn) <= PSN_MASK);
    REQUIRE(settings.timeout > 0 && settings.retries <= CM_MOST_RETRIES);
    REQUIRE(cm_recovery_for(connection->cm, &settings) == settings.recovery);
}

/* Any call in any state. It succeeds just where cm.h says, and otherwise changes nothing. */
static void call(struct owner *owner, struct slot *slot, picos now)
{
    static const uint8_t data[MAD_BYTES] = "private";
    struct fuzz_input *input = &owner->trial->input;
    struct cm_connection *connection = slot->connection;
    enum cm_state state = connection->state;
    size_t length = usually(input, sizeof("private"), 1);
    struct path path = choose_path(input, owner->host);
    bool is_lookup = cm_is_lookup(connection);
    bool may = false;
    bool did = false;
    switch (fuzz_number(input, 1) % 12) {
    case 0:
    case 1:
    case 2:
        if (state == CM_IS_IDLE) {
            may = length <= cm_data_room(CM_REQ);
            did = cm_connect(connection, &path, choose_port(input), data, length, now);
        } else if (state == CM_AWAITS_CONFIRM) {
            may = true;
            did = cm_confirm(connection, now);
        } else {
            may = state == CM_AWAITS_ACCEPT &&
                  length <= cm_data_room(is_lookup ? CM_SIDR_REP : CM_REP);
            did = cm_accept(connection, data, length, now);
        }
        break;
    case 3:
        may = state == CM_IS_IDLE && length <= cm_data_room(CM_SIDR_REQ);
        did = cm_look_up(connection, &path, choose_port(input), data, length, now);
        break;
    case 4:
        may = (state == CM_AWAITS_ACCEPT || state == CM_AWAITS_CONFIRM) &&
              length <= cm_data_room(is_lookup ? CM_SIDR_REP : CM_REJ);
        did = cm_reject(connection, CM_OWNER_REFUSES, data, length, now);
        break;
    case 5:
        may = state >= CM_AWAITS_RTU;
        did = cm_disconnect(connection, now);
        break;
    case 6:
        may = state == CM_AWAITS_CONFIRM;
        did = cm_confirm(connection, now);
        break;
    case 7:
        cm_data_arrived(connection, now);
        return;
    case 8:
        close_slot(slot, now);
        return;
    default:
        break;
    }
    REQUIRE(did == may && (did || connection->state == state));
}

static struct slot *slot_of(struct owner *owner, const struct cm_connection *connection)
{
    for (struct slot *slot = owner->slots; slot < owner->slots + SLOTS; slot++)
        if (slot->connection == connection)
            return slot;
    return NULL;
}

static void check_event(struct slot *slot, enum cm_event event)
{
    const struct cm_connection *connection = slot->connection;
    bool has_ended = slot->events >= 1U << CM_ANSWERED;
    REQUIRE(!has_ended && !(slot->events & 1U << event));
    REQUIRE((connection->state == CM_HAS_ENDED) == (event >= CM_ANSWERED));
    REQUIRE(event != CM_ESTABLISHED || slot->was_requested);
    REQUIRE((event != CM_REPLIED && event != CM_ANSWERED) || !slot->was_requested);
    if (cm_is_lookup(connection))
        REQUIRE(event == CM_REQUESTED || event == CM_ANSWERED || event == CM_UNREACHABLE);
    else if (event == CM_REQUESTED || event == CM_REPLIED)
        check_settings(connection, connection->cm->mailbox.qp.nic);
    slot->events |= 1U << event;
}

static void hear(struct cm_connection *connection, enum cm_event event,
                 const struct cm_message *cause, picos now)
{
    struct owner *owner = connection->context;
    struct slot *slot = slot_of(owner, event == CM_REQUESTED ? NULL : connection);
    if (event == CM_REQUESTED && !slot) {
        cm_close(connection, now);
        return;
    }
    REQUIRE(slot && connection->cm == &owner->cm);
    if (event == CM_REQUESTED) {
        REQUIRE(cause && cm_names_port(cause) && (uint16_t)(cause->service - FIRST_PORT) < 2);
        *slot = (struct slot){connection, .was_requested = true};
    }
    check_event(slot, event);
    if (!once_in(&owner->trial->input, 4))
        call(owner, slot, now);
}

static void open_or_call(struct owner *owner)
{
    struct fuzz_input *input = &owner->trial->input;
    struct slot *slot = &owner->slots[fuzz_number(input, 1) % SLOTS];
    picos now = owner->trial->bench->now;
    if (!slot->connection) {
        REQUIRE(slot->connection = cm_open(&owner->cm, owner, now));
        struct cm_message *ours = &slot->connection->ours;
        ours->qp = ours->local_id & PSN_MASK;
        ours->cm_retries = CHOOSE(input, uint32_t, 2, 0, 15);
        ours->remote_response_time = ours->local_response_time =
            CHOOSE(input, uint32_t, 8, 0, 20, 31);
    }
    call(owner, slot, now);
}

static void toggle_listener(struct owner *owner)
{
    struct fuzz_input *input = &owner->trial->input;
    size_t which = fuzz_number(input, 1) % LISTENERS;
    struct cm_listener *listener = &owner->listeners[which];
    if (owner->listens[which]) {
        cm_stop_listening(listener);
        owner->listens[which] = false;
        return;
    }
    *listener = (struct cm_listener){owner, choose_port(input), .takes_lookups = which == 1};
    listener->ip_version = CHOOSE(input, uint8_t, 0, 4, 6);
    if (listener->ip_version && once_in(input, 2))
        listener->address = address_of_host(owner->host, listener->ip_version == 6);
    owner->listens[which] = cm_listen(&owner->cm, listener);
}

/* What the peer of one of its connections might say, or a stranger, or what its peer last did. */
static struct cm_message choose_message(struct owner *owner, const struct path *path)
{
    struct fuzz_input *input = &owner->trial->input;
    const struct cm_connection *connection = owner->slots[fuzz_number(input, 1) % SLOTS].connection;
    const struct cm_message *latest = &owner->trial->owners[!owner->host].latest;
    if (once_in(input, 4) && latest->kind)
        return *latest;
    struct cm_message message = {.kind =
                                     CM_REQ + fuzz_number(input, 1) % (CM_SIDR_REP - CM_REQ + 1),
                                 .mtu = (uint32_t)MTU,
                                 .ip_version = path->ipv6 ? 6 : 4,
                                 .source = path->source,
                                 .destination = path->destination};
    message.local_id = CHOOSE(input, uint32_t, 1, 2, 0);
    message.subject = CHOOSE(input, uint32_t, CM_ABOUT_REQ, CM_ABOUT_REP, CM_ABOUT_OTHER);
    message.service =
        (message.kind == CM_REQ ? CM_TCP_SERVICES : CM_UDP_SERVICES) + choose_port(input);
    if (!connection)
        return message;
    message.local_id = connection->theirs.kind ? connection->theirs.local_id : message.local_id;
    message.remote_id = once_in(input, 8) ? 0 : connection->ours.local_id;
    message.qp = connection->ours.qp;
    return message;
}

static void check_round_trip(const uint8_t *mad)
{
    struct cm_message first;
    struct cm_message second;
    uint8_t encoded[2][MAD_BYTES];
    if (!cm_decode(mad, MAD_BYTES, &first))
        return;
    cm_encode(&first, encoded[0]);
    REQUIRE(cm_decode(encoded[0], MAD_BYTES, &second));
    cm_encode(&second, encoded[1]);
    REQUIRE(memcmp(encoded[0], encoded[1], MAD_BYTES) == 0);
    /* The class, the transaction, the kind and the first ID; and the private data. */
    size_t data_at = MAD_BYTES - cm_data_room(first.kind);
    REQUIRE(load32(mad) == load32(encoded[0]) && memcmp(mad + 8, encoded[0] + 8, 10) == 0 &&
            load32(mad + 24) == load32(encoded[0] + 24));
    REQUIRE(memcmp(mad + data_at, encoded[0] + data_at, MAD_BYTES - data_at) == 0);
}

static void forge(struct owner *owner)
{
    struct trial *trial = owner->trial;
    struct fuzz_input *input = &trial->input;
    struct path path = choose_path(input, !owner->host);
    struct cm_message message = choose_message(owner, &path);
    uint8_t mad[2 * MAD_BYTES] = {0};
    cm_encode(&message, mad);
    while (once_in(input, 2)) {
        uint64_t at = fuzz_number(input, 1);
        fuzz_take(input, mad + at, CHOOSE(input, size_t, 1, 1, 4, 8, 32));
    }
    check_round_trip(mad);

    struct headers headers =
        path_headers(&path, RIG_MAC(!owner->host), MANAGEMENT_QP, MANAGEMENT_QP);
    headers.roce.opcode = OPCODE_UD_SEND_ONLY;
    headers.roce.key = MANAGEMENT_QUEUE_KEY;
    headers.payload_length = (uint16_t)(usually(input, MAD_BYTES, 2) % sizeof(mad));
    forgery_build(&trial->forgery, headers, mad);
    if (once_in(input, 16))
        forgery_tamper(&trial->forgery, input);
    rig_send(trial->bench->rig, FORGER, trial->bench->now, trial->forgery.bytes,
             trial->forgery.length);
}

/* All that a manager sends is well formed, whatever it has been told. */
static void see_frame(struct link_watcher *watcher, const struct frame *frame, picos now)
{
    struct owner *owner = CONTAINER_OF(watcher, struct owner, watcher);
    const struct headers *headers = &frame->headers;
    (void)now;
    REQUIRE(headers->roce.opcode == OPCODE_UD_SEND_ONLY &&
            headers->roce.queue_pair == MANAGEMENT_QP);
    REQUIRE(
        cm_decode(frame->bytes + headers->payload_offset, headers->payload_length, &owner->latest));
}

static uint32_t host_of(struct cm *cm, uint64_t mac)
{
    (void)cm;
    return mac - RIG_MAC(0) <= FORGER ? (uint32_t)(mac - RIG_MAC(0)) : EVERY_HOST;
}

static void set_up(struct trial *trial)
{
    static const struct cm_owner callbacks = {hear, host_of};
    struct fuzz_input *input = &trial->input;
    const char *recovery = CHOOSE_TEXT(input, "go-back-n", "selective", "go-back-0");
    const char *fault = CHOOSE_TEXT(input, "", "{'link': 'h1<->s0', 'loss': 0.3}",
                                    "{'link': 'h1<->s0', 'down': true}",
                                    "{'link': 'h1<->s0', 'duplicate': 0.3, 'reorder': 0.3}");
    struct rig *rig =
        rig_build(1,
                  "{'topology': {'kind': 'star', 'hosts': 3}, 'faults': [%s],"
                  " 'nic': {'mtu': %ld, 'recovery': '%s'}, 'hosts': {'h2': {'attach': 'pcap:'}}}",
                  fault, MTU, recovery);
    trial->bench = bench_on(rig, 0);
    for (uint32_t host = 0; host < COUNT_OF(trial->owners); host++) {
        struct owner *owner = &trial->owners[host];
        struct nic *nic = &rig->fabric.hosts[host].modelled->nic;
        *owner = (struct owner){.trial = trial, .host = host, .watcher = {see_frame}};
        REQUIRE(cm_start(&owner->cm, nic, &callbacks, host, 0));
        owner->cm.listener_patience = once_in(input, 4) ? MILLISECOND : 0;
        SLIST_INSERT_HEAD(&nic->port.link.watchers, &owner->watcher, peers);
        toggle_listener(owner);
    }
}

static void close_all(struct owner *owner)
{
    for (struct slot *slot = owner->slots; slot < owner->slots + SLOTS; slot++)
        if (slot->connection)
            close_slot(slot, owner->trial->bench->now);
    for (size_t i = 0; i < LISTENERS; i++)
        if (owner->listens[i])
            cm_stop_listening(&owner->listeners[i]);
}

/* It can still hear, and every connection that was begun has come to an end. */
static void check_at_rest(const struct cm *cm)
{
    REQUIRE(cm->mailbox.qp.state == QP_READY_TO_SEND && !cm->mailbox.unsent && !cm->early_count);
    for (const struct cm_connection *at = LIST_FIRST(&cm->connections); at;
         at = LIST_NEXT(at, peers))
        REQUIRE(at->is_closed && at->forget_at != NEVER &&
                (at->state == CM_HAS_ENDED || at->state == CM_IS_IDLE));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    typedef void step(struct owner *);
    struct trial *trial = calloc(1, sizeof(*trial));
    REQUIRE(trial);
    struct fuzz_input *input = &trial->input;
    *input = (struct fuzz_input){data, size};
    set_up(trial);
    for (int steps = 0; steps < MOST_STEPS && input->left; steps++) {
        struct owner *owner = &trial->owners[once_in(input, 2)];
        CHOOSE(input, step *, open_or_call, open_or_call, forge, forge, forge, toggle_listener)
        (owner);
        bench_run_for(trial->bench, CHOOSE(input, picos, ROUND_TRIP, 3 * ROUND_TRIP, 0, MILLISECOND,
                                           100 * SECOND));
    }
    close_all(&trial->owners[0]);
    close_all(&trial->owners[1]);
    REQUIRE(bench_runs_out(trial->bench));
    for (size_t i = 0; i < COUNT_OF(trial->owners); i++) {
        check_at_rest(&trial->owners[i].cm);
        cm_stop(&trial->owners[i].cm);
    }
    bench_close(trial->bench);
    free(trial);
    return 0;
}
