#include "review/unequal_paths.h"

#include "core/units.h"
#include "core/warning.h"
#include "fabric/paths.h"

struct link_share {
    double bytes;
    double largest;  /* of the connections that may be hashed to it whole */
    int64_t fastest; /* of the links that the same frames could take instead */
};

static bool trunk_rates_differ(const struct scenario *scenario)
{
    int64_t rate = 0;
    for (uint32_t i = 0; i < scenario->cable_count; i++) {
        const struct cable_spec *cable = &scenario->cables[i];
        if (cable->ends[0].is_host)
            continue;
        if (rate && cable->rate != rate)
            return true;
        rate = cable->rate;
    }
    return false;
}

bool unequal_paths_begin(struct unequal_paths *paths, const struct fabric *fabric)
{
    const struct scenario *scenario = fabric->scenario;
    *paths = (struct unequal_paths){fabric};
    if (!trunk_rates_differ(scenario))
        return true;
    paths->links = calloc(2 * (size_t)scenario->cable_count, sizeof(*paths->links));
    paths->shares = calloc(scenario->switch_count, sizeof(*paths->shares));
    return paths->links && paths->shares;
}

bool unequal_paths_end(struct unequal_paths *paths)
{
    free(paths->links);
    free(paths->shares);
    free(paths->loaded.items);
    return !paths->loaded.is_short;
}

/* Sendings that have the same paths. */
struct bundle {
    const struct sending *one;
    double bytes, largest;
    bool is_whole; /* no switch so far has spread its packets */
};

static struct next_hops hops_of(const struct switch_node *node, const struct sending *sending)
{
    return switch_next_hops(node, sending->to, sending->from);
}

/* Only `adaptive` gives a slow port less. A bulk flow is one flowlet, so `flowlet` does not. */
static double weight_of(const struct switch_node *node, uint16_t port)
{
    return node->settings->balance == BALANCE_ADAPTIVE ? (double)node->ports[port].port.link.rate
                                                       : 1;
}

static void pass_on(struct unequal_paths *paths, const struct switch_node *node,
                    struct bundle *bundle, int64_t fastest)
{
    const struct sending *one = bundle->one;
    struct next_hops hops = hops_of(node, one);
    double share = paths->shares[node->index];
    double total = 0;
    uint16_t pinned;
    if (hops.count > 1 && node->settings->balance == BALANCE_PINNED && one->headers) {
        pinned = balance_foresee(node, hops, one->to, one->headers);
        hops = (struct next_hops){&pinned, 1};
    }
    bundle->is_whole &= hops.count < 2 || node->balance->balancer->grain != GRAIN_PACKET;
    for (uint32_t i = 0; i < hops.count; i++)
        total += weight_of(node, hops.ports[i]);
    for (uint32_t i = 0; share > 0 && i < hops.count; i++) {
        const struct port *port = &node->ports[hops.ports[i]].port;
        struct node_id far = scenario_sender(paths->fabric->scenario, port->direction ^ 1);
        struct link_share *link = &paths->links[port->direction];
        double part = share * weight_of(node, hops.ports[i]) / total;
        if (far.is_host)
            continue;
        if (!link->fastest)
            LIST_APPEND(&paths->loaded, uint32_t, port->direction);
        paths->shares[far.index] += part;
        link->bytes += part * bundle->bytes;
        link->largest = MAX(link->largest, bundle->is_whole ? bundle->largest : 0);
        link->fastest = MAX(link->fastest, fastest);
    }
}

static void spread(struct unequal_paths *paths, struct bundle bundle)
{
    const struct fabric *fabric = paths->fabric;
    struct path_walk walk;
    struct cut cut;
    path_walk_begin(&walk, fabric, (struct path_query){bundle.one->from, bundle.one->to});
    paths->shares[scenario_switch_of(fabric->scenario, bundle.one->from)] = 1;
    for (uint32_t first = 0; path_walk_next(&walk, &cut); first = walk.count) {
        int64_t fastest = 0;
        for (uint32_t i = first; i < walk.count; i++) {
            const struct switch_node *node = &fabric->switches[walk.found[i]];
            struct next_hops hops = hops_of(node, bundle.one);
            for (uint32_t k = 0; k < hops.count; k++)
                fastest = MAX(fastest, node->ports[hops.ports[k]].port.link.rate);
        }
        for (uint32_t i = first; i < walk.count; i++)
            pass_on(paths, &fabric->switches[walk.found[i]], &bundle, fastest);
    }
    for (uint32_t i = 0; i < walk.count; i++)
        paths->shares[walk.found[i]] = 0;
}

static void spread_wave(struct unequal_paths *paths, struct wave wave)
{
    const struct fabric *fabric = paths->fabric;
    const struct sending *end = wave.sendings + wave.count;
    struct bundle bundle = {0};
    for (const struct sending *one = wave.sendings; one < end; one++) {
        const struct switch_node *leaf =
            &fabric->switches[scenario_switch_of(fabric->scenario, one->from)];
        bundle =
            (struct bundle){one, bundle.bytes + one->bytes, MAX(bundle.largest, one->bytes), true};
        if (one + 1 < end && sendings_share_paths(fabric->scenario, one, one + 1) &&
            (leaf->settings->balance != BALANCE_PINNED || one->to == one[1].to))
            continue;
        spread(paths, bundle);
        bundle = (struct bundle){0};
    }
}

void unequal_paths_judge(struct unequal_paths *paths, struct wave wave, double seconds,
                         json_t *warnings)
{
    const struct scenario *scenario = paths->fabric->scenario;
    double longest =
        MAX(LEAST_SLOWDOWN * seconds, seconds + (double)wave.sendings->round_trip / SECOND);
    uint32_t slowest = 0;
    int64_t others = 0;
    if (!paths->links)
        return;
    spread_wave(paths, wave);
    for (size_t i = 0; i < paths->loaded.count; i++) {
        uint32_t direction = ((const uint32_t *)paths->loaded.items)[i];
        struct link_share *link = &paths->links[direction];
        int64_t rate = scenario->cables[direction / 2].rate;
        double needed = 8 * MAX(link->bytes, link->largest) / (double)rate;
        if (rate < link->fastest && needed > longest) {
            longest = needed;
            slowest = direction;
            others = link->fastest;
        }
        *link = (struct link_share){0};
    }
    paths->loaded.count = 0;
    if (!others)
        return;
    struct direction_name name = scenario_direction_name(scenario, slowest);
    int64_t own = scenario->cables[slowest / 2].rate;
    warn_about(
        warnings, "paths_are_unequal", name.text,
        "it carries %s beside equally short paths of %s, and is given its share all the "
        "same, so %s can take %.3g times as long; set ports.%s.rate to %s, or take the link out",
        RATE_TEXT(own), RATE_TEXT(others), wave_describe(scenario, wave).text, longest / seconds,
        name.text, RATE_TEXT(others));
    free(paths->links);
    paths->links = NULL;
}
