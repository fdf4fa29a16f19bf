#include "audit.h"

#include "../unit/check.h"
#include "wire/opcode.h"

struct amount {
    int64_t frames, payload;
};

struct packet {
    uint64_t identity;
    int64_t payload;
};

/* Of one direction. */
struct account {
    struct link_watcher on_link;
    struct drop_watcher on_drop, on_refusal;
    const struct link *link;
    uint64_t duplicates;
    const struct frame *latest; /* a fault takes a frame just after it was seen */
    picos latest_at;
    struct amount dropped, sent, arrived; /* the first before the link */
    struct amount refused;                /* of those that arrived */
    bool ends_at_host;
    struct packet *packets; /* then those that arrived */
    size_t room;
};

struct audit {
    const struct fabric *fabric;
    struct account accounts[];
};

static void enter(struct amount *amount, const struct frame *frame, int count)
{
    amount->frames += count;
    amount->payload += (int64_t)count * frame->headers.payload_length;
}

static struct packet packet_of(const struct frame *frame)
{
    const struct roce_header *roce = &frame->headers.roce;
    bool is_response =
        roce->opcode >= OPCODE_READ_RESPONSE_FIRST && roce->opcode <= OPCODE_READ_RESPONSE_ONLY;
    return (struct packet){(uint64_t)is_response << 48 | (uint64_t)roce->queue_pair << 24 |
                               roce->psn,
                           frame->flags & FRAME_CORRUPT ? 0 : frame->headers.payload_length};
}

static void see_frame(struct link_watcher *watcher, const struct frame *frame, picos now)
{
    struct account *account = CONTAINER_OF(watcher, struct account, on_link);
    account->latest = frame;
    account->latest_at = now;
    if (frame->headers.layers & LAYER_PAUSE)
        return;
    enter(&account->sent, frame, account->duplicates == account->link->duplicated);
    account->duplicates = account->link->duplicated;
    if (account->ends_at_host) {
        if ((size_t)account->arrived.frames == account->room) {
            account->room = MAX(2 * account->room, 64);
            account->packets = reallocarray(account->packets, account->room, sizeof(struct packet));
        }
        require(account->packets);
        account->packets[account->arrived.frames] = packet_of(frame);
    }
    enter(&account->arrived, frame, 1);
}

static void see_drop(struct drop_watcher *watcher, const struct frame *frame,
                     enum drop_reason reason, picos now)
{
    struct account *account = CONTAINER_OF(watcher, struct account, on_drop);
    if (frame->headers.layers & LAYER_PAUSE)
        return;
    if ((reason == DROP_INJECTED || reason == DROP_LINK_DOWN) && frame == account->latest &&
        now == account->latest_at)
        enter(&account->arrived, frame, -1);
    else
        enter(&account->dropped, frame, 1);
}

static void see_refusal(struct drop_watcher *watcher, const struct frame *frame,
                        enum drop_reason reason, picos now)
{
    (void)reason, (void)now;
    enter(&CONTAINER_OF(watcher, struct account, on_refusal)->refused, frame, 1);
}

struct audit *audit_begin(struct fabric *fabric)
{
    uint32_t directions = scenario_directions(fabric->scenario);
    struct audit *audit = calloc(1, sizeof(*audit) + directions * sizeof(struct account));
    require(audit);
    audit->fabric = fabric;
    for (uint32_t i = 0; i < directions; i++) {
        struct account *account = &audit->accounts[i];
        struct link *link = &fabric->senders[i]->link;
        *account = (struct account){{see_frame},
                                    {see_drop},
                                    {see_refusal},
                                    link,
                                    .ends_at_host = !fabric_switch_port(fabric, i ^ 1)};
        SLIST_INSERT_HEAD(&link->watchers, &account->on_link, peers);
        SLIST_INSERT_HEAD(&link->drops.watchers, &account->on_drop, peers);
        SLIST_INSERT_HEAD(&fabric->senders[i ^ 1]->refused.watchers, &account->on_refusal, peers);
    }
    return audit;
}

static bool balances(const struct audit *audit, const struct switch_node *node)
{
    struct amount left = {0};
    int64_t trimmed = 0;
    for (const struct switch_port *port = node->ports; port < node->ports + node->port_count;
         port++) {
        const struct account *out = &audit->accounts[port->port.direction];
        const struct account *in = &audit->accounts[port->port.direction ^ 1];
        left.frames += in->arrived.frames - in->refused.frames;
        left.frames -= out->dropped.frames + out->sent.frames;
        left.payload += in->arrived.payload - in->refused.payload;
        left.payload -= out->dropped.payload + out->sent.payload;
        trimmed += (int64_t)port->trimmed;
    }
    return left.frames == 0 && left.payload >= 0 &&
           left.payload <= trimmed * audit->fabric->scenario->nic.mtu;
}

bool audit_switches_balance(const struct audit *audit)
{
    for (uint32_t i = 0; i < audit->fabric->scenario->switch_count; i++)
        if (!balances(audit, &audit->fabric->switches[i]))
            return false;
    return true;
}

int64_t audit_payload_sent(const struct audit *audit)
{
    int64_t payload = 0;
    for (uint32_t i = 0; i < scenario_directions(audit->fabric->scenario); i++)
        if (audit->accounts[i].ends_at_host)
            payload += audit->accounts[i ^ 1].sent.payload + audit->accounts[i ^ 1].dropped.payload;
    return payload;
}

/* Of a packet's copies the longest comes first, since others may have been trimmed. */
static int compare_packets(const void *first, const void *second)
{
    const struct packet *a = first;
    const struct packet *b = second;
    if (a->identity != b->identity)
        return a->identity < b->identity ? -1 : 1;
    return (int)(b->payload - a->payload);
}

int64_t audit_distinct_payload(const struct audit *audit, uint32_t host)
{
    const struct account *account =
        &audit->accounts[audit->fabric->hosts[host].modelled->nic.port.direction ^ 1];
    int64_t payload = 0;
    if (account->packets)
        qsort(account->packets, account->arrived.frames, sizeof(struct packet), compare_packets);
    for (int64_t i = 0; account->packets && i < account->arrived.frames; i++)
        if (i == 0 || account->packets[i].identity != account->packets[i - 1].identity)
            payload += account->packets[i].payload;
    return payload;
}

void audit_free(struct audit *audit)
{
    for (uint32_t i = 0; i < scenario_directions(audit->fabric->scenario); i++)
        free(audit->accounts[i].packets);
    free(audit);
}
