#include "telemetry/burst_results.h"

#include "core/text.h"
#include "telemetry/cells.h"
#include "telemetry/fields.h"
#include "telemetry/party.h"

enum {
    BURSTS_SHOWN = 5,
    FLOWS_SHOWN = 3,
};

static int highest_first(const void *left, const void *right)
{
    return burst_compare(*(struct burst *const *)left, *(struct burst *const *)right);
}

static json_t *build_flow(const struct fabric *fabric, const struct burst_flow *flow)
{
    struct party party = party_of(fabric, &flow->key);
    /* A flow's ACKs and READ requests go the other way. */
    if (party.to != flow->key.destination)
        party = (struct party){party.to, party.from, party.spec};
    json_t *entry = party_describe(fabric->scenario, &party);
    if (flow->key.kind == TRAFFIC_ROCE)
        set_count(entry, "queue_pair", flow->key.number);
    set_count(entry, "frames", flow->frames);
    set_count(entry, "bytes", flow->bytes);
    return entry;
}

static json_t *build_burst(const struct fabric *fabric, const struct burst *burst)
{
    json_t *entry =
        json_pack("{ss}", "port", scenario_direction_name(fabric->scenario, burst->direction).text);
    set_time(entry, "start_ns", burst->start);
    set_time(entry, "length_ns", burst->end - burst->start);
    json_object_set_new(entry, "ended", json_boolean(burst->has_ended));
    set_count(entry, "peak_bytes", (uint64_t)burst->peak);
    set_time(entry, "peak_ns", burst->peak_time);
    set_count(entry, "ecn_marks", burst->marks);
    set_count(entry, "drops", burst->drops);
    set_count(entry, "flow_count", burst->flow_count);
    json_object_set_new(entry, "partial", json_boolean(burst->is_partial));
    json_t *flows = json_array();
    for (uint32_t i = 0; i < burst->flows_kept; i++)
        json_array_append_new(flows, build_flow(fabric, &burst->flows[i]));
    json_object_set_new(entry, "flows", flows);
    return entry;
}

/* Returns how many there have been. The open ones are the list's own. */
static uint64_t gather(const struct fabric *fabric, struct list *bursts)
{
    uint64_t count = 0;
    for (uint32_t i = 0; i < fabric->shard_count; i++) {
        const struct list *kept = &fabric->burst_logs[i].kept;
        for (size_t k = 0; k < kept->count; k++) {
            struct burst **place = list_extend(bursts, sizeof(struct burst *));
            if (place)
                *place = ((struct burst **)kept->items)[k];
        }
    }
    for (uint32_t direction = 0; direction < scenario_directions(fabric->scenario); direction++) {
        const struct switch_port *port = fabric_switch_port(fabric, direction);
        count += port ? port->bursts.count : 0;
        struct burst **place = port && burst_is_open(&port->bursts)
                                   ? list_extend(bursts, sizeof(struct burst *))
                                   : NULL;
        if (place && !(*place = bursts_describe(port, fabric->course.time)))
            bursts->count--;
    }
    return count;
}

void burst_results_add(json_t *result, const struct fabric *fabric)
{
    const struct burst_settings *settings = &fabric->scenario->microbursts;
    struct list all = {0};
    set_count(result, "microburst_count", gather(fabric, &all));
    json_object_set_new(result, "microburst_threshold_bytes",
                        settings->threshold == UNLIMITED ? json_null()
                                                         : json_integer(settings->threshold));
    list_sort(&all, sizeof(struct burst *), highest_first);
    struct burst **bursts = all.items;
    json_t *listed = json_array();
    for (size_t i = 0; i < all.count; i++) {
        if (i < (size_t)settings->listed)
            json_array_append_new(listed, build_burst(fabric, bursts[i]));
        if (!bursts[i]->has_ended)
            free(bursts[i]);
    }
    free(bursts);
    json_object_set_new(result, "microbursts", listed);
}

static struct phrase name_flows(const json_t *burst)
{
    const json_t *flows = json_object_get(burst, "flows");
    size_t shown = MIN(json_array_size(flows), FLOWS_SHOWN);
    struct phrase text = {""};
    for (size_t i = 0; i < shown; i++) {
        const char *from = text_at(json_array_get(flows, i), "from");
        APPEND(text.text, "%s%s", i ? ", " : "", from ? from : "a stranger");
    }
    if (number_at(burst, "flow_count") > (double)shown)
        APPEND(text.text, " and %.0f more", number_at(burst, "flow_count") - (double)shown);
    return text;
}

void burst_summary_print(FILE *out, const json_t *result)
{
    const json_t *bursts = json_object_get(result, "microbursts");
    size_t shown = MIN(json_array_size(bursts), BURSTS_SHOWN);
    char title[80];
    snprintf(title, sizeof(title), "burst over %s",
             BYTES_TEXT(number_at(result, "microburst_threshold_bytes")));
    json_t *table = table_with_head(PATH(title, "start", "length", "peak", "drops", "flows from"));
    for (size_t i = 0; i < shown; i++) {
        const json_t *burst = json_array_get(bursts, i);
        json_t *row = table_add_row(table, text_at(burst, "port"));
        add_value(row, json_object_get(burst, "start_ns"), UNIT_TIME);
        add_value(row, json_object_get(burst, "length_ns"), UNIT_TIME);
        add_value(row, json_object_get(burst, "peak_bytes"), UNIT_BYTES);
        add_value(row, json_object_get(burst, "drops"), UNIT_COUNT);
        table_add_cell(row, name_flows(burst).text);
    }
    print_list(out, table, 0);
    double count = number_at(result, "microburst_count");
    if (shown && count > (double)shown)
        fprintf(out, "the highest of %s; --json lists %s\n", unit_format(UNIT_COUNT, count).text,
                unit_format(UNIT_COUNT, (double)json_array_size(bursts)).text);
}
