/*
 * Classes, PFC, WRED, schedulers and the watchdog. SONiC maps a frame to a traffic class, and that
 * to a queue and a priority group. A priority here is all three, and has the queue's number.
 */
#include <string.h>

#include "core/text.h"
#include "import/draft.h"
#include "import/sonic/sonic.h"

#define CLASS_SETTINGS "switch.classes switch.pfc.enabled switch.pfc.priorities"
#define DSCP_SETTINGS "nic.dscp workload.0.dscp " CLASS_SETTINGS

enum {
    MOST_CLASSES = 16,
    STOCK_LOSSLESS = 1 << 3 | 1 << 4,
    STOCK_USUAL_QUEUE = 1,
};

static void set(const struct sonic_port *port, const char *path, json_t *value)
{
    json_object_set_new(port->settings, path, value);
}

static const json_t *map_of(struct sonic *sonic, const char *port, const char *field,
                            const char *table)
{
    const json_t *row = sonic_row(sonic, "PORT_QOS_MAP", port);
    if (!json_object_get(row, field))
        row = sonic_row(sonic, "PORT_QOS_MAP", "global");
    return sonic_follow(sonic, row, field, table);
}

/* What a map lacks goes to 0. With no map at all, a number stays as it is. */
static int mapped(struct sonic *sonic, const json_t *map, int from, int limit)
{
    char key[12];
    snprintf(key, sizeof(key), "%d", from);
    return map ? (int)sonic_number(sonic, map, key, 0, limit - 1, 0) : from % limit;
}

static void note_lossless_codes(struct sonic *sonic, const struct sonic_port *port,
                                const json_t *queues)
{
    char list[4 * DSCP_VALUES + 1] = "";
    for (size_t code = 0; code < json_array_size(queues); code++)
        if (port->lossless >> json_integer_value(json_array_get(queues, code)) & 1)
            APPEND(list, "%s%zu", *list ? ", " : "", code);
    draft_note_on(sonic->import, DSCP_SETTINGS,
                  "The hosts send with the customary DSCP %d, which is lossy on %.80s.",
                  SONIC_USUAL_DSCP, port->name);
    draft_note_on(sonic->import, CLASS_SETTINGS, "On %.80s %s%s.", port->name,
                  *list ? "RoCE is lossless if nic.dscp is one of " : "no DSCP is lossless", list);
}

/* Returns the queue of each DSCP, or NULL for a port that goes by PCP. */
static const json_t *write_classes(struct sonic *sonic, struct sonic_port *port)
{
    const json_t *by_dscp = map_of(sonic, port->name, "dscp_to_tc_map", "DSCP_TO_TC_MAP");
    const json_t *by_pcp = map_of(sonic, port->name, "dot1p_to_tc_map", "DOT1P_TO_TC_MAP");
    const json_t *to_queue = map_of(sonic, port->name, "tc_to_queue_map", "TC_TO_QUEUE_MAP");
    const json_t *to_group = map_of(sonic, port->name, "tc_to_pg_map", "TC_TO_PRIORITY_GROUP_MAP");
    bool trusts_pcp = by_pcp && !by_dscp;
    const json_t *to_class = trusts_pcp ? by_pcp : by_dscp;
    json_t *queues = json_array();
    unsigned lossy = 0;
    for (int code = 0; code < (trusts_pcp ? PRIORITIES : DSCP_VALUES); code++) {
        int class = to_class ? mapped(sonic, to_class, code, MOST_CLASSES) : 0;
        int queue = mapped(sonic, to_queue, class, PRIORITIES);
        bool is_lossless = port->groups >> mapped(sonic, to_group, class, PRIORITIES) & 1;
        port->lossless |= (unsigned)is_lossless << queue;
        lossy |= (unsigned)!is_lossless << queue;
        port->usual_queue = code == 0 || code == SONIC_USUAL_DSCP ? queue : port->usual_queue;
        json_array_append_new(queues, json_integer(queue));
    }
    if (port->lossless & lossy)
        draft_note(sonic->import,
                   "Some queue takes both lossless and lossy groups. Here all of its "
                   "traffic is lossless.");
    set(port, "classes.trust", json_string(trusts_pcp ? "pcp" : "dscp"));
    set(port, trusts_pcp ? "classes.pcp" : "classes.dscp", queues);
    set(port, "pfc.priorities", draft_priorities(port->lossless));
    return trusts_pcp ? NULL : queues;
}

static void check_pause_maps(struct sonic *sonic, const struct sonic_port *port)
{
    const json_t *map = map_of(sonic, port->name, "pfc_to_queue_map", "MAP_PFC_PRIORITY_TO_QUEUE");
    bool is_plain = !*sonic_text(sonic_row(sonic, "PORT_QOS_MAP", port->name), "pfc_to_pg_map");
    for (unsigned left = port->groups; left;) {
        int priority = (int)take_lowest_bit(&left);
        is_plain &= mapped(sonic, map, priority, PRIORITIES) == priority;
    }
    if (!is_plain)
        draft_note(sonic->import,
                   "pfc_to_queue_map and pfc_to_pg_map are not carried over: a pause "
                   "has the number of its queue.");
}

/* Frames are green until a policer says otherwise, and there is none here. */
static const json_t *wred_of(struct sonic *sonic, const struct sonic_port *port, int queue)
{
    const json_t *profile =
        sonic_follow(sonic, sonic_indexed_row(sonic, "QUEUE", port->name, queue), "wred_profile",
                     "WRED_PROFILE");
    return json_object_get(profile, "green_max_threshold") ? profile : NULL;
}

static bool drops_green(struct sonic *sonic, const json_t *profile)
{
    return sonic_flag(sonic, profile, "wred_green_enable", "false", "true");
}

static bool marks_green(struct sonic *sonic, const json_t *profile)
{
    const char *colours =
        sonic_choice(sonic, profile, "ecn",
                     SONIC_WORDS("ecn_none", "ecn_all", "ecn_green", "ecn_yellow", "ecn_red",
                                 "ecn_green_yellow", "ecn_green_red", "ecn_yellow_red"));
    return strcmp(colours, "ecn_all") == 0 || strstr(colours, "green");
}

static void write_marking(struct sonic *sonic, const struct sonic_port *port)
{
    const json_t *chosen = NULL;
    unsigned queues = 0;
    for (int queue = PRIORITIES - 1; queue >= 0; queue--) {
        const json_t *profile = wred_of(sonic, port, queue);
        if (!marks_green(sonic, profile) && !drops_green(sonic, profile))
            continue;
        if (chosen && chosen != profile)
            draft_note(sonic->import, "A port's queues share one WRED profile here: that of its "
                                      "lowest lossless queue, if that has one.");
        chosen = !chosen || port->lossless >> queue & 1 ? profile : chosen;
        queues |= 1U << queue;
    }
    set(port, "ecn.priorities", draft_priorities(queues));
    if (!chosen)
        return;
    const int64_t most = INT64_C(100000000000);
    int64_t kmax = sonic_number(sonic, chosen, "green_max_threshold", 0, most, 0);
    set(port, "ecn.kmin",
        draft_size(sonic_number(sonic, chosen, "green_min_threshold", 0, kmax, kmax)));
    set(port, "ecn.kmax", draft_size(kmax));
    set(port, "ecn.pmax",
        json_sprintf("%ld%%", sonic_number(sonic, chosen, "green_drop_probability", 0, 100, 100)));
    set(port, "ecn.action", json_string(marks_green(sonic, chosen) ? "mark" : "drop"));
    set(port, "ecn.non_ect", json_string(drops_green(sonic, chosen) ? "drop" : "pass"));
}

static void write_scheduler(struct sonic *sonic, const struct sonic_port *port)
{
    json_t *weights = json_array();
    unsigned strict = 0;
    bool is_shaped = *sonic_text(sonic_row(sonic, "PORT_QOS_MAP", port->name), "scheduler");
    for (int queue = 0; queue < PRIORITIES; queue++) {
        const json_t *row = sonic_follow(
            sonic, sonic_indexed_row(sonic, "QUEUE", port->name, queue), "scheduler", "SCHEDULER");
        const char *type = sonic_choice(sonic, row, "type", SONIC_WORDS("DWRR", "WRR", "STRICT"));
        bool is_strict = strcmp(type, "STRICT") == 0;
        strict |= (unsigned)is_strict << queue;
        json_array_append_new(
            weights, json_integer(is_strict ? 1 : sonic_number(sonic, row, "weight", 1, 1000, 1)));
        is_shaped |= json_object_get(row, "pir") || json_object_get(row, "cir");
        if (strcmp(type, "WRR") == 0)
            draft_note(sonic->import, "WRR became DWRR, which counts bytes and not frames.");
    }
    if (is_shaped)
        draft_note(sonic->import, "Shapers, such as a scheduler's pir, are not carried over.");
    set(port, "scheduler.strict", draft_priorities(strict));
    set(port, "scheduler.weights", weights);
}

static void set_milliseconds(struct sonic *sonic, const struct sonic_port *port, const char *path,
                             const json_t *row, const char *field)
{
    int64_t time = sonic_number(sonic, row, field, 1, 10000, 0);
    set(port, path, time ? draft_time(time * MILLISECOND) : json_string("auto"));
}

static void write_watchdog(struct sonic *sonic, const struct sonic_port *port)
{
    const json_t *row = sonic_row(sonic, "PFC_WD", port->name);
    set(port, "pfc.watchdog.enabled", json_boolean(row));
    if (!row)
        return;
    set(port, "pfc.watchdog.action",
        json_string(sonic_choice(sonic, row, "action", SONIC_WORDS("drop", "forward", "alert"))));
    set_milliseconds(sonic, port, "pfc.watchdog.detection", row, "detection_time");
    set_milliseconds(sonic, port, "pfc.watchdog.restoration", row, "restoration_time");
    set_milliseconds(sonic, port, "pfc.watchdog.poll", sonic_row(sonic, "PFC_WD", "GLOBAL"),
                     "POLL_INTERVAL");
}

void sonic_write_qos(struct sonic *sonic)
{
    bool has_maps = sonic_has_table(sonic, "PORT_QOS_MAP");
    bool has_queues = sonic_has_table(sonic, "QUEUE");
    bool has_told = false;
    if (!has_maps) {
        draft_set(sonic->import->scenario, "switch.preset", json_string("sonic"));
        draft_note_on(sonic->import, "switch.preset",
                      "No file has PORT_QOS_MAP, so SONiC's stock classes%s are assumed.",
                      has_queues ? "" : ", WRED and schedulers");
        draft_note_on(sonic->import, "switch.preset " DSCP_SETTINGS,
                      "The hosts send with the customary DSCP %d, which is lossy there.",
                      SONIC_USUAL_DSCP);
        draft_note_on(sonic->import, "switch.preset " CLASS_SETTINGS,
                      "RoCE is lossless there if nic.dscp is 3 or 4.");
    } else if (!has_queues) {
        draft_note_on(sonic->import, "switch.ecn switch.scheduler",
                      "No file has QUEUE, so no queue marks, and all have equal weights.");
    }
    for (struct sonic_port *port = sonic->ports; port < sonic->ports + sonic->port_count; port++) {
        const json_t *row = sonic_row(sonic, "PORT_QOS_MAP", port->name);
        if (!sonic_parse_indexes(sonic_text(row, "pfc_enable"), &port->groups))
            sonic_refuse(sonic, row, "pfc_enable", "priorities such as \"3,4\"");
        if (has_maps) {
            const json_t *queues = write_classes(sonic, port);
            bool is_lossy = queues && !(port->lossless >> port->usual_queue & 1);
            if (is_lossy && !has_told)
                note_lossless_codes(sonic, port, queues);
            has_told |= is_lossy;
            check_pause_maps(sonic, port);
        } else {
            port->groups = port->lossless = STOCK_LOSSLESS;
            port->usual_queue = STOCK_USUAL_QUEUE;
        }
        if (has_maps || has_queues) {
            write_marking(sonic, port);
            write_scheduler(sonic, port);
        }
        if (sonic_has_table(sonic, "PFC_WD"))
            write_watchdog(sonic, port);
    }
}
