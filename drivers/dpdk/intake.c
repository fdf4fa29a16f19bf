#include "dpdk/intake.h"

#include <unistd.h>

#include "dpdk/mbuf_bytes.h"

enum {
    /* Wall time. A longer gap than this may have left a backlog, which must be drained whole. */
    SHORT_GAP_NANOSECONDS = 50000,
    /* Time spent on events is no such gap; else one large batch would lead to the next. */
    NANOSECONDS_PER_EVENT = 500, /* and one for each byte, which the ports copy twice */
    SHORT_PASS_NANOSECONDS = 20000,
    BYTES_COPIED_IN_A_NANOSECOND = 2, /* at the least, from another core */
    LEAST_BURST_BYTES = 72000,
    MOST_BURST_BYTES = 270000,
};

/* The model has yet to catch up with what this port gave last time. */
static bool is_ahead_of_model(const struct live_port *port)
{
    return port->edge->expected >= MAX(port->ring, 4 * BURST);
}

static bool was_neglected(const struct intake *intake, const struct live_port *port, picos now)
{
    int64_t events = (int64_t)(intake->fidelity->events - port->events_when_polled);
    int64_t working = events * (NANOSECONDS_PER_EVENT + port->recent_length);
    return now - port->polled > wall_clock_span(intake->clock, SHORT_GAP_NANOSECONDS + working);
}

/* A burst passes through the second-level cache three times: ring, buffers and ring. */
uint32_t intake_burst_bytes(void)
{
    return (uint32_t)MIN(MAX(sysconf(_SC_LEVEL2_CACHE_SIZE) / 6, LEAST_BURST_BYTES),
                         MOST_BURST_BYTES);
}

static unsigned burst_of(const struct intake *intake, const struct live_port *port)
{
    return MIN(BURST, intake->burst_bytes / MAX(port->recent_length, 1));
}

/*
 * What would refill a standing queue, after all that its link has sent since the last poll. Unless
 * the port makes that up, a stall leaves the link idle while its host is being held back.
 */
static unsigned frames_owed(const struct live_port *port, picos now)
{
    const struct edge *edge = port->edge;
    if (port->polled < edge->port.held_until)
        return 0;
    int64_t sent = bytes_in_time(now - port->polled, edge->port.rate);
    int64_t room = edge->queue_limit - edge->port.queued.level + sent;
    int64_t frames = room / wire_bytes(port->recent_length) - edge->expected - port->incoming_count;
    return (unsigned)MIN(MAX(frames, 0), port->ring);
}

/* After a short gap one burst will do, and keeps the frames in the cache. */
static unsigned frames_to_take(const struct intake *intake, const struct live_port *port, picos now)
{
    if (is_ahead_of_model(port))
        return 0;
    bool neglected = was_neglected(intake, port, now);
    if (port->driver.can_push_back && port->edge->port.queued.level) {
        unsigned usual = edge_is_full(port->edge) ? 0 : burst_of(intake, port);
        return neglected ? MAX(frames_owed(port, now), usual) : usual;
    }
    bool whole = port->type->has_timestamps || neglected;
    return whole && !port->type->keeps_backlog ? port->ring : burst_of(intake, port);
}

/* Returns how many frames it took. */
static unsigned drain(const struct intake *intake, struct live_port *port, picos now,
                      unsigned wanted)
{
    unsigned before = port->incoming_count;
    unsigned burst = burst_of(intake, port);
    unsigned limit = MIN(before + wanted, 2 * port->ring);
    while (port->incoming_count < limit) {
        unsigned count = port->type->receive(port, port->incoming + port->incoming_count,
                                             port->arrivals + port->incoming_count, burst);
        port->incoming_count += count;
        if (count < burst) {
            port->emptied = now;
            break;
        }
    }
    return port->incoming_count - before;
}

OUT_OF_LINE static void refuse(struct edge *edge, struct rte_mbuf *mbuf, enum drop_reason reason,
                               picos time)
{
    edge_refuse(edge, reason, mbuf->pkt_len, time);
    rte_pktmbuf_free(mbuf);
}

/* Gives the edge all that was taken in, at the times in `arrivals`. */
static void accept_all(struct live_port *port)
{
    struct edge *edge = port->edge;
    struct frame_pool *pool = port_pool(&edge->port);
    struct rte_mbuf *const *incoming = port->incoming;
    const picos *times = port->arrivals;
    size_t count = port->incoming_count;
    uint32_t longest = port->max_frame;
    struct frame *first = NULL;
    struct frame **end = &first;
    for (size_t i = 0; i < count; i++) {
        struct rte_mbuf *mbuf = incoming[i];
        uint32_t length = mbuf->pkt_len;
        uint8_t *bytes = rte_pktmbuf_mtod(mbuf, uint8_t *);
        __builtin_prefetch(bytes);
        struct frame *frame = RARELY(length > longest) ? NULL : frame_new(pool);
        if (RARELY(!frame)) {
            refuse(edge, mbuf, length > longest ? DROP_OVERSIZE : DROP_NO_MEMORY, times[i]);
            continue;
        }
        frame->handle = mbuf;
        frame->bytes = bytes;
        frame->length = (uint16_t)length;
        frame->time = times[i];
        *end = frame;
        end = &frame->next;
    }
    *end = NULL;
    edge_accept_all(edge, first);
}

static void stamp_as_recorded(const struct intake *intake, struct live_port *port, picos earliest)
{
    int64_t real_now;
    picos now = wall_clock_now_and_real(intake->clock, &real_now);
    for (unsigned i = 0; i < port->incoming_count; i++) {
        /* The bounds also absorb a step of the real-time clock. */
        int64_t age = MIN(MAX(real_now - port->arrivals[i], 0), INT64_MAX / NANOSECOND / 2);
        picos arrival = now - wall_clock_span(intake->clock, age);
        port->arrivals[i] = earliest = MAX(earliest, arrival);
    }
    port->last_stamp = earliest;
}

static void stamp_evenly(const struct intake *intake, struct live_port *port, picos earliest,
                         picos now)
{
    unsigned count = port->incoming_count;
    picos step = (now - earliest) / count;
    picos time = now - step * count;
    /* Ports that all have a backlog would otherwise send in lockstep. */
    if (port->emptied != now)
        time -= step * (port - intake->ports) / intake->port_count;
    for (picos *at = port->arrivals, *end = at + count; at < end; at++)
        *at = time += step;
    port->last_stamp = now;

    /* Any of them may have waited the whole gap, and longer if we never empty the port. */
    struct fidelity *fidelity = intake->fidelity;
    fidelity_note(fidelity, port->polled, now, count);
    if (now - port->polled <= fidelity->limit && now - port->emptied > fidelity->limit)
        fidelity->late_events += count;
}

static void stamp(struct intake *intake, struct live_port *port, picos now, picos model_time)
{
    port->recent_length = MIN(port->incoming[0]->pkt_len, FRAME_MAX_BYTES);
    picos earliest = MAX(MAX(port->polled, port->last_stamp), model_time);
    if (port->type->has_timestamps)
        stamp_as_recorded(intake, port, earliest);
    else
        stamp_evenly(intake, port, earliest, now);
    accept_all(port);
    port->received += port->incoming_count;
    port->incoming_count = 0;
}

/*
 * If we were descheduled in the middle of a pass, there is no telling which ports were read before
 * the gap and which after. So a pass that took long is repeated, from a later time.
 */
static picos drain_all(struct intake *intake, picos now)
{
    for (;;) {
        int64_t bytes = 0;
        for (uint32_t i = 0; i < intake->port_count; i++) {
            struct live_port *port = &intake->ports[i];
            unsigned wanted = frames_to_take(intake, port, now);
            if (wanted)
                bytes +=
                    (int64_t)drain(intake, port, now, wanted) * stored_bytes(port->recent_length);
        }
        picos after = bytes ? wall_clock_now(intake->clock) : now;
        int64_t copying = MIN(bytes, intake->burst_bytes) / BYTES_COPIED_IN_A_NANOSECOND;
        picos short_pass = wall_clock_span(intake->clock, SHORT_PASS_NANOSECONDS + copying);
        if (after - now <= MAX(short_pass, (now - intake->previous) / 4))
            return now;
        now = after;
    }
}

picos intake_poll(struct intake *intake, picos now, picos model_time)
{
    now = drain_all(intake, now);
    intake->previous = now;
    picos horizon = now;
    for (uint32_t i = 0; i < intake->port_count; i++) {
        struct live_port *port = &intake->ports[i];
        if (is_ahead_of_model(port)) {
            horizon = MIN(horizon, MAX(port->polled, port->last_stamp));
            continue;
        }
        bool has_more = port->type->keeps_backlog && port->incoming_count && port->emptied != now;
        /* Frames that wait because the link is busy wait in the model's time, not ours. */
        if (port->edge->port.queued.level)
            port->emptied = now;
        if (port->incoming_count)
            stamp(intake, port, now, model_time);
        /* A port that cannot get a buffer loses no frame, and just looks empty. */
        if (port->emptied == now && port->driver.can_push_back &&
            mbuf_pool_is_low(port->pool, BURST))
            intake->fidelity->ran_out_of_buffers = true;
        port->polled = has_more ? MIN(port->last_stamp, now) : now;
        horizon = MIN(horizon, port->polled);
        port->events_when_polled = intake->fidelity->events;
    }
    return horizon;
}
