#include "switch/steering.h"

#include <math.h>

#include "switch/balance/balance.h"

/* A move reorders packets, so it must gain something. */
#define WORTH_MOVING 0.9
#define LEAST_SHARE 0.02

OUT_OF_LINE uint16_t steering_choose(struct switch_node *node, struct next_hops hops,
                                     const struct frame *frame, uint16_t chosen)
{
    uint64_t hash = hash64(ecmp_hash(node, &frame->headers));
    struct steering_bucket *bucket = &node->steering[hash % STEERING_BUCKETS];
    bool is_steered = bucket->given && next_hops_hold(hops, bucket->given - 1);
    bucket->bytes += wire_bytes(frame->length);
    bucket->destination = frame->destination;
    bucket->sender = frame->headers.trail.sender;
    return bucket->port = is_steered ? bucket->given - 1 : chosen;
}

static struct steering_bucket *heaviest_on(const struct switch_node *node, uint16_t port)
{
    struct steering_bucket *heaviest = NULL;
    for (struct steering_bucket *each = node->steering; each < node->steering + STEERING_BUCKETS;
         each++)
        if (each->port == port && each->last_bytes > (heaviest ? heaviest->last_bytes : 0))
            heaviest = each;
    return heaviest;
}

static double strain(const struct switch_port *port, double bytes, picos now)
{
    return isinf(balance_wait_at(port, 0, now)) ? INFINITY : bytes / (double)port->port.rate;
}

uint32_t steering_relieve(struct switch_node *node, uint16_t port, double *loads, picos now)
{
    uint32_t moved = 0;
    for (struct steering_bucket *bucket; node->steering && (bucket = heaviest_on(node, port));) {
        struct next_hops hops = switch_next_hops(node, bucket->destination, bucket->sender);
        double bytes = (double)bucket->last_bytes;
        if (bytes < LEAST_SHARE * loads[port])
            break;
        double least = WORTH_MOVING * strain(&node->ports[port], loads[port], now);
        for (const uint16_t *other = hops.ports; other < hops.ports + hops.count; other++) {
            double after = strain(&node->ports[*other], loads[*other] + bytes, now);
            bucket->port = after < least ? *other : bucket->port;
            least = MIN(least, after);
        }
        bucket->last_bytes = 0;
        if (bucket->port == port)
            continue;
        bucket->given = bucket->port + 1;
        loads[bucket->port] += bytes;
        loads[port] -= bytes;
        moved++;
    }
    return moved;
}

void steering_close_period(struct switch_node *node)
{
    for (size_t i = 0; node->steering && i < STEERING_BUCKETS; i++) {
        node->steering[i].last_bytes = node->steering[i].bytes;
        node->steering[i].bytes = 0;
    }
}
