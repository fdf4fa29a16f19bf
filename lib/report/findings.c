/* What happened in one run, in words. */
#include "report/findings.h"

#include <string.h>

#include "core/drop.h"
#include "report/track.h"

enum {
    ENTRIES_TOLD = 3, /* of each kind */
    NAMES_TOLD = 5,
    WARNINGS_TOLD = 8,
    WARNINGS_ALIKE = 2,
};

#define LEAST_IDLE_SHARE 0.2

static bool is(const json_t *object, const char *key, const char *wanted)
{
    return text_at(object, key) && strcmp(text_at(object, key), wanted) == 0;
}

static void tell_each(FILE *out, const json_t *result, const char *key,
                      void (*tell)(FILE *out, const json_t *entry))
{
    const json_t *list = json_object_get(result, key);
    for (size_t i = 0; i < MIN(json_array_size(list), ENTRIES_TOLD); i++)
        tell(out, json_array_get(list, i));
    if (json_array_size(list) > ENTRIES_TOLD)
        markup(out, "<li>--json lists more under <code>%s</code>.</li>\n", key);
}

static struct phrase titled(const json_t *entry, const char *kind)
{
    const char *name = text_at(entry, "name");
    return name ? phrase_of("%s “%s”", kind, text_fitted(name, 80).text) : phrase_of("%s", kind);
}

static void tell_fidelity(FILE *out, const json_t *fidelity)
{
    const json_t *reasons = json_object_get(fidelity, "reasons");
    bool is_faithful = json_is_true(json_object_get(fidelity, "faithful"));
    finding_begin(out, is_faithful ? "good" : "bad",
                  is_faithful ? "The live run was faithful."
                              : "Not faithful: do not trust these figures.");
    markup(out, "At dilation %s it was at worst %s late.",
           QUANTITY(AS_NUMBER, figure_at(fidelity, "dilation")), TIME_AT(fidelity, "max_late_ns"));
    for (size_t i = 0; i < json_array_size(reasons); i++)
        markup(out, "<br>%s.", json_string_value(json_array_get(reasons, i)));
    finding_end(out);
}

static void tell_deadlock(FILE *out, const json_t *deadlock)
{
    const json_t *cycle = json_object_get(deadlock, "cycle");
    finding_begin(out, "bad", "PFC deadlock.");
    markup(out,
           "From %s, each of these queues waited for the next:", TIME_AT(deadlock, "formed_ns"));
    for (size_t i = 0; i < MIN(json_array_size(cycle), 2 * (size_t)NAMES_TOLD); i++)
        markup(out, "%s <code>%s</code>", i ? "," : "",
               json_string_value(json_array_get(cycle, i)));
    if (json_array_size(cycle) > 2 * (size_t)NAMES_TOLD)
        markup(out, " and more");
    if (text_at(deadlock, "cleared_by"))
        markup(out, ". The watchdog of <code>%s</code> broke it at %s.",
               text_at(deadlock, "cleared_by"), TIME_AT(deadlock, "cleared_ns"));
    else if (!isnan(figure_at(deadlock, "cleared_ns")))
        markup(out, ". It had cleared by %s.", TIME_AT(deadlock, "cleared_ns"));
    else
        markup(out, ". It never cleared.");
    finding_end(out);
}

static void tell_members(FILE *out, const char *label, const json_t *flows, double count)
{
    size_t told = MIN(json_array_size(flows), NAMES_TOLD);
    for (size_t i = 0; i < told; i++) {
        const char *from = text_at(json_array_get(flows, i), "from");
        const char *to = text_at(json_array_get(flows, i), "to");
        markup(out, "%s %s to %s", i ? "," : label, from ? from : "a stranger", to ? to : "all");
    }
    if (told && count > (double)told)
        markup(out, " and %s more", QUANTITY(AS_COUNT, count - (double)told));
    if (told)
        markup(out, ".");
}

static void tell_largest_tree(FILE *out, const json_t *result)
{
    const json_t *tree = look_up(result, PATH("congestion_trees", "0"));
    double others = number_at(result, "congestion_tree_count") - 1;
    if (!tree)
        return;
    const char *why = is(tree, "cause", "congestion")    ? "was overloaded"
                      : is(tree, "cause", "pause_storm") ? "sent a storm of pauses"
                                                         : "could not keep up";
    finding_begin(out, "pause", "Congestion tree.");
    markup(out, "<code>%s</code> %s, and PFC paused %s up to %s away, between %s and %s.",
           text_at(tree, "root"), why, counted(number_at(tree, "port_count"), "port").text,
           counted(number_at(tree, "depth"), "hop").text, TIME_AT(tree, "start_ns"),
           TIME_AT(tree, "end_ns"));
    tell_members(out, " Fed by", json_object_get(tree, "culprits"),
                 number_at(tree, "culprit_count"));
    tell_members(out,
                 " Victims, held up though they did not feed it:", json_object_get(tree, "victims"),
                 number_at(tree, "victim_count"));
    if (others > 0)
        markup(out, " Pauses also spread from %s.", counted(others, "lesser root").text);
    finding_end(out);
}

static void tell_slowest_step(FILE *out, const json_t *barriers)
{
    const json_t *slowest = json_array_get(barriers, 0);
    for (size_t i = 1; i < json_array_size(barriers); i++)
        if (number_at(json_array_get(barriers, i), "time_ns") > number_at(slowest, "time_ns"))
            slowest = json_array_get(barriers, i);
    if (!slowest)
        return;
    markup(out, " The slowest step took %s, and %s finished it last", TIME_AT(slowest, "time_ns"),
           text_at(slowest, "host"));
    if (text_at(slowest, "link"))
        markup(out, ", behind the %s link <code>%s</code>", text_at(slowest, "link_was"),
               text_at(slowest, "link"));
    markup(out, ".");
}

static void tell_job(FILE *out, const json_t *job)
{
    bool is_done = !isnan(figure_at(job, "completion_ns"));
    double step = figure_at(json_object_get(job, "step_ns"), "mean");
    struct phrase name = titled(job, "The job");
    finding_begin(out, is_done ? "plain" : "bad",
                  is_done ? PHRASE("%s finished in %s.", name.text, TIME_AT(job, "completion_ns"))
                          : PHRASE("%s did not finish.", name.text));
    markup(out, "%s on %s", counted(number_at(job, "steps"), "step").text,
           counted(number_at(job, "gpus"), "GPU").text);
    if (step > 0)
        markup(out, ", with %s of a step spent waiting for the network",
               QUANTITY(AS_SHARE, number_at(job, "exposed_communication_ns") / step));
    markup(out, ".");
    if (!isnan(figure_at(job, "mfu")))
        markup(out, " MFU was %s.", QUANTITY(AS_SHARE, figure_at(job, "mfu")));
    if (figure_at(job, "goodput") < 1)
        markup(out, " Job goodput was %s.", QUANTITY(AS_SHARE, figure_at(job, "goodput")));
    if (!isnan(figure_at(job, "idle_cost_per_run")))
        markup(out,
               " In the currency of the hourly price, idle GPUs cost %s a step and %s for a run of "
               "%s.",
               QUANTITY(AS_NUMBER, figure_at(job, "idle_cost_per_step")),
               QUANTITY(AS_NUMBER, figure_at(job, "idle_cost_per_run")),
               counted(number_at(job, "run_steps"), "step").text);
    tell_slowest_step(out, json_object_get(job, "barriers"));
    finding_end(out);
}

/* Of a sweep, the last size is told. */
static void tell_collectives(FILE *out, const json_t *list)
{
    for (size_t i = 0, told = 0; i < json_array_size(list) && told < ENTRIES_TOLD; i++) {
        const json_t *entry = json_array_get(list, i);
        if (figure_at(json_array_get(list, i + 1), "item") == figure_at(entry, "item"))
            continue;
        bool is_done = !isnan(figure_at(entry, "time_ns"));
        finding_begin(out, is_done ? "plain" : "bad",
                      PHRASE("%s:", titled(entry, "Collective").text));
        markup(out, "%s of %s among %s ", text_at(entry, "op"),
               QUANTITY(AS_BINARY_BYTES, figure_at(entry, "bytes")),
               counted(number_at(entry, "ranks"), "rank").text);
        if (is_done)
            markup(out, "took %s, a bus bandwidth of %s.", TIME_AT(entry, "time_ns"),
                   QUANTITY(AS_GBPS, figure_at(entry, "busbw_GBps")));
        else
            markup(out, "did not finish.");
        finding_end(out);
        told++;
    }
}

static void tell_inference(FILE *out, const json_t *entry)
{
    struct phrase requests = counted(number_at(entry, "requests"), "request");
    bool has_limit = !isnan(figure_at(entry, "limit_ns"));
    double slowest = figure_at(json_object_get(entry, "latency_ns"), "max");
    finding_begin(out, number_at(entry, "over_limit") > 0 ? "bad" : "plain",
                  PHRASE("%s:", titled(entry, "Inference").text));
    if (has_limit)
        markup(out, "%s of %s met the limit of %s", COUNT_AT(entry, "within_limit"), requests.text,
               TIME_AT(entry, "limit_ns"));
    else
        markup(out, "%s", requests.text);
    if (isnan(slowest))
        markup(out, ", and not all finished.");
    else
        markup(out, ", and the slowest took %s.", QUANTITY(AS_NANOSECONDS, slowest));
    finding_end(out);
}

static void tell_unfinished_flows(FILE *out, const json_t *flows)
{
    double unfinished = 0;
    for (size_t i = 0; i < json_array_size(flows); i++)
        unfinished += isnan(figure_at(json_array_get(flows, i), "fct_ns"));
    if (unfinished == 0)
        return;
    finding_begin(out, "plain",
                  PHRASE("%s of %s did not finish.", QUANTITY(AS_COUNT, unfinished),
                         counted((double)json_array_size(flows), "flow").text));
    finding_end(out);
}

static void tell_drops(FILE *out, const json_t *result)
{
    const json_t *totals = json_object_get(result, "totals");
    const json_t *drops = json_object_get(result, "drops");
    const struct drop_description *commonest = drop_descriptions;
    for (int reason = 1; reason < DROP_FIRST_OUTSIDE; reason++)
        if (number_at(drops, drop_descriptions[reason].name) > number_at(drops, commonest->name))
            commonest = &drop_descriptions[reason];
    finding_begin(out, "bad",
                  PHRASE("%s dropped,", counted(number_at(totals, "drops"), "frame").text));
    if (json_object_size(drops) > 1)
        markup(out, "%s of them ", COUNT_AT(drops, commonest->name));
    markup(out, "because %s. The first was at %s.", commonest->meaning,
           TIME_AT(totals, "first_drop_ns"));
    finding_end(out);
}

/* No more than the truth, since an interval in which anything was sent counts as busy. */
static double idle_share(const json_t *recording)
{
    struct track times;
    struct track sent;
    track_load(&times, recording, "time_ns");
    track_load(&sent, recording, "sent_bps");
    double idle = 0;
    for (size_t i = 1; i < sent.count; i++)
        idle += sent.values[i] > 0 ? 0 : times.values[i] - times.values[i - 1];
    return idle > 0 ? idle / times.values[sent.count - 1] : 0;
}

static void tell_recovery(FILE *out, const struct view *view)
{
    const json_t *totals = json_object_get(view->result, "totals");
    double timeouts = number_at(totals, "timeouts");
    /* A job's hosts are also silent while they compute. */
    double idle = look_up(view->result, PATH("jobs", "0")) ? 0 : idle_share(view->recording);
    finding_begin(
        out, "bad",
        PHRASE("Senders resent %s", QUANTITY(AS_BYTES, number_at(totals, "retransmitted_bytes"))));
    markup(out, "to deliver %s, ", QUANTITY(AS_BYTES, number_at(totals, "delivered_bytes")));
    if (timeouts > 0)
        markup(out, "and waited out %s.", counted(timeouts, "timeout").text);
    else
        markup(out, "with no timeout.");
    if (timeouts > 0 && idle >= LEAST_IDLE_SHARE)
        markup(out, " For at least %.0f %% of the run no host sent anything.", floor(100 * idle));
    finding_end(out);
}

static void tell_signals(FILE *out, const json_t *result)
{
    const json_t *totals = json_object_get(result, "totals");
    bool was_paused = number_at(totals, "pause_frames") > 0;
    bool was_dropped = number_at(totals, "drops") > 0;
    if (!was_paused || !was_dropped) {
        finding_begin(out, was_dropped ? "plain" : "good",
                      was_paused    ? "Nothing was dropped."
                      : was_dropped ? "Nothing was paused."
                                    : "Nothing was paused or dropped.");
    } else {
        finding_begin(out, "plain",
                      json_object_get(result, "settings_changed")
                          ? "There were pauses and drops, perhaps under different settings."
                          : "PFC did not prevent every loss.");
    }
    if (was_paused)
        markup(out, "PFC sent %s. ",
               counted(number_at(totals, "pause_frames"), "pause frame").text);
    if (number_at(totals, "ecn_marks") > 0)
        markup(out, "Switches marked %s with ECN, which led to %s.",
               counted(number_at(totals, "ecn_marks"), "frame").text,
               number_at(totals, "cnps") > 0 ? counted(number_at(totals, "cnps"), "CNP").text
                                             : "no CNP");
    finding_end(out);
}

static void tell_failed_programs(FILE *out, const json_t *result)
{
    const json_t *commands = json_object_get(result, "commands");
    const json_t *program = json_object_get(result, "program");
    for (size_t i = 0, told = 0; i < json_array_size(commands) && told < ENTRIES_TOLD; i++) {
        const json_t *command = json_array_get(commands, i);
        if (!is(command, "status", "failed"))
            continue;
        finding_begin(out, "bad", PHRASE("A command on %s failed", text_at(command, "host")));
        markup(out, "with status %s: <code>%s</code>", COUNT_AT(command, "exit"),
               text_fitted(text_at(command, "run"), 120).text);
        finding_end(out);
        told++;
    }
    if (number_at(program, "exit") != 0) {
        finding_begin(out, "bad",
                      PHRASE("The program ended with status %s.", COUNT_AT(program, "exit")));
        finding_end(out);
    }
}

/* A large fabric can earn the same warning on each of a thousand switches. */
static void tell_warnings(FILE *out, const json_t *warnings)
{
    const char *codes[WARNINGS_TOLD];
    size_t told = 0;
    for (size_t i = 0; i < json_array_size(warnings) && told < WARNINGS_TOLD; i++) {
        const json_t *warning = json_array_get(warnings, i);
        size_t alike = 0;
        for (size_t k = 0; k < told; k++)
            alike += is(warning, "code", codes[k]);
        if (alike == WARNINGS_ALIKE)
            continue;
        codes[told++] = text_at(warning, "code");
        finding_begin(out, "warning", "Warning");
        markup(out, "for <code>%s</code>: %s.", text_at(warning, "where"),
               text_at(warning, "message"));
        finding_end(out);
    }
    if (json_array_size(warnings) > told)
        markup(out, "<li class=\"warning\">--json lists %s more.</li>\n",
               counted((double)(json_array_size(warnings) - told), "warning").text);
}

void findings_print(struct page *page, const struct view *view)
{
    FILE *out = page->out;
    const json_t *result = view->result;
    const json_t *totals = json_object_get(result, "totals");
    markup(out, "<ul class=\"findings\">\n");
    if (json_object_get(result, "fidelity"))
        tell_fidelity(out, json_object_get(result, "fidelity"));
    interventions_tell(out, result);
    tell_each(out, result, "deadlocks", tell_deadlock);
    tell_failed_programs(out, result);
    tell_each(out, result, "jobs", tell_job);
    tell_collectives(out, json_object_get(result, "collectives"));
    tell_each(out, result, "inference", tell_inference);
    tell_unfinished_flows(out, json_object_get(result, "flows"));
    if (number_at(totals, "drops") > 0)
        tell_drops(out, result);
    if (number_at(totals, "retransmitted_bytes") > 0 || number_at(totals, "timeouts") > 0)
        tell_recovery(out, view);
    tell_signals(out, result);
    tell_largest_tree(out, result);
    microbursts_tell(out, result);
    watermark_chart_tell(out, result);
    tell_warnings(out, json_object_get(result, "warnings"));
    markup(out, "</ul>\n");
}
