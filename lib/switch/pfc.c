#include "switch/pfc.h"

#include "core/link_credits.h"
#include "switch/blame.h"
#include "switch/watchdog.h"

picos pfc_pause_time(const struct pfc_settings *settings, int64_t rate)
{
    return time_of_bytes(settings->quanta * PAUSE_QUANTUM_BYTES, rate);
}

picos pfc_refresh_time(const struct pfc_settings *settings, int64_t rate)
{
    picos wanted =
        settings->refresh == AUTOMATIC ? pfc_pause_time(settings, rate) / 2 : settings->refresh;
    /* Any faster, and pauses would leave no room on the link for anything else. */
    picos shortest = 2 * time_of_bytes(wire_bytes(ETHERNET_MIN_BYTES), rate);
    return MAX(wanted, shortest);
}

int64_t pfc_xon_offset(const struct switch_settings *settings)
{
    int64_t largest = roundup(stored_bytes((uint32_t)settings->max_frame), settings->buffer.cell);
    return settings->pfc.xon_offset == AUTOMATIC ? 2 * largest : settings->pfc.xon_offset;
}

OUT_OF_LINE static void decide(struct switch_port *ingress, unsigned priorities, int64_t quanta,
                               picos now)
{
    struct switch_node *node = ingress->node;
    struct frame *order = frame_new(&node->shard->pool);
    if (!order) {
        drops_count(&ingress->port.link.drops, DROP_NO_MEMORY, ETHERNET_MIN_BYTES, now);
        return;
    }
    order->out_port = ingress->index;
    order->time = now + node->settings->pfc.assert_delay;
    order->headers.pause = pause_for(priorities, (uint16_t)quanta);
    delay_line_push(&node->pauses_decided, order);
}

static void assert_pause(void *context, struct frame *order, picos now)
{
    struct switch_node *node = context;
    port_send_pause(&node->ports[order->out_port].port, &order->headers.pause, now);
    frame_free(&node->shard->pool, order);
}

OUT_OF_LINE static void send_xoff(struct switch_port *ingress, picos now)
{
    const struct pfc_settings *settings = &ingress->settings->pfc;
    for (unsigned priorities = ingress->pausing; priorities;)
        blame_pause(ingress, take_lowest_bit(&priorities), now);
    decide(ingress, ingress->pausing, settings->quanta, now);
    picos interval = pfc_refresh_time(settings, ingress->port.link.rate);
    if (interval != NEVER)
        event_arm(&ingress->refresh, now + interval);
}

void pfc_stop(struct switch_port *ingress, unsigned priority, picos now)
{
    if (ingress->pausing & 1U << priority)
        return;
    ingress->pausing |= 1U << priority;
    ingress->stopped_at[priority] = now;
    send_xoff(ingress, now);
}

OUT_OF_LINE static void review_credit(struct switch_port *ingress, unsigned priority, picos now)
{
    const struct priority_group *group = &ingress->groups[priority];
    unsigned bit = 1U << priority;
    if (!(ingress->pausing & bit))
        ingress->stopped_at[priority] = now;
    ingress->pausing &= ~bit;
    if (link_credits_review(ingress->port.credits, priority, group->used + group->headroom_used,
                            now))
        ingress->pausing |= bit;
}

OUT_OF_LINE void pfc_count_arrival(struct switch_port *ingress, unsigned priority, int64_t charge,
                                   picos now)
{
    ingress->port.credits->received[priority] += charge;
    review_credit(ingress, priority, now);
}

void pfc_answer_query(struct port *port, unsigned priority, picos now)
{
    review_credit(CONTAINER_OF(port, struct switch_port, port), priority, now);
}

static void resume(struct switch_port *ingress, unsigned priorities, picos now)
{
    if (!priorities)
        return;
    ingress->pausing &= ~priorities;
    decide(ingress, priorities, 0, now);
    if (!ingress->pausing)
        event_cancel(&ingress->refresh);
}

void pfc_review(struct switch_port *ingress, unsigned priorities, picos now)
{
    while (RARELY(ingress->credited) && priorities)
        review_credit(ingress, take_lowest_bit(&priorities), now);
    const struct switch_node *node = ingress->node;
    unsigned resumed = 0;
    while (priorities) {
        unsigned priority = take_lowest_bit(&priorities);
        if (buffer_may_resume(&node->buffer, &ingress->groups[priority], ingress->xon_offset))
            resumed |= 1U << priority;
    }
    resume(ingress, resumed, now);
}

static void refresh(struct event *event, picos now)
{
    struct switch_port *ingress = CONTAINER_OF(event, struct switch_port, refresh);
    /* Others' frames have left the pool since, which raises this group's threshold too. */
    pfc_review(ingress, ingress->pausing, now);
    if (ingress->pausing)
        send_xoff(ingress, now);
}

void pfc_init(struct switch_node *node)
{
    struct event_queue *events = node->pipeline.event.queue;
    delay_line_init(&node->pauses_decided, events, assert_pause, node);
    for (uint32_t i = 0; i < node->port_count; i++) {
        struct switch_port *port = &node->ports[i];
        event_init(&port->refresh, events, refresh);
        port->xon_offset = pfc_xon_offset(port->settings);
        port->port.obeyed = port->lossless;
        port->port.response_delay = port->settings->pfc.response_delay;
    }
}

void pfc_take_settings(struct switch_port *port, picos now)
{
    if (port->settings->pfc.mode == CONTROL_BY_CREDITS)
        return;
    port->xon_offset = pfc_xon_offset(port->settings);
    resume(port, port->pausing & ~port->lossless, now);
    pfc_review(port, port->pausing, now);
    if (watchdog_of(port))
        watchdog_release_lossy(port, now);
    for (unsigned lossy = port->port.obeyed & ~port->lossless; lossy;)
        port_ignore_pauses(&port->port, take_lowest_bit(&lossy), now);
    port->port.obeyed |= port->lossless & ~port->stormed;
    port_kick(&port->port, now);
}
