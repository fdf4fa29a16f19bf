/* The commands of uverbs. With a script that has ended, each does the ordinary thing. */
#include "verbs.h"

enum {
    FULL_ACCESS = ACCESS_ALL | IBV_ACCESS_MW_BIND,
    TO_INIT = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT,
    TO_PEER = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN,
    OF_RESPONDER = IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
    OF_REQUESTER = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC,
    FIRST_PSN = 0xfffffd,
};

static uint32_t handle_of(struct program *program, enum object_kind kind)
{
    return choose_handle(program, &program->context->objects[kind]);
}

static uint32_t choose_depth(struct program *program)
{
    return (uint32_t)CHOOSE(program, 31, 7, 3, 1, 0, 200) % (2 * MOST_WORK_REQUESTS);
}

void add_domain(struct program *program)
{
    program_tell(program, UVERBS(ALLOC_PD, alloc_pd, 0));
}

void add_region(struct program *program)
{
    uint64_t start = CHOOSE(program, 0, 4096, 20000, MEMORY_BYTES - 100, INT64_MAX - 50);
    program_tell(program,
                 UVERBS(REG_MR, reg_mr, 0, start, CHOOSE(program, 16384, 0, 300, 1 << 30),
                        start + CHOOSE(program, 0, 0, 1 << 20), handle_of(program, DOMAINS),
                        (uint32_t)CHOOSE(program, FULL_ACCESS, 0, ACCESS_LOCAL_WRITE,
                                         ACCESS_REMOTE_READ | IBV_ACCESS_MW_BIND,
                                         FULL_ACCESS | IBV_ACCESS_ZERO_BASED)));
}

void add_window(struct program *program)
{
    program_tell(program, UVERBS(ALLOC_MW, alloc_mw, 0, handle_of(program, DOMAINS),
                                 (uint8_t)CHOOSE(program, IBV_MW_TYPE_2, IBV_MW_TYPE_1)));
}

/* The GID table starts as link-local, IPv4, IPv6. */
static struct ib_uverbs_global_route route_to(struct program *program, struct host_address address)
{
    struct ib_uverbs_global_route route = {.sgid_index = 1 + address.ipv6 + choose(program, 1),
                                           .hop_limit = 64,
                                           .traffic_class = CHOOSE(program, 0, 0, 104, 8, 192)};
    gid_of_address(&address, route.dgid);
    return route;
}

static void add_address_of(struct program *program, struct host_address address)
{
    program_tell(program, UVERBS(CREATE_AH, create_ah, .pd_handle = handle_of(program, DOMAINS),
                                 .attr = {route_to(program, address), .is_global = 1,
                                          .port_num = THE_PORT}));
}

void add_address(struct program *program)
{
    add_address_of(program, choose_address(program));
}

void add_completions(struct program *program)
{
    struct enclosures *pipes = &program->pipes;
    uint64_t form = choose(program, 6);
    uint32_t depth = choose_depth(program);
    if (form / 2 == 1)
        program_tell(program, UVERBS(CREATE_COMP_CHANNEL, create_comp_channel, 0));
    int channel = form / 2 && pipes->count ? pipes->descriptors[pipes->count - 1] : -1;
    int32_t named = channel < 0 ? -1 : 0;
    program_ask(program, &program->uverbs,
                form % 2 ? EXTENDED(CREATE_CQ, create_cq, form, depth, 0, named)
                         : UVERBS(CREATE_CQ, create_cq, 0, form, depth, 0, named),
                channel);
}

void add_shared_receives(struct program *program)
{
    uint32_t domain = handle_of(program, DOMAINS);
    uint32_t depth = choose_depth(program);
    uint32_t segments = (uint32_t)CHOOSE(program, 2, 0, WORK_MOST_SEGMENTS);
    program_tell(program, choose(program, 2)
                              ? UVERBS(CREATE_XSRQ, create_xsrq, 0, 9, 0, domain, depth, segments)
                              : UVERBS(CREATE_SRQ, create_srq, 0, 9, domain, depth, segments));
}

static struct queue_pair *add_pair_of_type(struct program *program, uint8_t type)
{
    uint64_t form = choose(program, 8);
    struct ib_uverbs_ex_create_qp asked = {
        form,
        handle_of(program, DOMAINS),
        handle_of(program, COMPLETION_QUEUES),
        handle_of(program, COMPLETION_QUEUES),
        handle_of(program, SHARED_RECEIVE_QUEUES),
        choose_depth(program),
        choose_depth(program),
        .max_send_sge = (uint32_t)CHOOSE(program, 3, 0, WORK_MOST_SEGMENTS),
        .max_recv_sge = 3,
        .max_inline_data = (uint32_t)CHOOSE(program, 0, 100, MOST_INLINE_BYTES),
        .sq_sig_all = !(form & 1),
        .qp_type = type,
        .is_srq = (form & 2) && program->context->objects[SHARED_RECEIVE_QUEUES].room};
    struct ib_uverbs_create_qp plain = {0};
    memcpy(&plain.user_handle, &asked, sizeof(plain) - sizeof(plain.response));
    struct command command =
        form & 4 ? extended_command(IB_USER_VERBS_CMD_CREATE_QP, &asked, sizeof(asked))
                 : device_command(IB_USER_VERBS_CMD_CREATE_QP, &plain, sizeof(plain));
    return program_tell(program, command)
               ? NULL
               : object_find(program->context, QUEUE_PAIRS, results.words[0]);
}

static uint8_t choose_type(struct program *program)
{
    return (uint8_t)CHOOSE(program, IBV_QPT_RC, IBV_QPT_UD, IBV_QPT_RC, IBV_QPT_UC);
}

void add_pair(struct program *program)
{
    add_pair_of_type(program, choose_type(program));
}

/* What a step to each state takes, by enum qp_type. */
static uint32_t attributes_for(const struct qp *qp, uint8_t state)
{
    static const uint32_t masks[][3] = {
        [IBV_QPS_INIT] = {TO_INIT | IBV_QP_ACCESS_FLAGS, TO_INIT | IBV_QP_ACCESS_FLAGS,
                          TO_INIT | IBV_QP_QKEY},
        [IBV_QPS_RTR] = {TO_PEER | OF_RESPONDER, TO_PEER},
        [IBV_QPS_RTS] = {IBV_QP_SQ_PSN | OF_REQUESTER, IBV_QP_SQ_PSN, IBV_QP_SQ_PSN},
        [IBV_QPS_SQD] = {IBV_QP_EN_SQD_ASYNC_NOTIFY, IBV_QP_EN_SQD_ASYNC_NOTIFY}};
    bool goes_on = state < COUNT_OF(masks) && state == qp->state + 1;
    return IBV_QP_STATE | (goes_on ? masks[state][qp->type] : 0);
}

/* `number` is the peer's. */
static void move(struct program *program, uint32_t handle, uint8_t state, struct host_address peer,
                 uint32_t number)
{
    const struct queue_pair *pair = object_find(program->context, QUEUE_PAIRS, handle);
    struct ib_uverbs_modify_qp asked = {.dest.is_global = 1,
                                        .qp_handle = handle,
                                        .qkey = QUEUE_KEY,
                                        .rq_psn = FIRST_PSN,
                                        .sq_psn = FIRST_PSN,
                                        .dest_qp_num = number,
                                        .qp_access_flags = ACCESS_REMOTE,
                                        .qp_state = state,
                                        .path_mtu = IBV_MTU_1024,
                                        .en_sqd_async_notify = 1,
                                        .max_rd_atomic = 2,
                                        .max_dest_rd_atomic = 2,
                                        .min_rnr_timer = 1,
                                        .port_num = THE_PORT,
                                        .timeout = 4,
                                        .retry_cnt = 3,
                                        .rnr_retry = 3};
    asked.attr_mask = pair ? attributes_for(&pair->qp, state) : IBV_QP_STATE;
    if (asked.attr_mask & IBV_QP_AV) {
        struct ib_uverbs_global_route route = route_to(program, peer);
        memcpy(asked.dest.dgid, route.dgid, GID_BYTES);
        asked.dest.sgid_index = route.sgid_index;
        asked.dest.traffic_class = route.traffic_class;
    }
    program_tell(program, device_command(IB_USER_VERBS_CMD_MODIFY_QP, &asked, sizeof(asked)));
}

void move_pair(struct program *program)
{
    uint32_t handle = handle_of(program, QUEUE_PAIRS);
    const struct queue_pair *pair = object_find(program->context, QUEUE_PAIRS, handle);
    uint8_t next = pair ? pair->qp.state + 1 : 0;
    uint8_t state =
        (uint8_t)CHOOSE(program, next, next, next, IBV_QPS_RTS, IBV_QPS_RESET, IBV_QPS_ERR);
    struct host_address peer = choose_address(program);
    move(program, handle, state, peer,
         (uint32_t)(pair ? pair->qp.number + choose(program, 3) - 1 : 0));
}

void connect_pairs(struct program *program, struct program *peer)
{
    struct program *ends[] = {program, peer};
    uint32_t handles[2];
    uint32_t numbers[2];
    uint8_t type = choose_type(program);
    bool ipv6 = choose(program, 2);
    for (int end = 0; end < 2; end++) {
        program_open_device(ends[end]);
        const struct queue_pair *pair = add_pair_of_type(ends[end], type);
        if (!pair)
            return;
        handles[end] = pair->object.handle;
        numbers[end] = pair->qp.number;
    }
    for (int end = 0; end < 2; end++) {
        struct host_address address = system_address(ends[!end]->device->host, ipv6);
        for (int state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++)
            move(ends[end], handles[end], (uint8_t)state, address, numbers[!end]);
        if (type == IBV_QPT_UD)
            add_address_of(ends[end], address);
    }
}

void change_groups(struct program *program)
{
    struct ib_uverbs_attach_mcast asked = {.qp_handle = handle_of(program, QUEUE_PAIRS)};
    struct host_address group = choose_address(program);
    uint64_t form = choose(program, 4);
    if (form != 3)
        group.ip.bytes[0] = group.ipv6 ? 0xff : 0xe0;
    gid_of_address(&group, asked.gid);
    program_tell(program, device_command(form == 1 ? IB_USER_VERBS_CMD_DETACH_MCAST
                                                   : IB_USER_VERBS_CMD_ATTACH_MCAST,
                                         &asked, sizeof(asked)));
}

void destroy_something(struct program *program)
{
    enum object_kind kind = choose(program, OBJECT_KINDS) % OBJECT_KINDS;
    uint32_t handle = handle_of(program, kind);
    switch (kind) {
    case QUEUE_PAIRS:
        program_tell(program, UVERBS(DESTROY_QP, destroy_qp, 0, handle));
        break;
    case ADDRESS_HANDLES:
        program_tell(program, UVERBS(DESTROY_AH, destroy_ah, handle));
        break;
    case WINDOWS:
        program_tell(program, UVERBS(DEALLOC_MW, dealloc_mw, handle));
        break;
    case REGIONS:
        program_tell(program, UVERBS(DEREG_MR, dereg_mr, handle));
        break;
    case SHARED_RECEIVE_QUEUES:
        program_tell(program, UVERBS(DESTROY_SRQ, destroy_srq, 0, handle));
        break;
    case COMPLETION_QUEUES:
        program_tell(program, UVERBS(DESTROY_CQ, destroy_cq, 0, handle));
        break;
    case CHANNELS:
        enclosures_close(&program->pipes);
        break;
    default:
        program_tell(program, UVERBS(DEALLOC_PD, dealloc_pd, handle));
    }
}

void query_something(struct program *program)
{
    switch (choose(program, 5)) {
    case 0:
        program_tell(program, UVERBS(QUERY_QP, query_qp, 0, handle_of(program, QUEUE_PAIRS)));
        break;
    case 1:
        program_tell(program,
                     UVERBS(QUERY_SRQ, query_srq, 0, handle_of(program, SHARED_RECEIVE_QUEUES)));
        break;
    case 2:
        program_tell(program, UVERBS(QUERY_PORT, query_port, 0, THE_PORT));
        break;
    case 3:
        program_tell(program, UVERBS(QUERY_DEVICE, query_device, 0));
        break;
    default:
        program_tell(program, EXTENDED(QUERY_DEVICE, query_device, 0));
    }
}

void resize_something(struct program *program)
{
    uint32_t depth = choose_depth(program);
    uint32_t what = (uint32_t)choose(program, 4);
    program_tell(program, what ? UVERBS(MODIFY_SRQ, modify_srq,
                                        handle_of(program, SHARED_RECEIVE_QUEUES), what, depth, 2)
                               : UVERBS(RESIZE_CQ, resize_cq, 0,
                                        handle_of(program, COMPLETION_QUEUES), depth));
}
