#include "draw.h"

#include <stdio.h>

#include "../transport/dice.h"
#include "nic/settings.h"

/* Each has leaf0, leaf1 and spine0, and at least four hosts. */
struct shape {
    uint32_t hosts, leaves;
    uint32_t spines; /* those that leaf0 and leaf1 are both joined to */
    bool has_parallel_links;
};

static const char *flag(void)
{
    return ONE_OF("true", "false");
}

static struct shape draw_clos(FILE *out)
{
    struct shape shape = {.leaves = between(2, 4), .spines = between(1, 3)};
    uint32_t per_leaf = between(2, 4);
    switch (between(0, 2)) {
    case 0:
        fprintf(out, "'kind': 'fat-tree', 'k': 4, 'nics_per_server': 2, ");
        return (struct shape){.hosts = 16, .leaves = 8, .spines = 2};
    case 1:
        fprintf(out, "'kind': 'rail', 'rails': %u, 'servers': %u, ", shape.leaves, per_leaf);
        break;
    default:
        fprintf(out, "'kind': 'leaf-spine', 'leaves': %u, ", shape.leaves);
        fprintf(out, "'hosts_per_leaf': %u, 'nics_per_server': %u, ", per_leaf, per_leaf);
    }
    shape.hosts = shape.leaves * per_leaf;
    shape.has_parallel_links = one_in(4);
    fprintf(out, "'spines': %u, 'links_per_spine': %d, ", shape.spines,
            1 + shape.has_parallel_links);
    return shape;
}

/* Three leaves under two spines, of which the last leaf sees one. Each link has its own rate. */
static struct shape draw_graph(FILE *out)
{
    struct shape shape = {.hosts = between(4, 9), .leaves = 3, .spines = 2};
    fputs("'kind': 'graph', 'switches': ['leaf0', 'leaf1', 'leaf2', 'spine0', 'spine1'], ", out);
    fputs("'links': ['leaf2<->spine1'", out);
    for (uint32_t i = 0; i < shape.hosts + 4; i++) {
        if (i < shape.hosts)
            fprintf(out, ", {'link': 'h%u<->leaf%u'", i, i < 2 ? 0 : 1 + i % 2);
        else
            fprintf(out, ", {'link': 'leaf%u<->spine%u'", i % 2, (i - shape.hosts) / 2);
        fprintf(out, ", 'rate': '%s'}", ONE_OF("25G", "56G", "100G", "400G"));
    }
    fputs("]}, ", out);
    return shape;
}

static struct shape draw_topology(FILE *out)
{
    fputs("'topology': {", out);
    if (one_in(6))
        return draw_graph(out);
    struct shape shape = draw_clos(out);
    if (one_in(5)) {
        fputs("'sites': {'count': 2, 'delay': '5us'}, ", out);
        shape.hosts *= 2;
    }
    if (one_in(3))
        fprintf(out, "'scale_up': {'bandwidth': '%s'}, ", ONE_OF("10GB/s", "450GB/s"));
    if (one_in(8))
        fputs("'bottleneck': '20G', ", out);
    fprintf(out, "'rate': '%s', ", ONE_OF("25G", "100G", "400G"));
    fprintf(out, "'uplink_rate': '%s', ", ONE_OF("40G", "100G", "400G"));
    fprintf(out, "'delay': '%s'}, ", ONE_OF("100ns", "1us", "1234ns"));
    return shape;
}

/* Keys that a tier or one switch can have of its own, without the braces. */
static void draw_forwarding(FILE *out)
{
    fprintf(out, "'balance': '%s', ", ONE_OF("ecmp", "flowlet", "spray", "adaptive", "pinned"));
    fprintf(out, "'ecmp': {'queue_pair': %s}, ", flag());
    fprintf(out, "'flowlet': {'gap': '%s', ", ONE_OF("1us", "50us"));
    fprintf(out, "'table': %s}, ", ONE_OF("2", "4096"));
    fprintf(out, "'voq': {'enabled': %s, ", one_in(3) ? "true" : "false");
    fprintf(out, "'ports_per_ingress': %u}, ", between(1, 3));
    fprintf(out, "'latency': '%s'", ONE_OF("0ns", "0ns", "300ns"));
}

static void draw_switch(FILE *out, enum weather weather)
{
    fputs("'switch': {", out);
    draw_forwarding(out);
    fprintf(out, ", 'buffer': {'size': '32MB', 'cell': %s, ", ONE_OF("1", "208"));
    fprintf(out, "'lossy_share': %s, ", ONE_OF("0", "0.5"));
    fprintf(out, "'lossy_alpha': 0.004, 'alpha': %s}, ", ONE_OF("0.001", "0.004", "0.125"));
    fprintf(out, "'ecn': {'kmin': '%s'}, ", ONE_OF("10KB", "150KB"));
    /* In a strict class, trimmed headers can keep all payload off a link. */
    fprintf(out, "'trim': {'enabled': %s, 'dscp': %d}, ", flag(), weather == RUINOUS ? 48 : 40);
    fprintf(out, "'scheduler': {'order': '%s'}, ", ONE_OF("fifo", "fifo", "deadline"));
    fprintf(out, "'pfc': {'mode': '%s', ", ONE_OF("pause", "pause", "pause", "credits"));
    fprintf(out, "'enabled': %s, ", weather >= STORMY && one_in(8) ? "false" : "true");
    fputs("'priorities': [3, 4], 'watchdog': ", out);
    if (weather == STORMY || (weather == RUINOUS && one_in(2)))
        fprintf(out, "{'enabled': true, 'detection': '150us', 'action': '%s'}",
                ONE_OF("drop", "drop", "forward"));
    else
        fputs(weather == RUINOUS ? "false" : flag(), out);
    fputs("}}, ", out);
}

static void draw_uplink(FILE *out, const struct shape *shape, const char *arrow)
{
    uint32_t leaf = between(0, 1);
    fprintf(out, "'leaf%u%sspine%u%s'", leaf, arrow, between(0, shape->spines - 1),
            shape->has_parallel_links ? "#1" : "");
}

static void draw_overrides(FILE *out, const struct shape *shape, enum weather weather)
{
    if (one_in(3)) {
        fprintf(out, "'tiers': {'%s': {", ONE_OF("leaf", "spine"));
        draw_forwarding(out);
        fputs("}}, ", out);
    }
    fprintf(out, "'switches': {'%s': {", ONE_OF("leaf0", "leaf1", "spine0"));
    draw_forwarding(out);
    fprintf(out, "%s}}, ",
            weather == LOSSY ? ", 'pfc': {'enabled': false}, 'buffer': {'lossy_alpha': 0.001}"
                             : "");
    if (one_in(3)) {
        fputs("'ports': {", out);
        draw_uplink(out, shape, "<->");
        fprintf(out, ": {%s}}, ", ONE_OF("'rate': '25G'", "'delay': '3us'", "'ecn': {'kmin': 0}"));
    }
    /* A ruined run can last a second, and a map takes longer to make than 20 us of it. */
    if (one_in(5))
        fprintf(
            out,
            "'controller': {'period': '%s', 'rules': [{'when': 'uplink', 'action': 'steer'}]}, ",
            weather == RUINOUS ? "2ms" : "20us");
    if (one_in(4))
        fputs("'hosts': {'h1': {'rate': '10G'}}, ", out);
    if (one_in(4))
        fprintf(out, "'routes': [{'switch': 'leaf0', 'to': 'leaf1', 'via': 'spine%u'}], ",
                between(0, shape->spines - 1));
    else if (one_in(4))
        fputs("'routes': [{'from': 'leaf1', 'to': 'leaf0', 'path': ['spine0']}], ", out);
}

static void draw_fault(FILE *out, const struct shape *shape, enum weather weather,
                       const char *effect)
{
    if (one_in(3)) {
        fprintf(out, "{'switch': '%s'", ONE_OF("spine0", "spine0", "leaf1"));
    } else if (one_in(4)) {
        fprintf(out, "{'link': 'h%u->leaf0'", between(0, 1));
    } else {
        fputs("{'link': ", out);
        draw_uplink(out, shape, ONE_OF("->", "<->"));
    }
    uint32_t start = one_in(5) ? 0 : between(1, 60);
    fprintf(out, ", 'start': '%uus', ", start);
    if (weather == STORMY || one_in(3))
        fprintf(out, "'end': '%uus', ", start + between(5, 600));
    fprintf(out, "%s}", effect);
}

static void draw_faults(FILE *out, const struct shape *shape, enum weather weather)
{
    fprintf(out, "'reconvergence': '%s', 'faults': [", ONE_OF("0ns", "10us", "100us", "never"));
    if (one_in(2)) {
        draw_fault(out, shape, weather,
                   ONE_OF("'loss': 0.01, 'corrupt': 0.02, 'duplicate': 0.02", "'drop_every': 17",
                          "'reorder': 0.05, 'jitter': '1us', 'mark': 0.05",
                          "'loss': 0.05, 'burst': 4"));
        fputs(", ", out);
    }
    for (uint32_t left = between(1, 3); left; left--) {
        draw_fault(out, shape, weather,
                   ONE_OF("'down': true", "'down': true", "'down': true, 'period': '50us'",
                          "'rate': '5G'", "'pause_storm': true", "'pause_storm': true",
                          "'pause_storm': true", "'loss': 0.02"));
        fputs(left > 1 ? ", " : "], ", out);
    }
}

static void draw_collective(FILE *out)
{
    fprintf(out, "{'kind': 'collective', 'ranks': 4, 'bytes': %u, ", 16 * between(1, 20000));
    fprintf(out, "'placement': '%s', ", ONE_OF("packed", "random"));
    fprintf(out, "'chunk': '%s', ", ONE_OF("512KiB", "10KB"));
    fprintf(out, "%s}, ",
            ONE_OF("'algorithm': 'ring'", "'algorithm': 'tree'", "'algorithm': 'halving-doubling'",
                   "'op': 'all-to-all'", "'op': 'all-gather'", "'op': 'broadcast'"));
}

static void draw_item(FILE *out, const struct shape *shape)
{
    uint32_t to = between(0, shape->hosts - 1);
    uint32_t shift = between(1, shape->hosts - 1);
    if (one_in(3))
        fprintf(out, "{'kind': 'permutation', 'shift': %u, ", shift);
    else if (one_in(2))
        fprintf(out, "{'kind': 'incast', 'to': 'h%u', ", to);
    else
        fprintf(out, "{'kind': 'flow', 'count': 3, 'to': 'h%u', 'from': 'h%u', ", to,
                (to + shift) % shape->hosts);
    fprintf(out, "'bytes': %u, ", one_in(8) ? between(1, 5000) : between(20000, 200000));
    fprintf(out, "'queue_pairs': %s, ", ONE_OF("1", "1", "2", "5"));
    fprintf(out, "'op': '%s', ", ONE_OF("write", "write", "send", "read"));
    fprintf(out, "'message': '%s', ", ONE_OF("1GiB", "30KB"));
    fprintf(out, "'dscp': %s, ", ONE_OF("26", "26", "34"));
    if (one_in(4))
        fprintf(out, "'deadline': '%uus', ", between(1, 100));
    fprintf(out, "'ipv6': %s, ", one_in(5) ? "true" : "false");
    fprintf(out, "'start': '%uus'}", between(0, 30));
}

static void draw_nic(FILE *out, enum weather weather, bool is_stopped)
{
    bool is_selective = one_in(2);
    /* Without a timeout, selective recovery probes for minutes of model time. */
    const char *hasty = is_selective ? "200us" : ONE_OF("200us", "never");
    /* Once frames are lost or overtaken, go-back-0 needs luck, and may wait seconds for it. */
    const char *go_back = is_stopped && one_in(2) ? "go-back-0" : "go-back-n";
    fprintf(out, "'nic': {'recovery': '%s', ", is_selective ? "selective" : go_back);
    fprintf(out, "'cc': '%s', ", one_in(3) ? "none" : cc_names[between(CC_DCQCN, CC_PREDICTOR)]);
    fprintf(out, "'paths': %d, ", is_selective && one_in(3) ? 16 : 1);
    fprintf(out, "'mtu': %s, ", ONE_OF("1024", "4096", "4096"));
    fprintf(out, "'credits': %s, ", one_in(4) ? "true" : "false");
    fprintf(out, "'telemetry_every': %s, ", ONE_OF("1", "7", "'never'", "'never'"));
    fprintf(out, "'preset': '%s', ", ONE_OF("ideal", "ideal", "connectx-5"));
    if (one_in(6))
        fputs("'receive': {'drain': '20G'}, ", out);
    fprintf(out, "'window': '%s', ", ONE_OF("unlimited", "bdp"));
    fprintf(out, "'timeout': '%s', ", weather == RUINOUS ? hasty : "2ms");
    fprintf(out, "'retries': %s}, ", weather == RUINOUS && one_in(2) ? "3" : "'unlimited'");
}

char *draw_scenario(enum weather weather)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    require(out);
    fprintf(out, "{'seed': %lu, ", dice_seed);
    struct shape shape = draw_topology(out);
    draw_switch(out, weather);
    draw_overrides(out, &shape, weather);
    if (weather >= STORMY)
        draw_faults(out, &shape, weather);
    bool is_stopped = weather == RUINOUS && one_in(4);
    draw_nic(out, weather, is_stopped);
    if (is_stopped)
        fprintf(out, "'measure_from': '5us', 'stop': '%uus', ", between(10, 2000));
    fputs("'workload': [", out);
    if (weather == RUINOUS && one_in(2))
        fputs("{'kind': 'raw', 'from': ['h0', 'h1'], 'to': 'h3', 'frames': 50}, ", out);
    if (one_in(6))
        draw_collective(out);
    for (uint32_t left = between(1, 3); left; left--) {
        draw_item(out, &shape);
        fputs(left > 1 ? ", " : "]}", out);
    }
    fclose(out);
    return text;
}
