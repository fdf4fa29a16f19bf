/*
 * Pending events, of one node or of many. An event is a member of what it serves and is pending at
 * most once.
 *
 * Events run in order of time, then of a seeded hash of time and origin. The order is therefore
 * the same however nodes are spread over workers, and no origin always wins a tie.
 *
 * They wait in a heap. A run goes by stretches of time, and an event that is armed for the present
 * stretch waits in the wheel instead, if its slot there is free.
 */
#pragma once

#include <stdbool.h>

#include "core/arena.h"
#include "core/time.h"
#include "core/util.h"
#include "core/wheel.h"

struct event;
typedef void event_handler(struct event *event, picos now);

struct event {
    event_handler *handler;
    struct event_queue *queue;
    picos due;
    uint32_t slot;   /* its place in the heap, from 1; or IN_WHEEL; 0 when not pending */
    uint32_t origin; /* unique in the fabric */
    uint64_t salt;   /* for breaking ties */
};

#define IN_WHEEL UINT32_MAX

struct event_entry {
    uint64_t tie;
    picos due;
    struct event *event;
};

struct event_queue {
    struct event_entry *heap;
    struct wheel *wheel; /* or NULL. It is empty between runs, so queues that take turns share it */
    picos stretch_start;
    uint64_t stretch;   /* its length; zero between runs */
    uint8_t slot_bits;  /* a slot is two to this power picoseconds */
    uint32_t pending;   /* in the heap */
    bool root_is_spent; /* the running event's entry, kept for the next arming to reuse */
    bool awaits_turn;   /* it is nested, and not running */
    picos now, until;   /* of the event that is running, and of the run */
    uint32_t members, room;
    unsigned batched; /* events that others have done the work of, until a driver takes the count */
    uint64_t seed;
    uint32_t *next_origin; /* shared by all queues of a fabric */
    struct arena *arena;
    struct event turn;                /* if it is nested */
    const struct event_queue *feeder; /* if it is the only other whose events can arm ours */
};

/* Hidden, or it would stand in for libevent's function of that name. */
__attribute__((visibility("hidden"))) void
event_init(struct event *event, struct event_queue *queue, event_handler *handler);

/* Cancels an event for good, so that its room in the queue can serve another. */
void event_retire(struct event *event);

/* Call between any event_init and the next event_arm. False when memory is short. */
bool event_queue_reserve(struct event_queue *queue);

/*
 * Makes an empty queue a member of `outer`, in which its `turn` is due whenever its first event is.
 * The turn's handler calls event_queue_take_turn.
 */
void event_queue_nest(struct event_queue *queue, struct event_queue *outer, event_handler *handler);

/* As event_queue_run, with no budget, for a nested queue. */
unsigned event_queue_take_turn(struct event_queue *queue, picos until);

/* What event_arm cannot do at once. */
void event_arm_slowly(struct event *event, picos due);

static inline bool event_is_pending(const struct event *event)
{
    return event->slot != 0;
}

static inline bool event_enter_wheel(struct event *event, picos due)
{
    const struct event_queue *queue = event->queue;
    uint64_t offset = (uint64_t)(due - queue->stretch_start);
    if (RARELY(offset >= queue->stretch) ||
        RARELY(!wheel_put(queue->wheel, offset >> queue->slot_bits, event)))
        return false;
    event->due = due;
    event->slot = IN_WHEEL;
    return true;
}

/* Schedules the event, or moves it if it is pending. `due` is not in the past. */
static inline void event_arm(struct event *event, picos due)
{
    if (RARELY(event_is_pending(event) ? event->due != due : !event_enter_wheel(event, due)))
        event_arm_slowly(event, due);
}

void event_cancel(struct event *event);

/* Handles at most `budget` events due at or before `until`, a real time. Returns how many. */
unsigned event_queue_run(struct event_queue *queue, picos until, unsigned budget);

/* Not for use inside a handler. */
static inline picos event_queue_next(const struct event_queue *queue)
{
    return queue->heap[1].due;
}

/* In a handler that has armed nothing yet, of a queue without a wheel. */
static inline picos event_queue_next_after_this(const struct event_queue *queue)
{
    return MIN(queue->heap[2].due, queue->heap[3].due);
}
