/*
 * The shared buffer's books. A frame is charged in whole cells to its ingress priority group,
 * which fills its reserved space, then the shared pool, then (if lossless) its headroom.
 */
#pragma once

#include "core/drop.h"
#include "switch/settings.h"

struct pool {
    int64_t size, used;
};

/* A lossless group's watermarks. */
struct group_marks {
    int64_t peak, headroom_peak; /* of `used` and `headroom_used` */
    int64_t pool_left;           /* at that peak */
};

struct priority_group {
    int64_t used; /* reserved and shared */
    int64_t headroom_used;
    struct group_marks marks;
};

struct buffer {
    int64_t used, peak, size;
    int64_t reserved, queue_limit;
    double alpha, lossy_alpha;
    uint32_t cell;
    uint64_t cell_reciprocal;
    struct pool *lossy; /* `shared`, unless lossy traffic has `lossy_own` */
    struct pool shared, lossy_own, headroom;
};

/* The fixed amounts that the lossless pool goes without. `headroom` is that of all ports. */
int64_t buffer_set_aside(const struct buffer_settings *settings, uint32_t ports, int64_t headroom);

void buffer_init(struct buffer *buffer, const struct buffer_settings *settings, uint32_t ports,
                 int64_t headroom);

/* Enters what a group holds in new books. One that is not lossless has no headroom. */
void buffer_adopt(struct buffer *buffer, struct priority_group *group, bool lossless);

/* What a group may hold before it pauses, if the others keep what they held at its peak. */
int64_t buffer_xoff_level(const struct buffer *buffer, const struct group_marks *marks);

/* Forgets the group's past. */
void buffer_restart_marks(const struct buffer *buffer, struct priority_group *group, bool lossless);

static inline int64_t buffer_charge(const struct buffer *buffer, uint32_t length)
{
    uint64_t cells = ((stored_bytes(length) + buffer->cell - 1) * buffer->cell_reciprocal) >> 32;
    return (int64_t)(cells * buffer->cell);
}

static inline int64_t pool_free(const struct pool *pool)
{
    return pool->size - pool->used;
}

/* The pools see to this, except while one holds more than a change of settings has left it. */
static inline bool buffer_fits(const struct buffer *buffer, int64_t charge)
{
    return buffer->used + charge <= buffer->size;
}

/* The dynamic threshold: may one holder have `bytes`, given what is free? */
static inline bool pool_allows(const struct pool *pool, double alpha, int64_t bytes)
{
    return (double)bytes <= alpha * (double)pool_free(pool);
}

static inline int64_t buffer_beyond_reserve(const struct buffer *buffer, int64_t used)
{
    return MAX(used - buffer->reserved, 0);
}

/* How much of the pool the group would newly take for `charge`. */
static inline int64_t buffer_draw(const struct buffer *buffer, const struct priority_group *group,
                                  int64_t charge)
{
    return MIN(charge, buffer_beyond_reserve(buffer, group->used + charge));
}

static inline void buffer_count(struct buffer *buffer, int64_t charge)
{
    buffer->used += charge;
    if (buffer->used > buffer->peak)
        buffer->peak = buffer->used;
}

enum admission {
    ADMITTED,
    ADMITTED_TO_HEADROOM,
    REFUSED,
};

static inline enum admission buffer_admit_lossless(struct buffer *buffer,
                                                   struct priority_group *group,
                                                   int64_t headroom_limit, int64_t charge)
{
    int64_t draw = buffer_draw(buffer, group, charge);
    bool fits = buffer_fits(buffer, charge);
    if (fits && (!draw || (draw <= pool_free(&buffer->shared) &&
                           pool_allows(&buffer->shared, buffer->alpha,
                                       group->used + charge - buffer->reserved)))) {
        group->used += charge;
        buffer->shared.used += draw;
        buffer_count(buffer, charge);
        if (RARELY(group->used > group->marks.peak)) {
            group->marks.peak = group->used;
            group->marks.pool_left = pool_free(&buffer->shared);
        }
        return ADMITTED;
    }
    if (!fits || group->headroom_used + charge > headroom_limit ||
        charge > pool_free(&buffer->headroom))
        return REFUSED;
    group->headroom_used += charge;
    group->marks.headroom_peak = MAX(group->marks.headroom_peak, group->headroom_used);
    buffer->headroom.used += charge;
    buffer_count(buffer, charge);
    return ADMITTED_TO_HEADROOM;
}

/* Whether it would admit the charge without headroom, and reach no new peak. It may miss some. */
static inline bool buffer_would_not_notice(const struct buffer *buffer,
                                           const struct priority_group *group, int64_t charge)
{
    int64_t used = group->used + charge;
    return used <= group->marks.peak && !group->headroom_used &&
           buffer->used + charge <= buffer->peak && buffer_fits(buffer, charge) &&
           (used <= buffer->reserved ||
            (charge <= pool_free(&buffer->shared) &&
             pool_allows(&buffer->shared, buffer->alpha, used - buffer->reserved)));
}

/*
 * Whether a lossy egress queue that holds `queued` may take a frame that draws `draw` on the pool.
 * Reserved space is a guarantee, so only the fixed limit binds a frame that fits in it.
 */
static inline bool buffer_queue_has_room(const struct buffer *buffer, int64_t queued,
                                         int64_t charge, int64_t draw)
{
    return queued + charge <= buffer->queue_limit &&
           (!draw || pool_allows(buffer->lossy, buffer->lossy_alpha, queued + charge));
}

static inline void buffer_take_lossy(struct buffer *buffer, struct priority_group *group,
                                     int64_t charge, int64_t draw)
{
    group->used += charge;
    buffer->lossy->used += draw;
    buffer_count(buffer, charge);
}

/* Headroom is given back first. */
static inline void buffer_release(struct buffer *buffer, struct pool *pool,
                                  struct priority_group *group, int64_t charge)
{
    buffer->used -= charge;
    if (RARELY(group->headroom_used)) {
        int64_t from_headroom = MIN(charge, group->headroom_used);
        group->headroom_used -= from_headroom;
        buffer->headroom.used -= from_headroom;
        charge -= from_headroom;
    }
    pool->used -= MIN(charge, buffer_beyond_reserve(buffer, group->used));
    group->used -= charge;
}

/* Whether a paused group has drained far enough. An empty one always has. */
static inline bool buffer_may_resume(const struct buffer *buffer,
                                     const struct priority_group *group, int64_t xon_offset)
{
    int64_t shared = buffer_beyond_reserve(buffer, group->used);
    return !group->headroom_used &&
           (!shared || (xon_offset <= pool_free(&buffer->shared) &&
                        pool_allows(&buffer->shared, buffer->alpha, shared + xon_offset)));
}
