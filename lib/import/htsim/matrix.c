/* A connection becomes a flow, and the trigger that starts it becomes its `after`. */
#include <string.h>
#include <strings.h>

#include "import/draft.h"
#include "import/formats.h"
#include "import/htsim/htsim.h"
#include "scenario/scenario.h"

#define ENDLESS_BYTES INT64_C(1000000000000000)
#define UNSET (-1)

enum {
    MOST_WAITS = 10000000,
    ROCE_PAYLOAD = 9000, /* htsim_roce's */
};

enum part {
    NODES,
    CONNECTIONS,
    TRIGGERS,
    FAILURES,
    PARTS,
};

static const char *const part_names[PARTS] = {"Nodes", "Connections", "Triggers", "Failures"};

struct matrix {
    struct import *import;
    struct lines file, tree_file;
    struct htsim_tree tree;
    int64_t stated[PARTS], found[PARTS];
    size_t waits;     /* of a flow for another */
    json_t *triggers; /* {id: {kind, count, causes: [name], targets: [item]}} */
};

struct pair {
    const char *key;
    int64_t *value;
    double most;
    bool may_have_fraction;
};

static int refuse_word(const struct lines *lines, size_t at, const struct pair *pairs,
                       const char *const *flags)
{
    struct spelling spelling = {lines->words[at]};
    for (; pairs->key; pairs++)
        spelling_try(&spelling, pairs->key);
    for (; *flags; flags++)
        spelling_try(&spelling, *flags);
    (void)LINES_FAIL(lines, "\"%.40s\" has no meaning in this line; mend it, or leave it out",
                     lines->words[at]);
    return spelling_suggest(&spelling, lines->problem);
}

/* Reads KEY NUMBER from the second word on. One of `flags` stands alone, and is put in `flag`. */
static int read_pairs(const struct matrix *matrix, const struct pair *pairs,
                      const char *const *flags, int64_t *flag)
{
    const struct lines *lines = &matrix->file;
    unsigned given = 0;
    for (size_t at = 1; at < lines->count; at++) {
        const struct pair *pair = pairs;
        int64_t index = 0;
        while (pair->key && !lines_word_is(lines, at, pair->key))
            pair++;
        while (flags[index] && !lines_word_is(lines, at, flags[index]))
            index++;
        if (!flags[index] && !pair->key)
            return refuse_word(lines, at, pairs, flags);
        if (given >> (pair - pairs) & 1)
            draft_note_repeat(matrix->import, lines->name, pair->key ? pair->key : "a line's kind");
        given |= 1U << (pair - pairs);
        struct field field = {"a number", pair->may_have_fraction ? UNIT_FACTOR : UNIT_COUNT, 0,
                              pair->most};
        if (flags[index])
            *flag = index;
        else if (pair->value && lines_whole(lines, ++at, &field, pair->value))
            return -1;
    }
    return 0;
}

static json_t *trigger_part(const struct matrix *matrix, int64_t id, const char *part)
{
    char key[24];
    snprintf(key, sizeof(key), "%ld", id);
    if (!json_object_get(matrix->triggers, key))
        json_object_set_new(matrix->triggers, key, json_pack("{s[]s[]}", "causes", "targets"));
    json_t *trigger = json_object_get(matrix->triggers, key);
    return part ? json_object_get(trigger, part) : trigger;
}

static int read_ends(const struct matrix *matrix, int64_t ends[2])
{
    struct lines halves = matrix->file;
    char *arrow = strstr(halves.words[0], "->");
    const struct field *host = WHOLE_FIELD("a node", 0, matrix->stated[NODES] - 1);
    halves.words = (char *[]){halves.words[0], arrow + 2};
    halves.count = 2;
    *arrow = '\0';
    if (lines_whole(&halves, 0, host, &ends[0]) || lines_whole(&halves, 1, host, &ends[1]))
        return -1;
    return ends[0] == ends[1]
               ? LINES_FAIL(&halves, "node %ld sends to itself; name another", ends[0])
               : 0;
}

struct connection {
    int64_t ends[2], id, size, start, trigger, when_sent, when_received, priority, addon;
};

static void note_connection(struct import *import, const struct connection *flow)
{
    if (flow->start > 0)
        draft_note(import, "`start` is read as picoseconds, as htsim's parser does. Some of its "
                           "programs and older matrices mean microseconds.");
    if (flow->when_received)
        draft_note(import, "A recv_done_trigger fires when the last ACK is back, which is half a "
                           "round trip late.");
    if (flow->priority != UNSET || flow->addon != UNSET)
        draft_note(import, "`prio` and `addon` are not carried over.");
    if (!flow->size) {
        draft_note_on(import, "stop",
                      "A flow without a size never ends, so the run stops after 1 ms.");
        draft_set(import->scenario, "stop", draft_time(MILLISECOND));
    }
}

static int read_connection(struct matrix *matrix)
{
    const struct lines *lines = &matrix->file;
    struct connection flow = {.start = UNSET, .priority = UNSET, .addon = UNSET};
    const struct pair pairs[] = {{"id", &flow.id, UINT32_MAX},
                                 {"size", &flow.size, 1e15},
                                 {"start", &flow.start, 8e18, true},
                                 {"trigger", &flow.trigger, UINT32_MAX},
                                 {"send_done_trigger", &flow.when_sent, UINT32_MAX},
                                 {"recv_done_trigger", &flow.when_received, UINT32_MAX},
                                 {"prio", &flow.priority, UINT32_MAX},
                                 {0}};
    if (read_ends(matrix, flow.ends) ||
        read_pairs(matrix, pairs, (const char *const[]){"addon", NULL}, &flow.addon))
        return -1;
    if ((flow.start == UNSET) == !flow.trigger)
        return LINES_FAIL(lines, "a connection begins at a time or by a trigger; give it either "
                                 "`start` or `trigger`");
    note_connection(matrix->import, &flow);
    json_t *name =
        flow.id ? json_sprintf("flow %ld", flow.id) : json_sprintf("line %zu", lines->number);
    json_t *item = json_pack("{sssosososo}", "kind", "flow", "name", name, "from",
                             draft_host(flow.ends[0]), "to", draft_host(flow.ends[1]), "bytes",
                             draft_size(flow.size ? flow.size : ENDLESS_BYTES));
    if (flow.start > 0)
        json_object_set_new(item, "start", draft_time(flow.start));
    if (flow.trigger)
        json_array_append(trigger_part(matrix, flow.trigger, "targets"), item);
    if (flow.when_sent)
        json_array_append(trigger_part(matrix, flow.when_sent, "causes"), name);
    if (flow.when_received)
        json_array_append(trigger_part(matrix, flow.when_received, "causes"), name);
    draft_append(matrix->import, "workload", item);
    return 0;
}

enum trigger_kind {
    ONESHOT,
    MULTISHOT,
    BARRIER,
};

static int read_trigger(struct matrix *matrix)
{
    int64_t id = 0;
    int64_t count = 0;
    int64_t kind = UNSET;
    const struct pair pairs[] = {{"id", &id, UINT32_MAX}, {"count", &count, MAX_FLOWS}, {0}};
    if (read_pairs(matrix, pairs, (const char *const[]){"oneshot", "multishot", "barrier", NULL},
                   &kind))
        return -1;
    if (!id || kind == UNSET)
        return LINES_FAIL(&matrix->file, "write a trigger as in \"trigger id 1 oneshot\"");
    json_t *trigger = trigger_part(matrix, id, NULL);
    if (json_object_get(trigger, "kind"))
        draft_note_repeat(matrix->import, matrix->file.name, "a trigger's id");
    json_object_set_new(trigger, "kind", json_integer(kind));
    json_object_set_new(trigger, "count", json_integer(kind == BARRIER ? count : 1));
    return 0;
}

static int read_failure(struct matrix *matrix)
{
    int64_t tier = UNSET;
    int64_t number = UNSET;
    int64_t link = UNSET;
    const struct pair pairs[] = {
        {"switch_type"}, {"switch_id", &number, MAX_SWITCHES}, {"link_id", &link, MAX_PORTS}, {0}};
    if (read_pairs(matrix, pairs, (const char *const[]){"TOR", "AGG", "CORE", NULL}, &tier))
        return -1;
    json_t *name = tier == UNSET || number == UNSET || link == UNSET
                       ? NULL
                       : htsim_name_uplink(&matrix->tree, tier, number, link);
    if (!name)
        return LINES_FAIL(&matrix->file,
                          "this names no link upwards in the topology; write it as in "
                          "\"failure switch_type AGG switch_id 0 link_id 0\"");
    draft_note(matrix->import, "A failure's link_id is read as the place among its switch's links "
                               "upwards. For most switches, htsim's own code picks another core.");
    draft_append(matrix->import, "faults", json_pack("{sosb}", "link", name, "down", true));
    draft_set(matrix->import->scenario, "reconvergence", draft_time(0));
    return 0;
}

static int suggest_first_word(const struct lines *lines)
{
    struct spelling spelling = {lines_word(lines, 0)};
    spelling_try(&spelling, "trigger");
    spelling_try(&spelling, "failure");
    for (int part = 0; part < PARTS; part++)
        spelling_try(&spelling, part_names[part]);
    return spelling.distance ? spelling_suggest(&spelling, lines->problem) : -1;
}

static int read_header(struct matrix *matrix)
{
    struct lines *lines = &matrix->file;
    unsigned given = 0;
    for (int part = 0; part < PARTS;) {
        if (!lines_word_is(lines, 0, part_names[part])) {
            part++;
            continue;
        }
        if (lines_whole(lines, 1, WHOLE_FIELD("a count", 0, part == NODES ? MAX_HOSTS : MAX_FLOWS),
                        &matrix->stated[part]) ||
            lines_check_end(lines, 2, "give a key and one number on each line"))
            return -1;
        if (given >> part & 1)
            draft_note_repeat(matrix->import, lines->name, part_names[part]);
        given |= 1U << part;
        lines_next(lines);
        part = 0;
    }
    if (matrix->stated[NODES] < 2) {
        (void)LINES_FAIL(lines, "expected a header such as \"Nodes 16\" and \"Connections 15\" by "
                                "now, or a topology's \"Tiers 3\"; begin a comment with #");
        return suggest_first_word(lines);
    }
    if (!matrix->tree_file.name)
        htsim_assume_tree(matrix->import, matrix->stated[NODES], &matrix->tree);
    if (matrix->stated[NODES] > matrix->tree.hosts)
        return FAIL(lines->problem, "%s has %ld nodes, and %s only %ld; give a larger topology",
                    lines->name, matrix->stated[NODES], matrix->tree_file.name, matrix->tree.hosts);
    return 0;
}

static int read_body(struct matrix *matrix)
{
    static int (*const readers[PARTS])(struct matrix *) = {
        [CONNECTIONS] = read_connection, [TRIGGERS] = read_trigger, [FAILURES] = read_failure};
    struct lines *lines = &matrix->file;
    for (; lines->count; lines_next(lines)) {
        const char *first = lines_word(lines, 0);
        enum part part = strstr(first, "->")                  ? CONNECTIONS
                         : lines_word_is(lines, 0, "trigger") ? TRIGGERS
                                                              : FAILURES;
        if (part == FAILURES && !lines_word_is(lines, 0, "failure")) {
            (void)LINES_FAIL(lines,
                             "expected a connection such as \"0->1 start 0 size 2000000\" (with no "
                             "space at its arrow), a trigger or a failure, but found \"%.40s\"; "
                             "begin a comment with #",
                             first);
            return suggest_first_word(lines);
        }
        /* Those beyond the header's count are only counted, for the message below. */
        if (matrix->found[part]++ < matrix->stated[part] && readers[part](matrix))
            return -1;
    }
    for (int part = CONNECTIONS; part < PARTS; part++)
        if (matrix->found[part] != matrix->stated[part])
            return FAIL(lines->problem,
                        "%s: its header has %s %ld, but it holds %ld; mend one or "
                        "the other",
                        lines->name, part_names[part], matrix->stated[part], matrix->found[part]);
    return 0;
}

static int apply_trigger(struct matrix *matrix, const char *id, const json_t *trigger)
{
    json_t *causes = json_object_get(trigger, "causes");
    const json_t *targets = json_object_get(trigger, "targets");
    const json_t *kind = json_object_get(trigger, "kind");
    bool takes_turns = json_integer_value(kind) == MULTISHOT;
    size_t firings = json_array_size(causes);
    size_t needed = takes_turns ? json_array_size(targets)
                                : (size_t)json_integer_value(json_object_get(trigger, "count"));
    if (!json_array_size(targets))
        return 0;
    if (!kind)
        return FAIL(matrix->import->problem,
                    "%s: trigger %s is used but not declared; add a line "
                    "such as \"trigger id %s oneshot\"",
                    matrix->file.name, id, id);
    if (!firings || (takes_turns ? firings < needed : firings != needed))
        return FAIL(matrix->import->problem,
                    "%s: trigger %s takes %zu firings to start its flows, "
                    "and %zu connections fire it; make the two equal",
                    matrix->file.name, id, needed, firings);
    matrix->waits += json_array_size(targets) * (takes_turns ? 1 : firings);
    if (matrix->waits > MOST_WAITS)
        return FAIL(matrix->import->problem,
                    "%s: with trigger %s, flows wait for other flows over %d times; put one small "
                    "flow between a barrier and those that it starts",
                    matrix->file.name, id, MOST_WAITS);
    if (takes_turns && firings > 1)
        draft_note(matrix->import, "A multishot trigger's nth flow waits for the nth connection in "
                                   "the file that fires it, and not for the nth to end.");
    for (size_t i = 0; i < json_array_size(targets); i++)
        json_object_set(json_array_get(targets, i), "after",
                        takes_turns || firings == 1 ? json_array_get(causes, takes_turns ? i : 0)
                                                    : causes);
    return 0;
}

static int read_matrix(struct matrix *matrix)
{
    const char *id;
    json_t *trigger;
    if (read_header(matrix) || read_body(matrix))
        return -1;
    json_object_foreach (matrix->triggers, id, trigger)
        if (apply_trigger(matrix, id, trigger))
            return -1;
    return 0;
}

/* Both begin with Nodes, but only a topology has lines that begin with Tier. */
static bool has_tiers(const char *text)
{
    for (; *(text = lines_start(text)); text += strcspn(text, "\r\n"))
        if (strncasecmp(text, "Tier", strlen("Tier")) == 0)
            return true;
    return false;
}

static int take_file(struct matrix *matrix, struct import_file *file)
{
    bool is_tree = has_tiers(file->text);
    struct lines lines;
    bool failed = lines_open(&lines, file, matrix->import->problem) ||
                  (is_tree ? lines_assign(&matrix->tree_file, &lines, "topologies")
                           : lines_assign(&matrix->file, &lines, "connection matrices"));
    lines_close(&lines);
    return failed ? -1 : 0;
}

static int convert(struct matrix *matrix)
{
    struct import *import = matrix->import;
    for (size_t i = 0; i < import->file_count; i++)
        if (take_file(matrix, &import->files[i]))
            return -1;
    draft_set(import->scenario, "nic",
              json_pack("{sisssi}", "payload", ROCE_PAYLOAD, "cc", "none", "ack_every", 1));
    draft_note(import,
               "htsim takes its transport from its command line, so htsim_roce's is assumed.");
    draft_note_on(
        import, "switch.pfc.enabled switch.buffer",
        "It has PFC, but ports share a buffer here, and pause later than at its 15 packets.");
    draft_note_on(import, "nic.cc", "It has no congestion control.");
    draft_note_on(import, "nic.payload", "Its payloads are of %d B.", ROCE_PAYLOAD);
    if ((matrix->tree_file.name && htsim_read_tree(import, &matrix->tree_file, &matrix->tree)) ||
        (matrix->file.name && read_matrix(matrix)))
        return -1;
    htsim_write_tree(import, &matrix->tree);
    if (!matrix->found[CONNECTIONS]) {
        json_t *hosts = json_array();
        for (int64_t host = 0; host < matrix->tree.hosts; host++)
            json_array_append_new(hosts, draft_host(host));
        draft_trial_incast(import, hosts, 0);
    }
    return 0;
}

int htsim_import(struct import *import)
{
    struct matrix matrix = {import, .triggers = json_object()};
    int status = convert(&matrix);
    lines_close(&matrix.file);
    lines_close(&matrix.tree_file);
    json_decref(matrix.triggers);
    return status;
}
