#include "core/link_credits.h"

/* As long as the longest pause, and renewed at half time, so that a stall looks the same. */
static picos hold_time(const struct port *port)
{
    return port_pause_length(port, PAUSE_MAX_QUANTA) + 4 * port->link.delay;
}

static void hold(struct link_credits *credits, unsigned priority, picos now)
{
    credits->exhausted |= 1U << priority;
    port_hold(credits->port, priority, now + hold_time(credits->port), now);
    if (!event_is_pending(&credits->query))
        event_arm(&credits->query, now + hold_time(credits->port) / 2);
}

static void query(struct event *event, picos now)
{
    struct link_credits *credits = CONTAINER_OF(event, struct link_credits, query);
    credits->to_query = credits->exhausted;
    for (unsigned priorities = credits->exhausted; priorities;)
        hold(credits, take_lowest_bit(&priorities), now);
    port_send_credits(credits->port, now);
}

void link_credits_spend(struct link_credits *credits, const struct frame *frame, picos now)
{
    unsigned priority = frame->priority;
    if (!(credits->out.priorities & 1U << priority))
        return;
    credits->sent[priority] += roundup(stored_bytes(frame->length), credits->out.cell);
    if (credits->limit[priority] - credits->sent[priority] < credits->out.largest)
        hold(credits, priority, now);
}

static void hear_limit(struct link_credits *credits, struct link_credit heard, picos now)
{
    int64_t *limit = &credits->limit[heard.priority];
    *limit = widen_total(heard.total, *limit);
    if (!(credits->exhausted & 1U << heard.priority) ||
        *limit - credits->sent[heard.priority] < credits->out.largest)
        return;
    credits->exhausted &= ~(1U << heard.priority);
    if (!credits->exhausted)
        event_cancel(&credits->query);
    port_hold(credits->port, heard.priority, now, now);
    port_kick(credits->port, now);
}

void link_credits_hear(struct link_credits *credits, struct frame *frame, picos now)
{
    struct link_credit heard = frame->headers.credit;
    frame_free(port_pool(credits->port), frame);
    if (!heard.is_query) {
        hear_limit(credits, heard, now);
        return;
    }
    /* What was sent and has not come never will. */
    credits->received[heard.priority] = widen_total(heard.total, credits->received[heard.priority]);
    credits->to_announce |= 1U << heard.priority;
    credits->queried(credits->port, heard.priority, now);
}

void link_credits_write(struct link_credits *credits, struct headers *headers)
{
    bool is_query = !credits->to_announce;
    unsigned priority = take_lowest_bit(is_query ? &credits->to_query : &credits->to_announce);
    int64_t total = is_query ? credits->sent[priority] : credits->announced[priority];
    headers->layers |= LAYER_CREDIT;
    headers->credit = (struct link_credit){(uint32_t)total, (uint8_t)priority, is_query};
    credits->frames_sent++;
}

/* Credit goes back a largest frame at a time, or at once to a sender that waits for it. */
bool link_credits_review(struct link_credits *credits, unsigned priority, int64_t held, picos now)
{
    int64_t largest = credits->in.largest;
    int64_t received = credits->received[priority];
    int64_t limit = received + credits->in.window - held;
    int64_t *announced = &credits->announced[priority];
    bool frees_sender = *announced - received < largest && limit - received >= largest;
    if (frees_sender || limit - *announced >= largest || (credits->to_announce & 1U << priority)) {
        *announced = limit;
        credits->to_announce |= 1U << priority;
        port_send_credits(credits->port, now);
    }
    return *announced - received < largest;
}

bool link_credits_start(struct link_credits *credits, struct port *port)
{
    credits->port = port;
    port->credits = credits;
    for (unsigned priority = 0; priority < PRIORITIES; priority++) {
        credits->limit[priority] = credits->out.window;
        credits->announced[priority] = credits->in.window;
    }
    event_init(&credits->query, port_events(port), query);
    return event_queue_reserve(port_events(port));
}
