/* What a program does to the memory and the pipes that it shares with the server. */
#include <fcntl.h>
#include <unistd.h>

#include "verbs.h"

enum {
    MOST_SEGMENTS = 3
};

static struct known_key choose_key(struct program *program, const struct known_key *keys,
                                   unsigned count)
{
    uint64_t which = choose(program, KNOWN_KEYS);
    if (which >= KNOWN_KEYS || !count)
        return (struct known_key){(uint32_t)which};
    return keys[which % MIN(count, KNOWN_KEYS)];
}

/* In one of `owner`'s regions. */
static struct rxe_sge choose_segment(struct program *program, const struct program *owner)
{
    struct known_key region = choose_key(program, owner->regions, owner->region_count);
    uint64_t address = region.address + CHOOSE(program, 0, 8, 1024, 4001, 16000);
    return (struct rxe_sge){address, (uint32_t)CHOOSE(program, 3000, 8, 8, 0, 1, 500, 12000),
                            region.key};
}

static void choose_segments(struct program *program, struct rxe_dma_info *list,
                            struct rxe_sge *segments)
{
    list->num_sge = (uint32_t)CHOOSE(program, 1, 1, 1, 2, MOST_SEGMENTS, 0);
    for (uint32_t i = 0; i < MIN(list->num_sge, MOST_SEGMENTS); i++) {
        segments[i] = choose_segment(program, program);
        list->length += segments[i].length;
    }
}

/* Whether or not there is room. */
static void produce(struct program *program, const struct shared_queue *queue, void *entry,
                    size_t bytes)
{
    slip_in(program->world, entry, bytes);
    memcpy(shared_queue_entry(queue, queue->shared->producer_index), entry,
           MIN(bytes, (size_t)1 << queue->entry_bits));
    queue->shared->producer_index = (queue->shared->producer_index + 1) & queue->mask;
}

static void ring(const struct program *program, uint32_t handle)
{
    struct doorbells *doorbells = program->context->shared.doorbells;
    doorbells->rung[handle / 64] |= UINT64_C(1) << handle % 64;
    doorbells->is_rung = true;
}

static void aim(struct program *program, const struct program *peer, const struct qp *qp,
                struct rxe_send_wr *request)
{
    struct rxe_sge far = choose_segment(program, peer);
    if (request->opcode == IBV_WR_BIND_MW || request->opcode == IBV_WR_LOCAL_INV) {
        struct rxe_sge near = choose_segment(program, program);
        uint32_t key = choose_key(program, program->windows, program->window_count).key;
        request->ex.invalidate_rkey = key;
        request->wr.mw = (typeof(request->wr.mw)){
            near.addr,
            near.length,
            near.lkey,
            key,
            key,
            (uint32_t)CHOOSE(program, ACCESS_REMOTE, ACCESS_REMOTE | IBV_ACCESS_ZERO_BASED)};
        return;
    }
    if (peer->window_count && choose(program, 2))
        far.lkey = choose_key(program, peer->windows, peer->window_count).key;
    request->ex.invalidate_rkey = far.lkey;
    if (qp->type == QP_UD) {
        const struct queue_pair *other =
            peer->context
                ? object_find(peer->context, QUEUE_PAIRS,
                              choose_handle(program, &peer->context->objects[QUEUE_PAIRS]))
                : NULL;
        request->wr.ud.remote_qpn =
            (uint32_t)CHOOSE(program, other ? other->qp.number : 0, qp->number, MULTICAST_QP, 1);
        request->wr.ud.remote_qkey = (uint32_t)CHOOSE(program, QUEUE_KEY);
        request->wr.ud.ah_num =
            1 + choose_handle(program, &program->context->objects[ADDRESS_HANDLES]);
    } else if (request->opcode == IBV_WR_ATOMIC_CMP_AND_SWP ||
               request->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
        request->wr.atomic = (typeof(request->wr.atomic)){far.addr, 1, 2, far.lkey};
    } else {
        request->wr.rdma = (typeof(request->wr.rdma)){far.addr, far.lkey};
    }
}

void post_send(struct program *program, const struct program *peer)
{
    _Alignas(uint64_t)
        uint8_t bytes[sizeof(struct rxe_send_wqe) + MOST_SEGMENTS * sizeof(struct rxe_sge)] = {0};
    struct rxe_send_wqe *entry = (void *)bytes;
    struct queue_pair *pair = choose_object(program, QUEUE_PAIRS);
    if (!pair)
        return;
    entry->wr.opcode = (uint32_t)CHOOSE(
        program, IBV_WR_RDMA_WRITE, IBV_WR_SEND, IBV_WR_RDMA_READ, IBV_WR_RDMA_WRITE_WITH_IMM,
        IBV_WR_SEND_WITH_IMM, IBV_WR_ATOMIC_CMP_AND_SWP, IBV_WR_ATOMIC_FETCH_AND_ADD,
        IBV_WR_BIND_MW, IBV_WR_LOCAL_INV, IBV_WR_SEND_WITH_INV, IBV_WR_ATOMIC_WRITE);
    entry->wr.send_flags = (uint32_t)CHOOSE(program, IBV_SEND_SIGNALED, 0, IBV_SEND_SOLICITED,
                                            IBV_SEND_FENCE, IBV_SEND_INLINE);
    aim(program, peer, &pair->qp, &entry->wr);
    choose_segments(program, &entry->dma, (struct rxe_sge *)(entry + 1));
    for (uint64_t copies = 1 + choose(program, 3) % 40; copies; copies--)
        produce(program, &pair->sends, bytes, sizeof(bytes));
    ring(program, pair->object.handle);
}

static struct shared_queue *receives_of(struct queue_pair *pair)
{
    return pair->shared_receives ? &pair->shared_receives->receives.queue : &pair->receives.queue;
}

void post_receive(struct program *program)
{
    _Alignas(uint64_t)
        uint8_t bytes[sizeof(struct rxe_recv_wqe) + MOST_SEGMENTS * sizeof(struct rxe_sge)] = {0};
    struct rxe_recv_wqe *entry = (void *)bytes;
    struct queue_pair *pair = choose_object(program, QUEUE_PAIRS);
    choose_segments(program, &entry->dma, (struct rxe_sge *)(entry + 1));
    for (uint64_t copies = 1 + choose(program, 4) % 40; pair && copies; copies--)
        produce(program, receives_of(pair), bytes, sizeof(bytes));
}

void poll_completions(struct program *program)
{
    const struct completion_queue *completions = choose_object(program, COMPLETION_QUEUES);
    if (!completions)
        return;
    completions->queue.shared->consumer_index = completions->queue.shared->producer_index;
    program->context->shared.doorbells->arming[completions->object.handle] =
        (uint8_t)CHOOSE(program, ARMED_FOR_ANY, ARMED_FOR_SOLICITED);
}

static void scribble_on_queue(struct program *program, const struct shared_queue *queue)
{
    struct rxe_queue_buf *shared = queue->shared;
    uint64_t what = choose(program, 5);
    uint32_t *words[] = {&shared->producer_index, &shared->consumer_index, &shared->index_mask,
                         &shared->log2_elem_size};
    uint32_t *entry = shared_queue_entry(queue, queue->index + (uint32_t)choose(program, 3));
    uint32_t *word = what < COUNT_OF(words)
                         ? words[what]
                         : entry + choose(program, 64) % (1U << queue->entry_bits >> 2);
    *word += (uint32_t)choose(program, 9) - 4;
}

void scribble(struct program *program)
{
    struct doorbells *doorbells = program->context->shared.doorbells;
    struct queue_pair *pair = choose_object(program, QUEUE_PAIRS);
    uint64_t where = choose(program, 5);
    if (!pair || where > 3) {
        uint32_t handle = (uint32_t)(choose(program, 20) % MOST_QUEUE_PAIRS);
        doorbells->rung_at[handle] = (int64_t)choose(program, 2);
        doorbells->takes_sends[handle] = doorbells->arming[handle] = (uint8_t)choose(program, 4);
        ring(program, handle);
        return;
    }
    const struct shared_queue *queues[] = {&pair->sends, receives_of(pair),
                                           &pair->send_completions->queue,
                                           &pair->receive_completions->queue};
    scribble_on_queue(program, queues[where]);
    ring(program, pair->object.handle);
}

/* It may leave part of an event behind. */
void read_events(struct program *program)
{
    char bytes[64];
    if (!program->pipes.count)
        return;
    int pipe = program->pipes.descriptors[choose(program, MOST_ENCLOSURES) % program->pipes.count];
    size_t wanted = CHOOSE(program, 16, 8, 3) % sizeof(bytes);
    fcntl(pipe, F_SETFL, O_NONBLOCK);
    ssize_t length = read(pipe, bytes, wanted);
    REQUIRE(length != 0 || !wanted); /* the server keeps its end while we keep ours */
}
