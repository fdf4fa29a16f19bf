#include "telemetry/congestion_trees.h"

#include "core/list.h"
#include "telemetry/fields.h"
#include "telemetry/party.h"
#include "telemetry/pause_results.h"

enum {
    TREES_LISTED = 100,
    ENTRIES_LISTED = 100, /* of a tree's ports, its culprits and its victims */
};

/* A port's part in a tree, as of the result's time. */
struct branch {
    struct tree_part part;
    const struct port *port;
    uint32_t index; /* among the port's parts */
    bool is_paused;
};

struct tree {
    struct branch *branches;
    size_t count;
    picos paused;
};

struct member {
    struct party party;
    bool is_culprit;
    uint64_t frames;
};

struct roll {
    struct traffic_visitor visitor;
    const struct fabric *fabric;
    const struct pause_cause *cause; /* of the branch in hand */
    uint32_t root_host;              /* whose link is the root's; or EVERY_HOST */
    struct list members;
};

static int by_tree(const struct pause_cause *a, const struct pause_cause *b)
{
    ORDER_BY(a->root, b->root);
    ORDER_BY(a->priority, b->priority);
    return a->origin - b->origin;
}

static int by_tree_and_depth(const void *left, const void *right)
{
    const struct branch *a = left;
    const struct branch *b = right;
    ORDER_BY(by_tree(&a->part.cause, &b->part.cause), 0);
    ORDER_BY(a->part.cause.depth, b->part.cause.depth);
    ORDER_BY(a->port->direction, b->port->direction);
    return a->part.priority - b->part.priority;
}

static int longest_first(const void *left, const void *right)
{
    const struct tree *a = left;
    const struct tree *b = right;
    ORDER_BY(b->paused, a->paused);
    return by_tree(&a->branches->part.cause, &b->branches->part.cause);
}

static void add_branches(struct list *branches, const struct port *port, picos now)
{
    for (uint32_t i = 0; port->trace && i < port->trace->part_count; i++) {
        struct tree_part part = port->trace->parts[i];
        bool is_paused = port->trace->priorities[part.priority].paused_part == i && now < part.last;
        if (is_paused) {
            part.paused = MAX(part.paused - (part.last - now), 0);
            part.last = now;
        }
        LIST_APPEND(branches, struct branch, part, port, i, is_paused);
    }
}

static struct list group_into_trees(struct list *all)
{
    struct list trees = {0};
    struct branch *branches = all->items;
    list_sort(all, sizeof(*branches), by_tree_and_depth);
    for (size_t first = 0, end; first < all->count; first = end) {
        picos paused = 0;
        for (end = first;
             end < all->count && !by_tree(&branches[first].part.cause, &branches[end].part.cause);
             end++)
            paused += MIN(branches[end].part.paused, TIME_END - paused);
        if (paused)
            LIST_APPEND(&trees, struct tree, &branches[first], end - first, paused);
    }
    list_sort(&trees, sizeof(struct tree), longest_first);
    return trees;
}

static void enrol(struct roll *roll, const struct traffic_key *key, uint64_t frames)
{
    struct party party = party_of(roll->fabric, key);
    bool is_at_root = pause_cause_is_at_root(roll->cause);
    /* Data for the root's host has no way round, even if it never got that far. */
    bool is_culprit =
        key->is_data &&
        (is_at_root || (roll->root_host != EVERY_HOST && party.to == roll->root_host));
    if (is_culprit || roll->cause->depth)
        LIST_APPEND(&roll->members, struct member, party, is_culprit,
                    is_culprit && !is_at_root ? 0 : frames);
}

static void enrol_waiting(struct traffic_visitor *visitor, const struct traffic_key *key)
{
    enrol(CONTAINER_OF(visitor, struct roll, visitor), key, 1);
}

static void enrol_branch(struct roll *roll, const struct branch *branch)
{
    const struct pause_trace *trace = branch->port->trace;
    const struct priority_trace *own = &trace->priorities[branch->part.priority];
    roll->cause = &branch->part.cause;
    for (uint32_t i = 0; i < trace->note_room; i++)
        if (trace->notes[i].frames && trace->notes[i].part == branch->index)
            enrol(roll, &trace->notes[i].key, trace->notes[i].frames);
    if (branch->is_paused ||
        (own->root_part == branch->index && roll->fabric->course.time < own->root_until))
        waiting_visit(roll->fabric, branch->port->direction, branch->part.priority, &roll->visitor);
}

static int by_party(const struct party *a, const struct party *b)
{
    ORDER_BY(a->from, b->from);
    ORDER_BY(a->to, b->to);
    ORDER_BY(!a->spec, !b->spec);
    if (a->spec)
        ORDER_BY(a->spec->item, b->spec->item);
    ORDER_BY(a->spec, b->spec);
    return 0;
}

static int by_party_culprits_first(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;
    ORDER_BY(by_party(&a->party, &b->party), 0);
    return b->is_culprit - a->is_culprit;
}

static int most_frames_first(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;
    ORDER_BY(b->frames, a->frames);
    return by_party(&a->party, &b->party);
}

/* One entry for each party. A culprit is no victim, however long it waited elsewhere. */
static void merge_members(struct list *list)
{
    struct member *members = list->items;
    size_t kept = 0;
    list_sort(list, sizeof(*members), by_party_culprits_first);
    for (size_t i = 0; i < list->count; i++) {
        if (!kept || by_party(&members[kept - 1].party, &members[i].party))
            members[kept++] = members[i];
        else if (members[kept - 1].is_culprit == members[i].is_culprit)
            members[kept - 1].frames += members[i].frames;
    }
    list->count = kept;
    list_sort(list, sizeof(*members), most_frames_first);
}

static json_t *build_member(const struct scenario *scenario, const struct member *member)
{
    json_t *entry = party_describe(scenario, &member->party);
    set_count(entry, "frames", member->frames);
    return entry;
}

static void set_members(json_t *entry, const struct roll *roll, bool of_culprits)
{
    const struct member *members = roll->members.items;
    json_t *listed = json_array();
    uint64_t count = 0;
    for (size_t i = 0; i < roll->members.count; i++)
        if (members[i].is_culprit == of_culprits && count++ < ENTRIES_LISTED)
            json_array_append_new(listed, build_member(roll->fabric->scenario, &members[i]));
    set_count(entry, of_culprits ? "culprit_count" : "victim_count", count);
    json_object_set_new(entry, of_culprits ? "culprits" : "victims", listed);
}

static void set_flows(json_t *entry, const struct fabric *fabric, const struct tree *tree)
{
    const struct pause_cause *cause = &tree->branches->part.cause;
    struct node_id beyond =
        scenario_sender(fabric->scenario, cause->root ^ (cause->origin == PAUSED_BY_QUEUE));
    struct roll roll = {{enrol_waiting}, fabric, cause, beyond.is_host ? beyond.index : EVERY_HOST};
    bool lacks_notes = false;
    for (size_t i = 0; i < tree->count; i++) {
        enrol_branch(&roll, &tree->branches[i]);
        lacks_notes |= tree->branches[i].port->trace->lacks_notes;
    }
    merge_members(&roll.members);
    set_members(entry, &roll, true);
    set_members(entry, &roll, false);
    json_object_set_new(entry, "partial", json_boolean(lacks_notes || roll.members.is_short));
    free(roll.members.items);
}

static void set_spread(json_t *entry, const struct scenario *scenario, const struct tree *tree)
{
    json_t *ports = json_array();
    uint64_t port_count = 0;
    uint64_t hosts = 0;
    picos first = NEVER;
    picos last = 0;
    for (const struct branch *branch = tree->branches; branch < tree->branches + tree->count;
         branch++) {
        uint32_t direction = branch->port->direction;
        if (!branch->part.cause.depth)
            continue;
        first = MIN(first, branch->part.first);
        last = MAX(last, branch->part.last);
        hosts += scenario_sender(scenario, direction).is_host;
        if (port_count++ >= ENTRIES_LISTED)
            continue;
        json_t *port =
            json_pack("{sssisi}", "name", scenario_direction_name(scenario, direction).text,
                      "priority", branch->part.priority, "depth", branch->part.cause.depth);
        set_time(port, "paused_ns", branch->part.paused);
        json_array_append_new(ports, port);
    }
    set_time(entry, "start_ns", first);
    set_time(entry, "end_ns", last);
    set_time(entry, "paused_ns", tree->paused);
    set_count(entry, "depth", tree->branches[tree->count - 1].part.cause.depth);
    set_count(entry, "hosts_paused", hosts);
    set_count(entry, "port_count", port_count);
    json_object_set_new(entry, "ports", ports);
}

static json_t *build_tree(const struct fabric *fabric, const struct tree *tree)
{
    static const char *const causes[] = {[PAUSED_BY_RECEIVER] = "receiver",
                                         [PAUSED_BY_QUEUE] = "congestion",
                                         [PAUSED_BY_STORM] = "pause_storm"};
    const struct pause_cause *cause = &tree->branches->part.cause;
    json_t *entry =
        json_pack("{sssssi}", "root", pause_results_name_pauser(fabric->scenario, cause->root).text,
                  "cause", causes[cause->origin], "priority", cause->priority);
    set_spread(entry, fabric->scenario, tree);
    set_flows(entry, fabric, tree);
    return entry;
}

void congestion_trees_add(json_t *result, const struct fabric *fabric)
{
    struct list branches = {0};
    for (uint32_t direction = 0; direction < scenario_directions(fabric->scenario); direction++)
        add_branches(&branches, fabric->senders[direction], fabric->course.time);
    struct list trees = group_into_trees(&branches);
    json_t *listed = json_array();
    for (size_t i = 0; i < MIN(trees.count, TREES_LISTED); i++)
        json_array_append_new(listed, build_tree(fabric, (const struct tree *)trees.items + i));
    set_count(result, "congestion_tree_count", trees.count);
    json_object_set_new(result, "congestion_trees", listed);
    free(trees.items);
    free(branches.items);
}
