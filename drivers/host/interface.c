#include "host/interface.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/ethtool.h>
#include <linux/net_namespace.h>
#include <linux/sockios.h>
#include <linux/veth.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/un.h>
#include <unistd.h>

#include "host/cleaner.h"
#include "host/folder.h"
#include "host/netlink.h"
#include "wire/bigendian.h"

static bool ask(int socket, const char *name, unsigned long what, struct ifreq *request)
{
    snprintf(request->ifr_name, sizeof(request->ifr_name), "%s", name);
    return strlen(name) < IFNAMSIZ && ioctl(socket, what, request) == 0;
}

bool interface_ask_driver(int socket, const char *name, void *command)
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
    interface_ask_driver(socket, name, &driver);
    *facts = (struct interface_facts){.index = index.ifr_ifindex,
                                      .mtu = interface_mtu(socket, name),
                                      .mac = load48((uint8_t *)address.ifr_hwaddr.sa_data),
                                      .is_up = flags.ifr_flags & IFF_UP,
                                      .is_ethernet = address.ifr_hwaddr.sa_family == ARPHRD_ETHER,
                                      .is_tap = strcmp(driver.driver, "tun") == 0,
                                      .is_veth = strcmp(driver.driver, "veth") == 0};
    return true;
}

/* Unlike IFF_RUNNING, which can trail the carrier by a second. */
bool interface_has_carrier(int socket, const char *name)
{
    struct ethtool_value link = {.cmd = ETHTOOL_GLINK};
    return interface_ask_driver(socket, name, &link) ? link.data != 0 : errno == EOPNOTSUPP;
}

bool interface_still_has_carrier(int socket, const char *name, bool had)
{
    struct ifreq request = {0};
    if (!ask(socket, name, SIOCGIFFLAGS, &request) || !(request.ifr_flags & IFF_UP))
        return false;
    bool is_running = request.ifr_flags & IFF_RUNNING;
    return is_running == had ? had : interface_has_carrier(socket, name);
}

bool interface_name(int socket, int index, char name[IF_NAMESIZE])
{
    struct ifreq request = {.ifr_ifindex = index};
    bool found = ioctl(socket, SIOCGIFNAME, &request) == 0;
    if (found)
        memcpy(name, request.ifr_name, IF_NAMESIZE);
    return found;
}

/* An abstract socket's name is a lock within the namespace, and goes when its process does. */
bool interface_claim(int index)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path + 1, sizeof(name.sun_path) - 1, "rocelab/interface/%d", index);
    int claim = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bind(claim, (struct sockaddr *)&name, sizeof(name)) == 0)
        return true;
    bool is_taken = errno == EADDRINUSE;
    close(claim);
    return !is_taken;
}

int64_t interface_speed(int socket, const char *name)
{
    struct ethtool_cmd settings = {.cmd = ETHTOOL_GSET};
    if (!interface_ask_driver(socket, name, &settings))
        return 0;
    uint32_t megabits = ethtool_cmd_speed(&settings);
    return megabits == (uint32_t)SPEED_UNKNOWN ? 0 : megabits * INT64_C(1000000);
}

static bool set_up(int socket, const char *name, bool up)
{
    struct ifreq request = {0};
    if (!ask(socket, name, SIOCGIFFLAGS, &request))
        return false;
    request.ifr_flags = (short)(up ? request.ifr_flags | IFF_UP : request.ifr_flags & ~IFF_UP);
    return ask(socket, name, SIOCSIFFLAGS, &request);
}

bool interface_bring_up(int socket, const char *name)
{
    return set_up(socket, name, true);
}

bool interface_take_down(int socket, const char *name)
{
    return set_up(socket, name, false);
}

bool interface_offloads(int socket, const char *name)
{
    struct ethtool_value checksums = {.cmd = ETHTOOL_GTXCSUM};
    return interface_ask_driver(socket, name, &checksums) && checksums.data;
}

/* Without checksum offload the kernel gives up segmentation offload too. */
bool interface_set_offloads(int socket, const char *name, bool on)
{
    struct ethtool_value checksums = {.cmd = ETHTOOL_STXCSUM, .data = on};
    return interface_ask_driver(socket, name, &checksums);
}

bool interface_strips_tags(int socket, const char *name)
{
    struct ethtool_value offloads = {.cmd = ETHTOOL_GFLAGS};
    return interface_ask_driver(socket, name, &offloads) && (offloads.data & ETH_FLAG_RXVLAN);
}

static int take_ties(const struct nlmsghdr *answer, void *context)
{
    const int *peer = netlink_value(answer, sizeof(struct ifinfomsg), IFLA_LINK, sizeof(int));
    const int *place =
        netlink_value(answer, sizeof(struct ifinfomsg), IFLA_LINK_NETNSID, sizeof(int));
    *(struct interface_ties *)context = (struct interface_ties){
        peer ? *peer : 0, place ? *place : -1,
        netlink_value(answer, sizeof(struct ifinfomsg), IFLA_MASTER, sizeof(int)) != NULL};
    return MNL_CB_OK;
}

struct interface_ties interface_ties(int netlink, int index)
{
    struct netlink_request request;
    struct interface_ties ties = {0};
    struct ifinfomsg *about = netlink_begin(&request, RTM_GETLINK, 0, sizeof(*about));
    about->ifi_index = index;
    netlink_ask(netlink, &request, take_ties, &ties);
    return ties;
}

struct use_search {
    int index, peer;
    bool found;
};

static int take_address(const struct nlmsghdr *answer, void *context)
{
    struct use_search *search = context;
    const struct ifaddrmsg *address = mnl_nlmsg_get_payload(answer);
    /* The kernel gives every interface a link-local IPv6 address, and again when it comes up. */
    search->found |= (int)address->ifa_index == search->index &&
                     (address->ifa_family != AF_INET6 || address->ifa_scope != RT_SCOPE_LINK);
    return MNL_CB_OK;
}

static int take_upper(const struct nlmsghdr *answer, void *context)
{
    struct use_search *search = context;
    const struct ifinfomsg *about = mnl_nlmsg_get_payload(answer);
    struct interface_ties ties;
    take_ties(answer, &ties);
    search->found |= ties.peer == search->index && ties.peer_namespace < 0 &&
                     about->ifi_index != search->peer && about->ifi_index != search->index;
    return MNL_CB_OK;
}

bool interface_is_in_use(int netlink, int index)
{
    struct netlink_request addresses;
    struct netlink_request links;
    struct interface_ties ties = interface_ties(netlink, index);
    struct use_search search = {index, ties.peer_namespace < 0 ? ties.peer : 0, ties.has_master};
    netlink_begin(&addresses, RTM_GETADDR, NLM_F_DUMP, sizeof(struct ifaddrmsg));
    netlink_begin(&links, RTM_GETLINK, NLM_F_DUMP, sizeof(struct ifinfomsg));
    return !netlink_ask(netlink, &addresses, take_address, &search) ||
           !netlink_ask(netlink, &links, take_upper, &search) || search.found;
}

static int take_number(const struct nlmsghdr *answer, void *number)
{
    const int *value = netlink_value(answer, sizeof(struct rtgenmsg), NETNSA_NSID, sizeof(int));
    if (value)
        *(int *)number = *value;
    return MNL_CB_OK;
}

int interface_number_of_here(int netlink)
{
    struct netlink_request request;
    int number = -1;
    netlink_begin(&request, RTM_GETNSID, 0, sizeof(struct rtgenmsg));
    mnl_attr_put_u32(&request.header, NETNSA_PID, (uint32_t)getpid());
    netlink_ask(netlink, &request, take_number, &number);
    return number;
}

bool veth_create(int netlink, const struct veth_ends *ends)
{
    struct netlink_request request;
    struct nlmsghdr *message = &request.header;
    uint8_t address[6];
    store48(address, ends->outer_mac);
    struct ifinfomsg *inner =
        netlink_begin(&request, RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL, sizeof(*inner));
    inner->ifi_index = ends->inner_index;
    mnl_attr_put_strz(message, IFLA_IFNAME, ends->inner);
    mnl_attr_put_u32(message, IFLA_MTU, (uint32_t)ends->inner_mtu);
    struct nlattr *info = mnl_attr_nest_start(message, IFLA_LINKINFO);
    mnl_attr_put_strz(message, IFLA_INFO_KIND, "veth");
    struct nlattr *data = mnl_attr_nest_start(message, IFLA_INFO_DATA);
    struct nlattr *peer = mnl_attr_nest_start(message, VETH_INFO_PEER);
    mnl_nlmsg_put_extra_header(message, sizeof(struct ifinfomsg));
    mnl_attr_put_strz(message, IFLA_IFNAME, ends->outer);
    mnl_attr_put_u32(message, IFLA_MTU, (uint32_t)ends->outer_mtu);
    mnl_attr_put(message, IFLA_ADDRESS, sizeof(address), address);
    mnl_attr_put_u32(message, IFLA_NET_NS_FD, (uint32_t)ends->outer_namespace);
    mnl_attr_nest_end(message, peer);
    mnl_attr_nest_end(message, data);
    mnl_attr_nest_end(message, info);
    return netlink_ask(netlink, &request, NULL, NULL);
}

void veth_remove(int netlink, const char *name)
{
    struct netlink_request request;
    netlink_begin(&request, RTM_DELLINK, 0, sizeof(struct ifinfomsg));
    mnl_attr_put_strz(&request.header, IFLA_IFNAME, name);
    netlink_ask(netlink, &request, NULL, NULL);
}

bool interface_enter_silent_namespace(void)
{
    if (unshare(CLONE_NEWNET))
        return false;
    folder_write(AT_FDCWD, "/proc/sys/net/ipv6/conf/default/disable_ipv6", "1");
    return true;
}

static bool prepare_outer_end(const char *name)
{
    int control = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (control < 0)
        return false;
    bool done = interface_set_offloads(control, name, false) && interface_bring_up(control, name);
    close(control);
    return done;
}

/* Closing the sockets would do it too, but only some time after we had gone. */
static void remove_pair(const void *facts, int netlink)
{
    (void)facts;
    veth_remove(netlink, PRIVATE_VETH_INNER_NAME);
}

int private_veth_create(struct private_veth *veth, const char *name, uint64_t mac, int mtu,
                        int inner_mtu, struct problem *problem)
{
    *veth = (struct private_veth){.packet_socket = -1};
    if (strlen(name) >= IFNAMSIZ || strpbrk(name, "/:% \t"))
        return FAIL(problem, "\"%s\" cannot name an interface; use up to 15 letters and digits",
                    name);
    int outer = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
    bool entered = outer >= 0 && interface_enter_silent_namespace();
    struct veth_ends ends = {PRIVATE_VETH_INNER_NAME, name, inner_mtu, mtu, mac, outer};
    veth->netlink = entered ? socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE) : -1;
    veth->is_open = veth->netlink >= 0;
    if (veth->is_open)
        veth->chore = cleaner_add((struct chore){.undo = remove_pair}, NULL, 0, veth->netlink);
    bool made = veth->is_open &&
                (veth->packet_socket = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0)) >= 0 &&
                veth_create(veth->netlink, &ends) &&
                interface_bring_up(veth->packet_socket, PRIVATE_VETH_INNER_NAME);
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

void private_veth_remove(struct private_veth *veth)
{
    if (!veth->is_open)
        return;
    remove_pair(NULL, veth->netlink);
    cleaner_forget(&veth->chore);
    close(veth->netlink);
    veth->is_open = false;
}
