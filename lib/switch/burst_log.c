#include "switch/burst_log.h"

int burst_compare(const struct burst *a, const struct burst *b)
{
    ORDER_BY(b->peak, a->peak);
    ORDER_BY(a->start, b->start);
    ORDER_BY(a->direction, b->direction);
    return 0;
}

static bool is_full(const struct burst_log *log)
{
    return log->kept.count == (size_t)log->settings.listed;
}

bool burst_log_wants(const struct burst_log *log, const struct burst *burst)
{
    struct burst *const *heap = log->kept.items;
    return !is_full(log) || (log->kept.count && burst_compare(burst, heap[0]) < 0);
}

static void replace_least(struct burst **heap, size_t count, struct burst *burst)
{
    size_t at = 0;
    free(heap[0]);
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && burst_compare(heap[child + 1], heap[child]) > 0;
        if (burst_compare(heap[child], burst) <= 0)
            break;
        heap[at] = heap[child];
    }
    heap[at] = burst;
}

void burst_log_add(struct burst_log *log, struct burst *burst)
{
    if (is_full(log)) {
        replace_least(log->kept.items, log->kept.count, burst);
        return;
    }
    if (!list_extend(&log->kept, sizeof(struct burst *))) {
        free(burst);
        return;
    }
    struct burst **heap = log->kept.items;
    size_t at = log->kept.count - 1;
    for (; at && burst_compare(burst, heap[(at - 1) / 2]) > 0; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = burst;
}

void burst_log_clear(struct burst_log *log)
{
    struct burst **heap = log->kept.items;
    for (size_t i = 0; i < log->kept.count; i++)
        free(heap[i]);
    free(heap);
    log->kept = (struct list){0};
}
