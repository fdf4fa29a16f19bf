#include "core/storm.h"

#define USUAL_INTERVAL (100 * MICROSECOND)

enum {
    LEAST_FRAMES_APART = 100 /* so that a slow link keeps 99 % of its rate */
};

/* Often enough that no pause runs out, and that a watchdog does not take a gap for the end. */
static picos interval_on(const struct port *port)
{
    picos frame_time = time_of_bytes(wire_bytes(ETHERNET_MIN_BYTES), port->link.rate);
    return MIN(MAX(USUAL_INTERVAL, LEAST_FRAMES_APART * frame_time),
               port_pause_length(port, PAUSE_MAX_QUANTA) / 2);
}

picos storm_next_tick(const struct storm *storm, picos time)
{
    const struct fault_settings *settings = storm->fault->settings;
    picos next = time < settings->start
                     ? settings->start
                     : time + storm->interval - (time - settings->start) % storm->interval;
    return next < MIN(settings->end, TIME_END) ? next : NEVER;
}

static void arm(struct storm *storm, picos after)
{
    picos next = storm_next_tick(storm, after);
    if (next != NEVER)
        event_arm(&storm->tick, next);
}

static void tick(struct event *event, picos now)
{
    struct storm *storm = CONTAINER_OF(event, struct storm, tick);
    struct pause pause = pause_for(storm->priorities, PAUSE_MAX_QUANTA);
    if (now >= storm->fault->settings->end) /* it was cleared */
        return;
    storm->fault->fired++;
    arm(storm, now);
    port_send_pause(storm->port, &pause, now);
}

bool storm_start(struct storm *storm, struct port *port, struct fault *fault, unsigned priorities)
{
    *storm = (struct storm){.port = port,
                            .fault = fault,
                            .next = port->storms,
                            .priorities = priorities,
                            .interval = interval_on(port)};
    port->storms = storm;
    event_init(&storm->tick, port_events(port), tick);
    if (!event_queue_reserve(port_events(port)))
        return false;
    arm(storm, -1);
    return true;
}

const struct storm *storm_raging(const struct port *port, unsigned priority, picos now)
{
    const struct storm *longest = NULL;
    for (const struct storm *storm = port->storms; storm; storm = storm->next) {
        const struct fault_settings *settings = storm->fault->settings;
        if ((storm->priorities & 1U << priority) && settings->start <= now && now < settings->end &&
            (!longest || settings->end > longest->fault->settings->end))
            longest = storm;
    }
    return longest;
}
