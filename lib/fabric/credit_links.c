#include "fabric/credit_links.h"

#include "core/link_credits.h"
#include "switch/pfc.h"

/* Those on which the port that sends in `direction` receives. Its headroom is the window. */
static struct credit_terms terms_of(const struct fabric *fabric, uint32_t direction)
{
    const struct switch_port *port = fabric_switch_port(fabric, direction);
    if (!port || !port->credited)
        return (struct credit_terms){0};
    const struct buffer *buffer = &port->node->buffer;
    int64_t largest = buffer_charge(buffer, fabric->commons.max_frame + MOST_TRAILER_BYTES);
    return (struct credit_terms){port->credited, MAX(port->headroom, largest), largest,
                                 buffer->cell};
}

bool credit_links_start(struct fabric *fabric)
{
    for (uint32_t direction = 0; direction < scenario_directions(fabric->scenario); direction++) {
        struct port *port = fabric->senders[direction];
        struct link_credits wanted = {.out = terms_of(fabric, direction ^ 1),
                                      .in = terms_of(fabric, direction),
                                      .queried = pfc_answer_query};
        if (!(wanted.out.priorities | wanted.in.priorities))
            continue;
        wanted.out.priorities &= port->obeyed;
        struct link_credits *credits = ARENA_ARRAY(&fabric->arena, struct link_credits, 1);
        if (!credits)
            return false;
        *credits = wanted;
        fabric->has_credit_links = true;
        if (!link_credits_start(credits, port))
            return false;
    }
    return true;
}

static bool is_dead(const struct link *link, picos now)
{
    for (const struct fault *fault = link->faults; fault; fault = fault->next)
        if (fault_loses_all_from(fault->settings, now))
            return true;
    return false;
}

uint64_t credit_links_count_vain_events(const struct fabric *fabric)
{
    uint64_t events = 0;
    bool is_any_cut_off = false;
    for (uint32_t direction = 0; direction < scenario_directions(fabric->scenario); direction++) {
        const struct port *port = fabric->senders[direction];
        unsigned exhausted = port->credits ? port->credits->exhausted : 0;
        if (!exhausted)
            continue;
        const struct switch_port *receiver = fabric_switch_port(fabric, direction ^ 1);
        bool is_cut_off = is_dead(&port->link, fabric->course.time) ||
                          is_dead(&receiver->port.link, fabric->course.time);
        is_any_cut_off |= is_cut_off;
        if (is_cut_off || !(exhausted & ~receiver->pausing))
            events += event_is_pending(&port->credits->query) +
                      (event_is_pending(&port->wake) && port->waiting &&
                       !(port->waiting & ~exhausted) && !port->has_control);
    }
    return is_any_cut_off ? events : 0;
}
