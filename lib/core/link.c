#include "core/link.h"

#include "wire/wire.h"

void link_init(struct link *link, int64_t rate, picos delay, struct link_ends ends)
{
    *link = (struct link){.pacer = pacer_at(rate),
                          .rate = rate,
                          .delay = delay,
                          .shard = ends.sender,
                          .far_shard = ends.receiver.shard,
                          .crosses_shards = ends.sender != ends.receiver.shard};
    delay_line_init(&link->in_flight, ends.receiver.events, ends.deliver, ends.context);
    delay_line_init(&link->held, ends.receiver.events, ends.deliver, ends.context);
}

bool link_add_fault(struct link *link, struct fault *fault, struct arena *arena)
{
    const struct aim *aim = &fault->settings->aim;
    fault->is_aimed = aim_is_set(aim);
    fault->slows = fault->settings->rate && fault->settings->rate < link->rate;
    fault->next = link->faults;
    link->faults = fault;
    if (!fault->is_aimed)
        return true;
    if (!link->queue_pairs)
        link->queue_pairs = queue_pair_log_new(arena);
    return link->queue_pairs &&
           (!aim_has(aim, SELECT_ROUND) || queue_pair_log_count_rounds(link->queue_pairs, arena));
}

picos link_pause_delay(const struct link *link, uint32_t max_frame)
{
    picos delay = 0;
    for (const struct fault *fault = link->faults; fault; fault = fault->next) {
        delay += fault->settings->jitter;
        if (fault->settings->duplicate > 0)
            delay += time_of_bytes(wire_bytes(max_frame), link->rate);
    }
    return delay;
}

int64_t link_slowest_rate(const struct link *link)
{
    int64_t rate = UNLIMITED;
    for (const struct fault *fault = link->faults; fault; fault = fault->next)
        if (fault->slows)
            rate = MIN(rate, fault->settings->rate);
    return rate;
}

picos link_lookahead(const struct link *link)
{
    struct pacer pacer = pacer_at(link->rate);
    return link->delay + pacer_take(&pacer, wire_bytes(ETHERNET_MIN_BYTES));
}

static picos serialise(struct link *link, struct frame *frame, picos start)
{
    picos duration = link_serialise(link, frame, start);
    for (struct link_watcher *watcher = SLIST_FIRST(&link->watchers); watcher;
         watcher = SLIST_NEXT(watcher, peers))
        watcher->see(watcher, frame, start);
    return duration;
}

/* Flips a bit that no switch reads, as an error that escaped the FCS would. */
static bool corrupt(struct link *link, struct frame *frame, uint64_t chosen)
{
    const struct headers *headers = &frame->headers;
    uint32_t end =
        headers->layers & LAYER_ROCE ? wire_icrc_offset(headers) + ICRC_BYTES : frame->length;
    uint32_t start = MIN(headers->payload_offset, end - 1);
    struct frame_pool *pool = &link->shard->pool;
    if ((frame_lacks_icrc(frame) && !frame_add_icrc(pool, frame)) || !frame_own_bytes(pool, frame))
        return false;
    frame->bytes[start + scale_below(chosen, end - start)] ^= 1U << (chosen & 7);
    frame->flags |= FRAME_CORRUPT;
    link->corrupted++;
    return true;
}

static bool mark(struct link *link, struct frame *frame)
{
    if (!frame_mark_ce(&link->shard->pool, frame))
        return false;
    link->marked++;
    return true;
}

static void carry_disturbed(struct link *link, struct frame *frame, picos duration, picos jitter,
                            picos held)
{
    picos start = link->busy_until - duration;
    /* Jitter keeps the order, and never packs frames closer than the line rate. */
    frame->time = MAX(frame->time + jitter, link->last_arrival + duration);
    link->last_arrival = frame->time;
    /* Pauses keep the link's own rate, and with it all that headroom and refreshes count on. */
    if (!(frame->headers.layers & LAYER_PAUSE)) {
        picos slowed = faults_slowed_time(link->faults, frame, start);
        frame->time = MAX(frame->time + MAX(slowed - duration, 0), link->last_data_arrival);
        link->last_data_arrival = frame->time;
    }
    frame->time += held;
    struct delay_line *line = held ? &link->held : &link->in_flight;
    if (link->crosses_shards)
        shard_post(link->shard, link->far_shard, line, frame);
    else
        delay_line_insert(line, frame);
}

OUT_OF_LINE static void send_through_faults(struct link *link, struct frame *frame, picos now)
{
    struct frame_pool *pool = &link->shard->pool;
    picos duration = serialise(link, frame, now);
    struct fate fate = faults_judge(link->faults, link->queue_pairs, frame, now);
    if (fate.lost) {
        drop_frame(&link->drops, fate.reason, pool, frame, now);
        return;
    }
    if ((fate.marked && !mark(link, frame)) ||
        (fate.corrupted && !corrupt(link, frame, fate.corrupt_at))) {
        drop_frame(&link->drops, DROP_NO_MEMORY, pool, frame, now);
        return;
    }
    struct frame *copy = fate.duplicated ? frame_clone(pool, frame) : NULL;
    link->reordered += fate.held > 0;
    link->delayed += fate.delay > 0;
    carry_disturbed(link, frame, duration, fate.jitter, fate.held + fate.delay);
    if (copy) {
        copy->flags |= FRAME_DUPLICATE;
        link->duplicated++;
        carry_disturbed(link, copy, serialise(link, copy, link->busy_until), 0, fate.delay);
    }
}

OUT_OF_LINE void link_send_specially(struct link *link, struct frame *frame, picos now)
{
    if (link->faults) {
        send_through_faults(link, frame, now);
        return;
    }
    serialise(link, frame, now);
    if (link->crosses_shards)
        shard_post(link->shard, link->far_shard, &link->in_flight, frame);
    else
        delay_line_push(&link->in_flight, frame);
}
