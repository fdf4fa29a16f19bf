/*
 * A queue pair with real memory on h0, under a script of work, changes and forged packets. Its peer
 * on h1 is either silent, so that the script speaks for it, or a second queue pair. The forgeries
 * come from h2.
 */
#include "forgery.h"
#include "transport_guard.h"
#include "wire/wire.h"

enum {
    PACKET_BYTES = 256,
    FORGER = 2,
    MOST_STEPS = 200,
    LONGEST_RUN = 8,
    MOST_PAYLOAD = 2 * LARGEST_PATH_MTU,
};

struct party {
    struct end *end;
    struct guard guard;
    bool has_failed_send, has_failed_receive; /* since its last reset */
    int64_t answered_to;                      /* by any forgery */
};

struct trial {
    struct fuzz_input input;
    struct bench *bench;
    struct party parties[2];
    struct forgery forgery;
};

static struct party *peer_of(struct trial *trial, const struct party *party)
{
    return &trial->parties[party == trial->parties];
}

/* That each completes only once is the bench's check. */
static void check_completion(struct job *job)
{
    const struct end *end = job->end;
    const struct work *work = &job->work;
    struct party *party = end->context;
    bool *has_failed = work->is_receive ? &party->has_failed_receive : &party->has_failed_send;
    for (const struct job *older = job->older; older; older = older->older)
        REQUIRE(older->rank || older->abandoned || older->work.is_receive != work->is_receive);
    if (work->status != WORK_OK) {
        *has_failed = end->qp.type == QP_RC;
        return;
    }
    REQUIRE(!*has_failed);
    if (!work->is_receive) {
        REQUIRE(end->qp.type != QP_RC || end->peer->exists || work->end <= party->answered_to);
        return;
    }
    uint64_t room = 0;
    for (uint32_t i = 0; i < work->segment_count; i++)
        room += job->segments[i].length;
    REQUIRE(work->kind == WORK_WRITE || work->length <= room);
    if (work->flags & WORK_INVALIDATE)
        guard_note_withdrawal(&party->guard, work->immediate);
}

static size_t choose_region(struct fuzz_input *input)
{
    return once_in(input, 8) ? fuzz_number(input, 1) % GUARDED_REGIONS : 0;
}

/* Mostly inside a region, and now and then at or over one of its ends. */
static struct segment choose_segment(struct fuzz_input *input, const struct party *party)
{
    const struct region *region = &party->guard.regions[choose_region(input)];
    uint32_t length =
        CHOOSE(input, uint32_t, PACKET_BYTES, 3 * PACKET_BYTES, 2 * PACKET_BYTES + 1,
               4 * PACKET_BYTES, ATOMIC_BYTES, 0, 9 * PACKET_BYTES, 40 * PACKET_BYTES);
    uint64_t offset =
        CHOOSE(input, uint64_t, 0, PACKET_BYTES, ATOMIC_BYTES, region->length - length);
    if (once_in(input, 32))
        offset += CHOOSE(input, int, 1, -1, ATOMIC_BYTES, -ATOMIC_BYTES, PACKET_BYTES);
    struct segment segment = {region->address + offset, length, region->key};
    if (once_in(input, 32))
        segment = (struct segment){
            usually(input, segment.address, 8), (uint32_t)usually(input, length, 4),
            party->guard.regions[fuzz_number(input, 1) % GUARDED_REGIONS].key ^ once_in(input, 4)};
    return segment;
}

static struct job *choose_job(struct fuzz_input *input, const struct party *party,
                              enum work_kind kind)
{
    struct job *job = prepare(party->end, kind, 0, 0);
    job->work.segment_count = CHOOSE(input, uint32_t, 1, 1, 1, 1, 1, 2, JOB_SEGMENTS, 0);
    for (uint32_t i = 0; i < job->work.segment_count; i++)
        job->segments[i] = choose_segment(input, party);
    return job;
}

static void post_a_receive(struct trial *trial, struct party *party)
{
    struct job *job = choose_job(&trial->input, party, WORK_SEND);
    job->work.is_receive = true;
    submit_receive(job);
}

static void post_a_send(struct trial *trial, struct party *party)
{
    static const unsigned accesses[] = {[WORK_WRITE] = ACCESS_REMOTE_WRITE,
                                        [WORK_READ] = ACCESS_REMOTE_READ,
                                        [WORK_COMPARE_SWAP] = ACCESS_REMOTE_ATOMIC,
                                        [WORK_FETCH_ADD] = ACCESS_REMOTE_ATOMIC};
    static const unsigned kinds[] = {
        [QP_RC] = COUNT_OF(accesses), [QP_UC] = WORK_READ, [QP_UD] = WORK_WRITE};
    struct fuzz_input *input = &trial->input;
    struct party *peer = peer_of(trial, party);
    unsigned kind_count = kinds[once_in(input, 32) ? QP_RC : party->end->qp.type];
    struct job *job =
        choose_job(input, party, (enum work_kind)(fuzz_number(input, 1) % kind_count));
    struct work *work = &job->work;
    struct segment remote = choose_segment(input, peer);
    work->flags = CHOOSE(input, unsigned, 0, 0, 0, WORK_IMMEDIATE, WORK_FENCE, WORK_SOLICITED);
    if (work->kind == WORK_SEND && once_in(input, 8))
        work->flags |= WORK_INVALIDATE;
    work->immediate = remote.key;
    work->remote_address = remote.address;
    work->remote_key = party->end->qp.type == QP_UD ? QUEUE_KEY : remote.key;
    remote.length = 0;
    for (uint32_t i = 0; i < work->segment_count; i++)
        remote.length += job->segments[i].length;
    if (work->kind != WORK_SEND)
        guard_note_claim(&peer->guard, remote, accesses[work->kind]);
    submit(job);
}

/* Any that the queue pair's service knows, and usually a request or an answer as is wanted. */
static uint8_t choose_opcode(struct fuzz_input *input, const struct qp *qp, bool is_request)
{
    bool is_ours = qp->settings.recovery == RECOVERY_SELECTIVE && once_in(input, 2);
    unsigned service = is_ours && qp->type == QP_RC ? OPCODES_OF_SELECTIVE : qp->opcodes;
    uint8_t fitting[32];
    unsigned count = 0;
    for (unsigned opcode = service; opcode < service + COUNT_OF(fitting); opcode++)
        if (opcodes[opcode].traits &&
            is_request == ((opcodes[opcode].traits & OPCODE_REQUEST) || opcode == OPCODE_PROBE))
            fitting[count++] = (uint8_t)opcode;
    return (uint8_t)usually(input, count ? fitting[fuzz_number(input, 1) % count] : OPCODE_CNP, 1);
}

static uint32_t choose_psn(struct fuzz_input *input, int64_t near)
{
    int distance = CHOOSE(input, int, 0, 0, 0, 0, 1, 1, 2, 3, 5, 8, 70, -1, -1, -2, -3, -9);
    return (uint32_t)usually(input, (uint64_t)(near + distance), 3) & PSN_MASK;
}

/* Each of these two returns the payload's length. */
static uint32_t choose_request(struct fuzz_input *input, const struct party *party,
                               struct roce_header *roce)
{
    const struct responder *responder = &party->end->qp.responder;
    struct segment segment = choose_segment(input, party);
    roce->opcode = choose_opcode(input, &party->end->qp, true);
    roce->psn = choose_psn(input, responder->expected);
    unsigned traits = opcodes[roce->opcode].traits;
    bool goes_on = responder->operation && !(traits & OPCODE_STARTS);
    uint32_t offset =
        (goes_on ? responder->offset : 0) +
        (traits & OPCODE_STARTS
             ? 0
             : PACKET_BYTES * (uint32_t)psn_distance(roce->psn, (uint32_t)responder->expected));
    if (goes_on && responder->operation == OPCODE_WRITE)
        segment = (struct segment){responder->target.address + offset,
                                   responder->target.length - offset, responder->target.key};
    roce->address = segment.address;
    roce->key = traits & OPCODE_DETH ? QUEUE_KEY : segment.key;
    roce->dma_length =
        roce->opcode == OPCODE_PLACED_WRITE_MIDDLE ? PACKET_BYTES : segment.length & PSN_MASK;
    roce->immediate = segment.key;
    roce->operand = roce->compare = word_at(party->end->bytes);
    if (traits & OPCODE_PLACEMENT) {
        roce->receive_number = responder->receives_taken + CHOOSE(input, int, 0, -1, 1, 3);
        roce->message_offset = offset;
    }
    if (!(traits & (OPCODE_SEND | OPCODE_WRITE)))
        return 0;
    return traits & OPCODE_ENDS ? MIN(segment.length, PACKET_BYTES) : PACKET_BYTES;
}

static uint32_t choose_answer(struct fuzz_input *input, const struct party *party,
                              struct roce_header *roce)
{
    const struct requester *requester = &party->end->qp.requester;
    const struct work *oldest = requester->works.head;
    roce->opcode = choose_opcode(input, &party->end->qp, false);
    roce->psn = choose_psn(input, once_in(input, 4) ? requester->next - 1 : requester->acked);
    roce->syndrome = CHOOSE(input, uint8_t, SYNDROME_ACK, SYNDROME_ACK, 0, SYNDROME_SEQUENCE,
                            SYNDROME_NOT_READY + 1);
    roce->syndrome = (uint8_t)usually(input, roce->syndrome, 1);
    unsigned traits = opcodes[roce->opcode].traits;
    if (traits & (OPCODE_REPORT | OPCODE_IMMEDIATE)) {
        roce->latest_psn = choose_psn(input, requester->acked);
        roce->arrived = usually(input, fuzz_number(input, 1), 8);
        roce->token = once_in(input, 2) ? (uint32_t)usually(input, fuzz_number(input, 1), 4) : 0;
        roce->was_duplicate = once_in(input, 4);
        roce->was_trimmed = once_in(input, 4);
    }
    if (!(traits & OPCODE_READ))
        return 0;
    return oldest && (traits & OPCODE_ENDS) ? (oldest->length - 1) % PACKET_BYTES + 1
                                            : PACKET_BYTES;
}

/* By the bytes, which may no longer say what was chosen. */
static void note_forgery(struct party *party, const struct forgery *forgery)
{
    struct headers headers;
    const struct roce_header *roce = &headers.roce;
    if (!forgery_parse(forgery, &headers) || !(headers.layers & LAYER_ROCE) ||
        !wire_icrc_is_valid(&headers, forgery->bytes))
        return;
    unsigned traits = opcodes[roce->opcode].traits;
    struct segment segment = {roce->address, roce->dma_length, roce->key};
    if (traits & OPCODE_ATOMIC) {
        segment.length = ATOMIC_BYTES;
        guard_note_claim(&party->guard, segment, ACCESS_REMOTE_ATOMIC);
    } else if (traits & OPCODE_RETH) {
        segment.length = MAX(segment.length, headers.payload_length);
        guard_note_claim(&party->guard, segment,
                         traits & OPCODE_WRITE ? ACCESS_REMOTE_WRITE : ACCESS_REMOTE_READ);
    } else if (traits & (OPCODE_AETH | OPCODE_READ)) {
        party->answered_to =
            MAX(party->answered_to, sequence_of(roce->psn, party->end->qp.requester.acked) + 1);
    }
}

static void forge(struct trial *trial, struct party *party, bool is_request)
{
    struct fuzz_input *input = &trial->input;
    const struct end *author = party->end->peer;
    struct headers headers = path_headers(&author->path, RIG_MAC(author->host), author->qp.number,
                                          party->end->qp.number);
    uint32_t length = (is_request ? choose_request : choose_answer)(input, party, &headers.roce);
    headers.payload_length = (uint16_t)(usually(input, length, 2) % MOST_PAYLOAD);
    headers.roce.ack_request = once_in(input, 2) ? BTH_ACK_REQUEST : 0;
    headers.roce.congestion = once_in(input, 16) ? BTH_TRIMMED : 0;
    headers.tos |= once_in(input, 8) ? ECN_CE : 0;
    for (int run = CHOOSE(input, int, 1, 1, 1, 1, 1, 2, 3, LONGEST_RUN); run; run--) {
        forgery_build(&trial->forgery, headers, author->original);
        if (once_in(input, 16))
            forgery_tamper(&trial->forgery, input);
        note_forgery(&trial->parties[0], &trial->forgery);
        note_forgery(&trial->parties[1], &trial->forgery);
        rig_send(trial->bench->rig, FORGER, trial->bench->now, trial->forgery.bytes,
                 trial->forgery.length);
        headers.roce.psn = (headers.roce.psn + 1) & PSN_MASK;
        headers.roce.address += PACKET_BYTES;
        if (opcodes[headers.roce.opcode].traits & OPCODE_PLACEMENT)
            headers.roce.message_offset += PACKET_BYTES;
    }
}

static void forge_request(struct trial *trial, struct party *party)
{
    forge(trial, party, true);
}

static void forge_answer(struct trial *trial, struct party *party)
{
    forge(trial, party, false);
}

static void reconnect(struct party *party)
{
    end_move(party->end, QP_RESET);
    party->has_failed_send = party->has_failed_receive = false;
    end_connect(party->end);
}

static void change_something(struct trial *trial, struct party *party)
{
    struct fuzz_input *input = &trial->input;
    struct end *end = party->end;
    switch (fuzz_number(input, 1) % 8) {
    case 0:
        guard_toggle(&party->guard, choose_region(input));
        break;
    case 1:
        qp_move(&end->qp, CHOOSE(input, enum qp_state, QP_READY_TO_SEND, QP_DRAINING, QP_ERROR),
                trial->bench->now);
        break;
    case 2:
        end->memory_fails ^= true;
        break;
    case 3:
        end->qp.settings.access = (unsigned)fuzz_number(input, 1) & ACCESS_ALL;
        break;
    case 4:
        end->qp.settings.reads_in = CHOOSE(input, uint8_t, 1, 2, MOST_READS, 0);
        end->qp.settings.reads_out = CHOOSE(input, uint8_t, 1, 2, MOST_READS);
        break;
    default:
        end_pause(end, 10 * ROUND_TRIP);
    }
}

static void take_step(struct trial *trial)
{
    typedef void step(struct trial *, struct party *);
    struct fuzz_input *input = &trial->input;
    struct party *party = &trial->parties[trial->bench->b->exists && once_in(input, 2)];
    if (party->end->qp.state == QP_ERROR && !once_in(input, 8)) {
        reconnect(party);
        if (party->end->peer->exists)
            reconnect(peer_of(trial, party));
    }
    CHOOSE(input, step *, post_a_receive, post_a_receive, post_a_send, post_a_send, forge_request,
           forge_request, forge_request, forge_answer, forge_answer, forge_answer, change_something)
    (trial, party);
    bench_run_for(trial->bench, CHOOSE(input, picos, ROUND_TRIP, ROUND_TRIP, 0, 0, 50 * NANOSECOND,
                                       30 * MICROSECOND, 250 * MICROSECOND));
}

static struct rig *choose_fabric(struct fuzz_input *input, bool has_peer)
{
    const char *recovery = CHOOSE_TEXT(input, "go-back-n", "selective", "selective", "go-back-0");
    const char *cc = CHOOSE_TEXT(input, "none", "dcqcn", "hpcc", "timely", "dctcp", "aimd",
                                 "pacing", "predictor");
    const char *nic = CHOOSE_TEXT(input, "'ack_every': 16", "'ack_every': 1000", "'window': 700",
                                  "'credits': {'enabled': true, 'allowance': 600}",
                                  "'telemetry_every': 2, 'deadline': '20us', 'paths': 4",
                                  "'receive': {'drain': '1G', 'buffer': '32KB'}",
                                  "'dcqcn': {'preset': 'paper'}, 'selective': {'probe_after': "
                                  "'never', 'reorder_tolerance': 0}",
                                  "'delays': {'nak_generation': '3us', 'nak_reaction': '5us', "
                                  "'cnp_generation': '1us', 'cnp_reaction': '2us'}");
    const char *faults =
        CHOOSE_TEXT(input, "", "{'link': 'h1<->s0', 'loss': 0.1}",
                    "{'link': 'h1<->s0', 'reorder': 0.2, 'duplicate': 0.1, 'mark': 0.1}");
    return rig_build(1,
                     "{'topology': {'kind': 'star', 'hosts': 3, 'rate': '25G'}, 'faults': [%s],"
                     " 'nic': {'mtu': %d, 'timeout': '200us', 'recovery': '%s', 'cc': '%s', %s},"
                     " 'hosts': {'h2': {'attach': 'pcap:'} %s}}",
                     faults, PACKET_BYTES, recovery, cc, nic,
                     has_peer ? "" : ", 'h1': {'attach': 'pcap:'}");
}

static void set_up(struct trial *trial)
{
    struct fuzz_input *input = &trial->input;
    struct setup setup = {
        .type = CHOOSE(input, enum qp_type, QP_RC, QP_RC, QP_RC, QP_RC, QP_UC, QP_UD)};
    setup.psn = CHOOSE(input, uint32_t, 0, PSN_MASK - 4);
    setup.ipv6 = once_in(input, 4);
    setup.tagged = once_in(input, 4);
    trial->bench = bench_on(choose_fabric(input, once_in(input, 3)), GUARDED_BYTES);
    bench_add_pair(trial->bench, setup);
    for (size_t i = 0; i < COUNT_OF(trial->parties); i++) {
        struct party *party = &trial->parties[i];
        struct end *end = party->end = &trial->bench->ends[i];
        guard_start(&party->guard, end);
        end->context = party;
        end->on_completion = check_completion;
        end->qp.settings.rnr_retries = 3;
        end->qp.settings.has_credits = true;
        if (end->exists)
            end_connect(end);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct trial *trial = calloc(1, sizeof(*trial));
    REQUIRE(trial);
    trial->input = (struct fuzz_input){data, size};
    set_up(trial);
    for (int steps = 0; steps < MOST_STEPS && trial->input.left; steps++)
        take_step(trial);
    REQUIRE(bench_runs_out(trial->bench));
    for (size_t i = 0; i < COUNT_OF(trial->parties); i++)
        REQUIRE(!trial->parties[i].end->qp.requester.works.head);
    bench_close(trial->bench);
    free(trial);
    return 0;
}
