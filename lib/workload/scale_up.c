#include "workload/scale_up.h"

#include <math.h>

#include "workload/conduit.h"

/* Shares that differ by less than this factor are one share, but for rounding. */
#define SAME_SHARE (1 + 1e-9)

static double left_at(const struct scale_up_transfer *transfer, picos now)
{
    return transfer->left - transfer->rate * (double)(now - transfer->domain->changed);
}

static picos end_of(const struct scale_up_transfer *transfer)
{
    double time = MIN(transfer->left / transfer->rate, (double)TIME_END);
    return time_after(transfer->domain->changed, llround(time));
}

static double most_it_could_have(const struct scale_up_transfer *transfer)
{
    double limit = (double)transfer->flow->spec->item->flow.rate / 8 / (double)SECOND;
    return MIN(limit, MIN(transfer->out->spare / transfer->out->claims,
                          transfer->in->spare / transfer->in->claims));
}

/* Gives those that can have least their share, and returns the others. */
static struct scale_up_transfer *settle_the_poorest(struct scale_up_transfer *unsettled)
{
    double least = INFINITY;
    for (struct scale_up_transfer *each = unsettled; each; each = each->next_unsettled) {
        each->rate = most_it_could_have(each);
        least = MIN(least, each->rate);
    }
    for (struct scale_up_transfer **place = &unsettled; *place;) {
        struct scale_up_transfer *each = *place;
        if (each->rate > least * SAME_SHARE) {
            place = &each->next_unsettled;
            continue;
        }
        each->out->spare -= each->rate;
        each->in->spare -= each->rate;
        each->out->claims--;
        each->in->claims--;
        *place = each->next_unsettled;
    }
    return unsettled;
}

static void share_out(struct scale_up_domain *domain)
{
    for (struct scale_up_transfer *each = domain->moving; each; each = each->next) {
        each->next_unsettled = each->next;
        each->out->spare = each->in->spare = domain->bandwidth;
        each->out->claims++;
        each->in->claims++;
    }
    for (struct scale_up_transfer *unsettled = domain->moving; unsettled;)
        unsettled = settle_the_poorest(unsettled);
}

static picos next_start(const struct scale_up_domain *domain)
{
    picos start = start_list_next(&domain->waiting);
    return start == NEVER ? NEVER : time_after(start, domain->latency);
}

static void await_change(struct scale_up_domain *domain)
{
    domain->next_change = MIN(domain->next_change, next_start(domain));
    if (domain->next_change != NEVER && !domain->is_changing)
        event_arm(&domain->change, domain->next_change);
}

/* Returns those that are through, linked by `next`. */
static struct scale_up_transfer *move_on(struct scale_up_domain *domain, picos now)
{
    struct scale_up_transfer *through = NULL;
    for (struct scale_up_transfer **place = &domain->moving; *place;) {
        struct scale_up_transfer *each = *place;
        if (each->end > now) {
            each->left = left_at(each, now);
            place = &each->next;
            continue;
        }
        each->left = each->rate = 0;
        *place = each->next;
        each->next = through;
        through = each;
    }
    domain->changed = now;
    return through;
}

static void change(struct event *event, picos now)
{
    struct scale_up_domain *domain = CONTAINER_OF(event, struct scale_up_domain, change);
    domain->is_changing = true;
    for (struct scale_up_transfer *each = move_on(domain, now); each; each = each->next) {
        if (each->flow->conduit)
            conduit_note_crossing(each->flow->conduit, now);
        else
            flow_end(each->flow, now);
    }
    domain->is_changing = false;
    while (next_start(domain) <= now) {
        struct scale_up_transfer *transfer = flow_take_due(&domain->waiting, NEVER)->transfer;
        transfer->next = domain->moving;
        domain->moving = transfer;
    }
    share_out(domain);
    domain->next_change = NEVER;
    for (struct scale_up_transfer *each = domain->moving; each; each = each->next) {
        each->end = end_of(each);
        domain->next_change = MIN(domain->next_change, each->end);
    }
    await_change(domain);
}

void scale_up_init(struct scale_up_domain *domain, struct event_queue *events, int64_t bandwidth,
                   picos latency, const picos *present)
{
    *domain = (struct scale_up_domain){.bandwidth = (double)bandwidth / (double)SECOND,
                                       .latency = latency,
                                       .next_change = NEVER,
                                       .present = present};
    event_init(&domain->change, events, change);
}

void transfer_schedule(struct scale_up_transfer *transfer, int64_t bytes)
{
    transfer->asked += bytes;
    transfer->left = (double)bytes;
    start_list_add(&transfer->domain->waiting, &transfer->flow->ticket, transfer->flow->start);
    await_change(transfer->domain);
}

void transfer_cancel(struct scale_up_transfer *transfer, picos now)
{
    struct scale_up_domain *domain = transfer->domain;
    struct scale_up_transfer **place = &domain->moving;
    while (*place && *place != transfer)
        place = &(*place)->next;
    if (*place)
        *place = transfer->next;
    else
        start_list_remove(&domain->waiting, &transfer->flow->ticket);
    transfer->asked -= llround(MAX(left_at(transfer, now), 0));
    transfer->left = transfer->rate = 0;
    domain->next_change = now;
    await_change(domain);
}

int64_t transfer_delivered(const struct scale_up_transfer *transfer)
{
    const struct scale_up_domain *domain = transfer->domain;
    double left = left_at(transfer, MAX(*domain->present, domain->changed));
    return transfer->asked - llround(MAX(left, 0));
}
