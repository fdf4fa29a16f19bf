/*
 * Kernel interfaces, through an XDP program of our own and an AF_XDP socket on each receive queue.
 *
 * DPDK's af_xdp driver does not suit a shared NIC: its program stays attached if the process is
 * killed, and it has neither arrival times nor frames longer than a page.
 */
#include "xdp/af_xdp.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "host/signals.h"
#include "host/wall_clock.h"
#include "xdp/checksum.h"

enum {
    LINK_POLLS = 1000,
    LINK_POLL_INTERVAL = 10000000, /* ns */
    /* One flow keeps to one queue, so each has the whole of live.ring until they are this many. */
    WHOLE_RINGS = 8,
    FEWEST_CHUNKS = 2048, /* in a share: a zero-copy driver keeps up to half for the NIC */
};

static uint32_t chunks_per_frame(const struct netdev *netdev)
{
    return howmany(sizeof(struct steer_preamble) + TAGGED_HEADER_BYTES +
                       (uint32_t)netdev->facts.mtu,
                   CHUNK_ROOM);
}

static uint32_t chunks_per_queue(const struct netdev *netdev, uint32_t ring)
{
    uint32_t whole = rte_align32pow2(ring * chunks_per_frame(netdev));
    uint32_t share = rte_align32prevpow2(whole * WHOLE_RINGS / netdev->queues);
    return MIN(whole, MAX(share, FEWEST_CHUNKS));
}

static int refuse_socket(const struct netdev *netdev, uint32_t queue, struct problem *problem)
{
    const char *name = netdev->name;
    if (errno == EPERM)
        return netdev_refuse_privilege(netdev, problem);
    if (errno == EINVAL && netdev->needs_multi_buffer)
        return netdev_refuse_multi_buffer(netdev, problem);
    if (errno == EBUSY)
        return FAIL(problem, "another AF_XDP socket holds queue %u of %s; stop its program first",
                    queue, name);
    if (errno == ENOBUFS || errno == ENOMEM)
        return FAIL(problem,
                    "cannot lock memory for queue %u of %s (%s); lower live.ring, raise `ulimit "
                    "-l`, or have fewer queues (`ethtool -L`)",
                    queue, name, strerror(errno));
    return FAIL(problem, "cannot open an AF_XDP socket on queue %u of %s (%s); try af_packet:%s",
                queue, name, strerror(errno), name);
}

static bool watch(const struct xdp_state *state, int descriptor)
{
    struct epoll_event readable = {.events = EPOLLIN};
    return epoll_ctl(state->poller, EPOLL_CTL_ADD, descriptor, &readable) == 0;
}

/* Being watched costs the kernel a lock for each batch of frames, so only if the worker sleeps. */
static void watch_queues(const struct xdp_state *state, bool is_wanted)
{
    for (uint32_t i = 0; i < state->queue_count; i++) {
        int socket = xsk_socket__fd(state->queues[i].socket);
        if (is_wanted)
            watch(state, socket);
        else
            epoll_ctl(state->poller, EPOLL_CTL_DEL, socket, NULL);
    }
}

static int open_sockets(struct xdp_state *state, uint32_t chunks, struct problem *problem)
{
    const struct netdev *netdev = &state->netdev;
    state->queues = calloc(netdev->queues, sizeof(struct queue));
    state->waiting = calloc(netdev->queues, sizeof(struct queue *));
    if (!state->queues || !state->waiting)
        return FAIL_NO_MEMORY(problem);
    for (uint32_t number = 0; number < netdev->queues; number++) {
        struct queue *queue = &state->queues[number];
        struct queue_shape shape = {number, chunks, number ? 0 : SENDER_CHUNKS,
                                    state->steering.is_native};
        if (!queue_open(queue, netdev, shape)) {
            if (number && errno == EINVAL)
                break; /* past the last that is in use */
            return refuse_socket(netdev, number, problem);
        }
        state->queue_count++;
        int socket = xsk_socket__fd(queue->socket);
        if (!steering_add_socket(&state->steering, number, socket) || !watch(state, socket))
            return refuse_socket(netdev, number, problem);
    }
    if (!sender_open(&state->sender, state->queues, netdev) ||
        !watch(state, state->sender.reminder))
        return refuse_socket(netdev, 0, problem);
    return 0;
}

static struct xdp_counts read_counts(const struct xdp_state *state)
{
    struct xdp_counts counts = {.program = steering_counts(&state->steering),
                                .rejected =
                                    socket_statistics(state->sender.socket).tx_invalid_descs};
    for (uint32_t i = 0; i < state->queue_count; i++) {
        struct xdp_statistics statistics = socket_statistics(state->queues[i].socket);
        counts.ring_losses += statistics.rx_dropped + statistics.rx_ring_full;
    }
    return counts;
}

static void steer(struct live_port *port)
{
    struct xdp_state *state = port->state;
    state->takes_all = port->host->xdp.steer == STEER_ALL;
    steering_take_all(&state->steering, state->takes_all);
}

static int open_port(struct live_port *port, const struct scenario *scenario,
                     struct problem *problem)
{
    struct xdp_state *state = port->state;
    struct netdev *netdev = &state->netdev;
    const char *name = port->host->attach.target;
    port->wake_descriptor = state->poller = epoll_create1(EPOLL_CLOEXEC);
    if (netdev_open(netdev, name, scenario, problem))
        return -1;
    state->link.has_carrier = interface_has_carrier(netdev->control, name);
    state->link.is_tap = netdev->facts.is_tap;
    uint32_t chunks = chunks_per_queue(netdev, (uint32_t)scenario->live.ring);
    if (steering_attach(&state->steering, netdev, problem) || open_sockets(state, chunks, problem))
        return -1;
    port->max_frame = MIN(port->max_frame, (uint32_t)netdev->facts.mtu + TAGGED_HEADER_BYTES);
    steer(port);
    state->counts = read_counts(state);
    state->mtu = (uint32_t)netdev->facts.mtu;
    port->ring = chunks * state->queue_count;
    if (!netdev->facts.is_veth && !netdev->facts.is_tap)
        port->link_rate = interface_speed(netdev->control, name);
    return 0;
}

/* NULL if the frame was lost. */
static struct rte_mbuf *copy_frame(struct live_port *port, const struct queue *queue)
{
    const struct xdp_state *state = port->state;
    uint32_t length = queue_length(queue);
    struct rte_mbuf *frame = length <= port->max_frame ? rte_pktmbuf_alloc(port->pool) : NULL;
    if (RARELY(!frame)) {
        bool is_super = length > state->mtu + TAGGED_HEADER_BYTES + VLAN_TAG_BYTES;
        edge_refuse(port->edge,
                    length <= port->max_frame ? DROP_NO_MEMORY
                    : is_super                ? DROP_SUPER_FRAME
                                              : DROP_OVERSIZE,
                    length, live_port_now(port));
        return NULL;
    }
    uint8_t *bytes = rte_pktmbuf_mtod(frame, uint8_t *);
    frame->pkt_len = frame->data_len = (uint16_t)length;
    queue_copy(queue, bytes);
    if (state->takes_all && (state->netdev.facts.is_veth || state->netdev.facts.is_tap))
        port->unfinished_checksums += checksum_is_unfinished(bytes, length);
    return frame;
}

static uint32_t list_waiting(struct xdp_state *state)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < state->queue_count; i++)
        if (queue_look(&state->queues[i]))
            state->waiting[count++] = &state->queues[i];
    return count;
}

static uint32_t find_oldest(struct queue *const *queues, uint32_t count)
{
    uint32_t oldest = 0;
    for (uint32_t i = 1; i < count; i++)
        if (queue_preamble(queues[i])->arrival < queue_preamble(queues[oldest])->arrival)
            oldest = i;
    return oldest;
}

static bool check_carrier(struct xdp_state *state)
{
    return state->link.has_carrier =
               !state->is_gone && interface_has_carrier(state->netdev.control, state->netdev.name);
}

static void push(struct live_port *port)
{
    struct xdp_state *state = port->state;
    unsigned dropped = sender_push(&state->sender);
    if (!dropped)
        return;
    port->edge->port.refused.frames[check_carrier(state) ? DROP_PORT_FULL : DROP_PORT_DOWN] +=
        dropped;
    port->sent -= MIN(port->sent, dropped);
}

/* The queues are merged by arrival: taken in turn, one's backlog would come as a burst. */
static unsigned receive(struct live_port *port, struct rte_mbuf **frames, int64_t *arrivals,
                        unsigned most)
{
    struct xdp_state *state = port->state;
    unsigned count = 0;
    if (RARELY(state->sender.is_behind))
        push(port);
    for (uint32_t waiting = list_waiting(state); waiting && count < most;) {
        uint32_t oldest = find_oldest(state->waiting, waiting);
        struct queue *queue = state->waiting[oldest];
        arrivals[count] = (int64_t)queue_preamble(queue)->arrival + state->real_minus_monotonic;
        frames[count] = copy_frame(port, queue);
        count += frames[count] != NULL;
        queue_take(queue);
        if (!queue_has_frame(queue))
            state->waiting[oldest] = state->waiting[--waiting];
    }
    for (uint32_t i = 0; i < state->queue_count; i++)
        queue_give_back(&state->queues[i]);
    return count;
}

static unsigned transmit(struct live_port *port, struct rte_mbuf **frames, unsigned count)
{
    struct xdp_state *state = port->state;
    /* The kernel does not hold AF_XDP frames to the MTU. */
    uint32_t longest = MIN(state->mtu, (uint32_t)state->netdev.facts.mtu) + TAGGED_HEADER_BYTES;
    if (RARELY(!state->link.has_carrier))
        check_carrier(state);
    unsigned done = 0;
    for (; done < count; done++) {
        struct rte_mbuf *frame = frames[done];
        if (RARELY(!state->link.has_carrier || frame->data_len > longest)) {
            live_port_lose(port, &frames[done],
                           state->link.has_carrier ? DROP_OVERSIZE : DROP_PORT_DOWN);
        } else if (sender_add(&state->sender, rte_pktmbuf_mtod(frame, uint8_t *),
                              frame->data_len)) {
            rte_pktmbuf_free(frame);
            port->sent++;
        } else {
            break;
        }
    }
    push(port);
    return done;
}

static void look_around(struct xdp_state *state)
{
    const struct wall_clock monotonic = {.start = 0, .picos_per_nanosecond = 1};
    int64_t real;
    int64_t now = wall_clock_now_and_real(&monotonic, &real);
    state->real_minus_monotonic = real - now;
    struct netdev *netdev = &state->netdev;
    state->is_gone |= queue_was_unbound(state->queues);
    interface_name(netdev->control, netdev->facts.index, netdev->name); /* it may have changed */
    state->mtu = (uint32_t)interface_mtu(netdev->control, netdev->name);
}

static void maintain(struct live_port *port)
{
    struct xdp_state *state = port->state;
    struct xdp_counts before = state->counts;
    look_around(state);
    state->counts = read_counts(state);
    const struct xdp_counts *now = &state->counts;
    port->edge->port.link.drops.frames[DROP_KERNEL_RING] += now->ring_losses - before.ring_losses +
                                                            now->program.frames[STEER_FAILED] -
                                                            before.program.frames[STEER_FAILED];
    port->edge->port.refused.frames[DROP_PORT_FULL] += now->rejected - before.rejected;
    push(port); /* for what was left in the ring when the interface went down */
}

static bool has_link(struct live_port *port)
{
    struct xdp_state *state = port->state;
    return kernel_link_check(&state->link, state->netdev.control,
                             state->is_gone ? "" : state->netdev.name, port->sent);
}

static bool is_stalled(struct live_port *port)
{
    struct xdp_state *state = port->state;
    return kernel_link_is_stalled(&state->link, state->netdev.name, port->sent);
}

/* Only on an interface that is wholly ours. */
static bool set_link(struct live_port *port, bool up)
{
    struct xdp_state *state = port->state;
    const struct netdev *netdev = &state->netdev;
    if (state->is_gone ||
        (!up && (!state->takes_all || interface_is_in_use(netdev->netlink, netdev->facts.index))))
        return false;
    if (!up)
        kernel_link_entrust(&state->link, netdev->facts.index);
    return kernel_link_set(&state->link, netdev->control, netdev->name, up);
}

/* Many drivers reset the NIC for a program. This is not in `open`, so that links train together. */
static void await_link(struct xdp_state *state)
{
    int polls = state->link.has_carrier && !state->has_run ? LINK_POLLS : 0;
    while (!check_carrier(state) && polls-- && !signals_ask_to_stop())
        nanosleep(&(struct timespec){0, LINK_POLL_INTERVAL}, NULL);
    state->has_run = true;
}

static void begin_run(struct live_port *port, const struct fabric *fabric, json_t *warnings)
{
    struct xdp_state *state = port->state;
    steer(port);
    look_around(state);
    await_link(state);
    watch_queues(state, fabric->scenario->live.polling == POLLING_ADAPTIVE);
    state->link.reader = (struct tap_reader){0};
    state->counts_at_start = state->counts; /* as read when the rings were last empty */
    state->missed_at_start = netdev_missed(&state->netdev);
    xdp_warn_at_start(port, fabric->scenario, warnings);
}

static void close_port(struct live_port *port)
{
    struct xdp_state *state = port->state;
    steering_detach(&state->steering);
    sender_close(&state->sender);
    for (uint32_t i = 0; i < state->queue_count; i++)
        queue_close(&state->queues[i]);
    free(state->queues);
    free(state->waiting);
    if (state->poller >= 0)
        close(state->poller);
    netdev_close(&state->netdev);
}

const struct port_type af_xdp_port = {
    .open = open_port,
    .receive = receive,
    .transmit = transmit,
    .maintain = maintain,
    .has_link = has_link,
    .is_stalled = is_stalled,
    .set_link = set_link,
    .begin_run = begin_run,
    .report = xdp_report,
    .close = close_port,
    .state_bytes = sizeof(struct xdp_state),
    .has_timestamps = true,
    .keeps_backlog = true,
};
