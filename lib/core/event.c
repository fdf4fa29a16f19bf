#include "core/event.h"

#include <limits.h>

#include "core/random.h"

/* Slots follow the pace of events: narrow enough to be free, and wide enough for long stretches. */
enum {
    FEWEST_SLOTS_TO_AN_EVENT = 16,
    MOST_SLOTS_TO_AN_EVENT = 64,
    MOST_SLOT_BITS = 40,
};

/* The unused first, and two that stand for missing children. */
enum {
    SPARE_ENTRIES = 3
};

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
    struct event_entry *heap =
        ARENA_ARRAY(queue->arena, struct event_entry, (size_t)room + SPARE_ENTRIES);
    if (!heap)
        return false;
    for (size_t slot = 0; slot < (size_t)room + SPARE_ENTRIES; slot++)
        heap[slot] = queue->heap && slot <= queue->pending ? queue->heap[slot]
                                                           : (struct event_entry){.due = NEVER};
    queue->heap = heap;
    queue->room = room;
    return true;
}

// NOLINTBEGIN(misc-no-recursion): a queue is nested only once
OUT_OF_LINE static void move_turn(struct event_queue *queue)
{
    if (queue->pending)
        event_arm(&queue->turn, event_queue_next(queue));
    else
        event_cancel(&queue->turn);
}

static void leave_wheel(struct event *event)
{
    const struct event_queue *queue = event->queue;
    wheel_clear(queue->wheel, (uint64_t)(event->due - queue->stretch_start) >> queue->slot_bits);
    event->slot = 0;
}

OUT_OF_LINE void event_arm_slowly(struct event *event, picos due)
{
    struct event_queue *queue = event->queue;
    if (RARELY(event->slot == IN_WHEEL)) {
        leave_wheel(event);
        if (event_enter_wheel(event, due))
            return;
    }
    struct event_entry entry = entry_for(event, due);
    event->due = due;
    if (event_is_pending(event)) {
        remove_spent_root(queue);
        settle(queue, event->slot, entry);
    } else if (queue->root_is_spent) {
        queue->root_is_spent = false;
        sink(queue, 1, entry);
    } else {
        rise(queue, ++queue->pending, entry);
    }
    if (queue->awaits_turn)
        move_turn(queue);
}

OUT_OF_LINE void event_cancel(struct event *event)
{
    if (event->slot == IN_WHEEL)
        leave_wheel(event);
    if (!event_is_pending(event))
        return;
    struct event_queue *queue = event->queue;
    remove_spent_root(queue);
    struct event_entry last = take_last(queue);
    if (last.event != event)
        settle(queue, event->slot, last);
    event->slot = 0;
    if (queue->awaits_turn)
        move_turn(queue);
}
// NOLINTEND(misc-no-recursion)

static inline bool precedes_heap(const struct event_queue *queue, struct event *event)
{
    if (RARELY(event->due == queue->heap[1].due))
        return entry_for(event, event->due).tie < queue->heap[1].tie;
    return event->due < queue->heap[1].due;
}

static inline void handle(struct event_queue *queue, struct event *event)
{
    queue->now = event->due;
    event->slot = 0;
    event->handler(event, event->due);
}

static inline void handle_root(struct event_queue *queue)
{
    queue->root_is_spent = true;
    handle(queue, queue->heap[1].event);
    remove_spent_root(queue);
}

/* Returns what is left of the budget. */
static unsigned run_stretch(struct event_queue *queue, picos last, unsigned budget)
{
    struct wheel *wheel = queue->wheel;
    for (; budget; budget--) {
        if (!wheel_is_empty(wheel) && precedes_heap(queue, wheel_first(wheel))) {
            struct event *event = wheel_first(wheel);
            wheel_clear_first(wheel);
            handle(queue, event);
        } else if (queue->heap[1].due <= last) {
            handle_root(queue);
        } else {
            break;
        }
    }
    return budget;
}

static void end_stretch(struct event_queue *queue, uint64_t handled)
{
    uint64_t slots = queue->stretch >> queue->slot_bits;
    queue->stretch = 0;
    while (RARELY(!wheel_is_empty(queue->wheel))) {
        struct event *event = wheel_first(queue->wheel);
        event_arm_slowly(event, event->due);
    }
    if (slots < handled * FEWEST_SLOTS_TO_AN_EVENT && queue->slot_bits > 0)
        queue->slot_bits--;
    else if (slots > handled * MOST_SLOTS_TO_AN_EVENT && queue->slot_bits < MOST_SLOT_BITS)
        queue->slot_bits++;
}

unsigned event_queue_run(struct event_queue *queue, picos until, unsigned budget)
{
    unsigned left = budget;
    queue->until = until;
    for (picos next; left && (next = event_queue_next(queue)) <= until;) {
        if (!queue->wheel || left == 1) {
            handle_root(queue);
            left--;
            continue;
        }
        unsigned before = left;
        picos last = next + MIN(until - next, ((picos)WHEEL_SLOTS << queue->slot_bits) - 1);
        queue->stretch_start = next;
        queue->stretch = (uint64_t)(last - next) + 1;
        left = run_stretch(queue, last, left);
        end_stretch(queue, before - left);
    }
    return budget - left;
}

void event_queue_nest(struct event_queue *queue, struct event_queue *outer, event_handler *handler)
{
    event_init(&queue->turn, outer, handler);
    queue->awaits_turn = true;
}

unsigned event_queue_take_turn(struct event_queue *queue, picos until)
{
    queue->awaits_turn = false;
    unsigned handled = event_queue_run(queue, until, UINT_MAX);
    queue->awaits_turn = true;
    move_turn(queue);
    return handled;
}
