#include "fabric/controller/controller.h"

#include "switch/balance/balance.h"
#include "switch/steering.h"

enum {
    /* One period is cut by the trouble's start, one shows it, and one shows what an action did. */
    PERIODS_TO_HELP = 3,
};

bool controller_create(struct fabric *fabric)
{
    const struct scenario *scenario = fabric->scenario;
    struct arena *arena = &fabric->arena;
    if (!scenario->controller.enabled)
        return true;
    struct controller *controller = fabric->controller = ARENA_ARRAY(arena, struct controller, 1);
    if (!controller)
        return false;
    *controller = (struct controller){
        .next = scenario->controller.period,
        .ports = ARENA_ARRAY(arena, struct watched_port, 2 * (size_t)scenario->cable_count),
        .hosts = ARENA_ARRAY(arena, struct watched_host, scenario->host_count),
        .loads = ARENA_ARRAY(arena, double, MAX_PORTS)};
    for (uint32_t i = 0; controller->hosts && i < scenario->host_count; i++)
        controller->hosts[i] = (struct watched_host){scenario->hosts[i].nic, UNLIMITED};
    return controller->ports && controller->hosts && controller->loads;
}

bool controller_start(struct fabric *fabric)
{
    for (uint32_t i = 0; fabric->controller && i < fabric->scenario->switch_count; i++) {
        struct switch_node *node = &fabric->switches[i];
        if (fabric->scenario->switch_count > 1 && node->balance->balancer->grain != GRAIN_PACKET &&
            !(node->steering =
                  ARENA_ARRAY(&fabric->arena, struct steering_bucket, STEERING_BUCKETS)))
            return false;
    }
    return true;
}

void controller_release(struct fabric *fabric)
{
    if (fabric->controller)
        free(fabric->controller->log.items);
}

static void follow_rule(struct fabric *fabric, const struct directive *rule, picos now)
{
    bool is_calm = true;
    for (uint32_t direction = 0; direction < scenario_directions(fabric->scenario); direction++) {
        unsigned spots = fabric->controller->ports[direction].spots;
        is_calm &= !spots;
        if (spots & 1U << rule->when)
            controller_carry_out(fabric, rule, direction, now);
    }
    if (is_calm && rule->when == WHEN_CALM)
        controller_carry_out(fabric, rule, NO_TARGET, now);
}

void controller_act(struct fabric *fabric, picos now)
{
    const struct controller_settings *settings = &fabric->scenario->controller;
    controller_survey(fabric, now);
    for (uint32_t i = 0; i < settings->rule_count; i++)
        follow_rule(fabric, &settings->rules[i], now);
    fabric->controller->next = now + settings->period;
}

bool controller_may_help(const struct fabric *fabric, picos since, picos now)
{
    return fabric->controller &&
           now - since < PERIODS_TO_HELP * fabric->scenario->controller.period;
}
