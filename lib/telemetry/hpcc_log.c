#include "telemetry/hpcc_log.h"

#include <ctype.h>
#include <string.h>

#include "core/list.h"
#include "telemetry/flow_results.h"

enum {
    NODE_NUMBERS = 1 << 16, /* that an address can tell apart */
    FIRST_ADDRESS = 0x0b000001,
    FIRST_SOURCE_PORT = 10000,
    USUAL_DESTINATION_PORT = 100,
};

struct heard_pause {
    picos time;
    uint32_t direction;
    bool stops;
};

struct pause_tap {
    struct link_watcher watcher;
    struct drop_watcher loss_watcher;
    uint32_t direction;
    struct list pauses;
};

struct completion {
    const struct flow *flow;
    uint32_t source_port;
};

static bool is_pause(const struct frame *frame)
{
    return (frame->headers.layers & (LAYER_PAUSE | LAYER_CREDIT)) == LAYER_PAUSE;
}

static void see_frame(struct link_watcher *watcher, const struct frame *frame, picos now)
{
    struct pause_tap *tap = CONTAINER_OF(watcher, struct pause_tap, watcher);
    bool stops = false;
    (void)now;
    if (!is_pause(frame))
        return;
    for (unsigned priorities = frame->headers.pause.priorities; priorities;)
        stops |= frame->headers.pause.quanta[take_lowest_bit(&priorities)] != 0;
    LIST_APPEND(&tap->pauses, struct heard_pause, frame->time, tap->direction, stops);
}

static void see_loss(struct drop_watcher *watcher, const struct frame *frame,
                     enum drop_reason reason, picos now)
{
    struct list *pauses = &CONTAINER_OF(watcher, struct pause_tap, loss_watcher)->pauses;
    (void)now;
    if ((reason == DROP_INJECTED || reason == DROP_LINK_DOWN) && is_pause(frame) && pauses->count &&
        ((struct heard_pause *)pauses->items)[pauses->count - 1].time == frame->time)
        pauses->count--;
}

/* Imported nodes bear their numbers in their names. Others are counted, hosts first. */
static void number_nodes(const struct scenario *scenario, uint32_t *numbers)
{
    uint32_t count = scenario->host_count + scenario->switch_count;
    bool is_taken[NODE_NUMBERS] = {0};
    for (uint32_t i = 0; i < count; i++) {
        const char *name = i < scenario->host_count
                               ? scenario->hosts[i].name
                               : scenario->switches[i - scenario->host_count].name;
        const char *digits = name + strlen(name);
        while (digits > name && isdigit((unsigned char)digits[-1]))
            digits--;
        unsigned long number = *digits ? strtoul(digits, NULL, 10) : NODE_NUMBERS;
        if (number >= NODE_NUMBERS || is_taken[number]) {
            for (uint32_t node = 0; node < count; node++)
                numbers[node] = node;
            return;
        }
        is_taken[number] = true;
        numbers[i] = (uint32_t)number;
    }
}

bool hpcc_log_start(struct hpcc_log *log, struct fabric *fabric)
{
    const struct scenario *scenario = fabric->scenario;
    log->fabric = fabric;
    log->taps = ARENA_ARRAY(&fabric->arena, struct pause_tap, scenario_directions(scenario));
    log->numbers =
        ARENA_ARRAY(&fabric->arena, uint32_t, scenario->host_count + scenario->switch_count);
    if (!log->taps || !log->numbers)
        return false;
    number_nodes(scenario, log->numbers);
    for (uint32_t direction = 0; direction < scenario_directions(scenario); direction++) {
        struct pause_tap *tap = &log->taps[direction];
        struct link *link = &fabric->senders[direction]->link;
        *tap = (struct pause_tap){{see_frame}, {see_loss}, direction};
        SLIST_INSERT_HEAD(&link->watchers, &tap->watcher, peers);
        SLIST_INSERT_HEAD(&link->drops.watchers, &tap->loss_watcher, peers);
    }
    return true;
}

static int by_hosts_and_start(const void *left, const void *right)
{
    const struct flow *a = ((const struct completion *)left)->flow;
    const struct flow *b = ((const struct completion *)right)->flow;
    ORDER_BY(a->spec->from, b->spec->from);
    ORDER_BY(a->spec->to, b->spec->to);
    ORDER_BY(a->start, b->start);
    ORDER_BY(a, b);
    return 0;
}

static int by_end(const void *left, const void *right)
{
    const struct flow *a = ((const struct completion *)left)->flow;
    const struct flow *b = ((const struct completion *)right)->flow;
    ORDER_BY(a->ended, b->ended);
    ORDER_BY(a, b);
    return 0;
}

static bool write_completions(const struct hpcc_log *log, FILE *out)
{
    const struct fabric *fabric = log->fabric;
    struct list all = {0};
    for (uint32_t i = 0; i < fabric->scenario->flow_count; i++)
        if (!fabric->flows[i].spec->item->job_spec)
            LIST_APPEND(&all, struct completion, &fabric->flows[i], FIRST_SOURCE_PORT);
    struct completion *lines = all.items;
    list_sort(&all, sizeof(*lines), by_hosts_and_start);
    for (size_t i = 1; i < all.count; i++)
        if (lines[i].flow->spec->from == lines[i - 1].flow->spec->from &&
            lines[i].flow->spec->to == lines[i - 1].flow->spec->to)
            lines[i].source_port = (uint16_t)(lines[i - 1].source_port + 1);
    list_sort(&all, sizeof(*lines), by_end);
    for (size_t i = 0; i < all.count; i++) {
        const struct flow *flow = lines[i].flow;
        picos took = flow_completion_time(flow);
        if (took == NEVER)
            continue;
        fprintf(out, "%08x %08x %u %u %ld %ld %ld %ld\n",
                FIRST_ADDRESS + (log->numbers[flow->spec->from] << 8),
                FIRST_ADDRESS + (log->numbers[flow->spec->to] << 8), lines[i].source_port,
                USUAL_DESTINATION_PORT, flow->spec->bytes, to_nanoseconds(flow->start),
                to_nanoseconds(took), to_nanoseconds(flow->unloaded_time));
    }
    free(lines);
    return !all.is_short;
}

static int by_time(const void *left, const void *right)
{
    const struct heard_pause *a = left;
    const struct heard_pause *b = right;
    ORDER_BY(a->time, b->time);
    ORDER_BY(a->direction, b->direction);
    return 0;
}

static bool write_pauses(const struct hpcc_log *log, FILE *out)
{
    const struct scenario *scenario = log->fabric->scenario;
    struct list all = {0};
    for (uint32_t direction = 0; direction < scenario_directions(scenario); direction++) {
        struct list *own = &log->taps[direction].pauses;
        const struct heard_pause *pauses = own->items;
        for (size_t i = 0; i < own->count && pauses[i].time <= log->fabric->course.time; i++)
            LIST_APPEND(&all, struct heard_pause, pauses[i].time, direction, pauses[i].stops);
        all.is_short |= own->is_short;
        free(own->items);
        *own = (struct list){0};
    }
    struct heard_pause *pauses = all.items;
    list_sort(&all, sizeof(*pauses), by_time);
    for (size_t i = 0; i < all.count; i++) {
        struct node_id node = scenario_sender(scenario, pauses[i].direction ^ 1);
        const struct switch_port *port = fabric_switch_port(log->fabric, pauses[i].direction ^ 1);
        /* ns-3 gives number 0 to the loopback device. */
        fprintf(out, "%ld %u %d %d %d\n", to_nanoseconds(pauses[i].time),
                log->numbers[node.index + (node.is_host ? 0 : scenario->host_count)], !node.is_host,
                port ? port->index + 1 : 1, pauses[i].stops);
    }
    free(pauses);
    return !all.is_short;
}

bool hpcc_log_write(struct hpcc_log *log, FILE *completions, FILE *pauses)
{
    bool is_whole = write_completions(log, completions);
    return write_pauses(log, pauses) && is_whole;
}
