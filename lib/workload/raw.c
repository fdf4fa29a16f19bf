#include "workload/raw.h"

#include <math.h>

#include "wire/opcode.h"
#include "wire/wire.h"

enum {
    FIRST_QUEUE_PAIR = 0x100
};

#define PLACES_APART (UINT64_C(1) << 32)

static struct headers headers_for(const struct path *path, uint64_t own_mac, uint32_t index)
{
    struct headers headers = path_headers(path, own_mac, 0, FIRST_QUEUE_PAIR + index);
    headers.roce.opcode = OPCODE_UC_SEND_ONLY;
    return headers;
}

uint32_t raw_overhead(const struct marking *marking)
{
    struct path path = marking_path(marking, 0, 0, 0, 0);
    struct headers headers = headers_for(&path, 0, 0);
    return wire_lay_out(&headers);
}

static void finish(struct raw_flow *flow, picos time)
{
    flow->finished = true;
    if (flow->watcher)
        flow->watcher->ended(flow->watcher, true, time);
}

/* Each comes back to its own place among the turns. */
static void admit_started(struct raw_host *host, picos time)
{
    uint64_t origin = host->turn->place;
    for (struct start_ticket *ticket; (ticket = start_list_take(&host->unstarted, time));) {
        struct raw_flow *flow = CONTAINER_OF(ticket, struct raw_flow, ticket);
        struct raw_flow *before = host->turn;
        while (before->next_under_way != host->turn &&
               before->next_under_way->place - origin < flow->place - origin)
            before = before->next_under_way;
        flow->next_under_way = before->next_under_way;
        before->next_under_way = flow;
    }
}

/*
 * Finds which flows are due by the time the link is free, and sets the timer for the others. Those
 * that are not under way are set aside, so that they cost nothing for each frame.
 */
static void review(struct raw_host *host, picos link_free)
{
    admit_started(host, link_free);
    unsigned waiting = 0;
    picos next = start_list_next(&host->unstarted);
    struct raw_flow *before = host->turn;
    struct raw_flow *flow;
    do {
        flow = before->next_under_way;
        if (!flow->finished && MAX(link_free, flow->due) >= flow->end)
            finish(flow, MAX(link_free, flow->end));
        if (!flow->finished && flow->due <= link_free)
            waiting |= 1U << flow->priority;
        else if (!flow->finished)
            next = MIN(next, flow->due);
        if (flow == host->turn || (!flow->finished && flow->start <= link_free)) {
            before = flow;
            continue;
        }
        before->next_under_way = flow->next_under_way;
        if (!flow->finished)
            start_list_add(&host->unstarted, &flow->ticket, flow->start);
    } while (flow != host->turn);
    nic_stack_waits(host->nic, waiting);
    if (next != NEVER)
        event_arm(&host->timer, next);
    else
        event_cancel(&host->timer);
}

static void wake(struct event *event, picos now)
{
    struct raw_host *host = CONTAINER_OF(event, struct raw_host, timer);
    review(host, MAX(now, host->nic->port.link.busy_until));
    port_kick(&host->nic->port, now);
}

static void fill(struct raw_flow *flow, struct frame *frame)
{
    const struct raw_settings *settings = flow->settings;
    int64_t length = settings->size;
    if (settings->min_size < length)
        length -= (int64_t)random_below(&flow->random, (uint64_t)(length - settings->min_size + 1));
    /* RoCE comes in whole words; up to three odd bytes trail the IP packet as Ethernet padding. */
    int64_t payload = (length - flow->overhead) & ~3;
    int64_t left = settings->bytes - flow->sent_bytes;

    frame->headers = flow->headers;
    frame->headers.roce.psn = (uint32_t)flow->sent_frames & PSN_MASK;
    frame->headers.payload_length = (uint16_t)MIN(payload, left);
    if (left < payload) {
        length = wire_lay_out(&frame->headers);
        length = MAX(length, ETHERNET_MIN_BYTES);
    }
    frame->length = (uint16_t)length;
    frame->priority = flow->priority;
    frame->flags = FRAME_RAW;
    frame->flow = flow->index;
    frame->destination = flow->to;
}

static void advance(struct raw_flow *flow, const struct frame *frame, picos link_free)
{
    const struct raw_settings *settings = flow->settings;
    uint32_t bytes = wire_bytes(frame->length);
    picos gap = pacer_take(&flow->pacer, bytes);
    if (settings->arrivals == ARRIVALS_POISSON)
        gap = (picos)(-log(1 - random_fraction(&flow->random)) * (double)gap);
    flow->due += gap;
    flow->sent_frames++;
    flow->sent_bytes += frame->headers.payload_length;
    flow->sent_wire_bytes += bytes;
    if (flow->sent_frames >= settings->frames || flow->sent_bytes >= settings->bytes)
        finish(flow, link_free);
}

static struct raw_flow *next_due_flow(struct raw_host *host, unsigned ready, picos now)
{
    admit_started(host, now);
    struct raw_flow *flow = host->turn;
    do {
        flow = flow->next_under_way;
        if (!flow->finished && flow->due <= now && now < flow->end &&
            (ready & 1U << flow->priority))
            return host->turn = flow;
    } while (flow != host->turn);
    return NULL;
}

static struct frame *generate(struct nic_stack *stack, unsigned ready, picos now)
{
    struct raw_host *host = CONTAINER_OF(stack, struct raw_host, stack);
    struct port *port = &host->nic->port;
    struct raw_flow *flow = next_due_flow(host, ready, now);
    struct frame *frame = flow ? frame_new(port_pool(port)) : NULL;
    picos link_free = now;
    if (frame) {
        struct pacer line = port->link.pacer;
        fill(flow, frame);
        link_free += pacer_take(&line, wire_bytes(frame->length));
        advance(flow, frame, link_free);
    } else if (flow) {
        drops_count(&port->link.drops, DROP_NO_MEMORY, ETHERNET_MIN_BYTES, now);
        finish(flow, now);
    }
    review(host, link_free);
    return frame;
}

static void absorb(struct nic_stack *stack, struct frame *frame, picos now)
{
    struct raw_host *host = CONTAINER_OF(stack, struct raw_host, stack);
    if (frame->flags & FRAME_RAW)
        raw_flow_arrive(&host->all_flows[frame->flow], frame, now);
    frame_free(nic_pool(host->nic), frame);
}

void raw_host_init(struct raw_host *host, struct nic *nic, struct raw_flow *all_flows)
{
    *host = (struct raw_host){
        .stack = {.next = generate, .receive = absorb}, .nic = nic, .all_flows = all_flows};
    event_init(&host->timer, port_events(&nic->port), wake);
}

void raw_host_add(struct raw_host *host, uint32_t index, const struct flow_spec *spec,
                  uint64_t to_mac)
{
    const struct nic *nic = host->nic;
    const struct link *link = &nic->port.link;
    const struct raw_settings *settings = &spec->item->raw;
    struct raw_flow *flow = &host->all_flows[index];
    int64_t rate = settings->rate == AUTOMATIC ? link->rate : settings->rate;
    struct path path =
        marking_path(&spec->item->marking, nic->settings->dscp, spec->from, spec->to, to_mac);
    *flow = (struct raw_flow){
        .settings = settings,
        .index = index,
        .from = spec->from,
        .to = spec->to,
        .start = NEVER,
        .end = NEVER,
        .rate = rate,
        .pacer = pacer_at(rate),
        .random = random_stream(link->shard->events.seed, RANDOM_FOR_FLOW, index),
        .headers = headers_for(&path, nic->port.mac, index),
    };
    if (!spec->item->marking.flow_label)
        flow->headers.ip.source_port =
            (uint16_t)(FIRST_EPHEMERAL_PORT | random_next(&flow->random));
    flow->overhead = (uint16_t)wire_lay_out(&flow->headers);
    flow->priority = classify(nic->classes, &flow->headers);
}

/* Leaves most places free after the turn, and drops the finished. */
static void respace(struct raw_flow *turn)
{
    uint64_t place = 0;
    struct raw_flow *flow = turn;
    do {
        while (flow->next != turn && flow->next->finished)
            flow->next = flow->next->next;
        flow = flow->next;
        flow->place = place += PLACES_APART;
    } while (flow != turn);
}

static void insert_after(struct raw_flow *turn, struct raw_flow *flow)
{
    if (turn->next->place - turn->place == 1)
        respace(turn);
    uint64_t free_places = turn->next->place - turn->place - 1;
    flow->place = turn->place + MIN(free_places / 2 + 1, PLACES_APART);
    flow->next = turn->next;
    flow->next_under_way = turn->next_under_way;
    turn->next = turn->next_under_way = flow;
}

void raw_host_begin(struct raw_host *host, uint32_t index, const struct flow_spec *spec, picos now)
{
    struct raw_flow *flow = &host->all_flows[index];
    flow->start = flow->due = time_after(now, spec->start);
    flow->end = time_after(now, flow->settings->end);
    if (host->turn)
        insert_after(host->turn, flow);
    else
        flow->next = flow->next_under_way = flow;
    host->turn = flow;
    event_arm(&host->timer, now);
}
