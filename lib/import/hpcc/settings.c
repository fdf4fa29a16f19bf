/* From a config's keys to settings. A key that is missing has the simulator's own default. */
#include <math.h>

#include "import/draft.h"
#include "import/hpcc/hpcc.h"

enum cc_mode {
    MODE_DCQCN = 1,
    MODE_HPCC = 3,
    MODE_TIMELY = 7,
    MODE_DCTCP = 8,
    MODE_PINT = 10,
};

enum {
    RESUME_OFFSET = 3072,
    USUAL_MAX_FRAME = 9216,
    GAIN_SCALE = 1024,
    BYTE_COUNTER_UNIT = 64,
};

static void set(const struct hpcc *hpcc, const char *path, json_t *value)
{
    draft_set(hpcc->import->scenario, path, value);
}

static int64_t whole(const struct hpcc *hpcc, const char *key, int64_t otherwise)
{
    return llround(hpcc_setting(hpcc, key, (double)otherwise));
}

static double gain(const struct hpcc *hpcc)
{
    return hpcc_setting(hpcc, "EWMA_GAIN", hpcc_setting(hpcc, "DCTCP_GAIN", 1.0 / 16));
}

static int64_t additive_rate(const struct hpcc *hpcc)
{
    return whole(hpcc, "RATE_AI", 5000000);
}

static json_t *least_rate(const struct hpcc *hpcc)
{
    return draft_rate(whole(hpcc, "MIN_RATE", 100000000));
}

static void write_dcqcn(const struct hpcc *hpcc)
{
    double kept = (1 - gain(hpcc)) * GAIN_SCALE;
    if (kept != round(kept))
        draft_note_on(hpcc->import, "nic.cc nic.dcqcn.dce_tcp_g",
                      "DCQCN's gain is rounded to 1024ths.");
    set(hpcc, "nic.cc", json_string("dcqcn"));
    set(hpcc, "nic.dcqcn",
        json_pack("{sIsosisosbsosIsososo}", "dce_tcp_g", (json_int_t)llround(kept), "dce_tcp_rtt",
                  draft_time(whole(hpcc, "ALPHA_RESUME_INTERVAL", 55 * MICROSECOND)),
                  "initial_alpha_value", GAIN_SCALE, "rate_reduce_monitor_period",
                  draft_time(whole(hpcc, "RATE_DECREASE_INTERVAL", 4 * MICROSECOND)),
                  "clamp_tgt_rate", (int)whole(hpcc, "CLAMP_TARGET_RATE", 0), "rpg_time_reset",
                  draft_time(whole(hpcc, "RP_TIMER", 1500 * MICROSECOND)), "rpg_threshold",
                  (json_int_t)MAX(whole(hpcc, "FAST_RECOVERY_TIMES", 5), 1), "rpg_ai_rate",
                  draft_rate(additive_rate(hpcc)), "rpg_hai_rate",
                  draft_rate(whole(hpcc, "RATE_HAI", 50000000)), "rpg_min_rate", least_rate(hpcc)));
    if (!whole(hpcc, "FAST_RECOVERY_TIMES", 5))
        draft_note_on(hpcc->import, "nic.cc nic.dcqcn.rpg_threshold",
                      "FAST_RECOVERY_TIMES 0 became 1, which is the least here.");
    /* HPCC's has no byte counter, and tells of every mark in its ACKs. */
    set(hpcc, "nic.dcqcn.min_time_between_cnps", draft_time(whole(hpcc, "CNP_INTERVAL", 0)));
    if (hpcc_has(hpcc, "BYTE_COUNTER"))
        set(hpcc, "nic.dcqcn.rpg_byte_reset",
            json_integer(howmany(whole(hpcc, "BYTE_COUNTER", 0), BYTE_COUNTER_UNIT)));
    else
        set(hpcc, "nic.dcqcn.increase", json_string("timer"));
    if (!whole(hpcc, "CLAMP_TARGET_RATE_AFTER_TIMER", 1))
        set(hpcc, "nic.dcqcn.clamp_tgt_rate_after_time_inc", json_false());
}

/* Its step is a rate there, and here the bytes of that rate in a round trip. */
static void write_hpcc(const struct hpcc *hpcc, struct hpcc_reach reach)
{
    set(hpcc, "nic.cc", json_string("hpcc"));
    set(hpcc, "nic.hpcc",
        json_pack(
            "{sfsIsIso}", "eta", hpcc_setting(hpcc, "U_TARGET", 0.95), "max_stage",
            (json_int_t)whole(hpcc, "MI_THRESH", 5), "additive",
            (json_int_t)llround((double)additive_rate(hpcc) * (double)reach.round_trip / 8e12),
            "min_rate", least_rate(hpcc)));
    if (whole(hpcc, "GLOBAL_T", 1))
        set(hpcc, "nic.hpcc.base_rtt", draft_time(reach.round_trip));
    else
        draft_note_on(hpcc->import, "nic.cc nic.hpcc",
                      "RATE_AI became bytes in the longest round trip, so nearer hosts "
                      "gain rate faster than there.");
    if (!whole(hpcc, "HAS_WIN", 1) || !whole(hpcc, "VAR_WIN", 0))
        draft_note_on(hpcc->import, "nic.cc",
                      "HPCC here always has a window that follows its rate, as with "
                      "HAS_WIN 1 and VAR_WIN 1.");
}

static void write_controller(const struct hpcc *hpcc, struct hpcc_reach reach, bool has_window)
{
    int64_t mode = whole(hpcc, "CC_MODE", MODE_DCQCN);
    if (mode == MODE_DCQCN) {
        write_dcqcn(hpcc);
    } else if (mode == MODE_HPCC || mode == MODE_PINT) {
        write_hpcc(hpcc, reach);
    } else if (mode == MODE_TIMELY) {
        set(hpcc, "nic.cc", json_string("timely"));
        set(hpcc, "nic.timely.step", draft_rate(additive_rate(hpcc)));
        set(hpcc, "nic.timely.min_rate", least_rate(hpcc));
        draft_note(hpcc->import, "TIMELY's RATE_HAI is not carried over.");
    } else if (mode == MODE_DCTCP) {
        set(hpcc, "nic.cc", json_string("dctcp"));
        set(hpcc, "nic.dctcp.g", json_real(gain(hpcc)));
        draft_note_on(hpcc->import, "nic.cc",
                      "DCTCP sets a window here, and not a rate; so MIN_RATE is not "
                      "carried over.");
    } else {
        set(hpcc, "nic.cc", json_string("none"));
        if (mode)
            draft_note_on(hpcc->import, "nic.cc",
                          "CC_MODE %ld is none of HPCC's own, so there is no congestion "
                          "control; choose one with nic.cc.",
                          mode);
    }
    if (mode == MODE_PINT)
        draft_note_on(hpcc->import, "nic.cc", "PINT became HPCC, with each hop's record in full.");
    if ((mode == MODE_DCQCN || mode == MODE_TIMELY) && has_window && whole(hpcc, "VAR_WIN", 0))
        draft_note(hpcc->import, "VAR_WIN is not carried over: the window does not shrink with the "
                                 "rate.");
}

static int write_nic(const struct hpcc *hpcc)
{
    bool is_ns3_rdma = hpcc_config_is_ns3_rdma(hpcc);
    bool has_window = whole(hpcc, "HAS_WIN", !is_ns3_rdma);
    int64_t payload = hpcc_payload(hpcc) / 4 * 4;
    struct hpcc_reach reach;
    if (hpcc_measure(hpcc, &reach))
        return -1;
    if (payload != hpcc_payload(hpcc))
        draft_note_on(hpcc->import, "nic.payload", "The payload became %ld B, a multiple of 4.",
                      payload);
    set(hpcc, "nic.payload", json_integer(payload));
    if (frame_for_path_mtu(payload) > USUAL_MAX_FRAME)
        set(hpcc, "switch.max_frame", json_integer(frame_for_path_mtu(payload)));
    /* HPCC's code acknowledges every packet once so many bytes have come. */
    set(hpcc, "nic.ack_every",
        json_integer(is_ns3_rdma ? MAX(whole(hpcc, "L2_ACK_INTERVAL", 1), 1) : 1));
    set(hpcc, "nic.retries", json_string("unlimited"));
    if (has_window)
        set(hpcc, "nic.window",
            whole(hpcc, "GLOBAL_T", 1) ? draft_size(MAX(reach.window, payload))
                                       : json_string("bdp"));
    if (whole(hpcc, "ENABLE_IRN", 0)) {
        set(hpcc, "nic.recovery", json_string("selective"));
        draft_note_on(hpcc->import, "nic.recovery",
                      "IRN became selective recovery, without IRN's timeouts or its own "
                      "window: see nic.timeout and nic.window.");
    } else if (whole(hpcc, "L2_BACK_TO_ZERO", 0)) {
        set(hpcc, "nic.recovery", json_string("go-back-0"));
    }
    write_controller(hpcc, reach, has_window);
    return 0;
}

/* A rate that the map lacks stops that simulator. Here it borrows from the nearest. */
static double look_up(const struct hpcc *hpcc, const char *key, int64_t rate, bool scales)
{
    const json_t *map = json_object_get(hpcc->config, key);
    double nearest = INFINITY;
    double value = 0;
    for (size_t i = 0; i < json_array_size(map); i++) {
        double listed = json_number_value(json_array_get(json_array_get(map, i), 0));
        if (fabs(listed - (double)rate) <= fabs(nearest - (double)rate)) {
            nearest = listed;
            value = json_number_value(json_array_get(json_array_get(map, i), 1));
        }
    }
    if (nearest != (double)rate)
        draft_note_on(hpcc->import, "switch.ecn",
                      "The ECN maps lack %s, so its thresholds are scaled from those of "
                      "%s.",
                      RATE_TEXT(rate), RATE_TEXT(nearest));
    return scales ? fmin(value * (double)rate / nearest, 1e18) : value;
}

static json_t *marking_at(const struct hpcc *hpcc, int64_t rate)
{
    if (hpcc_has(hpcc, "KMIN"))
        return json_pack("{sososf}", "ecn.kmin", draft_size(whole(hpcc, "KMIN", 0)), "ecn.kmax",
                         draft_size(whole(hpcc, "KMAX", whole(hpcc, "KMIN", 0))), "ecn.pmax",
                         hpcc_setting(hpcc, "PMAX", 1));
    return json_pack("{sososf}", "ecn.kmin",
                     draft_size(llround(look_up(hpcc, "KMIN_MAP", rate, true))), "ecn.kmax",
                     draft_size(llround(look_up(hpcc, "KMAX_MAP", rate, true))), "ecn.pmax",
                     look_up(hpcc, "PMAX_MAP", rate, false));
}

static void write_marking(const struct hpcc *hpcc)
{
    if (!whole(hpcc, "ENABLE_QCN", 1)) {
        set(hpcc, "switch.ecn.enabled", json_false());
        return;
    }
    if (!hpcc_has(hpcc, "KMIN") &&
        !(hpcc_has(hpcc, "KMIN_MAP") && hpcc_has(hpcc, "KMAX_MAP") && hpcc_has(hpcc, "PMAX_MAP"))) {
        draft_note_on(hpcc->import, "switch.ecn switch.preset preset",
                      "The config lacks one of KMIN_MAP, KMAX_MAP and PMAX_MAP, so ECN "
                      "has rocelab's thresholds.");
        return;
    }
    json_t *ports = json_object();
    for (size_t i = 0; i < 2 * hpcc->links.count; i++) {
        const struct hpcc_link *link = (struct hpcc_link *)hpcc->links.items + i / 2;
        json_t *name = hpcc_name_link(hpcc, link->ends[i % 2], "->", link->ends[1 - i % 2]);
        if (!hpcc_is_host(hpcc, link->ends[i % 2]))
            json_object_set_new(ports, json_string_value(name), marking_at(hpcc, link->rate));
        json_decref(name);
    }
    draft_ports(hpcc->import, ports);
}

static void write_balance(const struct hpcc *hpcc)
{
    static const char *const conweave_modes[][3] = {[2] = {"DRILL", "adaptive"},
                                                    [3] = {"CONGA", "flowlet"},
                                                    [6] = {"LetFlow", "flowlet", "random"}};
    size_t mode = (size_t)whole(hpcc, "LB_MODE", 0);
    if (whole(hpcc, "PACKET_LEVEL_ECMP", 0))
        set(hpcc, "switch.balance", json_string("spray"));
    if (mode < COUNT_OF(conweave_modes) && conweave_modes[mode][0]) {
        const char *const *like = conweave_modes[mode];
        set(hpcc, "switch.balance", json_string(like[1]));
        if (like[2])
            set(hpcc, "switch.flowlet.pick", json_string(like[2]));
        draft_note_on(hpcc->import, "switch.balance",
                      "%s became the balancer `%s`, which is only like it.", like[0], like[1]);
    } else if (mode) {
        draft_note_on(hpcc->import, "switch.balance",
                      "LB_MODE %zu has no counterpart, so switches use ECMP.", mode);
    }
}

static void write_switch(const struct hpcc *hpcc)
{
    const struct hpcc_link *links = hpcc->links.items;
    bool is_ns3_rdma = hpcc_config_is_ns3_rdma(hpcc);
    bool has_one_rate = true;
    for (size_t i = 0; i < hpcc->links.count; i++)
        has_one_rate &= links[i].rate == links[0].rate;
    set(hpcc, "switch.buffer.size",
        draft_size(whole(hpcc, "BUFFER_SIZE", is_ns3_rdma ? 9000000 : 16 << 20)));
    set(hpcc, "switch.pfc.xon_offset", json_integer(RESUME_OFFSET));
    if (!whole(hpcc, "ENABLE_PFC", 1))
        set(hpcc, "switch.pfc.enabled", json_false());
    else if (!has_one_rate || is_ns3_rdma || hpcc_has(hpcc, "LB_MODE"))
        draft_note_on(hpcc->import, "switch.buffer.alpha switch.pfc.enabled",
                      "Every port pauses at 1/8 of the free buffer. In HPCC, ports that are faster "
                      "than the NICs get a larger share, and its relatives have other rules.");
    write_marking(hpcc);
    write_balance(hpcc);
}

static int write_times(const struct hpcc *hpcc)
{
    const json_t *down = json_object_get(hpcc->config, "LINK_DOWN");
    picos after = json_integer_value(json_array_get(down, 0)) * MICROSECOND;
    int64_t from = json_integer_value(json_array_get(down, 1));
    int64_t to = json_integer_value(json_array_get(down, 2));
    double stop = hpcc_setting(hpcc, "SIMULATOR_STOP_TIME", INFINITY);
    if (stop <= (double)hpcc->epoch)
        return FAIL(hpcc->import->problem,
                    "%s: SIMULATOR_STOP_TIME comes before the first flow; "
                    "raise it",
                    hpcc->config_file.name);
    if (stop < (double)TIME_END)
        set(hpcc, "stop", draft_time(llround(stop) - hpcc->epoch));
    if (after && hpcc_find_link(hpcc, from, to)) {
        draft_append(hpcc->import, "faults",
                     json_pack("{sosbso}", "link", hpcc_name_link(hpcc, from, "<->", to), "down",
                               true, "start",
                               draft_time(MAX(2 * SECOND + after - hpcc->epoch, 0))));
        set(hpcc, "reconvergence", draft_time(0));
    } else if (after) {
        draft_note(hpcc->import, "LINK_DOWN is left out: no link joins nodes %ld and %ld.", from,
                   to);
    }
    return 0;
}

int hpcc_write_config(struct hpcc *hpcc)
{
    if (!hpcc->config_file.name)
        return 0;
    if (hpcc_has(hpcc, "RANDOM_SEED"))
        set(hpcc, "seed", json_integer(whole(hpcc, "RANDOM_SEED", 1)));
    write_switch(hpcc);
    return write_nic(hpcc) ? -1 : write_times(hpcc);
}
