/* An edge that runs ahead: one event handles many frames, each at its own time. */
#include "core/port_events.h"
#include "core/train.h"
#include "edge/waiting.h"

/* The last time at which no new pause can have reached it. */
static picos last_safe_time(const struct edge *edge, picos now)
{
    picos until = port_events(&edge->port)->until;
    if (edge->outlook && edge->outlook->is_calm(edge->outlook))
        return until;
    if (port_pauses_sent(edge->far) != edge->port.pauses_applied)
        return now;
    return MIN(now + edge->lookahead - 1, until);
}

/* Whatever waits will leave back to back. */
static inline bool flows_freely(const struct port *port, picos now)
{
    return now >= port->held_until && !port->has_control && !port->is_shaped;
}

/* Does the work of the port's `wake`, and leaves that to be put right. */
static inline void send_before(struct port *port, picos time)
{
    while (port->waiting && port->link.busy_until < time)
        port_send_next(port, 0, port->link.busy_until, edge_take_oldest);
}

static void account_for(struct edge *edge, const struct frame *leader, const struct frame *first,
                        uint64_t count)
{
    edge->expected -= (uint32_t)count;
    symptoms_see_train(&edge->symptoms, &leader->headers, first, count);
    observer_enter_train(edge->commons->observer, leader, (uint32_t)count);
}

/* For sequels that find the link busy. */
OUT_OF_LINE HOT_PATH static void queue_sequels(struct edge *edge, const struct frame *leader,
                                               picos until)
{
    struct port *port = &edge->port;
    struct frame_queue *line = &edge->arrivals.frames;
    int64_t bytes = stored_bytes(leader->length);
    int64_t room = edge->driver->can_push_back ? UNLIMITED : edge->queue_limit - port->queued.level;
    uint8_t priority = classify(edge->classes, &leader->headers);
    uint64_t count = 0;
    for (const struct frame *frame = line->head;
         frame && frame_is_sequel(frame) && frame->time <= until && room > 0;
         frame = frame->next, room -= bytes)
        count++;
    account_for(edge, leader, line->head, count);
    while (count--) {
        struct frame *frame = frame_queue_pop(line);
        picos now = frame->time;
        train_inherit(frame, leader);
        send_before(port, now + 1);
        if (!port->waiting && now >= port->link.busy_until) {
            port_send_at_once(port, frame, bytes, now);
            continue;
        }
        frame->priority = priority;
        waiting_count(edge, frame, bytes, now);
        waiting_join(edge, frame, priority);
    }
}

static void take_sequels(struct edge *edge, const struct frame *leader, picos now, picos until)
{
    struct frame_queue *line = &edge->arrivals.frames;
    const struct frame_queue *queue = &edge->queues[leader->priority];
    bool was_sent = train_may_follow(&edge->port, leader, now);
    if (was_sent) {
        const struct frame *first = line->head;
        account_for(edge, leader, first, train_send(&edge->port, line, until));
    }
    if ((was_sent || (queue->head && queue->tail == leader)) && train_follows(line, until) &&
        flows_freely(&edge->port, now) && link_is_plain(&edge->port.link))
        queue_sequels(edge, leader, until);
}

HOT_PATH static void arrive_together(struct event *event, picos now)
{
    struct edge *edge = CONTAINER_OF(event, struct edge, arrivals.event);
    struct port *port = &edge->port;
    struct frame_queue *line = &edge->arrivals.frames;
    picos until = last_safe_time(edge, now);
    for (;;) {
        struct frame *frame = frame_queue_pop(line);
        edge_arrive(edge, frame, now);
        if (train_follows(line, until) && now >= edge->symptoms.paused_until)
            take_sequels(edge, frame, now, until);
        picos next = line->head ? line->head->time : NEVER;
        bool flows = flows_freely(port, now);
        if (flows)
            send_before(port, MIN(next, until + 1));
        if (next > until || (!flows && event_is_pending(&port->wake) && port->wake.due <= next))
            break;
        now = next;
    }
    if (flows_freely(port, now) && port->waiting)
        event_arm(&port->wake, port->link.busy_until);
    else if (flows_freely(port, now) && event_is_pending(&port->wake))
        event_cancel(&port->wake);
    if (line->head)
        event_arm(event, line->head->time);
}

OUT_OF_LINE HOT_PATH static void deliver_train(struct edge *edge, struct frame *frame,
                                               struct frame_queue *line, picos until)
{
    struct edge_driver *driver = edge->driver;
    struct observed_packet leader = observed_packet_of(frame);
    bool is_plain = driver->deliver_train && (frame->flags & FRAME_OBSERVED) &&
                    !symptoms_find_lossy(&edge->symptoms, edge->symptoms.classes, &frame->headers);
    edge_deliver(edge, frame, frame->time);
    if (is_plain)
        observer_leave_train(edge->commons->observer, leader,
                             driver->deliver_train(driver, line, until));
}

/* An edge only passes frames on, so one event delivers all that fall due in the present run. */
HOT_PATH static void deliver_together(struct event *event, picos now)
{
    struct delay_line *line = CONTAINER_OF(event, struct delay_line, event);
    struct port *port = line->context;
    picos until = event->queue->until;
    do {
        struct frame *frame = frame_queue_pop(&line->frames);
        if (RARELY(frame->headers.layers & LAYER_PAUSE))
            port_hear_pause(port, frame, now);
        else if (train_follows(&line->frames, until))
            deliver_train(CONTAINER_OF(port, struct edge, port), frame, &line->frames, until);
        else
            edge_receive(port, frame, now);
    } while (line->frames.head && (now = line->frames.head->time) <= until);
    if (line->frames.head)
        event_arm(event, now);
}

void edge_run_ahead(struct edge *edge, struct port *far)
{
    /* Faults lose and reorder frames. */
    if (far->link.faults || edge->watcher || edge->port.credits || edge->sink || edge->stand_in ||
        edge->driver->invite)
        return;
    edge->far = far;
    edge->lookahead = link_lookahead(&far->link);
    edge->arrivals.event.handler = arrive_together;
    far->link.in_flight.event.handler = deliver_together;
}

void edge_keep_in_step(struct edge *edge)
{
    if (!edge->far)
        return;
    delay_line_keep_in_step(&edge->arrivals);
    delay_line_keep_in_step(&edge->far->link.in_flight);
    edge->far = NULL;
}
