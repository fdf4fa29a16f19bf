#include "review/device_checks.h"

#include "core/units.h"
#include "core/warning.h"
#include "review/keys.h"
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
static bool check_window(const struct fabric *fabric, const struct switch_node *node,
                         json_t *warnings)
{
    const struct voq_settings *voq = &node->settings->voq;
    int64_t rate = 0;
    for (uint32_t i = 0; i < node->port_count; i++)
        rate = MAX(rate, node->ports[i].port.rate);
    int64_t needed = voq_window_needed(node->settings, rate);
    if (!voq->enabled || voq->window == AUTOMATIC || voq->window >= needed)
        return false;
    warn_about(warnings, "credit_window_too_small", fabric->scenario->switches[node->index].name,
               "a grant takes %s, so a port of %s can fall idle while frames wait; raise "
               "%s to %ld, or set it to \"auto\"",
               TIME_TEXT(voq->grant_latency), RATE_TEXT(rate),
               SWITCH_KEY(fabric, node, voq.window).text, needed);
    return true;
}

void device_check(const struct fabric *fabric, json_t *warnings)
{
    const struct scenario *scenario = fabric->scenario;
    check_chips(fabric, warnings);
    for (uint32_t i = 0; i < scenario->switch_count; i++)
        if (check_window(fabric, &fabric->switches[i], warnings))
            break;
}
