#include "telemetry/party.h"

#include "core/warning.h"
#include "telemetry/fields.h"

static json_t *host_name(const struct scenario *scenario, uint32_t host)
{
    return host == EVERY_HOST ? json_null() : json_string(scenario->hosts[host].name);
}

json_t *party_describe(const struct scenario *scenario, const struct party *party)
{
    json_t *entry = json_pack("{soso}", "from", host_name(scenario, party->from), "to",
                              host_name(scenario, party->to));
    const struct workload_item *item = party->spec ? party->spec->item : NULL;
    if (item && item->job_spec)
        set_count(entry, "item", (uint64_t)(item - scenario->items));
    else if (item)
        set_count(entry, "flow",
                  flow_spec_place(party->spec, item->kind == WORKLOAD_RAW ? scenario->raw_flows
                                                                          : scenario->flows));
    if (item && item->name)
        json_object_set_new(entry, "name", json_text(item->name));
    return entry;
}
