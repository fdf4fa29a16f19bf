#include "host/xdp_support.h"

#include <linux/genetlink.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/util.h"
#include "host/capabilities.h"
#include "host/netlink.h"

/* Of <linux/netdev.h>, which is newer than Debian's headers. */
enum {
    GET_DEVICE = 1,
    DEVICE_INDEX = 1,
    DEVICE_FEATURES = 3,
    DEVICE_SEGMENTS = 4,
    DEVICE_METADATA = 5,
    CAN_REDIRECT = 1 << 1,
    CAN_ZERO_COPY = 1 << 3,
    CAN_RECEIVE_FRAGMENTS = 1 << 5,
    HAS_VLAN_TAG = 1 << 2,
};

/* Zero if the answer has no such attribute. */
static uint64_t number_in(const struct nlmsghdr *answer, uint16_t type, size_t bytes)
{
    const char *value = netlink_value(answer, sizeof(struct genlmsghdr), type, bytes);
    const struct nlattr *attribute = value ? (const void *)(value - MNL_ATTR_HDRLEN) : NULL;
    if (!attribute)
        return 0;
    if (bytes == sizeof(uint16_t))
        return mnl_attr_get_u16(attribute);
    return bytes == sizeof(uint32_t) ? mnl_attr_get_u32(attribute) : mnl_attr_get_u64(attribute);
}

static int take_family(const struct nlmsghdr *answer, void *family)
{
    *(uint16_t *)family = (uint16_t)number_in(answer, CTRL_ATTR_FAMILY_ID, sizeof(uint16_t));
    return MNL_CB_OK;
}

static int take_features(const struct nlmsghdr *answer, void *support)
{
    uint64_t features = number_in(answer, DEVICE_FEATURES, sizeof(uint64_t));
    bool can_chain =
        !(features & CAN_ZERO_COPY) || number_in(answer, DEVICE_SEGMENTS, sizeof(uint32_t)) > 1;
    *(struct xdp_support *)support = (struct xdp_support){
        .is_native = features & CAN_REDIRECT,
        .takes_long_frames = (features & CAN_RECEIVE_FRAGMENTS) && can_chain,
        .tells_of_tags = number_in(answer, DEVICE_METADATA, sizeof(uint64_t)) & HAS_VLAN_TAG};
    return MNL_CB_OK;
}

static void begin(struct netlink_request *request, uint16_t family, uint8_t command)
{
    struct genlmsghdr *header = netlink_begin(request, family, 0, sizeof(*header));
    *header = (struct genlmsghdr){.cmd = command, .version = 1};
}

struct xdp_support xdp_support_of(int index)
{
    struct xdp_support support = {0};
    struct netlink_request request;
    uint16_t family = 0;
    int netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC);
    if (netlink < 0)
        return support;
    begin(&request, GENL_ID_CTRL, CTRL_CMD_GETFAMILY);
    mnl_attr_put_strz(&request.header, CTRL_ATTR_FAMILY_NAME, "netdev");
    if (netlink_ask(netlink, &request, take_family, &family)) {
        begin(&request, family, GET_DEVICE);
        mnl_attr_put_u32(&request.header, DEVICE_INDEX, (uint32_t)index);
        netlink_ask(netlink, &request, take_features, &support);
    }
    close(netlink);
    return support;
}

bool xdp_is_permitted(void)
{
    return has_capability(CAP_NET_RAW) && has_capability(CAP_NET_ADMIN) &&
           has_capability(CAP_IPC_LOCK) &&
           (has_capability(CAP_SYS_ADMIN) ||
            (has_capability(CAP_BPF) && has_capability(CAP_PERFMON)));
}
