#include "review/switch_design.h"

#include "core/units.h"
#include "core/warning.h"
#include "fabric/features.h"
#include "review/class_checks.h"
#include "review/keys.h"
#include "switch/pfc.h"

/* True if it has warned. */
typedef bool port_check(const struct fabric *fabric, const struct switch_port *port,
                        json_t *warnings);

static const struct switch_port *ports_end(const struct switch_node *node)
{
    return node->ports + node->port_count;
}

static const char *switch_name(const struct fabric *fabric, const struct switch_node *node)
{
    return fabric->scenario->switches[node->index].name;
}

static struct direction_name port_name(const struct fabric *fabric, const struct switch_port *port)
{
    return scenario_direction_name(fabric->scenario, port->port.direction);
}

/* NULL if a host is there. */
static const struct switch_port *far_end(const struct fabric *fabric,
                                         const struct switch_port *port)
{
    return fabric_switch_port(fabric, port->port.direction ^ 1);
}

/* Where one hog settles. */
static double share_of(double alpha, int64_t pool)
{
    return alpha / (1 + alpha) * (double)pool;
}

double design_queue_room(const struct switch_port *port, bool is_lossless, uint32_t ingresses)
{
    const struct buffer *buffer = &port->node->buffer;
    double reserved = (double)buffer->reserved * ingresses;
    if (is_lossless)
        return reserved + share_of(buffer->alpha * ingresses, buffer->shared.size);
    double queues = port->credits ? ingresses : 1; /* each ingress has a virtual one */
    return MIN(reserved + share_of(buffer->lossy_alpha * queues, buffer->lossy->size),
               (double)buffer->queue_limit * queues);
}

/* Stops at the first port that earns the warning: its like would only repeat it. */
static void check_ports(const struct fabric *fabric, port_check *check, json_t *warnings)
{
    for (uint32_t direction = 0; direction < scenario_directions(fabric->scenario); direction++) {
        const struct switch_port *port = fabric_switch_port(fabric, direction);
        if (port && check(fabric, port, warnings))
            return;
    }
}

/* What one switch's ports need, and the one that is furthest from having it. */
struct headroom_survey {
    int64_t total, worst_shortfall;
    const struct switch_port *worst;
};

static struct headroom_survey survey_headroom(const struct fabric *fabric,
                                              const struct switch_node *node)
{
    struct headroom_survey survey = {0};
    for (const struct switch_port *port = node->ports; port < ports_end(node); port++) {
        int64_t needed = port->lossless ? fabric_headroom_needed(fabric, port->port.direction) : 0;
        survey.total += needed * __builtin_popcount(port->lossless);
        if (needed - port->headroom > survey.worst_shortfall) {
            survey.worst_shortfall = needed - port->headroom;
            survey.worst = port;
        }
    }
    return survey;
}

static void check_headroom(const struct fabric *fabric, const struct switch_node *node,
                           json_t *warnings)
{
    struct headroom_survey survey = survey_headroom(fabric, node);
    const struct switch_port *worst = survey.worst;
    int64_t pool = node->settings->pfc.headroom_pool;
    if (worst) {
        struct direction_name in =
            scenario_direction_name(fabric->scenario, worst->port.direction ^ 1);
        int64_t needed = worst->headroom + survey.worst_shortfall;
        if (worst->credited)
            warn_about(warnings, "credit_window_small", in.text,
                       "its window is %ld B and a round trip needs %ld B, so the link cannot be "
                       "kept full; raise %s, or with \"auto\" the buffer",
                       worst->headroom, needed, PORT_KEY(fabric, worst, pfc.headroom).text);
        else if (worst->settings->pfc.headroom == AUTOMATIC)
            warn_about(warnings, "headroom_does_not_fit", switch_name(fabric, node),
                       "its ports need %s of headroom (%s needs %s, for %s at %s), over half the "
                       "buffer, so each has less and lossless frames can be dropped; raise "
                       "%s to %ld, or shorten the links or switch.max_frame",
                       BYTES_TEXT(survey.total), in.text, BYTES_TEXT(needed),
                       TIME_TEXT(worst->port.link.delay), RATE_TEXT(worst->port.link.rate),
                       SWITCH_KEY(fabric, node, buffer.size).text, 2 * survey.total);
        else
            warn_about(warnings, "headroom_too_small", in.text,
                       "%ld B can arrive after XOFF but the headroom is %ld B, so lossless frames "
                       "can be dropped; set %s to \"auto\"",
                       needed, worst->headroom, PORT_KEY(fabric, worst, pfc.headroom).text);
    }
    if (pool && pool < survey.total)
        warn_about(warnings, "headroom_pool_oversubscribed", switch_name(fabric, node),
                   "if all its ports pause at once they need %s, and the pool has %s; raise "
                   "%s to %ld to rule out drops",
                   BYTES_TEXT(survey.total), BYTES_TEXT(pool),
                   SWITCH_KEY(fabric, node, pfc.headroom_pool).text, survey.total);
}

static bool check_pause_refresh(const struct fabric *fabric, const struct switch_port *port,
                                json_t *warnings)
{
    const struct pfc_settings *pfc = &port->settings->pfc;
    const struct link *link = &port->port.link;
    /* A refresh may have to wait behind a frame, and behind the pause before it. */
    uint32_t ahead = wire_bytes(fabric->commons.max_frame) + wire_bytes(ETHERNET_MIN_BYTES);
    picos wait =
        time_of_bytes(ahead, link->rate) + link_pause_delay(link, fabric->commons.max_frame);
    if (!port->lossless || port->credited ||
        pfc_refresh_time(pfc, link->rate) <= pfc_pause_time(pfc, link->rate) - wait)
        return false;
    warn_about(warnings, "pause_can_lapse", port_name(fabric, port).text,
               "a pause lasts %s and can run out before it is renewed, so lossless frames can be "
               "dropped; raise %s or lower %s",
               TIME_TEXT(pfc_pause_time(pfc, link->rate)), PORT_KEY(fabric, port, pfc.quanta).text,
               PORT_KEY(fabric, port, pfc.refresh).text);
    return true;
}

static bool check_marking(const struct fabric *fabric, const struct switch_port *port,
                          json_t *warnings)
{
    double xoff = design_queue_room(port, true, 1);
    if (!(port->marked & port->node->lossless) || xoff > (double)port->settings->ecn.kmin)
        return false;
    warn_about(warnings, "pause_before_marking", PORT_KEY(fabric, port, ecn.kmin).place.text,
               "%s pauses one sender at %s, before marking starts at %s; lower it, or raise "
               "%s or alpha",
               switch_name(fabric, port->node), BYTES_TEXT(xoff),
               BYTES_TEXT(port->settings->ecn.kmin),
               SWITCH_KEY(fabric, port->node, buffer.size).text);
    return true;
}

static bool check_red_action(const struct fabric *fabric, const struct switch_port *port,
                             json_t *warnings)
{
    if (!(port->dropped_if_ect & port->node->lossless))
        return false;
    warn_about(warnings, "wred_in_lossless_class", PORT_KEY(fabric, port, ecn.action).place.text,
               "a lossless priority never drops, so RED does nothing there on %s; turn PFC off to "
               "study WRED",
               switch_name(fabric, port->node));
    return true;
}

static bool check_far_pfc(const struct fabric *fabric, const struct switch_port *port,
                          json_t *warnings)
{
    const struct switch_port *far = far_end(fabric, port);
    unsigned unheard = far ? port->lossless & ~far->lossless : 0;
    if (!unheard)
        return false;
    warn_about(warnings, "pfc_differs", port_name(fabric, far).text,
               "priority %d is lossless on %s and not here, so this port neither obeys nor sends "
               "its pauses, and both ends can drop; give them the same pfc.enabled and priorities",
               __builtin_ctz(unheard), switch_name(fabric, port->node));
    return true;
}

/* The longest that the workload sends, or that any host may. */
static int64_t longest_frame_sent(const struct fabric *fabric)
{
    const struct scenario *scenario = fabric->scenario;
    int64_t longest = 0;
    for (uint32_t i = 0; i < scenario->raw_flow_count; i++)
        longest = MAX(longest, scenario->raw_flows[i].item->longest_frame);
    for (uint32_t i = 0; i < scenario->flow_count; i++)
        if (!fabric->flows[i].transfer)
            longest =
                MAX(longest, frame_for_path_mtu(fabric->flows[i].stripes->source.settings.mtu));
    bool is_unknown = design_has_unknown_traffic(fabric);
    for (uint32_t i = 0; is_unknown && i < scenario->host_count; i++)
        longest = MAX(longest, frame_for_path_mtu(scenario->hosts[i].nic.mtu));
    return MIN(longest, scenario->switching.max_frame);
}

static void check_frame_limits(const struct fabric *fabric, json_t *warnings)
{
    int64_t longest = longest_frame_sent(fabric);
    for (uint32_t i = 0; i < fabric->scenario->switch_count; i++) {
        const struct switch_node *node = &fabric->switches[i];
        if (!node->port_count || node->ports->longest_frame >= longest)
            continue;
        warn_about(warnings, "max_frame_differs", switch_name(fabric, node),
                   "it drops frames over %u B, and the hosts' MTU needs %ld; raise %s, or lower "
                   "their nic.mtu",
                   node->ports->longest_frame, longest, SWITCH_KEY(fabric, node, max_frame).text);
        return;
    }
}

static bool check_marks_too(const struct fabric *fabric, const struct switch_port *port,
                            json_t *warnings)
{
    if (port->settings->ecn.enabled)
        return false;
    warn_about(
        warnings, "marking_differs", port_name(fabric, port).text,
        "other ports mark and this one does not, so DCQCN cannot see its queue; set %s to true",
        PORT_KEY(fabric, port, ecn.enabled).text);
    return true;
}

void design_check_switches(const struct fabric *fabric, json_t *warnings)
{
    static port_check *const checks[] = {check_pause_refresh, check_marking, check_red_action,
                                         check_far_pfc};
    for (uint32_t i = 0; i < fabric->scenario->switch_count; i++)
        check_headroom(fabric, &fabric->switches[i], warnings);
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        check_ports(fabric, checks[i], warnings);
    check_frame_limits(fabric, warnings);
    if (fabric->scenario->nic.cc == CC_DCQCN && fabric_has_marking(fabric))
        check_ports(fabric, check_marks_too, warnings);
}
