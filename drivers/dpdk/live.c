#include "dpdk/live.h"

#include "core/warning.h"
#include "dpdk/eal.h"
#include "dpdk/lcores.h"
#include "dpdk/mbuf_bytes.h"
#include "dpdk/pool_size.h"
#include "dpdk/telemetry.h"
#include "dpdk/worker.h"
#include "fabric/run_ahead.h"

struct live {
    struct live_port *ports;
    uint32_t port_count;
    struct mbuf_bytes bytes;
    struct pool_size size;
    cpu_set_t all_cores, worker_cores; /* before the EAL pinned us, and after */
    const struct scenario *first;
    struct arena arena;

    /* Of the run. */
    struct fabric *fabric;
    struct lab *lab;
    struct crew crew;
    struct fidelity fidelity;
    struct link_watch links;
    unsigned runs;
};

static const struct port_type *const port_types[] = {
    [ATTACH_AF_PACKET] = &af_packet_port,
    [ATTACH_TAP] = &tap_port,
    [ATTACH_VHOST] = &vhost_port,
    [ATTACH_MEMIF] = &memif_port,
    [ATTACH_MEMORY] = &memory_port,
    [ATTACH_AF_XDP] = &af_xdp_port,
    [ATTACH_PCI] = &pci_port,
};

static void plug_in(struct live_port *port, struct fabric *fabric)
{
    port->host = &fabric->scenario->hosts[port->host_index];
    port->edge = fabric->hosts[port->host_index].edge;
    edge_attach(port->edge, &port->driver);
    run_ahead_start(fabric, port->host_index);
}

static int open_port(struct live *live, uint32_t host, struct problem *problem)
{
    const struct scenario *scenario = live->fabric->scenario;
    const struct port_type *type = port_types[scenario->hosts[host].attach.kind];
    void *state = arena_allocate(&live->arena, 1, type->state_bytes);
    if (!state)
        return FAIL_NO_MEMORY(problem);
    struct live_port *port = &live->ports[live->port_count++];
    port->driver = (struct edge_driver){live_port_deliver, .deliver_train = live_port_deliver_train,
                                        .can_push_back = type->can_push_back};
    port->type = type;
    port->state = state;
    port->host_index = host;
    port->max_frame = (uint32_t)scenario->switching.max_frame;
    port->wake_descriptor = -1;
    plug_in(port, live->fabric);
    if (type->open(port, scenario, problem))
        return -1;
    size_t room = (size_t)2 * port->ring + BURST;
    port->incoming = ARENA_ARRAY(&live->arena, struct rte_mbuf *, room);
    port->arrivals = ARENA_ARRAY(&live->arena, int64_t, room);
    return port->incoming && port->arrivals ? 0 : FAIL_NO_MEMORY(problem);
}

static int open_ports(struct live *live, struct problem *problem)
{
    const struct scenario *scenario = live->fabric->scenario;
    size_t count = 0;
    for (uint32_t i = 0; i < scenario->host_count; i++)
        count += attachment_is_live(scenario->hosts[i].attach.kind);
    live->ports = ARENA_ARRAY(&live->arena, struct live_port, count);
    if (!live->ports)
        return FAIL_NO_MEMORY(problem);
    for (uint32_t i = 0; i < scenario->host_count; i++)
        if (attachment_is_live(scenario->hosts[i].attach.kind) && open_port(live, i, problem))
            return FAIL_AT(problem, "hosts.%s.attach", scenario->hosts[i].name);
    return 0;
}

static int open_all(struct live *live, struct problem *problem)
{
    struct fabric *fabric = live->fabric;
    live->first = fabric->scenario;
    if (open_ports(live, problem))
        return -1;
    for (uint32_t i = 0; i < live->port_count; i++)
        pool_size_fit_port(&live->size, &live->ports[i]);

    uint32_t frame_bytes = live->size.frame_bytes;
    uint32_t frames = pool_size_frames(&live->size, &fabric->scenario->live);
    if (eal_start(&fabric->scenario->live, frames, live->size.workers, problem))
        return -1;
    if (mbuf_bytes_create(&live->bytes, frames, frame_bytes, problem))
        return -1;

    for (struct live_port *port = live->ports; port < live->ports + live->port_count; port++) {
        port->pool = live->bytes.pool;
        port->outgoing_limit = pool_share_of_port(frames, live->port_count);
        if (port->type->start && port->type->start(port, problem))
            return FAIL_AT(problem, "hosts.%s.attach", port->host->name);
    }
    sched_getaffinity(0, sizeof(live->worker_cores), &live->worker_cores);
    return 0;
}

struct live *live_create(void)
{
    struct live *live = calloc(1, sizeof(*live));
    if (live)
        sched_getaffinity(0, sizeof(live->all_cores), &live->all_cores);
    return live;
}

void live_expect(struct live *live, const struct fabric *fabric)
{
    pool_size_fit_fabric(&live->size, fabric);
}

static void take_over(struct live *live)
{
    sched_setaffinity(0, sizeof(live->worker_cores), &live->worker_cores);
    for (struct live_port *port = live->ports; port < live->ports + live->port_count; port++) {
        plug_in(port, live->fabric);
        live_port_start_afresh(port);
    }
}

int live_bind(struct live *live, struct fabric *fabric, struct lab *lab, struct problem *problem)
{
    live->fabric = fabric;
    live->lab = lab;
    live->fidelity = fidelity_start(fabric->scenario);
    lab->board.fidelity = &live->fidelity;
    lab->count_packet_buffers = mbuf_bytes_in_use;
    telemetry_use_board(&lab->board);
    if (live->runs++)
        take_over(live);
    else if (open_all(live, problem))
        return -1;
    for (uint32_t i = 0; i < fabric->shard_count; i++)
        if (!frame_pool_grow(&fabric->shards[i].pool, live->bytes.pool->size / fabric->shard_count))
            return FAIL_NO_MEMORY(problem);
    fabric_use_store(fabric, &live->bytes.store);
    return lcores_start_crew(&live->crew, fabric, live->bytes.pool, lab->options.warnings, problem);
}

void live_begin(struct live *live, json_t *warnings)
{
    for (struct live_port *port = live->ports; port < live->ports + live->port_count; port++)
        if (port->type->begin_run)
            port->type->begin_run(port, live->fabric, warnings);
    link_watch_start(&live->links, live->ports, live->port_count, live->fabric, warnings);
}

void live_run(struct live *live, struct program *program)
{
    worker_run(&live->crew, live->lab, &live->links, program, &live->fidelity);
    crew_stop(&live->crew);
    link_watch_stop(&live->links);
    live->fidelity.longest_starvation = (double)live->lab->starvation.longest * NANOSECOND;
}

void live_describe_port(const struct edge *edge, uint32_t *max_frame, int64_t *link_rate)
{
    const struct live_port *port = CONTAINER_OF(edge->driver, struct live_port, driver);
    *max_frame = port->max_frame;
    *link_rate = port->link_rate;
}

static json_t *events_by_worker(const struct live *live)
{
    json_t *counts = json_array();
    uint64_t left = live->fidelity.events;
    for (uint32_t worker = 1; worker < live->fabric->shard_count; worker++) {
        uint64_t events = crew_events_of(&live->crew, worker);
        json_array_append_new(counts, json_integer((json_int_t)events));
        left -= events;
    }
    json_array_insert_new(counts, 0, json_integer((json_int_t)left));
    return counts;
}

void live_report(const struct live *live, json_t *result)
{
    json_t *attachments = json_array();
    for (uint32_t i = 0; i < live->port_count; i++) {
        struct live_port *port = &live->ports[i];
        const struct drops *drops = &port->edge->port.link.drops;
        json_array_append_new(
            attachments,
            json_pack("{sssssIsIsIsI}", "host", port->host->name, "attach", port->host->attach.text,
                      "rx_frames", (json_int_t)port->received, "tx_frames", (json_int_t)port->sent,
                      "unfinished_checksums", (json_int_t)port->unfinished_checksums,
                      "super_frames", (json_int_t)drops->frames[DROP_SUPER_FRAME]));
        link_watch_report(port, json_array_get(attachments, i),
                          json_object_get(result, "warnings"));
        if (port->type->report)
            port->type->report(port, live->fabric, json_array_get(attachments, i),
                               json_object_get(result, "warnings"));
        if (port->unfinished_checksums)
            warn_about(json_object_get(result, "warnings"), "unfinished_checksum", port->host->name,
                       "%lu frames came with their checksums left to an offload, and the receiver "
                       "will discard them; run `ethtool -K IF tx off` on the sender's own "
                       "interface, the other end of %s",
                       port->unfinished_checksums, port->host->attach.target);
    }
    json_object_set_new(result, "attachments", attachments);
    json_t *fidelity = fidelity_report(&live->fidelity, live->fabric);
    json_object_set_new(fidelity, "events_by_worker", events_by_worker(live));
    json_object_set_new(result, "fidelity", fidelity);
}

void live_unbind(struct live *live)
{
    telemetry_use_board(NULL);
    crew_stop(&live->crew);
    for (struct live_port *port = live->ports; port < live->ports + live->port_count; port++) {
        live_port_discard(port);
        port->host = &live->first->hosts[port->host_index];
        port->edge = NULL;
    }
    live->fabric = NULL;
    live->lab = NULL;
    sched_setaffinity(0, sizeof(live->all_cores), &live->all_cores);
}

void live_close(struct live *live)
{
    if (!live)
        return;
    for (uint32_t i = 0; i < live->port_count; i++)
        live->ports[i].type->close(&live->ports[i]);
    arena_release(&live->arena);
    free(live);
}
