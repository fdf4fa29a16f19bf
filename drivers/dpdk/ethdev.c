/* vhost-user and memif ports, through DPDK's own drivers. We listen; the host connects. */
#include <errno.h>
#include <libgen.h>
#include <rte_bus_vdev.h>
#include <rte_ethdev.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "dpdk/interrupt_gate.h"
#include "dpdk/live_port.h"
#include "host/cleaner.h"

enum {
    PEER_RING = 1024, /* the most that QEMU offers, and memif's default */
    TURNS_BETWEEN_GATE_VISITS = 10,
};

struct ethdev_state {
    struct sockaddr_un address;
    uint16_t id;
    bool exists;
    bool is_taking; /* a booting guest is connected long before it offers a buffer */
    unsigned turns;
};

/* Connecting with the wrong type tells a live socket from a dead one without disturbing it. */
static bool has_listener(const struct sockaddr_un *address)
{
    int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool refused =
        connect(probe, (const struct sockaddr *)address, sizeof(*address)) && errno == ECONNREFUSED;
    close(probe);
    return !refused;
}

static int open_socket_path(struct live_port *port, const struct scenario *scenario,
                            struct problem *problem)
{
    (void)scenario;
    struct ethdev_state *state = port->state;
    const char *target = port->host->attach.target;
    char *path = state->address.sun_path;
    char here[PATH_MAX] = "";
    port->ring = PEER_RING;
    state->address.sun_family = AF_UNIX;
    /* The memif driver takes only absolute paths, and DPDK splits its arguments at these. */
    bool relative = *target != '/' && getcwd(here, sizeof(here));
    if (snprintf(path, sizeof(state->address.sun_path), "%s%s%s", here, relative ? "/" : "",
                 target) >= (int)sizeof(state->address.sun_path) ||
        strpbrk(path, ",=[]"))
        return FAIL(problem,
                    "%s cannot name a socket; use a full path of under 108 bytes, "
                    "without , = [ or ]",
                    target);

    struct stat status;
    if (lstat(path, &status) == 0) {
        if (!S_ISSOCK(status.st_mode) || has_listener(&state->address))
            return FAIL(problem,
                        "%s is in use; choose another path: rocelab listens there, and "
                        "the host connects to it",
                        path);
        unlink(path); /* left by a run that was killed */
    }
    snprintf(here, sizeof(here), "%s", path);
    if (access(dirname(here), W_OK | X_OK))
        return FAIL(problem, "cannot create %s (%s); choose a folder you can write to", path,
                    strerror(errno));
    return 0;
}

static int start_device(struct live_port *port, const char *driver, const char *arguments,
                        struct problem *problem)
{
    struct ethdev_state *state = port->state;
    char device[RTE_ETH_NAME_MAX_LEN];
    const struct rte_eth_conf defaults = {0};
    snprintf(device, sizeof(device), "%s_%s", driver, port->host->name);
    cleaner_add_path(state->address.sun_path);
    state->exists = rte_vdev_init(device, arguments) == 0 &&
                    rte_eth_dev_get_port_by_name(device, &state->id) == 0;
    if (!state->exists || rte_eth_dev_configure(state->id, 1, 1, &defaults) ||
        rte_eth_rx_queue_setup(state->id, 0, PEER_RING, (unsigned)SOCKET_ID_ANY, NULL,
                               port->pool) ||
        rte_eth_tx_queue_setup(state->id, 0, PEER_RING, (unsigned)SOCKET_ID_ANY, NULL) ||
        rte_eth_dev_start(state->id))
        return FAIL(problem,
                    "DPDK could not start %s on %s; check that the driver is installed "
                    "and that there are at most %d such ports",
                    driver, state->address.sun_path, RTE_MAX_ETHPORTS);
    return 0;
}

static int start_vhost(struct live_port *port, struct problem *problem)
{
    const struct ethdev_state *state = port->state;
    char arguments[256];
    snprintf(arguments, sizeof(arguments), "iface=%s,queues=1", state->address.sun_path);
    return start_device(port, "net_vhost", arguments, problem);
}

static int start_memif(struct live_port *port, struct problem *problem)
{
    struct ethdev_state *state = port->state;
    char arguments[256];
    snprintf(arguments, sizeof(arguments), "role=server,socket-abstract=no,socket=%s",
             state->address.sun_path);
    if (!interrupt_gate_shut())
        return FAIL_NO_MEMORY(problem);
    return start_device(port, "net_memif", arguments, problem);
}

static bool is_connected(const struct ethdev_state *state)
{
    struct rte_eth_link link;
    return rte_eth_link_get_nowait(state->id, &link) == 0 && link.link_status == RTE_ETH_LINK_UP;
}

static unsigned receive(struct live_port *port, struct rte_mbuf **frames, int64_t *arrivals,
                        unsigned most)
{
    (void)arrivals;
    const struct ethdev_state *state = port->state;
    return rte_eth_rx_burst(state->id, 0, frames, (uint16_t)most);
}

static unsigned transmit(struct live_port *port, struct rte_mbuf **frames, unsigned count)
{
    struct ethdev_state *state = port->state;
    unsigned done = rte_eth_tx_burst(state->id, 0, frames, (uint16_t)count);
    port->sent += done;
    state->is_taking = done || (state->is_taking && is_connected(state));
    while (!state->is_taking && done < count)
        live_port_lose(port, &frames[done++], DROP_PORT_DOWN);
    return done;
}

static bool has_link(struct live_port *port)
{
    struct ethdev_state *state = port->state;
    bool connected = is_connected(state);
    state->is_taking &= connected;
    return connected;
}

/* A visit costs two context switches, so a connected port makes few. */
static void maintain_memif(struct live_port *port)
{
    struct ethdev_state *state = port->state;
    if (!is_connected(state) || ++state->turns % TURNS_BETWEEN_GATE_VISITS == 0)
        interrupt_gate_request();
}

static void close_port(struct live_port *port)
{
    struct ethdev_state *state = port->state;
    if (!state->exists)
        return;
    rte_eth_dev_stop(state->id);
    rte_eth_dev_close(state->id);
    unlink(state->address.sun_path);
}

#define ETHDEV_PORT(...)                                                                          \
    {                                                                                             \
        .open = open_socket_path, .receive = receive, .transmit = transmit, .has_link = has_link, \
        .close = close_port, .state_bytes = sizeof(struct ethdev_state), .can_push_back = true,   \
        __VA_ARGS__                                                                               \
    }

const struct port_type vhost_port = ETHDEV_PORT(.start = start_vhost);
const struct port_type memif_port = ETHDEV_PORT(.start = start_memif, .maintain = maintain_memif);
