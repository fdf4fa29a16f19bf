#include "telemetry/remedies.h"

#include <string.h>

#include "telemetry/cells.h"

enum {
    USUAL_DSCP_OFFSET = 2, /* as in 26 for priority 3 */
    STANDARD_MTU = 1500,
    CUSTOMARY_MTU_OVERHEAD = 104,
};

static void add(json_t *remedies, const char *purpose, json_t *command)
{
    json_array_append_new(remedies, json_pack("{ssso}", "for", purpose, "run", command));
}

/* The first code from `preferred` on, wrapping round, that is lossless; -1 if none is. */
static int lossless_code(const uint8_t *map, int count, int preferred, unsigned lossless)
{
    for (int step = 0; step < count; step++)
        if (lossless >> map[(preferred + step) % count] & 1)
            return (preferred + step) % count;
    return -1;
}

static int wanted_dscp(const struct scenario *scenario, uint32_t host)
{
    const uint8_t *map = scenario_access_settings(scenario, host)->classes.of_dscp;
    unsigned lossless = lossless_priorities(scenario_access_settings(scenario, host));
    if (!lossless || lossless >> map[scenario->nic.dscp] & 1)
        return (int)scenario->nic.dscp;
    int usual = __builtin_ctz(lossless) * (DSCP_VALUES / PRIORITIES) + USUAL_DSCP_OFFSET;
    return lossless_code(map, DSCP_VALUES, usual, lossless);
}

/* -1 unless the switches go by it. */
static int wanted_pcp(const struct scenario *scenario, uint32_t host)
{
    const struct classes *classes = &scenario_access_settings(scenario, host)->classes;
    unsigned lossless = lossless_priorities(scenario_access_settings(scenario, host));
    return classes->trust == TRUST_PCP ? lossless_code(classes->of_pcp, PRIORITIES, 0, lossless)
                                       : -1;
}

int remedy_tos(const struct scenario *scenario, uint32_t host)
{
    int dscp = wanted_dscp(scenario, host);
    return MAX(dscp, 0) << 2 | ECN_ECT0;
}

json_t *remedies_for_marking(const struct scenario *scenario, uint32_t host)
{
    json_t *remedies = json_array();
    int dscp = wanted_dscp(scenario, host);
    int pcp = wanted_pcp(scenario, host);
    if (dscp < 0 && pcp < 0) {
        add(remedies, "rocelab, as no DSCP leads to a lossless priority",
            json_sprintf(
                "--set switch.pfc.priorities=%d",
                scenario_access_settings(scenario, host)->classes.of_dscp[scenario->nic.dscp]));
        return remedies;
    }
    int tos = remedy_tos(scenario, host);
    if (pcp >= 0) {
        add(remedies, "NCCL, on a VLAN",
            json_sprintf("export NCCL_IB_TC=%d NCCL_IB_SL=%d", tos, pcp));
        add(remedies, "perftest, on a VLAN", json_sprintf("--tclass=%d --sl=%d", tos, pcp));
        return remedies;
    }
    add(remedies, "NCCL", json_sprintf("export NCCL_IB_TC=%d", tos));
    add(remedies, "perftest", json_sprintf("--tclass=%d", tos));
    add(remedies, "rdma_cm programs", json_sprintf("cma_roce_tos -d $DEV -t %d", tos));
    return remedies;
}

json_t *remedies_for_pauses(const struct scenario *scenario, uint32_t host)
{
    json_t *remedies = json_array();
    char flags[] = "0,0,0,0,0,0,0,0";
    for (unsigned lossless = lossless_priorities(scenario_access_settings(scenario, host));
         lossless;)
        flags[(size_t)2 * take_lowest_bit(&lossless)] = '1';
    bool by_pcp = wanted_pcp(scenario, host) >= 0;
    add(remedies, "ConnectX",
        json_sprintf("mlnx_qos -i $IF --trust %s --pfc %s", by_pcp ? "pcp" : "dscp", flags));
    /* mlnx_qos refuses to take this and --trust at once. Its default map is DSCP / 8. */
    int dscp = wanted_dscp(scenario, host);
    int priority = scenario_access_settings(scenario, host)->classes.of_dscp[MAX(dscp, 0)];
    if (!by_pcp && dscp >= 0 && priority != dscp / (DSCP_VALUES / PRIORITIES))
        add(remedies, "its DSCP map",
            json_sprintf("mlnx_qos -i $IF --dscp2prio set,%d,%d", dscp, priority));
    return remedies;
}

json_t *remedies_for_roce_v1(void)
{
    json_t *remedies = json_array();
    add(remedies, "the GID index N of a v2 entry", json_string("show_gids $DEV"));
    add(remedies, "NCCL", json_string("export NCCL_IB_GID_INDEX=N"));
    add(remedies, "perftest", json_string("-x N"));
    add(remedies, "rdma_cm programs", json_string("cma_roce_mode -d $DEV -p 1 -m 2"));
    return remedies;
}

json_t *remedies_for_path_mtu(int64_t path_mtu)
{
    json_t *remedies = json_array();
    int64_t mtu = path_mtu == 1024 ? STANDARD_MTU : path_mtu + CUSTOMARY_MTU_OVERHEAD;
    add(remedies, "every program", json_sprintf("ip link set $IF mtu %ld", mtu));
    add(remedies, "perftest", json_sprintf("-m %ld", path_mtu));
    return remedies;
}

struct phrase remedies_in_words(json_t *remedies)
{
    struct phrase words = {""};
    for (size_t i = 0; i < json_array_size(remedies); i++) {
        const json_t *remedy = json_array_get(remedies, i);
        size_t used = strlen(words.text);
        snprintf(words.text + used, sizeof(words.text) - used, "%s`%s` for %s", i ? ", " : "",
                 text_at(remedy, "run"), text_at(remedy, "for"));
    }
    json_decref(remedies);
    return words;
}

struct label marking_in_words(struct frame_marking marking)
{
    struct label words;
    if (marking.layers & LAYER_VLAN)
        snprintf(words.text, sizeof(words.text), "DSCP %d, PCP %d", marking.tos >> 2,
                 marking.vlan >> 13);
    else
        snprintf(words.text, sizeof(words.text), "DSCP %d", marking.tos >> 2);
    return words;
}

bool pauses_may_stay_in_port(const json_t *warnings, const char *host)
{
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        const json_t *warning = json_array_get(warnings, i);
        const char *code = json_string_value(json_object_get(warning, "code"));
        if (strcmp(json_string_value(json_object_get(warning, "where")), host) == 0 &&
            (strcmp(code, "pauses_absorbed") == 0 || strcmp(code, "pauses_go_nowhere") == 0 ||
             strcmp(code, "pauses_may_not_leave") == 0))
            return true;
    }
    return false;
}
