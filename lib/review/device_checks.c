#include "review/device_checks.h"

#include "core/units.h"
#include "core/warning.h"
#include "scenario/tables.h"
#include "switch/voq.h"

static int64_t fastest_port(const struct switch_node *node)
{
    int64_t fastest = 0;
    for (uint32_t i = 0; i < node->port_count; i++)
        fastest = MAX(fastest, node->ports[i].port.link.rate);
    return fastest;
}

/* Empty if the switch fits its chip. */
static struct place excess_of(const struct switch_node *node)
{
    const struct chip_settings *chip = &node->settings->chip;
    struct place excess = {""};
    int64_t total = 0;
    for (uint32_t i = 0; i < node->port_count; i++)
        total += node->ports[i].port.link.rate;
    if (node->port_count > chip->ports)
        snprintf(excess.text, sizeof(excess.text), "it has %u ports, and its chip at most %ld",
                 node->port_count, chip->ports);
    else if (fastest_port(node) > chip->port_rate)
        snprintf(excess.text, sizeof(excess.text), "it has a port of %s, and its chip none over %s",
                 RATE_TEXT(fastest_port(node)), RATE_TEXT(chip->port_rate));
    else if (total > chip->capacity)
        snprintf(excess.text, sizeof(excess.text), "its ports add up to %s, and its chip's to %s",
                 RATE_TEXT(total), RATE_TEXT(chip->capacity));
    return excess;
}

static void check_chips(const struct fabric *fabric, json_t *warnings)
{
    const struct scenario *scenario = fabric->scenario;
    uint32_t first = 0;
    uint32_t count = 0;
    for (uint32_t i = 0; i < scenario->switch_count; i++)
        if (*excess_of(&fabric->switches[i]).text && !count++)
            first = i;
    if (count)
        warn_about(warnings, "exceeds_chip", scenario->switches[first].name,
                   "%s, so no such switch can be built (%u of the fabric's %u cannot); choose a "
                   "larger preset, or fewer or slower links",
                   excess_of(&fabric->switches[first]).text, count, scenario->switch_count);
}

/* True if it warned. */
static bool check_window(const struct switch_node *node, const char *name, json_t *warnings)
{
    const struct voq_settings *voq = &node->settings->voq;
    int64_t rate = 0;
    for (uint32_t i = 0; i < node->port_count; i++)
        rate = MAX(rate, node->ports[i].port.rate);
    int64_t needed = voq_window_needed(node->settings, rate);
    if (!voq->enabled || voq->window == AUTOMATIC || voq->window >= needed)
        return false;
    warn_about(warnings, "credit_window_too_small", name,
               "a grant takes %s, so a port of %s can fall idle while frames wait; raise "
               "switch.voq.window to %ld, or set it to \"auto\"",
               TIME_TEXT(voq->grant_latency), RATE_TEXT(rate), needed);
    return true;
}

static bool is_tuned(const struct voq_settings *voq, const struct voq_settings *plain)
{
    return voq->credit != plain->credit || voq->window != plain->window ||
           voq->ports_per_ingress != plain->ports_per_ingress ||
           voq->request_latency != plain->request_latency ||
           voq->grant_latency != plain->grant_latency;
}

static void check_credits_are_used(const struct scenario *scenario, json_t *warnings)
{
    struct voq_settings plain = {0};
    struct problem unused;
    settings_read(&(struct reader){.problem = &unused}, voq_table, NULL, "", &plain);
    bool any_is_tuned = false;
    for (uint32_t i = 0; i < scenario->switch_count; i++) {
        if (scenario->switches[i].settings.voq.enabled)
            return;
        any_is_tuned |= is_tuned(&scenario->switches[i].settings.voq, &plain);
    }
    if (any_is_tuned)
        warn_about(warnings, "voq_is_off", "switch.voq",
                   "no switch has virtual output queues, so these settings do nothing; set "
                   "switch.voq.enabled");
}

void device_check(const struct fabric *fabric, json_t *warnings)
{
    const struct scenario *scenario = fabric->scenario;
    check_chips(fabric, warnings);
    check_credits_are_used(scenario, warnings);
    for (uint32_t i = 0; i < scenario->switch_count; i++)
        if (check_window(&fabric->switches[i], scenario->switches[i].name, warnings))
            break;
}
