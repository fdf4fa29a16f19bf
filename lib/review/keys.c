/* A scenario keeps values and not where they were written, so an override is known by its value. */
#include "review/keys.h"

#include "core/text.h"
#include "scenario/overrides.h"

static bool differ(const struct switch_settings *a, const struct switch_settings *b,
                   struct member member)
{
    return memcmp((const char *)a + member.offset, (const char *)b + member.offset, member.size) !=
           0;
}

static struct key key_below(const char *parent, const char *path)
{
    struct key key = {place_of_key(parent, path), ""};
    APPEND(key.text, "%s", key.place.text);
    return key;
}

static void add_tier(struct key *key, const struct scenario *scenario,
                     const struct switch_spec *node, struct member member)
{
    char tier[NAME_BYTES];
    size_t length = strlen(node->name);
    uint32_t count = 0;
    while (length && strchr("0123456789", node->name[length - 1]))
        length--;
    snprintf(tier, sizeof(tier), "%.*s", (int)length, node->name);
    for (uint32_t i = 0; i < scenario->switch_count; i++) {
        if (!switch_is_of_tier(&scenario->switches[i], tier))
            continue;
        if (differ(&scenario->switches[i].settings, &node->settings, member))
            return;
        count++;
    }
    if (count > 1)
        APPEND(key->text, " (or tiers.%s.%s, if it is set there)", tier, member.path);
}

struct key key_of_switch(const struct scenario *scenario, uint32_t index, struct member member)
{
    const struct switch_spec *node = &scenario->switches[index];
    if (!differ(&node->settings, &scenario->switching, member))
        return key_below("switch", member.path);
    struct key key = key_below(place_of_key("switches", node->name).text, member.path);
    add_tier(&key, scenario, node, member);
    return key;
}

struct key key_of_port(const struct scenario *scenario, uint32_t direction, struct member member)
{
    uint32_t index = scenario_sender(scenario, direction).index;
    if (!differ(scenario_port_settings(scenario, direction), &scenario->switches[index].settings,
                member))
        return key_of_switch(scenario, index, member);
    return key_below(place_of_key("ports", scenario_direction_name(scenario, direction).text).text,
                     member.path);
}

struct key key_of_host(const struct host_spec *host, const char *path, bool is_its_own)
{
    return key_below(is_its_own ? place_of_key("hosts", host->name).text : "", path);
}
