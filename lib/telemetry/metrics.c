#include "telemetry/metrics.h"

#include "edge/counters.h"
#include "nic/counters.h"
#include "telemetry/totals.h"

#define GAUGE true

/* reading.c gives the values in the same order. */
/* clang-format off */
static const struct metric of_run[RUN_METRICS] = {
    {"time_ns", "model time"},
    {"outside_drops", "frames lost outside the model"},
    {"late_ns", "model time for which the workers were over the limit of lateness"},
    {"max_late_ns", "the worst lateness so far", GAUGE},
};

static const struct metric of_ports[PORT_METRICS] = {
    {"rate_bps", "its rate now, which a fault may have lowered", GAUGE},
    {"down", "1 while a fault or a quarantine has its link down", GAUGE},
    {"tx_frames", "frames that started onto the link"},
    {"tx_bytes", "their bytes, with FCS, preamble and gap"},
    {"queue_bytes", "what its queues hold now", GAUGE},
    {"queue_max_bytes", "the most that they have held", GAUGE},
    {"ecn_marks", "frames that it marked"},
    {"pause_frames", "XOFF that it sent"},
    {"resume_frames", "XON that it sent"},
    {"paused_ns", "how long its most paused priority was held"},
    {"drops", "frames lost in the model waiting for its link, on it, or at its far end"},
    {"microbursts", "microbursts that have begun"},
    {"microburst_ns", "time spent in them"},
    {"last_microburst_bytes", "the peak of the latest", GAUGE},
};

static const struct metric of_queues[QUEUE_METRICS] = {
    {"tx_frames", "frames sent"},
    {"tx_bytes", "their bytes on the wire"},
    {"bytes", "what it holds now", GAUGE},
    {"max_bytes", "the most that it has held", GAUGE},
    {"ecn_marks", "frames that it marked"},
    {"paused_ns", "how long it was held"},
    {"paused", "1 while it is", GAUGE},
};

static const struct metric of_groups[GROUP_METRICS] = {
    {"bytes", "what it holds now, without headroom", GAUGE},
    {"headroom_bytes", "the headroom that it uses now", GAUGE},
    {"peak_bytes", "the most that it has held while lossless, without headroom", GAUGE},
    {"pausing", "1 while it holds its sender", GAUGE},
};

static const struct metric of_drops[] = {{"drops", "frames lost, inside the model or out"}};

static const struct metric of_switches[SWITCH_METRICS] = {
    {"held_bytes", "what its buffer holds now", GAUGE},
    {"peak_buffer_bytes", "the most that it has held", GAUGE},
    {"pool_bytes", "the size of its shared pool", GAUGE},
    {"pool_used_bytes", "what is taken of that", GAUGE},
    {"headroom_bytes", "the size of all its headroom", GAUGE},
    {"headroom_used_bytes", "what is taken of that", GAUGE},
    {"lossy_pool_used_bytes", "what is taken of a pool that lossy priorities have apart", GAUGE},
};

static const struct metric of_queue_pairs[QUEUE_PAIR_METRICS] = {
    {"sent_bytes", "payload that its peer has received in order; 0 if the peer is attached"},
    {"received_bytes", "payload that it has received in order"},
    {"retransmitted_bytes", "payload that it sent again"},
    {"timeouts", "its timeouts"},
    {"rate_bps", "what congestion control allows it", GAUGE},
    {"in_flight_bytes", "payload not yet acknowledged", GAUGE},
    {"rtt_ns", "the latest round trip timed", GAUGE},
};

const struct subject_description subjects[SUBJECTS] = {
    [SUBJECT_TOTALS] = {"totals", "", "the whole fabric", .metric_count = RUN_METRICS + TOTALS},
    [SUBJECT_PORTS] = {"ports", "port_", "each direction of each link",
                       {{"port", LABEL_DIRECTION}}, PORT_METRICS},
    [SUBJECT_QUEUES] = {"queues", "queue_", "each egress queue of a switch that has been used",
                        {{"port", LABEL_DIRECTION}, {"priority"}}, QUEUE_METRICS},
    [SUBJECT_GROUPS] = {"groups", "group_", "each ingress group that is in use, or lossless and used",
                        {{"port", LABEL_DIRECTION}, {"priority"}}, GROUP_METRICS},
    [SUBJECT_REASONS] = {"reasons", "reason_", "every reason for losing a frame",
                         {{"reason", LABEL_REASON}}, 1},
    [SUBJECT_DROPS] = {"drops", "port_reason_", "each reason for which a port has lost frames",
                       {{"port", LABEL_DIRECTION}, {"reason", LABEL_REASON}}, 1},
    [SUBJECT_SWITCHES] = {"switches", "switch_", "each switch",
                          {{"switch", LABEL_SWITCH}}, SWITCH_METRICS},
    [SUBJECT_NICS] = {"nics", "nic_", "each modelled NIC that has had a queue pair",
                      {{"host", LABEL_HOST}}, NIC_COUNTERS},
    [SUBJECT_EDGES] = {"edges", "edge_", "each attached host",
                       {{"host", LABEL_HOST}}, EDGE_COUNTERS},
    /* They come and go, which is what a store of time series bears worst. */
    [SUBJECT_QUEUE_PAIRS] = {"queue_pairs", NULL, "up to 1,024 connected ones of modelled NICs, "
                             "those with work first", {{"host", LABEL_HOST}, {"queue_pair"},
                             {"peer", LABEL_HOST}, {"peer_queue_pair"}}, QUEUE_PAIR_METRICS},
};
/* clang-format on */

struct metric metric_of(enum subject subject, size_t index)
{
    static const struct metric *const tables[SUBJECTS] = {
        [SUBJECT_TOTALS] = of_run,        [SUBJECT_PORTS] = of_ports,
        [SUBJECT_QUEUES] = of_queues,     [SUBJECT_GROUPS] = of_groups,
        [SUBJECT_REASONS] = of_drops,     [SUBJECT_DROPS] = of_drops,
        [SUBJECT_SWITCHES] = of_switches, [SUBJECT_QUEUE_PAIRS] = of_queue_pairs};
    if (subject == SUBJECT_NICS)
        return (struct metric){nic_counter_descriptions[index].name,
                               nic_counter_descriptions[index].meaning};
    if (subject == SUBJECT_EDGES)
        return (struct metric){edge_counter_descriptions[index].name,
                               edge_counter_descriptions[index].meaning};
    if (subject != SUBJECT_TOTALS || index < RUN_METRICS)
        return tables[subject][index];
    size_t total = index - RUN_METRICS;
    return (struct metric){total_descriptions[total].name, total_descriptions[total].meaning,
                           total == TOTAL_FIRST_DROP || total == TOTAL_PEAK_BUFFER};
}
