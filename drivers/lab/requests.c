#include "lab/requests.h"

#include <unistd.h>

#include "core/text.h"
#include "core/warning.h"
#include "fabric/course.h"
#include "lab/changes.h"
#include "lab/live_capture.h"
#include "lab/site_requests.h"
#include "telemetry/cells.h"
#include "telemetry/controller_results.h"
#include "telemetry/fields.h"
#include "telemetry/reading_text.h"
#include "telemetry/result.h"

enum {
    MOST_KEYS = 4
};

static json_t *status(const struct question *question)
{
    const struct lab *lab = question->lab;
    json_t *answer = json_pack("{sssisfso}", "name", lab->runtime.name, "pid", getpid(), "dilation",
                               lab->fabric->scenario->dilation, "hosts", site_requests_hosts(lab));
    set_time(answer, "time_ns", lab->fabric->course.time);
    lab_report_holdings(lab, answer);
    if (lab->metrics)
        json_object_set_new(answer, "metrics", json_string(page_server_url(lab->metrics)));
    return answer;
}

static json_t *put_into_words(void *reading)
{
    json_t *document = reading_json(reading);
    reading_free(reading);
    return document;
}

static json_t *counters(const struct question *question)
{
    struct reading *reading = reading_take(question->lab->fabric, question->lab->board.fidelity);
    if (reading)
        question->reply->errand = (struct errand){put_into_words, reading};
    else
        (void)FAIL_NO_MEMORY(question->problem);
    return NULL;
}

/* Warnings are left out, since most would be about what has yet to happen. */
static json_t *result_so_far(const struct question *question)
{
    json_t *unused = json_array();
    json_t *result = result_build(question->lab->fabric, unused);
    json_decref(unused);
    lab_report(question->lab, result);
    json_object_set_new(result, "status", json_string("running"));
    json_object_set_new(result, "fidelity",
                        json_pack("{sf}", "dilation", question->lab->fabric->scenario->dilation));
    json_object_set(result, "warnings", question->lab->options.warnings);
    return result;
}

static json_t *await_end(const struct question *question)
{
    (void)question;
    return NULL;
}

static json_t *stop(const struct question *question)
{
    if (question->lab->fabric->course.status == RUN_GOING)
        course_end(question->lab->fabric, RUN_STOPPED);
    return await_end(question);
}

static bool has_controller(const struct question *question)
{
    if (!question->lab->fabric->controller)
        problem_describe(question->problem,
                         "the fabric has no controller; start it with --set controller=true");
    return question->lab->fabric->controller != NULL;
}

static json_t *map(const struct question *question)
{
    return has_controller(question) ? controller_map(question->lab->fabric) : NULL;
}

static json_t *act(const struct question *question)
{
    struct fabric *fabric = question->lab->fabric;
    struct arena arena = {0};
    struct reader reader = {.arena = &arena, .problem = question->problem};
    struct directive directive;
    json_t *object = json_object_get(question->request, "do");
    json_t *answer = NULL;
    if (json_object_get(object, "when"))
        problem_describe(question->problem, "do.when: only a rule has that; leave it out");
    else if (has_controller(question) &&
             directive_read(fabric->scenario, &reader, object, "do", &directive) == 0)
        answer = json_pack("{so?}", "done",
                           controller_carry_out(fabric, &directive, NO_TARGET, fabric->course.time)
                               ? controller_action_entry(fabric, &fabric->controller->latest)
                               : NULL);
    arena_release(&arena);
    return answer;
}

static bool knows_all_keys(const json_t *request, const char *const *keys, struct problem *problem)
{
    json_t *others = json_copy((json_t *)request);
    struct phrase known = {"command"};
    json_object_del(others, "command");
    for (const char *const *key = keys; *key; key++) {
        json_object_del(others, *key);
        APPEND(known.text, ", %s", *key);
    }
    bool knows_all = !*keys || !json_object_size(others);
    if (!knows_all)
        problem_describe(problem, "%.100s: unknown key; the keys here are %s",
                         json_object_iter_key(json_object_iter(others)), known.text);
    json_decref(others);
    return knows_all;
}

json_t *requests_answer(struct control *control, const json_t *request, struct control_reply *reply,
                        struct problem *problem)
{
    static const struct {
        const char *command;
        json_t *(*answer)(const struct question *question);
        const char *keys[MOST_KEYS + 1]; /* if a misspelt one could do harm */
    } requests[] = {
        {"status", status},
        {"counters", counters},
        {"result", result_so_far},
        {"wait", await_end},
        {"stop", stop},
        {"set", changes_set, {"set"}},
        {"fault", changes_add_fault, {"fault"}},
        {"clear", changes_clear_faults, {"fault"}},
        {"capture", live_capture_start, {"file", "links", "filter", "ring"}},
        {"end-capture", live_capture_end},
        {"listens", site_requests_listens},
        {"enter", site_requests_enter},
        {"map", map},
        {"act", act},
    };
    struct question question = {CONTAINER_OF(control, struct lab, control), request, reply,
                                problem};
    const char *command = text_at(request, "command");
    struct phrase names = {""};
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        if (strcmp(command, requests[i].command) == 0)
            return knows_all_keys(request, requests[i].keys, problem)
                       ? requests[i].answer(&question)
                       : NULL;
        APPEND(names.text, "%s%s", i ? ", " : "", requests[i].command);
    }
    problem_describe(problem, "there is no command \"%s\"; use %s", command, names.text);
    return NULL;
}
