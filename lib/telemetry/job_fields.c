#include "telemetry/job_fields.h"

#include "core/text.h"
#include "core/warning.h"
#include "fabric/job_accounts.h"
#include "telemetry/fields.h"
#include "telemetry/flow_results.h"
#include "telemetry/result.h"

static const char *const hindrance_names[] = {[HINDRANCE_BUSY] = "busy",
                                              [HINDRANCE_PAUSED] = "paused",
                                              [HINDRANCE_LOSSY] = "lossy",
                                              [HINDRANCE_DOWN] = "down"};

json_t *job_fields_begin(const struct fabric *fabric, const struct workload_item *item)
{
    json_t *entry = json_object();
    set_count(entry, "item", (uint64_t)(item - fabric->scenario->items));
    if (item->name)
        json_object_set_new(entry, "name", json_text(item->name));
    return entry;
}

static enum run_status status_of(const struct fabric *fabric, const struct workload_item *item)
{
    const struct job *job = jobs_find(fabric, item);
    if (job->ended != NEVER)
        return job->has_failed ? RUN_FAILED : RUN_COMPLETE;
    return fabric->course.status == RUN_STALLED && item->is_awaited && job->phase ? RUN_STALLED
                                                                                  : RUN_STOPPED;
}

static struct phrase in_words(const struct scenario *scenario, const struct job *job,
                              const struct bottleneck *found)
{
    struct phrase words = {"other ranks"};
    if (job->groups.count)
        APPEND(words.text, ", or for a link of its reduction's tree");
    if (found->connection)
        snprintf(words.text, sizeof(words.text), "%s's messages to %s, where %s was %s",
                 scenario->hosts[found->connection->from].name,
                 scenario->hosts[found->connection->to].name,
                 scenario_direction_name(scenario, found->direction).text,
                 hindrance_names[found->hindrance]);
    return words;
}

static struct phrase what_it_waits_for(const struct fabric *fabric, const struct job *job)
{
    if (!job->phase)
        return job->aborts.count ? (struct phrase){"its restart"} : (struct phrase){"its start"};
    if (!job_has_message_under_way(job))
        return (struct phrase){"its ranks to compute"};
    struct bottleneck found = job_accounts_peek(job, fabric->course.time);
    return in_words(fabric->scenario, job, &found);
}

void job_fields_set_status(json_t *entry, const struct fabric *fabric,
                           const struct workload_item *item)
{
    const struct job *job = jobs_find(fabric, item);
    if (job->start == NEVER) {
        flow_results_explain_hold(entry, fabric, item);
        return;
    }
    result_set_status(entry, status_of(fabric, item));
    if (job->ended == NEVER)
        json_object_set_new(entry, "waiting_for", json_string(what_it_waits_for(fabric, job).text));
    else if (job->error != WORK_OK)
        json_object_set_new(entry, "error", json_string(work_status_name(job->error)));
}

static double share(double part, double whole)
{
    return whole > 0 ? part / whole : NAN;
}

void job_fields_set_traffic(json_t *entry, const struct fabric *fabric, const struct job_spec *spec,
                            const struct job_traffic *traffic, int64_t times, picos time)
{
    const struct scenario *scenario = fabric->scenario;
    double capacity = 0;
    for (uint32_t i = 0; i < spec->rank_count; i++)
        capacity += (double)scenario->cables[scenario->hosts[spec->hosts[i]].cable].rate;
    double network = (double)traffic->network;
    double repeats = times ? (double)times : NAN;
    set_rounded(entry, "sent_bytes", (network + (double)traffic->scale_up) / repeats);
    set_rounded(entry, "most_sent_bytes", (double)traffic->most_sent / repeats);
    set_rounded(entry, "network_bytes", network / repeats);
    set_rounded(entry, "scale_up_bytes", (double)traffic->scale_up / repeats);
    set_ratio(entry, "within_leaf", share((double)traffic->within_leaf, network));
    set_rounded(entry, "link_rate_bps", capacity / spec->rank_count);
    set_rounded(entry, "payload_bps", rate_of_bytes(network, time) / spec->rank_count);
    set_ratio(entry, "efficiency", share(network, (double)traffic->wire));
    set_ratio(entry, "link_use", rate_of_bytes((double)traffic->wire, time) / capacity);
}

void job_fields_set_rank(json_t *entry, const struct fabric *fabric, const struct job_spec *spec,
                         uint32_t rank)
{
    set_count(entry, "rank", rank);
    json_object_set_new(entry, "host",
                        json_string(fabric->scenario->hosts[spec->hosts[rank]].name));
}

void job_fields_set_bottleneck(json_t *entry, const struct fabric *fabric,
                               const struct bottleneck *bottleneck)
{
    const struct scenario *scenario = fabric->scenario;
    const struct flow_spec *connection = bottleneck->connection;
    json_object_update_new(
        entry, connection ? json_pack("{ssssssss}", "from", scenario->hosts[connection->from].name,
                                      "to", scenario->hosts[connection->to].name, "link",
                                      scenario_direction_name(scenario, bottleneck->direction).text,
                                      "link_was", hindrance_names[bottleneck->hindrance])
                          : json_pack("{snsnsnsn}", "from", "to", "link", "link_was"));
}

static void warn_of_abort(const struct fabric *fabric, const struct workload_item *item,
                          const char *place, json_t *warnings)
{
    const struct job *job = jobs_find(fabric, item);
    const struct job_abort *last =
        (const struct job_abort *)job->aborts.items + job->aborts.count - 1;
    struct phrase cause = {""};
    if (last->error == WORK_OK)
        APPEND(cause.text, "rank %u's watchdog ran out after %s", last->rank,
               TIME_TEXT(job->spec->watchdog));
    else
        APPEND(cause.text, "a connection failed with %s", work_status_name(last->error));
    APPEND(cause.text, ", as it waited for %.200s",
           in_words(fabric->scenario, job, &last->bottleneck).text);
    if (!job->has_failed) {
        warn_about(
            warnings, "job_restarted", place,
            "it was aborted at %s, when %s. It began again with step %u after %s (restart %zu)",
            TIME_TEXT(last->time), cause.text, last->resumed_step,
            TIME_TEXT(job->spec->restart_delay), job->aborts.count);
        return;
    }
    if (job->aborts.count > 1)
        APPEND(cause.text, ". It had restarted %zu time(s), each after %s", job->aborts.count - 1,
               TIME_TEXT(job->spec->restart_delay));
    warn_about(warnings, "job_failed", place, "it was aborted at %s, when %s; %s%s",
               TIME_TEXT(last->time), cause.text,
               last->error == WORK_OK                 ? "raise its `watchdog`"
               : last->error != WORK_RETRIES_EXCEEDED ? "make it smaller"
               : job->groups.count
                   ? "mend the link, or raise nic.retries or nic.timeout to outlast its fault"
                   : "raise nic.retries or nic.timeout",
               item->kind == WORKLOAD_TRAINING ? ", or allow more `restarts`" : "");
}

bool job_fields_warn(const struct fabric *fabric, json_t *warnings)
{
    bool has_failure = false;
    for (uint32_t i = 0; i < fabric->scenario->item_count; i++) {
        const struct workload_item *item = &fabric->scenario->items[i];
        const struct job *job = jobs_find(fabric, item);
        if (!job)
            continue;
        struct place place = place_of_item("workload", i);
        has_failure |= job->has_failed;
        if (job->aborts.count)
            warn_of_abort(fabric, item, place.text, warnings);
        if (status_of(fabric, item) == RUN_STALLED)
            warn_about(warnings, "job_stalled", place.text, "it waits for %s",
                       what_it_waits_for(fabric, job).text);
    }
    return has_failure;
}
