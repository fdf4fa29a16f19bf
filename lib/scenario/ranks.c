#include "scenario/ranks.h"

#include "core/random.h"
#include "job/spec.h"

#define RANK_FORMS "a number of ranks, or a list of hosts"

/* A free host. A placement keeps the hosts of one unit together: a domain, a server or a host. */
struct candidate {
    uint64_t turn;
    uint32_t rank, host;
};

static int by_turn(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    ORDER_BY(a->turn, b->turn);
    ORDER_BY(a->rank, b->rank);
    return 0;
}

static uint32_t unit_of(const struct scenario *scenario, uint32_t host)
{
    const struct host_spec *spec = &scenario->hosts[host];
    return spec->domain ? spec->domain
                        : spec->rank / (uint32_t)MAX(scenario->topology.nics_per_server, 1);
}

/* Training jobs that run side by side get GPUs of their own. */
static void mark_taken(const struct item_reader *at, bool *is_taken)
{
    const struct workload_item *item = at->item;
    bool keeps_apart = item->kind == WORKLOAD_TRAINING && !item->after_names;
    for (const struct workload_item *other = at->scenario->items; keeps_apart && other < item;
         other++)
        for (uint32_t i = 0; other->kind == WORKLOAD_TRAINING && i < other->job_spec->rank_count;
             i++)
            is_taken[other->job_spec->hosts[i]] = true;
    for (uint32_t i = 0; i < at->to.count; i++)
        is_taken[at->to.hosts[i]] = true;
    for (uint32_t i = 0; i < at->scenario->host_count; i++)
        is_taken[i] |= at->scenario->hosts[i].attach.kind != ATTACH_NONE;
}

/* They come server by server. `turns` has a zero for each switch. */
static void order_candidates(const struct item_reader *at, struct candidate *all, uint32_t count,
                             uint32_t *turns)
{
    const struct scenario *scenario = at->scenario;
    int placement = at->item->job.placement;
    struct random random = random_stream((uint64_t)scenario->seed, RANDOM_FOR_PLACEMENT,
                                         (uint64_t)(at->item - scenario->items));
    for (uint32_t i = 0; placement != PLACEMENT_PACKED && i < count; i++) {
        if (i && unit_of(scenario, all[i].host) == unit_of(scenario, all[i - 1].host))
            all[i].turn = all[i - 1].turn;
        else if (placement == PLACEMENT_RANDOM)
            all[i].turn = random_next(&random);
        else
            all[i].turn = turns[scenario_switch_of(scenario, all[i].host)]++;
    }
    qsort(all, count, sizeof(*all), by_turn);
}

/* Takes `wanted` of the free hosts in a range, or all of them for 0. */
static int choose(struct item_reader *at, uint32_t first, uint32_t end, uint32_t wanted,
                  struct arena *scratch)
{
    const struct scenario *scenario = at->scenario;
    struct candidate *all = ARENA_ARRAY(scratch, struct candidate, end - first);
    uint32_t *turns = ARENA_ARRAY(scratch, uint32_t, scenario->switch_count);
    bool *is_taken = ARENA_ARRAY(scratch, bool, scenario->host_count);
    if (!all || !turns || !is_taken)
        return FAIL_NO_MEMORY(at->reader->problem);
    mark_taken(at, is_taken);
    uint32_t count = 0;
    for (uint32_t host = first; host < end; host++)
        if (!is_taken[host])
            all[count++] = (struct candidate){0, scenario->hosts[host].rank, host};
    if (count < MAX(wanted, 1))
        return FAIL(at->reader->problem,
                    "%s.ranks: it needs %u hosts%s, and %u are free of attachments, storage and "
                    "earlier jobs; ask for fewer, enlarge the topology, or list the hosts",
                    at->place, MAX(wanted, 1), end - first < scenario->host_count ? " a site" : "",
                    count);
    qsort(all, count, sizeof(*all), by_turn);
    order_candidates(at, all, count, turns);
    for (uint32_t i = 0; i < (wanted ? wanted : count); i++)
        at->from.hosts[at->from.count++] = all[i].host;
    return 0;
}

static int choose_in_sites(struct item_reader *at, uint32_t wanted, uint32_t sites,
                           struct arena *scratch)
{
    const struct scenario *scenario = at->scenario;
    struct problem *problem = at->reader->problem;
    if (!(at->from.hosts = calloc(scenario->host_count, sizeof(uint32_t))))
        return FAIL_NO_MEMORY(problem);
    if (sites == 1)
        return choose(at, 0, scenario->host_count, wanted, scratch);
    if (sites > scenario->topology.sites.count)
        return FAIL(problem,
                    "%s.cross_site.sites: the topology has %ld; raise topology.sites.count, "
                    "or list the hosts in `ranks`, site by site",
                    at->place, scenario->topology.sites.count);
    uint32_t per_site = scenario->host_count / (uint32_t)scenario->topology.sites.count;
    if (wanted % sites)
        return FAIL(problem,
                    "%s.ranks: %u do not split evenly over %u sites; change one of the two",
                    at->place, wanted, sites);
    for (uint32_t site = 0; site < sites; site++)
        if (choose(at, site * per_site, (site + 1) * per_site,
                   site ? at->from.count / site : wanted / sites, scratch))
            return -1;
    return 0;
}

static int read_listed(struct item_reader *at, struct arena *scratch)
{
    struct problem *problem = at->reader->problem;
    bool *is_taken = ARENA_ARRAY(scratch, bool, at->scenario->host_count);
    if (!is_taken)
        return FAIL_NO_MEMORY(problem);
    if (workload_read_hosts(at, at->item->job.ranks, EVERY_HOST, &at->from))
        return FAIL_AT(problem, "%s.ranks", at->place);
    if (at->item->job.placement != PLACEMENT_PACKED)
        return FAIL(problem,
                    "%s.placement: `ranks` lists the hosts, in their order; leave this "
                    "out, or give `ranks` as a number",
                    at->place);
    for (uint32_t i = 0; i < at->to.count; i++)
        is_taken[at->to.hosts[i]] = true;
    for (uint32_t i = 0; i < at->from.count; i++) {
        if (is_taken[at->from.hosts[i]])
            return FAIL(problem,
                        "%s.ranks: %s is another of its ranks already, or its storage; "
                        "name each host once",
                        at->place, at->scenario->hosts[at->from.hosts[i]].name);
        is_taken[at->from.hosts[i]] = true;
    }
    return 0;
}

int ranks_read(struct item_reader *at, uint32_t usual, uint32_t sites)
{
    static const struct setting number = {
        .kind = SETTING_WHOLE, .unit = UNIT_COUNT, .min = 1, .max = MAX_HOSTS, .shape = RANK_FORMS};
    json_t *given = at->item->job.ranks;
    int64_t wanted = usual;
    if (given && !json_array_size(given) &&
        setting_read_whole(at->reader, &number, given, place_of_key(at->place, "ranks").text,
                           &wanted))
        return -1;
    struct arena scratch = {0};
    int status = json_array_size(given) ? read_listed(at, &scratch)
                                        : choose_in_sites(at, (uint32_t)wanted, sites, &scratch);
    arena_release(&scratch);
    return status;
}
