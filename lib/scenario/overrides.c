#include "scenario/overrides.h"

#include <ctype.h>
#include <string.h>

#include "core/units.h"
#include "scenario/tables.h"
#include "scenario/topology.h"

typedef int override_reader(struct scenario *scenario, struct reader *reader, const char *key,
                            json_t *value, const char *place);

int overrides_check(const struct switch_settings *settings, const char *place,
                    struct problem *problem)
{
    const struct ecn_settings *ecn = &settings->ecn;
    if (ecn->enabled && ecn->kmin > ecn->kmax)
        return FAIL(problem, "%s.ecn.kmin: %s is above kmax, %s; lower it or raise kmax", place,
                    BYTES_TEXT(ecn->kmin), BYTES_TEXT(ecn->kmax));
    return 0;
}

static int override_switch(struct reader *reader, json_t *value, const char *place,
                           struct switch_settings *settings)
{
    if (settings_read(reader, switch_table, value, place, settings))
        return -1;
    return overrides_check(settings, place, reader->problem);
}

static size_t tier_length(const char *name)
{
    size_t length = strlen(name);
    while (isdigit((unsigned char)name[length - 1]))
        length--;
    return length;
}

bool switch_is_of_tier(const struct switch_spec *node, const char *tier)
{
    size_t length = strlen(tier);
    return tier_length(node->name) == length && strncmp(node->name, tier, length) == 0;
}

static struct phrase list_tiers(const struct scenario *scenario)
{
    struct phrase list = {" "};
    for (uint32_t i = 0; i < scenario->switch_count; i++) {
        const char *name = scenario->switches[i].name;
        char entry[NAME_BYTES + 4];
        size_t used = strlen(list.text);
        snprintf(entry, sizeof(entry), " %.*s,", (int)tier_length(name), name);
        if (!strstr(list.text, entry) && used + sizeof(entry) < sizeof(list.text) / 2)
            snprintf(list.text + used, sizeof(list.text) - used, "%s ", entry + 1);
    }
    list.text[strlen(list.text) - 2] = '\0';
    return list;
}

int overrides_find_tier(const struct scenario *scenario, const char *tier, const char *place,
                        struct problem *problem)
{
    for (uint32_t i = 0; i < scenario->switch_count; i++)
        if (switch_is_of_tier(&scenario->switches[i], tier))
            return 0;
    return FAIL(problem, "%s: there is no such tier; name one of:%s", place,
                list_tiers(scenario).text);
}

static int read_tier(struct scenario *scenario, struct reader *reader, const char *tier,
                     json_t *value, const char *place)
{
    struct switch_settings settings = scenario->switching;
    if (override_switch(reader, value, place, &settings))
        return -1;
    for (uint32_t i = 0; i < scenario->switch_count; i++)
        if (switch_is_of_tier(&scenario->switches[i], tier))
            scenario->switches[i].settings = settings;
    return overrides_find_tier(scenario, tier, place, reader->problem);
}

static int read_switch(struct scenario *scenario, struct reader *reader, const char *name,
                       json_t *value, const char *place)
{
    uint32_t index;
    if (topology_find_switch(scenario, name, &index, reader->problem))
        return FAIL_AT(reader->problem, "%s", place);
    return override_switch(reader, value, place, &scenario->switches[index].settings);
}

static int check_port(const struct switch_settings *port, const struct switch_settings *before,
                      const char *place, struct problem *problem)
{
    const char *shared = port->pfc.headroom_pool != before->pfc.headroom_pool ? "headroom_pool"
                         : port->pfc.assert_delay != before->pfc.assert_delay ? "assert_delay"
                                                                              : NULL;
    if (shared)
        return FAIL(
            problem,
            "%s.pfc.%s: it is the same for all of a switch's ports; set it under `switches`", place,
            shared);
    return overrides_check(port, place, problem);
}

static int override_port(struct scenario *scenario, struct reader *reader, uint32_t direction,
                         json_t *value, const char *place)
{
    struct cable_spec *cable = &scenario->cables[direction / 2];
    const struct switch_settings *before = scenario_port_settings(scenario, direction);
    struct port_item *item = ARENA_ARRAY(reader->arena, struct port_item, 1);
    if (!item)
        return FAIL_NO_MEMORY(reader->problem);
    *item = (struct port_item){cable->rate, cable->delay, *before};
    if (settings_read(reader, port_table, value, place, item) ||
        check_port(&item->settings, before, place, reader->problem))
        return -1;
    cable->overrides[direction % 2] = &item->settings;
    cable->rate = item->rate;
    cable->delay = item->delay;
    if (cable->ends[0].is_host) {
        scenario->hosts[cable->ends[0].index].rate = item->rate;
        scenario->hosts[cable->ends[0].index].delay = item->delay;
    }
    return 0;
}

int overrides_find_ports(const struct scenario *scenario, const char *name, const char *place,
                         uint32_t directions[2], struct problem *problem)
{
    uint32_t named[2];
    int count = scenario_find_directions(scenario, name, named, problem);
    if (count < 0)
        return FAIL_AT(problem, "%s", place);
    int kept = 0;
    for (int i = 0; i < count; i++)
        if (!scenario_sender(scenario, named[i]).is_host)
            directions[kept++] = named[i];
    if (!kept)
        return FAIL(problem, "%s: that is a host's port; name the switch's, \"%s\", or use `hosts`",
                    place, scenario_direction_name(scenario, named[0] ^ 1).text);
    return kept;
}

static int read_port(struct scenario *scenario, struct reader *reader, const char *name,
                     json_t *value, const char *place)
{
    uint32_t directions[2];
    int count = overrides_find_ports(scenario, name, place, directions, reader->problem);
    for (int i = 0; i < count; i++)
        if (override_port(scenario, reader, directions[i], value, place))
            return -1;
    return count < 0 ? -1 : 0;
}

static int read_each(struct scenario *scenario, struct reader *reader, json_t *items,
                     const char *section, const char *example, override_reader *read)
{
    if (items && !json_is_object(items)) {
        struct phrase what;
        snprintf(what.text, sizeof(what.text),
                 "an object such as {\"%s\": {\"ecn\": {\"enabled\": false}}}", example);
        return setting_expected(reader, section, what.text, items);
    }
    for (void *at = json_object_iter(items); at; at = json_object_iter_next(items, at)) {
        const char *key = json_object_iter_key(at);
        if (read(scenario, reader, key, json_object_iter_value(at),
                 place_of_key(section, key).text))
            return -1;
    }
    return 0;
}

int overrides_read(struct scenario *scenario, struct reader reader)
{
    if (overrides_check(&scenario->switching, "switch", reader.problem))
        return -1;
    for (uint32_t i = 0; i < scenario->switch_count; i++)
        scenario->switches[i].settings = scenario->switching;
    reader.inherits = true;
    if (read_each(scenario, &reader, scenario->tier_items, "tiers", "spine", read_tier) ||
        read_each(scenario, &reader, scenario->switch_items, "switches", "leaf0", read_switch) ||
        read_each(scenario, &reader, scenario->port_items, "ports", "leaf0->h0", read_port))
        return -1;
    return 0;
}
