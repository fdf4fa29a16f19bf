#include "scenario/declare.h"
#include "scenario/values.h"

static int read_nothing(struct reader *reader, json_t *value, const char *place, void *target)
{
    (void)target;
    return json_is_string(value) ? 0 : setting_expected(reader, place, "text", value);
}

/* clang-format off */
#define OWNER struct host_spec
const struct setting host_table[] = {
    CUSTOM("attach", attach, NULL, "What stands behind the host. Without it the host is modelled.",
           .shape = ATTACHMENT_FORMS, .read = read_attachment),
    CUSTOM("mac", mac, NULL, "An address that names this host even before it has sent anything.",
           .shape = "a MAC address", .read = read_mac),
    CUSTOM("namespace", namespace, NULL, "Where a modelled host's [programs](programs.md) run: in a "
           "new namespace, in another host's, or in one that exists.", .shape = NAMESPACE_FORMS,
           .read = read_namespace),
    TEXT("interface", interface, NULL, "Its interface there. A veth of that name is taken over, with "
         "its addresses."),
    CUSTOM("address", addresses, NULL, "Its addresses there; the first is what `{HOST}` stands for. "
           "Of an attached host, only that.", .shape = ADDRESS_FORMS, .read = read_addresses),
    RATE("rate", rate, NULL, "Overrides the rate of the host's link."),
    DELAY("delay", delay, NULL, "Overrides its delay."),
    RATE("bottleneck", bottleneck, NULL, "Overrides `topology.bottleneck`.", .unlimited = "none"),
    GROUP("edge", edge, edge_table),
    GROUP("xdp", xdp, xdp_table),
    GROUP("pci", pci, pci_table),
    ENTRY(SETTING_GROUP, "nic", nic, NULL, "Overrides any of `nic` for a modelled host.",
          .members = nic_table),
    {0},
};
#undef OWNER

#define OWNER struct background_settings
static const struct setting background_table[] = {
    COUNT("fan_in", fan_in, "0", "Modelled senders to add, as further hosts on the switch of `to`.",
          .max = 1024),
    TEXT("to", to, Q("h0"), "The host whose egress queue they share."),
    SIZE("burst", burst, Q("64KB"), "The payload that each sends at a time.", .min = 1, .max = 1e9),
    DELAY("period", period, Q("auto"), "The time from burst to burst; with `auto` they take a "
          "quarter of that port's rate.", .min = 1000, .automatic = "auto"),
    {0},
};
#undef OWNER

#define OWNER struct burst_settings
static const struct setting microburst_table[] = {
    AMOUNT("threshold", threshold, Q("64KB"), "A [microburst](microbursts.md) begins when a switch "
           "port's queues together hold more than this.", .min = 1, .unlimited = "never"),
    AMOUNT("fall", fall, Q("auto"), "It ends when they are back at this; `auto` is half.",
           .automatic = "auto"),
    COUNT("listed", listed, "100", "How many the result lists, the highest first. All are counted.",
          .max = 1e6),
    {0},
};
#undef OWNER

#define OWNER struct scenario
const struct setting scenario_table[] = {
    COUNT("version", version, "1", "The format's version.", .min = 1, .max = SCENARIO_VERSION),
    TEXT("description", description, NULL, "For the reader; it has no effect."),
    {.kind = SETTING_CUSTOM, .name = "$schema", .help = "For an editor; it has no effect.",
     .shape = "text", .read = read_nothing},
    PRESET("Parts of a scenario that its own keys are laid over. See [Presets](presets.md)."),
    COUNT("seed", seed, "1", "Seeds every random choice.", .max = 9e18),
    MOMENT("stop", stop, Q("never"), "The model time at which the run ends.", .unlimited = "never"),
    MOMENT("measure_from", measure_from, Q("0s"), "Statistics of queues, buffers and "
           "flows leave out what came before. Counters cover the whole run."),
    MOMENT("series_interval", series_interval, Q("auto"), "The time between rows of `--series`; "
           "`auto` starts at 1 us and doubles to stay within a 250th of the time so far.",
           .min = 1000, .automatic = "auto"),
    FACTOR("dilation", dilation, "1", "Under `run`, model time is wall time divided by this.",
           .min = 1, .max = 1e9),
    CUSTOM("expect", expect, NULL, "Bounds on the result; the run fails if one is broken. See "
           "[Scenarios](scenarios.md#expectations).", .shape = BOUNDS_FORM, .read = read_bounds),
    ENTRY(SETTING_GROUP, "topology", topology, NULL, NULL, .members = topology_table,
          .required = true, .shape = "an object such as {\"kind\": \"star\", \"hosts\": 2}"),
    GROUP("switch", switching, switch_table),
    CUSTOM("tiers", tier_items, NULL, "Overrides any of `switch` for the switches of a tier, which "
           "is their name without its number: `leaf`, `spine`, `core`, `border`.",
           .shape = "an object from tier to object", .members = switch_table, .item = "TIER"),
    CUSTOM("switches", switch_items, NULL, "Overrides any of `switch`, and the tier, for single "
           "switches.", .shape = "an object from switch name to object", .members = switch_table,
           .item = "SWITCH"),
    CUSTOM("ports", port_items, NULL, "Overrides its switch for a port, such as `leaf0->h1`; "
           "`a<->b` names the switch ports at both ends.",
           .shape = "an object from port name to object", .members = port_table, .item = "PORT"),
    GROUP("nic", nic, nic_table),
    GROUP("edge", edge, edge_table),
    GROUP("xdp", xdp, xdp_table),
    GROUP("pci", pci, pci_table),
    CUSTOM("hosts", host_items, NULL, "Settings for single hosts.",
           .shape = "an object from host name to object", .members = host_table, .item = "HOST"),
    CUSTOM("routes", route_items, NULL, "Static routes and pinned paths. See [Routing](routing.md).",
           .shape = "a list of objects", .members = route_table, .item = "N"),
    DELAY("reconvergence", reconvergence, Q("1ms"), "How long a link must stay down before routes "
          "avoid it, and up before they use it again.", .unlimited = "never"),
    CUSTOM("faults", fault_items, NULL, "What goes wrong on links and switches.", .shape = "a list of objects",
           .members = fault_table, .item = "N"),
    CUSTOM("workload", workload_items, NULL, "What modelled hosts send; items run side by side.",
           .shape = "a list of objects", .members = workload_table, .item = "N"),
    GROUP("background", background, background_table),
    OPTIONAL_GROUP("controller", controller, controller_table),
    GROUP("microbursts", microbursts, microburst_table),
    GROUP("live", live, live_table),
    {0},
};
#undef OWNER
/* clang-format on */
