#include "fabric/buffers.h"

#include "core/units.h"
#include "switch/voq.h"

static bool is_automatic(const struct switch_port *port)
{
    return port->settings->pfc.headroom == AUTOMATIC;
}

static int64_t all_groups(const struct switch_port *port, int64_t each)
{
    return each * __builtin_popcount(lossless_priorities(port->settings));
}

/* What the automatic ports would take if none had more than `cap` for a group. */
static int64_t taken_below(const struct switch_node *node, int64_t cap)
{
    int64_t total = 0;
    for (uint32_t i = 0; i < node->port_count; i++)
        if (is_automatic(&node->ports[i]))
            total += all_groups(&node->ports[i], MIN(node->ports[i].headroom, cap));
    return total;
}

/* Returns what all of them come to. */
static int64_t give_headroom(const struct fabric *fabric, struct switch_node *node)
{
    const struct switch_settings *settings = node->settings;
    int64_t total = 0;
    unsigned lossless = 0;
    for (struct switch_port *port = node->ports; port < node->ports + node->port_count; port++) {
        lossless |= lossless_priorities(port->settings);
        port->headroom = 0;
        if (lossless_priorities(port->settings))
            port->headroom = is_automatic(port)
                                 ? fabric_headroom_needed(fabric, port->port.direction)
                                 : port->settings->pfc.headroom;
        total += all_groups(port, port->headroom);
    }
    if (lossless && settings->pfc.headroom_pool)
        return settings->pfc.headroom_pool;
    int64_t half = settings->buffer.size / 2;
    int64_t automatic = taken_below(node, UNLIMITED);
    if (automatic <= half)
        return total;
    for (struct switch_port *port = node->ports; port < node->ports + node->port_count; port++)
        if (is_automatic(port))
            port->headroom = (int64_t)((double)port->headroom * (double)half / (double)automatic);
    return total - automatic + half;
}

int buffers_give_headroom(struct fabric *fabric, struct problem *problem)
{
    for (uint32_t i = 0; i < fabric->scenario->switch_count; i++) {
        struct switch_node *node = &fabric->switches[i];
        const struct buffer_settings *settings = &node->settings->buffer;
        int64_t headroom = give_headroom(fabric, node);
        int64_t set_aside = buffer_set_aside(settings, node->port_count, headroom);
        if (set_aside > settings->size)
            return FAIL(
                problem,
                "switch.buffer.size: %s is less than the %s that %s sets aside as headroom, "
                "reserved space and lossy pool; raise it or lower those",
                BYTES_TEXT(settings->size), BYTES_TEXT(set_aside),
                fabric->scenario->switches[i].name);
    }
    return 0;
}

int buffers_divide(struct fabric *fabric, struct problem *problem)
{
    if (buffers_give_headroom(fabric, problem))
        return -1;
    for (uint32_t i = 0; i < fabric->scenario->switch_count; i++) {
        buffers_divide_anew(fabric, &fabric->switches[i]);
        if (!voq_init(&fabric->switches[i], &fabric->arena))
            return FAIL_NO_MEMORY(problem);
    }
    return 0;
}

void buffers_divide_anew(const struct fabric *fabric, struct switch_node *node)
{
    struct buffer *buffer = &node->buffer;
    int64_t peak = buffer->peak;
    buffer_init(buffer, &node->settings->buffer, node->port_count, give_headroom(fabric, node));
    buffer->peak = peak;
    for (struct switch_port *port = node->ports; port < node->ports + node->port_count; port++)
        for (unsigned priority = 0; priority < PRIORITIES; priority++)
            buffer_adopt(buffer, &port->groups[priority], port->lossless & 1U << priority);
}
