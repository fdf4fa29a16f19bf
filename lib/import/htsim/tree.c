/* Switches keep htsim's numbers within their tiers, as leafN, spineN and coreN. */
#include "import/draft.h"
#include "import/htsim/htsim.h"
#include "scenario/scenario.h"

#define GIGABIT INT64_C(1000000000)

static const char *const tier_names[HTSIM_TIERS] = {"leaf", "spine", "core"};

struct tree_reader {
    struct import *import;
    struct lines *lines;
    struct htsim_tree *tree;
    int64_t tier;                /* -1 before the first */
    unsigned given[HTSIM_TIERS]; /* a bit for each key; the first also has those of the whole */
};

enum {
    TIER_KEY = 3, /* those before it are of the whole tree, and those after it of one tier */
};

static int read_line(struct tree_reader *reader)
{
    const struct lines *lines = reader->lines;
    struct htsim_tree *tree = reader->tree;
    struct htsim_tier *tier = &tree->tiers[MAX(reader->tier, 0)];
    const struct {
        const char *name;
        struct field field;
        int64_t *value;
    } keys[] = {
        {"Nodes", {"a count of hosts", UNIT_COUNT, 2, MAX_HOSTS}, &tree->hosts},
        {"Podsize", {"a count of hosts", UNIT_COUNT, 1, MAX_HOSTS}, &tree->pod_hosts},
        {"Tiers", {"a count of tiers", UNIT_COUNT, 2, 3}, &tree->tier_count},
        [TIER_KEY] = {"Tier", {"a tier", UNIT_COUNT, 0, HTSIM_TIERS - 1}, &reader->tier},
        {"Downlink_speed_Gbps", {"Gb/s", UNIT_FACTOR, 0.001, 1e4, GIGABIT}, &tier->rate},
        {"Downlink_Latency_ns", {"nanoseconds", UNIT_FACTOR, 0, 1e10, NANOSECOND}, &tier->delay},
        {"Switch_Latency_ns", {"nanoseconds", UNIT_FACTOR, 0, 1e10, NANOSECOND}, &tier->latency},
        {"Radix_Down", {"a count of ports", UNIT_COUNT, 1, MAX_PORTS}, &tier->radix_down},
        {"Radix_Up", {"a count of ports", UNIT_COUNT, 1, MAX_PORTS}, &tier->radix_up},
        {"Bundle", {"a count of links", UNIT_COUNT, 1, MAX_PARALLEL_LINKS}, &tier->bundle},
        {"Oversubscribed"}, /* follows from the radixes */
        {"Queue_Up"},
        {"Queue_Down"},
    };
    struct spelling spelling = {lines->words[0]};
    size_t key = 0;
    for (; key < COUNT_OF(keys) && !lines_word_is(lines, 0, keys[key].name); key++)
        spelling_try(&spelling, keys[key].name);
    if (key == COUNT_OF(keys)) {
        (void)LINES_FAIL(lines, "a topology has no key \"%.40s\"; mend it, or put a # before it",
                         spelling.typed);
        return spelling_suggest(&spelling, lines->problem);
    }
    if (key > TIER_KEY && reader->tier < 0)
        return LINES_FAIL(lines, "%s is a key of one tier; put a line such as \"Tier 0\" before it",
                          keys[key].name);
    unsigned *given = &reader->given[key > TIER_KEY ? reader->tier : 0];
    if (*given >> key & 1 && key != TIER_KEY)
        draft_note_repeat(reader->import, lines->name, keys[key].name);
    *given |= 1U << key;
    if (strstr(keys[key].name, "Queue"))
        draft_note(reader->import, "Queue_Up and Queue_Down are not carried over: ports share a "
                                   "buffer, whose size is switch.buffer.size.");
    if (lines_check_end(lines, 2, "give a key and one number on each line"))
        return -1;
    return keys[key].value ? lines_whole(lines, 1, &keys[key].field, keys[key].value) : 0;
}

/* The switches of the tier above to which one of this tier is joined. */
static int64_t parents(const struct htsim_tree *tree, int64_t tier)
{
    return tree->tiers[tier].radix_up / tree->tiers[tier + 1].bundle;
}

static int64_t pods(const struct htsim_tree *tree)
{
    return tree->hosts / tree->pod_hosts;
}

static void count_switches(struct htsim_tree *tree)
{
    tree->tiers[HTSIM_TOR].switches = tree->hosts / tree->tiers[HTSIM_TOR].radix_down;
    tree->tiers[HTSIM_AGG].switches = pods(tree) * parents(tree, HTSIM_TOR);
    tree->tiers[HTSIM_CORE].switches = parents(tree, HTSIM_TOR) * parents(tree, HTSIM_AGG);
}

/* Returns what is wrong, or NULL. */
static const char *settle(struct htsim_tree *tree)
{
    struct htsim_tier *tiers = tree->tiers;
    if (!tree->hosts || tree->tier_count < 2 || !tree->pod_hosts)
        return "give Nodes, Tiers and Podsize";
    for (int64_t i = 0; i < tree->tier_count; i++)
        if (!tiers[i].rate || tiers[i].delay < 0 || !tiers[i].radix_down ||
            !tiers[i].radix_up != (i + 1 == tree->tier_count))
            return "give each tier Downlink_speed_Gbps, Downlink_Latency_ns and Radix_Down, and "
                   "all but the top one Radix_Up";
    if (tree->hosts % tree->pod_hosts || tree->pod_hosts % tiers[HTSIM_TOR].radix_down)
        return "make Nodes a multiple of Podsize, and that of tier 0's Radix_Down";
    if (tiers[HTSIM_TOR].bundle > 1 || (tree->tier_count == 2 && pods(tree) > 1))
        return "a host has one link, and two tiers one pod; mend tier 0's Bundle, or Podsize";
    count_switches(tree);
    int64_t all_links = tree->hosts;
    for (int64_t i = 1; i < tree->tier_count; i++) {
        int64_t links = tiers[i - 1].switches * tiers[i - 1].radix_up;
        if (tiers[i - 1].radix_up % tiers[i].bundle ||
            links != tiers[i].switches * tiers[i].radix_down)
            return "a tier's links upwards are not those that the next has downwards; mend "
                   "Radix_Up, Radix_Down or Bundle";
        all_links += links;
        if (all_links > MAX_CABLES || tiers[i].switches > MAX_SWITCHES)
            return "it has more links or switches than a scenario holds; make it smaller";
    }
    return NULL;
}

int htsim_read_tree(struct import *import, struct lines *lines, struct htsim_tree *tree)
{
    struct tree_reader reader = {import, lines, tree, -1};
    for (int i = 0; i < HTSIM_TIERS; i++)
        tree->tiers[i] = (struct htsim_tier){.bundle = 1, .delay = -1};
    do {
        if (read_line(&reader))
            return -1;
    } while (lines_next(lines));
    const char *fault = settle(tree);
    return fault ? FAIL(import->problem, "%s: %s", lines->name, fault) : 0;
}

void htsim_assume_tree(struct import *import, int64_t hosts, struct htsim_tree *tree)
{
    int64_t half = 1;
    while (2 * half * half * half < hosts)
        half++;
    struct htsim_tier tier = {half, half, 100 * GIGABIT, 1, MICROSECOND};
    *tree =
        (struct htsim_tree){2 * half * half * half, HTSIM_TIERS, half * half, {tier, tier, tier}};
    count_switches(tree);
    draft_note_on(import, "topology.kind",
                  "No topology was given, so htsim's default is assumed: a three-tier fat tree.");
    draft_note_on(import, "topology", "It has %ld hosts at 100 Gb/s, on links of 1 us.",
                  tree->hosts);
}

static json_t *name_bundle(const struct htsim_tree *tree, int64_t tier, int64_t number, int64_t nth)
{
    int64_t per_pod = parents(tree, HTSIM_TOR);
    int64_t pod = number / (tree->tiers[HTSIM_TOR].switches / pods(tree));
    int64_t parent = tier == HTSIM_TOR ? pod * per_pod + nth : number % per_pod + nth * per_pod;
    return json_sprintf("%s%ld<->%s%ld", tier_names[tier], number, tier_names[tier + 1], parent);
}

json_t *htsim_name_uplink(const struct htsim_tree *tree, int64_t tier, int64_t number, int64_t link)
{
    if (tier + 1 >= tree->tier_count || number >= tree->tiers[tier].switches ||
        link >= tree->tiers[tier].radix_up)
        return NULL;
    int64_t bundle = tree->tiers[tier + 1].bundle;
    json_t *ends = name_bundle(tree, tier, number, link / bundle);
    if (bundle == 1)
        return ends;
    json_t *strand = json_sprintf("%s#%ld", json_string_value(ends), link % bundle);
    json_decref(ends);
    return strand;
}

static void add_uplinks(const struct htsim_tree *tree, int64_t tier, int64_t number, json_t *links)
{
    const struct htsim_tier *above = &tree->tiers[tier + 1];
    for (int64_t nth = 0; nth < parents(tree, tier); nth++) {
        json_t *link = draft_link(name_bundle(tree, tier, number, nth), above->rate, above->delay);
        if (above->bundle > 1)
            json_object_set_new(link, "count", json_integer(above->bundle));
        json_array_append_new(links, link);
    }
}

void htsim_write_tree(struct import *import, const struct htsim_tree *tree)
{
    const struct htsim_tier *tor = &tree->tiers[HTSIM_TOR];
    json_t *switches = json_array();
    json_t *links = json_array();
    for (int64_t host = 0; host < tree->hosts; host++)
        json_array_append_new(
            links, draft_link(json_sprintf("h%ld<->leaf%ld", host, host / tor->radix_down),
                              tor->rate, tor->delay));
    for (int64_t tier = 0; tier < MIN(tree->tier_count, HTSIM_TIERS); tier++) {
        char path[32];
        snprintf(path, sizeof(path), "tiers.%s.latency", tier_names[tier]);
        if (tree->tiers[tier].latency)
            draft_set(import->scenario, path, draft_time(tree->tiers[tier].latency));
        for (int64_t number = 0; number < tree->tiers[tier].switches; number++) {
            json_array_append_new(switches, json_sprintf("%s%ld", tier_names[tier], number));
            if (tier < MIN(tree->tier_count - 1, HTSIM_CORE))
                add_uplinks(tree, tier, number, links);
        }
    }
    draft_graph(import, switches, links, false);
}
