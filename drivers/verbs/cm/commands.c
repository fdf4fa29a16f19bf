/* Checks the form of a command of rdma_cm, and hands it to its handler. */
#include <errno.h>
#include <string.h>

#include "verbs/cm/id.h"

enum subject {
    OF_CHANNEL,
    OF_ID,
    OF_MEMBERSHIP,
};

struct command {
    id_command *handle;
    enum subject subject;
    size_t id_at, argument_bytes, result_bytes;
};

#define UCM(name) sizeof(struct rdma_ucm_##name)
/* What newer programs add after the ID is optional. */
#define ON_ID(name)                              \
    OF_ID, offsetof(struct rdma_ucm_##name, id), \
        offsetof(struct rdma_ucm_##name, id) + sizeof(uint32_t)
#define COMMAND(name) [RDMA_USER_CM_CMD_##name]

/* Without AF_IB, librdmacm keeps to these. */
static const struct command commands[] = {
    COMMAND(CREATE_ID) = {channel_create_id, OF_CHANNEL, 0, UCM(create_id), UCM(create_id_resp)},
    COMMAND(DESTROY_ID) = {channel_destroy_id, ON_ID(destroy_id), UCM(destroy_id_resp)},
    COMMAND(BIND_IP) = {id_bind, ON_ID(bind_ip)},
    COMMAND(RESOLVE_IP) = {id_resolve_address, ON_ID(resolve_ip)},
    COMMAND(RESOLVE_ROUTE) = {id_resolve_route, ON_ID(resolve_route)},
    COMMAND(QUERY_ROUTE) = {id_query_route, ON_ID(query),
                            offsetof(struct rdma_ucm_query_route_resp, ibdev_index)},
    COMMAND(CONNECT) = {id_connect, ON_ID(connect)},
    COMMAND(LISTEN) = {id_listen, ON_ID(listen)},
    COMMAND(ACCEPT) = {id_accept, ON_ID(accept)},
    COMMAND(REJECT) = {id_reject, ON_ID(reject)},
    COMMAND(DISCONNECT) = {id_disconnect, ON_ID(disconnect)},
    COMMAND(INIT_QP_ATTR) = {id_describe_queue_pair, ON_ID(init_qp_attr),
                             sizeof(struct ib_uverbs_qp_attr)},
    COMMAND(GET_EVENT) = {channel_give_event, OF_CHANNEL, 0, UCM(get_event),
                          offsetof(struct rdma_ucm_event_resp, reserved)},
    COMMAND(SET_OPTION) = {id_set_option, ON_ID(set_option)},
    COMMAND(NOTIFY) = {id_notify, ON_ID(notify)},
    COMMAND(JOIN_IP_MCAST) = {id_join_group, ON_ID(join_ip_mcast), UCM(create_id_resp)},
    COMMAND(LEAVE_MCAST) = {channel_destroy_id, OF_MEMBERSHIP,
                            offsetof(struct rdma_ucm_destroy_id, id), UCM(destroy_id),
                            UCM(destroy_id_resp)},
    COMMAND(MIGRATE_ID) = {channel_take_id, OF_CHANNEL, 0, UCM(migrate_id), UCM(migrate_resp)},
};

int cm_channel_command(struct cm_channel *channel, struct call *call, size_t length)
{
    const struct rdma_ucm_cmd_hdr *header = call->arguments;
    if (length < sizeof(*header) + header->in)
        return EINVAL;
    if (header->cmd >= COUNT_OF(commands) || !commands[header->cmd].handle)
        return ENOSYS;
    const struct command *command = &commands[header->cmd];
    if (header->in < command->argument_bytes)
        return EINVAL;
    if (header->out < command->result_bytes)
        return ENOSPC;
    uint32_t handle;
    call->arguments = header + 1;
    call->result_bytes = command->result_bytes;
    memcpy(&call->address, call->arguments, sizeof(call->address));
    memcpy(&handle, (const char *)call->arguments + command->id_at, sizeof(handle));
    if (command->subject == OF_CHANNEL)
        return command->handle(channel, NULL, call);
    struct cm_id *id = id_at(channel->machine, handle);
    if (!id || id->channel != channel || !id->member != (command->subject == OF_ID) ||
        id_is_unannounced(id))
        return ENOENT;
    return command->handle(channel, id, call);
}
