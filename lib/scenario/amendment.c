#include "scenario/amendment.h"

#include <string.h>

#include "scenario/document.h"
#include "scenario/overrides.h"
#include "scenario/tables.h"
#include "scenario/topology.h"

#define CHANGEABLE                                                                               \
    "pfc.enabled, pfc.headroom, pfc.xon_offset, all of ecn, buffer.alpha, buffer.lossy_alpha, "  \
    "buffer.queue_limit and scheduler.weights, under `switch`, `tiers.TIER`, `switches.SWITCH` " \
    "or `ports.PORT`"

struct replaced {
    struct switch_settings *place;
    struct switch_settings before;
    const struct switch_settings **override; /* if the port had none of its own */
};

struct change {
    struct amendment *amendment;
    struct scenario *scenario;
    struct reader reader;
    char place[200]; /* such as "switches.leaf0" */
    json_t *object;  /* as under `switch` */
};

static bool is_or_is_under(const char *path, const char *key)
{
    size_t length = strlen(key);
    return strncmp(path, key, length) == 0 && (!path[length] || path[length] == '.');
}

/* The others shape the fabric, or state that its frames and timers depend on. */
static bool can_change(const char *key)
{
    static const char *const keys[] = {"pfc.enabled",        "pfc.headroom",       "pfc.xon_offset",
                                       "buffer.alpha",       "buffer.lossy_alpha", "ecn",
                                       "buffer.queue_limit", "scheduler.weights"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (is_or_is_under(key, keys[i]))
            return true;
    return false;
}

static int amend(struct change *change, struct switch_settings *settings,
                 const struct switch_settings **new_override)
{
    struct replaced *replaced = list_extend(&change->amendment->replaced, sizeof(*replaced));
    if (!replaced)
        return FAIL_NO_MEMORY(change->reader.problem);
    *replaced = (struct replaced){settings, *settings, new_override};
    if (new_override)
        *new_override = settings;
    return settings_read(&change->reader, switch_table, change->object, change->place, settings);
}

static int amend_port(struct change *change, uint32_t direction)
{
    const struct switch_settings **override =
        &change->scenario->cables[direction / 2].overrides[direction % 2];
    if (*override)
        return amend(change, (struct switch_settings *)*override, NULL);
    struct switch_settings *own = ARENA_ARRAY(change->reader.arena, struct switch_settings, 1);
    if (!own)
        return FAIL_NO_MEMORY(change->reader.problem);
    *own = *scenario_port_settings(change->scenario, direction);
    return amend(change, own, override);
}

static int amend_switch(struct change *change, struct switch_spec *node)
{
    for (const uint32_t *direction = node->directions;
         direction < node->directions + node->port_count; direction++)
        if (change->scenario->cables[*direction / 2].overrides[*direction % 2] &&
            amend_port(change, *direction))
            return -1;
    return amend(change, &node->settings, NULL);
}

/* With no `tier`, all of them. */
static int amend_tier(struct change *change, const char *tier)
{
    struct scenario *scenario = change->scenario;
    if (tier ? overrides_find_tier(scenario, tier, change->place, change->reader.problem)
             : amend(change, &scenario->switching, NULL))
        return -1;
    for (uint32_t i = 0; i < scenario->switch_count; i++)
        if ((!tier || switch_is_of_tier(&scenario->switches[i], tier)) &&
            amend_switch(change, &scenario->switches[i]))
            return -1;
    return 0;
}

static int amend_named_switch(struct change *change, const char *name)
{
    uint32_t index;
    if (topology_find_switch(change->scenario, name, &index, change->reader.problem))
        return FAIL_AT(change->reader.problem, "%s", change->place);
    return amend_switch(change, &change->scenario->switches[index]);
}

static int amend_named_ports(struct change *change, const char *name)
{
    struct problem *problem = change->reader.problem;
    uint32_t directions[2];
    int count = overrides_find_ports(change->scenario, name, change->place, directions, problem);
    if (count >= 0 && json_object_get(change->object, "buffer"))
        return FAIL(problem, "%s.buffer: a switch's ports share it; set it under `switches`",
                    change->place);
    for (int i = 0; i < count; i++)
        if (amend_port(change, directions[i]))
            return -1;
    return count < 0 ? -1 : 0;
}

static int apply_one(struct change *change, const char *path, json_t *value)
{
    static const struct {
        const char *section;
        int (*amend)(struct change *change, const char *name);
    } sections[] = {{"switch", amend_tier},
                    {"tiers", amend_tier},
                    {"switches", amend_named_switch},
                    {"ports", amend_named_ports}};
    struct problem *problem = change->reader.problem;
    size_t at = 0;
    while (at < COUNT_OF(sections) && !is_or_is_under(path, sections[at].section))
        at++;
    const char *name = at < COUNT_OF(sections) ? strchr(path, '.') : NULL;
    const char *key = name && at ? strchr(name + 1, '.') : name;
    if (!key || !can_change(key + 1))
        return FAIL(problem,
                    "%s: that is no setting that can change in a run; those are " CHANGEABLE, path);
    snprintf(change->place, sizeof(change->place), "%.*s", (int)(key - path), path);
    change->amendment->touches_pfc |= is_or_is_under(key + 1, "pfc");
    json_object_clear(change->object);
    if (document_set(change->object, key + 1, json_deep_copy(value), problem))
        return FAIL_AT(problem, "%s", path);
    return sections[at].amend(change, at ? strchr(change->place, '.') + 1 : NULL);
}

int amendment_apply(struct amendment *amendment, struct scenario *scenario, json_t *changes,
                    struct problem *problem)
{
    *amendment = (struct amendment){0};
    struct change change = {amendment,
                            scenario,
                            {.arena = &scenario->arena, .problem = problem, .inherits = true},
                            .object = json_object()};
    int status = 0;
    for (void *at = json_object_iter(changes); at && status == 0;
         at = json_object_iter_next(changes, at))
        status = apply_one(&change, json_object_iter_key(at), json_object_iter_value(at));
    json_decref(change.object);
    /* Only now, since two changes may be right together and wrong apart. */
    const struct replaced *replaced = amendment->replaced.items;
    for (size_t i = 0; status == 0 && i < amendment->replaced.count; i++)
        status = overrides_check(replaced[i].place, change.place, problem);
    if (status)
        amendment_undo(amendment);
    return status;
}

void amendment_undo(struct amendment *amendment)
{
    const struct replaced *all = amendment->replaced.items;
    while (amendment->replaced.count) {
        const struct replaced *replaced = &all[--amendment->replaced.count];
        *replaced->place = replaced->before;
        if (replaced->override)
            *replaced->override = NULL;
    }
}
