#include "fabric/retune.h"

#include "fabric/buffers.h"
#include "fabric/pauses.h"
#include "fabric/traffic.h"
#include "scenario/amendment.h"
#include "switch/pfc.h"

static int check_pfc_can_change(const struct fabric *fabric, struct problem *problem)
{
    const struct scenario *scenario = fabric->scenario;
    for (uint32_t i = 0; i < scenario->host_count; i++)
        if (scenario->hosts[i].attach.kind == ATTACH_PCI)
            return FAIL(problem,
                        "pfc: %s's NIC was set up for it at the start; use `compare --live`",
                        scenario->hosts[i].name);
    for (uint32_t direction = 0; direction < scenario_directions(scenario); direction++)
        if (scenario_port_settings(scenario, direction)->pfc.mode == CONTROL_BY_CREDITS)
            return FAIL(problem, "pfc: link credits are agreed on at the start; use `compare`");
    return 0;
}

/* Makes no frame move, so it can be done again with the old settings. */
static int take_settings(struct fabric *fabric, struct problem *problem)
{
    for (uint32_t direction = 0; direction < scenario_directions(fabric->scenario); direction++) {
        struct switch_port *port = fabric_switch_port(fabric, direction);
        if (port)
            port->settings = scenario_port_settings(fabric->scenario, direction);
    }
    const struct switch_node *node = buffers_give_headroom(fabric);
    return node ? FAIL(problem,
                       "pfc.headroom: with PFC on, it would not fit in the %s of %s; lower it",
                       BYTES_TEXT(node->settings->buffer.size),
                       fabric->scenario->switches[node->index].name)
                : 0;
}

static void put_into_effect(struct fabric *fabric)
{
    const struct scenario *scenario = fabric->scenario;
    for (struct switch_node *node = fabric->switches;
         node < fabric->switches + scenario->switch_count; node++) {
        switch_take_settings(node);
        buffers_divide_anew(fabric, node);
        for (uint32_t i = 0; i < node->port_count; i++)
            pfc_take_settings(&node->ports[i], fabric_time_in(fabric, node->shard));
    }
    traffic_review_pauses(fabric);
}

void fabric_review_headroom(struct fabric *fabric)
{
    if (!buffers_give_headroom(fabric))
        put_into_effect(fabric);
}

int fabric_retune(struct fabric *fabric, struct scenario *scenario, json_t *changes,
                  struct problem *problem)
{
    struct amendment amendment;
    struct arena before = scenario->arena;
    int status = amendment_apply(&amendment, scenario, changes, problem);
    if (status == 0 && ((amendment.touches_pfc && check_pfc_can_change(fabric, problem)) ||
                        take_settings(fabric, problem))) {
        struct problem unused;
        amendment_undo(&amendment);
        take_settings(fabric, &unused);
        status = -1;
    }
    free(amendment.replaced.items);
    if (status) {
        arena_rewind(&scenario->arena, before);
        return -1;
    }
    put_into_effect(fabric);
    fabric->was_retuned = true;
    return pauses_start_watchdogs(fabric) ? 0 : FAIL_NO_MEMORY(problem);
}
