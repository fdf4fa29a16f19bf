#include "scenario/job_reader.h"

#include <math.h>
#include <string.h>

#include "collective/algorithm.h"
#include "core/random.h"
#include "nic/work.h"

struct connection_slot {
    uint64_t key; /* never 0 */
    uint32_t connection;
};

int job_reader_begin(struct job_reader *reader, struct item_reader *at, uint32_t role_count)
{
    struct arena *arena = at->reader->arena;
    struct workload_item *item = at->item;
    uint32_t ranks = at->from.count;
    struct job_spec *spec = ARENA_ARRAY(arena, struct job_spec, 1);
    *reader = (struct job_reader){at, spec};
    if (!spec)
        return FAIL_NO_MEMORY(at->reader->problem);
    *spec = (struct job_spec){.rank_count = ranks,
                              .stage_count = 1,
                              .role_count = role_count,
                              .hosts = ARENA_ARRAY(arena, uint32_t, ranks),
                              .stages = ARENA_ARRAY(arena, uint32_t, ranks),
                              .roles = ARENA_ARRAY(arena, struct role, role_count),
                              .posts = ARENA_ARRAY(arena, struct post, (size_t)ranks * role_count),
                              .watchdog = NEVER};
    if (!spec->hosts || !spec->stages || !spec->roles || !spec->posts)
        return FAIL_NO_MEMORY(at->reader->problem);
    memcpy(spec->hosts, at->from.hosts, ranks * sizeof(uint32_t));
    for (size_t i = 0; i < (size_t)ranks * role_count; i++)
        spec->posts[i].plan = NO_PLAN;
    item->job_spec = spec;
    item->flow.op = WORK_WRITE;
    item->flow.rate = UNLIMITED;
    item->flow.message = item->job.collective.chunk;
    return 0;
}

static struct connection_slot *slot_for(const struct job_reader *reader, uint64_t key)
{
    size_t place = hash64(key) & (reader->slot_count - 1);
    while (reader->slots[place].key && reader->slots[place].key != key)
        place = (place + 1) & (reader->slot_count - 1);
    return &reader->slots[place];
}

static bool make_room(struct job_reader *reader)
{
    struct connection_slot *old = reader->slots;
    size_t old_count = reader->slot_count;
    if (old && 2 * (size_t)reader->at->item->flow_count < old_count)
        return true;
    size_t count = MAX(2 * old_count, 64);
    struct connection_slot *slots = calloc(count, sizeof(*slots));
    if (!slots)
        return false;
    reader->slots = slots;
    reader->slot_count = count;
    for (size_t i = 0; old && i < old_count; i++)
        if (old[i].key)
            *slot_for(reader, old[i].key) = old[i];
    free(old);
    return true;
}

static int connect_stream(struct job_reader *reader, struct part *stream, const uint32_t *hosts,
                          struct family family)
{
    struct item_reader *at = reader->at;
    struct workload_item *item = at->item;
    uint32_t from = hosts[stream->from];
    uint32_t to = hosts[stream->to];
    uint64_t key = (uint64_t)(family.number + 1) << 56 | (uint64_t)stream->channel << 36 |
                   (uint64_t)from << 18 | to;
    if (!make_room(reader))
        return FAIL_NO_MEMORY(at->reader->problem);
    struct connection_slot *slot = slot_for(reader, key);
    if (!slot->key) {
        *slot = (struct connection_slot){key, item->flow_count};
        at->storage = family.storage;
        if (workload_add_flow(at, from, to, item->start, item->job.collective.chunk))
            return -1;
    }
    stream->connection = slot->connection;
    return 0;
}

static int add_plan(struct job_reader *reader, struct plan plan, const uint32_t *hosts,
                    struct family family)
{
    for (struct part *part = plan.parts; part < plan.parts + plan.part_count; part++)
        if (part->steps && connect_stream(reader, part, hosts, family))
            return -1;
    struct plan *room = list_extend(&reader->plans, sizeof(plan));
    if (!room)
        return FAIL_NO_MEMORY(reader->at->reader->problem);
    *room = plan;
    return 0;
}

/* A plan that is far too large should be refused before it is made. */
static int check_size(const struct item_reader *at, const struct collective_settings *settings,
                      uint32_t count)
{
    double peers = settings->op == COLLECTIVE_PARAMETER_SERVER ? (double)settings->servers : 1;
    if (settings->op == COLLECTIVE_ALL_TO_ALL)
        peers = settings->algorithm == ALGORITHM_HIERARCHICAL
                    ? count / (double)MAX(at->scenario->topology.scale_up.size, 1) - 1
                    : count - 1;
    if (settings->op == COLLECTIVE_ALL_REDUCE && settings->algorithm == ALGORITHM_TREE)
        peers = 2 - 2.0 / count;
    if (settings->algorithm == ALGORITHM_HALVING_DOUBLING) {
        double rounds = floor(log2(count));
        peers = rounds * exp2(rounds) / count;
    }
    double connections = peers * count * (double)MAX(MIN(settings->channels, settings->bytes), 1);
    if (connections <= MAX_FLOWS)
        return 0;
    return FAIL(
        at->reader->problem,
        "%s: its %s among %u ranks needs %.0f connections or more, and a scenario holds %d; "
        "ask for fewer ranks or channels",
        at->place, collective_op_names[settings->op], count, connections, MAX_FLOWS);
}

static int make_plan(struct job_reader *reader, const struct collective_settings *settings,
                     const uint32_t *ranks, uint32_t count, uint32_t *hosts, struct plan *plan)
{
    struct item_reader *at = reader->at;
    uint32_t *domains = hosts + count;
    bool sees_domains =
        at->item->flow.may_scale_up || settings->algorithm == ALGORITHM_HIERARCHICAL;
    for (uint32_t i = 0; i < count; i++) {
        hosts[i] = reader->spec->hosts[ranks[i]];
        domains[i] = sees_domains ? at->scenario->hosts[hosts[i]].domain : 0;
    }
    struct problem problem;
    if (algorithm_make_plan(plan, settings, domains, count, at->reader->arena, &problem))
        return FAIL(at->reader->problem, "%s%s%.900s", at->place,
                    strchr(problem.text, ':') ? "." : ": ", problem.text);
    return 0;
}

int job_reader_add_collective(struct job_reader *reader, const struct collective_settings *settings,
                              const uint32_t *ranks, uint32_t count, uint32_t role,
                              struct family family)
{
    if (check_size(reader->at, settings, count))
        return -1;
    for (uint32_t i = 0; i < count; i++)
        *job_post(reader->spec, ranks[i], role) = (struct post){(uint32_t)reader->plans.count, i};
    uint32_t *hosts = calloc(2 * (size_t)count + 1, sizeof(uint32_t));
    struct plan plan;
    int status = hosts ? make_plan(reader, settings, ranks, count, hosts, &plan)
                       : FAIL_NO_MEMORY(reader->at->reader->problem);
    if (status == 0)
        status = add_plan(reader, plan, hosts, family);
    free(hosts);
    return status;
}

int job_reader_add_transfer(struct job_reader *reader, const uint32_t hosts[2], int64_t bytes,
                            struct family family, uint32_t *index)
{
    struct item_reader *at = reader->at;
    struct plan_builder builder;
    struct plan plan;
    plan_begin(&builder, &at->item->job.collective, 2);
    plan_send(&builder, 0, 1, bytes, AT_HAND);
    if (!plan_finish(&builder, &plan, at->reader->arena))
        return FAIL_NO_MEMORY(at->reader->problem);
    plan.is_eager = true;
    *index = (uint32_t)reader->plans.count;
    return add_plan(reader, plan, hosts, family);
}

int job_reader_end(struct job_reader *reader, int status)
{
    struct job_spec *spec = reader->spec;
    if (status == 0 && reader->plans.count) {
        spec->plan_count = (uint32_t)reader->plans.count;
        spec->plans = ARENA_ARRAY(reader->at->reader->arena, struct plan, spec->plan_count);
        if (spec->plans)
            memcpy(spec->plans, reader->plans.items, spec->plan_count * sizeof(struct plan));
        else
            status = FAIL_NO_MEMORY(reader->at->reader->problem);
    }
    free(reader->plans.items);
    free(reader->slots);
    return status;
}
