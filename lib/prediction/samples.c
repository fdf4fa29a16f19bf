#include "prediction/samples.h"

#include "switch/stamp.h"

struct port_watch {
    struct link_watcher watcher;
    const struct switch_port *port;
    struct list *samples;
    struct forecast forecast;
    uint64_t losses;
    picos quiet_until;
    uint32_t latest; /* sample, from 1 */
};

static uint64_t losses_at(const struct switch_port *port)
{
    const struct drops *drops = &port->port.link.drops;
    return drops->frames[DROP_TAIL] + drops->frames[DROP_BUFFER_FULL] + port->trimmed;
}

static void note_overflow(struct port_watch *watch, picos now)
{
    struct port_sample *samples = watch->samples->items;
    for (uint32_t at = watch->latest; at && samples[at - 1].time >= now - FORECAST_HORIZON;
         at = samples[at - 1].earlier)
        samples[at - 1].overflows = true;
    watch->latest = 0;
    /* To foresee that an overflow goes on would be no feat. */
    watch->quiet_until = now + FORECAST_HORIZON;
}

static void see(struct link_watcher *watcher, const struct frame *frame, picos now)
{
    struct port_watch *watch = CONTAINER_OF(watcher, struct port_watch, watcher);
    if (frame->headers.layers & LAYER_PAUSE)
        return;
    double fill = switch_departure(watch->port, frame).fill;
    if (fill >= 1 || losses_at(watch->port) != watch->losses)
        note_overflow(watch, now);
    watch->losses = losses_at(watch->port);
    /* A port with no queue is no test of a forecast, and most are such. */
    if (!forecast_observe(&watch->forecast, fill, now) || now < watch->quiet_until ||
        watch->forecast.features[FEATURE_FILL] == 0 || watch->samples->count == MOST_SAMPLES)
        return;
    struct port_sample *sample = list_extend(watch->samples, sizeof(*sample));
    if (!sample)
        return;
    *sample = (struct port_sample){.time = now, .earlier = watch->latest};
    for (int i = 0; i < FORECAST_FEATURES; i++)
        sample->features[i] = watch->forecast.features[i];
    watch->latest = (uint32_t)watch->samples->count;
}

bool samples_gather(struct fabric *fabric, struct list *samples)
{
    for (uint32_t direction = 0; direction < scenario_directions(fabric->scenario); direction++) {
        struct switch_port *port = fabric_switch_port(fabric, direction);
        if (!port)
            continue;
        struct port_watch *watch = ARENA_ARRAY(&fabric->arena, struct port_watch, 1);
        if (!watch)
            return false;
        *watch = (struct port_watch){{see}, port, samples};
        SLIST_INSERT_HEAD(&port->port.link.watchers, &watch->watcher, peers);
    }
    return true;
}

void samples_settle(const struct fabric *fabric, struct list *samples, size_t first)
{
    const struct port_sample *all = samples->items;
    while (fabric->course.status != RUN_COMPLETE && samples->count > first &&
           all[samples->count - 1].time > fabric->course.time - FORECAST_HORIZON)
        samples->count--;
}
