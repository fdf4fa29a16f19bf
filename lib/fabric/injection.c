#include "fabric/injection.h"

#include "fabric/course.h"
#include "fabric/outages.h"
#include "fabric/pauses.h"
#include "fabric/retune.h"
#include "fabric/run_ahead.h"
#include "scenario/faults.h"

/* No shard has come further. */
static picos latest_time(const struct fabric *fabric)
{
    picos now = 0;
    for (uint32_t i = 0; i < fabric->shard_count; i++)
        now = MAX(now, fabric_time_in(fabric, &fabric->shards[i]));
    return now;
}

/* Each would cost every frame some time. The controller's own can begin again. */
static void forget_ended_faults(const struct scenario *scenario, struct link *link, picos now)
{
    const struct fault_settings *first = &scenario->faults[0].settings;
    const struct fault_settings *end = &scenario->faults[scenario->fault_count].settings;
    for (struct fault **place = &link->faults->next; *place;) {
        const struct fault_settings *settings = (*place)->settings;
        if ((uintptr_t)settings >= (uintptr_t)first && (uintptr_t)settings < (uintptr_t)end &&
            settings->end <= now)
            *place = (*place)->next;
        else
            place = &(*place)->next;
    }
}

int injection_add(struct fabric *fabric, struct scenario *scenario, json_t *fault,
                  struct problem *problem)
{
    picos now = latest_time(fabric);
    uint32_t index = scenario->fault_count;
    struct fault_spec *spec = &scenario->faults[index];
    struct arena before = scenario->arena;
    int status = faults_read_another(scenario, fault, now, problem);
    if (!status && spec->settings.pause_storm &&
        !pauses_have_room(fabric->pauses, spec->direction_count))
        status =
            FAIL(problem, "fault.pause_storm: at most %d links can be given one; start a new run",
                 MOST_ADDED_FAULTS);
    if (status) {
        arena_rewind(&scenario->arena, before);
        return -1;
    }
    struct fault *ways = ARENA_ARRAY(&fabric->arena, struct fault, spec->direction_count);
    if (!ways)
        return FAIL_NO_MEMORY(problem);
    fabric->faults[scenario->fault_count++] = ways;
    bool is_added = true;
    for (uint32_t way = 0; way < spec->direction_count; way++) {
        struct port *port = fabric->senders[spec->directions[way]];
        is_added &= fabric_add_fault(fabric, &ways[way], spec, spec->directions[way],
                                     (uint64_t)(index + 1) << 32 | way) &&
                    pauses_add_storm(fabric, port, &ways[way]);
        run_ahead_end(fabric, spec->directions[way]);
        forget_ended_faults(scenario, &port->link, fabric_time_in(fabric, port->link.shard));
    }
    if (!is_added || !outages_watch(fabric, spec)) {
        fabric->course.status = RUN_FAILED;
        return FAIL_NO_MEMORY(problem);
    }
    outages_review_at(fabric, now);
    pauses_review_storms(fabric->pauses, fabric->course.time);
    course_review_patience(fabric);
    if (fault_longest_delay(&spec->settings, 1))
        fabric_review_headroom(fabric);
    return 0;
}

bool injection_clear(struct fabric *fabric, struct fault_spec *fault)
{
    picos now = latest_time(fabric);
    if (fault->settings.end <= now)
        return false;
    fault->settings.end = now;
    fault->settings.start = MIN(fault->settings.start, now);
    outages_review_at(fabric, now);
    pauses_review_storms(fabric->pauses, fabric->course.time);
    return true;
}

bool injection_may_be_cleared(const struct fabric *fabric)
{
    const struct scenario *scenario = fabric->scenario;
    for (uint32_t i = scenario->listed_fault_count; i < scenario->fault_count; i++)
        if (scenario->faults[i].settings.end == NEVER)
            return true;
    return false;
}
