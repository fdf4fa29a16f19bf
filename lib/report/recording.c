#include "report/recording.h"

#include <stdlib.h>
#include <string.h>

#include "core/warning.h"
#include "report/map.h"
#include "report/track.h"
#include "telemetry/cells.h"
#include "telemetry/fields.h"
#include "telemetry/flow_results.h"
#include "telemetry/result.h"

enum {
    QUEUES_KEPT = 2,
    PAUSED_PORTS_KEPT = 16,
    SENDERS_KEPT = 8,
    LONGEST_CONTROL_FRAME = 100, /* on the wire: an ACK, a CNP or a pause */
};

struct candidate {
    uint32_t direction;
    double score, tie_break;
};

struct editor {
    const struct recorder *recorder;
    const struct fabric *fabric;
    uint32_t directions;
    json_t *recording;
    struct candidate *candidates; /* room for every direction */
    size_t count;
    struct track track;
};

static int best_first(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    if (a->tie_break != b->tie_break)
        return a->tie_break > b->tie_break ? -1 : 1;
    return (a->direction > b->direction) - (a->direction < b->direction);
}

static void nominate(struct editor *editor, uint32_t direction, double score, double tie_break)
{
    editor->candidates[editor->count++] = (struct candidate){direction, score, tie_break};
}

static void rank(struct editor *editor)
{
    qsort(editor->candidates, editor->count, sizeof(*editor->candidates), best_first);
}

static picos span_of(const struct recorder *recorder, size_t index)
{
    return recorder->samples[index].time - (index ? recorder->samples[index - 1].time : 0);
}

static double rate_of(const struct recorder *recorder, size_t index, uint32_t direction)
{
    return rate_of_bytes(recorder->samples[index].ports[direction].bytes, span_of(recorder, index));
}

/* Stores as a track what `value` comes to for each `sample`, whose number is `index`. */
#define STORE(editor, object, key, value)                                      \
    do {                                                                       \
        for (size_t index = 0; index < (editor)->track.count; index++) {       \
            const struct sample *sample = &(editor)->recorder->samples[index]; \
            (void)sample;                                                      \
            (editor)->track.values[index] = (double)(value);                   \
        }                                                                      \
        track_store(object, key, &(editor)->track);                            \
    } while (0)

static json_t *port_entry(const struct editor *editor, uint32_t direction)
{
    return json_pack("{ss}", "port",
                     scenario_direction_name(editor->fabric->scenario, direction).text);
}

static double all_drops(const struct editor *editor, const struct sample *sample)
{
    double drops = 0;
    for (uint32_t direction = 0; direction < editor->directions; direction++)
        drops += sample->ports[direction].drops;
    return drops;
}

static double all_paused(const struct editor *editor, size_t index)
{
    double paused = 0;
    for (uint32_t direction = 0; direction < editor->directions; direction++)
        paused += editor->recorder->samples[index].ports[direction].paused;
    return paused / (double)span_of(editor->recorder, index);
}

static double all_sent(const struct editor *editor, size_t index)
{
    const struct scenario *scenario = editor->fabric->scenario;
    double rate = 0;
    for (uint32_t i = 0; i < scenario->host_count; i++)
        rate += rate_of(editor->recorder, index, 2 * scenario->hosts[i].cable);
    return rate;
}

static unsigned deepest_priority(const struct switch_port *port)
{
    unsigned deepest = 0;
    for (unsigned priority = 1; priority < PRIORITIES; priority++)
        if (port->queues[priority].highest > port->queues[deepest].highest)
            deepest = priority;
    return deepest;
}

static double drop_limit(const struct switch_port *port, const struct sample *sample)
{
    const struct buffer *buffer = &port->node->buffer;
    return MIN((double)buffer->queue_limit,
               dynamic_limit(buffer->lossy_alpha, sample->ports[port->port.direction].level,
                             sample->switches[port->node->index].lossy_free));
}

static json_t *build_queue(struct editor *editor, uint32_t direction)
{
    const struct switch_port *port = fabric_switch_port(editor->fabric, direction);
    unsigned bit = 1U << deepest_priority(port);
    json_t *queue = port_entry(editor, direction);
    STORE(editor, queue, "peak", sample->ports[direction].peak);
    STORE(editor, queue, "level", sample->ports[direction].level);
    STORE(editor, queue, "drops", sample->ports[direction].drops);
    /* With virtual output queues, the thresholds apply to each of those and not to their sum. */
    if (port->credits) {
        json_object_set_new(queue, "virtual", json_true());
        return queue;
    }
    if (!(port->lossless & bit))
        STORE(editor, queue, "limit", drop_limit(port, sample));
    if ((port->marked | port->dropped_if_ect) & bit) {
        set_count(queue, "kmin", (uint64_t)port->red.kmin);
        set_count(queue, "kmax", (uint64_t)port->red.kmax);
        json_object_set_new(queue, "red", json_string(port->marked & bit ? "ECN" : "WRED"));
    }
    return queue;
}

static void add_ingress(struct editor *editor, const struct switch_node *node)
{
    json_t *ingress =
        json_pack("{ss}", "switch", editor->fabric->scenario->switches[node->index].name);
    STORE(editor, ingress, "fullest", sample->switches[node->index].fullest_group);
    STORE(editor, ingress, "xoff", sample->switches[node->index].xoff);
    json_object_set_new(editor->recording, "ingress", ingress);
}

/* The root of the largest congestion tree, then those that overflowed most, then the deepest. */
static void add_queues(struct editor *editor, const char *root)
{
    const struct fabric *fabric = editor->fabric;
    editor->count = 0;
    for (uint32_t direction = 0; direction < editor->directions; direction++) {
        const struct port *port = fabric->senders[direction];
        const uint64_t *lost = port->link.drops.frames;
        if (!fabric_switch_port(fabric, direction) || !gauge_highest(&port->queued))
            continue;
        bool is_root =
            root && strcmp(root, scenario_direction_name(fabric->scenario, direction).text) == 0;
        double overflows = (double)(lost[DROP_TAIL] + lost[DROP_BUFFER_FULL] + lost[DROP_WRED]);
        nominate(editor, direction, is_root ? INFINITY : overflows,
                 (double)gauge_highest(&port->queued));
    }
    rank(editor);
    json_t *queues = json_array();
    for (size_t i = 0; i < MIN(editor->count, QUEUES_KEPT); i++) {
        /* A second queue that is not a tenth as deep has nothing to add. */
        const struct candidate *candidate = &editor->candidates[i];
        if (candidate->tie_break >= editor->candidates->tie_break / 10)
            json_array_append_new(queues, build_queue(editor, candidate->direction));
    }
    set_count(editor->recording, "queue_count", editor->count);
    json_object_set_new(editor->recording, "queues", queues);
    const struct switch_port *first =
        editor->count ? fabric_switch_port(fabric, editor->candidates->direction) : NULL;
    if (first && (first->node->lossless & 1U << deepest_priority(first)))
        add_ingress(editor, first->node);
}

static picos first_paused(const struct recorder *recorder, uint32_t direction)
{
    for (size_t i = 0; i < recorder->count; i++)
        if (recorder->samples[i].ports[direction].paused > 0)
            return recorder->samples[i].time;
    return NEVER;
}

/* Those that were paused for longest, in the order in which the pauses reached them. */
static void add_pauses(struct editor *editor)
{
    const struct fabric *fabric = editor->fabric;
    editor->count = 0;
    for (uint32_t direction = 0; direction < editor->directions; direction++) {
        picos paused = port_longest_paused_time(fabric->senders[direction], fabric->course.time);
        if (paused)
            nominate(editor, direction, (double)paused, 0);
    }
    rank(editor);
    set_count(editor->recording, "paused_count", editor->count);
    editor->count = MIN(editor->count, PAUSED_PORTS_KEPT);
    for (size_t i = 0; i < editor->count; i++)
        editor->candidates[i].score =
            -(double)first_paused(editor->recorder, editor->candidates[i].direction);
    rank(editor);
    json_t *pauses = json_array();
    for (size_t i = 0; i < editor->count; i++) {
        uint32_t direction = editor->candidates[i].direction;
        json_t *entry = port_entry(editor, direction);
        set_time(entry, "paused_ns",
                 port_longest_paused_time(fabric->senders[direction], fabric->course.time));
        /* Rounded up, so that no pause is too short to be seen. */
        STORE(editor, entry, "thousandths",
              MIN(1000, ceil(1000.0 * sample->ports[direction].paused /
                             (double)span_of(editor->recorder, index))));
        json_array_append_new(pauses, entry);
    }
    json_object_set_new(editor->recording, "pauses", pauses);
    STORE(editor, editor->recording, "paused_thousandths", 1000 * all_paused(editor, index));
}

static void find_senders(struct editor *editor, uint64_t least_mean_frame)
{
    const struct scenario *scenario = editor->fabric->scenario;
    editor->count = 0;
    for (uint32_t i = 0; i < scenario->host_count; i++) {
        uint32_t direction = 2 * scenario->hosts[i].cable;
        const struct link *link = &editor->fabric->senders[direction]->link;
        if (link->bytes > least_mean_frame * link->frames)
            nominate(editor, direction, 0, 0);
    }
}

static void add_spread(struct editor *editor)
{
    static const char *const keys[] = {"most", "median", "least"};
    struct track tracks[COUNT_OF(keys)] = {0};
    for (size_t index = 0; index < editor->track.count; index++) {
        for (size_t i = 0; i < editor->count; i++)
            editor->candidates[i].score =
                rate_of(editor->recorder, index, editor->candidates[i].direction);
        rank(editor);
        for (size_t k = 0; k < COUNT_OF(keys); k++)
            tracks[k].values[tracks[k].count++] =
                editor->candidates[k * (editor->count - 1) / 2].score;
    }
    json_t *spread = json_object();
    for (size_t k = 0; k < COUNT_OF(keys); k++)
        track_store(spread, keys[k], &tracks[k]);
    json_object_set_new(editor->recording, "spread", spread);
}

/* Hosts that only answer are left out, unless nothing longer than an answer was sent. */
static void add_senders(struct editor *editor)
{
    const struct scenario *scenario = editor->fabric->scenario;
    find_senders(editor, LONGEST_CONTROL_FRAME);
    if (!editor->count)
        find_senders(editor, 0);
    int64_t line_rate = 0;
    for (size_t i = 0; i < editor->count; i++)
        line_rate = MAX(line_rate, editor->fabric->senders[editor->candidates[i].direction]->rate);
    set_count(editor->recording, "sender_count", editor->count);
    set_count(editor->recording, "line_bps", (uint64_t)line_rate);
    if (editor->count > SENDERS_KEPT) {
        add_spread(editor);
        return;
    }
    json_t *senders = json_array();
    for (size_t i = 0; i < editor->count; i++) {
        uint32_t direction = editor->candidates[i].direction;
        json_t *entry = json_pack(
            "{ss}", "host", scenario_node_name(scenario, scenario_sender(scenario, direction)));
        STORE(editor, entry, "bps", rate_of(editor->recorder, index, direction));
        json_array_append_new(senders, entry);
    }
    json_object_set_new(editor->recording, "senders", senders);
}

json_t *recording_build(const struct recorder *recorder, const json_t *result)
{
    const struct fabric *fabric = recorder->probe.fabric;
    const struct scenario *scenario = fabric->scenario;
    struct editor editor = {recorder, fabric, scenario_directions(scenario),
                            .track.count = recorder->count};
    editor.candidates = calloc(editor.directions, sizeof(*editor.candidates));
    if (!editor.candidates)
        return NULL;
    json_t *recording = editor.recording = json_object();
    if (scenario->description)
        json_object_set_new(recording, "description", json_text(scenario->description));
    set_time(recording, "measured_from_ns", measured_from(fabric));
    set_count(recording, "hosts", scenario->host_count);
    set_count(recording, "switches", scenario->switch_count);
    json_object_set_new(recording, "map", map_build(fabric));
    set_time(recording, "interval_ns", recorder->interval);
    STORE(&editor, recording, "time_ns", to_nanoseconds(sample->time));
    STORE(&editor, recording, "sent_bps", all_sent(&editor, index));
    STORE(&editor, recording, "drops", all_drops(&editor, sample));
    add_queues(&editor, json_string_value(look_up(result, PATH("congestion_trees", "0", "root"))));
    add_pauses(&editor);
    add_senders(&editor);
    free(editor.candidates);
    return recording;
}
