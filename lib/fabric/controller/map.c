/* Which ports were hot spots in the last period. */
#include "fabric/controller/controller.h"
#include "switch/steering.h"

/* A NIC that is only slow takes something. */
#define STORM_PAUSED 0.9
#define STORM_USE 0.1

static struct port_counts read_counts(const struct switch_port *port, picos now)
{
    const struct port *mac = &port->port;
    return (struct port_counts){mac->link.bytes, switch_marks_of(port),
                                mac->link.drops.modelled_frames -
                                    mac->link.drops.frames[DROP_LINK_DOWN] +
                                    mac->refused.frames[DROP_HEADROOM] + port->trimmed,
                                mac->xoff_frames, port_longest_paused_time(mac, now)};
}

double controller_use_of(const struct fabric *fabric, uint32_t direction)
{
    int64_t room =
        bytes_in_time(fabric->scenario->controller.period, fabric->senders[direction]->rate);
    return MIN((double)fabric->controller->ports[direction].latest.bytes / (double)room, 1);
}

static unsigned spots_at(const struct fabric *fabric, const struct switch_port *port)
{
    const struct controller_settings *settings = &fabric->scenario->controller;
    uint32_t direction = port->port.direction;
    const struct watched_port *watched = &fabric->controller->ports[direction];
    const struct port_counts *latest = &watched->latest;
    double use = controller_use_of(fabric, direction);
    bool faces_host = scenario_sender(fabric->scenario, direction ^ 1).is_host;
    bool is_congested = latest->marks || latest->drops || watched->queue_bytes > port->red.kmin;
    unsigned spots =
        (latest->drops ? 1U << SPOT_DROPS : 0) | (latest->pause_frames ? 1U << SPOT_PAUSES : 0);
    if (faces_host && use < STORM_USE &&
        (double)latest->paused >= STORM_PAUSED * (double)settings->period)
        spots |= 1U << SPOT_STORM;
    if (use >= settings->hot && is_congested)
        spots |= 1U << (faces_host ? SPOT_LAST_HOP : SPOT_UPLINK);
    return spots;
}

static void survey_port(struct fabric *fabric, const struct switch_port *port, picos now)
{
    struct watched_port *watched = &fabric->controller->ports[port->port.direction];
    struct port_counts before = watched->total;
    struct port_counts total = watched->total = read_counts(port, now);
    watched->latest = (struct port_counts){
        total.bytes - before.bytes, total.marks - before.marks, total.drops - before.drops,
        total.pause_frames - before.pause_frames, total.paused - before.paused};
    watched->load = (double)watched->latest.bytes;
    watched->queue_bytes = port->port.queued.level;
    watched->spots = (uint8_t)spots_at(fabric, port);
    for (unsigned spots = watched->spots; spots;) {
        unsigned kind = take_lowest_bit(&spots);
        if (!watched->periods[kind]++)
            watched->first[kind] = now;
    }
}

void controller_survey(struct fabric *fabric, picos now)
{
    for (uint32_t i = 0; i < fabric->scenario->switch_count; i++) {
        struct switch_node *node = &fabric->switches[i];
        steering_close_period(node);
        for (uint32_t port = 0; port < node->port_count; port++)
            survey_port(fabric, &node->ports[port], now);
    }
    fabric->controller->maps++;
    fabric->controller->mapped_at = now;
}
