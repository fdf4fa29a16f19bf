#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "core/units.h"
#include "host/plugin.h"
#include "host/signals.h"
#include "input.h"
#include "telemetry/summary.h"
#include "telemetry/table.h"
#include "trial.h"

#define LOWEST_RATE INT64_C(10000000)
#define HIGHEST_RATE INT64_C(800000000000)

enum {
    USUAL_PATH_MTU = 1024,
    /* Upwards, since a rate far beyond the worker takes long to fail. */
    RATE_STEP = 4,
    BISECTIONS = 4, /* which leaves 9 % */
    TRIES = 3,      /* of a rate at which nothing is known to be lost, and we were only late */
};

struct selftest {
    struct experiment base;
    int64_t ceiling;
    bool pause_arrived[2];
    json_t *sizes, *trials;
    json_t *telling; /* the result of the last trial that held, or else of the first */
};

static json_t *port_of(const json_t *result, size_t index)
{
    return json_array_get(json_object_get(result, "attachments"), index);
}

static json_t *pci_figure(const json_t *result, size_t index, const char *key)
{
    return json_object_get(json_object_get(port_of(result, index), "pci"), key);
}

static void record(struct selftest *test, const struct trial *trial)
{
    fprintf(stderr, "rocelab: %s in frames of %ld B: %ld of %ld arrived%s%s\n",
            RATE_TEXT(trial->rate), trial->frame_bytes, trial->arrived, trial->sent,
            trial->was_in_time ? "" : ", late", trial->out_of_order ? ", out of order" : "");
    json_array_append_new(
        test->trials,
        json_pack("{sIsIsbsIsIsIsO}", "path_mtu", (json_int_t)trial->path_mtu, "offered_bps",
                  (json_int_t)trial->rate, "held", trial_held(trial), "sent",
                  (json_int_t)trial->sent, "arrived", (json_int_t)trial->arrived, "out_of_order",
                  (json_int_t)trial->out_of_order, "outside",
                  json_object_get(json_object_get(trial->result, "fidelity"), "outside")));
    for (size_t i = 0; i < COUNT_OF(test->pause_arrived); i++) {
        int64_t link_rate = json_integer_value(pci_figure(trial->result, i, "link_bps"));
        test->ceiling = link_rate ? MIN(test->ceiling, link_rate) : test->ceiling;
        test->pause_arrived[i] |= trial->pause_arrived[i];
    }
    if (trial_held(trial) || !test->telling) {
        json_decref(test->telling);
        test->telling = json_incref(trial->result);
    }
}

/* Returns 1 if the rate held, 0 if not, or -1. */
static int try_rate(struct selftest *test, struct trial *trial, struct problem *problem)
{
    for (int tries = 1;; tries++) {
        if (trial_run(trial, &test->base, problem))
            return -1;
        if (!signals_ask_to_stop())
            record(test, trial);
        json_decref(trial->result);
        bool was_unlucky = !trial_held(trial) && trial->was_held_up && !trial->outside_drops;
        if (!was_unlucky || tries == TRIES || signals_ask_to_stop())
            return trial_held(trial);
    }
}

static json_t *describe_size(const struct selftest *test, const struct trial *best, int64_t failed)
{
    const json_t *result = best->measured_rate ? test->telling : NULL;
    json_t *late = json_object_get(json_object_get(result, "fidelity"), "max_late_ns");
    json_t *gap = pci_figure(result, 1, "longest_poll_gap_ns");
    int64_t frames = best->measured_rate / 8 / wire_bytes((uint32_t)best->frame_bytes);
    return json_pack("{sIsIsIsIsosO?sO?}", "path_mtu", (json_int_t)best->path_mtu, "frame_bytes",
                     (json_int_t)best->frame_bytes, "held_bps", (json_int_t)best->measured_rate,
                     "frames_per_second", (json_int_t)frames, "failed_bps",
                     failed ? json_integer(failed) : json_null(), "max_late_ns", late,
                     "longest_poll_gap_ns", gap);
}

static int search(struct selftest *test, int64_t path_mtu, struct problem *problem)
{
    struct trial best = {0, path_mtu};
    int64_t failed = 0;
    int64_t rate = MIN(LOWEST_RATE, test->ceiling);
    for (int bisections = 0; bisections <= BISECTIONS; bisections += failed != 0) {
        struct trial trial = {rate, path_mtu};
        int held = try_rate(test, &trial, problem);
        if (held < 0)
            return -1;
        best.frame_bytes = trial.frame_bytes;
        if (signals_ask_to_stop())
            break;
        if (held)
            best = trial;
        else
            failed = rate;
        if (!best.rate || best.rate >= test->ceiling)
            break;
        rate = failed ? (int64_t)sqrt((double)best.rate * (double)failed)
                      : MIN(RATE_STEP * rate, test->ceiling);
    }
    json_array_append_new(test->sizes, describe_size(test, &best, failed));
    return 0;
}

/* If a pause did not arrive, only the NICs can tell whether it left. */
static json_t *describe_pause(const struct selftest *test, size_t from)
{
    size_t to = 1 - from;
    bool arrived = test->pause_arrived[to];
    const json_t *sender = pci_figure(test->telling, from, "pauses");
    const json_t *receiver = pci_figure(test->telling, to, "pauses");
    json_t *leaves = json_null();
    if (arrived || json_integer_value(json_object_get(receiver, "counted_by_nic")))
        leaves = json_true();
    else if (json_is_false(json_object_get(sender, "sends")))
        leaves = json_false();
    return json_pack("{sO?sO?sosb}", "from",
                     json_object_get(port_of(test->telling, from), "attach"), "to",
                     json_object_get(port_of(test->telling, to), "attach"), "leaves", leaves,
                     "arrives", arrived);
}

/* The other warnings are about the fabric that the trials make up, or rest on its rates. */
static bool concerns_ports(const struct selftest *test, const json_t *warning)
{
    const char *code = json_string_value(json_object_get(warning, "code"));
    if (fnmatch("*_below_latency", code, 0) == 0)
        return json_integer_value(pci_figure(test->telling, 1, "link_bps"));
    return fnmatch("@(pauses_absorbed|pauses_go_nowhere|peer_pauses_*|nic_far_*|nic_keeps_roce|"
                   "nic_without_link|nic_receive_errors|xdp_*_losses)",
                   code, FNM_EXTMATCH) == 0;
}

static json_t *make_report(const struct selftest *test)
{
    const json_t *all = json_object_get(test->telling, "warnings");
    json_t *warnings = json_array();
    bool held = false;
    for (size_t i = 0; i < json_array_size(all); i++)
        if (concerns_ports(test, json_array_get(all, i)))
            json_array_append(warnings, json_array_get(all, i));
    for (size_t i = 0; i < json_array_size(test->sizes); i++)
        held |= json_integer_value(json_object_get(json_array_get(test->sizes, i), "held_bps")) > 0;
    const char *status = held ? "complete" : "failed";
    return json_pack("{sssOs[oo]sOso}", "status", signals_ask_to_stop() ? "stopped" : status,
                     "sizes", test->sizes, "pauses", describe_pause(test, 0),
                     describe_pause(test, 1), "trials", test->trials, "warnings", warnings);
}

static void add_figure(json_t *row, const json_t *size, const char *key, enum unit unit)
{
    double value = json_number_value(json_object_get(size, key));
    table_add_cell(
        row, value ? unit_format(unit, unit == UNIT_TIME ? value * NANOSECOND : value).text : "-");
}

static void print_pause(const json_t *pause)
{
    const json_t *leaves = json_object_get(pause, "leaves");
    const char *fate = "do not arrive, and may not leave";
    if (json_is_true(json_object_get(pause, "arrives")))
        fate = "leave and arrive";
    else if (!json_is_null(leaves))
        fate = json_is_true(leaves) ? "leave, but the other NIC keeps them" : "do not leave";
    fputs("Pause frames from ", stdout);
    print_plain(stdout, json_string_value(json_object_get(pause, "from")));
    printf(" %s.\n", fate);
}

static void print_report(const json_t *report, bool has_failed)
{
    static const struct {
        const char *label, *key;
        enum unit unit;
    } lines[] = {
        {"path MTU", "path_mtu", UNIT_COUNT},
        {"held without loss", "held_bps", UNIT_RATE},
        {"  frames a second", "frames_per_second", UNIT_COUNT},
        {"  worst lateness", "max_late_ns", UNIT_TIME},
        {"  longest gap between polls", "longest_poll_gap_ns", UNIT_TIME},
        {"failed when offered", "failed_bps", UNIT_RATE},
    };
    const json_t *sizes = json_object_get(report, "sizes");
    json_t *table = json_array();
    for (size_t line = 0; line < COUNT_OF(lines); line++) {
        json_t *row = table_add_row(table, lines[line].label);
        for (size_t i = 0; i < json_array_size(sizes); i++)
            add_figure(row, json_array_get(sizes, i), lines[line].key, lines[line].unit);
    }
    table_print(stdout, table);
    putchar('\n');
    for (size_t i = 0; i < 2 && json_array_size(json_object_get(report, "trials")); i++)
        print_pause(json_array_get(json_object_get(report, "pauses"), i));
    if (has_failed)
        puts("No rate held. See that the two ports are cabled to each other, and to nothing else.");
    summary_print_warnings(stdout, json_object_get(report, "warnings"), NULL);
}

static int conclude(const struct selftest *test)
{
    json_t *report = make_report(test);
    bool has_failed = strcmp(json_string_value(json_object_get(report, "status")), "failed") == 0;
    if (has_option(test->base.options, OPTION_JSON))
        print_json(report);
    else
        print_report(report, has_failed);
    json_decref(report);
    return has_failed ? EXIT_EXPERIMENT_FAILED : EXIT_DONE;
}

/* The rate that --wire chooses by itself is a guess, which this test is to replace. */
static bool names_rate(const struct options *options)
{
    const struct word_list *sets = &options->given[OPTION_SET];
    for (size_t i = 0; i < sets->count; i++)
        if (fnmatch("?(topology.)rate=*", sets->words[i], FNM_EXTMATCH) == 0)
            return true;
    return options->operand;
}

static int run_trials(struct selftest *test, const struct scenario *scenario,
                      struct problem *problem)
{
    int64_t path_mtu = scenario->nic.mtu;
    test->ceiling =
        names_rate(test->base.options) ? MIN(scenario->topology.rate, HIGHEST_RATE) : HIGHEST_RATE;
    if (path_mtu > USUAL_PATH_MTU && search(test, USUAL_PATH_MTU, problem))
        return -1;
    if (!signals_ask_to_stop() && search(test, path_mtu, problem))
        return -1;
    return conclude(test);
}

static int selftest(const struct options *options, struct problem *problem)
{
    struct kept_ports ports = {0};
    struct scenario scenario = {0};
    struct selftest test = {{options, .live = true, .ports = &ports, .is_quiet = true},
                            .sizes = json_array(),
                            .trials = json_array()};
    int status = -1;
    json_t *document = input_read(options, problem);
    if (document && (scenario_read(&scenario, document, &machine_loaders, problem) ||
                     !(test.base.document = trial_scenario(document, &scenario, problem))))
        problem_prefix(problem, "%s", scenario_source(options));
    else if (document && kept_ports_create(&ports, problem) == 0)
        status = run_trials(&test, &scenario, problem);
    kept_ports_close(&ports);
    scenario_release(&scenario);
    json_decref(document);
    json_decref(test.base.document);
    json_decref(test.sizes);
    json_decref(test.trials);
    json_decref(test.telling);
    return status;
}

const struct verb selftest_verb = {
    "selftest", "FILE", "Find what two ports that are cabled to each other can carry",
    TAKES(OPTION_WIRE) | TAKES(OPTION_SET) | TAKES(OPTION_JSON) | TAKES(OPTION_NAME), selftest};
