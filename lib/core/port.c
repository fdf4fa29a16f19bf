#include "core/port.h"

#include <string.h>

#include "core/link_credits.h"
#include "core/port_events.h"
#include "core/storm.h"

static unsigned held_priorities(const struct port *port, picos now)
{
    if (now >= port->held_until)
        return 0;
    if (now < port->shaped_until)
        return ALL_PRIORITIES;
    unsigned held = 0;
    for (unsigned paused = port->paused; paused;) {
        unsigned priority = take_lowest_bit(&paused);
        held |= (unsigned)(now < port->paused_until[priority]) << priority;
    }
    return held;
}

static picos first_resume(const struct port *port, unsigned priorities)
{
    picos first = NEVER;
    while (priorities) {
        picos until = port->paused_until[take_lowest_bit(&priorities)];
        first = MIN(first, until);
    }
    return MAX(first, port->shaped_until);
}

static void write_pause(struct port *port, struct headers *headers, picos now)
{
    struct pause pause = headers->pause = port->to_send;
    port->to_send = (struct pause){0};
    for (unsigned priorities = pause.priorities; priorities;) {
        unsigned priority = take_lowest_bit(&priorities);
        headers->causes[priority] = pause_trace_cause(port, priority, now);
    }
    bool stops = memcmp(pause.quanta, port->to_send.quanta, sizeof(pause.quanta)) != 0;
    port->xoff_frames += stops;
    port->xon_frames += !stops;
    port->last_xoff = stops ? now : port->last_xoff;
}

OUT_OF_LINE static struct frame *take_control_frame(struct port *port, picos now)
{
    struct headers headers = {.layers = LAYER_PAUSE, .source_mac = port->mac};
    if (port->to_send.priorities)
        write_pause(port, &headers, now);
    else
        link_credits_write(port->credits, &headers);
    port->has_control = link_credits_have_news(port->credits);
    struct frame *frame = frame_new(port_pool(port));
    if (!frame) {
        drops_count(&port->link.drops, DROP_NO_MEMORY, ETHERNET_MIN_BYTES, now);
        return NULL;
    }
    frame->length = ETHERNET_MIN_BYTES;
    frame->destination = EVERY_HOST;
    frame->headers = headers;
    return frame;
}

OUT_OF_LINE void port_meter(struct port *port, const struct frame *frame, picos now)
{
    if (port->credits)
        link_credits_spend(port->credits, frame, now);
    if (!port->is_shaped)
        return;
    picos shaped = pacer_take(&port->shaper, wire_bytes(frame->length));
    picos slowed = port->link.faults ? faults_slowed_time(port->link.faults, frame, now) : 0;
    port->shaped_until = now + MAX(shaped, slowed);
    port->held_until = MAX(port->held_until, port->shaped_until);
}

static void send_next(struct port *port, unsigned held, picos now)
{
    struct frame *frame = RARELY(port->has_control) ? take_control_frame(port, now) : NULL;
    if (frame)
        link_send(&port->link, frame, now);
    else
        port_send_next(port, held, now, port->owner->next);
}

OUT_OF_LINE void port_serve_with_care(struct port *port, picos now)
{
    unsigned held = held_priorities(port, now);
    if (now >= port->link.busy_until)
        send_next(port, held, now);
    if ((port->waiting & ~held) || port->has_control) {
        event_arm(&port->wake, port->link.busy_until);
    } else if (port->waiting) {
        picos resume = first_resume(port, port->waiting);
        event_arm(&port->wake, MAX(resume, port->link.busy_until));
    } else if (RARELY(event_is_pending(&port->wake))) {
        event_cancel(&port->wake);
    }
}

static void serve(struct event *event, picos now)
{
    port_serve_with_care(CONTAINER_OF(event, struct port, wake), now);
}

OUT_OF_LINE void port_send_pause(struct port *port, const struct pause *pause, picos now)
{
    for (unsigned priorities = pause->priorities; priorities;) {
        unsigned priority = take_lowest_bit(&priorities);
        port->to_send.quanta[priority] =
            storm_raging(port, priority, now) ? PAUSE_MAX_QUANTA : pause->quanta[priority];
    }
    port->to_send.priorities |= pause->priorities;
    port->has_control |= pause->priorities != 0;
    port_kick(port, now);
}

/* From an event of its own, since the port's owner may be in the middle of sending. */
OUT_OF_LINE void port_send_credits(struct port *port, picos now)
{
    port->has_control |= link_credits_have_news(port->credits);
    event_arm(&port->wake, MAX(now, port->link.busy_until));
}

void port_hold(struct port *port, unsigned priority, picos until, picos now)
{
    if (port->paused_until[priority] <= now)
        port->paused_since[priority] = now;
    port->paused_time[priority] += until - MAX(port->paused_until[priority], now);
    port->paused_until[priority] = until;
    port->paused |= 1U << priority;
    port->held_until = port->shaped_until;
    for (unsigned paused = port->paused; paused;) {
        picos each = port->paused_until[take_lowest_bit(&paused)];
        port->held_until = MAX(port->held_until, each);
    }
}

static void pause_until(struct port *port, unsigned priority, const struct pause_cause *cause,
                        picos until, picos now)
{
    pause_trace_hear(port, priority, cause, until, now);
    port_hold(port, priority, until, now);
}

static void obey_pause(void *context, struct frame *frame, picos now)
{
    struct port *port = context;
    const struct pause *pause = &frame->headers.pause;
    port->pauses_applied++;
    if (port->guard)
        port->guard->hear(port->guard, pause, now);
    for (unsigned priorities = pause->priorities & port->obeyed; priorities;) {
        unsigned priority = take_lowest_bit(&priorities);
        pause_until(port, priority, &frame->headers.causes[priority],
                    now + port_pause_length(port, pause->quanta[priority]), now);
    }
    frame_free(port_pool(port), frame);
    port_kick(port, now);
}

void port_ignore_pauses(struct port *port, unsigned priority, picos now)
{
    port->obeyed &= ~(1U << priority);
    pause_until(port, priority, NULL, now, now);
}

OUT_OF_LINE void port_hear_pause(struct port *port, struct frame *frame, picos now)
{
    if (frame->headers.layers & LAYER_CREDIT) {
        link_credits_hear(port->credits, frame, now);
        return;
    }
    struct frame *copy = port->owner->receives_pauses ? frame_clone(port_pool(port), frame) : NULL;
    frame->time = now + port->response_delay;
    delay_line_push(&port->pauses_heard, frame);
    if (copy)
        port->owner->receive(port, copy, now);
}

static void receive(void *context, struct frame *frame, picos now)
{
    struct port *port = context;
    if (RARELY(frame->headers.layers & LAYER_PAUSE))
        port_hear_pause(port, frame, now);
    else
        port->owner->receive(port, frame, now);
}

void port_init(struct port *port, const struct port_owner *owner, struct home home)
{
    *port = (struct port){.link.shard = home.shard};
    event_init(&port->wake, home.events, serve);
    port_change_owner(port, owner);
    delay_line_init(&port->pauses_heard, home.events, obey_pause, port);
}

void port_change_owner(struct port *port, const struct port_owner *owner)
{
    port->owner = owner;
    port->wake.handler = owner->serve ? owner->serve : serve;
}

void port_connect(struct port *from, struct port *to, int64_t rate, picos delay, picos *histogram)
{
    link_init(&from->link, rate, delay,
              (struct link_ends){from->link.shard, port_home(to), receive, to});
    if (to->owner->arrive)
        from->link.in_flight.event.handler = to->owner->arrive;
    from->queued.time_at = histogram;
    from->rate = rate;
}

void port_shape(struct port *port, int64_t rate)
{
    port->is_shaped = rate < port->link.rate;
    port->rate = MIN(rate, port->link.rate);
    port->shaper = pacer_at(port->rate);
}

void port_limit(struct port *port, int64_t rate)
{
    port->is_shaped = true;
    port->shaper = pacer_at(MIN(rate, port->rate));
}

picos port_paused_time(const struct port *port, unsigned priority, picos now)
{
    return port->paused_time[priority] - MAX(port->paused_until[priority] - now, 0);
}

picos port_longest_paused_time(const struct port *port, picos now)
{
    picos longest = 0;
    for (unsigned priority = 0; priority < PRIORITIES; priority++)
        longest = MAX(longest, port_paused_time(port, priority, now));
    return longest;
}
