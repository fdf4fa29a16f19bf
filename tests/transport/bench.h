/*
 * Queue pairs with real memory on two hosts, h0 and h1, in virtual time that the test moves on.
 * Links are 100G and 1 us, and the path MTU is MTU.
 */
#pragma once

#include "../unit/rig.h"
#include "wire/opcode.h"

#define BASE UINT64_C(0x7f0000001000) /* the address by which work names an end's memory */
#define MTU INT64_C(1024)
#define ROUND_TRIP (4 * MICROSECOND) /* of propagation alone */
#define TIMEOUT (67 * MILLISECOND)   /* the NIC's default */

enum {
    END_BYTES = 1 << 20,
    MOST_ENDS = 8,
    JOB_SEGMENTS = 4,
    QUEUE_KEY = 0x11223344,
    SCRIPTED_QP = 0x4321,
    SCRIPTED_KEY = 0xabcd01,
};

struct job {
    struct work work;
    struct segment segments[JOB_SEGMENTS];
    struct end *end;
    struct job *older;
    unsigned rank; /* among its end's completions and events, from 1; 0 until it completes */
    picos completed_at;
    bool abandoned;
};

/* A queue pair, its owner and its memory: one region that allows everything. */
struct end {
    struct qp qp;
    struct bench *bench;
    struct end *peer;
    uint32_t host;
    bool exists;
    struct path path; /* to the peer */

    uint8_t *bytes, *original; /* random, and different at each end */
    struct host_memory memory;
    struct domain domain;
    struct region region;
    unsigned reads, writes; /* calls of `memory` */
    bool memory_fails;

    struct work_queue sends, receives;
    struct job *newest;
    unsigned ranks;
    unsigned events[QP_FAILED + 1], last_event_rank;
    void (*on_completion)(struct job *job); /* these three are the test's, and optional */
    void (*on_event)(struct end *end, enum qp_event event);
    void *context;

    const struct log *sent; /* by its host */
    size_t transcribed;
};

struct bench {
    struct rig *rig;
    picos now;
    struct end *a, *b; /* the first ends on h0 and on h1 */
    struct end ends[MOST_ENDS];
    unsigned end_count;
    uint32_t end_bytes;
};

struct setup {
    const char *nic, *faults; /* what goes between the brackets of each, in rig_build's JSON */
    enum qp_type type;
    uint32_t psn;
    bool ipv6, tagged;
    bool scripted;    /* b has no queue pair: the test speaks for it */
    bool unconnected; /* both stay in QP_RESET, with their settings made */
};

#define BENCH(...) bench_open((struct setup){__VA_ARGS__})
struct bench *bench_open(struct setup setup);

/* For a test that draws its own fabric. The bench takes the rig. */
struct bench *bench_on(struct rig *rig, uint32_t end_bytes);
/* Adds an end on each host, as `unconnected` ones. Returns the one on h0. */
struct end *bench_add_pair(struct bench *bench, struct setup setup);
void end_connect(struct end *end);
void end_destroy(struct end *end);
void end_move(struct end *end, enum qp_state state);
/* Holds the end's port, as a PFC pause of its priority does. */
void end_pause(struct end *end, picos time);

void bench_run_for(struct bench *bench, picos time);
/* Until no event is left. False if that does not come. */
bool bench_runs_out(struct bench *bench);
#define bench_finish(bench) assert_true(bench_runs_out(bench))
uint64_t bench_frames_in_use(const struct bench *bench);
/* Destroys the queue pairs, and fails if a frame or a job is not given back. */
void bench_close(struct bench *bench);

/* Work on one stretch of memory, at the same offset at both ends. */
struct job *prepare(struct end *end, enum work_kind kind, uint32_t offset, uint32_t length);
struct job *submit(struct job *job);
struct job *submit_receive(struct job *job);
struct job *post(struct end *end, enum work_kind kind, uint32_t offset, uint32_t length);
struct job *post_receive(struct end *end, uint32_t offset, uint32_t length);

/* A packet from a scripted b to a, for the test to fill in. */
struct headers scripted_headers(const struct bench *bench);
/* Sends it, and runs for two round trips. */
void inject_packet(struct bench *bench, struct headers headers, const uint8_t *payload);
/* The same, with the payload that lies in b's memory at PSN times MTU. */
void inject(struct bench *bench, struct roce_header roce, uint32_t length);
#define INJECT(bench, length, ...) inject(bench, (struct roce_header){__VA_ARGS__}, length)
#define ASKS .ack_request = BTH_ACK_REQUEST

static inline uint64_t counter(const struct end *end, enum nic_counter which)
{
    return end->qp.nic->counters[which];
}

static inline uint64_t word_at(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof(word));
    return word;
}

static inline const struct sighting *last_sent(const struct end *end)
{
    require(end->sent->count);
    return &end->sent->seen[end->sent->count - 1];
}

/* As an enum work_status, or -1 if it has not completed. */
static inline int outcome(const struct job *job)
{
    return job->rank ? (int)job->work.status : -1;
}

#define assert_outcome(job, status) assert_int_equal(outcome(job), status)
#define assert_pending(job) assert_int_equal(outcome(job), -1)

/* The end's memory holds what its peer's began with there. */
#define assert_copied(end, offset, length) \
    assert_memory_equal((end)->bytes + (offset), (end)->peer->original + (offset), length)
#define assert_untouched_from(end, offset) \
    assert_memory_equal((end)->bytes + (offset), (end)->original + (offset), END_BYTES - (offset))

/*
 * What the end's host has sent since the last call, as "WRITE_FIRST 0, WRITE_LAST 1?": names and
 * PSNs, with ? for a request for an ACK. An acknowledgement goes by its syndrome.
 */
const char *transcript(struct end *end);
#define assert_sent(end, expected) assert_string_equal(transcript(end), expected)
