/*
 * A workload of AICB, as SimAI plays it: the rows' forward passes in order, and then their input
 * and weight gradients from the last row back. Each collective becomes an item for each of its
 * groups, which starts after the group's last one and the compute between them.
 */
#include <ctype.h>
#include <string.h>

#include "core/text.h"
#include "core/warning.h"
#include "import/draft.h"
#include "import/formats.h"
#include "import/hpcc/hpcc.h"

#define ASSUMED_RATE INT64_C(400000000000)

enum {
    COLUMNS = 12,
    ASSUMED_GPUS = 8,
};

enum pass {
    FORWARD,
    INPUT_GRADIENT,
    WEIGHT_GRADIENT,
    PASSES,
};

/* Groups of `size` ranks, each `stride` after the last. */
struct groups {
    int64_t size, stride;
};

struct step {
    picos compute;
    const char *op; /* or NULL */
    struct groups groups;
    int64_t bytes;
};

struct row {
    const char *name;
    struct step steps[PASSES];
    picos update; /* follows each of its collectives */
};

struct aicb {
    struct import *import;
    struct lines file;
    struct hpcc fabric;
    bool is_micro;
    int64_t gpus, tp, ep, pp;
    struct list rows;
    json_t *hosts, *waits; /* by rank: its host, and the name of the last item that held it up */
    picos computed;        /* by every rank, since that item */
};

static const struct field ticks = {"a time in nanoseconds", UNIT_FACTOR, 0, 1e13, NANOSECOND};
static const char *const policies[] = {"MICRO", "HYBRID_TRANSFORMER",
                                       "HYBRID_TRANSFORMER_FWD_IN_BCKWD"};

/* COUNT_OF(policies) if it has none of them. */
static size_t policy_of(const struct lines *lines)
{
    size_t policy = 0;
    while (policy < COUNT_OF(policies) && !lines_word_is(lines, 0, policies[policy]))
        policy++;
    return policy;
}

static bool is_workload(const struct lines *lines)
{
    const char *first = lines_word(lines, 0);
    return policy_of(lines) < COUNT_OF(policies) ||
           (isupper((unsigned char)*first) &&
            (lines->count == 1 || strncmp(first, "HYBRID", strlen("HYBRID")) == 0 ||
             strchr(lines_word(lines, 1), ':')));
}

/* Cuts "key: 2", "key:2", "key = 2" or "key 2" to its key, and returns the value. */
static char *take_value(const struct lines *lines, size_t at)
{
    char *key = lines->words[at];
    char *value = key + strcspn(key, ":=");
    if (*value)
        *value++ = '\0';
    while (!*value && ++at < lines->count)
        value = lines->words[at] + strspn(lines->words[at], ":=");
    return *value ? value : key;
}

static int read_keys(struct aicb *aicb, int64_t *recomputed)
{
    const struct {
        const char *name;
        int64_t *value;
        double least;
    } keys[] = {{"model_parallel_NPU_group", &aicb->tp, 1},
                {"ep", &aicb->ep, 1},
                {"pp", &aicb->pp, 1},
                {"all_gpus", &aicb->gpus, 1},
                {"checkpoint_initiates", recomputed},
                {"vpp"},
                {"ga"}};
    const struct lines *lines = &aicb->file;
    unsigned given = 0;
    for (size_t at = 1; at < lines->count; at++) {
        if (!isalpha((unsigned char)*lines->words[at]))
            continue;
        struct lines value = *lines;
        value.words = (char *[]){take_value(lines, at)};
        value.count = 1;
        struct spelling spelling = {lines->words[at]};
        size_t key = 0;
        for (; key < COUNT_OF(keys) && !lines_word_is(lines, at, keys[key].name); key++)
            spelling_try(&spelling, keys[key].name);
        if (key == COUNT_OF(keys)) {
            draft_note_slip(aicb->import, lines->name, &spelling);
            continue;
        }
        if (given >> key & 1)
            draft_note_repeat(aicb->import, lines->name, keys[key].name);
        given |= 1U << key;
        if (keys[key].value &&
            lines_whole(&value, 0, WHOLE_FIELD("a count", keys[key].least, 1e6), keys[key].value))
            return -1;
    }
    return 0;
}

static int read_header(struct aicb *aicb)
{
    const struct lines *lines = &aicb->file;
    int64_t recomputed = 0;
    size_t policy = policy_of(lines);
    if (policy == COUNT_OF(policies))
        return LINES_FAIL(lines, "the policy \"%.40s\" is not supported; begin with %s, %s or %s",
                          lines_word(lines, 0), policies[0], policies[1], policies[2]);
    aicb->is_micro = policy == 0;
    if (read_keys(aicb, &recomputed))
        return -1;
    if (recomputed)
        draft_note(aicb->import, "Forward passes that are repeated from checkpoints are left out.");
    if (aicb->pp > 1)
        draft_note(aicb->import,
                   "The rows are one stage of %ld, so only that stage's GPUs run. The "
                   "pipeline's own traffic and its bubbles are left out.",
                   aicb->pp);
    return 0;
}

static int settle_gpus(struct aicb *aicb)
{
    struct hpcc *fabric = &aicb->fabric;
    int64_t replica = aicb->tp * aicb->ep * aicb->pp;
    json_t *hosts = hpcc_list_hosts(fabric);
    int64_t room = (int64_t)json_array_size(hosts);
    json_decref(hosts);
    if (!aicb->gpus) {
        /* Two replicas at the least, or the gradients would have nowhere to go. */
        aicb->gpus = room ? room * aicb->pp : replica * MAX(howmany(ASSUMED_GPUS, replica), 2);
        draft_note(aicb->import, "The first line lacks all_gpus, so %ld are assumed.", aicb->gpus);
    }
    if (aicb->gpus % replica)
        return LINES_FAIL(&aicb->file,
                          "%ld GPUs are no multiple of model_parallel_NPU_group × ep × "
                          "pp, which is %ld; give all_gpus: one that is",
                          aicb->gpus, replica);
    aicb->gpus /= aicb->pp;
    if (aicb->gpus > (fabric->topology_file.name ? room : MAX_PORTS))
        return LINES_FAIL(&aicb->file,
                          "a stage has %ld GPUs, which is more than the topology has "
                          "hosts; give a larger topology, or lower all_gpus",
                          aicb->gpus);
    return fabric->topology_file.name ? 0
                                      : hpcc_assume_star(fabric, MAX(aicb->gpus, 2), ASSUMED_RATE);
}

static int read_step(const struct aicb *aicb, enum pass pass, struct step *step)
{
    static const char *const ops[][2] = {{"NONE", NULL},
                                         {"ALLREDUCE", "all-reduce"},
                                         {"ALLREDUCEALLTOALL", "all-reduce"},
                                         {"ALLGATHER", "all-gather"},
                                         {"REDUCESCATTER", "reduce-scatter"},
                                         {"ALLTOALL", "all-to-all"},
                                         {"BROADCAST", "broadcast"}};
    const struct lines *lines = &aicb->file;
    size_t at = 2 + 3 * (size_t)pass;
    char *word = lines->words[at + 1];
    lines_to_capitals(word);
    size_t length = strcspn(word, "_");
    size_t op = 0;
    int64_t dp = aicb->gpus / aicb->tp;
    while (op < COUNT_OF(ops) &&
           (strlen(ops[op][0]) != length || strncmp(word, ops[op][0], length) != 0))
        op++;
    if (strcmp(word + length, "_EP") == 0)
        step->groups = (struct groups){aicb->ep, aicb->tp};
    else if (strcmp(word + length, "_DP_EP") == 0)
        step->groups = (struct groups){dp / aicb->ep, aicb->tp * aicb->ep};
    else if (!word[length])
        step->groups =
            pass == WEIGHT_GRADIENT ? (struct groups){dp, aicb->tp} : (struct groups){aicb->tp, 1};
    if (op == COUNT_OF(ops) || !step->groups.size)
        return LINES_FAIL(lines,
                          "there is no collective \"%.40s\"; write NONE, ALLREDUCE, ALLGATHER, "
                          "REDUCESCATTER, ALLTOALL or BROADCAST, perhaps with _EP or _DP_EP",
                          word);
    step->op = ops[op][1];
    if (strstr(word, "REDUCEALL"))
        draft_note(aicb->import, "ALLREDUCEALLTOALL became an all-reduce, as it does in SimAI.");
    if (strstr(word, "BROADCAST"))
        draft_note(aicb->import, "BROADCAST is run here, where SimAI passes over it.");
    return lines_whole(lines, at, &ticks, &step->compute) ||
           lines_whole(lines, at + 2, WHOLE_FIELD("a size in bytes", 0, 1e13), &step->bytes);
}

static int read_rows(struct aicb *aicb)
{
    struct lines *lines = &aicb->file;
    int64_t count;
    lines_next(lines);
    if (lines_whole(lines, 0, WHOLE_FIELD("the count of rows", 1, 100000), &count) ||
        lines_check_end(lines, 1, "give the count of rows a line of its own"))
        return -1;
    for (int64_t done = 0; done < count; done++) {
        if (!lines_next(lines) || lines->count != COLUMNS)
            return LINES_FAIL(lines,
                              "expected row %ld of %ld, in %d columns parted by spaces, so with "
                              "none in its name; mend it, or the count on the second line",
                              done + 1, count, COLUMNS);
        struct row *row = list_extend(&aicb->rows, sizeof(*row));
        if (!row)
            return FAIL_NO_MEMORY(lines->problem);
        *row = (struct row){lines_word(lines, 0)};
        for (enum pass pass = FORWARD; pass < PASSES; pass++)
            if (read_step(aicb, pass, &row->steps[pass]))
                return -1;
        if (lines_whole(lines, COLUMNS - 1, &ticks, &row->update))
            return -1;
    }
    if (lines_next(lines))
        draft_note(aicb->import, "Rows beyond the count of %ld are left out, as SimAI leaves them.",
                   count);
    return 0;
}

/* Before any is written, since a short file can ask for very many. */
static int check_connections(const struct aicb *aicb)
{
    const struct row *rows = aicb->rows.items;
    int64_t connections = 0;
    for (size_t i = 0; i < aicb->rows.count; i++) {
        for (int pass = aicb->is_micro ? WEIGHT_GRADIENT : FORWARD; pass < PASSES; pass++) {
            const struct step *step = &rows[i].steps[pass];
            if (step->op && step->bytes && step->groups.size > 1)
                connections +=
                    aicb->gpus * (strcmp(step->op, "all-to-all") ? 1 : step->groups.size - 1);
        }
    }
    if (connections > MAX_FLOWS)
        return FAIL(aicb->import->problem,
                    "%s: its collectives need more than the %d connections that a scenario holds; "
                    "lower all_gpus or the count of rows, or describe the job as a `training` item",
                    aicb->file.name, MAX_FLOWS);
    if (!connections)
        return FAIL(aicb->import->problem,
                    "%s: no collective in it has bytes and a group of several GPUs; raise all_gpus "
                    "on its first line",
                    aicb->file.name);
    return 0;
}

/* Takes `name`. */
static void add_item(struct aicb *aicb, const struct step *step, int64_t first, json_t *name,
                     bool blocks)
{
    json_t *ranks = json_array();
    json_t *after = json_array();
    json_t *listed = json_object();
    for (int64_t i = 0; i < step->groups.size; i++) {
        size_t rank = (size_t)(first + i * step->groups.stride);
        json_t *earlier = json_array_get(aicb->waits, rank);
        json_array_append(ranks, json_array_get(aicb->hosts, rank));
        if (json_is_string(earlier) && !json_object_get(listed, json_string_value(earlier))) {
            json_object_set(listed, json_string_value(earlier), earlier);
            json_array_append(after, earlier);
        }
        if (blocks)
            json_array_set(aicb->waits, rank, name);
    }
    json_t *item = json_pack("{sssosssoso}", "kind", "collective", "name", name, "op", step->op,
                             "bytes", draft_size(step->bytes), "ranks", ranks);
    if (json_array_size(after))
        json_object_set(item, "after",
                        json_array_size(after) > 1 ? after : json_array_get(after, 0));
    if (aicb->computed)
        json_object_set_new(item, "start", draft_time(aicb->computed));
    draft_append(aicb->import, "workload", item);
    json_decref(after);
    json_decref(listed);
}

static void play(struct aicb *aicb, size_t index, enum pass pass)
{
    static const char *const pass_names[PASSES] = {"forward", "input gradient", "weight gradient"};
    const struct row *row = (struct row *)aicb->rows.items + index;
    const struct step *step = &row->steps[pass];
    struct groups groups = step->groups;
    bool blocks = pass != WEIGHT_GRADIENT || aicb->is_micro;
    aicb->computed = MIN(aicb->computed + step->compute, TIME_END);
    if (!step->op || !step->bytes)
        return;
    if (groups.size == 1) {
        draft_note(aicb->import,
                   "Collectives whose groups have one GPU send nothing, and are left out.");
        return;
    }
    for (int64_t group = 0; group < aicb->gpus / groups.size; group++) {
        char name[160] = "";
        APPEND(name, "%zu %.80s, %s", index + 1, row->name, pass_names[pass]);
        if (groups.size < aicb->gpus)
            APPEND(name, ", group %ld", group);
        add_item(aicb, step,
                 group / groups.stride * groups.stride * groups.size + group % groups.stride,
                 json_text(name), blocks);
    }
    aicb->computed = blocks ? row->update : aicb->computed;
}

static void play_rows(struct aicb *aicb)
{
    size_t count = aicb->rows.count;
    aicb->hosts = hpcc_list_hosts(&aicb->fabric);
    aicb->waits = json_array();
    for (int64_t rank = 0; rank < aicb->gpus; rank++)
        json_array_append_new(aicb->waits, json_null());
    for (size_t i = 0; i < count; i++)
        play(aicb, i, aicb->is_micro ? WEIGHT_GRADIENT : FORWARD);
    for (size_t i = count; !aicb->is_micro && i-- > 0;) {
        play(aicb, i, INPUT_GRADIENT);
        play(aicb, i, WEIGHT_GRADIENT);
    }
    if (aicb->is_micro)
        draft_note(aicb->import, "MICRO's weight gradients are run one after another.");
    else if (aicb->computed >= MICROSECOND)
        draft_note(aicb->import,
                   "The run ends with its last collective. Compute goes on for %s after "
                   "the last one that it waits for.",
                   TIME_TEXT(aicb->computed));
}

static int convert(struct aicb *aicb)
{
    struct import *import = aicb->import;
    struct hpcc *fabric = &aicb->fabric;
    for (size_t i = 0; i < import->file_count; i++) {
        struct lines lines;
        bool failed = lines_open(&lines, &import->files[i], import->problem) ||
                      (is_workload(&lines) ? lines_assign(&aicb->file, &lines, "workloads")
                                           : hpcc_take_file(fabric, &lines));
        lines_close(&lines);
        if (failed)
            return -1;
    }
    if (!aicb->file.name || fabric->flow_file.name || fabric->sizes_file.name)
        return FAIL(import->problem,
                    "give one workload, whose first word is a policy such as %s, and "
                    "with it nothing but SimAI's topology and config",
                    policies[2]);
    if (hpcc_read_config(fabric) || (fabric->topology_file.name && hpcc_read_topology(fabric)) ||
        read_header(aicb) || settle_gpus(aicb) || read_rows(aicb) || check_connections(aicb) ||
        hpcc_write_fabric(fabric))
        return -1;
    if (!fabric->config_file.name)
        draft_note(import, "No config was given, so what is not set has rocelab's default.");
    play_rows(aicb);
    return 0;
}

int aicb_import(struct import *import)
{
    struct aicb aicb = {import, .fabric = {import}, .tp = 1, .ep = 1, .pp = 1};
    int status = convert(&aicb);
    lines_close(&aicb.file);
    hpcc_release(&aicb.fabric);
    free(aicb.rows.items);
    json_decref(aicb.hosts);
    json_decref(aicb.waits);
    return status;
}
