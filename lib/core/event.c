#include "core/event.h"

#include "core/random.h"
#include "core/util.h"

static inline bool earlier(const struct event_entry *a, const struct event_entry *b)
{
    return ((unsigned __int128)a->due << 64 | a->tie) < ((unsigned __int128)b->due << 64 | b->tie);
}

static inline void place(struct event_queue *queue, uint32_t slot, struct event_entry entry)
{
    queue->heap[slot] = entry;
    entry.event->slot = slot;
}

static inline void sink(struct event_queue *queue, uint32_t slot, struct event_entry entry)
{
    const struct event_entry *heap = queue->heap;
    uint32_t pending = queue->pending;
    for (uint32_t child = 2 * slot; child <= pending; child = 2 * slot) {
        if (child < pending)
            child += earlier(&heap[child + 1], &heap[child]);
        if (!earlier(&heap[child], &entry))
            break;
        place(queue, slot, heap[child]);
        slot = child;
    }
    place(queue, slot, entry);
}

static inline void rise(struct event_queue *queue, uint32_t slot, struct event_entry entry)
{
    for (; slot > 1 && earlier(&entry, &queue->heap[slot / 2]); slot /= 2)
        place(queue, slot, queue->heap[slot / 2]);
    place(queue, slot, entry);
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
    if (--queue->pending)
        sink(queue, 1, queue->heap[queue->pending + 1]);
}

void event_init(struct event *event, struct event_queue *queue, event_handler *handler)
{
    *event = (struct event){.handler = handler, .queue = queue, .origin = (*queue->next_origin)++};
    queue->members++;
}

bool event_queue_reserve(struct event_queue *queue, struct arena *arena)
{
    queue->heap = ARENA_ARRAY(arena, struct event_entry, (size_t)queue->members + 1);
    return queue->heap != NULL;
}

void event_arm(struct event *event, picos due)
{
    struct event_queue *queue = event->queue;
    uint64_t hash = hash64(((uint64_t)due ^ queue->seed) + event->origin * GOLDEN_RATIO_64);
    struct event_entry entry = {hash << 32 | event->origin, due, event};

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
}

void event_cancel(struct event *event)
{
    if (!event_is_pending(event))
        return;
    struct event_queue *queue = event->queue;
    remove_spent_root(queue);
    struct event_entry last = queue->heap[queue->pending--];
    if (last.event != event)
        settle(queue, event->slot, last);
    event->slot = 0;
}

unsigned event_queue_run(struct event_queue *queue, picos until, unsigned budget)
{
    unsigned handled = 0;
    for (; handled < budget && queue->pending && queue->heap[1].due <= until; handled++) {
        struct event *event = queue->heap[1].event;
        queue->now = queue->heap[1].due;
        queue->root_is_spent = true;
        event->slot = 0;
        event->handler(event, queue->now);
        remove_spent_root(queue);
    }
    return handled;
}
