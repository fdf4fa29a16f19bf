#include "fabric/node_queues.h"

#include "fabric/agenda.h"
#include "fabric/placement.h"

enum {
    /* Of the fastest link. In a shorter window a node has too few events to be worth a turn. */
    SHORTEST_WINDOW_BYTES = 4000
};

static bool has_modelled_host(const struct scenario *scenario)
{
    for (uint32_t i = 0; i < scenario->host_count; i++)
        if (scenario->hosts[i].attach.kind == ATTACH_NONE)
            return true;
    return false;
}

picos node_queues_window(const struct scenario *scenario)
{
    /* What must have one shard reads or starts all over the fabric at one instant. */
    if (agenda_why_one_shard(scenario, false) || !has_modelled_host(scenario))
        return 0;
    picos window = placement_longest_window(scenario);
    for (uint32_t i = 0; i < scenario->cable_count; i++)
        window = MIN(window, scenario->cables[i].delay);
    return bytes_in_time(window, scenario_fastest_rate(scenario)) < SHORTEST_WINDOW_BYTES ? 0
                                                                                          : window;
}

/* Through a program that has several NICs. */
static bool hosts_affect_each_other(const struct scenario *scenario)
{
    for (uint32_t i = 0; i < scenario->host_count; i++)
        if (scenario->hosts[i].namespace.kind == NAMESPACE_OF_HOST)
            return true;
    return false;
}

static bool give_own_queue(struct fabric *fabric, struct event_queue **queue, struct shard *shard)
{
    if (!(*queue = ARENA_ARRAY(&fabric->arena, struct event_queue, 1)))
        return false;
    shard_add_queue(shard, *queue);
    return true;
}

bool node_queues_choose(struct fabric *fabric)
{
    const struct scenario *scenario = fabric->scenario;
    struct event_queue **of_switches = fabric->queues = ARENA_ARRAY(
        &fabric->arena, struct event_queue *, scenario->switch_count + scenario->host_count);
    if (!of_switches)
        return false;
    struct event_queue **of_hosts = of_switches + scenario->switch_count;
    bool hosts_keep_in_step = hosts_affect_each_other(scenario);
    for (uint32_t i = 0; i < scenario->host_count; i++) {
        const struct host_spec *host = &scenario->hosts[i];
        uint32_t access = scenario_switch_of(scenario, i);
        struct shard *shard = placement_of_host(fabric, i);
        /* An edge that runs ahead looks at its switch's port. */
        if (host->attach.kind != ATTACH_NONE)
            of_switches[access] = &placement_of_switch(fabric, access)->events;
        if (!shard->window || hosts_keep_in_step || host->attach.kind != ATTACH_NONE)
            of_hosts[i] = &shard->events;
        else if (!give_own_queue(fabric, &of_hosts[i], shard))
            return false;
    }
    for (uint32_t i = 0; i < scenario->switch_count; i++) {
        struct shard *shard = placement_of_switch(fabric, i);
        if (!shard->window)
            of_switches[i] = &shard->events;
        else if (!of_switches[i] && !give_own_queue(fabric, &of_switches[i], shard))
            return false;
    }
    for (uint32_t i = 0; i < scenario->host_count; i++) {
        struct home host = node_queues_of_host(fabric, i);
        struct home access = node_queues_of_switch(fabric, scenario_switch_of(scenario, i));
        if (host.events != &host.shard->events && host.shard == access.shard)
            host.events->feeder = access.events;
    }
    return true;
}

struct home node_queues_of_switch(const struct fabric *fabric, uint32_t index)
{
    return (struct home){placement_of_switch(fabric, index), fabric->queues[index]};
}

struct home node_queues_of_host(const struct fabric *fabric, uint32_t index)
{
    return (struct home){placement_of_host(fabric, index),
                         fabric->queues[fabric->scenario->switch_count + index]};
}
