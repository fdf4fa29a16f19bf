#include "lab/requests.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "core/text.h"
#include "core/warning.h"
#include "fabric/course.h"
#include "lab/changes.h"
#include "lab/live_capture.h"
#include "scenario/topology.h"
#include "telemetry/cells.h"
#include "telemetry/controller_results.h"
#include "telemetry/fields.h"
#include "telemetry/reading_text.h"
#include "telemetry/result.h"
#include "verbs/context.h"
#include "verbs/sysfs.h"

enum {
    MOST_KEYS = 4
};

static json_t *describe_nic(const struct lab *lab, const struct device *device,
                            const json_t *addresses)
{
    const char *name = lab->fabric->scenario->hosts[device->host].name;
    const struct site *site = sites_find(&lab->sites, device->host);
    json_int_t opened = 0;
    for (const struct context *context = LIST_FIRST(&lab->verbs.contexts); context;
         context = LIST_NEXT(context, peers))
        opened += context->device == device;
    return json_pack("{sssO?sssssosIsI}", "name", name, "address", json_object_get(addresses, name),
                     "namespace", site->host->name, "interface", device->interface_name, "device",
                     json_sprintf("rxe%u", device->number), "opened", opened, "queue_pairs",
                     (json_int_t)device->nic->qps.count);
}

static json_t *status(const struct question *question)
{
    const struct lab *lab = question->lab;
    json_t *addresses = sites_addresses(&lab->sites);
    json_t *hosts = json_array();
    for (uint32_t i = 0; i < lab->sites.uplink_count; i++)
        json_array_append_new(hosts, describe_nic(lab, &lab->sites.uplinks[i].device, addresses));
    json_decref(addresses);
    json_t *answer = json_pack("{sssisfso}", "name", lab->runtime.name, "pid", getpid(), "dilation",
                               lab->fabric->scenario->dilation, "hosts", hosts);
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

static struct site *find_site(const struct question *question)
{
    const struct lab *lab = question->lab;
    const char *name = text_at(question->request, "host");
    struct problem *problem = question->problem;
    uint32_t host;
    if (topology_find_host(lab->fabric->scenario, name ? name : "", &host, problem))
        return NULL;
    struct site *site = sites_find(&lab->sites, host);
    if (site)
        return site;
    if (!lab->fabric->hosts[host].modelled)
        problem_describe(problem, "%s is attached, and runs its own programs; name a modelled host",
                         name);
    else if (*lab->lack.text)
        *problem = lab->lack;
    else
        problem_describe(problem,
                         "among over %d hosts only those that ask get a namespace; start the "
                         "fabric with --set hosts.%s.namespace=new",
                         MOST_AUTOMATIC_NAMESPACES, name);
    return NULL;
}

static json_t *listens(const struct question *question)
{
    json_int_t port = json_integer_value(json_object_get(question->request, "port"));
    const struct site *site = find_site(question);
    if (site && (port < 1 || port > UINT16_MAX))
        problem_describe(question->problem, "expected a `port` from 1 to 65535");
    else if (site)
        return json_pack("{sb}", "listens", site_listens(site, (uint16_t)port));
    return NULL;
}

/* Gives a lifeline, the network namespace, and the user namespace if there is one. */
static json_t *enter(const struct question *question)
{
    struct lab *lab = question->lab;
    const struct scenario *scenario = lab->fabric->scenario;
    struct site *site = find_site(question);
    if (!site || question_comes_too_late(question))
        return NULL;
    /* Opened anew, because each program's must signal another process. */
    char lifeline[32];
    snprintf(lifeline, sizeof(lifeline), "/proc/self/fd/%d", lab->lifeline);
    int owner = lab->sites.namespaces.owner;
    struct enclosures given = {{open(lifeline, O_RDONLY | O_NONBLOCK | O_CLOEXEC),
                                fcntl(site->namespace->self, F_DUPFD_CLOEXEC, 0),
                                owner < 0 ? 0 : fcntl(owner, F_DUPFD_CLOEXEC, 0)},
                               owner < 0 ? 2 : 3};
    if (MIN(given.descriptors[0], MIN(given.descriptors[1], given.descriptors[2])) < 0) {
        problem_describe(question->problem,
                         "the fabric has run out of descriptors; raise `ulimit -Hn`");
        enclosures_close(&given);
        return NULL;
    }
    question->reply->given = given;
    site->machine.was_entered = true;
    for (struct device *device = site->machine.devices; device; device = device->next)
        sysfs_show_counters(device);
    return json_pack("{sisssssosIsfsIsIsbso}", "pid", getpid(), "fabric", lab->runtime.name, "site",
                     site->host->name, "folder", json_text(lab->runtime.path), "process",
                     (json_int_t)site->host->namespace.process, "dilation", scenario->dilation,
                     "monotonic_start", (json_int_t)lab->verbs.clock.start, "real_start",
                     (json_int_t)lab->real_start, "idle", scenario->live.programs == PROGRAMS_IDLE,
                     "addresses", sites_addresses(&lab->sites));
}

static bool knows_all_keys(const json_t *request, const char *const *keys, struct problem *problem)
{
    json_t *others = json_copy((json_t *)request);
    struct description known = {"command"};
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
        {"listens", listens},
        {"enter", enter},
        {"map", map},
        {"act", act},
    };
    struct question question = {CONTAINER_OF(control, struct lab, control), request, reply,
                                problem};
    const char *command = text_at(request, "command");
    struct description names = {""};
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
