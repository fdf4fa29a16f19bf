#include "fabric/pauses.h"

#include "core/units.h"
#include "core/warning.h"
#include "fabric/agenda.h"
#include "fabric/credit_links.h"
#include "fabric/injection.h"
#include "switch/watchdog.h"

enum {
    EVENTS_OF_A_STORM = 5
};

static unsigned priorities_of_storm(const struct scenario *scenario, const struct fault_spec *spec,
                                    uint32_t direction)
{
    return spec->settings.pause_storm == STORM_IN_PFC_PRIORITIES
               ? scenario_port_settings(scenario, direction ^ 1)->pfc.priorities
               : spec->settings.pause_storm;
}

bool pauses_add_storm(struct fabric *fabric, struct port *port, struct fault *fault)
{
    struct pauses *pauses = fabric->pauses;
    const struct fault_spec *spec = CONTAINER_OF(fault->settings, struct fault_spec, settings);
    return !spec->settings.pause_storm ||
           storm_start(&pauses->storms[pauses->storm_count++], port, fault,
                       priorities_of_storm(fabric->scenario, spec, port->direction));
}

static bool start_storms(struct fabric *fabric)
{
    const struct scenario *scenario = fabric->scenario;
    struct pauses *pauses = fabric->pauses;
    uint32_t count = 0;
    for (const struct fault_spec *spec = scenario->faults;
         spec < scenario->faults + scenario->fault_count; spec++)
        count += spec->settings.pause_storm ? spec->direction_count : 0;
    pauses->storm_room = count + MOST_ADDED_FAULTS;
    if (!(pauses->storms = ARENA_ARRAY(&fabric->arena, struct storm, pauses->storm_room)))
        return false;
    for (uint32_t direction = 0; count && direction < scenario_directions(scenario); direction++) {
        struct port *port = fabric->senders[direction];
        for (struct fault *fault = port->link.faults; fault; fault = fault->next)
            if (!pauses_add_storm(fabric, port, fault))
                return false;
    }
    return true;
}

bool pauses_start_watchdogs(struct fabric *fabric)
{
    for (uint32_t direction = 0; direction < scenario_directions(fabric->scenario); direction++) {
        struct switch_port *port = fabric_switch_port(fabric, direction);
        if (!port || !port->settings->pfc.watchdog.enabled || !port->lossless || watchdog_of(port))
            continue;
        struct watchdog *watchdog = ARENA_ARRAY(&fabric->arena, struct watchdog, 1);
        if (!watchdog || !watchdog_start(watchdog, port))
            return false;
        fabric->pauses->shortest_detection =
            MIN(fabric->pauses->shortest_detection, watchdog->times.detection);
    }
    return true;
}

bool pauses_start(struct fabric *fabric)
{
    if (!(fabric->pauses = ARENA_ARRAY(&fabric->arena, struct pauses, 1)))
        return false;
    fabric->pauses->shortest_detection = NEVER;
    if (!start_storms(fabric) || !pauses_start_watchdogs(fabric))
        return false;
    pauses_review_storms(fabric->pauses, 0);
    return true;
}

void pauses_review_storms(struct pauses *pauses, picos time)
{
    for (struct storm *storm = pauses->storms; storm < pauses->storms + pauses->storm_count;
         storm++) {
        picos end = storm->fault->settings->end;
        if (end != NEVER)
            pauses->calm_at = MAX(pauses->calm_at, end);
    }
    pauses->storm_milestone = time;
    pauses_reach(pauses, time);
}

void pauses_reach(struct pauses *pauses, picos time)
{
    if (time < pauses->storm_milestone)
        return;
    picos next = NEVER;
    for (uint32_t i = 0; i < pauses->storm_count; i++)
        next = MIN(next, storm_next_tick(&pauses->storms[i], time + 1));
    pauses->storm_milestone = next == NEVER ? NEVER : next - 1;
}

static bool carries_only_pauses(const struct link *link)
{
    for (const struct frame *frame = link->in_flight.frames.head; frame; frame = frame->next)
        if (!(frame->headers.layers & LAYER_PAUSE))
            return false;
    return true;
}

static uint32_t pending_events_of(const struct fabric *fabric, const struct storm *storm)
{
    const struct port *port = storm->port;
    const struct port *far = fabric->senders[port->direction ^ 1];
    uint32_t pending = event_is_pending(&storm->tick);
    if (storm != port->storms) /* the first of a port's storms answers for the link */
        return pending;
    const struct watchdog *watchdog =
        far->guard ? CONTAINER_OF(far->guard, struct watchdog, guard) : NULL;
    return pending + (event_is_pending(&port->wake) && !port->waiting) +
           (event_is_pending(&port->link.in_flight.event) && carries_only_pauses(&port->link)) +
           event_is_pending(&far->pauses_heard.event) +
           (watchdog && event_is_pending(&watchdog->detection));
}

bool pauses_are_all_that_is_left(const struct fabric *fabric)
{
    const struct pauses *pauses = fabric->pauses;
    const struct scenario *scenario = fabric->scenario;
    uint64_t others = 0;
    bool may_lack_credit = fabric->has_credit_links && scenario->fault_count;
    if (!(pauses->storm_count || may_lack_credit) ||
        (injection_may_be_cleared(fabric) && !agenda_is_done(fabric)))
        return false;
    uint64_t vain = may_lack_credit ? credit_links_count_vain_events(fabric) : 0;
    uint64_t most = vain + (uint64_t)EVENTS_OF_A_STORM * pauses->storm_count;
    for (uint32_t i = 0; i < fabric->shard_count; i++)
        others += shard_count_pending(&fabric->shards[i], most);
    if (others > most)
        return false;
    for (const struct storm *storm = pauses->storms; storm < pauses->storms + pauses->storm_count;
         storm++) {
        /* With no workload, a storm that has an end is itself the experiment. */
        if (!scenario->item_count && MIN(storm->fault->settings->end, scenario->stop) != NEVER &&
            event_is_pending(&storm->tick))
            return false;
        others -= pending_events_of(fabric, storm);
    }
    return others == vain;
}

picos pauses_watchdog_outage(const struct fabric *fabric)
{
    picos longest = 0;
    for (uint32_t direction = 0; fabric->pauses->shortest_detection != NEVER &&
                                 direction < scenario_directions(fabric->scenario);
         direction++) {
        const struct switch_port *port = fabric_switch_port(fabric, direction);
        if (port && watchdog_of(port) && port->port.pauses_applied)
            longest = MAX(longest, watchdog_longest_outage(watchdog_of(port)));
    }
    return longest;
}

static void check_storms(const struct fabric *fabric, json_t *warnings)
{
    const struct scenario *scenario = fabric->scenario;
    for (uint32_t i = 0; i < fabric->pauses->storm_count; i++) {
        const struct storm *storm = &fabric->pauses->storms[i];
        uint32_t back = storm->port->direction ^ 1;
        const struct fault_spec *spec =
            CONTAINER_OF(storm->fault->settings, struct fault_spec, settings);
        if (!(storm->priorities & fabric->senders[back]->obeyed))
            warn_about(warnings, "storm_ignored",
                       place_of_item("faults", (size_t)(spec - scenario->faults)).text,
                       "%s obeys no pauses in the storm's priorities, so it holds nothing up; turn "
                       "PFC on, or list a lossless priority",
                       scenario_direction_name(scenario, back).text);
    }
}

static void check_watchdogs(const struct fabric *fabric, json_t *warnings)
{
    bool is_enabled = false;
    bool is_tuned = false;
    for (uint32_t direction = 0; direction < scenario_directions(fabric->scenario); direction++) {
        const struct switch_port *port = fabric_switch_port(fabric, direction);
        if (!port)
            continue;
        const struct watchdog_settings *settings = &port->settings->pfc.watchdog;
        is_enabled |= settings->enabled;
        is_tuned |= settings->action != WATCHDOG_DROPS || settings->detection != AUTOMATIC ||
                    settings->restoration != AUTOMATIC || settings->poll != AUTOMATIC;
        const struct watchdog_times *times = watchdog_of(port) ? &watchdog_of(port)->times : NULL;
        if (times && times->poll > MIN(times->detection, times->restoration)) {
            warn_about(warnings, "watchdog_polls_rarely",
                       scenario_direction_name(fabric->scenario, direction).text,
                       "its watchdog looks only every %s, so a shorter detection or restoration "
                       "time counts as that; lower switch.pfc.watchdog.poll",
                       TIME_TEXT(times->poll));
            return;
        }
    }
    if (is_enabled && fabric->pauses->shortest_detection == NEVER)
        warn_about(warnings, "watchdog_idle", "switch.pfc.watchdog",
                   "no port that has it has a lossless priority, so it does nothing; turn PFC on");
    else if (is_tuned && !is_enabled)
        warn_about(warnings, "watchdog_idle", "switch.pfc.watchdog",
                   "it is set up but off; set switch.pfc.watchdog.enabled");
}

void pauses_check(const struct fabric *fabric, json_t *warnings)
{
    check_storms(fabric, warnings);
    check_watchdogs(fabric, warnings);
}
