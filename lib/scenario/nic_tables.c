#include "nic/qp.h"
#include "scenario/cc_settings.h"
#include "scenario/declare.h"

/* A bare number is in the unit that mlx5 uses, so values can be copied from a host as they are. */
#define MICROSECONDS(...) DELAY(__VA_ARGS__, .bare = 1e6)
#define MEGABITS(...) ENTRY(SETTING_WHOLE, __VA_ARGS__, .unit = UNIT_RATE, .max = 1e13, .bare = 1e6)

#define DECLARED(cc, kind) \
    ENTRY(SETTING_GROUP, #cc, declared[(kind)-CC_HPCC], NULL, NULL, .declared_by = &(cc))

/* Each preset sets the same keys, so that one host's can replace the one that it inherits. */
#define DCQCN_PRESET(g, period, alpha, between_cuts, ai, hai, timer, threshold, bytes, clamp, gap) \
    "{\"dce_tcp_g\": " #g ", \"dce_tcp_rtt\": " #period ", \"initial_alpha_value\": " #alpha       \
    ", \"rate_reduce_monitor_period\": " #between_cuts ", \"rpg_ai_rate\": " #ai                   \
    ", \"rpg_hai_rate\": " #hai ", \"rpg_time_reset\": " #timer ", \"rpg_threshold\": " #threshold \
    ", \"rpg_byte_reset\": " #bytes ", \"clamp_tgt_rate\": " #clamp                                \
    ", \"min_time_between_cnps\": " #gap "}"
#define NAK_PRESET(generation, reaction) \
    "\"delays\": {\"nak_generation\": \"" generation "\", \"nak_reaction\": \"" reaction "\"}"

/* clang-format off */
#define OWNER struct dcqcn_settings
static const struct setting dcqcn_table[] = {
    CHOICE("preset", variant, Q("connectx"), "The variant of the algorithm, and the defaults of "
           "the keys below; those shown are `connectx`'s. See [The NIC](nic.md#dcqcn).",
           WORDS("connectx", "paper"),
           PRESETS(DCQCN_PRESET(1019, 1, 1023, 4, 5, 50, 300, 1, 32767, false, 4),
                   DCQCN_PRESET(1020, 55, 1024, 0, 40, 200, 55, 5, 156250, true, 50))),
    COUNT("dce_tcp_g", dce_tcp_g, "1019", "The share of alpha, out of 1024, that an update keeps.",
          .max = 1024),
    MICROSECONDS("dce_tcp_rtt", dce_tcp_rtt, Q("1us"), "The period of alpha's updates.",
                 .min = 1000),
    COUNT("initial_alpha_value", initial_alpha_value, "1023", "Alpha, out of 1024, at the first "
          "CNP.", .max = 1024),
    MICROSECONDS("rate_reduce_monitor_period", rate_reduce_monitor_period, Q("4us"), "The least "
                 "time between two cuts."),
    COUNT("rpg_gd", rpg_gd, "11", "A cut takes alpha over 2 to this power.", .min = 1, .max = 15),
    COUNT("rpg_min_dec_fac", rpg_min_dec_fac, "50", "The least that a cut leaves, in per cent.",
          .max = 100),
    MEGABITS("rpg_min_rate", rpg_min_rate, Q("1M"), "No cut goes below this.", .min = 1e3),
    MEGABITS("rate_to_set_on_first_cnp", rate_to_set_on_first_cnp, "0", "If not 0, the rate that "
             "replaces the first cut."),
    FLAG("clamp_tgt_rate", clamp_tgt_rate, "false", "Every cut makes the present rate the target, "
         "not only one that follows an increase."),
    FLAG("clamp_tgt_rate_after_time_inc", clamp_tgt_rate_after_time_inc, "true", "An increase by "
         "the timer counts for that, as well as one by the byte counter."),
    MICROSECONDS("rpg_time_reset", rpg_time_reset, Q("300us"), "The timer's period between "
                 "increases.", .min = 1e5),
    COUNT("rpg_byte_reset", rpg_byte_reset, "32767", "The byte counter's period.",
          .min = 1, .max = 1e12, .shape = "a whole number of 64 B units, from 1"),
    COUNT("rpg_threshold", rpg_threshold, "1", "The stage at which the target starts to rise.",
          .min = 1, .max = 1000),
    MEGABITS("rpg_ai_rate", rpg_ai_rate, Q("5M"), "The target's additive step.", .min = 1e3),
    MEGABITS("rpg_hai_rate", rpg_hai_rate, Q("50M"), "Its step in hyper increase.", .min = 1e3),
    CHOICE("increase", increase, Q("qcn"), "Not in mlx5. `timer` leaves out the byte counter, as "
           "the ns-3 of HPCC's authors does.", WORDS("qcn", "timer")),
    MICROSECONDS("min_time_between_cnps", min_time_between_cnps, Q("4us"), "For one queue pair."),
    COUNT("cnp_dscp", cnp_dscp, "48", "The DSCP of CNPs.", .max = DSCP_VALUES - 1),
    COUNT("cnp_802p_prio", cnp_802p_prio, "6", "Their PCP, where they are tagged.", .max = 7),
    {0},
};
#undef OWNER

#define OWNER struct selective_settings
static const struct setting selective_table[] = {
    DELAY("reorder_tolerance", reorder_tolerance, Q("auto"), "How long after a later packet one may "
          "arrive and not be taken for lost; `auto` starts at a quarter of a round trip, and learns.",
          .automatic = "auto"),
    DELAY("probe_after", probe_after, Q("auto"), "How long the last packet may go unanswered before "
          "a probe asks; `auto` is two round trips, or 100 us until one has been timed.",
          .min = 1000, .automatic = "auto", .unlimited = "never"),
    {0},
};
#undef OWNER

#define OWNER struct delay_settings
static const struct setting delays_table[] = {
    DELAY("nak_generation", nak_generation, Q("0ns"), "From seeing a gap until its NAK may leave."),
    DELAY("nak_reaction", nak_reaction, Q("0ns"), "From that NAK's arrival until the sender acts."),
    DELAY("cnp_generation", cnp_generation, Q("0ns"), "From a marked packet until its CNP may leave."),
    DELAY("cnp_reaction", cnp_reaction, Q("0ns"), "From a CNP's arrival until the sender acts."),
    {0},
};
#undef OWNER

#define OWNER struct receive_settings
static const struct setting receive_table[] = {
    RATE("drain", drain, Q("unlimited"), "The rate at which the host takes payload: its PCIe, or a "
         "copy through host memory.", .unlimited = "unlimited"),
    AMOUNT("buffer", buffer, Q("512KB"), "Where frames wait for that, headroom included.",
           .min = 2 * FRAME_MAX_BYTES),
    {0},
};
#undef OWNER

#define OWNER struct credit_settings
static const struct setting credits_table[] = {
    FLAG("enabled", enabled, "false", "A sender waits for its receiver's grants. See [Receiver "
         "credits](ultra-ethernet.md#receiver-credits)."),
    SIZE("allowance", allowance, Q("16KiB"), "The payload that a queue pair may send ahead of them.",
         .min = 1, .max = 1e9),
    SHARE("share", share, "0.99", "Of its link's rate, at which a receiver grants.", .min = 0.001),
    DELAY("patience", patience, Q("1ms"), "How long a sender waits before one packet goes ungranted, "
          "to ask again.", .min = 1000),
    {0},
};
#undef OWNER

#define OWNER struct plugin_settings
/* Both fill in the whole struct, of which `path` is the start. */
static const struct setting plugin_table[] = {
    CUSTOM("path", path, NULL, "Your own [controller](plugins.md), for `cc` \"plugin\". It is run as "
           "soon as the scenario is read.", .shape = "a shared object", .read = read_plugin_path),
    CUSTOM("settings", path, NULL, "Those that it declares.", .read = read_plugin_settings),
    {0},
};
#undef OWNER

#define OWNER struct nic_settings
const struct setting nic_table[] = {
    CHOICE("preset", preset, Q("ideal"), "Sets the delays of a measured NIC. See "
           "[The NIC](nic.md#reaction-times).",
           WORDS("ideal", "connectx-4-lx", "connectx-5", "connectx-6-dx", "e810"),
           PRESETS("{" NAK_PRESET("0us", "0us") "}",
                   "{" NAK_PRESET("2us", "200us") "}",
                   "{" NAK_PRESET("2us", "4us") "}",
                   "{" NAK_PRESET("2us", "4us") "}",
                   "{" NAK_PRESET("0us", "0us") ", \"dcqcn\": {\"min_time_between_cnps\": 50}}")),
    SIZE("mtu", mtu, "4096", "The most payload in a packet. It also sizes raw frames and created "
         "interfaces. If you give it, a port that cannot carry it is refused.",
         .min = 256, .max = 4096, .shape = "a path MTU: 256, 512, 1024, 2048 or 4096"),
    SIZE("payload", payload, Q("mtu"), "Gives modelled flows packets of a size that no real NIC "
         "has, to match another simulator. A multiple of 4.", .min = 256, .max = 15000,
         .automatic = "mtu"),
    COUNT("dscp", dscp, "26", "The DSCP of modelled flows, and of programs that set no traffic "
          "class.", .max = DSCP_VALUES - 1),
    CHOICE("recovery", recovery, Q("go-back-n"), "What is sent again after a loss. Two hosts that "
           "differ use Go-Back-N.", WORDS("go-back-n", "go-back-0", "selective")),
    CHOICE("cc", cc, Q("dcqcn"), "[Congestion control](congestion-control.md). Only with `dcqcn` does "
           "a NIC send CNPs and heed them.", .choices = cc_names),
    ENTRY(SETTING_WHOLE, "timeout", timeout, Q("67ms"), "How long a queue pair waits for progress "
          "before it sends again.", .unit = UNIT_TIME, .min = 1e6, .max = 1e16, .unlimited = "never"),
    COUNT("retries", retries, "7", "Timeouts and NAKs in a row, without progress, that a queue pair "
          "survives.", .max = 1e6, .unlimited = "unlimited"),
    COUNT("ack_every", ack_every, "16", "Packets between requests for an ACK.", .min = 1, .max = 1e9),
    AMOUNT("window", window, Q("unlimited"), "The payload that a queue pair may have in flight; "
           "`bdp` is what keeps its idle path full.", .min = 1, .automatic = "bdp",
           .unlimited = "unlimited"),
    COUNT("reads", reads, "16", "The READs and atomics that a queue pair may have under way; a "
          "ConnectX allows 16.", .min = 1, .max = MOST_READS),
    COUNT("paths", paths, "1", "The UDP source ports over which a queue pair [sprays](ultra-ethernet.md"
          "#spraying) its data.", .min = 1, .max = 16384),
    COUNT("telemetry_every", telemetry_every, Q("never"), "Every so many packets of a queue pair "
          "gather [telemetry](telemetry.md) for their receiver's collector.", .min = 1, .max = 1e9,
          .unlimited = "never"),
    DELAY("deadline", deadline, Q("none"), "Gives each message a [deadline](deadlines.md), so long "
          "after its first packet leaves.", .min = 1000, .unlimited = "none"),
    GROUP("selective", selective, selective_table),
    OPTIONAL_GROUP("credits", credits, credits_table),
    GROUP("dcqcn", dcqcn, dcqcn_table),
    DECLARED(hpcc, CC_HPCC),
    DECLARED(timely, CC_TIMELY),
    DECLARED(dctcp, CC_DCTCP),
    DECLARED(aimd, CC_AIMD),
    DECLARED(pacing, CC_PACING),
    DECLARED(predictor, CC_PREDICTOR),
    GROUP("plugin", plugin, plugin_table),
    GROUP("delays", delays, delays_table),
    GROUP("receive", receive, receive_table),
    {0},
};
#undef OWNER
/* clang-format on */
