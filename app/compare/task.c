#include "compare/task.h"

#include <string.h>

#include "core/warning.h"
#include "host/isolate.h"
#include "host/signals.h"

json_t *task_make(const struct plan *plan, size_t place)
{
    const struct study *study = &plan->study;
    size_t variant = study_variant_at(study, place);
    size_t round = study_round_at(study, place);
    return json_pack("{sIsssIsosOsb}", "place", (json_int_t)place, "name",
                     study_name(study, variant), "seed", study_seed(study, variant, round),
                     "scenario", plan_scenario(plan, place), "chosen", study->chosen, "is_first",
                     round == 0);
}

static json_t *run_here(const void *experiment, struct problem *problem)
{
    return experiment_run(experiment, problem);
}

/* A live run's program gets the Ctrl-C too, and may then seem to have ended by itself. */
static bool was_interrupted(const struct experiment *experiment, const json_t *result)
{
    return signals_ask_to_stop() &&
           (experiment->live || strcmp(text_at(result, "status"), "stopped") == 0);
}

json_t *task_perform(const json_t *task, const void *base)
{
    struct experiment experiment = *(const struct experiment *)base;
    struct problem problem = {""};
    bool is_first = json_is_true(json_object_get(task, "is_first"));
    experiment.document = json_object_get(task, "scenario");
    experiment.variant = (unsigned)number_at(task, "place") + 1;
    experiment.variant_name = text_at(task, "name");
    experiment.records = is_first && experiment.options->report;
    json_t *result = experiment.live && !experiment.ports ? isolate(run_here, &experiment, &problem)
                                                          : experiment_run(&experiment, &problem);
    if (!result) {
        if (!is_first)
            problem_prefix(&problem, "seed %lld",
                           json_integer_value(json_object_get(task, "seed")));
        problem_prefix(&problem, "with %s", experiment.variant_name);
        return json_pack("{so}", "problem", json_text(problem.text));
    }
    json_t *record = record_make(result, json_object_get(task, "chosen"), is_first,
                                 was_interrupted(&experiment, result));
    json_decref(result);
    return json_pack("{sOso}", "place", json_object_get(task, "place"), "record", record);
}
