#include "core/shard.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_OUTBOX_ROOM = 32,
    PREFETCH_AHEAD = 4,
    /* After so many, all nodes come level, and a run may stop. */
    WINDOWS_IN_A_STRIDE = 16,
};

static void take_turn(struct event *turn, picos now)
{
    struct shard *shard = CONTAINER_OF(turn->queue, struct shard, turns);
    struct event_queue *queue = CONTAINER_OF(turn, struct event_queue, turn);
    /* The soonest that a neighbour can act: by its own events, or on hearing from another node. */
    picos neighbour = queue->feeder ? event_queue_next(queue->feeder)
                                    : event_queue_next_after_this(&shard->turns);
    picos horizon = MIN(neighbour, now + shard->window) + shard->window - 1;
    shard->handled += event_queue_take_turn(queue, MIN(horizon, shard->turns.until));
    shard->latest = MAX(shard->latest, queue->now);
}

void shard_init(struct shard *shard, uint32_t index, uint64_t seed, uint32_t *next_origin,
                picos window)
{
    struct arena *arena = &shard->pool.arena;
    shard->index = index;
    shard->window = window;
    shard->events = (struct event_queue){.wheel = &shard->wheel, .seed = seed, .arena = arena};
    shard->events.next_origin = next_origin;
    /* Turns are numbered apart, since an event's number decides its ties. */
    shard->turns = (struct event_queue){.next_origin = &shard->next_turn, .arena = arena};
    if (window)
        event_queue_nest(&shard->events, &shard->turns, take_turn);
}

void shard_add_queue(struct shard *shard, struct event_queue *queue)
{
    queue->wheel = &shard->wheel;
    queue->seed = shard->events.seed;
    queue->next_origin = shard->events.next_origin;
    queue->arena = shard->events.arena;
    event_queue_nest(queue, &shard->turns, take_turn);
}

uint64_t shard_count_pending(const struct shard *shard, uint64_t most)
{
    uint64_t count = shard->window ? 0 : shard->events.pending;
    for (uint32_t slot = 1; slot <= shard->turns.pending && count <= most; slot++)
        count += CONTAINER_OF(shard->turns.heap[slot].event, struct event_queue, turn)->pending;
    return count;
}

unsigned shard_run_windows(struct shard *shard, picos until, unsigned budget)
{
    shard->handled = 0;
    shard->latest = shard->events.now;
    for (picos next;
         shard->handled < budget && (next = event_queue_next(&shard->turns)) <= until;) {
        picos stride = WINDOWS_IN_A_STRIDE * shard->window;
        event_queue_run(&shard->turns, next + MIN(stride, until - next), UINT_MAX);
        shard->events.now = shard->latest;
    }
    return shard->handled;
}

static bool grow(struct outbox *outbox)
{
    size_t room = MAX(2 * outbox->room, FIRST_OUTBOX_ROOM);
    struct parcel *parcels = aligned_alloc(_Alignof(struct parcel), room * sizeof(*parcels));
    if (!parcels)
        return false;
    if (outbox->parcels)
        memcpy(parcels, outbox->parcels, outbox->count * sizeof(*parcels));
    free(outbox->parcels);
    outbox->parcels = parcels;
    outbox->room = room;
    return true;
}

static void lose(struct shard *shard, const struct frame *frame)
{
    shard->lost_parcels++;
    if (frame->handle)
        shard->pool.store->release(frame->handle);
}

/* Descriptors stay in their own pools, or one-way traffic would drain one without end. */
static void take_in(struct shard *shard, struct delay_line *line, const struct frame *original,
                    const struct trailer *trailer)
{
    struct frame *frame = frame_new(&shard->pool);
    if (!frame) {
        lose(shard, original);
        return;
    }
    *frame = *original;
    if (RARELY(trailer) && !(frame->trailer = trailer_copy(&shard->pool, trailer))) {
        shard->lost_parcels++;
        frame_free(&shard->pool, frame);
        return;
    }
    delay_line_insert(line, frame);
}

static void hold(struct shard *shard, uint32_t receiver, struct delay_line *line,
                 const struct frame *frame)
{
    struct outbox *outbox = &shard->outboxes[receiver];
    if (!(shard->addressees >> receiver & 1))
        outbox->count = 0;
    shard->addressees |= UINT64_C(1) << receiver;
    if (outbox->count + 2 > outbox->room && !grow(outbox)) {
        lose(shard, frame);
        return;
    }
    struct parcel *parcel = &outbox->parcels[outbox->count++];
    parcel->frame = *frame;
    parcel->line = line;
    if (RARELY(frame->trailer))
        outbox->parcels[outbox->count++].trailer = *frame->trailer;
}

void shard_post(struct shard *shard, struct shard *receiver, struct delay_line *line,
                struct frame *frame)
{
    if (shard->has_company)
        hold(shard, receiver->index, line, frame);
    else
        take_in(receiver, line, frame, frame->trailer);
    frame_forget(&shard->pool, frame);
}

void shard_collect(struct shard *shard, const struct shard *sender)
{
    if (!(sender->addressees >> shard->index & 1))
        return;
    const struct outbox *outbox = &sender->outboxes[shard->index];
    for (size_t i = 0; i < outbox->count; i++) {
        /* They are in another core's cache. */
        if (i + PREFETCH_AHEAD < outbox->count) {
            frame_prefetch(&outbox->parcels[i + PREFETCH_AHEAD].frame);
            __builtin_prefetch(&outbox->parcels[i + PREFETCH_AHEAD].line);
        }
        const struct parcel *parcel = &outbox->parcels[i];
        take_in(shard, parcel->line, &parcel->frame,
                parcel->frame.trailer ? &outbox->parcels[++i].trailer : NULL);
    }
}

unsigned shard_run_in_company(struct shard *shard, picos until)
{
    shard->addressees = 0;
    shard->has_company = true;
    unsigned handled = shard_run(shard, until, UINT_MAX);
    shard->has_company = false;
    return handled;
}

void shard_release(struct shard *shard)
{
    frame_pool_release(&shard->pool);
    for (size_t i = 0; i < COUNT_OF(shard->outboxes); i++)
        free(shard->outboxes[i].parcels);
}
