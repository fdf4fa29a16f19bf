#include "switch/bursts.h"

#include <string.h>

#include "switch/switch.h"

enum {
    FIRST_SLOTS = 32,
    MOST_SLOTS = 8192, /* of which half are used */
};

/* It is free unless it bears the open burst's number, so that nothing need be cleared. */
struct flow_slot {
    uint64_t burst;
    struct burst_flow flow;
};

static inline struct flow_slot *slot_for(const struct burst_watch *watch,
                                         const struct traffic_key *key)
{
    uint64_t mixed = (key->source_mac ^ (uint64_t)key->number << 24) * GOLDEN_RATIO_64;
    for (uint32_t at = (uint32_t)(mixed >> 48) + key->destination;; at++) {
        struct flow_slot *slot = &watch->slots[at & (watch->room - 1)];
        if (slot->burst != watch->count || traffic_keys_match(&slot->flow.key, key))
            return slot;
    }
}

static bool grow(struct burst_watch *watch, struct arena *arena)
{
    struct burst_watch old = *watch;
    uint32_t room = old.room ? 2 * old.room : FIRST_SLOTS;
    struct flow_slot *slots = room > MOST_SLOTS ? NULL : ARENA_ARRAY(arena, struct flow_slot, room);
    if (!slots)
        return false;
    watch->slots = slots;
    watch->room = room;
    for (uint32_t i = 0; i < old.room; i++)
        if (old.slots[i].burst == watch->count)
            *slot_for(watch, &old.slots[i].flow.key) = old.slots[i];
    return true;
}

OUT_OF_LINE static void add_flow(struct switch_port *egress, const struct frame *frame)
{
    struct burst_watch *watch = &egress->bursts;
    struct traffic_key key = traffic_key_of(frame);
    if (watch->flow_count >= watch->room / 2 && !grow(watch, &port_pool(&egress->port)->arena)) {
        watch->is_partial = true;
        return;
    }
    *slot_for(watch, &key) =
        (struct flow_slot){watch->count, {key, 1, stored_bytes(frame->length)}};
    watch->flow_count++;
}

static inline void count_frame(void *context, const struct frame *frame)
{
    struct switch_port *egress = context;
    struct burst_watch *watch = &egress->bursts;
    struct traffic_key key = traffic_key_of(frame);
    struct flow_slot *slot = watch->room ? slot_for(watch, &key) : NULL;
    if (RARELY(!slot || slot->burst != watch->count)) {
        add_flow(egress, frame);
        return;
    }
    slot->flow.frames++;
    slot->flow.bytes += stored_bytes(frame->length);
}

OUT_OF_LINE static void begin(struct switch_port *egress, picos now)
{
    struct burst_watch *watch = &egress->bursts;
    const struct burst_settings *settings = &egress->node->burst_log->settings;
    watch->rise = 0;
    watch->fall = settings->fall == AUTOMATIC ? settings->threshold / 2 : settings->fall;
    watch->start = now;
    watch->peak = 0;
    watch->marks_before = switch_marks_of(egress);
    watch->drops_before = egress->port.link.drops.modelled_frames;
    watch->flow_count = 0;
    watch->is_partial = false;
    watch->count++;
    for (unsigned priority = 0; priority < PRIORITIES; priority++)
        if (egress->queues[priority].bytes)
            switch_visit_queue(egress, priority, count_frame, egress);
}

void bursts_note_arrival(struct switch_port *egress, const struct frame *frame, picos now)
{
    struct burst_watch *watch = &egress->bursts;
    if (RARELY(!burst_is_open(watch)))
        begin(egress, now);
    count_frame(egress, frame);
    if (egress->port.queued.level > watch->peak) {
        watch->peak = egress->port.queued.level;
        watch->peak_time = now;
    }
}

static int by_size(const struct burst_flow *a, const struct burst_flow *b)
{
    ORDER_BY(b->bytes, a->bytes);
    ORDER_BY(a->key.source_mac, b->key.source_mac);
    ORDER_BY(a->key.destination, b->key.destination);
    ORDER_BY(a->key.number, b->key.number);
    return 0;
}

static void keep_if_large(struct burst *burst, const struct burst_flow *flow)
{
    uint32_t at = burst->flows_kept;
    while (at && by_size(flow, &burst->flows[at - 1]) < 0)
        at--;
    if (at == BURST_FLOWS_KEPT)
        return;
    burst->flows_kept = MIN(burst->flows_kept + 1, BURST_FLOWS_KEPT);
    memmove(&burst->flows[at + 1], &burst->flows[at], (burst->flows_kept - 1 - at) * sizeof(*flow));
    burst->flows[at] = *flow;
}

static struct burst outline(const struct switch_port *egress, picos now)
{
    const struct burst_watch *watch = &egress->bursts;
    return (struct burst){.direction = egress->port.direction,
                          .flow_count = watch->flow_count,
                          .is_partial = watch->is_partial,
                          .start = watch->start,
                          .end = MAX(now, watch->peak_time),
                          .peak_time = watch->peak_time,
                          .peak = watch->peak};
}

struct burst *bursts_describe(const struct switch_port *egress, picos now)
{
    const struct burst_watch *watch = &egress->bursts;
    struct burst *burst = malloc(sizeof(*burst) + MIN(watch->flow_count, BURST_FLOWS_KEPT) *
                                                      sizeof(struct burst_flow));
    if (!burst)
        return NULL;
    *burst = outline(egress, now);
    burst->marks = switch_marks_of(egress) - watch->marks_before;
    burst->drops = egress->port.link.drops.modelled_frames - watch->drops_before;
    for (uint32_t i = 0; i < watch->room; i++)
        if (watch->slots[i].burst == watch->count)
            keep_if_large(burst, &watch->slots[i].flow);
    return burst;
}

void bursts_start(struct switch_port *egress)
{
    egress->bursts.rise = egress->node->burst_log->settings.threshold;
    egress->bursts.fall = -1;
}

OUT_OF_LINE void bursts_note_fall(struct switch_port *egress, picos now)
{
    struct burst_log *log = egress->node->burst_log;
    struct burst ended = outline(egress, now);
    struct burst *burst = burst_log_wants(log, &ended) ? bursts_describe(egress, now) : NULL;
    if (burst) {
        burst->has_ended = true;
        burst_log_add(log, burst);
    }
    egress->bursts.time += now - egress->bursts.start;
    bursts_start(egress);
}
