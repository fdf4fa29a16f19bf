#include "bench.h"

#include "wire/wire.h"

enum {
    MOST_EVENTS = 20000000, /* far more than any test needs */
    ROCE_TOS = 26 << 2 | ECN_ECT0,
    VLAN_100_AT_PRIORITY_3 = 3 << 13 | 100,
};

static struct end *end_of(struct qp *qp)
{
    return CONTAINER_OF(qp, struct end, qp);
}

static struct shard *shard_of(const struct bench *bench)
{
    return &bench->rig->fabric.shards[0];
}

static struct work *next_send(struct qp *qp)
{
    return end_of(qp)->sends.head ? work_queue_pop(&end_of(qp)->sends) : NULL;
}

static struct work *next_receive(struct qp *qp)
{
    return end_of(qp)->receives.head ? work_queue_pop(&end_of(qp)->receives) : NULL;
}

static void complete(struct qp *qp, struct work *work, picos now)
{
    struct end *end = end_of(qp);
    struct job *job = CONTAINER_OF(work, struct job, work);
    require(!job->rank && !job->abandoned);
    job->rank = ++end->ranks;
    end->bench->now = job->completed_at = now;
    if (end->on_completion)
        end->on_completion(job);
}

static void note_event(struct qp *qp, enum qp_event event, picos now)
{
    struct end *end = end_of(qp);
    end->events[event]++;
    end->last_event_rank = ++end->ranks;
    end->bench->now = now;
    if (end->on_event)
        end->on_event(end, event);
}

static void abandon(struct qp *qp, struct work *work)
{
    struct job *job = CONTAINER_OF(work, struct job, work);
    require(job->end == end_of(qp) && !job->rank && !job->abandoned);
    job->abandoned = true;
}

static bool may_transfer(const struct end *end, const struct transfer *transfers, unsigned count)
{
    uint64_t start = (uintptr_t)end->bytes;
    require(count && count <= MEMORY_BATCH);
    for (unsigned i = 0; i < count; i++)
        require(transfers[i].address >= start &&
                transfers[i].address + transfers[i].length <= start + end->bench->end_bytes);
    return !end->memory_fails;
}

static bool read_memory(struct host_memory *memory, const struct transfer *transfers,
                        unsigned count)
{
    struct end *end = CONTAINER_OF(memory, struct end, memory);
    end->reads++;
    return may_transfer(end, transfers, count) && host_memory_here().read(memory, transfers, count);
}

static bool write_memory(struct host_memory *memory, const struct transfer *transfers,
                         unsigned count)
{
    struct end *end = CONTAINER_OF(memory, struct end, memory);
    end->writes++;
    return may_transfer(end, transfers, count) &&
           host_memory_here().write(memory, transfers, count);
}

static void give_memory(struct end *end)
{
    uint32_t length = end->bench->end_bytes;
    struct random random = {hash64(end->bench->end_count)};
    end->bytes = malloc(length);
    end->original = malloc(length);
    require(end->bytes && end->original);
    for (uint32_t at = 0; at < length; at += sizeof(uint64_t)) {
        uint64_t word = random_next(&random);
        memcpy(end->original + at, &word, sizeof(word));
    }
    memcpy(end->bytes, end->original, length);
    end->memory = (struct host_memory){read_memory, write_memory};
    end->domain.memory = &end->memory;
    end->region = (struct region){&end->domain, BASE, length, (uintptr_t)end->bytes, ACCESS_ALL};
}

static struct end *add_end(struct bench *bench, uint32_t host, struct setup setup)
{
    static const struct qp_owner owner = {next_send, next_receive, complete, note_event, abandon};
    struct modelled_host *modelled = bench->rig->fabric.hosts[host].modelled;
    require(bench->end_count < MOST_ENDS);
    struct end *end = &bench->ends[bench->end_count++];
    *end = (struct end){.bench = bench,
                        .host = host,
                        .exists = modelled != NULL,
                        .path = {.host = !host,
                                 .mac = RIG_MAC(!host),
                                 .source = address_of_host(host, setup.ipv6),
                                 .destination = address_of_host(!host, setup.ipv6),
                                 .ipv6 = setup.ipv6,
                                 .tagged = setup.tagged,
                                 .vlan = VLAN_100_AT_PRIORITY_3,
                                 .tos = ROCE_TOS}};
    give_memory(end);
    if (!modelled) {
        end->qp.number = SCRIPTED_QP;
        end->region.key = SCRIPTED_KEY;
        return end;
    }
    /* So that no number or key is right for the wrong end. */
    if (!modelled->nic.qps.count)
        modelled->nic.qps.latest = modelled->nic.regions.latest = 0x1000 * (host + 1);
    require(region_register(&modelled->nic.regions, &end->region));
    require(qp_create(&end->qp, &modelled->nic, setup.type, &owner, &end->domain));
    return end;
}

static void introduce(struct end *end, struct end *peer, uint32_t psn)
{
    struct qp_settings *settings = &end->qp.settings;
    end->peer = peer;
    if (!end->exists)
        return;
    int ours = end->qp.nic->settings->recovery;
    settings->recovery =
        recovery_between(ours, peer->exists ? peer->qp.nic->settings->recovery : ours);
    settings->access = ACCESS_ALL;
    settings->queue_key = QUEUE_KEY;
    settings->path = end->path;
    settings->remote_qp = peer->qp.number;
    settings->send_psn = settings->receive_psn = psn;
}

struct end *bench_add_pair(struct bench *bench, struct setup setup)
{
    struct end *first = add_end(bench, 0, setup);
    struct end *second = add_end(bench, 1, setup);
    introduce(first, second, setup.psn);
    introduce(second, first, setup.psn);
    return first;
}

struct bench *bench_on(struct rig *rig, uint32_t end_bytes)
{
    struct bench *bench = calloc(1, sizeof(*bench));
    require(bench);
    bench->rig = rig;
    bench->a = &bench->ends[0];
    bench->b = &bench->ends[1];
    bench->end_bytes = end_bytes;
    return bench;
}

struct bench *bench_open(struct setup setup)
{
    struct rig *rig = rig_build(
        1,
        "{'topology': {'kind': 'star', 'hosts': 2}, 'nic': {'mtu': %ld %s %s}, 'faults': [%s] %s}",
        MTU, setup.nic ? "," : "", setup.nic ? setup.nic : "", setup.faults ? setup.faults : "",
        setup.scripted ? ", 'hosts': {'h1': {'attach': 'pcap:'}}" : "");
    struct bench *bench = bench_on(rig, END_BYTES);
    bench_add_pair(bench, setup);
    bench->a->sent = rig_watch(rig, "h0->s0");
    bench->b->sent = rig_watch(rig, "h1->s0");
    if (!setup.unconnected)
        end_connect(bench->a);
    if (!setup.unconnected && !setup.scripted)
        end_connect(bench->b);
    return bench;
}

void end_move(struct end *end, enum qp_state state)
{
    assert_true(qp_move(&end->qp, state, end->bench->now));
}

void end_connect(struct end *end)
{
    end_move(end, QP_INIT);
    end_move(end, QP_READY_TO_RECEIVE);
    end_move(end, QP_READY_TO_SEND);
}

void end_pause(struct end *end, picos time)
{
    struct port *port = &end->qp.nic->port;
    port_hold(port, end->qp.priority, end->bench->now + time, end->bench->now);
}

void end_destroy(struct end *end)
{
    if (end->exists)
        qp_destroy(&end->qp);
    end->exists = false;
}

void bench_run_for(struct bench *bench, picos time)
{
    picos until = bench->now + time;
    assert_true(shard_run(shard_of(bench), until, MOST_EVENTS) < MOST_EVENTS);
    bench->now = until;
}

bool bench_runs_out(struct bench *bench)
{
    struct shard *shard = shard_of(bench);
    for (unsigned events = 0; shard_next_event(shard) != NEVER;) {
        picos next = shard_next_event(shard);
        events += shard_run(shard, next, MOST_EVENTS);
        bench->now = next;
        if (events >= MOST_EVENTS)
            return false;
    }
    return true;
}

uint64_t bench_frames_in_use(const struct bench *bench)
{
    return frame_pool_in_use(&shard_of(bench)->pool);
}

static void release(struct end *end)
{
    for (struct work *work; (work = next_send(&end->qp)) || (work = next_receive(&end->qp));)
        abandon(&end->qp, work);
    while (end->newest) {
        struct job *job = end->newest;
        assert_true(job->rank || job->abandoned);
        end->newest = job->older;
        free(job);
    }
    free(end->bytes);
    free(end->original);
}

void bench_close(struct bench *bench)
{
    for (unsigned i = 0; i < bench->end_count; i++)
        end_destroy(&bench->ends[i]);
    bench_finish(bench);
    assert_int_equal(bench_frames_in_use(bench), 0);
    for (unsigned i = 0; i < bench->end_count; i++)
        release(&bench->ends[i]);
    rig_free(bench->rig);
    free(bench);
}

struct job *prepare(struct end *end, enum work_kind kind, uint32_t offset, uint32_t length)
{
    struct job *job = calloc(1, sizeof(*job));
    require(job);
    job->segments[0] = (struct segment){BASE + offset, length, end->region.key};
    job->work = (struct work){
        .kind = kind,
        .segments = job->segments,
        .segment_count = 1,
        .remote_address = BASE + offset,
        .remote_key = end->qp.type == QP_UD ? QUEUE_KEY : end->peer->region.key,
        .remote_qp = end->peer->qp.number,
        .path = &end->path,
    };
    job->end = end;
    job->older = end->newest;
    return end->newest = job;
}

struct job *submit(struct job *job)
{
    work_queue_push(&job->end->sends, &job->work);
    qp_ring(&job->end->qp, job->end->bench->now);
    return job;
}

struct job *submit_receive(struct job *job)
{
    work_queue_push(&job->end->receives, &job->work);
    if (job->end->qp.state == QP_ERROR)
        qp_ring(&job->end->qp, job->end->bench->now);
    return job;
}

struct job *post(struct end *end, enum work_kind kind, uint32_t offset, uint32_t length)
{
    return submit(prepare(end, kind, offset, length));
}

struct job *post_receive(struct end *end, uint32_t offset, uint32_t length)
{
    return submit_receive(prepare(end, WORK_SEND, offset, length));
}

struct headers scripted_headers(const struct bench *bench)
{
    return path_headers(&bench->b->path, RIG_MAC(1), SCRIPTED_QP, bench->a->qp.number);
}

void inject_packet(struct bench *bench, struct headers headers, const uint8_t *payload)
{
    uint8_t bytes[FRAME_MAX_BYTES];
    uint32_t length = wire_lay_out(&headers);
    length = MAX(length, ETHERNET_MIN_BYTES);
    wire_build(&headers, payload, bytes, length);
    rig_send(bench->rig, 1, bench->now, bytes, length);
    bench_run_for(bench, 2 * ROUND_TRIP);
}

void inject(struct bench *bench, struct roce_header roce, uint32_t length)
{
    struct headers headers = scripted_headers(bench);
    roce.queue_pair = headers.roce.queue_pair;
    roce.partition_key = headers.roce.partition_key;
    headers.roce = roce;
    headers.payload_length = (uint16_t)length;
    inject_packet(bench, headers, bench->b->original + (size_t)roce.psn * MTU % (END_BYTES / 2));
}
