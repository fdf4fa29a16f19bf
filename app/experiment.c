#include "experiment.h"

#include "core/warning.h"
#include "dpdk/live.h"
#include "experiment/announcement.h"
#include "experiment/files.h"
#include "fabric/agenda.h"
#include "fabric/awaited.h"
#include "host/cleaner.h"
#include "host/crew.h"
#include "host/plugin.h"
#include "host/progress.h"
#include "host/signals.h"
#include "host/simulate.h"
#include "input.h"
#include "review/design.h"
#include "short_memory.h"
#include "telemetry/expect.h"
#include "telemetry/result.h"

/* Everything that a run holds. All of it can be released at any stage. */
struct apparatus {
    const struct experiment *experiment;
    struct scenario *scenario; /* `own_scenario`, unless the ports keep it */
    struct scenario own_scenario;
    struct fabric fabric;
    json_t *warnings;
    struct run_files files;
    struct lab lab;
    struct live *live; /* once it has been bound */
};

static int check_virtual_time(const struct scenario *scenario, struct problem *problem)
{
    for (uint32_t i = 0; i < scenario->host_count; i++)
        if (attachment_is_live(scenario->hosts[i].attach.kind))
            return FAIL(problem,
                        "hosts.%s.attach: %s needs the wall clock; use `rocelab run`, "
                        "or `compare --live`",
                        scenario->hosts[i].name, scenario->hosts[i].attach.text);
    for (uint32_t i = 0; i < scenario->item_count; i++)
        if (scenario->items[i].kind == WORKLOAD_COMMAND)
            return FAIL(problem,
                        "workload.%u: a command needs the wall clock; use `rocelab run`, "
                        "or `compare --live`",
                        i);
    if (scenario->stop == NEVER && scenario->background.fan_in && !agenda_has_foreground(scenario))
        return FAIL(problem,
                    "background.fan_in: its senders never end; set `stop`, or add a workload");
    for (uint32_t i = 0; scenario->stop == NEVER && i < scenario->item_count; i++)
        if (scenario->items[i].kind == WORKLOAD_RAW && scenario->items[i].is_awaited &&
            raw_is_endless(&scenario->items[i].raw))
            return FAIL(problem,
                        "workload.%u: it would never end; give it `frames`, `bytes` or "
                        "`end`, or set `stop`",
                        i);
    return 0;
}

static uint32_t choose_workers(const struct apparatus *apparatus)
{
    const struct experiment *experiment = apparatus->experiment;
    uint32_t workers = agenda_why_one_shard(apparatus->scenario, experiment->live)
                           ? 1
                           : experiment->options->workers;
    return workers == 1 && experiment->instrument ? IN_STEP : workers;
}

/* In virtual time it is no warning, since the result is the same with any number of workers. */
static void mention_workers(const struct apparatus *apparatus)
{
    const struct experiment *experiment = apparatus->experiment;
    const char *why = agenda_why_one_shard(apparatus->scenario, experiment->live);
    uint32_t workers = experiment->options->workers;
    if (why && workers > 1 && experiment->live)
        warn_about(apparatus->warnings, "one_worker", "--workers", "this run has one, because %s",
                   why);
    else if (why && workers > 1)
        progress_say("--workers: this run has one, because %s", why);
    else if (!experiment->live && crew_count_cores() < workers)
        progress_say("--workers: " CROWDED_CREW, workers, crew_count_cores());
}

static int assemble(struct apparatus *apparatus, struct problem *problem)
{
    const struct experiment *experiment = apparatus->experiment;
    const struct options *options = experiment->options;
    apparatus->warnings = json_array();
    if (runtime_check_name(option_value(options, OPTION_NAME), problem))
        return -1;
    if (scenario_read(apparatus->scenario, experiment->document, &machine_loaders, problem) ||
        (!experiment->live && check_virtual_time(apparatus->scenario, problem)) ||
        fabric_build(&apparatus->fabric, apparatus->scenario, choose_workers(apparatus), problem))
        return FAIL_AT(problem, "%s", scenario_source(options));
    design_check(&apparatus->fabric, apparatus->warnings);
    return 0;
}

static int bind_ports(struct apparatus *apparatus, struct problem *problem)
{
    apparatus->live = apparatus->experiment->ports->live;
    live_expect(apparatus->live, &apparatus->fabric);
    return live_bind(apparatus->live, &apparatus->fabric, &apparatus->lab, problem);
}

static int open_attachments(struct apparatus *apparatus, struct problem *problem)
{
    const struct options *options = apparatus->experiment->options;
    struct fabric *fabric = &apparatus->fabric;
    if (run_files_open(&apparatus->files, apparatus->experiment, fabric, problem))
        return -1;
    struct instrument *instrument = apparatus->experiment->instrument;
    if (instrument && instrument->fit(instrument, fabric, problem))
        return -1;
    struct lab_options surroundings = {option_value(options, OPTION_NAME),
                                       has_option(options, OPTION_DETACH),
                                       options->program != NULL,
                                       apparatus->warnings,
                                       apparatus->scenario,
                                       &apparatus->files.outputs,
                                       &apparatus->files.capture};
    if (apparatus->experiment->live && (lab_open(&apparatus->lab, fabric, surroundings, problem) ||
                                        bind_ports(apparatus, problem)))
        return FAIL_AT(problem, "%s", scenario_source(options));
    if (apparatus->experiment->live && has_option(options, OPTION_METRICS) &&
        lab_serve_metrics(&apparatus->lab, option_value(options, OPTION_METRICS), problem))
        return FAIL_AT(problem, "--metrics");
    return 0;
}

static void dismantle(struct apparatus *apparatus, const json_t *result)
{
    run_files_release(&apparatus->files);
    lab_close(&apparatus->lab, result);
    if (apparatus->live)
        live_unbind(apparatus->live);
    fabric_release(&apparatus->fabric);
    scenario_release(&apparatus->own_scenario);
    json_decref(apparatus->warnings);
}

static enum row_form form_of_rows(const struct apparatus *apparatus)
{
    const struct experiment *experiment = apparatus->experiment;
    if (!experiment->is_only_printed || apparatus->files.is_recorded ||
        apparatus->scenario->expect.list)
        return ROWS_WHOLE;
    return has_option(experiment->options, OPTION_JSON) ? ROWS_FOR_JSON : ROWS_FOR_SUMMARY;
}

static json_t *run_in_virtual_time(struct apparatus *apparatus, struct problem *problem)
{
    mention_workers(apparatus);
    run_files_start(&apparatus->files);
    if (simulate(&apparatus->fabric, !apparatus->experiment->is_quiet, problem))
        return NULL;
    struct drops drops = result_drops(&apparatus->fabric);
    if (!run_files_close(&apparatus->files, apparatus->warnings) || drops_outside(&drops))
        apparatus->fabric.course.status = RUN_FAILED;
    json_t *result =
        result_build_as(&apparatus->fabric, apparatus->warnings, form_of_rows(apparatus));
    struct instrument *instrument = apparatus->experiment->instrument;
    if (instrument)
        instrument->read(instrument, &apparatus->fabric, result);
    expect_judge(apparatus->scenario, result);
    return result;
}

static bool workload_was_cut_short(struct fabric *fabric)
{
    for (uint32_t i = 0; i < fabric->scenario->raw_flow_count; i++) {
        const struct flow_spec *spec = &fabric->scenario->raw_flows[i];
        if (!fabric->raw_flows[i].finished && !raw_is_endless(&spec->item->raw) &&
            spec->item->is_awaited && agenda_state_of_flow(fabric, spec) != ITEM_SKIPPED)
            return true;
    }
    return !awaited_flows_have_ended(fabric);
}

/* The first of the program and `stop` ends the run, whatever that leaves undone. */
static void end_program(struct apparatus *apparatus, struct program *program)
{
    struct fabric *fabric = &apparatus->fabric;
    if (program_is_running(program) && fabric->course.time >= apparatus->scenario->stop)
        warn_about(apparatus->warnings, "program_cut_short", "stop",
                   "%s was still running and has been ended; raise it or leave it out",
                   program->arguments[0]);
    if (fabric->course.status == RUN_COMPLETE && workload_was_cut_short(fabric))
        warn_about(apparatus->warnings, "workload_cut_short", "workload",
                   "%s ended before it had all been sent; keep the program running for longer",
                   program->arguments[0]);
    program_stop(program, lab_linger, &apparatus->lab);
}

static json_t *run_live(struct apparatus *apparatus, struct program *program,
                        struct problem *problem)
{
    mention_workers(apparatus);
    live_begin(apparatus->live, apparatus->warnings);
    if (announce_run(apparatus->experiment, &apparatus->lab, problem) ||
        (program && program_start(program, problem)))
        return NULL;
    run_files_start(&apparatus->files);
    live_run(apparatus->live, program);
    if (program)
        end_program(apparatus, program);
    lab_stop(&apparatus->lab);

    bool failed = !run_files_close(&apparatus->files, apparatus->warnings);
    design_check_in_hindsight(&apparatus->fabric, apparatus->warnings);
    json_t *result = result_build(&apparatus->fabric, apparatus->warnings);
    live_report(apparatus->live, result);
    failed |= lab_report(&apparatus->lab, result);
    if (program) {
        json_object_set_new(result, "program", program_report(program));
        failed |= program->exit_status && apparatus->fabric.course.status == RUN_COMPLETE;
    }
    if (has_option(apparatus->experiment->options, OPTION_STRICT))
        failed |= !json_is_true(json_object_get(json_object_get(result, "fidelity"), "faithful"));
    if (failed && result_succeeded(result)) /* a stall says why it failed */
        result_set_status(result, RUN_FAILED);
    struct instrument *instrument = apparatus->experiment->instrument;
    if (instrument)
        instrument->read(instrument, &apparatus->fabric, result);
    expect_judge(apparatus->scenario, result);
    return result;
}

int kept_ports_create(struct kept_ports *ports, struct problem *problem)
{
    *ports = (struct kept_ports){.live = live_create()};
    return ports->live ? 0 : FAIL_NO_MEMORY(problem);
}

void kept_ports_close(struct kept_ports *ports)
{
    live_close(ports->live);
    cleaner_dismiss();
    scenario_release(&ports->first);
}

static void tell_facts(const struct scenario *scenario, json_t *facts)
{
    json_t *inputs = json_array();
    for (uint32_t i = 0; i < scenario->item_count; i++)
        if (scenario->items[i].poisson.file)
            json_array_append_new(inputs, json_text(scenario->items[i].poisson.file));
    const char *plugin = NULL;
    for (const struct host_spec *host = scenario->hosts;
         host < scenario->hosts + scenario->host_count; host++) {
        if (host->attach.target)
            json_array_append_new(inputs, json_text(host->attach.target));
        if (host->nic.plugin.path && host->nic.plugin.path != plugin)
            json_array_append_new(inputs, json_text(plugin = host->nic.plugin.path));
    }
    json_object_set_new(facts, "seed", json_integer(scenario->seed));
    json_object_set_new(facts, "inputs", inputs);
}

json_t *experiment_check(const struct experiment *experiment, struct problem *problem)
{
    struct apparatus apparatus = {experiment, &apparatus.own_scenario};
    json_t *warnings = assemble(&apparatus, problem) ? NULL : json_incref(apparatus.warnings);
    if (warnings && experiment->ports)
        live_expect(experiment->ports->live, &apparatus.fabric);
    if (warnings && experiment->facts)
        tell_facts(apparatus.scenario, experiment->facts);
    if (warnings && experiment->lossy_part)
        *experiment->lossy_part = design_lossy_part(apparatus.scenario);
    dismantle(&apparatus, NULL);
    return warnings;
}

static void write_report(struct report_file *file, json_t *result, json_t *recording)
{
    json_t *alone = json_pack("{s[{sO}]}", "variants", "result", result);
    json_object_set(result, RECORDING_KEY, recording);
    if (!report_file_write(file, alone, json_object_get(result, "warnings")) &&
        result_succeeded(result))
        result_set_status(result, RUN_FAILED);
    report_remove_recordings(alone);
    json_decref(alone);
}

static json_t *run_apparatus(const struct experiment *experiment, struct problem *problem)
{
    const struct options *options = experiment->options;
    struct kept_ports *ports = experiment->ports;
    struct apparatus apparatus = {experiment, &apparatus.own_scenario};
    if (ports && !ports->runs++)
        apparatus.scenario = &ports->first;
    struct program program;
    json_t *result = NULL;
    program_prepare(&program, options->program, experiment->variant_name,
                    has_option(options, OPTION_JSON) || has_option(options, OPTION_CSV));
    signals_catch();
    if ((!experiment->live || cleaner_start(problem) == 0) && assemble(&apparatus, problem) == 0 &&
        open_attachments(&apparatus, problem) == 0)
        result = experiment->live
                     ? run_live(&apparatus, options->program ? &program : NULL, problem)
                     : run_in_virtual_time(&apparatus, problem);
    json_t *recording = result && apparatus.files.is_recorded
                            ? recording_build(&apparatus.files.recorder, result)
                            : NULL;
    short_memory_judge(result);
    /* `ctl stop` is given the result as the fabric goes: by then the page is to be there. */
    if (result && experiment->report)
        write_report(experiment->report, result, recording);
    dismantle(&apparatus, result);
    if (experiment->records)
        json_object_set(result, RECORDING_KEY, recording);
    json_decref(recording);
    return result;
}

json_t *experiment_run(const struct experiment *experiment, struct problem *problem)
{
    if (!experiment->live || experiment->ports)
        return run_apparatus(experiment, problem);
    struct kept_ports ports;
    struct experiment alone = *experiment;
    alone.ports = &ports;
    json_t *result = kept_ports_create(&ports, problem) ? NULL : run_apparatus(&alone, problem);
    kept_ports_close(&ports);
    return result;
}
