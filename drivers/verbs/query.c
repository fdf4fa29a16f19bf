/* What the device and its port say of themselves. */
#include <errno.h>

#include "verbs/link_speed.h"
#include "verbs/objects.h"

enum {
    /* No vendor has it, so no library takes the device for hardware whose quirks it knows. */
    NO_VENDOR = 0xffffff,
    LINK_DISABLED = 3,
    LINK_UP = 5,
    ACK_DELAY_CODE = 15,
};

int query_device(struct context *context, struct call *call)
{
    const struct nic *nic = context->device->nic;
    uint64_t guid = htobe64(guid_of_mac(nic->port.mac));
    uint32_t reads = (uint32_t)nic->settings->reads;
    *(struct ib_uverbs_query_device_resp *)call->results = (struct ib_uverbs_query_device_resp){
        .node_guid = guid,
        .sys_image_guid = guid,
        .max_mr_size = UINT64_MAX,
        .page_size_cap = 0xfffff000,
        .vendor_id = NO_VENDOR,
        .max_qp = MOST_QUEUE_PAIRS,
        .max_qp_wr = MOST_WORK_REQUESTS,
        .device_cap_flags = IBV_DEVICE_PORT_ACTIVE_EVENT | IBV_DEVICE_SYS_IMAGE_GUID |
                            IBV_DEVICE_RC_RNR_NAK_GEN | IBV_DEVICE_SRQ_RESIZE |
                            IBV_DEVICE_CURR_QP_STATE_MOD | IBV_DEVICE_MEM_WINDOW |
                            IBV_DEVICE_MEM_WINDOW_TYPE_2B | IBV_DEVICE_MEM_MGT_EXTENSIONS,
        .max_sge = WORK_MOST_SEGMENTS,
        .max_sge_rd = WORK_MOST_SEGMENTS,
        .max_cq = MOST_COMPLETION_QUEUES,
        .max_cqe = MOST_COMPLETIONS,
        .max_mr = MOST_OBJECTS,
        .max_pd = MOST_OBJECTS,
        .max_qp_rd_atom = reads,
        .max_res_rd_atom = reads * MOST_QUEUE_PAIRS,
        .max_qp_init_rd_atom = reads,
        .atomic_cap = IBV_ATOMIC_HCA,
        .max_mw = MOST_OBJECTS,
        .max_mcast_grp = MOST_GROUPS,
        .max_mcast_qp_attach = MOST_QUEUE_PAIRS,
        .max_total_mcast_qp_attach = MOST_GROUPS * MOST_QUEUE_PAIRS,
        .max_ah = MOST_OBJECTS,
        .max_srq = MOST_QUEUE_PAIRS,
        .max_srq_wr = MOST_WORK_REQUESTS,
        .max_srq_sge = WORK_MOST_SEGMENTS,
        .max_pkeys = 1,
        .local_ca_ack_delay = ACK_DELAY_CODE,
        .phys_port_cnt = 1,
    };
    return 0;
}

/* It has none of the further features, and the answer may be as short as that. */
int query_device_extended(struct context *context, struct call *call)
{
    struct ib_uverbs_ex_query_device_resp *results = call->results;
    results->response_length = offsetof(struct ib_uverbs_ex_query_device_resp, odp_caps);
    return query_device(context, call);
}

int query_port(struct context *context, struct call *call)
{
    const struct ib_uverbs_query_port *asked = call->arguments;
    const struct device *device = context->device;
    struct link_speed speed = link_speed_nearest(device->nic->port.link.rate);
    *(struct ib_uverbs_query_port_resp *)call->results = (struct ib_uverbs_query_port_resp){
        .port_cap_flags = IBV_PORT_CM_SUP | IBV_PORT_IP_BASED_GIDS,
        .max_msg_sz = (uint32_t)LONGEST_MESSAGE,
        .gid_tbl_len = GIDS,
        .pkey_tbl_len = 1,
        .state = device->nic->is_down ? IBV_PORT_DOWN : IBV_PORT_ACTIVE,
        .max_mtu = IBV_MTU_4096,
        .active_mtu = code_of_mtu(device->mtu),
        .max_vl_num = 1,
        .active_width = speed.width_code,
        .active_speed = speed.speed_code,
        .phys_state = device->nic->is_down ? LINK_DISABLED : LINK_UP,
        .link_layer = IBV_LINK_LAYER_ETHERNET,
        .flags = IBV_QPF_GRH_REQUIRED,
    };
    return asked->port_num == THE_PORT ? 0 : EINVAL;
}
