#include "review/job_checks.h"

#include "core/warning.h"
#include "job/spec.h"

static void check_parallelism(const struct parallelism *kind, const char *key, const char *place,
                              json_t *warnings)
{
    if (kind->bytes && kind->size == 1)
        warn_about(
            warnings, "parallelism_of_one", place_of_key(place, key).text,
            "its `size` is 1, so its `bytes` are never sent; raise that, or leave these out");
}

static void check_job(const struct workload_item *item, const char *place, json_t *warnings)
{
    const struct training_settings *training = &item->job.training;
    check_parallelism(&training->tp, "tp", place, warnings);
    check_parallelism(&training->cp, "cp", place, warnings);
    check_parallelism(&training->ep, "ep", place, warnings);
    check_parallelism(&training->pp, "pp", place, warnings);
    if (item->job_spec->rank_count > 1 && !item->job_spec->plan_count)
        warn_about(warnings, "job_sends_nothing", place,
                   "its ranks only compute; give dp.bytes, or the `bytes` of another parallelism");
    if (training->checkpoint.bytes && training->checkpoint.every > training->steps &&
        training->checkpoint.every <= training->run_steps)
        warn_about(warnings, "no_checkpoint_modelled", place_of_key(place, "checkpoint").text,
                   "none falls within its %ld steps, so the cost of the run leaves them out; raise "
                   "`steps` to %ld",
                   training->steps, training->checkpoint.every);
}

void job_checks_warn(const struct scenario *scenario, json_t *warnings)
{
    for (uint32_t i = 0; i < scenario->item_count; i++)
        if (scenario->items[i].kind == WORKLOAD_TRAINING)
            check_job(&scenario->items[i], place_of_item("workload", i).text, warnings);
}
