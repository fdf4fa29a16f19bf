#include "telemetry/pause_results.h"

#include <string.h>

#include "core/warning.h"
#include "fabric/pauses.h"
#include "switch/watchdog.h"
#include "telemetry/fields.h"

enum {
    QUEUES_NAMED = 12 /* in a warning */
};

static const char *const counter_names[WATCHDOG_COUNTERS] = {"tx_ok", "tx_drop", "rx_ok",
                                                             "rx_drop"};

struct direction_name pause_results_name_pauser(const struct scenario *scenario, uint32_t direction)
{
    struct direction_name name = scenario_direction_name(scenario, direction);
    struct node_id sender = scenario_sender(scenario, direction);
    if (sender.is_host)
        snprintf(name.text, sizeof(name.text), "%s", scenario_node_name(scenario, sender));
    return name;
}

static struct phrase describe_cycle(const struct scenario *scenario,
                                    const struct deadlock *deadlock)
{
    struct phrase text = {""};
    for (uint32_t i = 0; i < MIN(deadlock->length, QUEUES_NAMED + 1); i++) {
        size_t used = strlen(text.text);
        snprintf(text.text + used, sizeof(text.text) - used, "%s%s", i ? ", " : "",
                 i < QUEUES_NAMED ? scenario_direction_name(scenario, deadlock->directions[i]).text
                                  : "...");
    }
    return text;
}

static void warn_of_deadlock(const struct scenario *scenario, const struct deadlock *deadlock,
                             json_t *warnings)
{
    char fate[200] = "nothing will clear it; change the routes so that they form no cycle, set "
                     "switch.pfc.watchdog.enabled, or turn PFC off";
    char times[40] = "";
    if (deadlock->watchdog_at != UINT32_MAX)
        snprintf(fate, sizeof(fate), "the watchdog of %s broke it after %s",
                 scenario_direction_name(scenario, deadlock->watchdog_at).text,
                 TIME_TEXT(deadlock->cleared - deadlock->formed));
    else if (deadlock->cleared != NEVER)
        snprintf(fate, sizeof(fate), "it had cleared by %s", TIME_TEXT(deadlock->cleared));
    else if (!deadlock->is_for_good)
        snprintf(fate, sizeof(fate), "the run ended before a watchdog or a fault could clear it");
    if (deadlock->times > 1)
        snprintf(times, sizeof(times), " %u times, last", deadlock->times);
    warn_about(warnings, deadlock->is_for_good ? "stalled" : "deadlock",
               scenario_node_name(scenario, scenario_sender(scenario, deadlock->directions[0])),
               "a PFC deadlock formed%s at %s in priority %u, with each of %s waiting for the next "
               "in a cycle; %s",
               times, TIME_TEXT(deadlock->formed), deadlock->priority,
               describe_cycle(scenario, deadlock).text, fate);
}

static void warn_of_storm(const struct fabric *fabric, json_t *warnings)
{
    const struct scenario *scenario = fabric->scenario;
    const struct blockage *blockage = &fabric->pauses->blockage;
    bool can_be_watched = !scenario_sender(scenario, blockage->stormer ^ 1).is_host;
    warn_about(warnings, "stalled", pause_results_name_pauser(scenario, blockage->stormer).text,
               "its pause storm never ends, so %s never sends again, and switches hold %s for "
               "good; give the fault an `end`%s",
               scenario_direction_name(scenario, blockage->stormer ^ 1).text,
               BYTES_TEXT(blockage->stuck_bytes),
               can_be_watched ? ", or have switch.pfc.watchdog drop or forward" : "");
}

/* A sender's retries are spent in 8 timeouts, which is often less than a watchdog's outage. */
static void warn_of_retries(const struct fabric *fabric, const struct switch_port *port,
                            json_t *warnings)
{
    picos outage = watchdog_longest_outage(watchdog_of(port));
    for (uint32_t i = 0; i < fabric->scenario->flow_count; i++) {
        if (fabric->flows[i].error != WORK_RETRIES_EXCEEDED)
            continue;
        const struct qp_settings *settings = &fabric->flows[i].stripes->requester->settings;
        double patience = (double)settings->timeout * ((double)settings->retries + 1);
        if (patience > (double)outage)
            continue;
        warn_about(warnings, "watchdog_outlasts_retries", "nic.timeout",
                   "a sender gives up after %s, and the watchdog can take %s to detect a storm and "
                   "restore the queue; raise nic.timeout or nic.retries, or lower "
                   "switch.pfc.watchdog.detection",
                   TIME_TEXT(patience), TIME_TEXT(outage));
        return;
    }
}

static void warn_of_watchdogs(const struct fabric *fabric, json_t *warnings)
{
    const struct switch_port *first = NULL;
    picos first_time = NEVER;
    uint64_t detections = 0;
    for (uint32_t direction = 0; direction < scenario_directions(fabric->scenario); direction++) {
        struct switch_port *port = fabric_switch_port(fabric, direction);
        if (!port || !watchdog_of(port))
            continue;
        watchdog_review(port, fabric->course.time);
        for (unsigned priority = 0; priority < PRIORITIES; priority++) {
            const struct storm_log *log = watchdog_of(port)->queues[priority].log;
            detections += log ? log->detections : 0;
            if (log && log->storms[0].detected < first_time) {
                first_time = log->storms[0].detected;
                first = port;
            }
        }
    }
    if (!first)
        return;
    warn_about(warnings, "watchdog_fired",
               scenario_direction_name(fabric->scenario, first->port.direction).text,
               "the PFC watchdog detected a storm here at %s (%lu in all)", TIME_TEXT(first_time),
               detections);
    warn_of_retries(fabric, first, warnings);
}

bool pause_results_warn(struct fabric *fabric, json_t *warnings)
{
    const struct blockage *blockage = &fabric->pauses->blockage;
    blockage_survey(fabric, fabric->course.time);
    for (uint32_t i = 0; i < blockage->deadlock_count; i++)
        warn_of_deadlock(fabric->scenario, &blockage->deadlocks[i], warnings);
    if (blockage->stalls_run && blockage->stormer != UINT32_MAX)
        warn_of_storm(fabric, warnings);
    warn_of_watchdogs(fabric, warnings);
    return blockage->stalls_run;
}

static json_t *build_deadlock(const struct scenario *scenario, const struct deadlock *deadlock)
{
    json_t *cycle = json_array();
    for (uint32_t i = 0; i < deadlock->length; i++)
        json_array_append_new(
            cycle, json_string(scenario_direction_name(scenario, deadlock->directions[i]).text));
    json_t *entry = json_pack("{sosisb}", "cycle", cycle, "priority", deadlock->priority,
                              "permanent", deadlock->is_for_good);
    set_count(entry, "times", deadlock->times);
    set_time(entry, "formed_ns", deadlock->formed);
    set_time(entry, "cleared_ns", deadlock->cleared);
    json_object_set_new(
        entry, "cleared_by",
        deadlock->watchdog_at == UINT32_MAX
            ? json_null()
            : json_string(scenario_direction_name(scenario, deadlock->watchdog_at).text));
    return entry;
}

static void set_counters(json_t *entry, const uint64_t counters[WATCHDOG_COUNTERS])
{
    for (int counter = 0; counter < WATCHDOG_COUNTERS; counter++)
        set_count(entry, counter_names[counter], counters[counter]);
}

static json_t *build_queue(const struct fabric *fabric, const struct switch_port *port,
                           unsigned priority)
{
    static const char *const actions[] = {
        [WATCHDOG_DROPS] = "drop", [WATCHDOG_FORWARDS] = "forward", [WATCHDOG_ALERTS] = "alert"};
    const struct storm_log *log = watchdog_of(port)->queues[priority].log;
    bool is_stormed = port->stormed & 1U << priority;
    json_t *entry = json_pack(
        "{sssissss}", "name", scenario_direction_name(fabric->scenario, port->port.direction).text,
        "priority", priority, "action", actions[port->settings->pfc.watchdog.action], "status",
        is_stormed ? "stormed" : "operational");
    set_count(entry, "storms_detected", log->detections);
    set_count(entry, "storms_restored", log->detections - is_stormed);
    set_counters(entry, log->counters);
    json_t *storms = json_array();
    for (size_t i = 0; i < MIN(log->detections, STORMS_KEPT); i++) {
        const struct storm_record *record = &log->storms[i];
        json_t *storm = json_object();
        set_time(storm, "detected_ns", record->detected);
        set_time(storm, "restored_ns",
                 record->restored <= fabric->course.time ? record->restored : NEVER);
        set_counters(storm, record->counters);
        json_array_append_new(storms, storm);
    }
    json_object_set_new(entry, "storms", storms);
    return entry;
}

void pause_results_add(json_t *result, const struct fabric *fabric)
{
    const struct blockage *blockage = &fabric->pauses->blockage;
    json_t *deadlocks = json_array();
    json_t *queues = json_array();
    for (uint32_t i = 0; i < blockage->deadlock_count; i++)
        json_array_append_new(deadlocks, build_deadlock(fabric->scenario, &blockage->deadlocks[i]));
    for (uint32_t direction = 0; direction < scenario_directions(fabric->scenario); direction++) {
        const struct switch_port *port = fabric_switch_port(fabric, direction);
        for (unsigned priority = 0; port && watchdog_of(port) && priority < PRIORITIES; priority++)
            if (watchdog_of(port)->queues[priority].log)
                json_array_append_new(queues, build_queue(fabric, port, priority));
    }
    json_object_set_new(result, "deadlocks", deadlocks);
    json_object_set_new(result, "watchdog", queues);
}
