#include "host/interface.h"

#include <errno.h>
#include <fcntl.h>
#include <libmnl/libmnl.h>
#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <linux/veth.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "wire/bigendian.h"

enum {
    MESSAGE_BYTES = 1024
};

static bool ask(int socket, const char *name, unsigned long what, struct ifreq *request)
{
    snprintf(request->ifr_name, sizeof(request->ifr_name), "%s", name);
    return strlen(name) < IFNAMSIZ && ioctl(socket, what, request) == 0;
}

static bool ask_ethtool(int socket, const char *name, void *command)
{
    struct ifreq request = {.ifr_data = command};
    return ask(socket, name, SIOCETHTOOL, &request);
}

int interface_mtu(int socket, const char *name)
{
    struct ifreq request = {0};
    return ask(socket, name, SIOCGIFMTU, &request) ? request.ifr_mtu : 0;
}

bool interface_look_up(int socket, const char *name, struct interface_facts *facts)
{
    struct ifreq index = {0};
    struct ifreq flags = {0};
    struct ifreq address = {0};
    struct ethtool_drvinfo driver = {.cmd = ETHTOOL_GDRVINFO};
    if (!ask(socket, name, SIOCGIFINDEX, &index) || !ask(socket, name, SIOCGIFFLAGS, &flags) ||
        !ask(socket, name, SIOCGIFHWADDR, &address))
        return false;
    *facts = (struct interface_facts){.index = index.ifr_ifindex,
                                      .mtu = interface_mtu(socket, name),
                                      .is_up = flags.ifr_flags & IFF_UP,
                                      .is_ethernet = address.ifr_hwaddr.sa_family == ARPHRD_ETHER,
                                      .is_tap = ask_ethtool(socket, name, &driver) &&
                                                strcmp(driver.driver, "tun") == 0};
    return true;
}

/* Unlike IFF_RUNNING, which can trail the carrier by a second. */
bool interface_has_carrier(int socket, const char *name)
{
    struct ethtool_value link = {.cmd = ETHTOOL_GLINK};
    return ask_ethtool(socket, name, &link) ? link.data != 0 : errno == EOPNOTSUPP;
}

static struct nlmsghdr *begin_message(char *buffer, uint16_t type, uint16_t flags)
{
    struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);
    message->nlmsg_type = type;
    message->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
    mnl_nlmsg_put_extra_header(message, sizeof(struct ifinfomsg));
    mnl_attr_put_strz(message, IFLA_IFNAME, PRIVATE_VETH_INNER_NAME);
    return message;
}

static bool send_message(struct mnl_socket *netlink, const struct nlmsghdr *message)
{
    _Alignas(struct nlmsghdr) char reply[2 * MESSAGE_BYTES];
    if (mnl_socket_sendto(netlink, message, message->nlmsg_len) < 0)
        return false;
    ssize_t length = mnl_socket_recvfrom(netlink, reply, sizeof(reply));
    return length > 0 && mnl_cb_run(reply, (size_t)length, 0, 0, NULL, NULL) >= 0;
}

static bool add_pair(struct mnl_socket *netlink, const char *name, uint64_t mac, int mtu,
                     int inner_mtu, int outer_namespace)
{
    _Alignas(struct nlmsghdr) char buffer[MESSAGE_BYTES] = {0};
    uint8_t address[6];
    store48(address, mac);
    struct nlmsghdr *message = begin_message(buffer, RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL);
    mnl_attr_put_u32(message, IFLA_MTU, (uint32_t)inner_mtu);
    struct nlattr *info = mnl_attr_nest_start(message, IFLA_LINKINFO);
    mnl_attr_put_strz(message, IFLA_INFO_KIND, "veth");
    struct nlattr *data = mnl_attr_nest_start(message, IFLA_INFO_DATA);
    struct nlattr *peer = mnl_attr_nest_start(message, VETH_INFO_PEER);
    mnl_nlmsg_put_extra_header(message, sizeof(struct ifinfomsg));
    mnl_attr_put_strz(message, IFLA_IFNAME, name);
    mnl_attr_put_u32(message, IFLA_MTU, (uint32_t)mtu);
    mnl_attr_put(message, IFLA_ADDRESS, sizeof(address), address);
    mnl_attr_put_u32(message, IFLA_NET_NS_FD, (uint32_t)outer_namespace);
    mnl_attr_nest_end(message, peer);
    mnl_attr_nest_end(message, data);
    mnl_attr_nest_end(message, info);
    return send_message(netlink, message);
}

static bool bring_up(int socket, const char *name)
{
    struct ifreq request = {0};
    if (!ask(socket, name, SIOCGIFFLAGS, &request))
        return false;
    request.ifr_flags |= IFF_UP;
    return ask(socket, name, SIOCSIFFLAGS, &request);
}

/* Else the inner end would send router solicitations of its own. */
static void silence_ipv6(void)
{
    FILE *setting = fopen("/proc/sys/net/ipv6/conf/default/disable_ipv6", "we");
    if (setting) {
        fputs("1", setting);
        fclose(setting);
    }
}

/* Without checksum offload the kernel gives up segmentation offload too. */
static bool prepare_outer_end(const char *name)
{
    struct ethtool_value no_checksums = {.cmd = ETHTOOL_STXCSUM};
    int control = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (control < 0)
        return false;
    bool done = ask_ethtool(control, name, &no_checksums) && bring_up(control, name);
    close(control);
    return done;
}

int private_veth_create(struct private_veth *veth, const char *name, uint64_t mac, int mtu,
                        int inner_mtu, struct problem *problem)
{
    *veth = (struct private_veth){.packet_socket = -1};
    if (strlen(name) >= IFNAMSIZ || strpbrk(name, "/:% \t"))
        return FAIL(problem, "\"%s\" cannot name an interface; use up to 15 letters and digits",
                    name);
    int outer = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
    bool entered = outer >= 0 && unshare(CLONE_NEWNET) == 0;
    if (entered)
        silence_ipv6();
    bool made = entered && (veth->netlink = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC)) &&
                (veth->packet_socket = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0)) >= 0 &&
                add_pair(veth->netlink, name, mac, mtu, inner_mtu, outer) &&
                bring_up(veth->packet_socket, PRIVATE_VETH_INNER_NAME);
    int error = made ? 0 : errno;
    if (entered && setns(outer, CLONE_NEWNET) != 0)
        error = errno;
    if (!error && !prepare_outer_end(name))
        error = errno;
    if (outer >= 0)
        close(outer);
    if (!error)
        return 0;
    return FAIL(problem, "cannot create interface %s (%s); %s", name, strerror(error),
                error == EPERM || error == EACCES
                    ? "run as root, or with CAP_SYS_ADMIN, CAP_NET_ADMIN and CAP_NET_RAW"
                    : "check the name, and that the kernel has veth and network namespaces");
}

/* Closing the sockets would do it too, but only some time after we had gone. */
void private_veth_remove(struct private_veth *veth)
{
    _Alignas(struct nlmsghdr) char buffer[MESSAGE_BYTES] = {0};
    if (!veth->netlink)
        return;
    send_message(veth->netlink, begin_message(buffer, RTM_DELLINK, 0));
    mnl_socket_close(veth->netlink);
    veth->netlink = NULL;
}
