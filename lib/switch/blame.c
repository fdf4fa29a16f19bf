#include "switch/blame.h"

#include "core/pause_trace.h"

enum {
    /* A group that must pause with no more than this is short of what others have taken. */
    FEW_FRAMES = 2,
    /* A queue with less than this part of what a group holds is not why it pauses. */
    LEAST_SHARE = 8,
};

struct suspect {
    struct switch_port *egress[PRIORITIES]; /* where most of the group's bytes waited */
    int64_t held[PRIORITIES];
    /* During a census. */
    struct switch_port *counted;
    int64_t bytes, most_bytes;
    int64_t uncounted; /* of what the group holds */
};

/*
 * A census visits every frame, so it serves all groups until the deepest queue could have turned
 * over twice. Where pauses keep the queues from moving, it serves for as long as they do.
 */
struct census {
    picos next[PRIORITIES];
    uint64_t stale_at[PRIORITIES]; /* of bytes sent */
    struct switch_port *counting;
    bool has_copies; /* of a flood, which are charged only once */
    struct suspect of_ingress[];
};

static void count(void *context, const struct frame *frame)
{
    struct census *census = context;
    struct suspect *suspect = &census->of_ingress[frame->in_port];
    suspect->bytes = (suspect->counted == census->counting ? suspect->bytes : 0) + frame->length;
    suspect->counted = census->counting;
    if (suspect->bytes > suspect->most_bytes) {
        suspect->most_bytes = suspect->bytes;
        suspect->egress[frame->priority] = census->counting;
    }
}

static void subtract(void *context, const struct frame *frame)
{
    struct switch_node *node = context;
    node->census->of_ingress[frame->in_port].uncounted -=
        buffer_charge(&node->buffer, frame->length);
    node->census->has_copies |= frame->destination == EVERY_HOST;
}

static int64_t held_by(const struct switch_port *ingress, unsigned priority)
{
    return ingress->groups[priority].used + ingress->groups[priority].headroom_used;
}

static uint64_t bytes_sent(const struct switch_node *node, unsigned priority)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < node->port_count; i++)
        bytes += node->ports[i].queues[priority].sent_bytes;
    return bytes;
}

static bool has_changed(const struct switch_port *ingress, unsigned priority)
{
    const struct census *census = ingress->node->census;
    return held_by(ingress, priority) > 2 * census->of_ingress[ingress->index].held[priority] ||
           bytes_sent(ingress->node, priority) >= census->stale_at[priority];
}

/*
 * A visit to a deep queue misses the cache at every frame. It can be spared if each group has
 * either all of its frames there or none, as in an incast; those that have all then know their
 * suspect.
 */
static bool infer_deepest(struct switch_node *node, struct switch_port *deepest, unsigned priority)
{
    struct census *census = node->census;
    census->has_copies = false;
    for (uint32_t i = 0; i < node->port_count; i++)
        if (&node->ports[i] != deepest && node->ports[i].queues[priority].bytes)
            switch_visit_queue(&node->ports[i], priority, subtract, node);
    for (uint32_t i = 0; i < node->port_count; i++) {
        const struct suspect *suspect = &census->of_ingress[i];
        if (suspect->uncounted && suspect->uncounted != suspect->held[priority])
            return false;
    }
    if (census->has_copies)
        return false;
    for (uint32_t i = 0; i < node->port_count; i++)
        if (census->of_ingress[i].uncounted)
            census->of_ingress[i].egress[priority] = deepest;
    return true;
}

/* The port that queues nearly all of a priority, if all that is charged is in a queue; or NULL. */
static struct switch_port *find_dominant(struct switch_node *node, unsigned priority)
{
    struct switch_port *deepest = node->ports;
    int64_t total = 0;
    for (struct switch_port *port = node->ports; port < node->ports + node->port_count; port++) {
        if (port->credits)
            return NULL;
        total += port->queues[priority].bytes;
        if (port->queues[priority].bytes > deepest->queues[priority].bytes)
            deepest = port;
    }
    bool dominates = LEAST_SHARE * (total - deepest->queues[priority].bytes) < total;
    return dominates && !node->pipeline.frames.head ? deepest : NULL;
}

static void take_census(struct switch_node *node, unsigned priority, picos now)
{
    struct census *census = node->census;
    picos longest = 0;
    census->stale_at[priority] = bytes_sent(node, priority);
    for (uint32_t i = 0; i < node->port_count; i++) {
        census->of_ingress[i].counted = NULL;
        census->of_ingress[i].most_bytes = 0;
        census->of_ingress[i].held[priority] = held_by(&node->ports[i], priority);
        census->of_ingress[i].uncounted = census->of_ingress[i].held[priority];
    }
    struct switch_port *spared = find_dominant(node, priority);
    if (spared && !infer_deepest(node, spared, priority))
        spared = NULL;
    for (struct switch_port *egress = node->ports; egress < node->ports + node->port_count;
         egress++) {
        if (!egress->queues[priority].bytes)
            continue;
        longest =
            MAX(longest, time_of_bytes(2 * egress->queues[priority].bytes, egress->port.rate));
        census->stale_at[priority] += (uint64_t)egress->queues[priority].bytes / 2;
        census->counting = egress;
        if (egress != spared)
            switch_visit_queue(egress, priority, count, census);
    }
    census->next[priority] = now + MIN(longest, TIME_END - now);
}

static bool explains(const struct switch_port *egress, unsigned priority, int64_t held)
{
    return egress && LEAST_SHARE * egress->queues[priority].bytes >= held;
}

/* The port where most of the group's frames wait, or NULL if they wait nowhere in particular. */
static struct switch_port *find_suspect(struct switch_port *ingress, unsigned priority, picos now)
{
    struct switch_node *node = ingress->node;
    int64_t held = held_by(ingress, priority);
    if (held <= FEW_FRAMES * buffer_charge(&node->buffer, (uint32_t)node->settings->max_frame))
        return NULL;
    if (!node->census)
        node->census =
            arena_allocate(&node->shard->pool.arena, 1,
                           sizeof(struct census) + node->port_count * sizeof(struct suspect));
    if (!node->census)
        return NULL;
    struct switch_port **egress = &node->census->of_ingress[ingress->index].egress[priority];
    bool is_renewal = ingress->stopped_at[priority] < now;
    if (!explains(*egress, priority, held) ||
        (now >= node->census->next[priority] &&
         !(is_renewal && now < (*egress)->port.paused_until[priority]) &&
         has_changed(ingress, priority)))
        take_census(node, priority, now);
    return explains(*egress, priority, held) ? *egress : NULL;
}

static struct switch_port *find_deepest(struct switch_node *node, unsigned *priority)
{
    struct switch_port *deepest = NULL;
    int64_t most = 0;
    for (struct switch_port *egress = node->ports; egress < node->ports + node->port_count;
         egress++) {
        for (unsigned each = 0; egress->port.queued.level > most && each < PRIORITIES; each++) {
            if (egress->queues[each].bytes > most) {
                most = egress->queues[each].bytes;
                deepest = egress;
                *priority = each;
            }
        }
    }
    return deepest;
}

void blame_pause(struct switch_port *ingress, unsigned priority, picos now)
{
    unsigned its_priority = priority;
    struct switch_port *egress = find_suspect(ingress, priority, now);
    if (!egress)
        egress = find_deepest(ingress->node, &its_priority);
    if (egress)
        pause_trace_blame(&ingress->port, priority, &egress->port, its_priority, now);
}
