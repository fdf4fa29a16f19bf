#include "review/idle_settings.h"

#include <string.h>

#include "core/units.h"
#include "core/warning.h"
#include "review/keys.h"
#include "scenario/cc_settings.h"
#include "scenario/tables.h"

static const struct setting *member_named(const struct setting *table, const char *name)
{
    while (strcmp(table->name, name) != 0)
        table++;
    return table;
}

static size_t size_of(const struct setting *setting)
{
    if (setting->kind == SETTING_FLAG)
        return sizeof(bool);
    return setting->kind == SETTING_CHOICE && !setting->is_kept_real ? sizeof(int)
                                                                     : sizeof(int64_t);
}

/* A group of plain numbers and choices, within a struct that `plain` is the default of. */
struct group {
    const struct setting *members;
    size_t offset;
    const void *plain;
    struct declared_table room;
};

static void find_group(struct group *group, const struct setting *table, const char *name,
                       const void *plain)
{
    const struct setting *entry = member_named(table, name);
    group->members = setting_members(entry, &group->room);
    group->offset = entry->offset;
    group->plain = plain;
}

static bool differs(const struct group *group, const struct setting *member, const void *settings)
{
    size_t at = group->offset + member->offset;
    return memcmp((const char *)settings + at, (const char *)group->plain + at, size_of(member)) !=
           0;
}

/* NULL if all are as by default. */
static const char *first_changed(const struct group *group, const void *settings)
{
    for (const struct setting *member = group->members; member->name; member++)
        if (differs(group, member, settings))
            return member->name;
    return NULL;
}

/* Those that a NIC of this preset has. */
static struct nic_settings plain_nic(int preset)
{
    struct nic_settings plain = {0};
    struct problem unused;
    json_t *object = json_pack("{ss}", "preset", nic_table->choices[preset]);
    settings_read(&(struct reader){.problem = &unused}, nic_table, object, "", &plain);
    json_decref(object);
    return plain;
}

static struct place nic_key(const struct scenario *scenario, const struct host_spec *host,
                            struct group group, const char *name, const char *key)
{
    group.plain = &scenario->nic;
    return key_of_host(host, place_of_key(place_of_key("nic", name).text, key).text,
                       differs(&group, member_named(group.members, key), &host->nic))
        .place;
}

/* The first key of one of `nic`'s groups that any host has changed; empty if none has. */
static struct place changed_in_nics(const struct scenario *scenario,
                                    const struct nic_settings *plain, const char *name)
{
    struct group group;
    find_group(&group, nic_table, name, plain);
    for (uint32_t i = 0; i < scenario->host_count; i++) {
        const struct nic_settings *nic = &scenario->hosts[i].nic;
        const char *key = nic->preset == plain->preset ? first_changed(&group, nic) : NULL;
        if (key)
            return nic_key(scenario, &scenario->hosts[i], group, name, key);
    }
    return (struct place){""};
}

static void check_controllers(const struct fabric *fabric, json_t *warnings)
{
    const struct scenario *scenario = fabric->scenario;
    struct nic_settings plain = plain_nic(scenario->nic.preset);
    bool is_used[CC_KINDS] = {false};
    bool has_credits = false;
    for (uint32_t i = 0; i < scenario->host_count; i++) {
        const struct host_spec *host = &scenario->hosts[i];
        is_used[host->nic.cc] = true;
        is_used[host->edge.cc] |= fabric->hosts[i].edge != NULL;
        has_credits |= host->nic.credits.enabled;
    }
    for (int kind = CC_DCQCN; kind < CC_PLUGIN; kind++) {
        struct place key =
            is_used[kind] ? (struct place){""} : changed_in_nics(scenario, &plain, cc_names[kind]);
        /* Grants travel in the class of CNPs. */
        if (*key.text && !(has_credits && strstr(key.text, ".cnp_")))
            warn_about(warnings, "controller_unused", key.text,
                       "no host runs %s, so this does nothing; set nic.cc to %s, or leave it out",
                       cc_names[kind], cc_names[kind]);
    }
    struct place key =
        has_credits ? (struct place){""} : changed_in_nics(scenario, &plain, "credits");
    if (*key.text)
        warn_about(warnings, "credits_are_off", key.text,
                   "no host uses receiver credits, so this does nothing; set nic.credits.enabled");
}

static void check_timely(const struct scenario *scenario, json_t *warnings)
{
    struct group group;
    find_group(&group, nic_table, cc_names[CC_TIMELY], NULL);
    ptrdiff_t low = member_named(group.members, "t_low") - group.members;
    ptrdiff_t high = member_named(group.members, "t_high") - group.members;
    for (uint32_t i = 0; i < scenario->host_count; i++) {
        const struct nic_settings *nic = &scenario->hosts[i].nic;
        const double *values = cc_values_of(nic, CC_TIMELY);
        if (nic->cc != CC_TIMELY || values[low] <= values[high])
            continue;
        warn_about(
            warnings, "timely_thresholds_crossed",
            nic_key(scenario, &scenario->hosts[i], group, "timely", "t_low").text,
            "%s is above t_high, %s, so %s goes on speeding up until a round trip lasts that "
            "long; lower it below t_high",
            TIME_TEXT(values[low]), TIME_TEXT(values[high]), scenario->hosts[i].name);
        return;
    }
}

/* The first key of one of `switch`'s groups that any port has changed, unless one has it on. */
static struct place changed_but_off(const struct scenario *scenario, const char *name)
{
    struct switch_settings plain = {0};
    struct problem unused;
    struct group group;
    const struct switch_settings *last = NULL;
    const char *key = NULL;
    uint32_t direction = 0;
    settings_read(&(struct reader){.problem = &unused}, switch_table, NULL, "", &plain);
    find_group(&group, switch_table, name, &plain);
    const struct setting *enabled = member_named(group.members, "enabled");
    for (uint32_t i = 0; i < scenario->switch_count; i++) {
        for (uint32_t port = 0; port < scenario->switches[i].port_count; port++) {
            const struct switch_settings *settings =
                scenario_port_settings(scenario, scenario->switches[i].directions[port]);
            if (differs(&group, enabled, settings))
                return (struct place){""};
            if (key || settings == last)
                continue;
            key = first_changed(&group, last = settings);
            direction = scenario->switches[i].directions[port];
        }
    }
    if (!key)
        return (struct place){""};
    const struct setting *member = member_named(group.members, key);
    return key_of_port(scenario, direction,
                       (struct member){place_of_key(name, key).text, group.offset + member->offset,
                                       size_of(member)})
        .place;
}

static void check_bottleneck(const struct scenario *scenario, json_t *warnings)
{
    bool is_given = false;
    bool slows_any = false;
    for (uint32_t i = 0; i < scenario->host_count; i++) {
        is_given |= scenario->hosts[i].bottleneck != UNLIMITED;
        slows_any |= scenario->hosts[i].bottleneck < scenario->hosts[i].rate;
    }
    if (is_given && !slows_any)
        warn_about(
            warnings, "bottleneck_too_wide", "topology.bottleneck",
            "it is no slower than the links, so it does nothing; lower it, or raise topology.rate");
}

void idle_settings_warn(const struct fabric *fabric, json_t *warnings)
{
    const struct scenario *scenario = fabric->scenario;
    struct place trim = changed_but_off(scenario, "trim");
    if (*trim.text)
        warn_about(warnings, "trim_is_off", trim.text,
                   "no port trims, so this does nothing; set switch.trim.enabled");
    if (*changed_but_off(scenario, "voq").text)
        warn_about(warnings, "voq_is_off", "switch.voq",
                   "no switch has virtual output queues, so these settings do nothing; set "
                   "switch.voq.enabled");
    check_controllers(fabric, warnings);
    check_timely(scenario, warnings);
    check_bottleneck(scenario, warnings);
}
