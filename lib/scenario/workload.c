#include "scenario/workload.h"

#include "scenario/background.h"
#include "scenario/order.h"
#include "scenario/servers.h"
#include "scenario/tables.h"
#include "scenario/topology.h"
#include "scenario/values.h"
#include "workload/raw.h"

enum {
    MOST_RAW_FLOWS = 1 << 22
};

static bool is_modelled(const struct scenario *scenario, uint32_t host)
{
    return scenario->hosts[host].attach.kind == ATTACH_NONE;
}

/* Makes room at each power of two. */
static bool append(struct flow_spec **list, uint32_t *count, struct flow_spec flow)
{
    if (powerof2(*count)) {
        struct flow_spec *longer = reallocarray(*list, MAX(2 * (size_t)*count, 1), sizeof(flow));
        if (!longer)
            return false;
        *list = longer;
    }
    (*list)[(*count)++] = flow;
    return true;
}

int workload_check_path_mtu(struct item_reader *at, int64_t mtu)
{
    struct workload_item *item = at->item;
    int64_t max_frame = at->scenario->switching.max_frame;
    item->longest_frame = MAX(item->longest_frame, frame_for_path_mtu(mtu));
    if (item->longest_frame > max_frame)
        return FAIL(at->reader->problem,
                    "switch.max_frame: %ld B cannot carry the path MTU of %s, %ld; raise it to %ld "
                    "or lower nic.mtu",
                    max_frame, at->place, mtu, item->longest_frame);
    return 0;
}

static int check_payload(struct item_reader *at, const struct nic_settings *from,
                         const struct nic_settings *to)
{
    const struct nic_settings *least = nic_payload(from) < nic_payload(to) ? from : to;
    int64_t payload = nic_payload(least);
    /* Only a message's last packet may be padded. */
    if (payload % 4)
        return FAIL(at->reader->problem, "nic.payload: %ld B is no multiple of 4; try %ld", payload,
                    payload / 4 * 4);
    if (workload_check_path_mtu(at, payload) == 0)
        return 0;
    if (least->payload > 0)
        problem_add_remedy(at->reader->problem, "here nic.payload stands in for that");
    return -1;
}

void workload_begin_flows(struct item_reader *at)
{
    const struct scenario *scenario = at->scenario;
    at->item->first_flow =
        at->item->kind == WORKLOAD_RAW ? scenario->raw_flow_count : scenario->flow_count;
    at->item->first_listed = scenario->listed_flow_count;
}

int workload_add_flow(struct item_reader *at, uint32_t from, uint32_t to, picos start,
                      int64_t bytes)
{
    struct scenario *scenario = at->scenario;
    struct workload_item *item = at->item;
    struct problem *problem = at->reader->problem;
    struct flow_spec flow = {item, from, to, start, bytes, .storage = at->storage};
    item->flow_count++;
    scenario->listed_flow_count += !item->job_spec;
    if (item->kind == WORKLOAD_RAW && scenario->raw_flow_count == MOST_RAW_FLOWS)
        return FAIL(problem,
                    "%s: a scenario holds at most %d raw flows, one for each sender of each item; "
                    "name fewer in `from`",
                    at->place, MOST_RAW_FLOWS);
    if (item->kind == WORKLOAD_RAW)
        return append(&scenario->raw_flows, &scenario->raw_flow_count, flow)
                   ? 0
                   : FAIL_NO_MEMORY(problem);
    flow.is_scale_up = item->flow.may_scale_up && !at->storage &&
                       servers_share_domain(&scenario->hosts[from], &scenario->hosts[to]);
    if (flow.is_scale_up)
        scenario->scale_up_flow_count++;
    else
        scenario->stripe_count += (uint32_t)item->flow.queue_pairs;
    if (scenario->stripe_count + scenario->scale_up_flow_count > MAX_FLOWS)
        return FAIL(problem,
                    "%s: a scenario holds at most %d flows, each counted once for each of its "
                    "queue pairs; ask for fewer, or end sooner",
                    at->place, MAX_FLOWS);
    if (check_payload(at, &scenario->hosts[from].nic, &scenario->hosts[to].nic))
        return -1;
    scenario->hosts[to].has_sink = !is_modelled(scenario, to);
    return append(&scenario->flows, &scenario->flow_count, flow) ? 0 : FAIL_NO_MEMORY(problem);
}

static int add_host(struct item_reader *at, const json_t *name, bool may_be_attached,
                    struct host_list *list)
{
    struct problem *problem = at->reader->problem;
    uint32_t *host = &list->hosts[list->count++];
    if (!json_is_string(name))
        return FAIL(problem, "expected a host such as \"h1\", or a list of hosts");
    if (topology_find_host(at->scenario, json_string_value(name), host, problem))
        return -1;
    if (!may_be_attached && !is_modelled(at->scenario, *host))
        return FAIL(
            problem, "%s is attached and %s; name a modelled host%s", json_string_value(name),
            list == &at->from ? "sends its own frames" : "has no queue pair for a flow",
            list == &at->from ? "" : ", or make this `background`, to end in a sink at its edge");
    return 0;
}

int workload_read_hosts(struct item_reader *at, const json_t *names, uint32_t except,
                        struct host_list *list)
{
    const struct scenario *scenario = at->scenario;
    bool may_be_attached = list == &at->to && at->item->kind != WORKLOAD_TRAINING &&
                           (at->item->kind == WORKLOAD_RAW || at->item->background);
    list->hosts =
        calloc(names ? json_array_size(names) + 1 : scenario->host_count, sizeof(uint32_t));
    if (!list->hosts)
        return FAIL_NO_MEMORY(at->reader->problem);
    if (names && !json_is_array(names))
        return add_host(at, names, may_be_attached, list);
    for (size_t i = 0; i < json_array_size(names); i++)
        if (add_host(at, json_array_get(names, i), may_be_attached, list))
            return -1;
    for (uint32_t host = 0; !names && host < scenario->host_count; host++)
        if (host != except && is_modelled(scenario, host))
            list->hosts[list->count++] = host;
    if (!list->count)
        return FAIL(at->reader->problem, "there is no %s; name a host that has no `attach`",
                    list == &at->from ? "sender" : "receiver");
    return 0;
}

static int read_ends(struct item_reader *at)
{
    const struct workload_item *item = at->item;
    struct problem *problem = at->reader->problem;
    if (item->to && item->kind != WORKLOAD_POISSON && item->kind != WORKLOAD_KV_CACHE &&
        !json_is_string(item->to))
        return setting_expected(at->reader, place_of_key(at->place, "to").text,
                                "one host such as \"h0\"", item->to);
    if (workload_read_hosts(at, item->to, EVERY_HOST, &at->to))
        return FAIL_AT(problem, "%s.%s", at->place,
                       item->kind == WORKLOAD_PERMUTATION ? "from" : "to");
    uint32_t lone_receiver = at->to.count == 1 ? at->to.hosts[0] : EVERY_HOST;
    if (workload_read_hosts(at, item->from, lone_receiver, &at->from))
        return FAIL_AT(problem, "%s.from", at->place);
    for (uint32_t i = 0; i < at->from.count; i++)
        if (at->from.hosts[i] == lone_receiver)
            return FAIL(problem, "%s.from: %s is the receiver too; name another host", at->place,
                        at->scenario->hosts[lone_receiver].name);
    return 0;
}

static int settle_raw_sizes(struct item_reader *at)
{
    struct problem *problem = at->reader->problem;
    struct raw_settings *raw = &at->item->raw;
    const char *place = at->place;
    uint32_t overhead = raw_overhead(&at->item->marking);
    if (raw->size == AUTOMATIC)
        raw->size = overhead + at->scenario->nic.mtu;
    if (!raw->min_size)
        raw->min_size = raw->size;
    at->item->longest_frame = raw->size;
    if (raw->size > at->scenario->switching.max_frame)
        return FAIL(problem, "%s.size: %ld B is over switch.max_frame; raise that or lower this",
                    place, raw->size);
    if (raw->min_size > raw->size)
        return FAIL(problem, "%s.min_size: it is above size, %ld B; lower it", place, raw->size);
    if (raw->min_size < overhead)
        return FAIL(problem, "%s.%s: the headers alone take %u B; raise it", place,
                    raw->min_size == raw->size ? "size" : "min_size", overhead);
    if (raw->bytes != UNLIMITED && raw->size < overhead + 4)
        return FAIL(problem, "%s.size: frames this short carry no payload; count them in `frames`",
                    place);
    return 0;
}

static int add_fixed_flows(struct item_reader *at)
{
    const struct workload_item *item = at->item;
    const struct host_list *from = &at->from;
    for (uint32_t i = 0; i < from->count; i++) {
        uint32_t shift = (uint32_t)(item->flow.shift % from->count + from->count);
        uint32_t to = item->kind == WORKLOAD_PERMUTATION ? from->hosts[(i + shift) % from->count]
                                                         : at->to.hosts[0];
        if (to == from->hosts[i])
            return FAIL(at->reader->problem,
                        "%s.shift: among %u hosts, %ld has %s send to itself; choose another",
                        at->place, from->count, item->flow.shift, at->scenario->hosts[to].name);
        for (int64_t copy = 0; copy < item->flow.count; copy++)
            if (workload_add_flow(at, from->hosts[i], to, item->start, item->flow.bytes))
                return -1;
    }
    return 0;
}

static int read_item(struct item_reader *at, json_t *value)
{
    struct workload_item *item = at->item;
    item->marking.dscp = AUTOMATIC;
    item->flow.count = 1;
    if (settings_read(at->reader, workload_table, value, at->place, item))
        return -1;
    bool is_raw = item->kind == WORKLOAD_RAW;
    workload_begin_flows(at);
    if (item->kind == WORKLOAD_COMMAND)
        return command_read(at);
    if (item->kind == WORKLOAD_COLLECTIVE || item->kind == WORKLOAD_TRAINING) {
        at->scenario->job_count++;
        return item->kind == WORKLOAD_TRAINING ? training_read(at) : collective_read(at);
    }
    if (is_raw && (check_span(item->start, item->raw.end, at->place, at->reader->problem) ||
                   settle_raw_sizes(at)))
        return -1;
    if (item->flow.rate < item->flow.queue_pairs * LOWEST_RATE)
        return FAIL(at->reader->problem,
                    "%s.rate: each queue pair needs at least %s; raise it, or lower queue_pairs",
                    at->place, RATE_TEXT(LOWEST_RATE));
    if (read_ends(at))
        return -1;
    if (item->kind == WORKLOAD_KV_CACHE)
        return kv_cache_add_flows(at);
    return item->kind == WORKLOAD_POISSON ? poisson_add_flows(at) : add_fixed_flows(at);
}

int workload_read(struct scenario *scenario, struct reader *reader)
{
    json_t *items = scenario->workload_items;
    if (items && !json_is_array(items))
        return setting_expected(reader, "workload", "a list in square brackets", items);
    uint32_t given = (uint32_t)json_array_size(items);
    scenario->item_count = given + (scenario->background.fan_in != 0);
    scenario->items = ARENA_ARRAY(reader->arena, struct workload_item, scenario->item_count);
    if (!scenario->items)
        return FAIL_NO_MEMORY(reader->problem);
    for (uint32_t i = 0; i < given; i++) {
        struct place place = place_of_item("workload", i);
        struct item_reader at = {scenario, reader, &scenario->items[i], place.text};
        int status = read_item(&at, json_array_get(items, i));
        free(at.from.hosts);
        free(at.to.hosts);
        if (status)
            return -1;
    }
    if (given < scenario->item_count && background_add(scenario, reader, &scenario->items[given]))
        return -1;
    return order_read(scenario, reader);
}
