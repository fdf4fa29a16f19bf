/* What a controller can do to a running fabric. Each returns how many things it has changed. */
#include <math.h>
#include <string.h>

#include "core/text.h"
#include "fabric/controller/controller.h"
#include "switch/steering.h"

struct order {
    struct fabric *fabric;
    struct directive directive; /* with its targets filled in */
    picos now;
    struct logged_action entry;
};

#define TELL(order, ...) APPEND((order)->entry.text, __VA_ARGS__)

static bool concerns_host(const struct order *order, uint32_t host)
{
    const struct directive *directive = &order->directive;
    return (directive->host == NO_TARGET || directive->host == host) &&
           (directive->rack == NO_TARGET ||
            directive->rack == scenario_switch_of(order->fabric->scenario, host));
}

/* Applies `change` to the hosts concerned, and names them. */
static uint32_t change_hosts(struct order *order, bool (*change)(struct order *, uint32_t))
{
    const struct scenario *scenario = order->fabric->scenario;
    const struct directive *directive = &order->directive;
    uint32_t changed = 0;
    for (uint32_t host = 0; host < scenario->host_count; host++)
        changed += concerns_host(order, host) && change(order, host);
    if (directive->host != NO_TARGET)
        TELL(order, "%s", scenario->hosts[directive->host].name);
    else
        TELL(order, "%u hosts%s%s", changed, directive->rack == NO_TARGET ? "" : " of ",
             directive->rack == NO_TARGET ? "" : scenario->switches[directive->rack].name);
    return changed;
}

static bool set_thresholds(const struct directive *directive, struct switch_port *port)
{
    if (!port->settings->ecn.enabled)
        return false;
    struct red before = port->red;
    double pmax = before.slope * (double)MAX(before.kmax - before.kmin, 1);
    struct ecn_settings ecn = {.kmin = directive->kmin < 0 ? before.kmin : directive->kmin,
                               .kmax = directive->kmax < 0 ? before.kmax : directive->kmax,
                               .pmax = directive->pmax < 0 ? pmax : directive->pmax};
    /* The one that was not given makes way. */
    if (ecn.kmin > ecn.kmax)
        ecn.kmin = ecn.kmax = directive->kmax < 0 ? ecn.kmin : ecn.kmax;
    if (ecn.kmin == before.kmin && ecn.kmax == before.kmax && fabs(ecn.pmax - pmax) < 1e-9)
        return false;
    port->red = red_from(&ecn);
    return true;
}

static uint32_t change_ecn(struct order *order)
{
    const struct scenario *scenario = order->fabric->scenario;
    const struct directive *directive = &order->directive;
    bool is_for_all = directive->port == NO_TARGET;
    uint32_t end = is_for_all ? scenario_directions(scenario) : directive->port + 1;
    uint32_t changed = 0;
    for (uint32_t direction = is_for_all ? 0 : directive->port; direction < end; direction++) {
        struct switch_port *port = fabric_switch_port(order->fabric, direction);
        changed += port && set_thresholds(directive, port);
    }
    order->fabric->was_retuned |= changed != 0;
    if (is_for_all)
        TELL(order, "%u ports:", changed);
    else
        TELL(order, "%s:", scenario_direction_name(scenario, directive->port).text);
    if (directive->kmin >= 0)
        TELL(order, " kmin %s", BYTES_TEXT(directive->kmin));
    if (directive->kmax >= 0)
        TELL(order, " kmax %s", BYTES_TEXT(directive->kmax));
    if (directive->pmax >= 0)
        TELL(order, " pmax %g", directive->pmax);
    return changed;
}

static bool tune_nic(struct order *order, uint32_t host)
{
    struct nic_settings *nic = &order->fabric->controller->hosts[host].nic;
    const double *values = cc_values_of(nic, nic->cc);
    /* Only the settings of the controller that it runs make a change. */
    const void *heeded = values ? (const void *)values : &nic->dcqcn;
    size_t size = values ? sizeof(struct cc_values) : nic->cc == CC_DCQCN ? sizeof(nic->dcqcn) : 0;
    unsigned char before[sizeof(*nic)];
    struct problem lacks_plugin;
    memcpy(before, heeded, size);
    return directive_tune(&order->directive, nic, "", &lacks_plugin) == 0 &&
           memcmp(before, heeded, size) != 0;
}

static uint32_t change_nics(struct order *order)
{
    uint32_t changed = change_hosts(order, tune_nic);
    TELL(order, ": %s", order->directive.set);
    return changed;
}

static struct port *port_of(const struct fabric *fabric, uint32_t host)
{
    return fabric->senders[(size_t)2 * fabric->scenario->hosts[host].cable];
}

static bool limit_host(struct order *order, uint32_t host)
{
    int64_t *limit = &order->fabric->controller->hosts[host].limit;
    if (*limit == order->directive.rate)
        return false;
    port_limit(port_of(order->fabric, host), *limit = order->directive.rate);
    return true;
}

static uint32_t limit_rack(struct order *order)
{
    int64_t rate = order->directive.rate;
    uint32_t changed = change_hosts(order, limit_host);
    TELL(order, ": %s", rate == UNLIMITED ? "line rate" : RATE_TEXT(rate));
    return changed;
}

static uint32_t steer(struct order *order)
{
    struct controller *controller = order->fabric->controller;
    const struct switch_port *port = fabric_switch_port(order->fabric, order->directive.port);
    struct switch_node *node = port->node;
    for (uint32_t i = 0; i < node->port_count; i++)
        controller->loads[i] = controller->ports[node->ports[i].port.direction].load;
    uint32_t moved = steering_relieve(node, port->index, controller->loads, order->now);
    for (uint32_t i = 0; i < node->port_count; i++)
        controller->ports[node->ports[i].port.direction].load = controller->loads[i];
    TELL(order, "%u flow(s) off %s", moved,
         scenario_direction_name(order->fabric->scenario, order->directive.port).text);
    return moved;
}

/* Its link goes down both ways, so its pauses stop, and what waits for it is lost. */
static bool cut_off(struct order *order, uint32_t host)
{
    struct fabric *fabric = order->fabric;
    struct watched_host *watched = &fabric->controller->hosts[host];
    if (watched->outage.end == NEVER)
        return false;
    watched->outage = (struct fault_settings){.start = order->now, .end = NEVER, .down = true};
    for (uint32_t way = 0; way < 2 && !watched->faults[way].settings; way++) {
        watched->faults[way].settings = &watched->outage;
        link_add_fault(&fabric->senders[port_of(fabric, host)->direction ^ way]->link,
                       &watched->faults[way], &fabric->arena);
    }
    return true;
}

static bool let_in(struct order *order, uint32_t host)
{
    picos *end = &order->fabric->controller->hosts[host].outage.end;
    if (*end != NEVER)
        return false;
    *end = order->now;
    return true;
}

static uint32_t quarantine(struct order *order)
{
    return order->directive.host == NO_TARGET ? 0 : change_hosts(order, cut_off);
}

static uint32_t release(struct order *order)
{
    return change_hosts(order, let_in);
}

static void aim_at(struct directive *directive, const struct scenario *scenario, uint32_t spot)
{
    struct node_id far = scenario_sender(scenario, spot ^ 1);
    if (directive->port == NO_TARGET)
        directive->port = spot;
    if (directive->kind == DIRECT_LIMIT && directive->rack == NO_TARGET)
        directive->rack = scenario_sender(scenario, spot).index;
    if (directive->kind >= DIRECT_QUARANTINE && directive->host == NO_TARGET && far.is_host)
        directive->host = far.index;
}

bool controller_carry_out(struct fabric *fabric, const struct directive *directive, uint32_t spot,
                          picos now)
{
    static uint32_t (*const actions[])(struct order *) = {
        [DIRECT_ECN] = change_ecn, [DIRECT_NIC] = change_nics,       [DIRECT_LIMIT] = limit_rack,
        [DIRECT_STEER] = steer,    [DIRECT_QUARANTINE] = quarantine, [DIRECT_RELEASE] = release};
    struct controller *controller = fabric->controller;
    int rule = directive->when < 0 ? -1 : (int)(directive - fabric->scenario->controller.rules);
    struct order order = {
        fabric, *directive, now, {now, rule, directive->kind, directive->when, spot}};
    if (spot != NO_TARGET)
        aim_at(&order.directive, fabric->scenario, spot);
    if (!actions[directive->kind](&order))
        return false;
    controller->latest = order.entry;
    struct logged_action *room = controller->action_count++ < ACTIONS_KEPT
                                     ? list_extend(&controller->log, sizeof(*room))
                                     : NULL;
    if (room)
        *room = order.entry;
    return true;
}
