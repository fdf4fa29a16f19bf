/*
 * The frame descriptor, which serves both clocks. A frame has one owner, which passes it on or
 * frees it. Its bytes are optional: a modelled frame has headers only, and a payload of zeros.
 */
#pragma once

#include "core/arena.h"
#include "core/time.h"
#include "core/util.h"
#include "wire/headers.h"
#include "wire/trailer.h"

#define EVERY_HOST UINT32_MAX

enum frame_flag {
    FRAME_RAW = 1 << 0,      /* `flow` is a raw flow */
    FRAME_OBSERVED = 1 << 1, /* `flow` is one of the observer's streams */
    FRAME_CORRUPT = 1 << 2,
    FRAME_DUPLICATE = 1 << 3,
    FRAME_PLACED = 1 << 4,   /* in a NIC: its payload is in host memory already */
    FRAME_NUMBERED = 1 << 5, /* by an edge that repairs, in `headers.roce.repair` */
    FRAME_OF_EDGE = 1 << 6,  /* a report or a CNP that an edge made */
    FRAME_OF_TREE = 1 << 7,  /* of a reduction in the network */
};

struct frame {
    struct frame *next;
    picos time; /* when it leaves the delay line it is in */
    uint8_t *bytes;
    void *handle;         /* the byte store's name for `bytes` */
    uint32_t destination; /* a host, or EVERY_HOST */
    uint32_t flow;
    uint16_t length;
    uint8_t priority, flags;
    /* These belong to the node that holds the frame. */
    uint16_t in_port, out_port; /* see also train.h */
    union {
        struct frame *tally; /* switch: shared by the copies of a flood */
        uint64_t copies;     /* switch: in that tally */
        uint64_t order;      /* edge */
        int64_t sequence;    /* NIC: of a packet that is still to be sent */
        void *target;        /* NIC: the work request or queue pair that it waits for */
        uint64_t placed_at;  /* NIC: where in host memory its payload went */
    };
    struct trailer *trailer; /* its own; `length` counts it, and `bytes` do not hold it */
    struct headers headers;
} __attribute__((aligned(64)));

_Static_assert(sizeof(struct frame) == 192, "three cache lines");

/* Where frames' bytes live. The driver supplies it; any worker may call it. */
struct byte_store {
    /* Sets `bytes` and `handle` to new room for the frame's body, or returns false. */
    bool (*allocate)(struct byte_store *store, struct frame *frame);
    void (*retain)(void *handle);
    void (*release)(void *handle);
    bool (*is_shared)(const void *handle);
    /* Optional. True if the caller may change the IP header in place, shared or not. */
    bool (*grant_marking)(void *handle);
    /* Optional. New descriptors will soon fill this memory. */
    void (*prepare)(void *start, size_t bytes);
};

struct frame_pool {
    /* A stack, so that taking a frame reads nothing of it: it may have left the cache. */
    struct frame **free;
    size_t free_count;
    struct byte_store *store;
    struct trailer *free_trailers;
    struct frame_block *blocks;
    struct arena arena;
    size_t size, free_room;
};

static inline uint64_t frame_pool_in_use(const struct frame_pool *pool)
{
    return pool->size - pool->free_count;
}

/* Adds descriptors. A pool that runs dry does so by itself; a live run sizes it beforehand. */
bool frame_pool_grow(struct frame_pool *pool, size_t count);

enum {
    FRAME_POOL_STEP = 1024,
    LONGEST_FRAME_POOL_STEP = 65536,
};

/* A frame without bytes or flags, otherwise unset; NULL when memory is short. */
static inline struct frame *frame_new(struct frame_pool *pool)
{
    if (RARELY(!pool->free_count) &&
        !frame_pool_grow(pool, MIN(MAX(pool->size, FRAME_POOL_STEP), LONGEST_FRAME_POOL_STEP)))
        return NULL;
    struct frame *frame = pool->free[--pool->free_count];
    frame->bytes = NULL;
    frame->flags = 0;
    frame->in_port = 0;
    return frame;
}

/* NULL when memory is short. */
struct trailer *trailer_copy(struct frame_pool *pool, const struct trailer *original);

/* It may be NULL. */
static inline void trailer_free(struct frame_pool *pool, struct trailer *trailer)
{
    if (RARELY(trailer)) {
        trailer->next = pool->free_trailers;
        pool->free_trailers = trailer;
    }
}

/* Its length without a trailer. */
static inline uint32_t frame_body_bytes(const struct frame *frame)
{
    return frame->length - (RARELY(frame->trailer) ? trailer_bytes(frame->trailer) : 0);
}

static inline void frame_attach_trailer(struct frame *frame, struct trailer *trailer)
{
    frame->trailer = trailer;
    frame->length += trailer_bytes(trailer);
}

/* NULL if it has none. */
static inline struct trailer *frame_take_trailer(struct frame *frame)
{
    struct trailer *trailer = frame->trailer;
    frame->length = (uint16_t)frame_body_bytes(frame);
    frame->trailer = NULL;
    return trailer;
}

static inline void frame_strip_trailer(struct frame_pool *pool, struct frame *frame)
{
    if (RARELY(frame->trailer))
        trailer_free(pool, frame_take_trailer(frame));
}

/* Frees the descriptor alone, once its bytes have passed to someone else. */
static inline void frame_forget(struct frame_pool *pool, struct frame *frame)
{
    frame_strip_trailer(pool, frame);
    frame->handle = NULL;
    pool->free[pool->free_count++] = frame;
}

static inline void frame_free(struct frame_pool *pool, struct frame *frame)
{
    if (frame->handle)
        pool->store->release(frame->handle);
    frame_forget(pool, frame);
}

/* Keeps the descriptor alone. */
static inline void frame_drop_bytes(struct frame_pool *pool, struct frame *frame)
{
    if (frame->handle)
        pool->store->release(frame->handle);
    frame->handle = NULL;
    frame->bytes = NULL;
}

/* A second frame that shares the first one's bytes; NULL when memory is short. */
struct frame *frame_clone(struct frame_pool *pool, const struct frame *frame);

/* Gives the frame bytes that it alone owns, building or copying them if it must. */
bool frame_own_bytes(struct frame_pool *pool, struct frame *frame);

/*
 * Builds a RoCE frame's headers round its payload. The ICRC takes as long as copying that, and none
 * of our NICs doubts another's, so it is left until the frame is read, damaged or given to a host.
 */
void frame_wrap(struct frame *frame);

static inline bool frame_lacks_icrc(const struct frame *frame)
{
    return (frame->headers.layers & LAYER_ROCE) && frame->headers.roce.lacks_icrc && frame->bytes;
}

/* For a frame that lacks it. False when memory is short. */
bool frame_add_icrc(struct frame_pool *pool, struct frame *frame);

/* Sets CE in an IP frame, and in its bytes if it has any. False when memory is short. */
bool frame_mark_ce(struct frame_pool *pool, struct frame *frame);

/* The frame's bytes, built in `scratch` (FRAME_MAX_BYTES long) if it lacks some. */
const uint8_t *frame_read(const struct frame *frame, uint8_t *scratch);

/* All of the descriptor: a deep queue pushes it out of the cache, and a NIC reads every header. */
static inline void frame_prefetch(const struct frame *frame)
{
    for (size_t at = 0; at < sizeof(*frame); at += _Alignof(struct frame))
        __builtin_prefetch((const char *)frame + at);
}

/* For the frame that has come to the head of a queue. Its first line was fetched the time before.
 */
static inline void frame_prefetch_in_turn(const struct frame *frame)
{
    __builtin_prefetch(frame->next);
    for (size_t at = _Alignof(struct frame); at < sizeof(*frame); at += _Alignof(struct frame))
        __builtin_prefetch((const char *)frame + at);
}

struct frame_queue {
    struct frame *head, *tail; /* `tail` means nothing while `head` is null */
};

static inline void frame_queue_push(struct frame_queue *queue, struct frame *frame)
{
    frame->next = NULL;
    if (queue->head)
        queue->tail->next = frame;
    else
        queue->head = frame;
    queue->tail = frame;
}

static inline struct frame *frame_queue_pop(struct frame_queue *queue)
{
    struct frame *frame = queue->head;
    queue->head = frame->next;
    return frame;
}

/* Whether any frame has bytes, as a real host's do. It looks at every descriptor. */
bool frame_pool_holds_bytes(const struct frame_pool *pool);

/* Releases the bytes of the frames that a run ended with, and then the pool's memory. */
void frame_pool_release(struct frame_pool *pool);
