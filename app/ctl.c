#include <string.h>
#include <unistd.h>

#include "core/text.h"
#include "ctl_requests.h"
#include "experiment.h"
#include "input.h"
#include "lab/control.h"
#include "lab/runtime.h"

static const struct request *find_request(const char *name, struct problem *problem)
{
    struct phrase names = {""};
    for (const struct request *request = ctl_requests; request->name; request++) {
        if (strcmp(name, request->name) == 0)
            return request;
        APPEND(names.text, "%s%s",
               request == ctl_requests ? ""
               : request[1].name       ? ", "
                                       : " or ",
               request->name);
    }
    problem_describe(problem, "there is no request \"%s\"; use %s", name, names.text);
    return NULL;
}

static int check_options(const struct options *options, const struct request *request,
                         struct problem *problem)
{
    if (!request->fill && options->further.count)
        return FAIL(problem, "ctl %s takes nothing after it; leave out \"%s\"", request->name,
                    options->further.words[0]);
    for (int id = 0; id < OPTION_IDS; id++)
        if (has_option(options, id) &&
            !((request->accepts | TAKES(OPTION_NAME) | TAKES(OPTION_JSON)) & TAKES(id)))
            return FAIL(problem, "ctl %s takes no %s; see `rocelab ctl --help`", request->name,
                        option_name(id));
    return 0;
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
    const struct request *request = find_request(options->operand, problem);
    if (!request || check_options(options, request, problem))
        return -1;
    json_t *question = json_pack("{ss}", "command", request->name);
    json_t *answer = request->fill && request->fill(options, question, problem)
                         ? NULL
                         : ask(options, question, !request->print, problem);
    json_decref(question);
    if (!answer)
        return -1;
    if (!request->print)
        return experiment_conclude(options, answer);
    if (has_option(options, OPTION_JSON))
        print_json(answer);
    else
        request->print(stdout, answer);
    bool has_failed = json_is_false(json_object_get(answer, "complete"));
    json_decref(answer);
    return has_failed ? EXIT_EXPERIMENT_FAILED : EXIT_DONE;
}

const struct verb ctl_verb = {
    "ctl",
    "REQUEST",
    "Ask the running fabric, or change it",
    TAKES(OPTION_NAME) | TAKES(OPTION_SET) | TAKES(OPTION_JSON) | CAPTURE_OPTIONS,
    ctl,
    .takes_further = true,
    .details = "  status                    the hosts that can run programs\n"
               "  counters                  every metric, now\n"
               "  result                    the result so far\n"
               "  wait, stop                the result, once the run has ended or been stopped\n"
               "  set KEY=VALUE...          change switches, as in switch.pfc.enabled=false\n"
               "  fault KEY=VALUE...        add a fault, as in 'link=h1->s0' loss=1% end=2s\n"
               "  clear [NUMBER]            end that fault, or all that were added\n"
               "  capture FILE              start a capture, as the --capture options say\n"
               "  end-capture               end it\n"
               "  map, act KEY=VALUE...     the fabric controller's hot spots, and its actions\n"};
