#include "workload/flow.h"

#include "workload/message.h"

static int64_t message_count(const struct flow *flow)
{
    return howmany(flow->spec->bytes, flow->spec->item->flow.message);
}

static struct work *post(struct stripe *stripe)
{
    const struct flow *flow = stripe->flow;
    const struct flow_settings *settings = &flow->spec->item->flow;
    int64_t offset = stripe->posted_messages * settings->message;
    if (!flow->has_started || offset >= flow->spec->bytes ||
        stripe->posted_messages - flow->completed_messages >= settings->depth ||
        (settings->period && stripe->posted_messages >= flow->due_messages) ||
        stripe->requester->state != QP_READY_TO_SEND)
        return NULL;
    int64_t length = MIN(flow->spec->bytes - offset, settings->message);
    struct work *work = message_new(stripe->requester, stripe_part_of(stripe, length));
    if (!work)
        return NULL;
    work->kind = (enum work_kind)settings->op;
    work->remote_address =
        (uint64_t)(offset + (stripe - flow->stripes) * howmany(length, flow->stripe_count));
    work->remote_key = flow_host_of(flow_pulls(flow) ? &stripe->source : &stripe->sink)->region.key;
    stripe->posted_messages++;
    return work;
}

void flow_ring(struct flow *flow, picos now)
{
    struct nic *nic = flow->stripes->requester->nic;
    nic_enter(nic);
    for (uint32_t i = 0; i < flow->stripe_count; i++)
        qp_ring(flow->stripes[i].requester, now);
    nic_leave(nic, now);
}

struct stripe *flow_hindmost(const struct flow *flow)
{
    struct stripe *last = flow->stripes;
    for (uint32_t i = 1; i < flow->stripe_count; i++)
        if (flow->stripes[i].completed_messages < last->completed_messages)
            last = &flow->stripes[i];
    return last;
}

/* After an error, each message that is flushed comes here. */
void flow_end(struct flow *flow, picos now)
{
    if (flow->watcher && flow->ended == NEVER)
        flow->watcher->ended(flow->watcher, flow->error == WORK_OK, now);
    flow->ended = now;
}

/* No message can be whole any more, so the other stripes stop too. */
static void fail(struct stripe *stripe, enum work_status status, picos now)
{
    struct flow *flow = stripe->flow;
    bool is_first = flow->error == WORK_OK;
    if (is_first || flow->error == WORK_FLUSHED)
        flow->error = status;
    for (uint32_t i = 0; is_first && i < flow->stripe_count; i++)
        if (&flow->stripes[i] != stripe)
            qp_move(flow->stripes[i].requester, QP_ERROR, now);
    flow_end(flow, now);
}

static void complete(struct stripe *stripe, struct work *work, picos now)
{
    struct flow *flow = stripe->flow;
    enum work_status status = work->status;
    message_recycle(stripe->requester, work);
    if (status != WORK_OK) {
        fail(stripe, status, now);
        return;
    }
    stripe->completed_messages++;
    if (flow_hindmost(flow)->completed_messages == flow->completed_messages)
        return;
    if (++flow->completed_messages == message_count(flow))
        flow_end(flow, now);
    else
        flow_ring(flow, now);
}

static struct work *source_posts(struct qp *qp)
{
    return post(CONTAINER_OF(qp, struct stripe, source));
}

static struct work *sink_posts(struct qp *qp)
{
    return post(CONTAINER_OF(qp, struct stripe, sink));
}

static void source_completes(struct qp *qp, struct work *work, picos now)
{
    complete(CONTAINER_OF(qp, struct stripe, source), work, now);
}

static void sink_completes(struct qp *qp, struct work *work, picos now)
{
    complete(CONTAINER_OF(qp, struct stripe, sink), work, now);
}

static void receive_completes(struct qp *qp, struct work *work, picos now)
{
    (void)now;
    message_recycle(qp, work);
}

static const struct qp_owner pushing = {source_posts, message_none, source_completes};
static const struct qp_owner pulling = {sink_posts, message_none, sink_completes};
static const struct qp_owner passive = {message_none, message_new_receive, receive_completes};

bool flow_ready_qp(struct qp *qp, picos now)
{
    return qp_move(qp, QP_INIT, now) && qp_move(qp, QP_READY_TO_RECEIVE, now) &&
           qp_move(qp, QP_READY_TO_SEND, now);
}

static bool connect_to(struct qp *qp, const struct qp *peer, struct path path)
{
    const struct nic_settings *ours = qp->nic->settings;
    const struct nic_settings *theirs = peer->nic->settings;
    qp->settings.access = ACCESS_ALL;
    qp->settings.reads_out = (uint8_t)MIN(ours->reads, theirs->reads);
    qp->settings.path = path;
    qp->settings.remote_qp = peer->number;
    qp->settings.mtu = (uint32_t)MIN(nic_payload(ours), nic_payload(theirs));
    qp->settings.takes_any_mtu = true;
    qp->settings.recovery = recovery_between(ours->recovery, theirs->recovery);
    qp->settings.has_credits = ours->credits.enabled && theirs->credits.enabled;
    return flow_ready_qp(qp, 0);
}

static void beat(struct event *event, picos now)
{
    struct flow *flow = CONTAINER_OF(event, struct flow, beat);
    flow->due_messages++;
    event_arm(event, now + MIN(flow->spec->item->flow.period, NEVER - 1 - now));
    flow_ring(flow, now);
}

static bool start_beat(struct flow *flow, struct event_queue *events)
{
    event_init(&flow->beat, events, beat);
    if (!event_queue_reserve(events))
        return false;
    event_arm(&flow->beat, 0);
    return true;
}

static bool add_stripe(struct flow *flow, struct flow_host *source, struct flow_host *sink)
{
    const struct flow_spec *spec = flow->spec;
    const struct marking *marking =
        spec->storage ? &spec->item->storage_marking : &spec->item->marking;
    int64_t dscp = source->nic->settings->dscp;
    struct stripe *stripe = &flow->stripes[flow->stripe_count];
    *stripe = (struct stripe){.flow = flow,
                              .requester = flow_pulls(flow) ? &stripe->sink : &stripe->source};
    if (!qp_create(&stripe->source, source->nic, QP_RC, flow_pulls(flow) ? &passive : &pushing,
                   &source->domain))
        return false;
    if (!qp_create(&stripe->sink, sink->nic, QP_RC, flow_pulls(flow) ? &pulling : &passive,
                   &sink->domain)) {
        qp_destroy(&stripe->source);
        return false;
    }
    flow->stripe_count++;
    if (spec->item->flow.deadline && !spec->storage)
        stripe->requester->settings.deadline = spec->item->flow.deadline;
    if (spec->item->flow.rate != UNLIMITED)
        stripe->source.settings.rate = spec->item->flow.rate / spec->item->flow.queue_pairs;
    return connect_to(&stripe->source, &stripe->sink,
                      marking_path(marking, dscp, spec->from, spec->to, sink->nic->port.mac)) &&
           connect_to(&stripe->sink, &stripe->source,
                      marking_path(marking, dscp, spec->to, spec->from, source->nic->port.mac));
}

bool flow_connect(struct flow *flow, const struct flow_spec *spec, struct stripe *stripes,
                  struct flow_host *source, struct flow_host *sink)
{
    *flow = (struct flow){.spec = spec, .stripes = stripes, .start = NEVER, .ended = NEVER};
    bool is_connected = true;
    while (is_connected && flow->stripe_count < spec->item->flow.queue_pairs)
        is_connected = add_stripe(flow, source, sink);
    if (is_connected &&
        (!spec->item->flow.period || start_beat(flow, port_events(&source->nic->port))))
        return true;
    flow_disconnect(flow);
    return false;
}

void flow_disconnect(struct flow *flow)
{
    for (uint32_t i = 0; i < flow->stripe_count; i++) {
        qp_destroy(&flow->stripes[i].source);
        qp_destroy(&flow->stripes[i].sink);
    }
}

struct flow *flow_take_due(struct start_list *list, picos time)
{
    struct start_ticket *ticket = start_list_take(list, time);
    if (!ticket)
        return NULL;
    struct flow *flow = CONTAINER_OF(ticket, struct flow, ticket);
    flow->has_started = true;
    return flow;
}

static void launch(struct event *event, picos now)
{
    struct flow_host *host = CONTAINER_OF(event, struct flow_host, launch);
    nic_enter(host->nic);
    for (struct flow *flow; (flow = flow_take_due(&host->waiting, now));)
        flow_ring(flow, now);
    if (host->waiting.first)
        event_arm(event, start_list_next(&host->waiting));
    nic_leave(host->nic, now);
}

void flow_schedule(struct flow *flow)
{
    if (flow->transfer) {
        transfer_schedule(flow->transfer, flow->spec->bytes);
        return;
    }
    struct flow_host *host = flow_host_of(flow->stripes->requester);
    for (uint32_t i = 0; flow->spec->item->flow.deadline && i < flow->stripe_count; i++)
        flow->stripes[i].requester->settings.epoch = flow->start;
    start_list_add(&host->waiting, &flow->ticket, flow->start);
    event_arm(&host->launch, start_list_next(&host->waiting));
}

bool flow_host_init(struct flow_host *host, struct nic *nic)
{
    struct event_queue *events = port_events(&nic->port);
    *host = (struct flow_host){
        .nic = nic,
        .region = {.domain = &host->domain, .length = UINT64_MAX, .access = ACCESS_ALL}};
    event_init(&host->launch, events, launch);
    return event_queue_reserve(events) && region_register(&nic->regions, &host->region);
}

void flow_host_release(struct flow_host *host)
{
    arena_release(&host->arena);
}

static int64_t on_the_wire(const struct stripe *stripe, int64_t payload)
{
    return qp_wire_bytes(&stripe->source, (enum work_kind)stripe->flow->spec->item->flow.op,
                         (uint32_t)payload);
}

int64_t stripe_wire_bytes(const struct stripe *stripe)
{
    int64_t bytes = flow_bytes(stripe->flow);
    int64_t message = stripe->flow->spec->item->flow.message;
    return bytes / message * on_the_wire(stripe, stripe_part_of(stripe, message)) +
           (bytes % message ? on_the_wire(stripe, stripe_part_of(stripe, bytes % message)) : 0);
}

int64_t flow_wire_bytes(const struct flow *flow)
{
    int64_t bytes = flow->transfer ? flow->spec->bytes : 0;
    for (uint32_t i = 0; i < flow->stripe_count; i++)
        bytes += stripe_wire_bytes(&flow->stripes[i]);
    return bytes;
}

int64_t flow_packet_bytes(const struct flow *flow)
{
    const struct stripe *first = flow->stripes;
    int64_t part = stripe_part_of(first, MIN(flow->spec->bytes, flow->spec->item->flow.message));
    return on_the_wire(first, MIN(part, first->source.settings.mtu));
}
