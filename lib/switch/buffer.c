#include "switch/buffer.h"

int64_t buffer_set_aside(const struct buffer_settings *settings, uint32_t ports, int64_t headroom)
{
    return headroom + settings->lossy_pool + settings->reserved * ports * PRIORITIES;
}

void buffer_init(struct buffer *buffer, const struct buffer_settings *settings, uint32_t ports,
                 int64_t headroom)
{
    /* Finite, because an unlimited alpha times an empty pool must be zero. */
    const double highest_alpha = 1e18;
    uint64_t cell = (uint64_t)settings->cell;
    int64_t pools = settings->size - buffer_set_aside(settings, ports, headroom);
    int64_t by_share = settings->lossy_pool ? 0 : (int64_t)(settings->lossy_share * (double)pools);
    *buffer = (struct buffer){
        .size = settings->size,
        .reserved = settings->reserved,
        .queue_limit = settings->queue_limit,
        .alpha = MIN(settings->alpha, highest_alpha),
        .lossy_alpha = MIN(settings->lossy_alpha, highest_alpha),
        .cell = (uint32_t)cell,
        .cell_reciprocal = ((1ULL << 32) + cell - 1) / cell, /* exact while both are below 2^16 */
        .shared.size = pools - by_share,
        .lossy_own.size = settings->lossy_pool + by_share,
        .headroom.size = headroom,
        .lossy = settings->lossy_pool + by_share ? &buffer->lossy_own : &buffer->shared,
    };
}

void buffer_adopt(struct buffer *buffer, struct priority_group *group, bool lossless)
{
    if (!lossless) {
        group->used += group->headroom_used;
        group->headroom_used = 0;
    }
    (lossless ? &buffer->shared : buffer->lossy)->used +=
        buffer_beyond_reserve(buffer, group->used);
    buffer->headroom.used += group->headroom_used;
    buffer->used += group->used + group->headroom_used;
}

int64_t buffer_xoff_level(const struct buffer *buffer, const struct group_marks *marks)
{
    /* It has paused, and its peak is the most that it was ever allowed. */
    if (marks->headroom_peak)
        return marks->peak;
    double open = (double)(marks->pool_left + buffer_beyond_reserve(buffer, marks->peak));
    return buffer->reserved + (int64_t)(open * (buffer->alpha / (1 + buffer->alpha)));
}

void buffer_restart_marks(const struct buffer *buffer, struct priority_group *group, bool lossless)
{
    group->marks = (struct group_marks){lossless ? group->used : 0, group->headroom_used,
                                        pool_free(&buffer->shared)};
}
