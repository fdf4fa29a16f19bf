#include "core/shard.h"

#include <stdlib.h>
#include <string.h>

static bool grow_outbox(struct shard *shard)
{
    size_t room = MAX(2 * shard->outbox_room, 256);
    struct parcel *outbox = aligned_alloc(_Alignof(struct parcel), room * sizeof(*outbox));
    if (!outbox)
        return false;
    if (shard->outbox)
        memcpy(outbox, shard->outbox, shard->outbox_count * sizeof(*outbox));
    free(shard->outbox);
    shard->outbox = outbox;
    shard->outbox_room = room;
    return true;
}

void shard_post(struct shard *shard, struct delay_line *line, struct frame *frame)
{
    if (shard->outbox_count == shard->outbox_room && !grow_outbox(shard)) {
        shard->lost_parcels++;
        frame_free(&shard->pool, frame);
        return;
    }
    shard->outbox[shard->outbox_count++] = (struct parcel){*frame, line};
    frame_forget(&shard->pool, frame);
}

void shard_collect(struct shard *shard, const struct shard *sender)
{
    for (size_t i = 0; i < sender->outbox_count; i++) {
        const struct parcel *parcel = &sender->outbox[i];
        if (parcel->line->event.queue != &shard->events)
            continue;
        struct frame *frame = frame_new(&shard->pool);
        if (frame) {
            *frame = parcel->frame;
            delay_line_insert(parcel->line, frame);
            continue;
        }
        shard->lost_parcels++;
        if (parcel->frame.handle)
            shard->pool.store->release(parcel->frame.handle);
    }
}

unsigned shard_run(struct shard *shard, picos until, unsigned budget)
{
    shard->outbox_count = 0;
    return event_queue_run(&shard->events, until, budget);
}

void shard_release(struct shard *shard)
{
    frame_pool_release(&shard->pool);
    free(shard->outbox);
}
