#include "experiment/files.h"

#include <unistd.h>

#include "host/heap_bytes.h"
#include "input.h"

static void protect_inputs(struct outputs *outputs, const struct options *options,
                           const struct scenario *scenario)
{
    if (options->operand)
        outputs_protect(outputs, options->operand);
    if (has_option(options, OPTION_RESUME))
        outputs_protect(outputs, option_value(options, OPTION_RESUME));
    for (uint32_t i = 0; i < scenario->item_count; i++)
        if (scenario->items[i].poisson.file)
            outputs_protect(outputs, scenario->items[i].poisson.file);
}

static struct output *open_capture_file(struct outputs *outputs,
                                        const struct experiment *experiment,
                                        struct problem *problem)
{
    const struct options *options = experiment->options;
    const char *path = option_value(options, OPTION_CAPTURE);
    if (strcmp(path, "-") != 0 || !experiment->is_only_printed ||
        has_option(options, OPTION_JSON) || has_option(options, OPTION_DETACH))
        return outputs_open_capture(outputs, path, problem);
    if (!isatty(STDOUT_FILENO))
        return outputs_take_standard_output(outputs, problem);
    problem_describe(problem, "standard output is a terminal; name a file instead of -, or pipe it "
                              "into a reader such as `tshark -r -`");
    return NULL;
}

static int open_capture(struct run_files *files, const struct experiment *experiment,
                        struct fabric *fabric, struct problem *problem)
{
    const struct options *options = experiment->options;
    const struct word_list *links = &options->given[OPTION_CAPTURE_LINK];
    struct capture_plan plan = {links->words, links->count,
                                option_value(options, OPTION_CAPTURE_FILTER)};
    if (option_count(options, OPTION_CAPTURE_RING, LARGEST_CAPTURE_RING, &plan.ring, problem) ||
        capture_prepare(&files->capture, fabric, &plan, problem))
        return -1;
    struct output *file = open_capture_file(&files->outputs, experiment, problem);
    /* A file gets every frame, even if that makes the run late. A pipe waits on somebody else. */
    if (!file ||
        capture_use_file(&files->capture, file, experiment->live && !file->draft.is_plain, problem))
        return FAIL_AT(problem, "--capture");
    return 0;
}

static int open_recorder(struct run_files *files, const struct experiment *experiment,
                         struct fabric *fabric, struct problem *problem)
{
    const char *path = experiment->options->report;
    if (path && outputs_check_unused(&files->outputs, path, problem))
        return -1;
    if (path)
        outputs_protect(&files->outputs, path);
    files->is_recorded = experiment->records || experiment->report;
    if (files->is_recorded && !recorder_init(&files->recorder, fabric, experiment->live))
        return FAIL_NO_MEMORY(problem);
    return 0;
}

int run_files_open(struct run_files *files, const struct experiment *experiment,
                   struct fabric *fabric, struct problem *problem)
{
    const struct options *options = experiment->options;
    struct outputs *outputs = &files->outputs;
    *outputs = (struct outputs){experiment->variant, experiment->live};
    protect_inputs(outputs, options, fabric->scenario);
    fabric_use_store(fabric, &heap_bytes);
    if (pcap_hosts_open(&files->pcap_hosts, fabric, outputs, problem))
        return FAIL_AT(problem, "%s", scenario_source(options));
    if (has_option(options, OPTION_CAPTURE) && open_capture(files, experiment, fabric, problem))
        return -1;
    if (has_option(options, OPTION_HPCC) &&
        hpcc_files_open(&files->hpcc, fabric, option_value(options, OPTION_HPCC), outputs, problem))
        return FAIL_AT(problem, "--hpcc");
    if (has_option(options, OPTION_SERIES) &&
        series_files_open(&files->series, fabric, option_value(options, OPTION_SERIES), outputs,
                          problem))
        return FAIL_AT(problem, "--series");
    return open_recorder(files, experiment, fabric, problem) ? FAIL_AT(problem, "--report") : 0;
}

void run_files_start(struct run_files *files)
{
    outputs_begin(&files->outputs);
    pcap_hosts_start(&files->pcap_hosts);
    if (files->capture.fabric)
        capture_start(&files->capture);
    series_files_start(&files->series);
    if (files->is_recorded)
        probe_start(&files->recorder.probe);
}

bool run_files_close(struct run_files *files, json_t *warnings)
{
    probe_finish(&files->recorder.probe);
    bool written = pcap_hosts_close(&files->pcap_hosts, warnings);
    written &= series_files_close(&files->series, warnings);
    written &= hpcc_files_close(&files->hpcc, warnings);
    capture_stop(&files->capture);
    return capture_close(&files->capture, warnings) && written;
}

void run_files_release(struct run_files *files)
{
    outputs_abandon(&files->outputs);
    run_files_close(files, NULL);
    outputs_release(&files->outputs);
    recorder_release(&files->recorder);
}
