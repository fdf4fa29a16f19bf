#include "lab/live_capture.h"

#include "core/warning.h"
#include "telemetry/cells.h"

struct live_capture {
    struct capture capture;
    struct output file;
};

static int read_plan(const json_t *request, struct capture_plan *plan, const char **links,
                     struct problem *problem)
{
    const json_t *named = json_object_get(request, "links");
    const json_t *filter = json_object_get(request, "filter");
    const json_t *ring = json_object_get(request, "ring");
    *plan = (struct capture_plan){links, json_array_size(named), json_string_value(filter),
                                  json_integer_value(ring)};
    bool are_links = !named || json_is_array(named);
    for (size_t i = 0; i < plan->link_count; i++)
        are_links &= (links[i] = json_string_value(json_array_get(named, i))) != NULL;
    if (!are_links || (filter && !plan->filter))
        return FAIL(problem, "expected `links` as a list of texts, and `filter` as text");
    if (ring && (plan->ring < 1 || plan->ring > LARGEST_CAPTURE_RING))
        return FAIL(problem, "expected a `ring` of 1 to %d frames", LARGEST_CAPTURE_RING);
    return 0;
}

static int open_file(struct live_capture *live, const char *path, const struct outputs *outputs,
                     struct problem *problem)
{
    if (outputs_check_unused(outputs, path, problem) ||
        output_open(&live->file, path, DRAFT_GROWS | DRAFT_NEVER_WAITS, problem) ||
        capture_use_file(&live->capture, &live->file, true, problem))
        return -1;
    output_begin(&live->file);
    return 0;
}

/* Frees it, and returns what became of it. */
static json_t *finish(void *context)
{
    struct live_capture *live = context;
    json_t *warnings = json_array();
    bool is_whole = capture_close(&live->capture, warnings);
    json_t *answer = json_pack("{sosIsbso}", "file", json_text(live->file.name), "frames",
                               (json_int_t)live->capture.out.written, "complete", is_whole,
                               "warnings", warnings);
    draft_close(&live->file.draft);
    free(live);
    return answer;
}

static int prepare(struct live_capture *live, const struct question *question)
{
    struct lab *lab = question->lab;
    const char *path = text_at(question->request, "file");
    const char *links[LONGEST_REQUEST / 2]; /* each takes a comma too */
    struct capture_plan plan;
    if (lab->capture)
        return FAIL(question->problem,
                    "%s is being written; end that with `rocelab ctl end-capture`",
                    lab->capture->file.name);
    if (question_comes_too_late(question))
        return -1;
    if (!path || *path != '/')
        return FAIL(question->problem, "expected `file`, a path that begins with /");
    if (read_plan(question->request, &plan, links, question->problem) ||
        capture_prepare(&live->capture, lab->fabric, &plan, question->problem))
        return -1;
    return open_file(live, path, lab->options.outputs, question->problem);
}

json_t *live_capture_start(const struct question *question)
{
    struct live_capture *live = calloc(1, sizeof(*live));
    if (!live) {
        (void)FAIL_NO_MEMORY(question->problem);
        return NULL;
    }
    if (prepare(live, question)) {
        json_decref(finish(live));
        return NULL;
    }
    capture_start(&live->capture);
    question->lab->capture = live;
    return json_pack("{sosi}", "file", json_text(live->file.name), "links",
                     live->capture.interface_count);
}

json_t *live_capture_end(const struct question *question)
{
    struct live_capture *live = question->lab->capture;
    if (!live) {
        problem_describe(question->problem,
                         "no capture runs; start one with `rocelab ctl capture FILE`");
        return NULL;
    }
    capture_stop(&live->capture);
    question->lab->capture = NULL;
    question->reply->errand = (struct errand){finish, live};
    return NULL;
}

void live_capture_flush(struct lab *lab)
{
    if (lab->capture)
        capture_flush(&lab->capture->capture);
}

void live_capture_end_with_run(struct lab *lab)
{
    if (!lab->capture)
        return;
    capture_stop(&lab->capture->capture);
    json_t *outcome = finish(lab->capture);
    json_array_extend(lab->options.warnings, json_object_get(outcome, "warnings"));
    json_decref(outcome);
    lab->capture = NULL;
}
