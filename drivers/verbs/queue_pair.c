/* A program's queue pair: its life, its doorbell and its events. */
#include <errno.h>

#include "verbs/objects.h"

/* So that an atomic WRITE's value always fits. */
#define LEAST_INLINE_BYTES sizeof(struct rxe_sge)

void queue_pair_look(struct queue_pair *pair)
{
    const struct shared_queue *sends = &pair->sends;
    const struct shared_queue *receives = &pair->receives.queue;
    uint32_t producer = shared_queue_producer(sends);
    /* An index that has gone back would have us take entries that are still under way. */
    if (((producer - sends->index) & sends->mask) >= ((pair->taken - sends->index) & sends->mask))
        pair->rung_to = producer;
    pair->receives_to_flush = receives->shared ? receives->mask : 0;
}

void queue_pair_review(struct queue_pair *pair)
{
    struct context *context = pair->object.context;
    enum qp_state state = pair->qp.state;
    context->shared.doorbells->takes_sends[pair->object.handle] = state >= QP_READY_TO_SEND;
    if (state == QP_RESET) {
        event_cancel(&pair->doorbell);
        pair->taken = pair->rung_to = shared_queue_producer(&pair->sends);
        pair->waits_to_bind = false;
        shared_queue_consume_to(&pair->sends, pair->taken);
        if (pair->receives.queue.shared)
            shared_queue_consume_to(&pair->receives.queue,
                                    shared_queue_producer(&pair->receives.queue));
    } else if (state == QP_ERROR && pair->reviewed_state != QP_ERROR) {
        context->has_failed_pairs = true;
        if (pair->shared_receives)
            object_announce(&pair->object, IBV_EVENT_QP_LAST_WQE_REACHED);
    }
    pair->reviewed_state = state;
}

static void ring(struct event *doorbell, picos now)
{
    qp_ring(&CONTAINER_OF(doorbell, struct queue_pair, doorbell)->qp, now);
}

static void complete(struct qp *qp, struct work *work, picos now)
{
    struct posted *posted = CONTAINER_OF(work, struct posted, work);
    if (work->is_receive)
        receives_complete(pair_of(qp), posted);
    else
        sends_complete(pair_of(qp), posted, now);
    free(posted);
}

static void abandon(struct qp *qp, struct work *work)
{
    (void)qp;
    free(CONTAINER_OF(work, struct posted, work));
}

static void hear(struct qp *qp, enum qp_event event, picos now)
{
    struct queue_pair *pair = pair_of(qp);
    (void)now;
    if (event == QP_ESTABLISHED)
        object_announce(&pair->object, IBV_EVENT_COMM_EST);
    else if (event == QP_DRAINED && pair->announces_drain)
        object_announce(&pair->object, IBV_EVENT_SQ_DRAINED);
    else if (event == QP_ACCESS_VIOLATED)
        object_announce(&pair->object, IBV_EVENT_QP_ACCESS_ERR);
    else if (event == QP_REQUEST_INVALID)
        object_announce(&pair->object, IBV_EVENT_QP_REQ_ERR);
    if (qp->state == QP_ERROR)
        queue_pair_review(pair);
}

static bool create_queues(struct queue_pair *pair, const struct ib_uverbs_create_qp *asked)
{
    struct context *context = pair->object.context;
    struct ib_uverbs_query_qp_resp *attributes = &pair->attributes;
    size_t room =
        MAX(asked->max_send_sge * sizeof(struct rxe_sge),
            MAX(roundup(asked->max_inline_data, sizeof(struct rxe_sge)), LEAST_INLINE_BYTES));
    if (!shared_queue_create(&pair->sends, &context->shared, asked->max_send_wr,
                             sizeof(struct rxe_send_wqe) + room) ||
        (!asked->is_srq &&
         !receive_queue_create(&pair->receives, context, asked->max_recv_wr, asked->max_recv_sge)))
        return false;
    attributes->max_send_wr = pair->sends.mask;
    attributes->max_recv_wr = pair->receives.queue.mask;
    attributes->max_send_sge = (uint32_t)(room / sizeof(struct rxe_sge));
    attributes->max_recv_sge = pair->receives.most_segments;
    attributes->max_inline_data = (uint32_t)room;
    attributes->sq_sig_all = asked->sq_sig_all;
    return true;
}

static void destroy_queues(struct queue_pair *pair)
{
    event_retire(&pair->doorbell);
    shared_queue_destroy(&pair->sends, &pair->object.context->shared);
    shared_queue_destroy(&pair->receives.queue, &pair->object.context->shared);
}

static void count_as_user(struct queue_pair *pair, int change)
{
    pair->domain->object.users += change;
    pair->send_completions->object.users += change;
    pair->receive_completions->object.users += change;
    if (pair->shared_receives)
        pair->shared_receives->object.users += change;
}

static bool is_within_limits(const struct ib_uverbs_create_qp *asked)
{
    return asked->max_send_wr <= MOST_WORK_REQUESTS && asked->max_send_sge <= WORK_MOST_SEGMENTS &&
           asked->max_inline_data <= MOST_INLINE_BYTES &&
           (asked->is_srq || (asked->max_recv_wr <= MOST_WORK_REQUESTS &&
                              asked->max_recv_sge <= WORK_MOST_SEGMENTS));
}

static int set_up(struct queue_pair *pair, const struct ib_uverbs_create_qp *asked)
{
    static const struct qp_owner owner = {sends_next, receives_next, complete, hear, abandon};
    static const enum qp_type types[] = {
        [IBV_QPT_RC] = QP_RC, [IBV_QPT_UC] = QP_UC, [IBV_QPT_UD] = QP_UD};
    struct context *context = pair->object.context;
    struct nic *nic = context->device->nic;
    event_init(&pair->doorbell, port_events(&nic->port), ring);
    pair->object.user_handle = asked->user_handle;
    pair->domain = object_find(context, DOMAINS, asked->pd_handle);
    pair->send_completions = object_find(context, COMPLETION_QUEUES, asked->send_cq_handle);
    pair->receive_completions = object_find(context, COMPLETION_QUEUES, asked->recv_cq_handle);
    if (asked->is_srq)
        pair->shared_receives = object_find(context, SHARED_RECEIVE_QUEUES, asked->srq_handle);
    if (!pair->domain || !pair->send_completions || !pair->receive_completions ||
        (asked->is_srq && !pair->shared_receives) || !is_within_limits(asked))
        return EINVAL;
    if (asked->qp_type < IBV_QPT_RC || asked->qp_type > IBV_QPT_UD)
        return EOPNOTSUPP;
    return create_queues(pair, asked) &&
                   qp_create(&pair->qp, nic, types[asked->qp_type], &owner, &pair->domain->domain)
               ? 0
               : ENOMEM;
}

static int create(struct context *context, struct call *call,
                  const struct ib_uverbs_create_qp *asked)
{
    struct queue_pair *pair = object_create(context, QUEUE_PAIRS, sizeof(*pair));
    if (!pair)
        return ENOMEM;
    int error = set_up(pair, asked);
    if (error) {
        destroy_queues(pair);
        object_free(&pair->object, QUEUE_PAIRS);
        return error;
    }
    count_as_user(pair, 1);
    queue_pair_look(pair);
    const struct ib_uverbs_query_qp_resp *given = &pair->attributes;
    *(struct ib_uverbs_create_qp_resp *)call->results = (struct ib_uverbs_create_qp_resp){
        pair->object.handle, pair->qp.number,     given->max_send_wr,    given->max_recv_wr,
        given->max_send_sge, given->max_recv_sge, given->max_inline_data};
    *(struct rxe_create_qp_resp *)call->provider_results =
        (struct rxe_create_qp_resp){pair->receives.queue.place, pair->sends.place};
    return 0;
}

int create_queue_pair(struct context *context, struct call *call)
{
    return create(context, call, call->arguments);
}

int create_queue_pair_extended(struct context *context, struct call *call)
{
    const struct ib_uverbs_ex_create_qp *asked = call->arguments;
    struct ib_uverbs_ex_create_qp_resp *results = call->results;
    /* It begins as the plain one goes on after its `response`. */
    const char *plain = (const char *)asked - offsetof(struct ib_uverbs_create_qp, user_handle);
    results->response_length = sizeof(*results);
    return asked->comp_mask || asked->create_flags ? EOPNOTSUPP
                                                   : create(context, call, (const void *)plain);
}

int query_queue_pair(struct context *context, struct call *call)
{
    const struct ib_uverbs_query_qp *asked = call->arguments;
    struct ib_uverbs_query_qp_resp *results = call->results;
    const struct queue_pair *pair = object_find(context, QUEUE_PAIRS, asked->qp_handle);
    if (!pair)
        return EINVAL;
    *results = pair->attributes;
    results->qp_state = results->cur_qp_state = (uint8_t)pair->qp.state;
    results->sq_draining = pair->qp.state == QP_DRAINING && pair->sends.index != pair->taken;
    return 0;
}

void release_queue_pair(struct object *object, picos now)
{
    struct queue_pair *pair = CONTAINER_OF(object, struct queue_pair, object);
    (void)now;
    object->context->shared.doorbells->takes_sends[object->handle] = false;
    multicast_leave(&pair->qp, NULL, false);
    qp_destroy(&pair->qp);
    destroy_queues(pair);
    count_as_user(pair, -1);
}

int destroy_queue_pair(struct context *context, struct call *call)
{
    const struct ib_uverbs_destroy_qp *asked = call->arguments;
    struct ib_uverbs_destroy_qp_resp *results = call->results;
    struct queue_pair *pair = object_find(context, QUEUE_PAIRS, asked->qp_handle);
    if (!pair || pair->groups)
        return pair ? EBUSY : EINVAL;
    results->events_reported = object_withdraw_events(&pair->object);
    return object_destroy(context, QUEUE_PAIRS, asked->qp_handle, call->now);
}

/* Detaching has the same arguments. */
static int change_membership(struct context *context, const struct ib_uverbs_attach_mcast *asked,
                             bool joins)
{
    struct queue_pair *pair = object_find(context, QUEUE_PAIRS, asked->qp_handle);
    struct host_address group = address_of_gid(asked->gid);
    if (!pair || pair->qp.type != QP_UD || !address_is_group(&group))
        return EINVAL;
    bool was_member = multicast_leave(&pair->qp, &group.ip, group.ipv6);
    pair->groups -= was_member;
    if (!joins)
        return was_member ? 0 : EINVAL;
    if (pair->groups == MOST_GROUPS || !multicast_join(&pair->qp, &group.ip, group.ipv6))
        return ENOMEM;
    pair->groups++;
    return 0;
}

int join_group(struct context *context, struct call *call)
{
    return change_membership(context, call->arguments, true);
}

int leave_group(struct context *context, struct call *call)
{
    return change_membership(context, call->arguments, false);
}
