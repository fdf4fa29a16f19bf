#include "core/event.h"

#include <limits.h>

#include "core/random.h"
#include "core/util.h"

static inline bool earlier(const struct event_entry *a, const struct event_entry *b)
{
    return ((unsigned __int128)a->due << 64 | a->tie) < ((unsigned __int128)b->due << 64 | b->tie);
}

static inline void place(struct event_entry *heap, size_t slot, struct event_entry entry)
{
    heap[slot] = entry;
    entry.event->slot = (uint32_t)slot;
}

static inline struct event_entry entry_for(struct event *event, picos due)
{
    /* Two rounds: with one, evenly spaced times favour some origins by a tenth. */
    uint64_t hash = ((uint64_t)due ^ event->salt) * GOLDEN_RATIO_64;
    hash = (hash ^ hash >> 32) * GOLDEN_RATIO_64;
    return (struct event_entry){hash >> 32 << 32 | event->origin, due, event};
}

/* Unused entries are due NEVER, so that a last child seems to have a later sibling. */
static inline struct event_entry take_last(struct event_queue *queue)
{
    struct event_entry last = queue->heap[queue->pending];
    queue->heap[queue->pending--].due = NEVER;
    return last;
}

static inline void sink(struct event_queue *queue, size_t slot, struct event_entry entry)
{
    struct event_entry *heap = queue->heap;
    size_t pending = queue->pending;
    for (size_t child = 2 * slot; child <= pending; child = 2 * slot) {
        child += earlier(&heap[child + 1], &heap[child]);
        if (!earlier(&heap[child], &entry))
            break;
        place(heap, slot, heap[child]);
        slot = child;
    }
    place(heap, slot, entry);
}

static inline void rise(struct event_queue *queue, uint32_t slot, struct event_entry entry)
{
    for (; slot > 1 && earlier(&entry, &queue->heap[slot / 2]); slot /= 2)
        place(queue->heap, slot, queue->heap[slot / 2]);
    place(queue->heap, slot, entry);
}

static void settle(struct event_queue *queue, uint32_t slot, struct event_entry entry)
{
    if (slot > 1 && earlier(&entry, &queue->heap[slot / 2]))
        rise(queue, slot, entry);
    else
        sink(queue, slot, entry);
}

static inline void remove_spent_root(struct event_queue *queue)
{
    if (!queue->root_is_spent)
        return;
    queue->root_is_spent = false;
    struct event_entry last = take_last(queue);
    if (queue->pending)
        sink(queue, 1, last);
}

void event_init(struct event *event, struct event_queue *queue, event_handler *handler)
{
    /* Programs' connections get their events as the fabric runs, on any worker. */
    uint32_t origin = __atomic_fetch_add(queue->next_origin, 1, __ATOMIC_RELAXED);
    *event = (struct event){.handler = handler, .queue = queue, .origin = origin};
    event->salt = hash64(queue->seed + event->origin * GOLDEN_RATIO_64);
    queue->members++;
}

void event_retire(struct event *event)
{
    event_cancel(event);
    event->queue->members--;
}

bool event_queue_reserve(struct event_queue *queue)
{
    if (queue->heap && queue->members <= queue->room)
        return true;
    uint32_t room = MAX(queue->members, 2 * queue->room);
    struct event_entry *heap = ARENA_ARRAY(queue->arena, struct event_entry, (size_t)room + 2);
    if (!heap)
        return false;
    for (size_t slot = 0; slot < (size_t)room + 2; slot++)
        heap[slot] = queue->heap && slot <= queue->pending ? queue->heap[slot]
                                                           : (struct event_entry){.due = NEVER};
    queue->heap = heap;
    queue->room = room;
    return true;
}

// NOLINTBEGIN(misc-no-recursion): a queue is nested only once
__attribute__((noinline)) static void move_turn(struct event_queue *queue)
{
    if (queue->pending)
        event_arm(&queue->turn, event_queue_next(queue));
    else
        event_cancel(&queue->turn);
}

void event_arm(struct event *event, picos due)
{
    struct event_queue *queue = event->queue;
    struct event_entry entry = entry_for(event, due);

    if (event_is_pending(event)) {
        if (queue->heap[event->slot].due == due)
            return;
        remove_spent_root(queue);
        settle(queue, event->slot, entry);
    } else if (queue->root_is_spent) {
        queue->root_is_spent = false;
        sink(queue, 1, entry);
    } else {
        rise(queue, ++queue->pending, entry);
    }
    if (RARELY(queue->awaits_turn))
        move_turn(queue);
}

void event_cancel(struct event *event)
{
    if (!event_is_pending(event))
        return;
    struct event_queue *queue = event->queue;
    remove_spent_root(queue);
    struct event_entry last = take_last(queue);
    if (last.event != event)
        settle(queue, event->slot, last);
    event->slot = 0;
    if (RARELY(queue->awaits_turn))
        move_turn(queue);
}
// NOLINTEND(misc-no-recursion)

void event_repeat(struct event *event, picos due)
{
    event->queue->root_is_spent = false;
    sink(event->queue, 1, entry_for(event, due));
}

unsigned event_queue_run(struct event_queue *queue, picos until, unsigned budget)
{
    unsigned handled = 0;
    queue->until = until;
    for (; handled < budget && queue->heap[1].due <= until; handled++) {
        struct event *event = queue->heap[1].event;
        queue->now = queue->heap[1].due;
        queue->root_is_spent = true;
        event->slot = 0;
        event->handler(event, queue->now);
        remove_spent_root(queue);
    }
    return handled;
}

void event_queue_nest(struct event_queue *queue, struct event_queue *outer, event_handler *handler)
{
    event_init(&queue->turn, outer, handler);
    queue->awaits_turn = true;
}

unsigned event_queue_take_turn(struct event_queue *queue)
{
    queue->awaits_turn = false;
    unsigned handled = event_queue_run(queue, queue->turn.queue->until, UINT_MAX);
    queue->awaits_turn = true;
    if (queue->pending)
        event_arm(&queue->turn, event_queue_next(queue));
    return handled;
}
