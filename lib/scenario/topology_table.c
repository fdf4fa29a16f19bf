#include "scenario/declare.h"

enum {
    STAR = 1 << TOPOLOGY_STAR,
    GRAPH = 1 << TOPOLOGY_GRAPH,
    LEAF_SPINE = 1 << TOPOLOGY_LEAF_SPINE,
    FAT_TREE = 1 << TOPOLOGY_FAT_TREE,
    RAIL = 1 << TOPOLOGY_RAIL,
    CLOS = LEAF_SPINE | FAT_TREE | RAIL,
};

/* clang-format off */
#define OWNER struct link_item
const struct setting link_table[] = {
    TEXT("link", link, NULL, "The two ends, as in `h0<->s0`. A host has one link."),
    TEXT("from", from, NULL, "One end, instead of `link`."),
    TEXT("to", to, NULL, "The other end."),
    RATE("rate", rate, NULL, "Overrides `topology.rate`."),
    DELAY("delay", delay, NULL, "Overrides `topology.delay`."),
    COUNT("count", count, "1", "Lays this many links side by side between two switches.",
          .min = 1, .max = MAX_PARALLEL_LINKS),
    {0},
};
#undef OWNER

#define OWNER struct site_settings
static const struct setting sites_table[] = {
    COUNT("count", count, "1", "Copies of the topology. Each has a switch `border0`, `border1`… "
          "above its top tier, and every two of those are joined.", .min = 1, .max = 64),
    DELAY("delay", delay, Q("1ms"), "From one border to another, one way. 200 km of fibre is 1 ms."),
    RATE("rate", rate, Q("auto"), "Of each link between borders; `auto` is that of the uplinks.",
         .automatic = "auto"),
    COUNT("links", links, "1", "Links between two borders.", .min = 1, .max = MAX_PARALLEL_LINKS),
    {0},
};
#undef OWNER

#define OWNER struct scale_up_settings
static const struct setting scale_up_table[] = {
    COUNT("size", size, Q("auto"), "The hosts in a domain, server by server; `auto` is one server.",
          .min = 1, .max = MAX_HOSTS, .automatic = "auto"),
    ENTRY(SETTING_WHOLE, "bandwidth", bandwidth, NULL, "The payload that each host can send within "
          "its domain, and receive. Without it there are no domains.", .unit = UNIT_BANDWIDTH,
          .min = 1e3, .max = 1e14),
    DELAY("latency", latency, Q("1us"), "Added to each transfer."),
    {0},
};
#undef OWNER

#define OWNER struct topology_settings
const struct setting topology_table[] = {
    CHOICE("kind", kind, NULL, "See [Topologies](topologies.md).",
           WORDS("star", "graph", "leaf-spine", "fat-tree", "rail"), .required = true),
    COUNT("hosts", hosts, NULL, "How many hosts a star has.", .min = 2, .max = MAX_HOSTS,
          .kinds = STAR | GRAPH),
    COUNT("leaves", leaves, NULL, "The switches that hosts are on.", .min = 1, .max = MAX_SWITCHES,
          .kinds = LEAF_SPINE, .required = true),
    COUNT("hosts_per_leaf", hosts_per_leaf, NULL, "The hosts on each.", .min = 1, .max = MAX_PORTS,
          .kinds = LEAF_SPINE, .required = true),
    COUNT("servers", servers, NULL, "Servers, each with a host on every rail.", .min = 1,
          .max = MAX_HOSTS, .kinds = RAIL, .required = true),
    COUNT("rails", rails, NULL, "The NICs in a server.", .min = 1, .max = 1024, .kinds = RAIL,
          .required = true),
    COUNT("servers_per_leaf", servers_per_leaf, Q("all"), "Splits each rail over several leaves.",
          .min = 1, .max = MAX_PORTS, .unlimited = "all", .kinds = RAIL),
    COUNT("spines", spines, NULL, "The switches above the leaves.", .max = MAX_SWITCHES,
          .kinds = LEAF_SPINE, .required = true),
    COUNT("spines", spines, "0", "The switches above the leaves. With 0, rails do not meet.",
          .max = MAX_SWITCHES, .kinds = RAIL),
    FLAG("rail_only", rail_only, "false", "Gives each rail `spines` of its own, so that rails do "
         "not meet.", .kinds = RAIL),
    COUNT("links_per_spine", links_per_spine, "1", "Links from each leaf to each spine.", .min = 1,
          .max = MAX_PARALLEL_LINKS, .kinds = LEAF_SPINE | RAIL),
    COUNT("k", k, NULL, "The ports of each switch: k pods hold k³/4 hosts.", .min = 2, .max = 64,
          .kinds = FAT_TREE, .required = true),
    COUNT("hosts_per_leaf", hosts_per_leaf, NULL, "Instead of k/2; more oversubscribe the leaves.",
          .min = 1, .max = MAX_PORTS, .kinds = FAT_TREE),
    RATE("rate", rate, Q("100G"), "Each link's rate on the wire, preamble and gap included."),
    DELAY("delay", delay, Q("1us"), "Each link's delay, one way. A metre of fibre is 5 ns."),
    RATE("uplink_rate", uplink_rate, NULL, "Overrides `rate` between switches.", .kinds = CLOS),
    FACTOR("oversubscription", oversubscription, NULL, "Instead of `uplink_rate`: the rate of a "
           "leaf's hosts over that of its uplinks.", .min = 0.001, .max = 1000, .kinds = CLOS),
    DELAY("uplink_delay", uplink_delay, Q("auto"), "Overrides `delay` between switches.",
          .automatic = "auto", .kinds = CLOS),
    RATE("bottleneck", bottleneck, Q("none"), "Slows the switches' ports towards hosts, and not the "
         "way in, so that queues build in the shared buffer.", .unlimited = "none"),
    SHARE("loss", loss, "0", "The share of RoCE frames lost at random on their last link."),
    CUSTOM("switches", switches, NULL, "A graph's switches. A count names them `s0`, `s1`…",
           .shape = "a list of names, or a count", .kinds = STAR | GRAPH),
    CUSTOM("links", links, NULL, "A graph's links. The hosts they name run from `h0` up.",
           .shape = "a list of \"a<->b\", [\"a\", \"b\"] or objects", .members = link_table,
           .item = "N", .kinds = STAR | GRAPH),
    FLAG("gaps", gaps, "false", "Lets the hosts' numbers have gaps, as where switches are numbered "
         "among them.", .kinds = GRAPH),
    COUNT("nics_per_server", nics_per_server, NULL, "Groups hosts, in order, into servers. In a "
          "rail topology it is `rails`.", .min = 1, .max = 1024),
    GROUP("scale_up", scale_up, scale_up_table),
    ENTRY(SETTING_GROUP, "sites", sites, NULL, NULL, .members = sites_table, .kinds = STAR | CLOS),
    {0},
};
#undef OWNER
/* clang-format on */
