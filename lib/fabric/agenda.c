#include "fabric/agenda.h"

#include <stdatomic.h>

#include "fabric/jobs.h"
#include "fabric/traffic.h"

struct agenda_entry {
    struct flow_watcher watcher;
    struct event ending; /* only in an ordered workload */
    struct fabric *fabric;
    enum item_state state;
    uint32_t items_ahead;
    atomic_uint flows_left; /* these two by the shards of all its flows */
    atomic_bool has_failure;
    picos start, end;
    uint32_t culprit;
    struct agenda_entry *next_skipped;
};

static const struct workload_item *item_of(const struct agenda_entry *entry)
{
    return &entry->fabric->scenario->items[entry - entry->fabric->agenda.entries];
}

static void settle(struct agenda_entry *entry, enum item_state state, picos now)
{
    struct agenda *agenda = &entry->fabric->agenda;
    entry->state = state;
    if (!item_of(entry)->background &&
        __atomic_sub_fetch(&agenda->foreground_left, 1, __ATOMIC_RELAXED) == 0)
        agenda->done_at = now;
}

static void release_followers(const struct agenda_entry *ended, picos now)
{
    const struct item_list *followers = &item_of(ended)->followers;
    for (uint32_t i = 0; i < followers->count; i++) {
        struct agenda_entry *entry = &ended->fabric->agenda.entries[followers->items[i]];
        if (--entry->items_ahead)
            continue;
        entry->state = ITEM_RELEASED;
        entry->start = time_after(now, item_of(entry)->start);
        traffic_begin_item(entry->fabric, item_of(entry), now);
    }
}

static void skip_followers(struct agenda_entry *failed, picos now)
{
    struct agenda_entry *entries = failed->fabric->agenda.entries;
    for (struct agenda_entry *cause = failed; cause; cause = cause->next_skipped) {
        const struct item_list *followers = &item_of(cause)->followers;
        for (uint32_t i = 0; i < followers->count; i++) {
            struct agenda_entry *entry = &entries[followers->items[i]];
            if (entry->state != ITEM_WAITS)
                continue;
            settle(entry, ITEM_SKIPPED, now);
            entry->culprit = (uint32_t)(failed - entries);
            entry->next_skipped = cause->next_skipped;
            cause->next_skipped = entry;
        }
    }
}

static void end_item(struct agenda_entry *entry, picos now)
{
    settle(entry, entry->has_failure ? ITEM_FAILED : ITEM_SUCCEEDED, now);
    if (entry->has_failure)
        skip_followers(entry, now);
    else
        release_followers(entry, now);
}

static void reach_end(struct event *event, picos now)
{
    end_item(CONTAINER_OF(event, struct agenda_entry, ending), now);
}

/* A host is in the middle of its work, so followers are started from an event of their own. */
static void note_end_of_flow(struct flow_watcher *watcher, bool succeeded, picos time)
{
    struct agenda_entry *entry = CONTAINER_OF(watcher, struct agenda_entry, watcher);
    entry->has_failure |= !succeeded;
    entry->end = MAX(entry->end, time);
    if (--entry->flows_left)
        return;
    if (entry->fabric->scenario->is_ordered)
        event_arm(&entry->ending, entry->end);
    else
        end_item(entry, entry->end);
}

/* With several shards nothing comes after it, so only whether it has ended matters, not when. */
static void count_end_of_flow(struct flow_watcher *watcher, bool succeeded, picos time)
{
    struct agenda_entry *entry = CONTAINER_OF(watcher, struct agenda_entry, watcher);
    entry->has_failure |= !succeeded;
    if (--entry->flows_left == 0)
        end_item(entry, time);
}

static void watch_flows(struct agenda_entry *entry)
{
    const struct workload_item *item = item_of(entry);
    if (item->job_spec) {
        jobs_find(entry->fabric, item)->watcher = &entry->watcher;
        entry->flows_left = 1;
        return;
    }
    for (uint32_t i = item->first_flow; i < item->first_flow + item->flow_count; i++) {
        if (item->kind == WORKLOAD_RAW)
            entry->fabric->raw_flows[i].watcher = &entry->watcher;
        else
            entry->fabric->flows[i].watcher = &entry->watcher;
    }
}

const char *agenda_why_one_shard(const struct scenario *scenario, bool is_live)
{
    if (scenario->job_count)
        return "the ranks of a collective or a job meet at barriers, and in scale-up domains";
    for (uint32_t i = 0; i < scenario->item_count; i++)
        if (scenario->items[i].kind != WORKLOAD_COMMAND && scenario->items[i].followers.count)
            return "`after` starts an item on every host at the instant when another ends";
    if (scenario->is_ordered && !is_live)
        return "with a `background`, every host must stop at the instant when the rest ends";
    return NULL;
}

bool agenda_start(struct fabric *fabric)
{
    const struct scenario *scenario = fabric->scenario;
    struct agenda_entry *entries =
        ARENA_ARRAY(&fabric->arena, struct agenda_entry, scenario->item_count);
    if (!entries)
        return false;
    fabric->agenda =
        (struct agenda){.entries = entries, .foreground_left = scenario->foreground_count};
    for (uint32_t i = 0; i < scenario->item_count; i++) {
        const struct workload_item *item = &scenario->items[i];
        entries[i] = (struct agenda_entry){.watcher = {note_end_of_flow},
                                           .fabric = fabric,
                                           .state = item->after.count ? ITEM_WAITS : ITEM_RELEASED,
                                           .items_ahead = item->after.count,
                                           .flows_left = item->flow_count,
                                           .start = item->after.count ? NEVER : item->start};
        if (scenario->is_ordered)
            event_init(&entries[i].ending, &fabric->shards[0].events, reach_end);
        if (fabric->shard_count > 1)
            entries[i].watcher.ended = count_end_of_flow;
        watch_flows(&entries[i]);
    }
    return shard_reserve_events(&fabric->shards[0]);
}

enum item_state agenda_state_of(const struct fabric *fabric, uint32_t item)
{
    return fabric->agenda.entries[item].state;
}

picos agenda_start_of(const struct fabric *fabric, uint32_t item)
{
    return fabric->agenda.entries[item].start;
}

uint32_t agenda_obstacle_of(const struct fabric *fabric, uint32_t item)
{
    if (agenda_state_of(fabric, item) == ITEM_SKIPPED)
        return fabric->agenda.entries[item].culprit;
    const uint32_t *earlier = fabric->scenario->items[item].after.items;
    while (agenda_state_of(fabric, *earlier) == ITEM_SUCCEEDED)
        earlier++;
    return *earlier;
}

void agenda_end_command(struct fabric *fabric, uint32_t item, bool succeeded, picos now)
{
    struct agenda_entry *entry = &fabric->agenda.entries[item];
    if (entry->state != ITEM_RELEASED)
        return;
    entry->has_failure = !succeeded;
    end_item(entry, MAX(now, MAX(fabric->course.time, fabric->shards[0].events.now)));
}

bool agenda_has_foreground(const struct scenario *scenario)
{
    return scenario->foreground_count != 0;
}

bool agenda_is_done(const struct fabric *fabric)
{
    return fabric->agenda.foreground_left == 0;
}
