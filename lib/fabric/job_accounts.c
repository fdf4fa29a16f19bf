#include "fabric/job_accounts.h"

#include <string.h>

#include "aggregation/group.h"
#include "fabric/paths.h"

/* These two are totals as they stood at the last barrier. */
struct connection_account {
    int64_t payload, wire_bytes, resent;
    picos busy_time;
};

struct link_account {
    uint64_t bytes, drops, drops_while_down;
    picos paused;
};

struct accounts {
    struct job_observer observer;
    const struct fabric *fabric;
    const struct job *job;
    struct connection_account *connections;
    struct link_account *links; /* by direction */
    int64_t *sent;              /* room for a sum by host */
};

static struct connection_account read_connection(const struct conduit *connection, picos now)
{
    const struct flow *flow = connection->flow;
    struct connection_account account = {connection->payload, connection->wire_bytes, 0,
                                         conduit_busy_time(connection, now)};
    for (uint32_t i = 0; i < flow->stripe_count; i++)
        account.resent += flow->stripes[i].source.retransmitted_bytes;
    return account;
}

static struct link_account read_link(const struct fabric *fabric, uint32_t direction, picos now)
{
    const struct port *port = fabric->senders[direction];
    return (struct link_account){
        port->link.bytes,
        port->link.drops.modelled_frames + fabric->senders[direction ^ 1]->refused.modelled_frames,
        port->link.drops.frames[DROP_LINK_DOWN], port_longest_paused_time(port, now)};
}

struct search {
    struct link_visitor visitor;
    const struct accounts *accounts;
    picos now;
    bool has_resent, is_way_back;
    double worst;
    struct bottleneck found;
};

/*
 * Losses come first, if the connection had any. Otherwise it is the link that had least time to
 * spare. A switch's pause only passes on a hold-up further down, so it counts half.
 */
static void judge_link(struct link_visitor *visitor, uint32_t direction)
{
    struct search *search = CONTAINER_OF(visitor, struct search, visitor);
    const struct fabric *fabric = search->accounts->fabric;
    const struct port *port = fabric->senders[direction];
    struct link_account before = search->accounts->links[direction];
    struct link_account after = read_link(fabric, direction, search->now);
    double paused = (double)(after.paused - before.paused);
    double busy = (double)time_of_bytes((int64_t)(after.bytes - before.bytes),
                                        MIN(port->rate, link_slowest_rate(&port->link)));
    if (search->is_way_back)
        busy = 0;
    double score =
        busy + (scenario_sender(fabric->scenario, direction ^ 1).is_host ? paused : paused / 2);
    enum hindrance hindrance = paused > busy ? HINDRANCE_PAUSED : HINDRANCE_BUSY;
    if (search->has_resent && after.drops > before.drops) {
        score = (double)TIME_END * (double)(after.drops - before.drops);
        hindrance =
            after.drops_while_down > before.drops_while_down ? HINDRANCE_DOWN : HINDRANCE_LOSSY;
    }
    if (score > search->worst) {
        search->worst = score;
        search->found.direction = direction;
        search->found.hindrance = hindrance;
    }
}

static void judge_path(struct search *search, uint32_t from, uint32_t to, const struct qp *sender)
{
    struct path_walk walk;
    paths_measure(&walk, search->accounts->fabric,
                  (struct path_query){from, to, &sender->headers, .visitor = &search->visitor});
}

/* The one that had messages unacknowledged for longest, and of those that still have, if any. */
static const struct conduit *find_slowest(const struct accounts *accounts, picos now)
{
    const struct job *job = accounts->job;
    bool is_step = job->phase && job->phase->kind == PHASE_STEP;
    const struct conduit *slowest = NULL;
    picos longest = 0;
    if (job->culprit && !job->culprit->flow->transfer)
        return job->culprit;
    for (uint32_t i = 0; i < job->connection_count; i++) {
        const struct conduit *each = &job->connections[i];
        picos busy = conduit_busy_time(each, now) - accounts->connections[i].busy_time;
        if (each->flow->transfer || (is_step && each->flow->spec->storage == STORAGE_CHECKPOINT))
            continue;
        int lead = conduit_is_busy(each) - (slowest && conduit_is_busy(slowest));
        if (lead ? lead > 0 : busy > longest) {
            longest = busy;
            slowest = each;
        }
    }
    return slowest;
}

static struct bottleneck find_bottleneck(const struct accounts *accounts, picos now)
{
    const struct job *job = accounts->job;
    const struct conduit *slowest = find_slowest(accounts, now);
    if (!slowest)
        return (struct bottleneck){0};
    const struct flow *flow = slowest->flow;
    struct search search = {{judge_link},
                            accounts,
                            now,
                            .has_resent =
                                read_connection(slowest, now).resent >
                                    accounts->connections[slowest - job->connections].resent ||
                                conduit_is_busy(slowest),
                            .worst = -1,
                            .found = {flow->spec}};
    for (uint32_t i = 0; i < flow->stripe_count; i++)
        judge_path(&search, flow->spec->from, flow->spec->to, &flow->stripes[i].source);
    search.is_way_back = true;
    for (uint32_t i = 0; i < flow->stripe_count; i++)
        judge_path(&search, flow->spec->to, flow->spec->from, &flow->stripes[i].sink);
    return search.found;
}

static void add_traffic(struct accounts *accounts, uint32_t index, struct job_traffic *traffic,
                        picos now)
{
    const struct scenario *scenario = accounts->fabric->scenario;
    const struct conduit *connection = &accounts->job->connections[index];
    const struct flow_spec *spec = connection->flow->spec;
    struct connection_account before = accounts->connections[index];
    struct connection_account after = accounts->connections[index] =
        read_connection(connection, now);
    int64_t payload = after.payload - before.payload;
    int64_t wire = after.wire_bytes - before.wire_bytes;
    if (spec->storage) {
        traffic->storage += payload;
        return;
    }
    accounts->sent[spec->from] += payload;
    traffic->most_sent = MAX(traffic->most_sent, accounts->sent[spec->from]);
    if (spec->is_scale_up) {
        traffic->scale_up += payload;
        return;
    }
    traffic->network += payload;
    if (payload)
        wire += (int64_t)((double)(after.resent - before.resent) * (double)wire / (double)payload);
    traffic->wire += wire;
    if (scenario_switch_of(scenario, spec->from) == scenario_switch_of(scenario, spec->to))
        traffic->within_leaf += payload;
}

/* Groups' counts start again at each barrier. */
static void add_reductions(struct accounts *accounts, struct group *group,
                           struct job_traffic *traffic)
{
    const struct scenario *scenario = accounts->fabric->scenario;
    for (struct member *member = group->members; member < group->members + group->member_count;
         member++) {
        int64_t *sent =
            &accounts->sent[scenario_sender(scenario, member->nic->port.direction).index];
        *sent += member->sent_bytes;
        traffic->most_sent = MAX(traffic->most_sent, *sent);
        traffic->network += member->sent_bytes;
        traffic->within_leaf += group->junction_count == 1 ? member->sent_bytes : 0;
        member->sent_bytes = 0;
    }
    traffic->wire += group->wire_bytes;
    group->wire_bytes = 0;
}

static void account(struct job_observer *observer, struct phase_record *record, picos now)
{
    struct accounts *accounts = CONTAINER_OF(observer, struct accounts, observer);
    const struct scenario *scenario = accounts->fabric->scenario;
    record->bottleneck = find_bottleneck(accounts, now);
    memset(accounts->sent, 0, scenario->host_count * sizeof(*accounts->sent));
    for (uint32_t i = 0; i < accounts->job->connection_count; i++)
        add_traffic(accounts, i, &record->traffic, now);
    for (size_t i = 0; i < accounts->job->groups.count; i++)
        add_reductions(accounts, job_group(accounts->job, i), &record->traffic);
    for (uint32_t direction = 0; direction < scenario_directions(scenario); direction++)
        accounts->links[direction] = read_link(accounts->fabric, direction, now);
}

struct bottleneck job_accounts_peek(const struct job *job, picos now)
{
    return find_bottleneck(CONTAINER_OF(job->observer, struct accounts, observer), now);
}

struct job_observer *job_accounts_open(struct fabric *fabric, const struct job *job,
                                       uint32_t connection_count)
{
    const struct scenario *scenario = fabric->scenario;
    struct arena *arena = &fabric->arena;
    struct accounts *accounts = ARENA_ARRAY(arena, struct accounts, 1);
    if (!accounts)
        return NULL;
    *accounts = (struct accounts){
        {account},
        fabric,
        job,
        ARENA_ARRAY(arena, struct connection_account, connection_count),
        ARENA_ARRAY(arena, struct link_account, 2 * (size_t)scenario->cable_count),
        ARENA_ARRAY(arena, int64_t, scenario->host_count)};
    return accounts->connections && accounts->links && accounts->sent ? &accounts->observer : NULL;
}
