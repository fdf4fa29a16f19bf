#include "dpdk/live_port.h"

#include "core/train.h"
#include "dpdk/mbuf_bytes.h"

void live_port_lose(struct live_port *port, struct rte_mbuf **slot, enum drop_reason reason)
{
    struct rte_mbuf *frame = *slot;
    /* No switch floods to a port that is down, so that is no loss. */
    bool flooded = port->deliveries[slot - port->outgoing].flooded;
    if (reason != DROP_PORT_DOWN || !flooded)
        edge_undelivered(port->edge, reason, frame->pkt_len, live_port_now(port));
    rte_pktmbuf_free(frame);
}

static void remove_first(struct live_port *port, unsigned count)
{
    unsigned left = port->outgoing_count - count;
    if (left && count) {
        memmove(port->outgoing, port->outgoing + count, left * sizeof(struct rte_mbuf *));
        memmove(port->deliveries, port->deliveries + count, left * sizeof(*port->deliveries));
    }
    port->outgoing_count = port->stuck = left;
}

OUT_OF_LINE void live_port_flush(struct live_port *port)
{
    unsigned done = 0;
    while (done < port->outgoing_count) {
        unsigned count = MIN(port->outgoing_count - done, BURST);
        unsigned taken = port->type->transmit(port, port->outgoing + done, count);
        done += taken;
        if (taken < count)
            break;
    }
    remove_first(port, done);
}

void live_port_expire(struct live_port *port, picos time, enum drop_reason reason)
{
    unsigned count = 0;
    while (count < port->outgoing_count && port->deliveries[count].due < time)
        live_port_lose(port, &port->outgoing[count++], reason);
    remove_first(port, count);
}

void live_port_discard(struct live_port *port)
{
    for (unsigned i = 0; i < port->outgoing_count; i++)
        mbuf_release(port->outgoing[i]);
    for (unsigned i = 0; i < port->incoming_count; i++)
        mbuf_release(port->incoming[i]);
    port->outgoing_count = port->stuck = port->incoming_count = 0;
}

void live_port_start_afresh(struct live_port *port)
{
    port->polled = port->emptied = port->last_stamp = 0;
    port->events_when_polled = 0;
    bool has_more = attachment_is_external(port->host->attach.kind);
    for (uint32_t taken = 0; has_more && taken <= port->ring; taken += BURST) {
        port->incoming_count = port->type->receive(port, port->incoming, port->arrivals, BURST);
        has_more = port->incoming_count == BURST;
        live_port_discard(port);
    }
    /* It collects the losses of the time between, which are no run's. */
    if (port->type->maintain)
        port->type->maintain(port);
    port->edge->port.link.drops = port->edge->port.refused = (struct drops){0};
    port->received = port->sent = port->unfinished_checksums = 0;
}

static inline void line_up(struct live_port *port, struct frame *frame, picos now)
{
    unsigned at = port->outgoing_count++;
    port->outgoing[at] = frame->handle;
    port->deliveries[at].due = now;
    port->deliveries[at].flooded = frame->destination == EVERY_HOST;
    frame_forget(port_pool(&port->edge->port), frame);
    if (RARELY(at - port->stuck == BURST - 1))
        live_port_flush(port);
}

OUT_OF_LINE static void deliver_with_care(struct live_port *port, struct frame *frame, picos now)
{
    struct frame_pool *pool = port_pool(&port->edge->port);
    bool full = port->outgoing_count == port->outgoing_limit;
    if (full || !frame_own_bytes(pool, frame)) {
        edge_undelivered(port->edge, full ? DROP_PORT_FULL : DROP_NO_MEMORY, frame->length, now);
        frame_free(pool, frame);
    } else {
        line_up(port, frame, now);
    }
}

HOT_PATH void live_port_deliver(struct edge_driver *driver, struct frame *frame, picos now)
{
    struct live_port *port = CONTAINER_OF(driver, struct live_port, driver);
    if (RARELY(port->outgoing_count == port->outgoing_limit || !frame->handle))
        deliver_with_care(port, frame, now);
    else
        line_up(port, frame, now);
}

uint32_t live_port_deliver_train(struct edge_driver *driver, struct frame_queue *line, picos until)
{
    struct live_port *port = CONTAINER_OF(driver, struct live_port, driver);
    size_t first = port->outgoing_count;
    size_t burst_end = port->stuck + BURST;
    size_t end = MIN(burst_end, port->outgoing_limit);
    size_t at = first;
    struct frame_pool *pool = port_pool(&port->edge->port);
    struct frame **freed = pool->free + pool->free_count;
    struct frame *frame = line->head;
    for (; at < end && frame && frame_is_sequel(frame) && frame->time <= until;
         frame = frame->next, at++) {
        port->outgoing[at] = frame->handle;
        port->deliveries[at].due = frame->time;
        port->deliveries[at].flooded = false;
        /* As frame_forget: a sequel has no trailer. */
        frame->handle = NULL;
        *freed++ = frame;
    }
    if (at == first)
        return 0;
    line->head = frame;
    pool->free_count += at - first;
    port->outgoing_count = (unsigned)at;
    if (at == burst_end)
        live_port_flush(port);
    return (uint32_t)(at - first);
}
