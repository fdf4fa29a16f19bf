#include "edge/edge.h"

#include "core/port_events.h"
#include "edge/stand_in.h"
#include "edge/waiting.h"

int64_t edge_queue_limit(int64_t setting, bool can_push_back)
{
    if (setting != AUTOMATIC)
        return setting;
    return can_push_back ? 256000 : 4000000;
}

static inline void invite_more(struct edge *edge, picos now)
{
    if (RARELY(edge->driver->invite) && !edge->expected && !edge_is_full(edge))
        edge->driver->invite(edge->driver, now);
}

inline bool edge_admit(struct edge *edge, struct frame *frame, picos now)
{
    if (RARELY(edge_is_full(edge)) && !edge->driver->can_push_back) {
        drop_frame(&edge->port.link.drops, DROP_EDGE_OVERFLOW, port_pool(&edge->port), frame, now);
        return false;
    }
    frame->priority = classify(edge->classes, &frame->headers);
    waiting_count(edge, frame, stored_bytes(frame->length), now);
    return true;
}

inline void edge_discharge(struct edge *edge, const struct frame *frame, picos now)
{
    gauge_add(&edge->port.queued, -(int64_t)stored_bytes(frame->length), now);
    edge->longest_wait = MAX(edge->longest_wait, now - frame->time);
    invite_more(edge, now);
}

OUT_OF_LINE HOT_PATH static void wait_for_link(struct edge *edge, struct frame *frame, picos now)
{
    if (!edge_admit(edge, frame, now))
        return;
    waiting_join(edge, frame, frame->priority);
    port_kick(&edge->port, now);
}

inline void edge_line_up(struct edge *edge, struct frame *frame, picos now)
{
    if (port_is_clear(&edge->port, now))
        port_send_at_once(&edge->port, frame, stored_bytes(frame->length), now);
    else
        wait_for_link(edge, frame, now);
}

static inline void enqueue(struct edge *edge, struct frame *frame, picos now)
{
    struct edge_commons *commons = edge->commons;
    const struct headers *headers = &frame->headers;
    struct mac_table *macs = &commons->macs;
    if (RARELY(mac_table_find(macs, headers->source_mac, &edge->recent_source) != edge->host))
        mac_table_put(macs, headers->source_mac, edge->host, false);
    frame->destination = mac_table_find(macs, headers->destination_mac, &edge->recent_destination);
    /* A replayed capture holds both ends of its talk, and all of it must cross. */
    if (RARELY(frame->destination == edge->host))
        frame->destination = EVERY_HOST;
    if (USUALLY(headers->layers & LAYER_ROCE))
        observer_enter(commons->observer, frame);
    if (RARELY(edge->stand_in) && (headers->layers & LAYER_ROCE))
        stand_in_take(edge->stand_in, frame, now);
    else
        edge_line_up(edge, frame, now);
}

OUT_OF_LINE static void pass_pause_on(struct edge *edge, struct frame *frame, picos now)
{
    port_send_pause(&edge->port, &frame->headers.pause, now);
    frame_free(port_pool(&edge->port), frame);
}

static void take_from_sink(void *context, struct frame *frame, picos now)
{
    if (frame->headers.layers & LAYER_PAUSE)
        pass_pause_on(context, frame, now);
    else
        edge_line_up(context, frame, now);
}

inline void edge_arrive(void *context, struct frame *frame, picos now)
{
    struct edge *edge = context;
    edge->expected--;
    frame->in_port = 0;
    if (RARELY(edge->watcher))
        edge->watcher->see(edge->watcher, frame, now);
    if (RARELY(frame->headers.layers & LAYER_PAUSE)) {
        edge->expected_pauses--;
        pass_pause_on(edge, frame, now);
    } else {
        symptoms_see_arrival(&edge->symptoms, frame, now);
        enqueue(edge, frame, now);
    }
    invite_more(edge, now);
}

struct frame *edge_take_oldest(struct port *port, unsigned ready, picos now)
{
    struct edge *edge = CONTAINER_OF(port, struct edge, port);
    struct frame_queue *oldest = &edge->queues[take_lowest_bit(&ready)];
    while (ready) {
        struct frame_queue *queue = &edge->queues[take_lowest_bit(&ready)];
        if (queue->head->order < oldest->head->order)
            oldest = queue;
    }
    struct frame *frame = frame_queue_pop(oldest);
    if (oldest->head)
        frame_prefetch_in_turn(oldest->head);
    else
        port->waiting &= ~(1U << frame->priority);
    /* A sequel is one no longer, if another priority has come between. */
    if (RARELY(frame->order != edge->next_in_order))
        frame->in_port = 0;
    edge->next_in_order = frame->order + 1;
    edge_discharge(edge, frame, now);
    return frame;
}

HOT_PATH static void serve(struct event *event, picos now)
{
    port_serve(event, now, edge_take_oldest);
}

static struct frame *ask_stand_in(struct port *port, unsigned ready, picos now)
{
    return stand_in_next(CONTAINER_OF(port, struct edge, port)->stand_in, ready, now);
}

inline void edge_deliver(struct edge *edge, struct frame *frame, picos now)
{
    if (RARELY(frame_lacks_icrc(frame)) && !frame_add_icrc(port_pool(&edge->port), frame)) {
        drop_frame(&edge->port.refused, DROP_NO_MEMORY, port_pool(&edge->port), frame, now);
        return;
    }
    if (RARELY(frame->flags & FRAME_RAW))
        raw_flow_arrive(&edge->commons->raw_flows[frame->flow], frame, now);
    else if (USUALLY(frame->headers.layers & LAYER_ROCE))
        observer_leave(edge->commons->observer, frame);
    symptoms_see_delivery(&edge->symptoms, frame, now);
    edge->driver->deliver(edge->driver, frame, now);
}

void edge_receive(struct port *port, struct frame *frame, picos now)
{
    frame_strip_trailer(port_pool(port), frame);
    edge_deliver(CONTAINER_OF(port, struct edge, port), frame, now);
}

static void receive_with_extras(struct port *port, struct frame *frame, picos now)
{
    struct edge *edge = CONTAINER_OF(port, struct edge, port);
    if (edge->sink && frame->headers.destination_mac == edge->sink->mac) {
        edge->sink->owner->receive(edge->sink, frame, now);
        return;
    }
    frame_strip_trailer(port_pool(port), frame);
    if (edge->stand_in && (frame->headers.layers & LAYER_ROCE))
        stand_in_receive(edge->stand_in, frame, now);
    else
        edge_deliver(edge, frame, now);
}

/* So that an edge pays nothing for what it does not have. */
static const struct port_owner plain = {edge_receive, edge_take_oldest, .receives_pauses = true,
                                        .serve = serve};
static const struct port_owner with_sink = {receive_with_extras, edge_take_oldest,
                                            .receives_pauses = true};
static const struct port_owner with_stand_in = {receive_with_extras, ask_stand_in,
                                                .receives_pauses = true};

void edge_init(struct edge *edge, struct edge_commons *commons, struct shard *shard, uint32_t host,
               int64_t queue_limit)
{
    *edge = (struct edge){.commons = commons, .host = host, .queue_limit = queue_limit};
    edge->recent_source = edge->recent_destination = commons->macs.entries;
    port_init(&edge->port, &plain, (struct home){shard, &shard->events});
    delay_line_init(&edge->arrivals, &shard->events, edge_arrive, edge);
}

void edge_add_sink(struct edge *edge, struct port *sink)
{
    struct link *link = &edge->port.link;
    link_init(&sink->link, link->rate, 0,
              (struct link_ends){link->shard, port_home(&edge->port), take_from_sink, edge});
    sink->rate = link->rate;
    sink->direction = edge->port.direction;
    mac_table_put(&edge->commons->macs, sink->mac, edge->host, true);
    edge->sink = sink;
    if (!edge->stand_in)
        port_change_owner(&edge->port, &with_sink);
}

void edge_use_stand_in(struct edge *edge, struct stand_in *stand_in)
{
    edge->stand_in = stand_in;
    port_change_owner(&edge->port, &with_stand_in);
}

void edge_attach(struct edge *edge, struct edge_driver *driver)
{
    edge->driver = driver;
    edge->queue_limit = edge_queue_limit(edge->queue_limit, driver->can_push_back);
}
