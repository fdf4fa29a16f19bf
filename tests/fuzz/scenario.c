/*
 * A scenario, from its bytes to its summary. An input is parts between form feeds: the scenario,
 * then the file that any path in it names, then lines of KEY=VALUE as for --set.
 */
#include "fabric/course.h"
#include "fuzz.h"
#include "host/heap_bytes.h"
#include "host/text_file.h"
#include "review/design.h"
#include "scenario/document.h"
#include "telemetry/expect.h"
#include "telemetry/result.h"
#include "telemetry/summary.h"

enum {
    /* Only so that inputs go by quickly. */
    MOST_BUILT = 48, /* links, and switches */
    MOST_RUN = 24,
    MOST_FLOWS = 150,
    MOST_IN_FLIGHT = 13000, /* bytes */
    ROUNDS = 10,
    EVENTS_A_ROUND = 50,
};

static struct fuzz_input named_file;

static struct fuzz_input take_part(struct fuzz_input *input)
{
    const uint8_t *end = memchr(input->data, '\f', input->left);
    struct fuzz_input part = {input->data, end ? (size_t)(end - input->data) : input->left};
    input->data += part.left + (end != NULL);
    input->left -= part.left + (end != NULL);
    return part;
}

static char *load_file(const char *path, size_t *length, struct problem *problem)
{
    *length = named_file.left;
    return text_file_decode(path, (const char *)named_file.data, length, problem);
}

static const struct rocelab_cc *refuse_plugin(const char *path, struct problem *problem)
{
    problem_describe(problem, "%s is not loaded", path);
    return NULL;
}

/* Strict JSON must mean what it does to jansson alone. */
static json_t *parse(struct fuzz_input part, struct problem *problem)
{
    char *text = text_file_decode("input", (const char *)part.data, &part.left, problem);
    if (!text)
        return NULL;
    json_t *document = document_parse("input", text, part.left, problem);
    json_t *strict = json_loadb(text, part.left, JSON_REJECT_DUPLICATES, NULL);
    REQUIRE(!strict || json_equal(strict, document));
    json_decref(strict);
    free(text);
    return document;
}

static int apply_sets(json_t *document, struct fuzz_input part, struct problem *problem)
{
    char *text = strndup((const char *)part.data, part.left);
    int status = 0;
    for (char *rest = text, *value; status == 0 && (value = strsep(&rest, "\n"));) {
        const char *path = strsep(&value, "=");
        json_t *parsed = value ? document_value(value, strlen(value)) : NULL;
        status = parsed ? document_set(document, path, parsed, problem) : 0;
    }
    free(text);
    return status;
}

static bool is_small(const struct scenario *scenario)
{
    return scenario->cable_count <= MOST_BUILT && scenario->switch_count <= MOST_BUILT &&
           scenario->stripe_count + scenario->scale_up_flow_count + scenario->raw_flow_count <=
               MOST_FLOWS;
}

static void require_sound(const struct scenario *scenario)
{
    REQUIRE(scenario->host_count >= 2 && scenario->switch_count <= MAX_SWITCHES);
    for (uint32_t i = 0; i < scenario->cable_count; i++) {
        const struct cable_spec *cable = &scenario->cables[i];
        REQUIRE(cable->rate >= LOWEST_RATE && cable->delay >= 0);
        REQUIRE(!cable->ends[1].is_host && cable->ends[1].index < scenario->switch_count);
    }
    for (uint32_t i = 0; i < scenario->flow_count; i++) {
        const struct flow_spec *flow = &scenario->flows[i];
        REQUIRE(flow->from != flow->to && MAX(flow->from, flow->to) < scenario->host_count);
        REQUIRE(flow->bytes > 0 && flow->start >= 0);
    }
}

static bool needs_the_machine(const struct scenario *scenario)
{
    bool needs = false;
    for (uint32_t i = 0; i < scenario->host_count; i++)
        needs |= scenario->hosts[i].attach.kind != ATTACH_NONE;
    for (uint32_t i = 0; i < scenario->item_count; i++)
        needs |= scenario->items[i].kind == WORKLOAD_COMMAND;
    return needs;
}

static void run(struct fabric *fabric)
{
    fabric_use_store(fabric, &heap_bytes);
    for (int round = 0; round < ROUNDS && fabric->course.status == RUN_GOING; round++) {
        picos until = course_plan(fabric);
        if (fabric->course.status == RUN_GOING)
            course_run_shard(fabric, fabric->shards, until, EVENTS_A_ROUND);
    }
    if (fabric->course.status == RUN_GOING)
        course_end(fabric, RUN_STOPPED);
}

static void require_consistent(json_t *result)
{
    json_t *drops = json_object_get(result, "drops");
    json_t *flows = json_object_get(result, "flows");
    json_int_t dropped = 0;
    for (void *at = json_object_iter(drops); at; at = json_object_iter_next(drops, at))
        dropped += json_integer_value(json_object_iter_value(at));
    REQUIRE(dropped ==
            json_integer_value(json_object_get(json_object_get(result, "totals"), "drops")));
    REQUIRE(json_is_integer(json_object_get(result, "time_ns")));
    REQUIRE(json_integer_value(json_object_get(result, "time_ns")) >= 0);
    for (size_t i = 0; i < json_array_size(flows); i++) {
        const json_t *bytes = json_object_get(json_array_get(flows, i), "bytes");
        const json_t *delivered = json_object_get(json_array_get(flows, i), "delivered_bytes");
        REQUIRE(!json_is_integer(bytes) ||
                json_integer_value(delivered) <= json_integer_value(bytes));
    }
}

static void report(struct fabric *fabric, json_t *warnings)
{
    char *text;
    size_t length;
    json_t *result = result_build(fabric, warnings);
    expect_judge(fabric->scenario, result);
    require_consistent(result);
    FILE *out = open_memstream(&text, &length);
    summary_print_result(out, result);
    REQUIRE(fclose(out) == 0 && length);
    free(text);
    json_decref(result);
}

static int review_and_run(const struct scenario *scenario, struct problem *problem)
{
    struct fabric fabric;
    json_t *warnings = json_array();
    /* Nodes that run ahead pass the budget of events by what a link holds. */
    bool has_long_links =
        bytes_in_time(scenario->cables->delay, scenario_fastest_rate(scenario)) > MOST_IN_FLIGHT;
    int status = fabric_build(&fabric, scenario, has_long_links ? IN_STEP : 1, problem);
    if (status == 0)
        design_check(&fabric, warnings);
    if (status == 0 && scenario->cable_count <= MOST_RUN && !needs_the_machine(scenario)) {
        run(&fabric);
        report(&fabric, warnings);
    }
    json_decref(warnings);
    fabric_release(&fabric);
    return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct loaders loaders = {load_file, refuse_plugin};
    struct fuzz_input input = {data, size};
    struct problem problem = {""};
    struct scenario scenario = {0};
    json_t *document = parse(take_part(&input), &problem);
    named_file = take_part(&input);
    bool is_read = document && apply_sets(document, input, &problem) == 0 &&
                   scenario_read(&scenario, document, &loaders, &problem) == 0;
    json_decref(document);
    if (is_read)
        require_sound(&scenario);
    if (!is_read || (is_small(&scenario) && review_and_run(&scenario, &problem)))
        REQUIRE(*problem.text);
    scenario_release(&scenario);
    return 0;
}
