#include "ctl_requests.h"

#include <string.h>
#include <unistd.h>

#include "core/warning.h"
#include "host/capture.h"
#include "input.h"
#include "scenario/document.h"
#include "telemetry/cells.h"
#include "telemetry/controller_results.h"
#include "telemetry/live_view.h"
#include "telemetry/summary.h"

/* {path: value} from the operands and from --set. NULL on failure. */
static json_t *gather_changes(const struct options *options, const char *example,
                              struct problem *problem)
{
    const struct word_list *lists[] = {&options->further, &options->given[OPTION_SET]};
    json_t *changes = json_object();
    int status = 0;
    for (size_t list = 0; list < COUNT_OF(lists); list++)
        for (size_t i = 0; status == 0 && i < lists[list]->count; i++)
            status = input_add_change(changes, lists[list]->words[i], strlen(lists[list]->words[i]),
                                      problem);
    if (status == 0 && !json_object_size(changes))
        status = FAIL(problem, "ctl %s needs KEY=VALUE, or --set KEY=VALUE, as in %s",
                      options->operand, example);
    if (status == 0)
        return changes;
    json_decref(changes);
    return NULL;
}

static int fill_object(const struct options *options, json_t *request, const char *key,
                       const char *example, struct problem *problem)
{
    json_t *changes = gather_changes(options, example, problem);
    json_object_set_new(request, key, json_object());
    int status = changes ? input_apply(json_object_get(request, key), changes, problem) : -1;
    json_decref(changes);
    return status;
}

static int fill_act(const struct options *options, json_t *request, struct problem *problem)
{
    return fill_object(options, request, "do", "action=quarantine host=h3", problem);
}

static int fill_fault(const struct options *options, json_t *request, struct problem *problem)
{
    return fill_object(options, request, "fault", "'link=h1->s0' loss=1%", problem);
}

static int fill_set(const struct options *options, json_t *request, struct problem *problem)
{
    return json_object_set_new(request, "set",
                               gather_changes(options, "switch.pfc.enabled=false", problem));
}

static int fill_clear(const struct options *options, json_t *request, struct problem *problem)
{
    const struct word_list *numbers = &options->further;
    if (numbers->count > 1 ||
        (numbers->count &&
         json_object_set_new(request, "fault",
                             document_value(numbers->words[0], strlen(numbers->words[0])))))
        return FAIL(problem, "ctl clear takes one fault's number, or none for all that were added");
    return 0;
}

/* The fabric may have another working folder. */
static json_t *full_path(const char *path, struct problem *problem)
{
    char *folder = *path == '/' ? NULL : get_current_dir_name();
    json_t *full = *path == '/' ? json_string(path)
                   : folder     ? json_sprintf("%s/%s", folder, path)
                                : NULL;
    if (!full)
        problem_describe(problem, "cannot name %s to the fabric; give its whole path, in UTF-8",
                         path);
    free(folder);
    return full;
}

static int fill_capture(const struct options *options, json_t *request, struct problem *problem)
{
    const struct word_list *links = &options->given[OPTION_CAPTURE_LINK];
    const char *filter = option_value(options, OPTION_CAPTURE_FILTER);
    long ring = 0;
    if (options->further.count != 1)
        return FAIL(problem, "ctl capture takes one FILE; see `rocelab ctl --help`");
    if (strcmp(options->further.words[0], "-") == 0)
        return FAIL(problem, "the fabric cannot write to this standard output; name a FIFO");
    if (option_count(options, OPTION_CAPTURE_RING, LARGEST_CAPTURE_RING, &ring, problem) ||
        json_object_set_new(request, "file", full_path(options->further.words[0], problem)))
        return -1;
    /* Tried here first, since a name in it would have the worker wait for a name server. */
    struct frame_filter trial = {0};
    int status = filter ? frame_filter_compile(&trial, filter, problem) : 0;
    frame_filter_release(&trial);
    if (status)
        return FAIL_AT(problem, "--capture-filter");
    json_t *names = json_array();
    for (size_t i = 0; i < links->count; i++)
        json_array_append_new(names, json_text(links->words[i]));
    json_object_set_new(request, "links", names);
    if (filter)
        json_object_set_new(request, "filter", json_text(filter));
    if (ring)
        json_object_set_new(request, "ring", json_integer(ring));
    return 0;
}

static void print_status(FILE *out, const json_t *status)
{
    const json_t *hosts = json_object_get(status, "hosts");
    const char *const *keys =
        PATH("address", "namespace", "interface", "device", "opened", "queue_pairs");
    fprintf(out, "fabric %s, process %.0f: %s of model time, at dilation %g\n",
            text_at(status, "name"), number_at(status, "pid"),
            TIME_TEXT(number_at(status, "time_ns") * NANOSECOND), number_at(status, "dilation"));
    if (text_at(status, "metrics"))
        fprintf(out, "metrics at %s\n", text_at(status, "metrics"));
    json_t *table = table_with_head(
        PATH("host", "address", "namespace", "interface", "device", "opened", "queue pairs"));
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        json_t *row = table_add_row(table, text_at(json_array_get(hosts, i), "name"));
        for (const char *const *key = keys; *key; key++)
            add_value(row, json_object_get(json_array_get(hosts, i), *key), UNIT_COUNT);
    }
    print_list(out, table, 0);
}

/* `change` may be null, or lack `what`. */
static void print_change(FILE *out, const json_t *change)
{
    if (!text_at(change, "what")) {
        fputs("That changed nothing.\n", out);
        return;
    }
    if (text_at(change, "action"))
        fprintf(out, "%s ", text_at(change, "action"));
    print_plain(out, text_at(change, "what"));
    fprintf(out, ", at %s\n", TIME_TEXT(number_at(change, "time_ns") * NANOSECOND));
}

static void print_act(FILE *out, const json_t *answer)
{
    print_change(out, json_object_get(answer, "done"));
}

static void print_capture(FILE *out, const json_t *answer)
{
    fputs("recording in ", out);
    print_plain(out, text_at(answer, "file"));
    fputs("; `rocelab ctl end-capture` ends that\n", out);
}

static void print_capture_end(FILE *out, const json_t *answer)
{
    fprintf(out, "%.0f frames %s ", number_at(answer, "frames"),
            json_is_true(json_object_get(answer, "complete")) ? "in" : "taken, but not all are in");
    print_plain_lines(out, text_at(answer, "file"));
    summary_print_warnings(out, json_object_get(answer, "warnings"), NULL);
}

const struct request ctl_requests[] = {
    {"status", print_status},
    {"counters", live_view_print_counters},
    {"result", summary_print_result},
    {"wait"},
    {"stop"},
    {"set", print_change, fill_set, TAKES(OPTION_SET), ""},
    {"fault", print_change, fill_fault, TAKES(OPTION_SET), "faults.0."},
    {"clear", print_change, fill_clear},
    {"capture", print_capture, fill_capture, CAPTURE_OPTIONS},
    {"end-capture", print_capture_end},
    {"map", controller_print_map},
    {"act", print_act, fill_act, TAKES(OPTION_SET), "controller.rules.0."},
    {0},
};
