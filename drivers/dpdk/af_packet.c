/*
 * Kernel interfaces, through an AF_PACKET receive ring and sendmmsg.
 *
 * DPDK's af_packet driver does not suit a wire: it has the kernel reassemble IP fragments, can
 * block when sending, and discards what the ring knows of each frame (its arrival time, its true
 * length and whether its checksum is finished) and of the frames that the ring lost.
 */
#include <errno.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "dpdk/live_port.h"
#include "host/interface.h"
#include "wire/bigendian.h"

enum {
    SLOT_HEADER_BYTES = 128,
    SLOT_UNIT = 512,
    SLOTS_PER_BLOCK = 8, /* so that a block is whole pages */
    SEND_BUFFER_BYTES = 16 << 20,
    TAGGED_HEADER_BYTES = ETHERNET_HEADER_BYTES + VLAN_TAG_BYTES,
    CUSTOMARY_MTU_OVERHEAD = 104,
};

struct packet_state {
    int socket, claim;
    const char *name; /* in the socket's namespace */
    uint32_t mtu;
    uint8_t *ring, *ring_end, *slot;
    uint32_t slot_bytes;
    struct private_veth veth;
};

static bool set_option(int socket, int level, int option, int value)
{
    return setsockopt(socket, level, option, &value, sizeof(value)) == 0;
}

static int map_ring(struct live_port *port, int interface_index, struct problem *problem)
{
    struct packet_state *state = port->state;
    state->slot_bytes = roundup(SLOT_HEADER_BYTES + port->max_frame, SLOT_UNIT);
    struct tpacket_req shape = {state->slot_bytes * SLOTS_PER_BLOCK, port->ring / SLOTS_PER_BLOCK,
                                state->slot_bytes, port->ring};
    struct packet_mreq everything = {.mr_ifindex = interface_index, .mr_type = PACKET_MR_PROMISC};
    struct sockaddr_ll address = {.sll_family = AF_PACKET,
                                  .sll_protocol = htobe16(ETH_P_ALL),
                                  .sll_ifindex = interface_index};
    size_t bytes = (size_t)state->slot_bytes * port->ring;
    int socket = state->socket;
    void *ring = MAP_FAILED;
    if (!set_option(socket, SOL_SOCKET, SO_SNDBUFFORCE, SEND_BUFFER_BYTES))
        set_option(socket, SOL_SOCKET, SO_SNDBUF, SEND_BUFFER_BYTES);
    if (set_option(socket, SOL_PACKET, PACKET_VERSION, TPACKET_V2) &&
        set_option(socket, SOL_PACKET, PACKET_QDISC_BYPASS, 1) &&
        set_option(socket, SOL_PACKET, PACKET_IGNORE_OUTGOING, 1) &&
        !setsockopt(socket, SOL_PACKET, PACKET_ADD_MEMBERSHIP, &everything, sizeof(everything)) &&
        !setsockopt(socket, SOL_PACKET, PACKET_RX_RING, &shape, sizeof(shape)))
        ring = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, socket, 0);
    if (ring != MAP_FAILED) {
        state->slot = state->ring = ring;
        state->ring_end = state->ring + bytes;
    }
    if (ring == MAP_FAILED || bind(socket, (struct sockaddr *)&address, sizeof(address)))
        return FAIL(problem, "cannot set up a receive ring (%s); lower live.ring", strerror(errno));
    port->wake_descriptor = socket;
    return 0;
}

/* `state->socket` is open. */
static int attach(struct live_port *port, const struct scenario *scenario, const char *name,
                  struct problem *problem)
{
    struct packet_state *state = port->state;
    struct interface_facts facts;
    if (!interface_look_up(state->socket, name, &facts))
        return FAIL(problem,
                    "there is no interface \"%s\"; `ip link` lists those of this "
                    "namespace, and tap:NAME creates one",
                    name);
    if (!facts.is_ethernet)
        return FAIL(problem, "%s is not an Ethernet interface; use a veth, a tap or a NIC", name);
    if (!facts.is_up)
        return FAIL(problem, "%s is down; run `ip link set %s up`", name, name);
    if (scenario->names_path_mtu && facts.mtu < scenario->nic.mtu + PATH_MTU_OVERHEAD)
        return FAIL(problem,
                    "%s has MTU %d, too small for path MTU %ld; run `ip link set %s mtu %ld`, and "
                    "the same at its other end, or lower nic.mtu",
                    name, facts.mtu, scenario->nic.mtu, name,
                    scenario->nic.mtu + CUSTOMARY_MTU_OVERHEAD);
    state->name = name;
    state->mtu = (uint32_t)facts.mtu;
    port->max_frame = MIN(port->max_frame, state->mtu + TAGGED_HEADER_BYTES);
    port->ring = roundup((uint32_t)scenario->live.ring, SLOTS_PER_BLOCK);
    return map_ring(port, facts.index, problem);
}

static bool look_up_here(const char *name, struct interface_facts *facts)
{
    int control = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool found = interface_look_up(control, name, facts);
    close(control);
    return found;
}

/* An abstract socket's name is a lock within the namespace, and goes when its process does. */
static bool claim_interface(struct packet_state *state, int index)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path + 1, sizeof(name.sun_path) - 1, "rocelab/interface/%d", index);
    state->claim = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return bind(state->claim, (struct sockaddr *)&name, sizeof(name)) == 0 || errno != EADDRINUSE;
}

static int open_existing(struct live_port *port, const struct scenario *scenario,
                         struct problem *problem)
{
    struct packet_state *state = port->state;
    struct interface_facts facts;
    state->socket = state->claim = -1;
    if (look_up_here(port->host->attach.target, &facts) && !claim_interface(state, facts.index))
        return FAIL(problem,
                    "another rocelab is attached to %s; stop it first, or frames would cross twice",
                    port->host->attach.target);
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
    state->socket = state->claim = -1;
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

/* The kernel lifts a VLAN tag out of the frame; this puts it back. */
static void copy_frame(const struct tpacket2_hdr *header, uint8_t *to)
{
    const uint8_t *from = (const uint8_t *)header + header->tp_mac;
    const size_t addresses = 2 * (size_t)ETH_ALEN;
    if (!(header->tp_status & TP_STATUS_VLAN_VALID)) {
        memcpy(to, from, header->tp_snaplen);
        return;
    }
    memcpy(to, from, addresses);
    store16(to + addresses,
            header->tp_status & TP_STATUS_VLAN_TPID_VALID ? header->tp_vlan_tpid : ETH_P_8021Q);
    store16(to + addresses + 2, header->tp_vlan_tci);
    memcpy(to + addresses + VLAN_TAG_BYTES, from + addresses, header->tp_snaplen - addresses);
}

static struct rte_mbuf *take_frame(struct live_port *port, const struct tpacket2_hdr *header)
{
    const struct packet_state *state = port->state;
    uint32_t length =
        header->tp_len + (header->tp_status & TP_STATUS_VLAN_VALID ? VLAN_TAG_BYTES : 0);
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
    copy_frame(header, rte_pktmbuf_mtod(frame, uint8_t *));
    return frame;
}

static unsigned receive(struct live_port *port, struct rte_mbuf **frames, int64_t *arrivals,
                        unsigned most)
{
    struct packet_state *state = port->state;
    unsigned count = 0;
    for (uint32_t seen = 0; count < most && seen < port->ring; seen++) {
        struct tpacket2_hdr *header = (struct tpacket2_hdr *)state->slot;
        if (!(__atomic_load_n(&header->tp_status, __ATOMIC_ACQUIRE) & TP_STATUS_USER))
            break;
        state->slot += state->slot_bytes;
        if (state->slot == state->ring_end)
            state->slot = state->ring;
        __builtin_prefetch(state->slot);
        frames[count] = take_frame(port, header);
        arrivals[count] = header->tp_sec * 1000000000LL + header->tp_nsec;
        count += frames[count] != NULL;
        __atomic_store_n(&header->tp_status, TP_STATUS_KERNEL, __ATOMIC_RELEASE);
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
        } else if (interface_has_carrier(state->socket, state->name)) {
            live_port_lose(port, &frames[done++], DROP_PORT_FULL);
        } else {
            while (done < count)
                live_port_lose(port, &frames[done++], DROP_PORT_DOWN);
        }
    }
    return done;
}

static void maintain(struct live_port *port)
{
    struct packet_state *state = port->state;
    struct tpacket_stats since_last_asked;
    socklen_t size = sizeof(since_last_asked);
    if (getsockopt(state->socket, SOL_PACKET, PACKET_STATISTICS, &since_last_asked, &size) == 0)
        port->edge->port.link.drops.frames[DROP_KERNEL_RING] += since_last_asked.tp_drops;

    /* A frame within a raised MTU is no super-frame, though it may be too long for the ring. */
    int mtu = interface_mtu(state->socket, state->name);
    state->mtu = MAX(state->mtu, (uint32_t)mtu);

    /* An interface that went down leaves an error, which wakes every poll until it is read. */
    int error;
    size = sizeof(error);
    getsockopt(state->socket, SOL_SOCKET, SO_ERROR, &error, &size);
}

static void close_port(struct live_port *port)
{
    struct packet_state *state = port->state;
    if (state->ring)
        munmap(state->ring, (size_t)(state->ring_end - state->ring));
    if (state->socket >= 0)
        close(state->socket);
    if (state->claim >= 0)
        close(state->claim);
    private_veth_remove(&state->veth);
}

#define PACKET_PORT(opener)                                                                     \
    {                                                                                           \
        .open = (opener), .receive = receive, .transmit = transmit, .maintain = maintain,       \
        .close = close_port, .state_bytes = sizeof(struct packet_state), .has_timestamps = true \
    }

const struct port_type af_packet_port = PACKET_PORT(open_existing);
const struct port_type tap_port = PACKET_PORT(open_tap);
