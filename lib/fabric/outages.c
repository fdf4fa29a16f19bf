#include "fabric/outages.h"

#include "core/text.h"
#include "core/warning.h"
#include "fabric/reroutes.h"
#include "fabric/routing.h"

enum {
    CAUSES_NAMED = 2
};

struct watch {
    uint32_t cable;
    bool is_down, seems_down;
    picos changed_at;
    struct fault *cause; /* of its latest outage */
};

struct outages {
    struct watch *watches; /* in the order of the faults */
    uint32_t count;
    bool *is_watched; /* by cable */
    picos next_review;
};

/* Such as "spine0 down, leaf0<->spine1 up and 3 more". */
struct causes {
    struct phrase names;
    uint32_t count;
    const struct fault_spec *last;
};

static bool joins_switches(const struct scenario *scenario, uint32_t cable)
{
    return !scenario->cables[cable].ends[0].is_host;
}

static bool takes_trunk_down(const struct scenario *scenario, const struct fault_spec *fault)
{
    for (uint32_t i = 0; fault_is_outage(&fault->settings) && i < fault->direction_count; i++)
        if (joins_switches(scenario, fault->directions[i] / 2))
            return true;
    return false;
}

bool fault_severs_trunk(const struct scenario *scenario, const struct fault_spec *fault)
{
    return fault->direction_count > 1 && takes_trunk_down(scenario, fault);
}

/* Returns when it must be looked at again. */
static picos look_at(const struct fabric *fabric, struct watch *watch, picos now)
{
    bool is_down = false;
    picos next = NEVER;
    for (uint32_t way = 0; way < 2; way++) {
        const struct link *link = &fabric->senders[2 * watch->cable + way]->link;
        for (struct fault *fault = link->faults; fault; fault = fault->next) {
            if (!fault_is_outage(fault->settings))
                continue;
            next = MIN(next, fault_next_change(fault->settings, now));
            if (fault_is_active(fault->settings, now)) {
                is_down = true;
                watch->cause = fault;
            }
        }
    }
    if (is_down != watch->is_down)
        watch->changed_at = now;
    watch->is_down = is_down;
    return next;
}

static picos reaction_time(const struct fabric *fabric, const struct watch *watch)
{
    picos delay = fabric->scenario->reconvergence;
    /* The fabric has come up without it. */
    if (!watch->changed_at && fault_next_change(watch->cause->settings, 0) > delay)
        return 0;
    return watch->changed_at + delay;
}

static void react(struct fabric *fabric, struct watch *watch, struct causes *causes)
{
    const struct fault_spec *spec =
        CONTAINER_OF(watch->cause->settings, struct fault_spec, settings);
    fabric->routing->is_withdrawn[watch->cable] = watch->seems_down = watch->is_down;
    watch->cause->moved_routes |= joins_switches(fabric->scenario, watch->cable);
    if (spec != causes->last && causes->count++ < CAUSES_NAMED)
        APPEND(causes->names.text, "%s%.80s %s", causes->last ? ", " : "", fault_site(spec),
               watch->is_down ? "down" : "up");
    causes->last = spec;
}

void outages_review(struct fabric *fabric, picos now)
{
    struct outages *outages = fabric->routing->outages;
    struct causes causes = {.count = 0};
    picos next = NEVER;
    for (uint32_t i = 0; i < outages->count; i++) {
        struct watch *watch = &outages->watches[i];
        picos change = look_at(fabric, watch, now);
        picos due = watch->is_down == watch->seems_down ? NEVER : reaction_time(fabric, watch);
        next = MIN(next, change);
        if (due <= now)
            react(fabric, watch, &causes);
        else
            next = MIN(next, due);
    }
    outages->next_review = next;
    if (causes.count > CAUSES_NAMED)
        APPEND(causes.names.text, " and %u more", causes.count - CAUSES_NAMED);
    if (causes.count)
        reroute(fabric, causes.names.text, now);
}

picos outages_next_review(const struct fabric *fabric)
{
    return fabric->routing->outages ? fabric->routing->outages->next_review : NEVER;
}

static struct outages *make_outages(struct fabric *fabric)
{
    uint32_t cables = fabric->scenario->cable_count;
    struct outages *outages = ARENA_ARRAY(&fabric->arena, struct outages, 1);
    if (!outages || !(outages->is_watched = ARENA_ARRAY(&fabric->arena, bool, cables)) ||
        !(outages->watches = ARENA_ARRAY(&fabric->arena, struct watch, cables)))
        return NULL;
    outages->next_review = NEVER;
    return outages;
}

bool outages_watch(struct fabric *fabric, const struct fault_spec *fault)
{
    if (!fault_is_outage(&fault->settings) || fabric->scenario->reconvergence == NEVER)
        return true;
    if (!fabric->routing->outages && !(fabric->routing->outages = make_outages(fabric)))
        return false;
    struct outages *outages = fabric->routing->outages;
    for (uint32_t i = 0; i < fault->direction_count; i++) {
        uint32_t cable = fault->directions[i] / 2;
        if (!outages->is_watched[cable])
            outages->watches[outages->count++].cable = cable;
        outages->is_watched[cable] = true;
    }
    return true;
}

void outages_review_at(struct fabric *fabric, picos time)
{
    struct outages *outages = fabric->routing->outages;
    if (outages)
        outages->next_review = MIN(outages->next_review, time);
}

bool outages_start(struct fabric *fabric)
{
    for (uint32_t i = 0; i < fabric->scenario->fault_count; i++)
        if (!outages_watch(fabric, &fabric->scenario->faults[i]))
            return false;
    if (fabric->routing->outages)
        outages_review(fabric, 0);
    return !fabric->routing->lacked_memory;
}

picos outages_last_hope(const struct fabric *fabric)
{
    const struct scenario *scenario = fabric->scenario;
    picos last = 0;
    for (uint32_t i = 0; i < scenario->fault_count; i++) {
        const struct fault_settings *settings = &scenario->faults[i].settings;
        bool reroutes =
            scenario->reconvergence != NEVER && takes_trunk_down(scenario, &scenario->faults[i]);
        picos hope = reroutes ? settings->start : 0;
        if (settings->end != NEVER)
            hope = settings->end;
        else if (settings->period) /* a flow that one respite has not helped needs another cure */
            hope = time_after(settings->start, settings->period);
        last = MAX(last, reroutes ? time_after(hope, scenario->reconvergence) : hope);
    }
    return last;
}

/* From a queue pair's last progress until its last try, which must find the new routes. */
static double patience_of(const struct nic_settings *nic)
{
    return (double)nic->timeout * (double)nic->retries;
}

static bool needs_reconvergence(const struct scenario *scenario, const struct fault_spec *fault)
{
    const struct fault_settings *settings = &fault->settings;
    return settings->start && takes_trunk_down(scenario, fault) &&
           fault_next_change(settings, settings->start) - settings->start > scenario->reconvergence;
}

void outages_warn(const struct fabric *fabric, json_t *warnings)
{
    const struct scenario *scenario = fabric->scenario;
    uint32_t fault = 0;
    while (fault < scenario->fault_count &&
           !needs_reconvergence(scenario, &scenario->faults[fault]))
        fault++;
    for (uint32_t i = 0; fault < scenario->fault_count && i < scenario->flow_count; i++) {
        const struct host_spec *host = &scenario->hosts[scenario->flows[i].from];
        if (patience_of(&host->nic) > (double)scenario->reconvergence)
            continue;
        warn_about(warnings, "reconvergence_outlasts_retries", "reconvergence",
                   "routes take %s to avoid %s, and %s makes its last try after %s, so flows that "
                   "cross it fail; lower it, or raise nic.timeout or nic.retries",
                   TIME_TEXT(scenario->reconvergence), fault_site(&scenario->faults[fault]),
                   host->name, TIME_TEXT(patience_of(&host->nic)));
        return;
    }
}
