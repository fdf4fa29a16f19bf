/* ibv_modify_qp: which attributes each step takes, and what they mean to the NIC. */
#include <errno.h>
#include <string.h>

#include "fabric/paths.h"
#include "verbs/objects.h"

enum {
    PLACE = IBV_QP_PKEY_INDEX | IBV_QP_PORT,
    PEER = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN,
    RESPONDER = IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
    REQUESTER = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC,
    /* What may change on every step to RTS. There is no alternate path to migrate to. */
    OF_UD = IBV_QP_CUR_STATE | IBV_QP_QKEY,
    OF_UC = IBV_QP_CUR_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_PATH_MIG_STATE,
    OF_RC = OF_UC | IBV_QP_MIN_RNR_TIMER,
};

/* By enum qp_type. Any state may also be left for RESET, and any but that for ERROR. */
static const struct step {
    enum qp_state from, to;
    uint32_t required[3], optional[3];
} steps[] = {
    {QP_RESET,
     QP_INIT,
     {PLACE | IBV_QP_ACCESS_FLAGS, PLACE | IBV_QP_ACCESS_FLAGS, PLACE | IBV_QP_QKEY}},
    {QP_INIT,
     QP_INIT,
     {0},
     {PLACE | IBV_QP_ACCESS_FLAGS, PLACE | IBV_QP_ACCESS_FLAGS, PLACE | IBV_QP_QKEY}},
    {QP_INIT,
     QP_READY_TO_RECEIVE,
     {PEER | RESPONDER, PEER, 0},
     {IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS, IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS,
      IBV_QP_PKEY_INDEX | IBV_QP_QKEY}},
    {QP_READY_TO_RECEIVE,
     QP_READY_TO_SEND,
     {IBV_QP_SQ_PSN | REQUESTER, IBV_QP_SQ_PSN, IBV_QP_SQ_PSN},
     {OF_RC, OF_UC, OF_UD}},
    {QP_READY_TO_SEND, QP_READY_TO_SEND, {0}, {OF_RC, OF_UC, OF_UD}},
    {QP_READY_TO_SEND,
     QP_DRAINING,
     {0},
     {IBV_QP_EN_SQD_ASYNC_NOTIFY, IBV_QP_EN_SQD_ASYNC_NOTIFY, IBV_QP_EN_SQD_ASYNC_NOTIFY}},
    {QP_DRAINING,
     QP_DRAINING,
     {0},
     {PLACE | OF_RC | RESPONDER | REQUESTER, IBV_QP_PKEY_INDEX | OF_UC, IBV_QP_PKEY_INDEX | OF_UD}},
    {QP_DRAINING, QP_READY_TO_SEND, {0}, {OF_RC, OF_UC, OF_UD}},
    {QP_SEND_ERROR, QP_READY_TO_SEND, {0}, {0, OF_UC, OF_UD}},
};

#define ATTRIBUTE(bit, name)                                      \
    {                                                             \
        IBV_QP_##bit, offsetof(struct ib_uverbs_modify_qp, name), \
            offsetof(struct ib_uverbs_query_qp_resp, name),       \
            sizeof(((struct ib_uverbs_modify_qp *)NULL)->name)    \
    }

static const struct attribute {
    uint32_t bit;
    size_t asked_at, kept_at, bytes;
} attributes[] = {
    ATTRIBUTE(AV, dest),
    ATTRIBUTE(QKEY, qkey),
    ATTRIBUTE(RQ_PSN, rq_psn),
    ATTRIBUTE(SQ_PSN, sq_psn),
    ATTRIBUTE(DEST_QPN, dest_qp_num),
    ATTRIBUTE(ACCESS_FLAGS, qp_access_flags),
    ATTRIBUTE(PKEY_INDEX, pkey_index),
    ATTRIBUTE(PATH_MTU, path_mtu),
    ATTRIBUTE(PATH_MIG_STATE, path_mig_state),
    ATTRIBUTE(MAX_QP_RD_ATOMIC, max_rd_atomic),
    ATTRIBUTE(MAX_DEST_RD_ATOMIC, max_dest_rd_atomic),
    ATTRIBUTE(MIN_RNR_TIMER, min_rnr_timer),
    ATTRIBUTE(PORT, port_num),
    ATTRIBUTE(TIMEOUT, timeout),
    ATTRIBUTE(RETRY_CNT, retry_cnt),
    ATTRIBUTE(RNR_RETRY, rnr_retry),
};

static bool is_allowed(const struct qp *qp, enum qp_state to, uint32_t given)
{
    given &= ~IBV_QP_STATE;
    if (to == QP_RESET || (to == QP_ERROR && qp->state != QP_RESET))
        return !given;
    for (const struct step *step = steps; step < steps + COUNT_OF(steps); step++) {
        uint32_t required = step->required[qp->type];
        if (step->from == qp->state && step->to == to)
            return (given & required) == required &&
                   !(given & ~(required | step->optional[qp->type]));
    }
    return false;
}

static uint32_t mtu_of_code(uint8_t code)
{
    return 128U << code;
}

static bool is_in_range(const struct device *device, const struct ib_uverbs_query_qp_resp *wanted,
                        uint32_t given)
{
    int64_t max_frame = device->machine->verbs->fabric->scenario->switching.max_frame;
    int64_t reads = device->nic->settings->reads;
    return !wanted->pkey_index && (!(given & IBV_QP_PORT) || wanted->port_num == THE_PORT) &&
           (!(given & IBV_QP_AV) || wanted->dest.is_global) &&
           (!(given & IBV_QP_PATH_MTU) ||
            (wanted->path_mtu >= IBV_MTU_256 && wanted->path_mtu <= IBV_MTU_4096 &&
             frame_for_path_mtu(mtu_of_code(wanted->path_mtu)) <= max_frame)) &&
           wanted->max_rd_atomic <= reads && wanted->max_dest_rd_atomic <= reads &&
           wanted->timeout <= LONGEST_TIME_CODE;
}

/* Verbs has no word for a recovery scheme or a window, so the two NICs' settings decide. */
static void fit_to_peer(const struct device *device, struct qp *qp)
{
    const struct fabric *fabric = device->machine->verbs->fabric;
    const struct nic_settings *ours = device->nic->settings;
    struct qp_settings *settings = &qp->settings;
    uint32_t peer = settings->path.host;
    const struct modelled_host *modelled = peer == EVERY_HOST ? NULL : fabric->hosts[peer].modelled;
    settings->recovery = modelled
                             ? recovery_between(ours->recovery, modelled->nic.settings->recovery)
                             : cm_recovery_for(&device->cm, settings);
    settings->has_credits = modelled && modelled->nic.settings->credits.enabled;
    if (peer == EVERY_HOST)
        return;
    struct headers headers = path_headers(&settings->path, 0, qp->number, settings->remote_qp);
    struct path_walk walk;
    paths_measure(
        &walk, fabric,
        (struct path_query){peer, device->host, &headers, wire_bytes(ETHERNET_MIN_BYTES)});
    picos way_back = walk.time;
    paths_measure(&walk, fabric,
                  (struct path_query){device->host, peer, &headers,
                                      wire_bytes((uint32_t)frame_for_path_mtu(settings->mtu))});
    settings->round_trip = MAX(way_back + walk.time, settings->round_trip);
    if (ours->window == AUTOMATIC)
        settings->window =
            bytes_in_time(way_back + walk.time, walk.rate) + ours->ack_every * settings->mtu;
}

static int find_peer(struct device *device, struct qp *qp,
                     const struct ib_uverbs_query_qp_resp *wanted, bool is_last_try)
{
    const struct ib_uverbs_qp_dest *peer = &wanted->dest;
    struct qp_settings *settings = &qp->settings;
    struct ib_uverbs_global_route route = {.flow_label = peer->flow_label,
                                           .sgid_index = peer->sgid_index,
                                           .hop_limit = peer->hop_limit,
                                           .traffic_class = peer->traffic_class};
    memcpy(route.dgid, peer->dgid, sizeof(route.dgid));
    int error = device_path(device, &route, is_last_try, &settings->path);
    if (error || mac_is_group(settings->path.mac))
        return error ? error : EINVAL;
    settings->mtu = mtu_of_code(wanted->path_mtu);
    settings->remote_qp = wanted->dest_qp_num & PSN_MASK;
    settings->receive_psn = wanted->rq_psn & PSN_MASK;
    fit_to_peer(device, qp);
    return 0;
}

/* As on a ConnectX, a count that overflows its field is cut, and no READs means one. */
static void configure(struct qp_settings *settings, const struct ib_uverbs_query_qp_resp *wanted)
{
    unsigned rnr_retries = wanted->rnr_retry & CM_MOST_RETRIES;
    settings->access = wanted->qp_access_flags & ACCESS_REMOTE;
    settings->queue_key = wanted->qkey;
    settings->rnr_timer = wanted->min_rnr_timer;
    settings->reads_in = MAX(wanted->max_dest_rd_atomic, 1);
    settings->reads_out = MAX(wanted->max_rd_atomic, 1);
    settings->timeout = wanted->timeout ? cm_time_of(wanted->timeout) : NEVER;
    settings->retries = wanted->retry_cnt & CM_MOST_RETRIES;
    settings->rnr_retries = rnr_retries == CM_MOST_RETRIES ? UNLIMITED : rnr_retries;
    settings->send_psn = wanted->sq_psn;
}

int modify_queue_pair(struct context *context, struct call *call)
{
    const struct ib_uverbs_modify_qp *asked = call->arguments;
    struct queue_pair *pair = object_find(context, QUEUE_PAIRS, asked->qp_handle);
    if (!pair)
        return EINVAL;
    struct qp *qp = &pair->qp;
    uint32_t given = asked->attr_mask;
    enum qp_state from = qp->state;
    enum qp_state to = given & IBV_QP_STATE ? asked->qp_state : from;
    struct ib_uverbs_query_qp_resp wanted = pair->attributes;
    for (const struct attribute *at = attributes; at < attributes + COUNT_OF(attributes); at++)
        if (given & at->bit)
            memcpy((char *)&wanted + at->kept_at, (const char *)asked + at->asked_at, at->bytes);
    if (!is_allowed(qp, to, given) || !is_in_range(context->device, &wanted, given))
        return EINVAL;
    int error = given & IBV_QP_AV ? find_peer(context->device, qp, &wanted, call->is_last_try) : 0;
    if (error)
        return error;
    if (qp->type == QP_UD && to == QP_READY_TO_RECEIVE) {
        qp->settings.mtu = context->device->mtu;
        wanted.path_mtu = code_of_mtu(qp->settings.mtu);
    }
    if (to == QP_DRAINING && from != to)
        pair->announces_drain = (given & IBV_QP_EN_SQD_ASYNC_NOTIFY) && asked->en_sqd_async_notify;
    configure(&qp->settings, &wanted);
    queue_pair_look(pair);
    if (!qp_move(qp, to, call->now))
        return ENOMEM;
    pair->attributes = wanted;
    queue_pair_review(pair);
    return 0;
}
