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

static int64_t set_aside_by(const struct fabric *fabric, struct switch_node *node)
{
    return buffer_set_aside(&node->settings->buffer, node->port_count, give_headroom(fabric, node));
}

struct switch_node *buffers_give_headroom(struct fabric *fabric)
{
    for (struct switch_node *node = fabric->switches;
         node < fabric->switches + fabric->scenario->switch_count; node++)
        if (set_aside_by(fabric, node) > node->settings->buffer.size)
            return node;
    return NULL;
}

int buffers_divide(struct fabric *fabric, struct problem *problem)
{
    struct switch_node *node = buffers_give_headroom(fabric);
    if (node)
        return FAIL(problem,
                    "switch.buffer.size: %s is less than the %s that %s sets aside as headroom, "
                    "reserved space and lossy pool; raise it or lower those",
                    BYTES_TEXT(node->settings->buffer.size), BYTES_TEXT(set_aside_by(fabric, node)),
                    fabric->scenario->switches[node->index].name);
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
