#include "report/recorder.h"

#include <stdlib.h>
#include <string.h>

#define SHORTEST_INTERVAL (100 * NANOSECOND)
/* Each sample visits every direction, so a large fabric starts with longer intervals. */
#define INTERVAL_PER_DIRECTION (NANOSECOND / 4)
/* Wall time. A visit takes some tens of nanoseconds, which is to make no worker late. */
#define LIVE_INTERVAL_PER_DIRECTION (10 * MICROSECOND)

enum {
    MOST_PER_DOUBLING = 96
};

/* The larger the fabric, the fewer samples, and the fewer earlier intervals are kept. */
static const struct detail {
    uint32_t most_directions, per_doubling, finer_intervals;
} details[] = {{1024, MOST_PER_DOUBLING, 7}, {8192, 48, 5}, {65536, 32, 0}, {UINT32_MAX, 16, 0}};

struct port_count {
    uint64_t bytes, drops;
    picos paused;
};

static uint32_t count_directions(const struct recorder *recorder)
{
    return scenario_directions(recorder->probe.fabric->scenario);
}

static struct port_sample sample_port(struct recorder *recorder, uint32_t direction, picos now)
{
    struct port *const *senders = recorder->probe.fabric->senders;
    const struct port *port = senders[direction];
    struct port_count *count = &recorder->counts[direction];
    struct port_count before = *count;
    count->bytes = port->link.bytes;
    count->drops =
        port->link.drops.modelled_frames + senders[direction ^ 1]->refused.modelled_frames;
    if (port->pauses_applied)
        count->paused = port_longest_paused_time(port, now);
    return (struct port_sample){(float)recorder->probe.peaks[direction], (float)port->queued.level,
                                (float)(count->bytes - before.bytes),
                                (float)(count->paused - before.paused),
                                (float)(count->drops - before.drops)};
}

static struct priority_group fullest_group(const struct switch_node *node)
{
    struct priority_group fullest = {0};
    for (uint32_t i = 0; node->buffer.used && i < node->port_count; i++) {
        for (unsigned priorities = node->ports[i].lossless; priorities;) {
            struct priority_group group = node->ports[i].groups[take_lowest_bit(&priorities)];
            if (group.used + group.headroom_used > fullest.used + fullest.headroom_used)
                fullest = group;
        }
    }
    return fullest;
}

static struct switch_sample sample_switch(const struct switch_node *node)
{
    const struct buffer *buffer = &node->buffer;
    struct priority_group group = fullest_group(node);
    double xoff = (double)buffer->reserved +
                  dynamic_limit(buffer->alpha, (double)buffer_beyond_reserve(buffer, group.used),
                                (double)pool_free(&buffer->shared));
    return (struct switch_sample){(float)(group.used + group.headroom_used), (float)xoff,
                                  (float)pool_free(buffer->lossy)};
}

static void absorb(const struct recorder *recorder, struct sample *later,
                   const struct sample *earlier)
{
    for (uint32_t direction = 0; direction < count_directions(recorder); direction++) {
        struct port_sample *port = &later->ports[direction];
        port->peak = MAX(port->peak, earlier->ports[direction].peak);
        port->bytes += earlier->ports[direction].bytes;
        port->paused += earlier->ports[direction].paused;
        port->drops += earlier->ports[direction].drops;
    }
}

/* Joins the finest samples in pairs, which frees room for another doubling. */
static void coarsen(struct recorder *recorder)
{
    struct sample freed[MOST_PER_DOUBLING];
    struct sample *samples = recorder->samples;
    size_t pairs = recorder->per_doubling;
    for (size_t i = 0; i < pairs; i++) {
        freed[i] = samples[2 * i];
        samples[i] = samples[2 * i + 1];
        absorb(recorder, &samples[i], &freed[i]);
    }
    recorder->count -= pairs;
    memmove(samples + pairs, samples + 2 * pairs, (recorder->count - pairs) * sizeof(*samples));
    memcpy(samples + recorder->count, freed, pairs * sizeof(*samples));
}

static void take_sample(struct probe *probe, picos now)
{
    struct recorder *recorder = CONTAINER_OF(probe, struct recorder, probe);
    const struct fabric *fabric = probe->fabric;
    if (recorder->count == recorder->room)
        coarsen(recorder);
    struct sample *sample = &recorder->samples[recorder->count++];
    sample->time = now;
    for (uint32_t direction = 0; direction < count_directions(recorder); direction++)
        sample->ports[direction] = sample_port(recorder, direction, now);
    for (uint32_t i = 0; i < fabric->scenario->switch_count; i++)
        sample->switches[i] = sample_switch(&fabric->switches[i]);
    if (now / recorder->interval >= 2 * (picos)recorder->per_doubling)
        recorder->interval *= 2;
    probe->next = now + MIN(recorder->interval, NEVER - now);
}

static picos first_interval(const struct scenario *scenario, bool live)
{
    double each = live ? LIVE_INTERVAL_PER_DIRECTION / scenario->dilation : 0;
    double wanted = 2.0 * scenario->cable_count * MAX(each, (double)INTERVAL_PER_DIRECTION);
    picos interval = SHORTEST_INTERVAL;
    while ((double)interval < wanted)
        interval *= 2;
    return interval;
}

bool recorder_init(struct recorder *recorder, struct fabric *fabric, bool live)
{
    const struct scenario *scenario = fabric->scenario;
    size_t directions = 2 * (size_t)scenario->cable_count;
    const struct detail *detail = details;
    while (directions > detail->most_directions)
        detail++;
    uint32_t room = (2 + detail->finer_intervals) * detail->per_doubling;
    picos interval = first_interval(scenario, live);
    /* Not from the arena, so that a short run touches only the memory of the samples it takes. */
    *recorder =
        (struct recorder){.probe = {take_sample, interval},
                          .interval = interval,
                          .per_doubling = detail->per_doubling,
                          .room = room,
                          .samples = ARENA_ARRAY(&fabric->arena, struct sample, room),
                          .counts = ARENA_ARRAY(&fabric->arena, struct port_count, directions),
                          .port_memory = calloc(room * directions, sizeof(struct port_sample)),
                          .switch_memory = calloc((size_t)room * scenario->switch_count,
                                                  sizeof(struct switch_sample))};
    if (!recorder->samples || !recorder->counts || !recorder->port_memory ||
        !recorder->switch_memory)
        return false;
    for (size_t i = 0; i < room; i++)
        recorder->samples[i] =
            (struct sample){0, recorder->port_memory + i * directions,
                            recorder->switch_memory + i * scenario->switch_count};
    return probe_init(&recorder->probe, fabric);
}

void recorder_release(struct recorder *recorder)
{
    free(recorder->port_memory);
    free(recorder->switch_memory);
}
