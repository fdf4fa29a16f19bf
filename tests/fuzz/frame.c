/*
 * Any frames from two attached hosts, h0 and h1: through the parser, the edges, diagnosis and the
 * switches, to the result. Trailers and reductions come only from our own NICs, so h2 and h3 may
 * send those meanwhile, and be sent forgeries.
 */
#include <isa-l/crc64.h>

#include "../unit/rig.h"
#include "core/train.h"
#include "diagnosis/findings.h"
#include "edge/stand_in.h"
#include "fabric/course.h"
#include "fabric/run_ahead.h"
#include "frame_wire.h"
#include "host/heap_bytes.h"
#include "wire/bigendian.h"
#include "wire/opcode.h"
#include "wire/wire.h"

enum {
    ATTACHED = 2,
    MOST_FRAMES = 400,
    FIRST_QP = 0x100, /* as a NIC numbers them */
    QUEUE_PAIRS = 3,
    LOSSLESS_TOS = 26 << 2 | ECN_ECT0,
};

struct endpoint {
    struct edge_driver driver;
    struct trial *trial;
    struct edge *edge;
    struct frame_queue outgoing;
    struct headers headers; /* of its next frame */
    uint32_t psns[QUEUE_PAIRS];
    struct forgery latest;
    uint64_t fingerprints[MOST_FRAMES];
    size_t sent;
    uint64_t owed, received; /* frames for its own MAC */
};

struct trial {
    struct fuzz_input input;
    struct rig *rig;
    struct endpoint endpoints[ATTACHED];
    struct forgery forgery;
    picos now;
    struct preflight preflight;
};

/* Of all but the fields that marking changes. */
static uint64_t fingerprint(const struct headers *headers, const uint8_t *bytes, uint32_t length)
{
    uint8_t plain[FRAME_MAX_BYTES];
    memcpy(plain, bytes, length);
    if (headers->layers & LAYER_IP)
        wire_set_tos(headers, plain, 0);
    if (headers->layers & LAYER_IPV4)
        store16(plain + headers->ip_offset + 10, 0);
    return crc64_ecma_refl(length, plain, length);
}

static bool has_sent(const struct endpoint *endpoint, uint64_t print)
{
    for (size_t i = 0; i < endpoint->sent; i++)
        if (endpoint->fingerprints[i] == print)
            return true;
    return false;
}

/* An edge that runs DCQCN keeps CNPs for itself. */
static bool is_owed_to(const struct endpoint *endpoint, const struct headers *headers)
{
    return !(headers->layers & LAYER_PAUSE) &&
           headers->destination_mac == endpoint->edge->port.mac &&
           !((headers->layers & LAYER_ROCE) && headers->roce.opcode == OPCODE_CNP);
}

static struct endpoint *other_than(const struct endpoint *endpoint)
{
    return &endpoint->trial->endpoints[!endpoint->edge->host];
}

/* A host gets what the other sent, or a sound frame of the fabric's making. */
static void deliver(struct edge_driver *driver, struct frame *frame, picos now)
{
    struct endpoint *endpoint = CONTAINER_OF(driver, struct endpoint, driver);
    uint8_t scratch[FRAME_MAX_BYTES];
    const uint8_t *bytes = frame_read(frame, scratch);
    struct headers headers;
    (void)now;
    endpoint->received += is_owed_to(endpoint, &frame->headers);
    if (!(frame->flags & FRAME_CORRUPT)) {
        REQUIRE(wire_parse(bytes, frame->length, &headers));
        if (frame->bytes)
            REQUIRE(has_sent(other_than(endpoint), fingerprint(&headers, bytes, frame->length)));
        else if (headers.layers & LAYER_ROCE)
            REQUIRE(wire_icrc_is_valid(&headers, bytes) &&
                    !((frame->flags & FRAME_OF_EDGE) && headers.roce.opcode != OPCODE_CNP));
        REQUIRE(headers.tos == frame->headers.tos && headers.vlan == frame->headers.vlan);
    }
    frame_free(port_pool(&endpoint->edge->port), frame);
}

static uint32_t deliver_train(struct edge_driver *driver, struct frame_queue *line, picos until)
{
    uint32_t count = 0;
    for (; train_follows(line, until); count++)
        deliver(driver, frame_queue_pop(line), until);
    return count;
}

static void send_forgery(struct endpoint *endpoint, const struct forgery *forgery)
{
    struct headers headers;
    if (endpoint->sent == MOST_FRAMES)
        return;
    check_wire(forgery, &endpoint->latest);
    endpoint->latest.length = forgery->length;
    memcpy(endpoint->latest.bytes, forgery->bytes, forgery->length);
    bool is_whole = forgery_parse(forgery, &headers);
    endpoint->fingerprints[endpoint->sent++] =
        is_whole ? fingerprint(&headers, forgery->bytes, forgery->length) : 0;
    other_than(endpoint)->owed += is_whole && is_owed_to(other_than(endpoint), &headers);

    struct frame *frame = frame_new(port_pool(&endpoint->edge->port));
    REQUIRE(frame);
    frame->length = (uint16_t)forgery->length;
    frame->time = endpoint->trial->now;
    REQUIRE(heap_bytes.allocate(&heap_bytes, frame));
    memcpy(frame->bytes, forgery->bytes, forgery->length);
    frame_queue_push(&endpoint->outgoing, frame);
}

static void send_run(struct endpoint *endpoint)
{
    struct trial *trial = endpoint->trial;
    struct fuzz_input *input = &trial->input;
    struct headers *headers = &endpoint->headers;
    bool is_answer = !(opcodes[headers->roce.opcode].traits & OPCODE_REQUEST);
    uint32_t *psn = &(is_answer ? other_than(endpoint) : endpoint)
                         ->psns[headers->roce.queue_pair % QUEUE_PAIRS];
    int count = CHOOSE(input, int, 1, 1, 2, 3, 10, 40);
    picos gap = CHOOSE(input, picos, 0, 200 * NANOSECOND, 2 * MICROSECOND, 20 * MICROSECOND);
    int jump = CHOOSE(input, int, 0, 0, 0, 0, 1, -1, -10, 100);
    uint32_t first = (uint32_t)usually(input, *psn + jump - (is_answer ? count : 0), 3);
    int tampered = once_in(input, 4) ? (int)fuzz_number(input, 1) % count : -1;
    for (int i = 0; i < count; i++, trial->now += gap) {
        headers->roce.psn = (first + i) & PSN_MASK;
        forgery_build(&trial->forgery, *headers, NULL);
        if (i == tampered)
            forgery_tamper(&trial->forgery, input);
        send_forgery(endpoint, &trial->forgery);
    }
    if (!is_answer)
        *psn = first + count;
}

static void send_pause(struct endpoint *endpoint)
{
    struct fuzz_input *input = &endpoint->trial->input;
    struct forgery *forgery = &endpoint->trial->forgery;
    unsigned priority = CHOOSE(input, unsigned, 3, 3, 0, 6);
    make_pfc(forgery->bytes, priority, CHOOSE(input, uint16_t, 0, 100, 3000, PAUSE_MAX_QUANTA));
    forgery->length = ETHERNET_MIN_BYTES;
    store16(forgery->bytes + ETHERNET_HEADER_BYTES,
            CHOOSE(input, uint16_t, MAC_CONTROL_PFC, MAC_CONTROL_PFC, MAC_CONTROL_PAUSE,
                   MAC_CONTROL_CREDIT));
    if (once_in(input, 4))
        forgery_tamper(forgery, input);
    send_forgery(endpoint, forgery);
}

static void send_raw(struct endpoint *endpoint)
{
    struct fuzz_input *input = &endpoint->trial->input;
    struct forgery *forgery = &endpoint->trial->forgery;
    forgery->length = (uint32_t)fuzz_number(input, 1) % 128;
    store48(forgery->bytes, other_than(endpoint)->edge->port.mac);
    store48(forgery->bytes + 6, endpoint->edge->port.mac);
    store16(forgery->bytes + 12,
            CHOOSE(input, uint16_t, ETHERTYPE_IS_IPV4, ETHERTYPE_IS_IPV6, ETHERTYPE_IS_VLAN,
                   ETHERTYPE_IS_MAC_CONTROL, ETHERTYPE_IS_ROCE_V1));
    if (forgery->length > ETHERNET_HEADER_BYTES)
        fuzz_take(input, forgery->bytes + ETHERNET_HEADER_BYTES,
                  forgery->length - ETHERNET_HEADER_BYTES);
    send_forgery(endpoint, forgery);
}

static void address(struct endpoint *endpoint, uint32_t from, uint32_t to, bool ipv6, bool tagged)
{
    struct path path = {.mac = RIG_MAC(to),
                        .source = address_of_host(from, ipv6),
                        .destination = address_of_host(to, ipv6),
                        .ipv6 = ipv6,
                        .tagged = tagged,
                        .vlan = 3 << 13,
                        .tos = LOSSLESS_TOS};
    endpoint->headers = path_headers(&path, RIG_MAC(from), FIRST_QP, FIRST_QP);
    endpoint->headers.roce.opcode = OPCODE_WRITE_MIDDLE;
    endpoint->headers.payload_length = SMALLEST_PATH_MTU;
}

/* Hosts 4 and 5 do not exist, so they are flooded to, and learnt on whichever port speaks for them.
 */
static void change_addresses(struct endpoint *endpoint)
{
    struct fuzz_input *input = &endpoint->trial->input;
    uint32_t own = endpoint->edge->host;
    uint32_t from = CHOOSE(input, uint32_t, own, own, 2, 3, 4, 5);
    uint32_t to = CHOOSE(input, uint32_t, !own, !own, own, 2, 3, 4, 5);
    bool ipv6 = once_in(input, 4);
    address(endpoint, from, to, ipv6, once_in(input, 4));
    endpoint->headers.destination_mac = usually(input, RIG_MAC(to), 6);
}

static void change_packet(struct endpoint *endpoint)
{
    struct fuzz_input *input = &endpoint->trial->input;
    struct headers *headers = &endpoint->headers;
    struct roce_header *roce = &headers->roce;
    roce->opcode =
        CHOOSE(input, uint8_t, OPCODE_WRITE_MIDDLE, OPCODE_ACKNOWLEDGE, OPCODE_SEND_ONLY,
               OPCODE_READ_REQUEST, OPCODE_READ_RESPONSE_MIDDLE, OPCODE_CNP, OPCODE_UC_SEND_ONLY,
               OPCODE_UD_SEND_ONLY, OPCODE_OPERANDS, OPCODE_EDGE_REPORT);
    if (once_in(input, 2))
        roce->opcode = (uint8_t)(CHOOSE(input, int, OPCODES_OF_RC, OPCODES_OF_SELECTIVE) +
                                 fuzz_number(input, 1) % 32);
    roce->queue_pair = (uint32_t)usually(input, FIRST_QP + fuzz_number(input, 1) % QUEUE_PAIRS, 3);
    roce->syndrome =
        CHOOSE(input, uint8_t, SYNDROME_ACK, SYNDROME_SEQUENCE, SYNDROME_NOT_READY + 1);
    roce->congestion = CHOOSE(input, uint8_t, 0, BTH_TRIMMABLE, BTH_TRIMMABLE, BTH_TRIMMED);
    headers->tos = CHOOSE(input, uint8_t, LOSSLESS_TOS, LOSSLESS_TOS | ECN_CE,
                          LOSSLESS_TOS & ~ECN_MASK, 0, ECN_ECT0, 48 << 2);
    headers->payload_length =
        CHOOSE(input, uint16_t, SMALLEST_PATH_MTU, 0, 1, 1024, LARGEST_PATH_MTU);
}

static void take_step(struct trial *trial)
{
    typedef void step(struct endpoint *);
    struct fuzz_input *input = &trial->input;
    struct endpoint *endpoint = &trial->endpoints[once_in(input, 2)];
    CHOOSE(input, step *, send_run, send_run, send_run, change_packet, change_packet,
           change_addresses, send_pause, send_raw)
    (endpoint);
    if (once_in(input, 16))
        check_trailer(&endpoint->latest, input);
    trial->now += CHOOSE(input, picos, 0, 0, MICROSECOND, 10 * MICROSECOND, 300 * MICROSECOND);
}

static const char *choose_switch(struct fuzz_input *input)
{
    return CHOOSE_TEXT(input, "'latency': 0",
                       "'ecn': {'kmin': 0, 'kmax': '4KB'}, 'buffer': {'alpha': 0.0002}",
                       "'pfc': {'enabled': false}, 'trim': {'enabled': true, 'threshold': '1KB'}",
                       "'pfc': {'enabled': false}, 'buffer': {'size': '20KB'}, 'max_frame': 1500",
                       "'pfc': {'mode': 'credits'}, 'scheduler': {'order': 'deadline'}",
                       "'pfc': {'watchdog': {'enabled': true, 'detection': '100us', 'restoration': "
                       "'100us'}}, 'buffer': {'alpha': 0.0002}",
                       "'classes': {'trust': 'pcp'}, 'latency': '300ns', 'balance': 'flowlet', "
                       "'ecn': {'kmin': 0, 'kmax': '4KB', 'action': 'drop'}",
                       "'voq': {'enabled': true}, 'ecn': {'kmin': 0, 'kmax': '4KB'}");
}

static const char *choose_edge(struct fuzz_input *input)
{
    return CHOOSE_TEXT(input, "", "'cc': 'dcqcn', 'repair': true, 'report_delay': '5us'",
                       "'repair': true, 'report_delay': '5us', 'repair_memory': '3KB'",
                       "'cc': 'dcqcn', 'dscp': 26, 'check_icrc': 'sample'",
                       "'obey_pauses': false, 'queue': '8KB', 'check_icrc': 'sample'");
}

static const char *choose_traffic(struct fuzz_input *input)
{
    return CHOOSE_TEXT(
        input, "", "", "",
        ", 'workload': [{'kind': 'flow', 'from': 'h2', 'to': 'h3', 'bytes': '8KB', 'op': 'read'}]",
        ", 'workload': [{'kind': 'flow', 'from': 'h2', 'to': 'h3', 'bytes': '8KB', 'op': 'send'}]",
        ", 'workload': [{'kind': 'flow', 'from': ['h2', 'h3'], 'to': 'h1', 'bytes': '8KB', "
        "'background': true}]",
        ", 'workload': [{'kind': 'collective', 'op': 'all-reduce', 'algorithm': 'in-network', "
        "'ranks': ['h2', 'h3'], 'bytes': '2KB'}]");
}

/* The dilation shortens the trials of a preflight to microseconds. */
static struct rig *choose_fabric(struct fuzz_input *input)
{
    size_t shape = fuzz_number(input, 1) % 3;
    static const char *const topologies[] = {
        "'kind': 'star', 'hosts': 2", "'kind': 'star', 'hosts': 4",
        ("'kind': 'graph', 'switches': 2, 'links': ['h0<->s0', 'h2<->s0', 'h1<->s1', 'h3<->s1', "
         "{'link': 's0<->s1', 'count': 2}]")};
    const char *switching = choose_switch(input);
    const char *edge = choose_edge(input);
    const char *other_edge = once_in(input, 4) ? choose_edge(input) : edge;
    const char *nic = CHOOSE_TEXT(
        input, "'cc': 'dcqcn'",
        "'cc': 'hpcc', 'recovery': 'selective', 'deadline': '30us', 'telemetry_every': 2");
    const char *rate = CHOOSE_TEXT(input, "10G", "1G");
    const char *fault = CHOOSE_TEXT(
        input, "", "", "{'link': 'h0<->s0', 'loss': 0.2, 'only': 'roce'}",
        "{'link': 'h0<->s0', 'reorder': 0.2, 'duplicate': 0.1, 'corrupt': 0.1, 'mark': 0.2}",
        "{'link': 'h0->s0', 'nth_qp': 1, 'psn': '3-', 'loss': 0.5}",
        "{'link': 'h0->s0', 'down': true, 'start': '20us'}");
    /* Seldom, because counting rounds takes tables that are slow to make. */
    if (once_in(input, 128))
        fault = "{'link': 'h0->s0', 'round': '1-2', 'loss': 0.5}";
    return rig_build(
        1,
        "{'stop': '100ms', 'dilation': 1000, 'topology': {%s, 'rate': '10G'}, 'switch': "
        "{'aggregation_memory': '64KB', %s},"
        " 'nic': {'mtu': 1024, 'timeout': '300us', %s}, 'faults': [%s] %s, 'hosts': {"
        "'h0': {'attach': 'memif:unopened0', 'edge': {%s}},"
        "'h1': {'attach': 'af_packet:unopened1', 'edge': {%s}, 'rate': '%s'}}}",
        topologies[shape], switching, nic, fault, shape ? choose_traffic(input) : "", edge,
        other_edge, rate);
}

static picos real_time(struct preflight_driver *driver, picos now)
{
    (void)driver;
    return now;
}

static struct peer_port describe_port(struct preflight_driver *driver, const struct edge *edge,
                                      const struct host_spec *host)
{
    (void)driver, (void)host;
    return (struct peer_port){1500, edge->port.link.rate};
}

static void tell(struct preflight_driver *driver, const char *host, const char *news)
{
    (void)driver;
    REQUIRE(*host && *news);
}

static void set_up(struct trial *trial)
{
    static struct preflight_driver driver = {real_time, describe_port, tell};
    struct fuzz_input *input = &trial->input;
    struct problem problem;
    trial->rig = choose_fabric(input);
    struct fabric *fabric = &trial->rig->fabric;
    if (once_in(input, 8))
        REQUIRE(preflight_fit(&trial->preflight, fabric, &driver, &problem) == 0);
    for (uint32_t host = 0; host < ATTACHED; host++) {
        struct endpoint *endpoint = &trial->endpoints[host];
        endpoint->driver =
            (struct edge_driver){deliver, deliver_train, .can_push_back = once_in(input, 4)};
        endpoint->trial = trial;
        endpoint->edge = fabric->hosts[host].edge;
        edge_attach(endpoint->edge, &endpoint->driver);
        address(endpoint, host, !host, false, false);
    }
    bool runs_ahead = once_in(input, 2);
    for (uint32_t host = 0; runs_ahead && host < ATTACHED; host++)
        run_ahead_start(fabric, host);
}

static uint64_t count_drops(const struct fabric *fabric)
{
    struct drops sum = {0};
    for (uint32_t direction = 0; direction < scenario_directions(fabric->scenario); direction++) {
        drops_add(&sum, &fabric->senders[direction]->link.drops);
        drops_add(&sum, &fabric->senders[direction]->refused);
    }
    return sum.modelled_frames + drops_outside(&sum);
}

/* Nothing is held any more, and nothing has gone without being counted. */
static void check_at_rest(const struct trial *trial)
{
    const struct fabric *fabric = &trial->rig->fabric;
    uint64_t missing = 0;
    for (uint32_t i = 0; i < fabric->scenario->switch_count; i++)
        REQUIRE(!fabric->switches[i].buffer.used);
    for (const struct endpoint *at = trial->endpoints; at < trial->endpoints + ATTACHED; at++) {
        REQUIRE(!at->edge->expected && !at->edge->port.queued.level);
        REQUIRE(!at->edge->stand_in || !at->edge->stand_in->memory_used);
        missing += at->owed - MIN(at->received, at->owed);
    }
    REQUIRE(missing <= count_drops(fabric));
    /* A forgery can leave packets with a queue pair, which wait for those before them. */
    REQUIRE(fabric->scenario->flow_count || !frame_pool_in_use(&fabric->shards[0].pool));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct trial *trial = calloc(1, sizeof(*trial));
    REQUIRE(trial);
    trial->input = (struct fuzz_input){data, size};
    set_up(trial);
    while (trial->input.left && trial->endpoints[0].sent + trial->endpoints[1].sent < MOST_FRAMES)
        take_step(trial);
    for (size_t i = 0; i < ATTACHED; i++)
        edge_accept_all(trial->endpoints[i].edge, trial->endpoints[i].outgoing.head);
    struct rig *rig = rig_run(trial->rig);
    REQUIRE(rig->result);
    if (trial->preflight.fabric)
        findings_add(&trial->preflight, rig->result);
    if (course_next_event(&rig->fabric) == NEVER && rig->fabric.course.status == RUN_COMPLETE)
        check_at_rest(trial);
    rig_free(rig);
    free(trial);
    return 0;
}
