#include "telemetry/route_results.h"

#include "core/text.h"
#include "core/warning.h"
#include "fabric/reroutes.h"
#include "fabric/routing.h"
#include "telemetry/cells.h"
#include "telemetry/fields.h"

enum {
    HOSTS_SHOWN = 4
};

static json_t *build_change(const struct scenario *scenario, const struct reroute *record)
{
    json_t *entry = json_object();
    json_t *names = json_array();
    for (uint32_t i = 0; i < MIN(record->cut_off_count, CUT_OFF_HOSTS_KEPT); i++)
        json_array_append_new(names, json_string(scenario->hosts[record->cut_off[i]].name));
    set_time(entry, "time_ns", record->time);
    json_object_set_new(entry, "cause", json_text(record->cause));
    set_count(entry, "links_withdrawn", record->links_withdrawn);
    set_count(entry, "routes_suspended", record->routes_suspended);
    set_count(entry, "hosts_cut_off", record->cut_off_count);
    json_object_set_new(entry, "cut_off", names);
    return entry;
}

json_t *route_results(const struct fabric *fabric, json_t *warnings)
{
    const struct reroutes *reroutes = fabric->routing->reroutes;
    uint64_t count = reroutes ? reroutes->count : 0;
    json_t *changes = json_array();
    for (uint64_t i = 0; i < MIN(count, REROUTES_KEPT); i++)
        json_array_append_new(changes, build_change(fabric->scenario, &reroutes->first[i]));
    if (fabric->routing->lacked_memory)
        warn_about(warnings, "no_memory", "routing",
                   "the run ended when there was no memory for new routes; use a smaller fabric");
    return json_pack("{sIso}", "change_count", (json_int_t)count, "changes", changes);
}

static void add_change(json_t *table, const json_t *change, bool has_suspended)
{
    const json_t *names = json_object_get(change, "cut_off");
    double count = number_at(change, "hosts_cut_off");
    struct phrase hosts = {""};
    for (size_t i = 0; i < MIN(json_array_size(names), HOSTS_SHOWN); i++)
        APPEND(hosts.text, "%s%s", i ? ", " : "", json_string_value(json_array_get(names, i)));
    if (count > HOSTS_SHOWN)
        APPEND(hosts.text, " and %.0f more", count - HOSTS_SHOWN);
    json_t *row = table_add_row(table, text_at(change, "cause"));
    add_value(row, json_object_get(change, "time_ns"), UNIT_TIME);
    add_value(row, json_object_get(change, "links_withdrawn"), UNIT_COUNT);
    table_add_cell(row, count ? hosts.text : "none");
    if (has_suspended)
        add_value(row, json_object_get(change, "routes_suspended"), UNIT_COUNT);
}

void route_summary_print(FILE *out, const json_t *result)
{
    const json_t *routing = json_object_get(result, "routing");
    const json_t *changes = json_object_get(routing, "changes");
    size_t shown = MIN(json_array_size(changes), ROWS_SHOWN);
    bool has_suspended = false;
    for (size_t i = 0; i < shown; i++)
        has_suspended |= number_at(json_array_get(changes, i), "routes_suspended") > 0;
    json_t *table = table_with_head(PATH("routes changed for", "at", "links out", "hosts cut off",
                                         has_suspended ? "routes suspended" : NULL));
    for (size_t i = 0; i < shown; i++)
        add_change(table, json_array_get(changes, i), has_suspended);
    print_list(out, table, (size_t)number_at(routing, "change_count"));
}
