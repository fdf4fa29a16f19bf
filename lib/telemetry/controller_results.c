#include "telemetry/controller_results.h"

#include "core/text.h"
#include "core/warning.h"
#include "telemetry/cells.h"
#include "telemetry/fields.h"

static json_t *begin_spot(const struct scenario *scenario, uint32_t direction, unsigned kind)
{
    struct node_id far = scenario_sender(scenario, direction ^ 1);
    return json_pack("{ssssssss?}", "kind", hot_spot_names[kind], "port",
                     scenario_direction_name(scenario, direction).text, "switch",
                     scenario_node_name(scenario, scenario_sender(scenario, direction)), "host",
                     far.is_host ? scenario_node_name(scenario, far) : NULL);
}

static json_t *add_figures(json_t *entry, const struct fabric *fabric, uint32_t direction)
{
    const struct watched_port *watched = &fabric->controller->ports[direction];
    set_ratio(entry, "use", controller_use_of(fabric, direction));
    set_ratio(entry, "paused",
              (double)watched->latest.paused / (double)fabric->scenario->controller.period);
    set_count(entry, "queue_bytes", (uint64_t)watched->queue_bytes);
    set_count(entry, "ecn_marks", watched->latest.marks);
    set_count(entry, "drops", watched->latest.drops);
    set_count(entry, "pause_frames", watched->latest.pause_frames);
    return entry;
}

json_t *controller_map(const struct fabric *fabric)
{
    const struct scenario *scenario = fabric->scenario;
    const struct controller *controller = fabric->controller;
    json_t *map = json_object();
    json_t *spots = json_array();
    json_t *ports = json_array();
    json_t *isolated = json_array();
    for (uint32_t direction = 0; direction < scenario_directions(scenario); direction++) {
        const struct watched_port *watched = &controller->ports[direction];
        for (unsigned kinds = watched->spots; kinds;)
            json_array_append_new(
                spots, add_figures(begin_spot(scenario, direction, take_lowest_bit(&kinds)), fabric,
                                   direction));
        if (watched->latest.bytes || watched->latest.paused)
            json_array_append_new(
                ports, add_figures(json_pack("{ss}", "port",
                                             scenario_direction_name(scenario, direction).text),
                                   fabric, direction));
    }
    for (uint32_t i = 0; i < scenario->host_count; i++)
        if (controller->hosts[i].outage.end == NEVER)
            json_array_append_new(isolated, json_string(scenario->hosts[i].name));
    set_time(map, "time_ns", controller->maps ? controller->mapped_at : NEVER);
    set_time(map, "period_ns", scenario->controller.period);
    json_object_update_new(
        map, json_pack("{sososo}", "hot_spots", spots, "quarantined", isolated, "ports", ports));
    return map;
}

json_t *controller_action_entry(const struct fabric *fabric, const struct logged_action *action)
{
    json_t *entry = json_object();
    set_time(entry, "time_ns", action->time);
    set_rounded(entry, "rule", action->rule < 0 ? NAN : (double)action->rule);
    json_object_update_new(
        entry, json_pack("{ss?ss?ssso}", "when",
                         action->when < 0 ? NULL : hot_spot_names[action->when], "at",
                         action->spot == NO_TARGET
                             ? NULL
                             : scenario_direction_name(fabric->scenario, action->spot).text,
                         "action", directive_names[action->kind], "what", json_text(action->text)));
    return entry;
}

static json_t *list_findings(const struct fabric *fabric)
{
    json_t *spots = json_array();
    for (uint32_t direction = 0; direction < scenario_directions(fabric->scenario); direction++) {
        const struct watched_port *watched = &fabric->controller->ports[direction];
        for (unsigned kind = 0; kind < SPOT_KINDS; kind++) {
            if (!watched->periods[kind])
                continue;
            json_t *entry = begin_spot(fabric->scenario, direction, kind);
            set_time(entry, "first_ns", watched->first[kind]);
            set_count(entry, "periods", watched->periods[kind]);
            json_array_append_new(spots, entry);
        }
    }
    return spots;
}

json_t *controller_results(const struct fabric *fabric, json_t *warnings)
{
    const struct controller *controller = fabric->controller;
    if (!controller)
        return json_null();
    if (!controller->maps)
        warn_about(warnings, "controller_never_ran", "controller.period",
                   "the run ended before its first map, at %s; shorten it",
                   TIME_TEXT(controller->next));
    json_t *actions = json_array();
    for (size_t i = 0; i < controller->log.count; i++)
        json_array_append_new(actions,
                              controller_action_entry(
                                  fabric, (const struct logged_action *)controller->log.items + i));
    return json_pack("{sIsosIsoso}", "maps", (json_int_t)controller->maps, "hot_spots",
                     list_findings(fabric), "action_count", (json_int_t)controller->action_count,
                     "actions", actions, "map", controller_map(fabric));
}

void controller_print_map(FILE *out, const json_t *map)
{
    const json_t *spots = json_object_get(map, "hot_spots");
    json_t *table = table_with_head(
        PATH("port", "hot spot", "use", "paused", "queue", "marks", "drops", "XOFF sent"));
    if (json_is_null(json_object_get(map, "time_ns")))
        fputs("There is no map yet.\n", out);
    else
        fprintf(out, "%zu hot spot(s) in the period up to %s, and %zu host(s) in quarantine\n",
                json_array_size(spots), TIME_TEXT(number_at(map, "time_ns") * NANOSECOND),
                json_array_size(json_object_get(map, "quarantined")));
    for (size_t i = 0; i < json_array_size(spots); i++) {
        const json_t *spot = json_array_get(spots, i);
        json_t *row = table_add_row(table, text_at(spot, "port"));
        table_add_cell(row, text_at(spot, "kind"));
        for (const char *const *key = PATH("use", "paused"); *key; key++)
            json_array_append_new(row, json_sprintf("%.0f %%", 100 * number_at(spot, *key)));
        add_value(row, json_object_get(spot, "queue_bytes"), UNIT_BYTES);
        for (const char *const *key = PATH("ecn_marks", "drops", "pause_frames"); *key; key++)
            add_value(row, json_object_get(spot, *key), UNIT_COUNT);
    }
    print_list(out, table, 0);
}

void controller_print(FILE *out, const json_t *result)
{
    const json_t *controller = json_object_get(result, "controller");
    const json_t *actions = json_object_get(controller, "actions");
    json_t *table = table_with_head(PATH("the controller saw", "at", "and did"));
    for (size_t i = 0; i < MIN(json_array_size(actions), ROWS_SHOWN); i++) {
        const json_t *action = json_array_get(actions, i);
        struct phrase cause = {""};
        APPEND(cause.text, "%s", text_at(action, "when") ? text_at(action, "when") : "a request");
        if (text_at(action, "at"))
            APPEND(cause.text, " on %s", text_at(action, "at"));
        json_t *row = table_add_row(table, cause.text);
        add_value(row, json_object_get(action, "time_ns"), UNIT_TIME);
        json_array_append_new(
            row, json_sprintf("%s %s", text_at(action, "action"), text_at(action, "what")));
    }
    print_list(out, table, (size_t)number_at(controller, "action_count"));
}
