#include <string.h>
#include <unistd.h>

#include "experiment.h"
#include "input.h"
#include "lab/control.h"
#include "lab/runtime.h"
#include "telemetry/cells.h"
#include "telemetry/controller_results.h"
#include "telemetry/summary.h"

static void print_status(const json_t *status)
{
    const json_t *hosts = json_object_get(status, "hosts");
    const char *const *keys =
        PATH("address", "namespace", "interface", "device", "opened", "queue_pairs");
    printf("fabric %s, process %.0f: %s of model time, at dilation %g\n", text_at(status, "name"),
           number_at(status, "pid"), TIME_TEXT(number_at(status, "time_ns") * NANOSECOND),
           number_at(status, "dilation"));
    json_t *table = table_with_head(
        PATH("host", "address", "namespace", "interface", "device", "opened", "queue pairs"));
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        json_t *row = table_add_row(table, text_at(json_array_get(hosts, i), "name"));
        for (const char *const *key = keys; *key; key++)
            add_value(row, json_object_get(json_array_get(hosts, i), *key), UNIT_COUNT);
    }
    print_list(stdout, table, 0);
}

static void print_act(const json_t *answer)
{
    const json_t *done = json_object_get(answer, "done");
    if (json_is_null(done))
        puts("That changed nothing.");
    else
        printf("%s %s, at %s\n", text_at(done, "action"), text_at(done, "what"),
               TIME_TEXT(number_at(done, "time_ns") * NANOSECOND));
}

/* An action's keys come from --set. */
static json_t *make_request(const struct options *options, struct problem *problem)
{
    const struct word_list *sets = &options->given[OPTION_SET];
    json_t *request = json_pack("{ss}", "command", options->operand);
    json_t *action = json_object();
    json_t *changes = json_object();
    bool acts = strcmp(options->operand, "act") == 0;
    int status = acts == (sets->count > 0)
                     ? 0
                     : FAIL(problem, "--set is for `act`, which needs it, as in --set "
                                     "action=quarantine --set host=h3");
    for (size_t i = 0; status == 0 && i < sets->count; i++)
        status = input_add_change(changes, sets->words[i], strlen(sets->words[i]), problem);
    if (status == 0 && acts && (status = input_apply(action, changes, problem)) == 0)
        json_object_set(request, "do", action);
    json_decref(action);
    json_decref(changes);
    if (status == 0)
        return request;
    json_decref(request);
    return NULL;
}

static json_t *ask(const struct options *options, json_t *request, bool is_for_end,
                   struct problem *problem)
{
    char name[LONGEST_FABRIC_NAME + 1];
    int socket = runtime_connect(option_value(options, OPTION_NAME), name, problem);
    if (socket < 0)
        return socket == RUNTIME_NONE_RUNS && is_for_end ? runtime_collect(name) : NULL;
    json_t *answer = control_ask(socket, json_incref(request), NULL, problem);
    /* The fabric hangs up once it has cleared everything away. */
    for (char byte; is_for_end && read(socket, &byte, 1) > 0;)
        continue;
    close(socket);
    return answer || !is_for_end ? answer : runtime_collect(name);
}

static int ctl(const struct options *options, struct problem *problem)
{
    const char *request = options->operand;
    bool is_for_end = strcmp(request, "stop") == 0 || strcmp(request, "wait") == 0;
    bool is_for_status = strcmp(request, "status") == 0;
    bool is_for_map = strcmp(request, "map") == 0;
    bool is_for_act = strcmp(request, "act") == 0;
    if (!is_for_end && !is_for_status && !is_for_map && !is_for_act &&
        strcmp(request, "result") != 0)
        return FAIL(problem,
                    "there is no request \"%s\"; use status, result, wait, stop, map or act",
                    request);
    json_t *question = make_request(options, problem);
    json_t *answer = question ? ask(options, question, is_for_end, problem) : NULL;
    json_decref(question);
    if (!answer)
        return -1;
    if (is_for_end)
        return experiment_conclude(options, answer);
    if (has_option(options, OPTION_JSON))
        print_json(answer);
    else if (is_for_status)
        print_status(answer);
    else if (is_for_map)
        controller_print_map(stdout, answer);
    else if (is_for_act)
        print_act(answer);
    else
        summary_print_result(stdout, answer);
    json_decref(answer);
    return EXIT_DONE;
}

const struct verb ctl_verb = {"ctl", "REQUEST",
                              "Ask the running fabric: status, result, wait, stop, map or act",
                              TAKES(OPTION_NAME) | TAKES(OPTION_SET) | TAKES(OPTION_JSON), ctl};
