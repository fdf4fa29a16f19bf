#include "telemetry/edge_summary.h"

#include <string.h>

#include "edge/counters.h"
#include "edge/symptoms.h"
#include "telemetry/cells.h"

/* Variants may differ in which hosts are attached. */
static const json_t *edge_of(const json_t *result, const char *host)
{
    const json_t *edges = json_object_get(result, "edges");
    for (size_t i = 0; i < json_array_size(edges); i++)
        if (strcmp(text_at(json_array_get(edges, i), "name"), host) == 0)
            return json_array_get(edges, i);
    return NULL;
}

static bool is_ever_set(const json_t *variants, const char *host, const char *key)
{
    for (size_t i = 0; i < json_array_size(variants); i++)
        if (number_at(edge_of(result_of(variants, i), host), key))
            return true;
    return false;
}

static void add_row(json_t *rows, const json_t *variants, const char *host, const char *key,
                    const char *label, enum unit unit)
{
    char indented[64];
    snprintf(indented, sizeof(indented), "  %s", label);
    json_t *row = table_add_row(rows, indented);
    for (size_t i = 0; i < json_array_size(variants); i++)
        add_value(row, json_object_get(edge_of(result_of(variants, i), host), key), unit);
}

static json_t *rows_of(const json_t *variants, const char *host)
{
    json_t *rows = json_array();
    for (int symptom = 0; symptom < SYMPTOMS; symptom++) {
        const struct symptom_description *about = &symptom_descriptions[symptom];
        if (is_ever_set(variants, host, symptom_descriptions[about->explains].name))
            add_row(rows, variants, host, about->name, about->label,
                    about->is_bytes ? UNIT_BYTES : UNIT_COUNT);
    }
    for (int counter = 0; counter < EDGE_COUNTERS; counter++) {
        const struct edge_counter_description *about = &edge_counter_descriptions[counter];
        if (is_ever_set(variants, host, about->name))
            add_row(rows, variants, host, about->name, about->label, UNIT_COUNT);
    }
    return rows;
}

void edge_summary_add_rows(json_t *table, const json_t *variants)
{
    json_t *hosts = json_object();
    for (size_t i = 0; i < json_array_size(variants); i++) {
        const json_t *edges = json_object_get(result_of(variants, i), "edges");
        for (size_t k = 0; k < json_array_size(edges); k++)
            json_object_set_new(hosts, text_at(json_array_get(edges, k), "name"), json_null());
    }
    size_t shown = 0;
    for (void *at = json_object_iter(hosts); at && shown <= ROWS_SHOWN;
         at = json_object_iter_next(hosts, at)) {
        json_t *rows = rows_of(variants, json_object_iter_key(at));
        char heading[64];
        snprintf(heading, sizeof(heading), "at %s's edge", json_object_iter_key(at));
        if (json_array_size(rows) && shown++ == ROWS_SHOWN) {
            table_add_row(table, "more edges: see --json");
        } else if (json_array_size(rows)) {
            table_add_row(table, heading);
            json_array_extend(table, rows);
        }
        json_decref(rows);
    }
    json_decref(hosts);
}
