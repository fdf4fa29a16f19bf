#include "telemetry/series.h"

#include <string.h>

#include "telemetry/fields.h"
#include "telemetry/result.h"
#include "telemetry/table.h"
#include "workload/flow_reading.h"

enum {
    ROWS_PER_DOUBLING = 250
};

/* Both as at the last row. */
struct port_totals {
    uint64_t bytes, pause_frames, marks, drops;
    picos paused;
    bool was_busy;
};

struct flow_totals {
    struct flow *flow;
    int64_t delivered, retransmitted, rate, in_flight;
    bool was_still;
};

/* A port that rests gets one row to show that, and then none until it has something to tell. */
static void write_port(struct series *series, uint32_t direction, picos now)
{
    struct fabric *fabric = series->probe.fabric;
    struct port *port = fabric->senders[direction];
    struct port_totals *kept = &series->ports[direction];
    struct port_totals before = *kept;
    *kept = (struct port_totals){.bytes = port->link.bytes,
                                 .pause_frames = port->xoff_frames,
                                 .marks = switch_marks_of(fabric_switch_port(fabric, direction)),
                                 .drops = result_drops_of(fabric, direction).modelled_frames,
                                 .paused = port_longest_paused_time(port, now)};
    int64_t peak = series->probe.peaks[direction];
    kept->was_busy = peak || kept->bytes != before.bytes || kept->drops != before.drops ||
                     kept->paused != before.paused;
    if (kept->was_busy || before.was_busy)
        fprintf(series->ports_file, "%ld,%s,%ld,%ld,%.0f,%ld,%lu,%lu,%lu\n", to_nanoseconds(now),
                scenario_direction_name(fabric->scenario, direction).text, port->queued.level, peak,
                rate_of_bytes((double)(kept->bytes - before.bytes), now - series->probe.last),
                to_nanoseconds(kept->paused) - to_nanoseconds(before.paused),
                kept->pause_frames - before.pause_frames, kept->marks - before.marks,
                kept->drops - before.drops);
}

/* Its place in the result's list, where raw flows stand among the others. */
static uint32_t number_of(const struct fabric *fabric, const struct flow *flow)
{
    return flow_spec_place(flow->spec, fabric->scenario->flows);
}

static void write_variables(const struct series *series, const struct flow *flow, picos now)
{
    for (uint32_t i = 0; i < flow->stripe_count; i++) {
        const struct pace *pace = &flow->stripes[i].source.congestion.pace;
        for (const struct rocelab_variable *each = pace->algorithm ? pace->algorithm->variables
                                                                   : NULL;
             each && each->name; each++) {
            double value;
            memcpy(&value, (const char *)pace->state + each->offset, sizeof(value));
            fprintf(series->variables_file, "%ld,%u,%u,", to_nanoseconds(now),
                    number_of(series->probe.fabric, flow), i);
            print_csv_text(series->variables_file, each->name);
            fprintf(series->variables_file, ",%.9g\n", value);
        }
    }
}

bool series_has_variables(const struct scenario *scenario)
{
    for (uint32_t i = 0; i < scenario->host_count; i++) {
        const struct nic_settings *nic = &scenario->hosts[i].nic;
        const struct rocelab_cc *cc = cc_of(nic, (enum cc_kind)nic->cc);
        if (cc && cc->variables)
            return true;
    }
    return false;
}

/* Like a port, a flow in which nothing changes gets one row to show that. */
static void write_flow(struct series *series, struct flow_totals *kept, picos now)
{
    const struct scenario *scenario = series->probe.fabric->scenario;
    struct flow *flow = kept->flow;
    struct flow_totals before = *kept;
    struct flow_reading reading = flow_read(flow, now);
    FILE *file = series->flows_file;
    *kept = (struct flow_totals){flow, flow_delivered(flow), reading.retransmitted_bytes,
                                 reading.rate, reading.in_flight};
    kept->was_still = kept->delivered == before.delivered && kept->rate == before.rate &&
                      kept->retransmitted == before.retransmitted &&
                      kept->in_flight == before.in_flight && flow->ended == NEVER;
    if (kept->was_still && before.was_still)
        return;
    fprintf(file, "%ld,%u,%s,%s,", to_nanoseconds(now), number_of(series->probe.fabric, flow),
            scenario->hosts[flow->spec->from].name, scenario->hosts[flow->spec->to].name);
    print_csv_text(file, flow->spec->item->name);
    fprintf(file, ",%ld,%ld,%.0f,%ld,", kept->delivered, kept->rate,
            rate_of_bytes((double)(kept->delivered - before.delivered), now - series->probe.last),
            kept->retransmitted - before.retransmitted);
    if (reading.window != UNLIMITED)
        fprintf(file, "%ld", reading.window);
    fprintf(file, ",%ld,", reading.in_flight);
    if (reading.rtt)
        fprintf(file, "%ld", to_nanoseconds(reading.rtt));
    fputc('\n', file);
    if (series->variables_file)
        write_variables(series, flow, now);
}

static void add_started_flows(struct series *series, picos now)
{
    const struct fabric *fabric = series->probe.fabric;
    for (; series->flows_unseen > fabric->flows_held; series->flows_unseen--) {
        const struct flow *flow = fabric->flows_by_start[series->flows_unseen - 1];
        /* Until it starts, the one in front can move further forward. */
        if (series->flows_unseen - 1 == fabric->flows_held && flow->start > now)
            break;
        start_list_add(&series->unstarted, &series->tickets[flow - fabric->flows], flow->start);
    }
    for (const struct start_ticket *ticket; (ticket = start_list_take(&series->unstarted, now));)
        series->flows[series->flow_count++] =
            (struct flow_totals){.flow = &fabric->flows[ticket - series->tickets]};
}

static void write_flows(struct series *series, picos now)
{
    add_started_flows(series, now);
    uint32_t going = 0;
    for (uint32_t i = 0; i < series->flow_count; i++) {
        write_flow(series, &series->flows[i], now);
        if (series->flows[i].flow->ended == NEVER)
            series->flows[going++] = series->flows[i];
    }
    series->flow_count = going;
}

static void sample(struct probe *probe, picos now)
{
    struct series *series = CONTAINER_OF(probe, struct series, probe);
    const struct fabric *fabric = probe->fabric;
    for (uint32_t direction = 0; direction < scenario_directions(fabric->scenario); direction++)
        write_port(series, direction, now);
    write_flows(series, now);
    if (fabric->scenario->series_interval == AUTOMATIC &&
        now / series->interval >= 2 * (picos)ROWS_PER_DOUBLING)
        series->interval *= 2;
    probe->next = now + MIN(series->interval, NEVER - now);
}

bool series_init(struct series *series, struct fabric *fabric)
{
    const struct scenario *scenario = fabric->scenario;
    picos interval =
        scenario->series_interval == AUTOMATIC ? MICROSECOND : scenario->series_interval;
    *series = (struct series){
        .probe = {sample, interval},
        .interval = interval,
        .ports = ARENA_ARRAY(&fabric->arena, struct port_totals, 2 * (size_t)scenario->cable_count),
        .flows = ARENA_ARRAY(&fabric->arena, struct flow_totals, scenario->flow_count),
        .flows_unseen = scenario->flow_count,
        .tickets = ARENA_ARRAY(&fabric->arena, struct start_ticket, scenario->flow_count)};
    return series->ports && series->flows && series->tickets && probe_init(&series->probe, fabric);
}

void series_start(struct series *series, FILE *ports, FILE *flows, FILE *variables)
{
    series->variables_file = variables;
    if (variables)
        fputs("time_ns,flow,queue_pair,variable,value\n", variables);
    series->ports_file = ports;
    series->flows_file = flows;
    fputs(
        "time_ns,port,queue_bytes,queue_max_bytes,tx_bps,paused_ns,pause_frames,ecn_marks,drops\n",
        ports);
    fputs("time_ns,flow,from,to,name,delivered_bytes,rate_bps,goodput_bps,retransmitted_bytes,"
          "window_bytes,in_flight_bytes,rtt_ns\n",
          flows);
    probe_start(&series->probe);
}

void series_finish(struct series *series)
{
    probe_finish(&series->probe);
}
