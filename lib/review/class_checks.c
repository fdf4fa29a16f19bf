#include "review/class_checks.h"

#include "core/text.h"
#include "core/units.h"
#include "core/warning.h"
#include "fabric/features.h"
#include "nic/cc/pace.h"
#include "review/switch_design.h"
#include "review/uses.h"

struct review {
    const struct fabric *fabric;
    json_t *warnings;
    struct uses uses;
    unsigned used, paced; /* priorities: of all data, and of that under DCQCN */
};

bool design_has_unknown_traffic(const struct fabric *fabric)
{
    for (uint32_t i = 0; i < fabric->scenario->host_count; i++)
        if (fabric->hosts[i].edge)
            return true;
    return scenario_may_run_programs(fabric->scenario);
}

static struct phrase remedy_for_lossy(const struct fabric *fabric, const struct use *use)
{
    const struct switch_port *port = access_port(fabric, use->from);
    struct phrase remedy = use_better_marking(fabric, use, port, port);
    if (port->settings->pfc.enabled)
        APPEND(remedy.text, "add %u to %s", priority_at(port, &use->headers),
               PORT_KEY(fabric, port, pfc.priorities).text);
    else
        APPEND(remedy.text, "set %s to true", PORT_KEY(fabric, port, pfc.enabled).text);
    return remedy;
}

/* An item that names a lossy class beside lossless traffic is taken to mean it. */
static void check_lossy_uses(const struct review *review)
{
    const struct scenario *scenario = review->fabric->scenario;
    struct use lossy = {.from = EVERY_HOST};
    bool has_lossless = false;
    bool is_unmeant = false;
    for (uint32_t i = 0; i < review->uses.count && !is_unmeant; i++) {
        struct use use;
        if (!uses_find(&review->uses, i, &use))
            continue;
        const struct switch_port *port = access_port(review->fabric, use.from);
        if (is_lossless_at(port, &use.headers)) {
            has_lossless |= use.flow != NULL;
        } else if (port->node->lossless || port->settings->pfc.enabled) {
            is_unmeant = !use_names_dscp(&use);
            if (is_unmeant || lossy.from == EVERY_HOST)
                lossy = use;
        }
    }
    if (lossy.from == EVERY_HOST || (has_lossless && !is_unmeant))
        return;
    const struct switch_port *port = access_port(review->fabric, lossy.from);
    warn_about(review->warnings, "workload_is_lossy",
               lossy.flow ? "workload" : use_dscp_key(scenario, &lossy).text,
               "%s is lossy on %s: RoCE from %s is in priority %u, which PFC does not protect "
               "there, so congestion drops it; %s",
               name_class(port, &lossy.headers).text, scenario->switches[port->node->index].name,
               scenario->hosts[lossy.from].name, priority_at(port, &lossy.headers),
               remedy_for_lossy(review->fabric, &lossy).text);
}

/* Where only one end of a link is lossy, the two differ, and that has its own warning. */
static void check_lossy_links(const struct review *review)
{
    const struct fabric *fabric = review->fabric;
    bool is_seen[MARKINGS] = {false};
    for (uint32_t i = 0; i < review->uses.count; i++) {
        struct use use;
        if (!uses_find(&review->uses, i, &use) || is_seen[marking_index(&use.headers)] ||
            !is_lossless_at(access_port(fabric, use.from), &use.headers))
            continue;
        is_seen[marking_index(&use.headers)] = true;
        for (uint32_t direction = 0; direction < scenario_directions(fabric->scenario);
             direction += 2) {
            const struct switch_port *port = fabric_switch_port(fabric, direction);
            if (!port || is_lossless_at(port, &use.headers) ||
                is_lossless_at(fabric_switch_port(fabric, direction + 1), &use.headers))
                continue;
            warn_about(review->warnings, "link_is_lossy",
                       scenario_direction_name(fabric->scenario, direction).text,
                       "%s is lossless where %s sends it, but lossy at both ends of this link, so "
                       "what crosses it can be dropped; give them the pfc and classes of the rest",
                       name_class(port, &use.headers).text, fabric->scenario->hosts[use.from].name);
            return;
        }
    }
}

/* A lossy class of their own does CNPs no harm: they are too few to queue. */
static bool check_cnps_of(const struct review *review, const struct use *use)
{
    const struct scenario *scenario = review->fabric->scenario;
    const struct switch_port *port = access_port(review->fabric, use->to);
    struct headers cnp = use->headers;
    cnp_set_marking(&cnp, &scenario->hosts[use->to].nic.dcqcn);
    unsigned priority = priority_at(port, &cnp);
    unsigned strict = port->settings->scheduler.strict;
    unsigned ahead = review->used & strict & (strict >> priority & 1 ? ~1U << priority : ~0U);
    bool shares = review->used >> priority & 1;
    if (!shares && !ahead)
        return false;
    struct phrase harm = {""};
    if (!shares)
        APPEND(harm.text, "behind the strict priority %d, so they starve", __builtin_ctz(ahead));
    else if (port->lossless >> priority & 1)
        APPEND(harm.text, "which is lossless and carries data, so they queue and are paused");
    else
        APPEND(harm.text, "which is lossy and carries data, so they queue and are dropped");
    warn_about(review->warnings, "cnps_wait_behind_data",
               HOST_KEY(scenario, &scenario->hosts[use->to], nic.dcqcn.cnp_dscp).text,
               "on %s, CNPs (%s) are in priority %u, %s wherever their way back is congested, and "
               "senders slow down late; give them a priority of their own, and make it the highest "
               "in %s",
               scenario->switches[port->node->index].name, name_class(port, &cnp).text, priority,
               harm.text, PORT_KEY(review->fabric, port, scheduler.strict).text);
    return true;
}

static void check_cnps(const struct review *review)
{
    struct use use;
    for (uint32_t i = 0; i < review->uses.count; i++)
        if (uses_find(&review->uses, i, &use) && use.has_dcqcn && check_cnps_of(review, &use))
            return;
}

/* True if it has warned. */
static bool check_marks_at(const struct review *review, const struct switch_port *port)
{
    const struct scenario *scenario = review->fabric->scenario;
    const struct ecn_settings *ecn = &port->settings->ecn;
    unsigned unmarked = review->paced & ~ecn->priorities;
    unsigned lossy = review->paced & port->marked & ~port->node->lossless;
    double room = design_queue_room(port, false, 1);
    if (ecn->enabled && unmarked)
        warn_about(review->warnings, "class_is_not_marked",
                   scenario_direction_name(scenario, port->port.direction).text,
                   "it marks, but not in priority %d, so DCQCN cannot see that queue; add it to %s",
                   __builtin_ctz(unmarked), PORT_KEY(review->fabric, port, ecn.priorities).text);
    else if (lossy && !port->trims && room <= (double)ecn->kmin)
        warn_about(review->warnings, "drop_before_marking",
                   PORT_KEY(review->fabric, port, ecn.kmin).place.text,
                   "a lossy queue of %s drops at %s, before marking starts at %s, so DCQCN never "
                   "slows down; lower it and kmax, or enlarge the queue",
                   scenario->switches[port->node->index].name, BYTES_TEXT(room),
                   BYTES_TEXT(ecn->kmin));
    else
        return false;
    return true;
}

void class_checks_warn(const struct fabric *fabric, json_t *warnings)
{
    const struct scenario *scenario = fabric->scenario;
    struct review review = {fabric, warnings, uses_of(fabric)};
    for (uint32_t i = 0; i < review.uses.count; i++) {
        struct use use;
        if (!uses_find(&review.uses, i, &use))
            continue;
        const struct switch_port *port = access_port(fabric, use.from);
        review.used |= 1U << priority_at(port, &use.headers);
        review.paced |= (unsigned)use.has_dcqcn << priority_at(port, &use.headers);
        if (!use.flow) /* a real host's other traffic is unmarked */
            review.used |= 1U << port->settings->classes.of_dscp[0];
    }
    check_lossy_uses(&review);
    check_lossy_links(&review);
    if (!fabric_has_marking(fabric))
        return;
    check_cnps(&review);
    for (uint32_t direction = 0; direction < scenario_directions(scenario); direction++)
        if (fabric_switch_port(fabric, direction) &&
            check_marks_at(&review, fabric_switch_port(fabric, direction)))
            return;
}
