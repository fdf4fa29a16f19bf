#include "core/pause_trace.h"

#include <string.h>

#include "core/storm.h"

enum {
    MOST_PARTS = 64,
    FIRST_NOTES = 16,
    MOST_NOTES = 512,       /* places, of which half are used */
    MOST_ROOT_NOTES = 8192, /* a cause that went unnoted would pass for a victim */
    HOST_BYTES_NOTED = 1 << 20,
};

static struct pause_cause own_cause(const struct port *port, enum pause_origin origin,
                                    unsigned priority)
{
    return (struct pause_cause){port->direction, (uint8_t)origin, (uint8_t)priority};
}

/* NULL when memory is short. */
static struct priority_trace *trace_of(struct port *port, unsigned priority)
{
    if (!port->trace) {
        port->trace = ARENA_ARRAY(&port_pool(port)->arena, struct pause_trace, 1);
        for (unsigned each = 0; port->trace && each < PRIORITIES; each++)
            port->trace->priorities[each] =
                (struct priority_trace){.blamed = own_cause(port, PAUSED_BY_RECEIVER, each),
                                        .paused_part = NO_PART,
                                        .root_part = NO_PART};
    }
    return port->trace ? &port->trace->priorities[priority] : NULL;
}

static bool grow_parts(struct port *port)
{
    struct pause_trace *trace = port->trace;
    uint32_t room = MAX(2 * trace->part_room, 2);
    struct tree_part *parts =
        room <= MOST_PARTS ? ARENA_ARRAY(&port_pool(port)->arena, struct tree_part, room) : NULL;
    if (!parts)
        return false;
    if (trace->parts)
        memcpy(parts, trace->parts, trace->part_count * sizeof(*parts));
    trace->parts = parts;
    trace->part_room = room;
    return true;
}

static uint8_t part_for(struct port *port, unsigned priority, struct pause_cause cause, picos now)
{
    struct pause_trace *trace = port->trace;
    for (uint32_t i = 0; i < trace->part_count; i++) {
        struct pause_cause *known = &trace->parts[i].cause;
        if (known->root == cause.root && known->origin == cause.origin &&
            known->priority == cause.priority && !known->depth == !cause.depth &&
            trace->parts[i].priority == priority) {
            known->depth = MIN(known->depth, cause.depth);
            return (uint8_t)i;
        }
    }
    if (trace->part_count == trace->part_room && !grow_parts(port)) {
        trace->lacks_notes = true;
        return NO_PART;
    }
    trace->parts[trace->part_count] = (struct tree_part){cause, (uint8_t)priority, now, now};
    return (uint8_t)trace->part_count++;
}

struct pause_cause pause_trace_cause(const struct port *port, unsigned priority, picos now)
{
    if (storm_raging(port, priority, now))
        return own_cause(port, PAUSED_BY_STORM, priority);
    return port->trace ? port->trace->priorities[priority].blamed
                       : own_cause(port, PAUSED_BY_RECEIVER, priority);
}

void pause_trace_hear(struct port *port, unsigned priority, const struct pause_cause *cause,
                      picos until, picos now)
{
    struct priority_trace *trace = trace_of(port, priority);
    picos before = port->paused_until[priority];
    if (!trace || MAX(until, before) <= now)
        return;
    if (before > now && trace->paused_part != NO_PART) {
        struct tree_part *replaced = &port->trace->parts[trace->paused_part];
        replaced->paused -= before - now;
        replaced->last = now;
    }
    /* A pause that ends with nothing waiting has held nothing up. */
    trace->has_resumed = until == now && !(port->waiting & 1U << priority);
    trace->held_bytes = 0;
    if (until == now)
        return;
    port->traced |= 1U << priority;
    trace->heard = *cause;
    trace->heard.depth += cause->depth < UINT8_MAX;
    trace->paused_part = part_for(port, priority, trace->heard, now);
    if (trace->paused_part == NO_PART)
        return;
    struct tree_part *part = &port->trace->parts[trace->paused_part];
    part->paused += until - now;
    part->last = until;
    /* Or a cause that goes round a cycle would get deeper with each turn. */
    trace->heard.depth = part->cause.depth;
}

/* The frame at the head of the queue waits for a pause, or did. */
static bool is_held_up(const struct port *port, unsigned priority, picos now)
{
    const struct priority_trace *trace = &port->trace->priorities[priority];
    picos until = port->paused_until[priority];
    if (trace->has_resumed || !until)
        return trace->held_bytes > 0;
    return now <= until || (now <= MAX(port->link.busy_until, port->shaped_until) &&
                            now - until < port_pause_length(port, PAUSE_MAX_QUANTA));
}

void pause_trace_blame(struct port *pauser, unsigned priority, struct port *egress,
                       unsigned egress_priority, picos now)
{
    struct priority_trace *ours = trace_of(pauser, priority);
    struct priority_trace *its = trace_of(egress, egress_priority);
    if (!ours || !its)
        return;
    if (is_held_up(egress, egress_priority, now)) {
        ours->blamed = its->heard;
        return;
    }
    ours->blamed = own_cause(egress, PAUSED_BY_QUEUE, egress_priority);
    its->root_part = part_for(egress, egress_priority, ours->blamed, now);
    /* What this pause holds back is yet to come, and is no less to blame. */
    picos span = time_of_bytes(egress->owner->backlog(egress, egress_priority), egress->rate) +
                 port_pause_length(pauser, PAUSE_MAX_QUANTA);
    its->root_until = now + MIN(span, TIME_END - now);
    egress->traced |= 1U << egress_priority;
}

static inline bool is_note_of(const struct traffic_note *note, const struct traffic_key *key,
                              uint32_t part)
{
    return traffic_keys_match(&note->key, key) && note->key.is_data == key->is_data &&
           note->part == part;
}

static inline struct traffic_note *place_of(const struct pause_trace *trace,
                                            const struct traffic_key *key, uint32_t part)
{
    uint64_t mixed = key->source_mac ^ (uint64_t)key->destination << 20 ^
                     (uint64_t)key->number << 36 ^ (uint64_t)part << 58;
    for (uint64_t at = (mixed ^ mixed >> 32) * GOLDEN_RATIO_64 >> 48;; at++) {
        struct traffic_note *note = &trace->notes[at & (trace->note_room - 1)];
        if (!note->frames || is_note_of(note, key, part))
            return note;
    }
}

OUT_OF_LINE static bool grow_notes(struct port *port, uint32_t limit)
{
    struct pause_trace *trace = port->trace;
    const struct traffic_note *old = trace->notes;
    uint32_t old_room = old ? trace->note_room : 0;
    uint32_t room = MAX(2 * old_room, FIRST_NOTES);
    struct traffic_note *notes =
        room <= limit ? ARENA_ARRAY(&port_pool(port)->arena, struct traffic_note, room) : NULL;
    if (!notes)
        return false;
    trace->notes = notes;
    trace->note_room = room;
    for (uint32_t i = 0; i < old_room; i++)
        if (old[i].frames)
            *place_of(trace, &old[i].key, old[i].part) = old[i];
    return true;
}

OUT_OF_LINE static void add_note(struct port *port, const struct frame *frame, uint8_t part)
{
    struct pause_trace *trace = port->trace;
    const struct pause_cause *cause = &trace->parts[part].cause;
    if ((!trace->notes || 2 * trace->note_count == trace->note_room) &&
        !grow_notes(port, pause_cause_is_at_root(cause) ? MOST_ROOT_NOTES : MOST_NOTES)) {
        trace->lacks_notes = true;
        return;
    }
    struct traffic_key key = traffic_key_of(frame);
    *place_of(trace, &key, part) = (struct traffic_note){key, part, 1};
    trace->note_count++;
}

OUT_OF_LINE static void look_up_and_count(struct port *port, const struct frame *frame,
                                          uint8_t part)
{
    struct pause_trace *trace = port->trace;
    if (part == NO_PART)
        return;
    struct traffic_key key = traffic_key_of(frame);
    struct traffic_note *note = trace->notes ? place_of(trace, &key, part) : NULL;
    trace->recent = note && note->frames ? note : NULL;
    if (trace->recent)
        note->frames += note->frames < UINT32_MAX;
    else
        add_note(port, frame, part);
}

static inline void count(struct port *port, const struct frame *frame, uint8_t part)
{
    struct traffic_note *note = port->trace->recent;
    struct traffic_key key = traffic_key_of(frame);
    if (note && is_note_of(note, &key, part))
        note->frames += note->frames < UINT32_MAX;
    else
        look_up_and_count(port, frame, part);
}

/* A NIC makes its frames as it sends them, so what it could have sent meanwhile stands in. */
OUT_OF_LINE static int64_t bytes_held_back(const struct port *port, unsigned priority)
{
    if (port->owner->backlog)
        return port->owner->backlog(port, priority);
    picos paused = port->paused_until[priority] - port->paused_since[priority];
    return MIN(bytes_in_time(paused, port->rate), HOST_BYTES_NOTED);
}

OUT_OF_LINE HOT_PATH void pause_trace_note(struct port *port, const struct frame *frame, picos now)
{
    unsigned priority = frame->priority;
    struct priority_trace *trace = &port->trace->priorities[priority];
    if (is_held_up(port, priority, now)) {
        count(port, frame, trace->paused_part);
        trace->held_bytes = trace->has_resumed ? trace->held_bytes - stored_bytes(frame->length)
                                               : bytes_held_back(port, priority);
    }
    trace->has_resumed = true;
    if (now < trace->root_until)
        count(port, frame, trace->root_part);
    bool has_emptied = !(port->waiting & 1U << priority) &&
                       !(port->owner->backlog && port->owner->backlog(port, priority));
    if (has_emptied)
        trace->held_bytes = trace->root_until = 0;
    if (trace->held_bytes <= 0 && now >= trace->root_until)
        port->traced &= ~(1U << priority);
}
