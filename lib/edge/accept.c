/* Parses what a host has sent, and lines it up for its time. */
#include "core/train.h"
#include "edge/edge.h"
#include "wire/sequel.h"
#include "wire/wire.h"

/* False if it had to drop the frame. */
static inline bool parse(struct edge *edge, struct frame *frame)
{
    bool oversize = frame->length > edge->commons->max_frame;
    if (RARELY(oversize || !wire_parse(frame->bytes, frame->length, &frame->headers))) {
        drop_frame(&edge->port.link.drops, oversize ? DROP_OVERSIZE : DROP_TRUNCATED,
                   port_pool(&edge->port), frame, frame->time);
        return false;
    }
    if (RARELY(frame->length > edge->longest_frame))
        edge->longest_frame = frame->length;
    if (RARELY(frame->headers.layers & LAYER_PAUSE))
        edge->expected_pauses++;
    return true;
}

/* Returns the last of the sequels that follow a frame in its list. */
static inline struct frame *parse_sequels(struct edge *edge, struct frame *leader)
{
    struct frame *last = leader;
    struct frame *frame = leader->next;
    if (!frame || frame->length != leader->length ||
        !wire_may_be_sequel(frame->bytes, leader->bytes, &leader->headers))
        return last;
    struct wire_pattern pattern = wire_pattern_of(leader->bytes, &leader->headers);
    uint16_t length = leader->length;
    for (; frame && frame->length == length &&
           wire_parse_sequel(&pattern, frame->bytes, &frame->headers);
         last = frame, frame = frame->next)
        frame->in_port = SEQUEL;
    edge->expected += pattern.psn - leader->headers.roce.psn;
    return last;
}

HOT_PATH void edge_accept_all(struct edge *edge, struct frame *first)
{
    struct frame_queue *line = &edge->arrivals.frames;
    struct frame **end = line->head ? &line->tail->next : &line->head;
    for (struct frame *frame = first, *next; frame; frame = next) {
        next = frame->next;
        if (!parse(edge, frame))
            continue;
        edge->expected++;
        *end = frame;
        line->tail = parse_sequels(edge, frame);
        end = &line->tail->next;
        next = *end;
    }
    *end = NULL;
    if (line->head)
        event_arm(&edge->arrivals.event, line->head->time);
}
