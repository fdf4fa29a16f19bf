#include "telemetry/fields.h"
#include "telemetry/flow_results.h"
#include "telemetry/job_fields.h"
#include "telemetry/job_results.h"
#include "telemetry/job_summary.h"
#include "telemetry/percentiles.h"

#define HOUR (3600.0 * (double)SECOND)

/* Times are in picoseconds. */
struct sums {
    /* Of the steps that ended, from `measure_from` on. */
    uint32_t measured;
    double time, compute, free_time, collectives;
    struct job_traffic traffic;

    /* Of the whole job. */
    uint32_t kept, lost;
    double kept_time, kept_compute, checkpoint_time;
    int64_t storage_bytes;
};

static void add_step(struct sums *sums, const struct phase_record *record)
{
    const struct job_traffic *traffic = &record->traffic;
    sums->measured++;
    sums->time += (double)record->time;
    sums->compute += record->compute;
    sums->free_time += (double)record->free_time;
    sums->collectives += (double)record->phase->scripts->collectives;
    sums->traffic.network += traffic->network;
    sums->traffic.scale_up += traffic->scale_up;
    sums->traffic.within_leaf += traffic->within_leaf;
    sums->traffic.wire += traffic->wire;
    sums->traffic.most_sent += traffic->most_sent;
}

/* `step_times` gets those of the measured steps, in nanoseconds. */
static struct sums add_up(const struct job *job, picos measured_from, double *step_times)
{
    const struct phase_record *records = job->records.items;
    struct sums sums = {0};
    for (size_t i = 0; i < job->records.count; i++) {
        const struct phase_record *record = &records[i];
        sums.storage_bytes += record->traffic.storage;
        if (record->phase->kind == PHASE_CHECKPOINT)
            sums.checkpoint_time += (double)record->time;
        if (record->phase->kind != PHASE_STEP)
            continue;
        sums.lost += record->is_lost;
        if (!record->is_lost) {
            sums.kept++;
            sums.kept_time += (double)record->time;
            sums.kept_compute += record->compute;
        }
        if (record->start >= measured_from) {
            step_times[sums.measured] = (double)record->time / NANOSECOND;
            add_step(&sums, record);
        }
    }
    return sums;
}

static double per(double amount, double count)
{
    return count > 0 ? amount / count : NAN;
}

static void set_money(json_t *entry, const char *key, double amount)
{
    double scale = amount < 0.01 ? 1e10 : 1e6;
    json_object_set_new(entry, key,
                        isnan(amount) ? json_null() : json_real(round(amount * scale) / scale));
}

static void set_yields(json_t *entry, const struct workload_item *item, const struct sums *sums,
                       double elapsed)
{
    const struct training_settings *training = &item->job.training;
    double gpus = item->job_spec->rank_count;
    double price = training->price > 0 ? training->price * gpus / HOUR : NAN;
    double peak = training->peak_flops * gpus / (double)SECOND;
    double run = per((double)training->run_steps, sums->kept);
    set_ratio(entry, "mfu", per(training->flops * sums->measured, peak * sums->time));
    set_ratio(entry, "goodput", per(sums->kept_time, elapsed));
    set_count(entry, "run_steps", (uint64_t)training->run_steps);
    set_money(entry, "idle_cost_per_step", price * per(sums->time - sums->compute, sums->measured));
    set_money(entry, "exposed_cost_per_step",
              price * per(sums->time - sums->free_time, sums->measured));
    set_money(entry, "idle_cost_per_run", price * (elapsed - sums->kept_compute) * run);
}

static json_t *build_barriers(const struct fabric *fabric, const struct job *job,
                              enum row_form form)
{
    const struct phase_record *records = job->records.items;
    struct shortlist slowest = {job_summary_slowest_first};
    json_t *barriers = json_array();
    for (size_t i = 0; i < job->records.count; i++) {
        const struct phase_record *record = &records[i];
        if (record->phase->kind != PHASE_STEP)
            continue;
        json_t *entry = json_object();
        set_count(entry, "step", record->phase->step);
        set_time(entry, "start_ns", record->start);
        set_time(entry, "time_ns", record->time);
        set_time(entry, "exposed_communication_ns", record->time - record->free_time);
        job_fields_set_rank(entry, fabric, job->spec, record->last_rank);
        job_fields_set_bottleneck(entry, fabric, &record->bottleneck);
        if (job->spec->jitter > 0)
            set_count(entry, "straggler", record->straggler);
        if (record->is_lost)
            json_object_set_new(entry, "lost", json_true());
        if (form == ROWS_FOR_SUMMARY && !shortlist_offer(&slowest, entry)) {
            json_decref(entry);
            entry = json_null();
        }
        rows_append(barriers, entry, form);
    }
    return barriers;
}

static json_t *build_aborts(const struct fabric *fabric, const struct job *job)
{
    const struct job_abort *aborts = job->aborts.items;
    json_t *entries = json_array();
    for (size_t i = 0; i < job->aborts.count; i++) {
        const struct job_abort *each = &aborts[i];
        json_t *entry = json_pack(
            "{ss}", "cause", each->error == WORK_OK ? "watchdog" : work_status_name(each->error));
        set_time(entry, "time_ns", each->time);
        set_count(entry, "step", each->step);
        set_rounded(entry, "resumed_step", each->resumed_step ? (double)each->resumed_step : NAN);
        if (each->error == WORK_OK)
            job_fields_set_rank(entry, fabric, job->spec, each->rank);
        job_fields_set_bottleneck(entry, fabric, &each->bottleneck);
        json_array_append_new(entries, entry);
    }
    return entries;
}

/* A step that the run's end cut short counts only as far as it had outlasted the others. */
static double time_to_judge(const struct fabric *fabric, const struct job *job,
                            const struct sums *sums)
{
    double elapsed = (double)(MIN(job->ended, fabric->course.time) - job->start);
    if (!job->phase || job->phase->kind != PHASE_STEP || !sums->kept)
        return elapsed;
    return elapsed -
           MIN((double)(fabric->course.time - job->phase_start), sums->kept_time / sums->kept);
}

static json_t *job_entry(const struct fabric *fabric, const struct workload_item *item,
                         enum row_form form)
{
    const struct job *job = jobs_find(fabric, item);
    const struct training_settings *training = &item->job.training;
    double *step_times = calloc(job->records.count + 1, sizeof(double));
    if (!step_times)
        return NULL;
    struct sums sums = add_up(job, measured_from(fabric), step_times);
    double nanoseconds = (double)NANOSECOND * sums.measured;
    json_t *entry = job_fields_begin(fabric, item);
    job_fields_set_status(entry, fabric, item);
    set_count(entry, "gpus", job->spec->rank_count);
    json_object_set_new(
        entry, "parallelism",
        json_pack("{sIsIsIsIsIsI}", "tp", (json_int_t)training->tp.size, "cp",
                  (json_int_t)training->cp.size, "ep", (json_int_t)training->ep.size, "pp",
                  (json_int_t)training->pp.size, "dp", (json_int_t)training->dp.size, "sites",
                  (json_int_t)training->cross_site.sites));
    set_count(entry, "steps", sums.kept);
    set_count(entry, "lost_steps", sums.lost);
    set_time(entry, "start_ns", job->start);
    set_time(entry, "completion_ns", job_completion_time(job));
    json_object_set_new(entry, "step_ns",
                        percentiles(step_times, sums.measured, sums.measured, set_rounded));
    free(step_times);
    set_rounded(entry, "compute_ns", per(sums.compute, nanoseconds));
    set_rounded(entry, "bubble_ns", per(sums.free_time - sums.compute, nanoseconds));
    set_rounded(entry, "exposed_communication_ns", per(sums.time - sums.free_time, nanoseconds));
    set_rounded(entry, "collectives_per_step", per(sums.collectives, sums.measured));
    job_fields_set_traffic(entry, fabric, job->spec, &sums.traffic, sums.measured,
                           (picos)sums.time);
    set_count(entry, "storage_bytes", (uint64_t)sums.storage_bytes);
    set_rounded(entry, "checkpoint_ns", sums.checkpoint_time / NANOSECOND);
    set_yields(entry, item, &sums, time_to_judge(fabric, job, &sums));
    json_object_set_new(entry, "barriers", build_barriers(fabric, job, form));
    json_object_set_new(entry, "aborts", build_aborts(fabric, job));
    return entry;
}

json_t *training_results(const struct fabric *fabric, enum row_form form)
{
    json_t *entries = json_array();
    for (uint32_t i = 0; i < fabric->scenario->item_count; i++)
        if (fabric->scenario->items[i].kind == WORKLOAD_TRAINING)
            json_array_append_new(entries, job_entry(fabric, &fabric->scenario->items[i], form));
    return entries;
}
