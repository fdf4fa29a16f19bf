/* pci:ADDRESS, a real NIC under its DPDK driver. */
#include <linux/netlink.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "dpdk/eal.h"
#include "dpdk/pci/state.h"
#include "host/capabilities.h"
#include "host/interface.h"
#include "host/signals.h"
#include "host/wall_clock.h"

/* In nanoseconds. */
#define LINK_PATIENCE INT64_C(5000000000)
#define LINK_POLL_INTERVAL 50000000

/* A ring that fills sooner than this leaves no time for the worker's naps of up to 1 ms. */
#define TIME_FOR_NAPS (10 * MILLISECOND)

static const struct port_type relayed_port;

void pci_port_adopt(struct live_port *port, const struct scenario *scenario,
                    const struct pci_device *device)
{
    struct pci_state *state = port->state;
    const struct pci_settings *settings = &port->host->pci;
    uint32_t ring = (uint32_t)settings->ring;
    state->device = *device;
    state->claim = -1;
    state->always_ready = eventfd(1, EFD_CLOEXEC);
    state->path_mtu = scenario->names_path_mtu ? scenario->nic.mtu : 0;
    port->driver.deliver = pci_deliver;
    port->type = settings->cores ? &relayed_port : &pci_port;
    port->ring = ring * (uint32_t)(settings->queues + settings->cores);
    /* A NIC gives back what it has sent only when it needs the descriptors again. */
    port->held = (ring + POLL_BURST) * (uint32_t)settings->queues + 2 * TRANSMIT_RING +
                 relay_buffers((unsigned)settings->cores, ring);
}

/* DPDK would take all of its frames from the kernel, those of the user's own session too. */
static bool is_used_by_machine(const char *interface)
{
    struct interface_facts facts;
    int netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    bool used =
        interface_look_up(netlink, interface, &facts) && interface_is_in_use(netlink, facts.index);
    close(netlink);
    return used;
}

static int open_port(struct live_port *port, const struct scenario *scenario,
                     struct problem *problem)
{
    struct pci_state *state = port->state;
    const struct pci_settings *settings = &port->host->pci;
    struct pci_device device;
    state->claim = state->always_ready = -1;
    if (settings->cores > settings->queues)
        return FAIL(problem, "each I/O core needs a queue of its own; raise pci.queues to %ld",
                    settings->cores);
    if (pci_device_inspect(&device, "", port->host->attach.target, geteuid() == 0, problem))
        return -1;
    if (*device.interface && is_used_by_machine(device.interface))
        return FAIL(problem,
                    "this machine uses %s as %s, and would lose it; remove its addresses (`ip addr "
                    "flush dev %s`), or share it as af_xdp:%s",
                    device.address, device.interface, device.interface, device.interface);
    pci_port_adopt(port, scenario, &device);
    state->claim = pci_device_claim(&device, "", problem);
    return state->claim < 0
               ? -1
               : eal_add_device(device.address, settings->driver_options, device.node, problem);
}

/* DPDK only logs that it could not map memory for DMA, and the NIC then carries nothing. */
static int check_locked_memory(struct problem *problem)
{
    struct rlimit limit;
    uint64_t bytes = rte_eal_get_physmem_size();
    if (rte_eal_iova_mode() != RTE_IOVA_VA || has_capability(CAP_IPC_LOCK) ||
        getrlimit(RLIMIT_MEMLOCK, &limit) || bytes <= limit.rlim_cur)
        return 0;
    return FAIL(problem,
                "its DMA needs %lu KiB locked, and `ulimit -l` allows %lu; raise that, or run with "
                "CAP_IPC_LOCK",
                bytes >> 10, limit.rlim_cur >> 10);
}

static int start(struct live_port *port, struct problem *problem)
{
    struct pci_state *state = port->state;
    const struct pci_settings *settings = &port->host->pci;
    struct adapter *adapter = &state->adapter;
    struct adapter_request request = {state->device.address, (uint16_t)settings->queues,
                                      (uint16_t)settings->ring, port->max_frame, port->pool};
    if (adapter_start(adapter, &request, problem) || check_locked_memory(problem))
        return -1;
    port->max_frame = adapter->max_frame;
    if (state->path_mtu && frame_for_path_mtu(state->path_mtu) > port->max_frame)
        return FAIL(problem,
                    "%s carries frames of up to %u B, too short for path MTU %ld; lower nic.mtu",
                    state->device.address, port->max_frame, state->path_mtu);
    state->link_deadline = clock_nanoseconds(CLOCK_MONOTONIC) + LINK_PATIENCE;
    state->reader = adapter_reader(adapter, 0, 1);
    if (settings->cores && relay_start(&state->relay, adapter, (unsigned)settings->cores,
                                       (uint32_t)settings->ring, state->device.node, problem))
        return -1;
    return monitor_start(&state->monitor, adapter, problem);
}

static void note_poll(struct pci_run *run)
{
    int64_t now = clock_nanoseconds(CLOCK_MONOTONIC);
    if (run->polled)
        run->longest_gap = MAX(run->longest_gap, now - run->polled);
    run->polled = now;
}

static void look_over(struct pci_run *run, struct rte_mbuf **frames, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        struct rte_mbuf *frame = frames[i];
        /* Only a short frame can be a pause, which spares the others a look at their bytes. */
        if (frame->pkt_len > 2 * ETHERNET_MIN_BYTES)
            run->longest_frame = MAX(run->longest_frame, frame->pkt_len);
        else if (pauser_translate(&run->to_host, rte_pktmbuf_mtod(frame, uint8_t *),
                                  frame->data_len))
            run->pauses_received++;
    }
}

static unsigned receive(struct live_port *port, struct rte_mbuf **frames, int64_t *arrivals,
                        unsigned most)
{
    struct pci_state *state = port->state;
    struct pci_run *run = &state->run;
    unsigned count = state->relay.count ? relay_receive(&state->relay, frames, arrivals, most)
                                        : queue_reader_take(&state->reader, frames, most);
    if (RARELY(!run->fabric))
        return count;
    note_poll(run);
    look_over(run, frames, count);
    pci_pause_host(port);
    if (run->plan.infers && count < most && (frames[count] = pci_infer_pause(port))) {
        arrivals[count++] = clock_nanoseconds(CLOCK_REALTIME);
        port->received--; /* it is about to be counted, and never crossed the link */
    }
    return count;
}

static unsigned transmit(struct live_port *port, struct rte_mbuf **frames, unsigned count)
{
    struct pci_state *state = port->state;
    unsigned done = 0;
    /* A pause that the NIC refused comes before any data. */
    if (RARELY(state->run.to_host.changed))
        pci_pause_host(port);
    while (done < count) {
        if (RARELY(!state->reading.has_link || frames[done]->pkt_len > port->max_frame)) {
            live_port_lose(port, &frames[done++],
                           state->reading.has_link ? DROP_OVERSIZE : DROP_PORT_DOWN);
            continue;
        }
        unsigned fitting = 1;
        while (done + fitting < count && frames[done + fitting]->pkt_len <= port->max_frame)
            fitting++;
        unsigned taken = state->relay.count ? relay_send(&state->relay, frames + done, fitting)
                                            : rte_eth_tx_burst(state->adapter.id, DATA_QUEUE,
                                                               frames + done, (uint16_t)fitting);
        port->sent += taken;
        done += taken;
        if (taken < fitting)
            break;
    }
    return done;
}

static void follow_link_rate(struct live_port *port)
{
    struct pci_state *state = port->state;
    struct pauser *pauser = &state->run.to_host;
    const double fastest = 1e18;
    port->link_rate = state->reading.rate;
    double dilated = (double)port->link_rate * state->run.fabric->scenario->dilation;
    pauser->real_rate = port->link_rate ? (int64_t)MIN(dilated, fastest) : pauser->modelled_rate;
}

/* A driver may start its counters again when its link does. */
static uint64_t increase(uint64_t now, uint64_t before)
{
    return now > before ? now - before : 0;
}

static void maintain(struct live_port *port)
{
    struct pci_state *state = port->state;
    struct pci_run *run = &state->run;
    if (run->fabric && run->fabric->course.status != RUN_GOING)
        state->reading = monitor_read(&state->monitor);
    else
        monitor_glance(&state->monitor, &state->reading);
    if (!run->fabric)
        return;
    const struct adapter_counters *counters = &state->reading.counters;
    uint64_t *drops = port->edge->port.link.drops.frames;
    drops[DROP_NIC_RING] += increase(counters->missed, run->counted.missed);
    drops[DROP_NO_MEMORY] += increase(counters->no_buffer, run->counted.no_buffer);
    run->errors += increase(counters->errors, run->counted.errors);
    run->pauses_at_mac += increase(counters->pauses, run->counted.pauses);
    run->counted = *counters;
    follow_link_rate(port);
}

static bool has_link(struct live_port *port)
{
    struct pci_state *state = port->state;
    monitor_glance(&state->monitor, &state->reading);
    return state->reading.has_link;
}

static bool set_link(struct live_port *port, bool up)
{
    return monitor_set_link(&((struct pci_state *)port->state)->monitor, up);
}

/* Not in `start`, since the other end may be a port that starts later. */
static void await_link(struct pci_state *state)
{
    while (!(state->reading = monitor_read(&state->monitor)).has_link &&
           clock_nanoseconds(CLOCK_MONOTONIC) < state->link_deadline && !signals_ask_to_stop())
        nanosleep(&(struct timespec){0, LINK_POLL_INTERVAL}, NULL);
}

static void choose_polling(struct live_port *port)
{
    struct pci_state *state = port->state;
    struct exposure exposure = pci_exposure(port);
    bool may_nap = state->run.fabric->scenario->live.polling == POLLING_ADAPTIVE &&
                   latency_covered(&exposure, exposure.nic_ring) >= TIME_FOR_NAPS;
    port->wake_descriptor = may_nap ? -1 : state->always_ready;
    state->relay.mode = may_nap ? RELAY_NAPPING : RELAY_SPINNING;
    relay_take_longest_gap(&state->relay);
}

static void begin_run(struct live_port *port, const struct fabric *fabric, json_t *warnings)
{
    struct pci_state *state = port->state;
    const struct adapter *adapter = &state->adapter;
    unsigned lossless =
        lossless_priorities(scenario_access_settings(fabric->scenario, port->host_index));
    int64_t rate = port->edge->port.link.rate;
    if (!pause_frames_come_up(&adapter->traits, &adapter->answers))
        monitor_obey_pauses(&state->monitor, lossless);
    await_link(state);
    state->run = (struct pci_run){
        .fabric = fabric,
        .lossless = lossless,
        .plan = pause_plan_for(&adapter->traits, &adapter->answers, &port->host->pci, lossless),
        .to_host = {rate, rate},
        .for_host = {rate, rate},
        .counted = state->reading.counters,
    };
    follow_link_rate(port);
    choose_polling(port);
    pci_warn_at_start(port, warnings);
}

static void report(struct live_port *port, const struct fabric *fabric, json_t *attachment,
                   json_t *warnings)
{
    (void)fabric;
    struct pci_state *state = port->state;
    pci_account(port, attachment, warnings);
    state->run.fabric = NULL;
    state->relay.mode = RELAY_NAPPING;
}

static void close_port(struct live_port *port)
{
    struct pci_state *state = port->state;
    monitor_stop(&state->monitor);
    relay_stop(&state->relay);
    adapter_close(&state->adapter);
    if (state->claim >= 0)
        close(state->claim);
    if (state->always_ready >= 0)
        close(state->always_ready);
}

#define PCI_PORT(stamps)                                                                          \
    {                                                                                             \
        .open = open_port, .start = start, .receive = receive, .transmit = transmit,              \
        .maintain = maintain, .has_link = has_link, .set_link = set_link, .begin_run = begin_run, \
        .report = report, .close = close_port, .state_bytes = sizeof(struct pci_state),           \
        .has_timestamps = (stamps)                                                                \
    }

const struct port_type pci_port = PCI_PORT(false);
static const struct port_type relayed_port = PCI_PORT(true);
