/*
 * A congested switch made of DPDK's own parts, as a peer for ours: parse, classify by MAC and DSCP,
 * rte_sched with RED, and out. Prints one line of JSON.
 *
 *   sched_pipeline SECONDS QUEUED_FRAMES FILE.pcap...
 *
 * The files are looped from memory as the input of ports 1, 2... Each egress port has a scheduler,
 * with a pipe for each input: rte_sched is at its fastest with many pipes to overlap. An input is
 * held back at its share of QUEUED_FRAMES, as PFC would hold it. No link is paced and, since DPDK's
 * RED can only drop, no frame is marked.
 */
#include <pcap/pcap.h>
#include <rte_sched.h>

#include "dpdk/mbuf_bytes.h"
#include "traffic.h"
#include "wire/bigendian.h"

enum {
    PORTS = 32,
    MOST_FRAMES = 1024, /* of an input */
    BUFFER_BYTES = 9216,
    BURST = 32,
    OUT_BURST = 128,
    QUEUE_FRAMES = 512,
    TURN_BYTES = 256 << 10, /* of a pipe, before the next is served */
    MAC_SLOTS = 256,
    /* Our kmin and kmax, in frames of 4,154 B. */
    RED_LEAST = 36,
    RED_MOST = 361,
};

#define BYTES_PER_SECOND 400000000000ULL /* more than a core forwards */

struct port {
    struct rte_mbuf *frames[MOST_FRAMES];
    unsigned count, next;
    unsigned held;   /* of its input, wherever they wait */
    unsigned queued; /* for its output */
    long forwarded;  /* of its input */
    struct rte_sched_port *scheduler;
};

struct pipeline {
    struct port ports[PORTS];
    struct station {
        uint64_t mac;
        struct port *port;
    } stations[MAC_SLOTS];
    uint8_t class_of_dscp[64];
    unsigned inputs, share;
    long dropped;
};

static struct rte_sched_port *new_scheduler(void)
{
    struct rte_sched_pipe_params pipe = {.tb_rate = BYTES_PER_SECOND,
                                         .tb_size = TURN_BYTES,
                                         .tc_period = 10,
                                         .tc_ov_weight = 1,
                                         .wrr_weights = {1, 1, 1, 1}};
    struct rte_sched_subport_profile_params profile = {
        .tb_rate = BYTES_PER_SECOND, .tb_size = INT32_MAX, .tc_period = 10};
    struct rte_sched_cman_params red = {.cman_mode = RTE_SCHED_CMAN_RED};
    struct rte_sched_subport_params subport = {.n_pipes_per_subport_enabled = PORTS,
                                               .pipe_profiles = &pipe,
                                               .n_pipe_profiles = 1,
                                               .n_max_pipe_profiles = 1,
                                               .cman_params = &red};
    for (unsigned rank = 0; rank < RTE_SCHED_TRAFFIC_CLASSES_PER_PIPE; rank++) {
        pipe.tc_rate[rank] = profile.tc_rate[rank] = BYTES_PER_SECOND;
        subport.qsize[rank] = QUEUE_FRAMES;
        /* The least chance that it allows, so that little work is lost. */
        for (unsigned colour = 0; colour < RTE_COLORS; colour++)
            red.red_params[rank][colour] = (struct rte_red_params){.min_th = RED_LEAST,
                                                                   .max_th = RED_MOST,
                                                                   .maxp_inv = RTE_RED_MAXP_INV_MAX,
                                                                   .wq_log2 = 9};
    }
    struct rte_sched_port *scheduler = rte_sched_port_config(
        &(struct rte_sched_port_params){.name = "egress",
                                        .rate = BYTES_PER_SECOND,
                                        .mtu = BUFFER_BYTES,
                                        .frame_overhead = RTE_SCHED_FRAME_OVERHEAD_DEFAULT,
                                        .n_subports_per_port = 1,
                                        .subport_profiles = &profile,
                                        .n_subport_profiles = 1,
                                        .n_max_subport_profiles = 1,
                                        .n_pipes_per_subport = PORTS});
    if (!scheduler || rte_sched_subport_config(scheduler, 0, &subport, 0))
        give_up("rte_sched");
    for (unsigned input = 0; input < PORTS; input++)
        if (rte_sched_pipe_config(scheduler, 0, input, 0))
            give_up("rte_sched");
    return scheduler;
}

static void load(struct port *port, uint16_t number, const char *path, struct rte_mempool *pool)
{
    char error[PCAP_ERRBUF_SIZE];
    pcap_t *file = pcap_open_offline(path, error);
    struct pcap_pkthdr *about;
    const u_char *bytes;
    while (file && pcap_next_ex(file, &about, &bytes) == 1) {
        if (port->count == MOST_FRAMES || about->caplen > BUFFER_BYTES)
            refuse("a capture has too many frames, or too long a one");
        struct rte_mbuf *frame = port->frames[port->count++] = rte_pktmbuf_alloc(pool);
        memcpy(rte_pktmbuf_append(frame, (uint16_t)about->caplen), bytes, about->caplen);
        frame->port = number;
    }
    if (!port->count)
        give_up(path);
    pcap_close(file);
}

/* Frames are lent, as a memory port lends them. */
static void receive(struct port *port, struct rte_mbuf **frames)
{
    for (unsigned i = 0; i < BURST; i++) {
        frames[i] = port->frames[port->next];
        rte_prefetch0(frames[i]);
        /* The bytes follow the mbuf, so there is no need to wait for it. */
        rte_prefetch0((char *)(frames[i] + 1) + RTE_PKTMBUF_HEADROOM);
        if (++port->next == port->count)
            port->next = 0;
    }
    for (unsigned i = 0; i < BURST; i++)
        rte_mbuf_refcnt_set(frames[i], 2);
}

static unsigned dscp_of(const uint8_t *bytes)
{
    const uint8_t *type = bytes + 12;
    if (load16(type) == ETHERTYPE_IS_VLAN)
        type += VLAN_TAG_BYTES;
    if (load16(type) == ETHERTYPE_IS_IPV4)
        return type[3] >> 2;
    return load16(type) == ETHERTYPE_IS_IPV6 ? (load16(type + 2) >> 6) & 63 : 0;
}

static struct port *steer(struct pipeline *pipeline, struct rte_mbuf *frame)
{
    const uint8_t *bytes = rte_pktmbuf_mtod(frame, uint8_t *);
    uint64_t mac = load64(bytes) >> 16;
    const struct station *station = &pipeline->stations[mac % MAC_SLOTS];
    if (!station->port || station->mac != mac)
        refuse("a frame is for none of the hosts");
    rte_sched_port_pkt_write(station->port->scheduler, frame, 0, frame->port,
                             pipeline->class_of_dscp[dscp_of(bytes)], 0, RTE_COLOR_GREEN);
    return station->port;
}

static void take_burst(struct pipeline *pipeline, struct port *input)
{
    struct rte_mbuf *frames[BURST];
    struct port *outputs[BURST];
    receive(input, frames);
    for (unsigned i = 0; i < BURST; i++)
        outputs[i] = steer(pipeline, frames[i]);
    for (unsigned first = 0, end = 0; first < BURST; first = end) {
        struct port *output = outputs[first];
        while (end < BURST && outputs[end] == output)
            end++;
        unsigned taken =
            (unsigned)rte_sched_port_enqueue(output->scheduler, frames + first, end - first);
        input->held += taken;
        output->queued += taken;
        pipeline->dropped += end - first - taken;
    }
}

static void send_burst(struct pipeline *pipeline, struct port *output)
{
    struct rte_mbuf *frames[OUT_BURST];
    unsigned count = (unsigned)rte_sched_port_dequeue(output->scheduler, frames, OUT_BURST);
    output->queued -= count;
    for (unsigned i = 0; i < count; i++) {
        struct port *input = &pipeline->ports[frames[i]->port];
        input->held--;
        input->forwarded++;
        rte_mbuf_refcnt_set(frames[i], 1);
    }
}

/* Returns the mean of the frames that were queued. */
static double forward_until(struct pipeline *pipeline, int64_t end)
{
    long turns = 0;
    long queued = 0;
    for (; turns % 64 || nanoseconds_now() < end; turns++) {
        for (unsigned i = 1; i <= pipeline->inputs; i++)
            while (pipeline->ports[i].held + BURST / 2 <= pipeline->share)
                take_burst(pipeline, &pipeline->ports[i]);
        for (struct port *port = pipeline->ports; port < pipeline->ports + PORTS; port++) {
            queued += port->queued;
            if (port->queued)
                send_burst(pipeline, port);
        }
    }
    return (double)queued / (double)turns;
}

static void measure(struct pipeline *pipeline, double seconds)
{
    int64_t start = nanoseconds_now();
    double queued = forward_until(pipeline, start + (int64_t)(seconds * 1e9));
    seconds = (double)(nanoseconds_now() - start) / 1e9;
    long forwarded = 0;
    long least = LONG_MAX;
    for (unsigned i = 1; i <= pipeline->inputs; i++) {
        forwarded += pipeline->ports[i].forwarded;
        least = RTE_MIN(least, pipeline->ports[i].forwarded);
    }
    struct rte_sched_subport_stats counts;
    uint32_t oversubscribed;
    uint64_t chosen = 0;
    rte_sched_subport_read_stats(pipeline->ports[0].scheduler, 0, &counts, &oversubscribed);
    for (unsigned i = 0; i < RTE_SCHED_TRAFFIC_CLASSES_PER_PIPE; i++)
        chosen += counts.n_pkts_cman_dropped[i];
    printf("{\"frames_per_second\": %.0f, \"queued_frames\": %.0f, \"forwarded\": %ld, "
           "\"least_of_an_input\": %ld, \"dropped\": %ld, \"dropped_by_red\": %lu}\n",
           (double)forwarded / seconds, queued, forwarded, least, pipeline->dropped, chosen);
}

int main(int count, char **arguments)
{
    static struct pipeline pipeline;
    static struct mbuf_bytes bytes;
    struct problem problem = {"usage: see the head of sched_pipeline.c"};
    if (count < 4 || count >= 3 + PORTS ||
        eal_start(&(struct live_settings){.eal = "-m 128"}, 0, 1, &problem) ||
        mbuf_bytes_create(&bytes, PORTS * MOST_FRAMES, BUFFER_BYTES, &problem))
        refuse(problem.text);
    pipeline.inputs = (unsigned)count - 3;
    pipeline.share = (unsigned)number_from(arguments[2]) / pipeline.inputs;
    for (unsigned dscp = 0; dscp < 64; dscp++)
        pipeline.class_of_dscp[dscp] = (uint8_t)(PRIORITIES - 1 - dscp / 8); /* 0 is the highest */
    for (unsigned i = 0; i < PORTS; i++) {
        struct port *port = &pipeline.ports[i];
        port->scheduler = new_scheduler();
        pipeline.stations[MAC_OF_HOST(i) % MAC_SLOTS] = (struct station){MAC_OF_HOST(i), port};
        if (i == 0 || i > pipeline.inputs)
            continue;
        load(port, (uint16_t)i, arguments[2 + i], bytes.pool);
        if (pipeline.share < BURST ||
            pipeline.share + BURST > RTE_MIN(port->count, (unsigned)RED_MOST))
            refuse("an input's share of the queue must fit its capture, and lie below RED's top");
    }
    measure(&pipeline, number_from(arguments[1]));
    return 0;
}
