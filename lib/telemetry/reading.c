#include "telemetry/reading.h"

#include <string.h>

#include "telemetry/result.h"

enum {
    MOST_QUEUE_PAIRS = 1024
};

#define LABELS(...) ((const uint32_t[MOST_LABELS]){__VA_ARGS__})

/* In the order of metrics.c. */
#define ADD_ROW(reading, subject, count, labels, ...)                        \
    do {                                                                     \
        const uint64_t values_[] = {__VA_ARGS__};                            \
        _Static_assert(COUNT_OF(values_) == (count), "one for each metric"); \
        add_row(reading, subject, labels, values_);                          \
    } while (0)

static void add_row(struct reading *reading, enum subject subject,
                    const uint32_t labels[MOST_LABELS], const uint64_t *values)
{
    struct reading_row *row = list_extend(&reading->rows[subject], reading_row_bytes(subject));
    if (!row)
        return;
    memcpy(row->labels, labels, sizeof(row->labels));
    memcpy(row->values, values, subjects[subject].metric_count * sizeof(*values));
}

static uint64_t nanoseconds(picos time)
{
    return (uint64_t)to_nanoseconds(time);
}

static void read_priority(struct reading *reading, const struct switch_port *port,
                          unsigned priority, picos now)
{
    const struct egress_queue *queue = &port->queues[priority];
    const struct priority_group *group = &port->groups[priority];
    if (queue->sent_frames || queue->highest || port->port.paused_time[priority])
        ADD_ROW(reading, SUBJECT_QUEUES, QUEUE_METRICS, LABELS(port->port.direction, priority),
                queue->sent_frames, queue->sent_bytes, queue->bytes, queue->highest, queue->marks,
                nanoseconds(port_paused_time(&port->port, priority, now)),
                now < port->port.paused_until[priority]);
    if (group->used || group->headroom_used || group->marks.peak)
        ADD_ROW(reading, SUBJECT_GROUPS, GROUP_METRICS, LABELS(port->port.direction, priority),
                group->used, group->headroom_used, group->marks.peak,
                port->pausing >> priority & 1);
}

static void read_port(struct reading *reading, const struct fabric *fabric, uint32_t direction,
                      struct drops *all)
{
    const struct port *port = fabric->senders[direction];
    const struct switch_port *of_switch = fabric_switch_port(fabric, direction);
    const struct burst_watch *bursts =
        of_switch ? &of_switch->bursts : &(const struct burst_watch){.fall = -1};
    struct drops drops = result_drops_of(fabric, direction);
    picos now = fabric_time_in(fabric, port->link.shard);
    int64_t slowed = faults_rate(port->link.faults, now);
    drops_add(all, &drops);
    ADD_ROW(reading, SUBJECT_PORTS, PORT_METRICS, LABELS(direction), MIN(port->rate, slowed),
            faults_have_outage(port->link.faults, now), port->link.frames, port->link.bytes,
            port->queued.level, gauge_highest(&port->queued), switch_marks_of(of_switch),
            port->xoff_frames, port->xon_frames, nanoseconds(port_longest_paused_time(port, now)),
            drops.modelled_frames, bursts->count, nanoseconds(bursts_time(bursts, now)),
            bursts->peak);
    for (uint32_t reason = 0; reason < DROP_REASONS; reason++)
        if (drops.frames[reason])
            add_row(reading, SUBJECT_DROPS, LABELS(direction, reason), &drops.frames[reason]);
    for (unsigned priority = 0; of_switch && priority < PRIORITIES; priority++)
        read_priority(reading, of_switch, priority, now);
}

static void read_queue_pair(struct reading *reading, const struct fabric *fabric, uint32_t host,
                            struct qp *qp)
{
    const struct modelled_host *far = host_receiver(&fabric->hosts[qp->host]);
    const struct qp *peer = far ? registry_find(&far->nic.qps, qp->settings.remote_qp) : NULL;
    struct qp_reading now = qp_read(qp, fabric_time_in(fabric, qp->nic->port.link.shard));
    ADD_ROW(reading, SUBJECT_QUEUE_PAIRS, QUEUE_PAIR_METRICS,
            LABELS(host, qp->number, qp->host, qp->settings.remote_qp),
            peer && peer->settings.remote_qp == qp->number ? peer->delivered_bytes : 0,
            qp->delivered_bytes, qp->retransmitted_bytes, qp->timeouts,
            MIN(now.rate, qp->nic->port.link.rate), now.in_flight, nanoseconds(now.rtt));
}

static void read_queue_pairs(struct reading *reading, const struct fabric *fabric, bool with_work)
{
    const struct list *rows = &reading->rows[SUBJECT_QUEUE_PAIRS];
    for (uint32_t host = 0; host < fabric->scenario->host_count; host++) {
        const struct modelled_host *owner = host_receiver(&fabric->hosts[host]);
        for (uint32_t i = 0; owner && i < owner->nic.qps.room && rows->count < MOST_QUEUE_PAIRS;
             i++) {
            struct qp *qp = owner->nic.qps.entries[i].item;
            if (qp && qp->type != QP_UD && qp->state >= QP_READY_TO_RECEIVE &&
                qp->state != QP_ERROR && qp->host != EVERY_HOST &&
                (qp->requester.acked != qp->requester.assigned) == with_work)
                read_queue_pair(reading, fabric, host, qp);
        }
    }
}

static void read_nodes(struct reading *reading, const struct fabric *fabric)
{
    for (uint32_t i = 0; i < fabric->scenario->switch_count; i++) {
        const struct buffer *buffer = &fabric->switches[i].buffer;
        ADD_ROW(reading, SUBJECT_SWITCHES, SWITCH_METRICS, LABELS(i), buffer->used, buffer->peak,
                buffer->shared.size, buffer->shared.used, buffer->headroom.size,
                buffer->headroom.used, buffer->lossy_own.used);
    }
    for (uint32_t i = 0; i < fabric->scenario->host_count; i++) {
        const struct host *host = &fabric->hosts[i];
        if (host->edge)
            add_row(reading, SUBJECT_EDGES, LABELS(i), host->edge->counters);
        else if (host->modelled->nic.qps.room)
            add_row(reading, SUBJECT_NICS, LABELS(i), host->modelled->nic.counters);
    }
}

struct reading *reading_take(struct fabric *fabric, const struct fidelity *fidelity)
{
    struct reading *reading = calloc(1, sizeof(*reading));
    if (!reading)
        return NULL;
    reading->scenario = fabric->scenario;
    struct drops drops = {0};
    for (uint32_t direction = 0; direction < scenario_directions(fabric->scenario); direction++)
        read_port(reading, fabric, direction, &drops);
    for (uint32_t reason = 0; reason < DROP_REASONS; reason++)
        add_row(reading, SUBJECT_REASONS, LABELS(reason), &drops.frames[reason]);
    read_nodes(reading, fabric);
    read_queue_pairs(reading, fabric, true);
    read_queue_pairs(reading, fabric, false);

    uint64_t totals[RUN_METRICS + TOTALS] = {
        nanoseconds(fabric_time_in(fabric, &fabric->shards[0])), drops_outside(&drops),
        fidelity ? nanoseconds(fidelity->late_time) : 0,
        fidelity ? nanoseconds(fidelity->latest) : 0};
    result_totals(fabric, &drops, totals + RUN_METRICS);
    totals[RUN_METRICS + TOTAL_FIRST_DROP] =
        drops.modelled_frames ? nanoseconds(drops.first) : NO_VALUE;
    add_row(reading, SUBJECT_TOTALS, LABELS(0), totals);

    for (int subject = 0; subject < SUBJECTS; subject++)
        if (reading->rows[subject].is_short) {
            reading_free(reading);
            return NULL;
        }
    return reading;
}

void reading_free(struct reading *reading)
{
    for (int subject = 0; reading && subject < SUBJECTS; subject++)
        free(reading->rows[subject].items);
    free(reading);
}
