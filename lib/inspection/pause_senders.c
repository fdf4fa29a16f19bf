#include "inspection/pause_senders.h"

#include <string.h>

#include "core/random.h"
#include "core/warning.h"
#include "telemetry/fields.h"
#include "wire/bigendian.h"

#define GIGABITS INT64_C(1000000000)

/*
 * A pause is in bit times, and few files give their link's rate. So it is timed at each of these,
 * and the first is taken at which no XON came after its pause had run out.
 */
static const int64_t usual_rates[] = {100 * GIGABITS, 50 * GIGABITS, 40 * GIGABITS, 25 * GIGABITS,
                                      10 * GIGABITS};

enum {
    RATES = COUNT_OF(usual_rates),
    EVERY_PRIORITY = PRIORITIES, /* 802.3x */
};

struct held_time {
    picos total, unbroken, longest;
};

struct pause_sender {
    struct capture_interface interface;
    uint64_t mac;
    unsigned priority;
    uint64_t xoff_frames, xon_frames, first_frame;
    uint16_t quanta; /* of its last frame */
    picos since;
    unsigned guess; /* among the rates */
    struct held_time held[RATES];
};

static int64_t rate_of(const struct pause_sender *sender, unsigned guess)
{
    return sender->interface.rate ? sender->interface.rate : usual_rates[guess];
}

static picos pause_length(const struct pause_sender *sender, unsigned guess)
{
    return time_of_bytes((int64_t)sender->quanta * PAUSE_QUANTUM_BYTES, rate_of(sender, guess));
}

static void hold_until(struct pause_sender *sender, picos now)
{
    picos elapsed = MAX(now - sender->since, 0);
    for (unsigned guess = 0; guess < RATES; guess++) {
        struct held_time *held = &sender->held[guess];
        picos length = MIN(elapsed, pause_length(sender, guess));
        held->total += length;
        held->unbroken += length;
        held->longest = MAX(held->longest, held->unbroken);
        held->unbroken = length < elapsed ? 0 : held->unbroken;
    }
    sender->since = MAX(sender->since, now);
}

static void hear(struct pause_sender *sender, uint16_t quanta, picos now)
{
    for (unsigned guess = sender->guess; !quanta && sender->quanta && guess < RATES; guess++) {
        if (now - sender->since <= pause_length(sender, guess)) {
            sender->guess = guess;
            break;
        }
    }
    hold_until(sender, now);
    sender->quanta = quanta;
    sender->xoff_frames += quanta != 0;
    sender->xon_frames += quanta == 0;
}

struct latest_pause {
    picos start, end;
};

/* The interfaces "a->b" and "b->a" are one link. */
static uint64_t link_key(const struct capture_interface *interface, unsigned priority)
{
    const char *arrow = strstr(interface->name, "->");
    uint64_t ends[2] = {arrow ? 0 : interface->number};
    for (const char *at = interface->name; arrow && *at; at++)
        if (at < arrow || at > arrow + 1)
            ends[at > arrow] = hash64(ends[at > arrow] ^ (uint8_t)*at);
    return hash64(hash64(ends[0] + ends[1]) ^ priority);
}

static void note_latest(struct pause_senders *senders, const struct pause_sender *sender,
                        bool was_held)
{
    uint64_t key = link_key(&sender->interface, sender->priority);
    struct latest_pause *latest = index_find(&senders->links, key);
    if ((!was_held && !sender->quanta) ||
        (!latest && !(latest = index_add(&senders->links, key, sizeof(*latest)))))
        return;
    latest->start = sender->since - sender->held[sender->guess].unbroken;
    latest->end = sender->since + pause_length(sender, sender->guess);
}

picos pause_senders_held(struct pause_senders *senders, const struct capture_interface *interface,
                         const struct decoded *packet, picos silence)
{
    const struct headers *headers = &packet->headers;
    unsigned dscp = headers->tos >> 2;
    /* The usual maps, of which SONiC's leaves the lowest DSCPs as they are. */
    unsigned priorities[] = {EVERY_PRIORITY, dscp < PRIORITIES ? dscp : dscp / PRIORITIES,
                             headers->layers & LAYER_VLAN ? headers->vlan >> 13 : EVERY_PRIORITY};
    picos held = 0;
    for (size_t i = 0; i < COUNT_OF(priorities); i++) {
        const struct latest_pause *latest =
            index_find(&senders->links, link_key(interface, priorities[i]));
        if (latest)
            held = MAX(held,
                       MIN(latest->end, packet->time) - MAX(latest->start, packet->time - silence));
    }
    return held;
}

static void add_priority(struct pause_senders *senders, const struct capture_interface *interface,
                         const struct decoded *frame, unsigned priority)
{
    uint64_t mac = frame->headers.source_mac;
    uint64_t key = hash64(hash64(mac << 8 | priority) ^ interface->number);
    struct pause_sender *sender = index_find(&senders->all, key);
    if (!sender) {
        if (!(sender = index_add(&senders->all, key, sizeof(*sender))))
            return;
        *sender = (struct pause_sender){*interface, mac, priority, .first_frame = frame->number,
                                        .since = frame->time};
    }
    bool was_held = sender->quanta;
    hear(sender, frame->headers.pause.quanta[priority % PRIORITIES], frame->time);
    note_latest(senders, sender, was_held && sender->held[sender->guess].unbroken);
}

void pause_senders_add(struct pause_senders *senders, const struct capture_interface *interface,
                       const struct decoded *frame)
{
    const struct pause *pause = &frame->headers.pause;
    bool is_global = load16(frame->bytes + ETHERNET_HEADER_BYTES) == MAC_CONTROL_PAUSE;
    bool stops = false;
    for (unsigned priorities = is_global ? 1 : pause->priorities; priorities;) {
        unsigned priority = take_lowest_bit(&priorities);
        stops |= pause->quanta[priority] != 0;
        add_priority(senders, interface, frame, is_global ? EVERY_PRIORITY : priority);
    }
    senders->xoff_frames += stops;
    senders->xon_frames += !stops;
}

static json_t *describe(struct pause_sender sender, picos start, picos end)
{
    uint8_t mac[6];
    store48(mac, sender.mac);
    hold_until(&sender, end);
    const struct held_time *held = &sender.held[sender.guess];
    json_t *entry = json_pack(
        "{so so so}", "from",
        json_sprintf("%02x:%02x:%02x:%02x:%02x:%02x", mac[0], mac[1], mac[2], mac[3], mac[4],
                     mac[5]),
        "interface", *sender.interface.name ? json_text(sender.interface.name) : json_null(),
        "priority",
        sender.priority == EVERY_PRIORITY ? json_string("all") : json_integer(sender.priority));
    set_count(entry, "pause_frames", sender.xoff_frames);
    set_count(entry, "resume_frames", sender.xon_frames);
    set_count(entry, "first_frame", sender.first_frame);
    set_time(entry, "paused_ns", held->total);
    set_time(entry, "longest_ns", held->longest);
    set_ratio(entry, "paused_share",
              end > start ? (double)held->total / (double)(end - start) : NAN);
    set_count(entry, "rate_bps", (uint64_t)rate_of(&sender, sender.guess));
    json_object_set_new(entry, "rate_assumed", json_boolean(!sender.interface.rate));
    return entry;
}

json_t *pause_senders_describe(const struct pause_senders *senders, picos start, picos end)
{
    json_t *list = json_array();
    for (size_t i = 0; i < senders->all.count; i++) {
        const struct pause_sender *sender = senders->all.items[i];
        if (sender->xoff_frames)
            json_array_append_new(list, describe(*sender, start, end));
    }
    return list;
}
