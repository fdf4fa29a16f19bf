/*
 * Kernel interfaces, through an AF_PACKET receive ring and sendmmsg.
 *
 * DPDK's af_packet driver does not suit a wire: it has the kernel reassemble IP fragments, can
 * block when sending, and discards what the ring knows of each frame (its arrival time, its true
 * length and whether its checksum is finished) and of the frames that the ring lost.
 */
#include <errno.h>
#include <linux/netlink.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/warning.h"
#include "dpdk/kernel_port.h"
#include "dpdk/live_port.h"
#include "host/packet_ring.h"

struct packet_state {
    int socket;
    int index;
    char name[IF_NAMESIZE]; /* in the socket's namespace; empty while the interface is gone */
    uint32_t mtu;
    struct kernel_link link;
    struct packet_ring ring;
    struct private_veth veth;
};

static void adopt(struct packet_state *state, const char *name, const struct interface_facts *facts)
{
    snprintf(state->name, sizeof(state->name), "%s", name);
    state->index = facts->index;
    state->mtu = (uint32_t)facts->mtu;
    state->link.is_tap = facts->is_tap;
    state->link.has_carrier = interface_has_carrier(state->socket, name);
}

/* `state->socket` is open. */
static int attach(struct live_port *port, const struct scenario *scenario, const char *name,
                  struct problem *problem)
{
    struct packet_state *state = port->state;
    struct interface_facts facts;
    if (kernel_port_look_up(state->socket, name, scenario, &facts, problem))
        return -1;
    adopt(state, name, &facts);
    port->max_frame = MIN(port->max_frame, state->mtu + TAGGED_HEADER_BYTES);
    if (packet_ring_open(&state->ring, state->socket, facts.index, (uint32_t)scenario->live.ring,
                         port->max_frame, problem))
        return -1;
    port->ring = state->ring.slots;
    port->wake_descriptor = state->socket;
    return 0;
}

static bool look_up_here(const char *name, struct interface_facts *facts)
{
    int control = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool found = interface_look_up(control, name, facts);
    close(control);
    return found;
}

static int open_existing(struct live_port *port, const struct scenario *scenario,
                         struct problem *problem)
{
    struct packet_state *state = port->state;
    struct interface_facts facts;
    state->socket = -1;
    if (look_up_here(port->host->attach.target, &facts) &&
        kernel_port_claim(port->host->attach.target, facts.index, problem))
        return -1;
    state->socket = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
    if (state->socket < 0)
        return FAIL(problem,
                    "cannot open a packet socket on %s (%s); run as root, or with CAP_NET_RAW",
                    port->host->attach.target, strerror(errno));
    return attach(port, scenario, port->host->attach.target, problem);
}

/* DPDK's tap driver stops at MTU 1500 and makes a system call for every frame. */
static int open_tap(struct live_port *port, const struct scenario *scenario,
                    struct problem *problem)
{
    struct packet_state *state = port->state;
    const char *name = port->host->attach.target;
    struct interface_facts facts;
    state->socket = -1;
    if (look_up_here(name, &facts))
        return facts.is_tap ? open_existing(port, scenario, problem)
                            : FAIL(problem,
                                   "%s exists already; choose a new name, or attach to "
                                   "it with af_packet:%s",
                                   name, name);
    int inner_mtu = MAX((int)port->max_frame - ETHERNET_HEADER_BYTES, ETH_MIN_MTU);
    int wanted = MAX((int)scenario->nic.mtu + CUSTOMARY_MTU_OVERHEAD, ETH_DATA_LEN);
    int status = private_veth_create(&state->veth, name, port->host->mac, MIN(wanted, inner_mtu),
                                     inner_mtu, problem);
    state->socket = state->veth.packet_socket;
    return status ? -1 : attach(port, scenario, PRIVATE_VETH_INNER_NAME, problem);
}

static struct rte_mbuf *take_frame(struct live_port *port, const struct tpacket2_hdr *header)
{
    const struct packet_state *state = port->state;
    uint32_t length = packet_length(header);
    struct rte_mbuf *frame = NULL;
    enum drop_reason reason = DROP_NO_MEMORY;
    port->unfinished_checksums += (header->tp_status & TP_STATUS_CSUMNOTREADY) != 0;
    if (header->tp_len > state->mtu + TAGGED_HEADER_BYTES)
        reason = DROP_SUPER_FRAME;
    else if (length > port->max_frame || header->tp_snaplen < header->tp_len)
        reason = DROP_OVERSIZE;
    else
        frame = rte_pktmbuf_alloc(port->pool);
    if (!frame) {
        edge_refuse(port->edge, reason, length, live_port_now(port));
        return NULL;
    }
    frame->pkt_len = frame->data_len = (uint16_t)length;
    packet_copy(header, rte_pktmbuf_mtod(frame, uint8_t *));
    return frame;
}

static unsigned receive(struct live_port *port, struct rte_mbuf **frames, int64_t *arrivals,
                        unsigned most)
{
    struct packet_state *state = port->state;
    unsigned count = 0;
    for (uint32_t seen = 0; count < most && seen < port->ring; seen++) {
        struct tpacket2_hdr *header = packet_ring_take(&state->ring);
        if (!header)
            break;
        frames[count] = take_frame(port, header);
        arrivals[count] = header->tp_sec * 1000000000LL + header->tp_nsec;
        count += frames[count] != NULL;
        packet_ring_give_back(header);
    }
    return count;
}

static unsigned transmit(struct live_port *port, struct rte_mbuf **frames, unsigned count)
{
    const struct packet_state *state = port->state;
    struct iovec parts[BURST];
    struct mmsghdr messages[BURST];
    for (unsigned i = 0; i < count; i++) {
        parts[i] = (struct iovec){rte_pktmbuf_mtod(frames[i], void *), frames[i]->data_len};
        messages[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &parts[i], .msg_iovlen = 1}};
    }
    unsigned done = 0;
    while (done < count) {
        int sent = sendmmsg(state->socket, messages + done, count - done, MSG_DONTWAIT);
        if (sent > 0) {
            rte_pktmbuf_free_bulk(frames + done, (unsigned)sent);
            port->sent += (unsigned)sent;
            done += (unsigned)sent;
        } else if (errno == EAGAIN || errno == EINTR) {
            break;
        } else if (errno == EMSGSIZE) {
            live_port_lose(port, &frames[done++], DROP_OVERSIZE);
        } else if (state->link.has_carrier && interface_has_carrier(state->socket, state->name)) {
            live_port_lose(port, &frames[done++], DROP_PORT_FULL);
        } else {
            while (done < count)
                live_port_lose(port, &frames[done++], DROP_PORT_DOWN);
        }
    }
    return done;
}

/* A QEMU that is started again makes its tap anew, under the same name. */
static void await_successor(struct live_port *port)
{
    struct packet_state *state = port->state;
    const char *name = port->host->attach.target;
    struct interface_facts facts;
    *state->name = '\0';
    if (!state->veth.is_open && interface_look_up(state->socket, name, &facts) &&
        facts.is_ethernet && (facts.index == state->index || interface_claim(facts.index)) &&
        packet_ring_bind(state->socket, facts.index))
        adopt(state, name, &facts);
}

static void maintain(struct live_port *port)
{
    struct packet_state *state = port->state;
    port->edge->port.link.drops.frames[DROP_KERNEL_RING] += packet_ring_losses(state->socket);

    if (packet_ring_is_orphaned(state->socket))
        await_successor(port);
    else
        interface_name(state->socket, state->index, state->name); /* it may have been renamed */

    /* A frame within a raised MTU is no super-frame, though it may be too long for the ring. */
    int mtu = interface_mtu(state->socket, state->name);
    state->mtu = MAX(state->mtu, (uint32_t)mtu);
}

static bool has_link(struct live_port *port)
{
    struct packet_state *state = port->state;
    return kernel_link_check(&state->link, state->socket, state->name, port->sent);
}

static bool is_stalled(struct live_port *port)
{
    struct packet_state *state = port->state;
    return kernel_link_is_stalled(&state->link, state->name, port->sent);
}

static bool is_in_use(const struct packet_state *state)
{
    int netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    bool in_use = interface_is_in_use(netlink, state->index);
    close(netlink);
    return in_use;
}

static bool set_link(struct live_port *port, bool up)
{
    struct packet_state *state = port->state;
    if (!up && !state->veth.is_open) {
        if (is_in_use(state))
            return false;
        kernel_link_entrust(&state->link, state->index);
    }
    return kernel_link_set(&state->link, state->socket, state->name, up);
}

static void begin_run(struct live_port *port, const struct fabric *fabric, json_t *warnings)
{
    (void)fabric;
    struct packet_state *state = port->state;
    state->link.reader = (struct tap_reader){0};
    int netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (!state->veth.is_open && interface_ties(netlink, state->index).has_master)
        warn_about(
            warnings, "port_is_bridged", port->host->name,
            "%s is in a bridge or a bond, which gets its frames too, so they can cross twice "
            "and miss the model; run `ip link set %s nomaster`, or use af_xdp:%s",
            state->name, state->name, state->name);
    close(netlink);
}

static void close_port(struct live_port *port)
{
    struct packet_state *state = port->state;
    packet_ring_close(&state->ring);
    if (state->socket >= 0)
        close(state->socket);
    private_veth_remove(&state->veth);
}

#define PACKET_PORT(opener)                                                                      \
    {                                                                                            \
        .open = (opener), .receive = receive, .transmit = transmit, .maintain = maintain,        \
        .has_link = has_link, .is_stalled = is_stalled, .set_link = set_link,                    \
        .begin_run = begin_run, .close = close_port, .state_bytes = sizeof(struct packet_state), \
        .has_timestamps = true, .keeps_backlog = true                                            \
    }

const struct port_type af_packet_port = PACKET_PORT(open_existing);
const struct port_type tap_port = PACKET_PORT(open_tap);
