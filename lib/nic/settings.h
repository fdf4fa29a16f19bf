/* A NIC's settings. Their units, ranges and defaults are declared in scenario/nic_tables.c. */
#pragma once

#include <rocelab/cc.h>

#include "core/time.h"
#include "core/util.h"

enum recovery_kind {
    RECOVERY_GO_BACK_N,
    RECOVERY_GO_BACK_0,
    RECOVERY_SELECTIVE,
};

enum cc_kind {
    CC_NONE,
    CC_DCQCN,
    CC_HPCC,
    CC_TIMELY,
    CC_DCTCP,
    CC_AIMD,
    CC_PACING,
    CC_PREDICTOR,
    CC_PLUGIN,
    CC_KINDS,
};

extern const char *const cc_names[];

/* Of the settings that a controller declares. */
struct cc_values {
    double of[ROCELAB_MOST_SETTINGS];
};

struct plugin_settings {
    const char *path;
    const struct rocelab_cc *cc;
    struct cc_values values;
};

struct credit_settings {
    bool enabled;
    int64_t allowance;
    double share;
    picos patience;
};

enum dcqcn_variant {
    DCQCN_CONNECTX,
    DCQCN_PAPER,
};

enum increase_rule {
    INCREASE_AS_IN_QCN,
    INCREASE_BY_TIMER,
};

/* Under mlx5's names. Times are in picoseconds and rates in bits a second, as everywhere. */
struct dcqcn_settings {
    int variant; /* enum dcqcn_variant */
    int64_t dce_tcp_g, initial_alpha_value;
    picos dce_tcp_rtt, rate_reduce_monitor_period, rpg_time_reset, min_time_between_cnps;
    int64_t rpg_gd, rpg_min_dec_fac, rpg_threshold, rpg_byte_reset;
    int64_t rpg_min_rate, rpg_ai_rate, rpg_hai_rate, rate_to_set_on_first_cnp;
    bool clamp_tgt_rate, clamp_tgt_rate_after_time_inc;
    int increase; /* enum increase_rule */
    int64_t cnp_dscp, cnp_802p_prio;
};

struct selective_settings {
    picos reorder_tolerance, probe_after;
};

struct delay_settings {
    picos nak_generation, nak_reaction, cnp_generation, cnp_reaction;
};

struct receive_settings {
    int64_t buffer, drain;
};

struct nic_settings {
    int preset;
    int64_t mtu, payload, dscp;
    int recovery; /* enum recovery_kind */
    int cc;       /* enum cc_kind */
    picos timeout;
    int64_t retries, ack_every, window, reads;
    int64_t paths, telemetry_every;
    picos deadline;
    struct selective_settings selective;
    struct credit_settings credits;
    struct cc_values declared[CC_PLUGIN - CC_HPCC];
    struct plugin_settings plugin;
    struct dcqcn_settings dcqcn;
    struct delay_settings delays;
    struct receive_settings receive;
};

/* The most that a modelled flow puts in a packet. */
static inline int64_t nic_payload(const struct nic_settings *settings)
{
    return settings->payload > 0 ? settings->payload : settings->mtu;
}

/* NULL for one that declares none. */
static inline const double *cc_values_of(const struct nic_settings *settings, int kind)
{
    if (kind == CC_PLUGIN)
        return settings->plugin.values.of;
    return kind >= CC_HPCC ? settings->declared[kind - CC_HPCC].of : NULL;
}

/* Both ends must play by the same rules, and every RoCE NIC knows Go-Back-N. */
static inline enum recovery_kind recovery_between(int ours, int theirs)
{
    return ours == theirs ? (enum recovery_kind)ours : RECOVERY_GO_BACK_N;
}
