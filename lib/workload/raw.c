#include "workload/raw.h"

#include <math.h>

#include "wire/bigendian.h"
#include "wire/opcode.h"
#include "wire/wire.h"

enum {
    FIRST_QUEUE_PAIR = 0x100,
    DONT_FRAGMENT = 0x4000,
    EPHEMERAL_PORTS = 0xc000,
};

/* From the ranges set aside for benchmarks: 198.18.0.0/15 and 2001:2::/48. */
static struct ip_address address_of(uint32_t host, bool ipv6)
{
    struct ip_address address = {0};
    if (ipv6) {
        store32(address.bytes, 0x20010002);
        store32(address.bytes + 12, host + 1);
    } else {
        store32(address.bytes, 0xc6120000 + host + 1);
    }
    return address;
}

static struct headers headers_for(const struct raw_settings *settings)
{
    bool tagged = settings->vlan != AUTOMATIC || settings->pcp;
    return (struct headers){
        .layers =
            LAYER_ROCE | (settings->ipv6 ? LAYER_IPV6 : LAYER_IPV4) | (tagged ? LAYER_VLAN : 0),
        .tos = (uint8_t)(settings->dscp << 2 | (settings->ect ? ECN_ECT0 : ECN_NOT_ECT)),
        .vlan = (uint16_t)(settings->pcp << 13 | MAX(settings->vlan, 0)),
        .ip = {.fragment = settings->ipv6 ? 0 : DONT_FRAGMENT,
               .ttl = 64,
               .protocol = IP_PROTOCOL_UDP,
               .destination_port = ROCE_UDP_PORT},
        .roce = {.opcode = OPCODE_UC_SEND_ONLY, .partition_key = 0xffff},
    };
}

uint32_t raw_overhead(const struct raw_settings *settings)
{
    struct headers headers = headers_for(settings);
    return wire_lay_out(&headers);
}

/* Finds which flows are due by the time the link is free, and sets the timer for the others. */
static void review(struct raw_host *host, picos link_free)
{
    unsigned waiting = 0;
    picos next = NEVER;
    struct raw_flow *flow = host->turn;
    do {
        flow = flow->next;
        flow->finished |= MAX(link_free, flow->due) >= flow->settings->end;
        if (flow->finished)
            continue;
        if (flow->due <= link_free)
            waiting |= 1U << flow->priority;
        else
            next = MIN(next, flow->due);
    } while (flow != host->turn);
    host->port.waiting = waiting;
    if (next != NEVER)
        event_arm(&host->timer, next);
    else
        event_cancel(&host->timer);
}

static void wake(struct event *event, picos now)
{
    struct raw_host *host = CONTAINER_OF(event, struct raw_host, timer);
    review(host, MAX(now, host->port.link.busy_until));
    port_kick(&host->port, now);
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
    frame->flags = FRAME_RAW;
    frame->flow = flow->index;
    frame->destination = flow->to;
}

static void advance(struct raw_flow *flow, const struct frame *frame)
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
    flow->finished = flow->sent_frames >= settings->frames || flow->sent_bytes >= settings->bytes;
}

static struct raw_flow *next_due_flow(struct raw_host *host, unsigned ready, picos now)
{
    struct raw_flow *flow = host->turn;
    do {
        flow = flow->next;
        if (!flow->finished && flow->due <= now && now < flow->settings->end &&
            (ready & 1U << flow->priority))
            return host->turn = flow;
    } while (flow != host->turn);
    return NULL;
}

static struct frame *generate(struct port *port, unsigned ready, picos now)
{
    struct raw_host *host = CONTAINER_OF(port, struct raw_host, port);
    struct raw_flow *flow = next_due_flow(host, ready, now);
    struct frame *frame = flow ? frame_new(port_pool(port)) : NULL;
    if (frame) {
        fill(flow, frame);
        advance(flow, frame);
    } else if (flow) {
        drops_count(&port->link.drops, DROP_NO_MEMORY, ETHERNET_MIN_BYTES, now);
        flow->finished = true;
    }
    struct pacer line = port->link.pacer;
    review(host, frame ? now + pacer_take(&line, wire_bytes(frame->length)) : now);
    return frame;
}

static void absorb(struct port *port, struct frame *frame, picos now)
{
    struct raw_host *host = CONTAINER_OF(port, struct raw_host, port);
    if (frame->flags & FRAME_RAW)
        raw_flow_arrive(&host->all_flows[frame->flow], frame, now);
    frame_free(port_pool(port), frame);
}

void raw_host_init(struct raw_host *host, struct shard *shard, struct raw_flow *all_flows)
{
    static const struct port_owner owner = {.receive = absorb, .next = generate};
    *host = (struct raw_host){.all_flows = all_flows};
    port_init(&host->port, &owner, shard);
    event_init(&host->timer, &shard->events, wake);
}

void raw_host_add(struct raw_host *host, uint32_t index, const struct raw_settings *settings,
                  const struct classes *classes, struct endpoint from, struct endpoint to)
{
    const struct link *link = &host->port.link;
    struct raw_flow *flow = &host->all_flows[index];
    int64_t rate = settings->rate == AUTOMATIC ? link->rate : settings->rate;
    *flow = (struct raw_flow){
        .settings = settings,
        .index = index,
        .from = from.host,
        .to = to.host,
        .due = settings->start,
        .rate = rate,
        .pacer = pacer_at(rate),
        .random = random_stream(link->shard->events.seed, RANDOM_FOR_FLOW, index),
        .headers = headers_for(settings),
    };
    struct headers *headers = &flow->headers;
    headers->source_mac = from.mac;
    headers->destination_mac = to.mac;
    headers->ip.source = address_of(from.host, settings->ipv6);
    headers->ip.destination = address_of(to.host, settings->ipv6);
    headers->ip.source_port = (uint16_t)(EPHEMERAL_PORTS | random_next(&flow->random));
    headers->roce.queue_pair = FIRST_QUEUE_PAIR + index;
    flow->overhead = (uint16_t)wire_lay_out(headers);
    flow->priority = classify(classes, headers);

    flow->next = host->turn ? host->turn->next : flow;
    if (host->turn)
        host->turn->next = flow;
    host->turn = flow;
}

void raw_host_start(struct raw_host *host)
{
    if (host->turn)
        event_arm(&host->timer, 0);
}
